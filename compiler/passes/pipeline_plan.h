// Which loads of a loop can run ahead of the iteration that uses them, and how far.
#pragma once

#include <vector>

#include "compiler/passes/alignment.h"
#include "compiler/passes/passes.h"

namespace tk {

/// The part of a loop's body that computes some addresses.
struct Slice {
  std::vector<bool> ops;      ///< By position in the body.
  std::vector<bool> carried;  ///< By position among the carried values.
};

struct PipelinePlan {
  std::vector<tile::OpId> loads;
  Slice slice;
  int32_t stages = 1;
  std::vector<tile::OpId> dotsInFlight = {};  ///< Those that run on into the next iteration.
  tile::OpId delayedDot = tile::OpId::None;   ///< See delay_dot.h.
};

/// Leaves a remark for each load or stage that it gives up.
PipelinePlan planPipeline(Compilation& compilation, const FactTable& facts, const tile::Op& loop);

}  // namespace tk
