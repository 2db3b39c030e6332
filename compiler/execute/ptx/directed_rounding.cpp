// Each result is computed in integers, with its last bit set if anything below that was lost, and then rounded once.
#include "compiler/execute/ptx/directed_rounding.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tk::execute::ptx {
namespace {

using Wide = unsigned __int128;

/// `magnitude` * 2^`exponent`
struct Exact {
  bool negative;
  Wide magnitude;
  int exponent;
};

/// The magnitude has 53 bits, unless it is zero.
Exact exact(double value) {
  int exponent = 0;
  const double fraction = std::frexp(std::fabs(value), &exponent);
  return {std::signbit(value), static_cast<uint64_t>(fraction * 0x1p53), exponent - 53};
}

Exact scaledUp(const Exact& number, int bits) {
  return {number.negative, number.magnitude << bits, number.exponent - bits};
}

Wide shiftKeepingLoss(Wide value, int bits) {
  const Wide kept = bits < 128 ? value >> bits : 0;
  return kept | (bits < 128 ? kept << bits != value : value != 0);
}

Bits encode(const Exact& number, const FloatFormat& format, Rounding rounding) {
  const int excess = std::bit_width(static_cast<uint64_t>(number.magnitude >> 64));
  return encodeScaled(number.negative, static_cast<uint64_t>(shiftKeepingLoss(number.magnitude, excess)),
                      number.exponent + excess, format, rounding);
}

}  // namespace

Bits roundedFma(double a, double b, double c, const FloatFormat& format, Rounding rounding) {
  if (!std::isfinite(a) || !std::isfinite(b) || !std::isfinite(c)) {
    return encodeFloat(std::fma(a, b, c), format);
  }
  const Exact x = exact(a);
  const Exact y = exact(b);
  // Both terms get their top bit at about 125, with zeros below that make a small shift exact.
  Exact first = scaledUp({x.negative != y.negative, x.magnitude * y.magnitude, x.exponent + y.exponent}, 20);
  Exact second = scaledUp(exact(c), 73);
  if (first.magnitude == 0 || (second.magnitude != 0 && second.exponent > first.exponent)) {
    std::swap(first, second);
  }
  second.magnitude = shiftKeepingLoss(second.magnitude, std::max(first.exponent - second.exponent, 0));
  if (first.negative == second.negative) {
    first.magnitude += second.magnitude;
  } else if (first.magnitude == second.magnitude) {
    first = {rounding == Rounding::Down, 0, 0};
  } else if (first.magnitude > second.magnitude) {
    first.magnitude -= second.magnitude;
  } else {
    first = {second.negative, second.magnitude - first.magnitude, first.exponent};
  }
  return encode(first, format, rounding);
}

Bits roundedQuotient(double a, double b, const FloatFormat& format, Rounding rounding) {
  if (!std::isfinite(a) || !std::isfinite(b) || b == 0) {
    return encodeFloat(a / b, format);
  }
  const Exact x = scaledUp(exact(a), 64);
  const Exact y = exact(b);
  const Wide quotient = x.magnitude / y.magnitude;
  return encode({x.negative != y.negative, quotient | (quotient * y.magnitude != x.magnitude), x.exponent - y.exponent},
                format, rounding);
}

Bits roundedSqrt(double a, const FloatFormat& format, Rounding rounding) {
  if (!std::isfinite(a) || a <= 0) {
    return encodeFloat(std::sqrt(a), format);
  }
  const Exact x = scaledUp(exact(a), 60 + (exact(a).exponent & 1));
  Wide root = 0;
  for (Wide bit = Wide{1} << 57; bit != 0; bit >>= 1) {
    root |= (root | bit) * (root | bit) <= x.magnitude ? bit : 0;
  }
  return encode({false, root | (root * root != x.magnitude), x.exponent / 2}, format, rounding);
}

}  // namespace tk::execute::ptx
