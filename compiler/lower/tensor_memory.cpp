// Dots on tcgen05. The first warp starts them, with both operands in shared memory and the sums in tensor memory, and
// every warp learns on one mbarrier that they have finished.
//
// A barrier lies between any two phases of that mbarrier, so that no warp can miss one.
//
// Where a role of its own starts them, channels order the dots instead, and that mbarrier only tells it of their end.

#include <algorithm>

#include "compiler/layout/tensor_memory_layouts.h"
#include "compiler/lower/shared_operand.h"
#include "compiler/schedule/dot_instructions.h"

namespace tk::lower {
namespace {

using thread::Opcode;
using tile::DotMode;

constexpr size_t kMostWordsAtOnce = 64;
constexpr int32_t kSlotOffset = 8;  // After the mbarrier, the allocation writes its address.

bool staysThroughLoop(const tile::Op& op) { return isInTensorMemory(op) && op.dotMode != DotMode::Tensor; }

// The sums that stay through a loop have columns of their own, and its other dots take turns in those that follow.
int32_t placeDots(Lowering& lowering, tile::RegionId region) {
  const tile::Function& function = lowering.function;
  int32_t kept = 0;
  int32_t most = 0;
  for (const bool stays : {true, false}) {
    for (const tile::OpId id : function[region].ops) {
      const tile::Op& op = function[id];
      if (isInTensorMemory(op) && staysThroughLoop(op) == stays) {
        lowering.tensor.columns.at(op.results[0]) = kept;
        most = std::max(most, kept + tensorColumns(function, op));
        kept = stays ? most : kept;
      }
      for (size_t i = 0; stays && i < op.regions.size(); ++i) {
        placeDots(lowering, op.regions[i]);
      }
    }
  }
  return lowering.tensor.allocated = std::max(lowering.tensor.allocated, most);
}

void fenceAfterWaiting(Lowering& lowering) { lowering.builder.emit({.code = Opcode::TensorFence, .flag = true}); }

void meet(Lowering& lowering) {
  lowering.builder.emit({.code = Opcode::TensorFence});
  lowering.builder.emit({.code = Opcode::Barrier});
}

Reg addressOf(Lowering& lowering, int32_t column) {
  return lowering.builder.binary(ScalarOp::Add, lowering.tensor.base, static_cast<Bits>(column));
}

// Of this warp's quarter of the lanes. Each further group of warps starts `share` columns on.
Reg ownAddress(Lowering& lowering, size_t share) {
  const auto lanes = static_cast<Index>(lowering.target.warpSize) << kTensorLaneShift;
  const Index groups = lowering.threads / kTensorLanes;
  const Basis warps = concatenate({lanes, 2 * lanes}, share == 0 ? Basis() : bitsOf((groups - 1) * share));
  return lowering.builder.binary(ScalarOp::Add, lowering.tensor.base,
                                 lowering.imageOf(lowering.numberOfWarps(1), warps));
}

void writeColumns(Lowering& lowering, Reg address, int32_t column, const Regs& words) {
  for (size_t first = 0; first < words.size(); first += kMostWordsAtOnce) {
    Regs operands = {address};
    const std::span<const Reg> part = std::span(words).subspan(first, std::min(kMostWordsAtOnce, words.size()));
    operands.insert(operands.end(), part.begin(), part.end());
    lowering.builder.emit({.code = Opcode::TensorStore, .offset = column + static_cast<int32_t>(first)}, operands);
  }
}

void writeSums(Lowering& lowering, const tile::Op& dot, const Regs& sums) {
  // With several groups, another may still be reading these columns as the last dot shared them out.
  if (lowering.threads > kTensorLanes) {
    meet(lowering);
    fenceAfterWaiting(lowering);
  }
  writeColumns(lowering, ownAddress(lowering, sums.size()), lowering.tensor.columns[dot.results[0]], sums);
}

void readColumns(Lowering& lowering, Reg address, int32_t column, size_t count, Regs& words) {
  for (size_t first = 0; first < count; first += kMostWordsAtOnce) {
    const Regs part =
        lowering.builder.emit({.code = Opcode::TensorLoad, .offset = column + static_cast<int32_t>(first)},
                              {&address, 1}, std::min(count, kMostWordsAtOnce));
    words.insert(words.end(), part.begin(), part.end());
  }
}

Regs readSums(Lowering& lowering, const tile::Op& dot) {
  const size_t count = lowering.layout(dot.results[0]).registerCount();
  Regs sums;
  readColumns(lowering, ownAddress(lowering, count), lowering.tensor.columns[dot.results[0]], count, sums);
  return sums;
}

// The first column of a view of a channel's stage.
Reg columnOf(Lowering& lowering, tile::ValueId view) {
  const std::vector<tile::ValueId>& place = lowering.function.definedBy(view, tile::Opcode::SharedView)->operands;
  const auto each = static_cast<Bits>(tile::elementCount(lowering.function.type(view).shape) / kTensorLanes);
  const Reg passed = lowering.builder.binary(ScalarOp::Mul, lowering[place[1]][0], each);
  return lowering.builder.binary(ScalarOp::Add, passed, static_cast<Bits>(lowering.tensor.columns[place[0]]));
}

// Gives the shared address for the allocation to write to.
Reg placeMbarrier(Lowering& lowering, Reg isFirstThread) {
  lowering.shared.beginStep(lowering.function.loc);
  lowering.tensor.mbarrier = lowering.shared.allocate(2 * kSlotOffset, false);
  lowering.shared.blocks.back().name = "mbarriers";
  emitOnMbarrier(lowering, {.code = Opcode::MbarrierInit, .guard = isFirstThread, .index = 1},
                 sharedAddress(lowering, lowering.tensor.mbarrier));
  lowering.builder.emit({.code = Opcode::PublishShared});
  return sharedAddress(lowering, lowering.tensor.mbarrier + kSlotOffset);
}

void commit(Lowering& lowering) {
  emitOnMbarrier(lowering, {.code = Opcode::TensorCommit}, sharedAddress(lowering, lowering.tensor.mbarrier));
}

void awaitCommit(Lowering& lowering) {
  thread::Builder& builder = lowering.builder;
  const Reg parity = currentValue(builder, lowering.tensor.parity);
  emitOnMbarrier(lowering, {.code = Opcode::MbarrierWait}, sharedAddress(lowering, lowering.tensor.mbarrier), parity);
  builder.assign({&lowering.tensor.parity, 1}, {builder.binary(ScalarOp::Xor, parity, Bits{1})});
  fenceAfterWaiting(lowering);
}

class TensorDot {
 public:
  TensorDot(Lowering& lowering, const tile::Op& op, DotShape shape)
      : lowering_(lowering),
        op_(op),
        shape_(shape),
        input_(lowering.element(op.operands[0])),
        blocks_(hasScales(op) ? lowering.function.type(op.operands[3]).shape[1] : 0),
        sums_(op.results.empty() ? 0 : lowering.tensor.columns[op.results[0]]),
        aScales_(sums_ + (shape.m / kTensorLanes * shape.n)),
        bScales_(aScales_ + scaleColumns(shape.m, blocks_)) {}

  void writeScales() const {
    if (lowering_.threads > kTensorLanes && op_.dotMode == DotMode::Tensor) {
      meet(lowering_);
      fenceAfterWaiting(lowering_);
    }
    const size_t inWord = std::min(blocks_, kScalesPerColumn);
    inFirstWarps(lowering_, kTensorWarps, [&] {
      const Reg address = ownAddress(lowering_, 0);
      writeColumns(lowering_, address, aScales_, scaleWords(lowering_, op_.operands[3], inWord));
      writeColumns(lowering_, address, bScales_, scaleWords(lowering_, op_.operands[4], inWord));
    });
  }

  // `adds` says whether the sums so far count. They lie `shift` columns further on.
  void start(Reg adds, Reg shift) const {
    thread::Builder& builder = lowering_.builder;
    const std::optional<Bits> known = builder.constantValue(adds);
    const SharedOperand a(lowering_, op_, 0, {}, lowering_.target.tensorMemory.descriptor);
    const SharedOperand b(lowering_, op_, 1, {}, lowering_.target.tensorMemory.descriptor);
    const int32_t columns = std::min(shape_.n, kMostColumnsOfProduct);
    const int32_t depth = kTensorDepthBytes / byteWidth(input_);
    const thread::TensorProduct product = {.columns = columns,
                                           .a = input_,
                                           .b = input_,
                                           .scales = blocks_ * depth / shape_.k,
                                           .scale = blocks_ > 0 ? lowering_.element(op_.operands[3]) : DType::U8};
    thread::Instr instr = {.code = Opcode::TensorMatrix,
                           .index = lowering_.builder.intern(product),
                           .offset = (a.fastest() == 0 ? thread::RowsOfAAreAdjacent : 0) |
                                     (b.fastest() == 1 ? thread::ColumnsOfBAreAdjacent : 0)};
    inFirstWarps(lowering_, 1, [&] {
      fenceAfterWaiting(lowering_);
      for (int32_t k = 0; k < shape_.k; k += depth) {
        const int32_t block = k * blocks_ / shape_.k;
        instr.flag = known != Bits{0} || k > 0;
        instr.guard = known || k > 0 ? Reg::None : adds;
        instr.sourceOffset = block % kScalesPerColumn;
        for (int32_t row = 0; row < shape_.m; row += kTensorLanes) {
          for (int32_t column = 0; column < shape_.n; column += columns) {
            const Reg sums = addressOf(lowering_, sums_ + (row / kTensorLanes * shape_.n) + column);
            Regs operands = {builder.binary(ScalarOp::Add, sums, shift), a.descriptor((row * shape_.k) + k),
                             b.descriptor((k * shape_.n) + column)};
            if (blocks_ > 0) {
              operands.push_back(scalesOf(aScales_, shape_.m, row, block));
              operands.push_back(scalesOf(bScales_, shape_.n, column, block));
            }
            lowering_.builder.emit(instr, operands);
          }
        }
      }
      if (op_.code == tile::Opcode::Dot && op_.dotMode != DotMode::TensorInFlight) {
        commit(lowering_);
      }
    });
  }

 private:
  Reg scalesOf(int32_t first, int32_t lines, int32_t line, int32_t block) const {
    const int32_t earlier = scaleColumns(lines, block - (block % kScalesPerColumn));
    return addressOf(lowering_, first + earlier + scaleColumns(line, 1));
  }

  Lowering& lowering_;
  const tile::Op& op_;
  DotShape shape_;
  DType input_;
  int32_t blocks_;
  int32_t sums_;  // These three are first columns.
  int32_t aScales_;
  int32_t bScales_;
};

// Each with its position among the loop's carried values.
std::vector<std::pair<const tile::Op*, size_t>> dotsThatStay(const tile::Function& function, const tile::Op& loop) {
  const tile::Region& body = function[loop.regions[0]];
  std::vector<std::pair<const tile::Op*, size_t>> dots;
  for (const tile::OpId id : body.ops) {
    if (staysThroughLoop(function[id])) {
      dots.emplace_back(&function[id], std::ranges::find(body.yields, function[id].results[0]) - body.yields.begin());
    }
  }
  return dots;
}

void markInFlight(Lowering& lowering, const tile::Op& dot, bool isInFlight) {
  for (size_t side = 0; side < 2; ++side) {
    const tile::Op& view = *lowering.function.definedBy(dot.operands[side], tile::Opcode::SharedView);
    lowering.tensor.stagesInFlight.at(view.operands[1]) = isInFlight ? 1 : 0;
    if (!isInFlight) {
      announceBuffer(lowering, view.operands[0], false);  // The dot has read on, past any barrier since its start.
    }
  }
}

}  // namespace

Reg allocateColumns(Lowering& lowering, int32_t columns, Reg slot) {
  thread::Builder& builder = lowering.builder;
  inFirstWarps(lowering, 1, [&] { builder.emit({.code = Opcode::TensorAllocate, .index = columns}, {&slot, 1}); });
  meet(lowering);
  fenceAfterWaiting(lowering);
  return builder.emit({.code = Opcode::Load, .space = thread::Space::Shared}, {&slot, 1}, 1)[0];
}

void freeColumns(Lowering& lowering, int32_t columns, Reg base) {
  meet(lowering);
  inFirstWarps(lowering, 1, [&] {
    fenceAfterWaiting(lowering);
    lowering.builder.emit({.code = Opcode::TensorFree, .index = columns}, {&base, 1});
  });
}

void allocateTensorMemory(Lowering& lowering) {
  Lowering::TensorMemory& tensor = lowering.tensor;
  if (lowering.target.tensorMemory.columns == 0 || tensor.base != Reg::None ||
      placeDots(lowering, lowering.function.body) == 0) {
    return;
  }
  thread::Builder& builder = lowering.builder;
  tensor.allocated = allocatedColumns(tensor.allocated);
  const Reg slot = placeMbarrier(lowering, lowering.threadBitsAre(static_cast<Index>(lowering.threads - 1), 0));
  tensor.base = allocateColumns(lowering, tensor.allocated, slot);
  tensor.parity = newVariable(builder, builder.constant(0));
}

// The kernel's own warps give the columns back, having read the last sums.
void allocateTensorChannels(std::span<Lowering> roles, int32_t columns) {
  Lowering& own = roles[0];
  thread::Builder& builder = own.builder;
  own.tensor.allocated = allocatedColumns(columns);
  const Reg slot = placeMbarrier(own, builder.binary(ScalarOp::Eq, own.threadNumber(), Bits{0}));
  const int32_t done = builder.newLabel();
  builder.branch(done, builder.binary(ScalarOp::Ne, own.numberOfWarps(1), Bits{0}));
  builder.emit({.code = Opcode::TensorAllocate, .index = own.tensor.allocated}, {&slot, 1});
  builder.label(done);
  builder.emit({.code = Opcode::TensorFence});
  builder.emit({.code = Opcode::BarrierAll});
  fenceAfterWaiting(own);
  const Reg base = builder.emit({.code = Opcode::Load, .space = thread::Space::Shared}, {&slot, 1}, 1)[0];
  for (Lowering& role : roles) {
    role.tensor.base = base;
    role.tensor.mbarrier = own.tensor.mbarrier;
  }
}

void finishTensorWork(Lowering& lowering) {
  commit(lowering);
  emitOnMbarrier(lowering, {.code = Opcode::MbarrierWait}, sharedAddress(lowering, lowering.tensor.mbarrier),
                 lowering.builder.constant(0));
}

void lowerOnSumChannel(Lowering& lowering, const tile::Op& op) {
  if (op.code == tile::Opcode::TensorMma) {
    const DotShape shape =
        DotShape::of(lowering.function.type(op.operands[0]).shape, lowering.function.type(op.operands[1]).shape);
    return TensorDot(lowering, op, shape).start(lowering[op.operands[3]][0], columnOf(lowering, op.operands[2]));
  }
  const bool loads = op.code == tile::Opcode::TensorLoad;
  ensure(loads || op.code == tile::Opcode::TensorStore, "only a Gluon kernel has Gluon's other operations");
  const tile::ValueId sums = loads ? op.results[0] : op.operands[1];
  const size_t count = lowering.layout(sums).registerCount();
  const size_t run = std::min<size_t>(count, kSumsInRun);
  const Reg address =
      lowering.builder.binary(ScalarOp::Add, ownAddress(lowering, run), columnOf(lowering, op.operands[0]));
  for (size_t first = 0; first < count; first += run) {
    const int32_t column = static_cast<int32_t>(first) * (lowering.threads / kTensorLanes);
    if (loads) {
      readColumns(lowering, address, column, run, lowering[sums]);
    } else {
      const std::span<const Reg> words = std::span(lowering[sums]).subspan(first, run);
      writeColumns(lowering, address, column, {words.begin(), words.end()});
    }
  }
}

void freeTensorMemory(Lowering& lowering) {
  if (lowering.tensor.allocated > 0) {
    freeColumns(lowering, lowering.tensor.allocated, lowering.tensor.base);
  }
}

void lowerTensorDot(Lowering& lowering, const tile::Op& op, DotShape shape) {
  thread::Builder& builder = lowering.builder;
  const TensorDot dot(lowering, op, shape);
  const bool startsAtZero = constantBits(lowering.function, op.operands[2]) == Bits{0};
  if (op.dotMode == DotMode::Tensor && !startsAtZero) {
    writeSums(lowering, op, lowering[op.operands[2]]);
  }
  if (hasScales(op)) {
    dot.writeScales();
  }
  if (op.dotMode == DotMode::TensorInFlight) {
    dot.start(builder.constant(1, 1), builder.constant(0));
    markInFlight(lowering, op, true);
  } else {
    meet(lowering);
    dot.start(builder.constant(startsAtZero ? 0 : 1, 1), builder.constant(0));
    awaitCommit(lowering);
  }
  // The registers of sums that stay are carried round the loop untouched, and so are dead.
  lowering[op.results[0]] = op.dotMode == DotMode::Tensor ? readSums(lowering, op) : Regs(lowering[op.operands[2]]);
}

void writeSumsBefore(Lowering& lowering, const tile::Op& loop) {
  const auto dots = dotsThatStay(lowering.function, loop);
  for (const auto& [dot, position] : dots) {
    writeSums(lowering, *dot, lowering[loop.operands[boundCount(loop) + position]]);
  }
  if (!dots.empty()) {
    meet(lowering);
    fenceAfterWaiting(lowering);
  }
}

void readSumsAfter(Lowering& lowering, const tile::Op& loop) {
  const auto dots = dotsThatStay(lowering.function, loop);
  if (std::ranges::any_of(dots, [](const auto& dot) { return dot.first->dotMode == DotMode::TensorInFlight; })) {
    meet(lowering);
    inFirstWarps(lowering, 1, [&] { commit(lowering); });
    awaitCommit(lowering);
  }
  for (const auto& [dot, position] : dots) {
    if (dot->dotMode == DotMode::TensorInFlight) {
      markInFlight(lowering, *dot, false);
    }
    lowering[loop.results[position]] = readSums(lowering, *dot);
  }
}

}  // namespace tk::lower
