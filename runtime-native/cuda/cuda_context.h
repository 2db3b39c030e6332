// Owners of the driver's handles.
#pragma once

#include <algorithm>
#include <memory>
#include <string_view>

#include "compiler/support/text.h"
#include "runtime-native/cuda/cuda_device.h"
#include "runtime-native/cuda/driver_api.h"

namespace tk {

/// A GPU's primary context, the one that other libraries in the process also use.
class CudaContext {
 public:
  explicit CudaContext(CudaGpu gpu) : driver_(CudaDriver::get()), gpu_(std::move(gpu)) {
    driver_.check(driver_.deviceGet(&device_, gpu_.ordinal), "open the GPU");
    driver_.check(driver_.primaryCtxRetain(&context_, device_), "open the GPU");
  }
  CudaContext(const CudaContext&) = delete;
  CudaContext& operator=(const CudaContext&) = delete;
  ~CudaContext() { driver_.primaryCtxRelease(device_); }

  const CudaGpu& gpu() const { return gpu_; }
  /// The driver, with this context current: two GPUs may be open at once. A failure shows in the call that follows.
  const CudaDriver& enter() const {
    driver_.ctxSetCurrent(context_);
    return driver_;
  }

 private:
  const CudaDriver& driver_;
  CudaGpu gpu_;
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
};

/// One allocation of exactly its size, so that compute-sanitizer sees an access just past the end.
class CudaMemory {
 public:
  CudaMemory(const CudaContext& context, uint64_t bytes, std::string_view label) : context_(context) {
    const CudaDriver& driver = context.enter();
    // The driver refuses a size of zero.
    driver.check(driver.memAlloc(&address_, std::max<uint64_t>(bytes, 1)),
                 concat("allocate ", bytes, " bytes on the GPU for ", label));
  }
  CudaMemory(const CudaMemory&) = delete;
  CudaMemory& operator=(const CudaMemory&) = delete;
  ~CudaMemory() { context_.enter().memFree(address_); }

  CUdeviceptr address() const { return address_; }

 private:
  const CudaContext& context_;
  CUdeviceptr address_ = 0;
};

class CudaEvent {
 public:
  explicit CudaEvent(const CudaContext& context) : driver_(context.enter()) {
    driver_.check(driver_.eventCreate(&event_, CU_EVENT_DEFAULT), "create an event");
  }
  CudaEvent(const CudaEvent&) = delete;
  CudaEvent& operator=(const CudaEvent&) = delete;
  ~CudaEvent() { driver_.eventDestroy(event_); }

  CUevent get() const { return event_; }

 private:
  const CudaDriver& driver_;
  CUevent event_ = nullptr;
};

}  // namespace tk
