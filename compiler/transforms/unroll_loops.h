// Lets a loop without dots wait for memory once in several iterations:
//
//   for i in range(n):                  for i in range(0, n - n % 4, 4):
//     s = f(s, load(p + i))      =>       a, b, c, d = load(p + i), load(p + i + 1), load(p + i + 2), load(p + i + 3)
//                                         s = f(f(f(f(s, a), b), c), d)
//                                       the remaining iterations
#pragma once

#include "compiler/analysis/launch_knowledge.h"
#include "compiler/analysis/memory_effects.h"

namespace tk {

/// The most iterations of a For whose loads `unrollLoops` would start together; 1 if it leaves the loop alone.
int32_t mostUnrolling(const tile::Function& function, const tile::Op& loop);

/// Starts the loads of up to `iterations` together, in each loop that has loads that can run ahead.
void unrollLoops(tile::Function& function, LaunchKnowledge& launch, int32_t iterations);

}  // namespace tk
