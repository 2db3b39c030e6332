#include "compiler/execute/interpreter/shapes.h"

#include <algorithm>

#include "compiler/support/text.h"

namespace tk::execute {
namespace {

struct Dimension {
  size_t length;
  size_t stride;
};

std::vector<Dimension> dimensionsOf(const tile::Shape& shape) {
  std::vector<Dimension> dimensions(shape.size());
  size_t stride = 1;
  for (size_t i = shape.size(); i-- > 0;) {
    dimensions[i] = {static_cast<size_t>(shape[i]), stride};
    stride *= dimensions[i].length;
  }
  return dimensions;
}

/// Writes the elements of a strided view in order, and returns the end of what it wrote.
Bits* copyView(Bits* out, const Bits* source, const Dimension* dimensions, size_t rank) {
  if (rank == 0) {
    return std::copy_n(source, 1, out);
  }
  const auto [length, stride] = dimensions[0];
  if (rank == 1 && stride <= 1) {
    return stride == 0 ? std::fill_n(out, length, *source) : std::copy_n(source, length, out);
  }
  for (size_t i = 0; i < length; ++i, source += stride) {
    if (rank == 1) {
      *out++ = *source;
    } else {
      out = copyView(out, source, dimensions + 1, rank - 1);
    }
  }
  return out;
}

}  // namespace

AroundAxis::AroundAxis(const tile::Shape& shape, int axis) : length(shape[axis]) {
  for (int i = 0; i < static_cast<int>(shape.size()); ++i) {
    if (i != axis) {
      (i < axis ? outer : inner) *= shape[i];
    }
  }
}

void broadcast(Bits* out, const tile::Shape& to, const Bits* source, const tile::Shape& from) {
  std::vector<Dimension> view = dimensionsOf(from);
  for (size_t i = 0; i < view.size(); ++i) {
    if (from[i] != to[i]) {
      view[i] = {static_cast<size_t>(to[i]), 0};
    }
  }
  copyView(out, source, view.data(), view.size());
}

void permute(Bits* out, const Bits* source, const tile::Shape& from, const std::vector<int32_t>& order) {
  const std::vector<Dimension> dimensions = dimensionsOf(from);
  std::vector<Dimension> view(order.size());
  std::transform(order.begin(), order.end(), view.begin(), [&](int32_t dimension) { return dimensions[dimension]; });
  copyView(out, source, view.data(), view.size());
}

void gather(Bits* out, const Bits* source, const AroundAxis& from, const Bits* indices, const AroundAxis& to) {
  for (size_t outer = 0; outer < to.outer; ++outer, source += from.length * from.inner) {
    for (size_t position = 0; position < to.length; ++position) {
      for (size_t inner = 0; inner < to.inner; ++inner) {
        *out++ = source[*indices++ % from.length * from.inner + inner];
      }
    }
  }
}

void transposeRuns(Bits* out, const Bits* source, size_t rows, size_t columns, size_t run) {
  const Dimension view[] = {{columns, run}, {rows, columns * run}, {run, 1}};
  if (rows == 1 || columns == 1) {
    std::copy_n(source, rows * columns * run, out);
  } else {
    copyView(out, source, view, run == 1 ? 2 : 3);
  }
}

bool moveElements(const tile::Function& function, const Step& step, Bits* elements) {
  const tile::Op& op = *step.op;
  const auto in = [&](size_t index) { return elements + step.in[index]; };
  const auto out = [&](size_t index) { return elements + step.out[index]; };
  switch (op.code) {
    case tile::Opcode::Splat:
      std::fill_n(out(0), step.count, *in(0));
      return true;
    case tile::Opcode::Broadcast:
      broadcast(out(0), function.type(op.results[0]).shape, in(0), function.type(op.operands[0]).shape);
      return true;
    case tile::Opcode::Permute:
      permute(out(0), in(0), function.type(op.operands[0]).shape, op.dims);
      return true;
    case tile::Opcode::Join:
      for (size_t i = 0; i < step.count; ++i) {
        out(0)[i] = in(i % 2)[i / 2];
      }
      return true;
    case tile::Opcode::Split:
      for (size_t i = 0; i < size_t{2} * step.count; ++i) {
        out(i % 2)[i / 2] = in(0)[i];
      }
      return true;
    default:
      return false;
  }
}

std::string coordinates(size_t index, const tile::Shape& shape) {
  std::vector<std::string> parts;
  for (const Dimension& dimension : dimensionsOf(shape)) {
    parts.push_back(concat(index / dimension.stride % dimension.length));
  }
  return concat("[", join(parts, ", "), "]");
}

}  // namespace tk::execute
