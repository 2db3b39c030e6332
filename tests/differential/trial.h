// Running one generated kernel on the interpreter and on another device, and comparing every buffer.
#pragma once

#include <string>

#include "compiler/execute/device.h"
#include "compiler/repro/repro.h"
#include "tests/differential/campaign.h"

namespace tk::differential {

struct Trial {
  enum class Outcome : uint8_t {
    Matches,
    Differs,
    Fails,    ///< An error from the compiler or the device.
    Skipped,  ///< The kernel does not fit the target, or has no place for the fault.
  };

  Outcome outcome = Outcome::Matches;
  std::string message = {};
};

/// If the campaign has a fault, the device is a simulator, and `seed` says where to plant it.
Trial runTrial(const repro::Repro& repro, Device& device, const Campaign& campaign, uint64_t seed);

}  // namespace tk::differential
