// What Python runs and following leaves out: all of an imported file, and annotations.
//
// Following runs only the statements of a file that bind the names which are read. So the imports are run again, whole,
// in a session of their own, which launches nothing and brings no further file into the repro.
#include <algorithm>
#include <ranges>

#include "compiler/frontend/builtins/modules.h"
#include "compiler/frontend/python/execution.h"
#include "compiler/frontend/python/imports.h"
#include "compiler/frontend/python/syntax_queries.h"
#include "compiler/host/known_names.h"
#include "compiler/host/session.h"
#include "compiler/host/specialize.h"
#include "compiler/support/text.h"

namespace tk::host {
namespace {

using py::Value;

std::string_view packageOf(std::string_view module) { return module.substr(0, module.find('.')); }

std::string_view boundName(const ast::Alias& alias) {
  return alias.asName.text.empty() ? packageOf(alias.name.text) : alias.asName.text;
}

py::SourceModule* usersModule(Value value) {
  auto* module = value.as<py::SourceModule>();
  return module != nullptr && !module->isLibrary() ? module : nullptr;
}

/// In the trial, a user's file runs at its first import.
void runOnce(py::Evaluator& ev, Value value) {
  py::SourceModule* module = usersModule(value);
  if (module != nullptr && Session::of(ev).triedFiles.insert(module->file).second && !Session::of(ev).firstRisk) {
    const Loc importer = ev.loc;
    module->run(ev);
    ev.locate(importer);
  }
}

/// Runs the packages that hold the module, and then it. False if it is not known to be there.
bool tryModule(py::Evaluator& ev, std::string_view name) {
  for (size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.', dot + 1)) {
    runOnce(ev, py::findModule(ev, name.substr(0, dot)));
  }
  const Value module = py::findModule(ev, name);
  runOnce(ev, module);
  // One model of torch's may stand for several devices, of which some are not there.
  return isKnownModule(name) ||
         (module.present() && (packageOf(name) != "torch" || module.as<py::Module>()->name == name ||
                               module.as<py::SourceModule>() != nullptr));
}

void failsToImport(py::Evaluator& ev, std::string_view module) {
  Session::of(ev).mayFail(ev, concat("the module '", module, "' is not known to be installed"));
}

void tryNames(py::Evaluator& ev, const ast::ImportFrom& statement) {
  const std::string_view from = statement.module.text;
  const bool isThere = statement.level > 0 || tryModule(ev, from);
  const Value source = py::findSourceOfNames(ev, statement);
  runOnce(ev, source);
  for (const ast::Alias& alias : statement.names) {
    const std::string_view name = alias.name.text;
    ev.locate(alias.name.loc);
    if (frontend::findStandIn(ev, from, statement.level > 0, name).present()) {
      continue;
    }
    const bool isListed = statement.level == 0 && usersModule(source) == nullptr &&
                          (isKnownName(from, name) || isKnownModule(concat(from, '.', name)));
    // A folder without an `__init__.py` is a package too.
    if (isListed || (!source.present() && tryModule(ev, concat(from, '.', name)))) {
      continue;
    }
    if (!isThere) {
      failsToImport(ev, from);
    } else if (!source.present()) {
      Session::of(ev).mayFail(ev, concat("'", from, "' is not known to have '", name, "'"));
    } else if (name != "*") {
      runOnce(ev, Session::of(ev).readAttribute(ev, source, name, py::attribute(ev, source, name)));
    }
  }
}

void tryImport(py::Evaluator& ev, const ast::Stmt& statement) {
  if (const auto* from = statement.tryAs<ast::ImportFrom>()) {
    return tryNames(ev, *from);
  }
  for (const ast::Alias& alias : statement.as<ast::Import>().names) {
    ev.locate(alias.name.loc);
    if (!tryModule(ev, alias.name.text)) {
      failsToImport(ev, alias.name.text);
    }
  }
}

/// Lets `np.random.seed` be looked up under NumPy's own name.
void nameUnknowns(py::Evaluator& ev, const ast::Stmt& statement) {
  const auto* from = statement.tryAs<ast::ImportFrom>();
  for (const ast::Alias& alias : from != nullptr ? from->names : statement.as<ast::Import>().names) {
    const std::string name = from != nullptr             ? concat(from->module.text, '.', alias.name.text)
                             : alias.asName.text.empty() ? std::string(packageOf(alias.name.text))
                                                         : std::string(alias.name.text);
    const Value bound = ev.frame->scope->get(boundName(alias));
    if (bound.isUnknown() && (from == nullptr || from->level == 0) && isKnownModule(packageOf(name))) {
      Session::of(ev).dottedNames.emplace(bound.object()->serial, name);
    }
  }
}

bool postponesAnnotations(const py::SourceModule& module) {
  return std::ranges::any_of(module.tree.body, [](const ast::Stmt* statement) {
    const auto* from = statement->tryAs<ast::ImportFrom>();
    return from != nullptr && from->module.text == "__future__" &&
           std::ranges::any_of(from->names, [](const ast::Alias& alias) { return alias.name.text == "annotations"; });
  });
}

/// Reads the names in the annotations, which is all of them that fails in practice.
void tryAnnotations(py::Evaluator& ev, const ast::Stmt& statement) {
  std::vector<const ast::Expr*> annotations;
  if (const auto* definition = statement.tryAs<ast::FunctionDef>(); definition == nullptr) {
    annotations = {ev.frame->function == nullptr ? statement.as<ast::AnnAssign>().annotation : nullptr};
  } else if (definition->typeParameters.empty()) {
    annotations = {definition->returns};
    for (const ast::Parameter& parameter : definition->parameters) {
      annotations.push_back(parameter.annotation);
    }
  }
  std::erase(annotations, nullptr);
  if (annotations.empty() || postponesAnnotations(*ev.frame->module)) {
    return;
  }
  py::forEachExpression(annotations, [&](const ast::Expr& part) {
    try {
      if (part.is<ast::Name>() || part.is<ast::Attribute>()) {
        py::evaluate(ev, part);
      }
    } catch (const py::Raised& error) {
      Session::of(ev).mayFail(ev, concat("an annotation may fail: ", error.diagnostic.message));
    }
  });
}

/// The first thing in the trial that keeps the verdict from "matches", with its place.
std::string objectionOf(const Session& trial, const repro::Repro& followed) {
  if (trial.firstRisk) {
    return trial.explain(*trial.firstRisk, {});
  }
  if (!trial.script.repro.unchecked.empty()) {
    const repro::Unchecked& first = trial.script.repro.unchecked[0];
    return concat(first.reason, " (", repro::describe(first.place), ")");
  }
  const auto placeOf = [](const repro::Step& step) {
    return std::holds_alternative<repro::Launch>(step)  ? repro::describe(std::get<repro::Launch>(step).place)
           : std::holds_alternative<repro::Check>(step) ? repro::describe(std::get<repro::Check>(step).place)
                                                        : "";
  };
  for (const repro::Step& step : trial.script.repro.steps) {
    const std::string place = placeOf(step);
    if (!place.empty() && std::ranges::count(followed.steps, place, placeOf) == 0) {
      return concat("it makes a launch or a check that is not run (", place, ")");
    }
  }
  return "";
}

}  // namespace

bool Session::isInstalled(std::string_view module) { return isKnownModule(module); }

void Session::executed(py::Evaluator& ev, const ast::Stmt& statement) {
  const py::SourceModule& module = *ev.frame->module;
  if (files == nullptr || module.isLibrary() || exited || ev.inKernel()) {
    return;
  }
  if (!statement.is<ast::Import>() && !statement.is<ast::ImportFrom>()) {
    // Elsewhere, reading a name would run the statements that bind it.
    if (triesImports ? triedFiles.contains(module.file) : module.file == files->script() && !callFile) {
      tryAnnotations(ev, statement);
    }
    return;
  }
  nameUnknowns(ev, statement);
  if (triesImports) {
    tryImport(ev, statement);
  } else if (std::ranges::count(imports, &statement, &Import::statement) == 0) {
    imports.push_back({&statement, &module});
  }
}

std::optional<Diagnostic> findFailingImports(py::Evaluator& ev) {
  const Session& followed = Session::of(ev);
  Sources sources = ev.sources;
  SourceSet files(sources, *followed.files);
  WriteAnalysis writes(files, ev.target);
  Session trial(&files, &writes, {});
  trial.triesImports = true;
  trial.triedFiles = {files.script()};
  py::Evaluator other(sources, ev.target, trial, ev.triton, files.loader());
  // The script's own come first, since the order decides which circles of imports fail.
  std::vector<Session::Import> imports = followed.imports;
  const py::SourceModule& script = py::moduleOfFile(ev, files.script());
  // With `--call`, only some of them have run.
  for (const ast::Stmt* statement : script.tree.body | std::views::reverse) {
    if (followed.callFile && (statement->is<ast::Import>() || statement->is<ast::ImportFrom>())) {
      imports.insert(imports.begin(), {statement, &script});
    }
  }
  std::ranges::stable_partition(imports, [&](const Session::Import& it) { return it.importer == &script; });
  for (const auto& [statement, importer] : imports) {
    py::Frame frame = {.module = &py::moduleOfFile(other, importer->file, importer->name),
                       .scope = other.make<py::Scope>()};
    const py::FrameGuard guard(other, frame);
    try {
      tryImport(other, *statement);
    } catch (const Error& error) {
      if (error.diagnostic.kind == DiagnosticKind::Internal) {
        throw;
      }
      trial.firstRisk = trial.firstRisk.value_or(error.diagnostic);
    }
    if (trial.firstRisk && trial.firstRisk->loc.file == statement->loc.file) {
      return trial.firstRisk;
    }
    const std::string objection = trial.exited ? "it exits" : objectionOf(trial, followed.script.repro);
    if (!objection.empty()) {
      return Diagnostic{.loc = statement->loc, .message = concat("this import may fail: ", objection)};
    }
  }
  return std::nullopt;
}

}  // namespace tk::host
