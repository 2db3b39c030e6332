// Finding out how a repro fails. Each trial runs in another process, since it may crash, hang or spoil a GPU.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "compiler/repro/repro.h"

namespace tk {

struct WrongElement {
  std::string actual;
  std::string expected;

  bool operator==(const WrongElement&) const = default;
};

struct Failure {
  /// Equal for failures of one kind, whatever the sizes involved. Empty when nothing failed.
  std::string cause;
  std::string description = {};
  repro::Place place = {};
  /// Of a failed check: the first wrong element, and the one furthest beyond the tolerance.
  WrongElement first = {};
  WrongElement worst = {};
  bool overruns = false;  ///< It may be an access out of bounds.
};

/// Once `shouldStop` says yes, the trial ends, and is a hang.
using Trial = std::function<Failure(const repro::Repro& repro, const std::function<bool()>& shouldStop)>;

struct RunSettings {
  std::string device = "auto";
  std::string against;
  std::string target;
  bool strict = false;
  bool check = false;
  bool checkNan = false;
};

/// Runs the repro in Tilekern, after compiling it for any target that is named. Throws when a device is missing.
Trial tilekernTrial(const RunSettings& settings);
/// Only reads each launch's kernel, and fails where Triton would refuse it.
Trial strictTrial(const std::string& target);
/// Runs the exported script on the Triton of that Python. Throws when it has none.
Trial tritonTrial(const std::string& python, const std::function<bool()>& isInterrupted);
/// A shell command, which gets the repro's file in place of `{}` or else at its end. Status 0 means that it fails.
Trial commandTrial(const std::string& command, const std::string& path);

}  // namespace tk
