// Schedules and expands each loop, innermost first.

#include <algorithm>

#include "compiler/schedule/loop_schedule.h"

namespace tk {
namespace {

using namespace tile;

// A copy fills with zeros, so in a loop that asks for stages any other filling is selected afterwards.
void fillAfterLoading(Function& function, OpId loop) {
  std::vector<OpId> ops;
  for (const OpId id : std::vector<OpId>(function[function[loop].regions[0]].ops)) {
    ops.push_back(id);
    const Op load = function[id];
    if (load.code == Opcode::Load && fillingOf(function, load) != ValueId::None) {
      const ValueId loaded = function.addValue(Type(function.type(load.results[0])));
      function[loaded].definition = id;
      function[loaded].name = function[load.results[0]].name;
      function[id].results = {loaded};
      function[id].operands.pop_back();
      Inserter(function, ops, load.loc)
          .define(load.results[0], {.code = Opcode::Elementwise,
                                    .operands = {load.operands[1], loaded, load.operands[2]},
                                    .scalarOp = ScalarOp::Select});
    }
  }
  function[function[loop].regions[0]].ops = std::move(ops);
}

// Without transposing reads of shared memory, a dot's operand is loaded with neighbours along the summed dimension.
void markSummedDimensions(Function& function) {
  std::vector<OpId> all;
  walk(function, function.body, [&](OpId id) { all.push_back(id); });
  ValueTable<int32_t> summed(-1);
  for (auto id = all.rbegin(); id != all.rend(); ++id) {
    Op& op = function[*id];
    const int32_t dimension = op.results.size() == 1 ? summed[op.results[0]] : -1;
    if (op.code == Opcode::Dot) {
      const int rank = function.type(op.results[0]).rank();
      summed.at(op.operands[0]) = rank - 1;
      summed.at(op.operands[1]) = rank - 2;
    } else if (dimension >= 0 && op.code == Opcode::Load) {
      op.dims = {dimension};
    } else if (dimension >= 0 && (op.code == Opcode::Permute || isElementwise(op))) {
      for (const ValueId operand : op.operands) {
        summed.at(operand) = op.code == Opcode::Permute ? op.dims[dimension] : dimension;
      }
    }
  }
}

// Returns whether a loop of the region starts its loads early.
bool scheduleIn(Compilation& compilation, const FactTable& facts, const MemoryEffects& effects, RegionId region,
                bool runsOnce) {
  Function& function = compilation.function;
  const bool hasRoles = !compilation.channels.empty();
  bool any = false;
  std::vector<OpId> ops;
  for (const OpId id : std::vector<OpId>(function[region].ops)) {
    bool nested = false;
    for (const RegionId inner : std::vector<RegionId>(function[id].regions)) {
      nested = scheduleIn(compilation, facts, effects, inner, runsOnce && function[id].code == Opcode::If) || nested;
    }
    any = any || nested;
    if (function[id].code != Opcode::For) {
      ops.push_back(id);
      continue;
    }
    const RegionId body = function[id].regions[0];
    const LoopSite site = {
        id, facts, effects, findDotInputs(function, body), countUses(function, body), !nested && !hasRoles, runsOnce};
    LoopSchedule schedule = scheduleLoop(compilation, site);
    if (schedule.transport != nullptr) {
      compilation.stagesUsed = std::max({compilation.stagesUsed, schedule.stages, schedule.lead + 1});
      any = true;
    }
    expandLoop(function, id, std::move(schedule), ops);
  }
  function[region].ops = std::move(ops);
  return any;
}

}  // namespace

void scheduleLoops(Compilation& compilation) {
  Function& function = compilation.function;
  const Target& target = compilation.target;
  if (compilation.role.number > 0) {
    return;
  }
  const bool loadsEarly = compilation.channels.empty();
  if (loadsEarly && !target.hasMatrixLoad && !target.matrixInstructions.empty()) {
    markSummedDimensions(function);
  }
  const std::vector<OpId> loops = findOps(function, Opcode::For);
  for (const OpId loop : loops) {
    if (loadsEarly && target.hasAsyncCopy && function[loop].stages > 1) {
      fillAfterLoading(function, loop);
    }
  }
  if (!loops.empty()) {
    const FactTable facts = loadsEarly ? analyseAlignment(function) : FactTable();
    scheduleIn(compilation, facts, MemoryEffects(function, facts, function.body), function.body, true);
  }
}

}  // namespace tk
