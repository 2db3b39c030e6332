#include "compiler/pipeline/launch_work.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "compiler/analysis/alignment.h"
#include "compiler/analysis/ranges.h"
#include "compiler/schedule/restructure.h"
#include "compiler/transforms/split_loops.h"
#include "compiler/transforms/split_programs.h"

namespace tk {
namespace {

using namespace tile;

/// A range that reaches past this comes from the type of a loaded bound, and says nothing of the launch.
constexpr int64_t kMostLikelyTrips = int64_t{1} << 20;
constexpr int kSampledPrograms = 5;
constexpr int kDeepestPointer = 32;

// Programs that lie evenly along each axis, and not on the grid's diagonal.
std::array<Ranges::Term, 3> sampledProgram(LaunchKnowledge& launch, int number) {
  std::array<Ranges::Term, 3> ids{};
  for (int32_t axis = 0; axis < 3; ++axis) {
    const int64_t place = ((axis + 1) * number + axis) % kSampledPrograms;
    const int64_t id = launch.now(launch.programs(axis)).most * (2 * place + 1) / (2 * kSampledPrograms);
    ids[axis] = launch.constant({id, id});
  }
  return ids;
}

std::vector<LaunchWork::UnevenLoop> countTrips(Function& function, const LaunchKnowledge& known) {
  std::vector<OpId> loops = findOps(function, Opcode::For);
  std::vector<Range> spans(loops.size(), {INT64_MAX, 0});
  std::vector<double> means(loops.size());
  for (int number = 0; number < kSampledPrograms; ++number) {
    LaunchKnowledge launch = known.afresh();
    Ranges ranges(function, launch, sampledProgram(launch, number));
    for (size_t i = 0; i < loops.size(); ++i) {
      const Range trips = launch.now(ranges.likelyTrips(loops[i]));
      spans[i] = {std::min(spans[i].least, trips.least), std::max(spans[i].most, trips.most)};
      const bool isData = !trips.isExact() && trips.most > kMostLikelyTrips;
      means[i] +=
          isData ? NAN : (static_cast<double>(trips.least) + static_cast<double>(trips.most)) / 2 / kSampledPrograms;
    }
  }
  LaunchKnowledge launch = known.afresh();
  Ranges ranges(function, launch);
  std::vector<LaunchWork::UnevenLoop> uneven;
  for (size_t i = 0; i < loops.size(); ++i) {
    Op& loop = function[loops[i]];
    loop.trips =
        std::isnan(means[i]) ? 0 : static_cast<int32_t>(std::clamp<double>(std::round(means[i]), 1, INT32_MAX));
    if (loop.trips == 0) {
      uneven.push_back({loop.loc, std::nullopt, kTypicalTrips});
    } else if (!spans[i].isExact()) {
      const Range all = launch.now(ranges.likelyTrips(loops[i]));
      uneven.push_back({loop.loc, all.most <= kMostLikelyTrips ? all : spans[i], static_cast<double>(loop.trips)});
    }
  }
  for (const OpId id : findOps(function, Opcode::While)) {
    uneven.push_back({function[id].loc, std::nullopt, kTypicalTrips});
  }
  return uneven;
}

// How many elements lie between the first and the last that a pointer reaches in the whole launch.
double extentOf(const Function& function, Ranges& ranges, const LaunchKnowledge& launch, ValueId pointer) {
  double extent = 1;
  for (int depth = 0; depth < kDeepestPointer && function[pointer].definition != OpId::None; ++depth) {
    const Op& op = function[function[pointer].definition];
    if (op.code == Opcode::AddPointer) {
      const Range offsets = launch.now(ranges.of(op.operands[1]));
      extent += static_cast<double>(offsets.most) - static_cast<double>(offsets.least);
    } else if (op.code != Opcode::Hint && (op.code < Opcode::Splat || op.code > Opcode::Permute)) {
      return INFINITY;
    }
    pointer = op.operands[0];
  }
  return std::ranges::count(function[function.body].arguments, pointer) > 0 ? extent : INFINITY;
}

// By Workload::Step::stream.
std::map<int32_t, double> findFootprints(const Function& function, const LaunchKnowledge& known) {
  LaunchKnowledge launch = known.afresh();
  Ranges ranges(function, launch);
  const FactTable facts = analyseAlignment(function);
  std::map<int32_t, double> footprints;
  walk(function, function.body, [&](OpId id) {
    if (const Op& op = function[id]; accessesGlobalMemory(op)) {
      double& bytes = footprints[streamOf(facts, op)];
      bytes = std::max(
          bytes, extentOf(function, ranges, launch, pointerOf(op)) * byteWidth(function.type(pointerOf(op)).pointee));
    }
  });
  return footprints;
}

// Each byte of a stream reaches memory once, and is found in a cache after that.
void allowForCaches(Workload& workload, const std::map<int32_t, double>& footprints, double blocks) {
  std::map<int32_t, double> moved;
  for (const Workload::Phase& phase : workload.phases) {
    for (const Workload::Step& step : phase.steps) {
      moved[step.stream] += step.kind == Workload::Step::Kind::Access ? blocks * phase.runs * step.bytes : 0;
    }
  }
  for (Workload::Phase& phase : workload.phases) {
    for (Workload::Step& step : phase.steps) {
      if (step.kind == Workload::Step::Kind::Access && footprints.contains(step.stream) && moved[step.stream] > 0) {
        step.misses = std::min(1.0, footprints.at(step.stream) / moved[step.stream]);
      }
    }
  }
}

}  // namespace

LaunchWork measurePrepared(Compilation& compilation, const Schedule& schedule) {
  Function& function = compilation.function;
  LaunchKnowledge& launch = *compilation.launch;
  LaunchWork work = {.loops = countTrips(function, launch)};
  const std::map<int32_t, double> footprints = findFootprints(function, launch);
  if (const auto plan = schedule.split > 1 ? planSplit(function, launch, schedule.axis) : std::nullopt) {
    splitPrograms(function, *plan, schedule.split);
  }
  if (const auto plan = schedule.splitK > 1 ? planLoopSplit(compilation, schedule.cluster > 0) : std::nullopt) {
    splitLoops(function, *plan, schedule.splitK);
  }
  const bool mergesDots = schedule.merge > 1 && !findOps(function, Opcode::Dot).empty();
  const auto varies = mergesDots ? planMerge(compilation, schedule.axis, schedule.merge) : std::nullopt;
  if (varies) {
    applyMerge(compilation, *varies, schedule.axis, schedule.merge);
  }
  work.workload = measureWorkload(compilation, true);
  work.workload.programs = varies ? schedule.merge : 1;
  const auto programs = static_cast<double>(launch.now(launch.allPrograms()).most);
  allowForCaches(work.workload, footprints, programs * schedule.parts() / work.workload.programs);
  return work;
}

}  // namespace tk
