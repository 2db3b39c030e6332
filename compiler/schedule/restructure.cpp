// Carries out the choices of a Schedule that change a kernel's programs and loops. It decides nothing.
#include "compiler/schedule/restructure.h"

#include "compiler/analysis/ranges.h"
#include "compiler/support/text.h"
#include "compiler/transforms/balance_programs.h"
#include "compiler/transforms/merge_programs.h"
#include "compiler/transforms/passes.h"
#include "compiler/transforms/split_loops.h"
#include "compiler/transforms/split_programs.h"
#include "compiler/transforms/stack_dots.h"
#include "compiler/transforms/unroll_loops.h"

namespace tk {
namespace {

void merge(Compilation& compilation) {
  Schedule& schedule = compilation.schedule;
  const auto varies = compilation.mayChangeGrid ? planMerge(compilation, schedule.axis, schedule.merge) : std::nullopt;
  if (!varies) {
    compilation.remark(compilation.function.loc,
                       concat("programs are not merged: ",
                              compilation.mayChangeGrid ? "they cannot run in step"
                                                        : "this code's launcher starts the grid as it is given"));
    schedule.merge = 1;
    return;
  }
  applyMerge(compilation, *varies, schedule.axis, schedule.merge);
}

// Thread blocks are numbered in 31 bits.
bool fitsGrid(LaunchKnowledge& launch, int32_t parts) {
  return launch.staysWithin(launch.allPrograms(), {0, INT32_MAX / parts});
}

void split(Compilation& compilation) {
  Schedule& schedule = compilation.schedule;
  const bool mayChangeGrid =
      compilation.mayChangeGrid && schedule.merge <= 1 && fitsGrid(*compilation.launch, schedule.split);
  const auto plan = mayChangeGrid ? planSplit(compilation.function, *compilation.launch, schedule.axis) : std::nullopt;
  if (!plan) {
    compilation.remark(compilation.function.loc,
                       concat("programs are not split: ",
                              mayChangeGrid ? "their parts would depend on each other" : "the grid cannot grow"));
    schedule.split = 1;
    return;
  }
  schedule.split = std::min(schedule.split, plan->mostParts);
  splitPrograms(compilation.function, *plan, schedule.split);
  simplify(compilation);
}

void splitK(Compilation& compilation) {
  Schedule& schedule = compilation.schedule;
  const bool mayChangeGrid =
      compilation.mayChangeGrid && schedule.merge <= 1 && fitsGrid(*compilation.launch, schedule.parts());
  const bool mayUseCluster = schedule.cluster != 0 && schedule.splitK <= compilation.target.mostClusterBlocks;
  const auto plan = mayChangeGrid ? planLoopSplit(compilation, mayUseCluster) : std::nullopt;
  schedule.cluster = plan && plan->needsCluster ? 1 : 0;
  if (!plan) {
    const std::string_view reason =
        mayUseCluster ? "their parts would depend on each other" : "without a cluster, their parts must be independent";
    compilation.remark(compilation.function.loc,
                       concat("loops are not split: ", mayChangeGrid ? reason : "the grid cannot grow"));
    schedule.splitK = 1;
    return;
  }
  if (plan->needsCluster) {
    compilation.obstacleToProducer = "its blocks form a cluster";
  }
  splitLoops(compilation.function, *plan, schedule.splitK);
  simplify(compilation);
}

void balance(Compilation& compilation) {
  constexpr int32_t kWavesMixed = 2;
  Schedule& schedule = compilation.schedule;
  const std::optional<Imbalance> imbalance = findImbalance(compilation.function);
  LaunchKnowledge& launch = *compilation.launch;
  const bool applies = imbalance && schedule.merge <= 1 && schedule.splitK <= 1 &&
                       launch.staysWithin(launch.allPrograms(), {0, kMostBalancedPrograms / schedule.parts()});
  schedule.balance = applies ? 1 : 0;
  if (imbalance && schedule.balance > 0) {
    balancePrograms(compilation.function, *imbalance, kWavesMixed * compilation.target.multiprocessors);
    simplify(compilation);
  }
}

}  // namespace

// Only dots gain enough from a shared quotient to be worth its conditions.
std::optional<tile::ValueTable<uint8_t>> planMerge(const Compilation& compilation, int32_t axis, int32_t count) {
  const tile::Function& function = compilation.function;
  if (tile::findOps(function, tile::Opcode::Dot).empty()) {
    return findVaryingValues(function, axis);
  }
  LaunchKnowledge& launch = *compilation.launch;
  Ranges ranges(function, launch);
  return findVaryingValues(function, axis, [&](tile::ValueId divisor) {
    return launch.divides(count, ranges.of(divisor)) && launch.staysWithin(ranges.of(divisor), {1, INT32_MAX});
  });
}

void applyMerge(Compilation& compilation, const tile::ValueTable<uint8_t>& varies, int32_t axis, int32_t count) {
  const bool sharesOperands = dotsShareOperands(compilation.function, varies);
  mergePrograms(compilation.function, varies, axis, count, compilation.launch->dividesGrid(count, axis));
  if (sharesOperands) {
    stackDots(compilation.function);
  }
  simplify(compilation);
  carryOffsets(compilation);
  if (sharesOperands) {
    swapDotOperands(compilation);
    simplify(compilation);
    removeDeadCode(compilation);
  }
}

void restructure(Compilation& compilation) {
  Schedule& schedule = compilation.schedule;
  compilation.counts.warpBits = schedule.warps > 0 ? log2Floor(schedule.warps) : compilation.counts.warpBits;
  compilation.stages = schedule.stages >= 0 ? schedule.stages : compilation.stages;
  if (schedule.merge > 1) {
    merge(compilation);
  }
  if (schedule.split > 1) {
    split(compilation);
  }
  if (schedule.splitK > 1) {
    splitK(compilation);  // Last, so that the blocks of a cluster are neighbours.
  } else {
    schedule.cluster = 0;
  }
  if (schedule.balance > 0) {
    balance(compilation);
  }
  if (schedule.unroll > 1) {
    unrollLoops(compilation.function, *compilation.launch, schedule.unroll);
    simplify(compilation);
  }
}

}  // namespace tk
