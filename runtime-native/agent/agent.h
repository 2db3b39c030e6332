// The agent's routes. See docs/agent.md.
#pragma once

#include <optional>
#include <string>

#include "runtime-native/agent/device_queue.h"
#include "runtime-native/agent/guard.h"
#include "runtime-native/agent/http_server.h"

namespace tk {

struct AgentSettings {
  Guard guard;
  std::string site;
  int32_t deadlineSeconds = 0;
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
  HttpResponse run(const HttpRequest& request);
  HttpResponse withHeaders(const HttpRequest& request, HttpResponse response) const;

  AgentSettings settings_;
  DeviceQueue queue_;
};

}  // namespace tk
