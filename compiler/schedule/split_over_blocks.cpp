#include "compiler/schedule/split_over_blocks.h"

#include <algorithm>
#include <array>

#include "compiler/layout/standard_layouts.h"
#include "compiler/layout/stated_layout.h"
#include "compiler/support/text.h"

namespace tk {
namespace {

using namespace tile;

constexpr int kMostBlockBits = 4;

class BlockSplitter {
 public:
  explicit BlockSplitter(Compilation& compilation)
      : compilation_(compilation),
        function_(compilation.function),
        placement_(compilation.placement),
        bits_(log2Floor(compilation.schedule.split)),
        blocks_(Basis(bits_)) {}

  void run() {
    std::vector<ValueId> tiles;
    const auto note = [&](const std::vector<ValueId>& values) {
      std::ranges::copy_if(values, std::back_inserter(tiles),
                           [&](ValueId value) { return !function_.type(value).isScalar(); });
    };
    walk(function_, function_.body, [&](OpId id) {
      note(function_[id].results);
      std::ranges::for_each(function_[id].regions, [&](RegionId region) { note(function_[region].arguments); });
    });
    std::ranges::for_each(tiles, [&](ValueId tile) { findBlocks(tile); });
    if (bits_ == 0) {
      return;  // Only shared memory could have been spread.
    }
    walk(function_, function_.body, [&](OpId id) {
      check(function_[id]);
      shrinkAccess(id);
    });
    compilation_.counts.warpBits -= bits_;
    ValueTable<Layout> layouts(Layout::replicated(0, compilation_.counts));
    std::ranges::for_each(tiles, [&](ValueId tile) { layouts.at(tile) = shrink(tile); });
    placement_.layouts = std::move(layouts);
    rewrite(function_, function_.body, [&](OpId id, std::vector<OpId>& ops) { addRank(id, ops); });
    placement_.accesses.resize(function_.ops.size());
  }

 private:
  const Op* viewOf(ValueId value) const { return function_.definedBy(value, Opcode::View); }
  Index cutBits(ValueId value) const { return unionOf(blocks_[value]); }
  Basis movesOf(ValueId value) const { return removingBits(allBits(function_.type(value).shape), cutBits(value)); }

  void findBlocks(ValueId tile) {
    if (viewOf(tile) == nullptr) {
      const Basis& warps = placement_.layouts[tile].warps;
      blocks_.at(tile) = {warps.end() - bits_, warps.end()};
      return;
    }
    const Basis& offsets = placement_.buffers[tile].offsets;
    const Index all = ((Index{1} << bits_) - 1) * kInOtherBlock;
    require(*viewOf(tile), unionOf(offsets) < all + kInOtherBlock, "shared memory for more blocks than the tiles have");
    blocks_.at(tile) = preimage(offsets, bitsOf(all));
  }

  static void require(const Op& op, bool holds, std::string_view what) {
    if (!holds) {
      fail(DiagnosticKind::Unsupported, op.loc, concat("Tilekern's thread blocks form no cluster, so it lacks ", what));
    }
  }

  void check(const Op& op) const {
    constexpr std::string_view kMoves = "moving elements from one block to another, as this would";
    const auto isCut = [&](ValueId value) {
      return (cutBits(value) & dimensionBits(function_.type(value).shape, op.axis)) != 0;
    };
    if (op.code == Opcode::ConvertLayout || op.code == Opcode::SharedLoad || op.code == Opcode::TensorLoad) {
      require(op, blocks_[op.operands[0]] == blocks_[op.results[0]], kMoves);
    } else if (op.code == Opcode::TensorStore || op.code == Opcode::TensorCopy) {
      require(op, blocks_[op.operands[0]] == blocks_[op.operands[1]], kMoves);
    } else if (fillsBuffer(op)) {
      require(op, blocks_[op.operands[0]] == blocks_[op.operands[2]], kMoves);
    } else if (op.code == Opcode::Reduce || op.code == Opcode::Scan) {
      require(op, !isCut(op.operands[0]), kMoves);
    } else if (op.code == Opcode::Gather) {
      require(op, (cutBits(op.operands[0]) | cutBits(op.operands[1])) == 0, kMoves);
    } else if (op.code == Opcode::Wgmma || op.code == Opcode::TensorMma) {
      require(op, hasOwnOperands(op), kMoves);
    } else if (op.code == Opcode::Atomic) {
      require(op, copiesOf(op) == 0 || uses_[op.results[0]] == 0, "an atomic whose result several blocks need");
    } else if (op.code == Opcode::Arange) {
      const Index own = allBits(function_.type(op.results[0]).shape) & ~cutBits(op.results[0]);
      require(op, (own & (own + 1)) == 0, "tiles whose layouts do not say how the blocks share them");
    }
    require(op, op.code != Opcode::InlineAsm || op.isPure, "inline assembly with effects in a program of several");
    constexpr std::array kLacking = {Opcode::TmaLoad, Opcode::TmaStore, Opcode::TmaAtomic, Opcode::Fork};
    require(op, std::ranges::count(kLacking, op.code) == 0, "TMA and partitions in a program of several");
  }

  // Whether each block has the rows of a, and the columns of b, that its sums need; and likewise their scales.
  bool hasOwnOperands(const Op& product) const {
    const auto lineAt = [&](size_t operand, int axis, int bit) {
      const Index along = dimensionBits(function_.type(product.operands[operand]).shape, axis);
      const Index cut = blocks_[product.operands[operand]][bit];
      return std::pair((cut & along) / std::max<Index>(along & -along, 1), (cut & ~along) == 0);
    };
    for (int bit = 0; bit < bits_; ++bit) {
      for (const int side : {0, 1}) {
        const std::pair wanted(lineAt(2, side, bit).first, true);
        if (lineAt(side, side, bit) != wanted || (product.operands.size() > 4 && lineAt(4 + side, 0, bit) != wanted)) {
          return false;
        }
      }
    }
    return true;
  }

  // The bits of a block's number that lead to copies of the operands.
  Index copiesOf(const Op& op) const { return Layout{{}, {}, blocks_[op.operands[0]]}.copyBits(); }

  void shrinkAccess(OpId id) {
    if (accessesGlobalMemory(function_[id])) {
      const SharedLayout moves = {movesOf(pointerOf(function_[id]))};
      Placement::GlobalAccess& access = placement_.accesses[slot(id)];
      access.vector = moves.offsetsOf(access.vector);
      access.sameMask = applyBasis(moves.offsets, access.sameMask);
    }
  }

  Layout shrink(ValueId tile) {
    const Basis moves = movesOf(tile);
    const Shape whole = function_.type(tile).shape;
    for (int axis = 0; axis < std::ssize(whole); ++axis) {
      function_[tile].type.shape[axis] >>= std::popcount(cutBits(tile) & dimensionBits(whole, axis));
    }
    placement_.repeats.at(tile) = applyBasis(moves, placement_.repeats[tile]);
    if (viewOf(tile) != nullptr) {
      std::erase_if(placement_.buffers.at(tile).offsets, [](Index offset) { return offset >= kInOtherBlock; });
      stateLayout(function_[function_[tile].definition], placement_.buffers[tile]);
      return Layout::replicated(0, compilation_.counts);
    }
    Layout layout = placement_.layouts[tile];
    layout.warps.resize(compilation_.counts.warpBits);
    return layout.mapped(moves);
  }

  // The blocks of a program are neighbours along the grid's first axis.
  void addRank(OpId id, std::vector<OpId>& ops) {
    const Op op = function_[id];
    Inserter at(function_, ops, op.loc);
    const auto rankAnd = [&](Index mask) {
      return at.binary(ScalarOp::And, at.make({.code = Opcode::ProgramId}, {}), at.int32(static_cast<int32_t>(mask)));
    };
    const auto redefine = [&](ScalarOp how, ValueId operand) {
      const ValueId own = at.make(op, Type(function_.type(op.results[0])));
      placement_.layouts.at(own) = placement_.layouts.at(operand) = placement_.layouts[op.results[0]];
      at.define(op.results[0], {.code = Opcode::Elementwise, .operands = {own, operand}, .scalarOp = how});
    };
    const bool actsOnce = writesGlobalMemory(op) || op.code == Opcode::Print;
    if ((op.code == Opcode::ProgramId || op.code == Opcode::NumPrograms) && op.axis == 0) {
      redefine(ScalarOp::Shr, at.int32(bits_));
    } else if (op.code == Opcode::Arange && cutBits(op.results[0]) != 0) {
      ValueId start = at.int32(0);
      for (int bit = 0; bit < bits_; ++bit) {
        const ValueId isSet = at.binary(ScalarOp::Shr, rankAnd(Index{1} << bit), at.int32(bit));
        start = at.binary(ScalarOp::Add, start,
                          at.binary(ScalarOp::Mul, isSet, at.int32(static_cast<int32_t>(blocks_[op.results[0]][bit]))));
      }
      redefine(ScalarOp::Add, at.splat(start, Shape(function_.type(op.results[0]).shape)));
    } else if (actsOnce && copiesOf(op) != 0) {
      at.branch(at.binary(ScalarOp::Eq, rankAnd(copiesOf(op)), at.int32(0)), {id}, {});
    } else {
      ops.push_back(id);
    }
  }

  Compilation& compilation_;
  Function& function_;
  Placement& placement_;
  int bits_;
  ValueTable<Basis> blocks_;  // The index bit that each bit of a block's number sets.
  ValueTable<int> uses_ = countUses(function_, function_.body);
};

}  // namespace

void countBlocks(Compilation& compilation) {
  const Function& function = compilation.function;
  std::optional<int> bits;
  walk(function, function.body, [&](OpId id) {
    const Op& op = function[id];
    const int own = statedBlockBits(op);
    if (!op.layout.empty() && (own != bits.value_or(own) || own > kMostBlockBits)) {
      fail(DiagnosticKind::Value, op.loc,
           "all of a kernel's layouts must be for one number of thread blocks, 16 at most");
    }
    bits = op.layout.empty() ? bits : own;
  });
  if (bits > 0) {
    compilation.counts.warpBits += *bits;
    compilation.schedule.split = 1 << *bits;
    compilation.stageLimit = 0;  // No operand waits in shared memory of our own.
  }
  if (bits > 0 && !compilation.mayChangeGrid) {
    compilation.remark(function.loc,
                       concat("a launcher must start ", 1 << *bits, " thread blocks along x for each program"));
  }
}

void splitOverBlocks(Compilation& compilation) {
  compilation.schedule.split = std::max(compilation.schedule.split, 1);
  BlockSplitter(compilation).run();
}

}  // namespace tk
