#include "compiler/ir/float_format.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "compiler/support/diagnostic.h"

namespace tk {
namespace {

constexpr int kDoubleFraction = kFloat64.fractionBits;
constexpr int kDoubleBias = kFloat64.bias();

double powerOfTwo(int exponent) {
  return std::bit_cast<double>(static_cast<Bits>(exponent + kDoubleBias) << kDoubleFraction);
}

/// `lost` holds the bits that were dropped, from its top bit down.
bool roundsAwayFromZero(Rounding rounding, bool negative, bool odd, uint64_t lost) {
  constexpr uint64_t kHalf = uint64_t{1} << 63;
  switch (rounding) {
    case Rounding::NearestEven:
      return lost > kHalf - static_cast<uint64_t>(odd);
    case Rounding::NearestAway:
      return lost >= kHalf;
    case Rounding::Down:
      return negative && lost != 0;
    case Rounding::Up:
      return !negative && lost != 0;
    case Rounding::TowardZero:
      break;
  }
  return false;
}

Bits infinityOrLargest(const FloatFormat& format) {
  return format.largest() + (format.specials == FloatFormat::Specials::Ieee ? 1 : 0);
}

}  // namespace

const FloatFormat& floatFormat(DType type) {
  switch (type) {
    case DType::F16:
      return kFloat16;
    case DType::BF16:
      return kBfloat16;
    case DType::F32:
      return kFloat32;
    case DType::F64:
      return kFloat64;
    default:
      internalError("only a float type has a float format");
  }
}

double decodeFloat(Bits value, const FloatFormat& format) {
  if (format.fractionBits == kDoubleFraction) {
    return std::bit_cast<double>(value);
  }
  const Bits magnitude = value & format.nan();
  double result = 0;
  if (magnitude > format.largest()) {
    result = magnitude == infinityOrLargest(format) ? std::numeric_limits<double>::infinity()
                                                    : std::numeric_limits<double>::quiet_NaN();
  } else if (magnitude >> format.fractionBits == 0) {
    result = static_cast<double>(static_cast<int64_t>(magnitude)) * powerOfTwo(1 - format.bias() - format.fractionBits);
  } else {
    const Bits rebias = static_cast<Bits>(kDoubleBias - format.bias()) << kDoubleFraction;
    result = std::bit_cast<double>((magnitude << (kDoubleFraction - format.fractionBits)) + rebias);
  }
  const Bits sign = value >> (format.exponentBits + format.fractionBits) << 63;
  return std::bit_cast<double>(std::bit_cast<Bits>(result) | sign);
}

Bits encodeScaled(bool negative, uint64_t magnitude, int exponent, const FloatFormat& format, Rounding rounding) {
  const Bits sign = negative ? format.signBit() : 0;
  if (magnitude == 0) {
    return sign;
  }
  const int leadingZeros = std::countl_zero(magnitude);
  const uint64_t normalised = magnitude << leadingZeros;
  const int biased = exponent + 63 - leadingZeros + format.bias();
  // A subnormal result keeps fewer bits.
  const int dropped = 63 - format.fractionBits + std::max(0, 1 - biased);
  Bits kept = 0;
  uint64_t lost = dropped == 64 ? normalised : 1;
  if (dropped < 64) {
    kept = normalised >> dropped;
    lost = normalised << (64 - dropped);
  }
  kept += roundsAwayFromZero(rounding, negative, (kept & 1) != 0, lost) ? 1 : 0;
  // The leading one of `kept`, and a carry out of it, add to the exponent field.
  const Bits result =
      kept + (static_cast<Bits>(std::clamp(biased - 1, 0, 1 << format.exponentBits)) << format.fractionBits);
  if (result <= format.largest()) {
    return sign | result;
  }
  return sign |
         (roundsAwayFromZero(rounding, negative, true, UINT64_MAX) ? infinityOrLargest(format) : format.largest());
}

Bits encodeFloat(double value, const FloatFormat& format, Rounding rounding) {
  if (std::isnan(value)) {
    return format.nan();
  }
  const bool negative = std::signbit(value);
  if (std::isinf(value)) {
    return (negative ? format.signBit() : 0) | infinityOrLargest(format);
  }
  const Bits bits = std::bit_cast<Bits>(value) & kFloat64.nan();
  const int biased = static_cast<int>(bits >> kDoubleFraction);
  const Bits magnitude = truncateBits(bits, kDoubleFraction) | (biased != 0 ? Bits{1} << kDoubleFraction : 0);
  return encodeScaled(negative, magnitude, std::max(biased, 1) - kDoubleBias - kDoubleFraction, format, rounding);
}

double addRoundingToOdd(double a, double b) {
  const double sum = a + b;
  // Knuth's two-sum: `error` is exactly what the addition lost.
  const double partOfB = sum - a;
  const double error = (a - (sum - partOfB)) + (b - partOfB);
  const Bits bits = std::bit_cast<Bits>(sum);
  if (error == 0 || (bits & 1) != 0 || !std::isfinite(sum)) {
    return sum;
  }
  return std::bit_cast<double>((error > 0) == (sum > 0) ? bits + 1 : bits - 1);
}

}  // namespace tk
