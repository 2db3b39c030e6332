#include "compiler/transforms/closed_forms.h"

namespace tk {

using namespace tile;

ClosedForms::ClosedForms(Function& function, std::span<const OpId> ops, Inserter at) : function_(function), at_(at) {
  for (const OpId id : ops) {
    places_.emplace(id, places_.size());
  }
}

ValueId ClosedForms::recompute(ValueId value, Substitution& known) {
  std::map<size_t, OpId> needed;
  for (std::vector<ValueId> left = {value}; !left.empty();) {
    const ValueId next = left.back();
    left.pop_back();
    const auto own = places_.find(function_[next].definition);
    if (own != places_.end() && known(next) == next && needed.emplace(own->second, own->first).second) {
      left.insert(left.end(), function_[own->first].operands.begin(), function_[own->first].operands.end());
    }
  }
  for (const auto& [place, id] : needed) {
    at_.clone(id, known);
  }
  return known(value);
}

ValueId ClosedForms::after(const Induction& induction, ValueId iterations) {
  ValueId value = induction.first;
  const Type type = function_.type(value);
  const bool isPointer = type.element == DType::Ptr;
  const DType distance = isPointer ? DType::I64 : type.element;
  const ValueId times = at_.splat(at_.convert(iterations, distance), type.shape);
  for (const auto [amount, subtracts] : induction.steps) {
    const ValueId whole = at_.binary(ScalarOp::Mul, times, at_.convert(hoist(amount), distance));
    value = at_.make({.code = isPointer ? Opcode::AddPointer : Opcode::Elementwise,
                      .operands = {value, whole},
                      .scalarOp = subtracts ? ScalarOp::Sub : ScalarOp::Add},
                     type);
  }
  return value;
}

}  // namespace tk
