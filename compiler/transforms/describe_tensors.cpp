// Gives each TMA copy of a Gluon kernel a tensor map, which the launcher encodes from the kernel's arguments.
//
//   tma_load %base, %view, %row, %column, %m, %n, %stride, %one, %bar   =>   tma_load %base, %view, %row, %column, %bar
//   map=0

#include <algorithm>

#include "compiler/layout/stated_layout.h"
#include "compiler/transforms/passes.h"

namespace tk {
namespace {

using namespace tile;
using Sum = TensorMap::Sum;

constexpr size_t kMostTerms = 64;
constexpr int kMostOperations = 1000;

class TensorReader {
 public:
  TensorReader(const Function& function, const Op& copy) : function_(function), copy_(copy) {}

  TensorMap read() {
    const Type& block = function_.type(copy_.operands[1]);
    const size_t rank = block.shape.size();
    Shape box = boxOfBlock(partOfOneBlock(), byteWidth(block.element), copy_.swizzle);
    box[0] = picksRows(function_, copy_) ? 1 : box[0];
    TensorMap::Tensor tensor;
    tensor.format = {
        static_cast<uint32_t>(rank), {}, block.element, copy_.swizzle, copy_.padsWithNan, copy_.isFp4Padded};
    std::copy(box.rbegin(), box.rend(), tensor.format.box.begin());
    for (size_t axis = rank; axis-- > 0;) {
      tensor.lengths.push_back(
          scaled(sumOf(copy_.operands[2 + rank + axis]), copy_.isFp4Padded && axis + 1 == rank ? 2 : 1));
      if (axis + 1 < rank) {
        tensor.strides.push_back(scaled(sumOf(copy_.operands[2 + (2 * rank) + axis]), byteWidth(block.element)));
      }
    }
    ValueId base = copy_.operands[0];
    for (; parameterOf(base) < 0; base = definitionOf(base).operands[0]) {
      const Op& op = definitionOf(base);
      if (op.code == Opcode::AddPointer) {
        tensor.offset = joined(tensor.offset, scaled(sumOf(op.operands[1]), byteWidth(function_.type(base).pointee)));
      } else if (op.code != Opcode::Hint && (op.code != Opcode::Elementwise || op.scalarOp != ScalarOp::Bitcast)) {
        refuse();
      }
    }
    return {.base = parameterOf(base), .tensor = std::move(tensor)};
  }

 private:
  Shape partOfOneBlock() const {
    const Shape& whole = function_.type(copy_.operands[1]).shape;
    const Basis offsets = viewLayout(*function_.definedBy(copy_.operands[1], Opcode::View), whole).offsets;
    Shape part = whole;
    for (int axis = 0; axis < std::ssize(whole); ++axis) {
      for (const Index bit : bitsOf(dimensionBits(whole, axis))) {
        part[axis] >>= applyBasis(offsets, bit) >= kInOtherBlock ? 1 : 0;
      }
    }
    return part;
  }

  [[noreturn]] void refuse() const {
    fail(DiagnosticKind::Unsupported, copy_.loc,
         "Tilekern lacks TMA descriptors that are worked out while the kernel runs",
         "the base, shape and strides may only add and multiply the kernel's signed arguments and constants; describe "
         "the whole tensor, and move the block by its coordinates");
  }

  int32_t parameterOf(ValueId value) const {
    const std::vector<ValueId>& parameters = function_[function_.body].arguments;
    const auto found = std::ranges::find(parameters, value);
    return found != parameters.end() ? static_cast<int32_t>(found - parameters.begin()) : -1;
  }

  const Op& definitionOf(ValueId value) {
    if (function_[value].definition == OpId::None || ++operations_ > kMostOperations) {
      refuse();
    }
    return function_[function_[value].definition];
  }

  Sum joined(Sum left, const Sum& right) const {
    left.insert(left.end(), right.begin(), right.end());
    if (left.size() > kMostTerms) {
      refuse();
    }
    return left;
  }

  static Sum scaled(Sum sum, int64_t factor, const std::vector<TensorMap::Term::Factor>& more = {}) {
    for (TensorMap::Term& term : sum) {
      term.constant *= static_cast<Bits>(factor);
      term.factors.insert(term.factors.end(), more.begin(), more.end());
    }
    return sum;
  }

  Sum sumOf(ValueId value) {
    const DType type = function_.type(value).element;
    if (parameterOf(value) >= 0 && isSigned(type)) {
      return {{1, {{parameterOf(value), bitWidth(type)}}}};
    }
    const Op& op = definitionOf(value);
    const auto is = [&](ScalarOp which) { return op.code == Opcode::Elementwise && op.scalarOp == which; };
    if (op.code == Opcode::Constant && isInteger(type)) {
      return {{static_cast<Bits>(integerValue(op.bits, type))}};
    }
    if (op.code == Opcode::Hint || (is(ScalarOp::Convert) && bitWidth(type) >= 32)) {
      return sumOf(op.operands[0]);
    }
    if (!is(ScalarOp::Add) && !is(ScalarOp::Sub) && !is(ScalarOp::Mul)) {
      refuse();
    }
    const Sum left = sumOf(op.operands[0]);
    const Sum right = sumOf(op.operands[1]);
    if (!is(ScalarOp::Mul)) {
      return joined(left, scaled(right, is(ScalarOp::Sub) ? -1 : 1));
    }
    Sum product;
    for (const TensorMap::Term& term : right) {
      product = joined(std::move(product), scaled(left, static_cast<int64_t>(term.constant), term.factors));
    }
    return product;
  }

  const Function& function_;
  const Op& copy_;
  int operations_ = 0;
};

}  // namespace

void describeTensors(Compilation& compilation) {
  Function& function = compilation.function;
  std::vector<TensorMap>& maps = compilation.tensorMaps;
  walk(function, function.body, [&](OpId id) {
    Op& op = function[id];
    if (!isTmaCopy(op)) {
      return;
    }
    const int rank = function.type(op.operands[1]).rank();
    if (!compilation.mayUseTensorMaps || std::ssize(op.operands) < 2 + (3 * rank)) {
      fail(DiagnosticKind::Unsupported, op.loc, "TMA needs a tensor map, which this launcher cannot pass",
           "launch the kernel from Python, with tkrun, or with the C launcher");
    }
    TensorMap map = TensorReader(function, op).read();
    op.tensorMap = static_cast<int32_t>(std::ranges::find(maps, map) - maps.begin());
    if (op.tensorMap == std::ssize(maps)) {
      maps.push_back(std::move(map));
    }
    op.operands.erase(op.operands.begin() + 2 + rank, op.operands.begin() + 2 + (ptrdiff_t{3} * rank));
  });
}

}  // namespace tk
