// What a native runtime can measure about a launch. The core only carries these figures into its reports.
#pragma once

#include <cstdint>
#include <string>

namespace tk {

struct MemoryRange {
  uint64_t address = 0;
  uint64_t bytes = 0;
};

struct KernelResources {
  std::string assembler;   ///< "ptxas 13.0.88" or "driver JIT 13.0"
  int32_t registers = 0;   ///< For each thread.
  int32_t spillBytes = 0;  ///< Local memory for each thread: spilled registers and stack.
  int32_t sharedBytes = 0;
  int32_t threads = 0;
};

struct Timing {
  double medianMs = 0;
  double minMs = 0;
  double maxMs = 0;
  int32_t repeats = 0;
  bool deviceEvents = false;  ///< Measured on the GPU with a cold L2, as against the host's clock.
};

}  // namespace tk
