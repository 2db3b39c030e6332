#include "runtime-native/selftest/examination.h"

#include <sys/stat.h>

#include "compiler/repro/link.h"
#include "compiler/service/sharing.h"
#include "compiler/support/json.h"
#include "compiler/support/text.h"
#include "runtime-native/cache/disk_cache.h"
#include "runtime-native/gpu_kernel.h"
#include "runtime-native/link_base.h"

namespace tk::selftest {
namespace {

using Kind = Outcome::Kind;

std::string keyOf(const Device& device) {
  struct stat program = {};
  stat(findTkrun().c_str(), &program);
  std::string key = concat("selftest ", program.st_size, ' ', program.st_mtim.tv_sec, '.', program.st_mtim.tv_nsec);
  for (const auto& [label, value] : describeSetup(device)) {
    append(key, '\n', value);
  }
  return key;
}

}  // namespace

FeatureSet Examination::having(Kind kind) const {
  FeatureSet features = 0;
  for (const Result& result : results) {
    features |= result.outcome.kind == kind ? setOf(result.info->feature) : 0;
  }
  return features;
}

Examination examine(Trials& trials, const Target& target, FeatureSet features) {
  Examination examination;
  FeatureSet untried = features & featuresOf(target);
  FeatureSet withheld = target.withheld;
  std::optional<Outcome> obstacle;
  for (const FeatureInfo& info : allFeatures()) {
    const FeatureSet own = setOf(info.feature);
    if ((untried & own & featuresOf(without(target, withheld))) == 0) {
      continue;
    }
    untried &= ~own;
    const Script& script = scriptFor(info.feature);
    const Outcome outcome = obstacle ? *obstacle : trials.run(script, withheld | untried);
    if (outcome.kind == Kind::Failed && info.feature == Feature::Core) {
      return {{{&info, outcome}}};
    }
    if (outcome.kind == Kind::Failed) {
      withheld |= own;
      const Outcome older = info.hasOlderPath ? trials.run(script, withheld | untried) : Outcome{Kind::NotRun, ""};
      if (older.kind == Kind::Failed) {
        return {{{allFeatures().data(), {Kind::Failed, concat(script.path, ": ", older.reason)}}}};
      }
    } else if (outcome.kind == Kind::NotRun) {
      obstacle = outcome;
    }
    examination.results.push_back({&info, outcome});
  }
  return examination;
}

std::vector<std::pair<std::string, std::string>> describeSetup(const Device& device) {
  std::vector<std::pair<std::string, std::string>> setup = {{"device", device.description()},
                                                            {"target", std::string(device.target().name)}};
  if (const auto* gpu = dynamic_cast<const GpuDevice*>(&device)) {
    setup.emplace_back("tools", gpu->toolchain());
  }
  if (device.target().withheld != 0) {
    setup.emplace_back("without", featureNames(device.target().withheld));
  }
  return setup;
}

void remember(const Device& device, const Examination& examination) {
  Json record = Json::object();
  for (const auto& [info, outcome] : examination.results) {
    if (outcome.kind != Kind::NotRun) {
      record.set(info->name, outcome.kind == Kind::Passed ? Json() : Json(outcome.reason));
    }
  }
  if (!record.keys().empty()) {
    DiskCache::fromEnvironment().store(keyOf(device), record.dump());
  }
}

std::optional<Examination> recall(const Device& device, FeatureSet features) {
  const std::optional<std::string> text = DiskCache::fromEnvironment().find(keyOf(device));
  if (!text) {
    return std::nullopt;
  }
  const Json record = Json::parse(*text);
  Examination examination;
  for (const FeatureInfo& info : allFeatures()) {
    if (const Json* reason = record.find(info.name)) {
      examination.results.push_back({&info, reason->isNull() ? Outcome() : Outcome{Kind::Failed, reason->asString()}});
    }
  }
  const FeatureSet failed = examination.having(Kind::Failed);
  const FeatureSet open = features & featuresOf(without(device.target(), failed)) & ~examination.having(Kind::Passed);
  return open == 0 || (failed & setOf(Feature::Core)) != 0 ? std::optional(examination) : std::nullopt;
}

std::string linkTo(const Script& script, const Target& target) {
  Job job = {.input = {std::string(script.path), std::string(script.text)}, .target = std::string(target.name)};
  return repro::makeLink(makeSharedRepro(job, {}), linkBase());
}

}  // namespace tk::selftest
