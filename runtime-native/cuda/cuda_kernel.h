// Compiling, assembling, launching and timing one kernel on an NVIDIA GPU.
#pragma once

#include "runtime-native/cuda/cuda_context.h"
#include "runtime-native/gpu_kernel.h"

namespace tk {

/// `context` must outlive the result.
std::unique_ptr<GpuKernel> loadCudaKernel(const CudaContext& context, const CompiledKernel& compiled,
                                          const Target& target, KernelOrigin origin);

}  // namespace tk
