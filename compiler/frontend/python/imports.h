// Finding modules: the evaluator's own, the host's, then source files.
#pragma once

#include <cstdint>
#include <string_view>

#include "compiler/frontend/python/evaluator.h"
#include "compiler/frontend/python/source_module.h"

namespace tk::py {

/// The module of a file among the sources, parsed on first use. Nothing runs until a name is read or `run` is called.
/// `name` is its `__name__`, if this is the first use.
SourceModule& moduleOfFile(Evaluator& ev, uint32_t file, std::string_view name = "__main__");
/// A file's name in a repro. Messages show the script, which comes first, by the path that the user typed.
std::string portableName(const Sources& sources, uint32_t file);

/// The module of compiler/frontend/library/NAME.py.
SourceModule& libraryModule(Evaluator& ev, std::string_view name);
/// The module called `name` whose text is the embedded file at `path`.
SourceModule& embeddedModule(Evaluator& ev, const std::string& path, std::string_view name);

/// The module with this absolute dotted name, or Absent.
Value findModule(Evaluator& ev, std::string_view name);

Value findSubmodule(Evaluator& ev, Module& package, std::string_view name);

/// Evaluates a Python expression with the globals of `module`, and with `tl` and `triton` imported. Its text is not
/// among the sources, so errors within it are located at `ev.loc`.
Value evaluateText(Evaluator& ev, SourceModule& module, std::string_view text);

/// The module that the statement takes its names from, or Absent.
Value findSourceOfNames(Evaluator& ev, const ast::ImportFrom& statement);
void executeImport(Evaluator& ev, const ast::Import& statement);
void executeImportFrom(Evaluator& ev, const ast::ImportFrom& statement);

}  // namespace tk::py
