// Running a kernel on the interpreter or a simulator, in the memory of its arguments.
#include <algorithm>

#include "compiler/driver/platform.h"
#include "compiler/execute/cpu_device.h"
#include "runtime-native/python/native/kernel.h"

namespace tk::python {

/// A device with one kernel on it, for one launch at a time.
class CpuRunner {
 public:
  std::unique_ptr<Device> device;
  std::unique_ptr<LoadedKernel> kernel;

  execute::Memory& memory() const { return static_cast<execute::CpuDevice&>(*device).memory; }
};

namespace {

void heedSignals(uint64_t /*programsDone*/, uint64_t /*programs*/) {
  const nb::gil_scoped_acquire locked;
  if (PyErr_CheckSignals() != 0) {
    throw nb::python_error();
  }
}

/// Whether it can get a pointer that is derived from no argument.
bool makesPointers(const tile::Function& function) {
  const auto isPointer = [&](tile::ValueId id) { return function.type(id).element == DType::Ptr; };
  return std::any_of(function.ops.begin(), function.ops.end(), [&](const tile::Op& op) {
    return op.regions.empty() && std::any_of(op.results.begin(), op.results.end(), isPointer) &&
           (op.code == tile::Opcode::Load || std::none_of(op.operands.begin(), op.operands.end(), isPointer));
  });
}

void borrow(execute::Memory& memory, nb::handle range, std::string label) {
  memory.borrow(nb::cast<uint64_t>(range[0]), nb::cast<uint64_t>(range[1]), std::move(label));
}

void forwardPrinted(Device& device) {
  if (const std::string printed = device.takePrinted(); !printed.empty()) {
    nb::print(toString(printed), nb::str(""));
  }
}

}  // namespace

std::shared_ptr<CpuRunner> Kernel::takeRunner(const std::string& device) {
  if (std::vector<std::shared_ptr<CpuRunner>>& idle = idle_[device]; !idle.empty()) {
    std::shared_ptr<CpuRunner> runner = std::move(idle.back());
    idle.pop_back();
    return runner;
  }
  return unlocked("compile", sources, [&] {
    auto runner = std::make_shared<CpuRunner>();
    runner->device = Platform(heedSignals).openDevice(device, &target);
    runner->kernel = runner->device->load(function, options, sources);
    return runner;
  });
}

void Kernel::runOnCpu(const OpenDevice& device, Grid grid, std::vector<Bits> values,
                      std::span<const TensorArgument> tensors) {
  const nb::module_ helpers = nb::module_::import_("tilekern.runtime.tensors");
  std::shared_ptr<CpuRunner> runner = takeRunner(device.name);
  execute::Memory& memory = runner->memory();
  memory.returnBorrowed();
  for (const TensorArgument& argument : tensors) {
    borrow(memory, helpers.attr("host_memory")(argument.tensor, toString(argument.parameter)),
           std::string(argument.parameter));
  }
  if (makesPointers(function)) {
    memory.onStrayAddress = [&memory](uint64_t address) {
      const nb::gil_scoped_acquire locked;
      const nb::object range = nb::module_::import_("tilekern.runtime.tensors").attr("find_host_memory")(address);
      if (!range.is_none()) {
        borrow(memory, range, "a tensor that is not an argument");
      }
    };
  }
  try {
    const nb::gil_scoped_release released;
    runner->kernel->launch(grid, values);
  } catch (const Error& error) {
    forwardPrinted(*runner->device);
    raiseDiagnostic("launch", error.diagnostic, sources);
  }
  forwardPrinted(*runner->device);
  idle_[device.name].push_back(std::move(runner));
}

}  // namespace tk::python
