// The builder's algebra. Every rule is exact in wrapping arithmetic.

#include <algorithm>

#include <numeric>

#include "compiler/ir/algebra.h"
#include "compiler/ir/arithmetic.h"
#include "compiler/lower/builder.h"

namespace tk::thread {

bool Builder::isResultOf(Reg reg, ScalarOp op) const {
  const Expression& expression = origin(reg).expression;
  return expression.code == Opcode::Scalar && expression.op == op && isInteger(expression.type);
}

Regs Builder::shareConditions(const Regs& predicates) {
  constexpr size_t kMostConditions = 8;
  std::vector<Regs> conditions;
  for (const Reg predicate : predicates) {
    Regs& own = conditions.emplace_back(1, predicate);
    for (size_t i = 0; i < own.size() && own.size() < kMostConditions;) {
      // One from outside the loop costs nothing as it is.
      if (const Origin& from = origin(own[i]); from.expression.code == Opcode::Scalar &&
                                               from.expression.op == ScalarOp::And && from.block == blocks_.back().id) {
        own[i] = from.expression.operands[0];
        own.push_back(from.expression.operands[1]);
      } else {
        ++i;
      }
    }
  }
  const auto isShared = [&](Reg condition) {
    return std::ranges::all_of(conditions, [&](const Regs& own) { return std::ranges::count(own, condition) > 0; });
  };
  Regs shared = conditions[0];
  std::erase_if(shared, [&](Reg condition) { return !isShared(condition); });
  Regs results;
  for (Regs own : conditions) {
    std::erase_if(own, [&](Reg condition) { return std::ranges::count(shared, condition) > 0; });
    own.insert(own.begin(), shared.begin(), shared.end());
    results.push_back(std::accumulate(own.begin() + 1, own.end(), own[0],
                                      [&](Reg all, Reg next) { return binary(ScalarOp::And, all, next); }));
  }
  return results;
}

std::pair<Reg, int64_t> Builder::splitOffset(Reg reg) const {
  if (isResultOf(reg, ScalarOp::Add)) {
    const std::array<Reg, 4>& operands = origin(reg).expression.operands;
    if (const std::optional<Bits> offset = constantValue(operands[1])) {
      return {operands[0], signExtend(*offset, width(reg))};
    }
  }
  return {reg, 0};
}

Reg Builder::fold(ScalarOp op, DType resultType, DType type, const std::array<Reg, 3>& operands) {
  std::array<Bits, 3> values{};
  bool allConstant = !isApproximate(op);
  for (int i = 0; i < arity(op); ++i) {
    allConstant = allConstant && constantValue(operands[i]);
    values[i] = program_[operands[i]].value;
  }
  if (allConstant) {
    return constant(evaluate(op, resultType, type, values[0], values[1], values[2]), bitWidth(resultType));
  }
  if (op == ScalarOp::Select) {
    if (constantValue(operands[0]) || operands[1] == operands[2]) {
      return operands[values[0] != 0 ? 1 : 2];
    }
    return Reg::None;
  }
  if (!isInteger(type) || !isInteger(resultType)) {
    return Reg::None;
  }
  if (op == ScalarOp::Convert) {
    return foldExtension(operands[0], type, resultType);
  }
  if (arity(op) != 2) {
    return Reg::None;
  }
  if (constantValue(operands[1])) {
    return foldWithConstant(op, type, operands[0], values[1]);
  }
  if ((op == ScalarOp::And || op == ScalarOp::Or) && operands[0] == operands[1]) {
    return operands[0];
  }
  if (type == DType::I1 && (op == ScalarOp::And || op == ScalarOp::Or)) {
    return foldFloatOrder(op, operands[0], operands[1]);
  }
  // x ^ (x ^ y), which is how a sort finds each key's partner.
  for (size_t side = 0; op == ScalarOp::Xor && side < 2; ++side) {
    const std::array<Reg, 4>& inner = origin(operands[side]).expression.operands;
    if (isResultOf(operands[side], op) && (inner[0] == operands[1 - side] || inner[1] == operands[1 - side])) {
      return inner[inner[0] == operands[1 - side] ? 1 : 0];
    }
  }
  return op == ScalarOp::Add || op == ScalarOp::Sub ? foldSum(op, operands[0], operands[1]) : Reg::None;
}

// (x + c) + (y + d)  =>  (x + y) + (c + d)
Reg Builder::foldSum(ScalarOp op, Reg left, Reg right) {
  const auto [x, c] = splitOffset(left);
  const auto [y, d] = splitOffset(right);
  if (c == 0 && d == 0) {
    return Reg::None;
  }
  const Bits offset = op == ScalarOp::Add ? static_cast<Bits>(c) + d : static_cast<Bits>(c) - d;
  return binary(ScalarOp::Add, binary(op, x, y), offset);
}

// extend(x + c)  =>  extend(x) + c, where the sum is too small to wrap
Reg Builder::foldExtension(Reg value, DType from, DType to) {
  const auto [base, offset] = splitOffset(value);
  const Bits largest = truncateBits(~Bits{0}, bitWidth(from) - 1);
  if (bitWidth(to) <= bitWidth(from) || offset <= 0 || origin(base).bound + offset > largest) {
    return Reg::None;
  }
  return binary(ScalarOp::Add, convert(base, from, to), static_cast<Bits>(offset));
}

Reg Builder::foldWithConstant(ScalarOp op, DType type, Reg left, Bits right) {
  if (right == rightIdentity(op, type)) {
    return left;
  }
  const int bits = bitWidth(type);
  const Bits bound = origin(left).bound;
  const bool nonNegative = !isSigned(type) || signExtend(bound | right, bits) >= 0;
  const auto [base, offset] = splitOffset(left);
  switch (op) {
    case ScalarOp::Add:
      return offset != 0 ? binary(op, base, offset + right) : Reg::None;
    case ScalarOp::Sub:
      return binary(ScalarOp::Add, left, -right);
    case ScalarOp::Mul:
      if (right == 0) {
        return constant(0, bits);
      }
      return offset != 0 ? binary(ScalarOp::Add, binary(op, base, right), offset * right) : Reg::None;
    case ScalarOp::Shl:
      return offset != 0 && right < static_cast<Bits>(bits) ? binary(ScalarOp::Mul, left, Bits{1} << right) : Reg::None;
    case ScalarOp::Div:
      return nonNegative && std::has_single_bit(right)
                 ? binary(ScalarOp::Shr, left, static_cast<Bits>(std::countr_zero(right)))
                 : Reg::None;
    case ScalarOp::Rem:
      return nonNegative && std::has_single_bit(right) ? binary(ScalarOp::And, left, right - 1) : Reg::None;
    case ScalarOp::And:
      if (right == 0) {
        return constant(0, bits);
      }
      return bound <= right && (right & (right + 1)) == 0 ? left : Reg::None;
    case ScalarOp::Xor:
      if (const Expression inner = origin(left).expression; isResultOf(left, op) && constantValue(inner.operands[1])) {
        return binary(op, inner.operands[0], program_[inner.operands[1]].value ^ right);
      }
      return Reg::None;
    case ScalarOp::Lt:
    case ScalarOp::Ge:
      return nonNegative && (bound < right || right == 0) ? constant((op == ScalarOp::Lt) == (right != 0) ? 1 : 0, 1)
                                                          : Reg::None;
    default:
      return Reg::None;
  }
}

// The result may exceed the type's range; the caller caps it.
Bits Builder::boundOf(ScalarOp op, DType type, Reg left, Reg right) const {
  constexpr Bits kUnknown = ~Bits{0};
  const Bits a = origin(left).bound;
  const Bits b = origin(right).bound;
  if (op == ScalarOp::And) {
    return std::min(a, b);
  }
  if ((a | b) > INT32_MAX || (isSigned(type) && bitWidth(type) < 32)) {
    return kUnknown;
  }
  switch (op) {
    case ScalarOp::Add:
      return a + b;
    case ScalarOp::Mul:
      return a * b;
    case ScalarOp::Or:
    case ScalarOp::Xor:
      return std::bit_ceil((a | b) + 1) - 1;
    case ScalarOp::Shl:
      return b < 32 ? a << b : kUnknown;
    case ScalarOp::Shr:
      return constantValue(right) && b < 32 ? a >> b : a;
    default:
      return kUnknown;
  }
}

}  // namespace tk::thread
