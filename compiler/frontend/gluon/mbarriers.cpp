// Gluon's mbarriers, and the fence between threads and the asynchronous units.
#include "compiler/frontend/gluon/builtins.h"

namespace tk::frontend::gluon {
namespace {

using py::Call;
using py::Value;

constexpr int32_t kMostCount = (1 << 20) - 1;  // Of arrivals, and of bytes.

Value onMbarrier(Call& call, Opcode code, int32_t count, Value pred = {}, Value phase = {}) {
  Emitter& em = hardwareEmitter(call, call.ev.target.producer.warps > 0);
  underPredicate(em, pred, [&] {
    tile::Op op = {.code = code, .bits = static_cast<Bits>(count)};
    addMbarrier(em, op, call[0]);
    if (code == Opcode::MbarrierInit) {
      op.bits <<= std::popcount(static_cast<uint32_t>(op.sharers));  // The count is for each block.
      toCount(call, Value::integer(op.bits), "the count of all thread blocks", 1, kMostCount);
    }
    if (phase.present()) {
      op.operands.push_back(cast(em, toIntegerScalar(em, phase, "phase"), {DType::I32}));
    }
    em.emitAll(std::move(op), {});
  });
  return Value::none();
}

Value init(Call& call) {
  return onMbarrier(call, Opcode::MbarrierInit, toCount(call, call[1], "count", 1, kMostCount));
}

Value expect(Call& call) {
  refuseOption(call, call[3], "from_cta");
  const Value bytes = call[1].given() || !call[4].present() ? call[1] : call[4];
  return onMbarrier(call, Opcode::MbarrierExpect,
                    toCount(call, bytes.present() ? bytes : Value::none(), "the bytes", 0, kMostCount), call[2]);
}

Value arrive(Call& call) {
  refuseOption(call, call[3], "from_cta");
  return onMbarrier(call, Opcode::MbarrierArrive, call[1].given() ? toCount(call, call[1], "count", 1, kMostCount) : 1,
                    call[2]);
}

Value wait(Call& call) {
  onMbarrier(call, Opcode::MbarrierWait, 0, call[2], call[1]);
  for (const Value kept : call[3].given() ? itemsOf(call[3]) : py::Values()) {
    py::call(call.ev, py::attribute(call.ev, kept, "_keep_alive"), {});
  }
  return Value::none();
}

Value allocate(Call& call) {
  Emitter& em = hardwareEmitter(call, call.ev.target.producer.warps > 0);
  const bool inPairs = toFlag(call.ev, call[1]);
  const int32_t count = inPairs ? clusterBlocks(em, "two_ctas") / 2 : launchedBlocks(em);
  py::Values steps(inPairs ? 1 : 0, listOf(call.ev, {0}));
  for (int32_t step = 1; step < count; step *= 2) {
    steps.push_back(listOf(call.ev, {step}));
  }
  const Shape shape = call[0].given() ? Shape{toCount(call, call[0], "batch", 1, kMostCount), count} : Shape{count};
  return allocateShared(call, {DType::I64}, shape, makeLayout(call.ev, "MBarrierLayout", {call.ev.list(steps)}));
}

Value fence(Call& call) {
  hardwareEmitter(call, call.ev.target.producer.warps > 0)
      .emitAll({.code = Opcode::ProxyFence, .bits = toFlag(call.ev, call[0]) ? 1U : 0U}, {});
  return Value::none();
}

constexpr py::Builtin kTable[] = {
    {"allocate_mbarrier", "batch=, two_ctas=", allocate},
    {"init", "mbarrier, count", init},
    {"invalidate", "mbarrier", [](Call& call) { return onMbarrier(call, Opcode::MbarrierInvalidate, 0); }},
    {"expect", "mbarrier, bytes_per_cta=, pred=, from_cta=, bytes=", expect},
    {"arrive", "mbarrier, count=, pred=, from_cta=", arrive},
    {"wait", "mbarrier, phase, pred=, deps=", wait},
};

constexpr py::Builtin kFence[] = {{"fence_async_shared", "cluster=", fence}};

}  // namespace

py::BuiltinTable mbarrierBuiltins() { return kTable; }
py::BuiltinTable fenceBuiltins() { return kFence; }

}  // namespace tk::frontend::gluon
