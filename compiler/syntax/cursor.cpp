#include "compiler/syntax/cursor.h"

#include "compiler/support/limits.h"
#include "compiler/support/text.h"
#include "compiler/syntax/parser.h"

namespace tk::ast {
namespace {

std::string quoted(Tok kind) {
  return kind < Tok::False ? std::string(spelling(kind)) : concat('\'', spelling(kind), '\'');
}

std::string suggestKeyword(std::string_view word, std::initializer_list<const char*> keywords) {
  const std::string nearest = nearestName(word, std::vector<std::string>(keywords.begin(), keywords.end()));
  return nearest.empty() ? "" : concat("did you mean '", nearest, "' in place of '", word, "'?");
}

bool isOperand(Tok kind) {
  return isBetween(kind, Tok::Name, Tok::FStringStart) || isBetween(kind, Tok::False, Tok::True);
}

}  // namespace

Cursor::Cursor(std::string_view text, uint32_t file, Arena& arena)
    : text_(text),
      file_(file),
      arena_(arena),
      lexed_(tokenize(text, file)),
      current_(lexed_.tokens.data()),
      last_(&lexed_.tokens.back()),
      statementStart_(current_) {}

void Cursor::expect(Tok kind) {
  if (!accept(kind)) {
    rejectExpecting(quoted(kind));
  }
}

void Cursor::expectCloser(Tok kind) {
  if (!accept(kind)) {
    rejectExpecting(concat("',' or ", quoted(kind)));
  }
}

Identifier Cursor::expectName(std::string_view role) {
  if (!at(Tok::Name)) {
    rejectExpecting(role);
  }
  const Token& token = take();
  return {textOf(token), locOf(token)};
}

bool Cursor::lineEndsWithColon() const {
  const Token* end = current_;
  while (end != last_ && end->kind != Tok::Newline) {
    ++end;
  }
  return end != lexed_.tokens.data() && end[-1].kind == Tok::Colon;
}

const Expr* Cursor::finish(Expr* node, const Token& first) {
  place(node, first);
  for (; !orphans_.empty() && orphans_.back().offset >= first.offset; orphans_.pop_back()) {
    node->height = std::max(node->height, static_cast<uint16_t>(orphans_.back().height + 1));
  }
  if (node->height > limits::kTreeHeight) {
    fail(DiagnosticKind::Limit, node->loc,
         concat("this expression chains more than ", limits::kTreeHeight, " operations"),
         "split it into several statements");
  }
  orphans_.push_back({first.offset, node->height});
  return node;
}

void Cursor::startStatement() {
  statementStart_ = current_;
  orphans_.clear();
}

Cursor::Nesting::Nesting(Cursor& cursor) : cursor_(cursor) {
  if (cursor.nesting_ >= limits::kNesting) {
    fail(DiagnosticKind::Limit, cursor.locOf(cursor.peek()),
         concat("the code is nested more than ", limits::kNesting, " deep"));
  }
  ++cursor.nesting_;
}

void Cursor::rejectExpecting(std::string_view what) const {
  const std::string found = at(Tok::Name) ? concat('\'', textOf(peek()), '\'') : quoted(peek().kind);
  reject(locOf(peek()), concat("expected ", what, ", found ", found), habitHelp());
}

void Cursor::reject(Loc loc, std::string_view message, std::string_view help) const {
  // An unclosed bracket is found at the end of the text, but it explains every error that follows it.
  if (lexed_.error) {
    const Loc cause = lexed_.error->loc;
    if (at(Tok::Invalid) || cause.line < loc.line || (cause.line == loc.line && cause.column <= loc.column)) {
      throw Error(*lexed_.error);
    }
  }
  const std::string keywordHelp = misspeltKeywordHelp();
  fail(DiagnosticKind::Syntax, loc, std::string(message), keywordHelp.empty() ? std::string(help) : keywordHelp);
}

// A misspelt keyword is a name, so the error shows up at it or somewhere after it.
std::string Cursor::misspeltKeywordHelp() const {
  if (current_ == statementStart_) {
    return {};
  }
  std::string help;
  if (statementStart_->kind == Tok::Name) {
    const std::string_view first = textOf(*statementStart_);
    if (lineEndsWithColon()) {
      help = suggestKeyword(first, {"def", "for", "if", "elif", "else", "while", "with", "class", "try", "except",
                                    "finally", "async", "match", "case"});
    } else if (current_ == statementStart_ + 1) {
      help =
          suggestKeyword(first, {"return", "import", "from", "assert", "raise", "del", "global", "nonlocal", "yield"});
    }
  }
  if (help.empty() && at(Tok::Name)) {
    help = suggestKeyword(textOf(peek()), {"and", "or", "not", "in", "is", "if", "else", "for", "as", "import", "def"});
  }
  if (help.empty() && previous().kind == Tok::Name && isOperand(peek().kind)) {
    help = suggestKeyword(textOf(previous()), {"lambda", "not", "await", "yield"});
  }
  return help;
}

// Mistakes that come from other languages, or from pasting.
std::string_view Cursor::habitHelp() const {
  if (at(Tok::Bang)) {
    return "Python negates with 'not', and a mask with '~'";
  }
  if (current_ == statementStart_) {
    return at(Tok::DoubleSlash) ? "a comment starts with '#'" : "";
  }
  const Tok before = previous().kind;
  if (at(Tok::If) && before == Tok::Else) {
    return "write 'elif'";
  }
  if ((at(Tok::Ampersand) || at(Tok::Pipe)) && before == peek().kind) {
    return "Python has 'and' and 'or', and for masks '&' and '|'";
  }
  if (at(Tok::Assign)) {
    return "to compare, write '=='";
  }
  if (current_ == statementStart_ + 1 && textOf(previous()) == "print") {
    return "print is a function: write print(...)";
  }
  if (current_ == statementStart_ + 1 && before == Tok::Int) {
    return "if the lines were pasted with their numbers, remove the numbers";
  }
  return {};
}

}  // namespace tk::ast
