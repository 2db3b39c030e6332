// Gives a dot of 8-bit floats operands that the target can multiply. F16 holds every one of their values.
//
//   dot(a: fp8e4nv, b: fp8e5, c)   =>   dot(convert(a): fp16, convert(b): fp16, c)

#include "compiler/layout/standard_layouts.h"
#include "compiler/passes/passes.h"

namespace tk {
namespace {

using namespace tile;

bool needsWidening(const Compilation& compilation, const Op& op) {
  const Function& function = compilation.function;
  if (op.code != Opcode::Dot || !isFloat8(function.type(op.operands[0]).element)) {
    return false;
  }
  const Type& a = function.type(op.operands[0]);
  const Type& b = function.type(op.operands[1]);
  return a.element != b.element ||
         chooseMatrixInstruction(compilation.target, DotShape::of(a.shape, b.shape), a.element,
                                 function.type(op.results[0]).element, false) == nullptr;
}

void widenIn(Compilation& compilation, RegionId region) {
  Function& function = compilation.function;
  std::vector<OpId> ops;
  for (const OpId id : std::vector<OpId>(function[region].ops)) {
    for (const RegionId inner : std::vector<RegionId>(function[id].regions)) {
      widenIn(compilation, inner);
    }
    if (needsWidening(compilation, function[id])) {
      Inserter at(function, ops, function[id].loc);
      for (size_t side = 0; side < 2; ++side) {
        const ValueId wide = at.convert(function[id].operands[side], DType::F16);
        function[id].operands[side] = wide;
      }
      function[id].count = 0;
    }
    ops.push_back(id);
  }
  function[region].ops = std::move(ops);
}

}  // namespace

void widenFloat8Dots(Compilation& compilation) { widenIn(compilation, compilation.function.body); }

}  // namespace tk
