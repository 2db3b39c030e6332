#include "compiler/syntax/lexer.h"

#include <array>

#include "compiler/support/limits.h"
#include "compiler/support/text.h"
#include "compiler/syntax/characters.h"
#include "compiler/syntax/literals.h"
#include "compiler/syntax/parser.h"

namespace tk::ast {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

constexpr std::array<bool, 256> kIsWordByte = [] {
  std::array<bool, 256> table{};
  for (char byte = '0'; byte <= 'z'; ++byte) {
    table[static_cast<uint8_t>(byte)] = isLetter(byte) || isDigit(byte) || byte == '_';
  }
  return table;
}();

bool isWordByte(char byte) { return kIsWordByte[static_cast<uint8_t>(byte)]; }

// Measured with tab stops of 8 and of 1. Two lines that compare differently under the two are ambiguous.
struct Indentation {
  uint32_t wide = 0;
  uint32_t narrow = 0;
};

struct Quote {
  Token opening;
  std::string_view closing;
  bool raw = false;
};

class Lexer {
 public:
  Lexer(std::string_view text, uint32_t file, std::vector<Token>& tokens) : text_(text), file_(file), tokens_(tokens) {}

  void run() {
    position_ = text_.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
    while (!atEnd()) {
      lexLogicalLine();
    }
    for (size_t level = 1; level < indents_.size(); ++level) {
      emit(here(), Tok::Dedent);
    }
    emit(here(), Tok::End);
  }

  Token here() const { return {Tok::Invalid, position_, 0, line_, position_ - lineStart_}; }

 private:
  bool atEnd() const { return position_ >= text_.size(); }
  // Looking `ahead` is safe only past bytes known not to be the terminator.
  char peek(uint32_t ahead = 0) const { return *(text_.data() + position_ + ahead); }
  std::string_view rest() const { return {text_.data() + position_, text_.size() - position_}; }
  bool atNoBreakSpace() const { return peek() == kNoBreakSpace[0] && peek(1) == kNoBreakSpace[1]; }

  Token ending(Token start) const {
    start.length = position_ - start.offset;
    return start;
  }
  void emit(Token start, Tok kind) {
    if (tokens_.size() >= limits::kTokens) {
      fail(DiagnosticKind::Limit, locOf(start), concat("a source file may hold at most ", limits::kTokens, " tokens"));
    }
    start.kind = kind;
    tokens_.push_back(ending(start));
  }
  Loc locOf(const Token& token) const { return {file_, token.line, token.column, token.length}; }
  [[noreturn]] void reject(const Token& token, std::string_view message, std::string_view help = {}) const {
    fail(DiagnosticKind::Syntax, locOf(token), std::string(message), std::string(help));
  }

  // Steps over one byte, or a whole line break.
  void step() {
    const char byte = peek();
    position_ += byte == '\r' && peek(1) == '\n' ? 2 : 1;
    if (isLineBreak(byte)) {
      ++line_;
      lineStart_ = position_;
    }
  }

  // ---- Lines ----

  void lexLogicalLine() {
    const Indentation indentation = measureIndentation();
    skipBlanks();
    if (!atEnd() && !isLineBreak(peek())) {
      applyIndentation(indentation);
      while (!atEnd() && !isLineBreak(peek())) {
        lexToken();
        skipBlanks();
      }
      if (!brackets_.empty()) {
        rejectUnclosedBracket();
      }
      emit(here(), Tok::Newline);
    }
    if (!atEnd()) {
      step();
    }
  }

  Indentation measureIndentation() {
    Indentation width;
    for (;; ++position_) {
      if (peek() == ' ' || atNoBreakSpace()) {
        position_ += peek() == ' ' ? 0 : 1;
        width = {width.wide + 1, width.narrow + 1};
      } else if (peek() == '\t') {
        width = {(width.wide | 7U) + 1, width.narrow + 1};
      } else if (peek() == '\f') {
        width = {};
      } else {
        return width;
      }
    }
  }

  void applyIndentation(Indentation width) {
    if (indents_.empty()) {
      indents_.push_back(width);
    }
    if (width.wide < indents_.front().wide) {
      reject(here(), "this line is indented less than the first line of code");
    }
    const bool deeper = width.wide > indents_.back().wide;
    while (width.wide < indents_.back().wide) {
      indents_.pop_back();
      emit(here(), Tok::Dedent);
    }
    if (!deeper && width.wide != indents_.back().wide) {
      reject(here(), "this line's indentation matches no enclosing block");
    }
    if (deeper ? width.narrow <= indents_.back().narrow : width.narrow != indents_.back().narrow) {
      reject(here(), "the indentation mixes tabs and spaces inconsistently", "indent with spaces only");
    }
    if (deeper) {
      indents_.push_back(width);
      emit(here(), Tok::Indent);
    }
  }

  // Skips spaces, comments, joined lines and, within brackets, line breaks.
  void skipBlanks() {
    for (;;) {
      const char byte = peek();
      if (byte == ' ' || byte == '\t' || byte == '\f') {
        ++position_;
      } else if (byte == '#') {
        while (!atEnd() && !isLineBreak(peek())) {
          ++position_;
        }
      } else if (isLineBreak(byte) && !brackets_.empty()) {
        step();
      } else if (byte == '\\') {
        joinLines();
      } else if (atNoBreakSpace()) {
        position_ += kNoBreakSpace.size();
      } else {
        return;
      }
    }
  }

  void joinLines() {
    if (!isLineBreak(peek(1))) {
      reject(here(), "a backslash outside a string must be the last character of its line");
    }
    ++position_;
    step();
  }

  // ---- Names, numbers and operators ----

  void lexToken() {
    const Token start = here();
    const char byte = peek();
    if (isDigit(byte) || (byte == '.' && isDigit(peek(1)))) {
      lexNumber(start);
    } else if (isWordByte(byte) || !isAscii(byte)) {
      lexWord(start);
    } else if (isQuote(byte)) {
      lexString(start, {});
    } else {
      lexOperator(start);
    }
  }

  void lexWord(const Token& start) {
    do {
      while (isWordByte(peek())) {
        ++position_;
      }
    } while (!isAscii(peek()) && skipWideLetter());
    if (position_ == start.offset) {
      rejectCharacter();
    }
    const std::string_view word = text_.substr(start.offset, position_ - start.offset);
    if (const std::optional<StringPrefix> prefix = isQuote(peek()) ? readStringPrefix(word) : std::nullopt) {
      lexString(start, *prefix);
    } else {
      emit(start, keywordOrName(word));
    }
  }

  bool skipWideLetter() {
    const CodePoint character = decodeUtf8(rest());
    const bool letter = character.length != 0 && isIdentifierCharacter(character.value);
    position_ += letter ? character.length : 0;
    return letter;
  }

  [[noreturn]] void rejectCharacter() const {
    const CodePoint character = decodeUtf8(rest());
    if (character.length == 0) {
      reject(here(), "the text is not valid UTF-8");
    }
    std::string message = "invalid character ";
    if (character.value > ' ' && (character.value < 0x7F || character.value > 0xA0)) {
      append(message, '\'', rest().substr(0, character.length), "' ");
    }
    message += "(U+";
    appendHex(message, character.value, character.value > 0xFFFF ? 6 : 4);
    const char lookalike = asciiLookalike(character.value);
    reject(here(), message + ')', lookalike == 0 ? "" : concat("replace it with a plain `", lookalike, '`'));
  }

  // Skips digits with single underscores between them, and says whether there were any.
  bool skipDigits(int base) {
    const uint32_t first = position_;
    while (digitValue(peek()) < base || (position_ > first && peek() == '_' && digitValue(peek(1)) < base)) {
      ++position_;
    }
    return position_ > first;
  }

  Tok skipDecimalNumber() {
    Tok kind = Tok::Int;
    skipDigits(10);
    if (peek() == '.') {
      ++position_;
      skipDigits(10);
      kind = Tok::Float;
    }
    if (peek() == 'e' || peek() == 'E') {
      const uint32_t marker = peek(1) == '+' || peek(1) == '-' ? 2 : 1;
      if (isDigit(peek(marker))) {
        position_ += marker;
        skipDigits(10);
        kind = Tok::Float;
      }
    }
    if (peek() == 'j' || peek() == 'J') {
      ++position_;
      kind = Tok::Imaginary;
    }
    return kind;
  }

  void lexNumber(const Token& start) {
    const int base = integerBase(rest());
    Tok kind = Tok::Int;
    bool valid = true;
    if (base == 10) {
      kind = skipDecimalNumber();
    } else {
      position_ += peek(2) == '_' ? 3 : 2;
      valid = skipDigits(base);
    }
    if (!valid || (isWordByte(peek()) && !atKeywordAfterNumber())) {
      while (isWordByte(peek())) {
        ++position_;
      }
      reject(ending(start), "invalid number");
    }
    const std::string_view digits = text_.substr(start.offset, position_ - start.offset);
    if (kind == Tok::Int && base == 10 && digits[0] == '0' && digits.find_first_not_of("0_") != std::string::npos) {
      reject(ending(start), "a decimal integer cannot start with 0", "octal numbers start with 0o");
    }
    emit(start, kind);
  }

  // Python still takes `1if x else 2`.
  bool atKeywordAfterNumber() const {
    uint32_t length = 0;
    while (isWordByte(peek(length))) {
      ++length;
    }
    const std::string_view word = rest().substr(0, length);
    return keywordOrName(word) != Tok::Name || word.starts_with("if") || word.starts_with("in");
  }

  void lexOperator(const Token& start) {
    const Tok kind = leadingOperator(rest());
    if (kind == Tok::Invalid) {
      rejectCharacter();
    }
    position_ += static_cast<uint32_t>(spelling(kind).size());
    emit(start, kind);
    if (isOpener(kind)) {
      if (brackets_.size() >= limits::kNesting) {
        fail(DiagnosticKind::Limit, locOf(start), concat("brackets are nested more than ", limits::kNesting, " deep"));
      }
      brackets_.push_back(tokens_.back());
    } else if (isCloser(kind)) {
      if (brackets_.empty() || closerOf(brackets_.back().kind) != kind) {
        rejectCloser();
      }
      brackets_.pop_back();
    }
  }

  [[noreturn]] void rejectCloser() {
    const Token closer = tokens_.back();
    tokens_.pop_back();
    if (brackets_.empty()) {
      reject(closer, concat('\'', spelling(closer.kind), "' closes no bracket"));
    }
    const Token& opener = brackets_.back();
    throw Error({DiagnosticKind::Syntax,
                 locOf(opener),
                 concat('\'', spelling(opener.kind), "' is closed by '", spelling(closer.kind), '\''),
                 "",
                 {{locOf(closer), concat("expected '", spelling(closerOf(opener.kind)), "' here or earlier")}}});
  }

  [[noreturn]] void rejectUnclosedBracket() const {
    reject(brackets_.back(), concat('\'', spelling(brackets_.back().kind), "' is never closed"));
  }

  // ---- Strings ----

  void lexString(const Token& start, StringPrefix prefix) {
    const uint32_t quotes = peek(1) == peek() && peek(2) == peek() ? 3 : 1;
    const std::string_view closing = rest().substr(0, quotes);
    position_ += quotes;
    const Quote quote = {ending(start), closing, prefix.raw};
    if (prefix.formatted) {
      emit(start, Tok::FStringStart);
      lexFStringParts(quote, /*inSpec=*/false);
      const Token end = here();
      position_ += quotes;
      emit(end, Tok::FStringEnd);
      return;
    }
    while (!atClosingQuote(quote)) {
      stepInString();
    }
    position_ += quotes;
    emit(start, Tok::String);
  }

  bool atClosingQuote(const Quote& quote) const {
    if (atEnd() || (isLineBreak(peek()) && quote.closing.size() == 1)) {
      // In f"{x", the second quote seems to open another string.
      if (fieldDepth_ > 0 && brackets_.back().kind == Tok::LBrace) {
        rejectUnclosedBracket();
      }
      reject(quote.opening, "this string is never closed");
    }
    return peek() == quote.closing[0] && rest().starts_with(quote.closing);
  }

  void stepInString() {
    const bool escape = peek() == '\\';
    step();
    if (escape && !atEnd()) {
      step();
    }
  }

  // Text and fields, up to the closing quote or, in a format spec, the closing brace.
  void lexFStringParts(const Quote& quote, bool inSpec) {
    for (;;) {
      const Token start = here();
      skipFStringText(quote, inSpec);
      if (position_ > start.offset) {
        emit(start, Tok::FStringText);
      }
      if (inSpec) {
        skipBlanks();
      }
      if (peek() != '{') {
        break;
      }
      lexField(quote);
    }
    if (peek() == '}' && !inSpec) {
      reject(here(), "a single '}' in an f-string", "write '}}' for a literal brace");
    }
  }

  void skipFStringText(const Quote& quote, bool inSpec) {
    while (!(inSpec && isLineBreak(peek()) && quote.closing.size() == 1) && !atClosingQuote(quote)) {
      if (peek() == '{' || peek() == '}') {
        if (inSpec || peek(1) != peek()) {
          return;
        }
        position_ += 2;
      } else if (peek() == '\\' && (peek(1) == '{' || peek(1) == '}')) {
        ++position_;
      } else if (peek() == '\\' && !quote.raw && namedEscapeLength(rest()) != 0) {
        position_ += namedEscapeLength(rest());
      } else {
        stepInString();
      }
    }
  }

  void lexField(const Quote& quote) {
    lexOperator(here());
    ++fieldDepth_;
    const size_t depth = brackets_.size();
    for (skipBlanks(); !atEnd() && (brackets_.size() > depth || (peek() != '}' && peek() != ':')); skipBlanks()) {
      lexToken();
    }
    if (peek() == ':') {
      const Token colon = here();
      ++position_;
      emit(colon, Tok::Colon);
      lexFStringParts(quote, /*inSpec=*/true);
    }
    if (peek() != '}') {
      rejectUnclosedBracket();
    }
    --fieldDepth_;
    lexOperator(here());
  }

  std::string_view text_;
  uint32_t file_;
  std::vector<Token>& tokens_;
  uint32_t position_ = 0;
  uint32_t line_ = 1;
  uint32_t lineStart_ = 0;
  uint32_t fieldDepth_ = 0;
  std::vector<Indentation> indents_;  // The first is that of the first line of code.
  std::vector<Token> brackets_;
};

}  // namespace

TokenList tokenize(std::string_view text, uint32_t file) {
  if (text.size() > limits::kSourceBytes) {
    fail(DiagnosticKind::Limit, {file, 1, 0, 0},
         concat("a source file may hold at most ", limits::kSourceBytes >> 20, " MiB"));
  }
  TokenList result;
  result.tokens.reserve((text.size() / 4) + 8);
  Lexer lexer(text, file, result.tokens);
  try {
    lexer.run();
  } catch (Error& error) {
    result.error = std::move(error.diagnostic);
    result.tokens.push_back(lexer.here());
  }
  return result;
}

}  // namespace tk::ast
