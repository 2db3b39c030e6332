#include "compiler/transforms/split_programs.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "compiler/analysis/access_pairs.h"
#include "compiler/analysis/memory_effects.h"
#include "compiler/analysis/views.h"
#include "compiler/transforms/program_parts.h"

namespace tk {
namespace {

using namespace tile;

constexpr int kWhole = -1;
constexpr int32_t kFragmentLength = 16;
constexpr int32_t kSectorBytes = 32;

Cuts cutAlong(int axis) { return Cuts{1} << (axis + 1); }
int axisOf(Cuts one) { return std::countr_zero(one) - 1; }
bool isControlFlow(const Op& op) { return op.code == Opcode::For || op.code == Opcode::If; }

// How an operand must be cut for a result that is cut along `axis`. Nothing if elements would pass between the parts.
std::optional<int> cutOfOperand(const Function& function, const Op& op, size_t position, int axis) {
  const Type& type = function.type(op.operands[position]);
  if (axis == kWhole || type.isScalar()) {
    return op.code == Opcode::Join && axis != kWhole ? std::nullopt : std::optional(kWhole);
  }
  switch (op.code) {
    case Opcode::Broadcast:
      return type.shape[axis] == 1 ? kWhole : axis;
    case Opcode::Reshape:
      return axisBeforeReshape(type.shape, function.type(op.results[0]).shape, axis);
    case Opcode::Permute:
      return op.dims[axis];
    case Opcode::Join:
      return axis < type.rank() ? std::optional(axis) : std::nullopt;
    case Opcode::Gather:
      return position == 0 && axis == op.axis ? kWhole : axis;
    case Opcode::Dot:
      // Scales lie as their operands do.
      return position != 2 && axis == type.rank() - 1 - static_cast<int>(position % 3) ? kWhole : axis;
    case Opcode::Reduce:
      return axis + (axis >= op.axis ? 1 : 0);
    case Opcode::Scan:
      return axis != op.axis ? std::optional(axis) : std::nullopt;
    default:
      return axis;
  }
}

// Follows what each effect needs, back to the kernel's parameters. Index arithmetic and loads may be needed in several
// ways, as one `arange` often numbers both rows and columns. Dots, reductions and carried values may not.
class Planner {
 public:
  explicit Planner(const Function& function) : function_(function) {
    plan_.ops.resize(function.ops.size());
    plan_.mostParts = INT32_MAX;
    walk(function, function.body, [&](OpId id) {
      const Op& op = function[id];
      all_.push_back(id);
      for (size_t i = 0; op.code == Opcode::For && i < op.results.size(); ++i) {
        resultOf_.at(function[op.regions[0]].arguments[1 + i]) = op.results[i];
      }
    });
  }

  std::optional<SplitPlan> run(int32_t axis, LaunchKnowledge& launch) {
    std::vector<OpId> effects;
    std::ranges::copy_if(all_, std::back_inserter(effects), [&](OpId id) { return writesGlobalMemory(function_[id]); });
    std::ranges::stable_sort(effects, std::greater(), [&](OpId id) { return elementCount(shapeOf(id)); });
    if (effects.empty() || std::cmp_greater_equal(axis, shapeOf(effects[0]).size()) || !tryEffect(effects[0], axis)) {
      return std::nullopt;
    }
    const int32_t length = shapeOf(effects[0])[axis];
    const bool holds =
        std::ranges::all_of(std::span(effects).subspan(1), [&](OpId id) { return addEffect(id, length); }) &&
        std::ranges::all_of(all_, [&](OpId id) { return addControl(id); });
    if (!holds || plan_.mostParts < 2) {
      return std::nullopt;
    }
    const FactTable facts = analyseAlignment(function_);
    plan_.mostUsefulParts = mostUsefulParts(facts, elementCount(shapeOf(effects[0])));
    return partsStayApart(facts, launch) ? std::optional(std::move(plan_)) : std::nullopt;
  }

 private:
  const Shape& shapeOf(OpId access) const { return function_.type(pointerOf(function_[access])).shape; }

  // One that lacks the dimension is left to the first part.
  bool addEffect(OpId id, int32_t length) {
    const Shape& shape = shapeOf(id);
    for (int axis = 0; std::cmp_less(axis, shape.size()); ++axis) {
      if (shape[axis] == length && tryEffect(id, axis)) {
        return true;
      }
    }
    return tryEffect(id, kWhole);
  }

  bool tryEffect(OpId id, int axis) {
    SplitPlan before = plan_;
    work_.clear();
    if (needOp(id, axis) && settle()) {
      return true;
    }
    plan_ = std::move(before);
    return false;
  }

  bool addControl(OpId id) {
    const Op& op = function_[id];
    if (isGridDependency(op)) {
      return needOp(id, kWhole);
    }
    if (isControlFlow(op)) {
      for (const ValueId operand : std::span(op.operands).first(std::max<size_t>(boundCount(op), 1))) {
        work_.emplace_back(operand, kWhole);
      }
      for (const ValueId result : op.results) {
        work_.emplace_back(result, plan_.carried[result] != 0 ? axisOf(plan_.carried[result]) : kWhole);
      }
    }
    return settle();
  }

  bool settle() {
    while (!work_.empty()) {
      const auto [used, axis] = work_.back();
      work_.pop_back();
      const ValueId value = resultOf_[used] != ValueId::None ? resultOf_[used] : used;
      plan_.mostParts = axis == kWhole ? plan_.mostParts : std::min(plan_.mostParts, function_.type(value).shape[axis]);
      const OpId id = function_[value].definition;
      if (id != OpId::None && !(isControlFlow(function_[id]) ? needCarried(value, axis) : needOp(id, axis))) {
        return false;
      }
    }
    return true;
  }

  bool needCarried(ValueId result, int axis) {
    if (const Cuts known = std::exchange(plan_.carried.at(result), cutAlong(axis)); known != 0) {
      return known == cutAlong(axis);
    }
    const Op& op = function_[function_[result].definition];
    const size_t position = std::ranges::find(op.results, result) - op.results.begin();
    std::ranges::for_each(op.regions,
                          [&](RegionId region) { work_.emplace_back(function_[region].yields[position], axis); });
    if (op.code == Opcode::For) {
      work_.emplace_back(op.operands[boundCount(op) + position], axis);
    }
    return true;
  }

  bool needOp(OpId id, int axis) {
    const Op& op = function_[id];
    Cuts& cuts = plan_.ops[slot(id)];
    if ((cuts & cutAlong(axis)) != 0) {
      return true;
    }
    if (cuts != 0 && (op.code == Opcode::Dot || !op.regions.empty())) {
      return false;
    }
    cuts |= cutAlong(axis);
    for (size_t i = 0; i < op.operands.size(); ++i) {
      const std::optional<int> cut = cutOfOperand(function_, op, i, axis);
      if (!cut) {
        return false;
      }
      work_.emplace_back(op.operands[i], *cut);
    }
    for (const RegionId combiner : op.regions) {
      std::ranges::for_each(function_[combiner].yields, [&](ValueId value) { work_.emplace_back(value, kWhole); });
    }
    return true;
  }

  int32_t mostUsefulParts(const FactTable& facts, int64_t stored) const {
    int32_t most = plan_.mostParts;
    for (const OpId id : all_) {
      const Op& op = function_[id];
      const int axis = axisOf(std::bit_floor(plan_.ops[slot(id)] | 1));
      if (axis != kWhole && op.code == Opcode::Dot) {
        most = std::min(most, function_.type(op.results[0]).shape[axis] / kFragmentLength);
      } else if (axis != kWhole && accessesGlobalMemory(op) && elementCount(shapeOf(id)) >= stored &&
                 (op.code == Opcode::Load || shapeOf(id).size() > 1)) {
        const AccessPattern pattern = accessPattern(function_, facts, op);
        const bool cutsRuns = pattern.fastest == axis && !pattern.run.empty();
        most = cutsRuns ? std::min(most, shapeOf(id)[axis] * pattern.elementBytes / kSectorBytes) : most;
      }
    }
    return most;
  }

  // Nothing orders one part's accesses with another's.
  bool partsStayApart(const FactTable& facts, LaunchKnowledge& launch) const {
    std::vector<OpId> accesses;
    std::ranges::copy_if(all_, std::back_inserter(accesses),
                         [&](OpId id) { return accessesGlobalMemory(function_[id]); });
    std::optional<AccessPairs> pairs;
    const std::vector<OpId>& outermost = function_[function_.body].ops;
    const auto stayApart = [&](OpId write, OpId other) {
      const Op& a = function_[write];
      const Op& b = function_[other];
      const Cuts cuts = plan_.ops[slot(write)] | plan_.ops[slot(other)];
      if (!writesGlobalMemory(a) || !facts[pointerOf(a)].mayAlias(facts[pointerOf(b)]) ||
          (cuts == cutAlong(kWhole) && writesGlobalMemory(b)) ||
          (write == other && std::ranges::count(outermost, write) > 0)) {
        return true;
      }
      AccessPairs& proofs = pairs ? *pairs : pairs.emplace(function_, launch);
      return proofs.commute(a, b) ||
             (std::has_single_bit(cuts) && cuts != cutAlong(kWhole) && proofs.meetOnlyInPlace(a, b, false));
    };
    return accesses.size() <= kMostAccessesInParts && std::ranges::all_of(accesses, [&](OpId write) {
             return std::ranges::all_of(accesses, [&](OpId other) { return stayApart(write, other); });
           });
  }

  const Function& function_;
  std::vector<OpId> all_;
  ValueTable<ValueId> resultOf_{ValueId::None};  // By a loop's carried argument.
  SplitPlan plan_;
  std::vector<std::pair<ValueId, int>> work_;
};

// What is needed whole stays as it is. Each cut of an operation is a new one.
class Splitter {
 public:
  Splitter(Function& function, const SplitPlan& plan, int32_t parts)
      : function_(function), plan_(plan), parts_(parts) {}

  void run(bool onlyFirst) {
    std::vector<OpId> ops;
    part_ = onlyFirst ? Inserter(function_, ops, function_.loc).int32(0) : numberParts(function_, parts_, ops);
    splitRegion(function_.body, std::move(ops));
    for (const auto& [value, axis] : inPlace_) {
      function_[value].type = narrowed(function_.type(value), axis);
    }
  }

 private:
  ValueId cutOf(ValueId value, int axis) const { return axis == kWhole ? value : cuts_.at({value, axis}); }
  Type narrowed(Type type, int axis) const {
    type.shape[axis] /= parts_;
    return type;
  }

  void splitRegion(RegionId region, std::vector<OpId> ops) {
    for (const OpId id : std::vector<OpId>(function_[region].ops)) {
      Inserter at(function_, ops, function_[id].loc);
      if (isControlFlow(function_[id])) {
        splitControlFlow(id);
        ops.push_back(id);
        continue;
      }
      for (Cuts left = plan_.ops[slot(id)] & ~cutAlong(kWhole); left != 0; left &= left - 1) {
        addCut(at, Op(function_[id]), axisOf(left));
      }
      if ((plan_.ops[slot(id)] & cutAlong(kWhole)) != 0) {
        leaveToFirstPart(function_, id, part_, ops);
        ops.push_back(id);
      }
    }
    function_[region].ops = std::move(ops);
  }

  void splitControlFlow(OpId id) {
    const Op op = function_[id];
    for (size_t i = 0; i < op.results.size(); ++i) {
      const int axis = axisOf(plan_.carried[op.results[i]]);
      if (axis != kWhole) {
        inPlace_.emplace_back(op.results[i], axis);
        cuts_[{op.results[i], axis}] = op.results[i];
      }
      if (axis != kWhole && op.code == Opcode::For) {
        const ValueId argument = function_[op.regions[0]].arguments[1 + i];
        inPlace_.emplace_back(argument, axis);
        cuts_[{argument, axis}] = argument;
        function_[id].operands[boundCount(op) + i] = cutOf(op.operands[boundCount(op) + i], axis);
      }
    }
    for (const RegionId region : op.regions) {
      splitRegion(region, {});
      for (size_t i = 0; i < op.results.size(); ++i) {
        ValueId& yielded = function_[region].yields[i];
        yielded = cutOf(yielded, axisOf(plan_.carried[op.results[i]]));
      }
    }
  }

  void addCut(Inserter& at, const Op& original, int axis) {
    Op op = original;
    op.results.clear();
    for (size_t i = 0; i < op.operands.size(); ++i) {
      op.operands[i] = cutOf(op.operands[i], cutOfOperand(function_, original, i, axis).value_or(kWhole));
    }
    std::vector<Type> types;
    std::ranges::transform(original.results, std::back_inserter(types),
                           [&](ValueId value) { return narrowed(function_.type(value), axis); });
    if (op.code == Opcode::Hint && op.hint != HintKind::AllMultiplesOf) {
      op.dims[axis] = std::min(op.dims[axis], types[0].shape[axis]);
    }
    std::vector<ValueId> results = function_[at.add(std::move(op), types)].results;
    if (original.code == Opcode::Arange) {
      const ValueId first = at.binary(ScalarOp::Mul, part_, at.int32(types[0].shape[0]));
      results[0] = at.binary(ScalarOp::Add, at.splat(first, types[0].shape), results[0]);
    }
    for (size_t i = 0; i < results.size(); ++i) {
      function_[results[i]].name = function_[original.results[i]].name;
      cuts_[{original.results[i], axis}] = results[i];
    }
  }

  Function& function_;
  const SplitPlan& plan_;
  int32_t parts_;
  ValueId part_ = ValueId::None;
  std::map<std::pair<ValueId, int>, ValueId> cuts_;
  std::vector<std::pair<ValueId, int>> inPlace_;  // Carried values, whose types change last.
};

}  // namespace

std::optional<SplitPlan> planSplit(const Function& function, LaunchKnowledge& launch, int32_t axis) {
  return mayRunInParts(function) ? Planner(function).run(axis, launch) : std::nullopt;
}

void splitPrograms(Function& function, const SplitPlan& plan, int32_t parts) {
  Splitter(function, plan, parts).run(false);
}

void keepFirstPart(Function& function, const SplitPlan& plan, int32_t parts) {
  Splitter(function, plan, parts).run(true);
}

std::optional<int> SplitPlan::cutOf(OpId write) const {
  const int axis = axisOf(ops[slot(write)]);
  return axis != kWhole ? std::optional(axis) : std::nullopt;
}

}  // namespace tk
