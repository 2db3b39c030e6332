// For a target that has one counter of unfinished accesses, as AMD's vmcnt, and no groups.
#pragma once

#include "compiler/ir/thread.h"

namespace tk::thread {

/// Makes each CopyWait count copies and not groups: the fewest that those groups can hold, on any path to it.
void countCopiesInWaits(Program& program, int32_t mostCounted);

}  // namespace tk::thread
