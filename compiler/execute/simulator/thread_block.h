// One program in the simulator: its warps, and the seeded scheduler that interleaves them.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "compiler/execute/simulator/shared_memory.h"
#include "compiler/execute/simulator/tensor_memory.h"
#include "compiler/execute/simulator/thread_kernel.h"
#include "compiler/execute/simulator/warp.h"

namespace tk::execute {

class ThreadBlock final : public RunningProgram {
 public:
  ThreadBlock(Launch& launch, ThreadKernel& code);

  using RunningProgram::failAssertion;
  using RunningProgram::id;
  using RunningProgram::isOverBudget;
  using RunningProgram::isSpinning;
  using RunningProgram::launch;
  using RunningProgram::notePoll;

  /// What its shared addresses hold beyond those of the first block of its cluster.
  uint32_t window() const { return rank() << thread::kBlockShift; }
  uint32_t rank() const { return cluster.empty() ? 0 : id()[0] % static_cast<uint32_t>(cluster.size()); }
  /// Whether its last turn ended with every warp waiting or at its end.
  bool isIdle() const { return ready_.empty(); }
  /// Fails if some warp waits for an mbarrier, which by now nothing can complete.
  void failIfWaiting() const;
  /// Its turn ends there, and its Cluster lets it go on.
  bool isAtClusterBarrier() const;
  void passClusterBarrier();
  /// A block of the cluster, whose memory is to be used.
  ThreadBlock& neighbour(size_t number) const;
  const uint8_t* readFromBlock(size_t number, SharedMemory::Access access) const;

  ThreadKernel& kernel;
  std::span<const std::unique_ptr<ThreadBlock>> cluster;
  SharedMemory shared;
  TensorMemory tensor;
  /// Room for the running instruction's results, and other values that last no longer.
  std::vector<Bits> scratch;

 private:
  void reset() override;
  Turn resume() override;
  uint32_t random();
  /// How a turn that ends in a loop went. Only variables carry state from one trip to the next.
  Turn turnInLoop();
  /// With no warp ready: lets those go on whose mbarrier has come, or else those at a barrier. False when all have
  /// ended.
  bool wake();
  /// Lets each partition go on that has met at a barrier.
  void passBarriers();
  bool hasEnded() const;
  [[noreturn]] void failDeadlock() const;
  /// Outside Gluon, a deadlock is a fault of ours.
  [[noreturn]] void failCompilersDeadlock() const;
  void release(std::span<Warp> members);

  std::vector<Warp> warps_;
  std::vector<std::span<Warp>> partitions_;
  std::vector<Warp*> ready_;
  uint64_t seed_ = 0;
  uint64_t lastDigest_ = 0;
};

}  // namespace tk::execute
