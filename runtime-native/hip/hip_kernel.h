// Compiling, linking, launching and timing one kernel on an AMD GPU.
#pragma once

#include "runtime-native/gpu_kernel.h"
#include "runtime-native/hip/hip_device.h"

namespace tk {

/// `gpu` must outlive the result.
std::unique_ptr<GpuKernel> loadHipKernel(const HipGpu& gpu, const CompiledKernel& compiled, KernelOrigin origin,
                                         const Sources& sources);

}  // namespace tk
