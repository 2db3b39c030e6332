#include "runtime-native/system/abort_guard.h"

#include <unistd.h>

#include "runtime-native/system/files.h"

namespace tk {
namespace {

std::string_view lastWords;
int lastStatus = 0;

void onAbort(int /*signal*/) {
  writeAll(STDERR_FILENO, lastWords);
  _exit(lastStatus);
}

}  // namespace

AbortGuard::AbortGuard(std::string_view message, int status) {
  lastWords = message;
  lastStatus = status;
  struct sigaction action = {};
  action.sa_handler = onAbort;
  sigaction(SIGABRT, &action, &previous_);
}

AbortGuard::~AbortGuard() { sigaction(SIGABRT, &previous_, nullptr); }

}  // namespace tk
