// Channels between roles, and the copies of boxes.
//
// Each stage has two mbarriers. "Filled" counts one arrival for each thread of the role that fills it, and "free" one
// for each warp of the role that reads it, or for each thread where threads read it, since compute-sanitizer lets no
// lane speak for another. Each role keeps its next stage, and the parity of the phase that it then waits for.
//
// Only the filler's first warp attends to boxes, and arrives for all. The others wait for nothing until they have a
// tile to copy, and then first for that warp, since they may be many phases ahead.
//
// Where the tensor cores fill or read a stage, they arrive themselves, by a tcgen05.commit of the one warp that has
// started them.
//
// A role that fills a channel for itself needs only "filled", and that only for boxes: barriers and CopyWait order the
// rest.

#include "compiler/layout/tensor_memory_layouts.h"
#include "compiler/layout/wgmma_layouts.h"
#include "compiler/lower/dispatcher.h"
#include "compiler/lower/lowering.h"

namespace tk::lower {
namespace {

using thread::Opcode;

constexpr int32_t kMbarrierBytes = 8;

int32_t stagesOf(const Lowering& lowering, tile::ValueId buffer) {
  return lowering.function.definedBy(buffer, tile::Opcode::SharedAlloc)->stages;
}

bool holdsSums(const Lowering& lowering, tile::ValueId buffer) {
  return lowering.function.definedBy(buffer, tile::Opcode::SharedAlloc)->inTensorMemory;
}

bool joinsRoles(const Channel& channel) { return channel.filler != channel.reader; }

bool fillsForAnother(const Lowering& lowering, tile::ValueId buffer) {
  return lowering.channels[buffer].reader != lowering.role.number;
}

Reg filledMbarrier(Lowering& lowering, tile::ValueId buffer, Reg stage) {
  thread::Builder& builder = lowering.builder;
  const Reg mbarriers = sharedAddress(lowering, lowering.channels[buffer].mbarriers);
  return builder.binary(ScalarOp::Add, mbarriers, builder.binary(ScalarOp::Mul, stage, Bits{kMbarrierBytes}));
}

Reg freeMbarrier(Lowering& lowering, tile::ValueId buffer, Reg stage) {
  return filledMbarrier(lowering, buffer,
                        lowering.builder.binary(ScalarOp::Add, stage, static_cast<Bits>(stagesOf(lowering, buffer))));
}

Reg isFirstLane(Lowering& lowering) { return lowering.threadBitsAre(lowering.target.warpSize - 1, 0); }

// One copy for each panel, and for each box of rows within it.
void copyBoxes(Lowering& lowering, const tile::Op& op, Opcode code, Reg base, Reg mbarrier) {
  thread::Builder& builder = lowering.builder;
  const TensorMap& map = lowering.tensorMaps[op.tensorMap];
  const tile::Type& type = lowering.function.type(op.operands[0]);
  const auto rowBytes = static_cast<int32_t>(tile::elementCount(type.shape) / map.rows) * byteWidth(type.element);
  const Reg offset = lowering[op.operands[2]][0];
  const Reg along = builder.binary(ScalarOp::And, builder.convert(offset, DType::U64, DType::U32), kTensorMapStep - 1);
  const Reg steps =
      builder.convert(builder.binary(ScalarOp::Shr, offset, Bits{kTensorMapStepBits}), DType::U64, DType::U32);
  for (int32_t column = 0; column < rowBytes; column += map.boxBytes) {
    for (int32_t row = 0; row < map.rows; row += map.boxRows) {
      const auto [address, constant] = builder.splitOffset(base);
      Regs operands = {address, builder.binary(ScalarOp::Add, along, static_cast<Bits>(column)), builder.constant(row),
                       steps};
      if (mbarrier != Reg::None) {
        operands.push_back(mbarrier);
      }
      builder.emit({.code = code,
                    .index = op.tensorMap,
                    .offset = static_cast<int32_t>(constant) + (column * map.rows) + (row * map.boxBytes)},
                   operands);
    }
  }
}

void lowerAcquire(Lowering& lowering, const tile::Op& op) {
  thread::Builder& builder = lowering.builder;
  const tile::ValueId buffer = op.operands[0];
  const Channel& channel = lowering.channels[buffer];
  const Reg stage = stagesOf(lowering, buffer) > 1 ? currentValue(builder, channel.stage) : builder.constant(0);
  const Reg parity = currentValue(builder, channel.parity);
  const bool fills = fillsForAnother(lowering, buffer);
  const auto wait = [&] {
    emitOnMbarrier(lowering, {.code = Opcode::MbarrierWait},
                   fills ? freeMbarrier(lowering, buffer, stage) : filledMbarrier(lowering, buffer, stage), parity);
  };
  if (op.isForTma) {
    inFirstWarps(lowering, 1, wait);
  } else {
    if (fills && channel.takesBoxes) {
      builder.emit({.code = Opcode::Barrier});
    }
    wait();
  }
  if (!fills && joinsRoles(channel) && lowering.placement.viewed[buffer] != 0) {
    builder.emit(
        {.code = Opcode::PublishShared, .guard = op.operands.size() == 1 ? Reg::None : lowering[op.operands[1]][0]});
  }
  if (!fills && holdsSums(lowering, buffer)) {
    builder.emit({.code = Opcode::TensorFence, .flag = true});
  }
  const Reg wraps = builder.binary(ScalarOp::Eq, stage, static_cast<Bits>(stagesOf(lowering, buffer) - 1));
  const Reg next = builder.binary(ScalarOp::Add, stage, Bits{1});
  const Reg flipped = builder.binary(ScalarOp::Xor, parity, Bits{1});
  const Reg nextStage = builder.select(wraps, builder.constant(0), next);
  builder.assign(std::array{channel.stage, channel.parity}, {nextStage, builder.select(wraps, flipped, parity)});
  lowering[op.results[0]] = {stage};
}

void lowerRelease(Lowering& lowering, const tile::Op& op) {
  thread::Builder& builder = lowering.builder;
  const Reg stage = lowering[op.operands[1]][0];
  const Channel& channel = lowering.channels[op.operands[0]];
  if (fillsForAnother(lowering, op.operands[0])) {
    const Reg filled = filledMbarrier(lowering, op.operands[0], stage);
    if (!channel.isFilledByStores) {
      const Opcode code = holdsSums(lowering, op.operands[0]) ? Opcode::TensorCommit : Opcode::MbarrierAfterCopies;
      return emitOnMbarrier(lowering, {.code = code}, filled);
    }
    builder.emit({.code = Opcode::PublishShared});
    return emitOnMbarrier(lowering, {.code = Opcode::MbarrierArrive, .index = 1}, filled);
  }
  if (channel.isReadByTensorCores) {
    return emitOnMbarrier(lowering, {.code = Opcode::TensorCommit}, freeMbarrier(lowering, op.operands[0], stage));
  }
  if (holdsSums(lowering, op.operands[0])) {
    builder.emit({.code = Opcode::TensorFence});
  }
  if (!joinsRoles(channel)) {
    const Reg isFirstThread = lowering.threadBitsAre(static_cast<Index>(lowering.threads - 1), 0);
    return emitOnMbarrier(lowering, {.code = Opcode::MbarrierArrive, .guard = isFirstThread, .index = 1},
                          filledMbarrier(lowering, op.operands[0], stage));
  }
  if (lowering.tensor.stagesInFlight[op.operands[1]] != 0) {
    // The tensor cores arrive for the warp that started them.
    const Reg mbarrier = freeMbarrier(lowering, op.operands[0], stage);
    inFirstWarps(lowering, 1, [&] { emitOnMbarrier(lowering, {.code = Opcode::TensorCommit}, mbarrier); });
    const Reg isLater = builder.binary(ScalarOp::Ne, builder.special(thread::Special::ThreadId), Bits{0});
    const Reg guard = builder.binary(ScalarOp::And, isFirstLane(lowering), isLater);
    return emitOnMbarrier(lowering, {.code = Opcode::MbarrierArrive, .guard = guard, .index = 1}, mbarrier);
  }
  if (channel.isReadByThreads && channel.takesBoxes) {
    builder.emit({.code = Opcode::PublishShared});  // TMA must not overtake those reads.
  }
  if (op.mayBeNone) {
    announceBuffer(lowering, op.operands[0], false);  // A dot in flight has read on, past any barrier since its start.
  }
  const Reg zero = builder.constant(0);
  const Reg isHeld = op.mayBeNone ? builder.binary(ScalarOp::Ge, DType::I32, stage, zero) : builder.constant(1, 1);
  const Reg guard = channel.isReadByThreads ? isHeld : builder.binary(ScalarOp::And, isFirstLane(lowering), isHeld);
  emitOnMbarrier(lowering, {.code = Opcode::MbarrierArrive, .guard = guard, .index = 1},
                 freeMbarrier(lowering, op.operands[0], stage));
}

void lowerTmaBoxLoad(Lowering& lowering, const tile::Op& op) {
  const tile::Type& type = lowering.function.type(op.operands[0]);
  const Reg mbarrier = filledMbarrier(lowering, op.operands[0], lowering[op.operands[1]][0]);
  const auto bytes = static_cast<int32_t>(bytesOf(type));
  const Reg base = stageAddress(lowering, op, true);
  inFirstWarps(lowering, 1, [&] {
    emitOnMbarrier(lowering, {.code = Opcode::MbarrierExpect, .index = bytes}, mbarrier);
    copyBoxes(lowering, op, Opcode::TmaBoxLoad, base, mbarrier);
    if (fillsForAnother(lowering, op.operands[0])) {
      emitOnMbarrier(lowering, {.code = Opcode::MbarrierArrive, .flag = true, .index = lowering.threads - 1}, mbarrier);
    }
  });
}

void lowerTmaBoxStore(Lowering& lowering, const tile::Op& op) {
  const Reg base = stageAddress(lowering, op, false);
  inFirstWarps(lowering, 1, [&] { copyBoxes(lowering, op, Opcode::TmaBoxStore, base, Reg::None); });
}

// What the mbarriers of a channel's stages count. Without readers it has none for "free".
struct Arrivals {
  tile::ValueId buffer;
  int32_t fillers;
  int32_t readers = 0;
};

// The caller adds a barrier.
void initialiseMbarriers(Lowering& lowering, const std::vector<Arrivals>& channels) {
  thread::Builder& builder = lowering.builder;
  const int32_t done = builder.newLabel();
  builder.branch(done, builder.binary(ScalarOp::Ne, builder.special(thread::Special::ThreadId), Bits{0}));
  builder.openBlock(false);
  for (const auto& [buffer, fillers, readers] : channels) {
    const int32_t stages = stagesOf(lowering, buffer);
    const int32_t count = readers > 0 ? 2 * stages : stages;
    lowering.channels.at(buffer).mbarriers = lowering.shared.allocate(int64_t{count} * kMbarrierBytes, false);
    lowering.shared.blocks.back().name = "mbarriers";
    for (int32_t i = 0; i < count; ++i) {
      emitOnMbarrier(lowering, {.code = Opcode::MbarrierInit, .index = i < stages ? fillers : readers},
                     filledMbarrier(lowering, buffer, builder.constant(i)));
    }
  }
  builder.label(done);
  builder.closeBlock();
  builder.emit({.code = Opcode::PublishShared});  // TMA reaches mbarriers, and memory that has had other uses.
}

bool isUsedBy(const Lowering& role, tile::ValueId buffer, tile::Opcode code) {
  return std::ranges::any_of(findOps(role.function, code),
                             [&](tile::OpId id) { return role.function[id].operands[0] == buffer; });
}

// Before the roles part. All channels lie in the shared memory of the kernel's own warps.
void openChannels(std::span<Lowering> roles, const std::vector<ChannelEnds>& channels) {
  Lowering& own = roles[0];
  std::vector<Arrivals> arrivals;
  int32_t columns = 0;
  for (const auto& [buffer, filler, reader] : channels) {
    const tile::Op& alloc = *own.function.definedBy(buffer, tile::Opcode::SharedAlloc);
    own.shared.beginStep(alloc.loc);
    Channel& channel = own.channels.at(buffer);
    channel = {.filler = filler,
               .reader = reader,
               .takesBoxes = isUsedBy(roles[filler], buffer, tile::Opcode::TmaBoxLoad),
               .isReadByThreads = isUsedBy(roles[reader], buffer, tile::Opcode::SharedRead),
               .isReadByTensorCores = !findOps(roles[reader].function, tile::Opcode::TensorMma).empty()};
    arrivals.push_back({buffer, alloc.inTensorMemory ? 1 : roles[filler].threads,
                        roles[reader].threads / (channel.isReadByThreads ? 1 : own.target.warpSize)});
    if (alloc.inTensorMemory) {
      roles[filler].tensor.columns.at(buffer) = roles[reader].tensor.columns.at(buffer) = columns;
      columns +=
          alloc.stages * static_cast<int32_t>(tile::elementCount(own.function.type(buffer).shape) / kTensorLanes);
      ++own.tensor.openChannels;
    } else {
      allocateBuffer(own, alloc);
    }
    if (channel.isReadByTensorCores && alloc.stages > 1) {
      own.tensor.factors.push_back(buffer);
    }
  }
  initialiseMbarriers(own, arrivals);
  if (columns > 0) {
    allocateTensorChannels(roles, columns);
  } else {
    own.builder.emit({.code = Opcode::BarrierAll});
  }
  for (Lowering& role : roles.subspan(1)) {
    role.channels = own.channels;
    role.bufferOffsets = own.bufferOffsets;
  }
}

// No warp may end before the work that it has started.
void lowerRole(Lowering& role, const std::vector<ChannelEnds>& channels) {
  lowerKernel(role);
  const auto fills = [&](bool sums) {
    return std::ranges::any_of(channels, [&](const ChannelEnds& ends) {
      return ends.filler == role.role.number && holdsSums(role, ends.buffer) == sums;
    });
  };
  if (fills(false)) {
    role.builder.emit({.code = Opcode::CopyCommit});
    role.builder.emit({.code = Opcode::CopyWait});
  }
  if (fills(true)) {
    finishTensorWork(role);
  }
}

}  // namespace

void emitOnMbarrier(Lowering& lowering, thread::Instr instr, Reg mbarrier, Reg parity) {
  const auto [address, offset] = lowering.builder.splitOffset(mbarrier);
  instr.offset = static_cast<int32_t>(offset);
  const std::array operands = {address, parity};
  lowering.builder.emit(instr, std::span(operands).first(parity == Reg::None ? 1 : 2));
}

void inFirstWarps(Lowering& lowering, int32_t count, const std::function<void()>& body) {
  thread::Builder& builder = lowering.builder;
  const auto warps = static_cast<Bits>(lowering.threads / lowering.target.warpSize);
  const Reg warp = builder.binary(ScalarOp::And, lowering.numberOfWarps(1), warps - 1);
  const int32_t done = builder.newLabel();
  builder.branch(done, builder.binary(ScalarOp::Ge, warp, static_cast<Bits>(count)));
  builder.openBlock(false);
  body();
  builder.label(done);
  builder.closeBlock();
}

Reg newVariable(thread::Builder& builder, Reg initial) {
  const Regs variable = {builder.fresh(32, thread::Register::Kind::Variable)};
  builder.assign(variable, {initial});
  return variable[0];
}

Reg currentValue(thread::Builder& builder, Reg variable) {
  return builder.emit({.code = Opcode::Move}, {&variable, 1}, 1)[0];
}

void lowerRoles(std::span<Lowering> roles, const Compilation& compilation, thread::Program& program) {
  Dispatcher dispatcher(roles, program, compilation.function.loc);
  openChannels(roles, compilation.channels);
  dispatcher.run(Dispatcher::Order::OwnLast, [&](Lowering& role) { lowerRole(role, compilation.channels); }, [] {});
}

// A new mbarrier counts as having just completed a phase of parity 1, so every stage starts free.
void enterChannel(Lowering& lowering, const tile::Op& alloc) {
  thread::Builder& builder = lowering.builder;
  if (!joinsRoles(lowering.channels[alloc.results[0]])) {
    allocateBuffer(lowering, alloc);
    lowering.hasViewedRing = true;
    builder.emit({.code = Opcode::Barrier, .flag = true});  // The mbarriers may take the place of something in use.
    initialiseMbarriers(lowering, {{alloc.results[0], 1}});
    builder.emit({.code = Opcode::Barrier, .flag = true});
  }
  Channel& channel = lowering.channels.at(alloc.results[0]);
  channel.stage = newVariable(builder, builder.constant(0));
  channel.parity = newVariable(builder, builder.constant(fillsForAnother(lowering, alloc.results[0]) ? 1 : 0));
}

// The last sums come after every read of a stream of factors.
void releaseBuffer(Lowering& lowering, tile::ValueId buffer) {
  if (!holdsSums(lowering, buffer)) {
    lowering.shared.release(lowering.bufferOffsets[buffer]);
  } else if (--lowering.tensor.openChannels == 0) {
    for (const tile::ValueId factor : lowering.tensor.factors) {
      announceBuffer(lowering, factor, false);
      lowering.shared.release(lowering.bufferOffsets[factor]);
    }
  }
}

void lowerChannelOp(Lowering& lowering, const tile::Op& op) {
  switch (op.code) {
    case tile::Opcode::Acquire:
      return lowerAcquire(lowering, op);
    case tile::Opcode::Release:
      return lowerRelease(lowering, op);
    case tile::Opcode::TmaBoxLoad:
      return lowerTmaBoxLoad(lowering, op);
    case tile::Opcode::TmaBoxStore:
      return lowerTmaBoxStore(lowering, op);
    default:
      lowering.builder.emit({.code = Opcode::TmaBoxWait, .flag = op.untilFinished});
      return announceBuffer(lowering, op.operands[0], false);  // The others learn of it at a barrier.
  }
}

}  // namespace tk::lower
