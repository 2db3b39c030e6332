// The ranges of a kernel's integers, as terms of the launch. A tile's range covers all its elements in all programs.
#pragma once

#include "compiler/analysis/inductions.h"
#include "compiler/analysis/launch_knowledge.h"

namespace tk {

struct Factor;

/// The longest step over which an int32 offset is followed in 64 bits. If such a step wraps, the source's address lies
/// at least this many elements before its pointer.
inline constexpr int64_t kLongestOffsetStep = int64_t{1} << 30;

/// Whether the sign of its dividend matters.
bool isSignedDivision(const tile::Function& function, const tile::Op& op);

class Ranges {
 public:
  using Term = LaunchKnowledge::Term;

  /// Terms are made when they are asked for, so the function's existing values must keep their definitions meanwhile.
  /// With `program`, they cover that one alone.
  Ranges(const tile::Function& function, LaunchKnowledge& launch, std::optional<std::array<Term, 3>> program = {});

  /// Of an integer.
  Term of(tile::ValueId value);
  /// Of one term of an address, whose factors are strides.
  Term of(std::span<const Factor> strides, int64_t coefficient);
  /// Whether an I32 is known to be what its arithmetic would give in wider integers. It may make a condition.
  bool neverWraps(tile::ValueId value);
  /// How often a For runs.
  Term trips(tile::OpId loop);
  /// A closer bound on that from above, which cancels a start that the stop was worked out from. It is only an
  /// estimate.
  Term likelyTrips(tile::OpId loop);

 private:
  void noteAssumptions(tile::RegionId region);
  Term anything(tile::ValueId value) { return launch_.constant(Range::of(function_.type(value).element)); }
  Term derive(tile::ValueId value);
  Term deriveElementwise(const tile::Op& op);
  Term deriveCarried(tile::OpId loop, size_t position, bool isResult);
  Term distance(tile::ValueId start, tile::ValueId stop, int depth);

  const tile::Function& function_;
  LaunchKnowledge& launch_;
  LoopNest nest_;
  std::optional<std::array<Term, 3>> program_;
  tile::ValueTable<int32_t> terms_{-1};
  tile::ValueTable<int64_t> assumedLeast_{INT64_MIN};
  int depth_ = 0;
};

}  // namespace tk
