// An AMD GPU as a Device.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "compiler/execute/device.h"

namespace tk {

struct HipGpu {
  int32_t ordinal = 0;
  std::string model;
  std::string chip;                ///< "gfx1101"
  const Target* target = nullptr;  ///< The one with the chip's instruction set, if there is one.
  int32_t multiprocessors = 0;
  int32_t maxSharedBytes = 0;
  uint64_t memoryBytes = 0;
};

/// Throws an Unavailable error when there is no runtime or no GPU.
std::vector<HipGpu> listHipGpus();

/// `target` must be null or the GPU's own. Its kernels are GpuKernels.
std::unique_ptr<Device> makeHipDevice(int32_t ordinal, const Target* target);

}  // namespace tk
