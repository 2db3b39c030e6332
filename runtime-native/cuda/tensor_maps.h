// The parameters that follow a kernel's own.
#pragma once

#include <span>

#include "compiler/ir/tensor_map.h"
#include "runtime-native/cuda/driver_api.h"

namespace tk {

/// `arguments` has one value for each of the kernel's own parameters. A context must be current.
CUtensorMap encodeTensorMap(const CudaDriver& driver, const TensorMap& map, std::span<const Bits> arguments);

}  // namespace tk
