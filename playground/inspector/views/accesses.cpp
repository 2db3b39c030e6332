#include "playground/inspector/views/accesses.h"

#include <algorithm>
#include <array>
#include <utility>

#include "playground/inspector/host.h"
#include "playground/inspector/widgets.h"

namespace tk::ui {
namespace {

constexpr float kRowHeight = 24;
constexpr float kMostRowsInView = 6.5F;

Cost costOf(const Json& json) { return {json.at("cost").asInteger(), json.at("ideal").asInteger()}; }

Site siteOf(const Json& json) {
  Site site = {&json.at("location"),
               json.at("source").asString(),
               json.at("kind").asString(),
               json.at("writes").asBool(),
               json.at("area").asInteger(),
               json.at("lane_bytes").asInteger(),
               json.at("requests").asInteger(),
               costOf(json)};
  for (const Json& sample : json.at("samples").items()) {
    site.samples.push_back({sample.at("warp").asInteger(), numbersOf(sample.at("offsets"))});
  }
  return site;
}

}  // namespace

void Accesses::load(const Json& space) {
  const size_t before = sites.size();
  sites.clear();
  steps.clear();
  for (const Json& site : space.at("sites").items()) {
    sites.push_back(siteOf(site));
  }
  for (const Json& step : space.at("steps").items()) {
    steps.push_back({step.at("site").asInteger(), numbersOf(step.at("ranges")), costOf(step)});
  }
  if (sites.size() != before) {
    const auto wastesLess = [](const Site& a, const Site& b) {
      return a.cost.actual - a.cost.ideal < b.cost.actual - b.cost.ideal;
    };
    choose(std::max_element(sites.begin(), sites.end(), wastesLess) - sites.begin());
  }
}

void Accesses::choose(int64_t site) {
  chosen_ = static_cast<int>(site);
  sample_ = 0;
  scrollToChosen_ = true;
}

const Request* Accesses::request() const {
  const std::vector<Request>& samples = chosen().samples;
  return samples.empty() ? nullptr : &samples[std::min<size_t>(sample_, samples.size() - 1)];
}

float Accesses::tableHeight() const {
  return (std::min(static_cast<float>(sites.size()), kMostRowsInView) + 1) * dp(kRowHeight) + dp(2);
}

void Accesses::drawRow(int index, const Columns& columns) {
  const Site& site = sites[index];
  const Theme& t = theme();
  ImGui::TableNextRow(0, dp(kRowHeight));
  ImGui::TableNextColumn();
  ImGui::PushID(index);
  if (ImGui::Selectable(concat(lineOf(*site.location)).c_str(), index == chosen_,
                        ImGuiSelectableFlags_SpanAllColumns)) {
    choose(index);
    scrollToChosen_ = false;
    reveal(*site.location);
  }
  ImGui::PopID();
  if (index == chosen_ && std::exchange(scrollToChosen_, false)) {
    ImGui::SetScrollHereY();
  }
  const Grade grade = columns.grade(site);
  ImGui::TableNextColumn();
  text(site.kind, t.text);
  ImGui::TableNextColumn();
  text(columns.nameArea(site), t.text, Font::Code);
  if (ImGui::TableNextColumn()) {
    const UsingFont font(Font::Code);
    text(fitted(site.source, ImGui::GetContentRegionAvail().x), t.muted, Font::Code);
  }
  ImGui::TableNextColumn();
  text(site.laneBytes > 0 ? byteSize(site.laneBytes) : "", t.text);
  ImGui::TableNextColumn();
  text(grade.words, grade.colour);
}

void Accesses::drawTable(const Columns& columns) {
  if (int moved = chosen_; stepVertically(moved, static_cast<int>(sites.size()))) {
    choose(moved);
    reveal(*chosen().location);
  }
  const bool isNarrow = ImGui::GetContentRegionAvail().x < dp(540);
  const std::array<const char*, 6> names = {"Line", "Access", columns.area, "Source", "Per lane", columns.cost};
  constexpr ImGuiTableFlags kFlags = ImGuiTableFlags_ScrollY | ImGuiTableFlags_BordersInnerH |
                                     ImGuiTableFlags_SizingFixedFit | ImGuiTableFlags_PadOuterX;
  if (!ImGui::BeginTable("sites", names.size(), kFlags, {0, tableHeight()})) {
    return;
  }
  ImGui::TableSetupScrollFreeze(0, 1);
  for (const std::string_view name : names) {
    const bool isExtra = name == "Source" || name == "Per lane";
    ImGui::TableSetupColumn(name.data(), (name == "Source" ? ImGuiTableColumnFlags_WidthStretch : 0) |
                                             (isExtra && isNarrow ? ImGuiTableColumnFlags_Disabled : 0));
  }
  ImGui::TableNextRow(0, dp(kRowHeight));
  for (const char* name : names) {
    ImGui::TableNextColumn();
    ImGui::TableSetBgColor(ImGuiTableBgTarget_RowBg0, theme().surface);
    text(name, theme().muted, Font::Small);
  }
  for (int i = 0; i < std::ssize(sites); ++i) {
    drawRow(i, columns);
  }
  ImGui::EndTable();
}

void Accesses::drawRequestHeading(std::string_view detail) {
  const auto count = static_cast<int>(chosen().samples.size());
  ImGui::Spacing();
  heading(concat("One ", chosen().kind, " of warp ", request()->warp), detail);
  stepSideways(sample_, count);
  if (count > 1) {
    const float width = dp(130);
    sameLineIfFits(width);
    ImGui::SetCursorPosX(ImGui::GetCursorPosX() + ImGui::GetContentRegionAvail().x - width);
    ImGui::SetNextItemWidth(width);
    const UsingFont font(Font::Small);
    ImGui::PushStyleVarY(ImGuiStyleVar_FramePadding, dp(1));
    ImGui::SliderInt("##request", &sample_, 0, count - 1, concat("sample ", sample_ + 1, " of ", count).c_str(),
                     ImGuiSliderFlags_NoInput);
    ImGui::PopStyleVar();
  }
}

}  // namespace tk::ui
