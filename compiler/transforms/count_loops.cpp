// A `while` that steps an index towards a fixed bound becomes a `for`, which can be pipelined, unrolled and split:
//
//   while i < n: f(i); i += step    =>    for i in range(i, n, step): f(i)
//
// The step must be known to have the right sign, and the index after the last not to wrap.
#include <algorithm>
#include <map>
#include <utility>

#include "compiler/analysis/ranges.h"
#include "compiler/transforms/closed_forms.h"
#include "compiler/transforms/passes.h"

namespace tk {
namespace {

using namespace tile;

struct Counter {
  OpId loop;
  size_t position;  // Among the carried values.
  ValueId bound;
  ValueId step;
  bool rises;
  bool includesBound;
};

std::optional<Counter> findCounter(const Function& function, OpId loop) {
  const Region& region = function[function[loop].regions[0]];
  const Op* test = function.definedBy(region.yields[0], Opcode::Elementwise);
  if (test == nullptr || test->scalarOp < ScalarOp::Lt || test->scalarOp > ScalarOp::Ge ||
      !std::ranges::all_of(region.ops, [&](OpId id) { return isPure(function[id]); })) {
    return std::nullopt;
  }
  const LoopNest nest(function, loop);
  const size_t side = nest.varies(test->operands[0]) ? 0 : 1;
  const auto position =
      static_cast<size_t>(std::ranges::find(region.arguments, test->operands[side]) - region.arguments.begin());
  const DType type = function.type(test->operands[side]).element;
  if (position == region.arguments.size() || nest.varies(test->operands[1 - side]) ||
      (type != DType::I32 && type != DType::I64)) {
    return std::nullopt;
  }
  const bool rises = (test->scalarOp <= ScalarOp::Le) == (side == 0);
  const std::optional<Induction> index = nest.findLinear(function[loop], position);
  if (!index || index->steps.size() != 1 || index->steps[0].subtracts == rises) {
    return std::nullopt;
  }
  const bool includesBound = test->scalarOp == ScalarOp::Le || test->scalarOp == ScalarOp::Ge;
  return Counter{loop, position, test->operands[1 - side], index->steps[0].amount, rises, includesBound};
}

// A sum that may wrap has its type's whole range.
bool endsWithoutWrapping(const Function& function, const Counter& counter, Ranges& ranges, LaunchKnowledge& launch) {
  const DType type = function.type(counter.bound).element;
  const Range all = Range::of(type);
  const Ranges::Term step = ranges.of(counter.step);
  if (!counter.includesBound && launch.always(step) == Range{1, 1}) {
    return true;
  }
  const Ranges::Term past =
      launch.apply(counter.rises ? ScalarOp::Add : ScalarOp::Sub, type, ranges.of(counter.bound), step);
  return launch.staysWithin(step, {1, all.most}) && launch.staysWithin(past, {all.least + 1, all.most - 1});
}

void count(Function& function, const Counter& counter, std::vector<OpId>& ops) {
  const Op loop = function[counter.loop];
  const RegionId body = loop.regions[1];
  std::vector<OpId> own = function[loop.regions[0]].ops;
  own.insert(own.end(), function[body].ops.begin(), function[body].ops.end());
  Inserter at(function, ops, loop.loc);
  ClosedForms forms(function, own, at);
  const ValueId bound = forms.hoist(counter.bound);
  const ValueId amount = forms.hoist(counter.step);
  const Type type = function.type(counter.bound);
  const ScalarOp onward = counter.rises ? ScalarOp::Add : ScalarOp::Sub;
  const ValueId stop = at.binary(onward, bound, at.constant(type, counter.includesBound ? 1 : 0));
  const ValueId step = at.binary(onward, at.constant(type, 0), amount);

  // The counter's argument becomes the index. Its slot goes on, for the value after the loop.
  const ValueId unread = function.addValue(type);
  std::vector<ValueId>& arguments = function[body].arguments;
  arguments.insert(arguments.begin(), std::exchange(arguments[counter.position], unread));
  Op& counted = function[counter.loop];
  counted.code = Opcode::For;
  counted.regions = {body};
  counted.operands.insert(counted.operands.begin(), {loop.operands[counter.position], stop, step});
  ops.push_back(counter.loop);
}

}  // namespace

void countLoops(Compilation& compilation) {
  Function& function = compilation.function;
  const std::vector<OpId> loops = findOps(function, Opcode::While);
  if (loops.empty()) {
    return;
  }
  Ranges ranges(function, *compilation.launch);
  std::map<OpId, Counter> counters;
  for (const OpId loop : loops) {
    if (const std::optional<Counter> counter = findCounter(function, loop);
        counter && endsWithoutWrapping(function, *counter, ranges, *compilation.launch)) {
      counters.emplace(loop, *counter);
    }
  }
  rewrite(function, function.body, [&](OpId id, std::vector<OpId>& ops) {
    const auto found = counters.find(id);
    found != counters.end() ? count(function, found->second, ops) : ops.push_back(id);
  });
  simplify(compilation);
}

}  // namespace tk
