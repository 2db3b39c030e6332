// Gluon's cp.async: copies from global to shared memory, which are waited for in groups or at an mbarrier.
#include "compiler/frontend/gluon/builtins.h"
#include "compiler/ir/tile_print.h"
#include "compiler/support/text.h"

namespace tk::frontend::gluon {
namespace {

using py::Call;
using py::Value;

constexpr int32_t kMostGroups = 1 << 20;

// cp.async's names are NVIDIA's alone.
template <Value (*body)(Call&)>
Value onNvidia(Call& call) {
  hardwareEmitter(call, call.ev.target.hasAsyncCopy);
  return body(call);
}

Value load(Call& call) {
  refuseOption(call, call[5], "volatile");
  refuseOption(call, call[6], "cache_policy");
  return startCopy(call, call[1], call[2], cacheOptions(call.ev, call[3], call[4], true));
}

Value arrive(Call& call) {
  Emitter& em = hardwareEmitter(call, call.ev.target.producer.warps > 0);
  tile::Op op = {.code = Opcode::MbarrierAfterCopies, .bits = toFlag(call.ev, call[1], true) ? 1U : 0U};
  addUnsharedMbarrier(em, op, call[0]);
  em.emitAll(std::move(op), {});
  return Value::none();
}

constexpr std::string_view kCopyParameters =
    "smem, pointer, mask=, cache_modifier=, eviction_policy=, volatile=, cache_policy=";

constexpr py::Builtin kTable[] = {
    {"async_load", kCopyParameters, onNvidia<load>},
    {"async_copy_global_to_shared", kCopyParameters, onNvidia<load>},
    {"commit_group", "", onNvidia<commitCopies>},
    {"wait_group", "num_outstanding=", onNvidia<waitForCopies>},
    {"mbarrier_arrive", "mbarrier, increment_count=", arrive},
};

}  // namespace

Value startCopy(Call& call, Value pointers, Value mask, MemoryAttrs memory) {
  Emitter& em = hardwareEmitter(call);
  ValueIds source = {toPointers(em, pointers)};
  if (mask.given()) {
    source.push_back(toMask(em, mask));
  }
  broadcastAll(em, source);
  const ValueId view = toView(em, call[0], "smem");
  if (em.shape(source[0]) != em.shape(view) || em.type(source[0]).pointee != em.element(view) ||
      em.element(view) == DType::I1) {
    call.ev.fail(DiagnosticKind::Type, concat("cannot copy through ", print(em.type(source[0])),
                                              " to shared memory of ", print(em.type(view))));
  }
  source.insert(source.begin(), {view, em.integer(DType::I32, 0)});
  em.emitAll({.code = Opcode::CopyStart, .operands = std::move(source), .memory = memory}, {});
  return Value::none();
}

Value commitCopies(Call& call) {
  hardwareEmitter(call).emitAll({.code = Opcode::CopyCommit}, {});
  return Value::none();
}

Value waitForCopies(Call& call) {
  const int32_t pending = call[0].given() ? toCount(call, call[0], "num_outstanding", 0, kMostGroups) : 0;
  hardwareEmitter(call).emitAll({.code = Opcode::CopyWait, .forAllWarps = true, .pending = pending}, {});
  return Value::none();
}

py::BuiltinTable asyncCopyBuiltins() { return kTable; }

}  // namespace tk::frontend::gluon
