// In place of the CUDA device, in a build that found no cuda.h.
#include "runtime-native/cuda/cuda_device.h"

namespace tk {
namespace {

[[noreturn]] void refuse() {
  fail(DiagnosticKind::Unavailable, {}, "this build of Tilekern leaves out NVIDIA devices",
       "configure it again where the CUDA toolkit's cuda.h can be found");
}

}  // namespace

std::vector<CudaGpu> listCudaGpus() { refuse(); }

std::unique_ptr<Device> makeCudaDevice(int32_t /*ordinal*/, const Target* /*target*/) { refuse(); }

}  // namespace tk
