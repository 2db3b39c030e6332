// A device as the package holds it.
#pragma once

#include <memory>
#include <string>

#include "runtime-native/gpu_kernel.h"

namespace tk::python {

/// A GPU is never closed: graphs and queued work may use its kernels after Python has dropped them. A CPU device is
/// only a name, since each launch that is under way has one of its own.
struct OpenDevice {
  explicit OpenDevice(const std::string& deviceName);

  std::string name;
  Target target;
  GpuDevice* gpu = nullptr;
};

}  // namespace tk::python
