// The attributes of a tile operation, listed once. Comparing, printing and parsing all go by this table.
#pragma once

#include <array>
#include <string_view>

#include "compiler/ir/tile.h"

namespace tk::tile {

/// Calls `visit(word, field of each op...)` for every attribute but `scalarOp`, which is written as the opcode.
///
/// In text, a flag is its word, an enumerator is its spelling below, and anything else is `word=value`. No two of these
/// may be alike. An attribute at its default is left out.
template <typename Visit, typename... Ops>
constexpr void forEachAttribute(Visit&& visit, Ops&... ops) {
  visit("bits", ops.bits...);
  visit("axis", ops.axis...);
  visit("hint", ops.hint...);
  visit("dims", ops.dims...);
  visit("text", ops.text...);
  visit("constraints", ops.constraints...);
  visit("pack", ops.pack...);
  visit("stages", ops.stages...);
  visit("trips", ops.trips...);
  visit("imprecise_run", ops.impreciseRun...);
  visit("pending", ops.pending...);
  visit("map", ops.tensorMap...);
  visit("alignment", ops.alignment...);
  visit("swizzle", ops.swizzle...);
  visit("blocks", ops.blocks...);
  visit("sharers", ops.sharers...);
  visit("copies", ops.copies...);
  visit("layout", ops.layout...);

  visit("atomic", ops.memory.atomic...);
  visit("order", ops.memory.order...);
  visit("scope", ops.memory.scope...);
  visit("cache", ops.memory.cache...);
  visit("eviction", ops.memory.eviction...);
  visit("volatile", ops.memory.isVolatile...);
  visit("read_only", ops.memory.isReadOnly...);

  visit("tf32", ops.allowsTf32...);
  visit("mode", ops.dotMode...);
  visit("pure", ops.isPure...);
  visit("masked", ops.isMasked...);
  visit("reverse", ops.isReversed...);
  visit("specialised", ops.wantsProducer...);
  visit("non_negative", ops.isNonNegative...);
  visit("guessed", ops.isSignGuessed...);
  visit("in_registers", ops.staysInRegisters...);
  visit("vector", ops.isVector...);
  visit("share", ops.keepsShares...);
  visit("else_is_rare", ops.elseIsRare...);
  visit("for_first", ops.isForFirst...);
  visit("channel", ops.isChannel...);
  visit("transposed", ops.isTransposed...);
  visit("for_tma", ops.isForTma...);
  visit("all_warps", ops.forAllWarps...);
  visit("may_be_none", ops.mayBeNone...);
  visit("until_finished", ops.untilFinished...);
  visit("pads_with_nan", ops.padsWithNan...);
  visit("fp4_padded", ops.isFp4Padded...);
  visit("tensor_memory", ops.inTensorMemory...);
  visit("in_pairs", ops.inPairs...);
  visit("multicast", ops.multicasts...);
}

template <typename... Words>
constexpr auto wordList(Words... words) {
  return std::array<std::string_view, sizeof...(Words)>{words...};
}

// In the order of each type's enumerators.
constexpr auto spellings(AtomicOp) {
  return wordList("add", "min", "max", "and", "or", "xor", "exchange", "compare_exchange");
}
constexpr auto spellings(MemoryOrder) { return wordList("relaxed", "acquire", "release", "acq_rel"); }
constexpr auto spellings(MemoryScope) { return wordList("program", "device", "system"); }
constexpr auto spellings(CacheHint) { return wordList("cached", ".ca", ".cg", ".cs", ".cv", ".wb", ".wt"); }
constexpr auto spellings(Eviction) { return wordList("evict_normal", "evict_first", "evict_last"); }
constexpr auto spellings(HintKind) {
  return wordList("multiple_of", "all_multiples_of", "max_contiguous", "max_constancy");
}
constexpr auto spellings(DotMode) {
  return wordList("warp", "wgmma", "wgmma_in_place", "wgmma_scaled", "wgmma_in_flight", "tensor", "tensor_in_place",
                  "tensor_in_flight");
}

}  // namespace tk::tile
