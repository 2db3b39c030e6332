#include "compiler/schedule/loop_schedule.h"

#include <algorithm>
#include <iterator>

#include "compiler/support/text.h"

namespace tk {
namespace {

using namespace tile;

// A dot in flight holds a stage. With only one left for copies to run ahead in, their latency shows. A producer takes
// the stage as soon as it is free, and so needs one fewer.
constexpr int kFewestStagesInFlight = 4;
constexpr int kFewestStagesWithLateReads = 3;  // The last iteration's, this one's and the next.
// Short iterations need every stage for copies, which is worth a second barrier.
constexpr int64_t kMostResultsOfShortIteration = 128 * 64;
constexpr int64_t kEnoughPrograms = 4;          // On one multiprocessor; registers seldom allow more.
constexpr int64_t kMostBytesBesideDots = 2048;  // Larger tiles would take stages from the operands.

class Scheduler {
 public:
  Scheduler(Compilation& compilation, const LoopSite& site)
      : compilation_(compilation), function_(compilation.function), site_(site) {}

  LoopSchedule run() {
    schedule_.stages = std::min(loop().stages > 0 ? loop().stages : compilation_.stages, compilation_.stageLimit);
    if (site_.mayLoadEarly && schedule_.stages > 1) {
      chooseTransport();
    }
    const std::vector<Buffered> buffered = findBuffered();
    schedule_.slots = orderLoop(compilation_, loop(), buffered);
    if (!isShifted()) {
      const auto lasts = [&](OpId read) {
        const auto found = std::ranges::find(buffered, read, &Buffered::read);
        return found != buffered.end() && found->mayBeReadTwice;
      };
      std::ranges::copy_if(body().ops, std::back_inserter(schedule_.dotsInFlight),
                           [&](OpId id) { return canStayInFlight(function_, site_, function_[id], lasts); });
    }
    if (schedule_.transport != nullptr) {
      shareOutStages();
      placeStart();
    }
    return std::move(schedule_);
  }

 private:
  // A transport may add to the function, which moves these.
  const Op& loop() const { return function_[site_.loop]; }
  const Region& body() const { return function_[loop().regions[0]]; }

  bool isShifted() const { return std::ranges::any_of(schedule_.slots, &Slot::isLate); }
  bool isWgmmaDot(OpId id) const { return function_[id].dotMode == DotMode::Wgmma; }
  int64_t stagesThatFit() const { return compilation_.target.maxSharedBytes / schedule_.transfer.bytes; }

  void chooseTransport() {
    for (const auto offer : kTransports) {
      std::unique_ptr<Transport> transport = offer(compilation_, site_);
      if (transport == nullptr) {
        continue;
      }
      Transfer transfer = chooseLoads(*transport);
      if (transport->accepts(transfer)) {
        std::ranges::copy(transfer.remarks, std::back_inserter(compilation_.remarks));
        schedule_.transport = transfer.loads.empty() ? nullptr : std::move(transport);
        schedule_.transfer = std::move(transfer);
        break;
      }
    }
    if (schedule_.transport != nullptr && schedule_.transport->isAsynchronous() && stagesThatFit() < schedule_.stages) {
      const auto fitting = static_cast<int32_t>(std::max<int64_t>(1, stagesThatFit()));
      compilation_.remark(loop().loc,
                          concat("using ", fitting, " of the ", schedule_.stages, " stages asked for: each takes ",
                                 schedule_.transfer.bytes, " bytes of shared memory, and ", compilation_.target.name,
                                 " has ", compilation_.target.maxSharedBytes));
      schedule_.stages = fitting;
      schedule_.transport = fitting > 1 ? std::move(schedule_.transport) : nullptr;
    }
  }

  Transfer chooseLoads(const Transport& transport) const {
    const LoopSlicer slicer(function_, site_.facts, loop());
    Transfer transfer{.slice = slicer.empty()};
    const auto countOf = [&](Opcode code) {
      return std::ranges::count(body().ops, code, [&](OpId id) { return function_[id].code; });
    };
    // A loop that only chains dots hides a small load behind them, and gains more from TMA, which needs whole matrices.
    const bool waitsForSmallLoads =
        countOf(Opcode::Dot) == 1 || (countOf(Opcode::Dot) > 1 && countOf(Opcode::Store) > 0);
    for (const OpId id : body().ops) {
      const Op& load = function_[id];
      if (load.code != Opcode::Load || !gainsFrom(transport, load, waitsForSmallLoads)) {
        continue;
      }
      std::string_view obstacle = transport.obstacle(load, transfer.bytes);
      if (obstacle.empty() && !slicer.mayRunEarly(load)) {
        obstacle = "the loop writes or synchronises memory that it may read";
      }
      if (obstacle.empty() && !slicer.extend(transfer.slice, load)) {
        obstacle = "its address depends on work of the loop that cannot run ahead";
      }
      if (obstacle.empty()) {
        transfer.loads.push_back(id);
        transfer.bytes += bytesOf(function_.type(load.results[0]));
      } else {
        transfer.remarks.push_back(
            {DiagnosticKind::Remark, load.loc, concat("this load is not pipelined: ", obstacle)});
      }
    }
    return transfer;
  }

  // The loads that feed a dot, and the small ones beside them, such as scales. If the loop asks for stages, all that
  // can be copied.
  bool gainsFrom(const Transport& transport, const Op& load, bool waitsForSmallLoads) const {
    const DotInput input = site_.inputs[load.results[0]];
    const Type& type = function_.type(load.results[0]);
    if (input == DotInput::Direct || !transport.isAsynchronous()) {
      return input == DotInput::Direct;
    }
    if (loop().stages > 1 && elementCount(type.shape) >= compilation_.target.warpSize) {
      return true;
    }
    const bool helps =
        bytesOf(type) <= kMostBytesBesideDots ? waitsForSmallLoads && !type.isScalar() : input == DotInput::Indirect;
    return helps && transport.obstacle(load, 0).empty();
  }

  // In the rings that are planned, or in a producer's channels.
  std::vector<Buffered> findBuffered() const {
    std::vector<Buffered> buffered;
    if (schedule_.transport != nullptr && schedule_.transport->isAsynchronous()) {
      const bool canWait = kFewestStagesWithLateReads <= std::min<int64_t>(compilation_.stageLimit, stagesThatFit());
      std::ranges::for_each(schedule_.transfer.loads, [&](OpId load) { buffered.push_back({load, canWait, canWait}); });
    }
    for (const OpId id : body().ops) {
      if (const Op& read = function_[id]; read.code == Opcode::SharedRead) {
        const int32_t stages = function_.definedBy(read.operands[0], Opcode::SharedAlloc)->stages;
        buffered.push_back({id, stages > 1, stages >= kFewestStagesWithLateReads});
      }
    }
    return buffered;
  }

  // Between the tiles that are under way and those that are being read.
  void shareOutStages() {
    LoopSchedule& s = schedule_;
    if (!s.transport->isAsynchronous()) {
      s.stages = s.lead = 1;
      return;
    }
    if (isShifted()) {
      s.stages = std::max(s.stages, kFewestStagesWithLateReads);
    } else if (!s.dotsInFlight.empty() && canAffordAnotherStage()) {
      ++s.stages;
    } else if (s.dotsInFlight.size() == 1 && s.stages + 1 >= kFewestStagesInFlight) {
      const Shape& shape = function_.type(function_[s.dotsInFlight[0]].results[0]).shape;
      s.waitsBeforeStart = elementCount(shape) <= kMostResultsOfShortIteration &&
                           std::ranges::count_if(body().ops, [&](OpId id) { return isWgmmaDot(id); }) == 1;
    }
    if (s.stages < kFewestStagesInFlight && !s.waitsBeforeStart) {
      s.dotsInFlight.clear();
    }
    s.lead = s.stages - (isShifted() || (!s.dotsInFlight.empty() && !s.waitsBeforeStart) ? 2 : 1);
  }

  // Dots in flight get a stage of their own where that does not keep another program off the multiprocessor.
  bool canAffordAnotherStage() const {
    const int32_t stages = schedule_.stages;
    return stages + 1 >= kFewestStagesInFlight && stages < compilation_.stageLimit &&
           stagesThatFit() / (stages + 1) >= std::min(stagesThatFit() / stages, kEnoughPrograms);
  }

  // Loads start in the shadow of the first wgmma dot, if they can. Issuing a second would stall the warps first.
  void placeStart() {
    const auto dot = std::ranges::find_if(schedule_.slots, [&](const Slot& slot) { return isWgmmaDot(slot.op); });
    const Transport& transport = *schedule_.transport;
    if (dot != schedule_.slots.end() && transport.isAsynchronous() && !transport.branches()) {
      schedule_.startAt = dot - schedule_.slots.begin() + 1;
    }
  }

  Compilation& compilation_;
  const Function& function_;
  const LoopSite& site_;
  LoopSchedule schedule_;
};

}  // namespace

bool onlyAccumulates(const Function& function, RegionId body, const ValueTable<int>& uses, const Op& dot) {
  const std::vector<ValueId>& yields = function[body].yields;
  const auto yielded = std::ranges::find(yields, dot.results[0]);
  return yielded != yields.end() && function[body].arguments[1 + (yielded - yields.begin())] == dot.operands[2] &&
         uses[dot.results[0]] == 1 && uses[dot.operands[2]] == 1;
}

bool canStayInFlight(const Function& function, const LoopSite& site, const Op& dot,
                     const std::function<bool(OpId)>& isBuffered) {
  return dot.dotMode == DotMode::Wgmma && isBuffered(sourceOfOperand(function, dot.operands[0])) &&
         isBuffered(sourceOfOperand(function, dot.operands[1])) &&
         onlyAccumulates(function, function[site.loop].regions[0], site.uses, dot);
}

LoopSchedule scheduleLoop(Compilation& compilation, const LoopSite& site) { return Scheduler(compilation, site).run(); }

}  // namespace tk
