// Reading the arguments that several of Gluon's builtins have.
#include "compiler/frontend/gluon/builtins.h"
#include "compiler/support/limits.h"
#include "compiler/support/text.h"
#include "compiler/targets/features.h"

namespace tk::frontend::gluon {

using py::Call;
using py::Value;

Emitter& hardwareEmitter(Call& call, bool targetHasIt) {
  Emitter& em = emitterOf(call);
  if (!targetHasIt) {
    call.ev.fail(DiagnosticKind::Unsupported, concat(call.builtin.name, "() is not supported on ", call.ev.target.name),
                 call.ev.target.withheld == 0
                     ? ""
                     : "the self-test or TILEKERN_DISABLE has withheld " + featureNames(call.ev.target.withheld));
  }
  if (em.request.eager != nullptr || em.request.notesStops) {
    call.ev.fail(DiagnosticKind::Unsupported,
                 concat("a kernel with ", call.builtin.name, "() cannot be debugged or run as Python"),
                 "run it on the simulator, which reports races, missing waits and deadlocks");
  }
  if (em.inCombiner) {
    call.ev.fail(DiagnosticKind::Unsupported,
                 concat("the function of a reduction or a scan cannot call ", call.builtin.name, "()"));
  }
  return em;
}

ValueId toCondition(Emitter& em, Value value, std::string_view what) {
  return value.given() ? toBoolTile(em, em.wrap(toScalar(em, value, what))) : em.integer(DType::I1, 1);
}

void underPredicate(Emitter& em, Value pred, const std::function<void()>& emit) {
  const ValueId condition = toCondition(em, pred, "pred");
  if (const std::optional<Bits> known = em.known(condition)) {
    return *known != 0 ? emit() : void();
  }
  const std::vector regions = {em.function.addRegion(), em.function.addRegion()};
  {
    const RegionGuard guard(em, regions[0]);
    emit();
  }
  em.emitAll({.code = Opcode::If, .operands = {condition}, .regions = regions}, {});
}

int32_t toCount(Call& call, Value value, std::string_view what, int32_t least, int32_t most) {
  const int64_t count = py::toInt(call.ev, value, what);
  if (count < least || count > most) {
    call.ev.fail(DiagnosticKind::Value, concat(what, " must be from ", least, " to ", most, ", not ", count));
  }
  return static_cast<int32_t>(count);
}

Shape toLengths(Call& call, Value given) {
  Shape shape;
  for (const Value length : itemsOf(given)) {
    shape.push_back(toCount(call, length, "a length of the memory", 1, limits::kTileElements));
  }
  return shape;
}

ValueId addressOfStage(Call& call, ValueId first, Value index, int32_t stages, int64_t stride) {
  Emitter& em = emitterOf(call);
  const ValueId stage = cast(em, toIntegerScalar(em, index, "index"), {DType::I32});
  if (em.known(stage)) {
    toCount(call, em.wrap(stage), "the index", 0, stages - 1);
  }
  return em.elementwise(ScalarOp::Add, {first, em.elementwise(ScalarOp::Mul, {stage, em.integer(DType::I32, stride)})});
}

void refuseOption(Call& call, Value value, std::string_view name) {
  if (value.given() && !(value.is(py::Kind::Bool) && value.asInteger() == 0)) {
    call.ev.fail(DiagnosticKind::Unsupported,
                 concat("Tilekern lacks the option '", name, "' of ", call.builtin.name, "()"));
  }
}

}  // namespace tk::frontend::gluon
