#include "compiler/lower/dispatcher.h"

#include <algorithm>

#include "compiler/support/text.h"

namespace tk::lower {
namespace {

constexpr int32_t kFewestRegisters = 24;
constexpr int32_t kMostRegisters = 256;
constexpr size_t kMostPartitions = 15;  // Of 16 barriers, one is for all warps.

}  // namespace

Dispatcher::Dispatcher(std::span<Lowering> partitions, thread::Program& program, Loc loc)
    : partitions_(partitions),
      program_(program),
      builder_(partitions[0].builder),
      target_(partitions[0].target),
      loc_(loc) {
  placeWarps();
  shareRegisters();
}

void Dispatcher::placeWarps() {
  std::vector<WarpRequest> requests;
  for (const Lowering& partition : partitions_.subspan(1)) {
    requests.push_back({partition.threads / target_.warpSize, partition.role.registers});
  }
  teams_ = formTeams(requests);
  for (WarpTeam& team : teams_) {
    std::ranges::for_each(team.members, [](size_t& member) { ++member; });
  }
  const int32_t own = partitions_[0].threads / target_.warpSize;
  teams_.insert(teams_.begin(), {own, partitions_[0].role.registers, own, {0}});
  program_.threads = 0;
  for (const WarpTeam& team : teams_) {
    int32_t next = program_.threads;
    for (const size_t member : team.members) {
      partitions_[member].firstThread = next;
      next += partitions_[member].threads;
    }
    program_.threads += team.warps * target_.warpSize;
  }
  if (program_.threads > target_.maxThreads || partitions_.size() > kMostPartitions) {
    fail(DiagnosticKind::Limit, loc_,
         concat("these ", partitions_.size(), " partitions take ", program_.threads / target_.warpSize,
                " warps, and a program may have ", kMostPartitions, " partitions and ",
                target_.maxThreads / target_.warpSize, " warps"));
  }
}

// Unless they have been given a number, the kernel's own warps get what the others leave.
void Dispatcher::shareRegisters() {
  const int32_t step = target_.producer.registerStep;
  const std::span<WarpTeam> further = std::span(teams_).subspan(1);
  if (target_.producer.warps == 0 || std::ranges::count(further, 0, &WarpTeam::registers) > 0) {
    std::ranges::for_each(teams_, [](WarpTeam& team) { team.registers = 0; });
    return;
  }
  const int32_t asked = program_.entryRegisters > 0 ? program_.entryRegisters : target_.registersPerThread;
  program_.entryRegisters =
      std::min({asked, target_.registersPerThread, target_.registersPerProgram / program_.threads}) / step * step;
  int32_t left = program_.entryRegisters * (program_.threads / target_.warpSize);
  for (WarpTeam& team : further) {
    team.registers = std::clamp((team.registers + step - 1) / step * step, kFewestRegisters, kMostRegisters);
    left -= team.registers * team.warps;
  }
  WarpTeam& own = teams_[0];
  own.registers = std::min(left / own.warps / step * step, own.registers > 0 ? own.registers : kMostRegisters);
  if (own.registers < kFewestRegisters) {
    fail(
        DiagnosticKind::Limit, loc_,
        concat("the workers' registers leave fewer than ", kFewestRegisters, " for each thread of the first partition"),
        concat("all ", program_.threads, " threads together have ", program_.entryRegisters, " each"));
  }
}

int32_t Dispatcher::firstWarpOf(const WarpTeam& team) const {
  return partitions_[team.members[0]].firstThread / target_.warpSize;
}

void Dispatcher::lowerMembers(const WarpTeam& team, int32_t label, int32_t done,
                              const std::function<void(Lowering&)>& lower) {
  for (const size_t member : team.members) {
    Lowering& partition = partitions_[member];
    program_.partitions.push_back({partition.firstThread, partition.threads, label, partition.role.name});
    const int32_t end = (partition.firstThread + partition.threads) / target_.warpSize;
    if (end == firstWarpOf(team) + team.warps) {
      return lower(partition);
    }
    label = builder_.newLabel();
    builder_.branch(label, builder_.binary(ScalarOp::Ge, partitions_[0].numberOfWarps(1), static_cast<Bits>(end)));
    builder_.openBlock(false);
    lower(partition);
    builder_.branch(done);
    builder_.label(label);
    builder_.closeBlock();
  }
}

void Dispatcher::run(Order order, const std::function<void(Lowering&)>& lower, const std::function<void()>& idle) {
  std::vector<int32_t> ends(teams_.size());
  std::ranges::generate(ends, [&] { return builder_.newLabel(); });
  // Each way to count takes a shuffle. The roles beside wgmma need their group's number anyway, and others their
  // warp's.
  const int32_t unit =
      program_.isExplicit || teams_.back().members.size() > 1 || teams_.back().taken < kGroupWarps ? 1 : kGroupWarps;
  const Reg number = partitions_[0].numberOfWarps(unit);
  const bool rises = order == Order::OwnFirst;
  for (size_t i = 0; i < teams_.size(); ++i) {
    const WarpTeam& team = teams_[rises ? i : teams_.size() - 1 - i];
    const bool isLast = i + 1 == teams_.size();
    builder_.setLoc(loc_);
    if (!isLast) {
      const auto bound = static_cast<Bits>((firstWarpOf(team) + (rises ? team.warps : 0)) / unit);
      builder_.branch(ends[i], builder_.binary(rises ? ScalarOp::Ge : ScalarOp::Lt, number, bound));
    }
    builder_.openBlock(false);
    if (team.registers != 0 && team.registers != program_.entryRegisters) {
      builder_.emit({.code = thread::Opcode::SetRegisters,
                     .flag = team.registers > program_.entryRegisters,
                     .index = team.registers});
    }
    lowerMembers(team, i == 0 ? -1 : ends[i - 1], ends.back(), lower);
    if (team.taken < team.warps) {
      idle();
    }
    if (!isLast) {
      builder_.branch(ends.back());
    }
    builder_.label(ends[i]);
    builder_.closeBlock();
  }
  std::ranges::sort(program_.partitions, {}, &thread::Partition::firstThread);
}

}  // namespace tk::lower
