// The agent's routes. See docs/agent.md.
#pragma once

#include <optional>
#include <string>

#include "runtime-native/agent/device_queue.h"
#include "runtime-native/agent/guard.h"
#include "runtime-native/agent/http_server.h"
#include "runtime-native/agent/job_table.h"
#include "runtime-native/agent/worker.h"

namespace tk {

struct AgentSettings {
  Guard guard;
  std::string site;
  WorkerLimits limits;
};

/// It never loads a GPU driver or compiles; workers do. Safe to call from many threads.
class Agent {
 public:
  explicit Agent(AgentSettings settings);

  /// The answer to a request that may go no further.
  std::optional<HttpResponse> screen(const HttpRequest& request) const;
  /// For a request that `screen` let through.
  HttpResponse handle(const HttpRequest& request);

 private:
  std::optional<HttpResponse> refusal(const HttpRequest& request) const;
  HttpResponse callApi(const HttpRequest& request);
  HttpResponse work(const HttpRequest& request, std::string_view op);
  HttpResponse cancel(const HttpRequest& request);
  HttpResponse status() const;
  HttpResponse withHeaders(const HttpRequest& request, HttpResponse response) const;

  AgentSettings settings_;
  DeviceQueue queue_;
  JobTable jobs_;
  Workers workers_;
};

}  // namespace tk
