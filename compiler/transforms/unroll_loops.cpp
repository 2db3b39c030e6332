#include "compiler/transforms/unroll_loops.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "compiler/analysis/ranges.h"

namespace tk {
namespace {

using namespace tile;

constexpr size_t kMostOps = 1024;  // In an unrolled body.
constexpr int32_t kMostIterations = 32;
// What is left over runs in groups this many times smaller, and then one by one.
constexpr int32_t kRemainderRatio = 4;

class Unroller {
 public:
  Unroller(Function& function, OpId loop, Slice slice, std::vector<OpId>& ops)
      : function_(function),
        loop_(function[loop]),
        body_(function[loop_.regions[0]]),
        slice_(std::move(slice)),
        ops_(ops),
        at_(function, ops, loop_.loc),
        state_(loop_.operands.begin() + 2, loop_.operands.end()) {
    state_[0] = loop_.operands[0];
  }

  // The new loops count their own iterations, since the index after the last may wrap.
  void run(int32_t iterations, Range all) {
    ValueId left = countTrips(function_, loop_, at_);
    const Type type = function_.type(left);
    std::optional<Bits> known = all.isExact() ? std::optional<Bits>(all.most) : std::nullopt;
    for (int32_t group = iterations; group > 0; group = group > 1 ? std::max(1, group / kRemainderRatio) : 0) {
      const ValueId size = at_.constant(type, group);
      if (known && *known <= static_cast<Bits>(group)) {
        addIterations(static_cast<int32_t>(*known), ops_);
        break;
      }
      const int32_t trips = group == iterations ? (loop_.trips + group - 1) / group : kRemainderRatio / 2;
      addLoop(at_.binary(ScalarOp::Div, left, size), group, trips);
      left = at_.binary(ScalarOp::Rem, left, size);
      known = known ? std::optional(*known % group) : known;
    }
    for (size_t i = 0; i < loop_.results.size(); ++i) {
      at_.define(loop_.results[i], copyOf(state_[1 + i]));
    }
  }

 private:
  void addLoop(ValueId count, int32_t group, int32_t trips) {
    const Type type = function_.type(count);
    const RegionId region = function_.addRegion();
    function_.addArgument(region, type);
    Op loop{.code = Opcode::For,
            .operands = {at_.constant(type, 0), count, at_.constant(type, 1)},
            .regions = {region},
            .trips = trips};
    std::vector<Type> types;
    for (size_t i = 0; i < state_.size(); ++i) {
      types.push_back(function_.type(state_[i]));
      loop.operands.push_back(std::exchange(state_[i], function_.addArgument(region, types.back())));
      function_[state_[i]].name = function_[body_.arguments[i]].name;
    }
    std::vector<OpId> ops;
    addIterations(group, ops);
    function_[region].ops = std::move(ops);
    function_[region].yields = state_;
    state_ = function_[at_.add(std::move(loop), types)].results;
  }

  // Loads come first, in rounds: those whose addresses need no other load, then those that need the first, and so on.
  void addIterations(int32_t count, std::vector<OpId>& ops) {
    std::vector<OpId> early;
    std::vector<OpId> late;
    Inserter ahead(function_, early, loop_.loc);
    Inserter behind(function_, late, loop_.loc);
    Substitution values;
    for (int32_t iteration = 0; iteration < count; ++iteration) {
      for (size_t i = 0; i < state_.size(); ++i) {
        values.set(body_.arguments[i], state_[i]);
      }
      for (size_t position = 0; position < body_.ops.size(); ++position) {
        (slice_.ops[position] ? ahead : behind).clone(body_.ops[position], values);
      }
      state_[0] = ahead.binary(ScalarOp::Add, state_[0], loop_.operands[2]);
      std::ranges::transform(body_.yields, state_.begin() + 1, [&](ValueId value) { return values(value); });
    }
    std::vector<std::pair<int, OpId>> rounds;
    ValueTable<int> arrives;
    for (const OpId id : early) {
      const Op& op = function_[id];
      int round = 0;
      std::ranges::for_each(op.operands, [&](ValueId value) { round = std::max(round, arrives[value]); });
      std::ranges::for_each(op.results, [&](ValueId value) { arrives.at(value) = round + (isPure(op) ? 0 : 1); });
      rounds.emplace_back(round, id);
    }
    std::ranges::stable_sort(rounds, {}, &std::pair<int, OpId>::first);
    std::ranges::transform(rounds, std::back_inserter(ops), &std::pair<int, OpId>::second);
    ops.insert(ops.end(), late.begin(), late.end());
  }

  Function& function_;
  const Op loop_;
  const Region body_;
  const Slice slice_;
  std::vector<OpId>& ops_;
  Inserter at_;
  std::vector<ValueId> state_;  // The index and the carried values.
};

}  // namespace

int32_t mostUnrolling(const Function& function, const Op& loop) {
  size_t size = 1;
  bool suits = loop.stages <= 1 && bitWidth(function.type(loop.operands[0]).element) >= 32;
  walk(function, loop.regions[0], [&](OpId id) {
    const Opcode code = function[id].code;
    suits = suits && code != Opcode::For && code != Opcode::While && code != Opcode::Dot;
    ++size;
  });
  const auto fitting = static_cast<int32_t>(std::bit_floor(std::max<size_t>(kMostOps / size, 1)));
  // Unless the bounds are constants, `trips` may be up to twice the true number.
  const auto trips = static_cast<int32_t>(
      constantBits(function, loop.operands[1]) ? loop.trips : std::bit_floor<uint32_t>(loop.trips));
  return suits ? std::min({kMostIterations, fitting, trips > 0 ? trips : kMostIterations}) : 1;
}

void unrollLoops(Function& function, LaunchKnowledge& launch, int32_t iterations) {
  const FactTable facts = analyseAlignment(function);
  struct Plan {
    OpId loop;
    int32_t iterations;
    Range trips;
    Slice slice;
  };
  Ranges ranges(function, launch);
  std::vector<Plan> plans;
  walk(function, function.body, [&](OpId id) {
    const int32_t count =
        function[id].code == Opcode::For ? std::min(iterations, mostUnrolling(function, function[id])) : 1;
    if (Slice slice = count > 1 ? LoopSlicer(function, facts, function[id]).allLoads() : Slice();
        std::ranges::count(slice.ops, true) > 0) {
      plans.push_back({id, count, launch.always(ranges.trips(id)), std::move(slice)});
    }
  });
  auto next = plans.begin();
  rewrite(function, function.body, [&](OpId id, std::vector<OpId>& ops) {
    if (next == plans.end() || next->loop != id) {
      return ops.push_back(id);
    }
    Unroller(function, id, std::move(next->slice), ops).run(next->iterations, next->trips);
    ++next;
  });
}

}  // namespace tk
