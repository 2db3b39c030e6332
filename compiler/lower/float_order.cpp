// Two floats stand in one of six ways: less, equal, greater, or with either or both a NaN. So any logic on their
// comparisons is a set of those, and most sets take one comparison and a test for NaN:
//
//   a > b  |  a == b  |  (a != a & b == b)  |  (a != a & b != b)      =>      a >= b  |  a != a
//
// Maxima with indices are written like that, and their time is that of these instructions. Beside a constant, as in
// Inductor's clamps, the test for NaN goes too.

#include <algorithm>
#include <cmath>

#include "compiler/ir/float_format.h"
#include "compiler/lower/builder.h"

namespace tk::thread {
namespace {

enum Way : uint8_t { Less = 1, Equal = 2, Greater = 4, FirstNan = 8, SecondNan = 16, BothNan = 32 };
constexpr uint8_t kAnyWay = 63;
constexpr size_t kMostSteps = 8;

// In the order of ScalarOp, from Eq.
constexpr std::array<uint8_t, 6> kWays = {Equal, kAnyWay ^ Equal, Less, Less | Equal, Greater, Greater | Equal};

uint8_t waysOf(ScalarOp comparison) {
  return kWays[static_cast<size_t>(comparison) - static_cast<size_t>(ScalarOp::Eq)];
}
uint8_t nanWays(size_t side) { return BothNan | (side == 0 ? FirstNan : SecondNan); }

uint8_t combined(ScalarOp logic, uint8_t left, uint8_t right) {
  return logic == ScalarOp::And ? left & right : logic == ScalarOp::Or ? left | right : left ^ right;
}

}  // namespace

struct Builder::FloatOrder {
  std::array<Reg, 2> floats = {Reg::None, Reg::None};
  DType type = DType::F32;
  size_t steps = 0;  // Of logic, apart from negations.

  std::optional<size_t> sideOf(Reg reg) {
    const auto place = std::ranges::find_if(floats, [&](Reg known) { return known == reg || known == Reg::None; });
    return place != floats.end() ? (*place = reg, std::optional<size_t>(place - floats.begin())) : std::nullopt;
  }
};

std::optional<uint8_t> Builder::waysOfPredicate(Reg predicate, FloatOrder& order) const {
  const Expression& made = origin(predicate).expression;
  if (const std::optional<Bits> value = constantValue(predicate)) {
    return *value != 0 ? kAnyWay : 0;
  }
  if (made.code != Opcode::Scalar) {
    return std::nullopt;
  }
  if (made.type == DType::I1 && made.op >= ScalarOp::And && made.op <= ScalarOp::Xor) {
    const bool isNegation = constantValue(made.operands[1]).has_value();
    order.steps += isNegation ? 0 : 1;
    const std::optional<uint8_t> left =
        order.steps < kMostSteps ? waysOfPredicate(made.operands[0], order) : std::nullopt;
    const std::optional<uint8_t> right = left ? waysOfPredicate(made.operands[1], order) : std::nullopt;
    return left && right ? std::optional(combined(made.op, *left, *right)) : std::nullopt;
  }
  if (!isComparison(made.op) || !isFloat(made.type) || (order.floats[0] != Reg::None && made.type != order.type)) {
    return std::nullopt;
  }
  order.type = made.type;
  const std::optional<size_t> first = order.sideOf(made.operands[0]);
  const std::optional<size_t> second = order.sideOf(made.operands[1]);
  if (!first || !second) {
    return std::nullopt;
  }
  const uint8_t ways = waysOf(made.op);
  if (first == second) {
    return ((ways & Equal) != 0 ? kAnyWay ^ nanWays(*first) : 0) | (ways & nanWays(*first));
  }
  const bool tellsSides = ((ways & Less) != 0) != ((ways & Greater) != 0);
  return *first == 1 && tellsSides ? ways ^ (Less | Greater) : ways;
}

Reg Builder::foldFloatOrder(ScalarOp logic, Reg left, Reg right) {
  FloatOrder order;
  const std::optional<uint8_t> first = waysOfPredicate(left, order);
  const std::optional<uint8_t> second = first ? waysOfPredicate(right, order) : std::nullopt;
  if (!first || !second || order.floats[1] == Reg::None) {
    return Reg::None;
  }
  uint8_t possible = kAnyWay;
  for (size_t side = 0; side < order.floats.size(); ++side) {
    const std::optional<Bits> constant = constantValue(order.floats[side]);
    possible &=
        constant && !std::isnan(decodeFloat(*constant, floatFormat(order.type))) ? kAnyWay ^ nanWays(side) : kAnyWay;
  }
  const uint8_t wanted = combined(logic, *first, *second);
  // One comparison alone comes first. With a test for NaN it has no step within its operands, and is then left alone.
  for (const bool testsNan : {false, true}) {
    for (size_t which = 0; which < 4 * kWays.size() && (!testsNan || order.steps > 0); ++which) {
      const bool isNegated = which >= 2 * kWays.size();
      const auto comparison = static_cast<ScalarOp>(static_cast<size_t>(ScalarOp::Eq) + (which / 2 % kWays.size()));
      const size_t side = which % 2;
      const uint8_t ways = (waysOf(comparison) | (testsNan ? nanWays(side) : 0)) ^ (isNegated ? kAnyWay : 0);
      if (((ways ^ wanted) & possible) != 0) {
        continue;
      }
      Reg result = binary(comparison, order.type, order.floats[0], order.floats[1]);
      if (testsNan) {
        result = binary(ScalarOp::Or, result, binary(ScalarOp::Ne, order.type, order.floats[side], order.floats[side]));
      }
      return isNegated ? negate(result) : result;
    }
  }
  return Reg::None;
}

}  // namespace tk::thread
