// Places a barrier wherever a thread could touch memory that another thread is still using, and nowhere else.
#pragma once

#include <vector>

#include "compiler/ir/thread.h"

namespace tk {

/// The accesses of one operation. In shared memory the range is in bytes; in global memory it is in parameters, each
/// standing for all that is reached through it.
struct MemoryUse {
  thread::Space space = thread::Space::Shared;
  int32_t begin = 0;
  int32_t end = 0;
  bool writes = false;
  /// Uses with the same family need no barrier between them.
  int32_t family = -1;
  /// Uses with the same twin have each thread touch the same addresses, which no other thread touches. That holds
  /// within one iteration of a loop.
  int32_t twin = -1;
};

/// Replaces the program's Access instructions, which index `uses`.
void placeBarriers(thread::Program& program, const std::vector<MemoryUse>& uses);

}  // namespace tk
