#include "compiler/schedule/warp_roles.h"

#include <algorithm>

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
  return copyObstacle(function, claims.facts, load).empty() && isUndisturbed(function, claims.facts, pointerOf(load)) &&
         ((isVector && claims.outline.streams(id)) ||
          fitsPanels(type, accessPattern(function, claims.facts, load).fastest));
}

std::vector<OpId> claimLoads(const Claims& claims) {
  std::vector<OpId> loads = findOps(claims.function, Opcode::Load);
  std::erase_if(loads, [&](OpId id) { return !isWorthCopying(claims, id) || !canCopyAhead(claims, id); });
  return loads;
}

constexpr WarpRole kRoles[] = {
    // With 24 registers it can still start TMA, though its own copies spill.
    {"producer", 4, 40, 24, setOf(Feature::Producer), claimLoads},
};

}  // namespace

Claims::Claims(const Compilation& kernel, const KernelOutline& places)
    : compilation(kernel),
      function(kernel.function),
      outline(places),
      facts(analyseAlignment(function)),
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
