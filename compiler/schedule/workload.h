// What one program of a kernel does, counted so that the cost model can price it under any Schedule.
#pragma once

#include <vector>

#include "compiler/analysis/alignment.h"
#include "compiler/layout/standard_layouts.h"
#include "compiler/transforms/passes.h"

namespace tk {

/// Of a loop whose bounds are data.
inline constexpr double kTypicalTrips = 16;

/// Of a loop, once it is unrolled.
inline constexpr int32_t kFewestTripsToPrefetch = 3;

struct Workload {
  /// Operations on tiles of one size.
  struct Step {
    enum class Kind : uint8_t { Arithmetic, Access, Fold, Dot, Exchange };

    Kind kind = Kind::Arithmetic;
    Loc loc;
    uint8_t axes = 0;  ///< A bit for each of the grid's axes along which the values differ.
    int32_t elements = 1;
    int32_t group = 1;  ///< How many neighbours within a thread share the instructions.
    double slots = 0;   ///< Instructions, for each such group.
    /// Access: in whole sectors. Dot: of one element of an operand. Exchange: what a block reads of its cluster's.
    double bytes = 0;
    double readers = 1;   ///< Exchange: the share of the blocks that read.
    int32_t stream = -1;  ///< Access: as `streamOf` gives it.
    double misses = 1;    ///< Access: the share of its bytes that no cache has.
    int32_t row = 1;      ///< Fold: the length that a reduction or a scan runs along.
    DotShape dot = {};
    double rate = 0;         ///< Dot: as a multiple of that of 16-bit floats; 0 without matrix instructions.
    uint8_t wgmmaWarps = 0;  ///< Dot: bit i says that 2^i warps would run it as a warpgroup MMA.
  };

  /// The body of the kernel or of a loop, without the loops within it.
  struct Phase {
    double runs = 1;         ///< In one program.
    double trips = 1;        ///< Each time that the loop is entered.
    int32_t waits = 0;       ///< The longest chain of loads that each wait for the last.
    int32_t waitsAhead = 0;  ///< How many of those go when unrolling or a pipeline starts loads early.
    int32_t mostUnrolling = 1;
    int32_t stages = 0;       ///< The loop's own `num_stages`, or 0.
    int64_t bytesAhead = 0;   ///< Of the loads that would start early, in one iteration.
    int32_t loadsAhead = 0;   ///< How many those are.
    int64_t stagedBytes = 0;  ///< Of other operands that dots read from shared memory at one time.
    int64_t liveBytes = 0;    ///< In registers at one time, with what the code around it keeps.
    int32_t liveValues = 0;
    bool hasDots = false;
    std::vector<Step> steps;
  };

  std::vector<Phase> phases;
  int32_t programs = 1;     ///< How many were already merged into the code that was measured.
  int32_t largestTile = 1;  ///< In elements.
  uint8_t axes = 0;         ///< Those of the grid that the kernel reads.
  bool hasDots = false;
};

/// The instructions that one element of an elementwise operation takes.
double slotsOf(const tile::Function& function, const tile::Op& op);

/// Numbers the reads of each pointer parameter, and its writes.
inline int32_t streamOf(const FactTable& facts, const tile::Op& access) {
  return (2 * facts[tile::pointerOf(access)].parameter) + (access.code == tile::Opcode::Load ? 0 : 1);
}

/// Of canonical tile IR. A loop runs as often as its `trips` say, and one whose bounds are data a typical number of
/// times. Both sides of a condition count half, but an early return is never taken. With `byLine`, no step holds
/// operations of two source lines.
Workload measureWorkload(const Compilation& compilation, bool byLine = false);

}  // namespace tk
