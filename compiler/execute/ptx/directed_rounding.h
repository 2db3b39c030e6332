// The basic float operations, correctly rounded in any direction, without touching the host's rounding mode.
#pragma once

#include "compiler/ir/float_format.h"

namespace tk::execute::ptx {

Bits roundedFma(double a, double b, double c, const FloatFormat& format, Rounding rounding);
Bits roundedQuotient(double a, double b, const FloatFormat& format, Rounding rounding);
Bits roundedSqrt(double a, const FloatFormat& format, Rounding rounding);

}  // namespace tk::execute::ptx
