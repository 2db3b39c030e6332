#include "compiler/schedule/cost_model.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace tk {
namespace {

using Kind = Workload::Step::Kind;

constexpr double kRegisterBytes = 4;
constexpr int32_t kRegisterStep = 8;
constexpr double kBlockSlots = 12;  // To find a thread's place, and its parameters.
constexpr double kBarrierSlots = 12;
constexpr double kFragmentResults = 128;  // Of one warp's matrix instruction, and its multiply-adds:
constexpr double kFragmentProducts = 2048;
constexpr double kGroupRows = 64;
constexpr double kBusyShare = 0.6;  // Of a block's time, from which a unit counts as its limit.
constexpr double kLongestRun = 8;   // Of neighbours in a row that one thread holds.

// One run of a phase.
struct Tally {
  double slots = 0;  // Of one warp.
  double stalls = 0;
  double bytes = 0;
  double missedBytes = 0;
  double matrix = 0;
  double sharedBytes = 0;
};

class BlockPricer {
 public:
  BlockPricer(const Target& target, const Speeds& speeds, const Workload& workload, const Schedule& schedule)
      : target_(target),
        speeds_(speeds),
        workload_(workload),
        schedule_(schedule),
        merge_(schedule.merge / workload.programs),
        warps_(schedule.warps),
        threads_(warps_ * target.warpSize) {}

  BlockCost run() const {
    BlockCost cost{.programs = 1.0 * schedule_.merge / schedule_.parts(), .warps = schedule_.warps};
    const double mostRegisters = std::min<double>(speeds_.registersPerThread, speeds_.registers / threads_);
    double slots = kBlockSlots;
    for (const Workload::Phase& phase : workload_.phases) {
      Tally tally;
      std::ranges::for_each(phase.steps, [&](const Workload::Step& step) { add(step, tally); });
      const double registers = registersIn(phase);
      tally.slots += speeds_.spillSlots * std::max(0.0, registers - mostRegisters);
      cost.registers = std::max(cost.registers, static_cast<int32_t>(registers));
      cost.sharedBytes = std::max(cost.sharedBytes, sharedBytesIn(phase));
      slots += phase.runs * tally.slots;
      cost.bytes += phase.runs * tally.missedBytes;
      cost.traffic += phase.runs * tally.bytes;
      cost.matrix += phase.runs * tally.matrix;
      cost.shared += phase.runs * tally.sharedBytes / speeds_.sharedBytes;
      cost.alone += phase.runs * timeAlone(phase, tally);
    }
    cost.hasProducer = schedule_.producer > 0;
    cost.issue = slots * warps_ / speeds_.schedulers;
    const auto held = static_cast<int32_t>(std::min<double>(cost.registers, mostRegisters));
    cost.resident = CostModel(target_, speeds_).residency(schedule_.warps, held, cost.sharedBytes).blocks;
    return cost;
  }

 private:
  int32_t unrollingOf(const Workload::Phase& phase) const { return std::min(schedule_.unroll, phase.mostUnrolling); }
  bool prefetches(const Workload::Phase& phase) const {
    return schedule_.prefetch > 0 && !workload_.hasDots && phase.bytesAhead > 0 && phase.stages <= 1 &&
           phase.trips > (kFewestTripsToPrefetch - 1) * unrollingOf(phase);
  }
  int32_t stagesOf(const Workload::Phase& phase) const {
    const int32_t asked = phase.stages > 0 ? phase.stages : phase.hasDots ? schedule_.stages : 1;
    const int64_t fitting = phase.bytesAhead > 0 ? target_.maxSharedBytes / phase.bytesAhead : 1;
    return static_cast<int32_t>(std::max<int64_t>(1, std::min<int64_t>(asked, fitting)));
  }

  int64_t sharedBytesIn(const Workload::Phase& phase) const {
    return std::max(phase.stagedBytes, stagesOf(phase) > 1 ? stagesOf(phase) * phase.bytesAhead : 0);
  }

  double registersIn(const Workload::Phase& phase) const {
    const auto inEach = [&](int64_t bytes) { return static_cast<double>(bytes * merge_) / kRegisterBytes / threads_; };
    const double live = std::max<double>(inEach(phase.liveBytes), phase.liveValues);
    const double ahead = prefetches(phase) ? (speeds_.prefetchedCopies * unrollingOf(phase) - 1) *
                                                 std::max<double>(phase.loadsAhead, inEach(phase.bytesAhead))
                                           : (unrollingOf(phase) - 1) * std::max(1.0, inEach(phase.bytesAhead));
    return workload_.hasDots ? speeds_.baseRegistersWithDots + (speeds_.liveShareWithDots * live) + ahead
                             : speeds_.baseRegisters + (speeds_.liveShare * live) + ahead;
  }

  double timeAlone(const Workload::Phase& phase, const Tally& tally) const {
    const double issue = tally.slots * std::max(speeds_.dependentIssue, warps_ / speeds_.schedulers);
    const double matrix = std::max(tally.matrix, tally.sharedBytes / speeds_.sharedBytes);
    const double work = std::max(issue, matrix) + (speeds_.unhiddenByDots * std::min(issue, matrix)) + tally.stalls;
    const double transfer = tally.bytes / speeds_.memoryBytes;
    const double exposed = (phase.waits - phase.waitsAhead) * speeds_.memoryLatency;
    if (const int32_t stages = stagesOf(phase); stages > 1) {
      return exposed + std::max({work, transfer,
                                 (speeds_.streamLatency + transfer) / std::max(1.0, stages - speeds_.stagesIdle)});
    }
    const double loading = transfer + (phase.waitsAhead * speeds_.loopLatency / unrollingOf(phase));
    return exposed + work + loading - (prefetches(phase) ? speeds_.prefetchHides * std::min(work, loading) : 0);
  }

  void add(const Workload::Step& step, Tally& tally) const {
    const double programs = (step.axes >> schedule_.axis & 1) != 0 ? merge_ : 1;
    const double each = std::max(1.0, step.elements * programs / threads_);
    tally.slots += speeds_.slotsPerOperation * step.slots * std::max(1.0, each / step.group);
    if (step.kind == Kind::Access) {
      const double bytes = step.axes != 0 ? step.bytes * programs : 0;
      tally.bytes += bytes;
      tally.missedBytes += bytes * step.misses;
    } else if (step.kind == Kind::Fold) {
      addFold(step, each, step.elements * programs / step.row, tally);
    } else if (step.kind == Kind::Dot) {
      addDot(step, tally);
    } else if (step.kind == Kind::Exchange) {
      tally.stalls += step.bytes / speeds_.clusterBytes;
      tally.sharedBytes += step.readers * step.bytes / speeds_.clusterBytes * speeds_.sharedBytes;
    }
  }

  void addFold(const Workload::Step& step, double each, double rows, Tally& tally) const {
    const double lanes = target_.warpSize;
    const double across = std::clamp(step.row / std::min(each, kLongestRun), 1.0, std::max(lanes, threads_ / rows));
    const double totals = std::max(1.0, each * across / step.row);
    const int rounds = log2Floor(static_cast<uint64_t>(across));
    tally.slots += totals * rounds * (step.slots + step.bytes);
    tally.stalls += rounds * speeds_.shuffle;
    if (across > lanes) {
      tally.slots += kBarrierSlots;
      tally.stalls += speeds_.barrier;
    }
  }

  // Each warp, or each group of them, reads its own rows of one operand and columns of the other.
  void addDot(const Workload::Step& step, Tally& tally) const {
    const double products = static_cast<double>(step.elements) * step.dot.k;
    tally.stalls += speeds_.matrixLatency + (warps_ > 1 ? speeds_.barrier : 0);
    tally.slots += kBarrierSlots;
    if (step.rate == 0) {
      tally.slots += products / threads_;
      tally.sharedBytes += threads_ * 2 * std::sqrt(std::max(1.0, step.elements / threads_)) * step.dot.k;
    } else if ((step.wgmmaWarps & schedule_.warps) != 0) {
      tally.matrix += products / speeds_.matrixProducts / step.rate;
      tally.sharedBytes += (step.dot.m + (step.elements / kGroupRows)) * step.dot.k * step.bytes;
    } else {
      const double own = std::max(kFragmentResults, step.elements / warps_);
      const double share = target_.wgmma.warps > 0 || target_.tensorMemory.columns > 0 ? speeds_.warpMatrixShare : 1;
      const double read = 2 * std::sqrt(own) * step.dot.k * step.bytes;
      tally.slots += (own * step.dot.k / kFragmentProducts / step.rate) + (read / target_.warpSize / kVectorBytes);
      tally.matrix += own * std::max<double>(warps_, 1) * step.dot.k / speeds_.matrixProducts / step.rate / share;
      tally.sharedBytes += warps_ * read;
    }
  }

  const Target& target_;
  const Speeds& speeds_;
  const Workload& workload_;
  const Schedule& schedule_;
  int32_t merge_;  // Beyond what the workload holds.
  double warps_;
  double threads_;
};

}  // namespace

std::string_view describe(Bottleneck bottleneck) {
  constexpr std::array<std::string_view, 7> kWords = {
      "the launch",       "starting thread blocks", "memory bandwidth", "issuing instructions",
      "the matrix units", "shared memory",          "latency"};
  return kWords[static_cast<size_t>(bottleneck)];
}

BlockCost CostModel::costOfBlock(const Workload& workload, const Schedule& schedule) const {
  return BlockPricer(target_, speeds_, workload, schedule).run();
}

Residency CostModel::residency(int32_t warps, int32_t registers, int64_t sharedBytes) const {
  const int32_t allotted = (std::max(registers, 1) + kRegisterStep - 1) / kRegisterStep * kRegisterStep;
  const int64_t memory = target_.maxSharedBytes + target_.reservedSharedBytes;
  const auto byMemory = static_cast<int32_t>(memory / (sharedBytes + target_.reservedSharedBytes + 1));
  Residency least = std::ranges::min(
      {Residency{speeds_.residentWarps / warps, "its warps"}, Residency{speeds_.residentBlocks, "its blocks"},
       Residency{speeds_.registers / (warps * target_.warpSize) / allotted, "registers"},
       Residency{byMemory, "shared memory"}},
      {}, &Residency::blocks);
  least.blocks = std::max(least.blocks, 1);
  return least;
}

Prediction CostModel::predict(const BlockCost& block, double programs) const {
  const double blocks = std::max(1.0, programs / block.programs);
  const double each = std::max(1.0, blocks / target_.multiprocessors);
  const double together = std::min<double>(each, block.resident);
  const double missed = blocks * block.bytes / speeds_.memoryBytesPerMicrosecond * speeds_.cyclesPerMicrosecond;
  const double memory = std::max(missed, each > 1 ? each * block.traffic / speeds_.memoryBytes : 0);
  // In the order of Bottleneck.
  const std::array<double, 7> times = {0,
                                       each * std::max(speeds_.blockStart, speeds_.warpStart * block.warps),
                                       memory,
                                       each * block.issue,
                                       each * block.matrix,
                                       each * block.shared,
                                       each * block.alone / together};
  // Times that overlap count for less than their sum. Few blocks overlap their work with their transfers less well.
  const double squares = std::inner_product(times.begin(), times.end(), times.begin(), 0.0);
  const double work = std::sqrt(std::max(0.0, squares - (memory * memory)));
  const double longest = std::ranges::max(times);
  const double apart = speeds_.exposedShare / together * std::min(work, memory);
  // A producer keeps a lone block's units fed, so its time alone already holds all that it asks of them.
  const bool isFed = block.hasProducer && together == 1;
  const double combined = isFed ? std::hypot(times.back(), missed) : std::sqrt(squares);
  const double busy = longest + (speeds_.contention * std::max(0.0, combined - longest)) + (isFed ? 0 : apart);
  const double tail = speeds_.tail * block.alone * (1 - (together / each));
  const auto busiest = std::max_element(times.begin(), times.end() - 1);
  const auto worst = *busiest >= (isFed ? kBusyShare : 1) * times.back()
                         ? static_cast<Bottleneck>(busiest - times.begin())
                         : Bottleneck::Latency;
  return {(speeds_.launch + busy + tail) / speeds_.cyclesPerMicrosecond,
          busy > speeds_.launch ? worst : Bottleneck::Launch, times[1] / (speeds_.launch + busy + tail)};
}

}  // namespace tk
