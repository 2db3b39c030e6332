#include "compiler/transforms/guess_signs.h"

#include <algorithm>
#include <ranges>

#include "compiler/analysis/alignment.h"
#include "compiler/analysis/ranges.h"
#include "compiler/transforms/extents.h"

namespace tk {
namespace {

using namespace tile;

// What pointers and masks are worked out from.
ValueTable<uint8_t> findAddressing(const Function& function) {
  std::vector<OpId> all;
  walk(function, function.body, [&](OpId id) { all.push_back(id); });
  ValueTable<uint8_t> addresses;
  const auto mark = [&](ValueId value) { addresses.at(value) = 1; };
  for (const OpId id : std::views::reverse(all)) {
    const Op& op = function[id];
    if (accessesGlobalMemory(op)) {
      mark(pointerOf(op));
      mark(maskOf(op) != ValueId::None ? maskOf(op) : pointerOf(op));
    } else if (std::ranges::any_of(op.results, [&](ValueId value) { return addresses[value] != 0; }) ||
               op.code == Opcode::For) {
      std::ranges::for_each(op.operands, mark);
    }
  }
  return addresses;
}

}  // namespace

void guessSigns(Compilation& compilation) {
  Function& function = compilation.function;
  if (compilation.launch->isChecked()) {
    return;
  }
  std::vector<OpId> guesses = findOps(function, Opcode::Elementwise);
  std::vector<OpId> unused;
  Extents extents(function, Inserter(function, unused, {}), [](ValueId) { return true; });
  std::erase_if(guesses, [&](OpId id) {
    const Op& op = function[id];
    return !isSignedDivision(function, op) || op.isNonNegative || function.type(op.results[0]).isScalar() ||
           extents.areNotNegative(op.operands[0]) == ValueId::None;
  });
  std::ranges::for_each(guesses, [&](OpId id) { function[id].isNonNegative = function[id].isSignGuessed = true; });
  if (guesses.empty()) {
    return;
  }
  const FactTable facts = analyseAlignment(function);
  const ValueTable<uint8_t> addresses = findAddressing(function);
  const auto gainsNothing = [](const AxisFacts& in, const AxisFacts& out) {
    return out.contiguity == 1 && out.constancy <= in.constancy;
  };
  for (const OpId id : guesses) {
    Op& op = function[id];
    if (addresses[op.results[0]] == 0 ||
        std::ranges::equal(facts[op.operands[0]].axes, facts[op.results[0]].axes, gainsNothing)) {
      op.isNonNegative = op.isSignGuessed = false;
    }
  }
}

}  // namespace tk
