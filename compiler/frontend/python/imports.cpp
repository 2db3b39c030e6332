#include "compiler/frontend/python/imports.h"

#include <algorithm>

#include "compiler/frontend/builtins/modules.h"
#include "compiler/frontend/python/builtins.h"
#include "compiler/frontend/python/execution.h"
#include "compiler/frontend/python/operations.h"
#include "compiler/frontend/python/syntax_queries.h"
#include "compiler/frontend/python/unknowns.h"
#include "compiler/support/embedded.h"
#include "compiler/support/text.h"

namespace tk::py {
namespace {

/// Keeps the tree of `evaluateText` alive, since a lambda may point into it.
class ParsedText final : public Object {
 public:
  explicit ParsedText(std::string_view text) : tree(ast::parseExpression(text, SourceModule::kLibraryFile)) {}

  const ast::Expression tree;
};

/// A folder without an `__init__.py`, or a package of which only some submodule is known.
class Namespace final : public Module {
 public:
  Namespace(std::string dottedName, std::string folder) : Module(std::move(dottedName)), path(std::move(folder)) {}

  Diagnostic explainMissing(Evaluator& ev, std::string_view attributeName) override {
    return ev.diagnose(DiagnosticKind::Name, concat("cannot find '", attributeName, "' in the module '", name, "'"),
                       "name the folder that holds its source with -I");
  }

  const std::string path;
};

/// With its final slash; empty for a bare name.
std::string_view folderOf(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }

std::string parentFolder(std::string_view folder) {
  if (folder.empty() || folder.ends_with("../") || folder == "./") {
    return concat(folder, "../");
  }
  return std::string(folderOf(folder.substr(0, folder.size() - 1)));
}

std::string slashed(std::string_view dottedName) {
  std::string path(dottedName);
  std::replace(path.begin(), path.end(), '.', '/');
  return path;
}

std::optional<uint32_t> indexOfFile(const Sources& sources, std::string_view path, bool anyFolder) {
  for (uint32_t i = 0; i < sources.size(); ++i) {
    const std::string& name = sources[i].name;
    if (name == path || (anyFolder && name.ends_with(path) && name[name.size() - path.size() - 1] == '/')) {
      return i;
    }
  }
  return std::nullopt;
}

/// An import runs only the statements that bind the names which are read, so it misses one that sets a mode for all.
void noteSkippedModes(Evaluator& ev, const SourceModule& module) {
  for (const ast::Stmt* statement : module.tree.body) {
    const auto* lone = statement->tryAs<ast::ExpressionStmt>();
    const std::string_view callee = lone != nullptr && lone->value->is<ast::Call>() ? lastName(lone->value) : "";
    if (callee.starts_with("set_default_") || callee == "set_grad_enabled") {
      ev.host.guesses(ev, concat("'", callee, "' at the top of the module '", module.name, "' is not followed"));
    }
  }
}

/// `stem` is a path without ".py". A repro has no loader, but holds each file under the name that its loader gave.
Value findSource(Evaluator& ev, const std::string& stem, std::string_view name, bool anyFolder) {
  for (const std::string& path : {concat(stem, "/__init__.py"), concat(stem, ".py")}) {
    std::optional<uint32_t> file = indexOfFile(ev.sources, path, anyFolder && !ev.loadFile);
    if (std::optional<SourceFile> loaded = !file && ev.loadFile ? ev.loadFile(path) : std::nullopt) {
      file = indexOfFile(ev.sources, loaded->name, false);
      file = file ? *file : ev.sources.add(std::move(*loaded));
    }
    if (file) {
      SourceModule& module = moduleOfFile(ev, *file, name);
      noteSkippedModes(ev, module);
      return &module;
    }
  }
  return {};
}

std::string libraryPath(std::string_view name) { return concat("compiler/frontend/library/", name, ".py"); }

Value findOwnModule(Evaluator& ev, std::string_view name) {
  if (name == "math" || name == "_tilekern") {
    return name == "math" ? makeMathModule(ev) : makeIntrinsicsModule(ev);
  }
  if (const Value language = frontend::makeLanguageModule(ev, name); language.present()) {
    return language;
  }
  const std::string standard = concat("python/", slashed(name));
  return embeddedFile(libraryPath(standard)).empty() ? Value() : &libraryModule(ev, standard);
}

Value searchModule(Evaluator& ev, std::string_view name) {
  Value found = findOwnModule(ev, name);
  if (!found.present()) {
    found = ev.host.findModule(ev, name);
  }
  // The real Triton and PyTorch are never followed into their source.
  const std::string_view package = name.substr(0, name.find('.'));
  if (found.present() || package == "triton" || package == "torch" || ev.sources.size() == 0) {
    return found;
  }
  found = findSource(ev, concat(folderOf(ev.sources[0].name), slashed(name)), name, false);
  return found.present() ? found : findSource(ev, slashed(name), name, true);
}

/// Common modules whose functions change only what their spelling shows, and call nothing but what they are given.
constexpr std::string_view kTameModules =
    " __future__ abc array bisect cmath collections csv ctypes datetime decimal einops fractions glob hashlib io json"
    " matplotlib numbers numpy pandas pathlib pickle platform pprint re scipy shutil statistics string struct tabulate"
    " tempfile textwrap tqdm traceback types typing_extensions uuid weakref ";

Value missingModule(Evaluator& ev, std::string_view name) {
  if (kTameModules.find(concat(' ', name.substr(0, name.find('.')), ' ')) != std::string_view::npos) {
    return tameUnknown(ev, concat("the module '", name, "' is not followed"));
  }
  const std::string message = concat("cannot find the module '", name, "'");
  if (ev.host.isInstalled(name)) {
    return ev.unknown(concat("the module '", name, "' is not followed"));
  }
  if (ev.frame->importGuards > 0) {
    ev.raise("ModuleNotFoundError", message);
  }
  return ev.unknown(ev.diagnose(DiagnosticKind::Name, message, "name the folder that holds its source with -I"));
}

Value findRelative(Evaluator& ev, const ast::ImportFrom& statement) {
  const SourceModule& importer = *ev.frame->module;
  std::string folder(importer.isLibrary() ? "" : folderOf(ev.sources[importer.file].name));
  for (uint32_t level = 1; level < statement.level; ++level) {
    folder = parentFolder(folder);
  }
  const std::string name = concat(std::string(statement.level, '.'), statement.module.text);
  const std::string stem =
      statement.module.text.empty() ? concat(folder, "__init__") : folder + slashed(statement.module.text);
  const Value found = findSource(ev, stem, name, false);
  return found.present() ? found : ev.make<Namespace>(name, statement.module.text.empty() ? folder : stem + '/');
}

/// Libraries pass Triton's modules on under their usual names, so that they can do without it.
Value findReexported(Evaluator& ev, std::string_view name) {
  const std::string_view module = name == "tl"                                ? "triton.language"
                                  : name == "triton" || name == "torch"       ? name
                                  : name == "libdevice" || name == "tldevice" ? "triton.language.extra.libdevice"
                                                                              : "";
  return module.empty() ? Value() : findModule(ev, module);
}

Value importName(Evaluator& ev, const ast::ImportFrom& statement, Value& module, std::string_view name) {
  const std::string_view from = statement.module.text;
  if (const Value standIn = frontend::findStandIn(ev, from, statement.level > 0, name); standIn.present()) {
    return standIn;
  }
  if (!module.present()) {
    module = findSourceOfNames(ev, statement);
  }
  if (!module.present()) {
    const Value submodule = findModule(ev, concat(from, '.', name));
    ev.locate(statement.module.loc);
    return submodule.present() ? submodule : missingModule(ev, from);
  }
  const Value found = name == "*" ? module : findAttribute(ev, module, name);
  const auto* unknown = found.as<Unknown>();
  if (ev.frame->importGuards > 0 && (!found.present() || (unknown != nullptr && unknown->cause.loc == ev.loc))) {
    if (unknown != nullptr && unknown->isTame) {
      return found;  // The real module may well have it.
    }
    ev.raise("ModuleNotFoundError", concat("cannot import '", name, "' from '", from, "'"));
  }
  return found.present() ? found : ev.unknown(concat("cannot import '", name, "' from '", from, "'"));
}

}  // namespace

SourceModule& moduleOfFile(Evaluator& ev, uint32_t file, std::string_view name) {
  const std::string key = concat('#', file);
  if (!ev.modules.get(key).present()) {
    ev.modules.set(ev.keep(key),
                   ev.make<SourceModule>(std::string(name), file, ast::parseModule(ev.sources[file].text, file)));
  }
  return *ev.modules.get(key).as<SourceModule>();
}

std::string portableName(const Sources& sources, uint32_t file) {
  const std::string& name = sources[file].name;
  return file == 0 ? name.substr(folderOf(name).size()) : name;
}

SourceModule& libraryModule(Evaluator& ev, std::string_view name) {
  return embeddedModule(ev, libraryPath(name), name.substr(name.find('/') + 1));
}

SourceModule& embeddedModule(Evaluator& ev, const std::string& path, std::string_view name) {
  if (!ev.modules.get(path).present()) {
    const std::string_view text = embeddedFile(path);
    ensure(!text.empty(), "a library module is embedded");
    constexpr uint32_t kFile = SourceModule::kLibraryFile;
    ev.modules.set(ev.keep(path), ev.make<SourceModule>(std::string(name), kFile, ast::parseModule(text, kFile)));
  }
  return *ev.modules.get(path).as<SourceModule>();
}

Value findModule(Evaluator& ev, std::string_view name) {
  Value found = ev.modules.get(name);
  if (!found.present()) {
    found = searchModule(ev, name);
    ev.modules.set(ev.keep(name), found.present() ? found : Value::none());
  }
  return found.given() ? found : Value();
}

Value findSubmodule(Evaluator& ev, Module& package, std::string_view name) {
  const std::string dottedName = concat(package.name, '.', name);
  if (const auto* source = dynamic_cast<SourceModule*>(&package)) {
    if (source->isLibrary()) {
      return findOwnModule(ev, dottedName);
    }
    const std::string_view path = ev.sources[source->file].name;
    return path.ends_with("__init__.py") ? findSource(ev, concat(folderOf(path), name), dottedName, false) : Value();
  }
  if (const auto* folder = dynamic_cast<Namespace*>(&package); folder != nullptr && package.name.starts_with('.')) {
    return findSource(ev, concat(folder->path, name), dottedName, false);
  }
  return findModule(ev, dottedName);
}

Value evaluateText(Evaluator& ev, SourceModule& module, std::string_view text) {
  const ParsedText* parsed = nullptr;
  try {
    parsed = ev.make<ParsedText>(text);
  } catch (const Error& error) {
    ev.fail(DiagnosticKind::Input, concat("'", text, "' is not a Python expression: ", error.diagnostic.message));
  }
  Frame frame{.module = &module, .scope = ev.make<Scope>(ev.make<Scope>())};
  frame.scope->set("tl", findModule(ev, "triton.language"));
  frame.scope->set("triton", findModule(ev, "triton"));
  if (const Value torch = text.starts_with("torch.") ? findModule(ev, "torch") : Value(); torch.present()) {
    frame.scope->set("torch", torch);
  }
  const FrameGuard guard(ev, frame);
  return evaluate(ev, *parsed->tree.root);
}

Value findSourceOfNames(Evaluator& ev, const ast::ImportFrom& statement) {
  return statement.level > 0 ? findRelative(ev, statement) : findModule(ev, statement.module.text);
}

void executeImport(Evaluator& ev, const ast::Import& statement) {
  for (const ast::Alias& alias : statement.names) {
    ev.locate(alias.name.loc);
    const std::string_view name = alias.name.text;
    const bool renamed = !alias.asName.text.empty();
    const std::string_view bound = renamed ? name : name.substr(0, name.find('.'));
    Value module = findModule(ev, bound);
    if (!module.present() && bound != name && findModule(ev, name).present()) {
      module = ev.make<Namespace>(std::string(bound), "");
    }
    bindName(ev, renamed ? alias.asName.text : bound, module.present() ? module : missingModule(ev, name));
  }
}

void executeImportFrom(Evaluator& ev, const ast::ImportFrom& statement) {
  Value module;
  for (const ast::Alias& alias : statement.names) {
    ev.locate(alias.name.loc);
    Value value = importName(ev, statement, module, alias.name.text);
    if (const Value reexported = value.isUnknown() ? findReexported(ev, alias.name.text) : Value();
        reexported.present()) {
      value = reexported;
    }
    if (alias.name.text == "*") {
      ev.frame->module->starred.push_back(value);
    } else {
      bindName(ev, alias.asName.text.empty() ? alias.name.text : alias.asName.text, value);
    }
  }
}

}  // namespace tk::py
