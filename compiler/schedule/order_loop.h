// Gives each operation of a loop a stage and a place, so that its asynchronous dots run beside its arithmetic.
//
// This is modulo scheduling in its decomposed form. A candidate moves one dot: up behind an earlier one, or into the
// next iteration if its own does not use the result. Its cost is the time of one iteration, for warps that issue in
// order and tensor cores that run one dot at a time. The best candidate that the registers hold is kept, for a fixed
// number of rounds. Attention comes out as:
//
//   for i:                          for i:
//     s = dot(q, k[i])                s = dot(q, k[i])
//     p, c = work(s, acc)     =>      acc = dot(p, v[i - 1], c)      runs on while work begins
//     acc = dot(p, v[i], c)           p, c = work(s, acc)
#pragma once

#include <span>
#include <vector>

#include "compiler/transforms/passes.h"

namespace tk {

struct Slot {
  tile::OpId op;
  bool isLate = false;  ///< Whether it runs one iteration later than in the source.
};

/// A tile that lies in a stage of a buffer.
struct Buffered {
  tile::OpId read;
  bool mayBeReadLate;   ///< Whether the stage can wait for the next iteration.
  bool mayBeReadTwice;  ///< In its own iteration and the next.
};

/// The operation that gives a dot's operand, beneath any transpose.
tile::OpId sourceOfOperand(const tile::Function& function, tile::ValueId operand);

std::vector<Slot> orderLoop(const Compilation& compilation, const tile::Op& loop, std::span<const Buffered> buffered);

/// Makes the slots the loop's body, and appends the loop to `ops`. With late slots, the loop's first iteration is
/// peeled off without them, and they run once more after it. That takes a loop that `rises`. `drain` adds the waits
/// that come right behind the loop, and behind all of it.
void shiftStages(tile::Function& function, tile::OpId loop, std::vector<Slot> slots,
                 const std::function<void(tile::Inserter&)>& drain, std::vector<tile::OpId>& ops);

}  // namespace tk
