#include "compiler/schedule/pipeline_plan.h"

#include <algorithm>
#include <iterator>

#include "compiler/layout/warp_copy.h"
#include "compiler/schedule/delay_dot.h"
#include "compiler/schedule/register_budget.h"
#include "compiler/support/text.h"

namespace tk {
namespace {

using namespace tile;

constexpr int kSmallestCopyBytes = 4;
// A dot in flight holds a stage. With only one left for copies to run ahead in, their latency shows.
constexpr int kFewestStagesInFlight = 4;
// Short iterations need every stage for copies, which is worth a second barrier.
constexpr int64_t kMostResultsOfShortIteration = 128 * 64;
constexpr int kFewestStagesWithDelay = 3;  // The last iteration's, this one's and the next.
constexpr int64_t kEnoughPrograms = 4;     // On one multiprocessor; registers seldom allow more.
constexpr int64_t kRegisterBytes = 4;
constexpr int64_t kMostBytesBesideDots = 2048;      // Larger tiles would take stages from the operands.
constexpr int64_t kMostPrefetchingRegisters = 192;  // With the accumulators.
constexpr int64_t kMostPrefetchedBytes = 256;       // In each thread's registers.

// Decides what to pipeline in one loop.
class Planner {
 public:
  Planner(Compilation& compilation, const FactTable& facts, const Op& loop)
      : compilation_(compilation),
        function_(compilation.function),
        facts_(facts),
        loop_(loop),
        body_(function_[loop.regions[0]]),
        slicer_(function_, facts, loop) {}

  PipelinePlan plan() {
    PipelinePlan plan{
        .slice = slicer_.empty(),
        .stages = std::min(loop_.stages > 0 ? loop_.stages : compilation_.stages, compilation_.stageLimit)};
    copies_ =
        compilation_.target.hasWarpCopy() ? suitsWarpCopies() : copies_ && (plan.stages < 2 || !prefersRegisters());
    plan.throughRegisters = !copies_;
    int64_t stageBytes = 0;
    for (const OpId id : plan.stages > 1 ? candidates() : std::vector<OpId>{}) {
      const Op& load = function_[id];
      Slice slice = plan.slice;
      const Type& type = function_.type(load.results[0]);
      const int64_t bytes = bytesOf(type);
      std::string_view obstacle = copies_ ? obstacleToCopying(load) : prefetchObstacle(load, stageBytes + bytes);
      if (obstacle.empty() && !slicer_.mayRunEarly(load)) {
        obstacle = "the loop writes or synchronises memory that it may read";
      }
      if (obstacle.empty() && !slicer_.extend(slice, load)) {
        obstacle = "its address depends on work of the loop that cannot run ahead";
      }
      if (!obstacle.empty()) {
        compilation_.remark(load.loc, concat("this load is not pipelined: ", obstacle));
        continue;
      }
      plan.slice = std::move(slice);
      plan.loads.push_back(id);
      stageBytes += bytes;
    }
    if (!copies_) {
      plan.stages = std::min(plan.stages, 2);  // One in shared memory, and one in registers.
    } else if (stageBytes * plan.stages > compilation_.target.maxSharedBytes) {
      const auto fitting = static_cast<int32_t>(std::max<int64_t>(1, compilation_.target.maxSharedBytes / stageBytes));
      compilation_.remark(
          loop_.loc, concat("using ", fitting, " of the ", plan.stages, " stages asked for: each takes ", stageBytes,
                            " bytes of shared memory, and ", compilation_.target.name, " has ",
                            compilation_.target.maxSharedBytes));
      plan.stages = fitting;
    }
    scheduleWgmmaDots(plan, stageBytes);
    return plan;
  }

 private:
  std::string_view obstacleToCopying(const Op& load) const {
    const Target& target = compilation_.target;
    const Type& type = function_.type(load.results[0]);
    const std::string_view obstacle = copyObstacle(function_, facts_, load);
    if (!obstacle.empty() || !target.hasWarpCopy()) {
      return obstacle;
    }
    const bool isWide = accessPattern(function_, facts_, load).vectorBytes() == kVectorBytes &&
                        bytesOf(type) >= int64_t{kVectorBytes} * target.warpSize;
    const bool isNarrow = byteWidth(type.element) <= kNarrowWarpCopyBytes &&
                          bytesOf(type) >= int64_t{kNarrowWarpCopyBytes} * target.warpSize;
    return isWide || isNarrow ? "" : "it does not give each lane of a wave 4 or 16 bytes to copy";
  }

  // Narrow copies would take four times the instructions of loads to registers.
  bool suitsWarpCopies() const {
    const ValueTable<DotInput> inputs = findDotInputs(function_, loop_.regions[0]);
    const auto isOperand = [&](OpId id) {
      return function_[id].code == Opcode::Load && inputs[function_[id].results[0]] == DotInput::Direct;
    };
    const auto isHindered = [&](OpId id) {
      return isOperand(id) && (!obstacleToCopying(function_[id]).empty() ||
                               accessPattern(function_, facts_, function_[id]).vectorBytes() < kVectorBytes);
    };
    return std::ranges::any_of(body_.ops, isOperand) && std::ranges::none_of(body_.ops, isHindered);
  }

  // Where some operand cannot be copied, as when its rows are not aligned, and there is room for the next of each.
  bool prefersRegisters() const {
    const ValueTable<DotInput> inputs = findDotInputs(function_, loop_.regions[0]);
    int64_t bytes = accumulatorBytes(function_, loop_);
    bool isHindered = false;
    for (const OpId id : body_.ops) {
      if (const Op& op = function_[id]; op.code == Opcode::Load && inputs[op.results[0]] == DotInput::Direct) {
        const Type& type = function_.type(op.results[0]);
        const AccessPattern pattern = accessPattern(function_, facts_, op);
        bytes += std::max(bytesOf(type), (elementCount(type.shape) >> pattern.vectorBits) * kRegisterBytes);
        isHindered = isHindered || (elementCount(type.shape) >= compilation_.counts.threads() &&
                                    !copyObstacle(function_, facts_, op).empty());
      }
    }
    const int64_t room = std::min<int64_t>(kMostPrefetchingRegisters * compilation_.counts.threads(),
                                           compilation_.target.registersPerProgram * 3 / 4);
    return isHindered && bytes <= room * kRegisterBytes;
  }

  void scheduleWgmmaDots(PipelinePlan& plan, int64_t stageBytes) const {
    if (plan.loads.empty() || plan.stages < 2 || plan.throughRegisters) {
      return;
    }
    const int32_t withDelay = std::max(plan.stages, kFewestStagesWithDelay);
    if (withDelay <= compilation_.stageLimit && withDelay * stageBytes <= compilation_.target.maxSharedBytes) {
      plan.delayedDot = findDotToDelay(compilation_, loop_, plan);
    }
    if (plan.delayedDot != OpId::None) {
      plan.stages = withDelay;
      return;
    }
    std::copy_if(body_.ops.begin(), body_.ops.end(), std::back_inserter(plan.dotsInFlight),
                 [&](OpId id) { return canStayInFlight(function_[id], plan); });
    if (!plan.dotsInFlight.empty() && canAffordAnotherStage(plan.stages, stageBytes)) {
      ++plan.stages;
    } else if (plan.dotsInFlight.size() == 1 && plan.stages + 1 >= kFewestStagesInFlight) {
      const Shape& shape = function_.type(function_[plan.dotsInFlight[0]].results[0]).shape;
      const auto isWgmmaDot = [&](OpId id) { return function_[id].dotMode == DotMode::Wgmma; };
      plan.waitsBeforeCopies = elementCount(shape) <= kMostResultsOfShortIteration &&
                               std::count_if(body_.ops.begin(), body_.ops.end(), isWgmmaDot) == 1;
    }
    if (plan.stages < kFewestStagesInFlight && !plan.waitsBeforeCopies) {
      plan.dotsInFlight.clear();
    }
  }

  // The loads of the body itself that feed a dot, and the small ones beside them, such as scales. If the loop asks for
  // stages, all that can be copied.
  std::vector<OpId> candidates() const {
    const ValueTable<DotInput> inputs = findDotInputs(function_, loop_.regions[0]);
    const auto countOf = [&](Opcode code) {
      return std::ranges::count(body_.ops, code, [&](OpId id) { return function_[id].code; });
    };
    // A loop that only chains dots hides a small load behind them, and gains more from TMA, which needs whole matrices.
    const bool waitsForSmallLoads =
        countOf(Opcode::Dot) == 1 || (countOf(Opcode::Dot) > 1 && countOf(Opcode::Store) > 0);
    std::vector<OpId> loads;
    std::copy_if(body_.ops.begin(), body_.ops.end(), std::back_inserter(loads), [&](OpId id) {
      const Op& op = function_[id];
      if (op.code != Opcode::Load) {
        return false;
      }
      const DotInput input = inputs[op.results[0]];
      const Type& type = function_.type(op.results[0]);
      const bool helps =
          bytesOf(type) <= kMostBytesBesideDots ? waitsForSmallLoads && !type.isScalar() : input == DotInput::Indirect;
      return input == DotInput::Direct ||
             (copies_ && ((loop_.stages > 1 && fillsWarp(op)) || (helps && obstacleToCopying(op).empty())));
    });
    return loads;
  }

  // A wgmma dot need not finish within its iteration if it reads only the ring, and
  // nothing else sees its accumulator.
  bool canStayInFlight(const Op& dot, const PipelinePlan& plan) const {
    const auto isCopied = [&](ValueId operand) { return copiedLoad(function_, plan, operand) != OpId::None; };
    return dot.dotMode == DotMode::Wgmma && isCopied(dot.operands[0]) && isCopied(dot.operands[1]) &&
           onlyAccumulates(function_, loop_.regions[0], dot);
  }

  // Dots in flight get a stage of their own where that does not keep another program off the multiprocessor.
  bool canAffordAnotherStage(int32_t stages, int64_t stageBytes) const {
    const int64_t fitting = compilation_.target.maxSharedBytes / stageBytes;
    return stages + 1 >= kFewestStagesInFlight && stages < compilation_.stageLimit &&
           fitting / (stages + 1) >= std::min(fitting / stages, kEnoughPrograms);
  }

  bool fillsWarp(const Op& load) const {
    return elementCount(function_.type(load.results[0]).shape) >= compilation_.target.warpSize;
  }

  std::string_view prefetchObstacle(const Op& load, int64_t stageBytes) const {
    if (stageBytes > kMostPrefetchedBytes * compilation_.counts.threads()) {
      return "the next iteration's tiles would take too many registers";
    }
    return reachesYield(load.results[0]) ? "its value is carried into the next iteration" : "";
  }

  // What is yielded may be read from the buffer as late as the end of the body, when that holds the next tile.
  bool reachesYield(ValueId loaded) const {
    ValueTable<uint8_t> derived;
    derived.at(loaded) = 1;
    const auto anyDerived = [&](const std::vector<ValueId>& values) {
      return std::any_of(values.begin(), values.end(), [&](ValueId value) { return derived[value] != 0; });
    };
    for (const OpId id : body_.ops) {
      const Op& op = function_[id];
      if (isPure(op) && op.code != Opcode::Dot && op.results.size() == 1 && anyDerived(op.operands)) {
        derived.at(op.results[0]) = 1;
      }
    }
    return anyDerived(body_.yields);
  }

  Compilation& compilation_;
  const Function& function_;
  const FactTable& facts_;
  const Op& loop_;
  const Region& body_;
  bool copies_ = compilation_.target.hasAsyncCopy;
  LoopSlicer slicer_;
};

}  // namespace

std::string_view copyObstacle(const Function& function, const FactTable& facts, const Op& load) {
  if (fillingOf(function, load) != ValueId::None) {
    return "an asynchronous copy can fill masked elements only with zero";
  }
  if (accessPattern(function, facts, load).vectorBytes() < kSmallestCopyBytes) {
    return "its elements are not known to lie in aligned runs of 4 bytes or more with one mask value";
  }
  return "";
}

bool onlyAccumulates(const Function& function, RegionId body, const Op& dot) {
  const std::vector<ValueId>& yields = function[body].yields;
  const auto yielded = std::find(yields.begin(), yields.end(), dot.results[0]);
  const ValueTable<int> uses = countUses(function, body);
  return yielded != yields.end() && function[body].arguments[1 + (yielded - yields.begin())] == dot.operands[2] &&
         uses[dot.results[0]] == 1 && uses[dot.operands[2]] == 1;
}

PipelinePlan planPipeline(Compilation& compilation, const FactTable& facts, const Op& loop) {
  return Planner(compilation, facts, loop).plan();
}

}  // namespace tk
