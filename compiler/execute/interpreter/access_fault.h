// The message for a bad access, which ends a plain run and is a finding of a checked one.
#pragma once

#include "compiler/execute/cpu_device.h"

namespace tk::execute {

/// For element `index` of `op`, whose address is out of bounds or misaligned.
Diagnostic accessFault(const RunningProgram& program, const tile::Op& op, const tile::Type& pointer, size_t index,
                       Bits address);

}  // namespace tk::execute
