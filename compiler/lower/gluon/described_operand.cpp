#include "compiler/lower/gluon/described_operand.h"

#include <algorithm>
#include <utility>

#include "compiler/layout/stated_layout.h"
#include "compiler/lower/gluon/gluon.h"

namespace tk::lower {
namespace {

constexpr size_t kCoreBits = 3;  // A swizzle's pattern has eight lines.

// Whether these offsets are `first`, twice that, and so on.
bool doubles(std::span<const Index> offsets, Index first) {
  return std::ranges::all_of(offsets, [&](Index offset) { return offset == std::exchange(first, 2 * first); });
}

// `along` and `across` are the byte offsets of one instruction's bits, in the adjacent dimension and in the other.
bool findSteps(Description& found, std::span<const Index> along, std::span<const Index> across, int size) {
  const size_t inLine = std::min<size_t>(along.size(), log2Floor(found.widthBytes / size));
  const std::span<const Index> panels = along.subspan(inLine);
  const std::span<const Index> patterns = across.subspan(kCoreBits);
  found.leading = panels.empty() ? 0 : panels[0];
  found.stride = patterns.empty() ? 0 : patterns[0];
  const bool fits = doubles(along.first(inLine), size) && doubles(across.first(kCoreBits), found.widthBytes) &&
                    doubles(panels, found.leading) && doubles(patterns, found.stride);
  if (found.linesAreAdjacent && found.widthBytes == kVectorBytes) {
    std::swap(found.leading, found.stride);
  }
  return fits;
}

}  // namespace

std::optional<Description> describeOperand(const SharedLayout& shared, int elementBytes, const Basis& depthBits,
                                           const Basis& lineBits) {
  for (int32_t width = 8 * kVectorBytes; width >= kVectorBytes && shared.paddings.empty(); width /= 2) {
    Description found = {width, applyBasis(shared.offsets, lineBits[0]) == 1};
    for (const Index offset : shared.offsets) {
      found.plain.offsets.push_back(swizzleByte(offset * elementBytes, width));
    }
    found.plain.origin = swizzleByte(shared.origin * elementBytes, width);
    Basis depth = found.plain.offsetsOf(depthBits);
    const Basis line = found.plain.offsetsOf(lineBits);
    const Index used = unionOf(found.plain.offsets);
    std::ranges::replace(depth, 0, ~used & Index{1} << kFp4PaddingBit);
    const bool adds =
        std::ranges::all_of(found.plain.offsets, [](Index offset) { return std::has_single_bit(offset); }) &&
        (found.plain.origin & used) == 0 && found.plain.origin % kVectorBytes == 0;
    if (adds && (found.linesAreAdjacent
                     ? elementBytes << line.size() >= kVectorBytes && findSteps(found, line, depth, elementBytes)
                     : findSteps(found, depth, line, elementBytes))) {
      return found;
    }
  }
  return std::nullopt;
}

Basis firstBits(const tile::Shape& shape, int axis, int32_t length) {
  Basis bits = bitsOf(dimensionBits(shape, axis));
  bits.resize(log2Floor(length));
  return bits;
}

DescribedOperand::DescribedOperand(Lowering& lowering, tile::ValueId view, Description description, Bits fields,
                                   Reg own)
    : builder_(lowering.builder), description_(std::move(description)), fields_(fields) {
  const Reg base = accessView(lowering, view, {.isWaitedFor = true});
  start_ = inDescriptorUnits(builder_, builder_.binary(ScalarOp::Add, base, own));
}

Reg DescribedOperand::descriptor(Index corner) const {
  const Index offset = applyBasis(description_.plain.offsets, corner) + description_.plain.origin;
  return makeMatrixDescriptor(builder_, start_, fields_ + (offset >> kDescriptorUnitBits));
}

}  // namespace tk::lower
