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
    Ieee,     ///< The highest exponent holds the infinities and NaNs.
    NanOnly,  ///< There is no infinity, and only all ones is a NaN, as in float8 E4M3. Overflow saturates.
  };

  int exponentBits;
  int fractionBits;
  Specials specials = Specials::Ieee;

  constexpr int bias() const { return (1 << (exponentBits - 1)) - 1; }
  constexpr Bits signBit() const { return Bits{1} << (exponentBits + fractionBits); }
  /// The NaN that arithmetic gives: all ones but the sign, as on NVIDIA GPUs.
  constexpr Bits nan() const { return signBit() - 1; }
  constexpr Bits largest() const { return specials == Specials::Ieee ? nan() - (Bits{1} << fractionBits) : nan() - 1; }
  /// What stands for it where there is none is the largest number.
  constexpr Bits infinity() const { return largest() + (specials == Specials::Ieee ? 1 : 0); }
};

inline constexpr FloatFormat kFloat16 = {5, 10};
inline constexpr FloatFormat kBfloat16 = {8, 7};
inline constexpr FloatFormat kFloat32 = {8, 23};
inline constexpr FloatFormat kFloat64 = {11, 52};

/// `type` is a float type.
const FloatFormat& floatFormat(DType type);

/// Exact, since every format fits in a double. Inline, because with a constant format it is a few instructions.
inline double decodeFloat(Bits value, const FloatFormat& format) {
  const Bits magnitude = value & format.nan();
  const int widening = kFloat64.fractionBits - format.fractionBits;
  const Bits rebias = static_cast<Bits>(kFloat64.bias() - format.bias()) << kFloat64.fractionBits;
  auto result = std::bit_cast<double>((magnitude << widening) + rebias);
  if (magnitude > format.largest()) {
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
