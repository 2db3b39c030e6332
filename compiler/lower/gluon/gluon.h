// Lowering the operations that a Gluon kernel asks for by name.
#pragma once

#include "compiler/analysis/shared_buffers.h"
#include "compiler/layout/tensor_views.h"
#include "compiler/lower/gluon/accumulators.h"
#include "compiler/lower/lowering.h"

namespace tk::lower {

/// Of one partition.
struct GluonState {
  explicit GluonState(const tile::Function& function) : buffers(function), accumulators(function) {}

  SharedBuffers buffers;
  Accumulators accumulators;
  std::map<tile::ValueId, int32_t> offsets = {};  ///< Of each allocation that has been placed.
  std::set<tile::ValueId> inherited = {};         ///< The first partition's, which others never release.
  std::array<int32_t, 2> forkedSteps = {};        ///< The allocator's, at the Fork and at the Rejoin.
  int32_t meetings = 0;                           ///< The cluster barriers so far.
  int32_t meetingsAtFork = 0;
};

// buffers.cpp
void lowerGluonOp(Lowering& lowering, const tile::Op& op);
/// `lowerKernel`, with the allocations that last throughout.
void lowerWithBuffers(Lowering& lowering);
/// Releases the allocations that end here, and shows a write to the partition's own TMA copies and products.
void finishOperation(Lowering& lowering, tile::OpId after);
/// Announces `use` of the view's memory, and gives its address.
Reg accessView(Lowering& lowering, tile::ValueId view, MemoryUse use);
/// Other warps learn at a barrier that a wait has finished this warp's asynchronous reads.
void announceFinishedReads(Lowering& lowering, const tile::Op& wait);

// mbarriers.cpp, tma.cpp, wgmma.cpp
void lowerMbarrierOp(Lowering& lowering, const tile::Op& op);
void lowerTmaCopy(Lowering& lowering, const tile::Op& op);
void lowerWgmma(Lowering& lowering, const tile::Op& op);

// blocks.cpp
/// Emits a cluster barrier, and in a Gluon kernel counts it.
void meetCluster(Lowering& lowering);
/// Whether this thread block's number has none of these bits.
Reg isFirstBlockOf(Lowering& lowering, Index bits);
void inFirstBlockOf(Lowering& lowering, Index bits, const std::function<void()>& body);
/// The same place in the first of the blocks whose numbers differ only in these bits.
Reg addressInFirstBlock(Lowering& lowering, Index bits, Reg address);
/// A bit for each of those blocks.
Reg setOfBlocks(Lowering& lowering, Index bits);

// exchange.cpp
void lowerConversionAcrossBlocks(Lowering& lowering, const tile::Op& op);
/// The tiles of each block whose number differs from this one's only in `bits`, in the order of those numbers.
std::vector<std::vector<Tile>> collectFromBlocks(Lowering& lowering, const std::vector<Tile>& tiles,
                                                 const Layout& layout, Index bits);

// tensor_memory.cpp
void lowerTcgen05(Lowering& lowering, const tile::Op& op);
TensorLayout tensorLayoutOf(const Lowering& lowering, tile::ValueId view);
/// Of an element of a view in tensor memory.
Reg tensorAddressOf(Lowering& lowering, tile::ValueId view, Index element);
/// Runs `start` in the first warp, after the partition's loads and stores of tensor memory.
void onTensorCores(Lowering& lowering, const tile::Op& op, const std::function<void()>& start);

// tensor_copy.cpp, tensor_mma.cpp
void lowerTensorCopy(Lowering& lowering, const tile::Op& op);
void lowerTensorMma(Lowering& lowering, const tile::Op& op);

// partitions.cpp
/// Runs `body` in the warps whose numbers have none of the bits `copies`.
void inWarpsWithout(Lowering& lowering, Index copies, const std::function<void()>& body);
/// The whole kernel, with one entry of `partitions` for each. The program's shared memory then covers the workers'.
void lowerGluonKernel(std::span<Lowering> partitions, const Compilation& compilation, thread::Program& program);

}  // namespace tk::lower
