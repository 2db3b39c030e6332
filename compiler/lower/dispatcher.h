// Sends each partition's warps to their own code, with their own number of registers. It serves the roles that the
// compiler adds and the workers of Gluon's `warp_specialize` alike.
#pragma once

#include "compiler/lower/lowering.h"
#include "compiler/schedule/warp_teams.h"

namespace tk::lower {

class Dispatcher {
 public:
  /// Whose code comes first. The partitions are lowered in that order too.
  enum class Order : uint8_t { OwnFirst, OwnLast };

  /// Fills in the program's threads and registers, and each partition's first thread. The first is the kernel's own.
  Dispatcher(std::span<Lowering> partitions, thread::Program& program, Loc loc);

  /// `idle` is for the warps that only fill up a warpgroup.
  void run(Order order, const std::function<void(Lowering&)>& lower, const std::function<void()>& idle);

 private:
  void placeWarps();
  void shareRegisters();
  int32_t firstWarpOf(const WarpTeam& team) const;
  void lowerMembers(const WarpTeam& team, int32_t label, int32_t done, const std::function<void(Lowering&)>& lower);

  std::span<Lowering> partitions_;
  thread::Program& program_;
  thread::Builder& builder_;
  const Target& target_;
  Loc loc_;
  std::vector<WarpTeam> teams_;  ///< In the order of their warps. Their members are positions in `partitions_`.
};

}  // namespace tk::lower
