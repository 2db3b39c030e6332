// The playground's static files.
#pragma once

#include <string>

#include "runtime-native/agent/http_server.h"

namespace tk {

/// The file at `path` under `folder`, or a 404. Neither ".." nor a symbolic link leads out of the folder.
HttpResponse serveFile(const std::string& folder, const std::string& path);

}  // namespace tk
