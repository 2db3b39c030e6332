// Starts the longest programs first, where a loop's length grows or shrinks with the program's number, as in causal
// attention. A GPU starts thread blocks in order, and a long one that starts last keeps all the others waiting.
//
//   by head, then by row:   0 1 2 3  0 1 2 3  0 1 2 3  0 1 2 3    =>    3 3 2 2 1 1 0 0  3 3 2 2 1 1 0 0
//
// Only a few heads are mixed at a time, so that their keys stay in the L2 cache.
#pragma once

#include <optional>

#include "compiler/ir/editing.h"

namespace tk {

/// In a grid, so that floats can divide their numbers.
inline constexpr int32_t kMostBalancedPrograms = 1 << 20;

struct Imbalance {
  int32_t axis;  ///< Of the grid.
  bool grows;
};

/// A guess: any order is correct. Nothing if the programs seem alike, or if their order may matter.
std::optional<Imbalance> findImbalance(const tile::Function& function);

/// Mixes about `together` programs at a time. The grid must hold at most kMostBalancedPrograms.
void balancePrograms(tile::Function& function, Imbalance imbalance, int32_t together);

}  // namespace tk
