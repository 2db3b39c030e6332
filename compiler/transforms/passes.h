// The passes from tile IR to tile IR. Their order is in pipeline/compile.cpp.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "compiler/analysis/launch_knowledge.h"
#include "compiler/ir/editing.h"
#include "compiler/ir/schedule.h"
#include "compiler/ir/tensor_map.h"
#include "compiler/ir/tile.h"
#include "compiler/layout/layout.h"
#include "compiler/targets/target.h"
#include "compiler/transforms/insight.h"

namespace tk {

/// What `assignLayouts` decided, for the lowering.
struct Placement {
  struct GlobalAccess {
    Basis vector;         ///< The register bits that one instruction covers, in address order.
    int32_t memory = -1;  ///< As Facts::memory.
    Index sameMask = 0;   ///< Further index bits that are known not to change the mask.
  };

  tile::ValueTable<Layout> layouts;
  tile::ValueTable<SharedLayout> buffers;
  std::vector<GlobalAccess> accesses;                       ///< By operation.
  tile::ValueTable<const MatrixInstruction*> instructions;  ///< By a dot's result. Null for FMA.
  tile::ValueTable<Index> repeats;                          ///< Index bits that do not change an integer or a load.
  tile::ValueTable<uint8_t> viewed;                         ///< Whether a dot reads the buffer in place.
};

/// Which of a kernel's warps run a function: its own, those of a row of schedule/warp_roles.cpp, or a Gluon worker's.
struct Role {
  std::string name = "all";
  int32_t number = 0;     ///< 0 for the kernel's own warps.
  int32_t registers = 0;  ///< For each thread, once the roles have parted. 0 leaves that open.
};

/// The numbers of the roles that a channel joins. Its buffer is the same value in both their functions.
struct ChannelEnds {
  tile::ValueId buffer;
  int32_t filler = 0;
  int32_t reader = 0;
};

/// One kernel on its way through the passes.
struct Compilation {
  tile::Function function;
  const Target& target;
  ThreadCounts counts;
  int32_t stages;  ///< For loops that do not ask for their own number.
  MatrixHints matrixHints = {};
  LaunchKnowledge* launch = nullptr;
  Schedule schedule = {};  ///< At first only the choices that the user made.
  std::vector<Insight::Weighed> weighed = {};
  bool hintsBind = false;
  int32_t stageLimit = 0;  ///< For all loops. With 0, no operand stays in shared memory either.
  int32_t stagesUsed = 1;
  Placement placement = {};
  std::vector<Diagnostic> remarks = {};

  std::string_view obstacleToProducer = {};  ///< Why the warps may not be specialised, if they may not.
  bool mayUseTensorMaps = true;
  bool mayReorderSums = true;  ///< Of floats, across a loop's iterations.
  bool mayChangeGrid = false;
  bool isPersistent = false;
  std::vector<TensorMap> tensorMaps = {};
  bool isExplicit = false;  ///< A Gluon kernel, which is its own schedule.

  Role role = {};
  /// The function of each further role, from number 1 on. Only the kernel's own has any. Later passes run on all.
  std::vector<std::shared_ptr<Compilation>> partitions = {};
  std::vector<ChannelEnds> channels = {};  ///< All that join two roles.
  int32_t entryRegisters = 0;              ///< What each thread starts with. 0 leaves that open.
  int32_t programsThatFit = 0;             ///< On a multiprocessor, where channels join roles.

  /// This one, then each of `partitions`.
  std::vector<Compilation*> allPartitions() { return listFrom<Compilation>(*this); }
  std::vector<const Compilation*> allPartitions() const { return listFrom<const Compilation>(*this); }
  /// Null unless the buffer is a channel between two roles.
  const ChannelEnds* endsOf(tile::ValueId buffer) const {
    const auto found = std::ranges::find(channels, buffer, &ChannelEnds::buffer);
    return found != channels.end() ? &*found : nullptr;
  }

  void remark(Loc loc, std::string message, std::string help = {}) {
    remarks.push_back({DiagnosticKind::Remark, loc, std::move(message), std::move(help)});
  }

  template <typename Self>
  static std::vector<Self*> listFrom(Self& first) {
    std::vector<Self*> all = {&first};
    std::ranges::for_each(first.partitions, [&](const auto& partition) { all.push_back(partition.get()); });
    return all;
  }
};

void uniteArguments(Compilation& compilation);
void guardAssembly(Compilation& compilation);
void padTiles(Compilation& compilation);
void squeezeAccesses(Compilation& compilation);
void simplify(Compilation& compilation);
void removeDeadCode(Compilation& compilation);
void expandScaledDots(Compilation& compilation);
void swapDotOperands(Compilation& compilation);
void widenFloat8Dots(Compilation& compilation);
void widenAtomics(Compilation& compilation);
void countLoops(Compilation& compilation);
void carryOffsets(Compilation& compilation);
void applyRanges(Compilation& compilation);
void narrowIntegers(Compilation& compilation);
void widenOffsets(Compilation& compilation);
void trimTiles(Compilation& compilation);
void refineDivisibility(Compilation& compilation);
void orientAccesses(Compilation& compilation);
void compactLoads(Compilation& compilation);
void forwardLoads(Compilation& compilation);
void chooseSchedule(Compilation& compilation);
void restructure(Compilation& compilation);
void skipIdlePrograms(Compilation& compilation);
void versionEdges(Compilation& compilation);
void chooseWgmma(Compilation& compilation);
void holdDotOperands(Compilation& compilation);
void specialiseWarps(Compilation& compilation);
void scheduleLoops(Compilation& compilation);
void assignLayouts(Compilation& compilation);
void prefetchLoads(Compilation& compilation);
void deferSums(Compilation& compilation);
void releaseChannels(Compilation& compilation);
void accumulateInPlace(Compilation& compilation);
void keepInTensorMemory(Compilation& compilation);
void describeTensors(Compilation& compilation);
void placeTensorMemory(Compilation& compilation);
void splitPartitions(Compilation& compilation);
void explainCosts(Compilation& compilation);

}  // namespace tk
