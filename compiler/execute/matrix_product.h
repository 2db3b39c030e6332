// The arithmetic of a dot, for whole tiles in the interpreter and for matrix instructions in the simulator.
#pragma once

#include <cstddef>
#include <vector>

#include "compiler/ir/dtype.h"

namespace tk::execute {

struct ProductShape {
  size_t m;
  size_t n;
  size_t k;
  DType input;
  DType accumulator;
  bool cutsToTf32;
};

/// Keeps its working storage from one product to the next.
class MatrixProduct {
 public:
  /// out = a * b + c, all row-major. An F16 accumulator is summed in F32 and rounded at the end. `out` may be `c`.
  void run(const ProductShape& shape, Bits* out, const Bits* a, const Bits* b, const Bits* c);

 private:
  std::vector<float> floats_;
  std::vector<double> doubles_;
  std::vector<uint32_t> integers_;
};

}  // namespace tk::execute
