#include "runtime-native/tkc/compile_times.h"

#include <array>
#include <cstdio>
#include <cstdlib>

#include "compiler/support/text.h"
#include "runtime-native/native_platform.h"
#include "runtime-native/system/files.h"
#include "runtime-native/system/process.h"

namespace tk {
namespace {

/// getrusage would also count whatever process started this one.
uint64_t peakResidentBytes() {
  constexpr std::string_view kField = "VmHWM:";
  const std::string status = tryReadFile("/proc/self/status").value_or("");
  const size_t field = status.find(kField);
  return field == std::string::npos ? 0 : std::strtoull(status.c_str() + field + kField.size(), nullptr, 10) << 10;
}

Json lapsJson(const std::vector<Stopwatch::Lap>& laps) {
  Json json = Json::object();
  for (const Stopwatch::Lap& lap : laps) {
    json.set(lap.phase, lap.ms);
  }
  return json;
}

}  // namespace

Stopwatch::Stopwatch() : last_(nowMs()) {}

void Stopwatch::endPhase(std::string_view phase) {
  const double now = nowMs();
  laps_.push_back({std::string(phase), now - last_});
  last_ = now;
}

std::vector<Stopwatch::Lap> Stopwatch::laps() const {
  Lap kernel = {"kernel", 0};
  Lap total = {"total", 0};
  for (const Lap& lap : laps_) {
    kernel.ms += lap.phase == "host" ? 0 : lap.ms;
    total.ms += lap.ms;
  }
  std::vector<Lap> all = laps_;
  all.insert(all.end(), {kernel, total});
  return all;
}

CompileTimes measureCompile(const Job& job, const std::vector<Stage>& stages, const Stopwatch& cold) {
  constexpr size_t kMinRepeats = 3;
  constexpr size_t kMaxRepeats = 31;
  constexpr double kBudgetMs = 1000;
  CompileTimes times = {.cold = cold.laps(), .peakBytes = peakResidentBytes()};
  std::vector<std::vector<double>> samples(times.cold.size());
  const double end = nowMs() + kBudgetMs;
  for (; times.repeats < kMinRepeats || (times.repeats < kMaxRepeats && nowMs() < end); ++times.repeats) {
    Job fresh = {job.input, job.choice, job.target};
    Stopwatch stopwatch;
    compileLaunch(fresh, stages, NativePlatform(), [&](std::string_view phase) { stopwatch.endPhase(phase); });
    const std::vector<Stopwatch::Lap> laps = stopwatch.laps();
    for (size_t i = 0; i < samples.size(); ++i) {
      samples[i].push_back(laps.at(i).ms);
    }
  }
  for (size_t i = 0; i < samples.size(); ++i) {
    times.warm.push_back({times.cold[i].phase, median(samples[i])});
  }
  return times;
}

std::string render(const CompileTimes& times) {
  std::string text = concat("phase        cold ms    warm ms (median of ", times.repeats, ")\n");
  for (size_t i = 0; i < times.cold.size(); ++i) {
    std::array<char, 80> line = {};
    std::snprintf(line.data(), line.size(), "%-9s %10.3f %10.3f\n", times.cold[i].phase.c_str(), times.cold[i].ms,
                  times.warm[i].ms);
    text += line.data();
  }
  return concat(text, "peak memory ", (times.peakBytes + 500'000) / 1'000'000, " MB\n");
}

Json toJson(const CompileTimes& times) {
  return Json::object()
      .set("cold_ms", lapsJson(times.cold))
      .set("warm_ms", lapsJson(times.warm))
      .set("repeats", times.repeats)
      .set("peak_bytes", times.peakBytes);
}

}  // namespace tk
