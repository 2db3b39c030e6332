#include "playground/inspector/host.h"

#include <emscripten/emscripten.h>

// clang-format off
EM_JS_DEPS(host, "$GL");
EM_JS(void, hostAdoptContext, (), {
  GL.makeContextCurrent(GL.registerContext(Module["context"], {majorVersion: 2, minorVersion: 0}));
});
EM_JS(void, hostReveal, (const char* location), { Module["reveal"](JSON.parse(UTF8ToString(location))); });
EM_JS(void, hostDrawGlyph, (int face, float pixels, uint32_t codePoint, void* box), {
  HEAP32.set(Module["glyphs"].draw(face, pixels, codePoint), box >> 2);
});
EM_JS(void, hostReadGlyph, (uint8_t* coverage), { HEAPU8.set(Module["glyphs"].coverage(), coverage); });
// clang-format on

namespace tk::ui {

void adoptContext() { hostAdoptContext(); }

void reveal(const Json& location) {
  if (!location.isNull()) {
    hostReveal(location.dump().c_str());
  }
}

GlyphBox drawGlyph(int face, float pixels, uint32_t codePoint) {
  GlyphBox box;
  hostDrawGlyph(face, pixels, codePoint, &box);
  return box;
}

void readGlyph(std::span<uint8_t> coverage) { hostReadGlyph(coverage.data()); }

}  // namespace tk::ui
