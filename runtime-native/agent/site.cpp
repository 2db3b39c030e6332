#include "runtime-native/agent/site.h"

#include <array>
#include <string_view>

#include "runtime-native/system/files.h"

namespace tk {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 13> kContentTypes = {{
    {".html", "text/html; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".mjs", "text/javascript; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".wasm", "application/wasm"},
    {".json", "application/json"},
    {".webmanifest", "application/manifest+json"},
    {".svg", "image/svg+xml"},
    {".png", "image/png"},
    {".ico", "image/x-icon"},
    {".woff2", "font/woff2"},
    {".py", "text/plain; charset=utf-8"},
    {".txt", "text/plain; charset=utf-8"},
}};

std::string contentTypeOf(std::string_view path) {
  for (const auto& [suffix, type] : kContentTypes) {
    if (path.ends_with(suffix)) {
      return std::string(type);
    }
  }
  return "application/octet-stream";
}

}  // namespace

HttpResponse serveFile(const std::string& folder, const std::string& path) {
  const std::optional<std::string> root = resolvePath(folder);
  if (!root) {
    return {404, "text/plain; charset=utf-8", "The playground is not built. Run ./dev build.\n"};
  }
  // Refusing ".." outright also keeps a path that leaves and comes back from revealing what lies outside.
  const bool plain =
      path.starts_with('/') && path.find('\0') == std::string::npos && path.find("/..") == std::string::npos;
  const std::optional<std::string> file =
      plain ? resolvePath(*root + path + (path.ends_with('/') ? "index.html" : "")) : std::nullopt;
  std::optional<std::string> bytes =
      file && file->starts_with(*root + '/') && isRegularFile(*file) ? tryReadFile(*file) : std::nullopt;
  if (!bytes) {
    return {404, "text/plain; charset=utf-8", "Not found.\n"};
  }
  return {200, contentTypeOf(*file), std::move(*bytes)};
}

}  // namespace tk
