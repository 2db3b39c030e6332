// A wgmma dot runs while its warps do other work. One that waits for nothing but its operands moves up behind the
// loop's first, so that it runs during the arithmetic on that one's result:
//
//   s = dot(k, q); p = exp(s); dv = dot(p, do, dv)        s = dot(k, q); dp = dot(v, do)
//   dp = dot(v, do)                                  =>   p = exp(s); dv = dot(p, do, dv)

#include <algorithm>

#include "compiler/schedule/register_budget.h"

namespace tk {
namespace {

using namespace tile;

constexpr int32_t kRegistersForTheRest = 24;
constexpr int32_t kRegistersForAddresses = 16;

// The operations after `first` that `dot` needs, with itself. Empty unless they only load and compute addresses.
std::vector<OpId> needsOf(const Function& function, std::span<const OpId> between, OpId first, OpId dot) {
  ValueTable<uint8_t> needed;
  std::vector<OpId> ops;
  const auto take = [&](OpId id) {
    ops.insert(ops.begin(), id);
    std::ranges::for_each(function[id].operands, [&](ValueId value) { needed.at(value) = 1; });
  };
  take(dot);
  for (auto id = between.rbegin(); id != between.rend(); ++id) {
    const Op& op = function[*id];
    if (hasEffects(op) || (!op.regions.empty() && op.code != Opcode::Reduce)) {
      return {};
    }
    if (std::ranges::any_of(op.results, [&](ValueId value) { return needed[value] != 0; })) {
      if (op.code == Opcode::Dot || !op.regions.empty()) {
        return {};
      }
      take(*id);
    }
  }
  return needed[function[first].results[0]] != 0 ? std::vector<OpId>() : ops;
}

// Beside the loop's other results, one of which lives on as a 16-bit operand.
bool fitsRegisters(const Compilation& compilation, const Op& loop, const Op& dot) {
  const int64_t own = bytesOf(compilation.function.type(dot.results[0]));
  const int64_t needed =
      (accumulatorBytes(compilation.function, loop) + own + (own / 2)) / 4 / compilation.counts.threads();
  const int32_t budget = compilation.role.registers;
  return needed + kRegistersForTheRest <=
         (budget > 0 ? budget : compilation.target.registersPerThread - kRegistersForAddresses);
}

void startEarly(Compilation& compilation, const Op& loop) {
  Function& function = compilation.function;
  std::vector<OpId>& ops = function[loop.regions[0]].ops;
  const auto isWgmmaDot = [&](OpId id) { return function[id].dotMode == DotMode::Wgmma; };
  const auto first = std::ranges::find_if(ops, isWgmmaDot);
  for (auto dot = first; dot != ops.end(); dot = std::find_if(dot + 1, ops.end(), isWgmmaDot)) {
    if (dot == first || constantBits(function, function[*dot].operands[2]) != Bits{0}) {
      continue;
    }
    const std::vector<OpId> moved = needsOf(function, {first + 1, dot}, *first, *dot);
    if (!moved.empty() && fitsRegisters(compilation, loop, function[*dot])) {
      std::stable_partition(first + 1, dot + 1, [&](OpId id) { return std::ranges::count(moved, id) > 0; });
      return;
    }
  }
}

}  // namespace

void startDotsEarly(Compilation& compilation) {
  const Function& function = compilation.function;
  std::vector<OpId> loops;
  walk(function, function.body, [&](OpId id) {
    if (function[id].code == Opcode::For) {
      loops.push_back(id);
    }
  });
  for (const OpId loop : loops) {
    startEarly(compilation, function[loop]);
  }
}

}  // namespace tk
