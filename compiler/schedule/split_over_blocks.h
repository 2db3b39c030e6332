// A Gluon program whose layouts have a `cga_layout` runs as several thread blocks, each with its part of every tile.
// Only TMA and the tensor cores move elements between them; anything else that would is an error.
#pragma once

#include "compiler/transforms/passes.h"

namespace tk {

/// Before layouts are assigned: counts the blocks as further warps.
void countBlocks(Compilation& compilation);
/// Afterwards: leaves each tile only one block's part.
void splitOverBlocks(Compilation& compilation);

}  // namespace tk
