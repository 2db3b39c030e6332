#include "compiler/schedule/tma_boxes.h"

#include <algorithm>
#include <map>
#include <utility>

#include "compiler/analysis/address_sums.h"
#include "compiler/analysis/ranges.h"
#include "compiler/analysis/views.h"
#include "compiler/layout/wgmma_layouts.h"

namespace tk {
namespace {

using namespace tile;

constexpr int32_t kNarrowestPanelBytes = 32;
constexpr int32_t kFewestPanelRows = 8;
constexpr int kMostVisits = 256;  // Bounds both the recursion and the scalars made.

// The sums here are of parameters alone.
bool isZero(const MaybeSum& sum) { return sum == Sum{}; }
bool isUnit(const MaybeSum& step) { return isZero(step) || step == constantSum(1) || step == constantSum(-1); }

std::vector<TensorMap::Term> termsOf(const Function& function, const Sum& sum) {
  const std::vector<ValueId>& parameters = function[function.body].arguments;
  std::vector<TensorMap::Term> terms;
  for (const auto& [product, coefficient] : sum) {
    terms.push_back({static_cast<Bits>(coefficient)});
    for (const Factor& factor : product) {
      terms.back().factors.push_back(
          {static_cast<int32_t>(std::ranges::find(parameters, factor.value) - parameters.begin()),
           bitWidth(function.type(factor.value).element)});
    }
  }
  return terms;
}

// The sum as a U64 scalar.
ValueId evaluate(Inserter& at, const Sum& terms) {
  ValueId sum = at.constant({DType::U64}, 0);
  for (const auto& [factors, coefficient] : terms) {
    ValueId product = at.constant({DType::U64}, coefficient);
    for (const Factor& factor : factors) {
      product = at.binary(ScalarOp::Mul, product, at.convert(at.convert(factor.value, DType::I64), DType::U64));
    }
    sum = at.binary(ScalarOp::Add, sum, product);
  }
  return sum;
}

// A tile whose elements change by the same step from one to the next, along each of the access's two dimensions.
struct Affine {
  std::array<ValueId, 4> corners;  // Bit d of the position is set for the far end of dimension d.
  std::array<MaybeSum, 2> steps;   // For pointers, in elements.
  MaybeSum value = std::nullopt;   // Of a uniform tile.

  bool isUniform() const { return isZero(steps[0]) && isZero(steps[1]); }
};

// For each dimension of a value, the dimension of the access that it ends up along; kNoAxis where its length is 1.
using Axes = std::vector<int>;
constexpr int kNoAxis = -1;

class BoxFinder {
 public:
  BoxFinder(Function& function, std::vector<OpId>& ops, Loc loc, Shape shape)
      : function_(function), at_(function, ops, loc), shape_(std::move(shape)), holds_(at_.constant({DType::I1}, 1)) {}

  ValueId holds() const { return holds_; }
  /// Whether some tile was scaled in 32 bits, so that its true steps may not be those of its sums.
  bool hasNarrowProduct() const { return hasNarrowProduct_; }
  Inserter& at() { return at_; }
  void require(ScalarOp comparison, ValueId left, ValueId right) { require(at_.binary(comparison, left, right)); }

  // Makes it a condition that every element of the mask is true.
  bool requireAll(ValueId mask, const Axes& axes) {
    if (const ValueId scalar = scalarOf(mask); scalar != ValueId::None) {
      require(scalar);
      return true;
    }
    const std::optional<Op> op = definitionOf(mask);
    if (const std::optional<Axes> inner = op ? axesBeneath(*op, axes) : std::nullopt) {
      return requireAll(op->operands[0], *inner);
    }
    if (!op || op->code != Opcode::Elementwise) {
      return false;
    }
    if (op->scalarOp == ScalarOp::And) {
      return requireAll(op->operands[0], axes) && requireAll(op->operands[1], axes);
    }
    const bool orders = op->scalarOp >= ScalarOp::Lt && op->scalarOp <= ScalarOp::Ge;
    const std::optional<Affine> left = orders ? affine(op->operands[0], axes) : std::nullopt;
    const std::optional<Affine> right = left ? affine(op->operands[1], axes) : std::nullopt;
    if (right) {
      requireAtCorners(op->scalarOp, *left, *right);
    }
    return right.has_value();
  }

  std::optional<Affine> affine(ValueId value, const Axes& axes) {
    const DType element = function_.type(value).element;
    if (element != DType::I32 && element != DType::I64 && element != DType::Ptr) {
      return std::nullopt;
    }
    if (const ValueId scalar = scalarOf(value); scalar != ValueId::None) {
      return uniform(scalar);
    }
    const auto key = std::pair(value, axes);
    if (!known_.contains(key)) {
      const std::optional<Op> op = definitionOf(value);
      known_[key] = op ? derive(*op, axes) : std::nullopt;
    }
    return known_[key];
  }

 private:
  void require(ValueId condition) { holds_ = at_.binary(ScalarOp::And, holds_, condition); }

  void requireAtCorners(ScalarOp comparison, const Affine& left, const Affine& right) {
    requireStraight(left);
    requireStraight(right);
    for (size_t corner = 0; corner < left.corners.size(); ++corner) {
      if (twinOf(corner, left, right) == corner) {
        require(comparison, left.corners[corner], right.corners[corner]);
      }
    }
  }

  // A product that wraps, as a hash does, can pass a test at the corners and fail it between them. An I32 has not
  // wrapped if its corners lie as far apart as its steps say. For an I64 the steps must be short.
  void requireStraight(const Affine& tile) {
    const auto number = [&](Bits value) { return at_.constant({DType::U64}, value); };
    const auto wide = [&](size_t corner) { return at_.convert(tile.corners[corner], DType::I64); };
    if (std::ranges::all_of(tile.steps, isUnit)) {
      return;
    }
    for (size_t corner = 1; corner < tile.corners.size(); ++corner) {
      const size_t axis = corner / 2;
      const MaybeSum& step = tile.steps[axis];
      if (!step) {
        require(at_.constant({DType::I1}, 0));
      } else if (!isZero(step) && function_.type(tile.corners[0]).element == DType::I32) {
        const ValueId span = at_.binary(ScalarOp::Mul, evaluate(at_, *step), number(shape_[axis] - 1));
        const ValueId expected =
            at_.binary(ScalarOp::Add, wide(corner - (size_t{1} << axis)), at_.convert(span, DType::I64));
        require(ScalarOp::Le, expected, wide(corner));  // Unlike equality, these can be told before a loop.
        require(ScalarOp::Ge, expected, wide(corner));
      } else if (!isZero(step)) {
        const ValueId raised = at_.binary(ScalarOp::Add, evaluate(at_, *step), number(kTensorMapReach));
        require(ScalarOp::Lt, raised, number(2 * kTensorMapReach));
      }
    }
  }

  // The first corner at which both have the same values as at this one.
  static size_t twinOf(size_t corner, const Affine& left, const Affine& right) {
    size_t twin = 0;
    while (left.corners[twin] != left.corners[corner] || right.corners[twin] != right.corners[corner]) {
      ++twin;
    }
    return twin;
  }

  // A copy, since making scalars moves the function's operations.
  std::optional<Op> definitionOf(ValueId value) {
    const OpId id = function_[value].definition;
    return id != OpId::None && ++visits_ <= kMostVisits ? std::optional(function_[id]) : std::nullopt;
  }

  ValueId scalarOf(ValueId value) {
    if (function_.type(value).isScalar()) {
      return value;
    }
    if (const std::optional<Bits> bits = constantBits(function_, value)) {
      return at_.constant(function_.type(value).withShape({}), *bits);
    }
    const Op* splat = function_.definedBy(value, Opcode::Splat);
    return splat != nullptr ? splat->operands[0] : ValueId::None;
  }

  Affine uniform(ValueId scalar) {
    return {{scalar, scalar, scalar, scalar}, {constantSum(0), constantSum(0)}, sumOf(scalar)};
  }

  MaybeSum sumOf(ValueId scalar) {
    const DType type = function_.type(scalar).element;
    if (type != DType::I32 && type != DType::I64) {
      return std::nullopt;
    }
    if (std::ranges::count(function_[function_.body].arguments, scalar) > 0) {
      return single({Factor::Kind::Stride, scalar});
    }
    const std::optional<Op> op = definitionOf(scalar);
    if (op && op->code == Opcode::Constant) {
      return constantSum(integerValue(op->bits, type));
    }
    if (op && (op->code == Opcode::Hint || widens(*op))) {
      return sumOf(op->operands[0]);
    }
    if (!op || op->code != Opcode::Elementwise || (op->scalarOp != ScalarOp::Add && op->scalarOp != ScalarOp::Mul)) {
      return std::nullopt;
    }
    const MaybeSum left = sumOf(op->operands[0]);
    const MaybeSum right = left ? sumOf(op->operands[1]) : std::nullopt;
    return op->scalarOp == ScalarOp::Add ? plus(left, right) : times(left, right);
  }

  bool widens(const Op& op) const {
    return op.code == Opcode::Elementwise && op.scalarOp == ScalarOp::Convert &&
           function_.type(op.results[0]).element == DType::I64;
  }

  // For an operation that only rearranges its operand.
  std::optional<Axes> axesBeneath(const Op& op, const Axes& axes) const {
    if (!rearranges(op)) {
      return std::nullopt;
    }
    const Shape& from = function_.type(op.operands[0]).shape;
    const Shape& to = function_.type(op.results[0]).shape;
    Axes inner(from.size(), kNoAxis);
    for (int axis = 0; std::cmp_less(axis, to.size()); ++axis) {
      const std::optional<int> source = sourceAxis(function_, op, axis);
      if (to[axis] > 1 && !source) {
        return std::nullopt;
      }
      if (to[axis] > 1 && from[*source] > 1) {
        inner[*source] = axes[axis];
      }
    }
    return inner;
  }

  std::optional<Affine> derive(const Op& op, const Axes& axes) {
    if (const std::optional<Axes> inner = axesBeneath(op, axes)) {
      return affine(op.operands[0], *inner);
    }
    if (op.code == Opcode::Arange) {
      return range(op, axes[0]);
    }
    if (op.code != Opcode::Elementwise && op.code != Opcode::AddPointer) {
      return std::nullopt;
    }
    if (op.code == Opcode::Elementwise && op.scalarOp == ScalarOp::Select) {
      return requireAll(op.operands[0], axes) ? affine(op.operands[1], axes) : std::nullopt;
    }
    std::optional<Affine> left = affine(op.operands[0], axes);
    if (left && widens(op)) {
      requireStraight(*left);
      left->corners = cornersOf(op, *left, *left);
      return left;
    }
    const std::optional<Affine> right = left && op.operands.size() == 2 ? affine(op.operands[1], axes) : std::nullopt;
    return right ? combine(op, *left, *right) : std::nullopt;
  }

  Affine range(const Op& op, int axis) {
    const auto first = static_cast<int32_t>(op.bits);
    const int32_t length = function_.type(op.results[0]).shape[0];
    Affine result = uniform(at_.int32(first));
    if (axis != kNoAxis) {
      result.corners[size_t{1} << axis] = result.corners[3] = at_.int32(first + (length - 1));
      result.steps[axis] = constantSum(1);
      result.value = std::nullopt;
    }
    return result;
  }

  std::optional<Affine> combine(const Op& op, const Affine& left, const Affine& right) {
    Affine result;
    switch (op.code == Opcode::AddPointer ? ScalarOp::Add : op.scalarOp) {
      case ScalarOp::Add:
      case ScalarOp::Sub: {
        const MaybeSum sign = constantSum(op.code == Opcode::Elementwise && op.scalarOp == ScalarOp::Sub ? -1 : 1);
        result.steps = {plus(left.steps[0], times(sign, right.steps[0])),
                        plus(left.steps[1], times(sign, right.steps[1]))};
        break;
      }
      case ScalarOp::Mul: {
        const Affine& scale = left.isUniform() ? left : right;
        const Affine& scaled = left.isUniform() ? right : left;
        if (!scale.isUniform()) {
          return std::nullopt;
        }
        hasNarrowProduct_ = hasNarrowProduct_ || function_.type(op.results[0]).element == DType::I32;
        result.steps = {times(scaled.steps[0], scale.value), times(scaled.steps[1], scale.value)};
        break;
      }
      case ScalarOp::Rem:
        requireAtCorners(ScalarOp::Ge, left, uniform(at_.constant(Type(function_.type(left.corners[0])), 0)));
        requireAtCorners(ScalarOp::Lt, left, right);
        return left;
      case ScalarOp::Min:
      case ScalarOp::Max:
        requireAtCorners((op.scalarOp == ScalarOp::Min) != left.isUniform() ? ScalarOp::Le : ScalarOp::Ge, left, right);
        return left.isUniform() ? right : left;
      default:
        return std::nullopt;
    }
    result.corners = cornersOf(op, left, right);
    return result;
  }

  std::array<ValueId, 4> cornersOf(const Op& op, const Affine& left, const Affine& right) {
    const Type type = function_.type(op.results[0]).withShape({});
    std::array<ValueId, 4> corners{};
    for (size_t corner = 0; corner < corners.size(); ++corner) {
      Op scalar = op;
      scalar.operands = {left.corners[corner], right.corners[corner]};
      scalar.operands.resize(op.operands.size());
      const size_t twin = twinOf(corner, left, right);
      corners[corner] = twin == corner ? at_.make(std::move(scalar), type) : corners[twin];
    }
    return corners;
  }

  Function& function_;
  Inserter at_;
  Shape shape_;
  ValueId holds_;
  bool hasNarrowProduct_ = false;
  std::map<std::pair<ValueId, Axes>, std::optional<Affine>> known_;
  int visits_ = 0;
};

}  // namespace

bool fitsPanels(const Type& type, int fastest) {
  return type.rank() == 2 && type.shape[fastest] * byteWidth(type.element) >= kNarrowestPanelBytes &&
         type.shape[1 - fastest] >= kFewestPanelRows;
}

std::optional<Box> findBox(Function& function, const FactTable& facts, OpId access, int fastest) {
  const Op op = function[access];
  const Type type = {function.type(pointerOf(op)).pointee, function.type(pointerOf(op)).shape};
  const int32_t base = facts[pointerOf(op)].parameter;
  if (base == Facts::kAnyParameter || !fitsPanels(type, fastest) ||
      function.type(function[function.body].arguments[base]).element != DType::Ptr) {
    return std::nullopt;
  }
  Box box{};
  BoxFinder finder(function, box.ops, op.loc, type.shape);
  const std::optional<Affine> pointer = finder.affine(pointerOf(op), {0, 1});
  const MaybeSum stride =
      pointer ? times(pointer->steps[1 - fastest], constantSum(byteWidth(type.element))) : std::nullopt;
  if (!stride || stride->empty() || pointer->steps[fastest] != constantSum(1) ||
      (maskOf(op) != ValueId::None && !finder.requireAll(maskOf(op), {0, 1}))) {
    return std::nullopt;
  }
  const int32_t rows = type.shape[1 - fastest];
  box.map = {base, termsOf(function, *stride), rows, std::min(rows, kMostBoxRows),
             Panels(type.shape, fastest, byteWidth(type.element)).widthBytes};

  Inserter& at = finder.at();
  const auto number = [&](Bits value) { return at.constant({DType::U64}, value); };
  const auto addressOf = [&](ValueId scalar) {
    return at.make({.code = Opcode::Elementwise, .operands = {scalar}, .scalarOp = ScalarOp::Bitcast}, {DType::U64});
  };
  const ValueId address = addressOf(function[function.body].arguments[base]);
  const ValueId start = at.binary(ScalarOp::And, address, number(~(kTensorMapAlignment - 1)));
  box.offset = at.binary(ScalarOp::Sub, addressOf(pointer->corners[0]), start);
  box.rowStride = evaluate(at, *stride);
  const ValueId both = at.binary(ScalarOp::Or, box.offset, box.rowStride);
  const ValueId strays = at.binary(ScalarOp::And, both, number(~(kTensorMapReach - kTensorMapAlignment)));
  const ValueId zero = number(0);
  // A stride of zero wraps round to fail this too.
  const Bits longest =
      finder.hasNarrowProduct() ? kLongestOffsetStep / rows * byteWidth(type.element) : kTensorMapReach;
  finder.require(ScalarOp::Lt, at.binary(ScalarOp::Sub, box.rowStride, number(1)), number(longest));
  finder.require(ScalarOp::Eq, strays, zero);
  box.holds = finder.holds();
  return box;
}

void copyBoxOrElse(Compilation& compilation, const Box& box, Substitution& values, Op copy, std::vector<OpId> otherwise,
                   std::vector<OpId>& ops) {
  Function& function = compilation.function;
  const Loc loc = copy.loc;
  Inserter at(function, ops, loc);
  for (const OpId id : box.ops) {
    at.clone(id, values);
  }
  std::vector<TensorMap>& maps = compilation.tensorMaps;
  const size_t map = std::ranges::find(maps, box.map) - maps.begin();
  maps.resize(std::max(maps.size(), map + 1), box.map);
  copy.tensorMap = static_cast<int32_t>(map);
  copy.operands.push_back(values(box.offset));
  const OpId byBox = function.addOp(std::move(copy), {});
  function[at.branch(values(box.holds), {byBox}, std::move(otherwise))].elseIsRare = true;
}

}  // namespace tk
