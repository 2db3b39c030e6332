#include "compiler/execute/simulator/shared_memory.h"

#include <algorithm>
#include <bit>

#include "compiler/execute/simulator/thread_kernel.h"
#include "compiler/support/text.h"

namespace tk::execute {

std::string SharedMemory::actor(uint16_t thread, bool withOthers, uint32_t position) const {
  return concat("thread ", thread % program_.threads, withOthers ? " and others" : "",
                thread >= program_.threads ? concat(" of the cluster's block ", (thread / program_.threads) - 1) : "",
                " (instruction ", position, ")");
}

SharedMemory::SharedMemory(const RunningProgram& owner, const thread::Program& program, uint32_t granule, int lanes)
    : mbarriers(program.threads / lanes, program.sharedBytes),
      owner_(owner),
      program_(program),
      lanes_(lanes),
      granuleBits_(std::countr_zero(granule)),
      bytes_((program.sharedBytes + 15) / 16 * 16),
      partitions_(program.threads),
      epochs_(partitionsOf(program)),
      shadow_((bytes_.size() >> granuleBits_) * epochs_.size()),
      publications_(program.threads) {
  for (size_t i = 0; program.isExplicit && i < program.partitions.size(); ++i) {
    std::fill_n(partitions_.begin() + program.partitions[i].firstThread, program.partitions[i].threads, i);
  }
  if (hasGuests(program)) {
    partitions_.resize(partitions_.size() * (1 + program.clusterBlocks), static_cast<uint8_t>(epochs_.size() - 1));
  }
}

void SharedMemory::reset() {
  for (size_t offset = 0; offset < bytes_.size(); offset += sizeof(Bits)) {
    writeWord(&bytes_[offset], sizeof(Bits), kPoison);
  }
  mbarriers.reset();
  if (program_.isExplicit) {
    mbarriers.start();
  }
  passBarrier();
  firstEpoch_ = epoch_;
  if (copies_ != 0) {
    shadow_.assign(shadow_.size(), {});
    copies_ = 0;
  }
}

void SharedMemory::passBarrier(std::optional<uint16_t> thread) {
  ++epoch_;
  std::ranges::fill(thread ? std::span(epochs_).subspan(partitions_[*thread], 1) : std::span(epochs_), epoch_);
  publicationsAtBarrier_ = publications_;
}

std::span<SharedMemory::Shadow> SharedMemory::locate(const Access& access, size_t partition) {
  const uint32_t offset = access.address - kBase;
  const bool inside = uint64_t{offset} + access.size <= static_cast<uint64_t>(program_.sharedBytes);
  if (!inside || (offset & (access.size - 1)) != 0) {
    fail(faultKind(program_), program_.code[access.position].loc,
         concat(inside ? "misaligned" : "out-of-bounds", " access to shared memory in ", owner_.name(), ": ",
                access.size, " bytes at byte ", static_cast<int32_t>(offset), " of ", program_.sharedBytes, " by ",
                actor(access.thread, access.forOthers, access.position)));
  }
  return {shadow_.data() + (((partition * bytes_.size()) + offset) >> granuleBits_), access.size >> granuleBits_};
}

SharedMemory::Event SharedMemory::eventOf(const Access& access, bool bySeveral) const {
  return {epochOf(access), access.position, program_.isExplicit ? mbarriers.now(access.thread / lanes_) : 0,
          access.thread, bySeveral};
}

void SharedMemory::checkOthers(const Access& access, bool writes, bool byGroup) {
  const auto check = [&](const Event& earlier, bool wrote) {
    if (earlier.isUnfinished || mayRunOn(earlier, access)) {
      failRace(access, writes, earlier, wrote);
    }
    if (!earlier.byProduct && earlier.epoch >= firstEpoch_ &&
        !mbarriers.follows(access.thread / lanes_, earlier.thread / lanes_, earlier.time)) {
      failRace(access, writes, earlier, wrote,
               std::max(access.thread, earlier.thread) >= program_.threads
                   ? "in another thread block, with no mbarrier or cluster barrier between"
                   : "in another partition, with no mbarrier between");
    }
  };
  for (size_t other = 0; epochs_.size() > 1 && other < epochs_.size(); ++other) {
    for (Shadow& shadow : other != partitions_[access.thread] ? locate(access, other) : std::span<Shadow>()) {
      check(shadow.write, true);
      if (writes) {
        check(shadow.read, false);
        shadow.write = {};
      } else if (byGroup) {
        checkPublished(access, shadow);
      }
    }
  }
}

void SharedMemory::checkPublished(const Access& access, const Shadow& shadow) const {
  const Event& write = shadow.write;
  if (write.epoch < firstEpoch_) {
    return;
  }
  if (program_.isExplicit && !mbarriers.followsPublished(access.thread / lanes_, write.thread / lanes_, write.time)) {
    failRace(access, false, write, true, "with no fence_async_shared() between");
  }
  if (!program_.isExplicit && shadow.publications == publicationsAtBarrier_[write.thread]) {
    failRace(access, false, write, true, "that was not published before a barrier");
  }
}

std::span<SharedMemory::Shadow> SharedMemory::shadowOf(const Access& access, bool byGroup) {
  const std::span<Shadow> shadows = locate(access);
  if (mbarriers.inUse()) {
    checkMbarriers(access, mbarriers.noteAccess(access.thread / lanes_, access.address - kBase, access.size, byGroup));
  }
  return shadows;
}

void SharedMemory::checkMbarriers(const Access& access, std::string_view problem) {
  if (problem.empty()) {
    return;
  }
  const uint32_t offset = access.address - kBase;
  Diagnostic error = {faultKind(program_), program_.code[access.position].loc,
                      concat("race on shared memory in ", owner_.name(), ": the access to byte ", offset, " by ",
                             actor(access.thread, access.forOthers, access.position), " ", problem)};
  if (program_.isExplicit) {
    Event latest = {.position = mbarriers.lastCopy(offset)};
    for (size_t partition = 0; problem.starts_with("overwrites") && partition < epochs_.size(); ++partition) {
      const Shadow& shadow = locate(access, partition)[0];
      latest = std::ranges::max({latest, shadow.read, shadow.write}, {}, &Event::epoch);
    }
    error.notes.push_back({program_.code[latest.position].loc, "the earlier access is here"});
    error.help = problem.ends_with("published") ? "put fence_async_shared() between them"
                                                : "wait for the right phase of an mbarrier that orders them";
  }
  throw Error(std::move(error));
}

uint8_t* SharedMemory::fill(const Access& access, uint32_t mbarrier, bool byThread) {
  for (const Shadow& shadow : locate(access)) {
    if (const bool isRead = shadow.groupReads != 0 || mayRunOn(shadow.read, access);
        isRead || shadow.write.isUnfinished) {
      failRace(access, true, isRead ? shadow.read : shadow.write, !isRead);
    }
  }
  checkOthers(access, true);
  checkMbarriers(access, mbarriers.noteCopy(access.thread / lanes_, mbarrier, access.address - kBase, access.size,
                                            byThread, access.position));
  for (Shadow& shadow : program_.isExplicit ? locate(access) : std::span<Shadow>()) {
    shadow.write = {};
  }
  return bytesOf(access);
}

uint8_t* SharedMemory::read(const Access& access) {
  for (Shadow& shadow : shadowOf(access)) {
    if (conflicts(shadow.write, access)) {
      failRace(access, false, shadow.write, true);
    }
    // An unfinished read stays on record: it outlasts this one.
    if (!shadow.read.isUnfinished && !mayRunOn(shadow.read, access)) {
      shadow.read = eventOf(access, access.forOthers || conflicts(shadow.read, access));
    }
  }
  checkOthers(access, false);
  return bytesOf(access);
}

void SharedMemory::noteWrite(Shadow& shadow, const Access& access) const {
  shadow.write = eventOf(access, access.forOthers);
  shadow.publications = publications_[access.thread];
}

uint8_t* SharedMemory::write(const Access& access) {
  for (Shadow& shadow : shadowOf(access)) {
    if (conflicts(shadow.write, access)) {
      failRace(access, true, shadow.write, true);
    }
    if (conflicts(shadow.read, access)) {
      failRace(access, true, shadow.read, false);
    }
    noteWrite(shadow, access);
  }
  checkOthers(access, true);
  return bytesOf(access);
}

void SharedMemory::startCopy(const Access& access) {
  write(access);
  for (Shadow& shadow : shadowOf(access)) {
    shadow.write.isUnfinished = true;
  }
  ++copies_;
}

uint8_t* SharedMemory::finishCopy(const Access& access) {
  for (Shadow& shadow : shadowOf(access)) {
    noteWrite(shadow, access);
  }
  --copies_;
  return bytesOf(access);
}

void SharedMemory::publish(uint16_t thread) {
  ++publications_[thread];
  if (thread % lanes_ == 0) {
    mbarriers.publish(thread / lanes_);
  }
}

const uint8_t* SharedMemory::startGroupRead(const Access& access) {
  for (Shadow& shadow : shadowOf(access, true)) {
    if (conflicts(shadow.write, access)) {
      failRace(access, false, shadow.write, true);
    }
    checkPublished(access, shadow);
    shadow.read = eventOf(access, true);
    shadow.read.isUnfinished = true;
    ++shadow.groupReads;
  }
  checkOthers(access, false, true);
  return bytesOf(access);
}

void SharedMemory::finishGroupRead(const Access& access) {
  shadowOf(access);
  finishProductRead(access, 0);
}

void SharedMemory::finishProductRead(const Access& access, uint32_t product) {
  for (Shadow& shadow : locate(access)) {
    shadow.read = eventOf(access, true);
    shadow.read.isUnfinished = --shadow.groupReads != 0;
    shadow.read.byProduct = program_.isExplicit && product != 0;
    shadow.read.time = shadow.read.byProduct ? product : shadow.read.time;
  }
}

void SharedMemory::failRace(const Access& access, bool writes, const Event& earlier, bool wrote,
                            std::string_view cause) const {
  const thread::Instr& instr = program_.code[earlier.position];
  if (cause.empty() && (earlier.isUnfinished || earlier.byProduct)) {
    cause = "that has not been waited for";
  } else if (cause.empty()) {
    const bool waited = instr.code == thread::Opcode::CopyStart || instr.code == thread::Opcode::Wgmma;
    cause = waited ? "with no barrier after its wait" : "with no barrier between";
  }
  const std::string_view kind = instr.code == thread::Opcode::CopyStart ? "a copy" : (wrote ? "a write" : "a read");
  throw Error(
      {faultKind(program_),
       program_.code[access.position].loc,
       concat("race on shared memory in ", owner_.name(), ": ", writes ? "a write" : "a read", " of byte ",
              access.address - kBase, " by ", actor(access.thread, access.forOthers, access.position), " follows ",
              kind, " by ", actor(earlier.thread, earlier.bySeveral, earlier.position), " ", cause),
       {},
       {{instr.loc, "the earlier access is here"}}});
}

}  // namespace tk::execute
