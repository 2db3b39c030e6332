// Loads, stores, atomics and asynchronous copies.

#include <algorithm>
#include <iterator>
#include <utility>

#include "compiler/layout/shared_access.h"
#include "compiler/lower/gluon/gluon.h"
#include "compiler/lower/lowering.h"
#include "compiler/lower/program_order.h"
#include "compiler/lower/warp_copy.h"
#include "compiler/support/text.h"

namespace tk::lower {
namespace {

using thread::Instr;
using thread::Opcode;

constexpr int kSmallestCopyBytes = 4;
constexpr size_t kRareLoadsAtOnce = 8;

// The copies into one buffer may each know of other neighbours, as when a loop's first index is a constant. Only those
// that the buffer keeps together can move at once.
Basis vectorOf(const Lowering& lowering, tile::OpId id) {
  const tile::Op& op = lowering.function[id];
  Basis vector = lowering.placement.accesses[slot(id)].vector;
  if (op.code == tile::Opcode::CopyStart) {
    const Basis together = planSharedAccess(lowering.layout(pointerOf(op)), lowering.placement.buffers[op.operands[0]],
                                            byteWidth(lowering.element(op.operands[0])), false)
                               .together;
    vector.erase(std::ranges::mismatch(vector, together).in1, vector.end());
  }
  return vector;
}

// The instructions of one global access: one for each vector of the thread's elements.
class Vectors {
 public:
  Vectors(Lowering& lowering, tile::OpId id)
      : lowering_(lowering),
        op_(lowering.function[id]),
        layout_(lowering.layout(pointerOf(op_))),
        groups_(layout_, vectorOf(lowering, id)),
        sameMask_(layout_.registerOf(lowering.placement.accesses[slot(id)].sameMask)),
        // Where threads hold copies of an element, only one writes it. All load it, unless they could see it change.
        idleBits_(op_.code == tile::Opcode::Load && !op_.memory.isVolatile ? 0 : layout_.copyBits()),
        owns_(lowering.threadBitsAre(idleBits_, 0)) {
    announce(id);
  }

  const RegisterGroups& groups() const { return groups_; }
  const Layout& layout() const { return layout_; }
  Reg owns() const { return owns_; }

  Reg mask(Index first) const {
    return maskOf(op_) == tile::ValueId::None ? lowering_.builder.constant(1, 1)
                                              : lowering_[maskOf(op_)][first & ~sameMask_];
  }

  std::pair<Reg, int32_t> address(Index first) const {
    const Reg pointer = lowering_[pointerOf(op_)][first];
    const auto [base, offset] = lowering_.builder.splitOffset(pointer);
    return offset == static_cast<int32_t>(offset) ? std::pair(base, static_cast<int32_t>(offset))
                                                  : std::pair(pointer, 0);
  }

  Instr instruction(Opcode code, Index first) const {
    return {.code = code,
            .memory = op_.memory,
            .guard = lowering_.builder.binary(ScalarOp::And, mask(first), owns_),
            .offset = address(first).second};
  }

  /// The address, then the words of each of `values`.
  Regs operands(Index first, std::span<const tile::ValueId> values) const {
    Regs regs = {address(first).first};
    for (const tile::ValueId value : values) {
      const Regs words = packWords(lowering_.builder, groups_.gather(lowering_[value], first));
      regs.insert(regs.end(), words.begin(), words.end());
    }
    return regs;
  }

  /// Passes what the owners got to the threads that hold copies.
  void setResult(Regs regs) const {
    const tile::ValueId result = op_.results[0];
    if (idleBits_ != 0 && lowering_.uses[result] > 0) {
      regs = convertThroughShared(lowering_, {{regs, lowering_.element(result)}}, layout_, layout_)[0].regs;
    }
    lowering_[result] = std::move(regs);
  }

 private:
  // This gives a program its own order: a load sees earlier stores to the same memory and no later ones.
  void announce(tile::OpId id) const {
    const int32_t memory = lowering_.placement.accesses[slot(id)].memory;
    const bool reachesAll = memory < 0 || synchronises(lowering_.function, op_);
    lowering_.announce({.space = thread::Space::Global,
                        .begin = reachesAll ? 0 : memory,
                        .end = reachesAll ? INT32_MAX : memory + 1,
                        .writes = writesGlobalMemory(op_),
                        .access = id});
  }

  Lowering& lowering_;
  const tile::Op& op_;
  const Layout& layout_;
  RegisterGroups groups_;
  size_t sameMask_;  // Bits of a register's number.
  Index idleBits_;
  Reg owns_;
};

// Updates a 16-bit float by retrying a compare-and-swap, on the word that holds it if the target has nothing narrower.
Reg updateByExchange(Lowering& lowering, const Instr& update, Reg base, Reg value) {
  thread::Builder& builder = lowering.builder;
  const int width = lowering.target.smallestCompareExchange;
  const DType word = thread::unsignedOfWidth(width);
  const Reg pointer = builder.binary(ScalarOp::Add, base, static_cast<Bits>(update.offset));
  const Bits within = width == 16 ? 0 : 3;
  const Reg address = builder.binary(ScalarOp::And, pointer, ~within);
  const Reg isHigh = builder.binary(ScalarOp::Ne, builder.binary(ScalarOp::And, pointer, within), Bits{0});
  const auto ownHalf = [&](const Regs& halves) { return builder.select(isHigh, halves.back(), halves.front()); };

  const Regs seen = {builder.fresh(width, thread::Register::Kind::Variable)};
  builder.assign(seen, {builder.constant(0, width)});
  const int32_t retry = builder.newLabel();
  const int32_t done = builder.newLabel();
  builder.openBlock(true);
  builder.adopt(seen);
  builder.branch(done, builder.negate(update.guard));
  builder.label(retry);
  Regs halves = builder.unpack(seen[0], 16);
  constexpr std::array kOperations = {ScalarOp::Add, ScalarOp::Min, ScalarOp::Max};
  const Reg updated = applyScalar(lowering, kOperations[static_cast<size_t>(update.memory.atomic)], update.type,
                                  update.type, {ownHalf(halves), value, Reg::None});
  halves.front() = builder.select(isHigh, halves.front(), updated);
  halves.back() = builder.select(isHigh, updated, halves.back());
  Instr exchange{.code = Opcode::Atomic, .type = word, .memory = update.memory};
  exchange.memory.atomic = AtomicOp::CompareExchange;
  const Regs found = builder.emit(exchange, std::array{address, builder.pack(halves), seen[0]}, 1, width);
  const Reg failed = builder.binary(ScalarOp::Ne, found[0], seen[0]);
  builder.assign(seen, found);
  builder.branch(retry, failed);
  builder.label(done);
  builder.closeBlock();
  builder.adopt(seen);
  return ownHalf(builder.unpack(seen[0], 16));
}

// A copy that `isRare` goes a few elements at a time, in an order that the assembler must keep. It would start all the
// loads at once, and the whole kernel would pay for their registers.
void copyThroughRegisters(Lowering& lowering, const Vectors& vectors, const SharedAddresses& targets, DType type,
                          bool isRare) {
  thread::Builder& builder = lowering.builder;
  const size_t length = vectors.groups().members.size();
  const int word = wordWidth(length, bitWidth(type));
  std::vector<std::pair<Instr, Regs>> stores;
  for (const Index first : vectors.groups().firsts) {
    const auto [target, offset] = targets.at(applyBasis(vectors.layout().registers, first));
    Regs operands(1 + (length * bitWidth(type) / word), builder.constant(0, word));
    operands[0] = vectors.address(first).first;
    Instr load = vectors.instruction(Opcode::Load, first);
    load.memory = isRare ? MemoryAttrs{.isVolatile = true} : load.memory;
    Regs words = builder.emit(load, operands, operands.size() - 1, word);
    words.insert(words.begin(), target);
    stores.emplace_back(Instr{.code = Opcode::Store,
                              .space = thread::Space::Shared,
                              .memory = {.isVolatile = isRare},
                              .guard = vectors.owns(),
                              .offset = offset},
                        std::move(words));
    if (!isRare || stores.size() == kRareLoadsAtOnce || first == vectors.groups().firsts.back()) {
      std::ranges::for_each(std::exchange(stores, {}),
                            [&](const auto& store) { builder.emit(store.first, store.second); });
    }
  }
}

}  // namespace

void lowerLoad(Lowering& lowering, tile::OpId id) {
  const tile::Op& op = lowering.function[id];
  const Vectors vectors(lowering, id);
  const int width = bitWidth(lowering.element(op.results[0]));
  const size_t length = vectors.groups().members.size();
  const int word = wordWidth(length, width);
  const size_t wordCount = length * width / word;
  Regs regs(vectors.layout().registerCount());
  const size_t same = vectors.layout().registerOf(lowering.placement.repeats[op.results[0]]);
  for (const Index first : vectors.groups().firsts) {
    if ((first & same) != 0) {
      vectors.groups().scatter(vectors.groups().gather(regs, first & ~same), first, regs);
      continue;
    }
    // A register left undefined would look live, to the assembler, from the top of the kernel.
    Regs operands = vectors.operands(first, std::span(op.operands).subspan(std::min<size_t>(2, op.operands.size())));
    operands.resize(1 + wordCount, lowering.builder.constant(0, word));
    const std::optional<Bits> known = lowering.builder.constantValue(vectors.mask(first));
    const Regs words = known == Bits{0} ? Regs(operands.begin() + 1, operands.end())
                                        : lowering.builder.emit(vectors.instruction(Opcode::Load, first),
                                                                std::span(operands).first(known ? 1 : operands.size()),
                                                                wordCount, word);
    vectors.groups().scatter(unpackWords(lowering.builder, words, width), first, regs);
  }
  vectors.setResult(std::move(regs));
}

void lowerStore(Lowering& lowering, tile::OpId id) {
  const Vectors vectors(lowering, id);
  for (const Index first : vectors.groups().firsts) {
    const Regs operands = vectors.operands(first, std::span(lowering.function[id].operands).subspan(1, 1));
    lowering.builder.emit(vectors.instruction(Opcode::Store, first), operands);
  }
}

void lowerAtomic(Lowering& lowering, tile::OpId id) {
  const tile::Op& op = lowering.function[id];
  const Target& target = lowering.target;
  const DType type = lowering.element(op.results[0]);
  const bool compares = op.memory.atomic == AtomicOp::CompareExchange;
  if (compares && bitWidth(type) < target.smallestCompareExchange) {
    fail(DiagnosticKind::Unsupported, op.loc, concat(target.name, " has no compare-and-swap for ", longName(type)));
  }
  const bool emulated = op.memory.atomic == AtomicOp::Add
                            ? target.backend->atomicAddSupport(target, type) == ScalarSupport::Way::Widened
                            : !compares && bitWidth(type) == 16;
  const Vectors vectors(lowering, id);

  Regs regs(vectors.layout().registerCount());
  for (const Index first : vectors.groups().firsts) {
    const Regs operands = vectors.operands(first, std::span(op.operands).subspan(1, compares ? 2 : 1));
    Instr instr = vectors.instruction(Opcode::Atomic, first);
    instr.type = type;
    instr.flag = bitWidth(type) == 16 && vectors.groups().members.size() > 1;
    const size_t words = compares ? 1 : operands.size() - 1;
    const Regs old = emulated ? Regs{updateByExchange(lowering, instr, operands[0], operands[1])}
                              : lowering.builder.emit(instr, operands, words, lowering.builder.width(operands[1]));
    vectors.groups().scatter(unpackWords(lowering.builder, old, bitWidth(type)), first, regs);
  }
  vectors.setResult(std::move(regs));
}

void lowerCopyStart(Lowering& lowering, tile::OpId id) {
  const tile::Op& op = lowering.function[id];
  thread::Builder& builder = lowering.builder;
  const Vectors vectors(lowering, id);
  const DType type = lowering.element(op.operands[0]);
  const SharedLayout& shared = lowering.placement.buffers[op.operands[0]];
  const Reg stage = stageAddress(lowering, op, true);
  const SharedAddresses targets(lowering, shared, vectors.layout().threads(), type, stage);
  const size_t length = vectors.groups().members.size();
  const auto bytes = static_cast<int32_t>(length) * byteWidth(type);
  const bool byWarps = lowering.target.hasWarpCopy();
  const bool isAsync = byWarps ? WarpCopy::fits(vectors.layout(), shared, type, bytes) : bytes >= kSmallestCopyBytes;
  if (!isAsync && lowering.gluon != nullptr) {
    accessView(lowering, op.operands[0], {.writes = true});  // No wait covers plain stores.
  }
  if (lowering.onlyUsesChannels()) {
    lowering.channels.at(op.operands[0]).isFilledByStores = !isAsync;
  }
  if (!isAsync) {
    return copyThroughRegisters(lowering, vectors, targets, type,
                                lowering.gluon == nullptr && bytes < kSmallestCopyBytes);
  }
  Regs masks;
  std::ranges::transform(vectors.groups().firsts, std::back_inserter(masks),
                         [&](Index first) { return vectors.mask(first); });
  masks = byWarps ? builder.shareConditions(masks) : masks;  // ptxas does that itself.
  for (size_t i = 0; i < masks.size(); ++i) {
    const Index first = vectors.groups().firsts[i];
    const Index index = applyBasis(vectors.layout().registers, first);
    const auto [target, targetOffset] = targets.at(index);
    const auto [source, sourceOffset] = vectors.address(first);
    Regs operands = {target, source};
    if (builder.constantValue(masks[i]) != Bits{1}) {
      const Reg all = builder.constant(bytes);
      operands.push_back(builder.select(masks[i], all, builder.constant(0)));
    }
    Instr copy = {.code = Opcode::CopyStart,
                  .memory = op.memory,
                  .guard = vectors.owns(),
                  .index = bytes,
                  .offset = targetOffset,
                  .sourceOffset = sourceOffset};
    if (byWarps) {
      WarpCopy(lowering, vectors.layout(), shared, type, bytes).adapt(copy, operands, stage, index);
    }
    builder.emit(copy, operands);
  }
}

}  // namespace tk::lower
