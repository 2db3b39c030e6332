#include "compiler/syntax/literals.h"

#include <algorithm>
#include <cstdlib>

#include "compiler/support/text.h"
#include "compiler/syntax/characters.h"

namespace tk::ast {
namespace {

class StringDecoder {
 public:
  StringDecoder(StringValue& out, std::string_view body, StringPrefix prefix, Loc loc)
      : out_(out), rest_(body), prefix_(prefix), loc_(loc) {}

  void run() {
    while (!rest_.empty()) {
      const auto plain = static_cast<size_t>(std::find_if(rest_.begin(), rest_.end(), needsCare) - rest_.begin());
      if (plain > 0) {
        copy(plain);
      } else if (rest_[0] == '\\' && !prefix_.raw && rest_.size() > 1) {
        decodeEscape();
      } else if (rest_[0] == '\r') {
        skipLineBreak();
        out_.text += '\n';
      } else if (!isAscii(rest_[0])) {
        copyWideCharacter();
      } else {
        const bool doubledBrace = prefix_.formatted && (rest_.starts_with("{{") || rest_.starts_with("}}"));
        rest_.remove_prefix(doubledBrace ? 1 : 0);
        copy(1);
      }
    }
  }

 private:
  static bool needsCare(char byte) {
    return byte == '\\' || byte == '\r' || byte == '{' || byte == '}' || !isAscii(byte);
  }

  void copy(size_t length) {
    out_.text += rest_.substr(0, length);
    rest_.remove_prefix(length);
  }

  void skipLineBreak() { rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1); }

  // A byte that is not UTF-8 is read as Latin-1, the usual other encoding, so that a value is always valid UTF-8.
  void copyWideCharacter() {
    if (prefix_.bytes) {
      fail(DiagnosticKind::Syntax, loc_, "a bytes literal can hold only ASCII characters");
    }
    if (const uint32_t length = decodeUtf8(rest_).length; length != 0) {
      copy(length);
    } else {
      appendUtf8(out_.text, static_cast<uint8_t>(rest_[0]));
      rest_.remove_prefix(1);
    }
  }

  void decodeEscape() {
    constexpr std::string_view kLetters = "\\'\"abfnrtv";
    constexpr std::string_view kMeanings = "\\'\"\a\b\f\n\r\t\v";
    const char letter = rest_[1];
    if (const size_t index = kLetters.find(letter); index != std::string_view::npos) {
      out_.text += kMeanings[index];
      rest_.remove_prefix(2);
    } else if (isLineBreak(letter)) {
      rest_.remove_prefix(1);
      skipLineBreak();
    } else if (digitValue(letter) < 8) {
      rest_.remove_prefix(1);
      decodeNumber(8, 1, 3);
    } else if (letter == 'x' || (!prefix_.bytes && (letter == 'u' || letter == 'U'))) {
      const size_t wideDigits = letter == 'u' ? 4 : 8;
      const size_t digits = letter == 'x' ? 2 : wideDigits;
      rest_.remove_prefix(2);
      decodeNumber(16, digits, digits);
    } else if (letter == 'N' && !prefix_.bytes) {
      if (namedEscapeLength(rest_) == 0) {
        fail(DiagnosticKind::Syntax, loc_, "a \\N escape needs a name in braces");
      }
      out_.hasNamedEscape = true;
      copy(namedEscapeLength(rest_));
    } else {
      copy(1);
    }
  }

  void decodeNumber(int base, size_t fewestDigits, size_t mostDigits) {
    uint32_t value = 0;
    size_t digits = 0;
    for (; digits < std::min(mostDigits, rest_.size()) && digitValue(rest_[digits]) < base; ++digits) {
      value = (value * static_cast<uint32_t>(base)) + static_cast<uint32_t>(digitValue(rest_[digits]));
    }
    if (digits < fewestDigits) {
      fail(DiagnosticKind::Syntax, loc_, concat("an escape in this string needs ", fewestDigits, " hexadecimal digits"),
           "write a backslash twice, or put r before the string");
    }
    if (value > 0x10FFFF) {
      fail(DiagnosticKind::Syntax, loc_, "an escape in this string is beyond Unicode's range");
    }
    rest_.remove_prefix(digits);
    if (prefix_.bytes) {
      out_.text += static_cast<char>(value);
    } else {
      appendUtf8(out_.text, value);
    }
  }

  StringValue& out_;
  std::string_view rest_;
  StringPrefix prefix_;
  Loc loc_;
};

// Saturates far beyond the range of a double, whatever the number of digits before it.
int64_t exponentValue(std::string_view text) {
  constexpr int64_t kLargest = 1'000'000'000;
  int64_t value = 0;
  for (const char byte : text) {
    if (isDigit(byte)) {
      value = std::min(kLargest, (value * 10) + (byte - '0'));
    }
  }
  return text.find('-') == std::string_view::npos ? value : -value;
}

}  // namespace

int integerBase(std::string_view text) {
  if (text.size() < 2 || text[0] != '0') {
    return 10;
  }
  switch (text[1] | 0x20) {
    case 'x':
      return 16;
    case 'o':
      return 8;
    case 'b':
      return 2;
    default:
      return 10;
  }
}

std::optional<uint64_t> integerValue(std::string_view text) {
  const auto base = static_cast<uint64_t>(integerBase(text));
  uint64_t value = 0;
  for (const char byte : text.substr(base == 10 ? 0 : 2)) {
    if (byte == '_') {
      continue;
    }
    if (__builtin_mul_overflow(value, base, &value) || __builtin_add_overflow(value, digitValue(byte), &value)) {
      return std::nullopt;
    }
  }
  return value;
}

// 1.25e3 is read as 125e1: without a decimal point, strtod does not depend on the locale.
double floatValue(std::string_view text) {
  const size_t marker = std::min(text.find_first_of("eE"), text.size());
  int64_t exponent = exponentValue(text.substr(marker));
  std::string plain;
  bool inFraction = false;
  for (const char byte : text.substr(0, marker)) {
    inFraction = inFraction || byte == '.';
    if (isDigit(byte)) {
      plain += byte;
      exponent -= inFraction ? 1 : 0;
    }
  }
  append(plain, 'e', exponent);
  return std::strtod(plain.c_str(), nullptr);
}

std::optional<StringPrefix> readStringPrefix(std::string_view letters) {
  const auto has = [&](std::string_view cases) { return letters.find_first_of(cases) != std::string_view::npos; };
  const StringPrefix prefix = {.raw = has("rR"), .bytes = has("bB"), .formatted = has("fF")};
  const size_t expectedLength = (prefix.raw ? 1 : 0) + (prefix.bytes || prefix.formatted ? 1 : 0);
  if (letters.size() == expectedLength || letters == "u" || letters == "U") {
    return prefix;
  }
  return std::nullopt;
}

uint32_t namedEscapeLength(std::string_view text) {
  if (!text.starts_with("\\N{")) {
    return 0;
  }
  uint32_t end = 3;
  while (end < text.size() && (isLetter(text[end]) || isDigit(text[end]) || text[end] == ' ' || text[end] == '-')) {
    ++end;
  }
  return end > 3 && end < text.size() && text[end] == '}' ? end + 1 : 0;
}

void appendStringBody(StringValue& out, std::string_view body, StringPrefix prefix, Loc loc) {
  StringDecoder(out, body, prefix, loc).run();
}

}  // namespace tk::ast
