// Shortening a repro's sources to what its launches reach.
#pragma once

#include "compiler/repro/repro.h"

namespace tk::repro {

/// Blanks the comments and the top-level statements that no kernel can reach by name. Every line keeps its
/// number. Nothing changes when a file does not parse.
Repro trimSources(Repro repro);

}  // namespace tk::repro
