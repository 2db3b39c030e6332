// The layouts that a Gluon kernel states, as attributes of tile operations.
//
// `Op::layout` is the layout of an element-wise operation, a dot or a read of shared memory's result, and of any other
// operation's operands. A pass may drop it: that can cost a conversion, but changes no value.
//
// Where a program is spread over several thread blocks, the bits of a block's number follow a -1. Until
// `splitOverBlocks`, they count as the highest bits of a warp's number.
#pragma once

#include <optional>

#include "compiler/layout/layout.h"

namespace tk {

/// The last `blockBits` of its warps number the thread blocks.
void stateLayout(tile::Op& op, const Layout& layout, int blockBits);
int statedBlockBits(const tile::Op& op);
/// Nothing unless the operation states one that fits the shape and the threads.
std::optional<Layout> statedLayout(const tile::Op& op, const tile::Shape& shape, ThreadCounts counts);

inline constexpr int kMostBlockBits = 4;

/// In a SharedLayout, the offset of bit n of a thread block's number is this shifted by n.
inline constexpr Index kInOtherBlock = Index{1} << 24;

/// Where pairs of e2m1 are padded, each 8 bytes come before 8 that hold nothing, so no offset has this bit.
inline constexpr int kFp4PaddingBit = 3;

/// Of a View.
void stateLayout(tile::Op& view, const SharedLayout& layout);
SharedLayout viewLayout(const tile::Op& view, const tile::Shape& shape);

/// Where the hardware's swizzle of this width (16 or less for none) puts a byte. It is its own inverse.
constexpr Index swizzleByte(Index offset, int32_t widthBytes) {
  return widthBytes <= kVectorBytes ? offset : offset ^ ((offset >> 3) & static_cast<Index>(widthBytes - kVectorBytes));
}

/// The lengths of one TMA copy of a block.
tile::Shape boxOfBlock(tile::Shape block, int elementBytes, int32_t swizzleBytes);

}  // namespace tk
