// Adding offsets to pointers. Constants stay outermost, where accesses take them as immediates.

#include <algorithm>
#include <array>

#include "compiler/lower/lowering.h"

namespace tk::lower {
namespace {

constexpr int64_t kLargestImmediate = 1 << 23;
constexpr size_t kMostTerms = 8;
constexpr size_t kFewestGathered = 4;

void advance(Lowering& lowering, Regs& pointers, const Regs& offsets, DType offsetType, Bits size) {
  thread::Builder& builder = lowering.builder;
  std::array<Reg, 2> previous = {Reg::None, Reg::None};
  Reg sum = Reg::None;
  for (size_t i = 0; i < pointers.size(); ++i) {
    auto [base, step] = builder.splitOffset(offsets[i]);
    if (bitWidth(offsetType) < 64 && (offsetType != DType::I32 || step < 0 || step > kLargestImmediate)) {
      base = offsets[i];
      step = 0;
    }
    if (previous != std::array{pointers[i], base}) {
      previous = {pointers[i], base};
      sum = builder.binary(ScalarOp::Add, pointers[i],
                           builder.binary(ScalarOp::Mul, convertScalar(lowering, base, offsetType, DType::I64), size));
    }
    pointers[i] = builder.binary(ScalarOp::Add, sum, step * size);
  }
}

// Apart from constants.
size_t countDistinct(Lowering& lowering, Regs regs) {
  std::ranges::for_each(regs, [&](Reg& reg) { reg = lowering.builder.splitOffset(reg).first; });
  std::ranges::sort(regs);
  return std::ranges::unique(regs).begin() - regs.begin();
}

std::vector<tile::ValueId> termsOf(const tile::Function& function, tile::ValueId sum) {
  std::vector<tile::ValueId> terms = {sum};
  for (size_t i = 0; i < terms.size() && terms.size() < kMostTerms;) {
    const tile::Op* add = function.definedBy(terms[i], tile::Opcode::Elementwise);
    if (add != nullptr && add->scalarOp == ScalarOp::Add) {
      terms[i] = add->operands[0];
      terms.push_back(add->operands[1]);
    } else {
      ++i;
    }
  }
  return terms;
}

// In a gather such as `p + (row * 64 + columns)`, a thread's elements share most terms. Those go into the pointer
// first, which leaves each element one multiply-add in place of two 64-bit sums. Returns the term that remains.
tile::ValueId addSharedTerms(Lowering& lowering, Regs& pointers, tile::ValueId offset, Bits size) {
  std::vector<tile::ValueId> terms = termsOf(lowering.function, offset);
  const size_t distinct = terms.size() > 1 ? countDistinct(lowering, lowering[offset]) : 0;
  if (distinct < kFewestGathered || 2 * countDistinct(lowering, pointers) > distinct) {
    return offset;
  }
  const auto own = std::ranges::stable_partition(
      terms, [&](tile::ValueId term) { return 2 * countDistinct(lowering, lowering[term]) <= distinct; });
  if (own.size() != 1 || countDistinct(lowering, lowering[own[0]]) != distinct) {
    return offset;
  }
  Regs shared = lowering[terms[0]];
  for (const tile::ValueId term : std::span(terms).subspan(1, terms.size() - 2)) {
    std::ranges::transform(shared, lowering[term], shared.begin(),
                           [&](Reg a, Reg b) { return lowering.builder.binary(ScalarOp::Add, a, b); });
  }
  advance(lowering, pointers, shared, DType::I64, size);
  return own[0];
}

}  // namespace

void lowerAddPointer(Lowering& lowering, const tile::Op& op) {
  const DType offsetType = lowering.element(op.operands[1]);
  const Bits size = byteWidth(lowering.function.type(op.results[0]).pointee);
  Regs regs = lowering[op.operands[0]];
  const tile::ValueId offset =
      bitWidth(offsetType) == 64 ? addSharedTerms(lowering, regs, op.operands[1], size) : op.operands[1];
  advance(lowering, regs, lowering[offset], offsetType, size);
  lowering[op.results[0]] = std::move(regs);
}

}  // namespace tk::lower
