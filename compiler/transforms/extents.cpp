#include "compiler/transforms/extents.h"

#include <utility>

#include "compiler/analysis/views.h"

namespace tk {
namespace {

using namespace tile;

constexpr int kDeepest = 48;

}  // namespace

std::optional<Extents::Extent> Extents::of(ValueId value) {
  if (function_.type(value).isScalar() && isAtHand_(value)) {
    return Extent{value};
  }
  const auto [entry, isNew] = known_.try_emplace(value);
  if (isNew && depth_ < kDeepest && function_[value].definition != OpId::None) {
    ++depth_;
    entry->second = derive(value);
    --depth_;
  }
  return entry->second;
}

std::optional<Extents::Extent> Extents::derive(ValueId value) {
  const Op op = function_[function_[value].definition];
  const Type scalar = function_.type(value).withShape({});
  switch (op.code) {
    case Opcode::Constant:
      return Extent{at_.constant(scalar, op.bits)};
    case Opcode::Arange:
      return Extent{at_.constant(scalar, op.bits), function_.type(value).shape[0] - 1};
    case Opcode::ProgramId:
    case Opcode::NumPrograms:
      return Extent{at_.make({.code = op.code, .axis = op.axis}, scalar), 0, op.code == Opcode::ProgramId};
    case Opcode::Elementwise:
      return deriveArithmetic(op, scalar);
    default:
      return rearranges(op) ? of(op.operands[0]) : std::nullopt;
  }
}

std::optional<Extents::Extent> Extents::deriveArithmetic(Op op, const Type& scalar) {
  const std::optional<Bits> scale = constantBits(function_, op.operands.back());
  const Op* places = function_.definedBy(op.operands[0], Opcode::Arange);
  const bool widensPlaces =
      op.scalarOp == ScalarOp::Convert && scalar.element == DType::I64 && places != nullptr && places->bits == 0;
  Extent result;
  int64_t lastSpan = 0;
  for (ValueId& operand : op.operands) {
    const std::optional<Extent> part = of(operand);
    if (!part) {
      return std::nullopt;
    }
    operand = part->first;
    result.span += lastSpan = part->span;
    result.followsProgram = result.followsProgram || part->followsProgram;
  }
  const bool shifts = op.scalarOp == ScalarOp::Add || (op.scalarOp == ScalarOp::Sub && lastSpan == 0);
  if (op.scalarOp == ScalarOp::Mul && scale && *scale <= INT32_MAX) {
    result.span *= static_cast<int64_t>(*scale);
  } else if (result.span > 0 && !shifts && !widensPlaces) {
    return std::nullopt;
  }
  op.results.clear();
  op.isNonNegative = op.isNonNegative && !std::exchange(op.isSignGuessed, false);  // A test cannot rest on a guess.
  result.first = at_.make(std::move(op), scalar);
  return result.span <= INT32_MAX ? std::optional(result) : std::nullopt;
}

ValueId Extents::lastOf(const Extent& extent) {
  return at_.binary(ScalarOp::Add, extent.first, at_.constant(Type(function_.type(extent.first)), extent.span));
}

ValueId Extents::areBelow(const Extent& extent, ValueId bound) {
  const ValueId last = lastOf(extent);
  const ValueId isStraight = at_.binary(ScalarOp::Lt, extent.first, last);
  return at_.binary(ScalarOp::And, isStraight, at_.binary(ScalarOp::Lt, last, bound));
}

ValueId Extents::areNotNegative(ValueId value) {
  const auto [entry, isNew] = signs_.try_emplace(value, ValueId::None);
  const DType type = function_.type(value).element;
  if (isNew && depth_ < kDeepest && (type == DType::I32 || type == DType::I64)) {
    ++depth_;
    entry->second = deriveSign(value);
    --depth_;
  }
  return entry->second;
}

// A span is too short to lead from one sign through the other and back.
ValueId Extents::deriveSign(ValueId value) {
  const Type scalar = function_.type(value).withShape({});
  if (const std::optional<Extent> extent = of(value)) {
    const ValueId ends = at_.binary(ScalarOp::Or, extent->first, lastOf(*extent));
    return at_.binary(ScalarOp::Ge, ends, at_.constant(scalar, 0));
  }
  const OpId id = function_[value].definition;
  const Op op = id != OpId::None ? function_[id] : Op{};
  if (rearranges(op) || (op.code == Opcode::Elementwise && op.scalarOp == ScalarOp::Convert)) {
    const bool narrows = bitWidth(function_.type(op.operands[0]).element) > bitWidth(scalar.element);
    return narrows ? ValueId::None : areNotNegative(op.operands[0]);
  }
  if (op.code != Opcode::Elementwise || (op.scalarOp != ScalarOp::Div && op.scalarOp != ScalarOp::Rem)) {
    return ValueId::None;
  }
  const ValueId dividend = areNotNegative(op.operands[0]);
  const std::optional<Extent> divisor = of(op.operands[1]);
  return dividend == ValueId::None || !divisor || divisor->span > 0
             ? ValueId::None
             : at_.narrowMask(dividend, at_.binary(ScalarOp::Gt, divisor->first, at_.constant(scalar, 0)));
}

}  // namespace tk
