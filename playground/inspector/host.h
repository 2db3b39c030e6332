// What the inspector asks of the page around it. canvas.ts is the other side.
#pragma once

#include <cstdint>
#include <span>

#include "compiler/support/json.h"

namespace tk::ui {

/// Makes the page's WebGL context the current one.
void adoptContext();
/// Asks the page to show a location of the service's JSON, unless it is null.
void reveal(const Json& location);

/// In pixels, from the pen's place on the baseline.
struct GlyphBox {
  int32_t left = 0;
  int32_t top = 0;
  int32_t width = 0;
  int32_t height = 0;
  int32_t advance = 0;
};

/// Has the browser draw a character of one of the page's fonts. `readGlyph` then gives its coverage, row by row.
GlyphBox drawGlyph(int face, float pixels, uint32_t codePoint);
void readGlyph(std::span<uint8_t> coverage);

}  // namespace tk::ui
