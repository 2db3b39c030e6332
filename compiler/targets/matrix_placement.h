// Where a matrix instruction keeps each element, in the form that the simulator reads.
#pragma once

#include <cstdint>
#include <vector>

namespace tk {

/// For element i of lane l, entry i * warpSize + l is its row-major position in the matrix.
struct MatrixPlacement {
  std::vector<uint16_t> a;
  std::vector<uint16_t> b;
  std::vector<uint16_t> c;
};

}  // namespace tk
