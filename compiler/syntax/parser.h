// Python 3.12 text to a syntax tree.
//
// Beyond what CPython takes, the parser forgives what pasting does to code: a no-break space is a space, and the whole
// text may be indented. A syntax error throws an Error of kind Syntax, and too deep a nesting one of kind Limit.
#pragma once

#include <cstdint>
#include <string_view>

#include "compiler/syntax/arena.h"
#include "compiler/syntax/ast.h"

namespace tk::ast {

/// A tree keeps its own copy of the text. Moving it leaves every node where it is.
struct Module {
  Arena arena;
  std::string_view text;
  Block body;
};

struct Expression {
  Arena arena;
  std::string_view text;
  const Expr* root = nullptr;
};

/// `file` is the text's index in its `Sources`, and goes into every Loc.
Module parseModule(std::string_view text, uint32_t file);
/// One expression or bare tuple, as Python's `eval` takes it.
Expression parseExpression(std::string_view text, uint32_t file);

}  // namespace tk::ast
