// Builtins that make tiles: from the grid, from constants, and by casting.
#include "compiler/frontend/builtins/arguments.h"
#include "compiler/ir/tile_print.h"
#include "compiler/support/text.h"

namespace tk::frontend {
namespace {

using py::Call;
using py::Value;

/// The variant is the opcode.
Value gridQuery(Call& call) {
  Emitter& em = emitterOf(call);
  const int64_t axis = py::toInt(call.ev, call[0], "the axis");
  if (axis < 0 || axis > 2) {
    call.ev.fail(DiagnosticKind::Value, concat("the grid's axes are 0, 1 and 2, not ", axis));
  }
  return em.wrap(em.emit({.code = static_cast<Opcode>(call.builtin.variant), .axis = static_cast<int32_t>(axis)}, {}));
}

Value arange(Call& call) {
  Emitter& em = emitterOf(call);
  const int64_t start = py::toInt(call.ev, call[0], "the start of arange()");
  const int64_t end = py::toInt(call.ev, call[1], "the end of arange()");
  noteTypedConstant(em, call[0], "the start of arange()");
  noteTypedConstant(em, call[1], "the end of arange()");
  if (std::min(start, end) < INT32_MIN || std::max(start, end) > INT32_MAX) {
    call.ev.fail(DiagnosticKind::Value, "the bounds of arange() must fit in 32 bits");
  }
  return em.wrap(
      em.arange(static_cast<int32_t>(start), toLength(em, Value::integer(end - start), "the length of arange()")));
}

Value filled(Call& call, Value shape, Value value, Value type) {
  Emitter& em = emitterOf(call);
  const Shape lengths = toShape(em, itemsOf(shape));
  const Value scalar = value.isNumber() ? value : em.wrap(toScalar(em, value, "the value to fill with"));
  return em.wrap(em.broadcast(toTileOf(em, scalar, toType(call.ev, type)), lengths));
}

Value zerosLike(Call& call) {
  Emitter& em = emitterOf(call);
  return em.wrap(em.constant(em.type(toNumbers(em, call[0], call)), 0));
}

Value castTile(Call& call) {
  Emitter& em = emitterOf(call);
  const ValueId value = toTile(em, call[0], "what is cast");
  const Type to = toType(call.ev, call[1]);
  if (toFlag(call.ev, call[3])) {
    return em.wrap(bitcast(em, value, to));
  }
  const DType from = em.element(value);
  const size_t rounding = toChoice(call.ev, call[2], "fp_downcast_rounding", {"", "rtne", "rtz"});
  const bool narrows = isFloat(from) && isFloat(to.element) && bitWidth(to.element) < bitWidth(from);
  if (rounding != 0 && !narrows && from != to.element) {
    call.ev.fail(DiagnosticKind::Value, concat("fp_downcast_rounding applies only to narrowing a float, not to ",
                                               name(from), " to ", print(to)));
  }
  return em.wrap(rounding == 2 && narrows ? castTowardZero(em, value, to.element) : cast(em, value, to));
}

Value toTensor(Call& call) { return emitterOf(call).wrap(toTile(emitterOf(call), call[0])); }

constexpr py::Builtin kTable[] = {
    {"program_id", "axis", gridQuery, static_cast<int>(Opcode::ProgramId)},
    {"num_programs", "axis", gridQuery, static_cast<int>(Opcode::NumPrograms)},
    {"arange", "start, end", arange},
    {"full", "shape, value, dtype", [](Call& call) { return filled(call, call[0], call[1], call[2]); }},
    {"zeros", "shape, dtype", [](Call& call) { return filled(call, call[0], Value::integer(0), call[1]); }},
    {"zeros_like", "input", zerosLike},
    {"cast", "input, dtype, fp_downcast_rounding=, bitcast=", castTile},
    {"to_tensor", "x", toTensor},
};

}  // namespace

py::BuiltinTable creationBuiltins() { return kTable; }

}  // namespace tk::frontend
