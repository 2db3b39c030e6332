// Classes of characters, and UTF-8.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tk::ast {

constexpr bool isDigit(char byte) { return byte >= '0' && byte <= '9'; }
constexpr bool isLetter(char byte) { return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z'; }
constexpr bool isAscii(char byte) { return static_cast<uint8_t>(byte) < 0x80; }
constexpr bool isLineBreak(char byte) { return byte == '\n' || byte == '\r'; }
constexpr bool isQuote(char byte) { return byte == '"' || byte == '\''; }

/// In any base up to 36; 36 for what is no digit.
constexpr int digitValue(char byte) {
  if (isDigit(byte)) {
    return byte - '0';
  }
  return isLetter(byte) ? (byte | 0x20) - 'a' + 10 : 36;
}

struct CodePoint {
  uint32_t value = 0;
  uint32_t length = 0;  ///< In bytes; 0 when the bytes are not UTF-8.
};

/// The character that `text`, which is not empty, starts with.
CodePoint decodeUtf8(std::string_view text);
/// A surrogate becomes U+FFFD, so that the result is always valid.
void appendUtf8(std::string& out, uint32_t codePoint);

/// For characters beyond ASCII. It refuses the blocks of punctuation and symbols, and takes everything else: a superset
/// of Python's rule, which would need Unicode's tables.
bool isIdentifierCharacter(uint32_t codePoint);
/// The ASCII character that a word processor or an input method replaced with this one, or 0.
char asciiLookalike(uint32_t codePoint);

}  // namespace tk::ast
