// The statements that hold no block.
#include "compiler/support/text.h"
#include "compiler/syntax/grammar.h"

namespace tk::ast {
namespace {

bool atStatementEnd(const Cursor& in) { return in.at(Tok::Newline) || in.at(Tok::Semicolon); }

// ---- Assignments ----

void checkSingleTarget(const Cursor& in, const Expr& target, std::string_view action) {
  if (!target.is<Name>() && !target.is<Attribute>() && !target.is<Subscript>()) {
    in.reject(target.loc, concat("cannot ", action, ' ', describe(target.kind)));
  }
}

Stmt* parseAssign(Cursor& in, const Expr* value) {
  SeqBuilder<const Expr*> targets(in.arena());
  while (in.accept(Tok::Assign)) {
    checkTarget(in, *value);
    targets.push(value);
    value = parseValue(in);
  }
  auto* node = in.make<Assign>();
  node->targets = targets.items();
  node->value = value;
  return node;
}

Stmt* parseAssignOrExpression(Cursor& in) {
  const Expr* head = parseValue(in);
  if (in.at(Tok::Assign)) {
    return parseAssign(in, head);
  }
  if (isBetween(in.peek().kind, Tok::PlusAssign, Tok::CaretAssign)) {
    checkSingleTarget(in, *head, "assign to");
    auto* node = in.make<AugAssign>();
    node->op = static_cast<BinaryOp>(distance(Tok::PlusAssign, in.take().kind));
    node->target = head;
    node->value = parseValue(in);
    return node;
  }
  if (in.accept(Tok::Colon)) {
    checkSingleTarget(in, *head, "annotate");
    auto* node = in.make<AnnAssign>();
    node->target = head;
    node->annotation = parseSingle(in);
    node->value = in.accept(Tok::Assign) ? parseValue(in) : nullptr;
    return node;
  }
  auto* node = in.make<ExpressionStmt>();
  node->value = head;
  return node;
}

Stmt* parseDelete(Cursor& in) {
  SeqBuilder<const Expr*> targets(in.arena());
  do {
    targets.push(parseTarget(in));
    checkTarget(in, *targets.items().back(), /*deleting=*/true);
  } while (in.accept(Tok::Comma) && !atStatementEnd(in));
  auto* node = in.make<Delete>();
  node->targets = targets.items();
  return node;
}

Stmt* parseTypeAlias(Cursor& in) {
  in.take();
  auto* node = in.make<TypeAlias>();
  node->name = in.expectName("a name");
  node->typeParameters = parseTypeParameters(in);
  in.expect(Tok::Assign);
  node->value = parseSingle(in);
  return node;
}

// ---- Imports and declarations ----

Identifier parseDottedName(Cursor& in) {
  const Token& first = in.peek();
  std::string name(in.expectName("a module's name").text);
  while (in.accept(Tok::Dot)) {
    append(name, '.', in.expectName("a name after '.'").text);
  }
  return {in.arena().copy(name), in.locFrom(first)};
}

Alias parseAlias(Cursor& in, Identifier name) {
  return {name, in.accept(Tok::As) ? in.expectName("a name after 'as'") : Identifier()};
}

Stmt* parseImport(Cursor& in) {
  SeqBuilder<Alias> names(in.arena());
  do {
    names.push(parseAlias(in, parseDottedName(in)));
  } while (in.accept(Tok::Comma));
  auto* node = in.make<Import>();
  node->names = names.items();
  return node;
}

Stmt* parseImportFrom(Cursor& in) {
  auto* node = in.make<ImportFrom>();
  while (in.at(Tok::Dot) || in.at(Tok::Ellipsis)) {
    node->level += in.take().length;
  }
  if (node->level == 0 || !in.at(Tok::Import)) {
    node->module = parseDottedName(in);
  }
  in.expect(Tok::Import);
  SeqBuilder<Alias> names(in.arena());
  if (in.accept(Tok::Star)) {
    names.push({{"*", in.locOf(in.previous())}, {}});
  } else {
    const bool parenthesised = in.accept(Tok::LParen);
    do {
      names.push(parseAlias(in, in.expectName("a name to import")));
    } while (in.accept(Tok::Comma) && !in.at(Tok::RParen));
    if (parenthesised) {
      in.expectCloser(Tok::RParen);
    }
  }
  node->names = names.items();
  return node;
}

template <typename Declaration>
Stmt* parseDeclaration(Cursor& in) {
  SeqBuilder<Identifier> names(in.arena());
  do {
    names.push(in.expectName("a name"));
  } while (in.accept(Tok::Comma));
  auto* node = in.make<Declaration>();
  node->names = names.items();
  return node;
}

// ---- Control ----

template <typename Jump>
Stmt* parseLoopJump(Cursor& in) {
  if (!in.scope().inLoop) {
    in.reject(in.locOf(in.previous()), concat('\'', in.textOf(in.previous()), "' outside a loop"));
  }
  return in.make<Jump>();
}

Stmt* parseReturn(Cursor& in) {
  if (!in.scope().inFunction) {
    in.reject(in.locOf(in.previous()), "'return' outside a function", "check the indentation of this line");
  }
  auto* node = in.make<Return>();
  node->value = atStatementEnd(in) ? nullptr : parseCommaList(in, parseStarOrSingle);
  return node;
}

Stmt* parseRaise(Cursor& in) {
  auto* node = in.make<Raise>();
  if (!atStatementEnd(in)) {
    node->exception = parseSingle(in);
    node->cause = in.accept(Tok::From) ? parseSingle(in) : nullptr;
  }
  return node;
}

Stmt* parseAssert(Cursor& in) {
  auto* node = in.make<Assert>();
  node->condition = parseSingle(in);
  node->message = in.accept(Tok::Comma) ? parseSingle(in) : nullptr;
  return node;
}

Stmt* parsePass(Cursor& in) { return in.make<Pass>(); }

// Each rule starts after its keyword.
struct KeywordRule {
  Tok keyword;
  Stmt* (*parse)(Cursor&);
};
constexpr KeywordRule kKeywordRules[] = {
    {Tok::Return, parseReturn},
    {Tok::Import, parseImport},
    {Tok::From, parseImportFrom},
    {Tok::Assert, parseAssert},
    {Tok::Raise, parseRaise},
    {Tok::Pass, parsePass},
    {Tok::Break, parseLoopJump<Break>},
    {Tok::Continue, parseLoopJump<Continue>},
    {Tok::Del, parseDelete},
    {Tok::Global, parseDeclaration<Global>},
    {Tok::Nonlocal, parseDeclaration<Nonlocal>},
};

Stmt* parseSimpleStatement(Cursor& in) {
  if (in.at(Tok::Name)) {
    return in.atWord("type") && in.peek(1).kind == Tok::Name ? parseTypeAlias(in) : parseAssignOrExpression(in);
  }
  for (const KeywordRule& rule : kKeywordRules) {
    if (in.accept(rule.keyword)) {
      return rule.parse(in);
    }
  }
  if (!startsExpression(in.peek().kind) && !in.at(Tok::Yield)) {
    in.rejectExpecting("a statement");
  }
  return parseAssignOrExpression(in);
}

// Of the tokens that end a statement, only a string can lie on several lines.
uint32_t lastLineOf(const Cursor& in, const Token& token) {
  uint32_t line = token.line;
  if (token.kind == Tok::String) {
    char before = 0;
    for (const char byte : in.textOf(token)) {
      line += byte == '\r' || (byte == '\n' && before != '\r') ? 1 : 0;
      before = byte;
    }
  }
  return line;
}

}  // namespace

void parseSimpleStatements(Cursor& in, SeqBuilder<const Stmt*>& out) {
  do {
    in.startStatement();
    const Token& first = in.peek();
    Stmt* statement = parseSimpleStatement(in);
    in.place(statement, first);
    statement->firstLine = first.line;
    statement->lastLine = lastLineOf(in, in.previous());
    out.push(statement);
  } while (in.accept(Tok::Semicolon) && !in.at(Tok::Newline));
  in.expect(Tok::Newline);
}

Seq<TypeParameter> parseTypeParameters(Cursor& in) {
  if (!in.accept(Tok::LBracket)) {
    return {};
  }
  SeqBuilder<TypeParameter> parameters(in.arena());
  do {
    TypeParameter parameter;
    if (in.accept(Tok::Star)) {
      parameter.kind = TypeParameter::Kind::Star;
    } else if (in.accept(Tok::DoubleStar)) {
      parameter.kind = TypeParameter::Kind::DoubleStar;
    }
    parameter.name = in.expectName("a type parameter's name");
    if (parameter.kind == TypeParameter::Kind::Type && in.accept(Tok::Colon)) {
      parameter.bound = parseSingle(in);
    }
    parameters.push(parameter);
  } while (in.accept(Tok::Comma) && !in.at(Tok::RBracket));
  in.expectCloser(Tok::RBracket);
  return parameters.items();
}

}  // namespace tk::ast
