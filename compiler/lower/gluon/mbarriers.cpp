// A Gluon kernel's mbarriers. Every warp waits, and one thread arrives for its whole partition, after a barrier. That
// barrier also keeps a warp from missing a phase: it has left its wait before the partition can start the next one.
//
// An mbarrier that thread blocks share lies in the first of them. All arrive there, and only that one waits.

#include "compiler/lower/gluon/gluon.h"

namespace tk::lower {
namespace {

using thread::Opcode;

// One thread does all of these, so they need no barrier among themselves.
constexpr int32_t kInitialisations = INT32_MAX;

}  // namespace

void lowerMbarrierOp(Lowering& lowering, const tile::Op& op) {
  const auto count = static_cast<int32_t>(op.bits);
  const tile::ValueId mbarrier = op.operands[0];
  const auto sharers = static_cast<Index>(op.sharers);
  switch (op.code) {
    case tile::Opcode::MbarrierInit:
    case tile::Opcode::MbarrierInvalidate: {
      const Reg address = accessView(lowering, mbarrier, {.writes = true, .family = kInitialisations});
      Reg isFirst = lowering.threadBitsAre(static_cast<Index>(lowering.threads - 1), 0);
      isFirst =
          sharers == 0 ? isFirst : lowering.builder.binary(ScalarOp::And, isFirst, isFirstBlockOf(lowering, sharers));
      const Opcode code = op.code == tile::Opcode::MbarrierInit ? Opcode::MbarrierInit : Opcode::MbarrierInvalidate;
      emitOnMbarrier(lowering, {.code = code, .guard = isFirst, .index = count}, address);
      if (code == Opcode::MbarrierInit) {
        lowering.builder.emit({.code = Opcode::PublishShared, .guard = isFirst});
      }
      return;
    }
    case tile::Opcode::MbarrierExpect:
    case tile::Opcode::MbarrierArrive: {
      const Reg address = addressInFirstBlock(lowering, sharers,
                                              accessView(lowering, mbarrier, {.isWaitedFor = true, .releases = true}));
      const Opcode code = op.code == tile::Opcode::MbarrierExpect ? Opcode::MbarrierExpect : Opcode::MbarrierArrive;
      return inFirstWarps(lowering, 1, [&] {
        emitOnMbarrier(lowering, {.code = code, .flag = true, .isRemote = sharers != 0, .index = count}, address);
      });
    }
    case tile::Opcode::MbarrierAfterCopies:
      return emitOnMbarrier(lowering, {.code = Opcode::MbarrierAfterCopies, .flag = count != 0},
                            accessView(lowering, mbarrier, {}));
    default: {
      const Reg parity = lowering.builder.binary(ScalarOp::And, lowering[op.operands[1]][0], Bits{1});
      const Reg address = accessView(lowering, mbarrier, {});
      inFirstBlockOf(lowering, sharers,
                     [&] { emitOnMbarrier(lowering, {.code = Opcode::MbarrierWait}, address, parity); });
    }
  }
}

}  // namespace tk::lower
