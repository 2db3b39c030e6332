#include "compiler/transforms/balance_programs.h"

#include <algorithm>
#include <array>
#include <bit>

#include "compiler/analysis/memory_effects.h"

namespace tk {
namespace {

using namespace tile;

// How a scalar moves as the program's number rises, taking other factors to be positive.
enum Slope : uint8_t { Flat = 0, Rising = 1, Falling = 2, Unknown = 3 };

uint8_t negated(uint8_t slope) { return slope == Rising || slope == Falling ? slope ^ Unknown : slope; }

uint8_t slopeOf(const Op& op, const ValueTable<uint8_t>& slopes) {
  uint8_t all = Flat;
  std::ranges::for_each(op.operands, [&](ValueId value) { all |= slopes[value]; });
  if (op.code != Opcode::Elementwise) {
    return op.code == Opcode::Hint || all == Flat ? all : uint8_t{Unknown};
  }
  switch (op.scalarOp) {
    case ScalarOp::Add:
    case ScalarOp::Mul:
    case ScalarOp::Min:
    case ScalarOp::Max:
    case ScalarOp::Shl:
    case ScalarOp::Convert:
      return all;
    case ScalarOp::Sub:
    case ScalarOp::Div:
    case ScalarOp::Shr:
      return slopes[op.operands[0]] | negated(slopes[op.operands[1]]);
    default:
      return all == Flat ? Flat : Unknown;
  }
}

// As in `range(min(16, n - first))`, which is shorter only at the tensor's edge.
bool isClamped(const Function& function, const Op& loop) {
  const Op* stop = function.definedBy(loop.operands[1], Opcode::Elementwise);
  return stop != nullptr && stop->scalarOp == ScalarOp::Min &&
         std::ranges::any_of(stop->operands, [&](ValueId bound) { return constantBits(function, bound).has_value(); });
}

// A loop whose ends move together is taken to keep its length.
uint8_t slopeOfWork(const Function& function, int32_t axis) {
  ValueTable<uint8_t> slopes;
  uint8_t work = Flat;
  walk(function, function.body, [&](OpId id) {
    const Op& op = function[id];
    const uint8_t slope = op.code == Opcode::ProgramId && op.axis == axis ? uint8_t{Rising} : slopeOf(op, slopes);
    std::ranges::for_each(op.results, [&](ValueId value) { slopes.at(value) = slope; });
    if (op.code == Opcode::For && slopes[op.operands[0]] != slopes[op.operands[1]] && !isClamped(function, op)) {
      const uint8_t length = slopes[op.operands[1]] | negated(slopes[op.operands[0]]);
      const bool countsDown =
          integerValue(constantBits(function, op.operands[2]).value_or(0), function.type(op.operands[2]).element) < 0;
      work |= countsDown ? negated(length) : length;
    }
  });
  return work;
}

}  // namespace

std::optional<Imbalance> findImbalance(const Function& function) {
  for (int32_t axis = 0; axis < 3; ++axis) {
    if (const uint8_t slope = slopeOfWork(function, axis); slope == Rising || slope == Falling) {
      return mayRegroupPrograms(function) ? std::optional(Imbalance{axis, slope == Rising}) : std::nullopt;
    }
  }
  return std::nullopt;
}

// Sections are counted from the last block to start, so that only the first may be short.
void balancePrograms(Function& function, Imbalance imbalance, int32_t together) {
  const std::vector<OpId> uses = findOps(function, Opcode::ProgramId);
  std::vector<OpId> ops;
  Inserter at(function, ops, function.loc);
  const auto read = [&](Opcode code, int32_t axis) {
    return at.convert(at.make({.code = code, .axis = axis}, {}), DType::U32);
  };
  const auto apply = [&](ScalarOp op) { return [&at, op](ValueId a, ValueId b) { return at.binary(op, a, b); }; };
  const auto add = apply(ScalarOp::Add);
  const auto sub = apply(ScalarOp::Sub);
  const auto mul = apply(ScalarOp::Mul);
  // Every load waits for this chain. (n + 0.5) / d is further from an integer than a float's quotient errs, and that
  // takes a fifth of the instructions.
  const ValueId half = at.constant({DType::F32}, std::bit_cast<uint32_t>(0.5F));
  const auto div = [&](ValueId n, ValueId d) {
    const ValueId above = add(at.convert(n, DType::F32), half);
    return at.convert(at.binary(ScalarOp::Div, above, at.convert(d, DType::F32)), DType::U32);
  };
  const ValueId one = at.constant({DType::U32}, 1);
  const std::array lengths = {read(Opcode::NumPrograms, 0), read(Opcode::NumPrograms, 1), read(Opcode::NumPrograms, 2)};
  ValueId number = at.constant({DType::U32}, 0);
  for (int32_t axis = 2; axis >= 0; --axis) {
    const ValueId outer = mul(number, lengths[axis]);
    number = add(outer, read(Opcode::ProgramId, axis));
  }
  const int32_t inner = imbalance.axis == 0 ? 1 : 0;
  const int32_t outer = 3 - imbalance.axis - inner;
  const ValueId length = lengths[imbalance.axis];
  const ValueId others = mul(lengths[inner], lengths[outer]);
  const ValueId left = sub(sub(mul(others, length), one), number);
  const ValueId mixed = add(div(at.constant({DType::U32}, together - 1), length), one);
  const ValueId skipped = mul(div(left, mul(mixed, length)), mixed);
  const ValueId within = sub(left, mul(skipped, length));
  const ValueId width = at.binary(ScalarOp::Min, mixed, sub(others, skipped));
  const ValueId rank = div(within, width);
  const ValueId passed = add(skipped, sub(within, mul(rank, width)));
  const ValueId other = sub(sub(others, one), passed);

  std::array<ValueId, 3> ids{};
  ids[imbalance.axis] = imbalance.grows ? rank : sub(sub(length, one), rank);
  ids[outer] = div(other, lengths[inner]);
  ids[inner] = sub(other, mul(ids[outer], lengths[inner]));
  for (ValueId& id : ids) {  // The mask shows later passes that it is not negative.
    const ValueId wrapping = at.convert(id, DType::I32);
    id = at.binary(ScalarOp::And, wrapping, at.int32(INT32_MAX));
  }
  for (const OpId id : uses) {
    Op& op = function[id];
    op = {.code = Opcode::Reshape, .loc = op.loc, .operands = {ids[op.axis]}, .results = op.results};
  }
  std::vector<OpId>& body = function[function.body].ops;
  body.insert(body.begin(), ops.begin(), ops.end());
}

}  // namespace tk
