#include "compiler/execute/ptx/tokens.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <utility>

#include "compiler/ir/arithmetic.h"
#include "compiler/support/text.h"

namespace tk::execute::ptx {
namespace {

bool isDigit(char letter) { return letter >= '0' && letter <= '9'; }
char lower(char letter) { return static_cast<char>(letter | 0x20); }

size_t wordLength(std::string_view text) {
  const bool isDecimal = isDigit(text[0]) && text.size() > 1 && (text[0] != '0' || text[1] == '.');
  size_t length = 0;
  while (length < text.size()) {
    const char letter = text[length];
    const std::string_view rest = text.substr(length);
    if (rest.starts_with("${")) {
      length += std::min(rest.find('}'), rest.size() - 1) + 1;
    } else if (rest.starts_with("::") || (isDecimal && (rest.starts_with("e-") || rest.starts_with("e+")))) {
      length += 2;
    } else if (isDigit(letter) || (lower(letter) >= 'a' && lower(letter) <= 'z') || letter == '_' || letter == '.' ||
               letter == '$' || letter == '%' || static_cast<uint8_t>(letter) >= 0x80) {
      ++length;
    } else {
      break;
    }
  }
  return length;
}

/// A number as written, whose type is U64, F32 or F64.
struct Number {
  Bits bits;
  DType type;
};

std::optional<Number> parseNumber(std::string_view text) {
  const char prefix = text.size() > 2 && text[0] == '0' && !isDigit(text[1]) ? lower(text[1]) : '\0';
  const bool isHex = prefix == 'x' || prefix == 'f' || prefix == 'd';
  if (!isHex && text.find_first_of(".eE") != std::string_view::npos) {
    const std::string terminated(text);
    char* end = nullptr;
    const double value = std::strtod(terminated.c_str(), &end);
    return *end == '\0' ? std::optional<Number>({fromDouble(value, DType::F64), DType::F64}) : std::nullopt;
  }
  int base = text[0] == '0' ? 8 : 10;
  if (isHex || prefix == 'b') {
    base = isHex ? 16 : 2;
    text.remove_prefix(2);
  }
  text.remove_suffix(text.ends_with('U') ? 1 : 0);
  Number number = {0, prefix == 'f' ? DType::F32 : (prefix == 'd' ? DType::F64 : DType::U64)};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number.bits, base);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

}  // namespace

void Tokens::skipBlanks() {
  for (;;) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with("//") && !rest_.starts_with("/*")) {
      return;
    }
    const std::string_view ending = rest_[1] == '/' ? "\n" : "*/";
    const size_t end = rest_.find(ending, 2);
    rest_.remove_prefix(end == std::string_view::npos ? rest_.size() : end + ending.size());
  }
}

std::string_view Tokens::take() {
  skipBlanks();
  const std::string_view token = rest_.substr(0, rest_.empty() ? 0 : std::max<size_t>(wordLength(rest_), 1));
  rest_.remove_prefix(token.size());
  return std::exchange(next_, token);
}

bool Tokens::accept(std::string_view token) {
  if (next_ != token) {
    return false;
  }
  take();
  return true;
}

void Tokens::expect(std::string_view token) {
  if (!accept(token)) {
    failExpecting(concat("'", token, "'"));
  }
}

bool Tokens::atLiteral() const { return !next_.empty() && (isDigit(next_[0]) || next_ == "-" || next_ == "~"); }

Bits Tokens::literal(DType type) {
  const bool inverted = accept("~");
  const bool negated = accept("-");
  std::optional<Number> number = !next_.empty() && isDigit(next_[0]) ? parseNumber(next_) : std::nullopt;
  if (!number) {
    failExpecting("a number");
  }
  take();
  Bits bits = negated ? evaluate(ScalarOp::Neg, number->type, number->type, number->bits) : number->bits;
  if (isFloat(type) && type != number->type) {
    bits = evaluate(ScalarOp::Convert, type, isFloat(number->type) ? number->type : DType::I64, bits);
  }
  return inverted ? ~bits : bits;
}

void Tokens::failExpecting(std::string_view what) const {
  fail(DiagnosticKind::Unsupported, loc_,
       concat("cannot read this PTX on the CPU: expected ", what, ", but ",
              next_.empty() ? "the text ends" : concat("found '", next_, "'")));
}

void Tokens::failUnsupported(std::string_view what, std::string_view text) const {
  fail(DiagnosticKind::Unsupported, loc_, concat("the PTX ", what, " '", text, "' is not known on the CPU"),
       "the CPU devices run scalar PTX only; an NVIDIA GPU takes the assembly as it is");
}

}  // namespace tk::execute::ptx
