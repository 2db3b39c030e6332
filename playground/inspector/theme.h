// The page's colours and density, and the palettes that follow from them.
#pragma once

#include <imgui.h>

#include <array>
#include <cstdint>

#include "compiler/support/json.h"

namespace tk::ui {

using Colour = ImU32;

class Ramp {
 public:
  /// Clamps `place` to [0, 1].
  Colour operator()(float place) const;

  std::array<Colour, 256> colours = {};
};

struct Theme {
  float density = 1;  ///< Device pixels for each CSS pixel.
  bool dark = false;
  Colour surface = 0, page = 0, line = 0, text = 0, muted = 0, accent = 0, good = 0, bad = 0, unsure = 0;
  Colour empty = 0;  ///< Of a cell in which nothing happens.
  Colour read = 0, write = 0;
  Ramp sequential;
  Ramp diverging;
  Ramp error;
  Ramp hues;  ///< All equally light, for things that only need telling apart.
};

const Theme& theme();
/// Takes the object that canvas.ts reads from the page's style, and restyles Dear ImGui's widgets.
void setTheme(const Json& page);

/// Everything is laid out in whole device pixels, which keeps it sharp at any density. This converts from CSS pixels.
float dp(float length);

Colour mix(Colour from, Colour to, float share);
/// Black or white, whichever reads better on `background`.
Colour inkOn(Colour background);
/// One of a few distinct hues, in a `shade` from 0 to 1.
Colour category(int64_t index, float shade = 0.5F);
/// Neighbouring lanes differ clearly, and all of a warp's go once through the hues.
Colour laneColour(int64_t lane, int64_t lanes);

}  // namespace tk::ui
