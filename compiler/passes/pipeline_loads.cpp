// Turns a loop's loads into asynchronous copies that run `stages - 1` iterations ahead, into a ring of buffers:
//
//   for i:                        start the copies of the first stages - 1 iterations
//     a = load(p(i))       =>     for i:
//     acc = dot(a, ...)             wait for the oldest copy, in every warp
//                                   start the copy of p(i + stages - 1), into the stage that was read last time
//                                   acc = dot(read(ring, stage), ...)
//
// A target without such copies gets the loop of prefetch_loads.cpp instead.

#include <algorithm>

#include "compiler/passes/delay_dot.h"
#include "compiler/passes/prefetch_loads.h"
#include "compiler/passes/run_ahead.h"

namespace tk {
namespace {

using namespace tile;

// Carries a plan out.
class Pipeliner {
 public:
  Pipeliner(Function& function, OpId loop, PipelinePlan plan)
      : function_(function),
        loop_(loop),
        plan_(std::move(plan)),
        bodyId_(function[loop].regions[0]),
        ahead_(function, loop, plan_.slice) {}

  // Appends the prologue, the loop and the final wait to `ops`.
  void run(std::vector<OpId>& ops) {
    const Loc loc = function_[loop_].loc;
    Inserter outside(function_, ops, loc);
    for (const OpId load : plan_.loads) {
      const Value loaded = function_[function_[load].results[0]];
      rings_.push_back(
          outside.make({.code = Opcode::SharedAlloc, .loc = function_[load].loc, .count = plan_.stages}, loaded.type));
      function_[rings_.back()].name = loaded.name;
    }
    RunAhead::State state = ahead_.first(outside);
    for (int32_t stage = 0; stage < lead(); ++stage) {
      state = startCopies(outside, state, outside.int32(stage), stage == 0);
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
    outside.add({.code = Opcode::CopyWait, .flag = true}, {});
    ops.insert(ops.end(), epilogue.begin(), epilogue.end());
  }

 private:
  bool delays() const { return plan_.delayedDot != OpId::None; }

  // Starts one iteration's copies and returns the next state. The first also zeroes the stage that a delayed dot reads
  // before there is a previous iteration.
  RunAhead::State startCopies(Inserter& at, const RunAhead::State& state, ValueId stage, bool isFirst = false) {
    const RunAhead::Iteration iteration = ahead_.enter(at, state);
    for (size_t i = 0; i < plan_.loads.size(); ++i) {
      const Op load = function_[plan_.loads[i]];
      const ValueId mask = ahead_.mask(at, plan_.loads[i], iteration);
      Op copy{.code = Opcode::CopyStart,
              .loc = load.loc,
              .operands = {rings_[i], stage, iteration.values(pointerOf(load)), mask},
              .memory = load.memory};
      at.add(copy, {});
      if (isFirst && delays() &&
          plan_.loads[i] == copiedLoad(function_, plan_, function_[plan_.delayedDot].operands[1])) {
        copy.operands[1] = at.int32(plan_.stages - 1);
        copy.operands[3] = at.constant(function_.type(mask), 0);
        at.add(copy, {});
      }
    }
    at.add({.code = Opcode::CopyCommit}, {});
    return ahead_.next(at, state, iteration);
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

  // Copies start in the shadow of the first group dot.
  ptrdiff_t positionOfCopies(const std::vector<OpId>& body) const {
    const auto dot =
        std::find_if(body.begin(), body.end(), [&](OpId id) { return function_[id].dotMode == DotMode::Group; });
    return dot == body.end() ? 0 : dot - body.begin() + 1;
  }

  void rewriteBody(const std::vector<ValueId>& state, ValueId readStage, ValueId writeStage) {
    std::vector<OpId> ops;
    Inserter inside(function_, ops, function_[loop_].loc);
    inside.add({.code = Opcode::CopyWait, .flag = true, .count = lead() - 1}, {});
    const std::vector<OpId> original = function_[bodyId_].ops;
    const auto copiesAt = original.begin() + positionOfCopies(original);
    ops.insert(ops.end(), original.begin(), copiesAt);

    if (plan_.waitsBeforeCopies) {
      inside.add({.code = Opcode::DotWait, .count = 1}, {});
      inside.add({.code = Opcode::Barrier}, {});
    }
    std::vector<ValueId> next = startCopies(inside, state, writeStage);
    for (const OpId dot : plan_.dotsInFlight) {
      function_[dot].dotMode = DotMode::GroupInFlight;
    }
    for (size_t i = 0; i < plan_.loads.size(); ++i) {
      Op& load = function_[plan_.loads[i]];
      load.code = Opcode::SharedRead;
      load.operands = {rings_[i], readStage};
    }
    ops.insert(ops.end(), copiesAt, original.end());

    if (!plan_.dotsInFlight.empty() && !plan_.waitsBeforeCopies) {
      inside.add({.code = Opcode::DotWait, .count = static_cast<int32_t>(plan_.dotsInFlight.size())}, {});
    }
    next.push_back(following(inside, readStage));
    next.push_back(lead() == plan_.stages - 1 ? readStage : following(inside, writeStage));
    Region& body = function_[bodyId_];
    body.ops = std::move(ops);
    body.yields.insert(body.yields.end(), next.begin(), next.end());
  }

  Function& function_;
  OpId loop_;
  PipelinePlan plan_;
  RegionId bodyId_;
  RunAhead ahead_;
  std::vector<ValueId> rings_;
};

// Returns whether the region holds a pipelined loop. Copy groups are counted, so such loops cannot nest.
bool pipelineIn(Compilation& compilation, const FactTable& facts, RegionId region) {
  Function& function = compilation.function;
  bool any = false;
  std::vector<OpId> ops;
  for (const OpId id : std::vector<OpId>(function[region].ops)) {
    bool nested = false;
    for (const RegionId inner : std::vector<RegionId>(function[id].regions)) {
      nested = pipelineIn(compilation, facts, inner) || nested;
    }
    PipelinePlan plan =
        function[id].code == Opcode::For && !nested ? planPipeline(compilation, facts, function[id]) : PipelinePlan{};
    const bool applies = plan.stages > 1 && !plan.loads.empty();
    compilation.stagesUsed = std::max(compilation.stagesUsed, applies ? plan.stages : 1);
    if (!applies) {
      ops.push_back(id);
    } else if (compilation.target.hasAsyncCopy) {
      Pipeliner(function, id, std::move(plan)).run(ops);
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
  if (compilation.producer != nullptr || compilation.isProducer) {
    return;
  }
  if (!compilation.target.hasMatrixLoad && !compilation.target.matrixInstructions.empty()) {
    markSummedDimensions(function);
  }
  const auto isLoop = [](const Op& op) { return op.code == Opcode::For; };
  if (std::any_of(function.ops.begin(), function.ops.end(), isLoop)) {
    pipelineIn(compilation, analyseAlignment(function), function.body);
  }
}

}  // namespace tk
