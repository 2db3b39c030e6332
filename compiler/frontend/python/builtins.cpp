// Python's built-in functions.
#include "compiler/frontend/python/builtins.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "compiler/frontend/python/classes.h"
#include "compiler/frontend/python/container_subclass.h"
#include "compiler/frontend/python/imports.h"
#include "compiler/frontend/python/iterators.h"
#include "compiler/frontend/python/numbers.h"
#include "compiler/frontend/python/operations.h"
#include "compiler/frontend/python/source_module.h"
#include "compiler/frontend/python/unknowns.h"
#include "compiler/support/text.h"

namespace tk::py {
namespace {

using ast::BinaryOp;
using ast::CompareOp;

/// `Ellipsis` and `NotImplemented`.
class Singleton final : public Object {
 public:
  explicit Singleton(std::string_view name) : name_(name) {}

  std::string typeName() const override { return name_ == "Ellipsis" ? "ellipsis" : std::string(name_); }
  std::string repr(Evaluator& /*ev*/) override { return std::string(name_); }

 private:
  std::string_view name_;
};

Value absolute(Call& call) {
  const Value value = call[0];
  if (value.isNumber()) {
    return value.isInteger() ? Value::integer(value.asInteger() < 0 ? -value.asInteger() : value.asInteger())
                             : Value::real(std::fabs(value.asReal()));
  }
  return py::call(call.ev, attribute(call.ev, value, "__abs__"), {});
}

/// The variant is 1 for `max`.
Value extreme(Call& call) {
  Evaluator& ev = call.ev;
  const Values all = call.rest.size() == 1 ? unorderedValues(ev, call.rest[0]) : call.rest;
  Value best = call[1];
  Value bestKey;
  for (const Value candidate : all) {
    const Value key = call[0].given() ? py::call(ev, call[0], {{candidate}}) : candidate;
    const CompareOp op = call.builtin.variant == 1 ? CompareOp::Gt : CompareOp::Lt;
    const Value better = bestKey.present() ? truth(ev, compare(ev, op, key, bestKey)) : Value::boolean(true);
    if (better.isUnknown()) {
      return holding(ev, better, all);
    }
    if (better.asInteger() != 0) {
      best = candidate;
      bestKey = key;
    }
  }
  if (!best.present()) {
    ev.raise("ValueError", concat(call.builtin.name, "() is given nothing to choose from"));
  }
  return best;
}

Value sum(Call& call) {
  Value total = call[1].present() ? call[1] : Value::integer(0);
  double lost = 0;  // Python carries the rounding errors of a sum of floats along, and adds them at the end.
  const auto corrected = [&] { return lost != 0 && std::isfinite(lost) ? Value::real(total.asReal() + lost) : total; };
  for (const Value term : unorderedValues(call.ev, call[0])) {
    if (total.is(Kind::Float) && term.isNumber()) {
      const auto [small, large] =
          std::minmax({total.asReal(), term.asReal()}, [](double a, double b) { return std::abs(a) < std::abs(b); });
      total = Value::real(small + large);
      lost += term.is(Kind::Float) ? (large - total.asReal()) + small : 0;
    } else {
      total = binary(call.ev, BinaryOp::Add, corrected(), term);
      lost = 0;
    }
  }
  return corrected();
}

/// The variant is the truth that decides: 1 for `any`.
Value anyOrAll(Call& call) {
  const Value deciding = Value::boolean(call.builtin.variant == 1);
  Value answer = Value::boolean(call.builtin.variant != 1);
  const Value iterator =
      iterate(call.ev, call[0].is(Kind::Set) ? call.ev.list(unorderedValues(call.ev, call[0])) : call[0]);
  for (Value entry; !iterator.isUnknown() && (entry = iterator.as<Iterator>()->next(call.ev)).present();) {
    const Value holds = truth(call.ev, entry);
    if (holds.identical(deciding)) {
      return deciding;
    }
    // Of several unknown truths, none stands for the whole.
    answer = !holds.isUnknown() ? answer : answer.isUnknown() ? call.ev.unknown(holds.as<Unknown>()->cause) : holds;
  }
  return iterator.current().isUnknown() ? iterator.current() : answer;
}

Value roundNumber(Call& call) {
  Evaluator& ev = call.ev;
  const Value value = plainNumber(ev, call[0]);
  const int64_t digits = call[1].given() ? std::clamp<int64_t>(toInt(ev, call[1], "ndigits"), -30, 350) : 0;
  if (value.isUnknown() || (value.isInteger() && digits >= 0)) {
    return value;
  }
  const double real = toReal(ev, value, "the argument of round()");
  if (digits > 0) {
    return Value::real(std::strtod(format(ev, value, concat('.', digits, 'f')).c_str(), nullptr));
  }
  const double unit = binary(ev, BinaryOp::Pow, Value::integer(10), Value::integer(-digits)).asReal();
  const double rounded = std::nearbyint(real / unit) * unit;
  return call[1].given() && value.is(Kind::Float) ? Value::real(rounded) : truncateToInteger(ev, rounded);
}

Value sorted(Call& call) {
  Values items = unorderedValues(call.ev, call[0]);
  const Value outcome = sortValues(call.ev, items, call[1], call[2]);
  return outcome.isUnknown() ? holding(call.ev, outcome, items) : call.ev.list(std::move(items));
}

/// The second argument. Python stores `self.__size` as `_Class__size`, and the evaluator as it is written.
const std::string& attributeName(Call& call) {
  const std::string& name = toText(call.ev, call[1], "an attribute's name");
  if (name.starts_with('_') && name.find("__") != std::string::npos && !name.ends_with("__")) {
    call.ev.host.guesses(call.ev, concat("the private name '", name, "' is not followed as text"));
  }
  return name;
}

/// Absent for an attribute that is missing, also where a module would answer with an Unknown.
Value optionalAttribute(Call& call) {
  Evaluator& ev = call.ev;
  const std::string& name = attributeName(call);
  const uint32_t firstNew = ev.objectCount();
  const Value found = findAttribute(ev, call[0], name);
  const auto* unknown = found.as<Unknown>();
  const bool isMadeUp = unknown != nullptr && unknown->serial >= firstNew && unknown->cause.loc == ev.loc &&
                        (call[0].is(Kind::Module) || call[0].is(Kind::Opaque));
  // Only the model of a library calls its gaps tame, and Python's own types have more special methods than these.
  const bool isDoubtful =
      isMadeUp ? unknown->isTame : !found.present() && name.starts_with("__") && !call[0].is(Kind::Instance);
  if (isDoubtful && !ev.frame->module->isLibrary()) {
    ev.host.guesses(ev, concat("this ", typeName(call[0]), " is taken to have no '", name, "'"));
  }
  return isMadeUp ? Value() : found;
}

Value getattr(Call& call) {
  if (!call[2].present()) {
    const std::string name(attributeName(call));
    return call.ev.host.readAttribute(call.ev, call[0], name, attribute(call.ev, call[0], name));
  }
  const Value found = optionalAttribute(call);
  return found.present() ? found : call[2];
}

Value setattr(Call& call) {
  setAttribute(call.ev, call[0], attributeName(call), call[2]);
  return Value::none();
}

Value typeOf(Call& call) {
  if (Class* type = classOf(call[0])) {
    return type;
  }
  if (ContainerSubclass* subclass = ContainerSubclass::of(call[0])) {
    return subclass;
  }
  if (call[0].is(Kind::Dict) && call[0].as<Dict>()->factory.present()) {
    return call.ev.unknown("the type of a defaultdict is not followed");
  }
  for (const Builtin& row : builtinTypes()) {
    if (call[0].is(static_cast<Kind>(row.variant))) {
      return call.ev.builtin(row);
    }
  }
  const Value own = call[0].is(Kind::None) ? call[0] : findAttribute(call.ev, call[0], "__class__");
  return own.present() ? own : call.ev.make<Class>(call.ev.keep(typeName(call[0])));
}

Value isCallable(Call& call) {
  const Kind kind = call[0].kind();
  return Value::boolean((kind >= Kind::Function && kind <= Kind::Class) || typeName(call[0]) == "function" ||
                        (kind != Kind::Module && findAttribute(call.ev, call[0], "__call__").present()));
}

Value isSubclass(Call& call) {
  if (auto* subclass = call[0].as<ContainerSubclass>()) {
    return isInstance(call.ev, subclass->call(call.ev, {}), call[1]);
  }
  auto* type = call[0].as<Class>();
  return type != nullptr ? isInstance(call.ev, call.ev.make<Instance>(type), call[1])
                         : Value::boolean(call[0].identical(call[1]));
}

Value codePoint(Call& call) {
  const std::string& text = toText(call.ev, call[0], "the argument of ord()");
  if (text.size() != 1) {
    return call.ev.unknown("ord() is followed only for one ASCII character");
  }
  return Value::integer(text[0]);
}

Value character(Call& call) {
  const int64_t code = toInt(call.ev, call[0], "the argument of chr()");
  return code >= 0 && code < 128 ? call.ev.string(std::string(1, static_cast<char>(code)))
                                 : call.ev.unknown("chr() is followed only for ASCII");
}

/// The variant is the format's type.
Value inBase(Call& call) {
  return call.ev.string(format(call.ev, call[0], concat('#', static_cast<char>(call.builtin.variant))));
}

Value power(Call& call) {
  const Value result = binary(call.ev, BinaryOp::Pow, call[0], call[1]);
  return call[2].given() ? binary(call.ev, BinaryOp::Mod, result, call[2]) : result;
}

Value divmod(Call& call) {
  return call.ev.tuple(
      {binary(call.ev, BinaryOp::FloorDiv, call[0], call[1]), binary(call.ev, BinaryOp::Mod, call[0], call[1])});
}

Value formatValue(Call& call) {
  return call.ev.string(format(call.ev, call[0], call[1].present() ? toText(call.ev, call[1], "a format") : ""));
}

Value representation(Call& call) {
  const Value unknown = findUnknown(call[0]);
  return unknown.present() ? unknown : call.ev.string(repr(call.ev, call[0]));
}

Value print(Call& call) {
  call.ev.host.print(call.ev, call.arguments);
  return Value::none();
}

Value describeMethod(Call& call) {
  return call.ev.make<Descriptor>(static_cast<Descriptor::Form>(call.builtin.variant), call[0]);
}

Value exitProgram(Call& call) {
  Evaluator& ev = call.ev;
  throw Raised(ev.diagnose(DiagnosticKind::Value, "the program exits here"), "SystemExit",
               py::call(ev, findExceptionClass(ev, "SystemExit"), call.arguments));
}

/// What `globals()` gives. Only reading and writing one name are followed.
class Globals final : public Object {
 public:
  explicit Globals(SourceModule& module) : module_(module) {}

  std::string typeName() const override { return "dict"; }
  Value item(Evaluator& ev, Value index) override {
    const Value found = index.is(Kind::Str) ? module_.find(ev, index.text()) : Value();
    return found.present() ? found : otherUse(ev);
  }
  bool setItem(Evaluator& ev, Value index, Value value) override {
    module_.globals.set(toText(ev, index, "the name of a global"), value);
    return true;
  }
  Value attribute(Evaluator& ev, std::string_view /*name*/) override { return otherUse(ev); }
  Value elements(Evaluator& ev) override { return otherUse(ev); }

 private:
  static Value otherUse(Evaluator& ev) {
    const std::string reason = "this use of globals() is not followed";
    ev.host.guesses(ev, reason);
    return ev.unknown(reason);
  }

  SourceModule& module_;
};

Value importModule(Call& call) {
  const std::string& name = toText(call.ev, call[0], "a module's name");
  const Value module = findModule(call.ev, name);
  if (const auto* source = module.as<SourceModule>(); module.present() && (source == nullptr || source->isLibrary())) {
    return module;
  }
  const Value unknown = call.ev.unknown(module.present() ? concat("the module '", name, "' is not run whole")
                                                         : concat("cannot find the module '", name, "'"));
  if (!call.ev.host.isInstalled(name)) {
    call.ev.host.leftOut(call.ev, "__import__", {unknown});
  }
  return module.present() ? module : unknown;
}

constexpr Builtin kFunctions[] = {
    {"len", "object", [](Call& call) { return length(call.ev, call[0]); }},
    {"min", "*values, key=, default=", extreme, 0},
    {"max", "*values, key=, default=", extreme, 1},
    {"abs", "x", absolute},
    {"sum", "iterable, start=", sum},
    {"all", "iterable", anyOrAll, 0},
    {"any", "iterable", anyOrAll, 1},
    {"round", "number, ndigits=", roundNumber},
    {"pow", "base, exp, mod=", power},
    {"divmod", "a, b", divmod},
    {"sorted", "iterable, key=, reverse=", sorted},
    {"isinstance", "object, type", [](Call& call) { return isInstance(call.ev, call[0], call[1]); }},
    {"issubclass", "cls, type", isSubclass},
    {"type", "object", typeOf},
    {"callable", "object", isCallable},
    {"getattr", "object, name, default=", getattr},
    {"hasattr", "object, name", [](Call& call) { return Value::boolean(optionalAttribute(call).present()); }},
    {"setattr", "?object, name, value", setattr},
    {"vars", "object", [](Call& call) { return attribute(call.ev, call[0], "__dict__"); }},
    {"repr", "object", representation},
    {"format", "value, spec=", formatValue},
    {"hex", "x", inBase, 'x'},
    {"bin", "x", inBase, 'b'},
    {"oct", "x", inBase, 'o'},
    {"ord", "c", codePoint},
    {"chr", "i", character},
    {"print", "?*values, **options", print},
    {"super", "type=, object=", [](Call& call) { return makeSuper(call.ev); }},
    {"staticmethod", "function", describeMethod, static_cast<int>(Descriptor::Form::StaticMethod)},
    {"classmethod", "function", describeMethod, static_cast<int>(Descriptor::Form::ClassMethod)},
    {"property", "function", describeMethod, static_cast<int>(Descriptor::Form::Property)},
    {"exit", "?code=", exitProgram},
    {"quit", "?code=", exitProgram},
    {"globals", "", [](Call& call) -> Value { return call.ev.make<Globals>(*call.ev.frame->module); }},
    {"__import__", "name", importModule},
};

constexpr std::string_view kUnfollowed[] = {"open",       "input", "eval",    "exec",      "compile",   "id",
                                            "hash",       "dir",   "locals",  "bytes",     "bytearray", "complex",
                                            "memoryview", "ascii", "delattr", "breakpoint"};

}  // namespace

Value findBuiltinName(Evaluator& ev, std::string_view name) {
  for (const BuiltinTable table : {builtinTypes(), BuiltinTable(kFunctions), iteratorBuiltins()}) {
    if (const Builtin* row = findBuiltin(table, name)) {
      return ev.builtin(*row);
    }
  }
  for (const std::string_view singleton : {"Ellipsis", "NotImplemented"}) {
    if (name == singleton) {
      if (!ev.builtinNames.get(name).present()) {
        ev.builtinNames.set(singleton, ev.make<Singleton>(singleton));
      }
      return ev.builtinNames.get(name);
    }
  }
  if (std::find(std::begin(kUnfollowed), std::end(kUnfollowed), name) != std::end(kUnfollowed)) {
    if (name == "eval" || name == "exec" || name == "delattr") {
      ev.host.guesses(ev, concat("what '", name, "' changes is not followed"));
    }
    return tameUnknown(ev, concat("Python's '", name, "' is not available at compile time"));
  }
  return name == "__doc__" ? Value::none() : findExceptionClass(ev, name);
}

void appendBuiltinNames(std::vector<std::string>& names) {
  appendNames(builtinTypes(), names);
  appendNames(kFunctions, names);
  appendNames(iteratorBuiltins(), names);
}

Values unorderedValues(Evaluator& ev, Value iterable) {
  if (!iterable.current().is(Kind::Set)) {
    return toValues(ev, iterable);
  }
  Values members;
  for (const Dict::Entry& entry : iterable.as<Dict>()->entries) {
    members.push_back(entry.key);
  }
  ev.spend(std::ssize(members) / 2);
  return members;
}

Value sortValues(Evaluator& ev, Values& items, Value key, Value reverse) {
  const CompareOp before = reverse.present() && toBool(ev, reverse) ? CompareOp::Gt : CompareOp::Lt;
  std::vector<Dict::Entry> order;
  for (const Value entry : Values(items)) {
    const Value rank = key.given() ? call(ev, key, {{entry}}) : entry;
    if (const Value unknown = findUnknown(rank); unknown.present()) {
      return unknown;
    }
    // Binary insertion is stable, and stays in bounds whatever the program's `<` answers.
    ev.spend(1 + static_cast<int64_t>(order.size() / 64));
    const auto place = std::partition_point(order.begin(), order.end(), [&](const Dict::Entry& placed) {
      return !toBool(ev, compare(ev, before, rank, placed.key));
    });
    order.insert(place, {rank, entry});
  }
  items.clear();
  for (const Dict::Entry& entry : order) {
    items.push_back(entry.value);
  }
  return Value::none();
}

}  // namespace tk::py
