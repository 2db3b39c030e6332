// The partitions of `warp_specialize`. Their warps follow the kernel's own, the largest partition first, so that each
// that can use wgmma starts at a warpgroup. They wait at the Fork from the start, and end after the Rejoin.

#include <algorithm>
#include <utility>

#include "compiler/lower/gluon/gluon.h"
#include "compiler/support/text.h"

namespace tk::lower {
namespace {

using thread::Opcode;

constexpr int32_t kGroupWarps = 4;
constexpr int32_t kFewestRegisters = 24;
constexpr int32_t kMostRegisters = 256;
constexpr size_t kMostWorkers = 14;  // Of 16 barriers, one is for all warps and one for the first partition.

// Whole warpgroups that change their registers together: one large partition, or several small ones and idle warps.
struct Team {
  int32_t firstWarp;
  int32_t warps;
  int32_t registers = 0;
  int32_t taken = 0;
  std::vector<const Compilation*> workers = {};
};

class Partitioner {
 public:
  Partitioner(Lowering& first, const Compilation& compilation, thread::Program& program)
      : first_(first), compilation_(compilation), program_(program), builder_(first.builder), target_(first.target) {}

  void run() {
    formTeams();
    shareRegisters();
    const int32_t done = builder_.newLabel();
    warp_ = first_.numberOfWarps(1);
    std::vector<int32_t> labels(teams_.size());
    for (size_t i = teams_.size(); i-- > 0;) {
      labels[i] = builder_.newLabel();
      builder_.branch(labels[i], builder_.binary(ScalarOp::Ge, warp_, static_cast<Bits>(teams_[i].firstWarp)));
    }
    builder_.openBlock(false);
    setRegisters(firstRegisters_);
    lowerPartition(first_, builder_.newLabel());
    builder_.branch(done);
    builder_.closeBlock();
    program_.sharedBytes = sharedWhileForked();
    for (size_t i = 0; i < teams_.size(); ++i) {
      builder_.label(labels[i]);
      lowerTeam(teams_[i], done);
    }
    builder_.label(done);
  }

 private:
  Loc loc() const { return compilation_.function[findOps(compilation_.function, tile::Opcode::Fork)[0]].loc; }

  void formTeams() {
    std::vector<const Compilation*> workers;
    std::ranges::for_each(compilation_.workers, [&](const auto& worker) { workers.push_back(worker.get()); });
    std::ranges::stable_sort(workers, std::greater(), [](const Compilation* worker) { return worker->counts.warps(); });
    int32_t next = compilation_.counts.warps();
    for (const Compilation* worker : workers) {
      if (teams_.empty() || teams_.back().taken == teams_.back().warps) {
        teams_.push_back({next, std::max(kGroupWarps, worker->counts.warps())});
        next += teams_.back().warps;
      }
      teams_.back().taken += worker->counts.warps();
      teams_.back().registers = std::max(teams_.back().registers, worker->workerRegisters);
      teams_.back().workers.push_back(worker);
    }
    program_.threads = next * target_.warpSize;
    if (program_.threads > target_.maxThreads || workers.size() > kMostWorkers) {
      fail(DiagnosticKind::Limit, loc(),
           concat("these ", workers.size() + 1, " partitions take ", next, " warps, and a program may have ",
                  kMostWorkers + 1, " partitions and ", target_.maxThreads / target_.warpSize, " warps"));
    }
  }

  // The first partition gets what the others leave.
  void shareRegisters() {
    const int32_t step = target_.producer.registerStep;
    if (target_.producer.warps == 0 ||
        std::ranges::any_of(teams_, [](const Team& team) { return team.registers == 0; })) {
      std::ranges::for_each(teams_, [](Team& team) { team.registers = 0; });
      return;
    }
    const int32_t asked = program_.entryRegisters > 0 ? program_.entryRegisters : target_.registersPerThread;
    program_.entryRegisters =
        std::min({asked, target_.registersPerThread, target_.registersPerProgram / program_.threads}) / step * step;
    int32_t left = program_.entryRegisters * (program_.threads / target_.warpSize);
    for (Team& team : teams_) {
      team.registers = std::clamp((team.registers + step - 1) / step * step, kFewestRegisters, kMostRegisters);
      left -= team.registers * team.warps;
    }
    firstRegisters_ = std::min(left / compilation_.counts.warps() / step * step, kMostRegisters);
    if (firstRegisters_ < kFewestRegisters) {
      fail(DiagnosticKind::Limit, loc(),
           concat("the workers' registers leave fewer than ", kFewestRegisters,
                  " for each thread of the first partition"),
           concat("all ", program_.threads, " threads together have ", program_.entryRegisters, " each"));
    }
  }

  void setRegisters(int32_t count) {
    if (count != 0 && count != program_.entryRegisters) {
      builder_.emit({.code = Opcode::SetRegisters, .flag = count > program_.entryRegisters, .index = count});
    }
  }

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

  void lowerPartition(Lowering& lowering, int32_t label) {
    program_.partitions.push_back({lowering.firstThread, lowering.threads, label});
    builder_.label(label);
    if (&lowering != &first_) {
      awaitFork();
    }
    lowerWithBuffers(lowering);
  }

  void lowerTeam(const Team& team, int32_t done) {
    builder_.openBlock(false);
    builder_.setLoc(loc());
    setRegisters(team.registers);
    int32_t warp = team.firstWarp;
    for (const Compilation* worker : team.workers) {
      const int32_t next = builder_.newLabel();
      const int32_t end = warp + worker->counts.warps();
      if (end < team.firstWarp + team.warps) {
        builder_.branch(next, builder_.binary(ScalarOp::Ge, warp_, static_cast<Bits>(end)));
      }
      lowerWorker(*worker, std::exchange(warp, end));
      builder_.branch(done);
      builder_.label(next);
    }
    if (team.taken < team.warps) {
      awaitFork();
      rejoin();
      builder_.branch(done);
    }
    builder_.closeBlock();
  }

  // Its own shared memory lies above all that the earlier partitions use meanwhile.
  void lowerWorker(const Compilation& worker, int32_t firstWarp) {
    GluonState state(worker.function);
    for (const auto& [allocation, offset] : first_.gluon->offsets) {
      state.offsets[allocation] = offset;
      state.inherited.insert(allocation);
    }
    Lowering lowering = startLowering(worker, program_.tensorMaps, builder_);
    lowering.gluon = &state;
    lowering.firstThread = firstWarp * target_.warpSize;
    lowering.memoryUses = std::move(first_.memoryUses);
    lowering.shared.beginStep(loc());
    if (program_.sharedBytes > 0) {
      lowering.shared.allocate(program_.sharedBytes, false);
    }
    builder_.openBlock(false);
    lowerPartition(lowering, builder_.newLabel());
    builder_.setLoc(loc());
    rejoin();
    builder_.closeBlock();
    first_.memoryUses = std::move(lowering.memoryUses);
    program_.sharedBytes = lowering.shared.peak();
  }

  Lowering& first_;
  const Compilation& compilation_;
  thread::Program& program_;
  thread::Builder& builder_;
  const Target& target_;
  std::vector<Team> teams_;
  int32_t firstRegisters_ = 0;
  Reg warp_ = Reg::None;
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

void lowerPartitions(Lowering& first, const Compilation& compilation, thread::Program& program) {
  GluonState state(compilation.function);
  first.gluon = &state;
  const tile::Function& function = compilation.function;
  program.clusterBlocks = compilation.schedule.cluster > 0 ? program.programParts : 1;
  program.pairsBlocks = std::ranges::any_of(findOps(function, tile::Opcode::TensorAllocate),
                                            [&](tile::OpId id) { return function[id].inPairs; });
  if (compilation.workers.empty()) {
    lowerWithBuffers(first);
  } else {
    Partitioner(first, compilation, program).run();
  }
  first.gluon = nullptr;
  // The analysis of accesses takes the grid to be as the launch gave it.
  for (MemoryUse& use : program.programParts > 1 ? std::span(first.memoryUses) : std::span<MemoryUse>()) {
    use.access = tile::OpId::None;
  }
}

}  // namespace tk::lower
