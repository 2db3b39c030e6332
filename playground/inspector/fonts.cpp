#include "playground/inspector/fonts.h"

#include <imgui_internal.h>

#include <array>
#include <cmath>
#include <vector>

#include "playground/inspector/host.h"
#include "playground/inspector/theme.h"

namespace tk::ui {
namespace {

/// As glyphs.ts numbers them.
enum Face : uint8_t { Sans, SansBold, Mono, FaceCount };

struct FontChoice {
  Face face;
  float lineHeight;  ///< Which is what Dear ImGui means by a font's size.
};

constexpr std::array<FontChoice, 5> kFonts = {{{Sans, 18}, {Sans, 16}, {SansBold, 19}, {Mono, 17}, {Mono, 14}}};
constexpr float kEmPerLine = 13.0F / 18;
constexpr float kAscentPerLine = 0.76F;

bool setMetrics(ImFontAtlas* /*atlas*/, ImFontConfig* /*source*/, ImFontBaked* baked, void* /*data*/) {
  baked->Ascent = std::round(baked->Size * kAscentPerLine);
  baked->Descent = baked->Ascent - baked->Size;
  return true;
}

bool loadGlyph(ImFontAtlas* atlas, ImFontConfig* source, ImFontBaked* baked, void* /*data*/, ImWchar codePoint,
               ImFontGlyph* glyph, float* onlyAdvance) {
  const GlyphBox box = drawGlyph(static_cast<int>(source->FontNo), baked->Size * kEmPerLine, codePoint);
  (onlyAdvance != nullptr ? *onlyAdvance : glyph->AdvanceX) = static_cast<float>(box.advance);
  if (onlyAdvance != nullptr || box.width == 0) {
    return true;
  }
  glyph->PackId = ImFontAtlasPackAddRect(atlas, box.width, box.height);
  if (glyph->PackId == ImFontAtlasRectId_Invalid) {
    return false;
  }
  glyph->Visible = true;
  glyph->X0 = static_cast<float>(box.left);
  glyph->Y0 = static_cast<float>(box.top) + baked->Ascent;
  glyph->X1 = glyph->X0 + static_cast<float>(box.width);
  glyph->Y1 = glyph->Y0 + static_cast<float>(box.height);
  std::vector<uint8_t> coverage(static_cast<size_t>(box.width) * box.height);
  readGlyph(coverage);
  ImFontAtlasBakedSetFontGlyphBitmap(atlas, baked, source, glyph, ImFontAtlasPackGetRect(atlas, glyph->PackId),
                                     coverage.data(), ImTextureFormat_Alpha8, box.width);
  return true;
}

}  // namespace

void addFonts() {
  static ImFontLoader loader;
  loader.Name = "browser";
  loader.FontSrcContainsGlyph = [](ImFontAtlas*, ImFontConfig*, ImWchar) { return true; };
  loader.FontBakedInit = setMetrics;
  loader.FontBakedLoadGlyph = loadGlyph;
  for (ImU32 face = 0; face < FaceCount; ++face) {
    ImFontConfig config;
    config.FontLoader = &loader;
    config.FontNo = face;
    ImGui::GetIO().Fonts->AddFont(&config);
  }
}

UsingFont::UsingFont(Font font) {
  const FontChoice& choice = kFonts[static_cast<size_t>(font)];
  ImGui::PushFont(ImGui::GetIO().Fonts->Fonts[choice.face], dp(choice.lineHeight));
}

UsingFont::~UsingFont() { ImGui::PopFont(); }

}  // namespace tk::ui
