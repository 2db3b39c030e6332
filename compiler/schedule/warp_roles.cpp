#include "compiler/schedule/warp_roles.h"

#include <algorithm>

#include "compiler/schedule/dot_instructions.h"
#include "compiler/schedule/loop_schedule.h"
#include "compiler/schedule/tma_boxes.h"
#include "compiler/schedule/transport.h"

namespace tk {
namespace {

using namespace tile;

// Whether something waits for the tile that other warps could have brought meanwhile: a dot, a loop of dots that
// needs a vector beside them, or an epilogue that adds in a large tile, such as a bias.
bool isWorthCopying(const Claims& claims, OpId id) {
  const Op& load = claims.function[id];
  const Type& type = claims.function.type(load.results[0]);
  const OpId loop = claims.outline[id].loop;
  if (claims.outline.streams(id)) {
    return claims.dotInputs[load.results[0]] != DotInput::No ||
           (type.rank() == 1 && type.shape[0] >= claims.compilation.target.warpSize);
  }
  if (claims.lastDirectReads[load.results[0]] > 0) {
    return !load.staysInRegisters;
  }
  return loop != OpId::None && claims.outline[loop].holdsLoop && bytesOf(type) >= kSmallestEpilogueTileBytes &&
         claims.outline.lastUseByStores(id).has_value();
}

bool canCopyAhead(const Claims& claims, OpId id) {
  const Function& function = claims.function;
  const Op& load = function[id];
  const Type& type = function.type(load.results[0]);
  const bool isVector = type.rank() == 1 && type.shape[0] >= claims.compilation.target.warpSize;
  return copyObstacle(function, claims.facts, load).empty() && !claims.effects.mayWrite(pointerOf(load)) &&
         ((isVector && claims.outline.streams(id)) ||
          fitsPanels(type, accessPattern(function, claims.facts, load).fastest));
}

std::vector<OpId> claimLoads(const Claims& claims) {
  std::vector<OpId> loads = findOps(claims.function, Opcode::Load);
  std::erase_if(loads, [&](OpId id) { return !isWorthCopying(claims, id) || !canCopyAhead(claims, id); });
  return loads;
}

// Whether another role brings this factor for dots alone, in a form that the tensor cores read where it lies. Only
// 16-bit elements may be neighbours across K.
bool arrivesInChannel(const Claims& claims, const Op& dot, int side) {
  const Function& function = claims.function;
  const Op* permute = function.definedBy(dot.operands[side], Opcode::Permute);
  const ValueId tile = permute != nullptr ? permute->operands[0] : dot.operands[side];
  const Op* load = function.definedBy(tile, Opcode::Load);
  if (load == nullptr || claims.owners[tile] == 0 || claims.lastDirectReads[tile] <= 0 ||
      (permute != nullptr && permute->dims[0] != 1)) {
    return false;
  }
  const int k = permute != nullptr ? side : 1 - side;
  return bitWidth(function.type(tile).element) == 16 || accessPattern(function, claims.facts, *load).fastest == k;
}

// The sums start from nothing, and their reader adds the initial value. That must take no registers meanwhile.
bool canStartFromNothing(const Claims& claims, const Op& loop, const Op& dot) {
  const Function& function = claims.function;
  const std::vector<ValueId>& yields = function[loop.regions[0]].yields;
  const ValueId initial =
      loop.operands[boundCount(loop) + (std::ranges::find(yields, dot.results[0]) - yields.begin())];
  return constantBits(function, initial) == Bits{0} ||
         (claims.compilation.mayReorderSums &&
          (isUniform(function, initial) || function.definedBy(initial, Opcode::Broadcast) != nullptr));
}

bool needsNoThreads(const Claims& claims, OpId id) {
  const Function& function = claims.function;
  const Op& dot = function[id];
  if (claims.outline[id].loop == OpId::None || hasScales(dot)) {
    return false;
  }
  const Op& loop = function[claims.outline[id].loop];
  return loop.code == Opcode::For && bitWidth(function.type(loop.operands[0]).element) >= 32 &&
         std::ranges::count(function[loop.regions[0]].ops, id) > 0 &&
         onlyAccumulates(function, loop.regions[0], claims.uses, dot) && canStartFromNothing(claims, loop, dot) &&
         arrivesInChannel(claims, dot, 0) && arrivesInChannel(claims, dot, 1);
}

// All the dots in tensor memory or none, so that one role decides what its columns hold.
std::vector<OpId> claimTensorDots(const Claims& claims) {
  std::vector<OpId> dots = findOps(claims.function, Opcode::Dot);
  std::erase_if(dots, [&](OpId id) { return !isInTensorMemory(claims.function[id]); });
  int32_t columns = 0;
  std::ranges::for_each(dots, [&](OpId id) { columns += tensorColumns(claims.function, claims.function[id]); });
  const bool takesAll = columns <= claims.compilation.target.tensorMemory.columns &&
                        std::ranges::all_of(dots, [&](OpId id) { return needsNoThreads(claims, id); });
  return takesAll ? dots : std::vector<OpId>();
}

constexpr WarpRole kRoles[] = {
    // With 24 registers it can still start TMA, though its own copies spill.
    {"producer", 4, 40, 24, setOf(Feature::Producer), claimLoads},
    {"mma", 1, 24, 24, setOf(Feature::MmaWarp), claimTensorDots},
};

}  // namespace

Claims::Claims(const Compilation& kernel, const KernelOutline& places)
    : compilation(kernel),
      function(kernel.function),
      outline(places),
      facts(analyseAlignment(function)),
      effects(function, facts, function.body),
      uses(countUses(function, function.body)),
      dotInputs(findDotInputs(function, function.body)),
      lastDirectReads(places.lastDirectReads()) {}

std::vector<const WarpRole*> warpRolesOf(const Target& target) {
  const FeatureSet features = featuresOf(target);
  std::vector<const WarpRole*> roles;
  for (const WarpRole& role : kRoles) {
    if ((role.needs & ~features) == 0) {
      roles.push_back(&role);
    }
  }
  return roles;
}

}  // namespace tk
