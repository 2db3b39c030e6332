#include "compiler/schedule/warp_teams.h"

#include <algorithm>
#include <functional>
#include <numeric>

namespace tk {

std::vector<WarpTeam> formTeams(std::span<const WarpRequest> requests) {
  std::vector<size_t> order(requests.size());
  std::iota(order.begin(), order.end(), size_t{0});
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return requests[i].warps; });
  std::vector<WarpTeam> teams;
  for (const size_t i : order) {
    if (teams.empty() || teams.back().taken == teams.back().warps) {
      teams.push_back({std::max(kGroupWarps, requests[i].warps)});
    }
    teams.back().taken += requests[i].warps;
    teams.back().registers = std::max(teams.back().registers, requests[i].registers);
    teams.back().members.push_back(i);
  }
  return teams;
}

}  // namespace tk
