#include <doctest/doctest.h>

#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "compiler/support/diagnostic.h"
#include "compiler/support/limits.h"
#include "compiler/support/text.h"
#include "compiler/syntax/ast.h"
#include "compiler/syntax/parser.h"

namespace tk::ast {
namespace {

std::string show(std::string_view text, const Expr* expr);

std::string showAll(std::string_view text, Exprs items, std::string_view separator) {
  std::string out;
  for (const Expr* item : items) {
    append(out, out.empty() ? "" : separator, show(text, item));
  }
  return out;
}

// Puts every operation in parentheses. What has no case here is shown as its source.
std::string show(std::string_view text, const Expr* expr) {
  if (expr == nullptr) {
    return "_";
  }
  const auto of = [&](const Expr* child) { return show(text, child); };
  if (const auto* node = expr->tryAs<Unary>()) {
    return concat('(', spelling(node->op), ' ', of(node->operand), ')');
  }
  if (const auto* node = expr->tryAs<Binary>()) {
    return concat('(', of(node->left), ' ', spelling(node->op), ' ', of(node->right), ')');
  }
  if (const auto* node = expr->tryAs<Logical>()) {
    return concat('(', showAll(text, node->operands, node->op == LogicalOp::And ? " and " : " or "), ')');
  }
  if (const auto* node = expr->tryAs<Compare>()) {
    std::string out = '(' + of(node->left);
    for (const Comparison& comparison : node->comparisons) {
      append(out, ' ', spelling(comparison.op), ' ', of(comparison.right));
    }
    return out + ')';
  }
  if (const auto* node = expr->tryAs<Conditional>()) {
    return concat('(', of(node->condition), " ? ", of(node->then), " : ", of(node->otherwise), ')');
  }
  if (const auto* node = expr->tryAs<Subscript>()) {
    return concat(of(node->object), '[', of(node->index), ']');
  }
  if (const auto* node = expr->tryAs<Slice>()) {
    return concat(of(node->start), ':', of(node->stop), ':', of(node->step));
  }
  if (const auto* node = expr->tryAs<Tuple>()) {
    return concat("tuple(", showAll(text, node->items, ", "), ')');
  }
  if (const auto* node = expr->tryAs<String>()) {
    return concat('<', node->value, '>');
  }
  if (const auto* node = expr->tryAs<FString>()) {
    return 'f' + showAll(text, node->parts, "");
  }
  if (const auto* node = expr->tryAs<Formatted>()) {
    return concat('{', of(node->value), '!', node->conversion == 0 ? '_' : node->conversion, ':', of(node->spec), '}');
  }
  return std::string(text.substr(expr->offset, expr->loc.length));
}

std::string shown(std::string_view text) { return show(text, parseExpression(text, 0).root); }

// "line:column: message (help)", or "" when the text parses.
std::string errorOf(std::string_view text) {
  try {
    parseModule(text, 0);
    return "";
  } catch (const Error& error) {
    const Diagnostic& found = error.diagnostic;
    return concat(found.loc.line, ':', found.loc.column + 1, ": ", found.message,
                  found.help.empty() ? "" : concat(" (", found.help, ')'));
  }
}

std::string repeated(std::string_view text, int count) {
  std::string out;
  for (int i = 0; i < count; ++i) {
    out += text;
  }
  return out;
}

constexpr std::string_view kEveryConstruct = R"(
from ..a.b import (c as d, e,); import f.g as h
type Pair[T: int, *Rest, **P] = tuple[T, *Rest]
@outer(1)
@inner
async def f[T](a, b=1, /, c=2, *d: *Rest, e, **g) -> T:
    global q
    async with (x as y, z as (u, v),): await w
    with (x, y) as z, (yield): del a[0], (b.c, d)
    first, *rest = type = match = [n := i async for i, in a if i if b], {*a}, {**g, 1: 2}, {k: 1 for k in g}
    match a, *b:
        case [1, -2.0, 1+2j, *_] | {"a": None, c.d: _} if x: pass
        case A.B(x, y=(1 | 2) as z), {**rest}: return *a, lambda *, k=1: (yield from k)
    try: raise E from None
    except* (A, B) as e: assert e, f"{e!r:>{w}} {f"{'}'}"}" rf'\{x}' """
"""
    else: x: int = 1if y else 0x_f
    finally: größe @= rb"\x" B'\x00'
class C(B, metaclass=M):
    while x:
        for i in *a, b: continue
        else: break
)";

TEST_CASE("operators bind as in Python") {
  CHECK(shown("a - b - c * d // e") == "((a - b) - ((c * d) // e))");
  CHECK(shown("-a ** -b ** c * d") == "((- (a ** (- (b ** c)))) * d)");
  CHECK(shown("a | b ^ c & d << e + f @ ~g") == "(a | (b ^ (c & (d << (e + (f @ (~ g)))))))");
  CHECK(shown("a < b & c <= d is not e not in f") == "(a < (b & c) <= d is not e not in f)");
  CHECK(shown("not a == b and c and d or e") == "(((not (a == b)) and c and d) or e)");
  CHECK(shown("a if b else c if d else (e + f) * g") == "(b ? a : (d ? c : ((e + f) * g)))");
  CHECK(shown("x[:, None][a:][::b][*c], (y).z(1),") ==
        "tuple(x[tuple(_:_:_, None)][a:_:_][_:_:b][tuple(*c)], (y).z(1))");
}

TEST_CASE("numbers are exact, or flagged") {
  const auto integer = [](std::string_view text) { return parseExpression(text, 0).root->as<Int>().value; };
  const auto real = [](std::string_view text) { return parseExpression(text, 0).root->as<Float>().value; };
  CHECK(integer("18_446_744_073_709_551_615") == UINT64_MAX);
  CHECK(integer("0XfF") + integer("0o17") + integer("0b_101") + integer("00") == 275);
  CHECK(parseExpression("18446744073709551616", 0).root->as<Int>().tooLarge);
  CHECK(parseExpression("0x1_0000_0000_0000_0000", 0).root->as<Int>().tooLarge);
  CHECK(real("0.1") == 0.1);
  CHECK(real("1_2.5E-1") == 1.25);
  CHECK(real("5e-324") == 5e-324);
  CHECK(real("9007199254740993.000000000000000001") == 9007199254740994.0);
  CHECK(std::isinf(real("1e99999999999999999999")));
}

TEST_CASE("strings are decoded and joined") {
  CHECK(shown(R"('a\n\x41\101\q' "\u00e9" r'\n\'' '''x''y''')") == "<a\nAA\\qé\\n\\'x''y>");
  CHECK(shown("'''a\r\nb\\\r\nc'''") == "<a\nbc>");
  CHECK(shown(R"('{' f"{{{a + 1!s:>{w}}}}" 'z')") == "f<{{>{(a + 1)!s:f<>>{w!_:_}}<}z>");
  CHECK(shown(R"(f"{x = }{y=:3}{d["k"]}{a != b:=5}")") == "f<x = >{x!r:_}<y=>{y!_:f<3>}{d[<k>]!_:_}{(a != b)!_:f<=5>}");
  CHECK(parseExpression(R"(b'\xff\u')", 0).root->as<Bytes>().value == "\xff\\u");
  CHECK(parseExpression(R"('\N{EM DASH}')", 0).root->as<String>().hasNamedEscape);
}

TEST_CASE("a definition knows its lines, and its parameters their kinds") {
  const Module module = parseModule(kEveryConstruct, 7);
  REQUIRE(module.body.size() == 5);
  const auto& function = module.body[3]->as<FunctionDef>();
  CHECK(function.firstLine == 4);
  CHECK(function.lastLine == 18);
  CHECK(function.name.loc == Loc{7, 6, 10, 1});
  CHECK(function.isGenerator);
  std::string kinds;
  for (const Parameter& parameter : function.parameters) {
    append(kinds, parameter.name.text, static_cast<int>(parameter.kind));
  }
  CHECK(kinds == "a0b0c1d2e3g4");
  CHECK(function.body[1]->as<With>().items.size() == 2);
  CHECK(function.body[2]->as<With>().items[0].context->is<Tuple>());
  CHECK(function.body[5]->as<Try>().handlers[0].body[0]->lastLine == 16);
}

TEST_CASE("pasted text is accepted") {
  CHECK(errorOf("") == "");
  CHECK(errorOf("\xEF\xBB\xBFif x:\r\n\ty = 1 + \\\r\n2\r\n\f\r\n\tz # no newline") == "");
  CHECK(errorOf("    def f():\n# comment\n        pass\n    f()\n") == "");
  CHECK(errorOf("if x:\n\u00A0\u00A0a\u00A0=\u00A01\n  b = 2\n") == "");
}

TEST_CASE("errors point at their cause") {
  static constexpr std::pair<std::string_view, std::string_view> kCases[] = {
      {"x = f(a, g(b)\ny = 1\n", "1:6: '(' is never closed"},
      {"x = [f(a]", "1:7: '(' is closed by ']'"},
      {"x = 1)", "1:6: ')' closes no bracket"},
      {"x = = 1\ny = 'a", "1:5: expected an expression, found '=' (to compare, write '==')"},
      {"y = 'a\n", "1:5: this string is never closed"},
      {"f'{x'", "1:3: '{' is never closed"},
      {"f(a b)", "1:5: expected ',' or ')', found 'b'"},
      {"if x\n  y", "1:5: expected ':', found the end of the line"},
      {"fro i in x:\n  y", "1:5: expected the end of the line, found 'i' (did you mean 'for' in place of 'fro'?)"},
      {"retrun x", "1:8: expected the end of the line, found 'x' (did you mean 'return' in place of 'retrun'?)"},
      {"if a adn b: c", "1:6: expected ':', found 'adn' (did you mean 'and' in place of 'adn'?)"},
      {"if a: b\nelse if c: d", "2:6: expected ':', found 'if' (write 'elif')"},
      {"def f():\nx = 1", "2:1: expected an indented block after 'def' on line 1"},
      {"a\n  b", "2:3: this line is indented, but no block starts here"},
      {"if a:\n    b\n  c", "3:3: this line's indentation matches no enclosing block"},
      {"if a:\n\tb\n        c", "3:9: the indentation mixes tabs and spaces inconsistently (indent with spaces only)"},
      {"x = \u201Ca\u201D", "1:5: invalid character '\u201C' (U+201C) (replace it with a plain `\"`)"},
      {"x = 1__0", "1:5: invalid number"},
      {"a, f() = x", "1:4: cannot assign to a function call"},
      {"f(a=1, b)", "1:8: a positional argument cannot follow a keyword argument"},
      {"def f(a, *, a): pass", "1:13: the parameter 'a' is repeated"},
      {"while x:\n  def f(): break", "2:12: 'break' outside a loop"},
  };
  for (const auto& [text, message] : kCases) {
    CHECK(errorOf(text) == std::string(message));
  }
}

TEST_CASE("nesting and chains are bounded") {
  const auto isLimited = [](const std::string& text) { return errorOf(text).find("more than") != std::string::npos; };
  constexpr int kMany = 5000;
  for (const char* prefix : {"(", "[", "-", "not ", "lambda: ", "a if b else ", "a ** ", "a + ", "a.", "f'{", "f(x="}) {
    CAPTURE(prefix);
    CHECK(isLimited(repeated(prefix, kMany) + 'x'));
  }
  CHECK(isLimited("if a: b\n" + repeated("elif a: b\n", kMany)));
  std::string blocks;
  for (int depth = 0; depth <= limits::kNesting; ++depth) {
    blocks += repeated(" ", depth) + "if a:\n";
  }
  CHECK(isLimited(blocks));
  CHECK(errorOf(repeated("(", 90) + repeated("a + ", 400) + 'a' + repeated(")", 90)) == "");
  CHECK(errorOf('[' + repeated("a + 1, ", kMany) + ']') == "");
}

TEST_CASE("every cut of a program parses or gets a located error") {
  for (size_t cut = 0; cut < kEveryConstruct.size(); ++cut) {
    CHECK_FALSE(errorOf(kEveryConstruct.substr(0, cut)).starts_with("0:"));
    CHECK_FALSE(errorOf(kEveryConstruct.substr(cut)).starts_with("0:"));
  }
}

}  // namespace
}  // namespace tk::ast
