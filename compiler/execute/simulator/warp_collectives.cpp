// The instructions that all lanes of a warp execute together.
#include <algorithm>

#include "compiler/execute/simulator/thread_block.h"
#include "compiler/execute/simulator/warp.h"

namespace tk::execute {
namespace {

int elementsPerWord(DType type) { return bitWidth(type) < 32 ? 32 / bitWidth(type) : 1; }

/// Where the low or the high half of a lane's word lies in an 8 x 8 matrix.
uint8_t* halfOfLane(std::span<uint8_t* const> rows, size_t lane, size_t half, bool transposed) {
  const size_t line = lane / 4;
  const size_t element = lane % 4 * 2 + half;
  return transposed ? rows[element] + 2 * line : rows[line] + 2 * element;
}

}  // namespace

void Warp::shuffle() {
  requireWholeWarp("a shuffle");
  const bool isXor = static_cast<thread::ShuffleMode>(instr_->index) == thread::ShuffleMode::Xor;
  const Bits* values = in(0);
  const Bits* others = in(1);
  Bits* result = stage();
  for (size_t lane = 0; lane < lanes_; ++lane) {
    result[lane] = values[(others[lane] ^ (isXor ? lane : 0)) & (lanes_ - 1)];
  }
  commit();
}

std::array<uint8_t*, Warp::kMatrixRows> Warp::matrixRows(int matrix) {
  constexpr int kRowBytes = 16;
  requireWholeWarp("a matrix load or store");
  ensure(lanes_ == 32 && matrix < 4, "a matrix load or store moves at most four words for each of 32 lanes");
  std::array<uint8_t*, kMatrixRows> rows = {};
  for (int r = 0; r < kMatrixRows; ++r) {
    SharedMemory::Access access = sharedAccess(kMatrixRows * matrix + r, kRowBytes);
    access.forOthers = true;
    rows[r] = instr_->code == thread::Opcode::LoadMatrix ? block_.shared.read(access) : block_.shared.write(access);
  }
  return rows;
}

void Warp::loadMatrix() {
  Bits* words = stage();
  for (int matrix = 0; matrix < instr_->resultCount; ++matrix, words += lanes_) {
    const auto rows = matrixRows(matrix);
    for (size_t lane = 0; lane < lanes_; ++lane) {
      words[lane] = readWord(halfOfLane(rows, lane, 0, instr_->flag), 2) |
                    readWord(halfOfLane(rows, lane, 1, instr_->flag), 2) << 16;
    }
  }
  commit();
}

void Warp::loadTransposed() {
  constexpr size_t kColumns = 16;
  constexpr size_t kPieceBytes = 8;
  requireWholeWarp("a transposing load");
  const int size = byteWidth(instr_->type);
  ensure(size <= 2 && instr_->resultCount == 2, "a transposing load gives two words of 8-bit or 16-bit elements");
  Bits* words = stage();
  std::fill_n(words, 2 * lanes_, 0);
  for (size_t first = 0; first < lanes_; first += kColumns) {
    std::array<uint8_t, kColumns * kPieceBytes> matrix = {};
    for (size_t piece = 0; piece < kColumns; ++piece) {
      SharedMemory::Access access = sharedAccess(static_cast<int>(first + piece), kPieceBytes);
      access.forOthers = true;
      std::copy_n(block_.shared.read(access), kPieceBytes, &matrix[piece * kPieceBytes]);
    }
    for (size_t element = 0; element < matrix.size() / size; ++element) {
      const size_t byte = element / kColumns * size;
      words[(byte / 4 * lanes_) + first + (element % kColumns)] |= readWord(&matrix[element * size], size)
                                                                   << byte % 4 * 8;
    }
  }
  commit();
}

void Warp::storeMatrix() {
  for (int matrix = 0; matrix + 1 < instr_->operandCount; ++matrix) {
    const auto rows = matrixRows(matrix);
    const Bits* words = in(1 + matrix);
    for (size_t lane = 0; lane < lanes_; ++lane) {
      writeWord(halfOfLane(rows, lane, 0, instr_->flag), 2, words[lane]);
      writeWord(halfOfLane(rows, lane, 1, instr_->flag), 2, words[lane] >> 16);
    }
  }
}

size_t Warp::collectFragment(size_t operand, const std::vector<uint16_t>& positions, DType type, Bits* elements) const {
  const int width = bitWidth(type);
  const Bits mask = truncateBits(~Bits{0}, width);
  const size_t lanes = lanes_;
  for (const uint16_t* position = positions.data(); position != positions.data() + positions.size(); ++operand) {
    const Bits* words = in(operand);
    for (int part = 0; part < elementsPerWord(type); ++part) {
      for (size_t lane = 0; lane < lanes; ++lane) {
        elements[*position++] = words[lane] >> (part * width) & mask;
      }
    }
  }
  return operand;
}

void Warp::commitFragment(const std::vector<uint16_t>& positions, DType type, const Bits* elements) {
  const size_t lanes = lanes_;
  const uint16_t* position = positions.data();
  for (const thread::Reg reg : program_.results(*instr_)) {
    Bits* words = row(reg);
    std::fill_n(words, lanes, 0);
    for (int part = 0; part < elementsPerWord(type); ++part) {
      const int shift = part * bitWidth(type);
      for (size_t lane = 0; lane < lanes; ++lane) {
        words[lane] |= elements[*position++] << shift;
      }
    }
  }
}

void Warp::matrix() {
  requireWholeWarp("a matrix instruction");
  const MatrixInstruction& shape = kernel_.device.target().matrixInstructions[instr_->index];
  const MatrixPlacement& placement = kernel_.placements.find(instr_->index)->second;
  const auto wordsOf = [&](const std::vector<uint16_t>& positions, DType type) {
    return positions.size() / lanes_ / elementsPerWord(type);
  };
  const size_t sumWords = wordsOf(placement.c, shape.accumulator);
  ensure(instr_->resultCount == sumWords && instr_->operandCount == wordsOf(placement.a, shape.input) +
                                                                        wordsOf(placement.b, shape.input) + sumWords +
                                                                        (shape.scales.count > 0 ? 2 : 0),
         "a matrix instruction has the words that its shape needs");

  Bits* a = stage(placement.a.size() + placement.b.size() + placement.c.size() + placement.aScales.size() +
                  placement.bScales.size());
  Bits* b = a + placement.a.size();
  Bits* sums = b + placement.b.size();
  size_t operand = collectFragment(0, placement.a, shape.input, a);
  // RDNA 3 reads each operand from both halves of the wave.
  const bool halvesRepeat = std::ssize(placement.a) > ptrdiff_t{shape.m} * shape.k;
  for (size_t word = 0; halvesRepeat && word < 2 * operand; ++word) {
    ensure(std::equal(in(word), in(word) + lanes_ / 2, in(word) + lanes_ / 2),
           "both halves of a wave hold the same matrix operands");
  }
  operand = collectFragment(operand, placement.b, shape.input, b);
  Bits* scales = sums + placement.c.size();
  for (Bits* next = scales; const std::vector<uint16_t>* bytes : {&placement.aScales, &placement.bScales}) {
    const Bits* words = bytes->empty() ? nullptr : in(operand++);
    next =
        std::ranges::transform(*bytes, next, [&](uint16_t byte) { return words[byte / 4] >> byte % 4 * 8 & 0xFF; }).out;
  }
  collectFragment(operand, placement.c, shape.accumulator, sums);
  const auto m = static_cast<size_t>(shape.m);
  const auto n = static_cast<size_t>(shape.n);
  const auto k = static_cast<size_t>(shape.k);
  const ProductShape product = {m, n, k, shape.input, shape.accumulator, shape.cutsToTf32};
  if (const auto count = static_cast<size_t>(shape.scales.count); count > 0) {
    kernel_.product.runScaled(product, {shape.scales.type, count, scales, scales + placement.aScales.size()}, sums, a,
                              b);
  } else {
    kernel_.product.run(product, sums, a, b, sums);
  }
  block_.charge(m * n * k);
  commitFragment(placement.c, shape.accumulator, sums);
}

}  // namespace tk::execute
