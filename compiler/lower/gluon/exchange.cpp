// Moves tiles between the thread blocks of a Gluon program. Each writes its whole part to its own shared memory, and
// reads what it needs from the others'. A second barrier keeps it from reusing that memory, or from ending, meanwhile.

#include <algorithm>

#include "compiler/layout/stated_layout.h"
#include "compiler/lower/gluon/gluon.h"

namespace tk::lower {
namespace {

using thread::Opcode;

class Exchange {
 public:
  /// `sources` and `blocks` say what each bit of an index in `to`, and of the reader's number, adds to the index that
  /// is read. Multiples of kInOtherBlock number its block.
  Exchange(Lowering& lowering, const Layout& to, Basis sources, Basis blocks)
      : lowering_(lowering),
        builder_(lowering.builder),
        to_(to),
        sources_(std::move(sources)),
        blocks_(std::move(blocks)) {}

  // The elements that a reader holds together lie together, and then come those of its neighbours.
  void offer(const std::vector<Tile>& tiles, const Layout& from) {
    Basis order;
    for (const Index bit : concatenate(to_.registers, to_.lanes)) {
      const Index source = applyBasis(sources_, bit);
      const bool isRegister = (unionOf(to_.registers) & bit) != 0;
      if (source != 0 && source < kInOtherBlock && (!isRegister || together_.size() < vectorBits(tiles))) {
        order.push_back(source);
        together_.resize(together_.size() + (isRegister ? 1 : 0), bit);
      }
    }
    shared_ = {inverse(concatenate(order, bitsOf(from.bits() & ~unionOf(order))))};
    starts_ = {0};
    for (const Tile& tile : tiles) {
      types_.push_back(tile.type);
      starts_.push_back(starts_.back() + std::max(kVectorBytes, byteWidth(tile.type) << std::popcount(from.bits())));
    }
    begin_ = lowering_.shared.scratch(starts_.back());
    lowering_.announce({.begin = begin_, .end = begin_ + starts_.back(), .writes = true});
    for (size_t i = 0; i < tiles.size(); ++i) {
      writeShared(lowering_, tiles[i], from, shared_, sharedAddress(lowering_, begin_ + starts_[i]),
                  lowering_.threadBitsAre(from.copyBits(), 0));
    }
    meetCluster(lowering_);
  }

  /// With `block` added to the number of each element's block.
  std::vector<Tile> take(Index block) const {
    std::vector<Tile> tiles;
    for (size_t i = 0; i < types_.size(); ++i) {
      tiles.push_back({read(types_[i], begin_ + starts_[i], block), types_[i]});
    }
    return tiles;
  }

  void close() const { meetCluster(lowering_); }

 private:
  static size_t vectorBits(const std::vector<Tile>& tiles) {
    const auto widest = std::ranges::max_element(tiles, {}, [](const Tile& tile) { return byteWidth(tile.type); });
    return log2Floor(kVectorBytes / byteWidth(widest->type));
  }

  Regs read(DType type, int32_t start, Index block) const {
    const int size = byteWidth(type);
    const auto bytesTo = [&](Index source) {
      return (applyBasis(shared_.offsets, source % kInOtherBlock) * size) +
             (source / kInOtherBlock << thread::kBlockShift);
    };
    Basis threads = SharedLayout{sources_}.offsetsOf(to_.threads());
    Basis blocks = blocks_;
    std::ranges::transform(threads, threads.begin(), bytesTo);
    std::ranges::transform(blocks, blocks.begin(), bytesTo);
    const auto all = static_cast<Index>(builder_.program().clusterBlocks - 1);
    const Reg number = builder_.binary(ScalarOp::And, builder_.special(thread::Special::ProgramX), all);
    const Reg base = builder_.binary(
        ScalarOp::Add, addressInFirstBlock(lowering_, all, sharedAddress(lowering_, start)),
        builder_.binary(ScalarOp::Add, lowering_.threadPart(threads), lowering_.imageOf(number, blocks)));
    const RegisterGroups groups(to_, together_);
    const int word = wordWidth(groups.members.size(), 8 * size);
    Regs tile(to_.registerCount());
    for (const Index first : groups.firsts) {
      const Index bytes = bytesTo(applyBasis(sources_, applyBasis(to_.registers, first)) + (block * kInOtherBlock));
      const Index within = bytes % (Index{1} << thread::kBlockShift);
      const Reg address = builder_.binary(ScalarOp::Add, base, Bits{bytes - within});
      const thread::Instr load = {.code = Opcode::Load,
                                  .space = thread::Space::Shared,
                                  .isRemote = true,
                                  .offset = static_cast<int32_t>(within)};
      Regs elements = unpackWords(
          builder_, builder_.emit(load, {&address, 1}, groups.members.size() * 8 * size / word, word), 8 * size);
      for (Reg& element : type == DType::I1 ? std::span(elements) : std::span<Reg>()) {
        element = convertScalar(lowering_, element, DType::U8, DType::I1);
      }
      groups.scatter(elements, first, tile);
    }
    return tile;
  }

  Lowering& lowering_;
  thread::Builder& builder_;
  const Layout& to_;
  Basis sources_;
  Basis blocks_;
  Basis together_;  // The bits of the reader's index within one vector.
  SharedLayout shared_;
  std::vector<DType> types_;
  std::vector<int32_t> starts_;
  int32_t begin_ = 0;
};

}  // namespace

void lowerConversionAcrossBlocks(Lowering& lowering, const tile::Op& op) {
  const Layout& to = lowering.layout(op.results[0]);
  const auto blocks = op.dims.begin() + std::popcount(to.bits());
  Exchange exchange(lowering, to, Basis(op.dims.begin(), blocks), Basis(blocks, op.dims.end()));
  exchange.offer({lowering.tileOf(op.operands[0])}, lowering.layout(op.operands[0]));
  lowering[op.results[0]] = exchange.take(0)[0].regs;
  exchange.close();
}

std::vector<std::vector<Tile>> collectFromBlocks(Lowering& lowering, const std::vector<Tile>& tiles,
                                                 const Layout& layout, Index bits) {
  Basis blocks = bitsOf(static_cast<Index>(lowering.builder.program().clusterBlocks - 1));
  std::ranges::for_each(blocks, [&](Index& bit) { bit = (bit & ~bits) * kInOtherBlock; });
  Exchange exchange(lowering, layout, bitsOf(layout.bits()), std::move(blocks));
  exchange.offer(tiles, layout);
  std::vector<std::vector<Tile>> all;
  for (const Index block : enumerate(bitsOf(bits))) {
    all.push_back(exchange.take(block));
  }
  exchange.close();
  return all;
}

}  // namespace tk::lower
