// What a kernel on a real GPU offers beyond running.
#pragma once

#include "compiler/driver/measurement.h"
#include "compiler/execute/backend_kernel.h"

namespace tk {

class GpuKernel : public BackendKernel {
 public:
  virtual KernelResources resources() const = 0;
  /// The milliseconds that each of `repeats` launches takes between two device events. Each launch starts from a cold
  /// L2 and from the present contents of `written`, which are also what is left there at the end.
  virtual std::vector<double> timeLaunches(Grid grid, std::span<const Bits> arguments,
                                           std::span<const MemoryRange> written, int32_t repeats) = 0;
};

}  // namespace tk
