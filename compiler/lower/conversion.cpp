// Moves tiles between layouts: by renaming registers, else by shuffles, else through shared memory.

#include "compiler/layout/conversion.h"

#include <algorithm>

#include "compiler/layout/shared_access.h"
#include "compiler/lower/lowering.h"

namespace tk::lower {
namespace {

// Beyond this many narrow elements, vector accesses to shared memory beat one shuffle each.
constexpr size_t kMostNarrowShuffles = 8;

Regs convertByShuffles(Lowering& lowering, const Regs& regs, const Layout& from, const Layout& to) {
  const Basis threads = to.threads();
  const Basis sourceLanes = preimage(from.lanes, threads);
  const Basis laneByRegister = preimage(from.lanes, to.registers);
  const bool staysInLane = std::equal(from.lanes.begin(), from.lanes.end(), to.lanes.begin(),
                                      [](Index a, Index b) { return a == 0 || a == b; });
  const Reg firstLane = lowering.threadPart(sourceLanes);
  const Index choice = registersToThreads(from, to);
  const Reg takesFirst = lowering.threadBitsAre(preimage(threads, {choice})[0], 0);
  Regs result;
  for (const Index index : enumerate(to.registers)) {
    const Reg lane = lowering.builder.binary(ScalarOp::Xor, firstLane,
                                             applyBasis(laneByRegister, static_cast<Index>(result.size())));
    const auto fetch = [&](Index wanted) {
      const Reg value = regs[from.registerOf(wanted)];
      return staysInLane ? value : shuffle(lowering, value, thread::ShuffleMode::Index, lane);
    };
    const Reg first = fetch(index);
    result.push_back(choice == 0 ? first : lowering.builder.select(takesFirst, first, fetch(index | choice)));
  }
  return result;
}

// The index bits that split a conversion into rounds of at most `budget` bytes. Bits that both sides hold in registers
// come first, since with them every thread works in every round.
Index roundBits(const Layout& from, const Layout& to, int64_t elementBytes, int64_t budget) {
  const Index all = from.bits();
  const Index inFrom = unionOf(from.registers);
  const Index inTo = unionOf(to.registers);
  Index chosen = 0;
  for (Index candidates : {inFrom & inTo, inTo & ~inFrom, all & ~inTo}) {
    while (candidates != 0 && (elementBytes << std::popcount(all & ~chosen)) > budget) {
      chosen |= std::bit_floor(candidates);
      candidates &= ~chosen;
    }
  }
  return chosen;
}

// Any other round leaves a thread with all of its source and half of its result. Where those registers would keep as
// many programs off a multiprocessor as the whole tile in shared memory, one round is better.
Index chooseRounds(Lowering& lowering, const Layout& from, const Layout& to, int64_t elementBytes) {
  const Target& target = lowering.target;
  const Index rounds = roundBits(from, to, elementBytes, lowering.shared.scratchBudget());
  const bool holdsBoth = (rounds & ~(unionOf(from.registers) & unionOf(to.registers))) != 0;
  const int64_t registerBytes = int64_t{4} * target.registersPerProgram;
  const bool registersAreScarcer = registerBytes > 0 && registerBytes <= target.maxSharedBytes * 3 / 2;
  if (!holdsBoth || !registersAreScarcer || !lowering.shared.isEmpty() ||
      (elementBytes << std::popcount(from.bits())) > registerBytes / 4) {
    return rounds;
  }
  // The assembler does not know of the shared memory, and would save registers by keeping few loads in flight.
  lowering.builder.emit({.code = thread::Opcode::KeepOrder});
  return 0;
}

// One side of a conversion, seen within one round.
struct RoundView {
  RoundView(const Layout& whole, Index rounds)
      : whole(whole),
        part(whole.mapped(removingBits(whole.bits(), rounds))),
        groups(whole, without(whole.registers, rounds)),
        rounds(rounds) {}

  Index firstRegister(Index round) const { return static_cast<Index>(whole.registerOf(round)); }
  Reg takesPart(Lowering& lowering, Index round, Index idleBits) const {
    const Basis threads = whole.threads();
    return lowering.threadBitsAre(unionOf(preimage(threads, bitsOf(rounds))) | idleBits,
                                  unionOf(preimage(threads, bitsOf(round))));
  }

  const Layout& whole;
  Layout part;
  RegisterGroups groups;
  Index rounds;
};

}  // namespace

Reg shuffle(Lowering& lowering, Reg value, thread::ShuffleMode mode, Reg lane) {
  thread::Builder& builder = lowering.builder;
  if (builder.constantValue(value)) {
    return value;
  }
  const int width = builder.width(value);
  const DType type = thread::unsignedOfWidth(width);
  Regs words = width == 64 ? builder.unpack(value, 32) : Regs{convertScalar(lowering, value, type, DType::U32)};
  for (Reg& word : words) {
    word = builder.emit({.code = thread::Opcode::Shuffle, .index = static_cast<int32_t>(mode)}, std::array{word, lane},
                        1)[0];
  }
  return width == 64 ? builder.pack(words) : convertScalar(lowering, words[0], DType::U32, type);
}

Regs renameRegisters(const Regs& regs, const Layout& from, const Layout& to, const Basis& moves) {
  const Basis wanted = moves.empty() ? to.registers : SharedLayout{moves}.offsetsOf(to.registers);
  Regs result;
  result.reserve(to.registerCount());
  for (const Index number : enumerate(preimage(from.registers, wanted))) {
    result.push_back(regs[number]);
  }
  return result;
}

std::vector<Tile> convertThroughShared(Lowering& lowering, const std::vector<Tile>& tiles, const Layout& from,
                                       const Layout& to) {
  int32_t elementBytes = 0;
  std::vector<Tile> results;
  for (const Tile& tile : tiles) {
    elementBytes += byteWidth(tile.type);
    results.push_back({Regs(to.registerCount(), Reg::None), tile.type});
  }
  const Index rounds = chooseRounds(lowering, from, to, elementBytes);
  const RoundView writer(from, rounds);
  const RoundView reader(to, rounds);
  std::vector<int32_t> offsets = {0};
  std::vector<SharedLayout> placements;
  for (const Tile& tile : tiles) {
    offsets.push_back(offsets.back() + std::max(16, byteWidth(tile.type) << std::popcount(writer.part.bits())));
    placements.push_back(chooseSharedLayout(writer.part, reader.part, byteWidth(tile.type),
                                            {lowering.target.loadsAcrossLanes(), lowering.target.hasMatrixStore}));
  }
  const int32_t begin = lowering.shared.scratch(offsets.back());

  for (const Index round : enumerate(bitsOf(rounds))) {
    lowering.announce({.begin = begin, .end = begin + offsets.back(), .writes = true});
    const Reg writes = writer.takesPart(lowering, round, from.copyBits());
    for (size_t i = 0; i < tiles.size(); ++i) {
      const Tile part{writer.groups.gather(tiles[i].regs, writer.firstRegister(round)), tiles[i].type};
      writeShared(lowering, part, writer.part, placements[i], sharedAddress(lowering, begin + offsets[i]), writes);
    }
    lowering.announce({.begin = begin, .end = begin + offsets.back()});
    const Reg reads = reader.takesPart(lowering, round, 0);
    for (size_t i = 0; i < tiles.size(); ++i) {
      const Regs part =
          readShared(lowering, tiles[i].type, reader.part, placements[i], sharedAddress(lowering, begin + offsets[i]));
      for (size_t member = 0; member < part.size(); ++member) {
        Reg& kept = results[i].regs[reader.firstRegister(round) + reader.groups.members[member]];
        kept = kept == Reg::None ? part[member] : lowering.builder.select(reads, part[member], kept);
      }
    }
  }
  return results;
}

std::vector<Tile> convertLayout(Lowering& lowering, std::vector<Tile> tiles, const Layout& from, const Layout& to) {
  const ConversionKind kind = classifyConversion(from, to);
  const bool manyNarrow = byteWidth(tiles[0].type) < 4 && to.registerCount() > kMostNarrowShuffles;
  if (kind == ConversionKind::Shared || (kind == ConversionKind::Shuffle && manyNarrow)) {
    return convertThroughShared(lowering, tiles, from, to);
  }
  for (Tile& tile : tiles) {
    tile.regs = kind == ConversionKind::Rename ? renameRegisters(tile.regs, from, to)
                                               : convertByShuffles(lowering, tile.regs, from, to);
  }
  return tiles;
}

}  // namespace tk::lower
