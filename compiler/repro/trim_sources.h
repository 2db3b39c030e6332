// Shortening a repro's sources to what its launches reach.
#pragma once

#include "compiler/repro/repro.h"

namespace tk::repro {

/// Blanks the comments and the top-level statements that no kernel can reach by name, and drops files that are left
/// without use. Every line keeps its number. A file that does not parse stays as it is.
Repro trimSources(Repro repro);

}  // namespace tk::repro
