// A Gluon kernel's tcgen05.mma, with or without block scales: which operands it takes, and its instructions.

#include <algorithm>

#include "compiler/ir/tile_print.h"
#include "compiler/layout/stated_layout.h"
#include "compiler/lower/gluon/described_operand.h"
#include "compiler/lower/gluon/gluon.h"
#include "compiler/support/text.h"

namespace tk::lower {
namespace {

enum Operand : uint8_t { A, B, Sums, Adds, AScales, BScales };

constexpr int32_t kFewestColumns = 8;
constexpr int32_t kFewestColumnsOfPair = 32;
constexpr int32_t kLinesPerColumn = 32;  // Of scales.

bool multiplies(DType a, DType b, DType sums) {
  if (isFloat8(a) || a == DType::F16) {
    return (isFloat8(a) ? isFloat8(b) : b == a) && (sums == DType::F32 || sums == DType::F16);
  }
  if (a == DType::BF16 || a == DType::F32) {
    return b == a && sums == DType::F32;
  }
  return bitWidth(a) == 8 && bitWidth(b) == 8 && isInteger(b) && sums == DType::I32;
}

class TensorMma {
 public:
  TensorMma(Lowering& lowering, const tile::Op& op)
      : lowering_(lowering), op_(op), sums_(tensorLayoutOf(lowering, op.operands[Sums])) {
    product_.a = type(A).element;
    product_.b = type(B).element;
    product_.sums = type(Sums).element;
    checkShapes();
    isScaled() ? chooseScales() : checkTypes();
    chooseRows();
    op.inPairs ? takeAllColumns() : chooseColumns();
  }

  void lower() const {
    const std::optional<DescribedOperand> a = isAInColumns() ? std::nullopt : std::optional(operand(A, product_.rows));
    const DescribedOperand b = operand(B, product_.columns / blocks());
    thread::Instr instr = {.code = thread::Opcode::TensorMatrix,
                           .index = lowering_.builder.intern(product_),
                           .offset = (a && a->linesAreAdjacent() ? thread::RowsOfAAreAdjacent : 0) |
                                     (b.linesAreAdjacent() ? thread::ColumnsOfBAreAdjacent : 0)};
    const Reg adds = lowering_[op_.operands[Adds]][0];
    const std::optional<Bits> known = lowering_.builder.constantValue(adds);
    onTensorCores(lowering_, op_, [&] {
      for (int32_t row = 0; row < length(A, 0); row += product_.rows) {
        for (int32_t column = 0; column < length(Sums, 1); column += product_.columns) {
          for (int32_t step = 0; step < steps(); ++step) {
            const Index inA = (row * length(A, 1)) + (step * depth(A));
            Regs operands = {address(Sums, row, column), a ? a->descriptor(inA) : addressOfA(inA, row, column),
                             b.descriptor((step * depth(B) * length(B, 1)) + column)};
            if (isScaled()) {
              operands.push_back(address(AScales, row, step * product_.scales));
              operands.push_back(address(BScales, column, step * product_.scales));
            }
            instr.flag = step > 0 || known != Bits{0};
            instr.guard = step == 0 && !known ? adds : Reg::None;
            instr.sourceOffset = step * product_.scales % kScalesPerColumn;
            lowering_.builder.emit(instr, operands);
          }
        }
      }
    });
  }

 private:
  const tile::Type& type(Operand which) const { return lowering_.function.type(op_.operands[which]); }
  int32_t length(Operand which, int axis) const { return type(which).shape[axis]; }
  const Basis& offsets(Operand which) const { return lowering_.placement.buffers[op_.operands[which]].offsets; }
  Basis placesAlong(Operand which, int axis, int32_t count) const {
    return SharedLayout{offsets(which)}.offsetsOf(firstBits(type(which).shape, axis, count));
  }
  int32_t blocks() const { return op_.inPairs ? 2 : 1; }
  bool isScaled() const { return op_.operands.size() > AScales; }
  bool isAInColumns() const {
    return lowering_.function.definedBy(op_.operands[A], tile::Opcode::View)->inTensorMemory;
  }
  bool holdsPairs(Operand which) const { return isScaled() && type(which).element == DType::U8; }
  bool isPadded(Operand which) const { return holdsPairs(which) && product_.scales == 1; }
  int32_t k(Operand which) const { return length(which, 1 - which) * (holdsPairs(which) ? 2 : 1); }
  // How many of an operand's elements one instruction takes along K.
  int32_t depth(Operand which) const {
    return kTensorDepthBytes / (isPadded(which) ? 2 : byteWidth(type(which).element));
  }
  int32_t steps() const { return length(A, 1) / depth(A); }
  Reg address(Operand which, int32_t row, int32_t column) const {
    return tensorAddressOf(lowering_, op_.operands[which], (row * length(which, 1)) + column);
  }

  [[noreturn]] void refuse(DiagnosticKind kind, std::string_view problem, std::string help = {}) const {
    fail(kind, op_.loc, concat(isScaled() ? "tcgen05_mma_scaled() " : "tcgen05_mma() ", problem), std::move(help));
  }

  void checkShapes() const {
    if (type(A).rank() != 2 || type(B).rank() != 2 || k(A) != k(B) ||
        type(Sums).shape != tile::Shape{length(A, 0), length(B, 1) * blocks()}) {
      refuse(DiagnosticKind::Shape,
             concat("cannot add ", print(type(A)), " times ", print(type(B)), " to ", print(type(Sums))));
    }
  }

  void checkTypes() const {
    if (!multiplies(product_.a, product_.b, product_.sums)) {
      refuse(DiagnosticKind::Type,
             concat("cannot add ", name(product_.a), " times ", name(product_.b), " to ", name(product_.sums)));
    }
    if (product_.sums == DType::I32 && !lowering_.target.tensorMemory.takesIntegers) {
      refuse(DiagnosticKind::Unsupported, concat("of integers is not supported on ", lowering_.target.name));
    }
  }

  void chooseScales() {
    const int32_t blocks = length(AScales, 1);
    if (type(AScales).shape != tile::Shape{length(A, 0), blocks} ||
        type(BScales).shape != tile::Shape{length(Sums, 1), blocks}) {
      refuse(DiagnosticKind::Shape,
             concat("needs scales of [", length(A, 0), ", G] and [", length(Sums, 1), ", G], not ",
                    tile::print(type(AScales).shape), " and ", tile::print(type(BScales).shape)));
    }
    const bool isPacked = holdsPairs(A) && holdsPairs(B) && (unionOf(offsets(B)) >> kFp4PaddingBit & 1) != 0;
    const int32_t block = k(A) / blocks;
    product_.scale = type(AScales).element;
    const auto isOperand = [&](Operand which) { return holdsPairs(which) || isFloat8(type(which).element); };
    const bool hasExponents = product_.scale == DType::U8 && (block == 32 || (block == 16 && isPacked));
    if (!isOperand(A) || !isOperand(B) || product_.sums != DType::F32 || type(BScales).element != product_.scale ||
        !(hasExponents || (product_.scale == DType::F8E4 && block == 16 && isPacked))) {
      refuse(DiagnosticKind::Type,
             concat("cannot scale each ", block, " elements by ", name(product_.scale), " and ",
                    name(type(BScales).element), ", with sums of ", name(product_.sums)),
             "the sums are float32; 8-bit exponents scale 32 elements, and float8e4nv scales 16 where both operands "
             "are e2m1");
    }
    product_.scales = (isPacked ? 2 : 1) * kTensorDepthBytes / block;
  }

  // 64 rows take half of each quarter's lanes, or in a pair of blocks, 64 lanes for each half of the columns.
  void chooseRows() {
    if (steps() == 0 || length(B, 1) < kFewestColumns) {
      refuse(DiagnosticKind::Shape,
             concat("needs at least ", kFewestColumns, " columns, and ", depth(A), " of a's elements along K"));
    }
    const Index telling = op_.inPairs ? 64 : 16;
    product_.rows = sums_.indexAt(inLane(telling)) == telling * length(Sums, 1) ? kTensorLanes : kTensorLanes / 2;
    const Basis lanes = bitsOf(inLane(product_.rows == kTensorLanes ? 127 : 127 - telling));
    if (placesAlong(Sums, 0, product_.rows) != lanes ||
        placesAlong(Sums, 1, kFewestColumns) != bitsOf(7 * kColumnBytes) ||
        (isScaled() && product_.rows != kTensorLanes)) {
      refuse(DiagnosticKind::Value, "cannot sum into tensor memory of this layout",
             "its blocks need 128 rows, or 64 without scales, and 8 columns or more, with a col_stride of 32 bits");
    }
    const Index size = isPadded(A) ? 2 : byteWidth(product_.a);
    if (isAInColumns() && (placesAlong(A, 0, product_.rows) != lanes ||
                           placesAlong(A, 1, depth(A)) != bitsOf(kTensorDepthBytes - size))) {
      refuse(DiagnosticKind::Value, "cannot read the operand a as it lies in tensor memory",
             "its blocks need as many rows as the accumulator's, 32 bytes of each, and a col_stride of 1; beside "
             "float8, e2m1 must be fp4_padded");
    }
  }

  // Each block of a pair brings half of an instruction's columns, so a second instruction would shuffle them.
  void takeAllColumns() {
    const int32_t columns = product_.columns = length(Sums, 1);
    const bool folds = product_.rows != kTensorLanes;
    const Basis places =
        concatenate(bitsOf(((folds ? columns / 2 : columns) - 1) * kColumnBytes), Basis(folds ? 1 : 0, inLane(64)));
    if (columns < kFewestColumnsOfPair || columns > kMostColumnsOfProduct || placesAlong(Sums, 1, columns) != places) {
      refuse(DiagnosticKind::Shape, concat("with two_ctas needs ", kFewestColumnsOfPair, " to ", kMostColumnsOfProduct,
                                           " columns in each thread block, in one block of the accumulator's layout"));
    }
    if (folds && isAInColumns()) {
      refuse(DiagnosticKind::Unsupported, "with two_ctas and blocks of 64 rows needs a in shared memory");
    }
    if (isScaled()) {
      checkScales(AScales, product_.rows);
      checkScales(BScales, columns);
    }
  }

  // As many as a block of the sums has, if one descriptor reaches so far.
  void chooseColumns() {
    const auto fits = [&](int32_t columns) {
      return placesAlong(Sums, 1, columns) == bitsOf((columns - 1) * kColumnBytes) && describe(B, columns);
    };
    product_.columns = std::clamp(std::min(length(B, 1), static_cast<int32_t>(std::bit_floor<uint32_t>(op_.pack))),
                                  kFewestColumns, kMostColumnsOfProduct);
    while (product_.columns > kFewestColumns && !fits(product_.columns)) {
      product_.columns /= 2;
    }
    if (isScaled() && describe(B, product_.columns)) {
      checkScales(AScales, product_.rows);
      checkScales(BScales, product_.columns);
    }
  }

  // An instruction's scales start at an even column, and in the first lane.
  void checkScales(Operand which, int32_t lines) const {
    const Basis wanted = concatenate(bitsOf(inLane(std::min(lines, kLinesPerColumn) - 1)),
                                     bitsOf((std::max(lines / kLinesPerColumn, 1) - 1) * kColumnBytes));
    const int32_t inWord = std::min(length(which, 1), kScalesPerColumn);
    if (tensorLayoutOf(lowering_, op_.operands[which]).copies == 0 || placesAlong(which, 0, lines) != wanted ||
        placesAlong(which, 1, inWord) != bitsOf(inWord - 1)) {
      refuse(DiagnosticKind::Value, "needs its scales in a TensorMemoryScalesLayout");
    }
    if (lines < length(which, 0) && lines < 2 * kLinesPerColumn) {
      refuse(DiagnosticKind::Value, "needs an accumulator in one block, or in blocks of 64 columns or more");
    }
  }

  std::optional<Description> describe(Operand which, int32_t lines) const {
    const tile::Type& matrix = type(which);
    Basis along = firstBits(matrix.shape, 1 - which, depth(which));
    if (isPadded(which)) {
      along.insert(along.begin() + kFp4PaddingBit, 0);
    }
    const std::optional<Description> found =
        describeOperand(lowering_.placement.buffers[op_.operands[which]], byteWidth(matrix.element), along,
                        firstBits(matrix.shape, which, lines));
    return found && found->linesAreAdjacent && (matrix.element == DType::F32 || holdsPairs(which)) ? std::nullopt
                                                                                                   : found;
  }

  DescribedOperand operand(Operand which, int32_t lines) const {
    std::optional<Description> found = describe(which, lines);
    if (!found) {
      refuse(DiagnosticKind::Value,
             concat("cannot read the operand ", which == A ? 'a' : 'b', " as it lies in shared memory"),
             "use an NVMMASharedLayout, with neighbours along K for float32 and e2m1; beside float8, e2m1 must be "
             "fp4_padded");
    }
    const Bits fields = lowering_.target.tensorMemory.generalDescriptor(
        found->widthBytes, static_cast<int32_t>(found->leading), static_cast<int32_t>(found->stride));
    return {lowering_, op_.operands[which], std::move(*found), fields, lowering_.builder.constant(0)};
  }

  // Where the addresses differ by a run-time number, only the simulator can tell.
  Reg addressOfA(Index corner, int32_t row, int32_t column) const {
    const Reg own = tensorAddressOf(lowering_, op_.operands[A], corner);
    const auto [base, offset] = lowering_.builder.splitOffset(own);
    const auto [sumsBase, sumsOffset] = lowering_.builder.splitOffset(address(Sums, row, column));
    if (base == sumsBase && offset >> kTensorLaneShift != sumsOffset >> kTensorLaneShift) {
      refuse(DiagnosticKind::Value, "needs a and the accumulator in the same lanes of tensor memory",
             "with 64 rows, every other block of columns lies in the other half of the lanes");
    }
    return own;
  }

  Lowering& lowering_;
  const tile::Op& op_;
  TensorLayout sums_;
  thread::TensorProduct product_;
};

}  // namespace

void lowerTensorMma(Lowering& lowering, const tile::Op& op) { TensorMma(lowering, op).lower(); }

}  // namespace tk::lower
