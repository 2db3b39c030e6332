// Moving the elements of row-major tiles.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "compiler/execute/interpreter/plan.h"

namespace tk::execute {

/// A shape seen as [outer, length, inner] around one axis.
struct AroundAxis {
  AroundAxis(const tile::Shape& shape, int axis);

  size_t outer = 1;
  size_t length = 1;
  size_t inner = 1;
};

void broadcast(Bits* out, const tile::Shape& to, const Bits* source, const tile::Shape& from);
void permute(Bits* out, const Bits* source, const tile::Shape& from, const std::vector<int32_t>& order);
void gather(Bits* out, const Bits* source, const AroundAxis& from, const Bits* indices, const AroundAxis& to);
/// From [rows, columns, run] to [columns, rows, run].
void transposeRuns(Bits* out, const Bits* source, size_t rows, size_t columns, size_t run);

/// Runs a Splat, Broadcast, Permute, Join or Split on a program's array of `elements`. False for any other step.
bool moveElements(const tile::Function& function, const Step& step, Bits* elements);

/// "[2, 5]" for the element at `index`.
std::string coordinates(size_t index, const tile::Shape& shape);

}  // namespace tk::execute
