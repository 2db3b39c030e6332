#include "compiler/host/follow.h"

#include <algorithm>
#include <utility>

#include "compiler/frontend/kernel/definitions.h"
#include "compiler/frontend/python/execution.h"
#include "compiler/frontend/python/imports.h"
#include "compiler/host/session.h"
#include "compiler/support/limits.h"
#include "compiler/support/text.h"

namespace tk::host {
namespace {

/// A kernel without its decorators, wherever in its file it is defined.
py::Value bareKernel(py::Call& call) {
  py::Evaluator& ev = call.ev;
  SourceSet& files = *Session::of(ev).files;
  const std::string name(py::toText(ev, call[0], "a file's name"));
  if (name == files.nameOf(files.script()) || files.load(name)) {
    py::SourceModule& module = py::moduleOfFile(ev, files.indexOf(name));
    for (const ast::FunctionDef* definition : frontend::jitDefinitions(module.tree.body)) {
      if (definition->loc.line == py::toInt(ev, call[1], "a line")) {
        return frontend::makeJitFunction(ev, module, *definition, nullptr);
      }
    }
  }
  ev.raise("ValueError", "no kernel is defined there");
}

constexpr py::Builtin kBareKernel = {"__kernel_at__", "file, line", bareKernel};

/// The call's statements see the script's globals, and `torch`, `triton` and `tl` where the script has no such names.
void runCall(py::Evaluator& ev, py::SourceModule& script, uint32_t file) {
  const py::SourceModule* text = nullptr;
  try {
    text = &py::moduleOfFile(ev, file, "__call__");
  } catch (Error& error) {
    error.diagnostic.kind = DiagnosticKind::Input;
    throw;
  }
  auto* scope = ev.make<py::Scope>();
  py::Frame frame = {.module = &script, .scope = scope};
  const py::FrameGuard guard(ev, frame);
  for (const auto& [name, module] : {std::pair{"torch", "torch"}, {"triton", "triton"}, {"tl", "triton.language"}}) {
    if (!script.find(ev, name).present()) {
      scope->set(name, py::findModule(ev, module));
    }
  }
  scope->set(kBareKernel.name, ev.builtin(kBareKernel));
  py::execute(ev, text->tree.body);
}

/// What the kernel's name stands for at the top of its file.
py::Value decorated(py::Evaluator& ev, const frontend::KernelInfo& kernel) {
  // A script that has been run has its names among its globals. Any other module binds them when asked.
  py::SourceModule& module = py::moduleOfFile(ev, kernel.loc.file);
  const py::Value bound = module.globals.get(kernel.name);
  return bound.present() ? bound : module.find(ev, kernel.name);
}

}  // namespace

void Overrides::set(const std::string& name, std::string expression) {
  std::erase_if(values, [&](const auto& value) { return value.first == name; });
  values.emplace_back(name, std::move(expression));
}

Override Overrides::forLaunch(std::string_view name, int32_t nth, bool isChosen) const {
  const auto own = std::ranges::find_if(single, [&](const Override& it) { return it.kernel == name && it.nth == nth; });
  Override all = own != single.end() ? *own : Override();
  if (isChosen) {
    all.config = config ? config : all.config;
    all.grid = grid ? grid : all.grid;
    for (const auto& value : values) {
      std::erase_if(all.values, [&](const auto& old) { return old.first == value.first; });
      all.values.push_back(value);
    }
  }
  return all;
}

Follower::Follower(SourceSet& files, const Target& target, WriteAnalysis& writes, Overrides overrides)
    : session_(std::make_unique<Session>(&files, &writes, std::move(overrides))),
      ev_(std::make_unique<py::Evaluator>(files.sources, target, *session_, files.triton, files.loader())) {}

Follower::~Follower() = default;

Script Follower::follow(const std::string& call) {
  run(call);
  if (session_->askedResources && dependsOnResources(call)) {
    session_->unchecked(*session_->askedResources,
                        "more than a grid depends on what the compiled kernel uses, which is not known");
    const std::vector<repro::Step>& steps = session_->script.repro.steps;
    session_->misuses.clear();
    for (size_t step = 0; step < steps.size(); ++step) {
      if (std::holds_alternative<repro::Check>(steps[step])) {
        session_->misuses.push_back({step, *session_->askedResources});
      }
    }
    withdrawMisusedChecks(*session_);
  }
  return std::move(session_->script);
}

/// Follows the script again, with the least and the most that a kernel can use.
bool Follower::dependsOnResources(const std::string& call) const {
  const auto withoutGrids = [](repro::Repro repro) {
    repro.files.resize(1);  // Printing asks for the script's name.
    for (repro::Step& step : repro.steps) {
      if (auto* launch = std::get_if<repro::Launch>(&step)) {
        launch->grid = {};
      }
    }
    return repro::printRepro(repro);
  };
  using Resources = decltype(session_->resources);
  return std::ranges::any_of(std::array{Resources{1, 1}, Resources{255, ev_->target.maxSharedBytes}}, [&](auto told) {
    Follower other(*session_->files, ev_->target, *session_->writes, session_->overrides);
    other.session_->resources = told;
    other.run(call);
    return withoutGrids(other.session_->script.repro) != withoutGrids(session_->script.repro);
  });
}

void Follower::run(const std::string& call) {
  py::SourceModule& module = py::moduleOfFile(*ev_, session_->files->script());
  Script& script = session_->script;
  py::Frame frame = {.module = &module, .scope = &module.globals};
  const py::FrameGuard guard(*ev_, frame);
  try {
    if (call.empty()) {
      module.run(*ev_);
    } else {
      session_->callFile = ev_->sources.add({"--call", call});
      runCall(*ev_, module, *session_->callFile);
    }
    if (script.launches.empty() && session_->firstTimed.present() && !session_->exited) {
      session_->remark(
          {.loc = script.benchmark,
           .message = "the script launches only while timing, so the first timed function is followed once"});
      Session::memory(*ev_).undoTiming();
      py::call(*ev_, session_->firstTimed, {});
    }
    for (const py::Value fallback : script.launches.empty() ? session_->fallbacks : py::Values()) {
      py::call(*ev_, fallback, {});
    }
  } catch (const Error& error) {
    if (error.diagnostic.kind == DiagnosticKind::Internal) {
      throw;
    }
    script.failure = error.diagnostic;
    const std::string reason = concat("host code is not followed past this point: ", error.diagnostic.message);
    session_->remark({.loc = error.diagnostic.loc, .message = reason});
    session_->unchecked(error.diagnostic.loc, reason);
  }
  if (session_->badDefine) {
    throw Error(*session_->badDefine);
  }
  withdrawMisusedChecks(*session_);
  script.repro.call = call;
  ev_->stepsLeft = limits::kEvaluationSteps;
  findHiddenErrors(*ev_);
  ev_->stepsLeft = limits::kEvaluationSteps;
}

std::vector<TunedConfig> Follower::configsOf(const frontend::KernelInfo& kernel) {
  py::Evaluator& ev = *ev_;
  std::vector<TunedConfig> configs;
  try {
    const py::Value wrapper = decorated(ev, kernel);
    if (!wrapper.is(py::Kind::Instance)) {
      return {};
    }
    for (const py::Value pair :
         py::toValues(ev, py::call(ev, libraryName(ev, "launching", "configs_of"), {{wrapper}}))) {
      if (py::findUnknown(pair).present()) {
        return {};
      }
      TunedConfig config = {py::toText(ev, pair.items()[0], "a config"), {}};
      for (const py::Dict::Entry& entry : pair.items()[1].as<py::Dict>()->entries) {
        config.values.push_back(constantArgument(ev, entry.value, kernel.loc.file));
        config.values.back().name = py::toText(ev, entry.key, "a config's key");
      }
      configs.push_back(std::move(config));
    }
  } catch (const py::Raised&) {
    return {};  // Configs that cannot be followed are named by the launch that needs them.
  }
  return configs;
}

TuningRules Follower::tuningOf(const frontend::KernelInfo& kernel) {
  py::Evaluator& ev = *ev_;
  try {
    const py::Value wrapper = decorated(ev, kernel);
    if (!wrapper.is(py::Kind::Instance)) {
      return {.isKnown = wrapper.is(py::Kind::Function) && !wrapper.as<py::Function>()->skippedDecorator.present()};
    }
    const py::Value rules = py::call(ev, libraryName(ev, "launching", "tuning_of"), {{wrapper}});
    if (py::findUnknown(rules).present()) {
      return {.isKnown = false};
    }
    const auto names = [&](size_t member) {
      std::vector<std::string> texts;
      for (const py::Value name : rules.items()[member].items()) {
        texts.push_back(py::toText(ev, name, "a parameter's name"));
      }
      return texts;
    };
    return {names(0), names(1), names(2), rules.items()[3].asInteger() != 0, rules.items()[4].asInteger() != 0};
  } catch (const py::Raised&) {
    return {.isKnown = false};
  }
}

repro::Argument Follower::constant(const std::string& name, const std::string& expression) {
  const uint32_t file = session_->files->script();
  repro::Argument argument = constantArgument(*ev_, evaluateDefine(*ev_, file, name, expression), file);
  argument.name = name;
  return argument;
}

}  // namespace tk::host
