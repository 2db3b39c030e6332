// The thread blocks of a Gluon program form a cluster if one reaches into another, or waits for it.
#pragma once

#include "compiler/transforms/passes.h"

namespace tk {

/// For all partitions together, after `splitOverBlocks`. Sets `schedule.cluster` if the program needs one.
void formCluster(Compilation& compilation);

}  // namespace tk
