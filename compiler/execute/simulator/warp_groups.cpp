// Group matrix instructions. Each of a group's four warps computes its own 16 rows.
#include <algorithm>

#include "compiler/execute/simulator/thread_block.h"
#include "compiler/execute/simulator/warp.h"
#include "compiler/targets/nvidia/wgmma_reference.h"

namespace tk::execute {

void Warp::readDescribed(ThreadBlock& block, size_t operand, bool linesAreAdjacent, const Lines& lines,
                         Bits* elements) {
  constexpr uint32_t kChunk = MatrixDescriptor::kChunkBytes;
  const Bits* copies = in(operand);
  const bool isForTcgen05 = instr_->code != thread::Opcode::Wgmma;
  const MatrixDescriptor descriptor(copies[0], isForTcgen05);
  if (!descriptor.isPlain() || std::count(copies, copies + lanes_, copies[0]) != static_cast<ptrdiff_t>(lanes_)) {
    fail(faultKind(program_), instr_->loc, "a matrix descriptor has stray bits, or differs between lanes");
  }
  const int size = byteWidth(lines.type);
  const uint32_t perChunk = kChunk / size;
  const auto readChunk = [&](uint32_t address, uint32_t line, uint32_t k, size_t stride) {
    observeDescribed(thread::Space::Shared, false, address, kChunk);
    const SharedMemory::Access access = {address, kChunk, position_, firstThreadIn(block), true};
    const uint8_t* bytes = isForTcgen05 ? block.tensor.read(numberIn(block), access) : groups_.read(access);
    Bits* first = elements + (line - lines.first) * lines.lineStride + k * lines.depthStride;
    for (uint32_t i = 0; i < perChunk; ++i, bytes += size) {
      first[i * stride] = readWord(bytes, size);
    }
  };
  const uint32_t depth = lines.bytes / size;
  for (uint32_t line = lines.first; line < lines.first + lines.count; line += linesAreAdjacent ? perChunk : 1) {
    for (uint32_t k = 0; k < depth; k += linesAreAdjacent ? 1 : perChunk) {
      if (linesAreAdjacent) {
        readChunk(descriptor.chunkAcrossLines(line / perChunk, k), line, k, lines.lineStride);
      } else {
        readChunk(descriptor.chunkOfLine(line, k / perChunk), line, k, lines.depthStride);
      }
    }
  }
}

void Warp::wgmma() {
  constexpr size_t kRows = 16;
  constexpr size_t kGroupWarps = 4;
  requireWholeWarp("a group matrix instruction");
  groups_.start(position_);
  const GroupPlacement& placement = kernel_.groupPlacements.find(instr_)->second;
  const size_t n = instr_->index;
  const size_t k = placement.a.size() / kRows;
  const size_t sumWords = instr_->resultCount;
  Bits* a = stage(kRows * k + k * n + kRows * n);
  Bits* b = a + kRows * k;
  Bits* sums = b + k * n;

  if (instr_->flag && guarded() != 0) {
    collectFragment(0, placement.sums, instr_->resultType, sums);
  } else {
    std::fill_n(sums, kRows * n, 0);
  }
  if (inWidth(sumWords) == 64) {
    const auto firstRow = static_cast<uint32_t>(firstThread_ / lanes_ % kGroupWarps * kRows);
    readDescribed(block_, sumWords, (instr_->offset & thread::RowsOfAAreAdjacent) != 0,
                  {firstRow, kRows, k, 1, instr_->type}, a);
  } else {
    collectFragment(sumWords, placement.a, instr_->type, a);
  }
  readDescribed(block_, instr_->operandCount - 1, (instr_->offset & thread::ColumnsOfBAreAdjacent) != 0,
                {0, static_cast<uint32_t>(n), 1, n, instr_->type}, b);

  kernel_.product.run({kRows, n, k, instr_->type, instr_->resultType, true}, sums, a, b, sums);
  block_.charge(kRows * n * k);
  commitFragment(placement.sums, instr_->resultType, sums);
}

}  // namespace tk::execute
