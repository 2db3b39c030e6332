// Finding a file's jit functions from its syntax alone.
#pragma once

#include <vector>

#include "compiler/frontend/frontend.h"
#include "compiler/frontend/python/evaluator.h"

namespace tk::frontend {

/// Every `def` with a `jit` decorator, however deeply nested, in source order.
std::vector<const ast::FunctionDef*> jitDefinitions(ast::Block body);

/// The value of a keyword of its `jit` decorator, or null.
const ast::Expr* jitOption(const ast::FunctionDef& definition, std::string_view name);

/// The parameters of a jit function, with what its annotations and its `jit` decorator say. `text` is its file's.
std::vector<KernelParameter> describeParameters(const ast::FunctionDef& definition, std::string_view text);

/// The function alone: its decorators are not evaluated. `closure` is optional.
py::Function* makeJitFunction(py::Evaluator& ev, py::SourceModule& module, const ast::FunctionDef& definition,
                              py::Scope* closure);

}  // namespace tk::frontend
