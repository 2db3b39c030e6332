// The thread blocks of a cluster. Each runs alone until it must wait for the others, in an order that changes every
// time, so a missing barrier shows as a stale value.
#pragma once

#include <memory>
#include <vector>

#include "compiler/execute/simulator/thread_block.h"

namespace tk::execute {

/// The launch's grid counts clusters.
class Cluster final : public RunningProgram {
 public:
  Cluster(Launch& launch, ThreadKernel& kernel);

 private:
  void reset() override;
  Turn resume() override;
  /// With every block idle. False when all have ended.
  bool passBarrier();

  std::vector<std::unique_ptr<ThreadBlock>> blocks_;
  bool isExplicit_;
  size_t round_ = 0;
};

}  // namespace tk::execute
