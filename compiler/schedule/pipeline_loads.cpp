// Turns a loop's loads into asynchronous copies that run `stages - 1` iterations ahead, into a ring of buffers:
//
//   for i:                        start the copies of the first stages - 1 iterations
//     a = load(p(i))       =>     for i:
//     acc = dot(a, ...)             wait for the oldest copy, in every warp
//                                   start the copy of p(i + stages - 1), into the stage that was read last time
//                                   acc = dot(read(ring, stage), ...)
//
// In a loop of several wgmma dots, where the warps have no instructions to spare, tiles go by TMA if they
// can. A target without such copies gets the loop of prefetch_loads.cpp instead.

#include <algorithm>
#include <array>

#include "compiler/schedule/delay_dot.h"
#include "compiler/schedule/prefetch_loads.h"
#include "compiler/schedule/run_ahead.h"
#include "compiler/schedule/tma_loops.h"

namespace tk {
namespace {

using namespace tile;

// For each thread. Below it, a box takes as many instructions as the thread's own copies, unless those have masks.
constexpr int64_t kFewestBoxedBytes = 256;

struct BoxedLoad {
  Box box;
  int fastest;
};

// One for each of the plan's loads, or none at all. The loop must run only once, so that its mbarriers start afresh.
std::vector<BoxedLoad> findBoxes(Compilation& compilation, const FactTable& facts, OpId loop,
                                 const PipelinePlan& plan) {
  Function& function = compilation.function;
  const auto isWgmmaDot = [&](OpId id) { return function[id].dotMode == DotMode::Wgmma; };
  if (!compilation.mayUseTensorMaps || !plan.dotsInFlight.empty() ||
      std::ranges::count_if(function[function[loop].regions[0]].ops, isWgmmaDot) < 2) {
    return {};
  }
  std::vector<BoxedLoad> boxes;
  for (const OpId load : plan.loads) {
    const int fastest = accessPattern(function, facts, function[load]).fastest;
    std::optional<Box> box = findBox(function, facts, load, fastest);
    if (!box || !isUndisturbed(function, facts, pointerOf(function[load]))) {
      return {};
    }
    boxes.push_back({std::move(*box), fastest});
  }
  return boxes;
}

int64_t stageBytes(const Function& function, const PipelinePlan& plan) {
  int64_t bytes = 0;
  for (const OpId load : plan.loads) {
    bytes += bytesOf(function.type(function[load].results[0]));
  }
  return bytes;
}

// Carries a plan out.
class Pipeliner {
 public:
  Pipeliner(Compilation& compilation, OpId loop, PipelinePlan plan, std::vector<BoxedLoad> boxes, ValueId always)
      : compilation_(compilation),
        function_(compilation.function),
        boxes_(std::move(boxes)),
        always_(always),
        loop_(loop),
        plan_(std::move(plan)),
        bodyId_(function_[loop].regions[0]),
        ahead_(function_, loop, plan_.slice) {}

  // Appends the prologue, the loop and the final wait to `ops`.
  void run(std::vector<OpId>& ops) {
    const Loc loc = function_[loop_].loc;
    Inserter outside(function_, ops, loc);
    for (const OpId load : plan_.loads) {
      const Value loaded = function_[function_[load].results[0]];
      Op alloc{.code = Opcode::SharedAlloc,
               .loc = function_[load].loc,
               .isChannel = !boxes_.empty(),
               .stages = plan_.stages};
      if (alloc.isChannel) {
        alloc.dims = {boxes_[rings_.size()].fastest};
      }
      rings_.push_back(outside.make(std::move(alloc), loaded.type));
      function_[rings_.back()].name = loaded.name;
    }
    if (always_ != ValueId::None) {
      notAlways_ = outside.binary(ScalarOp::Xor, always_, outside.constant({DType::I1}, 1));
    }
    RunAhead::State state = ahead_.first(outside);
    for (int32_t stage = 0; stage < lead(); ++stage) {
      state = startCopies(ops, state, outside.int32(stage), stage == 0);
    }
    if (always_ != ValueId::None && delays()) {
      outside.add({.code = Opcode::CopyWait, .pending = lead() - 1}, {});  // For the stage of zeros.
    }
    for (ValueId& value : state) {
      value = addCarried(function_, loop_, value);
    }
    const ValueId readStage = addCarried(function_, loop_, outside.int32(0));
    const ValueId writeStage = addCarried(function_, loop_, outside.int32(lead()));
    rewriteBody(state, readStage, writeStage);
    std::vector<OpId> epilogue;
    if (delays()) {
      const ValueId lastStage = addCarried(function_, loop_, outside.int32(plan_.stages - 1));
      function_[bodyId_].yields.push_back(readStage);
      Inserter after(function_, epilogue, loc);
      delayDot(function_, loop_, plan_, lastStage, outside, after);
      after.add({.code = Opcode::Barrier}, {});  // An outer loop may fill the rings again.
    }
    ops.push_back(loop_);
    if (!plan_.dotsInFlight.empty()) {
      outside.add({.code = Opcode::DotWait}, {});
    }
    outside.add({.code = Opcode::CopyWait, .forAllWarps = true}, {});
    ops.insert(ops.end(), epilogue.begin(), epilogue.end());
  }

 private:
  bool delays() const { return plan_.delayedDot != OpId::None; }

  // Starts one iteration's copies and returns the next state. The first also zeroes the stage that a delayed dot reads
  // before there is a previous iteration.
  RunAhead::State startCopies(std::vector<OpId>& ops, const RunAhead::State& state, ValueId stage,
                              bool isFirst = false) {
    Inserter at(function_, ops, function_[loop_].loc);
    RunAhead::Iteration iteration = ahead_.enter(at, state);
    std::vector<Op> copies;
    for (size_t i = 0; i < plan_.loads.size(); ++i) {
      const Op load = function_[plan_.loads[i]];
      const ValueId mask = ahead_.mask(at, plan_.loads[i], iteration);
      copies.push_back({.code = Opcode::CopyStart,
                        .loc = load.loc,
                        .operands = {rings_[i], stage, iteration.values(pointerOf(load)), mask},
                        .memory = load.memory});
    }
    if (boxes_.empty()) {
      std::ranges::for_each(copies, [&](const Op& copy) { at.add(copy, {}); });
    } else if (always_ == ValueId::None) {
      startBoxes(at, copies, iteration, false);
    } else {
      std::array<std::vector<OpId>, 2> sides;
      for (const bool isKnown : {true, false}) {
        Inserter side(function_, sides[isKnown ? 0 : 1], function_[loop_].loc);
        startBoxes(side, copies, iteration, isKnown);
      }
      function_[at.branch(always_, std::move(sides[0]), std::move(sides[1]))].elseIsRare = true;
    }
    for (size_t i = 0; isFirst && delays() && i < copies.size(); ++i) {
      if (Op zeros = copies[i];
          plan_.loads[i] == copiedLoad(function_, plan_, function_[plan_.delayedDot].operands[1])) {
        zeros.operands[1] = at.int32(plan_.stages - 1);
        zeros.operands[3] = at.constant(function_.type(zeros.operands[3]), 0);
        at.add(zeros, {});
      }
    }
    at.add({.code = Opcode::CopyCommit}, {});
    return ahead_.next(at, state, iteration);
  }

  // Past the end of the loop nothing starts, since nothing would wait for it.
  void startBoxes(Inserter& at, const std::vector<Op>& copies, RunAhead::Iteration& iteration, bool isKnown) {
    std::vector<OpId> inRange;
    for (size_t i = 0; i < copies.size(); ++i) {
      const Op& copy = copies[i];
      const std::vector<ValueId> place = {copy.operands[0], copy.operands[1]};
      Box box = boxes_[i].box;
      std::vector<OpId> byThreads;
      if (isKnown) {
        box.holds = at.constant({DType::I1}, 1);
      } else {
        Inserter instead(function_, byThreads, copy.loc);
        instead.add(copy, {});
        instead.add({.code = Opcode::Release, .operands = place}, {});
      }
      copyBoxOrElse(compilation_, box, iteration.values,
                    {.code = Opcode::TmaBoxLoad, .loc = copy.loc, .operands = place}, std::move(byThreads), inRange);
    }
    at.branch(iteration.inRange, std::move(inRange), {});
  }

  // How many iterations ahead the copies run. A dot in flight or delayed still needs the last iteration's stage.
  int32_t lead() const {
    return plan_.stages - ((plan_.dotsInFlight.empty() || plan_.waitsBeforeCopies) && !delays() ? 1 : 2);
  }

  ValueId following(Inserter& at, ValueId stage) const {
    const ValueId next = at.binary(ScalarOp::Add, stage, at.int32(1));
    const ValueId wraps = at.binary(ScalarOp::Eq, next, at.int32(plan_.stages));
    return at.select(wraps, at.int32(0), next);
  }

  // Copies start in the shadow of the first wgmma dot, unless they branch, which no dot may run past.
  ptrdiff_t positionOfCopies(const std::vector<OpId>& body) const {
    const auto dot =
        std::find_if(body.begin(), body.end(), [&](OpId id) { return function_[id].dotMode == DotMode::Wgmma; });
    return dot == body.end() || !boxes_.empty() ? 0 : dot - body.begin() + 1;
  }

  void rewriteBody(const std::vector<ValueId>& state, ValueId readStage, ValueId writeStage) {
    std::vector<OpId> ops;
    Inserter inside(function_, ops, function_[loop_].loc);
    Op wait{.code = Opcode::CopyWait, .forAllWarps = true, .pending = lead() - 1};
    wait.operands.resize(always_ == ValueId::None ? 0 : 1, notAlways_);
    inside.add(std::move(wait), {});
    const std::vector<OpId> original = function_[bodyId_].ops;
    const auto copiesAt = original.begin() + positionOfCopies(original);
    ops.insert(ops.end(), original.begin(), copiesAt);

    if (plan_.waitsBeforeCopies) {
      inside.add({.code = Opcode::DotWait, .pending = 1}, {});
      inside.add({.code = Opcode::Barrier}, {});
    }
    std::vector<ValueId> next = startCopies(ops, state, writeStage);
    for (const OpId dot : plan_.dotsInFlight) {
      function_[dot].dotMode = DotMode::WgmmaInFlight;
    }
    for (size_t i = 0; i < plan_.loads.size(); ++i) {
      Op& load = function_[plan_.loads[i]];
      load.code = Opcode::SharedRead;
      load.operands = {rings_[i], readStage};
      if (!boxes_.empty()) {
        inside.make({.code = Opcode::Acquire, .operands = {rings_[i]}}, {});
      }
    }
    ops.insert(ops.end(), copiesAt, original.end());

    if (!plan_.dotsInFlight.empty() && !plan_.waitsBeforeCopies) {
      inside.add({.code = Opcode::DotWait, .pending = static_cast<int32_t>(plan_.dotsInFlight.size())}, {});
    }
    next.push_back(following(inside, readStage));
    next.push_back(lead() == plan_.stages - 1 ? readStage : following(inside, writeStage));
    Region& body = function_[bodyId_];
    body.ops = std::move(ops);
    body.yields.insert(body.yields.end(), next.begin(), next.end());
  }

  Compilation& compilation_;
  Function& function_;
  std::vector<BoxedLoad> boxes_;
  ValueId always_;  // Whether every tile is a box, if that can be told before the loop.
  ValueId notAlways_ = ValueId::None;
  OpId loop_;
  PipelinePlan plan_;
  RegionId bodyId_;
  RunAhead ahead_;
  std::vector<ValueId> rings_;
};

// A copy fills with zeros, so in a loop that asks for stages any other filling is selected afterwards.
void fillAfterLoading(Function& function, OpId loop) {
  std::vector<OpId> ops;
  for (const OpId id : std::vector<OpId>(function[function[loop].regions[0]].ops)) {
    ops.push_back(id);
    const Op load = function[id];
    if (load.code == Opcode::Load && fillingOf(function, load) != ValueId::None) {
      const ValueId loaded = function.addValue(Type(function.type(load.results[0])));
      function[loaded].definition = id;
      function[loaded].name = function[load.results[0]].name;
      function[id].results = {loaded};
      function[id].operands.pop_back();
      Inserter(function, ops, load.loc)
          .define(load.results[0], {.code = Opcode::Elementwise,
                                    .operands = {load.operands[1], loaded, load.operands[2]},
                                    .scalarOp = ScalarOp::Select});
    }
  }
  function[function[loop].regions[0]].ops = std::move(ops);
}

// Returns whether the region holds a pipelined loop. Copy groups are counted, so such loops cannot nest.
bool pipelineIn(Compilation& compilation, const FactTable& facts, RegionId region, bool mayUseBoxes) {
  Function& function = compilation.function;
  bool any = false;
  std::vector<OpId> ops;
  for (const OpId id : std::vector<OpId>(function[region].ops)) {
    bool nested = false;
    for (const RegionId inner : std::vector<RegionId>(function[id].regions)) {
      nested = pipelineIn(compilation, facts, inner, mayUseBoxes && function[id].code == Opcode::If) || nested;
    }
    PipelinePlan plan =
        function[id].code == Opcode::For && !nested ? planPipeline(compilation, facts, function[id]) : PipelinePlan{};
    const bool applies = plan.stages > 1 && !plan.loads.empty();
    compilation.stagesUsed = std::max(compilation.stagesUsed, applies ? plan.stages : 1);
    if (!applies) {
      ops.push_back(id);
    } else if (!plan.throughRegisters) {
      std::vector<BoxedLoad> boxes = mayUseBoxes ? findBoxes(compilation, facts, id, plan) : std::vector<BoxedLoad>();
      std::vector<const Box*> tested(boxes.size());
      std::ranges::transform(boxes, tested.begin(), [](const BoxedLoad& load) { return &load.box; });
      Inserter before(function, ops, function[id].loc);
      const ValueId always = areAlwaysBoxes(function, id, tested, before);
      const auto isMasked = [&](OpId load) { return maskOf(function[load]) != ValueId::None; };
      const bool savesMasks = always != ValueId::None && std::ranges::any_of(plan.loads, isMasked);
      if (!savesMasks && stageBytes(function, plan) < kFewestBoxedBytes * compilation.counts.threads()) {
        boxes.clear();
      }
      Pipeliner(compilation, id, std::move(plan), boxes, boxes.empty() ? ValueId::None : always).run(ops);
    } else {
      prefetchLoads(function, id, plan, ops);
    }
    any = any || nested || applies;
  }
  function[region].ops = std::move(ops);
  return any;
}

}  // namespace

void pipelineLoads(Compilation& compilation) {
  Function& function = compilation.function;
  if (!compilation.channels.empty()) {
    return;
  }
  if (!compilation.target.hasMatrixLoad && !compilation.target.matrixInstructions.empty()) {
    markSummedDimensions(function);
  }
  const std::vector<OpId> loops = findOps(function, Opcode::For);
  for (const OpId loop : loops) {
    if (compilation.target.hasAsyncCopy && function[loop].stages > 1) {
      fillAfterLoading(function, loop);
    }
  }
  if (!loops.empty()) {
    pipelineIn(compilation, analyseAlignment(function), function.body,
               compilation.target.wgmma.warps > 0 && !ordersMemory(function));
  }
}

}  // namespace tk
