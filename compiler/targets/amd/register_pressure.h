// A rough count of the vector registers that a program needs, made before LLVM allocates them.
#pragma once

#include <cstdint>

#include "compiler/ir/thread.h"

namespace tk::amd {

/// The most 32-bit words that are live at once and may differ among lanes.
int32_t estimateVectorRegisters(const thread::Program& program);

}  // namespace tk::amd
