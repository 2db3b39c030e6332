#include "compiler/analysis/alignment_rules.h"

#include <algorithm>

namespace tk {
namespace {

using namespace tile;

constexpr int64_t kLargestDivisor = int64_t{1} << 30;

int64_t divisorOf(Bits value) { return int64_t{1} << std::countr_zero(value | kLargestDivisor); }
int64_t product(int64_t first, int64_t second) { return std::min(first * second, kLargestDivisor); }

Facts uniformFacts(const Type& type, Facts scalar) {
  const int64_t divisor = scalar.commonDivisor();
  scalar.axes.assign(std::max(type.rank(), 1), {1, divisor, 1});
  for (int axis = 0; axis < type.rank(); ++axis) {
    scalar.axes[axis].constancy = type.shape[axis];
  }
  return scalar;
}

// A dimension keeps its facts if it starts at the same index bit as before.
Facts reshapeFacts(const Facts& source, const Shape& from, const Shape& to) {
  Facts facts = source;
  facts.axes.assign(std::max<size_t>(to.size(), 1), {1, source.commonDivisor(), 1});
  for (int axis = 0; axis < static_cast<int>(to.size()); ++axis) {
    for (int old = 0; to[axis] > 1 && old < static_cast<int>(from.size()); ++old) {
      if (std::countr_zero(dimensionBits(from, old)) == std::countr_zero(dimensionBits(to, axis))) {
        const int64_t run = std::min<int64_t>(source.axes[old].contiguity, to[axis]);
        facts.axes[axis] = {run, source.divisibilityOfRuns(old, run),
                            std::min<int64_t>(source.axes[old].constancy, to[axis])};
      }
    }
  }
  return facts;
}

// The length of runs of `rising` that stay between two neighbouring multiples of a constant `level`.
int64_t runBetweenMultiples(const Facts& rising, const Facts& level, size_t axis) {
  return std::min({rising.axes[axis].contiguity, rising.axes[axis].divisibility, level.axes[axis].constancy,
                   level.commonDivisor()});
}

// `multiple_of` speaks of the first value of each run of consecutive values. Where a run may be longer than we know,
// the values at which we cut it lie only our runs' length from that one.
int64_t promisedOfKnownRuns(const Facts& facts, size_t axis, int64_t length, int64_t promised) {
  const AxisFacts& along = facts.axes[axis];
  const bool runsAreWhole =
      along.contiguity == length || along.constancy == length || along.divisibility > along.contiguity * facts.unit;
  return runsAreWhole ? promised : std::min(promised, along.contiguity * facts.unit);
}

Facts hintFacts(const Function& function, const FactTable& table, const Op& op, const Type& type) {
  Facts facts = table[op.operands[0]];
  const Op* earlier = function.definedBy(op.operands[0], Opcode::Hint);
  for (size_t axis = 0; axis < std::min(facts.axes.size(), op.dims.size()); ++axis) {
    const auto promise = [&](const Op& hint) { return divisorOf(std::max(hint.dims[axis], 1)); };
    const int64_t length = type.isScalar() ? 1 : type.shape[axis];
    AxisFacts& along = facts.axes[axis];
    int64_t divisor = 1;
    switch (op.hint) {
      case HintKind::MultipleOf:
        divisor = promisedOfKnownRuns(facts, axis, length, promise(op));
        break;
      case HintKind::AllMultiplesOf:
        divisor = along.contiguity == 1 ? promise(op) : 1;
        break;
      case HintKind::MaxContiguous:
        along.contiguity = std::max(along.contiguity, std::min(promise(op), length));
        if (earlier != nullptr && earlier->hint == HintKind::MultipleOf && axis < earlier->dims.size()) {
          divisor = promisedOfKnownRuns(facts, axis, length, promise(*earlier));
        }
        break;
      case HintKind::MaxConstancy:
        along.constancy = std::max(along.constancy, std::min(promise(op), length));
        break;
    }
    along.divisibility = std::max(along.divisibility, divisor);
  }
  return facts;
}

// The rules for one element-wise operation on a and b.
class ElementRules {
 public:
  ElementRules(const Function& function, const FactTable& facts, const Op& op)
      : op_(op),
        operandType_(function.type(op.operands.back()).element),
        first_(facts[op.operands[0]]),
        a_(facts[op.operands[op.operands.size() == 3 ? 1 : 0]]),
        b_(facts[op.operands.back()]),
        constant_(constantBits(function, op.operands.back())),
        keepsRuns_(op.isNonNegative || !isSigned(operandType_)) {}

  void refine(size_t axis, AxisFacts& out) const {
    const int64_t runOfA = std::min(a_.axes[axis].contiguity, b_.axes[axis].constancy);
    const int64_t runOfB = std::min(b_.axes[axis].contiguity, a_.axes[axis].constancy);
    const auto setRun = [&](int64_t length) {
      out.contiguity = length;
      out.divisibility = std::min(a_.divisibilityOfRuns(axis, length),
                                  product(b_.divisibilityOfRuns(axis, length), a_.unit / b_.unit));
    };
    switch (op_.scalarOp) {
      case ScalarOp::Add:
        return setRun(std::max(runOfA, runOfB));
      case ScalarOp::Sub:
        return setRun(runOfA);
      case ScalarOp::Rem:
        return setRun(keepsRuns_ ? runBetweenMultiples(a_, b_, axis) : 1);
      case ScalarOp::Select:
        return setRun(std::min({first_.axes[axis].constancy, a_.axes[axis].contiguity, b_.axes[axis].contiguity}));
      case ScalarOp::Min:
      case ScalarOp::Max:
      case ScalarOp::Or:
      case ScalarOp::Xor:
        return setRun(1);
      default:
        return refineOther(axis, out);
    }
  }

 private:
  void refineOther(size_t axis, AxisFacts& out) const {
    const int64_t alignedRun = std::min(a_.axes[axis].contiguity, a_.axes[axis].divisibility);
    const int64_t scale = constant_ && *constant_ < 30 ? int64_t{1} << *constant_ : 1;
    const auto repeat = [&](int64_t length) { out.constancy = std::max(out.constancy, length); };
    switch (op_.scalarOp) {
      case ScalarOp::Mul:
        out.divisibility = product(a_.commonDivisor(), b_.commonDivisor());
        break;
      case ScalarOp::Shl:
        out.divisibility = product(a_.commonDivisor(), scale);
        break;
      case ScalarOp::Shr:
        out.divisibility = constant_ && *constant_ < 30 ? std::max<int64_t>(1, a_.commonDivisor() / scale) : 1;
        repeat(std::min(alignedRun, scale));
        break;
      case ScalarOp::Div:
        if (constant_ && std::has_single_bit(*constant_) && *constant_ < kLargestDivisor) {
          out.divisibility = std::max<int64_t>(1, a_.commonDivisor() / b_.commonDivisor());
        }
        repeat(keepsRuns_ ? runBetweenMultiples(a_, b_, axis) : 1);
        break;
      case ScalarOp::And:
        out.contiguity = constant_ ? std::min(alignedRun, divisorOf(~*constant_)) : 1;
        out.divisibility = std::max(a_.divisibilityOfRuns(axis, out.contiguity), b_.commonDivisor());
        break;
      case ScalarOp::Lt:
      case ScalarOp::Ge:
        repeat(isInteger(operandType_) ? runBetweenMultiples(a_, b_, axis) : 1);
        break;
      case ScalarOp::Gt:
      case ScalarOp::Le:
        repeat(isInteger(operandType_) ? runBetweenMultiples(b_, a_, axis) : 1);
        break;
      default:
        break;
    }
  }

  const Op& op_;
  DType operandType_;
  const Facts& first_;
  const Facts& a_;
  const Facts& b_;
  std::optional<Bits> constant_;  // The value of b.
  bool keepsRuns_;                // Of a division, which rounds the other way below zero.
};

// A result repeats wherever all operands do.
Facts constancyFacts(const FactTable& table, const Op& op, const Type& type) {
  Facts facts = unknownFacts(type);
  for (size_t axis = 0; axis < type.shape.size(); ++axis) {
    int64_t& constancy = facts.axes[axis].constancy;
    constancy = type.shape[axis];
    for (const ValueId operand : op.operands) {
      constancy = std::min(constancy, table[operand].axes[axis].constancy);
    }
  }
  return facts;
}

// Narrow and unsigned integers do wrap round in practice, so a run counts only if its alignment rules that out.
void allowForWrapping(Facts& facts, DType type) {
  const int64_t half = int64_t{1} << std::min(bitWidth(type) - 1, 30);
  for (size_t axis = 0; axis < facts.axes.size(); ++axis) {
    const int64_t run = std::min({facts.axes[axis].contiguity, facts.axes[axis].divisibility, half});
    facts.axes[axis].divisibility = std::min(facts.divisibilityOfRuns(axis, run), half);
    facts.axes[axis].contiguity = run;
  }
}

Facts castFacts(Facts facts, const Facts& source, const Type& from, const Type& to) {
  if (isFloat(from.element)) {
    return facts;
  }
  for (size_t axis = 0; axis < facts.axes.size(); ++axis) {
    const bool sameSteps = source.unit == facts.unit;
    facts.axes[axis].contiguity = sameSteps ? source.axes[axis].contiguity : 1;
    facts.axes[axis].divisibility = sameSteps ? source.axes[axis].divisibility : source.commonDivisor();
  }
  if (from.element == DType::Ptr && to.element == DType::Ptr) {
    facts.parameter = source.parameter;
    facts.memory = source.memory;
  }
  return facts;
}

Facts elementwiseFacts(const Function& function, const FactTable& table, const Op& op, const Type& type) {
  Facts facts = constancyFacts(table, op, type);
  if (isFloat(type.element)) {
    return facts;
  }
  const Facts& first = table[op.operands[0]];
  if (op.scalarOp == ScalarOp::Convert || op.scalarOp == ScalarOp::Bitcast) {
    facts = castFacts(std::move(facts), first, function.type(op.operands[0]), type);
  } else {
    const ElementRules rules(function, table, op);
    for (size_t axis = 0; axis < facts.axes.size(); ++axis) {
      rules.refine(axis, facts.axes[axis]);
    }
  }
  if (op.code == Opcode::AddPointer) {
    facts.parameter = first.parameter;
    facts.memory = first.memory;
  }
  if (isInteger(type.element) && type.element != DType::I32 && type.element != DType::I64) {
    allowForWrapping(facts, type.element);
  }
  return facts;
}

}  // namespace

Facts unknownFacts(const Type& type) {
  Facts facts;
  facts.unit = type.element == DType::Ptr ? byteWidth(type.pointee) : 1;
  facts.axes.assign(std::max(type.rank(), 1), {});
  return facts;
}

Facts meet(const Facts& first, const Facts& second) {
  Facts facts = first;
  for (size_t axis = 0; axis < facts.axes.size(); ++axis) {
    const int64_t run = std::min(first.axes[axis].contiguity, second.axes[axis].contiguity);
    facts.axes[axis] = {run, std::min(first.divisibilityOfRuns(axis, run), second.divisibilityOfRuns(axis, run)),
                        std::min(first.axes[axis].constancy, second.axes[axis].constancy)};
  }
  facts.memory = first.memory == second.memory ? first.memory : Facts::kAnyParameter;
  facts.parameter = first.parameter == second.parameter ? first.parameter : Facts::kAnyParameter;
  return facts;
}

Facts deriveFacts(const Function& function, const FactTable& table, const Op& op, const Type& type) {
  if (op.code == Opcode::Elementwise || op.code == Opcode::AddPointer) {
    return elementwiseFacts(function, table, op, type);
  }
  Facts facts = op.operands.empty() ? unknownFacts(type) : table[op.operands[0]];
  switch (op.code) {
    case Opcode::Constant:
      facts.axes.assign(1, {1, isFloat(type.element) ? 1 : divisorOf(op.bits), 1});
      return uniformFacts(type, std::move(facts));
    case Opcode::Arange:
      facts.axes[0] = {type.shape[0], divisorOf(op.bits), 1};
      return facts;
    case Opcode::Splat:
      return uniformFacts(type, std::move(facts));
    case Opcode::Broadcast:
      for (int axis = 0; axis < type.rank(); ++axis) {
        facts.axes[axis].constancy *= type.shape[axis] / function.type(op.operands[0]).shape[axis];
      }
      return facts;
    case Opcode::Reshape:
      return reshapeFacts(facts, function.type(op.operands[0]).shape, type.shape);
    case Opcode::Permute:
      for (int axis = 0; axis < type.rank(); ++axis) {
        facts.axes[axis] = table[op.operands[0]].axes[op.dims[axis]];
      }
      return facts;
    case Opcode::ConvertLayout:
      return facts;
    case Opcode::Hint:
      return hintFacts(function, table, op, type);
    case Opcode::Load:
      return op.memory.isVolatile ? unknownFacts(type) : constancyFacts(table, op, type);
    default:
      return unknownFacts(type);
  }
}

}  // namespace tk
