// The scalar optimisations that need the whole program. The builder does the others.
#pragma once

#include "compiler/ir/thread.h"

namespace tk::thread {

void removeDeadInstructions(Program& program);

/// Moves each read of shared memory down to its first use, so that a dot's operands are not all live at once.
void sinkSharedLoads(Program& program);
/// Moves integer arithmetic on no loaded data down to its first use, so that a tile's addresses do not all take
/// registers at once.
void sinkIndexArithmetic(Program& program);
/// After a read of tensor memory, does the same for read-only loads, their addresses and the work on them. A thread
/// holds a whole row of sums there, so a bias or a scale for each column would double its registers.
void sinkLoadsBesideSums(Program& program);

/// Turns `t = f(x); x = t` into `x = f(x)`.
void updateInPlace(Program& program);

/// Starts a warpgroup MMA before all of its register operand has been made.
void overlapWgmmaOperands(Program& program);

/// Waits for group matrix instructions as late as possible.
void placeWgmmaWaits(Program& program);

}  // namespace tk::thread
