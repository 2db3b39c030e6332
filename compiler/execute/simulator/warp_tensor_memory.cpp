// A warp's tcgen05 instructions. Where they find things follows the PTX ISA, and none of lowering's layouts.
#include <algorithm>

#include "compiler/execute/simulator/thread_block.h"
#include "compiler/execute/simulator/warp.h"
#include "compiler/ir/arithmetic.h"
#include "compiler/support/text.h"

namespace tk::execute {
namespace {

using thread::Opcode;
using thread::TensorShape;

constexpr uint32_t kLanes = TensorMemory::kLanes;
constexpr uint32_t kBand = TensorMemory::kBandLanes;
constexpr uint32_t kQuarter = kLanes / TensorMemory::kQuarters;
constexpr uint32_t kLineBytes = 32;
constexpr int kLaneShift = 16;

// The lane and the column of a thread's word, from the instruction's address.
std::pair<uint32_t, uint32_t> fragmentOf(TensorShape shape, uint32_t thread, uint32_t word) {
  switch (shape) {
    case TensorShape::Lanes32x32:
      return {thread, word};
    case TensorShape::Lanes16x32Twice:
      return {thread % 16, word};
    case TensorShape::Lanes16x64:
      return {(thread / 4) + (thread % 2 * 8), (word * 2) + (thread / 2 % 2)};
    case TensorShape::Lanes16x128:
      return {(thread / 4) + (word % 2 * 8), (word / 2 * 4) + (thread % 4)};
    default:
      return {(thread / 4) + (word / 2 % 2 * 8), (word / 4 * 8) + (thread % 4 * 2) + (word % 2)};
  }
}

// Two kinds of 8-bit operand become one wider kind, which holds both. An e2m1 has a byte of its own here.
void widen(std::span<Bits> elements, DType from, DType to) {
  constexpr std::array<double, 8> kE2m1 = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
  std::array<Bits, 256> wide = {};
  for (Bits byte = 0; byte < wide.size(); ++byte) {
    const double pair = (byte & 8) != 0 ? -kE2m1[byte & 7] : kE2m1[byte & 7];
    wide[byte] = isFloat(to) ? fromDouble(isFloat(from) ? toDouble(byte, from) : pair, to)
                             : truncateBits(integerValue(byte, from), bitWidth(to));
  }
  std::ranges::transform(elements, elements.begin(), [&](Bits byte) { return wide[byte]; });
}

}  // namespace

void Warp::checkTensorMemory(const std::optional<TensorMemory::Problem>& problem) const {
  if (!problem) {
    return;
  }
  const std::string_view what = instr_->code == Opcode::TensorFree ? "the end of this allocation" : "this access";
  Diagnostic error = {faultKind(program_), instr_->loc,
                      concat(problem->earlier ? "race on" : "bad access to", " tensor memory in ", block_.name(), ": ",
                             what, " by warp ", number(), " (instruction ", position_, ") ", problem->text)};
  if (problem->earlier) {
    error.notes.push_back({program_.code[*problem->earlier].loc, "the earlier access is here"});
  }
  throw Error(std::move(error));
}

Warp::TensorPlace Warp::tensorPlace(size_t operand) const {
  const Bits* addresses = in(operand);
  ensure(std::count(addresses, addresses + lanes_, addresses[0]) == static_cast<ptrdiff_t>(lanes_),
         "a warp gives one address in tensor memory");
  return {static_cast<uint32_t>(addresses[0] >> kLaneShift),
          static_cast<uint32_t>(truncateBits(addresses[0], kLaneShift))};
}

std::vector<uint32_t> Warp::noteRows(ThreadBlock& block, TensorPlace place, uint32_t rows, uint32_t columns,
                                     bool writes) {
  if (place.lane != 0 && (place.lane != kBand || rows == kLanes)) {
    checkTensorMemory({{"starts at a lane that the instruction cannot start at"}});
  }
  std::vector<uint32_t> lanes(rows);
  for (uint32_t row = 0; row < rows; ++row) {
    lanes[row] = rows == kLanes ? row : place.lane + (row / kBand * kQuarter) + (row % kBand);
    if (row % kBand == 0) {
      checkTensorMemory(
          block.tensor.note({numberIn(block), position_, writes, true}, lanes[row], place.column, columns));
    }
  }
  return lanes;
}

void Warp::accessTensorMemory() {
  const bool loads = instr_->code == Opcode::TensorLoad;
  const auto shape = static_cast<TensorShape>(instr_->index);
  const uint32_t count = loads ? instr_->resultCount : instr_->operandCount - 1;
  ensure(std::has_single_bit(count) && count >= thread::kTensorShapeWords.at(instr_->index) && count <= 128,
         "an access to tensor memory has a power of two of words");
  const uint32_t parts = instr_->flag ? 2 : 1;
  const auto [lastLane, lastColumn] = fragmentOf(shape, kQuarter - 1, count - 1);
  TensorPlace place = tensorPlace(0);
  place.column += instr_->offset;
  if (place.lane / kQuarter != number() % TensorMemory::kQuarters || place.lane % (lastLane + 1) != 0) {
    checkTensorMemory({{"lies outside the lanes that its warp may reach"}});
  }
  for (uint32_t half = 0; half < 2; ++half) {
    checkTensorMemory(block_.tensor.note({number(), position_, !loads}, place.lane + (half * lastLane / kBand * kBand),
                                         place.column + (half * instr_->sourceOffset), parts * (lastColumn + 1)));
  }
  const int width = 32 / static_cast<int>(parts);
  const auto mask = static_cast<uint32_t>(truncateBits(~Bits{0}, width));
  for (uint32_t word = 0; word < count; ++word) {
    Bits* held = row(loads ? program_.results(*instr_)[word] : program_.operands(*instr_)[1 + word]);
    for (uint32_t thread = 0; thread < kQuarter; ++thread) {
      const auto [lane, column] = fragmentOf(shape, thread, word);
      uint32_t* cells = &block_.tensor.at(place.lane + lane,
                                          place.column + (parts * column) + (thread / kBand * instr_->sourceOffset));
      Bits whole = 0;
      for (uint32_t part = 0; part < parts; ++part) {
        cells[part] = loads ? cells[part] : static_cast<uint32_t>(held[thread] >> part * width) & mask;
        whole |= Bits{cells[part] & mask} << part * width;
      }
      held[thread] = whole;
    }
  }
}

// Each quarter of the sums takes its scales from its own lanes.
void Warp::readTensorScales(ThreadBlock& block, size_t operand, const Lines& lines, uint32_t count, Bits* scales) {
  const TensorPlace place = tensorPlace(operand);
  ensure(instr_->sourceOffset % count == 0 && instr_->sourceOffset + count <= 4,
         "an instruction's scales share a word");
  noteRows(block, place, kLanes, (lines.count + kQuarter - 1) / kQuarter, false);
  for (uint32_t line = 0; line < lines.count; ++line) {
    const uint32_t word = block.tensor.at(line % kQuarter, place.column + (line / kQuarter));
    for (uint32_t lane = line % kQuarter; lane < kLanes; lane += kQuarter) {
      if (block.tensor.at(lane, place.column + (line / kQuarter)) != word) {
        checkTensorMemory({{"takes scales that differ between the quarters of the lanes"}});
      }
    }
    for (uint32_t i = 0; i < count; ++i) {
      scales[(line * lines.lineStride) + (i * lines.depthStride)] = word >> 8 * (instr_->sourceOffset + i) & 0xFF;
    }
  }
}

// A padded e2m1 lies in bits 2 to 5 of a byte in tensor memory. In shared memory, 16 fill half of each 16 bytes.
void Warp::readTensorOperand(ThreadBlock& block, size_t operand, const Lines& lines, bool isPadded, Bits* elements) {
  const int width = bitWidth(lines.type);
  if (inWidth(operand) == 32) {
    const TensorPlace place = tensorPlace(operand);
    if (place.lane != tensorPlace(0).lane) {
      checkTensorMemory({{"has a and its sums in different lanes"}});
    }
    for (const uint32_t lane : noteRows(block, place, lines.count, kLineBytes / 4, false)) {
      for (uint32_t bit = 0; bit < 8 * kLineBytes; bit += width) {
        *elements++ =
            truncateBits(block.tensor.at(lane, place.column + (bit / 32)) >> bit % 32, width) >> (isPadded ? 2 : 0);
      }
    }
    return;
  }
  const bool isTransposed =
      (instr_->offset & (operand == 1 ? thread::RowsOfAAreAdjacent : thread::ColumnsOfBAreAdjacent)) != 0;
  ensure(!isTransposed || (width < 32 && !isPadded), "tcgen05.mma can transpose this operand");
  readDescribed(block, operand, isTransposed, lines, elements);
  for (uint32_t line = 0; isPadded && line < lines.count; ++line) {
    Bits* first = elements + (line * lines.lineStride);
    for (size_t k = kLineBytes; k-- > 0;) {
      first[k * lines.depthStride] = first[((k / 16 * 16) + (k % 16 / 2)) * lines.depthStride] >> k % 2 * 4 & 0xF;
    }
  }
}

std::vector<ThreadBlock*> Warp::startProduct() {
  block_.tensor.startProduct(number());
  if (!program_.pairsBlocks) {
    return {&block_};
  }
  ensure(block_.rank() % 2 == 0, "the first block of a pair starts its products");
  ThreadBlock& second = block_.neighbour(block_.rank() + 1);
  second.tensor.shareProduct(numberIn(second), block_.tensor, number());
  return {&block_, &second};
}

// In a pair, 64 rows have the second half of their columns 64 lanes further on.
void Warp::tensorMatrix(ThreadBlock& block, std::span<ThreadBlock* const> group) {
  const thread::TensorProduct& product = program_.tensorProducts.at(instr_->index);
  const auto m = static_cast<uint32_t>(product.rows);
  const auto n = static_cast<uint32_t>(product.columns);
  const auto count = static_cast<uint32_t>(product.scales);
  const size_t k = kLineBytes / byteWidth(product.a);
  ensure((m == kLanes || (m == kLanes / 2 && count == 0)) && n >= 8 && n <= 256 && n % 8 == 0 &&
             (instr_->offset == 0 || count < 2),
         "a product in tensor memory has a shape and majors that tcgen05.mma has");
  TensorMemory& tensor = block.tensor;
  const TensorPlace place = tensorPlace(0);
  const uint32_t folds = group.size() > 1 && m < kLanes ? 2 : 1;
  const uint32_t width = n / folds;
  const std::vector<uint32_t> lanes = noteRows(block, place, m * folds, width, true);
  Bits* a = stage(((k + count) * (m + n)) + (size_t{m} * n));
  Bits* b = a + (m * k);
  Bits* sums = b + (k * n);
  readTensorOperand(block, 1, {0, m, k, 1, product.a}, count == 1 && product.a == DType::U8, a);
  const auto share = static_cast<uint32_t>(n / group.size());
  for (size_t i = 0; i < group.size(); ++i) {
    readTensorOperand(*group[i], 2, {0, share, 1, n, product.b}, count == 1 && product.b == DType::U8, b + (i * share));
  }
  const auto sumsOf = [&](size_t line) { return sums + (line % m * n) + (line / m * width); };
  ProductShape shape = {m, n, k, product.a, product.sums, true};
  if (product.a != product.b || (count == 1 && product.a == DType::U8)) {
    shape.input = isFloat(product.sums) ? DType::F16 : DType::I16;
    widen({a, b}, product.a, shape.input);
    widen({b, sums}, product.b, shape.input);
  }
  const Bits kept = instr_->flag && guarded() != 0 ? truncateBits(~Bits{0}, bitWidth(product.sums)) : 0;
  for (size_t line = 0; line < lanes.size(); ++line) {
    const uint32_t* words = &tensor.at(lanes[line], place.column);
    std::transform(words, words + width, sumsOf(line), [&](uint32_t word) { return word & kept; });
  }
  if (count > 0) {
    Bits* aScales = sums + (size_t{m} * n);
    Bits* bScales = aScales + (size_t{m} * count);
    readTensorScales(block, 3, {0, m, count, 1, product.scale}, count, aScales);
    readTensorScales(block, 4, {0, n, 1, n, product.scale}, count, bScales);
    kernel_.product.runScaled(shape, {product.scale, count, aScales, bScales}, sums, a, b);
  } else {
    kernel_.product.run(shape, sums, a, b, sums);
  }
  for (size_t line = 0; line < lanes.size(); ++line) {
    std::transform(sumsOf(line), sumsOf(line) + width, &tensor.at(lanes[line], place.column),
                   [](Bits sum) { return static_cast<uint32_t>(sum); });
  }
  block_.charge(m * k * n);
}

void Warp::tensorCopy(ThreadBlock& block) {
  const auto bytes = static_cast<uint32_t>(instr_->index);
  const uint32_t lines = instr_->flag ? kQuarter : kLanes;
  const uint32_t columns = bytes / 4;
  ensure(bytes == kLineBytes / 2 || (bytes == kLineBytes && !instr_->flag), "tcgen05.cp has this shape");
  const TensorPlace place = tensorPlace(0);
  Bits* words = stage(size_t{lines} * columns);
  readDescribed(block, 1, false, {0, lines, columns, 1, DType::U32, bytes}, words);
  for (const uint32_t lane : noteRows(block, place, kLanes, columns, true)) {
    const Bits* line = words + (size_t{lane % lines} * columns);
    std::transform(line, line + columns, &block.tensor.at(lane, place.column),
                   [](Bits word) { return static_cast<uint32_t>(word); });
  }
}

void Warp::commitProducts() {
  const Bits offset = in(0)[0] + instr_->offset - block_.window();
  forEachLane(destinations(instr_->operandCount > 1), [&](int block) {
    const uint32_t mbarrier = mbarrierAt(offset + (static_cast<Bits>(block) << thread::kBlockShift));
    block_.tensor.commit(number(), mbarrier);
    arrive(mbarrier, 1);
  });
}

void Warp::useTensorMemory() {
  requireWholeWarp("an instruction on tensor memory");
  TensorMemory& tensor = block_.tensor;
  switch (instr_->code) {
    case Opcode::TensorAllocate: {
      SharedMemory::Access access = sharedAccess(0, sizeof(uint32_t));
      access.forOthers = true;
      return writeWord(block_.shared.write(access), sizeof(uint32_t), tensor.allocate(instr_->index));
    }
    case Opcode::TensorFree:
      return checkTensorMemory(tensor.free(number(), tensorPlace(0).column, instr_->index));
    case Opcode::TensorMatrix:
    case Opcode::TensorCopy: {
      const std::vector<ThreadBlock*> group = startProduct();
      for (ThreadBlock* block : group) {
        instr_->code == Opcode::TensorCopy ? tensorCopy(*block) : tensorMatrix(*block, group);
      }
      return;
    }
    case Opcode::TensorCommit:
      return commitProducts();
    case Opcode::TensorFence:
      return instr_->flag ? tensor.fenceAfterMeeting(number()) : tensor.fenceBeforeMeeting(number());
    default:
      return accessTensorMemory();
  }
}

}  // namespace tk::execute
