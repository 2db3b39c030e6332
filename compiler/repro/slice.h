// Cutting a repro down to some of its launches.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "compiler/repro/repro.h"

namespace tk::repro {

/// False only if the launch is sure to leave the buffer as it was.
using MayWrite = std::function<bool(const Launch& launch, uint32_t buffer)>;

/// Keeps the launches among `steps`, what they depend on, and the checks that depend on nothing more; then drops the
/// buffers and recipes that are left without use. `steps` become their new numbers.
///
/// A launch reads every buffer that it can reach. `mayWrite` is asked only when some launches are left out.
Repro slice(const Repro& repro, std::vector<uint32_t>& steps, const MayWrite& mayWrite, bool keepChecks = true);

}  // namespace tk::repro
