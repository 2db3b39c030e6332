// Laws of the scalar operations, for the folders of both IRs.
#pragma once

#include <optional>

#include "compiler/ir/dtype.h"
#include "compiler/ir/scalar_op.h"

namespace tk {

constexpr bool isCommutative(ScalarOp op) {
  return op == ScalarOp::Add || op == ScalarOp::Mul || op == ScalarOp::And || op == ScalarOp::Or || op == ScalarOp::Xor;
}

/// The integer e for which `x op e` is always x.
constexpr std::optional<Bits> rightIdentity(ScalarOp op, DType type) {
  switch (op) {
    case ScalarOp::Add:
    case ScalarOp::Sub:
    case ScalarOp::Or:
    case ScalarOp::Xor:
    case ScalarOp::Shl:
    case ScalarOp::Shr:
      return 0;
    case ScalarOp::Mul:
    case ScalarOp::Div:
      return 1;
    case ScalarOp::And:
      return truncateBits(~Bits{0}, bitWidth(type));
    default:
      return std::nullopt;
  }
}

}  // namespace tk
