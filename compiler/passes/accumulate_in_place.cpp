// A group dot that only adds to a loop's carried value works in that value's registers. Given copies to and fro, the
// assembler often keeps them.

#include "compiler/passes/pipeline_plan.h"

namespace tk {

using namespace tile;

void accumulateInPlace(Compilation& compilation) {
  Function& function = compilation.function;
  walk(function, function.body, [&](OpId id) {
    if (function[id].code != Opcode::For) {
      return;
    }
    const RegionId body = function[id].regions[0];
    for (const OpId inner : function[body].ops) {
      if (Op& dot = function[inner]; dot.dotMode == DotMode::Group && onlyAccumulates(function, body, dot)) {
        dot.dotMode = DotMode::GroupInPlace;
      }
    }
  });
}

}  // namespace tk
