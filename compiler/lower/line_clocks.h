// Timestamps in a finished program, which say how long its warps spend on each source line.
//
// Where the line changes, a warp reads the clock and adds the time since the last reading to the line that has ended.
// Lane i keeps the total of line i, so 32 lines cost a few registers and no memory traffic:
//
//     now = clock;  total += current == lane ? now - last : 0;  last = now;  current = NEXT LINE
//
// When the warp ends, each lane adds its total to a table in global memory.
#pragma once

#include <span>
#include <vector>

#include "compiler/ir/thread.h"

namespace tk::thread {

class LineClocks {
 public:
  LineClocks(const Program& program, int32_t warpSize);

  /// The lines that have a total.
  const std::vector<Loc>& lines() const { return lines_; }
  /// The length of the table, whose entries have 64 bits and start as zeros.
  size_t tableEntries() const;
  /// The ticks that all warps of one of `partitionsOf(program)` have spent on `lines()[line]`.
  uint64_t ticks(std::span<const uint64_t> table, size_t partition, size_t line) const;

  /// `program` is the one that this was made for, and `table` an address.
  void addTo(Program& program, uint64_t table) const;

 private:
  /// A reading of the clock before the instruction at `position`, which starts `line`.
  struct Stamp {
    size_t position;
    size_t line;
  };

  size_t numberOf(Loc loc);
  /// How many totals each lane keeps.
  size_t totalsInLane() const { return (lines_.size() + warpSize_ - 1) / warpSize_; }

  size_t warpSize_;
  std::vector<Partition> partitions_;
  std::vector<Loc> lines_;
  std::vector<Stamp> stamps_;
};

}  // namespace tk::thread
