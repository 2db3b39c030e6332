// Python text to tokens.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "compiler/support/diagnostic.h"
#include "compiler/syntax/token.h"

namespace tk::ast {

struct TokenList {
  /// Ends with End, or with Invalid after an error.
  std::vector<Token> tokens;
  /// Kept rather than thrown, so that the parser can report an earlier error first.
  std::optional<Diagnostic> error;
};

/// `text` must be followed by a NUL byte. An f-string is split up: f"a{x!r:>4}" gives FStringStart, FStringText,
/// LBrace, Name, Bang, Name, Colon, FStringText, RBrace and FStringEnd.
TokenList tokenize(std::string_view text, uint32_t file);

}  // namespace tk::ast
