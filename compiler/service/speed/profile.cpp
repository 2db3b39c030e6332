#include "compiler/service/speed/profile.h"

#include <algorithm>

#include "compiler/execute/backend_kernel.h"
#include "compiler/frontend/python/builtins.h"
#include "compiler/lower/line_clocks.h"
#include "compiler/service/speed/prediction.h"

namespace tk::speed {
namespace {

std::vector<Profile::Line> sharesOf(const thread::LineClocks& clocks, std::span<const uint64_t> table, size_t partition,
                                    const Sources& sources) {
  std::vector<std::pair<Loc, double>> spent;
  double total = 0;
  for (size_t i = 0; i < clocks.lines().size(); ++i) {
    if (const auto ticks = static_cast<double>(clocks.ticks(table, partition, i));
        ticks > 0 && clocks.lines()[i].known()) {
      spent.emplace_back(clocks.lines()[i], ticks);
      total += ticks;
    }
  }
  std::ranges::sort(spent, {}, [](const auto& it) { return std::pair(it.first.file, it.first.line); });
  std::vector<Profile::Line> lines;
  lines.reserve(spent.size());
  for (const auto& [loc, ticks] : spent) {
    lines.push_back({sources[loc.file].name, loc.line, std::string(py::trimmed(sources.line(loc))), ticks / total});
  }
  return lines;
}

}  // namespace

Profile profileLaunch(const ReadyLaunch& launch, const tile::Function& function, const CompileOptions& options,
                      const Sources& sources, const Platform& platform) {
  if (dynamic_cast<const BackendKernel*>(&launch.kernel) == nullptr) {
    fail(DiagnosticKind::Input, {}, "the interpreter has no warps to profile",
         "choose a GPU; without one, `tkc --emit report` predicts each line's share");
  }
  Device& device = launch.device;
  const int32_t warpSize = device.target().warpSize;
  CompileOptions stamped = optionsForRun(options);
  const thread::Program program = compile(function, device.target(), stamped, sources).program;
  const thread::LineClocks clocks(program, warpSize);
  std::vector<uint64_t> table(clocks.tableEntries());
  const std::span bytes(reinterpret_cast<uint8_t*>(table.data()), table.size() * sizeof(uint64_t));
  stamped.lineTotals = device.allocate(bytes.size(), "the profile");
  device.write(stamped.lineTotals, bytes);

  // The totals are not among what is put back, so they add up over all the timed launches.
  const std::unique_ptr<LoadedKernel> kernel = device.load(function, stamped, sources);
  Profile profile = {.timing = platform.benchmark({device, *kernel, launch.grid, launch.arguments, launch.written})};
  device.read(stamped.lineTotals, bytes);
  for (const thread::Partition& partition : partitionsOf(program)) {
    profile.roles.push_back(
        {partition.name, partition.threads / warpSize, sharesOf(clocks, table, profile.roles.size(), sources)});
  }
  return profile;
}

}  // namespace tk::speed
