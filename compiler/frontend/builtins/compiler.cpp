// Builtins that speak to the compiler: ranges, hints, assertions and printing.
#include <algorithm>

#include "compiler/frontend/builtins/arguments.h"
#include "compiler/frontend/kernel/body.h"
#include "compiler/frontend/python/builtins.h"
#include "compiler/support/text.h"

namespace tk::frontend {
namespace {

using py::Call;
using py::Value;

constexpr int64_t kMaxStages = 64;
constexpr size_t kMaxPrintsInError = 8;

py::Values boundsOf(const Call& call) {
  const Value step = call[2].given() ? call[2] : Value::integer(1);
  return call[1].given() ? py::Values{call[0], call[1], step} : py::Values{Value::integer(0), call[0], step};
}

/// These choose a schedule, never the result.
void noteUnusedHints(Call& call) {
  for (const py::Binding& option : call.arguments.keywords) {
    constexpr std::string_view kUsed[] = {"arg1", "arg2", "step", "num_stages", "warp_specialize"};
    const bool isFactorOfOne = option.name.ends_with("_factor") &&
                               py::equal(call.ev, py::plainNumber(call.ev, option.value), Value::integer(1));
    if (std::find(std::begin(kUsed), std::end(kUsed), option.name) == std::end(kUsed) &&
        toFlag(call.ev, option.value) && !isFactorOfOne) {
      emitterOf(call).remark(concat("the hint ", option.name, " is accepted, and has no effect"));
    }
  }
}

Value condition(Call& call) {
  noteUnusedHints(call);
  return call[0];
}

Value range(Call& call) {
  noteUnusedHints(call);
  py::Values bounds = boundsOf(call);
  if (const Value step = py::plainNumber(call.ev, bounds[2]); step.isInteger() && step.asInteger() == 0) {
    call.ev.fail(DiagnosticKind::Value, "the step of range() cannot be zero");
  }
  const int64_t stages =
      call[3].given() ? std::clamp<int64_t>(py::toInt(call.ev, call[3], "num_stages"), 1, kMaxStages) : 0;
  return call.ev.make<LoopRange>(std::move(bounds), static_cast<int32_t>(stages), toFlag(call.ev, call[7]));
}

Value staticRange(Call& call) { return py::call(call.ev, py::findBuiltinName(call.ev, "range"), {boundsOf(call)}); }

/// The variant is the HintKind.
Value hint(Call& call) {
  Emitter& em = emitterOf(call);
  if (!call[0].is(py::Kind::Tile) || em.known(idOf(call[0]))) {
    return call[0];
  }
  const ValueId value = idOf(call[0]);
  tile::Op op{.code = Opcode::Hint, .operands = {value}, .hint = static_cast<tile::HintKind>(call.builtin.variant)};
  for (const Value amount : itemsOf(call[1])) {
    op.dims.push_back(
        static_cast<int32_t>(std::clamp<int64_t>(py::toInt(call.ev, amount, "a hint's value"), 1, 1 << 30)));
  }
  if (const size_t wanted = std::max(em.rank(value), 1); op.dims.size() != wanted) {
    call.ev.fail(DiagnosticKind::Shape, concat(call.builtin.name, "() needs one value for each of ", wanted,
                                               " dimensions, but is given ", op.dims.size()));
  }
  const Value hinted = em.wrap(em.emit(std::move(op), em.type(value)));
  // In Triton the hint marks the value itself, so it also works as a statement.
  if (call.arguments.site != nullptr && !call.arguments.site->arguments.empty()) {
    const auto* variable = call.arguments.site->arguments[0].value->tryAs<ast::Name>();
    if (variable != nullptr && call.ev.frame->scope->get(variable->id).identical(call[0])) {
      call.ev.frame->scope->set(variable->id, hinted);
    }
  }
  return hinted;
}

Value assume(Call& call) {
  Emitter& em = emitterOf(call);
  if (const ValueId condition = toBoolTile(em, call[0]); em.known(condition).value_or(0) == 0) {
    em.emitAll({.code = Opcode::Assume, .operands = {condition}}, {});
  }
  return Value::none();
}

Value barrier(Call& call) {
  emitterOf(call).emitAll({.code = Opcode::Barrier}, {});
  return Value::none();
}

Value staticAssert(Call& call) {
  if (!py::toBool(call.ev, call[0])) {
    const std::string message = call[1].given() ? py::str(call.ev, call[1]) : "";
    // The library checks its arguments this way, and its messages stand alone.
    const bool isOwn = call.arguments.site != nullptr && call.arguments.site->loc != call.ev.loc;
    call.ev.fail(isOwn ? DiagnosticKind::Value : DiagnosticKind::Assertion,
                 isOwn ? message : concat("static assertion failed", message.empty() ? "" : ": ", message));
  }
  return Value::none();
}

Value maskedAssert(Call& call) {
  Emitter& em = emitterOf(call);
  Value holds = call[0];
  if (call[2].given()) {
    const Value outside = em.wrap(arithmetic(em, ast::UnaryOp::Not, call[2]));
    holds = em.wrap(arithmetic(em, ast::BinaryOp::BitOr, outside, em.wrap(toBoolTile(em, holds))));
  }
  deviceAssert(em, holds, call[1]);
  return Value::none();
}

Value staticPrint(Call& call) {
  std::vector<std::string> parts;
  for (const Value value : call.rest) {
    parts.push_back(py::str(call.ev, value));
  }
  Emitter& em = emitterOf(call);
  const std::string line = join(parts, call[0].given() ? py::toText(call.ev, call[0], "sep") : " ");
  em.remark(line);
  call.ev.host.print(call.ev, {{call.ev.string(line)}});
  if (em.printed.size() == kMaxPrintsInError) {
    em.printed.erase(em.printed.begin());
  }
  em.printed.push_back({call.ev.loc, concat("printed: ", line)});
  return Value::none();
}

constexpr py::Builtin kTable[] = {
    {"range",
     "arg1, arg2=, step=, num_stages=, loop_unroll_factor=, disallow_acc_multi_buffer=, flatten=, warp_specialize=, "
     "disable_licm=, data_partition_factor=, smem_alloc_algo=, separate_epilogue_store=",
     range},
    {"static_range", "arg1, arg2=, step=", staticRange},
    {"condition", "arg1, disable_licm=", condition},
    {"multiple_of", "input, values", hint, static_cast<int>(tile::HintKind::MultipleOf)},
    {"max_contiguous", "input, values", hint, static_cast<int>(tile::HintKind::MaxContiguous)},
    {"max_constancy", "input, values", hint, static_cast<int>(tile::HintKind::MaxConstancy)},
    {"assume", "cond", assume},
    {"debug_barrier", "", barrier},
    {"static_assert", "cond, msg=", staticAssert},
    {"device_assert", "cond, msg=, mask=", maskedAssert},
    {"static_print", "*values, sep=, end=, file=, flush=", staticPrint},
    {"device_print", "prefix=, *args, hex=", devicePrint},
};

}  // namespace

Value asConstant(py::Evaluator& ev, Value value) {
  if (!value.is(py::Kind::Tuple) && !(value.is(py::Kind::List) && ev.inKernel())) {
    return value.is(py::Kind::Tile) ? py::plainNumber(ev, value) : value;
  }
  const py::DepthGuard guard(ev);
  ev.spend(static_cast<int64_t>(value.items().size()));
  auto* copy = ev.make<py::Sequence>(value.kind(), value.items());
  copy->type = value.as<py::Sequence>()->type;
  for (Value& part : copy->items) {
    part = asConstant(ev, part);
  }
  return copy;
}

void deviceAssert(Emitter& em, Value condition, Value message) {
  const ValueId holds = condition.is(py::Kind::Tile) ? toBoolTile(em, condition) : toCondition(em, condition);
  const std::string text = message.given() ? py::str(em.ev, message) : "";
  if (em.keepsAsserts && em.known(holds) != Bits{1}) {
    em.emitAll({.code = Opcode::Assert, .operands = {holds}, .text = text}, {});
  } else if (em.known(holds) == Bits{0}) {
    em.remark(concat("this assertion is false, but like Triton's it is checked only under debug",
                     text.empty() ? "" : ": ", text));
  }
}

py::BuiltinTable compilerBuiltins() { return kTable; }

}  // namespace tk::frontend
