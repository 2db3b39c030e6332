// The worker's own side of worker.h.
#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "compiler/driver/service.h"
#include "compiler/support/text.h"
#include "runtime-native/agent/worker.h"
#include "runtime-native/native_platform.h"
#include "runtime-native/system/files.h"

namespace tk {
namespace {

int64_t pagesToMiB(int64_t pages) { return (pages * sysconf(_SC_PAGESIZE)) >> 20; }

/// A limit on the address space will not do, since GPU drivers reserve far more than they use.
[[noreturn]] void watchMemory(int32_t limitMiB) {
  while (true) {
    // "size resident shared ...", in pages
    const std::string figures = tryReadFile("/proc/self/statm").value_or("0 0");
    if (pagesToMiB(std::atoll(figures.c_str() + figures.find(' '))) > limitMiB) {
      kill(getpid(), kOutOfMemorySignal);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
}

class WorkerPlatform final : public NativePlatform {
 public:
  WorkerPlatform(const WorkerLimits& limits, int output) : limits_(limits), output_(output) {}

  void admit(const Device& device, uint64_t bytes) const override {
    const bool gpu = gpuOrdinal(device.name(), device.target().backend->name).has_value();
    const uint64_t limit = gpu ? limits_.gpuMemoryMiB : limits_.memoryMiB;
    if (limit != 0 && bytes > limit << 20) {
      fail(DiagnosticKind::Limit, {},
           concat("out of memory: the buffers take ", ((bytes - 1) >> 20) + 1, " MiB on ", device.name(),
                  ", and the limit is ", limit, " MiB"),
           concat("use smaller tensors, or raise `tkrun serve ", gpu ? "--gpu-memory-limit`" : "--memory-limit`"));
    }
  }

  void beginTrial(size_t number) const override {
    writeAll(output_, concat(number, '\n'));
    alarm(static_cast<unsigned>(limits_.deadlineSeconds));
  }

 private:
  WorkerLimits limits_;
  int output_;
};

}  // namespace

int32_t machineMemoryMiB() { return static_cast<int32_t>(pagesToMiB(sysconf(_SC_PHYS_PAGES))); }

int serveOneRequest(const std::vector<std::string>& arguments) {
  if (arguments.size() != 3) {
    fail(DiagnosticKind::Input, {}, concat(kWorkerArgument, " is for the agent's own use"));
  }
  const WorkerLimits limits = {std::atoi(arguments[0].c_str()), std::atoi(arguments[1].c_str()),
                               std::atoi(arguments[2].c_str())};
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Whoever started the agent may have left these ignored.
  std::signal(SIGALRM, SIG_DFL);
  std::signal(kOutOfMemorySignal, SIG_DFL);
  alarm(static_cast<unsigned>(limits.deadlineSeconds));
  if (limits.memoryMiB != 0) {
    std::thread(watchMemory, limits.memoryMiB).detach();
  }
  // What the driver or a kernel prints must not mix with the response.
  const FileDescriptor output(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  dup2(STDERR_FILENO, STDOUT_FILENO);
  const std::string response = respond(readAll(STDIN_FILENO).value_or(""), WorkerPlatform(limits, output.get()));
  return writeAll(output.get(), response) ? 0 : exitStatus(DiagnosticKind::Internal);
}

}  // namespace tk
