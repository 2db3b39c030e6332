// A Gluon program whose layouts have a `cga_layout` runs as several thread blocks, each with its part of every tile.
//
// A ConvertLayout between blocks gets `dims`: for each bit of its result's index, and then of the block's number, what
// that adds to the index in the operand. Multiples of kInOtherBlock number the block that has it.
#pragma once

#include "compiler/transforms/passes.h"

namespace tk {

void forEachOpOfPartitions(Compilation& first, const std::function<void(tile::Op&)>& visit);

/// Before layouts are assigned: counts the blocks as further warps.
void countBlocks(Compilation& compilation);
/// Afterwards: leaves each tile only one block's part.
void splitOverBlocks(Compilation& compilation);

}  // namespace tk
