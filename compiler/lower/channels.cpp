// Channels between producer and consumer warps, and the copies of boxes.
//
// Each stage has two signals. "Filled" counts one arrival for each producer thread, and "free" one for each consumer
// warp. Each side keeps its next stage, and the parity of the phase that it then waits for.

#include "compiler/layout/group_layouts.h"
#include "compiler/lower/lowering.h"

namespace tk::lower {
namespace {

using thread::Opcode;

constexpr int32_t kSignalBytes = 8;
constexpr int32_t kTurnSignals = 2;  // They come first.

int32_t stagesOf(const Lowering& lowering, tile::ValueId buffer) {
  return lowering.function.definedBy(buffer, tile::Opcode::SharedAlloc)->count;
}

Reg signalAddress(Lowering& lowering, int32_t first, Reg number) {
  thread::Builder& builder = lowering.builder;
  const Reg signals = sharedAddress(lowering, lowering.signalsOffset + (first * kSignalBytes));
  return builder.binary(ScalarOp::Add, signals, builder.binary(ScalarOp::Mul, number, Bits{kSignalBytes}));
}

Reg filledSignal(Lowering& lowering, tile::ValueId buffer, Reg stage) {
  return signalAddress(lowering, lowering.channels[buffer].firstSignal, stage);
}

Reg freeSignal(Lowering& lowering, tile::ValueId buffer, Reg stage) {
  return signalAddress(lowering, lowering.channels[buffer].firstSignal + stagesOf(lowering, buffer), stage);
}

void emitOnSignal(Lowering& lowering, thread::Instr instr, Reg signal, Reg parity = Reg::None) {
  const auto [address, offset] = lowering.builder.splitOffset(signal);
  instr.offset = static_cast<int32_t>(offset);
  const std::array operands = {address, parity};
  lowering.builder.emit(instr, std::span(operands).first(parity == Reg::None ? 1 : 2));
}

Reg isFirstLane(Lowering& lowering) { return lowering.threadBitsAre(lowering.target.warpSize - 1, 0); }
Reg isFirstThread(Lowering& lowering) { return lowering.threadBitsAre(static_cast<Index>(lowering.threads - 1), 0); }

Reg newVariable(thread::Builder& builder, Reg initial) {
  const Regs variable = {builder.fresh(32, thread::Register::Kind::Variable)};
  builder.assign(variable, {initial});
  return variable[0];
}

Reg currentValue(thread::Builder& builder, Reg variable) {
  return builder.emit({.code = Opcode::Move}, {&variable, 1}, 1)[0];
}

// One copy for each panel, and for each box of rows within it.
void copyBoxes(Lowering& lowering, const tile::Op& op, Opcode code, Reg signal) {
  thread::Builder& builder = lowering.builder;
  const TensorMap& map = lowering.tensorMaps[op.count];
  const tile::Type& type = lowering.function.type(op.operands[0]);
  const auto rowBytes = static_cast<int32_t>(tile::elementCount(type.shape) / map.rows) * byteWidth(type.element);
  const Reg base = stageAddress(lowering, op, code == Opcode::BoxLoad);
  const Reg offset = lowering[op.operands[2]][0];
  const Reg along = builder.binary(ScalarOp::And, builder.convert(offset, DType::U64, DType::U32), kTensorMapStep - 1);
  const Reg steps =
      builder.convert(builder.binary(ScalarOp::Shr, offset, Bits{kTensorMapStepBits}), DType::U64, DType::U32);
  for (int32_t column = 0; column < rowBytes; column += map.boxBytes) {
    for (int32_t row = 0; row < map.rows; row += map.boxRows) {
      const auto [address, constant] = builder.splitOffset(base);
      Regs operands = {address, builder.binary(ScalarOp::Add, along, static_cast<Bits>(column)), builder.constant(row),
                       steps};
      if (signal != Reg::None) {
        operands.push_back(signal);
      }
      builder.emit({.code = code,
                    .guard = isFirstThread(lowering),
                    .index = op.count,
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
  emitOnSignal(lowering, {.code = Opcode::SignalWait},
               lowering.isProducer ? freeSignal(lowering, buffer, stage) : filledSignal(lowering, buffer, stage),
               parity);
  if (!lowering.isProducer && lowering.placement.viewed[buffer] != 0) {
    builder.emit({.code = Opcode::PublishShared});  // Threads may have filled it.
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
  if (lowering.isProducer) {
    return emitOnSignal(lowering, {.code = Opcode::SignalAfterCopies}, filledSignal(lowering, op.operands[0], stage));
  }
  if (lowering.readByThreads[op.operands[0]] != 0) {
    builder.emit({.code = Opcode::PublishShared});  // The box copier must not overtake those reads.
  }
  if (op.flag) {
    announceBuffer(lowering, op.operands[0], false);  // A dot in flight has read on, past any barrier since its start.
  }
  const Reg zero = builder.constant(0);
  const Reg isHeld = op.flag ? builder.binary(ScalarOp::Ge, DType::I32, stage, zero) : builder.constant(1, 1);
  const Reg guard = builder.binary(ScalarOp::And, isFirstLane(lowering), isHeld);
  emitOnSignal(lowering, {.code = Opcode::SignalArrive, .guard = guard, .index = 1},
               freeSignal(lowering, op.operands[0], stage));
}

void lowerBoxLoad(Lowering& lowering, const tile::Op& op) {
  const tile::Type& type = lowering.function.type(op.operands[0]);
  const Reg signal = filledSignal(lowering, op.operands[0], lowering[op.operands[1]][0]);
  const auto bytes = static_cast<int32_t>(tile::elementCount(type.shape)) * byteWidth(type.element);
  emitOnSignal(lowering, {.code = Opcode::SignalExpect, .guard = isFirstThread(lowering), .index = bytes}, signal);
  copyBoxes(lowering, op, Opcode::BoxLoad, signal);
  emitOnSignal(lowering,
               {.code = Opcode::SignalArrive, .guard = isFirstLane(lowering), .index = lowering.target.warpSize},
               signal);
}

void lowerTurn(Lowering& lowering, const tile::Op& op) {
  thread::Builder& builder = lowering.builder;
  const Reg group = lowering.groupNumber();
  if (op.flag) {
    const Reg guard = isFirstLane(lowering);
    return emitOnSignal(lowering, {.code = Opcode::SignalArrive, .flag = true, .guard = guard, .index = 1},
                        signalAddress(lowering, 0, builder.binary(ScalarOp::Xor, group, Bits{1})));
  }
  const Reg parity = currentValue(builder, lowering.turnParity);
  emitOnSignal(lowering, {.code = Opcode::SignalWait, .flag = true}, signalAddress(lowering, 0, group), parity);
  builder.assign({&lowering.turnParity, 1}, {builder.binary(ScalarOp::Xor, parity, Bits{1})});
}

}  // namespace

void openChannels(Lowering& consumers, Lowering& producer) {
  const tile::Function& function = consumers.function;
  const int32_t warpSize = consumers.target.warpSize;
  std::vector<int32_t> counts(kTurnSignals, consumers.target.groupMatrix.warps);
  for (const tile::OpId id : function[function.body].ops) {
    if (const tile::Op& op = function[id]; op.code == tile::Opcode::SharedAlloc && op.flag) {
      const tile::ValueId buffer = op.results[0];
      consumers.shared.beginStep(op.loc);
      allocateBuffer(consumers, op);
      producer.bufferOffsets.at(buffer) = consumers.bufferOffsets[buffer];
      consumers.channels.at(buffer).firstSignal = static_cast<int32_t>(counts.size());
      counts.insert(counts.end(), op.count, producer.threads);
      counts.insert(counts.end(), op.count, consumers.threads / warpSize);
    }
  }
  walk(function, function.body, [&](tile::OpId id) {
    if (function[id].code == tile::Opcode::SharedRead) {
      consumers.readByThreads.at(function[id].operands[0]) = 1;
    }
  });
  consumers.shared.beginStep(function.loc);
  consumers.signalsOffset = consumers.shared.allocate(std::ssize(counts) * kSignalBytes, false);
  consumers.shared.blocks.back().name = "signals";
  producer.signalsOffset = consumers.signalsOffset;
  producer.channels = consumers.channels;

  thread::Builder& builder = consumers.builder;
  const int32_t initialised = builder.newLabel();
  builder.branch(initialised, builder.binary(ScalarOp::Ne, builder.special(thread::Special::ThreadId), Bits{0}));
  builder.openBlock(false);
  for (size_t i = 0; i < counts.size(); ++i) {
    emitOnSignal(consumers, {.code = Opcode::SignalInit, .index = counts[i]},
                 signalAddress(consumers, static_cast<int32_t>(i), builder.constant(0)));
  }
  builder.emit({.code = Opcode::PublishShared});  // The box copier also reaches signals.
  builder.label(initialised);
  builder.closeBlock();
  builder.emit({.code = Opcode::BarrierAll});
}

// A new signal counts as having just completed a phase of parity 1. So every stage starts free, and the first group
// starts with the turn.
void enterChannels(Lowering& lowering, const tile::Op& alloc) {
  thread::Builder& builder = lowering.builder;
  Channel& channel = lowering.channels.at(alloc.results[0]);
  channel.stage = newVariable(builder, builder.constant(0));
  channel.parity = newVariable(builder, builder.constant(lowering.isProducer ? 1 : 0));
  if (lowering.turnParity == Reg::None) {
    lowering.turnParity = newVariable(builder, builder.binary(ScalarOp::Xor, lowering.groupNumber(), Bits{1}));
  }
}

void lowerChannelOp(Lowering& lowering, const tile::Op& op) {
  switch (op.code) {
    case tile::Opcode::Acquire:
      return lowerAcquire(lowering, op);
    case tile::Opcode::Release:
      return lowerRelease(lowering, op);
    case tile::Opcode::BoxLoad:
      return lowerBoxLoad(lowering, op);
    case tile::Opcode::BoxStore:
      return copyBoxes(lowering, op, Opcode::BoxStore, Reg::None);
    case tile::Opcode::BoxWait:
      lowering.builder.emit({.code = Opcode::BoxWait, .flag = op.flag, .guard = isFirstThread(lowering)});
      return announceBuffer(lowering, op.operands[0], false);  // The others learn of it at a barrier.
    default:
      return lowerTurn(lowering, op);
  }
}

void dropBlockedTurns(thread::Program& program) {
  const auto isTurn = [](const thread::Instr& instr) {
    return (instr.code == Opcode::SignalWait || instr.code == Opcode::SignalArrive) && instr.flag;
  };
  bool holdsTurn = false;
  for (const thread::Instr& instr : program.code) {
    holdsTurn = isTurn(instr) ? instr.code == Opcode::SignalWait : holdsTurn;
    if (holdsTurn && instr.code == Opcode::Barrier) {
      std::erase_if(program.code, isTurn);
      return;
    }
  }
}

}  // namespace tk::lower
