// A tile function flattened for the interpreter: a list of steps with jumps, on values at fixed places in one array.
// A program's whole state is then that array and a position, so it can stop and resume anywhere.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "compiler/ir/tile.h"

namespace tk::execute {

/// Where a value's first element lies. Values that are not live together share places.
using Slot = uint32_t;

struct Step {
  enum class Kind : uint8_t {
    Operation,   ///< `op`, which is not control flow.
    Copy,        ///< (source) -> destination
    Carry,       ///< A Copy into the state of a While, which notes whether that changed it.
    Jump,        ///< To `target`.
    JumpUnless,  ///< (condition): to `target`.
    ForStart,    ///< (start, stop, step) -> index, trips left; to `target` if there are none.
    ForNext,     ///< (step) -> index, trips left; back to `target` if there are more.
    WhileStart,  ///< -> Memory::changes() at the start of the iteration
    WhileNext,   ///< (what WhileStart gave): back to `target`.
  };

  Kind kind;
  const tile::Op* op;
  std::vector<Slot> in = {};
  std::vector<Slot> out = {};
  uint32_t count = 1;  ///< Elements in the first result, or without results in the first operand.
  /// A step's number; for Reduce and Scan, an index into Plan::combiners.
  uint32_t target = 0;
  uint64_t leastStepsPerTrip = 0;  ///< Of a ForStart.
  /// Of a ForStart: the trips left in the enclosing loops, each trip of which is sure to run this loop as it is now.
  std::vector<Slot> repeats = {};
};

/// The region of a Reduce or Scan. Its steps follow that operation's step.
struct Combiner {
  /// How many combinations run at once. Above 1, each scalar of the region has room for that many elements.
  uint32_t lanes = 1;
  uint32_t begin = 0;
  uint32_t end = 0;
  std::vector<Slot> arguments;
  std::vector<Slot> yields;
  std::vector<std::pair<Slot, Slot>> captures;  ///< A scalar from outside, and where it is repeated for each lane.
};

struct Plan {
  std::vector<Step> steps;
  std::vector<Combiner> combiners;
  std::vector<Slot> parameters;
  uint32_t elements = 0;
};

/// The plan points into `function`.
Plan makePlan(const tile::Function& function);

}  // namespace tk::execute
