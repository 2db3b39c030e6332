// Editing Python source as text, guided by its syntax tree.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/syntax/parser.h"

namespace tk::repro {

/// Replaces the bytes from `begin` up to `end`.
struct Edit {
  size_t begin = 0;
  size_t end = 0;
  std::string text = {};
};
using Edits = std::vector<Edit>;

struct EditedText {
  std::string text;
  std::vector<uint32_t> oldLines;  ///< For each line, the number of the line that its first word came from.
};

class EditableSource {
 public:
  /// Throws for bad syntax.
  explicit EditableSource(std::string_view text);

  ast::Block body() const { return tree_.body; }
  std::string_view text() const { return tree_.text; }
  /// Of a compound statement, its header.
  template <typename Node>
  std::string_view textOf(const Node& node) const {
    return text().substr(node.offset, node.loc.length);
  }
  uint32_t lineCount() const { return static_cast<uint32_t>(starts_.size() - 1); }
  /// With its ending. Lines count from 1.
  std::string_view line(uint32_t number) const;
  size_t startOf(uint32_t number) const { return starts_[number - 1]; }
  size_t indentOf(uint32_t number) const;

  Edit replaceLines(uint32_t first, uint32_t last, std::string text = {}) const;
  template <typename Node>
  static Edit replace(const Node& node, std::string text) {
    return {node.offset, node.offset + node.loc.length, std::move(text)};
  }
  /// Takes up to `width` characters of indentation off each of the lines.
  void dedent(uint32_t first, uint32_t last, size_t width, Edits& edits) const;
  /// Leaves each jit function only its `jit` decorator: a repro's launches bypass the others.
  Edits dropDecorators() const;

  /// An edit that overlaps an earlier one is left out.
  EditedText apply(Edits edits) const;

 private:
  ast::Module tree_;
  std::vector<size_t> starts_;  ///< Of each line, and then the end.
};

}  // namespace tk::repro
