#include "compiler/host/kernel_globals.h"

#include <algorithm>
#include <utility>

#include "compiler/frontend/python/imports.h"
#include "compiler/frontend/python/syntax_queries.h"
#include "compiler/frontend/quiet_host.h"
#include "compiler/host/session.h"
#include "compiler/support/text.h"

namespace tk::host {
namespace {

using py::Value;

/// Nothing for a value that no kernel can read, such as a tensor.
std::optional<repro::Argument> asConstant(py::Evaluator& ev, Value value, uint32_t file) {
  try {
    return value.present() && !value.isUnknown() ? std::optional(constantArgument(ev, value, file)) : std::nullopt;
  } catch (const py::Raised&) {
    return std::nullopt;
  }
}

/// A kernel's compile sees an empty environment, and each module as its file leaves it.
void noteChangedModule(py::Evaluator& ev, const py::Function& function, const py::Module& module) {
  const auto* source = dynamic_cast<const py::SourceModule*>(&module);
  const auto isMentioned = [&](const py::Binding& assigned) {
    return !assigned.value.is(py::Kind::Module) &&
           function.module->tree.text.find(concat('.', assigned.name)) != std::string_view::npos;
  };
  const bool isAssigned =
      source != nullptr && !source->isLibrary() && std::ranges::any_of(source->globals.bindings, isMentioned);
  const bool hasVariables =
      module.name == "os" && py::toBool(ev, py::attribute(ev, module.globals.get("environ"), "by_script"));
  if (isAssigned || hasVariables) {
    Session::of(ev).guesses(
        ev, concat("'", function.name, "' is compiled without the script's changes to the module '", module.name, "'"));
  }
}

}  // namespace

const std::vector<std::string_view>& KernelGlobals::outerNames(const ast::FunctionDef& definition) {
  const auto [entry, isNew] = outerNames_.try_emplace(&definition);
  if (isNew) {
    std::set<std::string_view> locals;
    for (const ast::Parameter& parameter : definition.parameters) {
      locals.insert(parameter.name.text);
    }
    for (const ast::Stmt* statement : definition.body) {
      std::ranges::copy(py::boundNames(*statement), std::inserter(locals, locals.end()));
    }
    std::ranges::copy_if(py::NameReads(definition.body).freeNames(), std::back_inserter(entry->second),
                         [&](std::string_view name) { return !locals.contains(name); });
  }
  return entry->second;
}

bool KernelGlobals::hasChanged(py::Evaluator& ev, const py::Function& function, std::string_view name, Value value) {
  const uint32_t file = function.module->file;
  const auto isNamesake = [&](const frontend::KernelInfo& info) { return info.name == name; };
  const auto* helper = value.as<py::Function>();
  if (value.is(py::Kind::Module) || value.is(py::Kind::Builtin) ||
      (helper != nullptr && helper->name == name &&
       std::ranges::count_if(Session::of(ev).files->kernelsOf(file), isNamesake) < 2)) {
    return false;
  }
  if (fromFiles_ == nullptr) {
    quietHost_ = makeQuietHost(ev.target);
    fromFiles_ = std::make_unique<py::Evaluator>(ev.sources, ev.target, *quietHost_, ev.triton, ev.loadFile);
  }
  const Value last = py::moduleOfFile(*fromFiles_, file).find(*fromFiles_, name);
  const std::optional<repro::Argument> before = asConstant(*fromFiles_, last, file);
  const std::optional<repro::Argument> now = asConstant(ev, value, file);
  return before.has_value() != now.has_value() || (now && expressionOf(*now) != expressionOf(*before));
}

void KernelGlobals::visit(py::Evaluator& ev, const py::Function& kernel, const py::Function& function) {
  if (function.definition == nullptr || function.module->isLibrary() || !visited_.insert(&function).second) {
    return;
  }
  const py::DepthGuard guard(ev);
  if (const auto* decorator = function.skippedDecorator.as<py::Unknown>()) {
    Session::of(ev).guesses(ev, concat("a decorator of '", function.name, "' is left out: ", decorator->cause.message));
  }
  // Only the kernel, and functions that are nested as it is, see the captures.
  const bool seesCaptures = &function == &kernel || (function.closure != nullptr && function.module == kernel.module);
  for (const std::string_view name : outerNames(*function.definition)) {
    Value enclosed;
    for (const py::Scope* scope = function.closure; scope != nullptr && !enclosed.present(); scope = scope->parent) {
      enclosed = scope->get(name);
    }
    const Value value = enclosed.present() ? enclosed : function.module->globals.get(name);
    const bool isNeeded = value.present() && value.object() != &function && findArgument(captures_, name) == nullptr &&
                          (enclosed.present() ? seesCaptures : hasChanged(ev, function, name, value));
    std::optional<repro::Argument> constant = isNeeded ? asConstant(ev, value, kernel.loc.file) : std::nullopt;
    if (constant && seesCaptures) {
      constant->name = name;
      captures_.push_back(std::move(*constant));
    } else if (isNeeded && !enclosed.present()) {
      Session::of(ev).guesses(ev, concat("'", function.name, "' is compiled with the last value of '", name, "'"));
    }
    if (const auto* helper = value.as<py::Function>()) {
      visit(ev, kernel, *helper);
    } else if (const auto* module = value.as<py::Module>()) {
      noteChangedModule(ev, function, *module);
    }
  }
}

std::vector<repro::Argument> KernelGlobals::capturesOf(py::Evaluator& ev, const py::Function& kernel) {
  visited_.clear();
  captures_.clear();
  visit(ev, kernel, kernel);
  return captures_;
}

}  // namespace tk::host
