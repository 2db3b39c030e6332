// Types, bounds, and the spelling of both.
#include <algorithm>
#include <cmath>

#include "compiler/ir/float_format.h"
#include "tests/differential/generator/generator.h"

namespace tk::differential {
namespace {

Value cast(const Value& value, DType type) {
  if (value.type == type) {
    return value;
  }
  // Triton converts 8-bit floats only to and from other floats.
  if ((isFloat8(type) && (!isFloat(value.type) || value.type == DType::F64)) ||
      (isFloat8(value.type) && (!isFloat(type) || type == DType::F64)) || (isFloat8(type) && isFloat8(value.type))) {
    return cast(cast(value, DType::F32), type);
  }
  return {concat(value.text, ".to(", typeText(type), ')'), type, value.shape, value.bound};
}

// A remainder depends on every bit of the value, where clamping would hide most errors.
Value shrink(Generator& g, Value value, double bound) {
  if (value.bound <= bound) {
    return value;
  }
  if (isFloat(value.type)) {
    value = cast(value, DType::I32);
  }
  const auto most =
      static_cast<int64_t>(std::min({bound, capacity(value.type) - 1, g.random.pick({6.0, 12.0, 100.0})}));
  const int64_t modulus = most < 2 ? most + 1 : (most + 1) - (most % 2);
  return {concat('(', value.text, " % ", modulus, ')'), value.type, value.shape, static_cast<double>(modulus - 1)};
}

}  // namespace

DType anyType(Random& random) {
  using enum DType;
  return random.pick({I8, I16, I32, I32, I32, I64, U8, U16, U32, U64, F16, F16, BF16, BF16, F32, F32, F32, F64});
}

DType anyFloat8(Random& random) {
  using enum DType;
  return random.pick({F8E4, F8E5});
}

double capacity(DType type) {
  // Everything fits in int32, through which floats are shrunk.
  const int bits = isFloat(type) ? floatFormat(type).fractionBits + 1 : bitWidth(type) - (isSigned(type) ? 1 : 0);
  return std::ldexp(1, std::min(bits, 30)) - (isFloat(type) ? 0 : 1);
}

Value result(std::string text, DType type, Shape shape, double bound) {
  ensure(!isFloat(type) || bound <= capacity(type), "a generated float is exact");
  return {std::move(text), type, std::move(shape), bound <= capacity(type) ? bound : kAnySize};
}

Value convert(Generator& g, Value value, DType type, double bound) {
  if (isFloat(type) || isFloat(value.type)) {
    bound = std::min(bound, capacity(type));
  }
  if (isFloat8(value.type) && (value.type != type || value.bound > bound)) {
    value = cast(value, g.random.pick({DType::F16, DType::BF16, DType::F32}));
  }
  const bool losesSign = !isFloat(type) && !isSigned(type) && (isFloat(value.type) || isSigned(value.type));
  if (losesSign && std::isinf(bound)) {
    return result(cast(value, type).text, type, value.shape, kAnySize);
  }
  value = shrink(g, value, bound);
  if (losesSign) {
    value.text = concat("tl.abs(", value.text, ')');
  }
  return result(cast(value, type).text, type, value.shape, value.bound);
}

std::string typeText(DType type) { return concat("tl.", longName(type)); }

std::string listText(const std::vector<std::string>& items) { return concat('[', join(items, ", "), ']'); }

std::string shapeText(const Shape& shape) {
  std::vector<std::string> lengths;
  for (const int32_t length : shape) {
    lengths.push_back(concat(length));
  }
  return listText(lengths);
}

std::string along(const std::string& text, size_t axis, size_t rank) {
  std::vector<std::string> slices(rank, "None");
  slices[axis] = ":";
  return rank == 1 ? text : text + listText(slices);
}

}  // namespace tk::differential
