// Predicts a kernel's time under a Schedule. See docs/scheduling.md.
//
// Each thread block makes demands on what a multiprocessor shares: issue slots, memory, the matrix units. It also takes
// some time alone, most of it spent waiting, and the blocks that fit beside it fill those gaps. The larger of the two
// sets the pace.
#pragma once

#include "compiler/schedule/workload.h"
#include "compiler/targets/speeds.h"

namespace tk {

/// Of one thread block, whatever the grid. Times are in cycles.
struct BlockCost {
  double programs = 1;
  int32_t warps = 0;
  int32_t registers = 0;  ///< For each thread. More than it may have means spills.
  int64_t sharedBytes = 0;
  int32_t resident = 1;  ///< How many fit on a multiprocessor.
  double bytes = 0;      ///< To and from global memory.
  double traffic = 0;    ///< The same, with what the parts of a split program find in the L2 cache.
  double issue = 0;
  double matrix = 0;
  double shared = 0;
  double alone = 0;  ///< From its start to its end, with the multiprocessor to itself.
  bool hasProducer = false;
};

enum class Bottleneck : uint8_t { Launch, BlockStarts, Memory, Issue, Matrix, SharedMemory, Latency };

std::string_view describe(Bottleneck bottleneck);

struct Prediction {
  double microseconds = 0;
  Bottleneck bottleneck = Bottleneck::Launch;
  double startShare = 0;  ///< How long starting the thread blocks would take alone, over the whole time.
};

/// How many thread blocks fit on a multiprocessor.
struct Residency {
  int32_t blocks = 1;
  std::string_view limit;  ///< What runs out first, such as "registers".
};

class CostModel {
 public:
  CostModel(const Target& target, const Speeds& speeds) : target_(target), speeds_(speeds) {}

  /// `schedule` gives the warps, the stages, the merging and the unrolling.
  BlockCost costOfBlock(const Workload& workload, const Schedule& schedule) const;
  Residency residency(int32_t warps, int32_t registers, int64_t sharedBytes) const;
  Prediction predict(const BlockCost& block, double programs) const;

 private:
  const Target& target_;
  Speeds speeds_;
};

}  // namespace tk
