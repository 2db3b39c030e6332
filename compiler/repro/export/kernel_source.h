// Freeing a repro's kernels from the host code around them.
#pragma once

#include "compiler/repro/repro.h"

namespace tk::repro {

/// The same launches, in files that CPython can import without running the original program. Each kernel is a global
/// of its file, with no decorator but `jit`, and has no line or captures. The files hold only what the kernels reach.
Repro withPlainKernels(Repro repro);

/// A constant argument as CPython reads it in its kernel's file. Throws an Input error for text that is not one
/// expression.
std::string constantCode(const Argument& argument);

/// "ops.add" for "ops/add.py".
std::string moduleNameOf(std::string_view file);

}  // namespace tk::repro
