// Carries a LoopSchedule out. With a ring of buffers:
//
//   for i:                        start the loads of the first `lead` iterations
//     a = load(p(i))       =>     for i:
//     acc = dot(a, ...)             wait for the oldest, in every warp
//                                   start p(i + lead), into a stage that nothing reads any more
//                                   acc = dot(read(ring, stage), ...)

#include <algorithm>

#include "compiler/schedule/loop_schedule.h"

namespace tk {
namespace {

using namespace tile;

class Expander {
 public:
  Expander(Function& function, OpId loop, LoopSchedule schedule)
      : function_(function),
        loop_(loop),
        body_(function[loop].regions[0]),
        loc_(function[loop].loc),
        schedule_(std::move(schedule)),
        transport_(schedule_.transport.get()),
        loads_(schedule_.transfer.loads) {}

  void run(std::vector<OpId>& ops) {
    Inserter outside(function_, ops, loc_);
    if (transport_ != nullptr) {
      loadEarly(outside);
    }
    for (const OpId dot : schedule_.dotsInFlight) {
      function_[dot].dotMode = DotMode::WgmmaInFlight;
    }
    if (!schedule_.dotsInFlight.empty() && !schedule_.waitsBeforeStart) {
      insertAt(schedule_.slots.size(), [&](Inserter& at) { awaitLastDots(at); });
    }
    shiftStages(function_, loop_, std::move(schedule_.slots), [&](Inserter& at) { drain(at); }, ops);
  }

 private:
  // A buffer's memory is free for others once the last operation that names it has run.
  void drain(Inserter& after) const {
    if (!schedule_.dotsInFlight.empty()) {
      after.add({.code = Opcode::DotWait}, {});
    }
    if (transport_ != nullptr) {
      transport_->close(after);
    }
  }

  void insertAt(size_t position, const std::function<void(Inserter&)>& add) {
    std::vector<OpId> ops;
    Inserter at(function_, ops, loc_);
    add(at);
    std::vector<Slot> slots(ops.size());
    std::ranges::transform(ops, slots.begin(), [](OpId id) { return Slot{id}; });
    schedule_.slots.insert(schedule_.slots.begin() + static_cast<ptrdiff_t>(position), slots.begin(), slots.end());
  }

  void awaitLastDots(Inserter& at) const {
    at.add({.code = Opcode::DotWait, .pending = static_cast<int32_t>(schedule_.dotsInFlight.size())}, {});
  }

  void allocate(Inserter& before) {
    for (const OpId load : loads_) {
      const Value loaded = function_[function_[load].results[0]];
      const Op alloc{.code = Opcode::SharedAlloc, .loc = function_[load].loc, .stages = schedule_.stages};
      buffers_.push_back(before.make(transport_->describeBuffer(alloc, buffers_.size()), loaded.type));
      function_[buffers_.back()].name = loaded.name;
    }
  }

  // A stage that the loop carries round its ring.
  ValueId carryStage(Inserter& before, int32_t first) {
    const ValueId initial = before.int32(first % schedule_.stages);
    return schedule_.stages > 1 ? addCarried(function_, loop_, initial) : initial;
  }

  ValueId following(Inserter& at, ValueId stage) const {
    const ValueId next = at.binary(ScalarOp::Add, stage, at.int32(1));
    const ValueId wraps = at.binary(ScalarOp::Eq, next, at.int32(schedule_.stages));
    return at.select(wraps, at.int32(0), next);
  }

  void loadEarly(Inserter& before) {
    RunAhead ahead(function_, loop_, schedule_.transfer.slice);
    transport_->open(before);
    allocate(before);
    RunAhead::State state = ahead.first(before);
    for (int32_t stage = 0; stage < schedule_.lead; ++stage) {
      const Transport::Destination to = {loads_, buffers_, before.int32(stage)};
      transport_->start(before, ahead, state, to, false);
      transport_->land(before, to);
    }
    for (ValueId& value : state) {
      value = addCarried(function_, loop_, value);
    }
    const ValueId readStage = carryStage(before, 0);
    const Transport::Destination to = {loads_, buffers_, carryStage(before, schedule_.lead)};

    insertAt(schedule_.startAt, [&](Inserter& at) {
      if (schedule_.waitsBeforeStart) {
        awaitLastDots(at);
        at.add({.code = Opcode::Barrier}, {});
      }
      transport_->start(at, ahead, state, to, true);
      transport_->acquire(at, buffers_);
    });
    insertAt(0, [&](Inserter& at) { transport_->await(at, schedule_.lead - 1); });
    insertAt(schedule_.slots.size(), [&](Inserter& at) {
      transport_->land(at, to);
      if (schedule_.stages > 1) {
        state.push_back(following(at, readStage));
        state.push_back(schedule_.lead == schedule_.stages - 1 ? readStage : following(at, to.stage));
      }
    });
    std::ranges::copy(state, std::back_inserter(function_[body_].yields));
    for (size_t i = 0; i < loads_.size(); ++i) {
      function_[loads_[i]].code = Opcode::SharedRead;
      function_[loads_[i]].operands = {buffers_[i], readStage};
    }
  }

  Function& function_;
  OpId loop_;
  RegionId body_;
  Loc loc_;
  LoopSchedule schedule_;
  Transport* transport_;
  const std::vector<OpId>& loads_;
  std::vector<ValueId> buffers_;
};

}  // namespace

void expandLoop(Function& function, OpId loop, LoopSchedule schedule, std::vector<OpId>& ops) {
  Expander(function, loop, std::move(schedule)).run(ops);
}

}  // namespace tk
