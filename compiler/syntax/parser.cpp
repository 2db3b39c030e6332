#include "compiler/syntax/parser.h"

#include "compiler/syntax/grammar.h"

namespace tk::ast {

Module parseModule(std::string_view text, uint32_t file) {
  Module module;
  module.text = module.arena.copy(text);
  Cursor in(module.text, file, module.arena);
  module.body = parseTopLevel(in);
  return module;
}

Expression parseExpression(std::string_view text, uint32_t file) {
  Expression expression;
  expression.text = expression.arena.copy(text);
  Cursor in(expression.text, file, expression.arena);
  expression.root = parseCommaList(in, parseSingle);
  if (!in.accept(Tok::Newline) || !in.at(Tok::End)) {
    in.rejectExpecting("the end of the expression");
  }
  return expression;
}

}  // namespace tk::ast
