// A file's statements with the names that they read and bind, for removing several at once. Names are matched by
// spelling within a function, without regard to order: a wrong guess only costs a test.
#pragma once

#include <set>
#include <string_view>
#include <vector>

#include "compiler/repro/source_edits.h"

namespace tk::repro {

class Outline {
 public:
  static constexpr size_t kNone = SIZE_MAX;

  struct Node {
    const ast::Stmt* statement = nullptr;
    size_t parent = kNone;
    size_t function = kNone;  ///< The innermost one around it.
    size_t end = 0;           ///< The nodes within this one follow it, up to here.
    std::set<std::string_view> reads = {};
    std::set<std::string_view> binds = {};
    bool inKernel = false;  ///< Within a jit function.
    bool hasEffect = false;
  };
  /// For each node, whether it goes.
  using Removal = std::vector<bool>;

  explicit Outline(std::string_view text);

  /// Adds what reads a name that is then no longer bound before it.
  void addDependents(Removal& removal) const;
  /// The statements of jit functions that no effect depends on.
  Removal deadCode() const;
  /// A block that is left empty gets a `pass`, or loses its `else`.
  Edits edits(const Removal& removal) const;

  EditableSource source;
  std::vector<Node> nodes;  ///< Each before those within it.

 private:
  void add(ast::Block block, size_t parent);
  void removeFrom(ast::Block block, const std::set<const ast::Stmt*>& gone, bool needsStatement, Edits& edits) const;
};

}  // namespace tk::repro
