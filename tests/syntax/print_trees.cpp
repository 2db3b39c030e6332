// Prints one line for each file named: its syntax tree in the shape of Python's `ast` module, or its error.
// test_standard_library.py prints CPython's trees in the same form.
#include <bit>
#include <cstdio>
#include <fstream>
#include <functional>
#include <sstream>

#include "compiler/support/text.h"
#include "compiler/syntax/characters.h"
#include "compiler/syntax/parser.h"

namespace tk::ast {
namespace {

using Text = std::string;

Text show(const Expr* expr);
Text show(const Stmt* stmt);
Text show(const Pattern* pattern);
Text show(const Alias& alias);
Text show(const ForClause& clause);
Text show(const WithItem& item);
Text show(const Handler& handler);
Text show(const MatchCase& matchCase);
Text show(const TypeParameter& parameter);
Text show(Text text) { return text; }
Text show(const Identifier& name) { return name.text.empty() ? "_" : Text(name.text); }

/// A list of what `part` gives for each item, without those for which it gives "".
template <typename Item, typename Part>
Text each(Seq<Item> items, Part part) {
  Text out = "[";
  for (const Item& item : items) {
    const Text shown = show(std::invoke(part, item));
    append(out, shown, shown.empty() ? "" : " ");
  }
  return out + "]";
}

template <typename Item>
Text show(Seq<Item> items) {
  return each(items, std::identity());
}

template <typename... Fields>
Text node(std::string_view name, const Fields&... fields) {
  return concat("(", name, concat(" ", show(fields))..., ")");
}

Text hex(std::string_view prefix, std::string_view bytes) {
  Text out(prefix);
  for (const char byte : bytes) {
    appendHex(out, static_cast<uint8_t>(byte), 2);
  }
  return out;
}

Text show(const Alias& alias) { return node("alias", alias.name, alias.asName); }
Text show(const WithItem& item) { return node("withitem", item.context, item.target); }
Text show(const Handler& handler) { return node("ExceptHandler", handler.type, handler.name, handler.body); }
Text show(const MatchCase& matchCase) { return node("match_case", matchCase.pattern, matchCase.guard, matchCase.body); }
Text show(const ForClause& clause) {
  return node("comprehension", clause.target, clause.iterable, clause.conditions, concat(int{clause.isAsync}));
}
Text show(const TypeParameter& parameter) {
  if (parameter.kind == TypeParameter::Kind::Type) {
    return node("TypeVar", parameter.name, parameter.bound);
  }
  return node(parameter.kind == TypeParameter::Kind::Star ? "TypeVarTuple" : "ParamSpec", parameter.name);
}

Text showParameters(Seq<Parameter> all) {
  using Kind = Parameter::Kind;
  const auto of = [&](Kind kind) {
    return each(all, [&](const Parameter& p) { return p.kind == kind ? node("arg", p.name, p.annotation) : ""; });
  };
  const auto single = [&](Kind kind) { return of(kind) == "[]" ? "_" : of(kind).substr(1, of(kind).size() - 3); };
  return node("arguments", of(Kind::PositionalOnly), of(Kind::Normal), single(Kind::VarPositional),
              of(Kind::KeywordOnly),
              each(all, [](const Parameter& p) { return p.kind == Kind::KeywordOnly ? show(p.defaultValue) : ""; }),
              single(Kind::VarKeyword), each(all, [](const Parameter& p) {
                return p.kind <= Kind::Normal && p.defaultValue ? show(p.defaultValue) : "";
              }));
}

/// The positional ones, and then the keywords.
Text showArguments(Seq<Argument> all) {
  using Kind = Argument::Kind;
  const auto positional = [](const Argument& a) {
    return a.kind == Kind::Star ? node("Starred", a.value) : a.kind == Kind::Positional ? show(a.value) : "";
  };
  const auto keyword = [](const Argument& a) {
    return a.kind >= Kind::Keyword ? node("keyword", a.name, a.value) : "";
  };
  return concat(each(all, positional), " ", each(all, keyword));
}

/// Modulo 2^64, for one that is too large.
Text showInteger(const Int& number) {
  if (!number.tooLarge) {
    return concat(number.value);
  }
  const bool prefixed = isLetter(number.text[1]);
  const char letter = static_cast<char>(number.text[1] | 0x20);
  const int base = !prefixed ? 10 : letter == 'x' ? 16 : letter == 'o' ? 8 : 2;
  uint64_t value = 0;
  for (const char digit : number.text.substr(prefixed ? 2 : 0)) {
    value = digit == '_' ? value : value * base + digitValue(digit);
  }
  return concat("large", value);
}

/// Takes a function for each type of node, and calls the one for `base`.
template <typename Base, typename... Cases>
Text dispatch(const Base& base, const Cases&... cases) {
  Text out;
  const auto attempt = [&]<typename Result, typename Node>(Result (*visit)(const Node&)) {
    if (const Node* found = base.template tryAs<Node>()) {
      out = visit(*found);
    }
  };
  (attempt(+cases), ...);
  return out;
}

Text showComprehension(const Comprehension& e) {
  static constexpr std::string_view kNames[] = {"ListComp", "SetComp", "DictComp", "GeneratorExp"};
  const std::string_view name = kNames[static_cast<size_t>(e.form)];
  return e.key != nullptr ? node(name, e.key, e.element, e.clauses) : node(name, e.element, e.clauses);
}

Text show(const Expr* expr) {
  if (expr == nullptr) {
    return "_";
  }
  return dispatch(
      *expr, [](const Name& e) { return concat(e.id, "@", e.loc.line, ":", e.loc.column); },
      [](const None&) { return Text("None"); }, [](const Ellipsis&) { return Text("Ellipsis"); },
      [](const Bool& e) { return Text(e.value ? "True" : "False"); }, showInteger,
      [](const Float& e) { return concat("float", std::bit_cast<uint64_t>(e.value)); },
      [](const Imaginary& e) { return concat("imaginary", std::bit_cast<uint64_t>(e.value)); },
      [](const String& e) { return hex(e.hasNamedEscape ? "named'" : "str'", e.value); },
      [](const Bytes& e) { return hex("bytes'", e.value); },
      [](const FString& e) { return node("JoinedStr", e.parts); },
      [](const Formatted& e) {
        return node("FormattedValue", e.value, concat(e.conversion != 0 ? int{e.conversion} : -1),
                    static_cast<const Expr*>(e.spec));
      },
      [](const Tuple& e) { return node("Tuple", e.items); }, [](const List& e) { return node("List", e.items); },
      [](const Set& e) { return node("Set", e.items); },
      [](const Dict& e) { return node("Dict", each(e.items, &DictItem::key), each(e.items, &DictItem::value)); },
      showComprehension, [](const Unary& e) { return node("UnaryOp", Text(spelling(e.op)), e.operand); },
      [](const Binary& e) { return node("BinOp", e.left, Text(spelling(e.op)), e.right); },
      [](const Logical& e) { return node("BoolOp", Text(e.op == LogicalOp::And ? "and" : "or"), e.operands); },
      [](const Compare& e) {
        return node("Compare", e.left, each(e.comparisons, [](const Comparison& c) { return Text(spelling(c.op)); }),
                    each(e.comparisons, &Comparison::right));
      },
      [](const Conditional& e) { return node("IfExp", e.condition, e.then, e.otherwise); },
      [](const Walrus& e) { return node("NamedExpr", static_cast<const Expr*>(e.target), e.value); },
      [](const Lambda& e) { return node("Lambda", showParameters(e.parameters), e.body); },
      [](const Attribute& e) { return node("Attribute", e.object, e.name); },
      [](const Subscript& e) { return node("Subscript", e.object, e.index); },
      [](const Slice& e) { return node("Slice", e.start, e.stop, e.step); },
      [](const Call& e) { return node("Call", e.callee, showArguments(e.arguments)); },
      [](const Starred& e) { return node("Starred", e.value); }, [](const Await& e) { return node("Await", e.value); },
      [](const Yield& e) { return node(e.isFrom ? "YieldFrom" : "Yield", e.value); });
}

Text showClassPattern(const ClassPattern& p) {
  const auto part = [&](bool named, auto member) {
    return each(p.items, [&](const ClassPatternItem& item) {
      return item.keyword.text.empty() != named ? show(item.*member) : "";
    });
  };
  return node("MatchClass", p.type, part(false, &ClassPatternItem::pattern), part(true, &ClassPatternItem::keyword),
              part(true, &ClassPatternItem::pattern));
}

Text show(const Pattern* pattern) {
  if (pattern == nullptr) {
    return "_";
  }
  return dispatch(
      *pattern, [](const ValuePattern& p) { return node("MatchValue", p.value); },
      [](const SequencePattern& p) { return node("MatchSequence", p.items); },
      [](const StarPattern& p) { return node("MatchStar", p.name); },
      [](const MappingPattern& p) {
        return node("MatchMapping", each(p.items, &MappingPatternItem::key),
                    each(p.items, &MappingPatternItem::pattern), p.rest);
      },
      showClassPattern, [](const AsPattern& p) { return node("MatchAs", p.pattern, p.name); },
      [](const OrPattern& p) { return node("MatchOr", p.alternatives); });
}

Text show(const Stmt* stmt) {
  const Text shown = dispatch(
      *stmt, [](const ExpressionStmt& s) { return node("Expr", s.value); },
      [](const Assign& s) { return node("Assign", s.targets, s.value); },
      [](const AugAssign& s) { return node("AugAssign", s.target, Text(spelling(s.op)), s.value); },
      [](const AnnAssign& s) { return node("AnnAssign", s.target, s.annotation, s.value); },
      [](const Delete& s) { return node("Delete", s.targets); },
      [](const TypeAlias& s) { return node("TypeAlias", s.name, s.typeParameters, s.value); },
      [](const Pass&) { return node("Pass"); }, [](const Break&) { return node("Break"); },
      [](const Continue&) { return node("Continue"); }, [](const Return& s) { return node("Return", s.value); },
      [](const Raise& s) { return node("Raise", s.exception, s.cause); },
      [](const Assert& s) { return node("Assert", s.condition, s.message); },
      [](const Import& s) { return node("Import", s.names); },
      [](const ImportFrom& s) { return node("ImportFrom", s.module, s.names, concat(s.level)); },
      [](const Global& s) { return node("Global", s.names); },
      [](const Nonlocal& s) { return node("Nonlocal", s.names); },
      [](const If& s) { return node("If", s.condition, s.body, s.orElse); },
      [](const While& s) { return node("While", s.condition, s.body, s.orElse); },
      [](const For& s) { return node(s.isAsync ? "AsyncFor" : "For", s.target, s.iterable, s.body, s.orElse); },
      [](const With& s) { return node(s.isAsync ? "AsyncWith" : "With", s.items, s.body); },
      [](const Try& s) { return node(s.isStar ? "TryStar" : "Try", s.body, s.handlers, s.orElse, s.finalBody); },
      [](const Match& s) { return node("Match", s.subject, s.cases); },
      [](const FunctionDef& s) {
        return node(s.isAsync ? "AsyncFunctionDef" : "FunctionDef", s.name, showParameters(s.parameters), s.body,
                    s.decorators, s.returns, s.typeParameters);
      },
      [](const ClassDef& s) {
        return node("ClassDef", s.name, showArguments(s.bases), s.body, s.decorators, s.typeParameters);
      });
  return concat(stmt->loc.line, "-", stmt->lastLine, shown);
}

}  // namespace
}  // namespace tk::ast

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    std::ostringstream text;
    text << std::ifstream(argv[i], std::ios::binary).rdbuf();
    try {
      std::puts(tk::ast::show(tk::ast::parseModule(text.str(), 0).body).c_str());
    } catch (const tk::Error& error) {
      std::printf("error at line %u: %s\n", error.diagnostic.loc.line, error.what());
    }
  }
}
