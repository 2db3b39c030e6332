// What the statements that make dots share.
#pragma once

#include "tests/differential/generator/generator.h"

namespace tk::differential {

inline constexpr double kInputBound = 3;
inline constexpr double kCarriedBound = 4;  // What else an iteration may add to the accumulator.

struct Product {
  DType input;
  DType accumulator;
  std::string options;

  bool isSlow() const { return input == DType::F64 || options.find("ieee") != std::string::npos; }
  std::string text(const Value& a, const Value& b, const std::string& sum = "") const {
    return concat("tl.dot(", a.text, ", ", b.text, sum.empty() ? "" : ", ", sum, options, ')');
  }
};

/// `terms` products will be summed.
Product anyProduct(Generator& g, int64_t terms);
inline double sumBound(int64_t terms) { return static_cast<double>(terms) * kInputBound * kInputBound; }

}  // namespace tk::differential
