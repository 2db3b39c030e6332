#include "compiler/analysis/ranges.h"

#include <algorithm>

#include "compiler/analysis/address_sums.h"
#include "compiler/analysis/views.h"

namespace tk {
namespace {

using namespace tile;
using Code = RangeStep::Code;

constexpr int kDeepest = 96;

// A range holds no U64 above INT64_MAX, so nothing is said of that type.
bool hasRange(const Type& type) { return isInteger(type.element) && type.element != DType::U64; }

size_t positionIn(const std::vector<ValueId>& values, ValueId value) {
  return std::ranges::find(values, value) - values.begin();
}

}  // namespace

bool isSignedDivision(const Function& function, const Op& op) {
  return op.code == Opcode::Elementwise && (op.scalarOp == ScalarOp::Div || op.scalarOp == ScalarOp::Rem) &&
         isSigned(function.type(op.results[0]).element);
}

Ranges::Ranges(const Function& function, LaunchKnowledge& launch, std::optional<std::array<Term, 3>> program)
    : function_(function), launch_(launch), nest_(function), program_(program) {
  noteAssumptions(function.body);
}

// `tl.assume(x >= c)` and `tl.assume(x > c)` hold wherever x does only in the region that defines it.
void Ranges::noteAssumptions(RegionId region) {
  const Region& body = function_[region];
  const auto isOwn = [&](ValueId value) {
    return region == function_.body || std::ranges::count(body.arguments, value) > 0 ||
           std::ranges::count(body.ops, function_[value].definition) > 0;
  };
  for (const OpId id : body.ops) {
    const Op& op = function_[id];
    std::ranges::for_each(op.regions, [&](RegionId inner) { noteAssumptions(inner); });
    const Op* test = op.code == Opcode::Assume ? function_.definedBy(op.operands[0], Opcode::Elementwise) : nullptr;
    if (test != nullptr && (test->scalarOp == ScalarOp::Ge || test->scalarOp == ScalarOp::Gt)) {
      const ValueId value = test->operands[0];
      const std::optional<Bits> bound = constantBits(function_, test->operands[1]);
      if (bound && hasRange(function_.type(value)) && isOwn(value)) {
        assumedLeast_.at(value) = std::max(assumedLeast_[value], integerValue(*bound, function_.type(value).element));
      }
    }
  }
}

Ranges::Term Ranges::of(ValueId value) {
  if (terms_[value] < 0) {
    // This is also what a loop's step finds if it depends on the value itself.
    Term term = anything(value);
    terms_.at(value) = term;
    if (depth_ < kDeepest && hasRange(function_.type(value))) {
      ++depth_;
      term = derive(value);
      --depth_;
    }
    if (const int64_t least = assumedLeast_[value]; least > INT64_MIN) {
      term = launch_.apply(ScalarOp::Max, function_.type(value).element, term, launch_.constant({least, least}));
    }
    terms_.at(value) = term;
  }
  return static_cast<Term>(terms_[value]);
}

Ranges::Term Ranges::of(std::span<const Factor> strides, int64_t coefficient) {
  Term term = launch_.constant({coefficient, coefficient});
  for (const Factor& factor : strides) {
    term = launch_.apply(ScalarOp::Mul, DType::I64, term, of(factor.value));
  }
  return term;
}

// What may wrap has the whole range, and so has every sum and product of it.
bool Ranges::neverWraps(ValueId value) { return launch_.staysWithin(of(value), {INT32_MIN + 1, INT32_MAX}); }

Ranges::Term Ranges::derive(ValueId value) {
  const DType type = function_.type(value).element;
  if (const auto [loop, position] = nest_.argument(value); loop != OpId::None) {
    const Op& op = function_[loop];
    return position > 0 ? deriveCarried(loop, position, false)
                        : launch_.add({.code = Code::Index,
                                       .type = type,
                                       .operands = {of(op.operands[0]), of(op.operands[1]), of(op.operands[2])}});
  }
  if (function_[value].definition == OpId::None) {
    const size_t position = positionIn(function_[function_.body].arguments, value);
    return position < function_.parameters.size()
               ? launch_.add({.code = Code::Parameter, .type = type, .index = static_cast<int32_t>(position)})
               : anything(value);
  }
  const Op& op = function_[function_[value].definition];
  const size_t position = positionIn(op.results, value);
  const int64_t first = integerValue(op.bits, type);
  switch (op.code) {
    case Opcode::Constant:
      return launch_.add({.type = type, .constant = {first, first}});
    case Opcode::Arange: {
      const Range range = {first, first + function_.type(value).shape[0] - 1};
      return Range::of(type).contains(range) ? launch_.add({.type = type, .constant = range}) : anything(value);
    }
    case Opcode::NumPrograms:
      return launch_.programs(op.axis);
    case Opcode::ProgramId:
      return program_ ? (*program_)[op.axis]
                      : launch_.add({.code = Code::Below, .type = type, .operands = {launch_.programs(op.axis)}});
    case Opcode::Split:
    case Opcode::Gather:
      return of(op.operands[0]);
    case Opcode::Elementwise:
      return deriveElementwise(op);
    case Opcode::If:
      return launch_.add(
          {.code = Code::Either,
           .type = type,
           .operands = {of(function_[op.regions[0]].yields[position]), of(function_[op.regions[1]].yields[position])}});
    case Opcode::For:
      return deriveCarried(function_[value].definition, 1 + position, true);
    default:
      return rearranges(op) ? of(op.operands[0]) : anything(value);
  }
}

Ranges::Term Ranges::deriveElementwise(const Op& op) {
  std::array<Term, 3> operands = {};
  for (size_t i = 0; i < op.operands.size(); ++i) {
    if (!hasRange(function_.type(op.operands[i]))) {
      return anything(op.results[0]);
    }
    operands[i] = of(op.operands[i]);
  }
  return launch_.add({Code::Scalar, op.scalarOp, function_.type(op.results[0]).element, 0, operands});
}

// The first value, plus a step for each iteration so far.
Ranges::Term Ranges::deriveCarried(OpId loop, size_t position, bool isResult) {
  const ValueId argument = function_[function_[loop].regions[0]].arguments[position];
  const std::optional<Induction> induction = findInduction(function_, function_[loop], position);
  if (!induction) {
    return anything(argument);
  }
  const Term count = isResult ? trips(loop) : launch_.add({.code = Code::Below, .operands = {trips(loop)}});
  std::optional<Term> step;
  for (const auto [amount, subtracts] : induction->steps) {
    const Term term = subtracts ? launch_.apply(ScalarOp::Neg, DType::I64, of(amount)) : of(amount);
    step = step ? launch_.apply(ScalarOp::Add, DType::I64, *step, term) : term;
  }
  const Term advance = step ? launch_.apply(ScalarOp::Mul, DType::I64, count, *step) : launch_.constant({0, 0});
  return launch_.apply(ScalarOp::Add, function_.type(argument).element, of(induction->first), advance);
}

Ranges::Term Ranges::trips(OpId loop) {
  const std::vector<ValueId>& bounds = function_[loop].operands;
  return launch_.add({.code = Code::Trips, .operands = {distance(bounds[0], bounds[1], 0), of(bounds[2])}});
}

Ranges::Term Ranges::likelyTrips(OpId loop) {
  constexpr int kDeepestMinimum = 3;
  const std::vector<ValueId>& bounds = function_[loop].operands;
  return launch_.add(
      {.code = Code::Trips, .operands = {distance(bounds[0], bounds[1], kDeepestMinimum), of(bounds[2])}});
}

Ranges::Term Ranges::distance(ValueId start, ValueId stop, int depth) {
  const Op* op = depth > 0 ? function_.definedBy(stop, Opcode::Elementwise) : nullptr;
  if (op != nullptr && op->scalarOp == ScalarOp::Add && std::ranges::count(op->operands, start) > 0) {
    return of(op->operands[op->operands[0] == start ? 1 : 0]);
  }
  if (op != nullptr && op->scalarOp == ScalarOp::Min) {
    const Term first = distance(start, op->operands[0], depth - 1);
    return launch_.apply(ScalarOp::Min, DType::I64, first, distance(start, op->operands[1], depth - 1));
  }
  const Term end = of(stop);
  return launch_.apply(ScalarOp::Sub, DType::I64, end, of(start));
}

}  // namespace tk
