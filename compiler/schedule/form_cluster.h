// The thread blocks of a Gluon program form a cluster if one reaches into another, or waits for it.
#pragma once

#include "compiler/transforms/passes.h"

namespace tk {

/// After `splitOverBlocks`. Leaves a ClusterBarrier in exactly the programs that need a cluster.
void formCluster(Compilation& compilation);

}  // namespace tk
