// A loop's dot in a role of its own, which hands its sums over in tensor memory:
//
//                             the role that claims the dot           the role that reads the sums
//   acc = c                   s = acquire(sums)
//   for i:                    for i:
//     acc = dot(a, b, acc)      tcgen05.mma(a, b, s, i != first)
//                               release a and b                      s = acquire(sums)
//                             release(sums, s)                       if the loop has not run: store(sums, s, 0)
//                                                                    t = load(sums, s), and release
//   use(acc)                                                         use(c + t)
//
// The first role holds no tile in registers, so one warp is enough. Each of its releases is a tcgen05.commit. The
// releases of what is read come later, from release_channels.cpp.
#pragma once

#include "compiler/ir/tile.h"

namespace tk {

/// The dot only accumulates, directly in the loop's body. Its factors are reads of channels, perhaps transposed.
void fillSums(tile::Function& function, tile::OpId loop, tile::OpId dot, tile::ValueId channel);
/// Leaves the dot dead.
void readSums(tile::Function& function, tile::OpId loop, tile::OpId dot, tile::ValueId channel);

}  // namespace tk
