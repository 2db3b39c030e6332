// Splits a kernel into roles. Each follows the kernel's control flow and keeps only the operations that it has claimed,
// and a value that crosses from one role to another passes through a channel. So a role runs as far ahead as its
// channels have room, across loops and from one tile of a persistent kernel into the next. The warps that the kernel
// asked for do the rest, and no longer wait for one another:
//
//                          the role that claims the load         the kernel's own warps
//   for i:                 for i:                                for i:
//     a = load(p(i))  =>     s = acquire(channel)                  s = acquire(channel)
//     acc = dot(a, ...)      copy p(i) to stage s, and release     acc = dot(read(channel, s), ...)
//
// Their releases come later, once layouts have given each read its place. For a claimed dot, see sum_channels.h.

#include <algorithm>

#include "compiler/analysis/memory_effects.h"
#include "compiler/schedule/channel_plan.h"
#include "compiler/schedule/loop_over_programs.h"
#include "compiler/schedule/sum_channels.h"
#include "compiler/schedule/tma_loops.h"

namespace tk {
namespace {

using namespace tile;
using Kind = ChannelPlan::Buffer::Kind;

// Turns a copy of the whole kernel into one role's function. What the role no longer needs is left dead.
class Slicer {
 public:
  Slicer(Compilation& side, const ChannelPlan& plan, const std::vector<ValueId>& buffers)
      : side_(side), function_(side.function), role_(side.role.number), plan_(plan), buffers_(buffers) {}

  void run() {
    rewrite(function_, function_.body, [&](OpId id, std::vector<OpId>& ops) { slice(id, ops); });
    for (const ChannelPlan::Transfer& transfer : plan_.transfers) {
      const ChannelPlan::Buffer& buffer = plan_.buffers[transfer.buffer];
      if (buffer.kind == Kind::Sums && (buffer.filler == role_ || buffer.reader == role_)) {
        (buffer.filler == role_ ? fillSums : readSums)(function_, transfer.loop, transfer.access,
                                                       buffers_[transfer.buffer]);
      }
    }
    Inserter atEnd(function_, function_[function_.body].ops, function_.loc);
    for (size_t i = 0; i < buffers_.size(); ++i) {
      if (plan_.buffers[i].kind == Kind::Outgoing && plan_.buffers[i].filler == role_) {
        atEnd.add({.code = Opcode::TmaBoxWait, .operands = {buffers_[i]}}, {});
      }
    }
  }

 private:
  struct Sent {
    size_t buffer;
    const Box* box;
    OpId choice;
  };

  void slice(OpId id, std::vector<OpId>& ops) {
    const auto transfer = std::ranges::find(plan_.transfers, id, &ChannelPlan::Transfer::access);
    if (transfer != plan_.transfers.end() && function_[id].code != Opcode::Dot) {
      const ChannelPlan::Buffer& buffer = plan_.buffers[transfer->buffer];
      if (const std::optional<Box>& box = transfer->box; buffer.kind == Kind::Outgoing && box) {
        return buffer.filler == role_ ? send(*transfer, *box, ops) : void();
      }
      if (buffer.reader == role_) {
        return consume(*transfer, ops);
      }
      if (buffer.filler == role_) {
        produce(*transfer, ops);
      }
    }
    const Opcode code = function_[id].code;
    if (role_ == 0 || (!writesGlobalMemory(function_[id]) && code != Opcode::Assert && code != Opcode::Print)) {
      ops.push_back(id);
    }
  }

  void produce(const ChannelPlan::Transfer& transfer, std::vector<OpId>& ops) {
    const Op load = function_[transfer.access];
    const ValueId channel = buffers_[transfer.buffer];
    std::vector<OpId> byThreads;
    Inserter at(function_, byThreads, load.loc);
    const ValueId stage = at.make({.code = Opcode::Acquire, .operands = {channel}}, {});
    Op copy{.code = Opcode::CopyStart, .operands = {channel, stage, pointerOf(load)}, .memory = load.memory};
    if (maskOf(load) != ValueId::None) {
      copy.operands.push_back(maskOf(load));
    }
    at.add(std::move(copy), {});
    at.add({.code = Opcode::Release, .operands = {channel, stage}}, {});
    if (Substitution values; transfer.box) {
      const OpId acquire = function_.addOp(
          {.code = Opcode::Acquire, .loc = load.loc, .operands = {channel}, .isForTma = true}, {Type{}});
      copyBoxOrElse(side_, *transfer.box, values,
                    {.code = Opcode::TmaBoxLoad, .loc = load.loc, .operands = {channel, function_[acquire].results[0]}},
                    std::move(byThreads), ops);
      std::vector<OpId>& byBox = function_[function_[ops.back()].regions[0]].ops;
      byBox.insert(byBox.begin(), acquire);
    } else {
      ops.insert(ops.end(), byThreads.begin(), byThreads.end());
    }
  }

  // There the fence after a wait hides behind the dot in flight.
  bool accumulatesOnly(OpId loop) const {
    return std::ranges::count(function_[function_[loop].regions[0]].ops, Opcode::Dot,
                              [&](OpId id) { return function_[id].code; }) == 1;
  }

  // A loop's streams are all awaited together, since a wait among its dots takes a fence that holds them up.
  void consume(const ChannelPlan::Transfer& transfer, std::vector<OpId>& ops) {
    const ValueId channel = buffers_[transfer.buffer];
    Op wait{.code = Opcode::Acquire, .loc = function_[transfer.access].loc, .operands = {channel}};
    if (transfer.mayNotBeBox != ValueId::None && !accumulatesOnly(transfer.loop)) {
      wait.operands.push_back(transfer.mayNotBeBox);
    }
    const OpId acquire = function_.addOp(std::move(wait), {Type{}});
    const auto last =
        std::ranges::find(ops.rbegin(), ops.rend(), Opcode::Acquire, [&](OpId id) { return function_[id].code; });
    ops.insert(plan_.buffers[transfer.buffer].kind == Kind::Stream && last != ops.rend() ? last.base() : ops.end(),
               acquire);
    function_[transfer.access].code = Opcode::SharedRead;
    function_[transfer.access].operands = {channel, function_[acquire].results[0]};
    ops.push_back(transfer.access);
  }

  // Whether the box lies beside those of all stores before it, as the parts of one tile do. The first of those waited
  // for all earlier iterations. None if it cannot be told.
  ValueId liesApart(const ChannelPlan::Transfer& transfer, const Box& box, Inserter& at, const std::vector<OpId>& ops) {
    const Type& type = plan_.buffers[transfer.buffer].type;
    const ValueId width = at.constant({DType::U64}, elementCount(type.shape) / box.map.rows * byteWidth(type.element));
    ValueId apart = ValueId::None;
    for (const Sent& earlier : sent_) {
      if (std::ranges::count(ops, earlier.choice) == 0 || earlier.buffer != transfer.buffer ||
          earlier.box->map != box.map) {
        return ValueId::None;
      }
      const ValueId gap = at.binary(ScalarOp::Sub, box.offset, earlier.box->offset);
      const ValueId end = at.binary(ScalarOp::Max, gap, at.binary(ScalarOp::Add, gap, width));
      apart = at.narrowMask(apart, at.binary(ScalarOp::Ge, gap, width));
      apart = at.narrowMask(apart, at.binary(ScalarOp::Le, end, box.rowStride));
    }
    return apart == ValueId::None ? apart : at.narrowMask(apart, box.holds);
  }

  // Nothing orders two box stores, so one that may overlap an earlier one waits until that has finished.
  void send(const ChannelPlan::Transfer& transfer, const Box& box, std::vector<OpId>& ops) {
    const Op store = function_[transfer.access];
    const ValueId buffer = buffers_[transfer.buffer];
    ops.insert(ops.end(), box.ops.begin(), box.ops.end());
    Inserter at(function_, ops, store.loc);
    const ValueId apart = liesApart(transfer, box, at, ops);
    const std::vector<RegionId> waits = {function_.addRegion(), function_.addRegion()};
    for (const RegionId side : waits) {
      Inserter(function_, function_[side].ops, store.loc)
          .add({.code = Opcode::TmaBoxWait, .operands = {buffer}, .untilFinished = side == waits[1]}, {});
    }
    at.add({.code = Opcode::If,
            .operands = {apart != ValueId::None ? apart : at.constant({DType::I1}, 0)},
            .regions = waits},
           {});
    const ValueId stage = at.int32(0);
    at.add({.code = Opcode::SharedWrite, .operands = {buffer, stage, store.operands[1]}, .isForTma = true}, {});

    std::vector<OpId> byThreads;
    Inserter instead(function_, byThreads, store.loc);
    const ValueId value =
        instead.make({.code = Opcode::SharedRead, .operands = {buffer, stage}}, plan_.buffers[transfer.buffer].type);
    function_[transfer.access].operands[1] = value;
    byThreads.push_back(transfer.access);
    instead.add({.code = Opcode::TmaBoxFence}, {});
    Substitution values;
    copyBoxOrElse(side_, box, values, {.code = Opcode::TmaBoxStore, .loc = store.loc, .operands = {buffer, stage}},
                  std::move(byThreads), ops);
    sent_.push_back({transfer.buffer, &box, ops.back()});
  }

  Compilation& side_;
  Function& function_;
  int32_t role_;
  const ChannelPlan& plan_;
  const std::vector<ValueId>& buffers_;
  std::vector<Sent> sent_;
};

// A role may start on any of them at once, so they all come first.
std::vector<ValueId> allocateBuffers(Function& function, const ChannelPlan& plan) {
  std::vector<OpId> ops;
  std::vector<ValueId> buffers;
  for (const ChannelPlan::Buffer& buffer : plan.buffers) {
    const Op access = function[buffer.firstAccess];
    const bool isForSums = buffer.kind == Kind::Sums;
    Op alloc = {.code = Opcode::SharedAlloc, .isChannel = buffer.kind != Kind::Outgoing, .inTensorMemory = isForSums};
    alloc.stages = buffer.kind == Kind::Stream ? plan.stages : isForSums ? plan.sumStages : 1;
    alloc.dims.assign(isForSums ? 0 : 1, buffer.fastest);
    buffers.push_back(Inserter(function, ops, access.loc).make(std::move(alloc), buffer.type));
    function[buffers.back()].name = function[access.results.empty() ? access.operands[1] : access.results[0]].name;
  }
  std::vector<OpId>& body = function[function.body].ops;
  body.insert(body.begin(), ops.begin(), ops.end());
  return buffers;
}

// Whether all that the addresses and the control flow depend on is cheap, and safe to read early.
bool canRunAhead(const Function& role, const Function& whole) {
  std::optional<FactTable> facts;  // Few roles have loads of their own.
  std::optional<MemoryEffects> effects;
  const auto mayReadEarly = [&](const Op& load) {
    return !(effects ? *effects : effects.emplace(whole, facts.emplace(analyseAlignment(whole)), whole.body))
                .mayWrite(pointerOf(load));
  };
  bool can = true;
  walk(role, role.body, [&](OpId id) {
    const Op& op = role[id];
    can = can && op.code != Opcode::Dot && op.code != Opcode::Reduce && op.code != Opcode::Scan &&
          op.code != Opcode::Gather && (op.code != Opcode::InlineAsm || isGridDependency(op)) &&
          (op.code != Opcode::Load || mayReadEarly(op));
  });
  return can;
}

bool split(Compilation& compilation, ChannelPlan& plan) {
  decideBoxesEarly(compilation.function, plan);
  const std::vector<ValueId> buffers = allocateBuffers(compilation.function, plan);
  std::vector<std::shared_ptr<Compilation>> partitions;
  for (const WarpRole* role : plan.roles) {
    const auto number = static_cast<int32_t>(partitions.size()) + 1;
    Compilation& side = *partitions.emplace_back(std::make_shared<Compilation>(compilation));
    side.counts.warpBits = log2Floor(role->warps);
    side.role = {std::string(role->name), number, plan.registers.roles[number]};
    side.tensorMaps = number > 1 ? partitions[number - 2]->tensorMaps : compilation.tensorMaps;
    Slicer(side, plan, buffers).run();
    removeDeadCode(side);
    if (!canRunAhead(side.function, compilation.function)) {
      explainNoProducer(compilation, "addresses or conditions depend on work that cannot run ahead");
      return false;
    }
    addLoopForms(side.function, plan, number);
  }
  compilation.tensorMaps = partitions.back()->tensorMaps;
  compilation.partitions = std::move(partitions);
  compilation.role = {"consumer", 0, plan.registers.roles[0]};
  Slicer(compilation, plan, buffers).run();
  removeDeadCode(compilation);  // So that an iteration that is peeled holds no addresses.
  for (size_t i = 0; i < buffers.size(); ++i) {
    if (const ChannelPlan::Buffer& buffer = plan.buffers[i]; buffer.filler != buffer.reader) {
      compilation.channels.push_back({buffers[i], buffer.filler, buffer.reader});
    }
  }
  std::ranges::for_each(compilation.partitions, [&](const auto& side) { side->channels = compilation.channels; });
  compilation.entryRegisters = plan.registers.entry;
  compilation.programsThatFit = plan.registers.programs;
  compilation.stagesUsed = plan.stages;
  return true;
}

// A product whose programs each fill a multiprocessor is made persistent. With more dots that measures no faster.
bool splitPersistent(Compilation& compilation, const ChannelPlan& plain) {
  constexpr int32_t kEnoughStages = 3;
  const auto isBox = [](const ChannelPlan::Transfer& transfer) { return transfer.box.has_value(); };
  const size_t dots = findOps(compilation.function, Opcode::Dot).size();
  const bool pays = dots == 1 && plain.registers.programs == 1 && std::ranges::any_of(plain.transfers, isBox);
  const bool isWanted = compilation.schedule.persistent < 0 ? pays : compilation.schedule.persistent > 0;
  if (!compilation.mayChangeGrid || !isWanted || !canLoopOverPrograms(compilation.function)) {
    return false;
  }
  Compilation persistent = compilation;
  loopOverPrograms(persistent.function);
  std::optional<ChannelPlan> plan = planChannels(persistent);
  if (!plan || plan->stages < std::min(plain.stages, kEnoughStages) || !split(persistent, *plan)) {
    return false;
  }
  compilation.function = std::move(persistent.function);
  compilation.role = persistent.role;
  compilation.partitions = std::move(persistent.partitions);
  compilation.channels = std::move(persistent.channels);
  compilation.tensorMaps = std::move(persistent.tensorMaps);
  compilation.entryRegisters = persistent.entryRegisters;
  compilation.programsThatFit = persistent.programsThatFit;
  compilation.stagesUsed = persistent.stagesUsed;
  compilation.isPersistent = true;
  return true;
}

}  // namespace

void specialiseWarps(Compilation& compilation) {
  std::optional<ChannelPlan> plan = planChannels(compilation);
  if (!plan) {
    return;
  }
  if (!splitPersistent(compilation, *plan)) {
    split(compilation, *plan);
  }
}

}  // namespace tk
