// Cutting a repro down to some of its launches.
#pragma once

#include <cstdint>
#include <vector>

#include "compiler/repro/repro.h"

namespace tk::repro {

/// Keeps the launches among `steps`, what they depend on, and the checks that depend on nothing more; then drops the
/// buffers and recipes that are left without use. `steps` become their new numbers.
///
/// A launch is taken to read and write every buffer that it can reach.
Repro slice(const Repro& repro, std::vector<uint32_t>& steps);

}  // namespace tk::repro
