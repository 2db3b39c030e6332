#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "compiler/repro/link.h"
#include "compiler/repro/reduce/reduce.h"
#include "compiler/service/reference.h"
#include "compiler/service/report_json.h"
#include "compiler/service/report_text.h"
#include "compiler/support/limits.h"
#include "compiler/support/text.h"
#include "runtime-native/system/files.h"
#include "runtime-native/system/process.h"
#include "runtime-native/tkrun/commands.h"
#include "runtime-native/tkrun/failure.h"

namespace tk {
namespace {

constexpr int32_t kDefaultDeadlineSeconds = 60;
constexpr double kShortestDeadlineMs = 10'000;

volatile std::sig_atomic_t interrupted = 0;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

struct Interrupted {};

struct Options {
  RunSettings run;
  std::string test;
  std::string python = "python3";
  std::string output = "reduced.tk.json";
  std::optional<int32_t> deadline;
  bool trust = false;

  /// Beside the output, so that it can be renamed to that.
  std::string scratch() const { return concat(output, ".", getpid(), ".tk.json"); }
};

/// Empty if it would be too long to paste.
std::string shortLink(const repro::Repro& repro) {
  const std::string link =
      printRepro(repro, false).size() < limits::kInflatedLinkBytes ? makeLink(repro, linkBase()) : "";
  return link.size() <= repro::kComfortableLinkLength ? link : "";
}

/// NaN for what is no number.
double numberOf(const std::string& text) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  return end != text.c_str() && *end == '\0' ? number : std::nan("");
}

class Reducer {
 public:
  Reducer(const Options& options, const Target& target)
      : options_(options),
        target_(target),
        trial_(!options.test.empty()            ? commandTrial(options.test, options.scratch())
               : options.run.device == "triton" ? tritonTrial(options.python, [] { return interrupted != 0; })
                                                : tilekernTrial(options.run)),
        strictTrial_(strictTrial(std::string(target.name))),
        deadlineMs_(1e3 * options.deadline.value_or(kDefaultDeadlineSeconds)) {}
  Reducer(const Reducer&) = delete;
  Reducer& operator=(const Reducer&) = delete;
  ~Reducer() { std::remove(options_.scratch().c_str()); }

  /// Gives the smallest repro that was found, which has also been saved.
  repro::Repro run(repro::Repro original) {
    original.observations.clear();
    original.unchecked.clear();
    original.notes.clear();
    try {
      const repro::Draft start = findFailure(original);
      say(concat("failure: ", wanted_.description.substr(0, wanted_.description.find('\n'))));
      save(start.repro, "start");
      const auto improved = [this](const repro::Draft& draft, std::string_view change) { save(draft.repro, change); };
      reduce(start, {[this](const repro::Draft& draft) { return stillFails(draft); }, improved, wanted_.overruns});
      // The interpreter's results are whole outputs.
      if (usesReference_ && printRepro(*best_, false).size() > repro::kComfortableLinkLength) {
        const auto failsAlike = [this](const repro::Draft& draft) {
          tried_ = draft.repro;
          return attemptTrial(trial_, tried_).cause == wanted_.cause;
        };
        reduceChecks(repro::Draft(*best_), {failsAlike, improved});
      }
      say(concat("done after ", trials_, " trials: ", options_.output));
    } catch (const Interrupted&) {
      if (!best_) {
        fail(DiagnosticKind::Input, {}, "interrupted before the failure was seen; nothing was saved");
      }
      say(concat("interrupted after ", trials_, " trials; the best so far is in ", options_.output));
    }
    return *best_;
  }

  /// Where only the check says what is expected, the result keeps all the data of its one wrong element. For a link
  /// those are rounded, as little as will do. That moves the right value too, so the check then allows half of the
  /// error, and the wrong value must move by less than a quarter of it. Empty if that gives no link.
  std::string linkWithRoundedData() {
    const WrongElement& wrong = wanted_.*kept_;
    const double error = std::abs(numberOf(wrong.actual) - numberOf(wrong.expected));
    if (usesReference_ || interrupted != 0 || !std::isfinite(error)) {
      return "";
    }
    repro::Repro exact = *best_;
    for (repro::Step& step : exact.steps) {
      if (auto* check = std::get_if<repro::Check>(&step)) {
        check->atol = std::max(check->atol, error / 2);
      }
    }
    exact.notes = {"The inputs are rounded. The expected value is that of the exact ones, with a wider tolerance."};
    for (const int levels : {127, 63, 31, 15, 11, 7, 5, 3}) {
      const repro::Repro rounded = withRoundedData(exact, levels);
      if (std::string link = shortLink(rounded); !link.empty()) {
        const Failure failure = trial_(rounded, [end = nowMs() + deadlineMs_] { return nowMs() > end; });
        const bool holds = failure.cause == wanted_.cause && failure.worst.expected == wrong.expected &&
                           std::abs(numberOf(failure.worst.actual) - numberOf(wrong.actual)) < error / 4;
        if (holds) {
          say(concat("the link's inputs are rounded to ", (2 * levels) + 1, " values; ", options_.output,
                     " has the exact ones"));
        }
        return holds ? link : "";
      }
    }
    return "";
  }

  int trials() const { return trials_; }
  const std::string& failure() const { return wanted_.description; }

 private:
  static void say(const std::string& line) { writeAll(STDERR_FILENO, printable(line + '\n')); }

  Failure attemptTrial(const Trial& trial, const repro::Repro& repro) {
    // The clock starts with the first poll, once a worker is up.
    std::optional<double> end;
    Failure failure = trial(repro, [&] {
      end = end.value_or(nowMs() + deadlineMs_);
      return interrupted != 0 || nowMs() > *end;
    });
    if (interrupted != 0) {
      throw Interrupted();
    }
    trials_ += &trial == &trial_ ? 1 : 0;
    return failure;
  }

  std::optional<repro::Repro> withReference(const repro::Repro& repro) const {
    const double end = nowMs() + deadlineMs_;
    std::optional<repro::Repro> checked = withReferenceChecks(repro, target_, [&](uint64_t, uint64_t) {
      if (interrupted != 0 || nowMs() > end) {
        fail(DiagnosticKind::Limit, {}, "the interpreter is too slow");
      }
    });
    if (interrupted != 0) {
      throw Interrupted();
    }
    return checked;
  }

  /// Where the interpreter gets the repro right, it is the judge of every candidate. That keeps the kernel valid, and
  /// its expected results true, however it changes. Otherwise a failed check must keep its very values.
  repro::Draft findFailure(const repro::Repro& original) {
    const double start = nowMs();
    const repro::Repro bare = withoutChecks(original);
    const bool mayJudge = !options_.run.against.empty() || withReference(original);
    const std::optional<repro::Repro> checked = mayJudge ? withReference(bare) : std::nullopt;
    wanted_ = checked ? attemptTrial(trial_, *checked) : Failure();
    usesReference_ = !wanted_.cause.empty();
    wanted_ = usesReference_ ? wanted_ : attemptTrial(trial_, original);
    if (!usesReference_ && wanted_.cause == "check" && wanted_.first.actual.empty()) {
      moveToInterpreter(original);
    }
    if (wanted_.cause.empty() && !options_.test.empty()) {
      fail(DiagnosticKind::Input, {}, "the test command does not exit with status 0 on the input itself",
           concat("status 0 means that the failure is still there",
                  wanted_.description.empty() ? "" : "; it said: ", wanted_.description.substr(0, 1000)));
    }
    if (wanted_.cause.empty()) {
      fail(DiagnosticKind::Input, {}, "the input does not fail, so there is nothing to keep while it shrinks",
           "say how it fails with --device, --against, --check, --strict or --test");
    }
    if (wanted_.cause.starts_with("input: ")) {
      fail(DiagnosticKind::Input, {}, wanted_.description);
    }
    if (!options_.deadline && wanted_.cause != "hang") {
      deadlineMs_ = std::clamp(10 * (nowMs() - start), kShortestDeadlineMs, deadlineMs_);
    }
    // The first wrong element needs the fewest programs, and the worst one is the last to be hidden by rounding.
    kept_ = repro::listedBytes(original.recipes) > int64_t{repro::kComfortableLinkLength} ? &Failure::worst : kept_;
    isTriton_ = !refusedByTriton(original);
    repro::Draft draft(usesReference_ ? bare : original);
    origin_ = draft.originOf(wanted_.place);
    tried_ = usesReference_ ? *checked : original;
    return draft;
  }

  /// Triton does not say which element is wrong, and without that even an empty kernel would fail the check.
  void moveToInterpreter(const repro::Repro& original) {
    trial_ = tilekernTrial({.device = "cpu", .target = options_.run.target});
    wanted_ = attemptTrial(trial_, original);
    if (wanted_.cause != "check") {
      fail(DiagnosticKind::Input, {},
           "a check fails under Triton, but the interpreter cannot say what the kernel should give",
           "see why with tkrun --check, or say what must stay with --test");
    }
    say("the check fails on the interpreter too, so the trials run there");
  }

  bool refusedByTriton(const repro::Repro& repro) {
    return attemptTrial(strictTrial_, repro).description.starts_with("Triton refuses");
  }

  bool stillFails(const repro::Draft& draft) {
    std::optional<repro::Repro> candidate = usesReference_ ? withReference(draft.repro) : draft.repro;
    if (!candidate) {
      return false;
    }
    tried_ = std::move(*candidate);
    const Failure failure = attemptTrial(trial_, tried_);
    return failure.cause == wanted_.cause && (usesReference_ || failure.*kept_ == wanted_.*kept_) &&
           draft.originOf(failure.place) == origin_ && !(isTriton_ && refusedByTriton(draft.repro));
  }

  /// What was tried last is the best now. The file is replaced in one step, so it is always whole.
  void save(const repro::Repro& smallest, std::string_view change) {
    best_ = tried_;
    for (repro::Step& step : best_->steps) {
      // They are lines of host code that is gone.
      std::visit([](auto& part) { forgetPlace(part); }, step);
    }
    writeFile(options_.scratch(), printRepro(*best_));
    if (std::rename(options_.scratch().c_str(), options_.output.c_str()) != 0) {
      const std::string reason = systemError();
      fail(DiagnosticKind::Input, {}, concat("cannot write ", options_.output, ": ", reason));
    }
    say(concat("trial ", trials_, ": ", describeSize(smallest), " (", change, ")"));
  }

  static void forgetPlace(repro::Write& /*write*/) {}
  static void forgetPlace(auto& step) { step.place = {}; }

  const Options& options_;
  const Target& target_;
  Trial trial_;
  Trial strictTrial_;
  double deadlineMs_;
  Failure wanted_;
  WrongElement Failure::* kept_ = &Failure::first;
  uint32_t origin_ = 0;
  bool usesReference_ = false;
  bool isTriton_ = false;  ///< The input uses none of Tilekern's extensions.
  int trials_ = 0;
  repro::Repro tried_;
  std::optional<repro::Repro> best_;
};

void checkUsage(const Options& options, const Job& job) {
  if (options.run.device == "triton" && !options.trust) {
    fail(DiagnosticKind::Input, {}, "--device triton hands the repro's source to CPython, where it can do anything",
         "read it with `tkrun export`, and then add --trust");
  }
  if (options.run.device == "triton" && (!options.run.against.empty() && options.run.against != "cpu")) {
    fail(DiagnosticKind::Input, {}, "--device triton is compared with the interpreter, and takes no other --against");
  }
  if (isRegularFile(options.output) && resolvePath(options.output) == resolvePath(job.input.name)) {
    fail(DiagnosticKind::Input, {}, concat("the result would replace the input, ", options.output),
         "name another file with -o");
  }
}

void printResult(const repro::Repro& best, const std::string& link, const std::string& saved) {
  for (const SourceFile& file : best.files) {
    printOutput(printable(concat(best.files.size() > 1 ? concat("# ", file.name, "\n") : "", file.text, "\n")));
  }
  if (link.empty()) {
    printOutput(
        printable(concat("a link would be too long to paste: attach the file, or see `tkrun link ", saved, "`\n")));
  } else {
    printOutput(link + '\n');
  }
}

}  // namespace

int reduceCommand(const Arguments& arguments) {
  InputOptions common;
  Options options;
  Job job;
  CommandLine commandLine("tkrun reduce",
                          "Shrinks the source, the grid and the data while the failure stays the same.");
  commandLine.add({"-o", "FILE", "Where the best result so far is kept; reduced.tk.json by default"}, options.output);
  commandLine.add({"--device", "DEVICE", "Where it fails: as for tkrun, or triton"}, options.run.device);
  commandLine.add({"--against", "DEVICE", "The failure is a mismatch with this device"}, options.run.against);
  commandLine.flag("--check", "The failure is a finding of --check", options.run.check);
  commandLine.flag("--check-nan", "The failure is a finding of --check-nan", options.run.checkNan);
  commandLine.add({"--test", "COMMAND", "It fails while this exits with 0, given the repro's file at {} or at its end"},
                  options.test);
  commandLine.add({"--deadline", "SECONDS", "A trial that takes longer is a hang"}, options.deadline, 1, 86'400);
  commandLine.add({"--python", "PATH", "The Python that has Triton; python3 by default"}, options.python);
  commandLine.flag("--trust", "Let --device triton hand the source to CPython", options.trust);
  common.declare(commandLine, job);
  if (!commandLine.parse(arguments)) {
    return 0;
  }
  if (common.list) {
    return listCommand(common, job);
  }

  Json result = Json::object();
  attempt(job, [&] {
    common.load(job);
    checkUsage(options, job);
    options.run.target = job.target;
    options.run.strict = job.choice.strict;
    const std::string& device = options.run.device;
    job.target = job.target.empty() && device.starts_with("sim:") ? device.substr(4) : job.target;
    const repro::Repro original = makeRepro(job);
    if (original.steps.empty()) {
      fail(DiagnosticKind::Input, {}, concat("no launch was found in ", job.input.name), "give host code with --call");
    }
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
      std::signal(signal, [](int) { interrupted = 1; });
    }
    Reducer reducer(options, job.target.empty() ? defaultTarget() : findTarget(job.target));
    const repro::Repro best = reducer.run(original);
    std::string link = shortLink(best);
    link = link.empty() ? reducer.linkWithRoundedData() : link;
    result.set("failure", reducer.failure()).set("trials", reducer.trials()).set("finished", interrupted == 0);
    result.set("size", describeSize(best)).set("file", options.output).set("link", link);
    if (!common.json) {
      printResult(best, link, options.output);
    }
  });
  printDiagnostics(job);
  if (common.json) {
    printJson(job.error ? baseResponse(job) : baseResponse(job).set("reduced", result));
  }
  return exitStatus(job);
}

}  // namespace tk
