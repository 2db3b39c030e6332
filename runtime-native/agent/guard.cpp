#include "runtime-native/agent/guard.h"

#include <algorithm>
#include <cctype>

#include "compiler/support/diagnostic.h"
#include "compiler/support/text.h"

namespace tk {
namespace {

std::string lowerCase(std::string_view text) {
  std::string lower(text);
  std::transform(lower.begin(), lower.end(), lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return lower;
}

/// Takes as long wherever the two differ.
bool equalSecrets(std::string_view a, std::string_view b) {
  if (a.size() != b.size()) {
    return false;
  }
  volatile unsigned difference = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    difference = difference | static_cast<unsigned char>(a[i] ^ b[i]);
  }
  return difference == 0;
}

}  // namespace

bool Guard::hostIsLoopback(const HttpRequest& request) {
  std::string host = lowerCase(request.host);
  if (const size_t colon = host.find_last_not_of("0123456789"); colon != std::string::npos && host[colon] == ':') {
    host.resize(colon);
  }
  return host == "127.0.0.1" || host == "localhost" || host == "[::1]";
}

bool Guard::originIsAllowed(const HttpRequest& request) const {
  const std::string origin = lowerCase(request.origin);
  return (hostIsLoopback(request) && origin == "http://" + lowerCase(request.host)) ||
         std::find(pairedOrigins.begin(), pairedOrigins.end(), origin) != pairedOrigins.end();
}

bool Guard::hasToken(const HttpRequest& request) const {
  return equalSecrets(request.authorization, "Bearer " + token);
}

std::string originOf(std::string_view address) {
  std::string origin = lowerCase(address);
  const bool secure = origin.starts_with("https://");
  const size_t hostStart = origin.find("://") + 3;
  origin.resize(std::min(origin.find_first_of("/?#", hostStart), origin.size()));
  if ((!secure && !origin.starts_with("http://")) || origin.size() == hostStart ||
      origin.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_:[]", hostStart) != std::string::npos) {
    fail(DiagnosticKind::Input, {}, concat("'", address, "' is not the address of one site"),
         "give the playground's address, such as https://example.org");
  }
  // Browsers leave the default port out.
  if (const std::string_view port = secure ? ":443" : ":80"; origin.ends_with(port)) {
    origin.resize(origin.size() - port.size());
  }
  return origin;
}

}  // namespace tk
