// Each request runs in a process of its own: a GPU fault spoils a process for good, and only ending the process stops
// a kernel that never returns.
#pragma once

#include <csignal>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/support/json.h"

namespace tk {

/// Makes this program a worker.
inline constexpr std::string_view kWorkerArgument = "--agent-worker";

/// What a worker ends itself with when it passes its memory limit. At its deadline that is SIGALRM.
inline constexpr int kOutOfMemorySignal = SIGUSR1;

struct WorkerLimits {
  static constexpr int32_t kDefaultDeadlineSeconds = 60;

  int32_t deadlineSeconds = kDefaultDeadlineSeconds;  ///< In a sweep, for each trial.
  int32_t memoryMiB = 0;                              ///< The worker's resident memory; 0 for no limit.
  int32_t gpuMemoryMiB = 0;                           ///< Its buffers on a GPU; 0 for no limit.
};

int32_t machineMemoryMiB();

/// The service's response. A sweep that loses its worker to a trial starts again without that trial. Throws Error when
/// the worker passes a limit, dies or is cancelled.
std::string askWorker(Json request, const WorkerLimits& limits, const std::function<bool()>& cancelled);

/// The worker's side. Its arguments are the limits. It reads a request on standard input, and writes the number of each
/// trial as it begins, a line each, and then the response.
int serveOneRequest(const std::vector<std::string>& arguments);

}  // namespace tk
