// Where the warps of a kernel's further roles lie. They follow the kernel's own, the largest role first, so that each
// that can use wgmma starts at a warpgroup.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tk {

inline constexpr int32_t kGroupWarps = 4;

struct WarpRequest {
  int32_t warps;
  int32_t registers;
};

/// Whole warpgroups that change their registers together: one large role, or several small ones and idle warps.
struct WarpTeam {
  int32_t warps;
  int32_t registers = 0;             ///< The most that a member asks for.
  int32_t taken = 0;                 ///< The warps that are not idle.
  std::vector<size_t> members = {};  ///< Positions among the requests.
};

/// Each request is for a power of two of warps.
std::vector<WarpTeam> formTeams(std::span<const WarpRequest> requests);

}  // namespace tk
