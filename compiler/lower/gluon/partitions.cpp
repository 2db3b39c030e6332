// The partitions of `warp_specialize`. The workers wait at the Fork from the start, and end after the Rejoin.

#include <algorithm>
#include <utility>

#include "compiler/lower/dispatcher.h"
#include "compiler/lower/gluon/gluon.h"

namespace tk::lower {
namespace {

using thread::Opcode;

class Workers {
 public:
  Workers(Lowering& first, thread::Program& program)
      : first_(first),
        program_(program),
        builder_(first.builder),
        loc_(first.function[findOps(first.function, tile::Opcode::Fork)[0]].loc) {}

  // The workers inherit the first partition's allocations, so that is lowered before them.
  void run(std::span<Lowering> partitions) {
    const auto lower = [&](Lowering& partition) {
      if (&partition != &first_) {
        return lowerWorker(partition);
      }
      lowerWithBuffers(first_);
      program_.sharedBytes = sharedWhileForked();
    };
    Dispatcher(partitions, program_, loc_).run(Dispatcher::Order::OwnFirst, lower, [&] {
      awaitFork();
      rejoin();
    });
  }

 private:
  int32_t sharedWhileForked() const {
    const auto [fork, rejoin] = first_.gluon->forkedSteps;
    int32_t top = 0;
    for (const Insight::SharedBlock& block : first_.shared.blocks) {
      top = block.firstStep <= rejoin && block.lastStep >= fork ? std::max(top, block.offset + block.bytes) : top;
    }
    return top;
  }

  // A cluster's barrier counts every thread, so the further warps join those outside their partitions.
  void joinMeetings(int32_t count) {
    for (; count > 0; --count) {
      builder_.emit({.code = Opcode::ClusterBarrier});
    }
  }

  void awaitFork() {
    joinMeetings(first_.gluon->meetingsAtFork);
    builder_.emit({.code = Opcode::BarrierAll});
  }

  void rejoin() {
    builder_.emit({.code = Opcode::BarrierAll});
    joinMeetings(first_.gluon->meetings - first_.gluon->meetingsAtFork);
  }

  // Its own shared memory lies above all that the earlier partitions use meanwhile.
  void lowerWorker(Lowering& lowering) {
    GluonState state(lowering.function);
    for (const auto& [allocation, offset] : first_.gluon->offsets) {
      state.offsets[allocation] = offset;
      state.inherited.insert(allocation);
    }
    lowering.gluon = &state;
    lowering.memoryUses = std::move(first_.memoryUses);
    lowering.shared.beginStep(loc_);
    if (program_.sharedBytes > 0) {
      lowering.shared.allocate(program_.sharedBytes, false);
    }
    awaitFork();
    lowerWithBuffers(lowering);
    builder_.setLoc(loc_);
    rejoin();
    lowering.gluon = nullptr;
    first_.memoryUses = std::move(lowering.memoryUses);
    program_.sharedBytes = lowering.shared.peak();
  }

  Lowering& first_;
  thread::Program& program_;
  thread::Builder& builder_;
  Loc loc_;
};

}  // namespace

void inWarpsWithout(Lowering& lowering, Index copies, const std::function<void()>& body) {
  if (copies == 0) {
    return body();
  }
  thread::Builder& builder = lowering.builder;
  const int32_t done = builder.newLabel();
  builder.branch(
      done, builder.binary(ScalarOp::Ne, builder.binary(ScalarOp::And, lowering.numberOfWarps(1), copies), Bits{0}));
  builder.openBlock(false);
  body();
  builder.label(done);
  builder.closeBlock();
}

void lowerGluonKernel(std::span<Lowering> partitions, const Compilation& compilation, thread::Program& program) {
  Lowering& first = partitions[0];
  GluonState state(compilation.function);
  first.gluon = &state;
  const tile::Function& function = compilation.function;
  program.clusterBlocks = compilation.schedule.cluster > 0 ? program.programParts : 1;
  program.pairsBlocks = std::ranges::any_of(findOps(function, tile::Opcode::TensorAllocate),
                                            [&](tile::OpId id) { return function[id].inPairs; });
  if (partitions.size() == 1) {
    lowerWithBuffers(first);
  } else {
    Workers(first, program).run(partitions);
  }
  first.gluon = nullptr;
  // The analysis of accesses takes the grid to be as the launch gave it.
  for (MemoryUse& use : program.programParts > 1 ? std::span(first.memoryUses) : std::span<MemoryUse>()) {
    use.access = tile::OpId::None;
  }
}

}  // namespace tk::lower
