#include "compiler/analysis/views.h"

namespace tk {

using namespace tile;

std::optional<int> axisBeforeReshape(const Shape& from, const Shape& to, int axis) {
  int64_t outer = elementCount(Shape(to.begin(), to.begin() + axis));
  for (size_t i = 0; i < from.size() && outer >= 1; outer /= from[i++]) {
    if (outer == 1 && from[i] > 1) {
      return static_cast<int>(i);
    }
  }
  return std::nullopt;
}

std::optional<int> sourceAxis(const Function& function, const Op& view, int axis) {
  if (view.code != Opcode::Reshape) {
    return view.code == Opcode::Permute ? view.dims[axis] : axis;
  }
  const Shape& from = function.type(view.operands[0]).shape;
  const Shape& to = function.type(view.results[0]).shape;
  const std::optional<int> source = axisBeforeReshape(from, to, axis);
  return source && from[*source] == to[axis] ? source : std::nullopt;
}

}  // namespace tk
