#include "compiler/schedule/every_iteration.h"

#include <algorithm>
#include <array>
#include <bit>

#include "compiler/schedule/run_ahead.h"
#include "compiler/transforms/closed_forms.h"

namespace tk {
namespace {

using namespace tile;

// How a scalar changes from one iteration to the next.
enum class Course : uint8_t {
  Fixed,
  Linear,
  Marked,    // Linear, or-ed with fixed bits.
  Strays,    // The lowest and the highest bits of that: zero where it is aligned and in range.
  Interval,  // True in every iteration if it is in the first, the second and the last.
  Unknown,
};

bool isWide(const Type& type) {
  return type.isScalar() && (type.element == DType::I32 || type.element == DType::I64 || type.element == DType::U64 ||
                             type.element == DType::Ptr);
}

class Iterations {
 public:
  /// `ops` are the body's, and those that follow it.
  Iterations(Function& function, OpId loop, std::span<const OpId> ops, Inserter at)
      : function_(function), at_(at), forms_(function, ops, at) {
    const LoopNest nest(function, loop);
    const std::vector<ValueId>& arguments = function[function[loop].regions[0]].arguments;
    for (size_t i = 0; i < arguments.size(); ++i) {
      std::optional<Induction> linear = nest.findLinear(function[loop], i);
      courses_.at(arguments[i]) = linear && isWide(function.type(arguments[i])) ? Course::Linear : Course::Unknown;
      if (linear && courses_[arguments[i]] == Course::Linear) {
        inductions_.emplace_back(arguments[i], std::move(*linear));
      }
    }
    for (const OpId id : ops) {
      const Op& op = function_[id];
      const bool isPlain = isPure(op) && op.results.size() == 1 && function_.type(op.results[0]).isScalar();
      const Course course = isPlain ? courseOf(op) : Course::Unknown;
      std::ranges::for_each(op.results, [&](ValueId value) { courses_.at(value) = course; });
      if (course == Course::Linear && op.code == Opcode::Elementwise && op.scalarOp == ScalarOp::Convert &&
          function_.type(op.operands[0]).element == DType::I32 &&
          std::ranges::count(function[function[loop].regions[0]].ops, id) == 0) {
        widened_.push_back(op.results[0]);
      }
    }
  }

  bool canTell(ValueId condition) const {
    return courses_[condition] == Course::Fixed || courses_[condition] == Course::Interval;
  }

  // In the first, the second and the last iteration, whose numbers are unsigned scalars. An I32 that the conditions
  // widen has not wrapped between those if it has moved as far as its first step says.
  ValueId holdAt(const std::array<ValueId, 3>& numbers, std::span<const ValueId> conditions) {
    std::array<Substitution, 3> values;
    ValueId all = ValueId::None;
    for (size_t i = 0; i < numbers.size(); ++i) {
      for (const auto& [argument, induction] : inductions_) {
        values[i].set(argument, forms_.after(induction, numbers[i]));
      }
      for (const ValueId condition : conditions) {
        all = at_.narrowMask(all, forms_.recompute(condition, values[i]));
      }
    }
    for (const ValueId wide : widened_) {
      const ValueId first = forms_.recompute(wide, values[0]);
      const ValueId step = at_.binary(ScalarOp::Sub, forms_.recompute(wide, values[1]), first);
      const ValueId moved = at_.binary(ScalarOp::Sub, forms_.recompute(wide, values[2]), first);
      const ValueId expected = at_.binary(ScalarOp::Mul, step, at_.convert(numbers[2], DType::I64));
      all = at_.narrowMask(all, at_.binary(ScalarOp::Eq, moved, expected));
    }
    return all;
  }

 private:
  Course courseOf(const Op& op) const {
    Course most = Course::Fixed;
    int changing = 0;
    for (const ValueId operand : op.operands) {
      most = std::max(most, courses_[operand]);
      changing += courses_[operand] != Course::Fixed ? 1 : 0;
    }
    if (most == Course::Fixed || op.code == Opcode::Hint) {
      return most;
    }
    if (op.code != Opcode::Elementwise) {
      return op.code == Opcode::AddPointer && most == Course::Linear ? most : Course::Unknown;
    }
    const std::optional<Bits> right = constantBits(function_, op.operands.back());
    switch (most) {
      case Course::Linear:
        return courseOfLinear(op, changing);
      case Course::Marked:
        return op.scalarOp == ScalarOp::And && right && isOneRun(~*right) ? Course::Strays : Course::Unknown;
      case Course::Strays:
        return op.scalarOp == ScalarOp::Eq && right == Bits{0} ? Course::Interval : Course::Unknown;
      default:
        return op.scalarOp == ScalarOp::And ? most : Course::Unknown;
    }
  }

  Course courseOfLinear(const Op& op, int changing) const {
    const Type& result = function_.type(op.results[0]);
    const DType operand = function_.type(op.operands[0]).element;
    if (op.scalarOp >= ScalarOp::Lt && op.scalarOp <= ScalarOp::Ge) {
      return isSigned(operand) ? Course::Interval : Course::Unknown;
    }
    const bool keepsValue = (op.scalarOp == ScalarOp::Convert && result.element == DType::I64) ||
                            (op.scalarOp == ScalarOp::Bitcast && operand == DType::Ptr);
    const bool stays = op.scalarOp == ScalarOp::Add || op.scalarOp == ScalarOp::Sub || keepsValue ||
                       (op.scalarOp == ScalarOp::Mul && changing == 1);
    if (stays && isWide(result)) {
      return Course::Linear;
    }
    return op.scalarOp == ScalarOp::Or && changing == 1 && operand == DType::U64 ? Course::Marked : Course::Unknown;
  }

  static bool isOneRun(Bits bits) { return bits != 0 && std::has_single_bit(bits + (bits & -bits)); }

  Function& function_;
  Inserter at_;
  ClosedForms forms_;
  std::vector<std::pair<ValueId, Induction>> inductions_;
  std::vector<ValueId> widened_;
  ValueTable<Course> courses_{Course::Fixed};
};

}  // namespace

ValueId holdsInEveryIteration(Function& function, OpId loop, std::span<const OpId> more,
                              std::span<const ValueId> conditions, Inserter& before) {
  const std::vector<ValueId> range = function[loop].operands;
  if (conditions.empty() || !rises(function, function[loop]) || !isSigned(function.type(range[0]).element)) {
    return ValueId::None;
  }
  std::vector<OpId> ops = function[function[loop].regions[0]].ops;
  ops.insert(ops.end(), more.begin(), more.end());
  Iterations iterations(function, loop, ops, before);
  if (!std::ranges::all_of(conditions, [&](ValueId condition) { return iterations.canTell(condition); })) {
    return ValueId::None;
  }
  const DType distance = bitWidth(function.type(range[0]).element) == 64 ? DType::U64 : DType::U32;
  const ValueId one = before.constant({distance}, 1);
  const ValueId length = before.convert(before.binary(ScalarOp::Sub, range[1], range[0]), distance);
  const ValueId last =
      before.binary(ScalarOp::Div, before.binary(ScalarOp::Sub, length, one), before.convert(range[2], distance));
  return iterations.holdAt({before.constant({distance}, 0), before.binary(ScalarOp::Min, one, last), last}, conditions);
}

}  // namespace tk
