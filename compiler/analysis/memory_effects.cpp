#include "compiler/analysis/memory_effects.h"

#include <algorithm>

#include "compiler/analysis/inline_assembly.h"

namespace tk {

using namespace tile;

// An atomic whose result nothing reads cannot be what a load waits for.
namespace {

// Whether a program may learn what the others of its launch have done.
bool watchesOthers(const Function& function) {
  const ValueTable<int> uses = countUses(function, function.body);
  bool watches = false;
  walk(function, function.body, [&](OpId id) {
    const Op& op = function[id];
    watches = watches || (op.code == Opcode::InlineAsm && !op.isPure && !isGridDependency(op)) ||
              op.memory.isVolatile || (op.code == Opcode::Atomic && uses[op.results[0]] > 0);
  });
  return watches;
}

// Of the cluster's barriers, only those that a Gluon kernel asks for say how many blocks it has.
bool meetsCluster(const Function& function) {
  return std::ranges::any_of(findOps(function, Opcode::ClusterBarrier),
                             [&](OpId id) { return function[id].blocks > 0; });
}

bool hasBarrier(const Function& function) {
  return !findOps(function, Opcode::Barrier).empty() || meetsCluster(function);
}

// A barrier only restates the order of the source, unless a plain load beside it may be polling another's write.
bool mayPoll(const Function& function) {
  bool polls = false;
  walk(function, function.body, [&](OpId id) {
    polls = polls || function[id].code == Opcode::While || function[id].memory.cache == CacheHint::Refetch;
  });
  return polls || watchesOthers(function);
}

// Whether no load may pass it, wherever that leads. A TMA store goes only to memory that nothing else accesses.
bool isFence(const Op& op) {
  const bool isLocal = op.code >= Opcode::SharedAlloc && op.code <= Opcode::TmaBoxFence;
  const bool isPlain = op.code == Opcode::Store || op.code == Opcode::Assume || op.code == Opcode::Assert ||
                       op.code == Opcode::Print || op.code == Opcode::Barrier ||
                       (op.code == Opcode::Atomic && op.memory.order == MemoryOrder::Relaxed);
  return hasEffects(op) && !isPlain && !isLocal;
}

}  // namespace

bool hasGridDependency(const Function& function, RegionId region) {
  bool found = false;
  walk(function, region, [&](OpId id) { found = found || isGridDependency(function[id]); });
  return found;
}

bool ordersMemory(const Function& function) {
  return hasGridDependency(function, function.body) || watchesOthers(function) || meetsCluster(function) ||
         (hasBarrier(function) && mayPoll(function));
}

bool ordersMemoryWithinLaunch(const Function& function) { return hasBarrier(function) || watchesOthers(function); }

bool synchronises(const Function& function, const Op& access) {
  return access.code == Opcode::Atomic && access.memory.order != MemoryOrder::Relaxed &&
         elementCount(function.type(access.results[0]).shape) == 1;
}

bool mayWaitForOthers(const Function& function) {
  bool loops = false;
  walk(function, function.body, [&](OpId id) { loops = loops || function[id].code == Opcode::While; });
  return loops && ordersMemory(function);
}

// A scalar atomic releases the writes of its own thread block, which would no longer be those of its program. So
// may any atomic after a barrier. Otherwise a barrier only restates the order of the source.
bool mayRegroupPrograms(const Function& function) {
  const bool barriers = hasBarrier(function);
  int writes = 0;
  bool releases = false;
  walk(function, function.body, [&](OpId id) {
    const Op& op = function[id];
    writes += writesGlobalMemory(op) ? 1 : 0;
    releases = releases || synchronises(function, op) || (op.code == Opcode::Atomic && barriers);
  });
  return !(releases && writes > 1) && !watchesOthers(function) && !observesThreads(function);
}

MemoryEffects::MemoryEffects(const Function& function, const FactTable& facts, RegionId region) : facts_(facts) {
  bool meets = false;
  walk(function, region, [&](OpId id) {
    const Op& op = function[id];
    if (writesGlobalMemory(op)) {
      const auto group = [&](ValueId pointer) { return facts[pointer].memory; };
      if (std::ranges::count(written_, group(pointerOf(op)), group) == 0) {
        written_.push_back(pointerOf(op));
      }
    }
    synchronises_ = synchronises_ || isFence(op);
    meets = meets || op.code == Opcode::Barrier;
  });
  synchronises_ = synchronises_ || (meets && mayPoll(function));
}

bool MemoryEffects::mayWrite(ValueId pointer) const {
  return std::ranges::any_of(written_, [&](ValueId written) { return facts_[written].mayAlias(facts_[pointer]); });
}

LoopSlicer::LoopSlicer(const Function& function, const FactTable& facts, const Op& loop)
    : function_(function), body_(function[loop.regions[0]]), effects_(function, facts, loop.regions[0]) {
  for (size_t position = 0; position < body_.yields.size(); ++position) {
    carried_.at(body_.arguments[1 + position]) = static_cast<int>(position);
  }
  for (size_t position = 0; position < body_.ops.size(); ++position) {
    for (const ValueId result : function[body_.ops[position]].results) {
      positions_.at(result) = static_cast<int>(position);
    }
  }
}

bool LoopSlicer::extend(Slice& slice, const Op& load) const {
  std::vector<std::vector<bool>::reference> added;
  std::vector<ValueId> work = load.operands;
  while (!work.empty()) {
    const ValueId value = work.back();
    work.pop_back();
    if (const int carried = carried_[value]; carried >= 0 && !slice.carried[carried]) {
      added.emplace_back(slice.carried[carried]) = true;
      work.push_back(body_.yields[carried]);
    } else if (const int position = positions_[value]; position >= 0 && !slice.ops[position]) {
      const Op& op = function_[body_.ops[position]];
      if (op.code == Opcode::Load ? !mayRunEarly(op) : !isPure(op) || op.code == Opcode::Dot) {
        std::ranges::for_each(added, [](std::vector<bool>::reference entry) { entry = false; });
        return false;
      }
      added.emplace_back(slice.ops[position]) = true;
      work.insert(work.end(), op.operands.begin(), op.operands.end());
    }
  }
  return true;
}

Slice LoopSlicer::allLoads() const {
  Slice all = empty();
  for (size_t position = 0; position < body_.ops.size(); ++position) {
    const Op& op = function_[body_.ops[position]];
    if (op.code == Opcode::Load && !all.ops[position] && mayRunEarly(op)) {
      all.ops[position] = true;
      all.ops[position] = extend(all, op);
    }
  }
  return all;
}

}  // namespace tk
