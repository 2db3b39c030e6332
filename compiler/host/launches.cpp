// Recording a launch, once host/library/launching.py has taken it through its decorators.
#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "compiler/frontend/comma_list.h"
#include "compiler/frontend/kernel/type_object.h"
#include "compiler/frontend/python/imports.h"
#include "compiler/frontend/python/unknowns.h"
#include "compiler/host/effects.h"
#include "compiler/host/session.h"
#include "compiler/support/limits.h"
#include "compiler/support/text.h"

namespace tk::host {
namespace {

using py::Call;
using py::Value;
using repro::Argument;
using Kind = Argument::Kind;

py::Function& toKernel(py::Evaluator& ev, Value value) {
  auto* kernel = value.as<py::Function>();
  if (kernel == nullptr || kernel->mode != py::Function::Mode::Jit || kernel->module->isLibrary()) {
    ev.raise("TypeError", concat("only a @triton.jit function can be launched, not ", py::repr(ev, value)));
  }
  return *kernel;
}

bool hasParameter(const py::Function& kernel, std::string_view name) {
  return std::any_of(kernel.parameters.begin(), kernel.parameters.end(),
                     [&](const auto& p) { return p.name.text == name; });
}

/// Whether the user's choice covers the launch that comes next.
bool isChosen(const Session& session, const py::Function& kernel) {
  const Overrides& choice = session.overrides;
  return choice.counts(kernel.name) && choice.launch.value_or(session.countedLaunches) == session.countedLaunches;
}

/// What the user changes in the launch that comes next.
Override nextOverride(const Session& session, const py::Function& kernel) {
  const auto nth = session.overrides.single.empty()
                       ? 0
                       : std::ranges::count(session.script.launches, kernel.name, &FoundLaunch::kernel);
  return session.overrides.forLaunch(kernel.name, static_cast<int32_t>(nth), isChosen(session, kernel));
}

/// "BLOCK=64, num_warps=4", with the values that were set over it.
std::string describeConfig(std::string_view config, const Override& changes) {
  std::vector<std::string> settings;
  for (const std::string_view setting : frontend::splitEntries(config)) {
    const auto isSet = [&](const auto& value) { return setting.starts_with(value.first + '='); };
    const auto set = std::ranges::find_if(changes.values, isSet);
    settings.push_back(set != changes.values.end() ? concat(set->first, '=', set->second, " (changed)")
                                                   : std::string(setting));
  }
  return join(settings, ", ");
}

class LaunchRecorder {
 public:
  LaunchRecorder(py::Evaluator& ev, py::Function& kernel) : ev_(ev), session_(Session::of(ev)), kernel_(kernel) {}

  /// `missing` is the Unknown that stands for parameters without a value, or None.
  void record(Value grid, py::Dict& named, Value missing) {
    FoundLaunch found = {std::string(kernel_.name),
                         ev_.loc,
                         isChosen(session_, kernel_),
                         std::exchange(session_.pendingConfigs, {}),
                         {},
                         {}};
    const Override changes = nextOverride(session_, kernel_);
    if (!found.configs.empty()) {
      launch_.config = concat(session_.pendingConfig, " of ", found.configs.size(), ": ",
                              describeConfig(found.configs[session_.pendingConfig], changes));
    }
    try {
      describeKernel();
      bindArguments(named, missing);
      requireContents();
      found.hostTensor = findHostTensor();
      if (changes.grid) {
        launch_.grid = *changes.grid;
      } else {
        resolveGrid(grid, named);
        remarkOnFixedGrid(grid, changes);
      }
      found.step = static_cast<uint32_t>(session_.script.repro.steps.size());
      found.problem = obstacle_;
    } catch (const py::Raised& error) {
      found.problem = error.diagnostic;
    }
    if (session_.isTiming) {
      return forgetOutputs(named, found.step.has_value(), py::tameUnknown(ev_, "a benchmark writes to this tensor"));
    }
    if (found.step) {
      launch_.obstacle = obstacle_ ? obstacle_->message : "";
      session_.script.repro.steps.emplace_back(launch_);
    }
    updateTensors(named, found);
    for (const std::string& doubt : std::exchange(session_.doubts, {})) {
      session_.note(doubt);
    }
    session_.countedLaunches += session_.overrides.counts(kernel_.name) ? 1 : 0;
    session_.script.launches.push_back(std::move(found));
  }

 private:
  void describeKernel() {
    SourceSet& files = *session_.files;
    const std::vector<frontend::KernelInfo>& all = files.kernelsOf(kernel_.loc.file);
    const auto isThis = [&](const auto& info) {
      return info.name == kernel_.name && info.loc.line == kernel_.loc.line;
    };
    const auto found = std::find_if(all.begin(), all.end(), isThis);
    if (found == all.end() || kernel_.loc.file == session_.callFile) {
      ev_.raise("NotImplementedError",
                concat("'", kernel_.name, "' must be defined in a file, with the @triton.jit decorator"));
    }
    info_ = &*found;
    const bool isLast = std::none_of(found + 1, all.end(), [&](const auto& info) { return info.name == kernel_.name; });
    launch_.kernel = {files.nameOf(kernel_.loc.file), info_->name, isLast ? 0 : info_->loc.line};
    launch_.place = files.placeOf(ev_.loc);
    launch_.kernel.captures = session_.kernelGlobals.capturesOf(ev_, kernel_);
  }

  void bindArguments(py::Dict& named, Value missing) {
    const std::vector<std::string> options = launchOptionNames();
    for (const py::Dict::Entry& entry : std::vector(named.entries)) {
      const std::string& name = py::toText(ev_, entry.key, "a keyword");
      if (std::find(options.begin(), options.end(), name) == options.end()) {
        checkParameter(name, options);
      } else if (entry.value.isUnknown()) {
        refuseUnknown(name, entry.value, "give it with --num-warps or --num-stages");
      } else if (entry.value.isNumber() || name == "default_dot_input_precision" || name == "schedule") {
        launch_.options.push_back(constantArgument(ev_, entry.value, kernel_.loc.file));
        launch_.options.back().name = name;
        if (name == "num_warps" && !std::has_single_bit(launch_.options.back().bits)) {
          session_.unchecked(ev_.loc, "Python refuses a num_warps that is not a power of two");
        }
      }
    }
    if (kernel_.skippedDecorator.present()) {
      missing = missing.isUnknown() ? missing : kernel_.skippedDecorator;
    }
    for (size_t i = 0; i < info_->parameters.size(); ++i) {
      const frontend::KernelParameter& parameter = info_->parameters[i];
      if (kernel_.parameters[i].kind == ast::Parameter::Kind::VarKeyword && !named.get(parameter.name).present()) {
        ev_.locate(parameter.loc);
        ev_.raise("TypeError", concat("a kernel cannot take '**", parameter.name, "', unlike in Triton 1"),
                  "give each of its keys a parameter of its own, such as 'BLOCK: tl.constexpr'");
      }
      Value value = named.get(parameter.name);
      value = value.present() ? value : kernel_.defaults[i].present() ? kernel_.defaults[i] : missing;
      if (!named.get(parameter.name).present() && !kernel_.defaults[i].present() && !missing.isUnknown()) {
        ev_.raise("TypeError", concat("the launch of '", kernel_.name, "' lacks the argument '", parameter.name, "'"),
                  parameter.isConstexpr ? concat("pass it, or give it with -D ", parameter.name, "=VALUE") : "");
      }
      named.set(ev_, ev_.string(parameter.name), value);
      launch_.arguments.push_back(argumentOf(parameter, value, 0));
      launch_.arguments.back().name = parameter.name;
    }
  }

  void checkParameter(const std::string& name, std::vector<std::string> candidates) const {
    if (!hasParameter(kernel_, name)) {
      for (const frontend::KernelParameter& parameter : info_->parameters) {
        candidates.push_back(parameter.name);
      }
      ev_.raise("TypeError", concat("'", kernel_.name, "' has no parameter '", name, "'"),
                py::suggest(name, candidates));
    }
  }

  Diagnostic blame(std::string what, Value unknown) const {
    const Diagnostic& cause = unknown.as<py::Unknown>()->cause;
    Diagnostic diagnostic =
        ev_.diagnose(DiagnosticKind::Input, concat(what, " not known: ", session_.explain(cause, ev_.loc)));
    if (cause.loc.known() && cause.loc != ev_.loc) {
      diagnostic.notes.insert(diagnostic.notes.begin(), {cause.loc, "this is where it became unknown"});
    }
    return diagnostic;
  }

  [[noreturn]] void refuseUnknown(std::string_view name, Value unknown, std::string help) const {
    Diagnostic diagnostic = blame(concat("the argument '", name, "' of '", kernel_.name, "' is"), unknown);
    diagnostic.help = std::move(help);
    throw py::Raised(std::move(diagnostic), "RuntimeError");
  }

  void obstruct(std::string what, Value unknown) {
    if (!obstacle_) {
      obstacle_ = blame(std::move(what), unknown);
    }
  }

  Argument ofUnknownValue(const frontend::KernelParameter& parameter, Value unknown, std::string type) {
    obstruct(concat("the value of '", parameter.name, "' is"), unknown);
    return Argument::ofText(Kind::Unknown, std::move(type));
  }

  repro::View viewOf(const frontend::KernelParameter& parameter, const Tensor& tensor) {
    Memory& memory = Session::memory(ev_);
    // A launch that is only timed is not recorded, so it makes no buffers, and numbers its tensors itself.
    const auto buffer = session_.isTiming ? static_cast<uint32_t>(reached_.size())
                                          : memory.bind(*tensor.storage, parameter.name, reached_);
    if (session_.isTiming) {
      reached_.push_back(tensor.storage);
    }
    takers_.resize(reached_.size(), parameter.name);
    return {buffer, tensor.dtype, tensor.window};
  }

  /// Contents that are not known stop a run, unless the kernel only writes there.
  void requireContents() {
    for (size_t i = 0; i < reached_.size() && !session_.isTiming; ++i) {
      const Storage& storage = *reached_[i];
      if (!storage.data.known() && !storage.untouched && session_.writes->mayRead(launch_, *storage.buffer)) {
        obstruct(concat("the contents of '", takers_[i], "' are"), storage.data.unknown);
      }
    }
  }

  std::optional<Diagnostic> findHostTensor() const {
    const auto isOnHost = [](const Storage* storage) {
      return !storage->onGpu && !storage->isPinned && storage->bytes > 0;
    };
    const auto onHost = std::ranges::find_if(reached_, isOnHost);
    if (onHost == reached_.end() || std::ranges::none_of(reached_, &Storage::onGpu)) {
      return std::nullopt;
    }
    const std::string& name = takers_[static_cast<size_t>(onHost - reached_.begin())];
    Diagnostic problem = ev_.diagnose(DiagnosticKind::Fault,
                                      concat("host tensor: '", name, "' of '", kernel_.name,
                                             "' is on the CPU, which a GPU cannot read, and others are not"),
                                      "move it with .cuda(), or make it with device=\"cuda\"");
    session_.unchecked(ev_.loc, problem.message);
    return problem;
  }

  Argument ofUnknown(const frontend::KernelParameter& parameter, Value unknown) {
    const auto tensor = session_.unknownTensors.find(unknown.object()->serial);
    if (parameter.isConstexpr) {
      refuseUnknown(parameter.name, unknown, concat("give it with -D ", parameter.name, "=VALUE"));
    }
    if (tensor != session_.unknownTensors.end()) {
      return ofUnknownValue(parameter, unknown, concat("*", name(tensor->second), ":16"));
    }
    if (const auto typed = session_.unknownArguments.find(unknown.object()->serial);
        typed != session_.unknownArguments.end()) {
      return ofUnknownValue(parameter, unknown, typed->second);
    }
    if (!parameter.annotatedType) {
      refuseUnknown(parameter.name, unknown,
                    "give host code that can be followed with --call, or the types with --sig");
    }
    return ofUnknownValue(parameter, unknown, std::string(name(*parameter.annotatedType)));
  }

  Argument ofTensor(const frontend::KernelParameter& parameter, Tensor& tensor) {
    if (tensor.isPythonNumber || (parameter.isConstexpr && tensor.size() == 1)) {
      const Value number = tensor.number(ev_);
      const DType type = parameter.annotatedType.value_or(isFloat(tensor.dtype)       ? DType::F32
                                                          : tensor.dtype == DType::I1 ? DType::I1
                                                                                      : DType::I32);
      return number.isUnknown() && !parameter.isConstexpr ? ofUnknownValue(parameter, number, std::string(name(type)))
                                                          : argumentOf(parameter, number, 0);
    }
    if (tensor.storage->bytes > limits::kBufferBytes) {
      return ofUnknownValue(parameter, ev_.unknown("it is larger than the limit of 32 GiB"),
                            concat("*", name(tensor.dtype), ":16"));
    }
    Argument argument = Argument::of(Kind::Tensor);
    argument.view = viewOf(parameter, tensor);
    return argument;
  }

  Argument ofDescriptor(const frontend::KernelParameter& parameter, Value descriptor) {
    const Value whole = py::call(ev_, py::attribute(ev_, descriptor, "as_tensor"), {});
    if (whole.isUnknown()) {
      refuseUnknown(parameter.name, whole, "");
    }
    Argument argument =
        Argument::ofText(Kind::Descriptor, py::toText(ev_, py::attribute(ev_, descriptor, "padding"), "the padding"));
    argument.block = toShape(ev_, {py::attribute(ev_, descriptor, "block_shape")});
    argument.roundsToTf32 =
        py::toInt(ev_, py::attribute(ev_, descriptor, "round_f32_to_tf32"), "round_f32_to_tf32") != 0;
    if (const Value layout = py::findAttribute(ev_, descriptor, "layout"); layout.present()) {
      argument.swizzle = py::toInt(ev_, py::attribute(ev_, layout, "swizzle_byte_width"), "the swizzle");
      argument.isFp4Padded = py::toBool(ev_, py::attribute(ev_, layout, "fp4_padded"));
      argument.cgaLayout = toShape(ev_, {py::attribute(ev_, layout, "_steps_of_blocks")});
    }
    argument.view = viewOf(parameter, toTensor(ev_, whole));
    return argument;
  }

  /// What `triton.reinterpret` gives.
  Argument ofWrapper(const frontend::KernelParameter& parameter, Value wrapper) {
    const Value base = py::attribute(ev_, wrapper, "base");
    const Value dtype = py::attribute(ev_, wrapper, "dtype");
    if (const Value unknown = py::findUnknown(ev_.tuple({base, dtype})); unknown.present()) {
      refuseUnknown(parameter.name, unknown, "");
    }
    const auto* type = dtype.as<frontend::TypeObject>();
    const DType element = type != nullptr ? type->type.element : toDType(ev_, dtype);
    if (element == DType::Ptr || (type != nullptr && !type->unsupported.empty())) {
      ev_.raise("TypeError", concat("a tensor cannot be reinterpreted as ", py::repr(ev_, dtype)));
    }
    return ofTensor(parameter, *reinterpret(ev_, toTensor(ev_, base), element));
  }

  Argument argumentOf(const frontend::KernelParameter& parameter, Value value, int depth) {
    if (value.isUnknown()) {
      return ofUnknown(parameter, value);
    }
    if (auto* tensor = value.as<Tensor>()) {
      return ofTensor(parameter, *tensor);
    }
    if (const auto* address = value.as<Address>()) {
      Window rest = Window::dense({address->storage.bytes - address->offset});
      rest.offset = address->offset;
      Argument argument = ofTensor(parameter, *ev_.make<Tensor>(address->storage, DType::U8, rest));
      argument.isAddress = argument.kind == Kind::Tensor;
      return argument;
    }
    if (value.is(py::Kind::Instance) && py::typeName(value) == "TensorWrapper") {
      return ofWrapper(parameter, value);
    }
    if (const auto* instance = value.as<py::Instance>();
        instance != nullptr && instance->typeName() == "TensorDescriptor") {
      return ofDescriptor(parameter, value);
    }
    if (!value.isSequence() || depth > 20 || (parameter.isConstexpr && !py::findUnknown(value).present())) {
      return constantArgument(ev_, value, kernel_.loc.file);
    }
    Argument tuple = Argument::of(Kind::Tuple);
    const py::Class* type = value.as<py::Sequence>()->type;
    tuple.text = type != nullptr ? type->name : "";
    for (const Value item : value.items()) {
      ev_.spend();
      tuple.items.push_back(argumentOf(parameter, item, depth + 1));
      tuple.items.back().name = type != nullptr ? type->fields[tuple.items.size() - 1] : "";
    }
    return tuple;
  }

  void resolveGrid(Value grid, py::Dict& named) {
    if (grid.object() != nullptr && !grid.isSequence() && !grid.isUnknown()) {
      grid = py::call(ev_, grid, {{&named}});
    }
    if (!grid.isUnknown() && (!grid.isSequence() || grid.items().empty() || grid.items().size() > 3)) {
      ev_.raise("TypeError", concat("a grid is a tuple of one to three integers, not ", py::repr(ev_, grid)),
                grid.isInteger() ? concat("write (", py::repr(ev_, grid), ",)") : "");
    }
    for (size_t axis = 0; axis < (grid.isUnknown() ? 1 : grid.items().size()); ++axis) {
      const Value count = grid.isUnknown() ? grid : py::plainNumber(ev_, grid.items()[axis]);
      if (count.isUnknown()) {
        obstruct("the grid is", count);
        continue;
      }
      const int64_t programs = py::toInt(ev_, count, "a grid's count");
      if (programs < 0 || programs > INT32_MAX) {
        ev_.raise("ValueError", concat("a grid's count must be from 0 to 2^31 - 1, not ", programs));
      }
      launch_.grid[axis] = static_cast<uint32_t>(programs);
    }
  }

  void remarkOnFixedGrid(Value grid, const Override& changes) const {
    for (const auto& [name, expression] : changes.values) {
      if (grid.isSequence() && hasParameter(kernel_, name) && !name.starts_with("num_")) {
        session_.remark({.loc = ev_.loc,
                         .message = concat("setting ", name,
                                           " does not change this launch's grid, which the script computes beforehand"),
                         .help = "a grid that is a function of the kernel's arguments follows them"});
      }
    }
  }

  void updateTensors(py::Dict& named, const FoundLaunch& found) {
    Memory& memory = Session::memory(ev_);
    if (!found.problem) {
      for (Storage* storage : reached_) {
        memory.launched(*storage);
      }
      return;
    }
    forgetOutputs(named, found.step.has_value(),
                  py::tameUnknown(
                      ev_, concat("this launch of '", kernel_.name, "' cannot run, because ", found.problem->message)));
  }

  void forgetOutputs(py::Dict& named, bool isDescribed, Value unknown) {
    for (const Tensor* tensor : Reach(ev_, {&named}).tensors) {
      const auto mayWriteAs = [&](size_t i) {
        return session_.writes->mayWrite(launch_, session_.isTiming ? static_cast<uint32_t>(i) : *reached_[i]->buffer);
      };
      bool isReached = false;
      bool isWritten = !isDescribed;
      for (size_t i = 0; i < reached_.size(); ++i) {
        isReached = isReached || reached_[i] == tensor->storage;
        isWritten = isWritten || (reached_[i] == tensor->storage && mayWriteAs(i));
      }
      if (isWritten || !isReached) {
        Session::memory(ev_).forget(*tensor->storage, unknown);
      }
    }
  }

  py::Evaluator& ev_;
  Session& session_;
  py::Function& kernel_;
  const frontend::KernelInfo* info_ = nullptr;
  repro::Launch launch_;
  std::optional<Diagnostic> obstacle_;
  std::vector<Storage*> reached_;
  std::vector<std::string> takers_;  ///< For each of those, the first parameter that leads to it.
};

Value launch(Call& call) {
  py::Evaluator& ev = call.ev;
  const Session& session = Session::of(ev);
  if (session.files == nullptr || session.exited) {
    Reach(ev, {call[2]}).forget(ev, ev.unknown("a kernel writes to this tensor"), false);
  } else if (session.script.launches.size() >= limits::kLaunches) {
    ev.fail(DiagnosticKind::Limit, concat("the script makes more than ", limits::kLaunches, " launches"));
  } else if (call[2].isUnknown()) {
    ev.failUnknown(call[2], "the launch's arguments");
  } else if (!call[2].is(py::Kind::Dict)) {
    ev.raise("TypeError", "a launch takes its arguments by name");
  } else {
    LaunchRecorder(ev, toKernel(ev, call[0])).record(call[1], *call[2].as<py::Dict>(), call[3]);
  }
  return Value::none();
}

/// The index of the config to use, given their descriptions.
Value chooseConfig(Call& call) {
  Session& session = Session::of(call.ev);
  session.pendingConfigs.clear();
  for (const Value description : py::toValues(call.ev, call[1])) {
    session.pendingConfigs.push_back(py::str(call.ev, description));
  }
  const int32_t wanted = nextOverride(session, toKernel(call.ev, call[0])).config.value_or(0);
  session.pendingConfig = wanted >= 0 && wanted < std::ssize(session.pendingConfigs) ? static_cast<size_t>(wanted) : 0;
  return Value::integer(session.pendingConfig);
}

Value overridesFor(Call& call) {
  py::Evaluator& ev = call.ev;
  const py::Function& kernel = toKernel(ev, call[0]);
  auto* values = ev.make<py::Dict>();
  for (const auto& [name, expression] : nextOverride(Session::of(ev), kernel).values) {
    if (hasParameter(kernel, name) || name == "num_warps" || name == "num_stages") {
      values->set(ev, ev.string(name), evaluateDefine(ev, kernel.loc.file, name, expression));
    }
  }
  return values;
}

Value parameterNames(Call& call) {
  const py::Function& kernel = toKernel(call.ev, call[0]);
  py::Values names;
  for (const ast::Parameter& parameter : kernel.parameters) {
    const ast::Expr* annotation = parameter.annotation;
    const bool isConstexpr =
        annotation != nullptr &&
        kernel.module->tree.text.substr(annotation->offset, annotation->loc.length).ends_with("constexpr");
    if (call.builtin.variant == 0 || !isConstexpr) {
      names.push_back(call.ev.string(std::string(parameter.name.text)));
    }
  }
  return call.ev.list(std::move(names));
}

Value unknownOfType(Call& call) {
  const Value unknown = call.ev.unknown(call[1].text());
  Session::of(call.ev).unknownArguments[unknown.object()->serial] = call[0].text();
  return unknown;
}

/// As a signature spells the type that Triton gives the argument. A dtype stands for a tensor, as in `warmup`.
Value typeNameOf(Call& call) {
  const auto* tensor = call[0].as<Tensor>();
  if (call[0].as<TorchDType>() != nullptr || (tensor != nullptr && !tensor->isPythonNumber)) {
    return call.ev.string(concat("*", name(tensor != nullptr ? tensor->dtype : toDType(call.ev, call[0]))));
  }
  const std::string type = py::typeName(call[0]);
  const bool isWide = call[0].isInteger() && call[0].asInteger() != static_cast<int32_t>(call[0].asInteger());
  return call.ev.string(type == "int"     ? (isWide ? "i64" : "i32")
                        : type == "float" ? "fp32"
                        : type == "bool"  ? "i1"
                                          : type);
}

Value unlessLaunched(Call& call) {
  Session::of(call.ev).fallbacks.push_back(call[0]);
  return Value::none();
}

constexpr auto kPrimitives = std::to_array<py::Builtin>({
    {"unknown_of_type", "type, reason", unknownOfType},
    {"type_name", "value", typeNameOf},
    {"unless_launched", "function", unlessLaunched},
    {"launch", "?kernel, grid, named, missing", launch},
    {"choose_config", "?kernel, descriptions", chooseConfig},
    {"overrides", "kernel", overridesFor},
    {"parameter_names", "kernel", parameterNames, 0},
    {"run_time_parameter_names", "kernel", parameterNames, 1},
});

}  // namespace

Argument constantArgument(py::Evaluator& ev, Value value, uint32_t file) {
  const py::DepthGuard guard(ev);
  if (value.is(py::Kind::None)) {
    return {};
  }
  if (value.is(py::Kind::Bool)) {
    return Argument::ofBool(value.asInteger() != 0);
  }
  if (value.is(py::Kind::Int) && value.asInteger() >= INT64_MIN && value.asInteger() <= UINT64_MAX) {
    return Argument::of(Kind::Int, value.asInteger() > INT64_MAX ? DType::U64 : DType::I64,
                        static_cast<Bits>(value.asInteger()));
  }
  if (value.is(py::Kind::Float)) {
    return Argument::ofFloat(value.asReal());
  }
  if (value.is(py::Kind::Str)) {
    return Argument::ofText(Kind::String, value.text());
  }
  const auto* type = value.as<frontend::TypeObject>();
  if (type != nullptr && type->unsupported.empty() && type->type.isScalar() && type->type.element != DType::Ptr) {
    return Argument::of(Kind::DType, type->type.element);
  }
  return Argument::ofText(Kind::Expression, py::sourceText(ev, value, file));
}

Value evaluateDefine(py::Evaluator& ev, uint32_t file, std::string_view name, const std::string& expression) {
  std::string problem;
  try {
    const Value value = py::evaluateText(ev, py::moduleOfFile(ev, file), expression);
    if (!value.isUnknown()) {
      return value;
    }
    problem = value.as<py::Unknown>()->cause.message;
  } catch (const Error& error) {
    problem = error.diagnostic.message;
  }
  const bool mayBeText = expression.find_first_of("([") == std::string::npos;
  throw Error(Session::of(ev).badDefine.emplace(
      Diagnostic{DiagnosticKind::Input,
                 {},
                 concat("bad value for ", name, ": ", problem),
                 mayBeText ? "the value is Python, so a string needs quotes: 'text'" : ""}));
}

py::BuiltinTable launchPrimitives() { return kPrimitives; }

}  // namespace tk::host
