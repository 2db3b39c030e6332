// Operations that only move elements about, and where they take each dimension from.
#pragma once

#include <optional>

#include "compiler/ir/tile.h"

namespace tk {

/// A Splat, a Broadcast, a Reshape or a Permute.
inline bool isShapeChange(const tile::Op& op) {
  return op.code >= tile::Opcode::Splat && op.code <= tile::Opcode::Permute;
}

/// Whether the result holds its one operand's elements, and no others.
inline bool rearranges(const tile::Op& op) {
  return isShapeChange(op) || op.code == tile::Opcode::Hint || op.code == tile::Opcode::ConvertLayout;
}

/// The tile that a dot's operand is, or is the transpose of.
inline tile::ValueId beneathTranspose(const tile::Function& function, tile::ValueId operand) {
  const tile::Op* permute = function.definedBy(operand, tile::Opcode::Permute);
  return permute != nullptr ? permute->operands[0] : operand;
}

/// The dimension of `from` that starts where dimension `axis` of `to` does.
std::optional<int> axisBeforeReshape(const tile::Shape& from, const tile::Shape& to, int axis);

/// For a tile that is rearranged: its dimension that becomes the result's `axis`, which is longer than 1. Nothing if a
/// reshape cuts or merges it.
std::optional<int> sourceAxis(const tile::Function& function, const tile::Op& view, int axis);

}  // namespace tk
