// The one definition of each scalar operation, used by the constant folders, the interpreter and the simulator.
#pragma once

#include <cstddef>

#include "compiler/ir/dtype.h"
#include "compiler/ir/scalar_op.h"

namespace tk {

/// The result of `op` on operands of type `operand`. Gives the same bits on every host unless `isApproximate(op)`;
/// that includes the bits of a NaN.
Bits evaluate(ScalarOp op, DType result, DType operand, Bits a, Bits b = 0, Bits c = 0);

/// `evaluate` over arrays, choosing the operation once. Unused operands may be null, and `out` may be an operand.
void evaluateEach(ScalarOp op, DType result, DType operand, size_t count, Bits* out, const Bits* a, const Bits* b,
                  const Bits* c);

/// What an atomic leaves in memory that held `old`. Only CompareExchange reads `expected`.
Bits evaluateAtomic(AtomicOp op, DType type, Bits old, Bits value, Bits expected);

/// The value of an element of any type.
double toDouble(Bits value, DType type);
/// The nearest element of `type`, as ScalarOp::Convert from F64 gives it.
Bits fromDouble(double value, DType type);

}  // namespace tk
