#include "runtime-native/cuda/cuda_kernel.h"

#include <array>
#include <deque>
#include <map>
#include <mutex>

#include "compiler/targets/nvidia/emit_ptx.h"
#include "compiler/targets/nvidia/targets.h"
#include "runtime-native/cuda/ptxas.h"
#include "runtime-native/cuda/tensor_maps.h"
#include "runtime-native/kernel_origin.h"
#include "runtime-native/planned_launch.h"

namespace tk {
namespace {

constexpr Grid kMaxGrid = {0x7FFFFFFF, 65535, 65535};
/// Several times the largest L2. Clearing it also keeps the GPU busy while the host queues the launch, so the
/// events enclose the kernel alone.
constexpr uint64_t kFlushBytes = uint64_t{256} << 20;

/// A cubin runs only within its own major architecture, and on a driver of its toolkit's major version or later.
const Ptxas* suitablePtxas(const Target& target, const CudaGpu& gpu, int driverVersion) {
  const Ptxas* ptxas = target.capability / 10 == gpu.capability / 10 ? Ptxas::find() : nullptr;
  return ptxas != nullptr && ptxas->knows(target) && ptxas->majorVersion() <= driverVersion / 1000 ? ptxas : nullptr;
}

/// Lets this thread load a kernel while a stream is being captured, by itself or by another thread.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const CudaDriver& driver) : driver_(driver) { driver_.exchangeCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { driver_.exchangeCaptureMode(&mode_); }

 private:
  const CudaDriver& driver_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

class CudaKernel final : public GpuKernel {
 public:
  CudaKernel(const CudaContext& context, KernelOrigin origin, LaunchRecord record)
      : context_(context), origin_(std::move(origin)), record_(std::move(record)) {}
  /// Modules in other contexts go with those, which may be gone already.
  ~CudaKernel() override {
    if (module_ != nullptr && firstContext_ == 0) {
      CudaScope(context_)->moduleUnload(module_);
    }
  }

  void load(const std::string& ptx, const Target& target);
  void launch(Grid grid, std::span<const Bits> arguments) override;
  void enqueue(Grid grid, std::span<const Bits> arguments, void* stream) const override;
  KernelResources resources() const override { return resources_; }
  std::vector<double> timeLaunches(Grid grid, std::span<const Bits> arguments, std::span<const MemoryRange> written,
                                   int32_t repeats) override;

 private:
  bool loadThroughPtxas(const CudaDriver& driver, const std::string& ptx, const Target& target);
  void loadThroughJit(const CudaDriver& driver, const std::string& ptx);
  void readResources(const CudaDriver& driver);
  CUfunction findFunction(const CudaDriver& driver, CUmodule module) const;
  void raiseLimits(const CudaDriver& driver, CUfunction function) const;
  /// A function belongs to one context, so it is loaded again in any other that launches it.
  CUfunction functionIn(const CudaScope& driver) const;
  CUresult start(const CudaScope& driver, PlannedLaunch& launch, CUstream stream) const;
  /// A kernel's fault surfaces in whichever call comes next, so every call after a launch goes through here.
  void checkRunning(CUresult result) const;

  const CudaContext& context_;
  KernelOrigin origin_;
  LaunchRecord record_;
  TmaSupport tma_;
  KernelResources resources_;
  std::string image_;  ///< The cubin or the PTX that the driver took.
  uint64_t firstContext_ = 0;
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
  mutable std::mutex mutex_;
  mutable std::map<uint64_t, CUfunction> inOtherContexts_;
};

bool CudaKernel::loadThroughPtxas(const CudaDriver& driver, const std::string& ptx, const Target& target) {
  const Ptxas* ptxas = suitablePtxas(target, context_.gpu(), driver.version);
  if (ptxas == nullptr) {
    return false;
  }
  image_ = ptxas->assemble(ptx, target).cubin;
  CUmodule module = nullptr;
  if (image_.empty() || driver.moduleLoadDataEx(&module, image_.data(), 0, nullptr, nullptr) != CUDA_SUCCESS) {
    return false;
  }
  module_ = module;
  resources_.assembler = ptxas->name();
  return true;
}

void CudaKernel::loadThroughJit(const CudaDriver& driver, const std::string& ptx) {
  image_ = nvidia::forCudaVersion(ptx, (driver.version / 1000 * 10) + (driver.version % 1000 / 10));
  std::vector<char> log(size_t{16} << 10);
  std::array options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_GENERATE_LINE_INFO};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes a numeric option in the pointer itself.
  std::array<void*, 3> values = {log.data(), reinterpret_cast<void*>(log.size() - 1), reinterpret_cast<void*>(1)};
  CUmodule module = nullptr;
  const CUresult result =
      driver.moduleLoadDataEx(&module, image_.c_str(), options.size(), options.data(), values.data());
  resources_.assembler = concat("driver JIT ", driver.version / 1000, '.', driver.version % 1000 / 10);
  if (result == CUDA_ERROR_INVALID_PTX) {
    failRejectedPtx("the " + resources_.assembler, log.data(), origin_.inlineAssembly, origin_.loc);
  }
  driver.check(result, concat("load ", origin_.name, " with the ", resources_.assembler));
  module_ = module;
}

int32_t attributeOf(const CudaDriver& driver, CUfunction function, CUfunction_attribute which) {
  int value = 0;
  driver.check(driver.funcGetAttribute(&value, which, function), "read a kernel's attributes");
  return value;
}

void CudaKernel::readResources(const CudaDriver& driver) {
  const auto attribute = [&](CUfunction_attribute which) { return attributeOf(driver, function_, which); };
  resources_.registers = attribute(CU_FUNC_ATTRIBUTE_NUM_REGS);
  resources_.spillBytes = attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  resources_.sharedBytes = record_.sharedBytes + attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  resources_.threads = record_.threads;

  if (resources_.sharedBytes > context_.gpu().maxSharedBytes) {
    fail(DiagnosticKind::Limit, origin_.loc,
         concat(origin_.name, " needs ", resources_.sharedBytes, " bytes of shared memory, and this GPU has ",
                context_.gpu().maxSharedBytes),
         "use smaller tiles or fewer stages");
  }
  if (const int32_t most = attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK); record_.threads > most) {
    fail(DiagnosticKind::Limit, origin_.loc,
         concat(origin_.name, " has ", record_.threads, " threads, and at ", resources_.registers,
                " registers each this GPU runs ", most),
         "use fewer warps or smaller tiles");
  }
}

CUfunction CudaKernel::findFunction(const CudaDriver& driver, CUmodule module) const {
  CUfunction function = nullptr;
  driver.check(driver.moduleGetFunction(&function, module, record_.entry.c_str()), "find " + record_.entry);
  return function;
}

void CudaKernel::raiseLimits(const CudaDriver& driver, CUfunction function) const {
  constexpr CUfunction_attribute kLimit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  if (record_.sharedBytes > attributeOf(driver, function, kLimit)) {
    driver.check(driver.funcSetAttribute(function, kLimit, record_.sharedBytes), "raise the limit on shared memory");
  }
  if (record_.hasLargeCluster) {
    driver.check(driver.funcSetAttribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1),
                 "allow a cluster of 16 thread blocks");
  }
}

void CudaKernel::load(const std::string& ptx, const Target& target) {
  const CudaScope driver(context_);
  const RelaxedCapture relaxed(*driver);
  firstContext_ = driver.contextNumber();
  tma_ = target.tma;
  // Whatever stops ptxas, such as being older than the PTX, the driver gets its turn and has the last word.
  if (!loadThroughPtxas(*driver, ptx, target)) {
    loadThroughJit(*driver, ptx);
  }
  function_ = findFunction(*driver, module_);
  readResources(*driver);
  raiseLimits(*driver, function_);
  // Code without `griddepcontrol` would never wait. It runs after the stream's last kernel, as is always allowed.
  record_.plan.attributes.dependent &= nvidia::hasDependentLaunch(target);
}

CUfunction CudaKernel::functionIn(const CudaScope& driver) const {
  const uint64_t context = driver.contextNumber();
  if (context == firstContext_) {
    return function_;
  }
  const std::lock_guard lock(mutex_);
  CUfunction& known = inOtherContexts_[context];
  if (known == nullptr) {
    const RelaxedCapture relaxed(*driver);
    CUmodule module = nullptr;
    driver->check(driver->moduleLoadDataEx(&module, image_.c_str(), 0, nullptr, nullptr), "load " + origin_.name);
    CUfunction function = findFunction(*driver, module);
    raiseLimits(*driver, function);
    known = function;
  }
  return known;
}

CUresult CudaKernel::start(const CudaScope& driver, PlannedLaunch& launch, CUstream stream) const {
  const auto [x, y, z] = launch.grid;
  const auto threads = static_cast<unsigned>(record_.threads);
  const auto shared = static_cast<unsigned>(record_.sharedBytes);
  const LaunchAttributes& wanted = record_.plan.attributes;
  if (wanted == LaunchAttributes()) {
    return driver->launchKernel(functionIn(driver), x, y, z, threads, 1, 1, shared, stream, launch.parameters.data(),
                                nullptr);
  }
  if (driver->launchKernelEx == nullptr) {
    fail(DiagnosticKind::Unavailable, origin_.loc, "a cooperative or dependent launch needs a driver for CUDA 11.8");
  }
  std::array<CUlaunchAttribute, 2> attributes = {};
  unsigned count = 0;
  if (wanted.cooperative) {
    attributes[count].id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    attributes[count++].value.cooperative = 1;
  }
  if (wanted.dependent) {
    attributes[count].id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    attributes[count++].value.programmaticStreamSerializationAllowed = 1;
  }
  const CUlaunchConfig config = {x, y, z, threads, 1, 1, shared, stream, attributes.data(), count};
  return driver->launchKernelEx(&config, functionIn(driver), launch.parameters.data(), nullptr);
}

void CudaKernel::enqueue(Grid grid, std::span<const Bits> arguments, void* stream) const {
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    if (grid[axis] > kMaxGrid[axis]) {
      fail(DiagnosticKind::Limit, origin_.loc,
           concat("the grid has ", grid[axis], " programs along axis ", axis, ", and CUDA allows ", kMaxGrid[axis]));
    }
  }
  if (grid[0] == 0 || grid[1] == 0 || grid[2] == 0) {
    return;
  }
  const CudaScope driver(context_);
  PlannedLaunch launch(record_.plan, grid, arguments, context_.gpu().multiprocessors);
  for (const LaunchPlan::Map& map : record_.plan.tensorMaps) {
    const CUtensorMap encoded = encodeTensorMap(*driver, map.fields(launch.values), tma_);
    launch.parameters.push_back(std::pmr::polymorphic_allocator<>(&launch.arena).new_object<CUtensorMap>(encoded));
  }
  const CUresult result = start(driver, launch, static_cast<CUstream>(stream));
  if (result == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE) {
    failCooperativeLaunch(origin_, grid, context_.gpu().multiprocessors);
  }
  checkRunning(result);
}

void CudaKernel::launch(Grid grid, std::span<const Bits> arguments) {
  enqueue(grid, arguments, nullptr);
  checkRunning(CudaScope(context_)->ctxSynchronize());
}

std::vector<double> CudaKernel::timeLaunches(Grid grid, std::span<const Bits> arguments,
                                             std::span<const MemoryRange> written, int32_t repeats) {
  const CudaScope driver(context_);
  const CudaMemory flush(context_, kFlushBytes, "clearing the L2 cache");
  std::deque<CudaMemory> copies;
  for (const MemoryRange& range : written) {
    const CudaMemory& copy = copies.emplace_back(context_, range.bytes, "a copy of the inputs");
    checkRunning(driver->memcpyDtoDAsync(copy.address(), range.address, range.bytes, nullptr));
  }
  std::deque<CudaEvent> events;
  for (int32_t i = 0; i < 2 * repeats; ++i) {
    events.emplace_back(driver);
  }
  for (size_t start = 0; start < events.size(); start += 2) {
    checkRunning(driver->memsetD32Async(flush.address(), 0, kFlushBytes / 4, nullptr));
    checkRunning(driver->eventRecord(events[start].get(), nullptr));
    enqueue(grid, arguments, nullptr);
    checkRunning(driver->eventRecord(events[start + 1].get(), nullptr));
    for (size_t i = 0; i < written.size(); ++i) {
      checkRunning(driver->memcpyDtoDAsync(written[i].address, copies[i].address(), written[i].bytes, nullptr));
    }
  }
  checkRunning(driver->ctxSynchronize());
  std::vector<double> times;
  for (size_t start = 0; start < events.size(); start += 2) {
    float milliseconds = 0;
    checkRunning(driver->eventElapsedTime(&milliseconds, events[start].get(), events[start + 1].get()));
    times.push_back(milliseconds);
  }
  return times;
}

void CudaKernel::checkRunning(CUresult result) const {
  if (result == CUDA_SUCCESS) {
    return;
  }
  const CudaDriver* driver = &CudaDriver::get();
  // `trap` is reported as one of these two, depending on the GPU.
  const bool trapped = result == CUDA_ERROR_LAUNCH_FAILED || result == CUDA_ERROR_ILLEGAL_INSTRUCTION;
  if (result == CUDA_ERROR_ASSERT || (trapped && !origin_.assertions.empty())) {
    failAssertion(origin_);
  }
  if (trapped || result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_MISALIGNED_ADDRESS ||
      result == CUDA_ERROR_INVALID_ADDRESS_SPACE || result == CUDA_ERROR_HARDWARE_STACK_ERROR ||
      result == CUDA_ERROR_INVALID_PC || result == CUDA_ERROR_LAUNCH_TIMEOUT) {
    fail(DiagnosticKind::Fault, origin_.loc, concat(origin_.name, " faulted on the GPU: ", driver->describe(result)),
         "--device cpu names the line, the program and the buffer of a bad access");
  }
  driver->check(result, "run " + origin_.name);
}

}  // namespace

std::unique_ptr<GpuKernel> loadCudaKernel(const CudaContext& context, const CompiledKernel& compiled,
                                          const Target& target, KernelOrigin origin) {
  auto kernel = std::make_unique<CudaKernel>(context, std::move(origin), compiled.launch);
  kernel->remarks = compiled.remarks;
  kernel->conditions = compiled.launch.conditions;
  kernel->load(compiled.assembly, target);
  return kernel;
}

}  // namespace tk
