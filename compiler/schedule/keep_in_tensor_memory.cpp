// A dot in tensor memory that only adds to a loop's carried value leaves its sums there until the loop ends:
//
//   for i:                              write acc
//     write acc                 =>      for i:
//     tcgen05.mma, and wait               tcgen05.mma, and wait
//     acc = read                        acc = read
//
// Where a producer brings both operands, nothing waits in the loop: the tensor cores release the stages themselves.

#include <algorithm>

#include "compiler/schedule/dot_instructions.h"
#include "compiler/schedule/loop_schedule.h"

namespace tk {
namespace {

using namespace tile;

bool isFedByProducer(const Compilation& compilation, ValueId operand) {
  const Function& function = compilation.function;
  const ValueId buffer = function.definedBy(operand, Opcode::SharedView)->operands[0];
  const auto reads = [&](OpId read) { return function[read].operands[0] == buffer; };
  return compilation.endsOf(buffer) != nullptr && std::ranges::none_of(findOps(function, Opcode::SharedRead), reads);
}

void markDots(Compilation& compilation, RegionId body) {
  Function& function = compilation.function;
  std::vector<OpId> dots;
  int32_t columns = 0;
  walk(function, body, [&](OpId id) {
    if (isInTensorMemory(function[id])) {
      dots.push_back(id);
      columns += tensorColumns(function, function[id]);
    }
  });
  const auto isOwn = [&](OpId id) { return std::ranges::count(function[body].ops, id) > 0; };
  if (columns > compilation.target.tensorMemory.columns || !std::ranges::all_of(dots, isOwn)) {
    return;
  }
  const ValueTable<int> uses = countUses(function, body);
  for (const OpId id : dots) {
    if (Op& dot = function[id]; onlyAccumulates(function, body, uses, dot)) {
      const bool runsOn = !hasScales(dot) && isFedByProducer(compilation, dot.operands[0]) &&
                          isFedByProducer(compilation, dot.operands[1]);
      dot.dotMode = runsOn ? DotMode::TensorInFlight : DotMode::TensorInPlace;
    }
  }
}

}  // namespace

void keepInTensorMemory(Compilation& compilation) {
  if (compilation.target.tensorMemory.columns > 0) {
    for (const OpId loop : findOps(compilation.function, Opcode::For)) {
      markDots(compilation, compilation.function[loop].regions[0]);
    }
  }
}

}  // namespace tk
