// Following a script's host code to its launches and checks. docs/scripts.md says what is followed.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/frontend/python/host.h"
#include "compiler/host/source_set.h"
#include "compiler/host/specialize.h"
#include "compiler/host/tuning_rules.h"

namespace tk::host {

/// What to change in one launch.
struct Override {
  std::string kernel;
  int32_t nth = 0;  ///< Among the launches of that kernel.
  std::optional<int32_t> config = {};
  /// Names with Python expressions. One that is neither a parameter nor an option is ignored.
  std::vector<std::pair<std::string, std::string>> values = {};
  std::optional<std::array<uint32_t, 3>> grid = {};
};

/// Which launches the user chose, and what to change in them. It applies while the code is followed, because grids,
/// heuristics and later launches depend on it.
struct Overrides {
  std::string kernel;
  std::optional<int32_t> launch;
  std::optional<int32_t> config;
  /// Names with Python expressions. Each applies to the chosen launches that have such a parameter or option.
  std::vector<std::pair<std::string, std::string>> values;
  std::optional<std::array<uint32_t, 3>> grid = {};
  std::vector<Override> single = {};  ///< For launches whether chosen or not. The members above come on top.

  /// All that applies to this launch of the kernel.
  Override forLaunch(std::string_view name, int32_t nth, bool isChosen) const;
  /// Whether `launch` counts the launches of this kernel.
  bool counts(std::string_view name) const { return kernel.empty() || kernel == name; }
  /// The last value given for a name wins.
  void set(const std::string& name, std::string expression);
};

struct FoundLaunch {
  std::string kernel;
  Loc loc;
  bool chosen = false;
  std::vector<std::string> configs;
  std::optional<uint32_t> step;               ///< In the repro; nothing if it cannot be compiled.
  std::optional<Diagnostic> problem;          ///< Why it cannot be compiled, or cannot be run.
  std::optional<Diagnostic> hostTensor = {};  ///< It is given a tensor on the CPU beside those on the GPU.
};

/// One config of an autotuned kernel.
struct TunedConfig {
  std::string description;
  std::vector<repro::Argument> values;  ///< Constexprs and options alike.
};

struct Script {
  /// Everything that was followed. It has no files yet and may hold unused recipes, so slice it before any other use.
  repro::Repro repro;
  std::vector<FoundLaunch> launches;
  std::vector<Diagnostic> remarks;
  /// The first error that cut host code short.
  std::optional<Diagnostic> failure;
  Loc benchmark;  ///< The first one that was skipped.
};

class Session;

class Follower {
 public:
  Follower(SourceSet& files, const Target& target, WriteAnalysis& writes, Overrides overrides);
  ~Follower();

  /// Follows the script as the main module or, given `call`, those statements in its scope. Throws for bad syntax.
  /// Call it at most once.
  Script follow(const std::string& call);
  /// Empty unless the name leads to an autotuned kernel from the top of the file.
  std::vector<TunedConfig> configsOf(const frontend::KernelInfo& kernel);
  TuningRules tuningOf(const frontend::KernelInfo& kernel);
  /// The constant that a Python expression gives in the script's scope. Throws an Input error.
  repro::Argument constant(const std::string& name, const std::string& expression);

 private:
  void run(const std::string& call);
  bool dependsOnResources(const std::string& call) const;

  std::unique_ptr<Session> session_;
  std::unique_ptr<py::Evaluator> ev_;
};

}  // namespace tk::host
