// Layouts for dots that are summed in tensor memory, which has 128 lanes of 32-bit columns. Each warp of a group of
// four reaches a quarter of the lanes, and each of its threads one lane.
#pragma once

#include <algorithm>

#include "compiler/layout/standard_layouts.h"

namespace tk {

inline constexpr int32_t kTensorLanes = 128;
inline constexpr int32_t kTensorWarps = 4;
inline constexpr int32_t kTensorDepthBytes = 32;  ///< Of the elements along k in one instruction.
inline constexpr int32_t kScalesPerColumn = 4;
inline constexpr int32_t kMostColumnsOfProduct = 256;
inline constexpr int kTensorLaneShift = 16;  ///< An address has its lane above its column.

/// What a program that needs this many must ask for.
inline int32_t allocatedColumns(int32_t needed) {
  return static_cast<int32_t>(std::bit_ceil<uint32_t>(std::max(needed, 32)));
}

/// Row i of the sums lies in lane i % 128, and each 128 rows follow the last along the columns. Groups of warps share
/// out whole ranges of columns. `a` and `b` are unused. `blocks` is how many scales there are along K, or 0.
DotLayouts tensorMemoryLayouts(DotShape shape, int32_t blocks, ThreadCounts counts);

/// Of a channel's sums, one instruction moves this many. It must fit the registers that every role starts with.
inline constexpr int32_t kSumsInRun = 32;
/// The same rows and columns, but the groups of warps take turns, each with one run. A thread then holds its part of
/// both halves of a row, so an epilogue can split the tile without moving it.
Layout sumChannelLayout(const tile::Shape& shape, ThreadCounts counts);

/// Every quarter has all the scales: those of line i lie in lane i % 32 and column i / 32, four along K in a word.
inline int32_t scaleColumns(int32_t lines, int32_t blocks) {
  return lines / 32 * ((blocks + kScalesPerColumn - 1) / kScalesPerColumn);
}

}  // namespace tk
