// A second copy of a loop's index arithmetic, with its own carried values, that gives a later iteration's addresses.
#pragma once

#include <vector>

#include "compiler/analysis/memory_effects.h"

namespace tk {

/// From the arguments of a For's body to their first values.
tile::Substitution firstIteration(const tile::Function& function, tile::OpId loop);

/// Whether a For has a constant step above zero, and an index of at least 32 bits.
bool rises(const tile::Function& function, const tile::Op& loop);
/// An I1 scalar, for a loop that rises and runs.
tile::ValueId hasSecondTrip(const tile::Function& function, const tile::Op& loop, tile::Inserter& at);

class RunAhead {
 public:
  /// Names an iteration: the distance to the end of the range, the index, and the slice's carried values. The distance
  /// is unsigned and stops at zero, so that looking past the end can never wrap round into the range.
  using State = std::vector<tile::ValueId>;

  struct Iteration {
    tile::Substitution values;                    ///< From the body's values to this iteration's.
    tile::ValueId inRange = tile::ValueId::None;  ///< None when the iteration is known to run.
  };

  /// The body must be as it was planned for.
  RunAhead(tile::Function& function, tile::OpId loop, Slice slice);

  State first(tile::Inserter& at);
  /// Computes the slice. Unless `isInRange`, the iteration may lie past the end, where its loads are masked off.
  Iteration enter(tile::Inserter& at, const State& state, bool isInRange = false);
  /// The mask of one of the body's loads in that iteration, which may be None.
  tile::ValueId mask(tile::Inserter& at, tile::OpId load, const Iteration& iteration);
  /// Copies one of the body's operations into that iteration.
  tile::OpId clone(tile::Inserter& at, tile::OpId id, Iteration& iteration);
  State next(tile::Inserter& at, const State& state, const Iteration& iteration);
  /// The same, except that the last iteration follows itself.
  State nextInRange(tile::Inserter& at, const State& state, const Iteration& iteration);

 private:
  tile::Function& function_;
  tile::OpId loop_;
  Slice slice_;
  tile::Region body_;  // As it was.
  tile::ValueId stride_ = tile::ValueId::None;
};

}  // namespace tk
