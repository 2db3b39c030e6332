// Loads once what a dot's operand repeats, such as a word of eight 4-bit weights or the scale of a group:
//
//   w = load(p + (k[:, None] // 8) * n + j)    =>    words = load(p + (k[::8, None] // 8) * n + j)
//                                                    w = each row of words, 8 times
//
// A pipeline then copies an eighth as much, and each thread unpacks the words that it reads.
#include <algorithm>

#include "compiler/analysis/alignment.h"
#include "compiler/analysis/dot_inputs.h"
#include "compiler/analysis/views.h"
#include "compiler/transforms/passes.h"

namespace tk {
namespace {

using namespace tile;

constexpr int64_t kFewestRepeats = 4;
constexpr int kMostVisits = 256;

// Works out every `step`-th element of a tile along one axis, from what the tile is made of.
class Thinner {
 public:
  Thinner(Function& function, Inserter at, int32_t step) : function_(function), at_(at), step_(step) {}

  // None if the tile depends on data along that axis.
  ValueId thin(ValueId value, int axis) {
    if (function_[value].definition == OpId::None || ++visits_ > kMostVisits) {
      return ValueId::None;
    }
    Op op = function_[function_[value].definition];
    Type type = function_.type(value);
    type.shape[axis] /= step_;
    const bool follows = isShapeChange(op) || op.code == Opcode::Constant || op.code == Opcode::Elementwise ||
                         op.code == Opcode::AddPointer;
    const std::optional<int> from = follows ? sourceAxis(function_, op, axis) : std::nullopt;
    op.results.clear();
    if (op.code == Opcode::Hint) {
      return thin(op.operands[0], axis);
    }
    if (op.code == Opcode::Arange) {
      const ValueId places = at_.make({.code = Opcode::Arange}, type);
      return at_.binary(ScalarOp::Add, at_.binary(ScalarOp::Mul, places, at_.constant(type, step_)),
                        at_.constant(type, op.bits));
    }
    for (ValueId& operand : op.operands) {
      const bool repeats = function_.type(operand).isScalar() || (from && function_.type(operand).shape[*from] == 1);
      if (operand = repeats ? operand : from ? thin(operand, *from) : ValueId::None; operand == ValueId::None) {
        return ValueId::None;
      }
    }
    return from ? at_.make(std::move(op), type) : ValueId::None;
  }

 private:
  Function& function_;
  Inserter at_;
  int32_t step_;
  int visits_ = 0;
};

void compact(Function& function, const FactTable& facts, OpId id, std::vector<OpId>& ops) {
  const Op original = function[id];
  const Type whole = function.type(original.results[0]);
  Inserter at(function, ops, original.loc);
  Op load = original;
  load.results.clear();
  Shape kept = whole.shape;
  for (const int axis : {0, 1}) {
    int64_t step = whole.shape[axis];
    for (const ValueId operand : original.operands) {
      step = std::min(step, isUniform(function, operand) ? step : facts[operand].axes[axis].constancy);
    }
    if (step < kFewestRepeats) {
      continue;
    }
    std::vector<ValueId> operands = load.operands;
    Thinner thinner(function, at, static_cast<int32_t>(step));
    std::ranges::for_each(operands, [&](ValueId& operand) { operand = thinner.thin(operand, axis); });
    if (std::ranges::count(operands, ValueId::None) == 0) {
      load.operands = std::move(operands);
      kept[axis] /= static_cast<int32_t>(step);
    }
  }
  if (kept == whole.shape) {
    return ops.push_back(id);
  }
  const ValueId few = at.make(std::move(load), whole.withShape(kept));
  function[few].name = function[original.results[0]].name;
  const ValueId spaced =
      at.make({.code = Opcode::Reshape, .operands = {few}}, whole.withShape({kept[0], 1, kept[1], 1}));
  const Shape runs = {kept[0], whole.shape[0] / kept[0], kept[1], whole.shape[1] / kept[1]};
  at.define(original.results[0],
            copyOf(at.make({.code = Opcode::Broadcast, .operands = {spaced}}, whole.withShape(runs))));
}

}  // namespace

void compactLoads(Compilation& compilation) {
  Function& function = compilation.function;
  if (findOps(function, Opcode::Dot).empty()) {
    return;
  }
  const ValueTable<DotInput> inputs = findDotInputs(function, function.body);
  // It takes a quotient or a shift to make runs of equal addresses.
  const auto makesRuns = [&](const Op& op) {
    const bool splits = op.scalarOp == ScalarOp::Div || op.scalarOp == ScalarOp::Shr;
    return op.code == Opcode::Elementwise && splits && !op.results.empty() &&
           isInteger(function.type(op.results[0]).element) && !function.type(op.results[0]).isScalar();
  };
  if (std::ranges::none_of(function.ops, makesRuns)) {
    return;
  }
  const FactTable facts = analyseAlignment(function);
  rewrite(function, function.body, [&](OpId id, std::vector<OpId>& ops) {
    const Op& op = function[id];
    if (op.code == Opcode::Load && !op.memory.isVolatile && inputs[op.results[0]] != DotInput::No &&
        function.type(op.results[0]).rank() == 2) {
      return compact(function, facts, id, ops);
    }
    ops.push_back(id);
  });
}

}  // namespace tk
