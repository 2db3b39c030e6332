#include "compiler/passes/delay_dot.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace tk {
namespace {

using namespace tile;

constexpr int64_t kRegistersForTheRest = 56;

bool isDot(const Function& function, OpId id) { return function[id].code == Opcode::Dot; }

size_t positionIn(const std::vector<ValueId>& values, ValueId value) {
  return std::find(values.begin(), values.end(), value) - values.begin();
}

// Both results, and the second dot's first operand from two iterations.
bool fitsRegisters(const Compilation& compilation, const Op& first, const Op& second) {
  int64_t bytes = 0;
  for (const ValueId value : {first.results[0], second.results[0], second.operands[0], second.operands[0]}) {
    const Type& type = compilation.function.type(value);
    bytes += elementCount(type.shape) * byteWidth(type.element);
  }
  return (bytes / 4 / compilation.counts.threads()) + kRegistersForTheRest <= compilation.target.registersPerThread;
}

// Makes `value`, which used to be an argument or a result of the loop, the dot of these operands.
void redefine(Function& function, Inserter& at, const PipelinePlan& plan, ValueId value, ValueId a, ValueId stage,
              ValueId sum) {
  Op dot = function[plan.delayedDot];
  Substitution values;
  const OpId load = copiedLoad(function, plan, dot.operands[1]);
  const OpId read = at.clone(load, values);
  function[read].operands[1] = stage;
  if (const OpId permute = function[dot.operands[1]].definition; permute != load) {
    at.clone(permute, values);
  }
  dot.operands = {a, values(dot.operands[1]), sum};
  const OpId id = at.add(std::move(dot), {});
  function[id].results = {value};
  function[value].definition = id;
}

}  // namespace

OpId copiedLoad(const Function& function, const PipelinePlan& plan, ValueId operand) {
  const Op* permute = function.definedBy(operand, Opcode::Permute);
  const OpId load = function[permute != nullptr ? permute->operands[0] : operand].definition;
  return std::find(plan.loads.begin(), plan.loads.end(), load) != plan.loads.end() ? load : OpId::None;
}

OpId findDotToDelay(const Compilation& compilation, const Op& loop, const PipelinePlan& plan) {
  const Function& function = compilation.function;
  const Region& body = function[loop.regions[0]];
  std::vector<OpId> dots;
  std::copy_if(body.ops.begin(), body.ops.end(), std::back_inserter(dots),
               [&](OpId id) { return isDot(function, id); });
  if (dots.size() != 2) {
    return OpId::None;
  }
  const Op& first = function[dots[0]];
  const Op& second = function[dots[1]];
  const size_t position = positionIn(body.yields, second.results[0]);
  if (first.dotMode != DotMode::Group || second.dotMode != DotMode::Group || position == body.yields.size() ||
      copiedLoad(function, plan, second.operands[1]) == OpId::None ||
      countUses(function, loop.regions[0])[second.results[0]] != 1 || !fitsRegisters(compilation, first, second)) {
    return OpId::None;
  }
  // The carried result must not be needed before the first dot, and the second must be waiting for the first.
  ValueTable<uint8_t> followsFirst;
  followsFirst.at(first.results[0]) = 1;
  bool pastFirst = false;
  for (const OpId id : body.ops) {
    const Op& op = function[id];
    if (!pastFirst &&
        (!op.regions.empty() || positionIn(op.operands, body.arguments[1 + position]) < op.operands.size())) {
      return OpId::None;
    }
    pastFirst = pastFirst || id == dots[0];
    if (!op.results.empty() &&
        std::any_of(op.operands.begin(), op.operands.end(), [&](ValueId v) { return followsFirst[v] != 0; })) {
      followsFirst.at(op.results[0]) = 1;
    }
  }
  return followsFirst[second.operands[0]] != 0 ? dots[1] : OpId::None;
}

void delayDot(Function& function, OpId loop, const PipelinePlan& plan, ValueId lastStage, Inserter& before,
              Inserter& after) {
  const RegionId body = function[loop].regions[0];
  const Op dot = function[plan.delayedDot];
  const size_t position = positionIn(function[body].yields, dot.results[0]);
  const Type type = function.type(dot.results[0]);
  const ValueId finalStage = function[loop].results[positionIn(function[body].arguments, lastStage) - 1];

  // The slot now carries what the dot adds to.
  const ValueId sum = function.addValue(type);
  const ValueId finalSum = function.addValue(type);
  function[finalSum].definition = loop;
  const ValueId argument = std::exchange(function[body].arguments[1 + position], sum);
  const ValueId result = std::exchange(function[loop].results[position], finalSum);
  function[finalSum].name = function[result].name;
  function[body].yields[position] = dot.operands[2];
  const ValueId a = addCarried(function, loop, before.constant(function.type(dot.operands[0]), 0));
  function[body].yields.push_back(dot.operands[0]);

  std::vector<OpId> started;
  Inserter inside(function, started, dot.loc);
  redefine(function, inside, plan, argument, a, lastStage, sum);
  function[started.back()].dotMode = DotMode::GroupInPlace;
  redefine(function, after, plan, result, function[loop].results.back(), finalStage, finalSum);
  std::vector<OpId>& ops = function[body].ops;
  std::erase(ops, plan.delayedDot);
  // Issuing a dot stalls the warp, so the copies that follow the first dot go ahead of this one.
  const auto commit =
      std::find_if(ops.begin(), ops.end(), [&](OpId id) { return function[id].code == Opcode::CopyCommit; });
  ops.insert(commit + 1, started.begin(), started.end());
}

}  // namespace tk
