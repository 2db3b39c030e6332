#include "tests/differential/campaign.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <map>

#include "compiler/repro/link.h"
#include "compiler/service/service.h"
#include "compiler/support/text.h"
#include "runtime-native/cli/program.h"
#include "runtime-native/native_platform.h"
#include "runtime-native/system/files.h"
#include "runtime-native/system/process.h"
#include "tests/differential/generator/generator.h"
#include "tests/differential/pooled_device.h"
#include "tests/differential/trial.h"

namespace tk::differential {
namespace {

constexpr time_t kMostCpuSeconds = 60;  // For one trial. A GPU's driver spins while it waits, so that counts too.
constexpr double kReportEveryMs = 10'000;
constexpr int kMostJobs = 256;
constexpr int kNoDevice = 3;  // A worker's exit status.

// In memory that all the processes share.
struct Tally {
  std::atomic<uint64_t> started;
  std::array<std::atomic<uint64_t>, 4> outcomes;       // By Trial::Outcome.
  std::array<std::atomic<uint64_t>, kMostJobs> seeds;  // What each worker is trying.

  std::atomic<uint64_t>& operator[](Trial::Outcome outcome) { return outcomes[static_cast<size_t>(outcome)]; }
};

class Runner {
 public:
  explicit Runner(const Campaign& campaign) : campaign_(campaign), tally_(shareTally()) {}

  bool run() {
    for (int32_t job = 0; job < std::min(campaign_.jobs, kMostJobs); ++job) {
      startWorker(job);
    }
    for (double reported = nowMs(); !workers_.empty();) {
      int status = 0;
      if (const pid_t ended = waitpid(-1, &status, WNOHANG); ended > 0) {
        replace(ended, status);
      } else if (usleep(20'000); nowMs() > reported + kReportEveryMs) {
        reported = nowMs();
        printCounts();
      }
    }
    printCounts();
    return (tally_[Trial::Outcome::Differs] + tally_[Trial::Outcome::Fails] > 0) == campaign_.fault.has_value();
  }

 private:
  static Tally& shareTally() {
    void* memory = mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ensure(memory != MAP_FAILED, "there is memory for the counts");
    return *new (memory) Tally();
  }

  const std::string& deviceOf(uint64_t seed) const { return campaign_.devices[seed % campaign_.devices.size()]; }

  void startWorker(int32_t job) {
    const pid_t worker = fork();
    ensure(worker >= 0, "a worker starts");
    if (worker > 0) {
      workers_[worker] = job;
      return;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      work(job);
    } catch (const Error& error) {
      writeAll(STDERR_FILENO, render(error.diagnostic, {}));
      _exit(error.diagnostic.kind == DiagnosticKind::Internal ? exitStatus(DiagnosticKind::Internal) : kNoDevice);
    }
    _exit(0);
  }

  // A worker that ends by itself either has nothing left to do, or wants a fresh GPU context.
  void replace(pid_t worker, int status) {
    const int32_t job = workers_.extract(worker).mapped();
    if (WIFEXITED(status) && WEXITSTATUS(status) == kNoDevice) {
      fail(DiagnosticKind::Unavailable, {}, "a worker could not open its device");
    }
    if (status != 0) {
      const bool hung = WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF;
      record(tally_.seeds[job], {Trial::Outcome::Fails, hung ? "it hangs\n" : "it crashes\n"});
    }
    if (tally_.started < campaign_.count && !isLate()) {
      startWorker(job);
    }
  }

  bool isLate() const { return campaign_.seconds > 0 && nowMs() > start_ + (1000.0 * campaign_.seconds); }

  void work(int32_t job) {
    const NativePlatform platform;
    std::map<std::string, std::unique_ptr<Device>> gpus;
    for (uint64_t number = 0; !isLate() && (number = tally_.started++) < campaign_.count;) {
      const uint64_t seed = tally_.seeds[job] = campaign_.first + number;
      const std::string& name = deviceOf(seed);
      const bool simulated = name.starts_with("sim");
      std::unique_ptr<Device>& device = gpus[name];
      if (simulated) {
        device = platform.openDevice(name, nullptr);
      } else if (device == nullptr) {
        const size_t slash = name.find('/');
        device = std::make_unique<PooledDevice>(platform.openDevice(
            name.substr(0, slash), slash == std::string::npos ? nullptr : &findTarget(name.substr(slash + 1))));
      }
      const itimerval limit = {.it_value = {kMostCpuSeconds, 0}};
      setitimer(ITIMER_PROF, &limit, nullptr);
      const Trial trial = runTrial(generateKernel(seed), *device, campaign_, seed);
      record(seed, trial);
      if (!simulated && trial.outcome == Trial::Outcome::Fails) {
        _exit(0);
      }
    }
  }

  void record(uint64_t seed, const Trial& trial) {
    const bool found = trial.outcome == Trial::Outcome::Differs || trial.outcome == Trial::Outcome::Fails;
    // One example of each way in which a planted fault shows is enough.
    if (tally_[trial.outcome]++ > 0 && campaign_.fault) {
      return;
    }
    if (found) {
      const repro::Repro repro = generateKernel(seed);
      printOutput(concat("---- seed ", seed, " on ", deviceOf(seed), ": ", trial.message, repro.files[0].text,
                         repro::makeLink(repro, kDefaultLinkBase), "\n\n"));
    }
  }

  void printCounts() {
    using enum Trial::Outcome;
    printOutput(concat(tally_[Matches].load(), " match, ", tally_[Differs].load(), " differ, ", tally_[Fails].load(),
                       " fail, ", tally_[Skipped].load(), " skipped; seeds from ", campaign_.first, " to ",
                       campaign_.first + std::min(tally_.started.load(), campaign_.count) - 1, '\n'));
  }

  const Campaign& campaign_;
  Tally& tally_;
  const double start_ = nowMs();
  std::map<pid_t, int32_t> workers_;
};

}  // namespace

bool runCampaign(const Campaign& campaign) { return Runner(campaign).run(); }

}  // namespace tk::differential
