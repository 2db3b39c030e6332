#pragma once

#include "compiler/frontend/kernel/emitter.h"

namespace tk::frontend {

/// `tile[index]`: None, `:` and `...` as in Triton, and beyond it constant slices and integer scalars.
ValueId indexTile(Emitter& em, ValueId tile, py::Value index);

}  // namespace tk::frontend
