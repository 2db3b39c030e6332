// The agent's secret.
#pragma once

#include <string>

namespace tk {

std::string makeToken();

/// The token for the default port. It is kept in a file that only the user can read, so a browser that was given it
/// once can run links after the agent restarts. Where it cannot be kept safely, it lasts for this process alone.
std::string keptToken(bool renew);

}  // namespace tk
