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
  for (const thread::Partition& partition : partitionsOf(kernel.program)) {
    partitions_.push_back(
        std::span(warps_).subspan(partition.firstThread / kernel.lanes, partition.threads / kernel.lanes));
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
    kernel.program.isExplicit ? failDeadlock() : failCompilersDeadlock();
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
  passBarriers();
  if (ready_.empty() && (cluster.empty() || !kernel.program.isExplicit)) {
    failIfWaiting();
  }
  return !ready_.empty();
}

void ThreadBlock::passBarriers() {
  const bool isExplicit = kernel.program.isExplicit;
  const auto isWithAll = [&](const Warp& warp) {
    return warp.isAt(thread::Opcode::BarrierAll) && (isExplicit || warp.position() == warps_[0].position());
  };
  if (std::ranges::all_of(warps_, isWithAll)) {
    shared.passBarrier();
    return release(warps_);
  }
  for (const std::span<Warp> members : partitions_) {
    const auto isWithFirst = [&](const Warp& warp) {
      return warp.isAt(thread::Opcode::Barrier) && warp.position() == members[0].position();
    };
    if (std::ranges::all_of(members, isWithFirst)) {
      if (const auto first = members.data() - warps_.data(); isExplicit || first == 0) {
        shared.passBarrier(static_cast<uint16_t>(first * kernel.lanes));
      }
      release(members);
    }
  }
}

void ThreadBlock::failCompilersDeadlock() const {
  const auto waiting = std::ranges::find_if(warps_, [](const Warp& warp) { return !warp.hasEnded(); });
  const std::string deadlock = concat("deadlock in ", name(), ": warp ", waiting - warps_.begin());
  if (waiting->isAt(thread::Opcode::MbarrierWait)) {
    fail(DiagnosticKind::Internal, waiting->loc(),
         concat(deadlock, " waits for an mbarrier that never comes (instruction ", waiting->position(), ")"));
  }
  const auto other =
      std::ranges::find_if(warps_, [&](const Warp& warp) { return warp.position() != waiting->position(); });
  Diagnostic error = {DiagnosticKind::Internal, waiting->loc(),
                      concat(deadlock, " waits at a barrier (instruction ", waiting->position(), ")")};
  if (other != warps_.end()) {
    append(error.message, ", but warp ", other - warps_.begin(),
           other->hasEnded() ? " has ended" : " waits at another");
  }
  if (other != warps_.end() && !other->hasEnded()) {
    error.notes.push_back({other->loc(), "the other barrier is here"});
  }
  throw Error(std::move(error));
}

void ThreadBlock::failDeadlock() const {
  Diagnostic error = {DiagnosticKind::Fault};
  for (const std::span<Warp> members : partitions_) {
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
