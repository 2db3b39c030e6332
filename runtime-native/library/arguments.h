// From the C interface's arguments to a kernel's parameters.
#pragma once

#include <span>
#include <vector>

#include "include/tilekern/c_api.h"
#include "runtime-native/launch_rules.h"

namespace tk {

/// Throws an Input error that names the parameter whose rule an argument breaks.
std::vector<Bits> bindArguments(const std::vector<ParameterRule>& rules, std::span<const TkArgument> arguments);

}  // namespace tk
