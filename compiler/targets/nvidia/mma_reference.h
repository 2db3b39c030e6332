// Where mma.sync keeps each element, as the PTX ISA states it ("Matrix Fragments for mma").
// The simulator uses this and never the Fragment tables that lowering uses, so that each checks the other.
#pragma once

#include <optional>

#include "compiler/targets/matrix_placement.h"
#include "compiler/targets/target.h"

namespace tk {

/// Nothing when PTX has no such instruction.
std::optional<MatrixPlacement> mmaPlacement(const MatrixInstruction& instruction);

}  // namespace tk
