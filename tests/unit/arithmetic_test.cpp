#include "compiler/ir/arithmetic.h"

#include <doctest/doctest.h>

#include <cmath>
#include <limits>

#include "compiler/ir/float_format.h"

namespace tk {
namespace {

using enum DType;
using enum ScalarOp;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

int64_t integers(ScalarOp op, DType type, int64_t a, int64_t b = 0) {
  const DType result = isComparison(op) ? I1 : type;
  return integerValue(evaluate(op, result, type, truncateBits(a, bitWidth(type)), truncateBits(b, bitWidth(type))),
                      result);
}

double floats(ScalarOp op, DType type, double a, double b = 0, double c = 0) {
  const DType result = isComparison(op) ? I1 : type;
  return toDouble(evaluate(op, result, type, fromDouble(a, type), fromDouble(b, type), fromDouble(c, type)), result);
}

TEST_CASE("integers wrap, truncate and never trap") {
  CHECK(integers(Add, I8, 127, 1) == -128);
  CHECK(integers(Add, I1, 1, 1) == 0);
  CHECK(integers(Div, I32, -7, 2) == -3);
  CHECK(integers(Rem, I32, -7, 2) == -1);
  CHECK(integers(Div, U32, -7, 2) == 0x7FFFFFFC);
  CHECK(integers(Div, I64, INT64_MIN, -1) == INT64_MIN);
  CHECK(integers(Rem, I64, INT64_MIN, -1) == 0);
  CHECK(integers(Rem, I32, 5, 0) == 5);
  CHECK(integers(Abs, I16, -32768) == -32768);
  CHECK(integers(Min, I8, -1, 1) == -1);
  CHECK(integers(Min, U8, -1, 1) == 1);
  CHECK(integers(Gt, I32, -1, 1) == 0);
  CHECK(integers(Ge, U64, -1, 1) == 1);
}

TEST_CASE("a shift by the width or more shifts everything out") {
  CHECK(integers(Shl, I32, 1, 32) == 0);
  CHECK(integers(Shl, I64, 1, -1) == 0);
  CHECK(integers(Shr, I8, -128, 3) == -16);
  CHECK(integers(Shr, I32, -5, 40) == -1);
  CHECK(integers(Shr, U64, -1, 64) == 0);
}

TEST_CASE("the upper half of a product") {
  CHECK(integers(MulHigh, U32, -1, -1) == 0xFFFFFFFE);
  CHECK(integers(MulHigh, I32, -2, 3) == -1);
  for (uint64_t a = 1, b = 7, i = 0; i < 200; ++i, a = a * 0x9E3779B97F4A7C15 + 1, b = b * 0xD1342543DE82EF95 + 3) {
    CHECK(evaluate(MulHigh, U64, U64, a, b) == static_cast<Bits>(static_cast<unsigned __int128>(a) * b >> 64));
    CHECK(evaluate(MulHigh, I64, I64, a, b) ==
          static_cast<Bits>(static_cast<__int128>(static_cast<int64_t>(a)) * static_cast<int64_t>(b) >> 64));
  }
}

TEST_CASE("narrow floats round at every midpoint to even, and beside it to the nearer") {
  for (const DType type : {F16, BF16}) {
    int wrong = 0;
    for (Bits bits = 0; bits < floatFormat(type).largest(); ++bits) {
      const double value = toDouble(bits, type);
      const double middle = (value + toDouble(bits + 1, type)) / 2;
      wrong += fromDouble(value, type) != bits || fromDouble(-value, type) != (bits | 0x8000);
      wrong += fromDouble(middle, type) != bits + (bits & 1);
      wrong += fromDouble(std::nextafter(middle, 0.0), type) != bits;
      wrong += fromDouble(std::nextafter(middle, kInfinity), type) != bits + 1;
    }
    CHECK(wrong == 0);
  }
  CHECK(toDouble(0x3C00, F16) == 1);
  CHECK(toDouble(0x0001, F16) == 0x1p-24);
  CHECK(toDouble(0xC0A0, BF16) == -5);
  CHECK(fromDouble(65519.99, F16) == 0x7BFF);
  CHECK(fromDouble(65520, F16) == 0x7C00);
  CHECK(fromDouble(1e-300, F16) == 0);
  CHECK(evaluate(ConvertTowardZero, F16, F32, fromDouble(1e9, F32)) == 0x7BFF);
  CHECK(evaluate(ConvertTowardZero, BF16, F32, 0xBF80FFFF) == 0xBF80);
}

TEST_CASE("nothing is rounded twice") {
  const Bits justAboveTie = (Bits{1} << 62) + (Bits{1} << 54) + 1;
  CHECK(toDouble(evaluate(Convert, BF16, I64, justAboveTie), BF16) == 0x1p62 + 0x1p55);
  CHECK(toDouble(evaluate(Convert, F32, U64, (Bits{1} << 63) + (Bits{1} << 39) + 1), F32) == 0x1p63 + 0x1p40);
  // The product lies on a tie, and the addend is too small for a double to notice.
  CHECK(floats(Fma, BF16, 1 + 0x1p-4, 1 + 0x1p-4, 0x1p-100) == 1 + 0x1p-3 + 0x1p-7);
  CHECK(floats(Fma, F32, 1 + 0x1p-12, 1 + 0x1p-12, 0x1p-100) == 1 + 0x1p-11 + 0x1p-23);
}

TEST_CASE("a float8 format needs only its description") {
  constexpr FloatFormat kE4M3 = {4, 3, FloatFormat::Specials::NanOnly};
  CHECK(decodeFloat(0x7E, kE4M3) == 448);
  CHECK(std::isnan(decodeFloat(0x7F, kE4M3)));
  CHECK(encodeFloat(-1e6, kE4M3) == 0xFE);
  CHECK(encodeFloat(0x1p-9, kE4M3) == 1);
}

TEST_CASE("floats convert to integers by truncating and saturating") {
  const auto convert = [](double value, DType type) {
    return integerValue(evaluate(Convert, type, F32, fromDouble(value, F32)), type);
  };
  CHECK(convert(-2.9, I32) == -2);
  CHECK(convert(3e9, I32) == INT32_MAX);
  CHECK(convert(-kInfinity, I64) == INT64_MIN);
  CHECK(convert(-1, U32) == 0);
  CHECK(convert(1e30, U64) == -1);
  CHECK(convert(kNan, I32) == 0);
  CHECK(convert(300, I8) == 44);
  CHECK(convert(kNan, I1) == 1);
  CHECK(convert(-0.0, I1) == 0);
  CHECK(evaluate(Convert, I64, I8, 0x80) == static_cast<Bits>(-128));
  CHECK(toDouble(evaluate(Convert, F64, I64, Bits{1} << 63), F64) == -0x1p63);
}

TEST_CASE("NaNs and signed zeros") {
  for (const DType type : {F16, BF16, F32, F64}) {
    CHECK(floats(Min, type, kNan, 2) == 2);
    CHECK(floats(Max, type, 2, kNan) == 2);
    CHECK(std::isnan(floats(MinNan, type, 2, kNan)));
    CHECK(std::isnan(floats(MaxNan, type, kNan, 2)));
    CHECK(std::signbit(floats(Min, type, 0.0, -0.0)));
    CHECK(!std::signbit(floats(Max, type, -0.0, 0.0)));
    CHECK(floats(Ne, type, kNan, kNan) == 1);
    CHECK(floats(Ge, type, kNan, 1) == 0);
    CHECK(floats(Rem, type, -7, 2) == -1);
    CHECK(evaluate(Div, type, type, 0, 0) == floatFormat(type).nan());
  }
}

}  // namespace
}  // namespace tk
