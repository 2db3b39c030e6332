// NVIDIA's machine code as text.
#pragma once

#include <string>

#include "compiler/targets/target.h"

namespace tk {

/// Assembles with ptxas and disassembles with nvdisasm. Throws an Unavailable error when either is missing.
std::string sassOf(const std::string& ptx, const Target& target);

}  // namespace tk
