#include "runtime-native/agent/token.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime-native/system/files.h"

namespace tk {
namespace {

constexpr size_t kTokenBytes = 24;

std::string tokenPath() {
  if (const std::string base = environment("XDG_STATE_HOME"); !base.empty()) {
    return base + "/tilekern/agent-token";
  }
  const std::string home = environment("HOME");
  return home.empty() ? "" : home + "/.local/state/tilekern/agent-token";
}

std::optional<std::string> readPrivateToken(const std::string& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status = {};
  if (!file.valid() || fstat(file.get(), &status) != 0 || status.st_uid != geteuid() || (status.st_mode & 077) != 0) {
    return std::nullopt;
  }
  const std::string token = readAll(file.get()).value_or("");
  const bool sound =
      token.size() == 2 * kTokenBytes && token.find_first_not_of("0123456789ABCDEF") == std::string::npos;
  return sound ? std::optional(token) : std::nullopt;
}

}  // namespace

std::string makeToken() { return randomHex(kTokenBytes); }

std::string keptToken(bool renew) {
  const std::string path = tokenPath();
  if (const std::optional<std::string> kept = renew ? std::nullopt : readPrivateToken(path)) {
    return *kept;
  }
  std::string token = makeToken();
  if (!path.empty() && makeFolders(parentFolder(path))) {
    unlink(path.c_str());
    const FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (file.valid()) {
      writeAll(file.get(), token);
    }
  }
  return token;
}

}  // namespace tk
