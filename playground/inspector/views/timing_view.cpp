// Timings as bars: the median, with a whisker from the fastest to the slowest repeat.
#include <imgui_internal.h>

#include <algorithm>
#include <cmath>

#include "playground/inspector/format.h"
#include "playground/inspector/views/view.h"
#include "playground/inspector/widgets.h"

namespace tk::ui {
namespace {

struct Timing {
  std::string label;
  double median;
  double min;
  double max;
  bool flagged;
};

std::string duration(double milliseconds) {
  if (milliseconds >= 1000) {
    return significant(milliseconds / 1000) + " s";
  }
  return milliseconds >= 1 ? significant(milliseconds) + " ms" : significant(milliseconds * 1000) + " µs";
}

/// The smallest of 1, 2 and 5 times a power of ten that is at least `least`.
double roundStep(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) {
      return factor * power;
    }
  }
  return 10 * power;
}

class TimingView final : public View {
 public:
  void load(const Json& data) override {
    title_ = data.at("title").asString();
    timings_.clear();
    for (const Json& row : data.at("rows").items()) {
      timings_.push_back({row.at("label").asString(), row.at("median_ms").asDouble(), row.at("min_ms").asDouble(),
                          row.at("max_ms").asDouble(), row.at("flagged").asBool()});
    }
  }

  void draw() override {
    if (timings_.empty()) {
      return emptyView("No timings yet",
                       "Time a run or sweep the configs through the agent, and they are plotted here.");
    }
    // One whose results disagree cannot be the best.
    const Timing& best = *std::min_element(timings_.begin(), timings_.end(), [](const Timing& a, const Timing& b) {
      return std::pair(a.flagged, a.median) < std::pair(b.flagged, b.median);
    });
    heading(title_, concat("at best ", duration(best.median), ", with ", best.label));
    segmented(order_, {"Fastest first", "As listed"});
    const Theme& t = theme();
    legend({{t.accent, "best median"}, {plainBar(), "median"}, {t.bad, "results disagree"}});
    std::vector<const Timing*> rows;
    double longest = 0;
    for (const Timing& timing : timings_) {
      rows.push_back(&timing);
      // One stray repeat must not flatten the bars.
      longest = std::max(longest, std::min(timing.max, 1.25 * timing.median));
    }
    std::stable_sort(rows.begin(), rows.end(),
                     [&](const Timing* a, const Timing* b) { return order_ == 0 && a->median < b->median; });
    ImGui::BeginChild("plot");
    const double scale = (ImGui::GetContentRegionAvail().x - dp(120)) / longest;
    drawAxis(longest, scale, static_cast<float>(rows.size()) * rowHeight());
    ImGui::PushStyleVarY(ImGuiStyleVar_ItemSpacing, 0);
    for (const Timing* timing : rows) {
      drawBar(*timing, best, longest, scale);
    }
    ImGui::PopStyleVar();
    ImGui::EndChild();
  }

 private:
  static float rowHeight() { return dp(44); }
  static Colour plainBar() { return mix(theme().surface, theme().accent, 0.4F); }

  static void drawAxis(double longest, double scale, float height) {
    const UsingFont font(Font::SmallCode);
    const ImVec2 corner = ImGui::GetCursorScreenPos();
    const double step = roundStep(std::min(dp(80) / std::max(scale, 1e-30), longest));
    for (int tick = 0; tick * step <= longest; ++tick) {
      const ImVec2 at = corner + ImVec2(std::round(static_cast<float>(tick * step * scale)), 0);
      ImGui::GetWindowDrawList()->AddRectFilled(at, at + ImVec2(dp(1), height + dp(24)), theme().empty);
      textAt(at + ImVec2(dp(4), 0), {}, tick == 0 ? "0" : duration(tick * step), theme().muted);
    }
    ImGui::Dummy({1, dp(16)});
  }

  static void drawBar(const Timing& timing, const Timing& best, double longest, double scale) {
    const Theme& t = theme();
    const ImVec2 corner = ImGui::GetCursorScreenPos();
    const float width = ImGui::GetContentRegionAvail().x;
    ImGui::Dummy({width, rowHeight()});
    const auto at = [&](double milliseconds, float down) {
      return corner + ImVec2(std::round(static_cast<float>(std::min(milliseconds, longest) * scale)), dp(down));
    };
    ImDrawList& list = *ImGui::GetWindowDrawList();
    const Colour colour = timing.flagged ? t.bad : &timing == &best ? t.accent : plainBar();
    list.AddRectFilled(at(0, 21), at(timing.median, 38), colour, dp(3), ImDrawFlags_RoundCornersRight);
    if (timing.max > timing.min) {
      list.AddRectFilled(at(timing.min, 29), at(timing.max, 30), t.text);
      for (const double end : {timing.min, timing.max}) {
        list.AddRectFilled(at(end, 25), at(end, 34) + ImVec2(end <= longest ? dp(1) : 0, 0), t.text);
      }
    }
    const std::string ratio = &timing == &best ? "" : concat("  ×", significant(timing.median / best.median));
    const UsingFont font(Font::Code);
    textAt(at(0, 3) + ImVec2(dp(4), 0), {}, fitted(timing.label, width - dp(4)), t.text);
    const UsingFont small(Font::Small);
    textAt(at(timing.max, 22) + ImVec2(dp(8), 0), {}, duration(timing.median) + ratio, t.muted);
    if (ImGui::IsItemHovered()) {
      tooltip(timing.label, {"median " + duration(timing.median),
                             concat("from ", duration(timing.min), " to ", duration(timing.max))});
    }
  }

  std::string title_;
  std::vector<Timing> timings_;
  int order_ = 0;
};

}  // namespace

std::unique_ptr<View> makeTimingView() { return std::make_unique<TimingView>(); }

}  // namespace tk::ui
