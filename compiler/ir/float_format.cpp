#include "compiler/ir/float_format.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "compiler/support/diagnostic.h"

namespace tk {
namespace {

constexpr int kDoubleFraction = kFloat64.fractionBits;
constexpr int kDoubleBias = kFloat64.bias;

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
    case DType::F8E4:
      return kFloat8E4;
    case DType::F8E5:
      return kFloat8E5;
    case DType::F8E4B8:
      return kFloat8E4B8;
    case DType::F8E5B16:
      return kFloat8E5B16;
    case DType::F8E4B15:
      return kFloat8E4B15;
    default:
      internalError("only a float type has a float format");
  }
}

Bits encodeScaled(bool negative, uint64_t magnitude, int exponent, const FloatFormat& format, Rounding rounding) {
  const Bits sign = negative ? format.signBit() : 0;
  const Bits zero = format.specials == FloatFormat::Specials::NanAtMinusZero ? 0 : sign;
  if (magnitude == 0) {
    return zero;
  }
  const int leadingZeros = std::countl_zero(magnitude);
  const uint64_t normalised = magnitude << leadingZeros;
  const int biased = exponent + 63 - leadingZeros + format.bias;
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
    return result == 0 ? zero : sign | result;
  }
  return sign | (roundsAwayFromZero(rounding, negative, true, UINT64_MAX) ? format.overflow() : format.largest());
}

Bits encodeFloat(double value, const FloatFormat& format, Rounding rounding) {
  if (std::isnan(value)) {
    return format.nan();
  }
  const bool negative = std::signbit(value);
  if (std::isinf(value)) {
    return (negative ? format.signBit() : 0) | format.overflow();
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
