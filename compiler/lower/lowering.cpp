#include "compiler/lower/lowering.h"

#include <algorithm>
#include <map>

namespace tk::lower {

// Bits that move by the same distance are moved together: usually a layout is two or three such runs.
Reg Lowering::imageOf(Reg input, const Basis& basis) {
  std::map<int, Index> masksByShift;
  for (int bit = 0; bit < static_cast<int>(basis.size()); ++bit) {
    for (const Index image : bitsOf(basis[bit])) {
      masksByShift[log2Floor(image) - bit] |= Index{1} << bit;
    }
  }
  Reg result = builder.constant(0);
  Index reached = 0;
  for (const auto& [shift, mask] : masksByShift) {
    const Reg masked = builder.binary(ScalarOp::And, input, mask);
    const Reg moved =
        builder.binary(shift < 0 ? ScalarOp::Shr : ScalarOp::Shl, masked, static_cast<Bits>(std::abs(shift)));
    const Index bits = shift < 0 ? mask >> -shift : mask << shift;
    result = builder.binary((bits & reached) != 0 ? ScalarOp::Xor : ScalarOp::Or, result, moved);
    reached |= bits;
  }
  return result;
}

Reg Lowering::threadNumber() {
  const Reg id = builder.special(thread::Special::ThreadId);
  if (firstThread == 0 || (onlyUsesChannels() && firstThread % threads == 0)) {
    return id;
  }
  const Reg moved = builder.binary(ScalarOp::Sub, id, static_cast<Bits>(firstThread % threads));
  return builder.binary(ScalarOp::And, moved, static_cast<Bits>(threads - 1));
}

Reg Lowering::threadBitsAre(Index mask, Index value) {
  return builder.binary(ScalarOp::Eq, builder.binary(ScalarOp::And, threadNumber(), mask), value);
}

// The shuffle shows the assembler that the number is the same in every lane.
Reg Lowering::numberOfWarps(int32_t warps) {
  const auto shift = static_cast<Bits>(log2Floor(target.warpSize * warps));
  const Reg own = builder.binary(ScalarOp::Shr, threadNumber(), shift);
  return builder.pure({.code = thread::Opcode::Shuffle, .index = static_cast<int32_t>(thread::ShuffleMode::Index)}, 32,
                      std::array{own, builder.constant(0)});
}

void Lowering::announce(const MemoryUse& use) {
  if (onlyUsesChannels()) {
    return;
  }
  builder.emit({.code = thread::Opcode::Access, .index = static_cast<int32_t>(memoryUses.size())});
  memoryUses.push_back(use);
  if (firstThread != 0) {
    memoryUses.back().access = tile::OpId::None;  // Only the first partition's accesses can be compared.
  }
}

RegisterGroups::RegisterGroups(const Layout& layout, const Basis& together) {
  const Basis within = preimage(layout.registers, together);
  members = enumerate(within);
  firsts = enumerate(bitsOf(static_cast<Index>(layout.registerCount() - 1) & ~unionOf(within)));
}

Regs RegisterGroups::gather(const Regs& tile, Index first) const {
  Regs group(members.size());
  std::transform(members.begin(), members.end(), group.begin(), [&](Index member) { return tile[first + member]; });
  return group;
}

void RegisterGroups::scatter(const Regs& group, Index first, Regs& tile) const {
  for (size_t i = 0; i < members.size(); ++i) {
    tile[first + members[i]] = group[i];
  }
}

int wordWidth(size_t elementCount, int elementWidth) {
  return std::max(elementWidth, static_cast<int>(std::min<size_t>(32, elementCount * elementWidth)));
}

Regs packWords(thread::Builder& builder, const Regs& elements) {
  const int width = builder.width(elements[0]);
  const size_t each = wordWidth(elements.size(), width) / width;
  Regs words;
  words.reserve(elements.size() / each);
  for (size_t first = 0; first < elements.size(); first += each) {
    words.push_back(builder.pack(std::span(elements).subspan(first, each)));
  }
  return words;
}

Regs unpackWords(thread::Builder& builder, const Regs& words, int elementWidth) {
  if (builder.width(words[0]) == elementWidth) {
    return words;
  }
  Regs elements;
  for (const Reg word : words) {
    const Regs pieces = builder.unpack(word, elementWidth);
    elements.insert(elements.end(), pieces.begin(), pieces.end());
  }
  return elements;
}

}  // namespace tk::lower
