// PTX text as words, numbers and single marks, without its comments.
#pragma once

#include <string>
#include <string_view>

#include "compiler/ir/dtype.h"
#include "compiler/support/diagnostic.h"

namespace tk::execute::ptx {

class Tokens {
 public:
  Tokens(std::string_view text, Loc loc) : rest_(text), loc_(loc) { take(); }

  /// Empty at the end. A word includes its dots, as in "ld.global.f32".
  std::string_view peek() const { return next_; }
  std::string_view take();
  bool accept(std::string_view token);
  void expect(std::string_view token);

  bool atLiteral() const;
  /// The bits of a number, with its sign if it has one, as an operand of `type`.
  Bits literal(DType type);

  [[noreturn]] void failExpecting(std::string_view what) const;
  [[noreturn]] void failUnsupported(std::string_view what, std::string_view text) const;

 private:
  void skipBlanks();

  std::string_view rest_;
  std::string_view next_;
  Loc loc_;
};

}  // namespace tk::execute::ptx
