// The roles that further warps can take over from a kernel's own. Each is a row of the table in warp_roles.cpp.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "compiler/analysis/alignment.h"
#include "compiler/analysis/dot_inputs.h"
#include "compiler/analysis/memory_effects.h"
#include "compiler/schedule/kernel_outline.h"
#include "compiler/targets/features.h"

namespace tk {

/// A smaller tile is not worth a buffer of its own in an epilogue.
inline constexpr int64_t kSmallestEpilogueTileBytes = 8192;

/// What a role's rule may ask about the kernel.
struct Claims {
  Claims(const Compilation& kernel, const KernelOutline& places);

  const Compilation& compilation;
  const tile::Function& function;
  const KernelOutline& outline;
  FactTable facts;
  MemoryEffects effects;
  tile::ValueTable<int> uses;
  tile::ValueTable<DotInput> dotInputs;
  tile::ValueTable<int> lastDirectReads;  ///< As the outline gives them.
  /// By an operation's result: the number of the role that has claimed it, or 0.
  tile::ValueTable<int32_t> owners = {};
};

struct WarpRole {
  std::string_view name;
  int32_t warps;
  int32_t registers;        ///< For each thread.
  int32_t fewestRegisters;  ///< Where the kernel's own warps cannot spare those.
  FeatureSet needs;         ///< Of the target.
  /// The loads and dots that it takes, given the claims of the rows above. All users of one must be in one role. Every
  /// role works out for itself the addresses and the control flow that it needs.
  std::vector<tile::OpId> (*claim)(const Claims& claims);
};

/// The rows that the target has. Where there is no room for all, the last go first.
std::vector<const WarpRole*> warpRolesOf(const Target& target);

}  // namespace tk
