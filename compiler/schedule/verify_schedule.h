// Checks scheduled IR: what tile_verify.h cannot see, because it lies in a Placement or in several roles' functions.
// Each check throws an Internal error at the first faulty operation, which blames `pass`.
#pragma once

#include <string_view>

#include "compiler/transforms/passes.h"

namespace tk {

/// Of one role, once layouts are assigned. Each tile has a layout that fits its shape and the role's warps, operands
/// and results lie as their opcode needs, and each buffer that is used has a place for every element.
void verifyLayouts(const Compilation& role, std::string_view pass);

/// Until a pass has placed the readers' releases, those may be missing.
enum class Releases : uint8_t { OfFillers, All };

/// Of all roles. One role fills each channel and one other reads it, both agree on what it holds, and on every path
/// each stage that is acquired is released once, after its uses.
void verifyChannels(const Compilation& kernel, std::string_view pass, Releases releases);

/// For the two files that check.
[[noreturn]] void failScheduleRule(const Compilation& role, const tile::Op* op, std::string_view pass,
                                   std::string_view rule);

}  // namespace tk
