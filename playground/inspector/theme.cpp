#include "playground/inspector/theme.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace tk::ui {
namespace {

Theme current;

/// From the Oklch colour space, in which equal steps look equal. The matrices are those of CSS Color 4.
Colour oklch(float lightness, float chroma, float degrees) {
  const float a = chroma * std::cos(degrees * std::numbers::pi_v<float> / 180);
  const float b = chroma * std::sin(degrees * std::numbers::pi_v<float> / 180);
  const float l = std::pow(lightness + 0.3963378F * a + 0.2158038F * b, 3.0F);
  const float m = std::pow(lightness - 0.1055613F * a - 0.0638542F * b, 3.0F);
  const float s = std::pow(lightness - 0.0894842F * a - 1.2914855F * b, 3.0F);
  const auto encode = [](float light) {
    return light <= 0.0031308F ? 12.92F * light : 1.055F * std::pow(light, 1 / 2.4F) - 0.055F;
  };
  return ImGui::ColorConvertFloat4ToU32({encode(4.0767417F * l - 3.3077116F * m + 0.2309699F * s),
                                         encode(-1.2684380F * l + 2.6097574F * m - 0.3413194F * s),
                                         encode(-0.0041961F * l - 0.7034186F * m + 1.7076147F * s), 1});
}

template <typename Function>
Ramp tabulate(Function colourAt) {
  Ramp ramp;
  for (size_t i = 0; i < ramp.colours.size(); ++i) {
    ramp.colours[i] = colourAt(static_cast<float>(i) / static_cast<float>(ramp.colours.size() - 1));
  }
  return ramp;
}

float luminance(Colour colour) {
  const ImVec4 parts = ImGui::ColorConvertU32ToFloat4(colour);
  return 0.299F * parts.x + 0.587F * parts.y + 0.114F * parts.z;
}

/// Zero is close to the background in either theme, and magnitude stands out from it.
void derivePalettes(Theme& t) {
  const float quiet = t.dark ? 0.24F : 0.97F;
  const float loud = t.dark ? 0.84F : 0.46F;
  t.empty = mix(t.surface, t.line, 0.4F);
  t.read = oklch(t.dark ? 0.74F : 0.66F, 0.12F, 180);
  t.write = oklch(t.dark ? 0.66F : 0.56F, 0.15F, 265);
  t.sequential = tabulate([&](float x) {
    const float light = t.dark ? x : 1 - x;
    return oklch(std::lerp(0.42F, t.dark ? 0.90F : 0.86F, light), 0.125F, std::lerp(285.0F, 115.0F, light));
  });
  t.diverging = tabulate([&](float x) {
    const float size = std::pow(std::fabs(2 * x - 1), 0.85F);
    return oklch(std::lerp(quiet, loud, size), 0.15F * std::min(1.6F * size, 1.0F), x < 0.5F ? 250 : 52);
  });
  t.error = tabulate([&](float x) { return oklch(std::lerp(quiet, loud, x), 0.14F * std::sqrt(x), 285); });
  t.hues = tabulate([&](float x) { return oklch(t.dark ? 0.72F : 0.76F, 0.115F, std::lerp(275.0F, 60.0F, x)); });
}

void restyleWidgets(const Theme& t) {
  ImGuiStyle& style = ImGui::GetStyle() = ImGuiStyle();
  style.FontSizeBase = dp(18);
  style.WindowPadding = {dp(14), dp(12)};
  style.FramePadding = {dp(9), dp(3)};
  style.ItemSpacing = {dp(8), dp(6)};
  style.CellPadding = {dp(7), dp(3)};
  style.WindowBorderSize = 0;
  style.PopupBorderSize = dp(1);
  style.FrameRounding = style.PopupRounding = style.ScrollbarRounding = dp(6);
  style.GrabRounding = dp(4);
  style.GrabMinSize = dp(12);
  style.ScrollbarSize = dp(10);
  style.MouseCursorScale = t.density;
  const auto set = [&](Colour colour, std::initializer_list<ImGuiCol> parts) {
    for (const ImGuiCol part : parts) {
      style.Colors[part] = ImGui::ColorConvertU32ToFloat4(colour);
    }
  };
  set(t.text, {ImGuiCol_Text});
  set(t.muted, {ImGuiCol_TextDisabled, ImGuiCol_ScrollbarGrabHovered, ImGuiCol_ScrollbarGrabActive});
  set(t.surface, {ImGuiCol_WindowBg, ImGuiCol_PopupBg, ImGuiCol_TableHeaderBg});
  set(0, {ImGuiCol_ChildBg, ImGuiCol_ScrollbarBg});
  set(t.line, {ImGuiCol_Border, ImGuiCol_Separator, ImGuiCol_TableBorderStrong, ImGuiCol_ScrollbarGrab,
               ImGuiCol_FrameBgHovered, ImGuiCol_FrameBgActive, ImGuiCol_ButtonHovered, ImGuiCol_ButtonActive});
  set(t.empty, {ImGuiCol_FrameBg, ImGuiCol_Button, ImGuiCol_TableBorderLight});
  set(mix(t.surface, t.accent, 0.16F), {ImGuiCol_Header, ImGuiCol_HeaderActive});
  set(mix(t.surface, t.accent, 0.10F), {ImGuiCol_HeaderHovered});
  set(mix(t.surface, t.accent, 0.45F), {ImGuiCol_SliderGrab, ImGuiCol_SliderGrabActive});
}

}  // namespace

Colour Ramp::operator()(float place) const {
  const float clamped = place > 0 ? std::min(place, 1.0F) : 0;
  return colours[static_cast<size_t>(std::lround(clamped * static_cast<float>(colours.size() - 1)))];
}

const Theme& theme() { return current; }

void setTheme(const Json& page) {
  const auto colour = [&](std::string_view name) { return static_cast<Colour>(page.at(name).asInteger()); };
  current = {.density = static_cast<float>(page.at("density").asDouble()),
             .dark = luminance(colour("surface")) < 0.5F,
             .surface = colour("surface"),
             .page = colour("page"),
             .line = colour("line"),
             .text = colour("text"),
             .muted = colour("muted"),
             .accent = colour("accent"),
             .good = colour("good"),
             .bad = colour("bad"),
             .unsure = colour("unsure")};
  derivePalettes(current);
  restyleWidgets(current);
}

float dp(float length) { return std::max(std::round(length * current.density), 1.0F); }

Colour mix(Colour from, Colour to, float share) {
  Colour mixed = 0;
  for (int shift = 0; shift < 32; shift += 8) {
    const auto part = [&](Colour colour) { return static_cast<float>(colour >> shift & 0xFF); };
    mixed |= static_cast<Colour>(part(from) + (part(to) - part(from)) * share) << shift;
  }
  return mixed;
}

Colour inkOn(Colour background) { return luminance(background) > 0.52F ? IM_COL32(16, 20, 26, 255) : IM_COL32_WHITE; }

Colour category(int64_t index, float shade) {
  constexpr std::array<float, 8> kHues = {255, 55, 160, 330, 95, 210, 20, 295};
  return oklch(std::lerp(0.58F, 0.88F, shade) - (current.dark ? 0.05F : 0), std::lerp(0.135F, 0.08F, shade),
               kHues[static_cast<size_t>(index) % kHues.size()]);
}

Colour laneColour(int64_t lane, int64_t lanes) {
  const Colour hue = current.hues(static_cast<float>(lane) / static_cast<float>(lanes - 1));
  return lane % 2 == 0 ? hue : mix(hue, IM_COL32_WHITE, 0.3F);
}

}  // namespace tk::ui
