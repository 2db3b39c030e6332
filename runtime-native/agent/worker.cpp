#include "runtime-native/agent/worker.h"

#include <cstdlib>
#include <optional>

#include "compiler/driver/summary.h"
#include "compiler/support/diagnostic.h"
#include "compiler/support/text.h"
#include "runtime-native/system/process.h"

namespace tk {
namespace {

/// Each costs a new worker, and the earlier trials over again.
constexpr size_t kMaxLostTrials = 8;

/// Why a worker gave no response.
Diagnostic causeOfDeath(const ProcessResult& result, const WorkerLimits& limits) {
  const int signal = result.end == ProcessResult::End::Signalled ? result.code : 0;
  if (result.end == ProcessResult::End::Stopped) {
    return {DiagnosticKind::Limit, {}, "the run was cancelled"};
  }
  if (signal == SIGALRM) {
    return {DiagnosticKind::Limit,
            {},
            concat("the run was stopped at its deadline of ", counted(limits.deadlineSeconds, "second", "seconds")),
            "the kernel may never end; `--deadline SECONDS` allows longer"};
  }
  if (signal == kOutOfMemorySignal) {
    return {DiagnosticKind::Limit,
            {},
            concat("out of memory: the run passed its limit of ", limits.memoryMiB, " MiB"),
            "use smaller tensors, or raise `tkrun serve --memory-limit`"};
  }
  if (signal == SIGKILL) {
    return {DiagnosticKind::Limit, {}, "the system killed the run, as it does when memory runs out"};
  }
  if (signal == 0 && result.code == exitStatus(DiagnosticKind::Fault) && !result.errors.empty()) {
    // The last words of a worker that the GPU's runtime aborted.
    return {DiagnosticKind::Fault, {}, "the run ended early:\n" + result.errors.substr(0, result.errors.size() - 1)};
  }
  return {
      DiagnosticKind::Internal, {}, concat("the worker ended with ", signal != 0 ? "signal " : "status ", result.code)};
}

/// Takes the numbers of trials off the front of a worker's output, and gives the last.
std::optional<int64_t> takeLastTrial(std::string& output) {
  const size_t end = output.find_first_not_of("0123456789\n");
  const std::string numbers = '\n' + output.substr(0, end);
  output.erase(0, end);
  if (numbers.size() == 1) {
    return std::nullopt;
  }
  return std::atoll(numbers.c_str() + numbers.rfind('\n', numbers.size() - 2));
}

/// Empty unless the response is a fault's.
std::string faultIn(std::string_view response) {
  const Json json = Json::parse(response);
  const Json* error = json.find("error");
  return error != nullptr && error->at("kind").asString() == name(DiagnosticKind::Fault)
             ? error->at("message").asString()
             : "";
}

}  // namespace

std::string askWorker(Json request, const WorkerLimits& limits, const std::function<bool()>& cancelled) {
  // This path leads to the running program even after a rebuild has replaced its file.
  const std::vector<std::string> command = {"/proc/self/exe", std::string(kWorkerArgument),
                                            concat(limits.deadlineSeconds), concat(limits.memoryMiB),
                                            concat(limits.gpuMemoryMiB)};
  for (Json lost = Json::array();; request.set("lost", lost)) {
    ProcessResult result = runProcess(command, request.dump(), cancelled);
    const std::optional<int64_t> trial = takeLastTrial(result.output);
    if (trial && lost.items().size() < kMaxLostTrials) {
      const std::string reason = result.succeeded() ? faultIn(result.output) : causeOfDeath(result, limits).message;
      if (!reason.empty()) {
        lost.push(Json::object().set("trial", *trial).set("reason", reason));
        continue;
      }
    }
    if (!result.succeeded()) {
      throw Error(causeOfDeath(result, limits));
    }
    return std::move(result.output);
  }
}

}  // namespace tk
