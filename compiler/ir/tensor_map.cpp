#include "compiler/ir/tensor_map.h"

namespace tk {

// runtime-native/tkc/c_launcher.cpp writes the same in C.
TensorMap::Fields TensorMap::fields(std::span<const Bits> arguments) const {
  constexpr Bits kLongestRow = Bits{1} << 20;
  Bits stride = 0;
  for (const Term& term : rowStride) {
    Bits product = term.constant;
    for (const Term::Factor factor : term.factors) {
      product *= static_cast<Bits>(signExtend(arguments[factor.parameter], factor.bits));
    }
    stride += product;
  }
  if (stride == 0 || stride >= kTensorMapReach || stride % kTensorMapAlignment != 0) {
    stride = kTensorMapAlignment;
  }
  return {arguments[base] & ~(kTensorMapAlignment - 1),
          {kTensorMapStep + kLongestRow, static_cast<Bits>(rows), kTensorMapReach / kTensorMapStep},
          {stride, kTensorMapStep},
          {static_cast<uint32_t>(boxBytes), static_cast<uint32_t>(boxRows), 1}};
}

}  // namespace tk
