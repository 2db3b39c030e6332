// What a loop does with the values that it carries, as far as that lets stretches of its iterations run apart.
#pragma once

#include <optional>
#include <vector>

#include "compiler/analysis/inductions.h"

namespace tk {

struct Carry {
  enum class Kind : uint8_t {
    /// `p += stride`, by amounts that are the same in every iteration.
    Stepped,
    /// `s += x`, or another associative operation. Nothing else in the loop sees it.
    Folded,
    /// `m2 = max(m, x)`, of an online softmax. Only Rescaled values see it.
    Peak,
    /// `s = s * exp(m - m2) + y * exp(x - m2)`, which is the sum of `y * exp(x)` in units of `exp(m2)`.
    Rescaled,
  };

  Kind kind = Kind::Folded;
  AtomicOp fold = AtomicOp::Add;
  Induction induction = {};                    ///< Stepped
  size_t peak = 0;                             ///< Rescaled: the position of `m`.
  tile::ValueId shrink = tile::ValueId::None;  ///< Rescaled: `exp(m - m2)`, in its shape.
};

/// Whether a Reduce has one operand, and its region is that operation alone.
bool combinesBy(const tile::Function& function, const tile::Op& reduce, ScalarOp by);

/// One for each value that a For carries. Nothing if an iteration needs the earlier ones in any other way.
std::optional<std::vector<Carry>> classifyCarries(const tile::Function& function, tile::OpId loop);

}  // namespace tk
