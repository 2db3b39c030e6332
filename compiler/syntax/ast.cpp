#include "compiler/syntax/ast.h"

#include <iterator>

namespace tk::ast {

std::string_view spelling(UnaryOp op) {
  static constexpr std::string_view kSpellings[] = {"+", "-", "~", "not"};
  return kSpellings[static_cast<size_t>(op)];
}

std::string_view spelling(BinaryOp op) {
  static constexpr std::string_view kSpellings[] = {"+",  "-",  "*",  "@", "/", "//", "%",
                                                    "**", "<<", ">>", "&", "|", "^"};
  return kSpellings[static_cast<size_t>(op)];
}

std::string_view spelling(CompareOp op) {
  static constexpr std::string_view kSpellings[] = {"==", "!=", "<", "<=", ">", ">=", "is", "is not", "in", "not in"};
  return kSpellings[static_cast<size_t>(op)];
}

std::string_view describe(ExprKind kind) {
  static constexpr std::string_view kPhrases[] = {"a name",
                                                  "None",
                                                  "an ellipsis",
                                                  "True or False",
                                                  "an integer literal",
                                                  "a float literal",
                                                  "an imaginary number",
                                                  "a string",
                                                  "a bytes literal",
                                                  "an f-string",
                                                  "a field of an f-string",
                                                  "a tuple",
                                                  "a list",
                                                  "a set",
                                                  "a dict",
                                                  "a comprehension",
                                                  "the result of an operator",
                                                  "the result of an operator",
                                                  "the result of 'and' or 'or'",
                                                  "a comparison",
                                                  "a conditional expression",
                                                  "an assignment expression",
                                                  "a lambda",
                                                  "an attribute",
                                                  "a subscript",
                                                  "a slice",
                                                  "a function call",
                                                  "a starred expression",
                                                  "an 'await' expression",
                                                  "a 'yield' expression"};
  static_assert(std::size(kPhrases) == static_cast<size_t>(ExprKind::Yield) + 1);
  return kPhrases[static_cast<size_t>(kind)];
}

std::string_view describe(StmtKind kind) {
  static constexpr std::string_view kPhrases[] = {"an expression statement",
                                                  "an assignment",
                                                  "an augmented assignment",
                                                  "an annotated assignment",
                                                  "a 'del' statement",
                                                  "a type alias",
                                                  "a 'pass' statement",
                                                  "a 'break' statement",
                                                  "a 'continue' statement",
                                                  "a 'return' statement",
                                                  "a 'raise' statement",
                                                  "an 'assert' statement",
                                                  "an import",
                                                  "an import",
                                                  "a 'global' statement",
                                                  "a 'nonlocal' statement",
                                                  "an 'if' statement",
                                                  "a 'while' loop",
                                                  "a 'for' loop",
                                                  "a 'with' statement",
                                                  "a 'try' statement",
                                                  "a 'match' statement",
                                                  "a function definition",
                                                  "a class definition"};
  static_assert(std::size(kPhrases) == static_cast<size_t>(StmtKind::ClassDef) + 1);
  return kPhrases[static_cast<size_t>(kind)];
}

}  // namespace tk::ast
