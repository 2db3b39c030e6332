// Last words for a process that a library aborts.
#pragma once

#include <csignal>
#include <string_view>

namespace tk {

/// While it lives, abort() on any thread writes `message` to standard error and exits with `status`. One at a time.
class AbortGuard {
 public:
  AbortGuard(std::string_view message, int status);
  AbortGuard(const AbortGuard&) = delete;
  AbortGuard& operator=(const AbortGuard&) = delete;
  ~AbortGuard();

 private:
  struct sigaction previous_ = {};
};

}  // namespace tk
