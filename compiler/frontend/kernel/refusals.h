// The parts of Python that work in a kernel here and that Triton refuses. Each is reported when evaluation reaches it.
#pragma once

#include "compiler/frontend/kernel/emitter.h"

namespace tk::frontend {

/// `value` is what the expression gave.
void noteExpression(Emitter& em, const ast::Expr& expression, py::Value value);
/// For a number or string among the globals that is not wrapped in `tl.constexpr`.
void notePlainGlobal(Emitter& em, std::string_view name);
/// `function` is the one that holds the statement.
void noteStatement(Emitter& em, const ast::Stmt& statement, const ast::FunctionDef& function);

}  // namespace tk::frontend
