// Transcendental functions that give the same bits on every host, for Python's `math` and `**` at compile time. They
// work with about 100 bits and round once, so they agree with a good libm nearly always.
#pragma once

namespace tk::py::portable {

double exp(double x);
double expm1(double x);
double log(double x);
double log1p(double x);
/// Exact where the answer is an integer.
double logBase(double x, double base);
/// As C's `pow`.
double pow(double base, double exponent);
double tanh(double x);
/// These three lose accuracy beyond about 1e15.
double sin(double x);
double cos(double x);
double tan(double x);
double atan(double x);

}  // namespace tk::py::portable
