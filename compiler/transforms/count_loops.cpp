// A `while` that steps an index towards a fixed bound becomes a `for`, which can be pipelined, unrolled and split:
//
//   while i < n: f(i); i += step    =>    for i in range(i, n, step): f(i)
//
// The step must be known to have the right sign, and the index after the last not to wrap.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "compiler/analysis/ranges.h"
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
  std::vector<OpId> fixedOps;  // What the loop works its bound and its step out with.
};

class CounterFinder {
 public:
  CounterFinder(const Function& function, OpId loop)
      : function_(function),
        loop_(loop),
        test_(function[function[loop].regions[0]]),
        body_(function[function[loop].regions[1]]) {
    for (const Region* region : {&test_, &body_}) {
      varying_.insert(region->arguments.begin(), region->arguments.end());
      for (const OpId id : region->ops) {
        const Op& op = function[id];
        if (isPure(op) && op.results.size() == 1 && function.type(op.results[0]).isScalar() &&
            std::ranges::none_of(op.operands, [&](ValueId value) { return varying_.contains(value); })) {
          fixedOps_.push_back(id);
        } else {
          varying_.insert(op.results.begin(), op.results.end());
        }
      }
    }
  }

  std::optional<Counter> find() const {
    const Op* test = function_.definedBy(test_.yields[0], Opcode::Elementwise);
    if (test == nullptr || test->scalarOp < ScalarOp::Lt || test->scalarOp > ScalarOp::Ge ||
        !std::ranges::all_of(test_.ops, [&](OpId id) { return isPure(function_[id]); })) {
      return std::nullopt;
    }
    const size_t side = varying_.contains(test->operands[0]) ? 0 : 1;
    const auto position =
        static_cast<size_t>(std::ranges::find(test_.arguments, test->operands[side]) - test_.arguments.begin());
    const DType type = function_.type(test->operands[side]).element;
    if (position == test_.arguments.size() || varying_.contains(test->operands[1 - side]) ||
        (type != DType::I32 && type != DType::I64)) {
      return std::nullopt;
    }
    const bool rises = (test->scalarOp <= ScalarOp::Le) == (side == 0);
    const Op* advance = function_.definedBy(body_.yields[position], Opcode::Elementwise);
    if (advance == nullptr || advance->scalarOp != (rises ? ScalarOp::Add : ScalarOp::Sub) ||
        advance->operands[0] != body_.arguments[position] || varying_.contains(advance->operands[1])) {
      return std::nullopt;
    }
    const bool includesBound = test->scalarOp == ScalarOp::Le || test->scalarOp == ScalarOp::Ge;
    return Counter{loop_, position, test->operands[1 - side], advance->operands[1], rises, includesBound, fixedOps_};
  }

 private:
  const Function& function_;
  OpId loop_;
  const Region& test_;
  const Region& body_;
  std::set<ValueId> varying_;
  std::vector<OpId> fixedOps_;
};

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
  ops.insert(ops.end(), counter.fixedOps.begin(), counter.fixedOps.end());
  std::erase_if(function[body].ops, [&](OpId id) { return std::ranges::count(counter.fixedOps, id) > 0; });
  Inserter at(function, ops, loop.loc);
  const Type type = function.type(counter.bound);
  const ScalarOp onward = counter.rises ? ScalarOp::Add : ScalarOp::Sub;
  const ValueId stop = at.binary(onward, counter.bound, at.constant(type, counter.includesBound ? 1 : 0));
  const ValueId step = at.binary(onward, at.constant(type, 0), counter.step);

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
    if (const std::optional<Counter> counter = CounterFinder(function, loop).find();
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
