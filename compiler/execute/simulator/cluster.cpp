#include "compiler/execute/simulator/cluster.h"

#include <algorithm>
#include <optional>

#include "compiler/support/text.h"

namespace tk::execute {

Cluster::Cluster(Launch& launch, ThreadKernel& kernel)
    : RunningProgram(launch), blocks_(kernel.program.clusterBlocks), isExplicit_(kernel.program.isExplicit) {
  for (std::unique_ptr<ThreadBlock>& block : blocks_) {
    block = std::make_unique<ThreadBlock>(launch, kernel);
    block->cluster = blocks_;
  }
  for (uint32_t i = 0; isExplicit_ && i < blocks_.size(); ++i) {
    blocks_[i]->shared.mbarriers.enterCluster(blocks_[0]->shared.mbarriers, i, static_cast<uint32_t>(blocks_.size()));
  }
}

void Cluster::reset() {
  round_ = id()[0] + id()[1];
  Grid place = id();
  place[0] *= static_cast<uint32_t>(blocks_.size());
  for (const std::unique_ptr<ThreadBlock>& block : blocks_) {
    block->start(place);
    ++place[0];
  }
}

Turn Cluster::resume() {
  for (;;) {
    const size_t round = round_++;
    bool hasMoved = false;
    std::optional<std::pair<Turn, Loc>> looping;
    for (size_t turn = 0; turn < blocks_.size(); ++turn) {
      const size_t position = round % 2 == 0 ? turn : blocks_.size() - 1 - turn;
      ThreadBlock& block = *blocks_[(position + (round / 2)) % blocks_.size()];
      const uint64_t before = block.steps();
      const Turn outcome = block.takeTurn();
      hasMoved = hasMoved || block.steps() != before;
      if (!block.isIdle() && (!looping || outcome < looping->first)) {
        looping = {outcome, block.stoppedAt()};
      }
    }
    if (looping) {
      return stop(looping->first, looping->second);
    }
    // Only in a Gluon kernel can one block's moves end another's wait.
    if (!(hasMoved && isExplicit_) && !passBarrier()) {
      return Turn::Finished;
    }
  }
}

bool Cluster::passBarrier() {
  std::ranges::for_each(blocks_, &ThreadBlock::failIfWaiting);
  const auto waiting = std::ranges::find_if(blocks_, &ThreadBlock::isAtClusterBarrier);
  if (waiting == blocks_.end()) {
    return false;
  }
  if (!std::ranges::all_of(blocks_, &ThreadBlock::isAtClusterBarrier)) {
    fail(faultKind((*waiting)->kernel.program), (*waiting)->stoppedAt(),
         concat("deadlock in ", name(), ": a thread block has ended, and another waits at this cluster barrier"));
  }
  if (isExplicit_) {
    blocks_[0]->shared.mbarriers.joinCluster();
  }
  std::ranges::for_each(blocks_, &ThreadBlock::passClusterBarrier);
  return true;
}

}  // namespace tk::execute
