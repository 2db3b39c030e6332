#include "compiler/schedule/split_over_blocks.h"

#include <algorithm>
#include <map>

#include "compiler/layout/standard_layouts.h"
#include "compiler/layout/stated_layout.h"
#include "compiler/support/text.h"

namespace tk {
namespace {

using namespace tile;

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
    rewrite(function_, function_.body, [&](OpId id, std::vector<OpId>& ops) { reachOwnMemory(id, ops, tiles); });
    walk(function_, function_.body, [&](OpId id) {
      check(function_[id]);
      noteExchange(function_[id]);
      shrinkAccess(id);
      if (isTmaCopy(function_[id])) {
        function_[id].copies = static_cast<int32_t>(copyBitsOf(function_[id].operands[1]));
        wholeShapes_[id] = function_.type(function_[id].operands[1]).shape;
      }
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
      fail(DiagnosticKind::Unsupported, op.loc, concat("in a program of several thread blocks, Tilekern lacks ", what));
    }
  }

  // A tile that is spread otherwise than its shared memory is converted on the way.
  void reachOwnMemory(OpId id, std::vector<OpId>& ops, std::vector<ValueId>& tiles) {
    Op op = function_[id];
    const bool loads = op.code == Opcode::SharedLoad;
    const ValueId tile = loads ? op.results[0] : op.operandOrNone(2);
    if ((!loads && op.code != Opcode::SharedWrite) || blocks_[op.operands[0]] == blocks_[tile]) {
      return ops.push_back(id);
    }
    const Basis blocks = blocks_[op.operands[0]];
    Layout layout = placement_.layouts[tile];
    layout.registers =
        concatenate(without(layout.registers, unionOf(blocks)), bitsOf(cutBits(tile) & ~unionOf(blocks)));
    for (Basis* threads : {&layout.lanes, &layout.warps}) {
      std::ranges::for_each(*threads, [&](Index& bit) { bit &= ~unionOf(blocks); });
    }
    std::ranges::copy(blocks, layout.warps.end() - bits_);
    Inserter at(function_, ops, op.loc);
    const ValueId own = at.make(loads ? Op{.code = Opcode::SharedLoad, .operands = op.operands}
                                      : Op{.code = Opcode::ConvertLayout, .operands = {tile}},
                                Type(function_.type(tile)));
    placement_.layouts.at(own) = std::move(layout);
    blocks_.at(own) = blocks;
    tiles.push_back(own);
    if (loads) {
      at.define(tile, {.code = Opcode::ConvertLayout, .operands = {own}});
    } else {
      function_[id].operands[2] = own;
      ops.push_back(id);
    }
  }

  void noteExchange(Op& op) const {
    if (op.code == Opcode::Reduce) {
      const Basis steps = stepsAlong(blocks_[op.operands[0]], function_.type(op.operands[0]).shape, op.axis);
      for (int bit = 0; bit < bits_; ++bit) {
        op.sharers |= steps[bit] != 0 ? 1 << bit : 0;
      }
    }
    if (op.code != Opcode::ConvertLayout || blocks_[op.operands[0]] == blocks_[op.results[0]]) {
      return;
    }
    const ValueId from = op.operands[0];
    const ValueId to = op.results[0];
    const auto sourceOf = [&](Index bit) {
      return applyBasis(movesOf(from), bit) + (preimage(blocks_[from], {bit})[0] * kInOtherBlock);
    };
    for (const Index bit : bitsOf(allBits(function_.type(to).shape) & ~cutBits(to))) {
      op.dims.push_back(static_cast<int32_t>(sourceOf(bit)));
    }
    for (int bit = 0; bit < bits_; ++bit) {  // Of copies, a block reads the nearest.
      op.dims.push_back(
          static_cast<int32_t>(sourceOf(blocks_[to][bit]) + (blocks_[from][bit] == 0 ? kInOtherBlock << bit : 0)));
    }
  }

  void check(const Op& op) const {
    constexpr std::string_view kMoves = "moving elements from one block to another, as this would";
    const auto isCut = [&](ValueId value) {
      return (cutBits(value) & dimensionBits(function_.type(value).shape, op.axis)) != 0;
    };
    if (op.code == Opcode::TensorLoad) {
      require(op, blocks_[op.operands[0]] == blocks_[op.results[0]], kMoves);
    } else if (op.code == Opcode::TensorStore || op.code == Opcode::TensorCopy) {
      require(op, blocks_[op.operands[0]] == blocks_[op.operands[1]], kMoves);
    } else if (fillsBuffer(op)) {
      require(op, blocks_[op.operands[0]] == blocks_[op.operands[2]], kMoves);
    } else if (op.code == Opcode::Scan) {
      require(op, !isCut(op.operands[0]), kMoves);
    } else if (op.code == Opcode::Gather) {
      require(op, (cutBits(op.operands[0]) | cutBits(op.operands[1])) == 0, kMoves);
    } else if (op.code == Opcode::Wgmma || op.code == Opcode::TensorMma) {
      require(op, hasOwnOperands(op), kMoves);
    } else if (op.code == Opcode::Atomic) {
      require(op, copiesOf(op) == 0 || uses_[op.results[0]] == 0, "an atomic whose result several blocks need");
    } else if (op.code == Opcode::Arange) {
      require(op, isCutIntoBoxes(op.results[0]), "tiles whose layouts do not say how the blocks share them");
    } else if (isTmaCopy(op)) {
      require(op, isCutIntoBoxes(op.operands[1]), "TMA for parts that are not boxes");
      require(op, !picksRows(function_, op) || hasOwnRows(op), "x_offsets that are spread otherwise than their rows");
    }
    require(op, op.code != Opcode::InlineAsm || op.isPure, "inline assembly with effects");
  }

  bool isCutIntoBoxes(ValueId tile) const {
    const Shape& shape = function_.type(tile).shape;
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      const Index along = dimensionBits(shape, axis);
      const Index own = along & ~cutBits(tile);
      if ((own & (own + (along & -along))) != 0) {
        return false;
      }
    }
    return true;
  }

  // How far along the axis each bit of a block's number leads.
  static Basis stepsAlong(Basis blocks, const Shape& shape, int axis) {
    const Index along = dimensionBits(shape, axis);
    std::ranges::for_each(blocks, [&](Index& cut) { cut = (cut & along) / std::max<Index>(along & -along, 1); });
    return blocks;
  }

  bool hasOwnRows(const Op& copy) const {
    return stepsAlong(blocks_[copy.operands[1]], function_.type(copy.operands[1]).shape, 0) ==
           blocks_[copy.operands[2]];
  }

  // Whether each block has the rows of a, and the columns of b, that its sums need; and likewise their scales.
  // The two of a pair have the same columns of the sums, and each has one half of those of b.
  bool hasOwnOperands(const Op& product) const {
    const auto lineAt = [&](size_t operand, int axis, int bit) {
      const Index along = dimensionBits(function_.type(product.operands[operand]).shape, axis);
      const Index cut = blocks_[product.operands[operand]][bit];
      return std::pair((cut & along) / std::max<Index>(along & -along, 1), (cut & ~along) == 0);
    };
    for (int bit = 0; bit < bits_; ++bit) {
      for (const int side : {0, 1}) {
        const std::pair wanted(lineAt(2, side, bit).first, true);
        const bool halves = product.inPairs && bit == 0 && side == 1;
        if ((halves && (wanted.first != 0 || lineAt(2, 0, bit).first == 0)) ||
            lineAt(side, side, bit) != (halves ? std::pair(halfOfOwnColumns(product.operands[2]), true) : wanted) ||
            (product.operands.size() > 4 && lineAt(4 + side, 0, bit) != wanted)) {
          return false;
        }
      }
    }
    return true;
  }

  Index halfOfOwnColumns(ValueId sums) const {
    return std::bit_floor(dimensionBits(function_.type(sums).shape, 1) & ~cutBits(sums));
  }

  // The bits of a block's number that lead to copies.
  Index copyBitsOf(ValueId tile) const { return Layout{{}, {}, blocks_[tile]}.copyBits(); }
  Index copiesOf(const Op& op) const { return copyBitsOf(op.operands[0]); }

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
    const auto startOf = [&](const Basis& steps) {
      ValueId start = at.int32(0);
      for (int bit = 0; bit < bits_; ++bit) {
        const ValueId isSet = at.binary(ScalarOp::Shr, rankAnd(Index{1} << bit), at.int32(bit));
        start = at.binary(ScalarOp::Add, start,
                          at.binary(ScalarOp::Mul, isSet, at.int32(static_cast<int32_t>(steps[bit]))));
      }
      return start;
    };
    const bool actsOnce = writesGlobalMemory(op) || op.code == Opcode::Print;
    if ((op.code == Opcode::ProgramId || op.code == Opcode::NumPrograms) && op.axis == 0) {
      redefine(ScalarOp::Shr, at.int32(bits_));
    } else if (op.code == Opcode::Arange && cutBits(op.results[0]) != 0) {
      redefine(ScalarOp::Add, at.splat(startOf(blocks_[op.results[0]]), Shape(function_.type(op.results[0]).shape)));
    } else if (isTmaCopy(op)) {
      const Shape& whole = wholeShapes_.at(id);
      for (int axis = picksRows(function_, op) ? 1 : 0; axis < std::ssize(whole); ++axis) {
        const ValueId start = startOf(stepsAlong(blocks_[op.operands[1]], whole, axis));
        const ValueId corner = at.binary(ScalarOp::Add, op.operands[2 + axis], start);
        function_[id].operands[2 + axis] = corner;
      }
      ops.push_back(id);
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
  ValueTable<Basis> blocks_;           // The index bit that each bit of a block's number sets.
  std::map<OpId, Shape> wholeShapes_;  // Of TMA's copies.
  ValueTable<int> uses_ = countUses(function_, function_.body);
};

}  // namespace

void forEachOpOfPartitions(Compilation& first, const std::function<void(Op&)>& visit) {
  walk(first.function, first.function.body, [&](OpId id) { visit(first.function[id]); });
  std::ranges::for_each(first.partitions, [&](const auto& worker) { forEachOpOfPartitions(*worker, visit); });
}

void countBlocks(Compilation& compilation) {
  if (compilation.schedule.split > 0) {
    return;  // A further partition, which was counted with the first.
  }
  const Function& function = compilation.function;
  std::optional<int> bits;
  forEachOpOfPartitions(compilation, [&](const Op& op) {
    const int own = statedBlockBits(op);
    if (!op.layout.empty() && (own != bits.value_or(own) || own > kMostBlockBits)) {
      fail(DiagnosticKind::Value, op.loc,
           "all of a kernel's layouts must be for one number of thread blocks, 16 at most");
    }
    bits = op.layout.empty() ? bits : own;
  });
  forEachOpOfPartitions(compilation, [&](const Op& op) {
    if (op.blocks > 0 && op.blocks != 1 << bits.value_or(log2Floor(op.blocks))) {
      fail(DiagnosticKind::Value, op.loc,
           concat("num_ctas is ", op.blocks, ", but the kernel's layouts are for ", 1 << bits.value_or(0)));
    }
    bits = op.blocks > 0 ? log2Floor(op.blocks) : bits;
  });
  const auto count = [&](Compilation& side) {
    side.counts.warpBits += bits.value_or(0);
    side.schedule.split = 1 << bits.value_or(0);
    side.stageLimit = bits > 0 ? 0 : side.stageLimit;  // No operand waits in shared memory of our own.
  };
  count(compilation);
  std::ranges::for_each(compilation.partitions, [&](const auto& worker) { count(*worker); });
  if (bits > 0 && !compilation.mayChangeGrid) {
    compilation.remark(function.loc,
                       concat("a launcher must start ", 1 << *bits, " thread blocks along x for each program"));
  }
}

void splitOverBlocks(Compilation& compilation) { BlockSplitter(compilation).run(); }

}  // namespace tk
