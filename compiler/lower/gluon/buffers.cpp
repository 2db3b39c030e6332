// A Gluon kernel's shared memory. As under Triton, barriers between the plain accesses of one partition are ours to
// place, and all else is the kernel's to order.

#include <algorithm>

#include "compiler/lower/gluon/gluon.h"
#include "compiler/support/text.h"

namespace tk::lower {
namespace {

using tile::Op;
using tile::Opcode;
using tile::ValueId;

constexpr int32_t kBankRowBytes = 128;

const Op& allocationOf(const Lowering& lowering, ValueId address) {
  return *lowering.function.definedBy(address, Opcode::Allocate);
}

void place(Lowering& lowering, ValueId allocation) {
  const Op& op = allocationOf(lowering, allocation);
  if (!lowering.gluon->offsets.contains(allocation)) {
    lowering.gluon->offsets[allocation] =
        lowering.shared.allocate(static_cast<int64_t>(op.bits), op.alignment > kBankRowBytes);
    lowering.shared.blocks.back().name = lowering.function[allocation].name;
  }
}

void announceWhole(Lowering& lowering, ValueId allocation, MemoryUse use) {
  use.begin = lowering.gluon->offsets.at(allocation);
  use.end =
      use.begin + static_cast<int32_t>(std::min<Bits>(allocationOf(lowering, allocation).bits, INT32_MAX - use.begin));
  lowering.announce(use);
}

void lowerAllocate(Lowering& lowering, ValueId allocation) {
  const GluonState& state = *lowering.gluon;
  place(lowering, allocation);
  lowering[allocation] = {sharedAddress(lowering, state.offsets.at(allocation))};
  if (state.buffers.filledByTma.contains(allocation) && !state.inherited.contains(allocation)) {
    lowering.builder.emit({.code = thread::Opcode::PublishShared});  // Threads may have used this memory before.
  }
}

void lowerAfterWait(Lowering& lowering, const Op& op) {
  Accumulators& accumulators = lowering.gluon->accumulators;
  if (accumulators.isMember(op.results[0]) && accumulators.holds(op.results[0], op.operands[0])) {
    accumulators.bind(lowering, op.results[0]);
  } else {
    lowering[op.results[0]] = lowering[op.operands[0]];
  }
}

}  // namespace

void lowerWithBuffers(Lowering& lowering) {
  GluonState& state = *lowering.gluon;
  lowering.shared.beginStep(lowering.function.loc);
  std::ranges::for_each(state.buffers.lasting, [&](ValueId allocation) { place(lowering, allocation); });
  lowerKernel(lowering);
  for (const ValueId allocation : state.buffers.lasting) {
    lowering.shared.release(state.offsets.at(allocation));
  }
}

void finishOperation(Lowering& lowering, tile::OpId after) {
  GluonState& state = *lowering.gluon;
  if (state.buffers.unfenced.contains(after)) {
    lowering.builder.emit({.code = thread::Opcode::PublishShared});
  }
  for (auto [entry, end] = state.buffers.releasedAfter.equal_range(after); entry != end; ++entry) {
    if (!state.inherited.contains(entry->second)) {
      lowering.shared.release(state.offsets.at(entry->second));
    }
  }
}

Reg accessView(Lowering& lowering, ValueId view, MemoryUse use) {
  const SharedBuffers::Reach& reach = lowering.gluon->buffers.reaches[view];
  if (reach.offset) {
    const SharedLayout& layout = lowering.placement.buffers[view];
    const Index elements = layout.padded(unionOf(layout.offsets) | layout.origin) + 1;
    use.begin = lowering.gluon->offsets.at(*reach.allocations.begin()) + *reach.offset;
    use.end = use.begin + (static_cast<int32_t>(elements) * byteWidth(lowering.element(view)));
    lowering.announce(use);
  } else if (reach.allocations.empty()) {
    use.end = INT32_MAX;  // Another partition has handed the address over.
    lowering.announce(use);
  } else {
    std::ranges::for_each(reach.allocations, [&](ValueId allocation) { announceWhole(lowering, allocation, use); });
  }
  return lowering[view][0];
}

void announceFinishedReads(Lowering& lowering, const Op& wait) {
  GluonState& state = *lowering.gluon;
  for (const ValueId allocation : state.buffers.waitedFor[wait.code]) {
    if (state.offsets.contains(allocation)) {
      announceWhole(lowering, allocation, {});
    }
  }
  if (!state.inherited.empty()) {
    lowering.announce({});  // An arrival must follow this wait, even if the address was handed over.
  }
}

void lowerGluonOp(Lowering& lowering, const Op& op) {
  thread::Builder& builder = lowering.builder;
  if ((op.code > Opcode::SharedLoad && lowering.target.producer.warps == 0) ||
      (isTcgen05(op) && lowering.target.tensorMemory.generalDescriptor == nullptr)) {
    fail(DiagnosticKind::Unsupported, op.loc,
         concat(tile::name(op.code), " is not supported on ", lowering.target.name));
  }
  switch (op.code) {
    case Opcode::Allocate:
      return lowerAllocate(lowering, op.results[0]);
    case Opcode::View:
      lowering[op.results[0]] = lowering[op.operands[0]];
      return;
    case Opcode::SharedLoad:
      lowering[op.results[0]] =
          readShared(lowering, lowering.element(op.results[0]), lowering.layout(op.results[0]),
                     lowering.placement.buffers[op.operands[0]], accessView(lowering, op.operands[0], {}));
      return;
    case Opcode::ProxyFence:
      builder.emit({.code = thread::Opcode::PublishShared, .flag = op.bits != 0});  // With `cluster`, for all memory.
      return;
    case Opcode::TmaLoad:
    case Opcode::TmaStore:
    case Opcode::TmaAtomic:
      return lowerTmaCopy(lowering, op);
    case Opcode::TmaWait:
      builder.emit({.code = thread::Opcode::TmaBoxWait, .flag = op.untilFinished, .index = op.pending});
      if (op.untilFinished) {
        builder.emit({.code = thread::Opcode::Barrier});
        return;
      }
      return announceFinishedReads(lowering, op);
    case Opcode::Wgmma:
      return lowerWgmma(lowering, op);
    case Opcode::AfterWait:
      return lowerAfterWait(lowering, op);
    case Opcode::Fork:
      lowering.gluon->meetingsAtFork = lowering.gluon->meetings;
      [[fallthrough]];
    case Opcode::Rejoin:
      builder.emit({.code = thread::Opcode::BarrierAll});
      lowering.gluon->forkedSteps[op.code == Opcode::Fork ? 0 : 1] =
          static_cast<int32_t>(lowering.shared.steps.size()) - 1;
      return;
    default:
      return isTcgen05(op) ? lowerTcgen05(lowering, op) : lowerMbarrierOp(lowering, op);
  }
}

}  // namespace tk::lower
