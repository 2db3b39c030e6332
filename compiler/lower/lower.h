// From tile IR with layouts to optimised thread IR.
#pragma once

#include "compiler/ir/thread.h"
#include "compiler/passes/passes.h"

namespace tk {

/// The result may need more shared memory than the target has; the caller checks.
thread::Program lowerToThreads(const Compilation& compilation);

}  // namespace tk
