// Telling the kernel's observer what a warp's instructions touch.
#include "compiler/execute/simulator/thread_block.h"
#include "compiler/execute/simulator/warp.h"

namespace tk::execute {

using thread::Opcode;
using thread::Space;

void Warp::observeLanes(Space space, bool writes, int bytes, LaneMask lanes, const Bits* bases, int32_t offset) const {
  std::array<Bits, kMostLanes> addresses = {};
  forEachLane(lanes, [&](int lane) {
    const Bits address = bases[lane] + offset;
    addresses[lane] =
        space == Space::Shared ? static_cast<uint32_t>(address) - block_.window() - SharedMemory::kBase : address;
  });
  kernel_.observer({position_, firstThread_ / kernel_.lanes, space, writes, static_cast<uint32_t>(bytes), lanes,
                    std::span(addresses).first(lanes_)});
}

void Warp::observeDescribed(Space space, bool writes, Bits address, uint32_t bytes) const {
  if (kernel_.observer) {
    address -= space == Space::Shared ? SharedMemory::kBase : 0;
    kernel_.observer({position_, firstThread_ / kernel_.lanes, space, writes, bytes, 1, {&address, 1}, true});
  }
}

void Warp::observe() const {
  constexpr int kMatrixRowBytes = 16;
  const thread::Instr& instr = *instr_;
  switch (instr.code) {
    case Opcode::Load:
    case Opcode::Store:
      return observeLanes(instr.space, instr.code == Opcode::Store, AccessSize(program_, instr).whole, guarded(), in(0),
                          instr.offset);
    case Opcode::Atomic:
      return observeLanes(Space::Global, true, byteWidth(instr.type) * (instr.flag ? 2 : 1) * atomicWords(), guarded(),
                          in(0), instr.offset);
    case Opcode::CopyStart: {
      LaneMask reading = 0;
      forEachLane(guarded(), [&](int lane) { reading |= LaneMask{in(2) == nullptr || in(2)[lane] != 0} << lane; });
      observeLanes(Space::Global, false, instr.index, reading, in(1), instr.sourceOffset);
      std::array<Bits, kMostLanes> targets = {};
      forEachLane(guarded(), [&](int lane) { targets[lane] = in(0)[lane] + (instr.flag ? lane * instr.index : 0); });
      return observeLanes(Space::Shared, true, instr.index, guarded(), targets.data(), instr.offset);
    }
    case Opcode::LoadTransposed:
      return observeLanes(Space::Shared, false, sizeof(uint64_t), allLanes_, in(0), instr.offset);
    case Opcode::LoadMatrix:
    case Opcode::StoreMatrix: {
      const bool writes = instr.code == Opcode::StoreMatrix;
      const int rows = kMatrixRows * (writes ? instr.operandCount - 1 : instr.resultCount);
      return observeLanes(Space::Shared, writes, kMatrixRowBytes, truncateBits(allLanes_, rows), in(0), instr.offset);
    }
    case Opcode::Label:
      return observeLanes(Space::Global, false, 0, 0, nullptr, 0);
    default:
      return;
  }
}

}  // namespace tk::execute
