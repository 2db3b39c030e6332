// What a GPU can do. Shared passes ask these questions, never which GPU it is.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/dtype.h"
#include "compiler/ir/scalar_op.h"

namespace tk {

class Sources;
struct CompileOptions;
struct Target;
namespace thread {
struct Program;
}

/// A bit for each Feature of features.h.
using FeatureSet = uint32_t;

/// Where a warp keeps the elements of one small matrix: what each bit of an element's number within its thread, and
/// each bit of the lane number, adds to the row and the column.
struct Fragment {
  struct Step {
    int32_t row;
    int32_t column;
  };

  std::vector<Step> elements;
  std::vector<Step> lanes;
};

/// The factors by which an instruction multiplies blocks of its operands along k, as [m, count] and [count, n].
struct BlockScales {
  int32_t count = 0;       ///< 0 where it takes none.
  DType type = DType::U8;  ///< U8 for a biased exponent, or F8E4.
  Fragment a = {};
  Fragment b = {};
};

/// A warp-wide multiply-accumulate: [m, k] times [k, n] plus [m, n].
struct MatrixInstruction {
  std::string_view mnemonic;
  int32_t m;
  int32_t n;
  int32_t k;
  DType input;
  DType accumulator;
  Fragment a;
  Fragment b;
  Fragment c;
  bool cutsToTf32 = input == DType::F32;  ///< Whether the low 13 bits of each input are ignored.
  FeatureSet features = 0;                ///< Those that it belongs to, besides Feature::Matrix.
  BlockScales scales = {};                ///< With these, an input of U8 is a pair of e2m1, and k counts pairs.
};

/// Wishes about how dots use matrix instructions. Each is ignored where it cannot be met, and 0 is no wish.
struct MatrixHints {
  int32_t side = 0;  ///< Triton's `matrix_instr_nonkdim`: the instruction's m and n.
  int32_t pack = 0;  ///< Triton's `kpack`: for how many instructions a thread reads its operand at once.
};

/// How a target computes one scalar operation on one type.
struct ScalarSupport {
  enum class Way : uint8_t {
    Native,   ///< An instruction, or a short sequence that the emitter knows.
    Packed,   ///< Native, and also on two elements at once.
    Widened,  ///< Through the 32-bit type of its kind.
    Library,  ///< By calling `symbol`.
  };

  Way way = Way::Native;
  std::string_view symbol = {};
};

/// Describes a matrix of `Panels`. Its address in units of 16 bytes is added to the result.
/// An instruction `spansPanels` where its rows of a, or columns of b, lie in several.
using MatrixDescriber = Bits (*)(int32_t widthBytes, int32_t panelBytes, bool spansPanels);

/// Asynchronous matrix instructions that several warps run together, on operands in shared memory.
struct WgmmaSupport {
  int32_t warps = 0;       ///< 0 where there are none.
  int32_t depthBytes = 0;  ///< Of the elements along k in one instruction.
  int32_t mostColumns = 0;
  MatrixDescriber descriptor = nullptr;
  /// The same for any matrix, by the width of its swizzle (16 for none) and its two steps in bytes.
  Bits (*generalDescriptor)(int32_t widthBytes, int32_t leadingBytes, int32_t strideBytes) = nullptr;
};

/// Tensor cores that one thread starts, which read shared memory and sum in a memory of their own.
struct TensorMemorySupport {
  int32_t columns = 0;  ///< Of 128 words each. 0 where there is none.
  bool takesScales = false;
  bool takesIntegers = false;
  MatrixDescriber descriptor = nullptr;
  /// For an operand that lies as a Gluon kernel chose.
  Bits (*generalDescriptor)(int32_t swizzleBytes, int32_t leadingBytes, int32_t strideBytes) = nullptr;
};

/// Warps that only load. They and the others wait for each other on mbarriers, and share out the registers.
struct ProducerSupport {
  int32_t warps = 0;         ///< Of a group, which changes its registers together. 0 where there are no producers.
  int32_t registerStep = 1;  ///< A group can change its threads' registers by multiples of this.
};

/// The engine that copies boxes between global and shared memory, as tensor maps describe them.
struct TmaSupport {
  bool exists = false;
  /// Whether it reads ahead of a box unless its map says that the allocation may be small.
  bool readsAhead = false;
  bool gathers = false;  ///< Four rows at a time.
  bool scatters = false;
  bool padsFp4 = false;
};

/// The functions that the targets of one vendor share.
struct Backend {
  std::string_view name;  ///< As Triton calls it: "cuda".
  /// For Convert, `type` is the result's type, and Packed means that two F32 convert at once.
  ScalarSupport (*scalarSupport)(const Target& target, ScalarOp op, DType type);
  /// How an atomic add of `type` is done: Native, Packed, or Widened for a compare-and-swap loop.
  ScalarSupport::Way (*atomicAddSupport)(const Target& target, DType type);
  /// A kernel's name as the assembly can spell it.
  std::string (*entryName)(std::string_view kernel);
  std::string (*emit)(const thread::Program& program, const Target& target, const CompileOptions& options,
                      const Sources& sources);
  std::span<const DType> float8Types = {};  ///< The 8-bit floats that kernels may use.
  bool needsCodeGenerator = false;          ///< Whether `emit` gives LLVM IR.
  bool libraryFlushesDenormals = false;     ///< Whether `CompileOptions::flushDenormals` applies.
};

struct Target {
  std::string_view name;  ///< "sm_90a"
  const Backend* backend = nullptr;
  int32_t capability = 0;  ///< 90
  int32_t warpSize = 32;
  int32_t maxThreads = 1024;
  int32_t maxSharedBytes = 0;       ///< For one program.
  int32_t reservedSharedBytes = 0;  ///< What the system adds for each program.
  int32_t multiprocessors = 0;      ///< Of a typical chip, for host code that asks when there is no device.
  int32_t registersPerThread = 1;   ///< Of 32 bits.
  int32_t registersPerProgram = 0;  ///< 0 keeps the number of warps as it was asked for.
  bool hasAsyncCopy = false;
  /// Where a warp's lanes copy asynchronously to one run of shared memory: how many a wait can leave unfinished.
  int32_t mostWarpCopies = 0;
  bool hasTransposingLoad = false;
  bool hasMatrixLoad = false;
  bool hasMatrixStore = false;
  bool hasVectorAtomicAdd = false;  ///< Of floats of up to 32 bits.
  bool tritonHasFloat8E4 = true;
  WgmmaSupport wgmma = {};
  TensorMemorySupport tensorMemory = {};
  ProducerSupport producer = {};
  TmaSupport tma = {};
  int32_t mostClusterBlocks = 1;         ///< That may read each other's shared memory.
  FeatureSet unproven = 0;               ///< Those whose code for this target no GPU is known to have run.
  FeatureSet withheld = 0;               ///< Those that the chip has, and this copy of its target has lost.
  int32_t smallestCompareExchange = 32;  ///< In bits.
  std::vector<MatrixInstruction> matrixInstructions;  ///< Best first. Empty when dots use FMA.

  bool hasWarpCopy() const { return mostWarpCopies > 0; }
  /// Whether some read of shared memory deals its elements out to other lanes.
  bool loadsAcrossLanes() const { return hasMatrixLoad || hasTransposingLoad; }
};

std::span<const Target> allTargets();
const Target& defaultTarget();
/// Throws an Input error that lists the known targets.
const Target& findTarget(std::string_view name);
/// Null for an unknown name. An AMD chip with the instructions of a listed one has a copy of that under its own name.
const Target* tryFindTarget(std::string_view name);
/// "gfx1100" for "gfx1101", and otherwise `name`.
std::string_view listedName(std::string_view name);
/// The best target whose code runs on an NVIDIA GPU of this compute capability (90 for 9.0), or null.
const Target* nearestNvidiaTarget(int32_t capability);

/// A kernel's name in letters, digits and underscores, for `Backend::entryName`.
std::string asciiIdentifier(std::string_view kernel);

}  // namespace tk
