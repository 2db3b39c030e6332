// The instructions that all lanes of a warp execute together.
#include <algorithm>
#include <utility>

#include "compiler/execute/simulator/thread_block.h"
#include "compiler/execute/simulator/warp.h"

namespace tk::execute {
namespace {

int elementsPerWord(DType type) { return bitWidth(type) < 32 ? 32 / bitWidth(type) : 1; }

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

void Warp::loadMatrix() {
  constexpr int kRows = 8;
  constexpr int kRowBytes = 16;
  requireWholeWarp("a matrix load");
  ensure(lanes_ == 32 && instr_->resultCount <= 4, "a matrix load gives 32 lanes at most four words each");
  Bits* words = stage();
  for (int matrix = 0; matrix < instr_->resultCount; ++matrix, words += lanes_) {
    std::array<const uint8_t*, kRows> rows = {};
    for (int r = 0; r < kRows; ++r) {
      SharedMemory::Access access = sharedAccess(kRows * matrix + r, kRowBytes);
      access.thread = SharedMemory::kSeveralThreads;
      rows[r] = block_.shared.read(access);
    }
    for (size_t lane = 0; lane < lanes_; ++lane) {
      const size_t r = lane / 4;
      const size_t c = lane % 4;
      words[lane] = instr_->flag ? readWord(rows[2 * c] + 2 * r, 2) | readWord(rows[2 * c + 1] + 2 * r, 2) << 16
                                 : readWord(rows[r] + 4 * c, 4);
    }
  }
  commit();
}

void Warp::matrix() {
  requireWholeWarp("a matrix instruction");
  const MatrixInstruction& shape = kernel_.device.target().matrixInstructions[instr_->index];
  const MatrixPlacement& placement = kernel_.placements.find(instr_->index)->second;
  const auto wordsOf = [&](const std::vector<uint16_t>& positions, DType type) {
    return positions.size() / lanes_ / elementsPerWord(type);
  };
  const size_t sumWords = wordsOf(placement.c, shape.accumulator);
  ensure(instr_->resultCount == sumWords &&
             instr_->operandCount == wordsOf(placement.a, shape.input) + wordsOf(placement.b, shape.input) + sumWords,
         "a matrix instruction has the words that its shape needs");

  Bits* result = stage(placement.a.size() + placement.b.size() + placement.c.size());
  Bits* unused = result + sumWords * lanes_;
  size_t operand = 0;
  const auto collect = [&](const std::vector<uint16_t>& positions, DType type) {
    Bits* elements = std::exchange(unused, unused + positions.size());
    const int width = bitWidth(type);
    const Bits mask = truncateBits(~Bits{0}, width);
    for (size_t entry = 0; entry < positions.size(); ++operand) {
      const Bits* words = in(operand);
      for (int part = 0; part < elementsPerWord(type); ++part) {
        for (size_t lane = 0; lane < lanes_; ++lane) {
          elements[positions[entry++]] = words[lane] >> (part * width) & mask;
        }
      }
    }
    return elements;
  };
  const Bits* a = collect(placement.a, shape.input);
  const Bits* b = collect(placement.b, shape.input);
  Bits* sums = collect(placement.c, shape.accumulator);
  const auto m = static_cast<size_t>(shape.m);
  const auto n = static_cast<size_t>(shape.n);
  const auto k = static_cast<size_t>(shape.k);
  kernel_.product.run({m, n, k, shape.input, shape.accumulator, true}, sums, a, b, sums);
  block_.charge(m * n * k);

  std::fill_n(result, sumWords * lanes_, 0);
  const size_t perWord = elementsPerWord(shape.accumulator);
  for (size_t element = 0; element < sumWords * perWord; ++element) {
    Bits* words = result + element / perWord * lanes_;
    const size_t shift = element % perWord * bitWidth(shape.accumulator);
    for (size_t lane = 0; lane < lanes_; ++lane) {
      words[lane] |= sums[placement.c[element * lanes_ + lane]] << shift;
    }
  }
  commit();
}

}  // namespace tk::execute
