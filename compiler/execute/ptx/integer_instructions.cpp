// PTX instructions on integers, bits and predicates.
#include <algorithm>
#include <bit>

#include "compiler/execute/ptx/instruction.h"
#include "compiler/ir/arithmetic.h"

namespace tk::execute::ptx {
namespace {

Bits extend(Bits value, DType type) { return static_cast<Bits>(integerValue(value, type)); }
Bits bitAt(Bits value, Bits position) { return (value >> position) & 1; }
bool isLess(Bits a, Bits b, DType type) { return evaluate(ScalarOp::Lt, DType::I1, type, a, b) != 0; }

Bits plain(const Form& form, const Inputs& in) { return evaluate(form.op, form.type, form.type, in.a, in.b); }

Bits saturate(int64_t value, DType type) {
  const int64_t largest = static_cast<int64_t>(truncateBits(~Bits{0}, std::min(bitWidth(type) - isSigned(type), 63)));
  return static_cast<Bits>(std::clamp<int64_t>(value, isSigned(type) ? -largest - 1 : 0, largest));
}

Bits sum(const Form& form, Bits a, Bits b, bool& carry) {
  if (form.has(kSaturate)) {
    return saturate(static_cast<int64_t>(extend(a, form.type) + extend(b, form.type)), form.type);
  }
  const bool carryIn = form.has(kCarryIn) && carry;
  const Bits result = truncateBits(a + b + carryIn, bitWidth(form.type));
  if (form.has(kCarryOut)) {
    carry = carryIn ? result <= a : result < a;
  }
  return result;
}

Bits subtract(const Form& form, const Inputs& in) {
  if (form.has(kSaturate)) {
    return saturate(static_cast<int64_t>(extend(in.a, form.type) - extend(in.b, form.type)), form.type);
  }
  const bool borrow = form.has(kCarryIn) && in.carry;
  if (form.has(kCarryOut)) {
    in.carry = borrow ? in.a <= in.b : in.a < in.b;
  }
  return in.a - in.b - borrow;
}

Bits multiply(const Form& form, const Inputs& in) {
  if (form.has(kWide)) {
    return extend(in.a, form.type) * extend(in.b, form.type);
  }
  return evaluate(form.has(kHigh) ? ScalarOp::MulHigh : ScalarOp::Mul, form.type, form.type, in.a, in.b);
}

Bits multiplyAdd(const Form& form, const Inputs& in) {
  return form.has(kWide) ? multiply(form, in) + in.c : sum(form, multiply(form, in), in.c, in.carry);
}

Bits multiply24(const Form& form, const Inputs& in) {
  const auto low = [&](Bits x) { return isSigned(form.type) ? static_cast<Bits>(signExtend(x, 24)) : x & 0xFFFFFF; };
  return (low(in.a) * low(in.b) >> (form.has(kHigh) ? 16 : 0)) + in.c;
}

Bits dotOfBytes(const Form& form, const Inputs& in) {
  const auto byte = [](Bits word, int index, DType type) {
    return extend(truncateBits(word >> (8 * index), 8), isSigned(type) ? DType::I8 : DType::U8);
  };
  Bits total = in.c;
  for (int i = 0; i < 4; ++i) {
    total += byte(in.a, i, form.type) * byte(in.b, i, form.source);
  }
  return total;
}

Bits findHighestBit(const Form& form, const Inputs& in) {
  const int width = bitWidth(form.type);
  const bool negative = isSigned(form.type) && bitAt(in.a, width - 1) != 0;
  const int length = std::bit_width(negative ? truncateBits(~in.a, width) : in.a);
  return static_cast<Bits>(length != 0 && form.has(kShiftAmount) ? width - length : length - 1);
}

Bits reverseBits(const Form& form, const Inputs& in) {
  Bits result = 0;
  for (int i = 0; i < bitWidth(form.type); ++i) {
    result = result << 1 | bitAt(in.a, i);
  }
  return result;
}

Bits extractField(const Form& form, const Inputs& in) {
  const int start = static_cast<int>(in.b & 0xFF);
  const int length = std::min(static_cast<int>(in.c & 0xFF), bitWidth(form.type));
  const Bits field = truncateBits(evaluate(ScalarOp::Shr, form.type, form.type, in.a, start), length);
  return isSigned(form.type) && length != 0 ? static_cast<Bits>(signExtend(field, length)) : field;
}

Bits insertField(const Form& /*form*/, const Inputs& in) {
  const Bits start = in.c & 0xFF;
  if (start >= 64) {
    return in.b;
  }
  const Bits mask = truncateBits(~Bits{0}, static_cast<int>(in.d & 0xFF)) << start;
  return (in.b & ~mask) | (in.a << start & mask);
}

Bits permuteBytes(const Form& /*form*/, const Inputs& in) {
  Bits result = 0;
  for (int i = 0; i < 4; ++i) {
    const Bits selector = in.c >> (4 * i);
    const Bits byte = (in.b << 32 | in.a) >> (8 * (selector & 7)) & 0xFF;
    result |= ((selector & 8) != 0 ? bitAt(byte, 7) * 0xFF : byte) << (8 * i);
  }
  return result;
}

Bits lookUpLogic(const Form& /*form*/, const Inputs& in) {
  Bits result = 0;
  for (int row = 0; row < 8; ++row) {
    const auto matches = [row](Bits input, int bit) { return (row & bit) != 0 ? input : ~input; };
    result |= bitAt(in.d, row) != 0 ? matches(in.a, 4) & matches(in.b, 2) & matches(in.c, 1) : 0;
  }
  return result;
}

Bits funnelShift(const Form& form, const Inputs& in) {
  const Bits amount = form.has(kClamp) ? std::min<Bits>(in.c, 32) : in.c & 31;
  return (in.b << 32 | in.a) >> (form.has(kLeft) ? 32 - amount : amount);
}

Bits compare(const Form& form, const Inputs& in) {
  const uint8_t order = isLess(in.a, in.b, form.source) ? kLess : kGreater;
  return comparisonResult(form, in.a == in.b ? uint8_t{kEqual} : order, in);
}

Bits convert(const Form& form, const Inputs& in) {
  const Bits value = extend(in.a, form.source);
  if (!form.has(kSaturate) || form.type == form.source) {
    return truncateBits(value, bitWidth(form.type));
  }
  const bool beyondSigned = !isSigned(form.source) && static_cast<int64_t>(value) < 0;
  return saturate(beyondSigned ? INT64_MAX : static_cast<int64_t>(value), form.type);
}

constexpr Compute kMove = [](const Form&, const Inputs& in) { return in.a; };
constexpr Compute kAdd = [](const Form& form, const Inputs& in) { return sum(form, in.a, in.b, in.carry); };

constexpr Definition kDefinitions[] = {
    {"mov", "tt", kMove},
    {"cvta", "tt", kMove},
    {"cvt", "ts", convert},
    {"selp", "tttp", [](const Form&, const Inputs& in) { return in.c != 0 ? in.a : in.b; }},
    {"setp", "pssP", compare},
    {"set", "tssP", [](const Form& form, const Inputs& in) { return truthOfType(form, compare(form, in)); }},
    {"add", "ttt", kAdd},
    {"addc", "ttt", kAdd, ScalarOp::Add, kCarryIn},
    {"sub", "ttt", subtract},
    {"subc", "ttt", subtract, ScalarOp::Sub, kCarryIn},
    {"mul", "wtt", multiply},
    {"mad", "wttw", multiplyAdd},
    {"madc", "tttt", multiplyAdd, ScalarOp::Add, kCarryIn},
    {"mul24", "ttt", multiply24},
    {"mad24", "tttt", multiply24},
    {"dp4a", "uuuu", dotOfBytes},
    {"sad", "tttt",
     [](const Form& form, const Inputs& in) {
       return in.c + (isLess(in.a, in.b, form.type) ? in.b - in.a : in.a - in.b);
     }},
    {"div", "ttt", plain, ScalarOp::Div},
    {"rem", "ttt", plain, ScalarOp::Rem},
    {"abs", "tt", plain, ScalarOp::Abs},
    {"neg", "tt", plain, ScalarOp::Neg},
    {"min", "ttt", plain, ScalarOp::Min},
    {"max", "ttt", plain, ScalarOp::Max},
    {"shl", "ttu", plain, ScalarOp::Shl},
    {"shr", "ttu", plain, ScalarOp::Shr},
    {"shf", "tttu", funnelShift},
    {"and", "ttt", [](const Form&, const Inputs& in) { return in.a & in.b; }},
    {"or", "ttt", [](const Form&, const Inputs& in) { return in.a | in.b; }},
    {"xor", "ttt", [](const Form&, const Inputs& in) { return in.a ^ in.b; }},
    {"not", "tt", [](const Form&, const Inputs& in) { return ~in.a; }},
    {"cnot", "tt", [](const Form&, const Inputs& in) -> Bits { return in.a == 0; }},
    {"lop3", "ttttu", lookUpLogic},
    {"popc", "ut", [](const Form&, const Inputs& in) -> Bits { return std::popcount(in.a); }},
    {"clz", "ut",
     [](const Form& form, const Inputs& in) -> Bits { return bitWidth(form.type) - std::bit_width(in.a); }},
    {"bfind", "ut", findHighestBit},
    {"brev", "tt", reverseBits},
    {"bfe", "ttuu", extractField},
    {"bfi", "tttuu", insertField},
    {"prmt", "tttt", permuteBytes},
};

}  // namespace

Bits comparisonResult(const Form& form, uint8_t outcome, const Inputs& in) {
  Bits holds = (form.test & outcome) != 0 ? 1 : 0;
  if (form.has(kCombines)) {
    holds = evaluate(form.op, DType::I1, DType::I1, holds, in.c);
  }
  return holds;
}

Bits truthOfType(const Form& form, Bits holds) {
  return isFloat(form.type) ? fromDouble(static_cast<double>(holds), form.type) : 0 - holds;
}

const Definition* findIntegerInstruction(std::string_view name) {
  const auto* found = std::find_if(std::begin(kDefinitions), std::end(kDefinitions),
                                   [&](const Definition& definition) { return definition.name == name; });
  return found != std::end(kDefinitions) ? found : nullptr;
}

}  // namespace tk::execute::ptx
