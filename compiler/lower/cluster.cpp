// A reduction over the thread blocks of a cluster, through their shared memory. All hold the tile in one layout, so
// each thread meets only its namesakes. It writes its words, and then reads the others' in the same order as they do.
#include <algorithm>

#include "compiler/lower/lowering.h"

namespace tk::lower {
namespace {

using thread::Opcode;

class ClusterReducer {
 public:
  ClusterReducer(Lowering& lowering, const tile::Op& op)
      : lowering_(lowering),
        builder_(lowering.builder),
        op_(op),
        type_(lowering.element(op.results[0])),
        words_(packWords(builder_, lowering[op.operands[0]])),
        wordBytes_(builder_.width(words_[0]) / 8),
        vectorWords_(std::min<size_t>(words_.size(), kVectorBytes / std::max(wordBytes_, 4))),
        rowBytes_(lowering.threads * wordBytes_ * static_cast<int32_t>(vectorWords_)) {}

  // The second barrier keeps a block from reusing its memory, or from ending, while others read it.
  Regs run() {
    const size_t vectors = words_.size() / vectorWords_;
    const auto rows = std::clamp<size_t>(lowering_.shared.scratchBudget() / rowBytes_, 1, vectors);
    const int32_t bytes = rowBytes_ * static_cast<int32_t>(rows);
    const int32_t begin = lowering_.shared.scratch(bytes);
    const Reg place = builder_.binary(ScalarOp::Mul, lowering_.threadNumber(), rowBytes_ / lowering_.threads);
    address_ = builder_.binary(ScalarOp::Add, sharedAddress(lowering_, begin), place);
    if (op_.isForFirst) {
      const Reg block = builder_.special(thread::Special::ProgramX);
      isFirst_ = builder_.binary(ScalarOp::Eq, builder_.binary(ScalarOp::And, block, op_.bits - 1), Bits{0});
    }
    Regs totals;
    for (size_t first = 0; first < vectors; first += rows) {
      const auto count = static_cast<int32_t>(std::min(rows, vectors - first));
      lowering_.announce({.begin = begin, .end = begin + bytes, .writes = true});
      for (int32_t row = 0; row < count; ++row) {
        write(first + row, row);
      }
      builder_.emit({.code = Opcode::ClusterBarrier});
      for (int32_t row = 0; row < count; ++row) {
        std::ranges::copy(total(first + row, row), std::back_inserter(totals));
      }
      builder_.emit({.code = Opcode::ClusterBarrier});
    }
    return totals;
  }

 private:
  Regs own(size_t vector) const {
    const auto first = words_.begin() + static_cast<ptrdiff_t>(vector * vectorWords_);
    return {first, first + static_cast<ptrdiff_t>(vectorWords_)};
  }

  void write(size_t vector, int32_t row) {
    Regs operands = {address_};
    std::ranges::copy(own(vector), std::back_inserter(operands));
    builder_.emit({.code = Opcode::Store, .space = thread::Space::Shared, .offset = row * rowBytes_}, operands);
  }

  Regs read(int32_t block, int32_t row) {
    const thread::Instr load = {.code = Opcode::Load,
                                .space = thread::Space::Shared,
                                .flag = true,
                                .guard = isFirst_,
                                .index = block,
                                .offset = row * rowBytes_};
    // A register left undefined would look live, to the assembler, from the top of the kernel.
    Regs operands = {address_};
    operands.resize(op_.isForFirst ? 1 + vectorWords_ : 1, builder_.constant(0, 8 * wordBytes_));
    return unpackWords(builder_, builder_.emit(load, operands, vectorWords_, 8 * wordBytes_), bitWidth(type_));
  }

  Regs total(size_t vector, int32_t row) {
    Regs totals = op_.isForFirst ? unpackWords(builder_, own(vector), bitWidth(type_)) : read(0, row);
    for (int32_t block = 1; block < static_cast<int32_t>(op_.bits); ++block) {
      std::ranges::transform(totals, read(block, row), totals.begin(), [&](Reg earlier, Reg later) {
        return applyScalar(lowering_, scalarOpOf(op_.memory.atomic), type_, type_, {earlier, later, Reg::None});
      });
    }
    return totals;
  }

  Lowering& lowering_;
  thread::Builder& builder_;
  const tile::Op& op_;
  DType type_;
  Regs words_;
  int32_t wordBytes_;
  size_t vectorWords_;
  int32_t rowBytes_;  // One vector of each thread.
  Reg address_ = Reg::None;
  Reg isFirst_ = Reg::None;
};

}  // namespace

void lowerClusterReduce(Lowering& lowering, const tile::Op& op) {
  lowering[op.results[0]] = ClusterReducer(lowering, op).run();
}

}  // namespace tk::lower
