// Gluon's operations on Blackwell's tensor cores. Lowering checks their shapes, types and layouts.
//
// With one thread block to a program, `multicast` and `descs` change nothing.
#include "compiler/frontend/gluon/builtins.h"
#include "compiler/ir/tile_print.h"
#include "compiler/support/text.h"

namespace tk::frontend::gluon {
namespace {

using py::Call;
using py::Value;

Emitter& tensorEmitter(Call& call) { return hardwareEmitter(call, call.ev.target.tensorMemory.columns > 0); }

void refuseMulticast(Call& call, const py::Values& memories) {
  for (const Value memory : memories) {
    const Value layout = py::attribute(call.ev, memory, "layout");
    const Value steps = py::findAttribute(call.ev, layout, "cga_layout");
    if (py::toBool(call.ev, steps.present() ? steps : py::attribute(call.ev, layout, "block_bases"))) {
      call.ev.fail(DiagnosticKind::Unsupported, "Tilekern lacks arrivals at the mbarriers of other thread blocks");
    }
  }
}

Value commit(Emitter& em, Value mbarrier, Value pred) {
  underPredicate(em, pred,
                 [&] { em.emitAll({.code = Opcode::TensorCommit, .operands = {toMbarrier(em, mbarrier)}}, {}); });
  return Value::none();
}

Value copy(Call& call) {
  Emitter& em = tensorEmitter(call);
  const ValueIds views = {toView(em, call[0], "src"), toTensorView(em, call[1], "dst")};
  if (em.type(views[0]) != em.type(views[1])) {
    call.ev.fail(em.shape(views[0]) != em.shape(views[1]) ? DiagnosticKind::Shape : DiagnosticKind::Type,
                 concat("cannot copy ", print(em.type(views[0])), " to tensor memory of ", print(em.type(views[1]))));
  }
  em.emitAll({.code = Opcode::TensorCopy, .operands = views}, {});
  return Value::none();
}

/// Makes a view that has just been emitted one of other bytes.
void retype(Call& call, ValueId view, DType element, std::string_view what) {
  Type& type = emitterOf(call).function[view].type;
  if (bitWidth(type.element) != 8) {
    call.ev.fail(DiagnosticKind::Type, concat(what, " must have 8-bit elements, not ", longName(type.element)));
  }
  type.element = element;
}

void addScales(Call& call, tile::Op& op) {
  constexpr std::array kFormats = {DType::U8, DType::F8E4, DType::F8E5};
  Emitter& em = emitterOf(call);
  for (size_t side = 0; side < 2; ++side) {
    retype(call, op.operands[side], kFormats[toChoice(call.ev, call[5 + side], "the format", {"e2m1", "e4m3", "e5m2"})],
           "an operand");
    const ValueId scales =
        op.operands.emplace_back(toTensorView(em, call[3 + side], side == 0 ? "a_scale" : "b_scale"));
    retype(call, scales, isInteger(em.element(scales)) ? DType::U8 : em.element(scales), "a scale");
  }
}

/// The variant is the slot of `use_acc`.
Value multiply(Call& call) {
  const bool isScaled = call.builtin.variant > 3;
  Emitter& em = hardwareEmitter(
      call, isScaled ? call.ev.target.tensorMemory.takesScales : call.ev.target.tensorMemory.columns > 0);
  const auto option = [&](size_t slot) { return call[call.builtin.variant + slot]; };
  const py::Values mbarriers = option(3).given() ? itemsOf(option(3)) : py::Values();
  const py::Values conditions = option(4).given() ? itemsOf(option(4)) : py::Values(mbarriers.size());
  if (conditions.size() != mbarriers.size()) {
    call.ev.fail(DiagnosticKind::Value, "mbarrier_preds needs one entry for each of the mbarriers");
  }
  underPredicate(em, option(1), [&] {
    tile::Op op = {.code = Opcode::TensorMma,
                   .operands = {isTensorMemory(call[0]) ? toTensorView(em, call[0], "a") : toView(em, call[0], "a"),
                                toView(em, call[1], "b"), toTensorView(em, call[2], "acc"),
                                toCondition(em, option(0), "use_acc")}};
    const LayoutReader sums(call.ev, py::attribute(call.ev, call[2], "layout"));
    refuseMulticast(call, toFlag(call.ev, option(2)) ? py::Values{call[2]} : py::Values());
    op.pack = sums.is("TensorMemoryLayout") ? sums.integers("block")[1] : 0;
    if (isScaled) {
      addScales(call, op);
    }
    em.emitAll(std::move(op), {});
    for (size_t i = 0; i < mbarriers.size(); ++i) {
      commit(em, mbarriers[i], conditions[i]);
    }
  });
  return Value::none();
}

constexpr py::Builtin kTable[] = {
    {"tcgen05_mma", "a, b, acc, use_acc=, pred=, multicast=, mbarriers=, mbarrier_preds=", multiply, 3},
    {"tcgen05_mma_scaled",
     "a, b, acc, a_scale, b_scale, a_type, b_type, use_acc=, pred=, multicast=, mbarriers=, mbarrier_preds=", multiply,
     7},
    {"tcgen05_copy", "src, dst", copy},
    {"tcgen05_commit", "barrier, pred=, descs=",
     [](Call& call) {
       refuseMulticast(call, call[2].given() ? itemsOf(call[2]) : py::Values());
       return commit(tensorEmitter(call), call[0], call[1]);
     }},
    {"tcgen05_mma_barrier_count", "smems, multicast, two_ctas=", [](Call&) { return Value::integer(1); }},
};

}  // namespace

py::BuiltinTable tcgen05Builtins() { return kTable; }

}  // namespace tk::frontend::gluon
