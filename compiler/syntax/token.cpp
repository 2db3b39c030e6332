#include "compiler/syntax/token.h"

#include <array>
#include <iterator>

namespace tk::ast {
namespace {

// clang-format off
constexpr std::string_view kSpellings[] = {
    "the end of the text", "the end of the line", "an indented line", "the end of the block", "a name", "a number",
    "a number", "a number", "a string", "a string", "text", "the end of the string", "invalid text",

    "False", "None", "True", "and", "as", "assert", "async", "await", "break", "class", "continue", "def", "del", "elif",
    "else", "except", "finally", "for", "from", "global", "if", "import", "in", "is", "lambda", "nonlocal", "not", "or",
    "pass", "raise", "return", "try", "while", "with", "yield",

    "+", "-", "*", "@", "/", "//", "%", "**", "<<", ">>", "&", "|", "^",
    "+=", "-=", "*=", "@=", "/=", "//=", "%=", "**=", "<<=", ">>=", "&=", "|=", "^=",
    "==", "!=", "<", "<=", ">", ">=",
    "(", ")", "[", "]", "{", "}",
    "~", ",", ":", ";", ".", "...", "=", ":=", "->", "!",
};
// clang-format on
constexpr size_t kTokenCount = std::size(kSpellings);
static_assert(kTokenCount == static_cast<size_t>(Tok::Bang) + 1);

// The keywords and operators that start with each byte, as chains that run from longest to shortest and end in 0.
struct Chains {
  std::array<uint8_t, 256> first{};
  std::array<uint8_t, kTokenCount> next{};
};

constexpr Chains kChains = [] {
  Chains chains;
  for (size_t length = 1; length <= std::string_view("continue").size(); ++length) {
    for (auto kind = static_cast<size_t>(Tok::False); kind < kTokenCount; ++kind) {
      if (kSpellings[kind].size() == length) {
        uint8_t& head = chains.first[static_cast<uint8_t>(kSpellings[kind][0])];
        chains.next[kind] = head;
        head = static_cast<uint8_t>(kind);
      }
    }
  }
  return chains;
}();

// The chain has matched the first byte already, and the rest is too short for memcmp to pay.
bool continuesWith(std::string_view text, std::string_view prefix) {
  size_t matched = 1;
  while (matched < prefix.size() && matched < text.size() && text[matched] == prefix[matched]) {
    ++matched;
  }
  return matched == prefix.size();
}

}  // namespace

std::string_view spelling(Tok kind) { return kSpellings[static_cast<size_t>(kind)]; }

Tok keywordOrName(std::string_view word) {
  for (uint8_t kind = kChains.first[static_cast<uint8_t>(word[0])]; kind != 0; kind = kChains.next[kind]) {
    if (word.size() == kSpellings[kind].size() && continuesWith(word, kSpellings[kind])) {
      return static_cast<Tok>(kind);
    }
  }
  return Tok::Name;
}

Tok leadingOperator(std::string_view text) {
  for (uint8_t kind = kChains.first[static_cast<uint8_t>(text[0])]; kind != 0; kind = kChains.next[kind]) {
    if (continuesWith(text, kSpellings[kind])) {
      return static_cast<Tok>(kind);
    }
  }
  return Tok::Invalid;
}

}  // namespace tk::ast
