#include "runtime-native/native_platform.h"

#include <algorithm>

#include "compiler/support/text.h"
#include "runtime-native/cuda/cuda_device.h"
#include "runtime-native/gpu_kernel.h"
#include "runtime-native/hip/codegen_library.h"
#include "runtime-native/system/process.h"

namespace tk {
namespace {

constexpr double kBudgetMs = 200;
constexpr int32_t kMinRepeats = 3;
constexpr int32_t kMaxRepeats = 101;

/// The GPUs that have a target. `problem` gets the reason when there is none.
std::vector<DeviceInfo> usableGpus(std::string& problem) {
  std::vector<DeviceInfo> usable;
  try {
    for (const CudaGpu& gpu : listCudaGpus()) {
      if (const Target* target = nearestNvidiaTarget(gpu.capability)) {
        usable.push_back({concat("cuda:", gpu.ordinal), gpu.model, std::string(target->name), true, gpu.memoryBytes});
      }
    }
    problem = usable.empty() ? "this machine's GPUs are older than every target" : "";
  } catch (const Error& error) {
    problem = error.diagnostic.message;
  }
  return usable;
}

std::vector<double> timeOnGpu(GpuKernel& kernel, const ReadyLaunch& launch) {
  // The first launches load the code and wake the clocks; they only size the real measurement.
  const double estimate = kernel.timeLaunches(launch.grid, launch.arguments, launch.written, 2).back();
  const auto repeats = static_cast<int32_t>(std::clamp<double>(kBudgetMs / (estimate + 0.1), kMinRepeats, kMaxRepeats));
  return kernel.timeLaunches(launch.grid, launch.arguments, launch.written, repeats);
}

std::vector<double> timeOnHost(const ReadyLaunch& launch) {
  std::vector<std::vector<uint8_t>> copies;
  for (const MemoryRange& range : launch.written) {
    launch.device.read(range.address, copies.emplace_back(range.bytes));
  }
  std::vector<double> times;
  const double end = nowMs() + kBudgetMs;
  while (times.size() < kMinRepeats || (times.size() < kMaxRepeats && nowMs() < end)) {
    const double start = nowMs();
    launch.kernel.launch(launch.grid, launch.arguments);
    times.push_back(nowMs() - start);
    for (size_t i = 0; i < copies.size(); ++i) {
      launch.device.write(launch.written[i].address, copies[i]);
    }
  }
  return times;
}

}  // namespace

DeviceList NativePlatform::listDevices() const {
  DeviceList list = Platform::listDevices();
  const std::vector<DeviceInfo> gpus = usableGpus(list.gpuProblem);
  list.devices.insert(list.devices.begin(), gpus.begin(), gpus.end());
  return list;
}

std::unique_ptr<Device> NativePlatform::openDevice(std::string_view name, const Target* target) const {
  const std::string chosen = name == "auto" ? listDevices().devices[0].name : std::string(name);
  if (const std::optional<int32_t> ordinal = gpuOrdinal(chosen, "cuda")) {
    return makeCudaDevice(*ordinal, target);
  }
  return Platform::openDevice(chosen, target);
}

std::optional<KernelResources> NativePlatform::resources(const LoadedKernel& kernel) const {
  const auto* onGpu = dynamic_cast<const GpuKernel*>(&kernel);
  return onGpu != nullptr ? std::optional(onGpu->resources()) : std::nullopt;
}

Timing NativePlatform::benchmark(const ReadyLaunch& launch) const {
  auto* onGpu = dynamic_cast<GpuKernel*>(&launch.kernel);
  const std::vector<double> times = onGpu != nullptr ? timeOnGpu(*onGpu, launch) : timeOnHost(launch);
  const auto [fastest, slowest] = std::minmax_element(times.begin(), times.end());
  return {median(times), *fastest, *slowest, static_cast<int32_t>(times.size()), onGpu != nullptr};
}

GeneratedCode NativePlatform::generateCode(const Target& target, std::string_view ir) const {
  return CodegenLibrary::get().compile(target, ir);
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace tk
