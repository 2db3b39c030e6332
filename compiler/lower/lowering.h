// The state that all parts of the lowering share. Each family of operations has its own file.
#pragma once

#include <functional>
#include <vector>

#include "compiler/layout/standard_layouts.h"
#include "compiler/lower/barriers.h"
#include "compiler/lower/builder.h"
#include "compiler/lower/shared_allocator.h"
#include "compiler/transforms/passes.h"

namespace tk::lower {

using thread::Reg;
using thread::Regs;

/// One thread's part of a tile, by register number.
struct Tile {
  Regs regs;
  DType type;
};

struct Channel {
  int32_t filler = 0;  ///< Both are numbers of roles. They are the same where a role loads for itself.
  int32_t reader = 0;
  int32_t mbarriers = 0;  ///< Their offset.
  bool takesBoxes = false;
  bool isReadByThreads = false;      ///< And not only by wgmma dots.
  bool isFilledByStores = false;     ///< The stage that the producer holds, and not by asynchronous copies.
  bool isReadByTensorCores = false;  ///< Alone, so that they release it.
  Reg stage = Reg::None;             ///< Both are variables.
  Reg parity = Reg::None;
};

struct GluonState;

/// Of one partition, which may be the whole kernel.
struct Lowering {
  struct TensorMemory {
    int32_t allocated = 0;  ///< Columns.
    Reg base = Reg::None;
    int32_t mbarrier = 0;                           ///< The offset of the mbarrier on which its dots finish.
    Reg parity = Reg::None;                         ///< A variable.
    tile::ValueTable<int32_t> columns = {};         ///< By a dot's result, or a channel of sums: its first.
    tile::ValueTable<uint8_t> stagesInFlight = {};  ///< Those of channels that a dot may still be reading.
    /// Another role's streams of factors, which are free for other uses once this many channels of sums have ended.
    std::vector<tile::ValueId> factors = {};
    int32_t openChannels = 0;
  };

  const tile::Function& function;
  const Placement& placement;
  const Target& target;
  const std::vector<TensorMap>& tensorMaps;
  thread::Builder& builder;
  SharedAllocator shared;
  int32_t threads;
  const Role& role;
  std::vector<Regs> values = {};
  tile::ValueTable<int> uses = {};
  tile::ValueTable<int32_t> bufferOffsets = {};
  bool hasViewedRing = false;  ///< Whether a dot reads some ring of copies in place.
  std::vector<MemoryUse> memoryUses = {};
  tile::ValueTable<Channel> channels = {};
  TensorMemory tensor = {};
  GluonState* gluon = nullptr;         ///< Null unless the kernel is explicit.
  int32_t firstThread = 0;             ///< Of a partition.
  thread::Program* planned = nullptr;  ///< Null unless its launcher can work out further parameters.

  Regs& operator[](tile::ValueId value) { return values[tile::slot(value)]; }
  const Layout& layout(tile::ValueId value) const { return placement.layouts[value]; }
  DType element(tile::ValueId value) const { return function.type(value).element; }
  Tile tileOf(tile::ValueId value) { return {(*this)[value], element(value)}; }

  /// Whether this is a role that the compiler added. It has no shared memory of its own, and reads only global memory
  /// that nothing writes.
  bool onlyUsesChannels() const { return role.number > 0 && gluon == nullptr; }

  Reg imageOf(Reg input, const Basis& basis);
  /// Counted from `firstThread`. In a role that only uses channels, higher bits may be set.
  Reg threadNumber();
  /// The image of this thread's number.
  Reg threadPart(const Basis& threads) { return imageOf(threadNumber(), threads); }
  /// Whether the bits `mask` of this thread's number equal `value`.
  Reg threadBitsAre(Index mask, Index value);
  /// Which run of this many warps the thread is in.
  Reg numberOfWarps(int32_t warps);
  Reg groupNumber() { return numberOfWarps(target.wgmma.warps); }
  /// Tells barrier placement about the accesses that follow.
  void announce(const MemoryUse& use);
};

/// The register numbers of a layout, in groups that differ only in some bits.
struct RegisterGroups {
  RegisterGroups(const Layout& layout, const Basis& together);

  Regs gather(const Regs& tile, Index first) const;
  void scatter(const Regs& group, Index first, Regs& tile) const;

  std::vector<Index> firsts;   ///< The first register of each group.
  std::vector<Index> members;  ///< What to add to it.
};

/// Elements as the words of an instruction: 32 bits each, unless the elements are wider or all of them are narrower.
Regs packWords(thread::Builder& builder, const Regs& elements);
int wordWidth(size_t elementCount, int elementWidth);
Regs unpackWords(thread::Builder& builder, const Regs& words, int elementWidth);

void lowerKernel(Lowering& lowering);
void lowerRegion(Lowering& lowering, tile::RegionId region);

// elementwise.cpp
/// Any scalar operation, in terms of what the target has.
Reg applyScalar(Lowering& lowering, ScalarOp op, DType result, DType type, std::array<Reg, 3> operands);
Reg convertScalar(Lowering& lowering, Reg value, DType from, DType to);
void lowerElementwise(Lowering& lowering, const tile::Op& op);
void lowerAddPointer(Lowering& lowering, const tile::Op& op);
void lowerExtern(Lowering& lowering, const tile::Op& op);
void lowerInlineAsm(Lowering& lowering, const tile::Op& op);

// float8.cpp
/// Convert or ConvertTowardZero, from or to an 8-bit float.
Regs convertFloat8(Lowering& lowering, ScalarOp op, const Regs& values, DType from, DType to);

// global_memory.cpp
void lowerLoad(Lowering& lowering, tile::OpId id);
void lowerStore(Lowering& lowering, tile::OpId id);
void lowerAtomic(Lowering& lowering, tile::OpId id);
void lowerCopyStart(Lowering& lowering, tile::OpId id);

// shared_memory.cpp
/// The addresses of one tile in shared memory, as this thread sees them.
class SharedAddresses {
 public:
  /// `threads` gives the index whose address each thread supplies.
  SharedAddresses(Lowering& lowering, const SharedLayout& shared, const Basis& threads, DType type, Reg base);
  /// A register and an immediate, for the thread's index plus `index`.
  std::pair<Reg, int32_t> at(Index index) const;

 private:
  thread::Builder& builder_;
  const SharedLayout& shared_;
  int elementBytes_;
  Basis bytes_;
  Index varying_;
  Reg threadPart_;
  Reg base_;
};
Reg sharedAddress(Lowering& lowering, int32_t offset);
void allocateBuffer(Lowering& lowering, const tile::Op& alloc);
void announceBuffer(Lowering& lowering, tile::ValueId buffer, bool writes);
/// Announces the access too.
Reg stageAddress(Lowering& lowering, const tile::Op& op, bool writes);
void writeShared(Lowering& lowering, const Tile& tile, const Layout& layout, const SharedLayout& shared, Reg base,
                 Reg guard);
Regs readShared(Lowering& lowering, DType type, const Layout& layout, const SharedLayout& shared, Reg base);
void lowerGather(Lowering& lowering, const tile::Op& op);

// channels.cpp
/// The whole of a kernel whose roles are joined by channels. `roles` has one entry for each partition.
void lowerRoles(std::span<Lowering> roles, const Compilation& compilation, thread::Program& program);
/// In each role, for each channel that it uses.
void enterChannel(Lowering& lowering, const tile::Op& alloc);
/// After the last use of a buffer, which may be a channel.
void releaseBuffer(Lowering& lowering, tile::ValueId buffer);
void lowerChannelOp(Lowering& lowering, const tile::Op& op);
void emitOnMbarrier(Lowering& lowering, thread::Instr instr, Reg mbarrier, Reg parity = Reg::None);
/// Of this partition.
void inFirstWarps(Lowering& lowering, int32_t count, const std::function<void()>& body);
Reg newVariable(thread::Builder& builder, Reg initial);
Reg currentValue(thread::Builder& builder, Reg variable);

// tensor_memory.cpp
/// Gives their address, which reaches all warps through the word of shared memory at `slot`.
Reg allocateColumns(Lowering& lowering, int32_t columns, Reg slot);
void freeColumns(Lowering& lowering, int32_t columns, Reg base);
/// Around the whole kernel. They do nothing unless a dot needs it.
void allocateTensorMemory(Lowering& lowering);
void freeTensorMemory(Lowering& lowering);
/// In place of `allocateTensorMemory`, while all roles are still together. It ends with a BarrierAll.
void allocateTensorChannels(std::span<Lowering> roles, int32_t columns);
/// Waits until all that this role has started on the tensor cores has finished.
void finishTensorWork(Lowering& lowering);
/// A TensorMma, TensorLoad or TensorStore, on a stage of a channel.
void lowerOnSumChannel(Lowering& lowering, const tile::Op& op);
void lowerTensorDot(Lowering& lowering, const tile::Op& op, DotShape shape);
/// Around a For, for the sums that stay in tensor memory through it.
void writeSumsBefore(Lowering& lowering, const tile::Op& loop);
void readSumsAfter(Lowering& lowering, const tile::Op& loop);

// cluster.cpp
void lowerClusterReduce(Lowering& lowering, const tile::Op& op);

// conversion.cpp
Reg shuffle(Lowering& lowering, Reg value, thread::ShuffleMode mode, Reg lane);
/// Picks registers: register r of `to` is the register of `from` that holds the image under `moves` of its index.
Regs renameRegisters(const Regs& regs, const Layout& from, const Layout& to, const Basis& moves = {});
std::vector<Tile> convertLayout(Lowering& lowering, std::vector<Tile> tiles, const Layout& from, const Layout& to);
/// Reads only the first of the copies that `from` holds.
std::vector<Tile> convertThroughShared(Lowering& lowering, const std::vector<Tile>& tiles, const Layout& from,
                                       const Layout& to);

// reduce.cpp, dot.cpp, wgmma_dot.cpp, control_flow.cpp
void lowerReduce(Lowering& lowering, const tile::Op& op);
void lowerDisperse(Lowering& lowering, const tile::Op& op);
void lowerCollect(Lowering& lowering, const tile::Op& op);
void lowerScan(Lowering& lowering, const tile::Op& op);
void lowerDot(Lowering& lowering, const tile::Op& op);
void lowerWgmmaDot(Lowering& lowering, const tile::Op& op, DotShape shape, const MatrixInstruction& perWarp);
/// A matrix descriptor counts in units of 16 bytes.
inline constexpr int kDescriptorUnitBits = 4;
Reg inDescriptorUnits(thread::Builder& builder, Reg sharedAddress);
/// `fields` plus `start`, which is an address in the descriptor's units.
Reg makeMatrixDescriptor(thread::Builder& builder, Reg start, Bits fields);
/// The words of each fragment of a dot's operand.
std::vector<Regs> fragmentWords(Lowering& lowering, const Regs& regs, const Fragment& fragment);
/// Each `count` scales as the low bytes of a word.
Regs scaleWords(Lowering& lowering, tile::ValueId scales, size_t count);
void lowerFor(Lowering& lowering, const tile::Op& op);
void lowerWhile(Lowering& lowering, const tile::Op& op);
void lowerIf(Lowering& lowering, const tile::Op& op);

}  // namespace tk::lower
