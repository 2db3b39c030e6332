// Which warp, lane and register holds each element of a value.
#include <algorithm>
#include <bit>

#include "playground/inspector/format.h"
#include "playground/inspector/grid.h"
#include "playground/inspector/host.h"
#include "playground/inspector/views/view.h"
#include "playground/inspector/widgets.h"

namespace tk::ui {
namespace {

/// One of a layout's three maps: the bit of an element's index that each bit of a number sets, or 0 for a copy.
struct Bits {
  Numbers images;

  int64_t count() const { return int64_t{1} << images.size(); }
  int64_t copies() const { return int64_t{1} << std::count(images.begin(), images.end(), 0); }
  /// The lowest number that holds the element.
  int64_t holder(int64_t element) const {
    int64_t number = 0;
    for (size_t bit = 0; bit < images.size(); ++bit) {
      number |= (element & images[bit]) != 0 ? int64_t{1} << bit : 0;
    }
    return number;
  }
  /// "warp 2", "warps 0, 2" or "every warp"
  std::string holders(int64_t element, std::string_view noun) const {
    if (copies() == count() && count() > 1) {
      return concat("every ", noun);
    }
    const int64_t fixed = holder(-1);
    std::vector<std::string> numbers;
    for (int64_t number = 0; number < count(); ++number) {
      if ((number & fixed) == holder(element)) {
        numbers.push_back(concat(number));
      }
    }
    return concat(noun, numbers.size() > 1 ? "s " : " ", join(numbers, ", "));
  }
};

struct Value {
  explicit Value(const Json& json)
      : name(json.at("name").asString()),
        location(&json.at("location")),
        shape(numbersOf(json.at("shape"))),
        type(json.at("dtype").asString() + bracketed(shape)),
        registers{numbersOf(json.at("registers"))},
        lanes{numbersOf(json.at("lanes"))},
        warps{numbersOf(json.at("warps"))} {}

  int64_t thread(int64_t element) const { return warps.holder(element) * lanes.count() + lanes.holder(element); }
  /// How many neighbours along the last axis one thread holds in consecutive registers.
  int64_t run() const {
    int64_t length = 1;
    for (const int64_t image : registers.images) {
      length *= image == length && length < shape.back() ? 2 : 1;
    }
    return length;
  }

  std::string name;
  const Json* location;
  Numbers shape;
  std::string type;
  Bits registers;
  Bits lanes;
  Bits warps;
};

class LayoutView final : public View {
 public:
  void load(const Json& data) override {
    const std::string kept = items_.empty() ? "" : items_[chooser_.chosen()].name;
    values_.clear();
    items_.clear();
    for (const Json& json : data.at("values").items()) {
      const Value& value = values_.emplace_back(json);
      const auto layouts = std::count_if(values_.begin(), values_.end(), [&](const Value& other) {
        return other.name == value.name && lineOf(*other.location) == lineOf(*value.location);
      });
      items_.push_back({value.name, layouts > 1 ? concat(value.type, ", layout ", layouts) : value.type,
                        concat("line ", lineOf(*value.location))});
    }
    if (chooser_.chosen() >= std::ssize(values_) || values_[chooser_.chosen()].name != kept) {
      // The value of that name, or else the last of the largest, which is usually the kernel's result.
      chooseBest([&](const Value& value) { return std::pair(value.name == kept, productOf(value.shape)); });
    }
  }

  void follow(const Json& location) override {
    const auto isThere = [&](const Value& value) {
      return lineOf(*value.location) == lineOf(location) &&
             value.location->at("file").asString() == location.at("file").asString();
    };
    if (lineOf(location) > 0 && std::any_of(values_.begin(), values_.end(), isThere) &&
        !isThere(values_[chooser_.chosen()])) {
      chooseBest(isThere);
    }
  }

  void draw() override {
    if (values_.empty()) {
      return emptyView("No tiles to show", "A tile appears here once the kernel assigns it to a variable and uses it.");
    }
    if (chooser_.begin(items_)) {
      pinned_.reset();
      reveal(*values_[chooser_.chosen()].location);
    }
    drawValue(values_[chooser_.chosen()]);
    chooser_.end();
  }

 private:
  enum Mode : int { ByThread, ByLane, ByRegister };

  template <typename Rank>
  void chooseBest(Rank rank) {
    const auto best = std::max_element(values_.rbegin(), values_.rend(),
                                       [&](const Value& a, const Value& b) { return rank(a) < rank(b); });
    chooser_.choose(values_.empty() ? 0 : static_cast<int>(values_.rend() - best) - 1);
    pinned_.reset();
  }

  /// By thread, lane or register.
  std::vector<Colour> palette(const Value& value) const {
    std::vector<Colour> colours;
    const int64_t lanes = value.lanes.count();
    for (int64_t i = 0; mode_ == ByRegister && i < value.registers.count(); ++i) {
      colours.push_back(theme().sequential(static_cast<float>(i) / std::max<float>(value.registers.count() - 1, 1)));
    }
    for (int64_t i = 0; mode_ != ByRegister && i < lanes * value.warps.count(); ++i) {
      const float shade = 0.75F * static_cast<float>(i % lanes) / static_cast<float>(lanes) + (i % 2 != 0 ? 0.25F : 0);
      colours.push_back(mode_ == ByLane ? laneColour(i % lanes, lanes) : category(i / lanes, shade));
    }
    return colours;
  }

  void drawLegend(const Value& value) const {
    if (mode_ == ByLane) {
      return rampLegend(theme().hues, "lane 0", concat(value.lanes.count() - 1));
    }
    if (mode_ == ByRegister) {
      return rampLegend(theme().sequential, "register 0", concat(value.registers.count() - 1));
    }
    std::vector<LegendKey> keys;
    for (int64_t warp = 0; warp < std::min<int64_t>(value.warps.count(), 8); ++warp) {
      if ((warp & value.warps.holder(-1)) == warp) {
        keys.push_back({category(warp), concat("warp ", warp)});
      }
    }
    legend(keys);
  }

  void drawValue(const Value& value) {
    const int64_t copies = value.lanes.copies() * value.warps.copies();
    heading(value.name, value.type);
    note(concat("Each of ", value.lanes.count() * value.warps.count(), " threads holds ",
                countOf(value.registers.count(), "element"),
                value.run() > 1 ? concat(", in runs of ", value.run(), " along the last axis") : "",
                copies > 1 ? concat(". ", copies, " threads hold a copy of each element.") : "."));
    segmented(mode_, {"Warp and lane", "Lane", "Register"});
    drawLegend(value);
    drawTile(value, ImGui::GetContentRegionAvail().y - dp(24));
    note(pinned_ ? concat("Showing lane ", *pinned_ % value.lanes.count(), " of warp ", *pinned_ / value.lanes.count(),
                          ". Click again to show all.")
                 : "Click an element to single out its thread. Scroll to zoom.");
  }

  void drawTile(const Value& value, float height) {
    // A vector is wrapped into rows, and its ruler counts elements.
    const int64_t elements = productOf(value.shape);
    const bool wraps = *std::max_element(value.shape.begin(), value.shape.end()) == elements;
    const int64_t side = int64_t{1} << (std::bit_width(static_cast<uint64_t>(elements)) / 2);
    const int64_t columns = wraps ? std::min(elements, std::max<int64_t>(side, 16)) : value.shape.back();
    const auto elementAt = [&](Cell cell) { return cell.row * columns + cell.column; };
    const std::vector<Colour> colours = palette(value);
    const auto colour = [&](Cell cell) {
      const int64_t thread = value.thread(elementAt(cell));
      const Colour own = colours[mode_ == ByRegister ? value.registers.holder(elementAt(cell)) : thread];
      return pinned_ && thread != *pinned_ ? mix(own, theme().surface, 0.85F) : own;
    };
    const auto label = [&](Cell cell) {
      const bool showsRegister = mode_ == ByRegister;
      return concat((showsRegister ? value.registers : value.lanes).holder(elementAt(cell)));
    };
    grid_.draw({.rows = elements / columns,
                .columns = columns,
                .colour = colour,
                .label = label,
                .rowName = [&](int64_t row) { return concat(wraps ? row * columns : row); }},
               height);
    if (!grid_.hovered()) {
      return;
    }
    const int64_t element = elementAt(*grid_.hovered());
    tooltip(value.name + indexIn(value.shape, element),
            {value.warps.holders(element, "warp"), value.lanes.holders(element, "lane"),
             concat("register ", value.registers.holder(element))});
    if (grid_.clicked()) {
      pinned_ = pinned_ ? std::nullopt : std::optional(value.thread(element));
    }
  }

  std::vector<Value> values_;
  std::vector<Chooser::Item> items_;
  Chooser chooser_;
  Grid grid_;
  int mode_ = ByThread;
  std::optional<int64_t> pinned_;  ///< A thread.
};

}  // namespace

std::unique_ptr<View> makeLayoutView() { return std::make_unique<LayoutView>(); }

}  // namespace tk::ui
