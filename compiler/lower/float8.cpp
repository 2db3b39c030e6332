// Conversions of 8-bit floats: two at a time where the target has instructions, and otherwise on the bits of an F32.

#include <algorithm>

#include "compiler/ir/arithmetic.h"
#include "compiler/ir/float_format.h"
#include "compiler/lower/lowering.h"

namespace tk::lower {
namespace {

using thread::Builder;
using Specials = FloatFormat::Specials;

Bits powerOfTwo(int exponent) { return static_cast<Bits>(exponent + kFloat32.bias) << kFloat32.fractionBits; }

// The fields move to their places in an F32. That reads them with the wrong bias, which one product mends, for
// subnormals too.
Reg decode(Builder& builder, Reg byte, const FloatFormat& format) {
  const Reg word = builder.convert(byte, DType::U8, DType::U32);
  const Reg magnitude = builder.binary(ScalarOp::And, word, format.magnitudeMask());
  const Reg sign = builder.binary(ScalarOp::Shl, builder.binary(ScalarOp::And, word, format.signBit()), Bits{24});
  const Reg fields = builder.binary(ScalarOp::Shl, magnitude, static_cast<Bits>(23 - format.fractionBits));
  const Reg value = builder.binary(ScalarOp::Mul, DType::F32, builder.binary(ScalarOp::Or, sign, fields),
                                   builder.constant(powerOfTwo(kFloat32.bias - format.bias)));
  if (format.specials == Specials::None) {
    return value;
  }
  const Reg isNan = builder.binary(ScalarOp::Eq, format.specials == Specials::NanOnly ? magnitude : word, format.nan());
  return builder.select(isNan, builder.constant(kFloat32.nan()), value);
}

Reg encodeNormal(Builder& builder, Reg magnitude, const FloatFormat& format, bool towardZero) {
  const auto dropped = static_cast<Bits>(23 - format.fractionBits);
  Reg fields = builder.binary(ScalarOp::Sub, magnitude, powerOfTwo(-format.bias));
  if (!towardZero) {
    const Reg odd = builder.binary(ScalarOp::And, builder.binary(ScalarOp::Shr, magnitude, dropped), Bits{1});
    fields = builder.binary(ScalarOp::Add, builder.binary(ScalarOp::Add, fields, odd), (Bits{1} << (dropped - 1)) - 1);
  }
  return builder.binary(ScalarOp::Shr, fields, dropped);
}

// A subnormal is a count of the smallest one.
Reg encodeSubnormal(Builder& builder, Reg magnitude, const FloatFormat& format, bool towardZero) {
  const int smallest = 1 - format.bias - format.fractionBits;
  if (towardZero) {
    const Reg count = builder.binary(ScalarOp::Mul, DType::F32, magnitude, builder.constant(powerOfTwo(-smallest)));
    return builder.convert(count, DType::F32, DType::U32);
  }
  // The sum's last bit is worth the smallest subnormal, so adding does the rounding.
  const Reg anchor = builder.constant(powerOfTwo(smallest + kFloat32.fractionBits));
  return builder.binary(ScalarOp::And, builder.binary(ScalarOp::Add, DType::F32, magnitude, anchor), Bits{0xFF});
}

Reg encode(Builder& builder, Reg value, const FloatFormat& format, bool towardZero) {
  const Reg size = builder.binary(ScalarOp::And, value, kFloat32.magnitudeMask());
  const Reg clamped =
      builder.binary(ScalarOp::Min, size, fromDouble(decodeFloat(format.largest(), format), DType::F32));
  const Reg isSubnormal = builder.binary(ScalarOp::Lt, clamped, powerOfTwo(1 - format.bias));
  const Reg subnormal = encodeSubnormal(builder, clamped, format, towardZero);
  const Reg magnitude = builder.select(isSubnormal, subnormal, encodeNormal(builder, clamped, format, towardZero));
  const Reg sign = builder.binary(ScalarOp::And, builder.binary(ScalarOp::Shr, value, Bits{24}), format.signBit());
  Reg word = builder.binary(ScalarOp::Or, magnitude, sign);
  if (format.specials == Specials::NanAtMinusZero) {
    word = builder.select(builder.binary(ScalarOp::Eq, magnitude, Bits{0}), magnitude, word);
  }
  const Reg isNan = builder.binary(ScalarOp::Gt, size, kFloat32.infinity());
  return builder.convert(builder.select(isNan, builder.constant(format.nan()), word), DType::U32, DType::U8);
}

bool isNative(const Lowering& lowering, ScalarOp op, DType type) {
  return op == ScalarOp::Convert &&
         lowering.target.backend->scalarSupport(lowering.target, op, type).way == ScalarSupport::Way::Packed;
}

Regs narrowPair(Lowering& lowering, ScalarOp op, Regs pair, DType from, DType to) {
  Builder& builder = lowering.builder;
  for (Reg& value : pair) {
    value = convertScalar(lowering, value, from, DType::F32);
    value = isNative(lowering, op, to) ? value : encode(builder, value, floatFormat(to), op != ScalarOp::Convert);
  }
  if (!isNative(lowering, op, to)) {
    return pair;
  }
  const thread::Instr both{
      .code = thread::Opcode::Scalar, .op = op, .type = DType::F32, .resultType = to, .flag = true};
  return builder.unpack(builder.pure(both, 16, pair), 8);
}

Regs widenPair(Lowering& lowering, Regs pair, DType from, DType to) {
  Builder& builder = lowering.builder;
  DType reached = DType::F16;
  if (isNative(lowering, ScalarOp::Convert, from)) {
    const thread::Instr both{
        .code = thread::Opcode::Scalar, .op = ScalarOp::Convert, .type = from, .resultType = reached, .flag = true};
    pair = builder.unpack(builder.pure(both, 32, std::array{builder.pack(pair)}), 16);
  } else if (from == DType::F8E5) {
    // It is the upper half of an F16.
    const Reg zero = builder.constant(0, 8);
    pair = builder.unpack(builder.pack(std::array{zero, pair[0], zero, pair[1]}), 16);
  } else {
    reached = DType::F32;
    pair = {decode(builder, pair[0], floatFormat(from)), decode(builder, pair[1], floatFormat(from))};
  }
  return {convertScalar(lowering, pair[0], reached, to), convertScalar(lowering, pair[1], reached, to)};
}

}  // namespace

Regs convertFloat8(Lowering& lowering, ScalarOp op, const Regs& values, DType from, DType to) {
  Regs results;
  for (size_t first = 0; first < values.size(); first += 2) {
    const Regs pair = {values[first], values[std::min(first + 1, values.size() - 1)]};
    const Regs converted =
        isFloat8(to) ? narrowPair(lowering, op, pair, from, to) : widenPair(lowering, pair, from, to);
    results.insert(results.end(), converted.begin(), converted.end());
  }
  results.resize(values.size());
  return results;
}

}  // namespace tk::lower
