#include "compiler/lower/warp_copy.h"

#include <algorithm>

#include "compiler/layout/warp_copy.h"

namespace tk::lower {

bool WarpCopy::fits(const Layout& layout, const SharedLayout& shared, DType type, int32_t bytes) {
  const auto run = static_cast<Index>(bytes / byteWidth(type)) << layout.lanes.size();
  const auto breaksRun = [&](SharedLayout::Padding gap) { return gap.interval < run; };
  return (bytes == kNarrowWarpCopyBytes || bytes == kVectorBytes) && std::ranges::count(layout.lanes, 0) == 0 &&
         unionOf(shared.offsetsOf(layout.lanes)) < run && std::ranges::none_of(shared.paddings, breaksRun);
}

WarpCopy::WarpCopy(Lowering& lowering, const Layout& layout, const SharedLayout& shared, DType type, int32_t bytes)
    : lowering_(lowering), layout_(layout), type_(type), runs_(shared) {
  const auto vector = static_cast<Index>(bytes / byteWidth(type));
  const Index run = vector << layout.lanes.size();
  for (Index& offset : runs_.offsets) {
    slots_.offsets.push_back(offset % run / vector);
    offset -= offset % run;
  }
  slots_.origin = shared.origin % run / vector;
  runs_.origin -= shared.origin % run;
}

void WarpCopy::adapt(thread::Instr& copy, Regs& operands, Reg base, Index index) const {
  thread::Builder& builder = lowering_.builder;
  const SharedAddresses starts(lowering_, runs_, layout_.threads(), type_, builder.constant(0));
  const auto [start, offset] = starts.at(index);
  // Reading one lane tells the code generator that all agree.
  const Reg uniform = builder.constantValue(start)
                          ? start
                          : builder.pure({.code = thread::Opcode::Shuffle}, 32, std::array{start, builder.constant(0)});
  const auto [address, constant] = builder.splitOffset(builder.binary(ScalarOp::Add, uniform, base));
  operands[0] = address;
  copy.flag = true;
  copy.offset = static_cast<int32_t>(offset + constant);

  // A swizzle sends a lane's vector to another's slot, so that one takes over its source.
  const std::vector<Index> slotOfLane = enumerate(slots_.offsetsOf(layout_.lanes));
  const auto laneOf = [&](Index slot) {
    return static_cast<Index>(std::ranges::find(slotOfLane, slot) - slotOfLane.begin());
  };
  const Basis ownSlots = bitsOf(static_cast<Index>(slotOfLane.size() - 1));
  Basis owners = concatenate(ownSlots, slots_.offsetsOf(layout_.warps));
  std::ranges::transform(owners, owners.begin(), laneOf);
  const Index flip = laneOf(applyBasis(slots_.offsets, index) ^ slots_.origin);
  if (flip == 0 && owners == concatenate(ownSlots, Basis(layout_.warps.size()))) {
    return;
  }
  const Reg owner = builder.binary(ScalarOp::Xor, lowering_.threadPart(owners), flip);
  for (size_t i = 1; i < operands.size(); ++i) {
    operands[i] = shuffle(lowering_, operands[i], thread::ShuffleMode::Index, owner);
  }
}

}  // namespace tk::lower
