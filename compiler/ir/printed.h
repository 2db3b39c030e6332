// The IRs as text that knows where it came from, for tools that show it beside the source.
#pragma once

#include <string>
#include <vector>

#include "compiler/support/diagnostic.h"

namespace tk {

struct Printed {
  std::string text;
  std::vector<Loc> origins;  ///< One for each line.
};

namespace tile {
struct Function;
Printed printWithOrigins(const Function& function);
}  // namespace tile

namespace thread {
struct Program;
Printed printWithOrigins(const Program& program);
}  // namespace thread

}  // namespace tk
