// One mention of a variable in a kernel, with what the variable held there.
#pragma once

#include <optional>
#include <string>

#include "compiler/ir/tile.h"

namespace tk::frontend {

struct Variable {
  std::string name;
  Loc loc;
  std::optional<tile::Type> type;  ///< Absent for a constant.
  std::string constant;            ///< As Python shows it.
  // How tile IR knows the value: by the first variable that held it, and by where it was computed.
  std::string valueName;
  Loc valueLoc;
};

}  // namespace tk::frontend
