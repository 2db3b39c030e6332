// What changes from one iteration of a loop to the next, and which of its arguments move by steps. In
//
//   for i in range(0, n, 4):
//     p = p + stride * 4 - skip[i]
//
// `i` starts at 0 and has the one step 4. `p` has two: `stride * 4` is fixed, and `skip[i]` varies.
#pragma once

#include <optional>
#include <vector>

#include "compiler/ir/editing.h"

namespace tk {

/// An integer or a pointer, or a tile of them, to which each iteration adds the steps. It wraps as its type does.
struct Induction {
  struct Step {
    tile::ValueId amount;  ///< For a pointer, in pointees.
    bool subtracts = false;
  };

  tile::ValueId first;
  std::vector<Step> steps;  ///< From the last to the first.
};

/// Of the argument at `position` of a For's or a While's body; a For's first is its index. Nothing if it changes in
/// any other way.
std::optional<Induction> findInduction(const tile::Function& function, const tile::Op& loop, size_t position);

class LoopNest {
 public:
  struct Argument {
    tile::OpId loop = tile::OpId::None;
    uint32_t position = 0;  ///< Among those of its region.
  };

  explicit LoopNest(const tile::Function& function);
  /// Of one loop and those within it. All that lies outside is taken as fixed.
  LoopNest(const tile::Function& function, tile::OpId loop);

  /// Whether the value may differ between two iterations of some loop of the nest.
  bool varies(tile::ValueId value) const { return varies_[value] != 0; }
  /// An induction whose steps do not vary.
  std::optional<Induction> findLinear(const tile::Op& loop, size_t position) const;
  /// Of an argument of a For's body. Any other value has no loop.
  Argument argument(tile::ValueId value) const { return arguments_[value]; }

 private:
  void note(tile::OpId id, bool isInLoop);

  const tile::Function& function_;
  tile::ValueTable<uint8_t> varies_;
  tile::ValueTable<Argument> arguments_;
};

}  // namespace tk
