// Layouts for copies in which a warp's lanes land side by side in shared memory, as in CDNA 4's loads to LDS.
//
// One instruction fills a chunk of 64 vectors, so no swizzle can move a vector. Conflicts are avoided by the choice of
// the rows that share a chunk, and by a gap after each. For rows of 128 bytes that are read 16 at a time:
//
//   chunk 0: rows 0, 1, 16, 17, 32, 33, 48, 49   gap of 16 bytes   chunk 1: rows 2, 3, 18, ...
//
// Rows 0 and 1 then start in the two halves of the 256 bytes of banks, and each further pair 16 bytes later.
#pragma once

#include "compiler/layout/layout.h"

namespace tk {

inline constexpr int kNarrowWarpCopyBytes = 4;  ///< For each lane. The only other size is kVectorBytes.

struct WarpCopyLayouts {
  Layout writer;
  SharedLayout shared;
};

/// `fastest` is the dimension along which the source is contiguous, in aligned runs of `vectorBits`. Without a `reader`
/// there are no gaps.
WarpCopyLayouts chooseWarpCopyLayouts(const tile::Type& type, int fastest, int vectorBits, const Layout* reader,
                                      ThreadCounts counts);

}  // namespace tk
