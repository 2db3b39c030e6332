// Rewrites what the ranges of integers decide, in every launch or in those like this one:
//
//   for i in range(0, n, B): f(i)    =>    f(0)                    where 0 < n <= B
//   load(p, mask=offsets < n)        =>    load(p)                 where no program has an edge
//   program_id(1)                    =>    0                       where the grid has one program along that axis
//   offsets % n                      =>    a remainder whose dividend is not negative, and so keeps vectors whole
//
// It also tells each loop about how often it runs, for the cost model.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "compiler/analysis/ranges.h"
#include "compiler/analysis/views.h"
#include "compiler/support/limits.h"
#include "compiler/transforms/passes.h"

namespace tk {
namespace {

using namespace tile;
using Term = Ranges::Term;

// Each class of launches may be one more variant to compile, so they are few. The last is for bounds that are data.
constexpr std::array<int64_t, 11> kTripClasses = {1, 2, 3, 4, 8, 16, 32, 128, 512, 4096, int64_t{1} << 20};
constexpr size_t kMostMaskGroups = 3;
// All of a multiprocessor's registers. Without a mask, ptxas starts every load of a larger tile at once, and spills
// them.
constexpr int64_t kMostUnmaskedBytes = 256 << 10;

int32_t typicalOf(int64_t leastInClass) {
  const auto least = static_cast<int32_t>(std::max<int64_t>(leastInClass, 1));
  return least < 4 ? least : least < 32 ? least * 3 / 2 : least * 2;
}

class RangeRewriter {
 public:
  explicit RangeRewriter(Compilation& compilation)
      : function_(compilation.function),
        launch_(*compilation.launch),
        ranges_(function_, launch_),
        isChecked_(launch_.isChecked()) {}

  // All questions come before the first change.
  void run() {
    walk(function_, function_.body, [&](OpId id) {
      if (function_[id].code == Opcode::For) {
        judgeLoop(id);
      } else if (isSignedDivision(function_, function_[id])) {
        judgeDivision(id);
      }
    });
    walk(function_, function_.body, [&](OpId id) {
      if (const Op& op = function_[id];
          accessesGlobalMemory(op) && maskOf(op) != ValueId::None &&
          (op.code != Opcode::Load || bytesOf(function_.type(op.results[0])) <= kMostUnmaskedBytes)) {
        gatherComparisons(maskOf(op));
      }
    });
    judgeMasks();
    judgeProgramNumbers();
    for (const auto& [id, value] : constants_) {
      Op& op = function_[id];
      op = {.code = Opcode::Constant, .loc = op.loc, .results = op.results, .bits = value};
    }
    if (!singleTrips_.empty() || !skipped_.empty()) {
      replaceOperations();
    }
  }

 private:
  // Of the program in the middle of the grid. Over all programs, a stretch of rows would seem to span them all.
  Ranges& middle() {
    const auto half = [&](int32_t axis) {
      return launch_.apply(ScalarOp::Shr, DType::I32, launch_.programs(axis), launch_.constant({1, 1}));
    };
    return middle_ ? *middle_ : middle_.emplace(function_, launch_, std::array{half(0), half(1), half(2)});
  }

  void judgeLoop(OpId id) {
    const Range always = launch_.always(ranges_.trips(id));
    if (!always.isExact() && !isChecked_) {
      return;
    }
    if (always.most == 0) {  // ptxas would drop it too, but with it the first values of a wgmma's accumulators.
      skipped_.insert(id);
      return;
    }
    const int64_t size = always.isExact() ? always.most : launch_.sizeClass(middle().likelyTrips(id), kTripClasses);
    function_[id].trips = size >= kTripClasses.back() ? 0
                          : always.isExact()          ? static_cast<int32_t>(size)
                                                      : typicalOf(size);
    const auto runsOnce = [&] {
      return launch_.sizeClass(ranges_.trips(id), kTripClasses) == 1 && launch_.staysAtLeast(ranges_.trips(id), 1);
    };
    if (size == 1 && (always.isExact() || runsOnce())) {
      singleTrips_.insert(id);
    }
  }

  // A scalar gains too little to be worth a condition.
  void judgeDivision(OpId id) {
    Op& op = function_[id];
    const Term dividend = ranges_.of(op.operands[0]);
    const bool mayAsk = isChecked_ && !function_.type(op.results[0]).isScalar();
    op.isNonNegative = launch_.always(dividend).least >= 0 || (mayAsk && launch_.staysAtLeast(dividend, 0));
  }

  // A grid of one axis is left alone, since it is often of one program in some launches only.
  void judgeProgramNumbers() {
    const std::vector<OpId> numbers = findOps(function_, Opcode::ProgramId);
    if (std::ranges::any_of(numbers, [&](OpId id) { return function_[id].axis > 0; })) {
      for (const OpId id : numbers) {
        if (launch_.staysWithin(launch_.programs(function_[id].axis), {1, 1})) {
          constants_.emplace_back(id, 0);
        }
      }
    }
  }

  void gatherComparisons(ValueId mask) {
    const OpId id = function_[mask].definition;
    if (id == OpId::None || std::exchange(isGathered_.at(mask), 1) != 0) {
      return;
    }
    const Op& op = function_[id];
    const bool isAnd = op.code == Opcode::Elementwise && op.scalarOp == ScalarOp::And;
    if (op.code == Opcode::Elementwise && isComparison(op.scalarOp)) {
      comparisons_.push_back(id);
    } else if ((isAnd || isShapeChange(op)) && depth_ < limits::kNesting) {
      ++depth_;
      std::ranges::for_each(op.operands, [&](ValueId operand) { gatherComparisons(operand); });
      --depth_;
    }
  }

  // Comparisons that read the same parameters go or stay together, so that each size makes two variants at most.
  void judgeMasks() {
    std::map<uint64_t, std::vector<OpId>> groups;
    for (const OpId id : comparisons_) {
      const Term term = ranges_.of(function_[id].results[0]);
      if (const Range always = launch_.always(term); always.isExact()) {
        constants_.emplace_back(id, always.most);
      } else if (isChecked_ && (groups.size() < kMostMaskGroups || groups.contains(launch_.inputs(term)))) {
        groups[launch_.inputs(term)].push_back(id);
      }
    }
    for (const auto& [inputs, members] : groups) {
      Term all = launch_.constant({1, 1});
      for (const OpId id : members) {
        all = launch_.apply(ScalarOp::And, DType::I1, all, ranges_.of(function_[id].results[0]));
      }
      if (launch_.staysAtLeast(all, 1)) {
        std::ranges::for_each(members, [&](OpId id) { constants_.emplace_back(id, 1); });
      }
    }
  }

  void replaceOperations() {
    rewrite(function_, function_.body, [&](OpId id, std::vector<OpId>& ops) {
      if (singleTrips_.contains(id)) {
        return inlineIteration(id, ops);
      }
      if (skipped_.contains(id)) {
        const Op loop = function_[id];
        for (size_t i = 0; i < loop.results.size(); ++i) {
          Inserter(function_, ops, loop.loc).define(loop.results[i], copyOf(loop.operands[3 + i]));
        }
        return;
      }
      ops.push_back(id);
    });
  }

  // The loop's values become copies, which `simplify` removes.
  void inlineIteration(OpId id, std::vector<OpId>& ops) {
    const Op loop = function_[id];
    const Region body = function_[loop.regions[0]];
    Inserter at(function_, ops, loop.loc);
    for (size_t i = 0; i < body.arguments.size(); ++i) {
      at.define(body.arguments[i], copyOf(loop.operands[i == 0 ? 0 : 2 + i]));
    }
    ops.insert(ops.end(), body.ops.begin(), body.ops.end());
    for (size_t i = 0; i < loop.results.size(); ++i) {
      at.define(loop.results[i], copyOf(body.yields[i]));
    }
  }

  Function& function_;
  LaunchKnowledge& launch_;
  Ranges ranges_;
  std::optional<Ranges> middle_;
  bool isChecked_;  // Whether a launcher tests the conditions.
  std::set<OpId> singleTrips_;
  std::set<OpId> skipped_;  // Loops that never run.
  std::vector<OpId> comparisons_;
  ValueTable<uint8_t> isGathered_;
  std::vector<std::pair<OpId, Bits>> constants_;
  int depth_ = 0;
};

}  // namespace

void applyRanges(Compilation& compilation) { RangeRewriter(compilation).run(); }

}  // namespace tk
