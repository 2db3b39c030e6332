// `offsets % n` keeps vectors whole only if no offset is negative. Where no launcher tests that, the kernel does:
//
//   i = (first + arange) % n              if first >= 0 and first + 127 >= 0:
//   x = load(p + i)               =>          i = ...; x = load(p + i), in vectors
//                                         else:
//                                             i = ...; x = load(p + i), one element at a time
//
// The kernel is scheduled for the usual case, and copied only then. So both sides have the same layouts, buffers and
// waits, and producer warps may take another side than their consumers.
#pragma once

#include <span>

#include "compiler/transforms/passes.h"

namespace tk {

/// An operation's regions, without one that seldom runs.
inline std::span<const tile::RegionId> usualRegions(const tile::Op& op) {
  return std::span(op.regions).first(op.code == tile::Opcode::If && op.elseIsRare ? 1 : op.regions.size());
}

/// Marks divisions as `isNonNegative` and `isSignGuessed`, where the kernel could test that and addresses gain by it.
/// Until `guardSigns`, passes may choose by such a guess, but only the placement of accesses may rest on it.
void guessSigns(Compilation& compilation);

/// Puts each guess under a test, or withdraws it. Then narrows the accesses that were placed on a guess that is gone.
void guardSigns(Compilation& compilation);

}  // namespace tk
