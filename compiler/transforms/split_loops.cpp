#include "compiler/transforms/split_loops.h"

#include <algorithm>
#include <limits>
#include <ranges>
#include <utility>

#include "compiler/analysis/access_pairs.h"
#include "compiler/analysis/memory_effects.h"
#include "compiler/ir/arithmetic.h"
#include "compiler/transforms/closed_forms.h"
#include "compiler/transforms/program_parts.h"

namespace tk {
namespace {

using namespace tile;

bool combines(const std::vector<Carry>& carries) {
  return std::ranges::any_of(carries, [](const Carry& carry) { return carry.kind != Carry::Kind::Stepped; });
}

class Planner {
 public:
  Planner(const Compilation& compilation, bool mayUseCluster)
      : compilation_(compilation),
        function_(compilation.function),
        mayUseCluster_(mayUseCluster),
        facts_(analyseAlignment(function_)),
        pairs_(function_, *compilation.launch) {}

  std::optional<LoopSplit> run() {
    gatherSteps(function_.body);
    if (accesses_.size() > kMostAccessesInParts) {
      return std::nullopt;
    }
    bool meetsInBranch = false;
    for (auto step = steps_.begin(); step != steps_.end(); ++step) {
      step->isSplit = trySplit(*step);
      if (!step->isSplit && dependsOn(*step, *step)) {
        return std::nullopt;
      }
      const bool waits = std::any_of(steps_.begin(), step, [&](const Step& other) { return dependsOn(*step, other); });
      if (!step->isSplit) {
        plan_.whole.push_back(step->id);
      }
      if (waits) {
        plan_.waiting.push_back(step->id);
      }
      const bool meets = waits || (step->isSplit && combines(plan_.loops.back().second));
      plan_.needsCluster = plan_.needsCluster || meets;
      meetsInBranch = meetsInBranch || (meets && step->isInBranch);
    }
    const bool isSafe = !plan_.needsCluster || (mayUseCluster_ && !(meetsInBranch && readsWhatOthersWrite()));
    return isSafe && !plan_.loops.empty() ? std::optional(std::move(plan_)) : std::nullopt;
  }

 private:
  // An access or a whole loop, outside all loops.
  struct Step {
    OpId id;
    size_t firstAccess;
    size_t endAccess;
    bool isInBranch;
    bool isSplit = false;
  };

  void gatherSteps(RegionId region) {
    const auto note = [&](OpId id) {
      if (accessesGlobalMemory(function_[id])) {
        accesses_.push_back(&function_[id]);
      }
    };
    for (const OpId id : function_[region].ops) {
      const Op& op = function_[id];
      const size_t first = accesses_.size();
      if (op.code == Opcode::If) {
        std::ranges::for_each(op.regions, [&](RegionId side) { gatherSteps(side); });
      } else if (op.code == Opcode::For || accessesGlobalMemory(op)) {
        op.code == Opcode::For ? walk(function_, op.regions[0], note) : note(id);
        steps_.push_back({id, first, accesses_.size(), region != function_.body});
      }
    }
  }

  // Whether `test` holds of two of their accesses whose order may matter.
  template <typename Test>
  bool anyConflict(std::span<const Op* const> first, std::span<const Op* const> second, Test test) const {
    return std::ranges::any_of(first, [&](const Op* a) {
      return std::ranges::any_of(second, [&](const Op* b) {
        return (writesGlobalMemory(*a) || writesGlobalMemory(*b)) &&
               facts_[pointerOf(*a)].mayAlias(facts_[pointerOf(*b)]) && !pairs_.commute(*a, *b) && test(*a, *b);
      });
    });
  }

  std::span<const Op* const> accessesOf(const Step& step) const {
    return std::span(accesses_).subspan(step.firstAccess, step.endAccess - step.firstAccess);
  }

  // The first block keeps the order of the writes that are left to it.
  bool dependsOn(const Step& step, const Step& earlier) const {
    return anyConflict(accessesOf(step), accessesOf(earlier), [&](const Op& a, const Op& b) {
      return step.isSplit || earlier.isSplit || !writesGlobalMemory(a) || !writesGlobalMemory(b);
    });
  }

  // Then a race with another program could send the blocks down different branches, where they would never meet.
  bool readsWhatOthersWrite() const {
    return anyConflict(accesses_, accesses_, [](const Op& a, const Op&) { return a.code == Opcode::Load; });
  }

  bool mayRegroup(const Op& loop, const std::vector<Carry>& carries) const {
    for (size_t i = 0; i < carries.size(); ++i) {
      if (isFloat(function_.type(loop.results[i]).element) && carries[i].kind != Carry::Kind::Stepped &&
          carries[i].fold == AtomicOp::Add && !compilation_.mayReorderSums) {
        return false;
      }
    }
    return mayUseCluster_ || !combines(carries);
  }

  bool trySplit(const Step& step) {
    const Op& loop = function_[step.id];
    if (loop.code != Opcode::For || loop.trips == 1 || bitWidth(function_.type(loop.operands[0]).element) < 32) {
      return false;
    }
    // Some stretches would miss the iteration that waits.
    if (hasGridDependency(function_, loop.regions[0])) {
      return false;
    }
    std::optional<std::vector<Carry>> carries = classifyCarries(function_, step.id);
    if (!carries || !mayRegroup(loop, *carries) ||
        anyConflict(accessesOf(step), accessesOf(step),
                    [&](const Op& a, const Op& b) { return !pairs_.meetOnlyInOneIteration(a, b, step.id); })) {
      return false;
    }
    plan_.loops.emplace_back(step.id, std::move(*carries));
    return true;
  }

  const Compilation& compilation_;
  const Function& function_;
  bool mayUseCluster_;
  FactTable facts_;
  AccessPairs pairs_;
  std::vector<const Op*> accesses_;
  std::vector<Step> steps_;
  LoopSplit plan_;
};

class LoopSplitter {
 public:
  LoopSplitter(Function& function, OpId loop, const std::vector<Carry>& carries, std::vector<OpId>& ops)
      : function_(function),
        id_(loop),
        loop_(function[loop]),
        body_(function[loop_.regions[0]]),
        carries_(carries),
        ops_(ops),
        at_(function, ops, loop_.loc),
        forms_(function, body_.ops, at_) {}

  void run(ValueId part, int32_t parts) {
    parts_ = parts;
    isFirst_ = at_.binary(ScalarOp::Eq, part, at_.int32(0));
    trips_ = countTrips(function_, loop_, at_);
    const ValueId skipped = narrowBounds(at_.convert(part, function_.type(trips_).element));
    std::vector<ValueId> shares;
    for (size_t i = 0; i < carries_.size(); ++i) {
      const ValueId first = firstValue(i, skipped);
      shares.push_back(function_.addValue(Type(function_.type(first))));
      function_[shares[i]].definition = id_;
      function_[id_].operands[boundCount(loop_) + i] = first;
      function_[id_].results[i] = shares[i];
    }
    function_[id_].trips = (loop_.trips + parts - 1) / parts;
    ops_.push_back(id_);
    combine(shares);
  }

 private:
  // The first `trips % parts` stretches have one more iteration. Gives how many lie before this one. The index after
  // the loop's last may wrap, so it is never a bound.
  ValueId narrowBounds(ValueId part) {
    const Type count = function_.type(trips_);
    const ValueId each = at_.binary(ScalarOp::Div, trips_, at_.constant(count, parts_));
    const ValueId longer = at_.binary(ScalarOp::Rem, trips_, at_.constant(count, parts_));
    const auto before = [&](ValueId which) {
      const ValueId even = at_.binary(ScalarOp::Mul, which, each);
      return at_.binary(ScalarOp::Add, even, at_.binary(ScalarOp::Min, which, longer));
    };
    const Induction index = findInduction(function_, loop_, 0).value();
    const ValueId first = before(part);
    const ValueId last = before(at_.binary(ScalarOp::Add, part, at_.constant(count, 1)));
    const ValueId start = forms_.after(index, first);
    const ValueId next = forms_.after(index, last);
    const ValueId end = at_.select(at_.binary(ScalarOp::Lt, last, trips_), next, loop_.operands[1]);
    const ValueId stop = at_.select(at_.binary(ScalarOp::Lt, first, trips_), end, start);
    function_[id_].operands[0] = start;
    function_[id_].operands[1] = stop;
    return first;
  }

  ValueId initial(size_t position) const { return loop_.operands[boundCount(loop_) + position]; }

  ValueId choose(ValueId condition, ValueId ifTrue, ValueId ifFalse) {
    return at_.select(at_.splat(condition, Shape(function_.type(ifTrue).shape)), ifTrue, ifFalse);
  }

  ValueId firstValue(size_t position, ValueId skipped) {
    const Carry& carry = carries_[position];
    const Type type = function_.type(initial(position));
    if (carry.kind == Carry::Kind::Stepped) {
      return forms_.after(carry.induction, skipped);
    }
    // A stretch whose values are all -inf would find exp(-inf - -inf), where the whole loop had a finite peak by then.
    if (carry.kind == Carry::Kind::Peak) {
      const Bits lowest = fromDouble(std::numeric_limits<float>::lowest(), DType::F32);
      return choose(isFirst_, initial(position), at_.constant(type, lowest));
    }
    const bool countsTwice = carry.fold == AtomicOp::Add || carry.fold == AtomicOp::Xor;
    if (!countsTwice || constantBits(function_, initial(position)) == Bits{0}) {
      return initial(position);
    }
    // Only a negative zero leaves every float as it is.
    const Bits nothing = isFloat(type.element) ? fromDouble(-0.0, type.element) : 0;
    return choose(isFirst_, initial(position), at_.constant(type, nothing));
  }

  ValueId acrossCluster(AtomicOp fold, ValueId share) {
    const DType element = function_.type(share).element;
    share = at_.convert(share, element == DType::I1 ? DType::U8 : element);
    const Op op = {.code = Opcode::ClusterReduce,
                   .operands = {share},
                   .memory = {.atomic = fold},
                   .bits = static_cast<Bits>(parts_)};
    return at_.convert(at_.make(op, Type(function_.type(share))), element);
  }

  // The maximum as the source has it, without the floor that later stretches start from.
  ValueId carryTruePeak(size_t position) {
    const RegionId region = loop_.regions[0];
    Substitution values;
    values.set(body_.arguments[1 + position], addCarried(function_, id_, initial(position)));
    std::vector<OpId> ops = function_[region].ops;
    Inserter(function_, ops, loop_.loc).clone(function_[body_.yields[position]].definition, values);
    function_[region].ops = std::move(ops);
    function_[region].yields.push_back(values(body_.yields[position]));
    return function_[id_].results.back();
  }

  void combine(const std::vector<ValueId>& shares) {
    Substitution peaks;
    for (size_t i = 0; i < carries_.size(); ++i) {
      if (carries_[i].kind == Carry::Kind::Peak) {
        peaks.set(body_.arguments[1 + i], shares[i]);
        peaks.set(body_.yields[i], acrossCluster(AtomicOp::Max, shares[i]));
      }
    }
    for (size_t i = 0; i < carries_.size(); ++i) {
      const Carry& carry = carries_[i];
      ValueId total = ValueId::None;
      if (carry.kind == Carry::Kind::Stepped) {
        total = forms_.after(carry.induction, trips_);
      } else if (carry.kind == Carry::Kind::Folded) {
        total = acrossCluster(carry.fold, shares[i]);
      } else if (carry.kind == Carry::Kind::Peak) {
        total = acrossCluster(AtomicOp::Max, carryTruePeak(i));
      } else {
        total =
            acrossCluster(AtomicOp::Add, at_.binary(ScalarOp::Mul, shares[i], forms_.recompute(carry.shrink, peaks)));
        total =
            choose(at_.binary(ScalarOp::Eq, trips_, at_.constant(Type(function_.type(trips_)), 0)), initial(i), total);
      }
      at_.define(loop_.results[i], copyOf(total));
    }
  }

  Function& function_;
  OpId id_;
  const Op loop_;
  const Region body_;
  const std::vector<Carry>& carries_;
  std::vector<OpId>& ops_;
  Inserter at_;
  ClosedForms forms_;
  int32_t parts_ = 0;
  ValueId isFirst_ = ValueId::None;
  ValueId trips_ = ValueId::None;
};

// Marks the totals that go nowhere but into the values of stores that are left to the first block.
void markTotalsForFirst(Function& function, RegionId region, const LoopSplit& plan, ValueTable<uint8_t>& allNeed) {
  const auto need = [&](ValueId value) { allNeed.at(value) = 1; };
  std::ranges::for_each(function[region].yields, need);
  for (const OpId id : std::views::reverse(function[region].ops)) {
    Op& op = function[id];
    const bool isNeeded = std::ranges::any_of(op.results, [&](ValueId value) { return allNeed[value] != 0; });
    const bool takesAnyValues = (isPure(op) && op.code != Opcode::Gather) || op.code == Opcode::Reduce;
    op.isForFirst = op.code == Opcode::ClusterReduce && !isNeeded;
    if (writesGlobalMemory(op) && std::ranges::count(plan.whole, id) > 0) {
      need(pointerOf(op));
      need(maskOf(op));
    } else if (isNeeded || !takesAnyValues) {
      std::ranges::for_each(op.operands, need);
    }
    std::ranges::for_each(op.regions, [&](RegionId inner) { markTotalsForFirst(function, inner, plan, allNeed); });
  }
}

}  // namespace

std::optional<LoopSplit> planLoopSplit(const Compilation& compilation, bool mayUseCluster) {
  return mayRunInParts(compilation.function) ? Planner(compilation, mayUseCluster).run() : std::nullopt;
}

void splitLoops(Function& function, const LoopSplit& plan, int32_t parts) {
  std::vector<OpId> prelude;
  const ValueId part = numberParts(function, parts, prelude);
  const auto keep = [&](OpId id, std::vector<OpId>& ops) {
    leaveToFirstPart(function, id, part, ops);
    ops.push_back(id);
  };
  rewrite(function, function.body, [&](OpId id, std::vector<OpId>& ops) {
    if (std::ranges::count(plan.waiting, id) > 0) {
      Inserter(function, ops, function[id].loc).add({.code = Opcode::ClusterBarrier}, {});
    }
    if (const auto loop = std::ranges::find(plan.loops, id, [](const auto& each) { return each.first; });
        loop != plan.loops.end()) {
      return LoopSplitter(function, id, loop->second, ops).run(part, parts);
    }
    if (std::ranges::count(plan.whole, id) == 0) {
      return ops.push_back(id);
    }
    if (function[id].code == Opcode::For) {
      rewrite(function, function[id].regions[0], keep);
    }
    keep(id, ops);
  });
  std::vector<OpId>& ops = function[function.body].ops;
  ops.insert(ops.begin(), prelude.begin(), prelude.end());
  ValueTable<uint8_t> allNeed;
  markTotalsForFirst(function, function.body, plan, allNeed);
}

}  // namespace tk
