// Integer division by a constant, a parameter or another scalar, as a product with its reciprocal. NVIDIA's
// assembler does not do this itself. The method is that of Granlund and Montgomery, "Division by Invariant Integers
// using Multiplication" (1994).
#pragma once

#include "compiler/lower/builder.h"

namespace tk::lower {

/// `op` is Div or Rem, `type` has 32 or 64 bits, and `divisor` is from 2 to the largest signed number of that width.
thread::Reg divideByConstant(thread::Builder& builder, ScalarOp op, DType type, thread::Reg dividend, Bits divisor,
                             bool isNonNegative);

/// Of I32 numbers, where the dividend is not negative. `reciprocal` is as thread::Program::reciprocals describes it.
thread::Reg divideByReciprocal(thread::Builder& builder, ScalarOp op, thread::Reg dividend, thread::Reg divisor,
                               thread::Reg reciprocal);

/// Of 32-bit numbers. It works the reciprocal out with one true division, which all that have this divisor share.
thread::Reg divideByShared(thread::Builder& builder, ScalarOp op, DType type, thread::Reg dividend, thread::Reg divisor,
                           bool isNonNegative);

}  // namespace tk::lower
