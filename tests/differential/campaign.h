// Trials of a range of seeds, in worker processes, so that a crash or a hang is one more finding.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/differential/faults.h"

namespace tk::differential {

struct Campaign {
  uint64_t first = 0;
  uint64_t count = 0;
  int32_t jobs = 1;
  int32_t seconds = 0;  ///< No trial starts after this long. 0 is no limit.
  /// A seed runs on one of these, in turn. A GPU may be followed by a target: "cuda/sm_80".
  std::vector<std::string> devices;
  std::optional<Fault> fault;
  bool isForeign = false;  ///< The code is for a launcher that tests nothing.
};

/// Prints each finding, and the counts as they grow. Returns whether all is well: that nothing was found, or that a
/// planted fault was.
bool runCampaign(const Campaign& campaign);

}  // namespace tk::differential
