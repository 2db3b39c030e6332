// The page's own fonts. The browser draws each glyph when it is first needed, at the screen's density.
#pragma once

#include <cstdint>

namespace tk::ui {

enum class Font : uint8_t { Body, Small, Bold, Code, SmallCode };

void addFonts();

/// Chooses the font until the end of its scope.
class UsingFont {
 public:
  explicit UsingFont(Font font);
  ~UsingFont();
  UsingFont(const UsingFont&) = delete;
  UsingFont& operator=(const UsingFont&) = delete;
};

}  // namespace tk::ui
