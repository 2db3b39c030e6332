// Reductions and scans. Both take the axis bit by bit, wherever a bit lives: registers combine directly, lanes by
// shuffles, and warps after a layout conversion has brought their bits into the warp.

#include <algorithm>
#include <utility>

#include "compiler/lower/gluon/gluon.h"

namespace tk::lower {
namespace {

using Tiles = std::vector<Tile>;

bool holds(const Basis& basis, Index bit) { return (unionOf(basis) & bit) != 0; }

// Applies the operation's region to each register of two sets of tiles.
Tiles combine(Lowering& lowering, const tile::Op& op, Tiles left, const Tiles& right) {
  const tile::Region& region = lowering.function[op.regions[0]];
  for (size_t number = 0; number < left[0].regs.size(); ++number) {
    for (size_t i = 0; i < left.size(); ++i) {
      lowering[region.arguments[i]] = {left[i].regs[number]};
      lowering[region.arguments[left.size() + i]] = {right[i].regs[number]};
    }
    lowerRegion(lowering, op.regions[0]);
    for (size_t i = 0; i < left.size(); ++i) {
      left[i].regs[number] = lowering[region.yields[i]][0];
    }
  }
  lowering.builder.setLoc(op.loc);
  return left;
}

Tiles select(Lowering& lowering, Reg condition, Tiles ifTrue, const Tiles& ifFalse) {
  for (size_t i = 0; i < ifTrue.size(); ++i) {
    for (size_t number = 0; number < ifTrue[i].regs.size(); ++number) {
      Reg& reg = ifTrue[i].regs[number];
      reg = lowering.builder.select(condition, reg, ifFalse[i].regs[number]);
    }
  }
  return ifTrue;
}

Tiles shuffled(Lowering& lowering, Tiles tiles, thread::ShuffleMode mode, Reg lane) {
  for (Tile& tile : tiles) {
    for (Reg& reg : tile.regs) {
      reg = shuffle(lowering, reg, mode, lane);
    }
  }
  return tiles;
}

Tiles pick(const Tiles& tiles, const std::vector<Index>& numbers, Index plus = 0) {
  Tiles picked;
  for (const Tile& tile : tiles) {
    picked.push_back({Regs(numbers.size()), tile.type});
    std::transform(numbers.begin(), numbers.end(), picked.back().regs.begin(),
                   [&](Index number) { return tile.regs[number + plus]; });
  }
  return picked;
}

// What has been combined so far, as tiles that shrink along the axis.
class Totals {
 public:
  Totals(Lowering& lowering, const tile::Op& op)
      : layout(lowering.layout(op.operands[0])),
        axis(dimensionBits(lowering.function.type(op.operands[0]).shape, op.axis)),
        lowering_(lowering) {
    for (const tile::ValueId operand : op.operands) {
      tiles.push_back(lowering.tileOf(operand));
    }
  }

  Totals(Lowering& lowering, Tile tile, Layout layout, Index axis)
      : tiles({std::move(tile)}), layout(std::move(layout)), axis(axis), lowering_(lowering) {}

  // The elements with a register `bit` clear and set, or for a lane bit, this lane's own and its partner's.
  std::pair<Tiles, Tiles> halves(Index bit) const {
    if (holds(layout.registers, bit)) {
      const RegisterGroups pairs(layout, {bit});
      return {pick(tiles, pairs.firsts), pick(tiles, pairs.firsts, pairs.members[1])};
    }
    const Reg distance = lowering_.builder.constant(preimage(layout.lanes, {bit})[0]);
    return {tiles, shuffled(lowering_, tiles, thread::ShuffleMode::Xor, distance)};
  }

  void merge(Index bit, Tiles combined) {
    const Basis moves = removingBits(layout.bits(), bit);
    tiles = std::move(combined);
    layout = layout.mapped(moves);
    axis = applyBasis(moves, axis);
  }

  // Brings these warp bits into each warp: into registers, or with `useLanes` into lanes that hold copies.
  void gatherFromWarps(Index bits, bool useLanes) {
    Layout target = layout;
    for (Index& bit : target.warps) {
      if ((bit & bits) != 0) {
        const auto idle = useLanes ? std::find(target.lanes.begin(), target.lanes.end(), 0) : target.lanes.end();
        (idle != target.lanes.end() ? *idle : target.registers.emplace_back()) = std::exchange(bit, 0);
      }
    }
    tiles = convertLayout(lowering_, std::move(tiles), layout, target);
    layout = std::move(target);
  }

  Tiles tiles;
  Layout layout;
  Index axis;

 private:
  Lowering& lowering_;
};

// Each step lengthens the blocks that have been scanned: later blocks take in the totals of the earlier ones.
class Scanner {
 public:
  Scanner(Lowering& lowering, const tile::Op& op)
      : lowering_(lowering), op_(op), totals_(lowering, op), layout_(totals_.layout), prefixes_(totals_.tiles) {}

  Tiles run() {
    const Basis originals = bitsOf(totals_.axis);
    for (size_t done = 0; done < originals.size();) {
      const Index bit = totals_.axis & -totals_.axis;
      const Basis threadBits = threadBitsOf(std::span(originals).subspan(done));
      const Index bits = (bit << threadBits.size()) - bit;
      if (threadBits.empty()) {
        applyCarry();
        stepInRegisters(originals[done], bit);
      } else if (holds(layout_.lanes, originals[done])) {
        stepAcrossLanes(unionOf(threadBits), bits, done == 0);
      } else {
        stepAcrossWarps(threadBits, bits);
      }
      done += std::max<size_t>(threadBits.size(), 1);
    }
    applyCarry();
    return prefixes_;
  }

 private:
  // For each of these registers of the prefixes, its block's register among the totals.
  std::vector<Index> blocksOf(const std::vector<Index>& numbers) const {
    const Basis moves = removingBits(static_cast<Index>(layout_.registerCount() - 1), mergedRegisters_);
    std::vector<Index> blocks(numbers.size());
    std::transform(numbers.begin(), numbers.end(), blocks.begin(),
                   [&](Index number) { return applyBasis(moves, number); });
    return blocks;
  }

  void stepInRegisters(Index original, Index bit) {
    auto [earlier, later] = totals_.halves(bit);
    const RegisterGroups pairs(layout_, {original});
    if (op_.isReversed) {
      std::swap(earlier, later);
    }
    mergedRegisters_ |= pairs.members[1];
    const Index toLater = op_.isReversed ? 0 : pairs.members[1];
    const Tiles updated =
        combine(lowering_, op_, pick(earlier, blocksOf(pairs.firsts)), pick(prefixes_, pairs.firsts, toLater));
    for (size_t i = 0; i < prefixes_.size(); ++i) {
      for (size_t pair = 0; pair < pairs.firsts.size(); ++pair) {
        prefixes_[i].regs[pairs.firsts[pair] + toLater] = updated[i].regs[pair];
      }
    }
    totals_.merge(bit, combine(lowering_, op_, earlier, later));
  }

  // Of as many of the index bits as one step takes: neighbouring bits of the lane's number, or a few of the warp's.
  Basis threadBitsOf(std::span<const Index> originals) const {
    constexpr size_t kMostWarpBits = 3;
    const bool isLane = holds(layout_.lanes, originals[0]);
    Basis bits;
    for (const Index original : originals) {
      const Index bit =
          holds(isLane ? layout_.lanes : layout_.warps, original) ? preimage(layout_.threads(), {original})[0] : 0;
      if (bit == 0 || (isLane ? !bits.empty() && bit != 2 * bits.back() : bits.size() == kMostWarpBits)) {
        break;
      }
      bits.push_back(bit);
    }
    return bits;
  }

  // Each round takes in the total of a lane twice as far back.
  void stepAcrossLanes(Index laneBits, Index bits, bool holdsElements) {
    thread::Builder& builder = lowering_.builder;
    const Reg thread = lowering_.threadNumber();
    const Index flip = op_.isReversed ? laneBits : 0;
    const Reg place = builder.binary(ScalarOp::Xor, builder.binary(ScalarOp::And, thread, laneBits), flip);
    const auto read = [&](const Tiles& tiles, Reg source) {
      const Reg lane = builder.binary(ScalarOp::And, source, static_cast<Bits>(lowering_.target.warpSize - 1));
      return shuffled(lowering_, tiles, thread::ShuffleMode::Index, lane);
    };
    const auto readBack = [&](const Tiles& tiles, Index distance) {
      return read(tiles, builder.binary(op_.isReversed ? ScalarOp::Add : ScalarOp::Sub, thread, distance));
    };
    Tiles sums = totals_.tiles;
    for (const Index distance : bitsOf(laneBits)) {
      const Reg reaches = builder.binary(ScalarOp::Ge, place, distance);
      sums = select(lowering_, reaches, combine(lowering_, op_, readBack(sums, distance), sums), sums);
    }
    if (holdsElements) {
      prefixes_ = sums;
    } else {
      extendCarry(readBack(sums, laneBits & -laneBits), builder.binary(ScalarOp::Ne, place, Bits{0}));
    }
    totals_.merge(bits,
                  read(sums, builder.binary(ScalarOp::Xor, builder.binary(ScalarOp::Or, thread, laneBits), flip)));
  }

  // Every warp adds up all their totals in turn, and keeps the sum that ends before its own.
  void stepAcrossWarps(const Basis& threadBits, Index bits) {
    totals_.gatherFromWarps(bits, false);
    RegisterGroups blocks(totals_.layout, bitsOf(bits));
    std::vector<Index> threads = enumerate(threadBits);
    if (op_.isReversed) {
      std::ranges::reverse(blocks.members);
      std::ranges::reverse(threads);
    }
    const auto isWarp = [&](size_t turn) { return lowering_.threadBitsAre(unionOf(threadBits), threads[turn]); };
    Tiles sums = pick(totals_.tiles, blocks.firsts, blocks.members[0]);
    Tiles earlier = sums;
    for (size_t turn = 1; turn < threads.size(); ++turn) {
      earlier = select(lowering_, isWarp(turn), sums, earlier);
      sums = combine(lowering_, op_, sums, pick(totals_.tiles, blocks.firsts, blocks.members[turn]));
    }
    extendCarry(earlier, lowering_.builder.negate(isWarp(0)));
    totals_.merge(bits, std::move(sums));
  }

  // What other threads contribute gathers in a carry for each block, and reaches the elements once.
  void extendCarry(const Tiles& earlier, Reg isLater) {
    if (carry_.empty()) {
      carry_ = earlier;
      hasCarry_ = isLater;
    } else {
      const Tiles extended = select(lowering_, hasCarry_, combine(lowering_, op_, earlier, carry_), earlier);
      carry_ = select(lowering_, isLater, extended, carry_);
      hasCarry_ = lowering_.builder.binary(ScalarOp::Or, hasCarry_, isLater);
    }
  }

  void applyCarry() {
    if (!carry_.empty()) {
      const Tiles carries = pick(carry_, blocksOf(RegisterGroups(layout_, {}).firsts));
      prefixes_ = select(lowering_, hasCarry_, combine(lowering_, op_, carries, prefixes_), prefixes_);
      carry_.clear();
    }
  }

  Lowering& lowering_;
  const tile::Op& op_;
  Totals totals_;
  Layout layout_;
  Tiles prefixes_;
  Index mergedRegisters_ = 0;  // The bits of a register's number that lie within a scanned block.
  Tiles carry_;
  Reg hasCarry_ = Reg::None;
};

void setResults(Lowering& lowering, const tile::Op& op, Tiles tiles) {
  for (size_t i = 0; i < tiles.size(); ++i) {
    lowering[op.results[i]] = std::move(tiles[i].regs);
  }
}

template <typename Combine>
Tiles reduce(Totals totals, Combine combineHalves) {
  constexpr size_t kMostRegisterBits = 3;  // Reading more totals than this costs more than shuffling them.
  while (totals.axis != 0) {
    const Basis near = without(concatenate(totals.layout.registers, totals.layout.lanes), ~totals.axis);
    if (near.empty()) {
      totals.gatherFromWarps(totals.axis,
                             totals.layout.registers.size() + std::popcount(totals.axis) > kMostRegisterBits);
    } else {
      auto [first, second] = totals.halves(near[0]);
      totals.merge(near[0], combineHalves(std::move(first), second));
    }
  }
  return std::move(totals.tiles);
}

}  // namespace

void lowerReduce(Lowering& lowering, const tile::Op& op) {
  Totals totals(lowering, op);
  totals.axis &= op.keepsShares ? unionOf(totals.layout.registers) : totals.axis;
  Tiles results = reduce(std::move(totals),
                         [&](Tiles left, const Tiles& right) { return combine(lowering, op, std::move(left), right); });
  if (op.sharers != 0) {
    const std::vector<Tiles> parts = collectFromBlocks(lowering, results, lowering.layout(op.results[0]), op.sharers);
    results = parts[0];
    for (const Tiles& part : std::span(parts).subspan(1)) {
      results = combine(lowering, op, std::move(results), part);
    }
  }
  setResults(lowering, op, std::move(results));
}

void lowerDisperse(Lowering& lowering, const tile::Op& op) {
  const DType type = lowering.element(op.results[0]);
  const Reg isFirst = lowering.threadBitsAre(static_cast<Index>(op.bits), 0);
  // Only a negative zero leaves every float as it is.
  const Reg nothing = lowering.builder.constant(isFloat(type) ? Bits{1} << (bitWidth(type) - 1) : 0, bitWidth(type));
  Regs shares = lowering[op.operands[0]];
  for (Reg& share : shares) {
    share = lowering.builder.select(isFirst, share, nothing);
  }
  lowering[op.results[0]] = std::move(shares);
}

// The shares are a tile with one more dimension, which lies across those threads.
void lowerCollect(Lowering& lowering, const tile::Op& op) {
  const DType type = lowering.element(op.results[0]);
  Layout layout = lowering.layout(op.operands[0]);
  const Index first = layout.bits() + 1;
  Index next = first;
  for (const Index threadBit : bitsOf(static_cast<Index>(op.bits))) {
    const auto position = static_cast<size_t>(log2Floor(threadBit));
    (position < layout.lanes.size() ? layout.lanes[position] : layout.warps[position - layout.lanes.size()]) = next;
    next *= 2;
  }
  const auto add = [&](Tiles left, const Tiles& right) {
    std::ranges::transform(left[0].regs, right[0].regs, left[0].regs.begin(), [&](Reg a, Reg b) {
      return applyScalar(lowering, ScalarOp::Add, type, type, {a, b, Reg::None});
    });
    return left;
  };
  setResults(lowering, op, reduce({lowering, lowering.tileOf(op.operands[0]), std::move(layout), next - first}, add));
}

void lowerScan(Lowering& lowering, const tile::Op& op) { setResults(lowering, op, Scanner(lowering, op).run()); }

}  // namespace tk::lower
