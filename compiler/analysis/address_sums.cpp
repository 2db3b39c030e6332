#include "compiler/analysis/address_sums.h"

#include <algorithm>
#include <utility>

#include "compiler/analysis/views.h"

namespace tk {
namespace {

using namespace tile;

// Past any of these, a value is left as it is.
constexpr size_t kDeepest = 48;
constexpr size_t kMostTerms = 24;
constexpr size_t kMostFactors = 6;
constexpr int64_t kLargestCoefficient = int64_t{1} << 30;

bool isTooLarge(int64_t coefficient) { return coefficient > kLargestCoefficient || coefficient < -kLargestCoefficient; }

// Returns whether the sum is still within the limits.
bool addTerm(Sum& sum, Product product, int64_t coefficient) {
  std::sort(product.begin(), product.end());
  const int64_t total = sum[product] += coefficient;
  if (total == 0) {
    sum.erase(product);
  }
  return !isTooLarge(total) && sum.size() <= kMostTerms && product.size() <= kMostFactors;
}

bool isFollowed(DType type) { return type == DType::I32 || type == DType::I64 || type == DType::Ptr; }

}  // namespace

MaybeSum constantSum(int64_t value) {
  return isTooLarge(value) ? MaybeSum() : (value == 0 ? Sum{} : Sum{{Product{}, value}});
}

MaybeSum plus(MaybeSum a, const MaybeSum& b) {
  const auto add = [&](const auto& term) { return addTerm(*a, term.first, term.second); };
  return a && b && std::all_of(b->begin(), b->end(), add) ? a : std::nullopt;
}

MaybeSum times(const MaybeSum& a, const MaybeSum& b) {
  if (!a || !b) {
    return a == Sum{} ? a : b == Sum{} ? b : std::nullopt;
  }
  Sum sum;
  for (const auto& [left, leftCoefficient] : *a) {
    for (const auto& [right, rightCoefficient] : *b) {
      Product product = left;
      product.insert(product.end(), right.begin(), right.end());
      if (!addTerm(sum, std::move(product), leftCoefficient * rightCoefficient)) {
        return std::nullopt;
      }
    }
  }
  return sum;
}

AddressSums::AddressSums(const Function& function) : function_(function), nest_(function) {
  for (const ValueId parameter : function[function.body].arguments) {
    if (isInteger(function.type(parameter).element)) {
      known_[parameter] = single({Factor::Kind::Stride, parameter});
    }
  }
}

const MaybeSum& AddressSums::of(ValueId value) {
  if (!asked_.empty()) {
    asked_.back().push_back(value);
  }
  const auto [entry, isNew] = known_.try_emplace(value);
  if (!isNew) {
    return entry->second;
  }
  // This is also what a loop's step finds if it depends on the value itself.
  if (function_.type(value).isScalar()) {
    entry->second = single({Factor::Kind::Scalar, value});
  }
  if (asked_.size() < kDeepest && isFollowed(function_.type(value).element)) {
    asked_.emplace_back();
    if (MaybeSum sum = derive(value)) {
      entry->second = std::move(sum);
      parts_[value] = std::move(asked_.back());
    }
    asked_.pop_back();
  }
  return entry->second;
}

std::set<ValueId> AddressSums::narrowParts(ValueId value) const {
  std::set<ValueId> narrow;
  std::set<ValueId> seen;
  for (std::vector<ValueId> left = {value}; !left.empty();) {
    const auto parts = parts_.find(left.back());
    left.pop_back();
    if (parts == parts_.end() || !seen.insert(parts->first).second) {
      continue;
    }
    const bool computes =
        nest_.argument(parts->first).position > 0 || function_.definedBy(parts->first, Opcode::Elementwise) != nullptr;
    if (computes && function_.type(parts->first).element == DType::I32) {
      narrow.insert(parts->first);
    } else {
      left.insert(left.end(), parts->second.begin(), parts->second.end());
    }
  }
  return narrow;
}

MaybeSum AddressSums::derive(ValueId value) {
  if (function_[value].definition == OpId::None) {
    return nest_.argument(value).loop != OpId::None ? deriveCarried(value) : std::nullopt;
  }
  const Op& op = function_[function_[value].definition];
  const Type& type = function_.type(value);
  switch (op.code) {
    case Opcode::Constant:
      return constantSum(integerValue(op.bits, type.element));
    case Opcode::Arange:
      return plus(constantSum(signExtend(op.bits, 32)), type.shape[0] > 1 ? single({Factor::Kind::Position}) : Sum{});
    case Opcode::Splat:
    case Opcode::Broadcast:
    case Opcode::Hint:
    case Opcode::ConvertLayout:
      return of(op.operands[0]);
    case Opcode::Reshape:
    case Opcode::Permute:
      return deriveView(op);
    case Opcode::AddPointer:
      return plus(of(op.operands[0]), times(of(op.operands[1]), constantSum(byteWidth(type.pointee))));
    case Opcode::Elementwise:
      return deriveElementwise(op);
    default:
      return std::nullopt;
  }
}

MaybeSum AddressSums::deriveElementwise(const Op& op) {
  const auto operand = [&](size_t position) -> const MaybeSum& { return of(op.operands[position]); };
  switch (op.scalarOp) {
    case ScalarOp::Add:
      return plus(operand(0), operand(1));
    case ScalarOp::Sub:
      return plus(operand(0), times(operand(1), constantSum(-1)));
    case ScalarOp::Mul:
      return times(operand(0), operand(1));
    case ScalarOp::Shl: {
      const Bits amount = constantBits(function_, op.operands[1]).value_or(64);
      return amount < 30 ? times(operand(0), constantSum(int64_t{1} << amount)) : std::nullopt;
    }
    case ScalarOp::Convert:
    case ScalarOp::Bitcast:
      return isFollowed(function_.type(op.operands[0]).element) ? operand(0) : std::nullopt;
    default:
      return std::nullopt;
  }
}

MaybeSum AddressSums::deriveView(const Op& op) {
  const MaybeSum& source = of(op.operands[0]);
  const Shape& shape = function_.type(op.results[0]).shape;
  std::vector<int32_t> axes(function_.type(op.operands[0]).shape.size());
  for (int32_t axis = 0; std::cmp_less(axis, shape.size()); ++axis) {
    if (shape[axis] > 1) {
      const std::optional<int> from = sourceAxis(function_, op, axis);
      if (!from) {
        return std::nullopt;
      }
      axes[*from] = axis;
    }
  }
  if (!source) {
    return std::nullopt;
  }
  Sum sum;
  for (const auto& [original, coefficient] : *source) {
    Product product = original;
    for (Factor& factor : product) {
      factor.axis = factor.kind == Factor::Kind::Position ? axes[factor.axis] : factor.axis;
    }
    addTerm(sum, std::move(product), coefficient);
  }
  return sum;
}

// The first value plus some number of steps. Where a step varies, only its strides and its coefficient are left.
MaybeSum AddressSums::deriveCarried(ValueId argument) {
  const auto [loop, position] = nest_.argument(argument);
  const std::optional<Induction> induction = findInduction(function_, function_[loop], position);
  const Type& type = function_.type(argument);
  if (!induction || !type.isScalar()) {
    return std::nullopt;
  }
  const int64_t unit = type.element == DType::Ptr ? byteWidth(type.pointee) : 1;
  MaybeSum step = Sum{};
  for (const auto [amount, subtracts] : induction->steps) {
    step = plus(std::move(step), times(of(amount), constantSum(subtracts ? -unit : unit)));
  }
  if (!step) {
    return std::nullopt;
  }
  MaybeSum sum = of(induction->first);
  int32_t term = 0;
  for (const auto& [product, coefficient] : *step) {
    Product kept = {{Factor::Kind::Count, argument, term++}};
    std::copy_if(product.begin(), product.end(), std::back_inserter(kept),
                 [](const Factor& factor) { return factor.kind == Factor::Kind::Stride; });
    kept[0].axis = kept.size() > product.size() ? Factor::kIterations : kept[0].axis;
    sum = plus(std::move(sum), Sum{{kept, coefficient}});
  }
  return sum;
}

}  // namespace tk
