// The kernel orders the asynchronous work of its blocks. We place the barriers that it cannot see the need for: before
// a block reaches into another that may not be ready, and before one ends while others may still reach into it.

#include "compiler/schedule/form_cluster.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "compiler/analysis/alignment.h"
#include "compiler/schedule/split_over_blocks.h"
#include "compiler/support/text.h"

namespace tk {
namespace {

using namespace tile;

// What the blocks have done since they last met.
using Doings = uint64_t;
constexpr Doings kSetUp = 1;     // Made memory or an mbarrier ready.
constexpr Doings kAccessed = 2;  // Written an operand of the tensor cores, or read their sums.

// Whether all threads of the cluster wait for each other in it.
bool meets(const Op& op) {
  return op.code == Opcode::ClusterBarrier || (op.code == Opcode::ConvertLayout && !op.dims.empty()) ||
         (op.code == Opcode::Reduce && op.sharers != 0);
}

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

struct Rules {
  std::function<Doings(const Op&)> doneBy;
  std::function<Doings(const Op&)> awaitedBy;
};

// Barriers go as far out as they can, so that a loop has one only for what it does itself. Partitions have none.
Doings placeMeetings(Function& function, RegionId region, const Rules& rules, Doings pending) {
  std::vector<OpId> ops;
  bool isForked = false;
  for (const OpId id : std::vector(function[region].ops)) {
    const Op op = function[id];
    if (isForked) {
      ops.push_back(id);
      isForked = op.code != Opcode::Rejoin;
      pending = kSetUp | kAccessed;
      continue;
    }
    isForked = op.code == Opcode::Fork;
    Doings awaited = isForked ? kSetUp | kAccessed : rules.awaitedBy(op);
    for (const RegionId inner : op.regions) {
      walk(function, inner, [&](OpId within) { awaited |= rules.awaitedBy(function[within]); });
    }
    if ((awaited & pending) != 0) {
      Inserter(function, ops, op.loc).add({.code = Opcode::ClusterBarrier}, {});
      pending = 0;
    }
    ops.push_back(id);
    pending = meets(op) ? 0 : pending | rules.doneBy(op);
    for (bool repeats = true; repeats;) {
      const Doings before = pending;
      for (const RegionId inner : op.regions) {
        pending |= placeMeetings(function, inner, rules, before);
      }
      repeats = op.code != Opcode::If && pending != before;
    }
  }
  function[region].ops = std::move(ops);
  return pending;
}

// A program's accesses to global memory keep their order, whichever of its blocks make them. Here the Doings are the
// loads, the stores and the atomics, each with a bit for each part of memory. Far-apart parameters share one.
void orderGlobalAccesses(Function& function) {
  constexpr int kParts = 21;
  const FactTable facts = analyseAlignment(function);
  const auto partsOf = [&](const Op& op) -> Doings {
    const int32_t memory = accessesGlobalMemory(op) ? facts[pointerOf(op)].memory : 0;
    return !accessesGlobalMemory(op) ? 0 : memory < 0 ? (Doings{1} << kParts) - 1 : Doings{1} << (memory % kParts);
  };
  const auto done = [&](const Op& op) {
    return partsOf(op) << (op.code == Opcode::Store ? kParts : op.code == Opcode::Atomic ? 2 * kParts : 0);
  };
  const auto awaited = [&](const Op& op) {
    const Doings any = partsOf(op) | (partsOf(op) << kParts) | (partsOf(op) << (2 * kParts));
    return op.code == Opcode::Store ? any : any & ~done(op);
  };
  placeMeetings(function, function.body, {done, awaited}, 0);
}

// The hardware takes one size of group for all the tcgen05 instructions of a kernel.
void pairTensorCores(Compilation& compilation) {
  std::optional<bool> inPairs;
  forEachOpOfPartitions(compilation, [&](const Op& op) {
    if (op.code == Opcode::TensorMma && std::exchange(inPairs, op.inPairs) == !op.inPairs) {
      fail(DiagnosticKind::Value, op.loc, "either all of a kernel's accumulators have two_ctas, or none has");
    }
  });
  forEachOpOfPartitions(compilation, [&](Op& op) { op.inPairs = inPairs == true && isTcgen05(op); });
}

// The warps of further partitions join each of the first one's cluster barriers, so the number of those must be fixed.
void checkPartitions(const Compilation& side, bool isForked, bool reaches) {
  const Function& function = side.function;
  for (const OpId outer : function[function.body].ops) {
    isForked = (isForked || function[outer].code == Opcode::Fork) && function[outer].code != Opcode::Rejoin;
    const auto check = [&](OpId id) {
      if (meets(function[id]) && (isForked || id != outer)) {
        fail(DiagnosticKind::Unsupported, function[id].loc,
             "this needs a cluster barrier, which Tilekern lacks within warp_specialize, and in a loop or branch "
             "beside it");
      }
      if (function[id].code == Opcode::MbarrierInit && isForked && reaches) {
        fail(DiagnosticKind::Value, function[id].loc,
             "where thread blocks reach each other's mbarriers, all must be initialised before warp_specialize");
      }
    };
    check(outer);
    std::ranges::for_each(function[outer].regions, [&](RegionId inner) { walk(function, inner, check); });
  }
  std::ranges::for_each(side.partitions, [&](const auto& worker) { checkPartitions(*worker, true, reaches); });
}

void addMeetings(Function& function, Loc loc) {
  placeMeetings(function, function.body, {doneBy, awaitedBy}, 0);
  std::vector<OpId> ops = function[function.body].ops;
  // A pair meets anyway as it frees its tensor memory, which comes last.
  if (!function[ops.back()].inPairs || function[ops.back()].code != Opcode::TensorFree) {
    Inserter(function, ops, loc).add({.code = Opcode::ClusterBarrier}, {});
  }
  function[function.body].ops = std::move(ops);
}

}  // namespace

void formCluster(Compilation& compilation) {
  pairTensorCores(compilation);
  if (compilation.schedule.split > 1 && compilation.partitions.empty()) {
    orderGlobalAccesses(compilation.function);
    compilation.placement.accesses.resize(compilation.function.ops.size());
  }
  std::optional<Loc> first;
  bool reaches = false;
  forEachOpOfPartitions(compilation, [&](const Op& op) {
    reaches = reaches || awaitedBy(op) != 0;
    first = !first && (reaches || meets(op)) ? op.loc : first;
  });
  if (!first) {
    return;
  }
  if (compilation.target.mostClusterBlocks == 1) {
    fail(DiagnosticKind::Unsupported, *first,
         concat("this needs a cluster of thread blocks, which is not supported on ", compilation.target.name));
  }
  compilation.schedule.cluster = 1;
  if (reaches) {
    addMeetings(compilation.function, *first);
    compilation.placement.accesses.resize(compilation.function.ops.size());
  }
  if (!compilation.partitions.empty()) {
    checkPartitions(compilation, false, reaches);
  }
}

}  // namespace tk
