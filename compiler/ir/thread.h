// Thread IR: the program of one GPU thread, as a list of instructions on untyped virtual registers.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "compiler/ir/dtype.h"
#include "compiler/ir/scalar_op.h"
#include "compiler/ir/tcgen05.h"
#include "compiler/ir/tensor_map.h"
#include "compiler/support/diagnostic.h"

namespace tk::thread {

enum class Reg : uint32_t { None = UINT32_MAX };

/// A register is only bits; each instruction says how to read them.
struct Register {
  enum class Kind : uint8_t {
    Value,     ///< Written by one instruction.
    Variable,  ///< Written by several, to carry a value through control flow.
    Constant,  ///< Never written: it holds `value`.
  };

  Bits value = 0;
  uint8_t width = 32;  ///< 1, 8, 16, 32 or 64.
  Kind kind = Kind::Value;
  int32_t name = -1;  ///< An index into Program::strings, or -1.
};

/// Where a shared address holds the number of its block within the cluster.
inline constexpr int kBlockShift = 24;

/// Only the placing of barriers speaks of Tensor memory as a space.
enum class Space : uint8_t { Global, Shared, Tensor };
/// Clock is the low half of a counter of time, so unlike the others it differs each time that it is read.
enum class Special : uint8_t { ThreadId, ProgramX, ProgramY, ProgramZ, ProgramsX, ProgramsY, ProgramsZ, Clock };
enum class ShuffleMode : uint8_t {
  Index,  ///< Read the lane given.
  Xor,    ///< Read the lane whose number is this one's xor the operand.
};

/// Set for an operand whose neighbours in shared memory lie along m or n, rather than along k.
enum MatrixMajor : uint8_t { RowsOfAAreAdjacent = 1, ColumnsOfBAreAdjacent = 2 };

/// A global address has 64 bits. A shared address has 32, and is an offset into the program's shared memory plus the
/// result of SharedBase. Every access is aligned to its whole size. Attributes are the fields of `Instr` named here.
enum class Opcode : uint8_t {
  Move,       ///< (source) -> variable
  Parameter,  ///< -> the parameter at `index`
  Special,    ///< -> the 32-bit Special numbered `index`
  /// -> the shared address of offset 0, a multiple of 1024. Its top byte is the block's number within its cluster.
  SharedBase,
  /// (operands) -> result: `op` from `type` to `resultType`. With `flag`, it works on two elements at once: each
  /// register holds a pair of 16-bit floats, except that Convert takes two F32 operands, the low half first.
  Scalar,
  Pack,    ///< (pieces of equal width, lowest first) -> their concatenation
  Unpack,  ///< (whole) -> pieces of equal width, lowest first

  /// (address, fallback for each result?) -> 1, 2 or 4 consecutive words, of the results' width, at `offset` bytes
  /// past the address in `space`, with `memory`. Where the guard is false, results take their fallbacks if there are
  /// any and are otherwise unspecified. With `flag`, it reads the shared memory of the cluster's block `index`.
  Load,
  Store,  ///< (address, 1, 2 or 4 words): as for Load.
  /// (global address, value, expected?) -> old value?: `memory` on `type` at `offset`. With `flag`, on a pair of
  /// 16-bit floats. A sum of floats may take 2 or 4 such words, each on its own. Where the guard is false, the result
  /// is unspecified.
  Atomic,
  /// (shared address, global address, 32-bit byte count?): starts copying `index` (4, 8 or 16) bytes from the global
  /// address plus `sourceOffset` to the shared address plus `offset`. A count of 0 reads nothing and writes zeros.
  /// With `flag`, a whole warp gives one shared address, lane n writes n times `index` (4 or 16) bytes further on, a
  /// count is all or nothing, and the copy is a group by itself.
  CopyStart,
  CopyCommit,  ///< Closes this thread's group of copies. Where those have `flag`, it only keeps them in order.
  CopyWait,    ///< Waits until at most `index` of this thread's groups are unfinished.

  // ---- Executed by all lanes of a warp together
  Shuffle,  ///< (32-bit value, 32-bit lane) -> the value in another lane, by the ShuffleMode `index`
  /// (shared address) -> 1, 2 or 4 words: as many 8 x 8 matrices of 16-bit elements. Lane 8m + r gives the address,
  /// plus `offset`, of row r of matrix m. Lane 4r + c receives elements 2c and 2c + 1 of row r, or with `flag` of
  /// column r.
  LoadMatrix,
  StoreMatrix,  ///< (shared address, 1, 2 or 4 words): the reverse of LoadMatrix.
  /// (shared address) -> 2 words. Each 16 lanes read 16 columns of the 8-bit or 16-bit `type`: they give the addresses,
  /// plus `offset`, of its pieces of 8 bytes, row by row, and lane n receives column n.
  LoadTransposed,
  /// (a words, b words, a word of scales for each?, accumulator words) -> accumulator words: the target's
  /// MatrixInstruction numbered `index`.
  /// A word has 32 bits, or 64 for F64, and holds narrower elements lowest first.
  Matrix,
  /// Waits for the threads of this partition, and orders their memory accesses: with `flag`, only the shared ones.
  Barrier,
  BarrierAll,      ///< The same, for every partition.
  ClusterBarrier,  ///< Waits for every thread of the cluster, and orders all their accesses.

  // ---- Asynchronous matrix work, executed by a group of four consecutive warps together
  /// (accumulator words, a's 4 words or 64-bit descriptor, b's descriptor) -> the same accumulator registers: starts
  /// [64, k] times [k, `index`], where k elements of `type` take 32 bytes, summed in `resultType`. Each warp owns 16
  /// rows. With `flag` the product is added to the accumulators, unless the guard is false, and otherwise it replaces
  /// them. A descriptor is the target's account of a matrix in shared memory; `offset` holds the MatrixMajor bits.
  /// Until a WgmmaWait has covered it, only another Wgmma on the same accumulators may touch its registers, and
  /// nothing may write its memory.
  Wgmma,
  WgmmaFence,   ///< Must come between other writes of a Wgmma's registers and that instruction.
  WgmmaCommit,  ///< Closes a group of Wgmma instructions. With `flag`, it may stay in flight past a branch.
  WgmmaWait,    ///< Waits until at most `index` groups are unfinished.
  KeepOrder,    ///< Does nothing, but the assembler moves no instruction across it.
  /// Must come between this thread's finished writes to shared memory and the barrier after which a Wgmma reads
  /// them, or anywhere between a copy onto an mbarrier and that read. With `flag`, it also orders global writes before
  /// a TmaBoxStore.
  PublishShared,

  // ---- Tensor memory, each executed by a whole warp with equal addresses. An address has a lane in its upper half and
  // a column in its lower. TensorMatrix, TensorCopy and TensorCommit act once.
  TensorAllocate,  ///< (shared address): waits for `index` columns, and writes their address there.
  TensorFree,      ///< (address): gives those back.
  /// (address) -> words: from the columns that start `offset` on, in the TensorShape `index`, whose second half starts
  /// `sourceOffset` columns further. The nth warp of four reaches the nth 32 lanes. With `flag`, a word is the low
  /// halves of two columns.
  TensorLoad,
  TensorStore,  ///< (address, words): the reverse.
  /// (sums' address, a's address or descriptor, b's descriptor, addresses of a's and b's scales?): starts the program's
  /// TensorProduct numbered `index`, with `flag`, the guard and `offset` as for Wgmma. Scales start at the byte
  /// `sourceOffset` of their words.
  TensorMatrix,
  /// (address, descriptor): starts copying `index` (16 or 32) bytes to each lane. With `flag`, the descriptor has 32
  /// lines, which go to every quarter.
  TensorCopy,
  /// (mbarrier's address, set of the cluster's blocks?): one arrival, here or at that offset in each of those, when
  /// this warp's products and copies have finished.
  TensorCommit,
  /// Must come between a warp's loads or stores and the barrier that orders them. With `flag`, between a barrier or a
  /// MbarrierWait and the uses of tensor memory that it orders.
  TensorFence,

  // ---- Mbarriers. Each is 8 bytes at a shared address plus `offset`. It completes a phase whenever it has counted its
  // number of arrivals, and all the bytes that it was told to expect have landed. MbarrierExpect and the instructions
  // on boxes are executed by a whole warp, with equal operands, and act once.
  MbarrierInit,        ///< (address): a phase has `index` arrivals.
  MbarrierInvalidate,  ///< (address): the memory is an mbarrier no more.
  MbarrierExpect,      ///< (address): an arrival, and this phase also waits for `index` bytes.
  /// (address): `index` arrivals, after the whole warp's earlier accesses. With `flag`, it too acts once.
  MbarrierArrive,
  /// (address): one arrival, when this thread's copies have finished. With `flag`, the phase first counts one more.
  MbarrierAfterCopies,
  /// (address, parity): waits, as a warp, while the current phase has that parity.
  MbarrierWait,
  /// (shared address, 32-bit coordinates, mbarrier's address): starts copying a box of the tensor map `index` to
  /// the shared address plus `offset`. With five coordinates for two axes, it gathers a box from each of four rows.
  /// With `flag`, a last operand is a set of the cluster's blocks, which each get the box and count its bytes.
  TmaBoxLoad,
  /// (shared address, coordinates): starts the reverse. It closes a group of stores, unless `flag` says that more
  /// follow.
  TmaBoxStore,
  BoxAtomic,     ///< A TmaBoxStore that combines by `memory.atomic`.
  TmaBoxCommit,  ///< Closes this warp's group of box stores, which may be empty.
  /// Waits until all but `index` of this warp's groups of box stores have read shared memory; with `flag`, finished.
  TmaBoxWait,
  /// Each thread of this group of four warps has `index` registers from now on. With `flag` that is more than before,
  /// and it waits until other groups have given them up.
  SetRegisters,

  Call,  ///< (arguments) -> result: the device library function whose symbol is the string `index`.
  /// (inputs) -> outputs: the string `index`, where $n is the nth of the outputs followed by the inputs. With `flag`
  /// it is pure.
  InlineAsm,
  Trap,  ///< Stops the kernel because the assertion whose message is the string `index` failed.
  /// (32- or 64-bit values): C's printf of the format that is the string `index`. A float has 64 bits.
  Print,

  Label,   ///< The place numbered `index`.
  Branch,  ///< Goes to the label `index`. Lanes may disagree only in code without warp-wide instructions.
  /// Announces accesses to the memory range numbered `index`. Placing barriers removes it, so it is never executed.
  Access,
};

struct Instr {
  Opcode code = Opcode::Move;
  ScalarOp op = ScalarOp::Add;
  DType type = DType::U32;
  DType resultType = DType::U32;
  Space space = Space::Global;
  bool flag = false;
  /// Load, MbarrierExpect, MbarrierArrive: the address may be another block's. TmaBoxLoad: the other's of a pair.
  bool isRemote = false;
  MemoryAttrs memory = {};
  /// A 1-bit register: the instruction acts only where it is true. For Load, Store, Atomic, CopyStart, Trap, Print,
  /// Branch, PublishShared and MbarrierArrive.
  Reg guard = Reg::None;
  int32_t index = 0;
  int32_t offset = 0;
  int32_t sourceOffset = 0;
  Loc loc = {};

  uint32_t firstReg = 0;  ///< Where its results, then its operands, lie in Program::regLists.
  uint16_t resultCount = 0;
  uint16_t operandCount = 0;
};

struct Parameter {
  std::string name;
  DType type;  ///< Passed in `byteWidth(type)` bytes. An I1 arrives in an 8-bit register.
};

/// Warps that run code of their own, from `label` up to another partition's.
struct Partition {
  int32_t firstThread;
  int32_t threads;
  int32_t label;  ///< Negative for the one whose code comes first.
  std::string name = {};
};

/// Runs from the first instruction until it passes the last. An instruction reads all operands before it writes.
struct Program {
  std::string name;
  std::vector<Parameter> parameters;
  /// I32 parameters that the kernel divides by. For each one n, one of the last parameters is 2^63 / |n| + 1.
  std::vector<int32_t> reciprocals;
  std::vector<TensorMap> tensorMaps;  ///< Passed after the parameters.
  int32_t threads = 0;
  int32_t entryRegisters = 0;      ///< What each thread must start with, or 0.
  int32_t persistentPrograms = 0;  ///< On each multiprocessor, if four more parameters are a persistent grid's.
  int32_t mergedAxis = -1;         ///< If programs are merged along it, one more parameter is the grid's length there.
  int32_t mergedPrograms = 1;
  int32_t programParts = 1;      ///< How many thread blocks, neighbours along the grid's first axis, run one program.
  int32_t clusterBlocks = 1;     ///< How many of those form a cluster.
  int32_t residentPrograms = 0;  ///< How many should fit a multiprocessor's registers; 0 leaves that to the assembler.
  int32_t sharedBytes = 0;
  int32_t labelCount = 0;
  bool isExplicit = false;  ///< The kernel orders its own asynchronous work, so a race is its fault and not ours.
  /// Each TensorMatrix and TensorCopy works on the memories of two neighbouring blocks, and the first starts it. Each
  /// has its own rows of a and of the sums, and half of b's columns.
  bool pairsBlocks = false;
  /// In the order of their threads, or empty if all run the same code. Threads in none only join each BarrierAll.
  std::vector<Partition> partitions;

  std::vector<Instr> code;
  std::vector<Register> registers;
  std::vector<Reg> regLists;
  std::vector<std::string> strings;
  std::vector<TensorProduct> tensorProducts;

  const Register& operator[](Reg reg) const { return registers[static_cast<size_t>(reg)]; }
  Register& operator[](Reg reg) { return registers[static_cast<size_t>(reg)]; }
  std::span<const Reg> results(const Instr& instr) const {
    return {regLists.data() + instr.firstReg, instr.resultCount};
  }
  std::span<const Reg> operands(const Instr& instr) const {
    return {regLists.data() + instr.firstReg + instr.resultCount, instr.operandCount};
  }
};

/// Its partitions, or one for all its threads.
inline std::vector<Partition> partitionsOf(const Program& program) {
  return program.partitions.empty() ? std::vector{Partition{0, program.threads, -1, "all"}} : program.partitions;
}

std::string print(const Program& program);

}  // namespace tk::thread
