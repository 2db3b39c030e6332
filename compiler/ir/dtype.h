// Element types, shared by tile IR, thread IR, buffers and launches.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tk {

/// I1 is unsigned and takes one byte in memory. Ptr is a 64-bit global address and computes like U64.
/// The 8-bit floats are only moved, selected, converted and multiplied by dots; float_format.h describes them.
enum class DType : uint8_t {
  I1,
  I8,
  I16,
  I32,
  I64,
  U8,
  U16,
  U32,
  U64,
  F16,
  BF16,
  F32,
  F64,
  F8E4,     ///< PyTorch's float8_e4m3fn.
  F8E5,     ///< PyTorch's float8_e5m2.
  F8E4B8,   ///< PyTorch's float8_e4m3fnuz.
  F8E5B16,  ///< PyTorch's float8_e5m2fnuz.
  F8E4B15,
  Ptr,
};

struct DTypeInfo {
  enum class Kind : uint8_t { Unsigned, Signed, Float, Pointer };

  std::string_view name;      ///< As in a signature: "fp16".
  std::string_view longName;  ///< As in the language: "float16".
  int bits;
  Kind kind;
};

inline constexpr std::array<DTypeInfo, 19> kDTypes = {{
    {"i1", "int1", 1, DTypeInfo::Kind::Unsigned},           {"i8", "int8", 8, DTypeInfo::Kind::Signed},
    {"i16", "int16", 16, DTypeInfo::Kind::Signed},          {"i32", "int32", 32, DTypeInfo::Kind::Signed},
    {"i64", "int64", 64, DTypeInfo::Kind::Signed},          {"u8", "uint8", 8, DTypeInfo::Kind::Unsigned},
    {"u16", "uint16", 16, DTypeInfo::Kind::Unsigned},       {"u32", "uint32", 32, DTypeInfo::Kind::Unsigned},
    {"u64", "uint64", 64, DTypeInfo::Kind::Unsigned},       {"fp16", "float16", 16, DTypeInfo::Kind::Float},
    {"bf16", "bfloat16", 16, DTypeInfo::Kind::Float},       {"fp32", "float32", 32, DTypeInfo::Kind::Float},
    {"fp64", "float64", 64, DTypeInfo::Kind::Float},        {"fp8e4nv", "float8e4nv", 8, DTypeInfo::Kind::Float},
    {"fp8e5", "float8e5", 8, DTypeInfo::Kind::Float},       {"fp8e4b8", "float8e4b8", 8, DTypeInfo::Kind::Float},
    {"fp8e5b16", "float8e5b16", 8, DTypeInfo::Kind::Float}, {"fp8e4b15", "float8e4b15", 8, DTypeInfo::Kind::Float},
    {"ptr", "pointer", 64, DTypeInfo::Kind::Pointer},
}};

constexpr const DTypeInfo& info(DType type) { return kDTypes[static_cast<size_t>(type)]; }
constexpr std::string_view name(DType type) { return info(type).name; }
constexpr std::string_view longName(DType type) { return info(type).longName; }
constexpr int bitWidth(DType type) { return info(type).bits; }
constexpr int byteWidth(DType type) { return (bitWidth(type) + 7) / 8; }
constexpr bool isFloat(DType type) { return info(type).kind == DTypeInfo::Kind::Float; }
constexpr bool isFloat8(DType type) { return isFloat(type) && bitWidth(type) == 8; }
constexpr bool isSigned(DType type) { return info(type).kind == DTypeInfo::Kind::Signed; }
constexpr bool isInteger(DType type) { return isSigned(type) || info(type).kind == DTypeInfo::Kind::Unsigned; }

/// Accepts both the short and the long name.
constexpr std::optional<DType> parseDType(std::string_view text) {
  for (size_t i = 0; i < kDTypes.size(); ++i) {
    if (kDTypes[i].name == text || kDTypes[i].longName == text) {
      return static_cast<DType>(i);
    }
  }
  return std::nullopt;
}

/// One element's bit pattern, zero-extended whatever its type.
using Bits = uint64_t;

constexpr Bits truncateBits(Bits value, int width) { return width >= 64 ? value : value & ((Bits{1} << width) - 1); }
constexpr int64_t signExtend(Bits value, int width) {
  return static_cast<int64_t>(value << (64 - width)) >> (64 - width);
}
/// The value of an integer element. A U64 above the range of int64_t wraps.
constexpr int64_t integerValue(Bits value, DType type) {
  return isSigned(type) ? signExtend(value, bitWidth(type)) : static_cast<int64_t>(value);
}

}  // namespace tk
