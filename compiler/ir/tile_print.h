// Tile IR as text, for people and tests.
#pragma once

#include <functional>
#include <string>

#include "compiler/ir/tile.h"

namespace tk::tile {

/// "[64, 32]"
std::string print(const Shape& shape);
/// "fp32", "*fp16[64, 32]"
std::string print(const Type& type);

/// Text to put after a value's type where it is defined, such as its layout. May give "".
using Annotator = std::function<std::string(ValueId)>;

/// Values are named after their variables, or else numbered in order of appearance.
std::string print(const Function& function, const Annotator& annotate = {});

}  // namespace tk::tile
