// Gluon's operations on Blackwell's tensor cores. Lowering checks their shapes, types and layouts.
#include <algorithm>

#include "compiler/frontend/gluon/builtins.h"
#include "compiler/ir/tile_print.h"
#include "compiler/support/text.h"

namespace tk::frontend::gluon {
namespace {

using py::Call;
using py::Value;

Emitter& tensorEmitter(Call& call) { return hardwareEmitter(call, call.ev.target.tensorMemory.columns > 0); }

/// For each shared memory that several thread blocks hold alike, the bits in which their numbers differ.
Integers groupsOf(Emitter& em, const py::Values& memories) {
  Integers groups;
  for (const Value memory : memories) {
    if (const int32_t bits = isTensorMemory(memory) ? 0 : copyBitsOf(em, memory); bits != 0) {
      groups.push_back(bits);
    }
  }
  return groups;
}

Value commit(Emitter& em, Value mbarrier, Value pred, const py::Values& memories) {
  underPredicate(em, pred, [&] {
    tile::Op op = {.code = Opcode::TensorCommit, .dims = groupsOf(em, memories)};
    addUnsharedMbarrier(em, op, mbarrier);
    em.emitAll(std::move(op), {});
  });
  return Value::none();
}

/// How many commits reach each block's mbarrier.
Value countCommits(Call& call) {
  const Integers groups = toFlag(call.ev, call[1]) ? groupsOf(emitterOf(call), itemsOf(call[0])) : Integers();
  int32_t count = 1;
  const int32_t step = toFlag(call.ev, call[2]) ? 2 : 1;
  for (int32_t block = step; !groups.empty() && block < launchedBlocks(emitterOf(call)); block += step) {
    count += std::ranges::any_of(groups, [&](int32_t bits) { return (block & ~bits) == 0; }) ? 1 : 0;
  }
  return Value::integer(count);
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
    op.inPairs = sums.is("TensorMemoryLayout") && py::toBool(call.ev, sums.field("two_ctas"));
    op.blocks = op.inPairs ? clusterBlocks(em, "two_ctas") : 0;
    op.pack = sums.is("TensorMemoryLayout") ? sums.integers("block")[1] : 0;
    if (isScaled) {
      addScales(call, op);
    }
    em.emitAll(std::move(op), {});
    for (size_t i = 0; i < mbarriers.size(); ++i) {
      commit(em, mbarriers[i], conditions[i], toFlag(call.ev, option(2)) ? py::Values{call[0], call[1]} : py::Values());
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
       return commit(tensorEmitter(call), call[0], call[1], call[2].given() ? itemsOf(call[2]) : py::Values());
     }},
    {"tcgen05_mma_barrier_count", "smems, multicast, two_ctas=", countCommits},
};

}  // namespace

py::BuiltinTable tcgen05Builtins() { return kTable; }

}  // namespace tk::frontend::gluon
