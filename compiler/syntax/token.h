// Python's tokens.
#pragma once

#include <cstdint>
#include <string_view>

namespace tk::ast {

// clang-format off
enum class Tok : uint8_t {
  End, Newline, Indent, Dedent, Name, Int, Float, Imaginary, String,
  FStringStart, FStringText, FStringEnd,
  Invalid,  ///< Where the lexer gave up.

  False, None, True, And, As, Assert, Async, Await, Break, Class, Continue, Def, Del, Elif, Else, Except, Finally, For,
  From, Global, If, Import, In, Is, Lambda, Nonlocal, Not, Or, Pass, Raise, Return, Try, While, With, Yield,

  // Both runs are in the order of BinaryOp.
  Plus, Minus, Star, At, Slash, DoubleSlash, Percent, DoubleStar, Shl, Shr, Ampersand, Pipe, Caret,
  PlusAssign, MinusAssign, StarAssign, AtAssign, SlashAssign, DoubleSlashAssign, PercentAssign, DoubleStarAssign,
  ShlAssign, ShrAssign, AmpersandAssign, PipeAssign, CaretAssign,
  // In the order of CompareOp.
  Eq, Ne, Lt, Le, Gt, Ge,
  // A closing bracket follows its opener.
  LParen, RParen, LBracket, RBracket, LBrace, RBrace,
  Tilde, Comma, Colon, Semicolon, Dot, Ellipsis, Assign, Walrus, Arrow, Bang,
};
// clang-format on

struct Token {
  Tok kind = Tok::End;
  uint32_t offset = 0;
  uint32_t length = 0;
  uint32_t line = 0;
  uint32_t column = 0;
};

constexpr bool isBetween(Tok kind, Tok first, Tok last) { return kind >= first && kind <= last; }
constexpr int distance(Tok from, Tok to) { return static_cast<int>(to) - static_cast<int>(from); }
constexpr bool isKeyword(Tok kind) { return isBetween(kind, Tok::False, Tok::Yield); }
constexpr bool isOpener(Tok kind) { return kind == Tok::LParen || kind == Tok::LBracket || kind == Tok::LBrace; }
constexpr bool isCloser(Tok kind) { return kind == Tok::RParen || kind == Tok::RBracket || kind == Tok::RBrace; }
constexpr Tok closerOf(Tok opener) { return static_cast<Tok>(static_cast<int>(opener) + 1); }

/// The text of a keyword or an operator, and a description of any other token.
std::string_view spelling(Tok kind);
/// The keyword spelt `word`, or Name.
Tok keywordOrName(std::string_view word);
/// The longest operator that `text` starts with, or Invalid.
Tok leadingOperator(std::string_view text);

}  // namespace tk::ast
