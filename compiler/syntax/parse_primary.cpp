// Atoms, everything in brackets, and the lists of arguments and parameters.
#include "compiler/support/text.h"
#include "compiler/syntax/grammar.h"
#include "compiler/syntax/literals.h"

namespace tk::ast {
namespace {

using Form = Comprehension::Form;

// ---- Displays and comprehensions ----

bool atForClause(const Cursor& in) { return in.at(Tok::For) || (in.at(Tok::Async) && in.peek(1).kind == Tok::For); }

ForClause parseForClause(Cursor& in) {
  ForClause clause;
  clause.isAsync = in.accept(Tok::Async);
  in.take();
  clause.target = parseCommaList(in, parseTarget);
  in.expect(Tok::In);
  checkTarget(in, *clause.target);
  clause.iterable = parseOperators(in, Precedence::Or);
  SeqBuilder<const Expr*> conditions(in.arena());
  while (in.accept(Tok::If)) {
    conditions.push(parseOperators(in, Precedence::Or));
  }
  clause.conditions = conditions.items();
  return clause;
}

Comprehension* parseComprehension(Cursor& in, Form form, const Expr* element) {
  if (element->is<Starred>()) {
    in.reject(element->loc, "a comprehension cannot unpack its element");
  }
  SeqBuilder<ForClause> clauses(in.arena());
  while (atForClause(in)) {
    clauses.push(parseForClause(in));
  }
  auto* node = in.make<Comprehension>();
  node->form = form;
  node->element = element;
  node->clauses = clauses.items();
  return node;
}

// The items from `head`, which is already parsed or null when there are none, through the closing bracket.
Exprs parseItems(Cursor& in, const Expr* head, Tok closer) {
  SeqBuilder<const Expr*> items(in.arena());
  if (head != nullptr) {
    items.push(head);
    while (in.accept(Tok::Comma) && !in.at(closer)) {
      items.push(parseStarOrNamed(in));
    }
  }
  in.expectCloser(closer);
  return items.items();
}

template <typename Display>
const Expr* parseDisplay(Cursor& in, const Token& opener, const Expr* head, Form form) {
  if (head != nullptr && atForClause(in)) {
    Comprehension* node = parseComprehension(in, form, head);
    in.expect(closerOf(opener.kind));
    return in.finish(node, opener);
  }
  auto* node = in.make<Display>();
  node->items = parseItems(in, head, closerOf(opener.kind));
  return in.finish(node, opener);
}

const Expr* parseParenthesised(Cursor& in) {
  const Token& opener = in.take();
  if (in.at(Tok::Yield)) {
    const Expr* value = parseValue(in);
    in.expect(Tok::RParen);
    return value;
  }
  const Expr* head = in.at(Tok::RParen) ? nullptr : parseStarOrNamed(in);
  if (head != nullptr && in.accept(Tok::RParen)) {
    if (head->is<Starred>()) {
      in.reject(head->loc, "a starred expression must be in a tuple, a list or a call", "add a comma to make a tuple");
    }
    return head;
  }
  return parseDisplay<Tuple>(in, opener, head, Form::Generator);
}

const Expr* parseList(Cursor& in) {
  const Token& opener = in.take();
  return parseDisplay<List>(in, opener, in.at(Tok::RBracket) ? nullptr : parseStarOrNamed(in), Form::List);
}

DictItem parseDictItem(Cursor& in) {
  if (in.accept(Tok::DoubleStar)) {
    return {nullptr, parseOperators(in, Precedence::BitOr)};
  }
  const Expr* key = parseSingle(in);
  in.expect(Tok::Colon);
  return {key, parseSingle(in)};
}

const Expr* parseDict(Cursor& in, const Token& opener, DictItem head) {
  if (head.key != nullptr && atForClause(in)) {
    Comprehension* node = parseComprehension(in, Form::Dict, head.value);
    node->key = head.key;
    in.expect(Tok::RBrace);
    return in.finish(node, opener);
  }
  SeqBuilder<DictItem> items(in.arena());
  items.push(head);
  while (in.accept(Tok::Comma) && !in.at(Tok::RBrace)) {
    items.push(parseDictItem(in));
  }
  in.expectCloser(Tok::RBrace);
  auto* node = in.make<Dict>();
  node->items = items.items();
  return in.finish(node, opener);
}

// Whether `expr`, which starts at `first`, is starred or a walrus without parentheses: neither can precede a colon.
bool isBareItem(const Expr& expr, const Token& first) {
  return expr.is<Starred>() || (expr.is<Walrus>() && expr.offset == first.offset);
}

const Expr* parseBraces(Cursor& in) {
  const Token& opener = in.take();
  if (in.accept(Tok::RBrace)) {
    return in.finish(in.make<Dict>(), opener);
  }
  if (in.at(Tok::DoubleStar)) {
    return parseDict(in, opener, parseDictItem(in));
  }
  const Token& first = in.peek();
  const Expr* head = parseStarOrNamed(in);
  if (!isBareItem(*head, first) && in.accept(Tok::Colon)) {
    return parseDict(in, opener, {head, parseSingle(in)});
  }
  return parseDisplay<Set>(in, opener, head, Form::Set);
}

// ---- Single tokens ----

template <typename Leaf, typename Value>
Expr* makeLeaf(Cursor& in, Value value) {
  auto* node = in.make<Leaf>();
  node->value = value;
  return node;
}

Expr* makeTokenNode(Cursor& in) {
  const std::string_view text = in.textOf(in.peek());
  switch (in.peek().kind) {
    case Tok::Name: {
      auto* node = in.make<Name>();
      node->id = text;
      return node;
    }
    case Tok::Int: {
      const std::optional<uint64_t> value = integerValue(text);
      auto* node = in.make<Int>();
      node->value = value.value_or(0);
      node->tooLarge = !value;
      node->text = text;
      return node;
    }
    case Tok::Float:
      return makeLeaf<Float>(in, floatValue(text));
    case Tok::Imaginary:
      return makeLeaf<Imaginary>(in, floatValue(text));
    case Tok::True:
    case Tok::False:
      return makeLeaf<Bool>(in, in.at(Tok::True));
    case Tok::None:
      return in.make<None>();
    case Tok::Ellipsis:
      return in.make<Ellipsis>();
    default:
      in.rejectExpecting("an expression");
  }
}

// ---- Subscripts ----

const Expr* parseSliceItem(Cursor& in) {
  const Token& first = in.peek();
  if (in.accept(Tok::Star)) {
    auto* node = in.make<Starred>();
    node->value = parseSingle(in);
    return in.finish(node, first);
  }
  const Expr* start = in.at(Tok::Colon) ? nullptr : parseNamed(in);
  if (start != nullptr && (!in.at(Tok::Colon) || isBareItem(*start, first))) {
    return start;
  }
  in.take();
  auto* node = in.make<Slice>();
  node->start = start;
  node->stop = startsExpression(in.peek().kind) ? parseSingle(in) : nullptr;
  node->step = in.accept(Tok::Colon) && startsExpression(in.peek().kind) ? parseSingle(in) : nullptr;
  return in.finish(node, first);
}

const Expr* parseIndex(Cursor& in) {
  const Token& first = in.peek();
  const Expr* head = parseSliceItem(in);
  if (!in.at(Tok::Comma) && !head->is<Starred>()) {
    return head;
  }
  SeqBuilder<const Expr*> items(in.arena());
  items.push(head);
  while (in.accept(Tok::Comma) && !in.at(Tok::RBracket)) {
    items.push(parseSliceItem(in));
  }
  auto* node = in.make<Tuple>();
  node->items = items.items();
  return in.finish(node, first);
}

// ---- Arguments and parameters ----

// Sorts, so that a very long list is not quadratic.
template <typename Item>
void rejectRepeatedNames(const Cursor& in, std::span<Item> items, std::string_view role) {
  constexpr size_t kShortList = 32;
  std::vector<std::string_view> sorted;
  if (items.size() > kShortList) {
    for (const Item& item : items) {
      sorted.push_back(item.name.text);
    }
    std::sort(sorted.begin(), sorted.end());
  }
  for (auto item = items.begin(); item != items.end(); ++item) {
    const std::string_view name = item->name.text;
    const auto [low, high] = std::equal_range(sorted.begin(), sorted.end(), name);
    if (name.empty() || high - low == 1) {
      continue;
    }
    const auto again = std::find_if(item + 1, items.end(), [&](const Item& other) { return other.name.text == name; });
    if (again != items.end()) {
      in.reject(again->name.loc, concat("the ", role, " '", name, "' is repeated"));
    }
  }
}

Argument parseArgument(Cursor& in, bool isFirst) {
  if (in.accept(Tok::Star)) {
    return {Argument::Kind::Star, {}, parseSingle(in)};
  }
  if (in.accept(Tok::DoubleStar)) {
    return {Argument::Kind::DoubleStar, {}, parseSingle(in)};
  }
  if (in.at(Tok::Name) && in.peek(1).kind == Tok::Assign) {
    const Identifier name = in.expectName("a name");
    in.take();
    return {Argument::Kind::Keyword, name, parseSingle(in)};
  }
  const Token& first = in.peek();
  const Expr* value = parseNamed(in);
  if (atForClause(in)) {
    value = in.finish(parseComprehension(in, Form::Generator, value), first);
    if (!isFirst || in.at(Tok::Comma)) {
      in.reject(value->loc, "a generator expression needs its own parentheses unless it is the only argument");
    }
  }
  return {Argument::Kind::Positional, {}, value};
}

Parameter parseParameter(Cursor& in, Parameter::Kind kind, bool annotated) {
  Parameter parameter = {.kind = kind, .name = in.expectName("a parameter's name")};
  if (annotated && in.accept(Tok::Colon)) {
    parameter.annotation = kind == Parameter::Kind::VarPositional ? parseStarOrSingle(in) : parseSingle(in);
  }
  if (in.accept(Tok::Assign)) {
    if (kind == Parameter::Kind::VarPositional || kind == Parameter::Kind::VarKeyword) {
      in.reject(in.locOf(in.previous()), "a starred parameter cannot have a default");
    }
    parameter.defaultValue = parseSingle(in);
  }
  return parameter;
}

void parsePositionalParameters(Cursor& in, Tok end, SeqBuilder<Parameter>& out) {
  while (!in.at(end) && !in.at(Tok::Star) && !in.at(Tok::DoubleStar)) {
    if (in.at(Tok::Slash) && !out.empty() && out.items().front().kind == Parameter::Kind::Normal) {
      in.take();
      for (Parameter& parameter : out.items()) {
        parameter.kind = Parameter::Kind::PositionalOnly;
      }
    } else {
      const Parameter parameter = parseParameter(in, Parameter::Kind::Normal, end == Tok::RParen);
      if (parameter.defaultValue == nullptr && !out.empty() && out.items().back().defaultValue != nullptr) {
        in.reject(parameter.name.loc, "a parameter without a default cannot follow one with a default");
      }
      out.push(parameter);
    }
    if (!in.accept(Tok::Comma) && !in.at(end)) {
      in.expectCloser(end);
    }
  }
}

}  // namespace

const Expr* parseAtom(Cursor& in) {
  switch (in.peek().kind) {
    case Tok::LParen:
      return parseParenthesised(in);
    case Tok::LBracket:
      return parseList(in);
    case Tok::LBrace:
      return parseBraces(in);
    case Tok::String:
    case Tok::FStringStart:
      return parseStrings(in);
    default:
      Expr* node = makeTokenNode(in);
      return in.finish(node, in.take());
  }
}

const Expr* parsePrimary(Cursor& in) {
  const Token& first = in.peek();
  const Expr* value = parseAtom(in);
  for (;;) {
    if (in.accept(Tok::Dot)) {
      auto* node = in.make<Attribute>();
      node->object = value;
      node->name = in.expectName("a name after '.'");
      value = in.finish(node, first);
    } else if (in.accept(Tok::LParen)) {
      auto* node = in.make<Call>();
      node->callee = value;
      node->arguments = parseArguments(in);
      value = in.finish(node, first);
    } else if (in.accept(Tok::LBracket)) {
      auto* node = in.make<Subscript>();
      node->object = value;
      node->index = parseIndex(in);
      in.expectCloser(Tok::RBracket);
      value = in.finish(node, first);
    } else {
      return value;
    }
  }
}

Seq<Argument> parseArguments(Cursor& in) {
  using Kind = Argument::Kind;
  SeqBuilder<Argument> arguments(in.arena());
  Kind latest = Kind::Positional;  // The greatest kind so far.
  while (!in.at(Tok::RParen)) {
    const Argument argument = parseArgument(in, arguments.empty());
    if ((argument.kind == Kind::Positional && latest >= Kind::Keyword) ||
        (argument.kind == Kind::Star && latest == Kind::DoubleStar)) {
      in.reject(argument.value->loc, "a positional argument cannot follow a keyword argument");
    }
    latest = std::max(latest, argument.kind);
    arguments.push(argument);
    if (!in.accept(Tok::Comma)) {
      break;
    }
  }
  in.expectCloser(Tok::RParen);
  if (latest >= Kind::Keyword) {
    rejectRepeatedNames(in, arguments.items(), "keyword argument");
  }
  return arguments.items();
}

Seq<Parameter> parseParameters(Cursor& in, Tok end) {
  const bool annotated = end == Tok::RParen;
  SeqBuilder<Parameter> parameters(in.arena());
  parsePositionalParameters(in, end, parameters);
  bool more = true;
  if (in.accept(Tok::Star)) {
    if (in.at(Tok::Name)) {
      parameters.push(parseParameter(in, Parameter::Kind::VarPositional, annotated));
    } else if (!in.at(Tok::Comma) || in.peek(1).kind != Tok::Name) {
      in.reject(in.locOf(in.previous()), "a bare '*' must be followed by a named parameter");
    }
    for (more = in.accept(Tok::Comma); more && in.at(Tok::Name); more = in.accept(Tok::Comma)) {
      parameters.push(parseParameter(in, Parameter::Kind::KeywordOnly, annotated));
    }
  }
  if (more && in.accept(Tok::DoubleStar)) {
    parameters.push(parseParameter(in, Parameter::Kind::VarKeyword, annotated));
    in.accept(Tok::Comma);
  }
  rejectRepeatedNames(in, parameters.items(), "parameter");
  return parameters.items();
}

}  // namespace tk::ast
