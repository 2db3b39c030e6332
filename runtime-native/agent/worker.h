// Each request runs in a process of its own: a GPU fault spoils a process for good, and only ending the process stops
// a kernel that never returns.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace tk {

/// Makes this program a worker.
inline constexpr std::string_view kWorkerArgument = "--agent-worker";

/// The service's response. Throws Error when the worker passes the deadline, dies or is cancelled.
std::string askWorker(std::string_view request, int32_t deadlineSeconds, const std::function<bool()>& cancelled);

/// The worker's side: a request on standard input, and its response on standard output.
int serveOneRequest();

}  // namespace tk
