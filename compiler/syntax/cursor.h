// What the parts of the parser share: the position in the tokens, the making of nodes, the limits and the errors.
#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "compiler/syntax/arena.h"
#include "compiler/syntax/ast.h"
#include "compiler/syntax/lexer.h"

namespace tk::ast {

/// A list that grows inside the arena, so that parsing makes few calls of malloc.
template <typename T>
class SeqBuilder {
 public:
  explicit SeqBuilder(Arena& arena) : arena_(arena) {}

  void push(const T& item) {
    if (size_ == capacity_) {
      capacity_ = std::max(2U, 2 * capacity_);
      auto* larger = static_cast<T*>(arena_.allocate(sizeof(T[1]) * capacity_));
      std::uninitialized_copy_n(items_, size_, larger);
      items_ = larger;
    }
    std::construct_at(items_ + size_++, item);
  }
  std::span<T> items() const { return {items_, size_}; }
  bool empty() const { return size_ == 0; }

 private:
  Arena& arena_;
  T* items_ = nullptr;
  uint32_t size_ = 0;
  uint32_t capacity_ = 0;
};

/// What encloses the code being parsed.
struct Scope {
  bool inFunction = false;
  bool inLoop = false;
  bool hasYield = false;
};

class Cursor {
 public:
  /// `text` lies in `arena`.
  Cursor(std::string_view text, uint32_t file, Arena& arena);

  // ---- Tokens. They keep their addresses, and the cursor never passes the last. ----

  const Token& peek() const { return *current_; }
  const Token& peek(size_t ahead) const { return current_[std::min(ahead, static_cast<size_t>(last_ - current_))]; }
  const Token& previous() const { return current_[-1]; }
  bool at(Tok kind) const { return current_->kind == kind; }
  bool atWord(std::string_view softKeyword) const { return at(Tok::Name) && textOf(peek()) == softKeyword; }
  const Token& take() { return current_ == last_ ? *current_ : *current_++; }
  bool accept(Tok kind) {
    const bool found = at(kind);
    current_ += found ? 1 : 0;
    return found;
  }
  void expect(Tok kind);
  /// Expects the bracket that ends a list of items with commas.
  void expectCloser(Tok kind);
  Identifier expectName(std::string_view role);
  /// Whether the logical line that holds the cursor ends with a colon, as only the header of a block does.
  bool lineEndsWithColon() const;

  std::string_view text() const { return text_; }
  std::string_view textOf(const Token& token) const { return {text_.data() + token.offset, token.length}; }
  Loc locOf(const Token& token) const { return {file_, token.line, token.column, token.length}; }
  /// From `first` through the token last taken.
  Loc locFrom(const Token& first) const {
    return {file_, first.line, first.column, previous().offset + previous().length - first.offset};
  }

  // ---- Nodes ----

  Arena& arena() { return arena_; }
  template <typename T>
  T* make() {
    T* node = arena_.make<T>();
    node->kind = T::kKind;
    return node;
  }
  /// Gives a node the range from `first` through the token last taken.
  template <typename Kind>
  void place(Node<Kind>* node, const Token& first) const {
    node->loc = locFrom(first);
    node->offset = first.offset;
  }
  /// Places an expression whose children are all finished, and checks its height.
  const Expr* finish(Expr* node, const Token& first);

  Scope& scope() { return scope_; }
  /// Tells the errors where a keyword might have been meant.
  void startStatement();

  // ---- Errors ----

  /// "expected WHAT, found ..." at the current token.
  [[noreturn]] void rejectExpecting(std::string_view what) const;
  [[noreturn]] void reject(Loc loc, std::string_view message, std::string_view help = {}) const;

  /// Counts one level of the parser's recursion while it lives.
  class Nesting {
   public:
    explicit Nesting(Cursor& cursor);
    ~Nesting() { --cursor_.nesting_; }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;

   private:
    Cursor& cursor_;
  };

 private:
  struct Subtree {
    uint32_t offset;
    uint16_t height;
  };

  std::string misspeltKeywordHelp() const;
  std::string_view habitHelp() const;

  std::string_view text_;
  uint32_t file_;
  Arena& arena_;
  TokenList lexed_;
  const Token* current_;
  const Token* last_;
  const Token* statementStart_;
  std::vector<Subtree> orphans_;  // The finished expressions of this statement that have no parent yet, in order.
  Scope scope_;
  int nesting_ = 0;
};

}  // namespace tk::ast
