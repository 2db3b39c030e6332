// Operators, by precedence climbing, and the forms that are looser than any operator.
#include <utility>

#include "compiler/support/text.h"
#include "compiler/syntax/grammar.h"

namespace tk::ast {
namespace {

Precedence tighter(Precedence precedence) { return static_cast<Precedence>(static_cast<int>(precedence) + 1); }

Precedence infixPrecedence(const Cursor& in) {
  using enum Precedence;
  static constexpr Precedence kBinary[] = {Sum,   Sum,   Product, Product, Product, Product, Product,
                                           Power, Shift, Shift,   BitAnd,  BitOr,   BitXor};
  const Tok kind = in.peek().kind;
  if (isBetween(kind, Tok::Plus, Tok::Caret)) {
    return kBinary[distance(Tok::Plus, kind)];
  }
  if (isBetween(kind, Tok::Eq, Tok::Ge) || kind == Tok::In || kind == Tok::Is ||
      (kind == Tok::Not && in.peek(1).kind == Tok::In)) {
    return Compare;
  }
  if (kind == Tok::And) {
    return And;
  }
  return kind == Tok::Or ? Or : None;
}

CompareOp takeCompareOp(Cursor& in) {
  switch (const Tok kind = in.take().kind) {
    case Tok::In:
      return CompareOp::In;
    case Tok::Not:
      in.take();
      return CompareOp::NotIn;
    case Tok::Is:
      return in.accept(Tok::Not) ? CompareOp::IsNot : CompareOp::Is;
    default:
      return static_cast<CompareOp>(distance(Tok::Eq, kind));
  }
}

Expr* parseComparisons(Cursor& in, const Expr* left) {
  SeqBuilder<Comparison> comparisons(in.arena());
  while (infixPrecedence(in) == Precedence::Compare) {
    const CompareOp op = takeCompareOp(in);
    comparisons.push({op, parseOperators(in, Precedence::BitOr)});
  }
  auto* node = in.make<Compare>();
  node->left = left;
  node->comparisons = comparisons.items();
  return node;
}

Expr* parseLogical(Cursor& in, const Expr* left, Precedence precedence) {
  const Tok keyword = in.peek().kind;
  SeqBuilder<const Expr*> operands(in.arena());
  operands.push(left);
  while (in.accept(keyword)) {
    operands.push(parseOperators(in, tighter(precedence)));
  }
  auto* node = in.make<Logical>();
  node->op = keyword == Tok::And ? LogicalOp::And : LogicalOp::Or;
  node->operands = operands.items();
  return node;
}

Expr* parseBinary(Cursor& in, const Expr* left, Precedence precedence) {
  auto* node = in.make<Binary>();
  node->op = static_cast<BinaryOp>(distance(Tok::Plus, in.take().kind));
  node->left = left;
  node->right = parseOperators(in, precedence == Precedence::Power ? Precedence::Unary : tighter(precedence));
  return node;
}

const Expr* parseUnary(Cursor& in, UnaryOp op) {
  const Token& first = in.take();
  auto* node = in.make<Unary>();
  node->op = op;
  node->operand = parseOperators(in, op == UnaryOp::Not ? Precedence::Not : Precedence::Unary);
  return in.finish(node, first);
}

const Expr* parseOperand(Cursor& in, Precedence loosest) {
  switch (in.peek().kind) {
    case Tok::Plus:
      return parseUnary(in, UnaryOp::Plus);
    case Tok::Minus:
      return parseUnary(in, UnaryOp::Minus);
    case Tok::Tilde:
      return parseUnary(in, UnaryOp::Invert);
    case Tok::Not:
      if (loosest > Precedence::Not) {
        in.reject(in.locOf(in.peek()), "'not' needs parentheses after this operator");
      }
      return parseUnary(in, UnaryOp::Not);
    case Tok::Await: {
      const Token& first = in.take();
      auto* node = in.make<Await>();
      node->value = parsePrimary(in);
      return in.finish(node, first);
    }
    default:
      return parsePrimary(in);
  }
}

const Expr* parseLambda(Cursor& in) {
  const Cursor::Nesting nesting(in);
  const Token& first = in.take();
  auto* node = in.make<Lambda>();
  node->parameters = parseParameters(in, Tok::Colon);
  in.expect(Tok::Colon);
  const Scope outer = std::exchange(in.scope(), {.inFunction = true});
  node->body = parseSingle(in);
  in.scope() = outer;
  return in.finish(node, first);
}

const Expr* parseStarred(Cursor& in) {
  const Token& first = in.take();
  auto* node = in.make<Starred>();
  node->value = parseOperators(in, Precedence::BitOr);
  return in.finish(node, first);
}

const Expr* parseYield(Cursor& in) {
  const Token& first = in.take();
  if (!in.scope().inFunction) {
    in.reject(in.locOf(first), "'yield' outside a function");
  }
  in.scope().hasYield = true;
  auto* node = in.make<Yield>();
  node->isFrom = in.accept(Tok::From);
  if (node->isFrom) {
    node->value = parseSingle(in);
  } else if (startsExpression(in.peek().kind)) {
    node->value = parseCommaList(in, parseStarOrSingle);
  }
  return in.finish(node, first);
}

void checkTargets(const Cursor& in, Exprs targets, bool deleting) {
  bool starSeen = false;
  for (const Expr* target : targets) {
    const auto* starred = deleting ? nullptr : target->tryAs<Starred>();
    if (starred != nullptr && std::exchange(starSeen, true)) {
      in.reject(target->loc, "only one target of an assignment can be starred");
    }
    checkTarget(in, starred != nullptr ? *starred->value : *target, deleting);
  }
}

}  // namespace

bool startsExpression(Tok kind) {
  return isBetween(kind, Tok::Name, Tok::FStringStart) || isBetween(kind, Tok::False, Tok::True) || isOpener(kind) ||
         isBetween(kind, Tok::Plus, Tok::Star) || kind == Tok::Tilde || kind == Tok::Ellipsis || kind == Tok::Not ||
         kind == Tok::Lambda || kind == Tok::Await;
}

const Expr* parseOperators(Cursor& in, Precedence loosest) {
  const Cursor::Nesting nesting(in);
  const Token& first = in.peek();
  const Expr* left = parseOperand(in, loosest);
  for (Precedence next = infixPrecedence(in); next >= loosest; next = infixPrecedence(in)) {
    if (next == Precedence::Compare) {
      left = in.finish(parseComparisons(in, left), first);
    } else if (next < Precedence::Not) {
      left = in.finish(parseLogical(in, left, next), first);
    } else {
      left = in.finish(parseBinary(in, left, next), first);
    }
  }
  return left;
}

const Expr* parseSingle(Cursor& in) {
  if (in.at(Tok::Lambda)) {
    return parseLambda(in);
  }
  const Token& first = in.peek();
  const Expr* value = parseOperators(in, Precedence::Or);
  if (!in.accept(Tok::If)) {
    return value;
  }
  const Cursor::Nesting nesting(in);
  auto* node = in.make<Conditional>();
  node->then = value;
  node->condition = parseOperators(in, Precedence::Or);
  in.expect(Tok::Else);
  node->otherwise = parseSingle(in);
  return in.finish(node, first);
}

const Expr* parseNamed(Cursor& in) {
  if (!in.at(Tok::Name) || in.peek(1).kind != Tok::Walrus) {
    return parseSingle(in);
  }
  const Token& first = in.peek();
  auto* node = in.make<Walrus>();
  node->target = &parseAtom(in)->as<Name>();
  in.take();
  node->value = parseSingle(in);
  return in.finish(node, first);
}

const Expr* parseStarOrNamed(Cursor& in) { return in.at(Tok::Star) ? parseStarred(in) : parseNamed(in); }

const Expr* parseStarOrSingle(Cursor& in) { return in.at(Tok::Star) ? parseStarred(in) : parseSingle(in); }

const Expr* parseCommaList(Cursor& in, ExprRule item) {
  const Token& first = in.peek();
  const Expr* head = item(in);
  if (!in.at(Tok::Comma)) {
    if (head->is<Starred>()) {
      in.reject(head->loc, "a starred expression must be in a tuple, a list or a call");
    }
    return head;
  }
  SeqBuilder<const Expr*> items(in.arena());
  items.push(head);
  while (in.accept(Tok::Comma) && startsExpression(in.peek().kind)) {
    items.push(item(in));
  }
  auto* node = in.make<Tuple>();
  node->items = items.items();
  return in.finish(node, first);
}

const Expr* parseValue(Cursor& in) {
  return in.at(Tok::Yield) ? parseYield(in) : parseCommaList(in, parseStarOrSingle);
}

const Expr* parseTarget(Cursor& in) {
  return in.at(Tok::Star) ? parseStarred(in) : parseOperators(in, Precedence::BitOr);
}

void checkTarget(const Cursor& in, const Expr& target, bool deleting) {
  switch (target.kind) {
    case ExprKind::Name:
    case ExprKind::Attribute:
    case ExprKind::Subscript:
      break;
    case ExprKind::Tuple:
      checkTargets(in, target.as<Tuple>().items, deleting);
      break;
    case ExprKind::List:
      checkTargets(in, target.as<List>().items, deleting);
      break;
    default:
      in.reject(target.loc, concat(deleting ? "cannot delete " : "cannot assign to ", describe(target.kind)));
  }
}

}  // namespace tk::ast
