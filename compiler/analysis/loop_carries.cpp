// One sweep over the body gives each value a form, which says how it depends on what the loop carries. An operation for
// which there is no rule must have operands that depend on none of that.
#include "compiler/analysis/loop_carries.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <utility>

#include "compiler/ir/arithmetic.h"
#include "compiler/layout/layout.h"

namespace tk {
namespace {

using namespace tile;

struct Form {
  enum class Kind : uint8_t {
    Free,
    Running,   // s, with any number of free terms folded in
    OldPeak,   // m
    NewPeak,   // m2
    Fall,      // rate * (m - m2)
    Below,     // rate * (x - m2)
    Shrink,    // The power of a Fall.
    Term,      // Sums of free values times powers of a Below.
    Rescaled,  // s times a Shrink, plus any Terms
  };

  Kind kind = Kind::Free;
  size_t sum = 0;  // The positions of s and of m.
  size_t peak = 0;
  Index rows = 0;  // The bits of an element's index that say which element of m it follows.
  double rate = 1;

  bool is(Kind other) const { return kind == other; }
  Form as(Kind other) const { return {other, sum, peak, rows, rate}; }
  bool hasUnitsOf(const Form& other) const { return peak == other.peak && rows == other.rows && rate == other.rate; }
};
using Kind = Form::Kind;
using MaybeForm = std::optional<Form>;

// The same bits of each dimension, in a shape of the same rank.
Index moveRows(Index rows, const Shape& from, const Shape& to) {
  Index moved = 0;
  for (int axis = 0; std::cmp_less(axis, from.size()); ++axis) {
    const Index bits = rows & dimensionBits(from, axis);
    moved |= bits == 0
                 ? 0
                 : bits >> std::countr_zero(dimensionBits(from, axis)) << std::countr_zero(dimensionBits(to, axis));
  }
  return moved;
}

std::optional<AtomicOp> foldOf(ScalarOp op) {
  for (const AtomicOp fold :
       {AtomicOp::Add, AtomicOp::Min, AtomicOp::Max, AtomicOp::And, AtomicOp::Or, AtomicOp::Xor}) {
    if (scalarOpOf(fold) == op) {
      return fold;
    }
  }
  return std::nullopt;
}

class Classifier {
 public:
  Classifier(const Function& function, OpId loop)
      : function_(function),
        loop_(function[loop]),
        nest_(function, loop),
        region_(loop_.regions[0]),
        body_(function[region_]),
        carries_(body_.yields.size()),
        folds_(carries_.size()) {}

  std::optional<std::vector<Carry>> run() {
    const ValueTable<int> uses = countUses(function_, region_);
    for (size_t i = 0; i < carries_.size(); ++i) {
      const ValueId argument = body_.arguments[1 + i];
      if (std::optional<Induction> linear = nest_.findLinear(loop_, 1 + i)) {
        carries_[i] = {.kind = Carry::Kind::Stepped, .induction = std::move(*linear)};
      } else if (peakedValue(i) != ValueId::None && uses[argument] + uses[body_.yields[i]] > 2) {
        carries_[i].kind = Carry::Kind::Peak;
        forms_.at(argument) = {.kind = Kind::OldPeak, .peak = i, .rows = allBits(function_.type(argument).shape)};
      } else {
        forms_.at(argument) = {.kind = Kind::Running, .sum = i};
      }
    }
    bool holds = visitRegion(region_);
    for (size_t i = 0; holds && i < carries_.size(); ++i) {
      holds = settle(i);
    }
    return holds ? std::optional(std::move(carries_)) : std::nullopt;
  }

 private:
  // The x of `m2 = max(m, x)`, or None.
  ValueId peakedValue(size_t position) const {
    const ValueId argument = body_.arguments[1 + position];
    const Op* op = function_.definedBy(body_.yields[position], Opcode::Elementwise);
    if (op == nullptr || op->scalarOp != ScalarOp::Max || function_.type(argument).element != DType::F32 ||
        std::ranges::count(op->operands, argument) != 1) {
      return ValueId::None;
    }
    return op->operands[op->operands[0] == argument ? 1 : 0];
  }

  // A stretch lacks the peak of the earlier ones, so `exp(x - m2)` stays finite only if m2 has taken in x itself. Not
  // even then if x is a product: fused with the difference, the rounding error of a huge one is huge.
  bool isWithinPeak(ValueId x, size_t peak) const {
    ValueId taken = peakedValue(peak);
    while (taken != x) {
      const Op* reduce = function_.definedBy(taken, Opcode::Reduce);
      const Op* op = reduce != nullptr ? reduce : function_.definedBy(taken, Opcode::Reshape);
      if (op == nullptr || (reduce != nullptr && !combinesBy(function_, *reduce, ScalarOp::Max))) {
        return false;
      }
      taken = op->operands[0];
    }
    const Op* op = function_.definedBy(x, Opcode::Elementwise);
    return op == nullptr || op->scalarOp != ScalarOp::Mul;
  }

  bool isFree(ValueId value) const { return forms_[value].is(Kind::Free); }
  bool isZero(ValueId value) const { return constantBits(function_, value) == Bits{0}; }

  bool visitRegion(RegionId region) {
    return std::ranges::all_of(function_[region].ops, [&](OpId id) { return visit(function_[id]); });
  }

  bool visit(const Op& op) {
    if (op.code == Opcode::For || op.code == Opcode::If) {
      return visitControlFlow(op);
    }
    for (const RegionId combiner : op.regions) {
      if (!visitRegion(combiner) ||
          !std::ranges::all_of(function_[combiner].yields, [&](ValueId value) { return isFree(value); })) {
        return false;
      }
    }
    if (std::ranges::all_of(op.operands, [&](ValueId value) { return isFree(value); })) {
      return true;
    }
    const MaybeForm form = op.results.size() == 1 ? formOf(op) : std::nullopt;
    if (form) {
      forms_.at(op.results[0]) = *form;
    }
    return form.has_value();
  }

  // Of two values that one result may be.
  MaybeForm either(ValueId first, ValueId second) const {
    const Form& a = forms_[first];
    const Form& b = forms_[second];
    return a.kind == b.kind && a.kind <= Kind::Running && a.sum == b.sum ? MaybeForm(a) : std::nullopt;
  }

  bool visitControlFlow(const Op& op) {
    const size_t controls = std::max<size_t>(boundCount(op), 1);
    for (size_t i = 0; op.code == Opcode::For && i < op.results.size(); ++i) {
      const Form initial = forms_[op.operands[controls + i]];
      forms_.at(function_[op.regions[0]].arguments[1 + i]) = initial;
    }
    if (!std::ranges::all_of(std::span(op.operands).first(controls), [&](ValueId value) { return isFree(value); }) ||
        !std::ranges::all_of(op.regions, [&](RegionId region) { return visitRegion(region); })) {
      return false;
    }
    for (size_t i = 0; i < op.results.size(); ++i) {
      const ValueId other = op.code == Opcode::For ? op.operands[controls + i] : function_[op.regions[1]].yields[i];
      const MaybeForm form = either(function_[op.regions[0]].yields[i], other);
      if (!form) {
        return false;
      }
      forms_.at(op.results[i]) = *form;
    }
    return true;
  }

  MaybeForm formOf(const Op& op) {
    if (op.code == Opcode::Elementwise) {
      return op.operands.size() == 2 ? formOfBinary(op) : formOfOther(op);
    }
    if (op.code == Opcode::Dot) {
      return formOfDot(op);
    }
    Form form = forms_[op.operands[0]];
    Shape shape = function_.type(op.operands[0]).shape;
    if (op.code == Opcode::Broadcast) {
      form.rows = moveRows(form.rows, shape, function_.type(op.results[0]).shape);
    } else if (op.code == Opcode::Reduce && form.is(Kind::Term) && combinesBy(function_, op, ScalarOp::Add) &&
               (form.rows & dimensionBits(shape, op.axis)) == 0) {
      shape[op.axis] = 1;
      form.rows = moveRows(form.rows, function_.type(op.operands[0]).shape, shape);
    } else if (op.code != Opcode::Reshape && op.code != Opcode::Splat) {
      return std::nullopt;
    }
    return form.is(Kind::Running) || form.is(Kind::Rescaled) ? std::nullopt : MaybeForm(form);
  }

  MaybeForm foldInto(const Form& running, std::optional<AtomicOp> fold) {
    std::optional<AtomicOp>& known = folds_[running.sum];
    known = known ? known : fold;
    return fold && known == fold ? MaybeForm(running) : std::nullopt;
  }

  static MaybeForm addTerm(const Form& term, const Form& sum) {
    const bool adds = term.is(Kind::Term) && (sum.is(Kind::Term) || sum.is(Kind::Rescaled)) && term.hasUnitsOf(sum);
    return adds ? MaybeForm(sum) : std::nullopt;
  }

  MaybeForm formOfDot(const Op& op) {
    Form a = forms_[op.operands[0]];
    const Form& sums = forms_[op.operands[2]];
    const Shape& shape = function_.type(op.operands[0]).shape;
    if (!isFree(op.operands[1]) || (hasScales(op) && !(isFree(op.operands[3]) && isFree(op.operands[4])))) {
      return std::nullopt;
    }
    if (a.is(Kind::Free)) {
      return sums.is(Kind::Running) ? foldInto(sums, AtomicOp::Add) : std::nullopt;
    }
    if ((a.rows & dimensionBits(shape, static_cast<int>(shape.size()) - 1)) != 0) {
      return std::nullopt;
    }
    a.rows = moveRows(a.rows, shape, function_.type(op.results[0]).shape);
    return addTerm(a, isZero(op.operands[2]) ? a : sums);
  }

  MaybeForm formOfBinary(const Op& op) {
    // The operand that depends on more comes first, where their order does not matter.
    const bool commutes = foldOf(op.scalarOp) || op.scalarOp == ScalarOp::Mul;
    const bool swaps = commutes && forms_[op.operands[0]].kind < forms_[op.operands[1]].kind;
    const ValueId second = op.operands[swaps ? 0 : 1];
    const Form a = forms_[op.operands[swaps ? 1 : 0]];
    const Form b = forms_[second];
    if (a.is(Kind::Running) && b.is(Kind::Free)) {
      return foldInto(a, op.scalarOp == ScalarOp::Sub ? AtomicOp::Add : foldOf(op.scalarOp));
    }
    switch (op.scalarOp) {
      case ScalarOp::Max:
        return a.is(Kind::OldPeak) && b.is(Kind::Free) && op.results[0] == body_.yields[a.peak]
                   ? MaybeForm(a.as(Kind::NewPeak))
                   : std::nullopt;
      case ScalarOp::Sub:
        if (b.is(Kind::NewPeak) && a.is(Kind::Free) && isWithinPeak(op.operands[0], b.peak)) {
          return b.as(Kind::Below);
        }
        return b.is(Kind::NewPeak) && a.is(Kind::OldPeak) && a.hasUnitsOf(b) ? MaybeForm(b.as(Kind::Fall))
                                                                             : std::nullopt;
      case ScalarOp::Add:
        return addTerm(b, a);
      case ScalarOp::Mul:
        return formOfProduct(op, a, b, second);
      default:
        return std::nullopt;
    }
  }

  MaybeForm formOfProduct(const Op& op, Form a, const Form& b, ValueId second) {
    if (a.is(Kind::Shrink) && b.is(Kind::Running)) {
      Carry& carry = carries_[b.sum];
      if (second != body_.arguments[1 + b.sum] || carry.shrink != ValueId::None) {
        return std::nullopt;
      }
      carry.shrink = op.operands[op.operands[0] == second ? 1 : 0];
      a.sum = b.sum;
      return a.as(Kind::Rescaled);
    }
    if (const std::optional<Bits> bits = constantBits(function_, second);
        bits && (a.is(Kind::Fall) || a.is(Kind::Below))) {
      a.rate *= toDouble(*bits, DType::F32);
      return a.rate > 0 && a.rate < INFINITY ? MaybeForm(a) : std::nullopt;
    }
    return a.is(Kind::Term) && b.is(Kind::Free) ? MaybeForm(a) : std::nullopt;
  }

  MaybeForm formOfOther(const Op& op) {
    Form form = forms_[op.operands.back()];
    switch (op.scalarOp) {
      case ScalarOp::Exp:
      case ScalarOp::Exp2:
        form.rate *= op.scalarOp == ScalarOp::Exp2 ? std::numbers::ln2 : 1;
        return form.is(Kind::Fall) || form.is(Kind::Below)
                   ? MaybeForm(form.as(form.is(Kind::Fall) ? Kind::Shrink : Kind::Term))
                   : std::nullopt;
      case ScalarOp::Convert:
        return form.is(Kind::Term) && isFloat(function_.type(op.results[0]).element) ? MaybeForm(form) : std::nullopt;
      case ScalarOp::Fma:
        return isFree(op.operands[0]) && isFree(op.operands[1]) && form.is(Kind::Running)
                   ? foldInto(form, AtomicOp::Add)
                   : std::nullopt;
      case ScalarOp::Select:
        if (!isFree(op.operands[0])) {
          return std::nullopt;
        }
        return forms_[op.operands[1]].is(Kind::Term) && isZero(op.operands[2]) ? forms_[op.operands[1]]
                                                                               : either(op.operands[1], op.operands[2]);
      default:
        return std::nullopt;
    }
  }

  // Whether the next value has the form that the first needs.
  bool settle(size_t position) {
    Carry& carry = carries_[position];
    const Form& next = forms_[body_.yields[position]];
    if (carry.kind != Carry::Kind::Folded) {
      return carry.kind == Carry::Kind::Stepped || next.is(Kind::NewPeak);
    }
    if (next.is(Kind::Rescaled)) {
      carry.kind = Carry::Kind::Rescaled;
      carry.peak = next.peak;
    } else {
      carry.fold = folds_[position].value_or(AtomicOp::Add);
    }
    return next.sum == position && (next.is(Kind::Rescaled) || (next.is(Kind::Running) && folds_[position]));
  }

  const Function& function_;
  const Op& loop_;
  LoopNest nest_;
  RegionId region_;
  const Region& body_;
  std::vector<Carry> carries_;
  std::vector<std::optional<AtomicOp>> folds_;
  ValueTable<Form> forms_;
};

}  // namespace

bool combinesBy(const Function& function, const Op& reduce, ScalarOp by) {
  const Region& region = function[reduce.regions[0]];
  const Op* op = function.definedBy(region.yields[0], Opcode::Elementwise);
  return reduce.operands.size() == 1 && op != nullptr && op->scalarOp == by && op->operands == region.arguments;
}

std::optional<std::vector<Carry>> classifyCarries(const Function& function, OpId loop) {
  return Classifier(function, loop).run();
}

}  // namespace tk
