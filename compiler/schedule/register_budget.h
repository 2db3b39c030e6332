// How many registers a kernel's dots need, and how its roles share those of a multiprocessor.
#pragma once

#include <optional>

#include "compiler/schedule/warp_roles.h"

namespace tk {

/// For each thread. All start with `entry`; the further roles then give up what the kernel's own warps take.
struct RegisterBudget {
  int32_t entry = 0;
  std::vector<int32_t> roles = {};  ///< By a role's number.
  int32_t programs = 0;             ///< That share a multiprocessor.
};

/// Whether every dot reads its operands into registers with ldmatrix, so that registers run out first.
inline bool multipliesFromRegisters(const Target& target) {
  return target.hasMatrixLoad && target.wgmma.warps == 0 && target.tensorMemory.columns == 0;
}

/// The results of the dots that a loop carries, and the largest of its other dots.
int64_t accumulatorBytes(const tile::Function& function, const tile::Op& loop);

/// With this many programs on a multiprocessor. Gives nothing if the kernel's own warps would spill.
std::optional<RegisterBudget> budgetRegisters(const Compilation& own, std::span<const WarpRole* const> further,
                                              int32_t programs);

/// How many programs with these roles fit a multiprocessor's registers and shared memory. May be 0.
int32_t programsThatFit(const Compilation& own, std::span<const WarpRole* const> further, int64_t sharedBytes);

}  // namespace tk
