#include "compiler/schedule/delay_dot.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <utility>

#include "compiler/schedule/run_ahead.h"

namespace tk {
namespace {

using namespace tile;

constexpr int64_t kRegistersForTheRest = 72;
constexpr int64_t kRegistersForAddresses = 40;

bool isDot(const Function& function, OpId id) { return function[id].code == Opcode::Dot; }

size_t positionIn(const std::vector<ValueId>& values, ValueId value) {
  return std::find(values.begin(), values.end(), value) - values.begin();
}

// Both results, the second dot's first operand, and the first's if that is held.
bool fitsRegisters(const Compilation& compilation, const Op& first, const Op& second) {
  const Op* load = compilation.function.definedBy(first.operands[0], Opcode::Load);
  int64_t bytes = load != nullptr && load->staysInRegisters ? bytesOf(compilation.function.type(first.operands[0])) : 0;
  for (const ValueId value : {first.results[0], second.results[0], second.operands[0]}) {
    const Type& type = compilation.function.type(value);
    bytes += bytesOf(type);
  }
  const int64_t needed = (bytes / 4 / compilation.counts.threads()) + kRegistersForTheRest;
  // Consumers hold no addresses.
  return compilation.role.registers > 0 ? needed <= compilation.role.registers + kRegistersForAddresses
                                        : needed <= compilation.target.registersPerThread;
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
  at.define(value, std::move(dot));
}

// The loop's slot for the dot's result now carries what the dot adds to, and a new one its first operand. Both already
// have their yields. This inserts the dot after the loop, and returns it as it runs in the body.
std::vector<OpId> carryOperands(Function& function, OpId loop, const PipelinePlan& plan, size_t position,
                                ValueId firstA, const std::array<ValueId, 2>& stages, Inserter& after) {
  const RegionId body = function[loop].regions[0];
  const Type type = function.type(function[loop].results[position]);
  const ValueId sum = function.addValue(type);
  const ValueId finalSum = function.addValue(type);
  function[finalSum].definition = loop;
  const ValueId argument = std::exchange(function[body].arguments[1 + position], sum);
  const ValueId result = std::exchange(function[loop].results[position], finalSum);
  function[finalSum].name = function[result].name;
  const ValueId a = addCarried(function, loop, firstA);

  std::vector<OpId> started;
  Inserter inside(function, started, function[plan.delayedDot].loc);
  redefine(function, inside, plan, argument, a, stages[0], sum);
  function[started.back()].dotMode = DotMode::WgmmaInPlace;
  redefine(function, after, plan, result, function[loop].results.back(), stages[1], finalSum);
  return started;
}

// Takes the dot out of the body, which yields its operands instead. Returns where its result was yielded.
size_t yieldOperands(Function& function, OpId loop, OpId id) {
  const Op& dot = function[id];
  Region& body = function[function[loop].regions[0]];
  const size_t position = positionIn(body.yields, dot.results[0]);
  body.yields[position] = dot.operands[2];
  body.yields.push_back(dot.operands[0]);
  std::erase(body.ops, id);
  // Made once the last one has been read, the operand can take its registers.
  const auto made = std::ranges::find(body.ops, function[dot.operands[0]].definition);
  if (made != body.ops.end() && isPure(function[*made]) &&
      countUses(function, function[loop].regions[0])[dot.operands[0]] == 1) {
    std::rotate(made, made + 1, body.ops.end());
  }
  return position;
}

// The reads of channels in a loop that go to one user each.
PipelinePlan channelReads(const Function& function, const Op& loop) {
  const ValueTable<int> uses = countUses(function, loop.regions[0]);
  PipelinePlan plan;
  for (const OpId id : function[loop.regions[0]].ops) {
    const Op& op = function[id];
    if (op.code == Opcode::SharedRead && uses[op.results[0]] == 1) {
      plan.loads.push_back(id);
    } else if (op.code == Opcode::Permute && uses[op.results[0]] != 1) {
      std::erase(plan.loads, function[op.operands[0]].definition);
    }
  }
  return plan;
}

// Appends a copy of the body for the first iteration, and lets the loop start at the second, with what that yields.
// Returns those values.
std::vector<ValueId> peel(Function& function, OpId loop, Inserter& at) {
  const std::vector<ValueId> operands = function[loop].operands;
  const Region body = function[function[loop].regions[0]];
  Substitution values = firstIteration(function, loop);
  for (const OpId id : body.ops) {
    at.clone(id, values);
  }
  std::vector<ValueId> yields = body.yields;
  values.apply(yields);
  const ValueId goesOn = hasSecondTrip(function, Op(function[loop]), at);
  const ValueId second = at.select(goesOn, at.binary(ScalarOp::Add, operands[0], operands[2]), operands[1]);
  function[loop].operands[0] = second;
  std::copy_n(yields.begin(), operands.size() - 3, function[loop].operands.begin() + 3);
  return yields;
}

// All of it goes under the condition that the loop runs at all.
void delayOnChannel(Function& function, OpId loop, const PipelinePlan& plan, std::vector<OpId>& ops) {
  const Op original = function[loop];
  const RegionId body = original.regions[0];
  const ValueId operand = function[plan.delayedDot].operands[1];
  const OpId read = copiedLoad(function, plan, operand);
  const ValueId stage = function[read].operands[1];
  const OpId acquire = function[stage].definition;
  const size_t position = yieldOperands(function, loop, plan.delayedDot);
  std::erase_if(function[body].ops,
                [&](OpId id) { return id == acquire || id == read || id == function[operand].definition; });

  std::vector<OpId> taken;
  Inserter at(function, taken, original.loc);
  const ValueId firstA = peel(function, loop, at).back();
  std::vector<ValueId> results;
  for (const ValueId result : original.results) {
    results.push_back(function.addValue(function.type(result)));
    function[results.back()].definition = loop;
  }
  function[loop].results = results;
  taken.push_back(loop);
  Substitution last;
  at.clone(acquire, last);
  const std::vector<OpId> started = carryOperands(function, loop, plan, position, firstA, {stage, last(stage)}, at);
  std::vector<OpId>& inBody = function[body].ops;
  const auto first = std::find_if(inBody.begin(), inBody.end(), [&](OpId id) { return isDot(function, id); });
  inBody.insert(inBody.insert(first, acquire) + 2, started.begin(), started.end());

  const std::vector<RegionId> sides = {function.addRegion(), function.addRegion()};
  function[sides[0]] = {.ops = std::move(taken), .yields = std::move(results)};
  function[sides[1]].yields.assign(original.operands.begin() + 3, original.operands.end());
  Inserter outside(function, ops, original.loc);
  const ValueId runs = outside.binary(ScalarOp::Lt, original.operands[0], original.operands[1]);
  const OpId condition = outside.add({.code = Opcode::If, .operands = {runs}, .regions = sides}, {});
  function[condition].results = original.results;
  for (const ValueId result : original.results) {
    function[result].definition = condition;
  }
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
  if (first.dotMode != DotMode::Wgmma || second.dotMode != DotMode::Wgmma || position == body.yields.size() ||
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
  const ValueId finalStage = function[loop].results[positionIn(function[body].arguments, lastStage) - 1];
  const ValueId zero = before.constant(Type(function.type(function[plan.delayedDot].operands[0])), 0);
  const size_t position = yieldOperands(function, loop, plan.delayedDot);
  const std::vector<OpId> started = carryOperands(function, loop, plan, position, zero, {lastStage, finalStage}, after);
  std::vector<OpId>& ops = function[body].ops;
  // Issuing a dot stalls the warp, so the copies that follow the first dot go ahead of this one.
  const auto commit =
      std::find_if(ops.begin(), ops.end(), [&](OpId id) { return function[id].code == Opcode::CopyCommit; });
  const auto first = std::find_if(ops.begin(), ops.end(), [&](OpId id) { return isDot(function, id); });
  ops.insert(std::max(commit, first) + 1, started.begin(), started.end());
}

void delayDotsOnChannels(Compilation& compilation) {
  Function& function = compilation.function;
  rewrite(function, function.body, [&](OpId id, std::vector<OpId>& ops) {
    PipelinePlan plan;
    if (function[id].code == Opcode::For && rises(function, function[id])) {
      plan = channelReads(function, function[id]);
      plan.delayedDot = findDotToDelay(compilation, function[id], plan);
    }
    // A channel of one stage cannot hold the last iteration's tile while the producer moves on to the next.
    const auto streams = [&](OpId read) {
      return function.definedBy(function[read].operands[0], Opcode::SharedAlloc)->stages > 1;
    };
    if (plan.delayedDot != OpId::None && std::all_of(plan.loads.begin(), plan.loads.end(), streams)) {
      delayOnChannel(function, id, plan, ops);
    } else {
      ops.push_back(id);
    }
  });
}

}  // namespace tk
