// One specialisation of a jit function, from its tile IR to its copies on devices.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "compiler/frontend/frontend.h"
#include "runtime-native/python/native/bindings.h"
#include "runtime-native/python/native/devices.h"

namespace tk::python {

class Session;
class CpuRunner;

/// An argument that is memory.
struct TensorArgument {
  nb::object tensor;
  std::string_view parameter;
  size_t position;  ///< Among the kernel's flattened parameters.
};

/// Its members change only with the GIL held.
class Kernel {
 public:
  Kernel(Session& session, nb::handle jitFunction, const std::string& name, const nb::list& typedArguments,
         nb::handle chosen);
  Kernel(const Kernel&) = delete;
  ~Kernel();

  const CompiledKernel& compiled();
  /// "ir", "layouts", "thread", "assembly", "cubin", "amdgcn" or "hsaco".
  std::string stage(const std::string& name);
  /// Null unless it is loaded there.
  GpuKernel* onGpu(size_t ordinal) const { return ordinal < onGpus_.size() ? onGpus_[ordinal] : nullptr; }
  KernelResources load(const OpenDevice& device, size_t ordinal);
  void runOnCpu(const OpenDevice& device, Grid grid, std::vector<Bits> values, std::span<const TensorArgument> tensors);

  Sources sources;
  const Target target;
  CompileOptions options;
  std::vector<frontend::NamedArgument> arguments;
  std::vector<bool> isConstexpr;  ///< As each parameter is annotated. A None is a constant without that.
  tile::Function function;
  std::vector<Diagnostic> remarks;

 private:
  std::shared_ptr<CpuRunner> takeRunner(const std::string& device);

  bool isCooperative_ = false;
  std::optional<CompiledKernel> compiled_;
  std::vector<GpuKernel*> onGpus_;                                       ///< Never unloaded: see OpenDevice.
  std::map<std::string, std::vector<std::shared_ptr<CpuRunner>>> idle_;  ///< By device.
};

}  // namespace tk::python
