// Python's arithmetic on Bool, Int and Float values.
#pragma once

#include <string>

#include "compiler/frontend/python/evaluator.h"

namespace tk::py {

/// Absent when the operator does not apply, as for `1.5 & 2`.
Value numberBinary(Evaluator& ev, ast::BinaryOp op, Value left, Value right);
/// For Eq to Ge.
bool numberCompare(ast::CompareOp op, Value left, Value right);
/// Whether `op`, one of Eq to Ge, holds for a negative, zero or positive `order`.
bool orderSatisfies(ast::CompareOp op, int order);
/// Python's `int(value)`.
Value truncateToInteger(Evaluator& ev, double value);

std::string integerText(Integer value, int base = 10);
/// Python's `repr`: "0.1", "1e+20", "inf".
std::string realText(double value);
/// Python's `int(text, base)`; base 0 reads a literal with its prefix. Absent for bad text.
Value parseInteger(Evaluator& ev, std::string_view text, int base);

}  // namespace tk::py
