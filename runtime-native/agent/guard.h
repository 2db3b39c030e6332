// Who may use the agent. Each test stops a different intruder, so a request must pass all three.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runtime-native/agent/http_server.h"

namespace tk {

struct Guard {
  std::string token;
  std::vector<std::string> pairedOrigins;

  /// Stops a site that points its own name at 127.0.0.1. Any port will do, so that `ssh -L` works.
  static bool hostIsLoopback(const HttpRequest& request);
  /// Stops other pages in the user's browser: only the agent's own page and paired ones pass.
  bool originIsAllowed(const HttpRequest& request) const;
  /// Stops other users of the machine, who can send any header.
  bool hasToken(const HttpRequest& request) const;
};

/// "https://example.org" for "https://Example.org:443/play/". Throws an Input error for anything but a web address.
std::string originOf(std::string_view address);

}  // namespace tk
