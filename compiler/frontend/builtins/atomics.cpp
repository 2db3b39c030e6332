// Atomic read-modify-write. A row's variant is its AtomicOp.
#include "compiler/frontend/builtins/arguments.h"
#include "compiler/support/text.h"

namespace tk::frontend {
namespace {

using py::Call;
using py::Value;

bool supports(AtomicOp op, DType type) {
  if (bitWidth(type) == 16) {
    return op == AtomicOp::CompareExchange || (op == AtomicOp::Add && isFloat(type));
  }
  return type != DType::Ptr && bitWidth(type) >= 32 && !(isFloat(type) && op >= AtomicOp::And && op <= AtomicOp::Xor);
}

void checkType(Emitter& em, AtomicOp op, ValueId pointers) {
  const DType type = em.type(pointers).pointee;
  if (!supports(op, type)) {
    em.ev.fail(DiagnosticKind::Type, concat("this atomic operation does not apply to ", longName(type)),
               "atomics take 32- and 64-bit types; add also takes 16-bit floats, and cas any 16-bit type");
  }
}

ValueId emitPlain(Emitter& em, ValueIds operands, const MemoryAttrs& memory) {
  std::erase(operands, ValueId::None);
  const Type result = em.type(operands[1]);
  return em.emit({.code = Opcode::Atomic, .operands = std::move(operands), .memory = memory}, result);
}

/// As integers, floats with a clear sign bit keep their order, and those with it set come in reverse. So a value of the
/// first sort takes the signed operation, and one of the second the opposite unsigned one.
ValueId emitFloatExtreme(Emitter& em, ValueId pointers, ValueId value, ValueId mask, MemoryAttrs memory) {
  const DType asSigned = withSign(em.element(value), true);
  const ValueId bits = bitcast(em, value, {asSigned});
  const ValueId zero = em.constant(em.type(bits), 0);
  ValueIds choice = {em.elementwise(ScalarOp::Ge, {bits, zero})};
  for (const DType type : {asSigned, withSign(asSigned, false)}) {
    ValueId applies = type == asSigned ? choice[0] : em.elementwise(ScalarOp::Lt, {bits, zero});
    applies = mask != ValueId::None ? em.elementwise(ScalarOp::And, {mask, applies}) : applies;
    const ValueId old =
        emitPlain(em, {cast(em, pointers, {DType::Ptr, {}, type}), bitcast(em, bits, {type}), applies}, memory);
    choice.push_back(bitcast(em, old, {em.element(value)}));
    memory.atomic = memory.atomic == AtomicOp::Min ? AtomicOp::Max : AtomicOp::Min;
  }
  return em.elementwise(ScalarOp::Select, choice);
}

MemoryAttrs options(Call& call) {
  using enum MemoryOrder;
  using enum MemoryScope;
  constexpr MemoryOrder kOrders[] = {AcquireRelease, AcquireRelease, Relaxed, Acquire, Release};
  constexpr MemoryScope kScopes[] = {Device, Device, Program, System};
  return {.atomic = static_cast<AtomicOp>(call.builtin.variant),
          .order = kOrders[toChoice(call.ev, call[3], "sem", {"", "acq_rel", "relaxed", "acquire", "release"})],
          .scope = kScopes[toChoice(call.ev, call[4], "scope", {"", "gpu", "cta", "sys"})]};
}

Value update(Call& call) {
  Emitter& em = emitterOf(call);
  const ValueId pointers = toPointers(em, call[0]);
  const ValueId value = toTile(em, call[1], "the value");
  const ValueId mask = toMask(em, call[2]);
  checkType(em, static_cast<AtomicOp>(call.builtin.variant), pointers);
  return em.wrap(emitAtomic(em, pointers, value, mask, options(call)));
}

Value compareExchange(Call& call) {
  Emitter& em = emitterOf(call);
  const ValueId pointers = toPointers(em, call[0]);
  const Type element = {em.type(pointers).pointee};
  checkWritable(em, pointers);
  checkType(em, AtomicOp::CompareExchange, pointers);
  const ValueId expected = fitToPointers(em, toTileOf(em, call[1], element), pointers, "'cmp'");
  const ValueId value = fitToPointers(em, toTileOf(em, call[2], element), pointers, "the value");
  return em.wrap(emitPlain(em, {pointers, value, expected}, options(call)));
}

constexpr std::string_view kParameters = "pointer, val, mask=, sem=, scope=";

constexpr py::Builtin kTable[] = {
    {"atomic_add", kParameters, update, static_cast<int>(AtomicOp::Add)},
    {"atomic_min", kParameters, update, static_cast<int>(AtomicOp::Min)},
    {"atomic_max", kParameters, update, static_cast<int>(AtomicOp::Max)},
    {"atomic_and", kParameters, update, static_cast<int>(AtomicOp::And)},
    {"atomic_or", kParameters, update, static_cast<int>(AtomicOp::Or)},
    {"atomic_xor", kParameters, update, static_cast<int>(AtomicOp::Xor)},
    {"atomic_xchg", kParameters, update, static_cast<int>(AtomicOp::Exchange)},
    {"atomic_cas", "pointer, cmp, val, sem=, scope=", compareExchange, static_cast<int>(AtomicOp::CompareExchange)},
};

}  // namespace

ValueId emitAtomic(Emitter& em, ValueId pointers, ValueId value, ValueId mask, const MemoryAttrs& memory) {
  const DType type = em.type(pointers).pointee;
  checkWritable(em, pointers);
  value = fitToPointers(em, cast(em, value, {type}), pointers, "the value");
  mask = mask != ValueId::None ? fitToPointers(em, mask, pointers, "the mask") : mask;
  if (isFloat(type) && bitWidth(type) > 16 && (memory.atomic == AtomicOp::Min || memory.atomic == AtomicOp::Max)) {
    return emitFloatExtreme(em, pointers, value, mask, memory);
  }
  return emitPlain(em, {pointers, value, mask}, memory);
}

py::BuiltinTable atomicBuiltins() { return kTable; }

}  // namespace tk::frontend
