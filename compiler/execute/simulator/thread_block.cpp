#include "compiler/execute/simulator/thread_block.h"

#include <algorithm>
#include <utility>

#include "compiler/support/text.h"

namespace tk::execute {

ThreadBlock::ThreadBlock(Launch& launch, ThreadKernel& code)
    : RunningProgram(launch),
      kernel(code),
      shared(*this, code.program, code.sharedGranule, code.lanes),
      tensor(shared, code.program.threads / code.lanes *
                         (SharedMemory::hasGuests(code.program) ? 1 + code.program.clusterBlocks : 1)) {
  warps_.reserve(kernel.program.threads / kernel.lanes);
  for (int first = 0; first < kernel.program.threads; first += kernel.lanes) {
    warps_.emplace_back(*this, first);
  }
}

void ThreadBlock::reset() {
  shared.reset();
  tensor.reset();
  ready_.clear();
  for (Warp& warp : warps_) {
    warp.reset();
    ready_.push_back(&warp);
  }
  seed_ = id()[0] + (uint64_t{id()[1]} << 24) + (uint64_t{id()[2]} << 48);
}

uint32_t ThreadBlock::random() {
  seed_ = seed_ * 6364136223846793005U + 1442695040888963407U;  // Knuth's MMIX generator
  return static_cast<uint32_t>(seed_ >> 33);
}

Turn ThreadBlock::resume() {
  while (!ready_.empty() || wake()) {
    const size_t chosen = random() % ready_.size();
    Warp& warp = *ready_[chosen];
    // From 1 to 2048 instructions, so that warps both interleave finely and drift far apart.
    const Warp::Stop reason = warp.run(1U << (random() % 12));
    if (reason == Warp::Stop::Barrier || reason == Warp::Stop::Mbarrier || reason == Warp::Stop::End) {
      ready_[chosen] = ready_.back();
      ready_.pop_back();
    } else if (reason == Warp::Stop::Loop) {
      return stop(turnInLoop(), warp.loc());
    }
  }
  if (!hasEnded()) {
    return stop(Turn::Waiting, warps_[0].loc());
  }
  ensure(!tensor.isAllocated(), "a program frees its tensor memory");
  return Turn::Finished;
}

bool ThreadBlock::isAtClusterBarrier() const {
  return ready_.empty() && std::ranges::all_of(warps_, [&](const Warp& warp) {
           return warp.isAt(thread::Opcode::ClusterBarrier) &&
                  (warp.position() == warps_[0].position() || !kernel.program.partitions.empty());
         });
}

bool ThreadBlock::hasEnded() const { return std::ranges::all_of(warps_, &Warp::hasEnded); }

void ThreadBlock::passClusterBarrier() {
  shared.passBarrier();
  release(warps_);
  tensor.finishReads(0);
}

void ThreadBlock::failIfWaiting() const {
  if (!hasEnded() && !isAtClusterBarrier()) {
    failDeadlock();
  }
}

ThreadBlock& ThreadBlock::neighbour(size_t number) const {
  ensure(number < cluster.size() && !cluster[number]->warps_[0].hasEnded(), "a block outlives the uses of its memory");
  return *cluster[number];
}

const uint8_t* ThreadBlock::readFromBlock(size_t number, SharedMemory::Access access) const {
  access.forOthers = true;
  return neighbour(number).shared.read(access);
}

Turn ThreadBlock::turnInLoop() {
  uint64_t digest = 0;
  for (const Warp& warp : warps_) {
    digest = warp.digestVariables(digest);
  }
  if (std::exchange(lastDigest_, digest) == digest) {
    return Turn::Stuck;
  }
  return isSpinning() ? Turn::Waiting : Turn::Paused;
}

bool ThreadBlock::wake() {
  for (Warp& warp : warps_) {
    if (warp.isAt(thread::Opcode::MbarrierWait) && warp.tryWait()) {
      ready_.push_back(&warp);
    }
  }
  if (isAtClusterBarrier()) {
    return false;
  }
  if (kernel.program.isExplicit) {
    passPartitionBarriers();
    return !ready_.empty();
  }
  const std::span<Warp> producer = std::span(warps_).last(kernel.program.producerThreads / kernel.lanes);
  const auto isWithFirst = [&](const Warp& warp) {
    return warp.isAt(thread::Opcode::ProducerBarrier) && warp.position() == producer[0].position();
  };
  if (std::ranges::all_of(producer, isWithFirst)) {
    release(producer);
  }
  const auto waiting = std::find_if(warps_.begin(), warps_.end(), [](const Warp& warp) { return !warp.hasEnded(); });
  if (ready_.empty() && waiting != warps_.end()) {
    passBarrier(*waiting);
  }
  return !ready_.empty();
}

void ThreadBlock::passBarrier(const Warp& waiting) {
  const thread::Program& program = kernel.program;
  const int threads = program.threads - (waiting.isAt(thread::Opcode::BarrierAll) ? 0 : program.producerThreads);
  const std::span<Warp> members = std::span(warps_).first(threads / kernel.lanes);
  const auto deadlock = [&] { return concat("deadlock in ", name(), ": warp ", &waiting - warps_.data()); };
  if (waiting.isAt(thread::Opcode::MbarrierWait)) {
    fail(DiagnosticKind::Internal, waiting.loc(),
         concat(deadlock(), " waits for an mbarrier that never comes (instruction ", waiting.position(), ")"));
  }
  for (const Warp& other : members) {
    if (other.position() != waiting.position()) {
      Diagnostic error = {DiagnosticKind::Internal, waiting.loc(),
                          concat(deadlock(), " waits at a barrier (instruction ", waiting.position(), "), but warp ",
                                 &other - warps_.data(), other.hasEnded() ? " has ended" : " waits at another")};
      if (!other.hasEnded()) {
        error.notes.push_back({other.loc(), "the other barrier is here"});
      }
      throw Error(std::move(error));
    }
  }
  shared.passBarrier();
  release(members);
}

std::vector<thread::Partition> ThreadBlock::partitions() const {
  const thread::Program& program = kernel.program;
  return program.partitions.empty() ? std::vector{thread::Partition{0, program.threads, 0}} : program.partitions;
}

void ThreadBlock::passPartitionBarriers() {
  if (std::ranges::all_of(warps_, [](const Warp& warp) { return warp.isAt(thread::Opcode::BarrierAll); })) {
    shared.passBarrier();
    return release(warps_);
  }
  for (const thread::Partition& partition : partitions()) {
    const auto members =
        std::span(warps_).subspan(partition.firstThread / kernel.lanes, partition.threads / kernel.lanes);
    const auto isWithFirst = [&](const Warp& warp) {
      return warp.isAt(thread::Opcode::Barrier) && warp.position() == members[0].position();
    };
    if (std::ranges::all_of(members, isWithFirst)) {
      shared.passBarrier(static_cast<uint16_t>(partition.firstThread));
      release(members);
    }
  }
  if (ready_.empty() && cluster.empty()) {
    failIfWaiting();
  }
}

void ThreadBlock::failDeadlock() const {
  Diagnostic error = {DiagnosticKind::Fault};
  for (const thread::Partition& partition : partitions()) {
    const auto members =
        std::span(warps_).subspan(partition.firstThread / kernel.lanes, partition.threads / kernel.lanes);
    const auto waiting =
        std::ranges::find_if(members, [](const Warp& warp) { return warp.isAt(thread::Opcode::MbarrierWait); });
    if (waiting != members.end() && error.message.empty()) {
      error.loc = waiting->loc();
      error.message =
          concat("deadlock in ", name(), ": this waits for an mbarrier for ever; ", waiting->describeWait());
    } else if (waiting != members.end()) {
      error.notes.push_back({waiting->loc(), "another partition waits here; " + waiting->describeWait()});
    }
  }
  if (error.message.empty()) {
    fail(DiagnosticKind::Internal, warps_[0].loc(),
         concat("deadlock in ", name(), ": its warps wait at different barriers"));
  }
  throw Error(std::move(error));
}

void ThreadBlock::release(std::span<Warp> members) {
  shared.mbarriers.join(static_cast<uint32_t>(members.data() - warps_.data()), static_cast<uint32_t>(members.size()));
  for (Warp& warp : members) {
    warp.passBarrier();
    ready_.push_back(&warp);
  }
}

}  // namespace tk::execute
