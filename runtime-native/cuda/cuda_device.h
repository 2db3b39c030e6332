// An NVIDIA GPU as a Device.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compiler/execute/device.h"

namespace tk {

struct CudaGpu {
  int32_t ordinal = 0;
  std::string model;
  int32_t capability = 0;  ///< 90 for 9.0.
  int32_t multiprocessors = 0;
  int32_t maxSharedBytes = 0;
  uint64_t memoryBytes = 0;
};

/// Throws an Unavailable error when there is no driver or no GPU.
std::vector<CudaGpu> listCudaGpus();

/// Compiles for `target`, which the GPU must be able to run, or for the nearest target when that is null.
/// Its kernels are GpuKernels.
std::unique_ptr<Device> makeCudaDevice(int32_t ordinal, const Target* target);

}  // namespace tk
