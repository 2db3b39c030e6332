#include "runtime-native/agent/worker.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "compiler/driver/service.h"
#include "compiler/driver/summary.h"
#include "compiler/support/text.h"
#include "runtime-native/native_platform.h"
#include "runtime-native/system/files.h"
#include "runtime-native/system/process.h"

namespace tk {

std::string askWorker(std::string_view request, int32_t deadlineSeconds, const std::function<bool()>& cancelled) {
  const double end = nowMs() + 1e3 * deadlineSeconds;
  // This path leads to the running program even after a rebuild has replaced its file.
  ProcessResult result = runProcess({"/proc/self/exe", std::string(kWorkerArgument)}, request,
                                    [&] { return nowMs() > end || cancelled(); });
  if (result.succeeded()) {
    return std::move(result.output);
  }
  if (result.end == ProcessResult::End::Stopped) {
    fail(DiagnosticKind::Limit, {},
         concat("the run was stopped at its deadline of ", counted(deadlineSeconds, "second", "seconds")),
         "the kernel may never end; `tkrun serve --deadline SECONDS` allows longer");
  }
  const bool signalled = result.end == ProcessResult::End::Signalled;
  if (signalled && result.code == SIGKILL) {
    fail(DiagnosticKind::Limit, {}, "the system killed the run, as it does when memory runs out");
  }
  if (!signalled && result.code == exitStatus(DiagnosticKind::Fault) && !result.errors.empty()) {
    // The last words of a worker that the GPU's runtime aborted.
    fail(DiagnosticKind::Fault, {}, "the run ended early:\n" + result.errors.substr(0, result.errors.size() - 1));
  }
  internalError(concat("the worker ended with ", signalled ? "signal " : "status ", result.code));
}

int serveOneRequest() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // What the driver or a kernel prints must not mix with the response.
  const FileDescriptor response(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  dup2(STDERR_FILENO, STDOUT_FILENO);
  const std::string request = readAll(STDIN_FILENO).value_or("");
  return writeAll(response.get(), respond(request, NativePlatform())) ? 0 : exitStatus(DiagnosticKind::Internal);
}

}  // namespace tk
