// Turns a loop's loads into asynchronous copies that run `stages - 1` iterations ahead, into a ring of buffers:
//
//   for i:                        start the copies of the first stages - 1 iterations
//     a = load(p(i))       =>     for i:
//     acc = dot(a, ...)             wait for the oldest copy, in every warp
//                                   start the copy of p(i + stages - 1), into the stage that was read last time
//                                   acc = dot(read(ring, stage), ...)
//
// The addresses come from a second copy of the loop's index arithmetic, with its own carried values.

#include <algorithm>

#include "compiler/passes/alignment.h"
#include "compiler/passes/editing.h"
#include "compiler/passes/passes.h"
#include "compiler/support/text.h"

namespace tk {
namespace {

using namespace tile;

constexpr int kSmallestCopyBytes = 4;

// The part of a loop's body that computes some addresses.
struct Slice {
  std::vector<bool> ops;      // By position in the body.
  std::vector<bool> carried;  // By position among the carried values.
};

struct Plan {
  std::vector<OpId> loads;
  Slice slice;
  int32_t stages = 1;
};

// Decides what to pipeline in one loop.
class Planner {
 public:
  Planner(Compilation& compilation, const FactTable& facts, const Op& loop)
      : compilation_(compilation),
        function_(compilation.function),
        facts_(facts),
        loop_(loop),
        body_(function_[loop.regions[0]]) {
    for (size_t position = 0; position < body_.ops.size(); ++position) {
      for (const ValueId result : function_[body_.ops[position]].results) {
        positions_.at(result) = static_cast<int>(position);
      }
    }
    walk(function_, loop.regions[0], [&](OpId id) {
      if (hasEffects(function_[id])) {
        effects_.push_back(&function_[id]);
      }
    });
  }

  Plan plan() {
    Plan plan{.slice = {std::vector<bool>(body_.ops.size()), std::vector<bool>(loop_.results.size())},
              .stages = std::min(loop_.count > 0 ? loop_.count : compilation_.stages, compilation_.stageLimit)};
    int64_t stageBytes = 0;
    for (const OpId id : plan.stages > 1 ? candidates() : std::vector<OpId>{}) {
      const Op& load = function_[id];
      Slice slice = plan.slice;
      std::string_view obstacle = copyObstacle(load);
      if (obstacle.empty() && !extend(slice, load)) {
        obstacle = "its address depends on work of the loop that cannot run ahead";
      }
      if (!obstacle.empty()) {
        compilation_.remark(load.loc, concat("this load is not pipelined: ", obstacle));
        continue;
      }
      plan.slice = std::move(slice);
      plan.loads.push_back(id);
      const Type& type = function_.type(load.results[0]);
      stageBytes += elementCount(type.shape) * byteWidth(type.element);
    }
    if (stageBytes * plan.stages > compilation_.target.maxSharedBytes) {
      const auto fitting = static_cast<int32_t>(std::max<int64_t>(1, compilation_.target.maxSharedBytes / stageBytes));
      compilation_.remark(
          loop_.loc, concat("using ", fitting, " of the ", plan.stages, " stages asked for: each takes ", stageBytes,
                            " bytes of shared memory, and ", compilation_.target.name, " has ",
                            compilation_.target.maxSharedBytes));
      plan.stages = fitting;
    }
    return plan;
  }

 private:
  // The loads of the body itself that feed a dot, or all of its tile loads if the loop asks for stages.
  std::vector<OpId> candidates() const {
    ValueTable<uint8_t> feedsDot;
    std::vector<OpId> all;
    walk(function_, loop_.regions[0], [&](OpId id) { all.push_back(id); });
    std::vector<OpId> loads;
    for (auto id = all.rbegin(); id != all.rend(); ++id) {
      const Op& op = function_[*id];
      const bool wanted = op.results.size() == 1 && feedsDot[op.results[0]] != 0;
      if (op.code == Opcode::Dot) {
        feedsDot.at(op.operands[0]) = 1;
        feedsDot.at(op.operands[1]) = 1;
      } else if (wanted && isPure(op) && op.code != Opcode::Broadcast && op.code != Opcode::Splat) {
        for (const ValueId operand : op.operands) {
          feedsDot.at(operand) = 1;
        }
      } else if (op.code == Opcode::Load && positions_[op.results[0]] >= 0 &&
                 (wanted || (loop_.count > 1 && fillsWarp(op)))) {
        loads.push_back(*id);
      }
    }
    std::reverse(loads.begin(), loads.end());
    return loads;
  }

  bool fillsWarp(const Op& load) const {
    return elementCount(function_.type(load.results[0]).shape) >= compilation_.target.warpSize;
  }

  bool mayRunEarly(const Op& load) const {
    return std::none_of(effects_.begin(), effects_.end(), [&](const Op* effect) {
      if (effect->code == Opcode::Store ||
          (effect->code == Opcode::Atomic && effect->memory.order == MemoryOrder::Relaxed)) {
        return facts_[pointerOf(*effect)].mayAlias(facts_[pointerOf(load)]);
      }
      return effect->code != Opcode::Assume && effect->code != Opcode::Assert;
    });
  }

  std::string_view copyObstacle(const Op& load) const {
    if (load.operands.size() == 3 && constantBits(function_, load.operands[2]) != Bits{0}) {
      return "an asynchronous copy can fill masked elements only with zero";
    }
    if (accessPattern(function_, facts_, load).vectorBytes() < kSmallestCopyBytes) {
      return "its elements are not known to lie in aligned runs of 4 bytes or more with one mask value";
    }
    return mayRunEarly(load) ? "" : "the loop writes or synchronises memory that it may read";
  }

  // Adds what the operands of `load` depend on. Returns whether all of that can run ahead.
  bool extend(Slice& slice, const Op& load) const {
    std::vector<ValueId> work = load.operands;
    while (!work.empty()) {
      const ValueId value = work.back();
      work.pop_back();
      const auto argument = std::find(body_.arguments.begin() + 1, body_.arguments.end(), value);
      if (argument != body_.arguments.end()) {
        const auto position = static_cast<size_t>(argument - body_.arguments.begin() - 1);
        if (!slice.carried[position]) {
          slice.carried[position] = true;
          work.push_back(body_.yields[position]);
        }
      } else if (const int position = positions_[value]; position >= 0 && !slice.ops[position]) {
        const Op& op = function_[body_.ops[position]];
        if (op.code == Opcode::Load ? !mayRunEarly(op) : !isPure(op) || op.code == Opcode::Dot) {
          return false;
        }
        slice.ops[position] = true;
        work.insert(work.end(), op.operands.begin(), op.operands.end());
      }
    }
    return true;
  }

  Compilation& compilation_;
  const Function& function_;
  const FactTable& facts_;
  const Op& loop_;
  const Region& body_;
  ValueTable<int> positions_{-1};
  std::vector<const Op*> effects_;
};

// Carries a plan out.
class Pipeliner {
 public:
  Pipeliner(Function& function, OpId loop, Plan plan)
      : function_(function),
        loop_(loop),
        plan_(std::move(plan)),
        bodyId_(function[loop].regions[0]),
        body_(function[bodyId_]) {}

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
    std::vector<ValueId> state = initialState(outside);
    for (int32_t stage = 0; stage < plan_.stages - 1; ++stage) {
      state = startCopies(outside, state, outside.int32(stage));
    }
    for (ValueId& value : state) {
      value = addCarried(function_, loop_, value);
    }
    const ValueId readStage = addCarried(function_, loop_, outside.int32(0));
    const ValueId writeStage = addCarried(function_, loop_, outside.int32(plan_.stages - 1));
    rewriteBody(state, readStage, writeStage);
    ops.push_back(loop_);
    outside.add({.code = Opcode::CopyWait, .flag = true}, {});
  }

 private:
  // The state that runs ahead: the distance to the end of the range, the index, and the slice's carried values.
  // The distance is unsigned and stops at zero, so that looking past the end can never wrap round into the range.
  std::vector<ValueId> initialState(Inserter& at) {
    const std::vector<ValueId> operands = function_[loop_].operands;
    const ValueId start = operands[0];
    const ValueId stop = operands[1];
    const ValueId step = operands[2];
    const Type type = function_.type(start);
    const DType distanceType = bitWidth(type.element) == 64 ? DType::U64 : DType::U32;
    const ValueId zero = at.constant(type, 0);
    const ValueId rising = at.binary(ScalarOp::Gt, step, zero);
    const ValueId low = at.select(rising, start, stop);
    const ValueId high = at.binary(ScalarOp::Max, low, at.select(rising, stop, start));
    stride_ = at.convert(at.select(rising, step, at.binary(ScalarOp::Sub, zero, step)), distanceType);
    const ValueId wideHigh = at.convert(high, distanceType);
    const ValueId distance = at.binary(ScalarOp::Sub, wideHigh, at.convert(low, distanceType));
    const ValueId moves = at.binary(ScalarOp::Ne, step, zero);
    std::vector<ValueId> state = {at.select(moves, distance, at.constant({distanceType}, 0)), start};
    for (size_t i = 0; i < plan_.slice.carried.size(); ++i) {
      if (plan_.slice.carried[i]) {
        state.push_back(operands[3 + i]);
      }
    }
    return state;
  }

  ValueId maskInRange(Inserter& at, const Op& load, const Substitution& ahead, ValueId inRange) {
    const ValueId mask = maskOf(load) == ValueId::None ? ValueId::None : ahead(maskOf(load));
    return at.narrowMask(mask, at.splat(inRange, Shape(function_.type(pointerOf(load)).shape)));
  }

  void cloneSlice(Inserter& at, Substitution& ahead, ValueId inRange) {
    for (size_t position = 0; position < body_.ops.size(); ++position) {
      if (!plan_.slice.ops[position]) {
        continue;
      }
      const OpId id = body_.ops[position];
      const ValueId mask =
          function_[id].code == Opcode::Load ? maskInRange(at, Op(function_[id]), ahead, inRange) : ValueId::None;
      std::vector<ValueId>& operands = function_[at.clone(id, ahead)].operands;
      if (mask != ValueId::None) {
        operands.resize(std::max<size_t>(operands.size(), 2));
        operands[1] = mask;
      }
    }
  }

  // Starts one iteration's copies and returns the next state.
  std::vector<ValueId> startCopies(Inserter& at, const std::vector<ValueId>& state, ValueId stage) {
    Substitution ahead;
    ahead.set(body_.arguments[0], state[1]);
    for (size_t i = 0, next = 2; i < plan_.slice.carried.size(); ++i) {
      if (plan_.slice.carried[i]) {
        ahead.set(body_.arguments[1 + i], state[next++]);
      }
    }
    const ValueId inRange = at.binary(ScalarOp::Ne, state[0], at.constant(function_.type(state[0]), 0));
    cloneSlice(at, ahead, inRange);
    for (size_t i = 0; i < plan_.loads.size(); ++i) {
      const Op load = function_[plan_.loads[i]];
      const ValueId mask = maskInRange(at, load, ahead, inRange);
      at.add({.code = Opcode::CopyStart,
              .loc = load.loc,
              .operands = {rings_[i], stage, ahead(pointerOf(load)), mask},
              .memory = load.memory},
             {});
    }
    at.add({.code = Opcode::CopyCommit}, {});

    std::vector<ValueId> next = {at.binary(ScalarOp::Sub, at.binary(ScalarOp::Max, state[0], stride_), stride_),
                                 at.binary(ScalarOp::Add, state[1], function_[loop_].operands[2])};
    for (size_t i = 0; i < plan_.slice.carried.size(); ++i) {
      if (plan_.slice.carried[i]) {
        next.push_back(ahead(body_.yields[i]));
      }
    }
    return next;
  }

  void rewriteBody(const std::vector<ValueId>& state, ValueId readStage, ValueId writeStage) {
    std::vector<OpId> ops;
    Inserter inside(function_, ops, function_[loop_].loc);
    inside.add({.code = Opcode::CopyWait, .flag = true, .count = plan_.stages - 2}, {});
    std::vector<ValueId> next = startCopies(inside, state, writeStage);
    for (size_t i = 0; i < plan_.loads.size(); ++i) {
      Op& load = function_[plan_.loads[i]];
      load.code = Opcode::SharedRead;
      load.operands = {rings_[i], readStage};
    }
    ops.insert(ops.end(), body_.ops.begin(), body_.ops.end());

    const ValueId following = inside.binary(ScalarOp::Add, readStage, inside.int32(1));
    const ValueId wraps = inside.binary(ScalarOp::Eq, following, inside.int32(plan_.stages));
    next.push_back(inside.select(wraps, inside.int32(0), following));
    next.push_back(readStage);
    Region& body = function_[bodyId_];
    body.ops = std::move(ops);
    body.yields.insert(body.yields.end(), next.begin(), next.end());
  }

  Function& function_;
  OpId loop_;
  Plan plan_;
  RegionId bodyId_;
  Region body_;  // As it was.
  std::vector<ValueId> rings_;
  ValueId stride_ = ValueId::None;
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
    Plan plan = function[id].code == Opcode::For && !nested ? Planner(compilation, facts, function[id]).plan() : Plan{};
    const bool applies = plan.stages > 1 && !plan.loads.empty();
    if (applies) {
      compilation.stagesUsed = std::max(compilation.stagesUsed, plan.stages);
      Pipeliner(function, id, std::move(plan)).run(ops);
    } else {
      ops.push_back(id);
    }
    any = any || nested || applies;
  }
  function[region].ops = std::move(ops);
  return any;
}

}  // namespace

void pipelineLoads(Compilation& compilation) {
  const Function& function = compilation.function;
  const auto isLoop = [](const Op& op) { return op.code == Opcode::For; };
  if (compilation.target.hasAsyncCopy && std::any_of(function.ops.begin(), function.ops.end(), isLoop)) {
    pipelineIn(compilation, analyseAlignment(function), function.body);
  }
}

}  // namespace tk
