// Dots, on matrix instructions or FMA. K is the outer loop, so each operand is needed only briefly.

#include "compiler/layout/standard_layouts.h"
#include "compiler/lower/lowering.h"

namespace tk::lower {
namespace {

Regs converted(Lowering& lowering, Tile tile, DType to) {
  for (Reg& reg : tile.regs) {
    reg = convertScalar(lowering, reg, tile.type, to);
  }
  return tile.regs;
}

Regs multiplyFragments(Lowering& lowering, const tile::Op& op, DotShape shape, const MatrixInstruction& instruction) {
  const std::vector<Regs> a = fragmentWords(lowering, lowering[op.operands[0]], instruction.a);
  const std::vector<Regs> b = fragmentWords(lowering, lowering[op.operands[1]], instruction.b);
  std::vector<Regs> sums = fragmentWords(
      lowering, converted(lowering, lowering.tileOf(op.operands[2]), instruction.accumulator), instruction.c);
  const Layout& aLayout = lowering.layout(op.operands[0]);
  const Layout& bLayout = lowering.layout(op.operands[1]);
  const Basis& repeats = lowering.layout(op.results[0]).registers;
  const std::vector<Index> corners =
      enumerate({repeats.begin() + static_cast<ptrdiff_t>(instruction.c.elements.size()), repeats.end()});
  const thread::Instr instr{.code = thread::Opcode::Matrix,
                            .index = static_cast<int32_t>(&instruction - lowering.target.matrixInstructions.data())};
  const int32_t blocks = shape.k / instruction.k * instruction.scales.count;
  const DotShape ofScales = {shape.batch, shape.m, shape.n, blocks};
  std::array<Regs, 2> scales;
  for (size_t side = 0; blocks > 0 && side < scales.size(); ++side) {
    scales[side] = scaleWords(lowering, op.operands[3 + side], size_t{1} << instruction.scales.a.elements.size());
  }
  const auto scale = [&](size_t side, Index index) {
    return scales[side]
                 [lowering.layout(op.operands[3 + side]).registerOf(index) >> instruction.scales.a.elements.size()];
  };
  Regs operands;
  const Basis beyondFragment(aLayout.registers.begin() + std::ssize(instruction.a.elements), aLayout.registers.end());
  for (const Index k : enumerate(without(beyondFragment, ~static_cast<Index>(shape.k - 1)))) {
    for (size_t i = 0; i < sums.size(); ++i) {
      operands = a[aLayout.registerOf(shape.aIndex(corners[i], k)) >> instruction.a.elements.size()];
      const Regs& right = b[bLayout.registerOf(shape.bIndex(corners[i], k)) >> instruction.b.elements.size()];
      operands.insert(operands.end(), right.begin(), right.end());
      if (const Index block = k * blocks / shape.k; blocks > 0) {
        operands.push_back(scale(0, ofScales.aIndex(corners[i], block)));
        operands.push_back(scale(1, ofScales.bIndex(corners[i], block)));
      }
      operands.insert(operands.end(), sums[i].begin(), sums[i].end());
      sums[i] = lowering.builder.emit(instr, operands, sums[i].size(), lowering.builder.width(sums[i][0]));
    }
  }
  Regs words;
  for (const Regs& sum : sums) {
    words.insert(words.end(), sum.begin(), sum.end());
  }
  return converted(lowering,
                   {unpackWords(lowering.builder, words, bitWidth(instruction.accumulator)), instruction.accumulator},
                   lowering.element(op.results[0]));
}

Regs multiplyElements(Lowering& lowering, const tile::Op& op, DotShape shape) {
  thread::Builder& builder = lowering.builder;
  const DType result = lowering.element(op.results[0]);
  const DType type = result == DType::F16 ? DType::F32 : result;
  const Regs a = converted(lowering, lowering.tileOf(op.operands[0]), type);
  const Regs b = converted(lowering, lowering.tileOf(op.operands[1]), type);
  Regs sums = converted(lowering, lowering.tileOf(op.operands[2]), type);
  const std::vector<Index> indices = enumerate(lowering.layout(op.results[0]).registers);
  for (int32_t k = 0; k < shape.k; ++k) {
    for (size_t i = 0; i < sums.size(); ++i) {
      const Reg left = a[lowering.layout(op.operands[0]).registerOf(shape.aIndex(indices[i], k))];
      const Reg right = b[lowering.layout(op.operands[1]).registerOf(shape.bIndex(indices[i], k))];
      sums[i] = isFloat(type) ? builder.scalar(ScalarOp::Fma, type, type, {left, right, sums[i]})
                              : builder.binary(ScalarOp::Add, builder.binary(ScalarOp::Mul, left, right), sums[i]);
    }
  }
  return converted(lowering, {sums, type}, result);
}

}  // namespace

std::vector<Regs> fragmentWords(Lowering& lowering, const Regs& regs, const Fragment& fragment) {
  const ptrdiff_t size = ptrdiff_t{1} << fragment.elements.size();
  std::vector<Regs> words;
  for (auto first = regs.begin(); first != regs.end(); first += size) {
    words.push_back(packWords(lowering.builder, Regs(first, first + size)));
  }
  return words;
}

Regs scaleWords(Lowering& lowering, tile::ValueId scales, size_t count) {
  Regs words;
  for (auto first = lowering[scales].begin(); first != lowering[scales].end(); first += static_cast<ptrdiff_t>(count)) {
    const Reg packed = packWords(lowering.builder, Regs(first, first + static_cast<ptrdiff_t>(count)))[0];
    thread::Builder& builder = lowering.builder;
    Reg word = builder.convert(packed, thread::unsignedOfWidth(builder.width(packed)), DType::U32);
    if (lowering.element(scales) == DType::F8E4) {
      // The tensor cores would drop a sign, so such a scale becomes NaN. -0 stays.
      constexpr Bits kMagnitudes = 0x7F7F7F7F;
      const Reg nonZero = builder.binary(ScalarOp::Add, builder.binary(ScalarOp::And, word, kMagnitudes), kMagnitudes);
      const Reg signs = builder.binary(ScalarOp::And, builder.binary(ScalarOp::And, word, nonZero), ~kMagnitudes);
      word = builder.binary(ScalarOp::Or, word,
                            builder.binary(ScalarOp::Mul, builder.binary(ScalarOp::Shr, signs, Bits{7}), Bits{0x7F}));
    }
    words.push_back(word);
  }
  return words;
}

void lowerDot(Lowering& lowering, const tile::Op& op) {
  const DotShape shape =
      DotShape::of(lowering.function.type(op.operands[0]).shape, lowering.function.type(op.operands[1]).shape);
  const MatrixInstruction* instruction = lowering.placement.instructions[op.results[0]];
  if (isInTensorMemory(op)) {
    return lowerTensorDot(lowering, op, shape);
  }
  if (op.dotMode != tile::DotMode::Warp) {
    return lowerWgmmaDot(lowering, op, shape, *instruction);
  }
  lowering[op.results[0]] = instruction != nullptr ? multiplyFragments(lowering, op, shape, *instruction)
                                                   : multiplyElements(lowering, op, shape);
}

}  // namespace tk::lower
