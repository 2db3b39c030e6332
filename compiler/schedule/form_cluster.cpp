// The kernel orders the asynchronous work of its blocks. We place the barriers that it cannot see the need for: before
// a block reaches into another that may not be ready, and before one ends while others may still reach into it.

#include "compiler/schedule/form_cluster.h"

#include <algorithm>

#include "compiler/support/text.h"

namespace tk {
namespace {

using namespace tile;

// What the blocks have done since they last met.
using Doings = uint32_t;
constexpr Doings kSetUp = 1;     // Made memory or an mbarrier ready.
constexpr Doings kAccessed = 2;  // Written an operand of the tensor cores, or read their sums.

Doings doneBy(const Op& op) {
  if (op.code == Opcode::Allocate || op.code == Opcode::TensorAllocate || op.code == Opcode::MbarrierInit) {
    return kSetUp;
  }
  return fillsBuffer(op) || op.code == Opcode::TensorLoad || op.code == Opcode::TensorStore ? kAccessed : 0;
}

// What must have finished in every block. Nothing, for an operation that stays within its own.
Doings awaitedBy(const Op& op) {
  switch (op.code) {
    case Opcode::TensorMma:
    case Opcode::TensorCopy:
      return op.inPairs ? kSetUp | kAccessed : 0;
    case Opcode::TensorCommit:
      return op.inPairs || !op.dims.empty() ? kSetUp : 0;
    case Opcode::TmaLoad:
    case Opcode::MbarrierExpect:
    case Opcode::MbarrierArrive:
      return op.sharers != 0 || op.multicasts ? kSetUp : 0;
    default:
      return 0;
  }
}

// Barriers go as far out as they can, so that a loop has one only for what it does itself.
Doings placeMeetings(Function& function, RegionId region, Doings pending) {
  std::vector<OpId> ops;
  for (const OpId id : std::vector(function[region].ops)) {
    const Op op = function[id];
    Doings awaited = awaitedBy(op);
    for (const RegionId inner : op.regions) {
      walk(function, inner, [&](OpId within) { awaited |= awaitedBy(function[within]); });
    }
    if ((awaited & pending) != 0) {
      Inserter(function, ops, op.loc).add({.code = Opcode::ClusterBarrier}, {});
      pending = 0;
    }
    ops.push_back(id);
    pending = op.code == Opcode::ClusterBarrier ? 0 : pending | doneBy(op);
    for (bool repeats = true; repeats;) {
      const Doings before = pending;
      for (const RegionId inner : op.regions) {
        pending |= placeMeetings(function, inner, before);
      }
      repeats = op.code != Opcode::If && pending != before;
    }
  }
  function[region].ops = std::move(ops);
  return pending;
}

// The hardware takes one size of group for all the tcgen05 instructions of a kernel.
void pairTensorCores(Function& function) {
  const std::vector<OpId> products = findOps(function, Opcode::TensorMma);
  const bool inPairs = !products.empty() && function[products[0]].inPairs;
  walk(function, function.body, [&](OpId id) {
    Op& op = function[id];
    if (op.code == Opcode::TensorMma && op.inPairs != inPairs) {
      fail(DiagnosticKind::Value, op.loc, "either all of a kernel's accumulators have two_ctas, or none has");
    }
    op.inPairs = inPairs && isTcgen05(op);
  });
}

}  // namespace

void formCluster(Compilation& compilation) {
  Function& function = compilation.function;
  pairTensorCores(function);
  std::optional<Loc> first;
  bool reaches = false;
  walk(function, function.body, [&](OpId id) {
    const Op& op = function[id];
    reaches = reaches || awaitedBy(op) != 0;
    first = !first && (reaches || op.code == Opcode::ClusterBarrier) ? op.loc : first;
  });
  if (first && compilation.target.mostClusterBlocks == 1) {
    fail(DiagnosticKind::Unsupported, *first,
         concat("this needs a cluster of thread blocks, which is not supported on ", compilation.target.name));
  }
  if (!reaches) {
    return;
  }
  placeMeetings(function, function.body, 0);
  std::vector<OpId> ops = function[function.body].ops;
  // A pair meets anyway as it frees its tensor memory, which comes last.
  if (!function[ops.back()].inPairs || function[ops.back()].code != Opcode::TensorFree) {
    Inserter(function, ops, *first).add({.code = Opcode::ClusterBarrier}, {});
  }
  function[function.body].ops = std::move(ops);
  compilation.placement.accesses.resize(function.ops.size());
}

}  // namespace tk
