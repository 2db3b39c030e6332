// Binary floating-point formats narrower than F64, described by data, and correctly rounded conversions to them.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>

#include "compiler/ir/dtype.h"

namespace tk {

enum class Rounding : uint8_t { NearestEven, TowardZero, Down, Up, NearestAway };

struct FloatFormat {
  enum class Specials : uint8_t {
    Ieee,            ///< The highest exponent holds the infinities and NaNs.
    NanOnly,         ///< There is no infinity, and only all ones is a NaN.
    NanAtMinusZero,  ///< There is no infinity, and what would be -0 is the one NaN.
    None,            ///< Every pattern is a number.
  };

  int exponentBits;
  int fractionBits;
  Specials specials = Specials::Ieee;
  int bias = (1 << (exponentBits - 1)) - 1;

  constexpr Bits signBit() const { return Bits{1} << (exponentBits + fractionBits); }
  constexpr Bits magnitudeMask() const { return signBit() - 1; }
  /// The NaN that arithmetic gives: all ones but the sign, as on NVIDIA GPUs, where the format allows it.
  constexpr Bits nan() const { return specials == Specials::NanAtMinusZero ? signBit() : magnitudeMask(); }
  constexpr Bits largest() const {
    return magnitudeMask() -
           (specials == Specials::Ieee ? Bits{1} << fractionBits : Bits{specials == Specials::NanOnly});
  }
  /// What stands for it where there is none is the largest number.
  constexpr Bits infinity() const { return largest() + (specials == Specials::Ieee ? 1 : 0); }
  /// What too large a value becomes, an infinite one included. Conversions to 8 bits saturate.
  constexpr Bits overflow() const { return exponentBits + fractionBits < 8 ? largest() : infinity(); }
};

inline constexpr FloatFormat kFloat16 = {5, 10};
inline constexpr FloatFormat kBfloat16 = {8, 7};
inline constexpr FloatFormat kFloat32 = {8, 23};
inline constexpr FloatFormat kFloat64 = {11, 52};
inline constexpr FloatFormat kFloat8E4 = {4, 3, FloatFormat::Specials::NanOnly};
inline constexpr FloatFormat kFloat8E5 = {5, 2};
inline constexpr FloatFormat kFloat8E4B8 = {4, 3, FloatFormat::Specials::NanAtMinusZero, 8};
inline constexpr FloatFormat kFloat8E5B16 = {5, 2, FloatFormat::Specials::NanAtMinusZero, 16};
inline constexpr FloatFormat kFloat8E4B15 = {4, 3, FloatFormat::Specials::None, 15};

/// `type` is a float type.
const FloatFormat& floatFormat(DType type);

/// Exact, since every format fits in a double. Inline, because with a constant format it is a few instructions.
inline double decodeFloat(Bits value, const FloatFormat& format) {
  const Bits magnitude = value & format.magnitudeMask();
  const int widening = kFloat64.fractionBits - format.fractionBits;
  const Bits rebias = static_cast<Bits>(kFloat64.bias - format.bias) << kFloat64.fractionBits;
  auto result = std::bit_cast<double>((magnitude << widening) + rebias);
  if (format.specials == FloatFormat::Specials::NanAtMinusZero && value == format.nan()) {
    result = std::numeric_limits<double>::quiet_NaN();
  } else if (magnitude > format.largest()) {
    using Limits = std::numeric_limits<double>;
    result = magnitude == format.infinity() ? Limits::infinity() : Limits::quiet_NaN();
  } else if (magnitude >> format.fractionBits == 0 && rebias != 0) {
    // A subnormal was read with a leading one that it lacks, and at half its scale.
    result = 2 * (result - std::bit_cast<double>(rebias));
  }
  const Bits sign = value >> (format.exponentBits + format.fractionBits) << 63;
  return std::bit_cast<double>(std::bit_cast<Bits>(result) | sign);
}

Bits encodeFloat(double value, const FloatFormat& format, Rounding rounding = Rounding::NearestEven);
/// The number `magnitude` * 2^`exponent`, rounded once. It serves integers that a double cannot hold.
Bits encodeScaled(bool negative, uint64_t magnitude, int exponent, const FloatFormat& format, Rounding rounding);

/// The sum rounded to odd: the last bit records whether anything was lost. Rounding that again, in any direction, to a
/// format at least two bits narrower is the same as rounding the exact sum.
double addRoundingToOdd(double a, double b);

/// What a tensor core sees of an F32 input.
constexpr Bits cutToTf32(Bits value) { return value & ~Bits{0x1FFF}; }

}  // namespace tk
