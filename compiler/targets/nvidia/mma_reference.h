// Where mma.sync keeps each element, as the PTX ISA states it ("Matrix Fragments for mma").
// The simulator uses this and never the Fragment tables that lowering uses, so that each checks the other.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/targets/target.h"

namespace tk {

/// For element i of lane l, entry i * warpSize + l is its row-major position in the matrix.
struct MatrixPlacement {
  std::vector<uint16_t> a;
  std::vector<uint16_t> b;
  std::vector<uint16_t> c;
};

/// Nothing when PTX has no such instruction.
std::optional<MatrixPlacement> mmaPlacement(const MatrixInstruction& instruction);

}  // namespace tk
