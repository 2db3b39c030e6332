#include "compiler/lower/division.h"

namespace tk::lower {
namespace {

using thread::Reg;
using Wide = unsigned __int128;

// `isSmall` says that the dividend's top bit is clear.
Reg quotient(thread::Builder& builder, DType type, Reg dividend, Bits divisor, bool isSmall) {
  const int width = bitWidth(type);
  const auto bits = static_cast<int>(std::bit_width(divisor - 1));
  const auto apply = [&](ScalarOp op, Reg left, Bits right) {
    return builder.binary(op, type, left, builder.constant(right, width));
  };
  if (std::has_single_bit(divisor)) {
    if (isSmall || !isSigned(type)) {
      return builder.binary(ScalarOp::Shr, dividend, static_cast<Bits>(bits));
    }
    const Reg bias = builder.binary(ScalarOp::And, apply(ScalarOp::Shr, dividend, width - 1), divisor - 1);
    return apply(ScalarOp::Shr, builder.binary(ScalarOp::Add, dividend, bias), bits);
  }
  const auto reciprocal = static_cast<Bits>((Wide{1} << (width - 1 + bits)) / divisor) + 1;
  if (isSmall) {
    return builder.binary(ScalarOp::Shr, builder.binary(ScalarOp::MulHigh, dividend, reciprocal),
                          static_cast<Bits>(bits - 1));
  }
  if (isSigned(type)) {
    // Read as signed, the reciprocal is too small by 2^width, which adding the dividend makes up for.
    const Reg high = builder.binary(ScalarOp::Add, apply(ScalarOp::MulHigh, dividend, reciprocal), dividend);
    return builder.binary(ScalarOp::Sub, apply(ScalarOp::Shr, high, bits - 1),
                          apply(ScalarOp::Shr, dividend, width - 1));
  }
  // This needs one more bit than the type has. The top one is added in halves.
  const auto low = static_cast<Bits>((((Wide{1} << bits) - divisor) << width) / divisor) + 1;
  const Reg high = apply(ScalarOp::MulHigh, dividend, low);
  const Reg half = apply(ScalarOp::Shr, builder.binary(ScalarOp::Sub, dividend, high), 1);
  return apply(ScalarOp::Shr, builder.binary(ScalarOp::Add, half, high), bits - 1);
}

}  // namespace

Reg divideByConstant(thread::Builder& builder, ScalarOp op, DType type, Reg dividend, Bits divisor,
                     bool isNonNegative) {
  const bool isSmall = isNonNegative || builder.hasClearSign(dividend);
  if (op == ScalarOp::Rem && std::has_single_bit(divisor) && (isSmall || !isSigned(type))) {
    return builder.binary(ScalarOp::And, dividend, divisor - 1);
  }
  const Reg whole = quotient(builder, type, dividend, divisor, isSmall);
  return op == ScalarOp::Div ? whole
                             : builder.binary(ScalarOp::Sub, dividend, builder.binary(ScalarOp::Mul, whole, divisor));
}

// The quotient is the top word of 2 * dividend * reciprocal. That product is too large by less than 2^32, and one more
// in the dividend would add at least as much.
Reg divideByReciprocal(thread::Builder& builder, ScalarOp op, Reg dividend, Reg divisor, Reg reciprocal) {
  const auto widened = [&](Reg word) { return builder.convert(word, DType::U32, DType::U64); };
  const thread::Regs words = builder.unpack(reciprocal, 32);
  const Reg doubled = builder.binary(ScalarOp::Shl, dividend, Bits{1});
  const Reg carry = widened(builder.binary(ScalarOp::MulHigh, doubled, words[0]));
  const Reg product = builder.binary(ScalarOp::Mul, widened(doubled), widened(words[1]));
  const Reg size = builder.unpack(builder.binary(ScalarOp::Add, product, carry), 32)[1];
  const Reg sign =
      builder.binary(ScalarOp::Or, builder.binary(ScalarOp::Shr, DType::I32, divisor, builder.constant(31)), Bits{1});
  if (op == ScalarOp::Div) {
    return builder.binary(ScalarOp::Mul, size, sign);
  }
  return builder.binary(ScalarOp::Sub, dividend,
                        builder.binary(ScalarOp::Mul, size, builder.binary(ScalarOp::Mul, divisor, sign)));
}

// The reciprocal is too small by at most 1, and so the first quotient is too.
Reg divideByShared(thread::Builder& builder, ScalarOp op, DType type, Reg dividend, Reg divisor, bool isNonNegative) {
  const auto signOf = [&](Reg value, bool isClear) {
    return isClear || !isSigned(type) || builder.hasClearSign(value)
               ? builder.constant(0)
               : builder.binary(ScalarOp::Shr, DType::I32, value, builder.constant(31));
  };
  const auto withSign = [&](Reg value, Reg sign) {
    return builder.binary(ScalarOp::Sub, builder.binary(ScalarOp::Xor, value, sign), sign);
  };
  const Reg upperSign = signOf(dividend, isNonNegative);
  const Reg lowerSign = signOf(divisor, false);
  const Reg upper = withSign(dividend, upperSign);
  const Reg lower = withSign(divisor, lowerSign);
  const Reg reciprocal = builder.binary(ScalarOp::Div, builder.constant(UINT32_MAX), lower);
  const Reg first = builder.binary(ScalarOp::MulHigh, upper, reciprocal);
  const Reg left = builder.binary(ScalarOp::Sub, upper, builder.binary(ScalarOp::Mul, first, lower));
  const Reg isShort = builder.binary(ScalarOp::Ge, left, lower);
  if (op == ScalarOp::Rem) {
    return withSign(builder.select(isShort, builder.binary(ScalarOp::Sub, left, lower), left), upperSign);
  }
  const Reg size = builder.select(isShort, builder.binary(ScalarOp::Add, first, Bits{1}), first);
  return withSign(size, builder.binary(ScalarOp::Xor, upperSign, lowerSign));
}

}  // namespace tk::lower
