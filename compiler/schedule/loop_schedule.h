// The software pipeline of one loop: which loads start in earlier iterations and how they travel, and the stage and the
// order of every other operation.
#pragma once

#include <memory>
#include <vector>

#include "compiler/schedule/order_loop.h"
#include "compiler/schedule/transport.h"

namespace tk {

struct LoopSchedule {
  /// Null if no load starts early. What a producer brings has already become a read of its channel.
  std::unique_ptr<Transport> transport = {};
  Transfer transfer = {};
  int32_t stages = 1;  ///< Of each load's buffer.
  int32_t lead = 0;    ///< How many iterations early the loads start.

  std::vector<Slot> slots = {};  ///< The whole body.
  size_t startAt = 0;            ///< The slot before which the early loads start.
  /// Those that finish in the next iteration, having read nothing but buffers and their own sums.
  std::vector<tile::OpId> dotsInFlight = {};
  bool waitsBeforeStart = false;  ///< Whether the early loads take the last iteration's stage once its dots finish.
};

/// Whether it is a wgmma dot that only accumulates, with operands from loads or reads that `isBuffered` accepts.
bool canStayInFlight(const tile::Function& function, const LoopSite& site, const tile::Op& dot,
                     const std::function<bool(tile::OpId)>& isBuffered);

/// Leaves a remark for each load or stage that it gives up.
LoopSchedule scheduleLoop(Compilation& compilation, const LoopSite& site);

/// Appends the prologue, the loop and the epilogue to `ops`. It decides nothing.
void expandLoop(tile::Function& function, tile::OpId loop, LoopSchedule schedule, std::vector<tile::OpId>& ops);

/// Whether the dot adds to a carried value of the loop, which nothing else in the body sees.
bool onlyAccumulates(const tile::Function& function, tile::RegionId body, const tile::ValueTable<int>& uses,
                     const tile::Op& dot);

}  // namespace tk
