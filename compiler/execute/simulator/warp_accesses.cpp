// A warp's loads, stores, atomics and asynchronous copies. Lanes access memory in order.
#include <algorithm>

#include "compiler/execute/simulator/thread_block.h"
#include "compiler/execute/simulator/warp.h"
#include "compiler/ir/arithmetic.h"
#include "compiler/support/text.h"

namespace tk::execute {
namespace {

using thread::Opcode;
using thread::Space;

/// Why the user, not the compiler, may be behind a misaligned access; empty when nothing suggests so.
std::string excuseForMisalignment(const ThreadKernel& kernel, std::span<const Bits> arguments) {
  for (size_t i = 0; i < kernel.facts.parameters.size(); ++i) {
    const uint64_t alignment = kernel.facts.parameters[i].alignment;
    if (arguments[i] % alignment != 0) {
      return concat("the kernel was compiled for '", kernel.program.parameters[i].name, "' being a multiple of ",
                    alignment, ", and it is not");
    }
  }
  if (kernel.facts.hasHints) {
    return "check that the promises made with tl.multiple_of, tl.max_contiguous and tl.assume hold";
  }
  return kernel.facts.castsPointers ? "check that every pointer that is made by a cast or loaded is aligned" : "";
}

}  // namespace

SharedMemory::Access Warp::sharedAccess(int lane, int size) const {
  return {static_cast<uint32_t>(in(0)[lane] + instr_->offset) - block_.window(), static_cast<uint32_t>(size), position_,
          static_cast<uint16_t>(firstThread_ + lane)};
}

inline const uint8_t* Warp::readShared(int lane, int size) const {
  SharedMemory::Access access = sharedAccess(lane, size);
  if (!instr_->isRemote) {
    return instr_->flag ? block_.readFromBlock(instr_->index, access) : block_.shared.read(access);
  }
  ThreadBlock& owner = block_.neighbour((access.address + block_.window()) >> thread::kBlockShift);
  access.address += block_.window() - owner.window();
  access.thread = static_cast<uint16_t>(firstThreadIn(owner) + lane);
  return owner.shared.read(access);
}

inline uint8_t* Warp::locateGlobal(Bits address, int size, int alignment, int lane) const {
  uint8_t* place = block_.memory().find(address, size);
  if (place == nullptr || (address & (alignment - 1)) != 0) {
    failGlobal(address, size, alignment, lane);
  }
  return place;
}

void Warp::failGlobal(Bits address, int size, int alignment, int lane) const {
  const std::span<const Bits> arguments = block_.launch().arguments;
  const Memory::Range buffer = block_.memory().rangeAt(address);
  DType element = DType::U8;
  for (size_t i = kernel_.facts.parameters.size(); i-- > 0;) {
    if (buffer.holds(arguments[i], buffer.size > 0 ? 1 : 0)) {
      element = kernel_.facts.parameters[i].pointee;
    }
  }
  const Opcode code = instr_->code;
  const std::string access = concat(
      code == Opcode::Store || code == Opcode::TmaBoxStore ? "store" : (code == Opcode::Atomic ? "atomic" : "load"),
      " in ", block_.name(), ": thread ", firstThread_ + lane, " accesses ", size,
      size == 1 ? " byte at " : " bytes at ", block_.memory().describe(address, element));
  if (block_.memory().find(address, size) == nullptr) {
    fail(DiagnosticKind::Fault, instr_->loc, "out-of-bounds " + access,
         "check the offsets and the mask; the tile interpreter (--device cpu) names the element");
  }
  const std::string excuse = excuseForMisalignment(kernel_, arguments);
  fail(excuse.empty() ? DiagnosticKind::Internal : DiagnosticKind::Fault, instr_->loc,
       concat("misaligned ", access, ", and needs a multiple of ", alignment, " bytes"), excuse);
}

void Warp::load() {
  const AccessSize size(program_, *instr_);
  const LaneMask lanes = guarded();
  Bits* words = stage();
  for (int i = 0; lanes != active_ && i < size.words; ++i) {
    if (const Bits* fallback = in(1 + i)) {
      std::copy_n(fallback, lanes_, words + i * lanes_);
    } else {
      std::fill_n(words + i * lanes_, lanes_, truncateBits(kPoison, 8 * size.word));
    }
  }
  const Bits* addresses = in(0);
  forEachLane(lanes, [&](int lane) {
    const uint8_t* place = instr_->space == Space::Shared
                               ? readShared(lane, size.whole)
                               : locateGlobal(addresses[lane] + instr_->offset, size.whole, size.whole, lane);
    for (int i = 0; i < size.words; ++i, place += size.word) {
      words[i * lanes_ + lane] = readWord(place, size.word);
    }
  });
  if (instr_->memory.isVolatile && lanes != 0) {
    block_.notePoll(addresses[std::countr_zero(lanes)] + instr_->offset);
  }
  commit();
}

void Warp::store() {
  const AccessSize size(program_, *instr_);
  const Bits* addresses = in(0);
  const std::array<const Bits*, 4> words = {in(1), in(2), in(3), in(4)};
  const bool isShared = instr_->space == Space::Shared;
  forEachLane(guarded(), [&](int lane) {
    uint8_t* place = nullptr;
    if (isShared && onlyUsesChannels()) {
      copies_[lane].unfinished.push_back({sharedAccess(lane, size.whole), copies_[lane].committed, {}, true});
      place = copies_[lane].unfinished.back().bytes.data();
    } else {
      place = isShared ? block_.shared.write(sharedAccess(lane, size.whole))
                       : locateGlobal(addresses[lane] + instr_->offset, size.whole, size.whole, lane);
    }
    for (int i = 0; i < size.words; ++i, place += size.word) {
      if (isShared) {
        writeWord(place, size.word, words[i][lane]);
      } else {
        block_.memory().write(place, size.word, words[i][lane]);
      }
    }
  });
}

int Warp::atomicWords() const {
  return instr_->memory.atomic == AtomicOp::CompareExchange ? 1 : instr_->operandCount - 1;
}

void Warp::atomic() {
  const int width = bitWidth(instr_->type);
  const int elements = instr_->flag ? 2 : 1;
  const int size = elements * width / 8;
  const LaneMask lanes = guarded();
  const size_t words = atomicWords();
  const bool compares = instr_->memory.atomic == AtomicOp::CompareExchange;
  Bits* old = stage(words * lanes_);
  std::fill_n(old, words * lanes_, truncateBits(kPoison, 8 * size));
  const bool widensHalves = compares && width == 32 && kernel_.device.target().smallestCompareExchange == 32;
  bool changed = false;
  forEachLane(lanes, [&](int lane) {
    const Bits address = in(0)[lane] + instr_->offset;
    // A half is updated through the word that holds it, and that may end past the buffer. No GPU minds.
    const bool overhangs = widensHalves && block_.memory().find(address, size) == nullptr && in(1)[lane] >> 16 == 0;
    const int present = overhangs ? 2 : size;
    const auto count = static_cast<int>(words);
    uint8_t* place = locateGlobal(address, present * count, size * count, lane);
    for (size_t word = 0; word < words; ++word, place += size) {
      const Bits found = old[(word * lanes_) + lane] = readWord(place, present);
      const Bits value = in(1 + word)[lane];
      Bits updated = 0;
      for (int shift = 0; shift < elements * width; shift += width) {
        const auto part = [&](Bits bits) { return truncateBits(bits >> shift, width); };
        updated |= evaluateAtomic(instr_->memory.atomic, instr_->type, part(found), part(value),
                                  part(compares ? in(2)[lane] : value))
                   << shift;
      }
      changed = block_.memory().write(place, present, updated) || changed;
    }
  });
  if (!changed && lanes != 0) {
    block_.notePoll(in(0)[std::countr_zero(lanes)] + instr_->offset);
  }
  commit();
}

void Warp::startCopy() {
  const int size = instr_->index;
  ensure(size == 4 || size == 8 || size == 16, "an asynchronous copy has 4, 8 or 16 bytes");
  const Bits* sources = in(1);
  const Bits* counts = in(2);
  const LaneMask lanes = guarded();
  const bool byWarp = instr_->flag;
  ensure(!byWarp || lanes == 0 ||
             (lanes == allLanes_ && size != 8 &&
              std::count(in(0), in(0) + lanes_, in(0)[0]) == static_cast<ptrdiff_t>(lanes_)),
         "all lanes of a warp copy 4 or 16 bytes to one shared address");
  forEachLane(lanes, [&](int lane) {
    Copy copy = {sharedAccess(lane, size), copies_[lane].committed, {}};
    copy.access.address += byWarp ? lane * size : 0;
    const Bits count = counts != nullptr ? counts[lane] : size;
    ensure(count <= copy.access.size, "an asynchronous copy reads no more than it writes");
    if (count != 0) {
      const uint8_t* source = locateGlobal(sources[lane] + instr_->sourceOffset, static_cast<int>(count), size, lane);
      std::copy_n(source, count, copy.bytes.begin());
    }
    if (!onlyUsesChannels()) {
      block_.shared.startCopy(copy.access);
    }
    copies_[lane].unfinished.push_back(copy);
  });
  commitCopies(byWarp ? lanes : 0);
}

void Warp::commitCopies(LaneMask lanes) {
  forEachLane(lanes, [&](int lane) { ++copies_[lane].committed; });
}

/// The data lands as late as it may, so that a missing wait shows.
void Warp::waitForCopies() {
  forEachLane(active_, [&](int lane) {
    CopyQueue& queue = copies_[lane];
    ensure(!onlyUsesChannels() || queue.unfinished.empty(), "each copy into a channel arrives at an mbarrier");
    auto copy = queue.unfinished.begin();
    for (; copy != queue.unfinished.end() && copy->group + instr_->index < queue.committed; ++copy) {
      std::copy_n(copy->bytes.begin(), copy->access.size, block_.shared.finishCopy(copy->access));
    }
    queue.unfinished.erase(queue.unfinished.begin(), copy);
  });
}

}  // namespace tk::execute
