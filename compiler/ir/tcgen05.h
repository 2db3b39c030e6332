// The forms of Blackwell's tcgen05 instructions.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "compiler/ir/dtype.h"

namespace tk::thread {

/// How a load or a store deals tensor memory out to a warp: so many lanes, of so many bits.
enum class TensorShape : uint8_t { Lanes32x32, Lanes16x32Twice, Lanes16x64, Lanes16x128, Lanes16x256 };

inline constexpr std::array<std::string_view, 5> kTensorShapeNames = {"32x32b", "16x32bx2", "16x64b", "16x128b",
                                                                      "16x256b"};

/// How many words a thread has of the shortest access in each shape.
inline constexpr std::array<size_t, 5> kTensorShapeWords = {1, 1, 1, 2, 4};

/// [rows, k] times [k, columns], where each line of an operand has 32 bytes.
struct TensorProduct {
  int32_t rows = 128;  ///< In each block. 64 take half of each quarter's lanes, but all lanes in a pair of blocks.
  int32_t columns = 0;
  /// With scales, U8 is e2m1: two in a byte, or with one scale for each line, padded to one in a byte.
  DType a = DType::F16;
  DType b = DType::F16;
  DType sums = DType::F32;  ///< Each takes a word.
  int32_t scales = 0;       ///< For each line: 0, 1, 2 or 4.
  DType scale = DType::U8;  ///< A biased exponent, or F8E4.

  bool operator==(const TensorProduct&) const = default;
};

}  // namespace tk::thread
