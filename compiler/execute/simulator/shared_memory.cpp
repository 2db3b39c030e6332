#include "compiler/execute/simulator/shared_memory.h"

#include <bit>

#include "compiler/execute/simulator/thread_kernel.h"
#include "compiler/support/text.h"

namespace tk::execute {
namespace {

std::string threadName(uint16_t thread) {
  return thread == SharedMemory::kSeveralThreads ? "several threads" : concat("thread ", thread);
}

}  // namespace

SharedMemory::SharedMemory(const RunningProgram& owner, const thread::Program& program, uint32_t granule)
    : owner_(owner),
      program_(program),
      granuleBits_(std::countr_zero(granule)),
      bytes_((program.sharedBytes + 15) / 16 * 16),
      shadow_(bytes_.size() >> granuleBits_) {}

void SharedMemory::reset() {
  for (size_t offset = 0; offset < bytes_.size(); offset += sizeof(Bits)) {
    writeWord(&bytes_[offset], sizeof(Bits), kPoison);
  }
  ++epoch_;
  if (copies_ != 0) {
    shadow_.assign(shadow_.size(), {});
    copies_ = 0;
  }
}

std::span<SharedMemory::Shadow> SharedMemory::shadowOf(const Access& access) {
  const uint32_t offset = access.address - kBase;
  const bool inside = uint64_t{offset} + access.size <= static_cast<uint64_t>(program_.sharedBytes);
  if (!inside || (offset & (access.size - 1)) != 0) {
    fail(DiagnosticKind::Internal, program_.code[access.position].loc,
         concat(inside ? "misaligned" : "out-of-bounds", " access to shared memory in ", owner_.name(), ": ",
                access.size, " bytes at byte ", static_cast<int32_t>(offset), " of ", program_.sharedBytes, " by ",
                threadName(access.thread), " (instruction ", access.position, ")"));
  }
  return {shadow_.data() + (offset >> granuleBits_), access.size >> granuleBits_};
}

const uint8_t* SharedMemory::read(const Access& access) {
  for (Shadow& shadow : shadowOf(access)) {
    if (conflicts(shadow.write, access)) {
      failRace(access, false, shadow.write, true);
    }
    shadow.read = {epoch_, access.position, conflicts(shadow.read, access) ? kSeveralThreads : access.thread};
  }
  return bytesOf(access);
}

uint8_t* SharedMemory::write(const Access& access) {
  for (Shadow& shadow : shadowOf(access)) {
    if (conflicts(shadow.write, access)) {
      failRace(access, true, shadow.write, true);
    }
    if (conflicts(shadow.read, access)) {
      failRace(access, true, shadow.read, false);
    }
    shadow.write = {epoch_, access.position, access.thread};
  }
  return bytesOf(access);
}

void SharedMemory::startCopy(const Access& access) {
  write(access);
  for (Shadow& shadow : shadowOf(access)) {
    shadow.write.isCopying = true;
  }
  ++copies_;
}

uint8_t* SharedMemory::finishCopy(const Access& access) {
  for (Shadow& shadow : shadowOf(access)) {
    shadow.write = {epoch_, access.position, access.thread};
  }
  --copies_;
  return bytesOf(access);
}

void SharedMemory::failRace(const Access& access, bool writes, const Event& earlier, bool wrote) const {
  const bool copied = program_.code[earlier.position].code == thread::Opcode::CopyStart;
  std::string message = concat("race on shared memory in ", owner_.name(), ": ", writes ? "a write" : "a read",
                               " of byte ", access.address - kBase, " by ", threadName(access.thread), " (instruction ",
                               access.position, ") follows ", copied ? "a copy" : (wrote ? "a write" : "a read"),
                               " by ", threadName(earlier.thread), " (instruction ", earlier.position, ") ");
  if (earlier.isCopying) {
    message += "that has not been waited for";
  } else {
    message += copied ? "with no barrier after its wait" : "with no barrier between";
  }
  throw Error({DiagnosticKind::Internal,
               program_.code[access.position].loc,
               std::move(message),
               {},
               {{program_.code[earlier.position].loc, "the earlier access is here"}}});
}

}  // namespace tk::execute
