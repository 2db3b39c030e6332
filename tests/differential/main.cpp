// differential: runs generated kernels on simulators or a GPU, against the interpreter. See docs/differential.md.
#include <cstdlib>

#include "compiler/support/text.h"
#include "runtime-native/cli/program.h"
#include "runtime-native/system/files.h"
#include "tests/differential/campaign.h"
#include "tests/differential/generator/generator.h"

namespace tk::differential {
namespace {

// Every target, and sm_90a, which has the most paths of its own, for every other seed.
std::vector<std::string> allSimulators() {
  std::vector<std::string> devices;
  for (const Target& target : allTargets()) {
    devices.insert(devices.end(), {concat("sim:", target.name), "sim:sm_90a"});
  }
  return devices;
}

int run(const Arguments& arguments) {
  std::optional<int32_t> first;
  std::optional<int32_t> count;
  std::optional<int32_t> jobs;
  std::optional<int32_t> seconds;
  std::optional<std::string> fault;
  std::string path;
  Campaign campaign;
  CommandLine commandLine("differential", "Compares generated kernels on a device with the interpreter.");
  commandLine.add({"--first", "SEED", "The first seed; 0 by default"}, first, 0, INT32_MAX);
  commandLine.add({"--count", "N", "How many kernels; 1000 by default"}, count, 1, INT32_MAX);
  commandLine.add(
      {"--device", "DEVICE", "sim:TARGET, cuda or cuda/TARGET; repeat it to take turns. Every simulator by default"},
      campaign.devices);
  commandLine.add({"--jobs", "N", "Worker processes"}, jobs, 1, 256);
  commandLine.add({"--seconds", "N", "Start no kernel after this long"}, seconds, 1, INT32_MAX);
  commandLine.add(
      {"--plant", "FAULT", "Spoil each compiled kernel: barrier, wait, swizzle, commit, fence or descriptor"}, fault);
  commandLine.flag("--foreign", "Compile as tkc does, for a launcher that tests nothing", campaign.isForeign);
  commandLine.add({"-o", "FILE", "Only save the first seed's kernel, as FILE.tk.json"}, path);
  if (!commandLine.parse(arguments)) {
    return 0;
  }
  if (!path.empty()) {
    writeFile(path, repro::printRepro(generateKernel(first.value_or(0))));
    return 0;
  }
  campaign.first = first.value_or(0);
  campaign.count = count.value_or(1000);
  campaign.jobs = jobs.value_or(1);
  campaign.seconds = seconds.value_or(0);
  campaign.devices = campaign.devices.empty() ? allSimulators() : campaign.devices;
  if (fault) {
    campaign.fault = parseFault(*fault);
    for (const std::string& device : campaign.devices) {
      if (!device.starts_with("sim")) {
        fail(DiagnosticKind::Input, {}, concat("faults are planted only on a simulator, not on ", device));
      }
    }
  }
  // No kernel comes twice.
  setenv("TILEKERN_CACHE_MB", "0", 1);
  setenv("CUDA_CACHE_DISABLE", "1", 1);
  return runCampaign(campaign) ? 0 : 1;
}

}  // namespace
}  // namespace tk::differential

int main(int argc, char** argv) { return tk::runProgram(argc, argv, tk::differential::run); }
