// Watching a simulated program's accesses to memory.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "compiler/ir/thread.h"

namespace tk::execute {

/// What one instruction of one warp is about to touch in one space. An asynchronous copy makes two of these.
/// A label makes one without lanes, so that each turn of a loop shows as a step back.
struct ObservedAccess {
  uint32_t position = 0;  ///< Of the instruction.
  int warp = 0;
  thread::Space space = thread::Space::Global;
  bool writes = false;
  uint32_t bytes = 0;               ///< At each address.
  uint64_t lanes = 0;               ///< Bit i is set when `addresses[i]` counts. None may be.
  std::span<const Bits> addresses;  ///< Shared ones count from the start of the program's shared memory.
  /// The hardware finds the addresses from a descriptor, so they belong to no lane.
  bool described = false;
};

using AccessObserver = std::function<void(const ObservedAccess& access)>;

}  // namespace tk::execute
