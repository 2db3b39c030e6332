#include "compiler/schedule/register_budget.h"

#include <algorithm>

#include "compiler/analysis/views.h"
#include "compiler/schedule/warp_teams.h"

namespace tk {
namespace {

using namespace tile;

constexpr int32_t kRegistersBesideDots = 40;
constexpr int32_t kEnoughBesideDots = 64;
constexpr int32_t kAmpleBesideTensorDot = 72;  // With 64 the examples' epilogues spill, and with 80 their producers.
constexpr int32_t kAmpleBesideOneDot = 80;
constexpr int32_t kAmpleBesideDots = 96;

int32_t roundDown(const Target& target, int32_t registers) {
  return registers - (registers % target.producer.registerStep);
}

struct DotRegisters {
  int64_t inLoop = 0;
  int64_t inInstruction = 0;
  int32_t dots = 0;
  bool isInTensorMemory = false;  // Then one dot's sums take registers only after their loop.
  int32_t held = 0;               // For the largest operand that stays in registers.
};

// Of the first operand of a loop's only dot, if it is worked out in registers, with half as much for what it is made
// of.
int64_t unpackedBytes(const Function& function, const Op& loop) {
  const std::vector<OpId>& ops = function[loop.regions[0]].ops;
  const auto isDot = [&](OpId id) { return function[id].code == Opcode::Dot; };
  if (std::ranges::count_if(ops, isDot) != 1) {
    return 0;
  }
  const ValueId operand = function[*std::ranges::find_if(ops, isDot)].operands[0];
  const bool isLoaded = function.definedBy(beneathTranspose(function, operand), Opcode::Load) != nullptr;
  return isLoaded ? 0 : bytesOf(function.type(operand)) * 3 / 2;
}

// Where a loop has several dots that each warp runs on its own, their first operands lie in registers as a whole.
int64_t fragmentBytes(const Function& function, const Op& loop) {
  int64_t bytes = 0;
  int32_t dots = 0;
  for (const OpId id : function[loop.regions[0]].ops) {
    if (const Op& op = function[id]; op.code == Opcode::Dot && op.dotMode == DotMode::Warp) {
      bytes += bytesOf(function.type(op.operands[0]));
      ++dots;
    }
  }
  return dots > 1 ? bytes : 0;
}

DotRegisters dotRegisters(const Compilation& compilation) {
  const Function& function = compilation.function;
  const int64_t bytesAcrossThreads = 4 * compilation.counts.threads();
  DotRegisters most;
  walk(function, function.body, [&](OpId id) {
    const Op& op = function[id];
    if (op.code == Opcode::For) {
      most.inLoop = std::max(
          most.inLoop, (accumulatorBytes(function, op) + unpackedBytes(function, op) + fragmentBytes(function, op)) /
                           bytesAcrossThreads);
    } else if (op.code == Opcode::Load && op.staysInRegisters) {
      most.held = std::max(most.held, static_cast<int32_t>(bytesOf(function.type(op.results[0])) / bytesAcrossThreads));
    } else if (op.code == Opcode::Dot) {
      ++most.dots;
      most.isInTensorMemory = isInTensorMemory(op);
      const Shape& shape = function.type(op.results[0]).shape;
      const int64_t ofRows = std::min(shape.back(), compilation.target.wgmma.mostColumns) / 2;
      most.inInstruction =
          std::max(most.inInstruction, std::min(ofRows, elementCount(shape) / compilation.counts.threads()));
    }
  });
  return most;
}

std::vector<WarpTeam> teamsOf(std::span<const WarpRole* const> roles, bool isTight) {
  std::vector<WarpRequest> requests;
  for (const WarpRole* role : roles) {
    requests.push_back({role->warps, isTight ? role->fewestRegisters : role->registers});
  }
  return formTeams(requests);
}

// In registers for each lane of a warp.
int32_t takenBy(const std::vector<WarpTeam>& teams) {
  int32_t taken = 0;
  std::ranges::for_each(teams, [&](const WarpTeam& team) { taken += team.registers * team.warps; });
  return taken;
}

// Each team takes what it has asked for, and the first also what is spare.
void shareTheRest(const Target& target, const std::vector<WarpTeam>& teams, int32_t spare, RegisterBudget& budget) {
  for (const WarpTeam& team : teams) {
    const int32_t registers = std::min(budget.entry, roundDown(target, team.registers + (spare / team.warps)));
    spare -= (registers - team.registers) * team.warps;
    std::ranges::for_each(team.members, [&](size_t member) { budget.roles[1 + member] = registers; });
  }
}

}  // namespace

int64_t accumulatorBytes(const Function& function, const Op& loop) {
  const Region& body = function[loop.regions.back()];
  int64_t carried = 0;
  int64_t passing = 0;
  for (const OpId id : body.ops) {
    if (const Op& op = function[id]; op.code == Opcode::Dot) {
      const Type& type = function.type(op.results[0]);
      const int64_t bytes = bytesOf(type);
      const bool isCarried = std::find(body.yields.begin(), body.yields.end(), op.results[0]) != body.yields.end();
      carried += isCarried ? bytes : 0;
      passing = std::max(passing, isCarried ? 0 : bytes);
    }
  }
  return carried + passing;
}

std::optional<RegisterBudget> budgetRegisters(const Compilation& own, std::span<const WarpRole* const> further,
                                              int32_t programs) {
  const Target& target = own.target;
  const std::vector<WarpTeam> usual = teamsOf(further, false);
  const std::vector<WarpTeam> tight = teamsOf(further, true);
  int32_t warps = own.counts.warps();
  std::ranges::for_each(usual, [&](const WarpTeam& team) { warps += team.warps; });
  const int32_t most = roundDown(target, target.registersPerThread);
  const int32_t entry =
      std::min(most, roundDown(target, target.registersPerProgram / programs / warps / target.warpSize));
  const auto leftBy = [&](const std::vector<WarpTeam>& teams) {
    return std::min(most, roundDown(target, ((entry * warps) - takenBy(teams)) / own.counts.warps()));
  };
  const DotRegisters dots = dotRegisters(own);
  const auto forDots = static_cast<int32_t>(dots.inLoop);
  // The assembler wants each instruction to fit what a thread starts with, though it has more by then.
  const bool mayBeTight = dots.dots > 1 && own.counts.warps() == kGroupWarps;
  if (leftBy(mayBeTight ? tight : usual) < forDots + kRegistersBesideDots ||
      entry < dots.inInstruction + kRegistersBesideDots) {
    return std::nullopt;
  }
  const int32_t ample = dots.dots > 1           ? kAmpleBesideDots
                        : dots.isInTensorMemory ? kAmpleBesideTensorDot
                                                : kAmpleBesideOneDot;
  const bool isTight = dots.dots > 1 && leftBy(usual) < forDots + dots.held + kEnoughBesideDots;
  const std::vector<WarpTeam>& teams = isTight ? tight : usual;
  const int32_t taken = std::clamp(roundDown(target, forDots + dots.held + ample), entry, leftBy(teams));
  RegisterBudget budget = {entry, std::vector<int32_t>(1 + further.size(), taken), programs};
  shareTheRest(target, teams, (entry * warps) - (taken * own.counts.warps()) - takenBy(teams), budget);
  return budget;
}

int32_t programsThatFit(const Compilation& own, std::span<const WarpRole* const> further, int64_t sharedBytes) {
  const int64_t byMemory =
      (own.target.maxSharedBytes + own.target.reservedSharedBytes) / (sharedBytes + own.target.reservedSharedBytes);
  int32_t programs = 0;
  while (programs < byMemory && budgetRegisters(own, further, programs + 1)) {
    ++programs;
  }
  return programs;
}

}  // namespace tk
