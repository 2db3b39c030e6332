// Where MFMA and WMMA keep each element, as AMD's Matrix Instruction Calculator states it.
// The simulator uses this and never the Fragment tables that lowering uses, so that each checks the other.
#pragma once

#include <optional>

#include "compiler/targets/matrix_placement.h"
#include "compiler/targets/target.h"

namespace tk::amd {

/// Nothing when the chip has no such instruction. Thread IR's b is the hardware's A, transposed, and so on.
std::optional<MatrixPlacement> matrixPlacement(const Target& target, const MatrixInstruction& instruction);

}  // namespace tk::amd
