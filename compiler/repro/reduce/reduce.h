// Shrinking a repro while a test keeps saying that it fails in the same way.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/repro/repro.h"

namespace tk::repro {

/// A repro on its way down. Its lines remember where they began, so that a test can insist on the same statement.
struct Draft {
  explicit Draft(Repro original);

  /// The line of the original file on which the statement at `place` started; 0 for a place that is not here.
  uint32_t originOf(const Place& place) const;

  Repro repro;
  std::vector<std::vector<uint32_t>> origins;  ///< By file and line.
};

struct Reduction {
  /// Gets only valid repros, each once. Whatever it throws ends the reduction.
  std::function<bool(const Draft& candidate)> stillFails;
  /// Called with each accepted candidate, which is smaller than the one before.
  std::function<void(const Draft& best, std::string_view change)> improved;
  /// The failure is an access out of bounds, which any buffer would cause if it were small enough. So a buffer shrinks
  /// only together with the arguments that give its length.
  bool overruns = false;
};

/// Goes on until no single change is accepted.
void reduce(Draft start, const Reduction& reduction);
/// Only narrows the checks, each to as few elements as still fail.
void reduceChecks(Draft start, const Reduction& reduction);

/// "12 lines, 1 launch, 4 programs, 256 bytes of buffers"
std::string describeSize(const Repro& repro);
/// Throws an Input error if that leaves no launch.
void eraseSteps(Repro& repro, uint32_t begin, uint32_t end);
/// Without the recipes and buffers that no step needs.
Repro withoutUnused(const Repro& repro);
/// About what the literals among the recipes add to a link: their bytes that are not zero, or 0 for a few.
int64_t listedBytes(std::span<const Recipe> recipes);
/// With each long list of floats rounded to `levels` steps on either side of 0, which are at most 127. A short
/// list gets 127.
Repro withRoundedData(Repro repro, int levels);

}  // namespace tk::repro
