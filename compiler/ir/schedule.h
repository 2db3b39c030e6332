// How a kernel's work is laid on the GPU, apart from what it computes. See docs/scheduling.md.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace tk {

struct Schedule {
  static constexpr int32_t kOpen = -1;
  static constexpr int32_t kMostParts = 32;

  int32_t warps = kOpen;       ///< Those that hold the tiles.
  int32_t stages = kOpen;      ///< Of the deepest pipeline.
  int32_t merge = kOpen;       ///< How many neighbouring programs one thread block runs.
  int32_t split = kOpen;       ///< How many thread blocks run one program.
  int32_t axis = kOpen;        ///< Of the grid, for a merge. Of the largest stored tile, for a split.
  int32_t splitK = kOpen;      ///< How many thread blocks share out the iterations of a program's loops.
  int32_t cluster = kOpen;     ///< 1 if those may form a cluster.
  int32_t unroll = kOpen;      ///< How many iterations of a loop without dots start their loads together.
  int32_t prefetch = kOpen;    ///< 1 if a loop's loads into registers start one iteration early.
  int32_t overlap = kOpen;     ///< 1 if a loop's dots may change their order, and move into the next iteration.
  int32_t balance = kOpen;     ///< 1 if the longest programs start first.
  int32_t resident = kOpen;    ///< How many blocks the assembler should fit on a multiprocessor; 0 leaves that to it.
  int32_t producer = kOpen;    ///< 1 if further warps do the loading.
  int32_t persistent = kOpen;  ///< 1 if a few blocks share out the grid's programs.

  /// Reads what `print` gives, in any order. A choice that is left out stays open. Throws a Value error.
  static Schedule parse(std::string_view text);
  /// "warps=8 merge=16 axis=0", without the open choices.
  std::string print() const;
  /// Takes `other`'s choices where this one's are open.
  Schedule orElse(const Schedule& other) const;

  /// How many thread blocks run one program.
  int32_t parts() const { return std::max(split, 1) * std::max(splitK, 1); }

  bool operator==(const Schedule&) const = default;
};

}  // namespace tk
