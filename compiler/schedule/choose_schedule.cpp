// The author's warps and stages stand unless the cost model expects a clear gain from others. The choice depends on the
// grid's size only by classes, and launches of all the neighbouring classes that choose alike share one variant.
#include "compiler/schedule/choose_schedule.h"

#include <algorithm>
#include <cmath>

#include "compiler/analysis/inline_assembly.h"
#include "compiler/analysis/memory_effects.h"
#include "compiler/schedule/add_warps.h"
#include "compiler/schedule/register_budget.h"
#include "compiler/schedule/restructure.h"
#include "compiler/support/text.h"
#include "compiler/transforms/balance_programs.h"
#include "compiler/transforms/merge_programs.h"
#include "compiler/transforms/split_loops.h"
#include "compiler/transforms/split_programs.h"
#include "compiler/transforms/stack_dots.h"

namespace tk {
namespace {

// What a change must be expected to gain. The model errs more the further it goes, and most where threads get more
// work.
constexpr double kGainToUnroll = 0.03;
constexpr double kGainToChange = 0.06;
constexpr double kGainToMerge = 0.15;
constexpr double kGainPerHalving = 0.06;    // Of the warps.
constexpr double kGainPerDoubling = 0.015;  // Of anything. Twice that for warps and stages.
// Its blocks must all start together, on neighbouring multiprocessors. A pair starts as soon as two lone blocks.
constexpr double kGainPerClusterDoubling = 0.1;
constexpr double kShareOfStartsToMerge = 0.31;
constexpr int32_t kFewRegisters = 40;
// A short kernel waits mostly for its instructions, which no model counts.
constexpr double kLeastMicrosecondsGained = 0.5;
constexpr double kShortestInLaunches = 8;
constexpr int32_t kMostMerged = 1024;
constexpr int32_t kMostUnrolling = 16;
constexpr int64_t kMostMergedElements = 8192;
constexpr int64_t kMostElementsPerThread = 64;  // Unless the author asked for more. Half as many with dots.
constexpr double kSpillsToSplit = 1.25;         // Of a thread's registers. The estimate often errs by less.
constexpr int kSizeClasses = 14;
constexpr int kTypicalClass = 4;
constexpr int kSmallestClass = -4;     // Only a split tells those below 0 apart.
constexpr int kLargestSplitClass = 1;  // Unless a block's registers spill.
constexpr int32_t kSplitsWeighed = 3;  // The finest that there is room for.
constexpr int kLargestStackClass = 4;  // Class c may merge 2^(c - 1) programs with dots.
constexpr int32_t kStacksWeighed = 2;
constexpr int64_t kMostStackedResults = 128 * 128;
constexpr std::array kDepths = {2, 3, 4, 6, 8, 12};
constexpr double kShareForStages = 0.9;  // Of shared memory.
constexpr size_t kMostWeighed = 5;
constexpr int64_t kFewestToBalance = 8;    // Along the axis. Fewer lost up to 20% to the arithmetic and the cache.
constexpr int64_t kFewestBlocksAlong = 8;  // With fewer, the idle part of the last one would show.

std::vector<int32_t> doublings(int32_t fixed, int32_t least, int32_t most) {
  std::vector<int32_t> values;
  for (int32_t value = std::max(least, 1); value <= most && fixed == Schedule::kOpen; value *= 2) {
    values.push_back(value);
  }
  return fixed == Schedule::kOpen ? values : std::vector{fixed};
}

// One part of a program that the launch asks to split. An open axis becomes the one with the most room.
std::optional<Compilation> splitAsAsked(Compilation& compilation) {
  Schedule& asked = compilation.schedule;
  std::optional<SplitPlan> best;
  const int32_t fixedAxis = asked.axis;
  for (int32_t axis = 0; axis < 3 && asked.split > 1 && compilation.mayChangeGrid; ++axis) {
    std::optional<SplitPlan> plan = fixedAxis == Schedule::kOpen || fixedAxis == axis
                                        ? planSplit(compilation.function, *compilation.launch, axis)
                                        : std::nullopt;
    if (plan && (!best || plan->mostUsefulParts > best->mostUsefulParts)) {
      best = std::move(plan);
      asked.axis = axis;
    }
  }
  if (!best) {
    return std::nullopt;
  }
  Compilation part = compilation;
  splitPrograms(part.function, *best, std::min(asked.split, best->mostParts));
  return part;
}

class Chooser {
 public:
  explicit Chooser(Compilation& compilation)
      : compilation_(compilation),
        launch_(*compilation.launch),
        workload_(measureWorkload(compilation)),
        model_(compilation.target, speedsOf(compilation.target)),
        fixed_(compilation.schedule) {
    const int32_t firstAxis = workload_.axes == 0 ? 0 : std::countr_zero(workload_.axes);
    written_ = fixed_.orElse({.warps = compilation.counts.warps(),
                              .stages = compilation.stages,
                              .merge = 1,
                              .split = 1,
                              .axis = firstAxis,
                              .splitK = 1,
                              .unroll = 1,
                              .prefetch = workload_.hasDots ? 1 : 0});
    if (compilation.hintsBind || compilation.target.registersPerProgram == 0 || !launch_.isChecked()) {
      fixed_.warps = written_.warps;
    }
    if (fixed_.splitK > 1) {
      fixed_ = fixed_.orElse({.merge = 1, .split = 1});
    }
    if (fixed_.split > 1) {
      fixed_.merge = written_.merge;
      fixed_.splitK = written_.splitK;
      fixed_.axis = written_.axis = std::max(fixed_.axis, 0);
    }
    if (compilation.hintsBind || !launch_.isChecked()) {
      fixed_.stages = written_.stages;
    }
  }

  Schedule run() {
    if (isOneShortProduct()) {
      fixed_ = fixed_.orElse({.warps = written_.warps, .split = 1, .splitK = 1});
    }
    const bool mayMerge = !compilation_.hintsBind && compilation_.mayChangeGrid && launch_.isChecked();
    Schedule chosen = choose(mayMerge ? kMostMerged : 1);
    if (chosen.merge > 1 && fixed_.merge == Schedule::kOpen) {
      const auto [axis, count] = findAxis(chosen.merge);
      if (axis != chosen.axis || count != chosen.merge) {
        written_.axis = axis;
        chosen = choose(count);
      }
    }
    if (mayMerge && (fixed_.split == Schedule::kOpen || fixed_.splitK == Schedule::kOpen) && chosen.merge == 1) {
      chosen = weighSplits(chosen);
    }
    if (mayMerge && fixed_.merge == Schedule::kOpen && chosen.parts() == 1 && workload_.hasDots) {
      chosen = weighStacks(chosen);
    }
    if (mayMerge && chosen.balance == Schedule::kOpen && chosen.merge == 1) {
      chosen.balance = gainsFromBalance() ? 1 : 0;
    }
    chosen.stages = chosen.stages == written_.stages ? compilation_.schedule.stages : chosen.stages;
    return chosen.orElse({.overlap = 1, .balance = 0, .resident = areFewResident(chosen) ? 1 : 0});
  }

 private:
  // A lone program without a loop ends in about the time that the host takes to launch it, so it is left as written.
  bool isOneShortProduct() {
    return workload_.hasDots && workload_.phases.size() == 1 && launch_.isChecked() &&
           model_.costOfBlock(workload_, written_).alone < kShortestInLaunches * speedsOf(compilation_.target).launch &&
           !launch_.staysAtLeast(launch_.allPrograms(), 2);
  }

  // Class 0 has at most one program for each multiprocessor, and each further class twice as many.
  int64_t smallestIn(int sizeClass) const {
    return sizeClass == 0 ? 0 : (int64_t{compilation_.target.multiprocessors} << (sizeClass - 1)) + 1;
  }
  double typicalOf(int sizeClass) const { return 0.75 * std::ldexp(compilation_.target.multiprocessors, sizeClass); }

  Schedule choose(int32_t mostMerged) {
    const std::vector<Candidate> candidates =
        listCandidates(model_, workload_, compilation_.target, written_, fixed_, mostMerged);
    compilation_.weighed.clear();
    noteWeighed(candidates);
    if (!launch_.isChecked()) {
      return candidates[bestCandidate(model_, candidates, typicalOf(kTypicalClass))].schedule;
    }
    std::vector<int64_t> starts;
    std::vector<size_t> choices;
    for (int sizeClass = 0; sizeClass < kSizeClasses; ++sizeClass) {
      const size_t best = bestCandidate(model_, candidates, typicalOf(sizeClass));
      const auto timeOf = [&](size_t which) {
        return model_.predict(candidates[which].cost, typicalOf(sizeClass)).microseconds;
      };
      if (choices.empty() ||
          (best != choices.back() && (best == 0 || timeOf(best) * (1 + kGainPerDoubling) < timeOf(choices.back())))) {
        starts.push_back(smallestIn(sizeClass));
        choices.push_back(best);
      }
    }
    const auto start = std::ranges::find(starts, launch_.sizeClass(launch_.allPrograms(), starts));
    return candidates[choices[start - starts.begin()]].schedule;
  }

  // Splits take time to weigh, so the grid is looked at first.
  Schedule weighSplits(const Schedule& chosen) {
    const Speeds speeds = speedsOf(compilation_.target);
    const BlockCost cost = model_.costOfBlock(workload_, chosen);
    if (cost.alone < speeds.launch) {
      return chosen;
    }
    std::vector<int64_t> starts;
    for (int sizeClass = kSmallestClass; sizeClass <= kLargestSplitClass; ++sizeClass) {
      starts.push_back(static_cast<int64_t>(std::ldexp(compilation_.target.multiprocessors, sizeClass)) + 1);
    }
    const int sizeClass =
        kSmallestClass +
        static_cast<int>(std::ranges::upper_bound(starts, launch_.sizeClass(launch_.allPrograms(), starts)) -
                         starts.begin());
    const bool isLarge = sizeClass > kLargestSplitClass;
    if (isLarge && cost.registers <= kSpillsToSplit * speeds.registersPerThread) {
      return chosen;
    }
    const Candidate written = {written_, model_.costOfBlock(workload_, written_)};
    const int32_t mostParts = std::min(isLarge ? 2 : 2 << (kLargestSplitClass - sizeClass), Schedule::kMostParts);
    std::vector<Candidate> candidates = {written, {chosen, cost}};
    if (fixed_.split == Schedule::kOpen) {
      listSplits(mostParts, candidates);
    }
    if (fixed_.splitK == Schedule::kOpen && !isLarge && workload_.phases.size() > 1) {
      listLoopSplits(mostParts, candidates);
    }
    noteWeighed(std::span(candidates).subspan(2));
    return candidates[bestCandidate(model_, candidates, typicalOf(isLarge ? kTypicalClass : sizeClass))].schedule;
  }

  // The first of the candidates is the kernel as written. Its parts find in the L2 cache what they all read.
  void listParts(const Compilation& part, const Schedule& split, std::vector<Candidate>& candidates) const {
    for (Candidate& candidate : listCandidates(model_, measureWorkload(part), compilation_.target, split, fixed_, 1)) {
      candidate.cost.bytes = candidates[0].cost.bytes / split.parts();
      candidates.push_back(candidate);
    }
  }

  void listSplits(int32_t mostParts, std::vector<Candidate>& candidates) const {
    for (int32_t axis = 0; axis < 3; ++axis) {
      const auto plan = fixed_.axis == Schedule::kOpen || fixed_.axis == axis
                            ? planSplit(compilation_.function, launch_, axis)
                            : std::nullopt;
      const int32_t most = plan ? std::min(plan->mostUsefulParts, mostParts) : 1;
      for (int32_t parts = most; parts > 1 && parts > most >> kSplitsWeighed; parts /= 2) {
        Compilation part = compilation_;
        splitPrograms(part.function, *plan, parts);
        listParts(part, Schedule{.split = parts, .axis = axis}.orElse(written_), candidates);
      }
    }
  }

  void listLoopSplits(int32_t mostParts, std::vector<Candidate>& candidates) const {
    const int32_t mostInCluster = fixed_.cluster != 0 ? compilation_.target.mostClusterBlocks : 1;
    const auto plan = planLoopSplit(compilation_, mostInCluster > 1);
    const int32_t most = !plan ? 1 : plan->needsCluster ? std::min(mostInCluster, mostParts / 2) : mostParts;
    for (int32_t parts = most; parts > 1 && parts > most >> kSplitsWeighed; parts /= 2) {
      Compilation part = compilation_;
      splitLoops(part.function, *plan, parts);
      listParts(part, Schedule{.splitK = parts, .cluster = plan->needsCluster ? 1 : 0}.orElse(written_), candidates);
    }
  }

  // Programs with dots are merged only where they share an operand, and stay enough to fill the GPU.
  Schedule weighStacks(const Schedule& chosen) {
    int64_t results = 1;
    for (const tile::OpId dot : tile::findOps(compilation_.function, tile::Opcode::Dot)) {
      results = std::max(results,
                         tile::elementCount(compilation_.function.type(compilation_.function[dot].results[0]).shape));
    }
    int sizeClass = 1;
    while (2 * results <= kMostStackedResults && sizeClass < kLargestStackClass &&
           launch_.staysAtLeast(launch_.allPrograms(), smallestIn(sizeClass + 1))) {
      ++sizeClass;
    }
    const auto most = static_cast<int32_t>(std::min<int64_t>(kMostStackedResults / results, 1 << (sizeClass - 1)));
    std::vector<Candidate> candidates;
    for (int32_t axis = 0; axis < 3; ++axis) {
      if ((workload_.axes >> axis & 1) != 0 && (fixed_.axis == Schedule::kOpen || fixed_.axis == axis)) {
        listStacks(axis, most, candidates);
      }
    }
    // Sharing an operand is not worth spills. The estimate is too high where tensor cores read operands in place.
    if (const Target& target = compilation_.target; multipliesFromRegisters(target)) {
      const double limit = kSpillsToSplit * speedsOf(target).registersPerThread;
      std::erase_if(candidates, [&](const Candidate& candidate) { return candidate.cost.registers > limit; });
    }
    if (candidates.empty()) {
      return chosen;
    }
    noteWeighed(candidates);
    candidates.insert(candidates.begin(), {{written_, model_.costOfBlock(workload_, written_)},
                                           {chosen, model_.costOfBlock(workload_, chosen)}});
    return candidates[bestCandidate(model_, candidates, typicalOf(sizeClass))].schedule;
  }

  void listStacks(int32_t axis, int32_t most, std::vector<Candidate>& candidates) {
    int32_t weighed = 0;
    for (int32_t count = most; count > 1 && weighed < kStacksWeighed; count /= 2) {
      const auto varies = planMerge(compilation_, axis, count);
      if (!varies || !dotsShareOperands(compilation_.function, *varies) || !launch_.dividesGrid(count, axis)) {
        continue;
      }
      ++weighed;
      Compilation merged = compilation_;
      applyMerge(merged, *varies, axis, count);
      Workload workload = measureWorkload(merged);
      workload.programs = count;
      const Schedule stacked = Schedule{.merge = count, .axis = axis}.orElse(written_);
      std::ranges::copy(
          listCandidates(model_, workload, compilation_.target, stacked, Schedule{.merge = count}.orElse(fixed_), 1),
          std::back_inserter(candidates));
    }
  }

  bool gainsFromBalance() {
    const std::array<int64_t, 1> crowded = {compilation_.target.multiprocessors + 1};
    const std::optional<Imbalance> imbalance = workload_.hasDots ? findImbalance(compilation_.function) : std::nullopt;
    return imbalance && launch_.sizeClass(launch_.allPrograms(), crowded) > 0 &&
           launch_.staysAtLeast(launch_.programs(imbalance->axis), kFewestToBalance);
  }

  // Where so few blocks share a multiprocessor that each thread may take all the registers that it can name, the
  // assembler is told so, and starts a loop's loads earlier.
  bool areFewResident(const Schedule& chosen) {
    const Speeds speeds = speedsOf(compilation_.target);
    const int32_t fitting =
        speeds.registers / speeds.registersPerThread / (chosen.warps * compilation_.target.warpSize);
    const int32_t most = std::clamp(fitting, 1, 2);
    const std::array<int64_t, 1> crowded = {
        (int64_t{compilation_.target.multiprocessors} * most * chosen.merge / chosen.parts()) + 1};
    return launch_.isChecked() && !compilation_.hintsBind && workload_.phases.size() > 1 &&
           launch_.sizeClass(launch_.allPrograms(), crowded) == 0;
  }

  void noteWeighed(std::span<const Candidate> candidates) {
    const auto programs = static_cast<double>(launch_.now(launch_.allPrograms()).most);
    std::vector<Insight::Weighed>& all = compilation_.weighed;
    for (const auto& [schedule, cost] : candidates) {
      const Prediction prediction = model_.predict(cost, programs);
      all.push_back(
          {schedule, prediction.microseconds, describe(prediction.bottleneck), cost.registers, cost.resident});
    }
    std::ranges::stable_sort(all.begin() + 1, all.end(), {}, [&](const Insight::Weighed& one) {
      return one.microseconds * doubt(one.schedule, written_);
    });
    all.resize(std::min(all.size(), kMostWeighed));
  }

  // The axis along which the most programs can be merged, up to `wanted`.
  std::pair<int32_t, int32_t> findAxis(int32_t wanted) {
    std::pair<int32_t, int32_t> best = {0, 1};
    for (int32_t axis = 0; axis < 3 && best.second < wanted; ++axis) {
      if ((workload_.axes >> axis & 1) == 0 || (fixed_.axis != Schedule::kOpen && axis != fixed_.axis) ||
          !findVaryingValues(compilation_.function, axis)) {
        continue;
      }
      int32_t count = wanted;
      while (count > best.second && !launch_.staysAtLeast(launch_.programs(axis), kFewestBlocksAlong * count) &&
             !launch_.dividesGrid(count, axis)) {
        count /= 2;
      }
      best = count > best.second ? std::pair(axis, count) : best;
    }
    return best;
  }

  Compilation& compilation_;
  LaunchKnowledge& launch_;
  Workload workload_;
  CostModel model_;
  Schedule fixed_;
  Schedule written_;
};

}  // namespace

std::vector<Candidate> listCandidates(const CostModel& model, const Workload& workload, const Target& target,
                                      const Schedule& written, const Schedule& fixed, int32_t mostMerged) {
  int32_t mostUnrolling = 1;
  bool mayPrefetch = false;
  double mostStages = 0;
  for (const Workload::Phase& phase : workload.phases) {
    // Beside dots, early loads lie in their layouts and take more registers than is counted, which lost up to 20%.
    if (phase.bytesAhead > 0 && !workload.hasDots) {
      mostUnrolling = std::max(mostUnrolling, std::min(phase.mostUnrolling, kMostUnrolling));
      mayPrefetch = mayPrefetch || (fixed.prefetch == Schedule::kOpen && phase.trips >= kFewestTripsToPrefetch);
    }
    if (phase.hasDots && phase.bytesAhead > 0 && phase.stages == 0 && fixed.stages == Schedule::kOpen &&
        target.hasAsyncCopy) {
      mostStages = std::max(mostStages, std::min(phase.runs + 1, kShareForStages * target.maxSharedBytes /
                                                                     static_cast<double>(phase.bytesAhead)));
    }
  }
  std::vector<int32_t> depths = {written.stages};
  std::ranges::copy_if(kDepths, std::back_inserter(depths),
                       [&](int32_t stages) { return stages > written.stages && stages <= mostStages; });
  const int64_t tile = workload.largestTile;
  const int32_t mostWarps = target.maxThreads / target.warpSize;
  const int64_t mostEach =
      std::max(kMostElementsPerThread / (workload.hasDots ? 2 : 1), tile / written.warps / target.warpSize);
  mostMerged =
      workload.hasDots ? 1 : static_cast<int32_t>(std::clamp<int64_t>(kMostMergedElements / tile, 1, mostMerged));

  std::vector<Candidate> candidates = {{written, model.costOfBlock(workload, written)}};
  Schedule schedule = written;
  const auto add = [&] {
    const int64_t each = tile * schedule.merge / workload.programs / schedule.warps / target.warpSize;
    if (schedule != written &&
        (schedule.warps == fixed.warps || (each <= mostEach && (each > 1 || schedule.warps <= written.warps)))) {
      candidates.push_back({schedule, model.costOfBlock(workload, schedule)});
    }
  };
  for (const int32_t warps : workload.hasDots ? doublings(fixed.warps, written.warps / 4,
                                                          std::max(written.warps, std::min(2 * written.warps, 8)))
                                              : doublings(fixed.warps, 1, mostWarps)) {
    for (const int32_t merge : doublings(fixed.merge, 1, mostMerged)) {
      for (const int32_t unroll : doublings(fixed.unroll, 1, mostUnrolling)) {
        for (const int32_t stages : depths) {
          schedule.warps = warps;
          schedule.merge = merge;
          schedule.unroll = unroll;
          schedule.stages = stages;
          schedule.prefetch = written.prefetch;
          add();
          if (mayPrefetch) {
            schedule.prefetch = 1;
            add();
          }
        }
      }
    }
  }
  return candidates;
}

double doubt(const Schedule& schedule, const Schedule& written) {
  const int parts = log2Floor(schedule.parts() / written.parts());
  const int moreWarps = log2Floor(schedule.warps) - log2Floor(written.warps) + parts;
  const double doublings = (2 * std::max(moreWarps, 0)) + log2Floor(schedule.merge) + log2Floor(schedule.unroll) +
                           parts + schedule.prefetch - written.prefetch +
                           (2 * std::log2(1.0 * std::max(schedule.stages, 1) / std::max(written.stages, 1)));
  const bool onlyUnrolls =
      schedule == Schedule{.unroll = schedule.unroll, .prefetch = schedule.prefetch}.orElse(written);
  const double gain = schedule.merge > 1 || parts > 0 ? kGainToMerge : onlyUnrolls ? kGainToUnroll : kGainToChange;
  return schedule == written ? 1
                             : 1 + gain + (kGainPerDoubling * doublings) + (kGainPerHalving * std::max(-moreWarps, 0)) +
                                   (schedule.cluster > 0 ? kGainPerClusterDoubling * std::max(parts - 1, 0) : 0);
}

size_t bestCandidate(const CostModel& model, std::span<const Candidate> candidates, double programs) {
  const auto find = [&](const auto& relief) {
    size_t best = 0;
    double least = INFINITY;
    for (size_t i = 0; i < candidates.size(); ++i) {
      const double doubted = doubt(candidates[i].schedule, candidates[0].schedule) - relief(candidates[i]);
      const double time = (model.predict(candidates[i].cost, programs).microseconds * doubted) +
                          (doubted > 1 ? kLeastMicrosecondsGained : 0);
      best = time < least ? i : best;
      least = std::min(least, time);
    }
    return best;
  };
  const size_t best = find([](const Candidate&) { return 0.0; });
  if (best != 0 || model.predict(candidates[0].cost, programs).startShare < kShareOfStartsToMerge) {
    return best;
  }
  // Masks and caches spare some of the bytes that are counted, which leaves the start of blocks a larger share. Merging
  // then risks nothing while threads stay light.
  return find([&](const Candidate& candidate) {
    const bool isLight =
        candidate.schedule.warps <= candidates[0].schedule.warps && candidate.cost.registers <= kFewRegisters;
    return candidate.schedule.merge > 1 && isLight ? kGainToMerge : 0;
  });
}

void chooseSchedule(Compilation& compilation) {
  compilation.hintsBind =
      compilation.hintsBind || observesThreads(compilation.function) || mayWaitForOthers(compilation.function);
  std::optional<Compilation> part = splitAsAsked(compilation);
  Compilation& weighed = part ? *part : compilation;
  if (!compilation.hintsBind) {
    addWarps(weighed);
  }
  compilation.schedule = Chooser(weighed).run();
  if (part) {
    compilation.counts = part->counts;
    compilation.weighed = std::move(part->weighed);
    compilation.remarks = std::move(part->remarks);
  }
}

}  // namespace tk
