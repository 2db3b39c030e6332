// From Gluon's layouts of tensor memory to ours, and the layouts of tiles that suit them.

#include <algorithm>

#include "compiler/frontend/gluon/layout_objects.h"
#include "compiler/frontend/gluon/modules.h"
#include "compiler/frontend/python/operations.h"
#include "compiler/ir/tile_print.h"
#include "compiler/layout/stated_layout.h"
#include "compiler/support/text.h"

namespace tk::frontend::gluon {
namespace {

using py::Value;

constexpr Index kLaneBytes = 512 * kColumnBytes;

// Hands out the lowest bits of the rows and the columns that have no place yet.
class Dealer {
 public:
  explicit Dealer(const Shape& shape)
      : memory{Basis(std::popcount(allBits(shape)))}, left_{dimensionBits(shape, 0), dimensionBits(shape, 1)} {}

  bool has(int axis) const { return left_[axis] != 0; }
  // The places that the tile is too short for stay empty.
  void deal(int axis, Index places) {
    for (const Index place : bitsOf(places)) {
      if (has(axis)) {
        memory.places[std::countr_zero(left_[axis])] = place;
        left_[axis] &= left_[axis] - 1;
      }
    }
  }
  // The rest of the rows and then of the columns follow along the lanes. False if they would not fit.
  bool finish(Index firstByte) {
    for (const int axis : {0, 1}) {
      for (; has(axis) && firstByte < kLaneBytes; firstByte *= 2) {
        deal(axis, firstByte);
      }
    }
    return !has(0) && !has(1);
  }

  TensorLayout memory;

 private:
  std::array<Index, 2> left_;
};

// A block of 64 rows takes half of each quarter's lanes, and the next block the other half. With `two_ctas`, it takes
// 64 lanes for each half of its columns. Gives the bytes of a block.
Index dealBlock(const LayoutReader& layout, const Type& tile, Dealer& dealer) {
  const Integers block = layout.lengths("block", 2);
  const Index stride = layout.integer("col_stride") * byteWidth(tile.element) *
                       (py::toBool(layout.ev, layout.field("fp4_padded")) ? 2 : 1);
  layout.require(block[0] == kTensorLanes || block[0] == kTensorLanes / 2, "needs blocks of 64 or 128 rows");
  layout.require(tile.shape[0] >= block[0], concat("has blocks of more rows than ", tile::print(tile.shape)));
  layout.require(
      std::has_single_bit(stride) && stride <= kColumnBytes,
      concat("needs a col_stride that is a power of two, and spans at most 32 bits of ", longName(tile.element)));
  const Index bytes = std::min(stride * std::min(block[1], tile.shape[1]), kLaneBytes);
  if (block[0] != kTensorLanes && py::toBool(layout.ev, layout.field("two_ctas"))) {
    layout.require(bytes > stride, "needs blocks of 2 columns or more");
    dealer.deal(1, (bytes / 2) - stride);
    dealer.deal(1, inLane(64));
    dealer.deal(0, inLane(63));
    return bytes / 2;
  }
  dealer.deal(1, bytes - stride);
  dealer.deal(0, inLane(block[0] == kTensorLanes ? 127 : 127 - 16));
  if (block[0] != kTensorLanes) {
    dealer.deal(dealer.has(0) ? 0 : 1, inLane(16));
  }
  return bytes;
}

// Each quarter of the lanes has all: four along K in a column, for each 32 rows. Those come in pairs.
Index dealScales(const LayoutReader& layout, const Type& tile, Dealer& dealer) {
  layout.require(byteWidth(tile.element) == 1, concat("is for 8-bit scales, not ", longName(tile.element)));
  dealer.deal(0, inLane(31));
  dealer.deal(1, kColumnBytes - 1);
  dealer.deal(0, kColumnBytes);
  dealer.memory.copies = inLane(kTensorLanes - 1) & ~unionOf(dealer.memory.places);
  return 2 * kColumnBytes;
}

// The halves of a row lie in one thread, so that `split` can part them.
std::optional<Layout> withHalvesInRegisters(Layout layout, const Type& tile) {
  const auto half = static_cast<Index>(tile.shape[1] / 2);
  if (half == 0 || (!layout.registers.empty() && layout.registers.back() == half)) {
    return layout;
  }
  if (std::ranges::count(layout.threads(), half) == 0) {
    return std::nullopt;
  }
  const Index last = layout.registers.empty() ? layout.registers.emplace_back(0) : layout.registers.back();
  std::ranges::replace(layout.lanes, half, last);
  std::ranges::replace(layout.warps, half, last);
  layout.registers.back() = half;
  return layout;
}

}  // namespace

TensorLayout placeInColumns(py::Evaluator& ev, Value object, const Type& tile) {
  const bool isForScales = isLayout(ev, object, "TensorMemoryScalesLayout");
  if (!isForScales && !isLayout(ev, object, "TensorMemoryLayout")) {
    refuseIfLacking(ev, object);
    ev.fail(
        DiagnosticKind::Type,
        concat("tensor memory needs a TensorMemoryLayout or a TensorMemoryScalesLayout, not a ", py::typeName(object)));
  }
  const LayoutReader layout(ev, object);
  if (tile.rank() != 2 || bitWidth(tile.element) < 8 || bitWidth(tile.element) > 32) {
    ev.fail(tile.rank() != 2 ? DiagnosticKind::Shape : DiagnosticKind::Type,
            concat("tensor memory holds matrices of 8-bit to 32-bit elements, not ", print(tile)));
  }
  requirePowersOfTwo(ev, tile.shape);
  const Spread spread = layout.spread(tile.shape);
  const Type part = tile.withShape(spread.part);
  Dealer dealer(part.shape);
  if (!dealer.finish(isForScales ? dealScales(layout, part, dealer) : dealBlock(layout, part, dealer))) {
    ev.fail(DiagnosticKind::Limit,
            concat(print(part), " needs more than the ", kLaneBytes / kColumnBytes, " columns of tensor memory"));
  }
  return {spread.ofWhole(dealer.memory.places), dealer.memory.copies};
}

Value registerLayout(py::Evaluator& ev, const TensorLayout& memory, const Type& tile, int blockBits, int32_t warps,
                     std::string_view variant) {
  const bool splits = variant == "32x32b_splitn";
  const auto shape =
      std::ranges::find(thread::kTensorShapeNames, splits ? "32x32b" : variant) - thread::kTensorShapeNames.begin();
  if (shape == std::ssize(thread::kTensorShapeNames)) {
    ev.fail(DiagnosticKind::Value, concat("there is no instr_variant '", variant, "'"),
            "they are 32x32b, 32x32b_splitn, 16x32bx2, 16x64b, 16x128b and 16x256b");
  }
  if (warps < kTensorWarps || !std::has_single_bit(static_cast<uint32_t>(warps))) {
    ev.fail(DiagnosticKind::Value, concat("tensor memory is reached by 4, 8, 16 or 32 warps, not ", warps));
  }
  const Basis blocks = preimage(memory.places, bitsOf(((Index{1} << blockBits) - 1) * kInOtherBlock));
  const Basis own = bitsOf(allBits(tile.shape) & ~unionOf(blocks));
  Type part = tile;
  for (const int axis : {0, 1}) {
    part.shape[axis] >>= std::popcount(unionOf(blocks) & dimensionBits(tile.shape, axis));
  }
  std::optional<Layout> layout =
      layoutForAccess({SharedLayout{memory.places}.offsetsOf(own), memory.copies}, byteWidth(tile.element),
                      log2Floor(warps), static_cast<thread::TensorShape>(shape));
  layout = layout && splits ? withHalvesInRegisters(*layout, part) : layout;
  if (!layout) {
    ev.fail(DiagnosticKind::Value, concat(warps, " warps cannot reach this tensor memory of ", print(tile),
                                          " by the instr_variant '", variant, "'"));
  }
  const auto listed = [&](const Basis& bits) {
    return coordinatesOf(ev, SharedLayout{own}.offsetsOf(bits), tile.shape);
  };
  return makeLayout(ev, "DistributedLinearLayout",
                    {listed(layout->registers), listed(layout->lanes), listed(layout->warps),
                     coordinatesOf(ev, blocks, tile.shape), listOf(ev, tile.shape)});
}

}  // namespace tk::frontend::gluon
