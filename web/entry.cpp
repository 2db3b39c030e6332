// The whole boundary between the core and JavaScript: JSON text in, JSON text out. web/module.ts is the other side.
#include <emscripten/emscripten.h>

#include <cstdint>
#include <cstring>
#include <string>

#include "compiler/driver/service.h"

// clang-format off
EM_JS(void, reportProgress, (double done, double total), { Module["onProgress"]?.(done, total); });
// clang-format on

/// Answers `size` bytes of request with a NUL-terminated response that the caller frees, or null when memory runs out.
extern "C" EMSCRIPTEN_KEEPALIVE char* tilekernRespond(const char* request, size_t size) {
  const tk::Platform platform(
      [](uint64_t done, uint64_t total) { reportProgress(static_cast<double>(done), static_cast<double>(total)); });
  return strdup(tk::respond({request, size}, platform).c_str());
}
