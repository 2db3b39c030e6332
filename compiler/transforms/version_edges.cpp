// A bound that may fall within a vector makes every access narrow, though only the last program meets it. So the other
// programs get a copy of the kernel without that mask:
//
//   store(p + i, x, i < n)    =>    if last(i) < n: store(p + i, x)    else: store(p + i, x, i < n)
#include <algorithm>
#include <utility>

#include "compiler/analysis/alignment.h"
#include "compiler/transforms/extents.h"
#include "compiler/transforms/passes.h"

namespace tk {
namespace {

using namespace tile;

constexpr size_t kMostOps = 1024;  // Larger kernels would take long to assemble twice.

// A scalar that says that the comparison holds for the whole tile, or None.
ValueId testWholeTile(const Function& function, Extents& extents, const Op& comparison) {
  const Type type = function.type(comparison.operands[0]);
  if (comparison.scalarOp != ScalarOp::Lt || (type.element != DType::I32 && type.element != DType::I64)) {
    return ValueId::None;
  }
  const std::optional<Extents::Extent> index = extents.of(comparison.operands[0]);
  const std::optional<Extents::Extent> bound = extents.of(comparison.operands[1]);
  if (!index || !bound || index->span == 0 || bound->span > 0 || !(index->followsProgram || bound->followsProgram)) {
    return ValueId::None;
  }
  return extents.areBelow(*index, bound->first);
}

void makeTrue(Op& op) { op = {.code = Opcode::Constant, .loc = op.loc, .results = op.results, .bits = 1}; }

}  // namespace

void versionEdges(Compilation& compilation) {
  Function& function = compilation.function;
  std::vector<OpId> all;
  walk(function, function.body, [&](OpId id) { all.push_back(id); });
  const auto has = [&](Opcode code) {
    return std::ranges::count(all, code, [&](OpId id) { return function[id].code; }) > 0;
  };
  if (!compilation.launch->isChecked() || all.size() > kMostOps || has(Opcode::Dot) || has(Opcode::InlineAsm)) {
    return;
  }
  std::vector<OpId> top;
  Inserter at(function, top, function.loc);
  Extents extents(function, at,
                  [&](ValueId value) { return std::ranges::count(function[function.body].arguments, value) > 0; });
  std::vector<OpId> dropped;
  ValueId isInside = ValueId::None;
  for (const OpId id : all) {
    const bool compares = function[id].code == Opcode::Elementwise && isComparison(function[id].scalarOp);
    if (const ValueId holds = compares ? testWholeTile(function, extents, Op(function[id])) : ValueId::None;
        holds != ValueId::None) {
      isInside = at.narrowMask(isInside, holds);
      dropped.push_back(id);
    }
  }
  if (dropped.empty()) {
    return;
  }
  Function inside = function;
  std::ranges::for_each(dropped, [&](OpId id) { makeTrue(inside[id]); });
  if (totalVectorBits(inside) <= totalVectorBits(function)) {
    return;
  }
  std::vector<OpId> whole;
  Substitution copies;
  const std::vector<OpId> edge = function[function.body].ops;
  std::ranges::for_each(edge, [&](OpId id) { Inserter(function, whole, function[id].loc).clone(id, copies); });
  std::ranges::for_each(dropped,
                        [&](OpId id) { makeTrue(function[function[copies(function[id].results[0])].definition]); });
  function[at.branch(isInside, std::move(whole), edge)].elseIsRare = true;
  function[function.body].ops = std::move(top);
  simplify(compilation);
}

}  // namespace tk
