#include "compiler/lower/shared_operand.h"

#include "compiler/layout/wgmma_layouts.h"

namespace tk::lower {
namespace {

using thread::Opcode;

constexpr Bits kDescribedBytes = 1 << 18;

}  // namespace

SharedOperand::SharedOperand(Lowering& lowering, const tile::Op& dot, int side, const Basis& groupBits,
                             MatrixDescriber describe)
    : builder_(lowering.builder) {
  const tile::Op& view = *lowering.function.definedBy(dot.operands[side], tile::Opcode::SharedView);
  const tile::Type& type = lowering.function.type(dot.operands[side]);
  fastest_ = view.axis;
  const Panels panels(type.shape, fastest_, byteWidth(type.element));
  bytes_ = panels.plain.offsets;
  for (Index& offset : bytes_) {
    offset *= panels.elementBytes;
  }
  // This announces the read again, since the other operand's view may have brought a barrier after this one's.
  Reg address = stageAddress(lowering, view, false);
  if (!groupBits.empty()) {
    const Reg group = lowering.groupNumber();
    address =
        builder_.binary(ScalarOp::Add, address, lowering.imageOf(group, SharedLayout{bytes_}.offsetsOf(groupBits)));
  }
  fields_ = describe(panels.widthBytes, panels.panelBytes, fastest_ == side && bytesOf(type) > panels.panelBytes);
  start_ = inDescriptorUnits(builder_, address);
}

Reg SharedOperand::descriptor(Index corner) const {
  return makeMatrixDescriptor(builder_, start_, fields_ + (applyBasis(bytes_, corner) >> kDescriptorUnitBits));
}

// A block's number within its cluster would spill into the next field.
Reg inDescriptorUnits(thread::Builder& builder, Reg sharedAddress) {
  if (builder.program().clusterBlocks > 1) {
    sharedAddress = builder.binary(ScalarOp::And, sharedAddress, kDescribedBytes - 1);
  }
  return builder.binary(ScalarOp::Shr, sharedAddress, Bits{kDescriptorUnitBits});
}

Reg makeMatrixDescriptor(thread::Builder& builder, Reg start, Bits fields) {
  const Reg low = builder.emit({.code = Opcode::Scalar, .op = ScalarOp::Add},
                               std::array{start, builder.constant(static_cast<uint32_t>(fields))}, 1)[0];
  return builder.emit({.code = Opcode::Pack}, std::array{low, builder.constant(fields >> 32)}, 1, 64)[0];
}

}  // namespace tk::lower
