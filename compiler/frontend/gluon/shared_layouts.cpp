// From Gluon's layouts of shared memory to ours.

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

constexpr int64_t kPatternRows = 8;

/// Of a linear map of as many bits as it has. Nothing unless there is one.
std::optional<Basis> invert(Basis images) {
  Basis inputs = bitsOf((Index{1} << images.size()) - 1);
  for (size_t bit = 0; bit < images.size(); ++bit) {
    size_t pivot = bit;
    while (pivot < images.size() && (images[pivot] >> bit & 1) == 0) {
      ++pivot;
    }
    if (pivot == images.size() || images[pivot] >> images.size() != 0) {
      return std::nullopt;
    }
    std::swap(images[bit], images[pivot]);
    std::swap(inputs[bit], inputs[pivot]);
    for (size_t other = 0; other < images.size(); ++other) {
      if (other != bit && (images[other] >> bit & 1) != 0) {
        images[other] ^= images[bit];
        inputs[other] ^= inputs[bit];
      }
    }
  }
  return inputs;
}

// A row's runs of `vec` are permuted by its phase.
SharedLayout swizzled(const LayoutReader& layout, const Shape& shape) {
  const Integers order = layout.order(shape.size());
  const Basis numbers = {static_cast<Index>(layout.integer("vec")), static_cast<Index>(layout.integer("per_phase")),
                         static_cast<Index>(layout.integer("max_phase"))};
  layout.require(std::ranges::all_of(numbers, std::has_single_bit<Index>),
                 "needs powers of two for vec, per_phase and max_phase");
  Basis bits;
  std::ranges::for_each(order, [&](int32_t axis) { bits = concatenate(bits, bitsOf(dimensionBits(shape, axis))); });
  SharedLayout placed = {inverse(bits)};
  Index row = 1;
  for (const Index bit : order.size() > 1 ? bitsOf(dimensionBits(shape, order[1])) : Basis()) {
    placed.offsets[log2Floor(bit)] ^= numbers[0] * (row / numbers[1] % numbers[2]) % shape[order[0]];
    row *= 2;
  }
  return placed;
}

// TMA's boxes, one after another.
SharedLayout boxed(const LayoutReader& layout, const Shape& shape) {
  const int32_t width = layout.integer("swizzle_byte_width");
  const int32_t size = layout.integer("element_bitwidth") / 8;
  const bool isTransposed = py::toBool(layout.ev, layout.field("transposed"));
  layout.require(width == 0 || width == 32 || width == 64 || width == 128,
                 "needs a swizzle_byte_width of 0, 32, 64 or 128");
  layout.require(size == 1 || size == 2 || size == 4 || size == 8, "needs an element_bitwidth of 8, 16, 32 or 64");
  if (isTransposed && shape.size() > 2) {
    layout.ev.fail(DiagnosticKind::Unsupported,
                   "Tilekern lacks an NVMMASharedLayout that is transposed beyond two dimensions");
  }
  const Shape stored = isTransposed ? Shape(shape.rbegin(), shape.rend()) : shape;
  const Shape box = boxOfBlock(stored, size, width);
  if (width > 0 && (stored.back() < box.back() || tile::elementCount(box) < kPatternRows * box.back())) {
    layout.require(false, concat("needs at least 8 rows of ", width, " bytes, and the tile is ", tile::print(shape)));
  }
  Basis bits;
  for (size_t i = box.size(); i-- > 0;) {
    Basis along = bitsOf(dimensionBits(shape, static_cast<int>(isTransposed ? box.size() - 1 - i : i)));
    along.resize(log2Floor(box[i]));
    bits = concatenate(std::move(bits), along);
  }
  for (size_t i = 0; i < shape.size(); ++i) {
    const size_t axis = width == 0 ? shape.size() - 1 - i : i;
    bits = concatenate(bits, bitsOf(dimensionBits(shape, static_cast<int>(axis)) & ~unionOf(bits)));
  }
  SharedLayout placed = {inverse(bits)};
  std::ranges::for_each(placed.offsets, [&](Index& offset) { offset = swizzleByte(offset * size, width) / size; });
  return placed;
}

// As a tile whose rows are twice as long, of which each second 8 bytes hold nothing.
SharedLayout paddedPairs(const LayoutReader& layout, Shape shape) {
  const int axis = py::toBool(layout.ev, layout.field("transposed")) ? 0 : static_cast<int>(shape.size()) - 1;
  layout.require(layout.integer("element_bitwidth") == 8 && shape[axis] >= 1 << kFp4PaddingBit,
                 "is fp4_padded, and so needs rows of at least 8 elements of 8 bits");
  shape[axis] *= 2;
  SharedLayout placed = boxed(layout, shape);
  placed.offsets.erase(placed.offsets.begin() + std::countr_zero(dimensionBits(shape, axis)) + kFp4PaddingBit);
  return placed;
}

SharedLayout linear(const LayoutReader& layout, const Shape& shape) {
  Basis indices;
  bool fits = true;
  for (const Integers& basis : layout.bases("offset_bases", shape.size())) {
    Index& index = indices.emplace_back();
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      fits = fits && basis[axis] < shape[axis];
      index = (index * shape[axis]) + basis[axis];
    }
  }
  fits = fits && std::ssize(indices) == std::popcount(allBits(shape));
  std::optional<Basis> offsets = fits ? invert(indices) : std::nullopt;
  layout.require(offsets.has_value(),
                 concat("needs offset_bases that reach each element of ", tile::print(shape), " once"));
  SharedLayout placed = {std::move(offsets).value_or(Basis())};
  if (layout.is("PaddedSharedLayout")) {
    layout.require(std::ranges::all_of(indices, std::has_single_bit<Index>), "cannot swizzle too");
    for (const Integers& pair : layout.bases("interval_padding_pairs", 2)) {
      const SharedLayout::Padding gap = {static_cast<Index>(pair[0]), static_cast<Index>(pair[1])};
      layout.require(
          std::has_single_bit(gap.interval) && std::has_single_bit(gap.elements) && gap.elements / gap.interval <= 16,
          "needs intervals and paddings that are powers of two, each padding at most 16 times its interval");
      placed.paddings.push_back(gap);
    }
  }
  return placed;
}

}  // namespace

int sharedRank(py::Evaluator& ev, Value layout) {
  if (!isLayout(ev, layout, "SharedLayout")) {
    refuseIfLacking(ev, layout);
    ev.fail(DiagnosticKind::Type, concat("shared memory needs a shared layout, such as a SwizzledSharedLayout, not a ",
                                         py::typeName(layout)));
  }
  return LayoutReader(ev, layout).integer("rank");
}

SharedLayout placeInShared(py::Evaluator& ev, Value object, const Shape& shape) {
  const int rank = sharedRank(ev, object);
  const LayoutReader layout(ev, object);
  layout.require(rank == std::ssize(shape) && rank > 0,
                 concat("has ", rank, " dimensions, which does not fit ", tile::print(shape)));
  requirePowersOfTwo(ev, shape);
  if (layout.is("SwizzledSharedLayout") && tile::elementCount(shape) == 1) {
    return swizzled(layout, shape);  // Triton 3.6 takes any `cga_layout` for an mbarrier.
  }
  const Spread spread = layout.spread(shape);
  const SharedLayout part = layout.is("SwizzledSharedLayout")            ? swizzled(layout, spread.part)
                            : !layout.is("NVMMASharedLayout")            ? linear(layout, spread.part)
                            : py::toBool(ev, layout.field("fp4_padded")) ? paddedPairs(layout, spread.part)
                                                                         : boxed(layout, spread.part);
  SharedLayout whole = part;
  whole.offsets = spread.ofWhole(part.offsets);
  return whole;
}

Value linearLayout(py::Evaluator& ev, const SharedLayout& layout, const Shape& shape) {
  const std::optional<Basis> indices = layout.paddings.empty() ? invert(layout.offsets) : std::nullopt;
  return indices ? makeLayout(ev, "SharedLinearLayout", {coordinatesOf(ev, *indices, shape)}) : Value();
}

}  // namespace tk::frontend::gluon
