// The state shared by the parts of the host model while one script is followed.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/host/follow.h"
#include "compiler/host/kernel_globals.h"
#include "compiler/host/memory.h"
#include "compiler/support/limits.h"

namespace tk::host {

class Session final : public py::Host {
 public:
  /// The latest time that Python asked for the truth of a value that only running the kernels can give.
  struct Test {
    py::Value unknown;
    Data condition;  ///< A lone boolean.
    int depth = 0;   ///< Of the evaluator, when it asked.
  };
  /// The outcome of `allclose` or `equal`, which were recorded as a check, went into something else than "it holds".
  struct Misuse {
    size_t step;
    Loc loc;
  };

  struct Import {
    const ast::Stmt* statement;
    const py::SourceModule* importer;
  };
  /// What is known of an Unknown, which decides the operations on it that cannot fail.
  enum class Sort : uint8_t { Number, Text };

  /// Without files, launches are ignored.
  Session(SourceSet* sourceSet, WriteAnalysis* analysis, Overrides chosen)
      : files(sourceSet), writes(analysis), overrides(std::move(chosen)) {}

  static Session& of(py::Evaluator& ev) { return static_cast<Session&>(ev.host); }
  static Memory& memory(py::Evaluator& ev);

  // modules.cpp
  py::Value findModule(py::Evaluator& ev, std::string_view name) override;
  py::Value missingAttribute(py::Evaluator& ev, py::Value object, std::string_view name) override;
  py::Value missingName(py::Evaluator& ev, std::string_view name) override;
  py::Value subscriptKernel(py::Evaluator& ev, py::Function& kernel, py::Value grid) override;
  // import_errors.cpp
  bool isInstalled(std::string_view module) override;
  void executed(py::Evaluator& ev, const ast::Stmt& statement) override;
  // hidden_errors.cpp
  py::Value readAttribute(py::Evaluator& ev, py::Value object, std::string_view name, py::Value value) override;
  void leftOut(py::Evaluator& ev, std::string_view operation, const py::Values& operands) override;
  /// Python may raise an error here, and following goes on as if it did not.
  void mayFail(py::Evaluator& ev, const std::string& reason);
  // unfollowed.cpp
  std::optional<bool> decide(py::Evaluator& ev, const ast::If& statement, py::Value unknown) override;
  py::Value skipped(py::Evaluator& ev, const ast::Stmt& statement, py::Value unknown) override;
  py::Value skippedParts(py::Evaluator& ev, const std::vector<const ast::Expr*>& parts, py::Value unknown) override;
  py::Value failed(py::Evaluator& ev, const ast::Stmt& statement, py::Value unknown) override;
  py::Value unknownCall(py::Evaluator& ev, py::Value callee, const py::Arguments& arguments) override;
  void gaveUnknown(py::Evaluator& ev, const ast::Expr& expression, py::Value unknown) override;
  void exits(py::Evaluator& ev, py::Value status) override;
  /// No check is evaluated after this, since its inputs may not be Python's.
  void guesses(py::Evaluator& ev, const std::string& reason) override;

  // Each says a thing only once.
  void remark(Diagnostic diagnostic);
  void note(const std::string& text);
  void unchecked(Loc loc, const std::string& reason);
  /// "the message (add.py:3)", without the place if that is `here`.
  std::string explain(const Diagnostic& cause, Loc here) const;

  SourceSet* const files;
  WriteAnalysis* const writes;
  const Overrides overrides;
  Script script;

  std::optional<uint32_t> callFile;  ///< The text of `--call`, among the sources.
  // What has been made, by name.
  py::Scope modules;
  py::Scope dtypes;
  py::Scope methods;

  bool gpuByDefault = false;
  bool exited = false;  ///< The script has ended itself, so nothing more is recorded.
  bool gradEnabled = true;
  bool inferenceMode = false;
  int64_t unfollowedCalls = 0;  ///< Any of them may have drawn random numbers.
  DType defaultFloat = DType::F32;
  py::Value autocast;      ///< While it is on: the function of the library that calls a function of torch under it.
  int torchDepth = 0;      ///< How many functions of the torch model are running.
  bool isTiming = false;   ///< Within a function that a benchmark calls an unknown number of times.
  std::string firstGuess;  ///< Empty while all has been followed exactly, or made unknown.
  std::optional<Diagnostic> firstRisk;  ///< See `mayFail`.
  std::vector<Import> imports;          ///< Those of the user's files that have run.
  bool triesImports = false;            ///< It is the session of `findFailingImports`.
  std::set<uint32_t> triedFiles;
  std::vector<std::pair<RecipeId, Loc>> refusable;  ///< See `mayBeRefused`.
  /// What the script is told that a compiled kernel uses: registers, and bytes of shared memory.
  std::array<int64_t, 2> resources = {32, 1024};
  std::optional<Loc> askedResources;
  std::optional<Test> lastTest;
  std::vector<Misuse> misuses;
  std::set<size_t>
      unjudged;  ///< The steps of the comparisons that the script has made, and not yet asserted or tested.
  std::optional<Diagnostic> badDefine;  ///< Ends following, although the script's own errors do not.
  py::Value firstTimed;                 ///< The first function given to `do_bench`.
  py::Values fallbacks;                 ///< Functions to call if the script ends without a launch.
  int64_t checkWorkLeft = limits::kRecipeWork / 2;
  std::vector<std::string> pendingConfigs;  ///< Of the launch that is on its way through its decorators.
  size_t pendingConfig = 0;
  int32_t countedLaunches = 0;
  std::vector<std::string> doubts;  ///< Assumptions that become notes if a launch follows them.
  // By the serial of an Unknown.
  std::map<uint32_t, size_t> outcomes;  ///< Of `allclose` and `equal`: the step of the check.
  std::map<uint32_t, DType> unknownTensors;
  std::map<uint32_t, Sort> sorts;
  std::map<uint32_t, std::string> dottedNames;       ///< Of what installed modules have, as "numpy.random.seed".
  std::map<uint32_t, std::string> unknownArguments;  ///< Their types, as `--sig` spells them.
  KernelGlobals kernelGlobals;

 private:
  std::optional<Memory> memory_;
  std::set<std::string> said_;
};

// ---- modules.cpp

/// A name of compiler/host/library/MODULE.py, or Absent.
py::Value libraryName(py::Evaluator& ev, std::string_view module, std::string_view name);
/// `Tensor.NAME`, unbound; Absent when it is not modelled.
py::Value tensorMethod(py::Evaluator& ev, std::string_view name);
py::Value tensorClass(py::Evaluator& ev);
py::BuiltinTable modulePrimitives();

// ---- What the library's Python is built on

py::BuiltinTable tensorMethods();
py::BuiltinTable tensorPrimitives();
py::BuiltinTable launchPrimitives();
py::BuiltinTable checkPrimitives();
py::BuiltinTable randomPrimitives();

// ---- launches.cpp

/// Raises TypeError for a value that a repro cannot hold. `file` is where the constant will be read.
repro::Argument constantArgument(py::Evaluator& ev, py::Value value, uint32_t file);

/// The value of `-D name=expression` for a kernel of `file`. Throws an Input error.
py::Value evaluateDefine(py::Evaluator& ev, uint32_t file, std::string_view name, const std::string& expression);

// ---- hidden_errors.cpp

/// Whether some values make the operation an error: it indexes, or divides integers.
bool mayBeRefused(const repro::Recipe& recipe);
void noteUnfollowedCall(py::Evaluator& ev, py::Value callee, const py::Arguments& arguments);
/// An Unknown such as a time, which arithmetic and formatting accept.
py::Value unknownNumber(py::Evaluator& ev, std::string reason);
/// Once following has ended: keeps the verdict from "matches" if the script may fail where no check looks.
void findHiddenErrors(py::Evaluator& ev);

// ---- import_errors.cpp

/// Runs the script's imports whole, which following does not. Gives the first thing in them that may fail.
std::optional<Diagnostic> findFailingImports(py::Evaluator& ev);

// ---- checks.cpp

inline constexpr std::string_view kOutcomeIsNotKnown =
    "the outcome of this comparison is known only once the kernels have run";

/// Records that the lone boolean is `expected` after the launches so far.
void checkCondition(py::Evaluator& ev, Data condition, bool expected);
/// Once following has ended: takes out the comparisons that the script does not simply expect to hold.
void withdrawMisusedChecks(Session& session);

}  // namespace tk::host
