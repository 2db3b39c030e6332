// How a launcher starts a kernel that loops over its programs.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "compiler/ir/dtype.h"

namespace tk {

/// Changes `grid` to the one to start, where the GPU runs `room` programs at once; 0 leaves it. Returns the arguments
/// followed by four more, each an I32: how many numbers the programs along x share out, and the grid as it was. Tensor
/// maps may depend on those too.
inline std::vector<Bits> foldGrid(std::array<uint32_t, 3>& grid, std::span<const Bits> arguments, uint64_t room) {
  const uint64_t count = uint64_t{grid[0]} * grid[1] * grid[2];
  const bool folds = room > 0 && count > 0 && count + room <= INT32_MAX;
  std::vector<Bits> extended(arguments.begin(), arguments.end());
  extended.insert(extended.end(), {folds ? count : grid[0], grid[0], grid[1], grid[2]});
  if (folds) {
    // The fewest programs that finish as soon: they leave more power and cache to each other.
    const uint64_t turns = (count + room - 1) / room;
    grid = {static_cast<uint32_t>((count + turns - 1) / turns), 1, 1};
  }
  return extended;
}

}  // namespace tk
