// How a thread block of a Gluon program names the others of its cluster.

#include "compiler/lower/gluon/gluon.h"

namespace tk::lower {
namespace {

Reg bitsOfBlockNumber(Lowering& lowering, Index bits) {
  return lowering.builder.binary(ScalarOp::And, lowering.builder.special(thread::Special::ProgramX), bits);
}

}  // namespace

void meetCluster(Lowering& lowering) {
  lowering.builder.emit({.code = thread::Opcode::ClusterBarrier});
  if (lowering.gluon != nullptr) {
    ++lowering.gluon->meetings;
  }
}

Reg isFirstBlockOf(Lowering& lowering, Index bits) {
  return lowering.builder.binary(ScalarOp::Eq, bitsOfBlockNumber(lowering, bits), Bits{0});
}

void inFirstBlockOf(Lowering& lowering, Index bits, const std::function<void()>& body) {
  if (bits == 0) {
    return body();
  }
  thread::Builder& builder = lowering.builder;
  const int32_t done = builder.newLabel();
  builder.branch(done, builder.binary(ScalarOp::Ne, bitsOfBlockNumber(lowering, bits), Bits{0}));
  builder.openBlock(false);
  body();
  builder.label(done);
  builder.closeBlock();
}

Reg addressInFirstBlock(Lowering& lowering, Index bits, Reg address) {
  return bits == 0 ? address
                   : lowering.builder.binary(ScalarOp::And, address, Bits{UINT32_MAX ^ (bits << thread::kBlockShift)});
}

Reg setOfBlocks(Lowering& lowering, Index bits) {
  thread::Builder& builder = lowering.builder;
  Bits fromFirst = 0;
  for (const Index block : enumerate(bitsOf(bits))) {
    fromFirst |= Bits{1} << block;
  }
  const Index others = static_cast<Index>(builder.program().clusterBlocks - 1) & ~bits;
  return builder.binary(ScalarOp::Shl, builder.constant(fromFirst), bitsOfBlockNumber(lowering, others));
}

}  // namespace tk::lower
