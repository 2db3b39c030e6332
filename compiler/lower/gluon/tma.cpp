// A Gluon kernel's TMA copies. The partition's first warp starts one instruction for each box of the block. In a gather
// or a scatter, each warp starts one for every four rows whose numbers it holds.

#include <algorithm>

#include "compiler/layout/stated_layout.h"
#include "compiler/lower/gluon/gluon.h"
#include "compiler/support/text.h"

namespace tk::lower {
namespace {

using thread::Opcode;

constexpr int32_t kRowsAtOnce = 4;

// The index bits within a box, which must lie as the hardware puts them.
Index boxBits(const tile::Op& op, const tile::Type& block, const SharedLayout& shared, bool picksRows) {
  const int size = byteWidth(block.element);
  tile::Shape box = boxOfBlock(block.shape, size, op.swizzle);
  box[0] = picksRows ? std::min(block.shape[0], 2 * kRowsAtOnce) : box[0];  // A whole pattern of the swizzle.
  box.back() /= op.isFp4Padded ? 2 : 1;
  Basis bits;
  for (int axis = block.rank() - 1; axis >= 0; --axis) {
    Basis along = bitsOf(dimensionBits(block.shape, axis));
    along.resize(log2Floor(box[axis]));
    bits = concatenate(std::move(bits), along);
  }
  bits.insert(bits.begin() + (op.isFp4Padded ? kFp4PaddingBit : 0), op.isFp4Padded ? 1 : 0, 0);
  bool fits = shared.origin == 0 && shared.paddings.empty();
  for (size_t i = 0; i < bits.size(); ++i) {
    fits = fits && (bits[i] == 0 || applyBasis(shared.offsets, bits[i]) * size == swizzleByte(size << i, op.swizzle));
  }
  const Index boxBytes = size << bits.size();
  for (const Index bit : bitsOf(allBits(block.shape) & ~unionOf(bits))) {
    fits = fits && applyBasis(shared.offsets, bit) * size % boxBytes == 0;
  }
  if (!fits) {
    fail(DiagnosticKind::Value, op.loc,
         concat("this shared memory does not lie as the descriptor's blocks do, with a swizzle of ", op.swizzle,
                " bytes"),
         "allocate it with the descriptor's layout, and slice it only at whole swizzle patterns");
  }
  return unionOf(bits) & ~(picksRows ? Index{kRowsAtOnce} * block.shape[1] : 0);
}

class TmaCopy {
 public:
  TmaCopy(Lowering& lowering, const tile::Op& op)
      : lowering_(lowering),
        builder_(lowering.builder),
        op_(op),
        loads_(op.code == tile::Opcode::TmaLoad),
        block_(lowering.function.type(op.operands[1])),
        shared_(lowering.placement.buffers[op.operands[1]]),
        beyondBox_(allBits(block_.shape) & ~boxBits(op, block_, shared_, picksRows(lowering.function, op))),
        base_(accessView(lowering, op.operands[1], {.writes = loads_, .isWaitedFor = true})),
        mbarrier_(loads_ ? accessView(lowering, op.operands.back(), {.isWaitedFor = true}) : Reg::None) {}

  void copyBoxes() const {
    inFirstWarps(lowering_, 1, [&] {
      for (const Index corner : enumerate(bitsOf(beyondBox_))) {
        Regs coordinates;
        for (int axis = block_.rank() - 1; axis >= 0; --axis) {
          coordinates.push_back(coordinate(corner, axis));
        }
        start(base_, corner, std::move(coordinates));
      }
    });
  }

  void copyRows() const {
    const Layout& layout = lowering_.layout(op_.operands[2]);
    const Index row = block_.shape[1];
    if (unionOf(layout.lanes) != 0 || (~unionOf(layout.registers) & (kRowsAtOnce - 1)) != 0) {
      fail(DiagnosticKind::Value, op_.loc,
           "x_offsets needs a layout in which each 4 neighbours lie in all threads of a warp",
           "such as SliceLayout(0, BlockedLayout([1, 4], [32, 1], [1, num_warps], [1, 0]))");
    }
    Basis warps;
    std::ranges::transform(layout.warps, std::back_inserter(warps), [&](Index bit) { return bytesTo(bit * row); });
    const Reg own = builder_.binary(ScalarOp::Add, base_, lowering_.imageOf(lowering_.numberOfWarps(1), warps));
    inWarpsWithout(lowering_, Layout{{}, {}, layout.warps}.copyBits(), [&] {
      for (const Index corner : enumerate(bitsOf(beyondBox_ & ~(unionOf(layout.warps) * row)))) {
        Regs coordinates = {coordinate(corner, 1)};
        for (Index i = 0; i < kRowsAtOnce; ++i) {
          coordinates.push_back(lowering_[op_.operands[2]][layout.registerOf((corner / row) + i)]);
        }
        start(own, corner, std::move(coordinates));
      }
    });
  }

 private:
  // The hardware applies the swizzle.
  Index bytesTo(Index corner) const {
    return swizzleByte(applyBasis(shared_.offsets, corner) * byteWidth(block_.element), op_.swizzle);
  }

  Reg coordinate(Index corner, int axis) const {
    const Index bits = dimensionBits(block_.shape, axis);
    const Bits along = bits == 0 ? 0 : (corner & bits) >> std::countr_zero(bits);
    const Reg at = builder_.binary(ScalarOp::Add, lowering_[op_.operands[2 + axis]][0], along);
    return op_.isFp4Padded && axis + 1 == block_.rank() ? builder_.binary(ScalarOp::Shl, at, Bits{1}) : at;
  }

  void start(Reg base, Index corner, Regs operands) const {
    const auto [address, constant] = builder_.splitOffset(base);
    operands.insert(operands.begin(), address);
    if (loads_) {
      operands.push_back(addressInFirstBlock(lowering_, op_.sharers, mbarrier_));
    }
    if (op_.multicasts) {
      operands.push_back(setOfBlocks(lowering_, op_.copies));
    }
    builder_.emit({.code = loads_ ? Opcode::TmaBoxLoad
                                  : (op_.code == tile::Opcode::TmaStore ? Opcode::TmaBoxStore : Opcode::BoxAtomic),
                   .flag = !loads_ || op_.multicasts,
                   .isRemote = op_.sharers != 0,
                   .memory = op_.memory,
                   .index = op_.tensorMap,
                   .offset = static_cast<int32_t>(constant + bytesTo(corner))},
                  operands);
  }

  Lowering& lowering_;
  thread::Builder& builder_;
  const tile::Op& op_;
  bool loads_;
  const tile::Type& block_;
  const SharedLayout& shared_;
  Index beyondBox_;  // The bits of an index that count instructions.
  Reg base_;
  Reg mbarrier_;
};

}  // namespace

// Every warp closes a group for each store, so that `store_wait` counts alike in all.
void lowerTmaCopy(Lowering& lowering, const tile::Op& op) {
  const TmaCopy copy(lowering, op);
  inFirstBlockOf(lowering, op.code != tile::Opcode::TmaLoad || op.multicasts ? op.copies : 0,
                 [&] { picksRows(lowering.function, op) ? copy.copyRows() : copy.copyBoxes(); });
  if (op.code != tile::Opcode::TmaLoad) {
    lowering.builder.emit({.code = Opcode::TmaBoxCommit});
  }
}

}  // namespace tk::lower
