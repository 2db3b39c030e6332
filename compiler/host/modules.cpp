// The modules that host code imports, made from the Python in host/library/.
#include <algorithm>
#include <array>

#include "compiler/frontend/python/imports.h"
#include "compiler/frontend/python/swapped.h"
#include "compiler/frontend/python/unknowns.h"
#include "compiler/host/effects.h"
#include "compiler/host/session.h"
#include "compiler/support/text.h"

namespace tk::host {
namespace {

using py::Call;
using py::Value;

using Files = std::vector<std::string_view>;

Files torchFiles() {
  return {"torch_creation",   "torch_system",   "torch_shapes",   "torch_math",
          "torch_reductions", "torch_autograd", "torch_autocast", "torch_library"};
}

/// Whether a name that the model of this module lacks changes only what a call's spelling shows.
bool isTame(std::string_view module, std::string_view name) {
  constexpr std::string_view kWild =
      " optim func functorch fx jit export overrides utils futures multiprocessing accelerator parallel DataParallel"
      " make_graphed_callables settrace setprofile ";
  return !module.starts_with("torch.distributed") && !module.starts_with("torch.autograd") &&
         !module.starts_with("torch.library") && !module.starts_with("torch.utils") &&
         !name.starts_with("set_default") && kWild.find(concat(" ", name, " ")) == std::string_view::npos;
}

py::SourceModule& libraryFile(py::Evaluator& ev, std::string_view module) {
  return py::embeddedModule(ev, concat("compiler/host/library/", module, ".py"), module);
}

/// A function that would hide one of Python's builtins in the library is called `NAME_op` there.
Value findInFiles(py::Evaluator& ev, const Files& files, std::string_view name) {
  const bool isPrivate = name.starts_with("_") && name != "__version__" && name != "_C";
  for (const std::string_view file : isPrivate ? Files() : files) {
    for (const std::string& spelling : {concat(name, "_op"), std::string(name)}) {
      const Value value = libraryName(ev, file, spelling);
      const bool isImport = value.is(py::Kind::Module) && (name == "math" || name == "torch");
      if (value.present() && !isImport) {
        return value;
      }
    }
  }
  return {};
}

/// For a function of torch that a kernel calls on its own values.
[[noreturn]] void refuseInKernel(py::Evaluator& ev, std::string_view name) {
  std::string help = "use the functions of triton.language";
  for (const auto& [dotted, shown] :
       {std::pair("triton.language.extra.libdevice", "libdevice"), std::pair("triton.language", "tl")}) {
    auto* module = py::findModule(ev, dotted).as<py::Module>();
    const Value twin = module != nullptr ? py::findAttribute(ev, module, name) : Value();
    help = twin.present() && !twin.isUnknown() ? concat("use ", shown, ".", name) : help;
  }
  ev.fail(DiagnosticKind::Type, concat("torch's '", name, "' cannot be called in a kernel"), help);
}

/// A function of the torch model. What it cannot do gives an Unknown, and `out=` and the in-place forms are done here.
class TorchFunction final : public py::Object {
 public:
  TorchFunction(std::string_view shownName, Value callable, bool changesFirst)
      : name_(shownName), function_(callable), inPlace_(changesFirst) {}

  std::string typeName() const override { return "function"; }
  std::string repr(py::Evaluator& /*ev*/) override { return concat("torch.", name_); }
  Value attribute(py::Evaluator& ev, std::string_view name) override {
    return name == "__name__" ? ev.string(name_) : Value();
  }

  Value call(py::Evaluator& ev, const py::Arguments& given) override {
    py::Arguments arguments = {given.positional, {}, nullptr};
    Value target = inPlace_ && !given.positional.empty() ? given.positional[0] : given.keyword("out");
    for (const py::Binding& keyword : given.keywords) {
      if (keyword.name == "device" && keyword.value.isUnknown()) {
        arguments.keywords.push_back({keyword.name, ev.string("cuda")});  // The device changes no value.
      } else if (keyword.name == "axis" || keyword.name == "keepdims") {
        arguments.keywords.push_back({keyword.name == "axis" ? "dim" : "keepdim", keyword.value});
      } else if (keyword.name != "out") {
        arguments.keywords.push_back(keyword);
      }
    }
    const Value result = attempt(ev, arguments);
    if (result.isUnknown() && name_ != "allclose" && name_ != "equal") {
      mayRaise(ev, result);
      ++Session::of(ev).unfollowedCalls;
      if (Session::of(ev).torchDepth == 0) {
        noteUnfollowedCall(ev, result, arguments);
      }
    }
    if (auto* tensor = target.as<Tensor>()) {
      store(ev, *tensor, result, given);
      return target;
    }
    if (result.isUnknown() || target.given() || name_.ends_with("_norm")) {
      forgetOutputs(ev, inPlace_ ? "_" : name_, given,
                    result.isUnknown() ? result : py::tameUnknown(ev, concat("'", name_, "' is not followed")));
    }
    if (result.isUnknown() && mayGiveView(name_) && !given.positional.empty() && !given.keyword("dtype").given()) {
      return py::holding(ev, result, {given.positional[0]});
    }
    const auto* dtype = given.keyword("dtype").as<TorchDType>();
    if (!result.isUnknown() || dtype == nullptr || !dtype->type) {
      return result;
    }
    const Value typed = ev.unknown(result.as<py::Unknown>()->cause);
    typed.as<py::Unknown>()->isTame = true;
    typed.as<py::Unknown>()->held = {result, mayGiveView(name_) ? ev.tuple(given.positional) : Value()};
    Session::of(ev).unknownTensors[typed.object()->serial] = *dtype->type;
    return typed;
  }

 private:
  void store(py::Evaluator& ev, Tensor& target, Value result, const py::Arguments& given) const {
    const auto* tensor = result.as<Tensor>();
    if (inPlace_ && tensor != nullptr && tensor->storage == target.storage) {
      target.window = tensor->window;  // As `unsqueeze_` does.
      return;
    }
    if (!inPlace_ && tensor != nullptr && target.size() == 0 && target.dtype == tensor->dtype) {
      return target.become(*tensor);  // An empty `out` is resized.
    }
    if (!inPlace_ && tensor != nullptr && tensor->shape() != target.shape()) {
      Session::of(ev).guesses(ev, "an `out` of another shape, which PyTorch resizes, is not followed");
    }
    if (result.isUnknown() && mayGiveView(name_.substr(0, name_.size() - 1))) {
      Session::of(ev).guesses(ev, concat("the shape that '", name_, "' gives is not known"));
    }
    for (const Value operand : given.positional) {
      checkOverlap(ev, target, operand);
    }
    assignResult(ev, target, result);
  }

  Value attempt(py::Evaluator& ev, const py::Arguments& arguments) const {
    Session& session = Session::of(ev);
    py::Values all = py::valuesOf(arguments);
    if (name_ != "to" && name_ != "type_as" && !name_.ends_with("_as") && !name_.ends_with("_by_index")) {
      checkDevices(ev, all.size() < 3 && !all.empty() && all[0].isSequence() ? all[0].items() : all);
    }
    const bool isCast = session.autocast.given() && session.torchDepth == 0 && !inPlace_;
    const py::Swapped<int> depth(session.torchDepth, session.torchDepth + 1);
    if (std::any_of(all.begin(), all.end(), [](Value value) { return value.is(py::Kind::Tile); })) {
      refuseInKernel(ev, name_);
    }
    // A comparison wants to hear of an Unknown, to say why it is not checked.
    const Value unknown = name_ == "allclose" || name_ == "equal" ? Value() : py::findUnknown(ev.tuple(std::move(all)));
    try {
      if (session.torchDepth == 1 && !arguments.keyword("dtype").given()) {
        checkElementTypes(ev, name_, arguments.positional);
      }
      py::Arguments passed = arguments;
      if (isCast) {
        passed.positional.insert(passed.positional.begin(), {ev.string(name_), function_});
      }
      return unknown.present() ? unknown : py::call(ev, isCast ? session.autocast : function_, passed);
    } catch (const py::Raised& error) {
      if (error.type == "RuntimeError" || error.type == "IndexError" || error.type == "AssertionError") {
        throw;  // PyTorch would refuse it too.
      }
      return py::tameUnknown(
          ev, error.type == "NotImplementedError"
                  ? error.diagnostic.message
                  : concat("this use of torch's '", name_, "' is not followed: ", error.diagnostic.message));
    }
  }

  std::string name_;
  Value function_;
  bool inPlace_;
};

/// A module whose names are those of some library files, or of a class in one. A missing name is an Unknown.
class StandIn final : public py::Module {
 public:
  StandIn(std::string dottedName, Files sourceFiles) : Module(std::move(dottedName)), files_(std::move(sourceFiles)) {}

  Value find(py::Evaluator& ev, std::string_view attributeName) override {
    Value value = name == "torch" ? findTorchOnly(ev, attributeName) : Value();
    if (name == "torch._inductor.runtime" && attributeName == "triton_helpers") {
      value = py::findModule(ev, concat(name, ".", attributeName));
    }
    value = value.present() ? value : findInFiles(ev, files_, attributeName);
    // The functions of these files set modes or call the script's own, and compute no tensor.
    const auto* function = value.as<py::Function>();
    const std::string_view file = function != nullptr ? std::string_view(function->module->name) : "";
    const bool computes = file != "torch_system" && file != "torch_autograd" && file != "torch_autocast" &&
                          file != "torch_library" && file != "torch_modules";
    if (name.starts_with("torch") && computes && (function != nullptr || value.is(py::Kind::Builtin))) {
      value = ev.make<TorchFunction>(attributeName, value, false);
    }
    if (value.present()) {
      globals.set(ev.keep(attributeName), value);
    }
    return value;
  }

 private:
  static Value findTorchOnly(py::Evaluator& ev, std::string_view attributeName) {
    if (const py::Builtin* method = py::findBuiltin(tensorMethods(), attributeName)) {
      return ev.builtin(*method);
    }
    if (attributeName == "_inductor" || attributeName == "_dynamo" || attributeName == "_C") {
      return libraryName(ev, "inductor", attributeName);
    }
    if (attributeName == "nn") {
      return ev.make<StandIn>("torch.nn", Files{"torch_modules"});
    }
    return attributeName == "Tensor" ? tensorClass(ev) : findTorchDType(ev, attributeName);
  }

  Files files_;
};

/// `torch.Tensor` and `torch.dtype`.
class NativeClass final : public py::Object {
 public:
  explicit NativeClass(bool ofTensors) : ofTensors_(ofTensors) {}

  std::string typeName() const override { return "type"; }
  std::string repr(py::Evaluator& /*ev*/) override { return ofTensors_ ? "torch.Tensor" : "torch.dtype"; }
  Value attribute(py::Evaluator& ev, std::string_view name) override {
    const py::Builtin* method = py::findBuiltin(tensorMethods(), name);
    const Value found = method != nullptr ? ev.builtin(*method) : tensorMethod(ev, name);
    return found.present() ? found : py::tameUnknown(ev, concat(repr(ev), ".", name, " is not followed"));
  }
  Value call(py::Evaluator& ev, const py::Arguments& arguments) override {
    return py::call(ev, py::attribute(ev, py::findModule(ev, "torch"), "FloatTensor"), arguments);
  }
  /// For annotations such as `torch.Tensor | None`.
  Value binary(py::Evaluator& ev, ast::BinaryOp /*op*/, Value other, bool /*reflected*/) override {
    return ev.tuple({this, other});
  }
  Value hasInstance(py::Evaluator& /*ev*/, Value value) override {
    const auto* tensor = value.as<Tensor>();
    return Value::boolean(ofTensors_ ? tensor != nullptr && !tensor->isPythonNumber
                                     : value.as<TorchDType>() != nullptr);
  }

 private:
  bool ofTensors_;
};

/// `_host`: what the library's Python is built on. It trusts its callers, so a script finds it empty.
class Primitives final : public py::Module {
 public:
  Primitives() : Module("_host") {}

  Value find(py::Evaluator& ev, std::string_view attributeName) override {
    for (const py::BuiltinTable table :
         {tensorPrimitives(), launchPrimitives(), checkPrimitives(), modulePrimitives(), randomPrimitives()}) {
      if (const py::Builtin* row = py::findBuiltin(table, attributeName)) {
        return ev.frame->module->isLibrary() ? ev.builtin(*row) : Value();
      }
    }
    return {};
  }
};

/// `@_host.module("torch.cuda")` turns a class into a module of its members.
Value moduleOfClass(Call& call) {
  auto* module = call.ev.make<StandIn>(call[0].text(), Files());
  for (const py::Binding& member : call[1].as<py::Class>()->members.bindings) {
    module->globals.set(member.name, member.value);
  }
  return module;
}

Value describeTarget(Call& call) {
  py::Evaluator& ev = call.ev;
  const Target& target = ev.target;
  Session::of(ev).script.repro.target = target.name;
  auto* facts = ev.make<py::Instance>();
  facts->attributes.set("name", ev.string(std::string(target.name)));
  facts->attributes.set("backend", ev.string(std::string(target.backend->name)));
  facts->attributes.set("capability", Value::integer(target.capability));
  facts->attributes.set("warp_size", Value::integer(target.warpSize));
  facts->attributes.set("max_threads", Value::integer(target.maxThreads));
  facts->attributes.set("shared_bytes", Value::integer(target.maxSharedBytes));
  facts->attributes.set("multiprocessors", Value::integer(target.multiprocessors));
  return facts;
}

Value describeResources(Call& call) {
  Session& session = Session::of(call.ev);
  session.askedResources = session.askedResources.value_or(call.ev.loc);
  return call.ev.tuple({Value::integer(session.resources[0]), Value::integer(session.resources[1])});
}

enum Saying : uint8_t { Remark, Note, Guess, Risk, Unchecked };

Value say(Call& call) {
  Session& session = Session::of(call.ev);
  if (call.builtin.variant == Remark) {
    session.remark({.loc = call.ev.loc, .message = call[0].text()});
  } else if (call.builtin.variant == Note) {
    session.doubts.push_back(call[0].text());
  } else if (call.builtin.variant == Guess) {
    session.guesses(call.ev, call[0].text());
  } else if (call.builtin.variant == Risk) {
    session.mayFail(call.ev, call[0].text());
  } else {
    session.unchecked(call.ev.loc, call[0].text());
  }
  return Value::none();
}

/// The timed function runs an unknown number of times. It is followed once, only to learn which tensors it writes.
Value skipBenchmark(Call& call) {
  py::Evaluator& ev = call.ev;
  Session& session = Session::of(ev);
  if (!session.firstTimed.present()) {
    session.script.benchmark = ev.loc;
    session.firstTimed = call[0];
  }
  if (!session.isTiming && session.files != nullptr) {
    const py::Swapped<bool> timing(session.isTiming, true);
    Session::memory(ev).startTiming(ev.objectCount());
    try {
      py::call(ev, call[0], {});
    } catch (const py::Raised& error) {
      session.guesses(ev, concat("a timed function is not followed: ", error.diagnostic.message));
    }
    Session::memory(ev).startTiming(0);
  }
  return unknownNumber(ev, "benchmarks are skipped");
}

/// Skips a function, or without one the rest of the script. Unlike other skipped code, a benchmark may launch and
/// assert without weighing on the verdict.
Value skipUnseen(Call& call) {
  py::Evaluator& ev = call.ev;
  Session& session = Session::of(ev);
  const Value unknown = py::tameUnknown(ev, "benchmarks are skipped");
  Effects effects(ev);
  if (call[0].present()) {
    session.script.benchmark = session.firstTimed.present() ? session.script.benchmark : ev.loc;
    for (const py::Function* function : Reach(ev, {call[0]}).functions) {
      effects.addCall(*function, {});
    }
    Reach(ev, effects.named()).forget(ev, unknown, false);
  } else {
    effects.addRest();
  }
  if (effects.mayCompare() && session.files != nullptr) {
    session.unchecked(ev.loc, "a benchmark is skipped, and it compares results");
  }
  return unknown;
}

constexpr std::array<py::Builtin, 1> kModuleOfClass = {{{"module_of_class", "name, members", moduleOfClass}}};

constexpr auto kPrimitives = std::to_array<py::Builtin>({
    {"module", "name",
     [](Call& call) -> Value { return call.ev.make<py::Method>(call.ev.builtin(kModuleOfClass[0]), call[0]); }},
    {"module_of_file", "name, file",
     [](Call& call) -> Value { return call.ev.make<StandIn>(call[0].text(), Files{call[1].text()}); }},
    {"dtype_class", "", [](Call& call) -> Value { return call.ev.make<NativeClass>(false); }},
    {"launching", "", [](Call& call) -> Value { return &libraryFile(call.ev, "launching"); }},
    {"target", "", describeTarget},
    {"resources", "", describeResources},
    {"unknown", "reason", [](Call& call) { return py::tameUnknown(call.ev, call[0].text()); }},
    {"unknown_number", "reason", [](Call& call) { return unknownNumber(call.ev, call[0].text()); }},
    {"is_unknown", "?value", [](Call& call) { return Value::boolean(py::findUnknown(call[0]).present()); }},
    {"cause", "?value",
     [](Call& call) { return call.ev.string(py::findUnknown(call[0]).as<py::Unknown>()->cause.message); }},
    {"first_unknown", "?value", [](Call& call) { return py::findUnknown(call[0]); }},
    {"has_launched", "", [](Call& call) { return Value::boolean(!Session::of(call.ev).script.launches.empty()); }},
    {"skip_benchmark", "?timed", skipBenchmark},
    {"skip_unseen", "?function=", skipUnseen},
    {"remark", "message", say, Remark},
    {"assume", "note", say, Note},
    {"guess", "reason", say, Guess},
    {"may_fail", "reason", say, Risk},
    {"unchecked", "reason", say, Unchecked},
    {"foreign", "reason", [](Call& call) { return call.ev.unknown(call[0].text()); }},
});

}  // namespace

py::BuiltinTable modulePrimitives() { return kPrimitives; }

Value libraryName(py::Evaluator& ev, std::string_view module, std::string_view name) {
  return libraryFile(ev, module).find(ev, name);
}

Value tensorClass(py::Evaluator& ev) {
  py::Scope& made = Session::of(ev).modules;
  if (!made.get("torch.Tensor").present()) {
    made.set("torch.Tensor", ev.make<NativeClass>(true));
  }
  return made.get("torch.Tensor");
}

Value tensorMethod(py::Evaluator& ev, std::string_view name) {
  py::Scope& made = Session::of(ev).methods;
  if (!made.get(name).present()) {
    const Files files = {"tensor_methods", "torch_shapes", "torch_math", "torch_reductions", "torch_creation"};
    Value function = findInFiles(ev, files, name);
    const bool inPlace = name.ends_with("_");
    function = inPlace && !function.present() ? findInFiles(ev, files, name.substr(0, name.size() - 1)) : function;
    if (!function.is(py::Kind::Function)) {
      return {};
    }
    made.set(ev.keep(name), ev.make<TorchFunction>(name, function, inPlace));
  }
  return made.get(name);
}

Value Session::findModule(py::Evaluator& ev, std::string_view name) {
  if (name == "_host" || name == "torch") {
    return name == "_host" ? Value(ev.make<Primitives>()) : Value(ev.make<StandIn>("torch", torchFiles()));
  }
  const size_t dot = name.rfind('.');
  if (dot == std::string_view::npos) {
    constexpr auto kNames = std::to_array<std::string_view>(
        {"argparse", "copy", "gc", "logging", "os", "pytest", "random", "sys", "time", "warnings"});
    const bool known = std::find(kNames.begin(), kNames.end(), name) != kNames.end();
    return known ? libraryName(ev, "stand_ins", name) : Value();
  }
  if (name == "flag_gems.runtime") {
    const bool hasSource =
        ev.loadFile && (ev.loadFile("flag_gems/runtime/__init__.py") || ev.loadFile("flag_gems/runtime.py"));
    return hasSource ? Value() : libraryName(ev, "stand_ins", "flag_gems_runtime");
  }
  if (!name.starts_with("torch.") && !name.starts_with("triton.") && !name.starts_with("os.")) {
    return {};
  }
  // Never through `attribute`, which would come back here for a submodule.
  auto* parent = py::findModule(ev, name.substr(0, dot)).as<py::Module>();
  const std::string_view last = name.substr(dot + 1);
  if (parent == nullptr) {
    return {};
  }
  Value found = parent->globals.get(last);
  found = found.present()            ? found
          : parent->name == "triton" ? missingAttribute(ev, parent, last)
                                     : parent->find(ev, last);
  return found.is(py::Kind::Module) ? found : Value();
}

Value Session::missingAttribute(py::Evaluator& ev, Value object, std::string_view name) {
  if (const auto* module = object.as<py::Module>()) {
    if (object.as<StandIn>() != nullptr && !name.starts_with("__")) {
      const Value unknown = ev.unknown(concat(module->name, ".", name, " is not followed"));
      unknown.as<py::Unknown>()->isTame = isTame(module->name, name);
      if (name.starts_with("set_default") || name == "_getframe" || module->name == "random") {
        guesses(ev, unknown.as<py::Unknown>()->cause.message);
      }
      return unknown;
    }
    if (module->name.starts_with("triton.experimental.gluon.nvidia.") && name == "TensorDescriptor") {
      return py::attribute(ev, libraryName(ev, "triton_system", "_gluon"), name);
    }
    const bool isGems = module->name == "flag_gems.runtime";
    return isGems ? libraryName(ev, "stand_ins", "flag_gems_runtime").as<py::Module>()->globals.get(name)
           : module->name == "triton" ? findInFiles(ev, {"launching", "triton_system"}, name)
                                      : Value();
  }
  if (const auto* function = object.as<py::Function>();
      function != nullptr && function->mode == py::Function::Mode::Jit) {
    const bool offered = name == "run" || name == "warmup" || name == "arg_names" || name == "best_config";
    return offered ? py::attribute(ev, py::call(ev, libraryName(ev, "launching", "Launchable"), {{object}}), name)
                   : Value();
  }
  if (object.is(py::Kind::Tuple) && name == "numel") {
    return ev.make<py::Method>(py::attribute(ev, py::findModule(ev, "math"), "prod"), object);
  }
  return {};
}

/// People post kernels without the imports that every kernel has.
Value Session::missingName(py::Evaluator& ev, std::string_view name) {
  if (name != "tl" && name != "triton" && name != "torch" && name != "math") {
    return {};
  }
  mayFail(ev, concat("'", name, "' is never imported"));
  if (said_.insert(concat("import ", name)).second) {
    remark({.loc = ev.loc,
            .message = concat("'", name, "' is never imported, so the usual import is assumed"),
            .help = concat("Python needs 'import ", name == "tl" ? "triton.language as tl" : name, "'")});
  }
  return py::findModule(ev, name == "tl" ? "triton.language" : name);
}

Value Session::subscriptKernel(py::Evaluator& ev, py::Function& kernel, Value grid) {
  return py::call(ev, libraryName(ev, "launching", "launcher"), {{&kernel, grid}});
}

}  // namespace tk::host
