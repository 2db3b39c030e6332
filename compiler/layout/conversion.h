// The cheapest way to move a tile from one layout to another.
#pragma once

#include "compiler/layout/layout.h"

namespace tk {

enum class ConversionKind : uint8_t {
  Rename,   ///< Each thread already holds what it needs, in registers known at compile time.
  Shuffle,  ///< Each warp does, and at most one bit of the thread's number decides among registers.
  Shared,
};

ConversionKind classifyConversion(const Layout& from, const Layout& to);

/// The index bits that `from` holds in registers and `to` spreads over threads.
inline Index registersToThreads(const Layout& from, const Layout& to) {
  return unionOf(from.registers) & ~unionOf(to.registers);
}

}  // namespace tk
