// Shared memory over the life of one program, and how one request falls on the banks.
#include <imgui_internal.h>

#include <algorithm>
#include <bit>

#include "playground/inspector/grid.h"
#include "playground/inspector/host.h"
#include "playground/inspector/views/accesses.h"
#include "playground/inspector/views/view.h"
#include "playground/inspector/widgets.h"

namespace tk::ui {
namespace {

using inspect::BankSchedule;
using inspect::kBanks;

constexpr int64_t kMostRows = 256;

struct Block {
  std::string name;
  int64_t offset;
  int64_t bytes;
  int64_t stages;
  int64_t line;
};

struct Tenancy {
  int64_t block;
  int64_t first;
  int64_t last;
};

bool conflicts(const Cost& passes) { return passes.actual > passes.ideal; }

std::string conflictWords(const Cost& passes) {
  const double ways = static_cast<double>(passes.actual) / static_cast<double>(passes.ideal);
  return conflicts(passes) ? significant(ways, 2) + "-way" : "none";
}

Grade gradeOf(const Site& site) {
  if (site.requests == 0) {
    return {"by descriptor", theme().muted};
  }
  return {conflictWords(site.cost), conflicts(site.cost) ? theme().bad : theme().good};
}

class SharedView final : public View {
 public:
  void load(const Json& data) override {
    const Json& trace = data.at("trace");
    bytes_ = data.at("shared_bytes").asInteger();
    problem_ = trace.at("problem").asString();
    accesses_.load(trace.at("shared"));
    blocks_.clear();
    tenancies_.clear();
    const auto hold = [&](int64_t block, const Json& json) {
      tenancies_.push_back({block, json.at("first").asInteger(), json.at("last").asInteger()});
    };
    for (const Json& json : data.at("blocks").items()) {
      // Without a trace, time is the order of the kernel's operations.
      if (accesses_.steps.empty()) {
        hold(std::ssize(blocks_), json);
      }
      const std::string& name = json.at("name").asString();
      blocks_.push_back({name.empty() ? "scratch" : name, json.at("offset").asInteger(), json.at("bytes").asInteger(),
                         json.at("stages").asInteger(), lineOf(json.at("location"))});
    }
    for (const Json& json : trace.at("tenancies").items()) {
      hold(json.at("block").asInteger(), json);
    }
    rasterize();
  }

  void draw() override {
    if (bytes_ == 0 || tenancies_.empty()) {
      return emptyView("No shared memory",
                       "This kernel keeps everything in registers. Dots, reductions across warps and changes of layout "
                       "are what need shared memory.");
    }
    const auto conflicting = std::count_if(accesses_.sites.begin(), accesses_.sites.end(),
                                           [](const Site& site) { return conflicts(site.cost); });
    const bool traced = !accesses_.steps.empty();
    heading(byteSize(bytes_) + " of shared memory",
            !traced ? "in the order of the kernel's operations"
            : conflicting == 0
                ? "no bank conflicts"
                : concat("bank conflicts in ", conflicting, " of ", accesses_.sites.size(), " accesses"));
    if (!problem_.empty()) {
      note(problem_, theme().unsure);
    }
    if (!traced) {
      return drawTimeline(ImGui::GetContentRegionAvail().y);
    }
    const Theme& t = theme();
    legend({{t.write, "write"}, {t.read, "read"}, {t.bad, "conflict"}, {heldColour(), "held"}});
    sameLineIfFits(dp(260));
    note("Bytes run down, and time to the right.");
    const float banks = Grid::tableHeight(6);
    drawTimeline(std::max(ImGui::GetContentRegionAvail().y - accesses_.tableHeight() - banks - dp(56), dp(160)));
    accesses_.drawTable({"Block", [&](const Site& site) { return blocks_[site.area].name; }, "Conflicts", gradeOf});
    drawBanks(std::max(ImGui::GetContentRegionAvail().y - dp(36), banks));
  }

 private:
  enum Use : uint8_t { Free, Held, Touched };

  static Colour heldColour() { return mix(theme().surface, theme().muted, 0.22F); }

  void rasterize() {
    rowBytes_ = std::max<int64_t>(std::bit_ceil(static_cast<uint64_t>(bytes_ + kMostRows - 1) / kMostRows), 4);
    rows_ = (bytes_ + rowBytes_ - 1) / rowBytes_;
    columns_ = 0;
    for (const Tenancy& tenancy : tenancies_) {
      columns_ = std::max(columns_, tenancy.last + 1);
    }
    uses_.assign(rows_ * columns_, Free);
    const auto mark = [&](int64_t step, int64_t begin, int64_t end, Use use) {
      const auto column = uses_.begin() + step * rows_;
      std::fill(column + begin / rowBytes_, column + std::min((end - 1) / rowBytes_ + 1, rows_), use);
    };
    for (const Tenancy& tenancy : tenancies_) {
      const Block& block = blocks_[tenancy.block];
      for (int64_t step = tenancy.first; step <= tenancy.last; ++step) {
        mark(step, block.offset, block.offset + block.bytes, Held);
      }
    }
    for (int64_t step = 0; step < std::ssize(accesses_.steps); ++step) {
      const Numbers& ranges = accesses_.steps[step].ranges;
      for (size_t i = 0; i < ranges.size(); i += 2) {
        mark(step, ranges[i], ranges[i + 1], Touched);
      }
    }
  }

  Use useOf(Cell cell) const { return uses_[cell.column * rows_ + cell.row]; }

  Colour colourOf(Cell cell) const {
    const Theme& t = theme();
    if (useOf(cell) != Touched) {
      return useOf(cell) == Held ? heldColour() : t.page;
    }
    const Step& step = accesses_.steps[cell.column];
    const Colour colour = conflicts(step.cost) ? t.bad : accesses_.sites[step.site].writes ? t.write : t.read;
    return accesses_.isChosen(step) ? colour : mix(colour, heldColour(), 0.4F);
  }

  void drawTenancy(const Tenancy& tenancy) const {
    const Block& block = blocks_[tenancy.block];
    const Cell first = {block.offset / rowBytes_, tenancy.first};
    const Cell last = {(block.offset + block.bytes - 1) / rowBytes_, tenancy.last};
    ImDrawList& list = *ImGui::GetWindowDrawList();
    ImRect box = {timeline_.corner(first.row, first.column), timeline_.corner(last.row + 1, last.column + 1)};
    if (box.GetWidth() < dp(4)) {
      return;
    }
    for (int64_t stage = 1; stage < block.stages; ++stage) {
      const float y =
          timeline_.corner(static_cast<double>(block.offset + stage * block.bytes / block.stages) / rowBytes_, 0).y;
      list.AddRectFilled({box.Min.x, y}, {box.Max.x, y + dp(1)}, theme().surface);
    }
    timeline_.outline(first, last, theme().muted);
    box.ClipWith({list.GetClipRectMin(), list.GetClipRectMax()});
    const std::string label = block.stages > 1 ? concat(block.name, " × ", block.stages) : block.name;
    const ImVec2 size = sizeOf(label) + ImVec2(dp(8), dp(2));
    if (size.x + dp(6) <= box.GetWidth() && size.y + dp(6) <= box.GetHeight()) {
      const ImVec2 corner = {box.Min.x + dp(3), box.Max.y - size.y - dp(3)};
      list.AddRectFilled(corner, corner + size, theme().surface, dp(3));
      textAt(corner + size / 2, {0.5F, 0.5F}, label, theme().text);
    }
  }

  void drawTimeline(float height) {
    const auto drawTenancies = [&] {
      for (const Tenancy& tenancy : tenancies_) {
        drawTenancy(tenancy);
      }
    };
    timeline_.draw({.rows = rows_,
                    .columns = columns_,
                    .fit = Grid::Fit::Timeline,
                    .colour = [&](Cell cell) { return colourOf(cell); },
                    .rowName = [&](int64_t row) { return byteSize(row * rowBytes_); },
                    .overlay = drawTenancies},
                   height);
    if (timeline_.hovered()) {
      explain(*timeline_.hovered());
    }
  }

  void explain(Cell cell) {
    const int64_t offset = cell.row * rowBytes_;
    const auto holds = [&](const Tenancy& tenancy) {
      const Block& block = blocks_[tenancy.block];
      return tenancy.first <= cell.column && cell.column <= tenancy.last && block.offset < offset + rowBytes_ &&
             offset < block.offset + block.bytes;
    };
    const auto tenancy = std::find_if(tenancies_.begin(), tenancies_.end(), holds);
    if (tenancy == tenancies_.end()) {
      return;
    }
    const Block& block = blocks_[tenancy->block];
    std::vector<std::string> lines = {
        concat(byteSize(block.bytes), " at offset ", block.offset, ", for line ", block.line)};
    if (block.stages > 1) {
      lines.push_back(concat("stage ", (offset - block.offset) * block.stages / block.bytes + 1, " of ", block.stages));
    }
    if (useOf(cell) == Touched) {
      const Step& step = accesses_.steps[cell.column];
      lines.push_back(accesses_.sites[step.site].title());
      if (step.cost.ideal > 0) {
        lines.push_back("bank conflicts: " + conflictWords(step.cost));
      }
      if (timeline_.clicked()) {
        accesses_.choose(step.site);
        reveal(*accesses_.chosen().location);
      }
    }
    tooltip(block.name, lines);
  }

  void drawBanks(float height) {
    const Request* request = accesses_.request();
    if (request == nullptr) {
      return note("The hardware works out these addresses from a descriptor, so no lane chooses a bank.");
    }
    const BankSchedule schedule(request->offsets, accesses_.chosen().laneBytes);
    const Cost& passes = schedule.passes;
    accesses_.drawRequestHeading(concat(countOf(passes.actual, "pass"), " over the banks",
                                        conflicts(passes) ? concat(", where ", passes.ideal, " would do") : ""));
    std::vector<std::vector<const BankSchedule::Word*>> served(passes.actual * kBanks);
    for (const BankSchedule::Word& word : schedule.words) {
      served[word.pass * kBanks + word.bank].push_back(&word);
    }
    const auto wordsAt = [&](Cell cell) -> const auto& { return served[cell.row * kBanks + cell.column]; };
    const auto colour = [&](Cell cell) {
      if (wordsAt(cell).empty()) {
        return theme().empty;
      }
      return wordsAt(cell)[0]->late ? theme().bad : laneColour(wordsAt(cell)[0]->lane, std::ssize(request->offsets));
    };
    banks_.draw({.rows = passes.actual,
                 .columns = kBanks,
                 .fit = Grid::Fit::Table,
                 .colour = colour,
                 .label = [&](Cell cell) { return wordsAt(cell).empty() ? "" : concat(wordsAt(cell)[0]->lane); },
                 .rowName = [](int64_t pass) { return concat("pass ", pass + 1); },
                 .columnName = [](int64_t bank) { return concat("bank ", bank); }},
                height);
    if (const std::optional<Cell>& cell = banks_.hovered(); cell && !wordsAt(*cell).empty()) {
      const BankSchedule::Word& word = *wordsAt(*cell)[0];
      std::vector<std::string> lines = {concat("lane ", word.lane, ", at offset ", request->offsets[word.lane])};
      if (wordsAt(*cell).size() > 1) {
        lines.push_back(concat(wordsAt(*cell).size(), " lanes share this word"));
      }
      if (word.late) {
        lines.emplace_back("It waits, since another lane wants a different word of this bank.");
      }
      tooltip(concat("bank ", word.bank), lines);
    }
  }

  int64_t bytes_ = 0;
  std::string problem_;
  std::vector<Block> blocks_;
  std::vector<Tenancy> tenancies_;
  Accesses accesses_;
  int64_t rowBytes_ = 1;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  std::vector<Use> uses_;  ///< Step by step.
  Grid timeline_;
  Grid banks_;
};

}  // namespace

std::unique_ptr<View> makeSharedView() { return std::make_unique<SharedView>(); }

}  // namespace tk::ui
