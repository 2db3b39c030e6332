// The patterns of a `match` statement.
#include "compiler/syntax/grammar.h"

namespace tk::ast {
namespace {

const Pattern* parsePattern(Cursor& in);

const Pattern* finish(const Cursor& in, Pattern* node, const Token& first) {
  in.place(node, first);
  return node;
}

Identifier parseCaptureOrWildcard(Cursor& in) {
  const Identifier name = in.expectName("a name");
  return name.text == "_" ? Identifier() : name;
}

Identifier parseCapture(Cursor& in) {
  if (in.atWord("_")) {
    in.rejectExpecting("a name to bind");
  }
  return in.expectName("a name to bind");
}

bool isRealNumber(const Expr& expr) {
  const auto* negated = expr.tryAs<Unary>();
  const Expr& magnitude = negated != nullptr && negated->op == UnaryOp::Minus ? *negated->operand : expr;
  return magnitude.is<Int>() || magnitude.is<Float>();
}

bool isLiteral(const Expr& expr) {
  if (const auto* sum = expr.tryAs<Binary>()) {
    return (sum->op == BinaryOp::Add || sum->op == BinaryOp::Sub) && isRealNumber(*sum->left) &&
           sum->right->is<Imaginary>();
  }
  if (const auto* negated = expr.tryAs<Unary>()) {
    return isRealNumber(expr) || (negated->op == UnaryOp::Minus && negated->operand->is<Imaginary>());
  }
  return expr.kind >= ExprKind::None && expr.kind <= ExprKind::Bytes && !expr.is<Ellipsis>();
}

// A literal or a name, which may be dotted.
const Expr* parseConstant(Cursor& in) {
  if (!in.at(Tok::Name)) {
    const Expr* value = parseOperators(in, Precedence::Sum);
    if (!isLiteral(*value)) {
      in.reject(value->loc, "a pattern can compare only with a literal or a dotted name");
    }
    return value;
  }
  const Token& first = in.peek();
  const Expr* value = parseAtom(in);
  while (in.accept(Tok::Dot)) {
    auto* node = in.make<Attribute>();
    node->object = value;
    node->name = in.expectName("a name after '.'");
    value = in.finish(node, first);
  }
  return value;
}

const Pattern* parseSequenceItem(Cursor& in) {
  if (!in.at(Tok::Star)) {
    return parsePattern(in);
  }
  const Token& first = in.take();
  auto* node = in.make<StarPattern>();
  node->name = parseCaptureOrWildcard(in);
  return finish(in, node, first);
}

// Items with commas. Unless `always`, a lone item without a comma is no sequence.
const Pattern* parseSequence(Cursor& in, const Token& first, bool always) {
  SeqBuilder<const Pattern*> items(in.arena());
  int stars = 0;
  while (startsExpression(in.peek().kind)) {
    const Pattern* item = parseSequenceItem(in);
    const bool alone = !always && items.empty() && !in.at(Tok::Comma);
    if (item->is<StarPattern>() && (++stars > 1 || alone)) {
      in.reject(item->loc, "a starred pattern must be in a sequence, and the only one there");
    }
    if (alone) {
      return item;
    }
    items.push(item);
    if (!in.accept(Tok::Comma)) {
      break;
    }
  }
  auto* node = in.make<SequencePattern>();
  node->items = items.items();
  return finish(in, node, first);
}

const Pattern* parseMapping(Cursor& in) {
  const Token& opener = in.take();
  auto* node = in.make<MappingPattern>();
  SeqBuilder<MappingPatternItem> items(in.arena());
  while (!in.at(Tok::RBrace) && node->rest.text.empty()) {
    if (in.accept(Tok::DoubleStar)) {
      node->rest = parseCapture(in);
    } else {
      const Expr* key = parseConstant(in);
      if (key->is<Name>()) {
        in.reject(key->loc, "the key of a pattern must be a literal or a dotted name");
      }
      in.expect(Tok::Colon);
      items.push({key, parsePattern(in)});
    }
    if (!in.accept(Tok::Comma)) {
      break;
    }
  }
  in.expect(Tok::RBrace);
  node->items = items.items();
  return finish(in, node, opener);
}

const Pattern* parseClassPattern(Cursor& in, const Token& first, const Expr* type) {
  SeqBuilder<ClassPatternItem> items(in.arena());
  while (!in.at(Tok::RParen)) {
    Identifier keyword;
    if (in.peek(1).kind == Tok::Assign) {
      keyword = in.expectName("a name");
      in.take();
    } else if (!items.empty() && !items.items().back().keyword.text.empty()) {
      in.reject(in.locOf(in.peek()), "a positional pattern cannot follow a keyword pattern");
    }
    items.push({keyword, parsePattern(in)});
    if (!in.accept(Tok::Comma)) {
      break;
    }
  }
  in.expectCloser(Tok::RParen);
  auto* node = in.make<ClassPattern>();
  node->type = type;
  node->items = items.items();
  return finish(in, node, first);
}

const Pattern* parseClosedPattern(Cursor& in) {
  const Token& first = in.peek();
  if (in.at(Tok::LBrace)) {
    return parseMapping(in);
  }
  if (in.accept(Tok::LParen) || in.accept(Tok::LBracket)) {
    const Pattern* pattern = parseSequence(in, first, first.kind == Tok::LBracket);
    in.expectCloser(closerOf(first.kind));
    return pattern;
  }
  if (in.at(Tok::Name) && in.peek(1).kind != Tok::Dot && in.peek(1).kind != Tok::LParen) {
    auto* node = in.make<AsPattern>();
    node->name = parseCaptureOrWildcard(in);
    return finish(in, node, first);
  }
  const Expr* value = parseConstant(in);
  if (in.accept(Tok::LParen)) {
    return parseClassPattern(in, first, value);
  }
  auto* node = in.make<ValuePattern>();
  node->value = value;
  return finish(in, node, first);
}

const Pattern* parsePattern(Cursor& in) {
  const Cursor::Nesting nesting(in);
  const Token& first = in.peek();
  const Pattern* pattern = parseClosedPattern(in);
  if (in.at(Tok::Pipe)) {
    SeqBuilder<const Pattern*> alternatives(in.arena());
    alternatives.push(pattern);
    while (in.accept(Tok::Pipe)) {
      alternatives.push(parseClosedPattern(in));
    }
    auto* node = in.make<OrPattern>();
    node->alternatives = alternatives.items();
    pattern = finish(in, node, first);
  }
  if (!in.accept(Tok::As)) {
    return pattern;
  }
  auto* node = in.make<AsPattern>();
  node->pattern = pattern;
  node->name = parseCapture(in);
  return finish(in, node, first);
}

}  // namespace

const Pattern* parseCasePattern(Cursor& in) {
  if (!startsExpression(in.peek().kind)) {
    in.rejectExpecting("a pattern");
  }
  return parseSequence(in, in.peek(), /*always=*/false);
}

}  // namespace tk::ast
