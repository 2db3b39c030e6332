// The deciding half of layout assignment. It changes nothing, and no choice can make a kernel wrong: wherever two
// choices disagree, `assignLayouts` converts.
#pragma once

#include <vector>

#include "compiler/analysis/alignment.h"
#include "compiler/layout/standard_layouts.h"
#include "compiler/layout/warp_copy.h"
#include "compiler/transforms/passes.h"

namespace tk {

class LayoutChoice {
 public:
  LayoutChoice(const Compilation& compilation, const FactTable& facts);

  /// Whether the value has no home, and is computed afresh in each layout that needs it: index arithmetic, broadcasts,
  /// reads of shared buffers, and element-wise work on those.
  bool isRecomputed(tile::ValueId value) const { return depths_[value] > 0; }
  /// For element-wise results and values that flow through control flow.
  const Layout& of(tile::ValueId value) const { return nodes_[tile::slot(value)].layout; }
  /// The layout in which any other operation takes its operands.
  const Layout& of(tile::OpId op) const { return nodes_[node(op)].layout; }
  DotLayouts ofDot(const tile::Op& dot) const;
  /// Of a ring that whole warps copy into. Empty for any other buffer.
  const SharedLayout& ofRing(tile::ValueId buffer) const { return warpCopies_[buffer].shared; }

 private:
  struct Edge {
    enum class Kind : uint8_t { Same, Mapped, Joined, Splittable, IfEfficient };

    size_t to;
    Kind kind = Kind::Same;
    Basis moves = {};
  };

  struct Node {
    const tile::Type* type = nullptr;  ///< Null when nothing needs a layout here.
    bool decided = false;
    Layout layout;
    std::vector<Edge> edges;
  };

  size_t node(tile::OpId op) const { return valueCount_ + tile::slot(op); }
  void noteRecomputation(const tile::Op& op);
  void noteChainedDots();
  void planWarpCopies(const std::vector<tile::OpId>& ops);
  void anchorStated(const std::vector<tile::OpId>& ops);
  void anchorUnpacking(tile::ValueId operand, const Layout& layout, std::vector<size_t>& anchors);
  void connect(tile::OpId id);
  void connectControlFlow(const tile::Op& op);
  void connectAcrossElements(tile::OpId id);
  void link(tile::ValueId operand, size_t user, Edge::Kind forward = Edge::Kind::Same);
  void spread(std::vector<size_t> frontier, bool fromDots = false);
  void decide(size_t index, Layout layout);
  void anchorTheRest(const std::vector<tile::OpId>& ops);
  Layout preferredLayout(size_t index) const;
  bool isEfficient(size_t access, const Layout& layout, bool fromDot) const;

  const Compilation& compilation_;
  const tile::Function& function_;
  const FactTable& facts_;
  size_t valueCount_;
  int64_t largestTile_ = 1;                       // In elements.
  std::vector<Node> nodes_;                       // Values, then operations.
  tile::ValueTable<int> depths_;                  // Of the recomputed expression; 0 for a value with a home.
  tile::ValueTable<WarpCopyLayouts> warpCopies_;  // By buffer.
  std::vector<tile::Shape> chainedShapes_;
  tile::ValueTable<uint8_t> readsDot_;  // By a dot's result: whether it is the second of two chained ones.
  std::vector<std::pair<tile::Shape, int>> foldedRows_;  // The shapes and axes of reductions and scans.
};

/// Where the index bits of the result of a Permute, Broadcast or Join go in its operand.
Basis backwardMoves(const tile::Function& function, const tile::Op& op);
/// The layout of a view's or a recomputed value's operands, when its result is wanted in `result`.
Layout operandLayout(const tile::Function& function, const tile::Op& op, const Layout& result);
/// The layout of an operation's results, when it takes its operands in `operands`.
Layout resultLayout(const tile::Function& function, const tile::Op& op, const Layout& operands);

}  // namespace tk
