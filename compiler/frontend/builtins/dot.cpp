// Matrix multiplication.
#include "compiler/frontend/builtins/arguments.h"
#include "compiler/ir/tile_print.h"
#include "compiler/support/text.h"

namespace tk::frontend {
namespace {

using py::Call;
using py::Value;

Shape productShape(Emitter& em, const Shape& a, const Shape& b) {
  const size_t rank = a.size();
  if ((rank != 2 && rank != 3) || b.size() != rank) {
    em.ev.fail(DiagnosticKind::Shape, concat("dot() needs two tiles of 2 dimensions or two of 3, not ", tile::print(a),
                                             " and ", tile::print(b)));
  }
  if (a[rank - 1] != b[rank - 2] || (rank == 3 && a[0] != b[0])) {
    em.ev.fail(DiagnosticKind::Shape, concat("cannot multiply ", tile::print(a), " by ", tile::print(b)),
               a[rank - 1] == b[rank - 1] && a[rank - 1] != b[rank - 2] ? "transpose the second with tl.trans" : "");
  }
  Shape product = a;
  product.back() = b.back();
  return product;
}

DType accumulatorType(Emitter& em, DType input, DType wanted) {
  if (input != DType::I8 && !isFloat(input)) {
    em.ev.fail(DiagnosticKind::Type, concat("dot() takes floats and int8, not ", longName(input)));
  }
  if (input == DType::I8 || input == DType::F64) {
    return input == DType::I8 ? DType::I32 : DType::F64;
  }
  if (wanted == DType::BF16 || (input == DType::F16 && wanted != DType::F16 && wanted != DType::F32)) {
    em.ev.fail(DiagnosticKind::Type, concat("dot() cannot accumulate ", longName(input), " in ", longName(wanted)),
               "accumulate in float32, and cast the result with .to()");
  }
  return input == DType::F16 ? wanted : DType::F32;
}

/// The precisions between TF32 and IEEE are met by IEEE.
bool allowsTf32(Call& call) {
  if (call[3].given() && call[4].given()) {
    call.ev.fail(DiagnosticKind::Value, "dot() takes input_precision or allow_tf32, not both");
  }
  if (!call[3].given()) {
    return toFlag(call.ev, call[4], true);
  }
  const Value lowered = py::call(call.ev, py::attribute(call.ev, call[3], "lower"), {});
  return toChoice(call.ev, lowered, "input_precision", {"tf32", "tf32x3", "ieee", "bf16x3", "bf16x6"}) == 0;
}

Value dot(Call& call) {
  Emitter& em = emitterOf(call);
  const ValueId a = toNumbers(em, call[0], call);
  const ValueId b = toNumbers(em, call[1], call);
  const Shape shape = productShape(em, em.shape(a), em.shape(b));
  const DType input = em.element(a);
  if (input != em.element(b)) {
    call.ev.fail(DiagnosticKind::Type,
                 concat("dot() needs operands of one type, not ", longName(input), " and ", longName(em.element(b))),
                 "cast one with .to()");
  }
  if (const int32_t least = input == DType::I8 ? 32 : 16; em.shape(a).back() < least) {
    em.beyondTriton(concat("a dot whose inner length is below ", least));
  }
  ValueId accumulator = call[2].given() ? toNumbers(em, call[2], call) : ValueId::None;
  const DType implied = call[2].given() ? em.element(accumulator) : DType::F32;
  const Type result = {accumulatorType(em, input, call[6].given() ? toType(call.ev, call[6]).element : implied), shape};
  if (accumulator == ValueId::None) {
    accumulator = em.constant(result, 0);
  } else if (em.type(accumulator) != result) {
    call.ev.fail(
        em.shape(accumulator) != shape ? DiagnosticKind::Shape : DiagnosticKind::Type,
        concat("the accumulator is ", tile::print(em.type(accumulator)), ", but the product is ", tile::print(result)));
  }
  const bool cut = allowsTf32(call) && input == DType::F32;
  return em.wrap(em.emit({.code = Opcode::Dot, .operands = {a, b, accumulator}, .flag = cut}, result));
}

constexpr py::Builtin kTable[] = {
    {"dot", "input, other, acc=, input_precision=, allow_tf32=, max_num_imprecise_acc=, out_dtype=", dot},
};

}  // namespace

py::BuiltinTable dotBuiltins() { return kTable; }

}  // namespace tk::frontend
