#include "compiler/layout/shared_access.h"

#include <algorithm>
#include <optional>

namespace tk {
namespace {

constexpr int kBankBytes = 4;
constexpr int kAllBanksBytes = 128;

Basis prefix(const Basis& basis, size_t count) {
  return {basis.begin(), basis.begin() + static_cast<ptrdiff_t>(std::min(count, basis.size()))};
}

size_t bitsFor(int bytes, int elementBytes) { return bytes <= elementBytes ? 0 : log2Floor(bytes / elementBytes); }

// The index bits at the offsets 1, 2, 4, ... of an aligned run that no swizzle disturbs.
Basis unswizzledRun(const SharedLayout& shared, int elementBytes) {
  Basis run;
  for (Index offset = 1; static_cast<int>(offset) * elementBytes < kVectorBytes; offset <<= 1) {
    const auto touches = [offset](Index other) { return (other & offset) != 0; };
    const Index bit = preimage(shared.offsets, {offset})[0];
    const auto misaligns = [offset](SharedLayout::Padding gap) {
      return std::min(gap.interval, gap.elements) <= offset;
    };
    if (bit == 0 || std::count_if(shared.offsets.begin(), shared.offsets.end(), touches) != 1 ||
        touches(shared.origin) || std::ranges::any_of(shared.paddings, misaligns)) {
      break;
    }
    run.push_back(bit);
  }
  return run;
}

SharedAccess vectorAccess(const Layout& layout, const Basis& run, int elementBytes) {
  const Index registers = unionOf(layout.registers);
  const auto end = std::find_if(run.begin(), run.end(), [&](Index bit) { return (bit & registers) == 0; });
  const Basis together(run.begin(), end);
  return {SharedAccess::Kind::Vector, together, layout.lanes, elementBytes << together.size()};
}

// A matrix load deals one 16-byte row to four lanes, or to eight when it transposes. See thread::Opcode::LoadMatrix.
std::optional<SharedAccess> matrixAccess(const Layout& layout, const Basis& run, int elementBytes) {
  if (elementBytes > kBankBytes || (elementBytes << run.size()) != kVectorBytes || layout.lanes.size() != 5) {
    return std::nullopt;
  }
  const Basis& lanes = layout.lanes;
  const Basis word = prefix(run, run.size() - 2);
  SharedAccess access;
  if (run == concatenate(word, {lanes[0], lanes[1]}) && (unionOf(word) & ~unionOf(layout.registers)) == 0) {
    access = {SharedAccess::Kind::Matrix, word, {lanes[2], lanes[3], lanes[4]}, kVectorBytes};
  } else if (elementBytes == 2 && !layout.registers.empty() && run == Basis{lanes[2], lanes[3], lanes[4]}) {
    const Index pair = layout.registers[0];
    access = {SharedAccess::Kind::TransposedMatrix, {pair}, {pair, lanes[0], lanes[1]}, kVectorBytes};
  } else {
    return std::nullopt;
  }
  const Basis matrices = prefix(without(layout.registers, unionOf(access.together)), 2);
  access.together = concatenate(access.together, matrices);
  access.addressLanes = concatenate(access.addressLanes, matrices);
  access.addressLanes.resize(lanes.size());
  return access;
}

// Each 16 lanes take a column each from rows that lie in pieces of 8 bytes. See thread::Opcode::LoadTransposed.
std::optional<SharedAccess> transposingAccess(const Layout& layout, const Basis& run, int elementBytes) {
  constexpr int kPieceBytes = 8;
  constexpr ptrdiff_t kColumnBits = 4;
  const size_t pieceBits = bitsFor(kPieceBytes, elementBytes);
  if (elementBytes > 2 || layout.registers.size() < pieceBits ||
      prefix(run, pieceBits) != prefix(layout.lanes, pieceBits)) {
    return std::nullopt;
  }
  const Basis rows = prefix(layout.registers, pieceBits);
  Basis lanes = layout.lanes;
  lanes.insert(lanes.begin() + kColumnBits, rows.begin(), rows.end());
  lanes.erase(lanes.begin(), lanes.begin() + static_cast<ptrdiff_t>(pieceBits));
  return SharedAccess{SharedAccess::Kind::TransposedRows, rows, lanes, kPieceBytes};
}

SharedAccess widestAccess(const Layout& layout, const Basis& run, int elementBytes, bool matrices) {
  SharedAccess vector = vectorAccess(layout, run, elementBytes);
  const auto acrossLanes = layout.lanes.size() == 6 ? transposingAccess : matrixAccess;
  const std::optional<SharedAccess> matrix = matrices ? acrossLanes(layout, run, elementBytes) : std::nullopt;
  return matrix && matrix->together.size() > vector.together.size() ? *matrix : vector;
}

// The hardware serves at once as many lanes as could fill the banks. Only those can conflict.
Basis lanesServedTogether(const SharedAccess& access) {
  return prefix(access.addressLanes, bitsFor(kAllBanksBytes, std::max(access.bytesPerLane, kBankBytes)));
}

int rank(Basis vectors) {
  int found = 0;
  for (size_t i = 0; i < vectors.size(); ++i) {
    if (vectors[i] != 0) {
      ++found;
      for (size_t later = i + 1; later < vectors.size(); ++later) {
        vectors[later] = std::min(vectors[later], vectors[later] ^ vectors[i]);
      }
    }
  }
  return found;
}

// Lays out `run` first, then the lanes of `direct` so that they cross all banks. Each lane bit of `swizzled` that is
// left over would step from one row of banks to the next, so it also flips a bank bit that its side does not use.
SharedLayout swizzle(Index all, const Basis& run, const Basis& direct, const Basis& swizzled, int elementBytes) {
  Basis order = run;
  for (const Basis& more : {direct, swizzled, bitsOf(all)}) {
    order = concatenate(order, without(more, unionOf(order)));
  }
  SharedLayout shared{inverse(order)};

  const Basis banks = prefix(order, bitsFor(kAllBanksBytes, elementBytes));
  const Index fixed = unionOf(prefix(order, std::max(run.size(), bitsFor(kBankBytes, elementBytes))));
  const Basis spare = without(banks, fixed | unionOf(swizzled));
  const Basis colliding = without(swizzled, unionOf(banks));
  for (size_t i = 0; i < std::min(spare.size(), colliding.size()); ++i) {
    shared.offsets[log2Floor(colliding[i])] ^= shared.offsets[log2Floor(spare[i])];
  }
  return shared;
}

int64_t cost(const Layout& layout, const SharedLayout& shared, int elementBytes, bool matrices) {
  const SharedAccess access = planSharedAccess(layout, shared, elementBytes, matrices);
  const int64_t instructions = int64_t{1} << (layout.registers.size() - access.together.size());
  return instructions * (1 + (2 * bankPasses(access, shared, elementBytes)));
}

// Earlier runs win ties, because they keep data in the registers where it already is.
std::vector<Basis> candidateRuns(const Layout& writer, const Layout& reader, size_t longest) {
  const Basis common = without(writer.registers, ~unionOf(reader.registers));
  std::vector<Basis> runs;
  for (const Basis& bits :
       {writer.registers, reader.registers, concatenate(common, without(writer.registers, ~unionOf(reader.lanes))),
        concatenate(common, without(reader.registers, ~unionOf(writer.lanes))), common}) {
    const Basis run = prefix(bits, longest);
    if (std::find(runs.begin(), runs.end(), run) == runs.end()) {
      runs.push_back(run);
    }
  }
  return runs;
}

}  // namespace

SharedAccess planSharedAccess(const Layout& layout, const SharedLayout& shared, int elementBytes, bool matrices) {
  return widestAccess(layout, unswizzledRun(shared, elementBytes), elementBytes, matrices);
}

int bankPasses(const SharedAccess& access, const SharedLayout& shared, int elementBytes) {
  const Basis served = lanesServedTogether(access);
  Basis words = shared.offsetsOf(served);
  Basis banks;
  for (Index& word : words) {
    word = word * elementBytes / kBankBytes;
    banks.push_back(word % (kAllBanksBytes / kBankBytes));
  }
  const int bytes = (elementBytes << access.together.size()) << access.addressLanes.size();
  return std::max(1, bytes / kAllBanksBytes) << (rank(words) - rank(banks));
}

SharedLayout chooseSharedLayout(const Layout& writer, const Layout& reader, int elementBytes, MatrixMoves moves,
                                const Basis& contiguous) {
  const size_t longest = bitsFor(kVectorBytes, elementBytes);
  const std::vector<Basis> runs =
      contiguous.empty() ? candidateRuns(writer, reader, longest) : std::vector<Basis>{prefix(contiguous, longest)};
  SharedLayout best;
  int64_t bestCost = INT64_MAX;
  for (const Basis& run : runs) {
    const Basis writing = lanesServedTogether(widestAccess(writer, run, elementBytes, moves.store));
    const Basis reading = lanesServedTogether(widestAccess(reader, run, elementBytes, moves.load));
    for (const SharedLayout& shared : {swizzle(writer.bits(), run, writing, reading, elementBytes),
                                       swizzle(writer.bits(), run, reading, writing, elementBytes)}) {
      const int64_t total =
          cost(writer, shared, elementBytes, moves.store) + cost(reader, shared, elementBytes, moves.load);
      if (total < bestCost) {
        best = shared;
        bestCost = total;
      }
    }
  }
  return best;
}

}  // namespace tk
