// The rules of the grammar that one part of the parser offers to another. Each starts at the current token.
#pragma once

#include "compiler/syntax/ast.h"
#include "compiler/syntax/cursor.h"

namespace tk::ast {

/// From loosest to tightest.
enum class Precedence : uint8_t {
  None,
  Or,
  And,
  Not,
  Compare,
  BitOr,
  BitXor,
  BitAnd,
  Shift,
  Sum,
  Product,
  Unary,
  Power
};

using ExprRule = const Expr* (*)(Cursor&);

// ---- parse_expression.cpp ----

bool startsExpression(Tok kind);
/// Operands joined by operators that bind at least as tightly as `loosest`.
const Expr* parseOperators(Cursor& in, Precedence loosest);
/// One expression, which may be a conditional or a lambda.
const Expr* parseSingle(Cursor& in);
/// The same, or `name := value`.
const Expr* parseNamed(Cursor& in);
/// `*value`, or what parseNamed takes: an item of a list.
const Expr* parseStarOrNamed(Cursor& in);
/// `*value`, or what parseSingle takes.
const Expr* parseStarOrSingle(Cursor& in);
/// One item, or a tuple of them without brackets.
const Expr* parseCommaList(Cursor& in, ExprRule item);
/// What stands on the right of `=`: an expression, a bare tuple or a `yield`.
const Expr* parseValue(Cursor& in);
/// An unchecked target, which stops before `in`.
const Expr* parseTarget(Cursor& in);
/// Rejects what cannot be assigned to or, with `deleting`, deleted.
void checkTarget(const Cursor& in, const Expr& target, bool deleting = false);

// ---- parse_primary.cpp ----

/// A name, a literal or anything in brackets.
const Expr* parseAtom(Cursor& in);
/// An atom with its calls, subscripts and attributes.
const Expr* parsePrimary(Cursor& in);
/// From after the opening parenthesis through the closing one.
Seq<Argument> parseArguments(Cursor& in);
/// Up to `end`, which is ')' for a function and ':' for a lambda.
Seq<Parameter> parseParameters(Cursor& in, Tok end);

// ---- parse_string.cpp ----

/// Adjacent strings and f-strings.
const Expr* parseStrings(Cursor& in);

// ---- parse_pattern.cpp ----

/// What follows `case`.
const Pattern* parseCasePattern(Cursor& in);

// ---- parse_simple_statement.cpp ----

/// Statements joined by ';', through the end of the line.
void parseSimpleStatements(Cursor& in, SeqBuilder<const Stmt*>& out);
/// `[T, *Ts, **P]`, or nothing.
Seq<TypeParameter> parseTypeParameters(Cursor& in);

// ---- parse_compound_statement.cpp ----

/// Statements up to the end of the text.
Block parseTopLevel(Cursor& in);

}  // namespace tk::ast
