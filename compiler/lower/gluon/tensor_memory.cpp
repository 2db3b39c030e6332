// A Gluon kernel's tensor memory. Within a partition, we order its loads and stores, and put them before the tensor
// cores' work. The kernel orders what follows that work, and other partitions, with mbarriers.
//
// Each operation stands between tcgen05's two fences, so that any barrier or mbarrier can order it.

#include <algorithm>

#include "compiler/lower/gluon/gluon.h"
#include "compiler/support/text.h"

namespace tk::lower {
namespace {

using thread::Opcode;

constexpr int32_t kOwnLanes = 0;  // The family of accesses by four warps, of which none reaches another's lanes.

void fenced(Lowering& lowering, const std::function<void()>& body) {
  lowering.builder.emit({.code = Opcode::TensorFence, .flag = true});
  body();
  lowering.builder.emit({.code = Opcode::TensorFence});
}

// The two blocks of a pair take and free their columns together, so both must be running, and have finished with them.
void meetPair(Lowering& lowering, const tile::Op& op) {
  if (op.inPairs) {
    meetCluster(lowering);
  }
}

void lowerCommit(Lowering& lowering, const tile::Op& op) {
  const Reg mbarrier = accessView(lowering, op.operands[0], {.isWaitedFor = true, .releases = true});
  const Index pair = op.inPairs ? 1 : 0;
  Reg blocks = op.inPairs && op.dims.empty() ? setOfBlocks(lowering, pair) : Reg::None;
  for (const int32_t bits : op.dims) {
    const Reg group = setOfBlocks(lowering, static_cast<Index>(bits) | pair);
    blocks = blocks == Reg::None ? group : lowering.builder.binary(ScalarOp::Or, blocks, group);
  }
  inFirstBlockOf(lowering, pair, [&] {
    inFirstWarps(lowering, 1, [&] { emitOnMbarrier(lowering, {.code = Opcode::TensorCommit}, mbarrier, blocks); });
  });
}

void lowerAllocate(Lowering& lowering, const tile::Op& op) {
  meetPair(lowering, op);
  const int32_t slot = lowering.shared.scratch(kColumnBytes);
  const int32_t end = slot + static_cast<int32_t>(kColumnBytes);
  lowering.announce({.begin = slot, .end = end, .writes = true});
  lowering[op.results[0]] = {allocateColumns(lowering, static_cast<int32_t>(op.bits), sharedAddress(lowering, slot))};
  lowering.announce({.begin = slot, .end = end});
}

class Transfer {
 public:
  Transfer(Lowering& lowering, const tile::Op& op, tile::ValueId tile)
      : lowering_(lowering),
        builder_(lowering.builder),
        view_(op.operands[0]),
        memory_(tensorLayoutOf(lowering, view_)),
        layout_(lowering.layout(tile)),
        width_(bitWidth(lowering.element(tile))),
        access_(plan(op)) {
    lowering.announce({.space = thread::Space::Tensor,
                       .end = 1,
                       .writes = op.code == tile::Opcode::TensorStore,
                       .family = lowering.threads == kTensorLanes ? kOwnLanes : -1});
    Basis warps = {inLane(32), inLane(64)};
    for (const Index bit : std::span(layout_.warps).subspan(warps.size())) {
      warps.push_back(tensorAddress(applyBasis(memory_.places, bit)));
    }
    base_ = builder_.binary(ScalarOp::Add, lowering[view_][0], lowering.imageOf(lowering.numberOfWarps(1), warps));
  }

  Regs load() const {
    Regs tile(layout_.registerCount());
    const std::vector<Index> members = enumerate(concatenate(access_.inWord, access_.words));
    fenced(lowering_, [&] {
      for (const Index corner : corners()) {
        const Reg address = addressOf(corner);
        const Regs words =
            builder_.emit(instrFor(Opcode::TensorLoad, corner), {&address, 1}, size_t{1} << access_.words.size());
        const Regs elements = unpackWords(builder_, words, width_);
        for (size_t i = members.size(); i-- > 0;) {  // Of positions with one element, the first is no padding.
          tile[layout_.registerOf(corner | members[i])] = elements[i];
        }
      }
    });
    return tile;
  }

  // Padding gets copies of its word's elements.
  void store(const Regs& tile) const {
    const std::vector<Index> members = enumerate(concatenate(access_.inWord, access_.words));
    const Index copies = Layout{{}, {}, layout_.warps}.copyBits() & ~Index{kTensorWarps - 1};
    inWarpsWithout(lowering_, copies, [&] {
      fenced(lowering_, [&] {
        for (const Index corner : corners()) {
          Regs elements;
          std::ranges::transform(members, std::back_inserter(elements),
                                 [&](Index member) { return tile[layout_.registerOf(corner | member)]; });
          Regs operands = packWords(builder_, elements);
          operands.insert(operands.begin(), addressOf(corner));
          builder_.emit(instrFor(Opcode::TensorStore, corner), operands);
        }
      });
    });
  }

 private:
  TensorAccess plan(const tile::Op& op) const {
    std::optional<TensorAccess> access = planTensorAccess(memory_, width_ / 8, layout_);
    if (!access) {
      fail(DiagnosticKind::Value, op.loc, "no instruction moves this tile between its layout and tensor memory",
           concat("use the layout of get_reg_layout(); this one is ",
                  describe(layout_, lowering_.function.type(view_).shape)));
    }
    return std::move(*access);
  }

  std::vector<Index> corners() const {
    return enumerate(without(layout_.registers, unionOf(access_.inWord) | unionOf(access_.words)));
  }

  Reg addressOf(Index corner) const {
    const Index place = applyBasis(memory_.places, corner);
    return builder_.binary(ScalarOp::Add, base_, place - byteOf(place));
  }

  thread::Instr instrFor(Opcode code, Index corner) const {
    const auto columnOf = [&](Index index) {
      return static_cast<int32_t>(byteOf(applyBasis(memory_.places, index)) / kColumnBytes);
    };
    return {.code = code,
            .flag = access_.joinsHalves,
            .index = static_cast<int32_t>(access_.shape),
            .offset = columnOf(corner),
            .sourceOffset = access_.shape == thread::TensorShape::Lanes16x32Twice ? columnOf(layout_.lanes.back()) : 0};
  }

  Lowering& lowering_;
  thread::Builder& builder_;
  tile::ValueId view_;
  TensorLayout memory_;
  const Layout& layout_;
  int width_;
  TensorAccess access_;
  Reg base_;
};

}  // namespace

TensorLayout tensorLayoutOf(const Lowering& lowering, tile::ValueId view) {
  const SharedLayout& stated = lowering.placement.buffers[view];
  return {stated.offsets, stated.origin};
}

Reg tensorAddressOf(Lowering& lowering, tile::ValueId view, Index element) {
  const Index place = applyBasis(lowering.placement.buffers[view].offsets, element);
  return lowering.builder.binary(ScalarOp::Add, lowering[view][0], tensorAddress(place));
}

void onTensorCores(Lowering& lowering, const tile::Op& op, const std::function<void()>& start) {
  lowering.announce({.space = thread::Space::Tensor, .end = 1, .writes = true, .isWaitedFor = true});
  inFirstBlockOf(lowering, op.inPairs ? 1 : 0, [&] { inFirstWarps(lowering, 1, [&] { fenced(lowering, start); }); });
}

void lowerTcgen05(Lowering& lowering, const tile::Op& op) {
  switch (op.code) {
    case tile::Opcode::TensorAllocate:
      return lowerAllocate(lowering, op);
    case tile::Opcode::TensorFree:
      meetPair(lowering, op);
      return freeColumns(lowering, static_cast<int32_t>(op.bits), lowering[op.operands[0]][0]);
    case tile::Opcode::TensorLoad:
      lowering[op.results[0]] = Transfer(lowering, op, op.results[0]).load();
      return;
    case tile::Opcode::TensorStore:
      return Transfer(lowering, op, op.operands[1]).store(lowering[op.operands[1]]);
    case tile::Opcode::TensorCopy:
      return lowerTensorCopy(lowering, op);
    case tile::Opcode::TensorMma:
      return lowerTensorMma(lowering, op);
    default:
      return lowerCommit(lowering, op);
  }
}

}  // namespace tk::lower
