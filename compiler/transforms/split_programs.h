// Runs one program as several thread blocks, each with some of the rows or columns of its tiles:
//
//   n = id * 128 + arange(128)                  n = id // 4 * 128 + id % 4 * 32 + arange(32)
//   for k: acc += dot(a[k], b[k, n])      =>    for k: acc += dot(a[k], b[k, n])
//   c[n] = acc                                  c[n] = acc
//
// A grid with fewer programs than the GPU has multiprocessors leaves some idle. Nothing is summed across the parts, so
// they need no workspace and never wait for each other. What does not have the dimension, each part works out again.
#pragma once

#include <optional>

#include "compiler/analysis/launch_knowledge.h"
#include "compiler/ir/editing.h"

namespace tk {

/// The ways in which something is needed: bit 0 for whole, and bit 1 + i for cut along dimension i.
using Cuts = uint32_t;

struct SplitPlan {
  std::vector<Cuts> ops;           ///< By operation, other than control flow.
  tile::ValueTable<Cuts> carried;  ///< By result of control flow.
  int32_t mostParts = 0;           ///< That the tiles have room for.
  int32_t mostUsefulParts = 0;     ///< That leave whole sectors and matrix fragments.

  /// The dimension along which a store or an atomic is cut. Nothing if it is left whole, to the first part.
  std::optional<int> cutOf(tile::OpId write) const;
};

/// Cuts dimension `axis` of the largest tile that the kernel stores. Nothing if the parts would depend on each other.
std::optional<SplitPlan> planSplit(const tile::Function& function, LaunchKnowledge& launch, int32_t axis);

/// The grid becomes `parts` times as long along its first axis. `parts` is a power of two.
void splitPrograms(tile::Function& function, const SplitPlan& plan, int32_t parts);

/// The grid stays, and each program does only what the first of those parts would.
void keepFirstPart(tile::Function& function, const SplitPlan& plan, int32_t parts);

}  // namespace tk
