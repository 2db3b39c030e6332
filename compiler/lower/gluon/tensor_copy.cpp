// A Gluon kernel's tcgen05.cp. It reads shared memory as a product reads A, with a line for each lane.

#include <algorithm>

#include "compiler/lower/gluon/described_operand.h"
#include "compiler/lower/gluon/gluon.h"

namespace tk::lower {

void lowerTensorCopy(Lowering& lowering, const tile::Op& op) {
  const tile::ValueId source = op.operands[0];
  const tile::Type& type = lowering.function.type(source);
  const int size = byteWidth(type.element);
  const TensorLayout memory = tensorLayoutOf(lowering, op.operands[1]);
  const bool toEveryQuarter = memory.copies != 0;
  const Basis lines = preimage(memory.places, bitsOf(inLane((kTensorLanes / (toEveryQuarter ? kTensorWarps : 1)) - 1)));
  for (int32_t bytes = toEveryQuarter ? kVectorBytes : kTensorDepthBytes; bytes >= kVectorBytes; bytes /= 2) {
    const Basis depth = preimage(memory.places, bitsOf(bytes - size));
    std::optional<Description> found = std::ranges::count(concatenate(lines, depth), 0) == 0
                                           ? describeOperand(lowering.placement.buffers[source], size, depth, lines)
                                           : std::nullopt;
    if (!found || found->linesAreAdjacent) {
      continue;
    }
    const Bits fields = lowering.target.tensorMemory.generalDescriptor(
        found->widthBytes, static_cast<int32_t>(found->leading), static_cast<int32_t>(found->stride));
    const DescribedOperand operand(lowering, source, std::move(*found), fields, lowering.builder.constant(0));
    return onTensorCores(lowering, op, [&] {
      const Index within = unionOf(lines) | unionOf(depth);
      for (const Index corner : enumerate(without(preimage(memory.places, bitsOf(unionOf(memory.places))), within))) {
        lowering.builder.emit(
            {.code = thread::Opcode::TensorCopy, .flag = toEveryQuarter, .index = bytes},
            std::array{tensorAddressOf(lowering, op.operands[1], corner), operand.descriptor(corner)});
      }
    });
  }
  fail(DiagnosticKind::Value, op.loc, "tcgen05_copy() cannot copy between these two layouts",
       toEveryQuarter ? "the 16 bytes of a lane's scales, 4 from each 32 rows, must lie together in shared memory"
                      : "it fills 16 bytes or more of all 128 lanes, from an NVMMASharedLayout that is not transposed");
}

}  // namespace tk::lower
