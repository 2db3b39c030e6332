// Later passes follow an int32 offset in 64 bits over a short step, as when the 8 of `x + 8` becomes an immediate. That
// differs from the source only where the step wraps, to an offset of less than -kLongestOffsetStep. Such an access lies
// outside its tensor unless other offsets lead as far forwards. Where neither is ruled out, the offset is widened
// first, which keeps its wrapping.

#include <algorithm>

#include "compiler/analysis/ranges.h"
#include "compiler/analysis/views.h"
#include "compiler/transforms/passes.h"

namespace tk {
namespace {

using namespace tile;

struct Chain {
  std::vector<OpId> sums;  // Its AddPointers.
  bool startsAtArgument = false;
};

Chain follow(const Function& function, ValueId pointer) {
  Chain chain;
  for (OpId id = function[pointer].definition; id != OpId::None; id = function[pointer].definition) {
    if (function[id].code == Opcode::AddPointer) {
      chain.sums.push_back(id);
    } else if (!rearranges(function[id])) {
      return chain;
    }
    pointer = function[id].operands[0];
  }
  chain.startsAtArgument = std::ranges::count(function[function.body].arguments, pointer) > 0;
  return chain;
}

}  // namespace

void widenOffsets(Compilation& compilation) {
  Function& function = compilation.function;
  LaunchKnowledge& launch = *compilation.launch;
  std::optional<Ranges> ranges;
  const auto staysWithin = [&](OpId sum, Range range) {
    return launch.staysWithin((ranges ? *ranges : ranges.emplace(function, launch)).of(function[sum].operands[1]),
                              range);
  };
  std::vector<bool> widens(function.ops.size());
  walk(function, function.body, [&](OpId access) {
    const Chain chain =
        accessesGlobalMemory(function[access]) ? follow(function, pointerOf(function[access])) : Chain();
    if (chain.startsAtArgument && chain.sums.size() == 1) {
      return;
    }
    for (const OpId sum : chain.sums) {
      const auto isShort = [&](OpId other) {
        return other == sum || staysWithin(other, {INT64_MIN, kLongestOffsetStep / std::ssize(chain.sums)});
      };
      if (function.type(function[sum].operands[1]).element == DType::I32 && !widens[slot(sum)]) {
        widens[slot(sum)] = !staysWithin(sum, {-kLongestOffsetStep, INT32_MAX}) &&
                            !(chain.startsAtArgument && std::ranges::all_of(chain.sums, isShort));
      }
    }
  });
  if (std::ranges::count(widens, true) == 0) {
    return;
  }
  rewrite(function, function.body, [&](OpId id, std::vector<OpId>& ops) {
    if (widens[slot(id)]) {
      const ValueId wide = Inserter(function, ops, function[id].loc).convert(function[id].operands[1], DType::I64);
      function[id].operands[1] = wide;
    }
    ops.push_back(id);
  });
}

}  // namespace tk
