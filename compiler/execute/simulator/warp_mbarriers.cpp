// A warp's mbarriers and copies of boxes.
#include <algorithm>
#include <numeric>

#include "compiler/execute/simulator/thread_block.h"
#include "compiler/execute/simulator/warp.h"
#include "compiler/ir/arithmetic.h"
#include "compiler/support/text.h"

namespace tk::execute {
namespace {

using thread::Opcode;

constexpr uint32_t kChunkBytes = 16;
constexpr uint32_t kBoxAlignment = 128;
constexpr uint32_t kPickedRows = 4;
constexpr Bits kNanPadding = 0x7FF77FF77FF77FF7;

}  // namespace

void Warp::failHere(std::string_view problem, std::string help) const {
  fail(faultKind(program_), instr_->loc, concat("in ", block_.name(), ", ", problem), std::move(help));
}

uint32_t Warp::mbarrierAt(Bits address) const {
  const uint32_t offset = static_cast<uint32_t>(address) - SharedMemory::kBase;
  if (!block_.shared.mbarriers.lacks(offset)) {
    failHere("this mbarrier has not been initialised, or has been invalidated");
  }
  ensure(instr_->isRemote || instr_->code == Opcode::TmaBoxLoad || instr_->code == Opcode::TensorCommit ||
             offset >> thread::kBlockShift == block_.rank(),
         "only some instructions reach another block's mbarrier");
  return offset;
}

uint16_t Warp::firstThreadIn(const ThreadBlock& block) const {
  return static_cast<uint16_t>(firstThread_ + (&block == &block_ ? 0 : (1 + block_.rank()) * program_.threads));
}

LaneMask Warp::destinations(bool multicasts) const {
  return multicasts ? in(instr_->operandCount - 1)[0] : LaneMask{1} << block_.rank();
}

LaneMask Warp::elected() const {
  requireWholeWarp("an instruction that elects a lane");
  return 1;
}

bool Warp::tryWait() {
  requireWholeWarp("a wait for an mbarrier");
  const bool hasCome = block_.shared.mbarriers.tryWait(number(), namedMbarrier(0), static_cast<uint32_t>(in(1)[0]));
  block_.tensor.finishReads(number());
  return hasCome;
}

std::string Warp::describeWait() const {
  const auto [arrivals, bytes] = block_.shared.mbarriers.lacks(namedMbarrier(0)).value_or(std::pair(0, 0));
  return concat("its phase of parity ", in(1)[0], " lacks ", arrivals, arrivals == 1 ? " arrival" : " arrivals",
                " and ", bytes, " bytes");
}

void Warp::arrive(uint32_t mbarrier, int32_t count) {
  Mbarriers& mbarriers = block_.shared.mbarriers;
  if (const int32_t room = mbarriers.lacks(mbarrier).value_or(std::pair(0, 0)).first; count > room) {
    failHere(concat("this arrives ", count, " times at an mbarrier whose phase has room for ", room));
  }
  mbarriers.arrive(number(), mbarrier, count);
}

void Warp::arriveAfterCopies(int lane) {
  const uint32_t mbarrier = namedMbarrier(lane);
  for (const Copy& copy : copies_[lane].unfinished) {
    ensure(copy.isStore == (instr_->code == Opcode::MbarrierArrive), "an arrival suits what filled its stage");
    if (!onlyUsesChannels()) {
      block_.shared.finishCopy(copy.access);
    }
    std::copy_n(copy.bytes.begin(), copy.access.size, block_.shared.fill(copy.access, mbarrier, true));
  }
  copies_[lane].unfinished.clear();
  if (instr_->flag) {
    block_.shared.mbarriers.addArrival(mbarrier);
  }
  arrive(mbarrier, 1);
}

void Warp::mbarrier() {
  Mbarriers& mbarriers = block_.shared.mbarriers;
  const Opcode code = instr_->code;
  forEachLane(
      code == Opcode::MbarrierExpect || (code == Opcode::MbarrierArrive && instr_->flag) ? elected() : guarded(),
      [&](int lane) {
        if (code == Opcode::MbarrierInit) {
          const uint32_t address = sharedAccess(lane, 0).address;
          if (address - SharedMemory::kBase >= static_cast<uint32_t>(program_.sharedBytes)) {
            failHere("this mbarrier lies outside shared memory");
          }
          mbarriers.initialise(address - SharedMemory::kBase + block_.window(), instr_->index);
        } else if (code == Opcode::MbarrierInvalidate) {
          mbarriers.invalidate(namedMbarrier(lane));
        } else if (code == Opcode::MbarrierExpect) {
          mbarriers.expect(namedMbarrier(lane), instr_->index);
          arrive(namedMbarrier(lane), 1);
        } else if (code == Opcode::MbarrierArrive && (!onlyUsesChannels() || copies_[lane].unfinished.empty())) {
          requireWholeWarp("an arrival at an mbarrier");
          arrive(namedMbarrier(lane), instr_->index);
        } else {
          arriveAfterCopies(lane);
        }
      });
}

void Warp::checkBox(const TensorMap::Fields& map, uint32_t first) const {
  const std::span<const Bits> strides = std::span(map.strides).first(map.format.rank - 1);
  const auto isBadStride = [](Bits stride) { return stride % kChunkBytes != 0 || stride >= kTensorMapReach; };
  const auto isBadLength = [](Bits length) { return length == 0 || length > UINT32_MAX; };
  if (map.address % kChunkBytes != 0 || std::ranges::any_of(strides, isBadStride) ||
      std::ranges::any_of(std::span(map.lengths).first(map.format.rank), isBadLength)) {
    failHere("TMA needs a tensor with positive lengths, whose base and outer strides are multiples of 16 bytes");
  }
  if (first % kBoxAlignment != 0) {
    failHere(concat("TMA needs shared memory that is aligned to ", kBoxAlignment, " bytes"));
  }
  if (in(1)[0] * byteWidth(map.format.element) % kChunkBytes != 0) {
    failHere(concat("TMA needs a last coordinate that is a multiple of 16 bytes, not ", signExtend(in(1)[0], 32),
                    " elements"));
  }
  const auto isOdd = [](Bits bytes) { return bytes / kChunkBytes % 2 != 0; };
  if (map.format.isFp4Padded && (isOdd(map.address) || std::ranges::any_of(strides, isOdd) ||
                                 (map.lengths[0] | in(1)[0]) % map.format.box[0] != 0)) {
    failHere(
        "for an fp4_padded layout, TMA needs a base and strides that are multiples of 32 bytes, and a last length and "
        "coordinate that are multiples of 64");
  }
  for (size_t i = 0; instr_->code == Opcode::TmaBoxStore && picksRows(map.format) && i <= kPickedRows; ++i) {
    if (signExtend(in(1 + i)[0], 32) < 0) {
      failHere(concat("a TMA scatter takes no negative offset, such as ", signExtend(in(1 + i)[0], 32)));
    }
  }
}

bool Warp::picksRows(const TensorMap::Format& format) const {
  return instr_->operandCount > format.rank + (instr_->code == Opcode::TmaBoxLoad ? 2 + (instr_->flag ? 1 : 0) : 1);
}

std::pair<Bits, uint32_t> Warp::locateInBox(const TensorMap::Fields& map, uint32_t offset) const {
  const auto size = static_cast<uint32_t>(byteWidth(map.format.element));
  Bits address = map.address;
  const int halved = map.format.isFp4Padded ? 1 : 0;
  Bits bytes = kChunkBytes >> halved;
  offset /= size;
  for (uint32_t axis = 0; axis < map.format.rank; offset /= map.format.box[axis++]) {
    const auto at =
        static_cast<Bits>(signExtend(in(1 + axis + (axis == 1 && picksRows(map.format) ? offset : 0))[0], 32) +
                          (offset % map.format.box[axis]));
    bytes = at >= map.lengths[axis] ? 0 : std::min(bytes, axis == 0 ? (map.lengths[0] - at) * size : bytes);
    address += axis == 0 ? at * size >> halved : at * map.strides[axis - 1];
  }
  ensure(program_.isExplicit || bytes == kChunkBytes, "a box lies within its tensor map");
  return {address, static_cast<uint32_t>(bytes)};
}

// A multicast counts its bytes at the same offset in each block. With `isRemote`, that is the block of each pair that
// the mbarrier's is of its own.
void Warp::copyBox() {
  if (instr_->code != Opcode::TmaBoxLoad) {
    return copyBoxOf(block_, 0);
  }
  const auto named = static_cast<uint32_t>(in(instr_->operandCount - (instr_->flag ? 2 : 1))[0]);
  const uint32_t pairBit = instr_->isRemote ? 1U << thread::kBlockShift : 0;
  ensure((((named ^ block_.window()) & ~pairBit) >> thread::kBlockShift) == 0,
         "a box's mbarrier is its block's or its pair's");
  forEachLane(destinations(instr_->flag), [&](int number) {
    ThreadBlock& block = instr_->flag ? block_.neighbour(number) : block_;
    block.tensor.finishReads(numberIn(block));
    copyBoxOf(block, mbarrierAt(named ^ ((block_.window() ^ block.window()) & ~pairBit)));
  });
}

// The box's rows follow one another in shared memory. Bits 7 and up of each address then flip bits 4 and up.
void Warp::copyBoxOf(ThreadBlock& block, uint32_t mbarrier) {
  const TensorMap::Fields& map = kernel_.tensorMaps.at(instr_->index);
  const TensorMap::Format& format = map.format;
  const int lane = std::countr_zero(elected());
  SharedMemory::Access access = sharedAccess(lane, kChunkBytes);
  access.thread = firstThreadIn(block);
  access.forOthers = true;
  const uint32_t first = access.address;
  checkBox(map, first);
  const uint32_t bytes =
      std::reduce(format.box.begin(), format.box.begin() + format.rank,
                  (picksRows(format) ? kPickedRows : 1) * byteWidth(format.element), std::multiplies());
  const bool loads = instr_->code == Opcode::TmaBoxLoad;
  const uint32_t flipped = std::max<uint32_t>(format.swizzleBytes, kChunkBytes) - kChunkBytes;
  for (uint32_t done = 0; done < bytes; done += kChunkBytes) {
    const auto [address, within] = locateInBox(map, done);
    // An H100 writes the whole of a chunk in which a row ends.
    const uint32_t inside = loads || within == 0 ? within : kChunkBytes;
    uint8_t* global = inside > 0 ? block_.memory().find(address, inside) : nullptr;
    if (inside > 0 && global == nullptr) {
      failGlobal(address, static_cast<int>(inside), kChunkBytes, lane);
    }
    access.address = (first + done) ^ ((first + done) >> 3 & flipped);
    if (inside > 0) {
      observeDescribed(thread::Space::Global, !loads, address, inside);
    }
    observeDescribed(thread::Space::Shared, loads, access.address, kChunkBytes);
    if (!loads) {
      boxStores_.push_back({access, block_.shared.startGroupRead(access), global, inside, boxGroups_});
      continue;
    }
    uint8_t* target = block.shared.fill(access, mbarrier, false);
    for (uint32_t byte = 0; inside < kChunkBytes && byte < kChunkBytes; byte += sizeof(Bits)) {
      writeWord(target + byte, sizeof(Bits), format.padsWithNan ? kNanPadding : 0);
    }
    std::copy_n(global, inside, target);
  }
  block_.charge(bytes / kChunkBytes);
  if (loads) {
    block_.shared.mbarriers.expect(mbarrier, -int64_t{format.isFp4Padded ? bytes / 2 : bytes});
  } else if (!instr_->flag) {
    ++boxGroups_;
  }
}

void Warp::finishBoxStore(const TmaBoxStore& store) {
  const thread::Instr& instr = program_.code[store.access.position];
  const DType type = kernel_.tensorMaps[instr.index].format.element;
  const bool combines = instr.code == Opcode::BoxAtomic;
  const int size = combines || store.bytes < kChunkBytes ? byteWidth(type) : static_cast<int>(sizeof(Bits));
  for (uint32_t byte = 0; byte < store.bytes; byte += size) {
    const Bits value = readWord(store.source + byte, size);
    uint8_t* target = store.target + byte;
    block_.memory().write(
        target, size, combines ? evaluateAtomic(instr.memory.atomic, type, readWord(target, size), value, 0) : value);
  }
  block_.shared.finishGroupRead(store.access);
}

/// The data lands as late as it may, so that a missing wait shows.
void Warp::waitForBoxes() {
  requireWholeWarp("a wait for boxes");
  auto store = boxStores_.begin();
  for (; store != boxStores_.end() && store->group + instr_->index < boxGroups_; ++store) {
    finishBoxStore(*store);
  }
  boxStores_.erase(boxStores_.begin(), store);
}

}  // namespace tk::execute
