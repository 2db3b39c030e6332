// The passes from tile IR to tile IR. Their order is in pipeline/compile.cpp.
#pragma once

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

/// For each thread of a kernel with producer warps. All start with `entry`; the producer then gives up what the
/// consumers take.
struct RegisterBudget {
  int32_t entry = 0;
  int32_t producer = 0;
  int32_t consumer = 0;
  int32_t programs = 0;  ///< That share a multiprocessor.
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
  /// The other half of a kernel whose warps are specialised. Later passes run on both.
  std::shared_ptr<Compilation> producer = {};
  bool isProducer = false;
  RegisterBudget registers = {};
  std::vector<TensorMap> tensorMaps = {};

  bool isExplicit = false;  ///< A Gluon kernel, which is its own schedule.
  /// The further partitions of its `warp_specialize`. Later passes run on all.
  std::vector<std::shared_ptr<Compilation>> workers = {};
  int32_t workerRegisters = 0;  ///< What this worker asks for, or 0.

  void remark(Loc loc, std::string message, std::string help = {}) {
    remarks.push_back({DiagnosticKind::Remark, loc, std::move(message), std::move(help)});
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
void refineDivisibility(Compilation& compilation);
void orientAccesses(Compilation& compilation);
void compactLoads(Compilation& compilation);
void forwardLoads(Compilation& compilation);
void chooseSchedule(Compilation& compilation);
void restructure(Compilation& compilation);
void versionEdges(Compilation& compilation);
void chooseWgmma(Compilation& compilation);
void holdDotOperands(Compilation& compilation);
void specialiseWarps(Compilation& compilation);
void startDotsEarly(Compilation& compilation);
void pipelineLoads(Compilation& compilation);
void assignLayouts(Compilation& compilation);
void deferSums(Compilation& compilation);
void releaseChannels(Compilation& compilation);
void accumulateInPlace(Compilation& compilation);
void keepInTensorMemory(Compilation& compilation);
void describeTensors(Compilation& compilation);
void placeTensorMemory(Compilation& compilation);
void splitPartitions(Compilation& compilation);
void explainCosts(Compilation& compilation);

}  // namespace tk
