// How a launcher starts a kernel that loops over its programs.
#pragma once

#include <array>
#include <cstdint>

#include "compiler/ir/dtype.h"

namespace tk {

struct FoldedGrid {
  /// `room` is how many programs the GPU runs at once; 0 folds nothing.
  FoldedGrid(std::array<uint32_t, 3> grid, uint64_t room)
      : started(grid), arguments{grid[0], grid[0], grid[1], grid[2]} {
    const uint64_t count = uint64_t{grid[0]} * grid[1] * grid[2];
    if (room > 0 && count > 0 && count <= INT32_MAX) {
      // The fewest programs that finish as soon: they leave more power and cache to each other.
      const uint64_t turns = (count + room - 1) / room;
      started = {static_cast<uint32_t>((count + turns - 1) / turns), 1, 1};
      arguments[0] = count;
    }
  }

  std::array<uint32_t, 3> started;
  /// I32 parameters after the kernel's own: how many numbers the programs along x share out, and the grid.
  std::array<Bits, 4> arguments;
};

}  // namespace tk
