// AMD's GPUs and what each has.
#pragma once

#include <vector>

#include "compiler/targets/target.h"

namespace tk::amd {

/// The architectures, by the `Target::capability` of the chip that stands for each.
enum class Family : int32_t { Cdna2 = 90, Cdna3 = 94, Rdna3 = 110, Rdna4 = 120 };

std::vector<Target> makeTargets();
bool isAmd(const Target& target);
inline Family familyOf(const Target& target) { return static_cast<Family>(target.capability); }
inline bool isRdna(const Target& target) { return familyOf(target) >= Family::Rdna3; }

}  // namespace tk::amd
