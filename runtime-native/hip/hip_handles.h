// Owners of the HIP runtime's handles.
#pragma once

#include <algorithm>
#include <bit>
#include <string_view>

#include "compiler/support/text.h"
#include "runtime-native/hip/hip_device.h"
#include "runtime-native/hip/runtime_api.h"

namespace tk {

/// The runtime, with this GPU current: two may be open at once. A failure shows in the call that follows.
inline const HipRuntime& enter(const HipGpu& gpu) {
  const HipRuntime& runtime = HipRuntime::get();
  runtime.setDevice(gpu.ordinal);
  return runtime;
}

inline void* devicePointer(uint64_t address) { return std::bit_cast<void*>(address); }

class HipMemory {
 public:
  HipMemory(const HipGpu& gpu, uint64_t bytes, std::string_view label) : runtime_(enter(gpu)) {
    // A size of zero would give a null pointer.
    runtime_.check(runtime_.malloc(&pointer_, std::max<uint64_t>(bytes, 1)),
                   concat("allocate ", bytes, " bytes on the GPU for ", label));
  }
  HipMemory(const HipMemory&) = delete;
  HipMemory& operator=(const HipMemory&) = delete;
  ~HipMemory() { runtime_.free(pointer_); }

  void* get() const { return pointer_; }

 private:
  const HipRuntime& runtime_;
  void* pointer_ = nullptr;
};

class HipEvent {
 public:
  explicit HipEvent(const HipGpu& gpu) : runtime_(enter(gpu)) {
    runtime_.check(runtime_.eventCreate(&event_), "create an event");
  }
  HipEvent(const HipEvent&) = delete;
  HipEvent& operator=(const HipEvent&) = delete;
  ~HipEvent() { runtime_.eventDestroy(event_); }

  HipEventHandle get() const { return event_; }

 private:
  const HipRuntime& runtime_;
  HipEventHandle event_ = nullptr;
};

}  // namespace tk
