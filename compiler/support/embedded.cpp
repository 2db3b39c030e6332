#include "compiler/support/embedded.h"

#include <array>

namespace tk {
namespace {

struct EmbeddedFile {
  std::string_view path;
  std::string_view text;
};

// Defines kFiles. Written by scripts/embed_files.py.
#include "generated/embedded_files.inc"

}  // namespace

std::string_view embeddedFile(std::string_view path) {
  for (const EmbeddedFile& file : kFiles) {
    if (file.path == path) {
      return file.text;
    }
  }
  return {};
}

}  // namespace tk
