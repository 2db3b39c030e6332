// The values of number and string tokens, which the lexer has already found well-formed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "compiler/support/diagnostic.h"

namespace tk::ast {

/// 16, 8 or 2 where `text` starts with 0x, 0o or 0b; otherwise 10.
int integerBase(std::string_view text);
/// Nothing for 2**64 or more.
std::optional<uint64_t> integerValue(std::string_view text);
/// Correctly rounded. A final `j` is ignored.
double floatValue(std::string_view text);

struct StringPrefix {
  bool raw = false;
  bool bytes = false;
  bool formatted = false;
};

/// Nothing where the letters are no prefix. No letters are a prefix too.
std::optional<StringPrefix> readStringPrefix(std::string_view letters);
/// The length of the `\N{name}` that `text` starts with, or 0.
uint32_t namedEscapeLength(std::string_view text);

struct StringValue {
  std::string text;
  bool hasNamedEscape = false;
};

/// Appends the value of what stands between the quotes, or between the fields of an f-string. Errors point at `loc`.
void appendStringBody(StringValue& out, std::string_view body, StringPrefix prefix, Loc loc);

}  // namespace tk::ast
