#include "compiler/execute/simulator/tensor_memory.h"

#include <algorithm>
#include <bit>

#include "compiler/execute/simulator/thread_kernel.h"

namespace tk::execute {

void TensorMemory::reset() {
  allocated_ = 0;
  for (WarpState& warp : warps_) {
    warp.products = 0;
    warp.known.clear();
    warp.fences.clear();
    warp.reads.clear();
  }
}

uint32_t TensorMemory::allocate(uint32_t columns) {
  ensure(!isAllocated() && columns >= 32 && columns <= kColumns && std::has_single_bit(columns),
         "a program allocates tensor memory once, a power of two from 32 to 512 columns");
  allocated_ = columns;
  words_.assign(size_t{kLanes} * kColumns, static_cast<uint32_t>(kPoison));
  cells_.assign(size_t{kLanes / kBandLanes} * kColumns, {});
  return kColumns - columns;
}

std::optional<TensorMemory::Problem> TensorMemory::free(uint32_t warp, uint32_t first, uint32_t columns) {
  ensure(columns == allocated_ && first == kColumns - columns, "a program frees the tensor memory that it allocated");
  allocated_ = 0;
  for (const Cell& cell : cells_) {
    if (const std::optional<Problem> problem = check({.warp = warp, .writes = true}, cell)) {
      return problem;
    }
  }
  return std::nullopt;
}

std::optional<TensorMemory::Problem> TensorMemory::check(const Access& access, const Use& earlier) const {
  const Mbarriers::Clock& known = warps_[access.warp].known;
  if (earlier.product != 0 &&
      Mbarriers::timeOf(known, shared_.mbarriers.productsEntry(earlier.warp)) >= earlier.product) {
    return std::nullopt;
  }
  if (earlier.product != 0 && !access.isProduct) {
    return Problem{"follows an operation of the tensor cores with no commit and wait between", earlier.position};
  }
  const std::vector<uint32_t>& fences = warps_[earlier.warp].fences;
  if (earlier.warp == access.warp ||
      (earlier.fences < fences.size() &&
       Mbarriers::timeOf(known, shared_.mbarriers.timeEntry(earlier.warp)) >= fences[earlier.fences])) {
    return std::nullopt;
  }
  return Problem{"follows another warp's access with no fenced barrier or mbarrier between", earlier.position};
}

std::optional<TensorMemory::Problem> TensorMemory::check(const Access& access, const Cell& cell) const {
  std::optional<Problem> problem = cell.write ? check(access, *cell.write) : std::nullopt;
  for (size_t i = 0; access.writes && !problem && i < cell.reads.size(); ++i) {
    problem = check(access, cell.reads[i]);
  }
  return problem;
}

std::optional<TensorMemory::Problem> TensorMemory::note(const Access& access, uint32_t lane, uint32_t first,
                                                        uint32_t columns) {
  if (lane >= kLanes || first < kColumns - allocated_ || uint64_t{first} + columns > kColumns) {
    return Problem{"lies outside the program's tensor memory"};
  }
  const WarpState& own = warps_[access.warp];
  const Use use = {access.warp, access.position, static_cast<uint32_t>(own.fences.size()),
                   access.isProduct ? own.products : 0};
  for (Cell& cell : std::span(cells_).subspan((size_t{lane / kBandLanes} * kColumns) + first, columns)) {
    if (const std::optional<Problem> problem = check(access, cell)) {
      return problem;
    }
    std::erase_if(cell.reads, [&](const Use& read) {
      return access.writes || (read.warp == use.warp && (read.product != 0) == access.isProduct);
    });
    access.writes ? cell.write.emplace(use) : cell.reads.emplace_back(use);
  }
  return std::nullopt;
}

void TensorMemory::fenceBeforeMeeting(uint32_t warp) {
  shared_.mbarriers.start();
  warps_[warp].fences.push_back(shared_.mbarriers.now(warp));
}

void TensorMemory::fenceAfterMeeting(uint32_t warp) { warps_[warp].known = shared_.mbarriers.clockOf(warp); }

const uint8_t* TensorMemory::read(uint32_t warp, const SharedMemory::Access& access) {
  warps_[warp].reads.push_back({access, warps_[warp].products});
  return shared_.startGroupRead(access);
}

void TensorMemory::commit(uint32_t warp, uint32_t mbarrier) {
  shared_.mbarriers.coverProducts(warp, mbarrier, warps_[warp].products);
}

void TensorMemory::finishReads(uint32_t warp) {
  for (uint32_t other = 0; isAllocated() && other < warps_.size(); ++other) {
    const uint32_t finished =
        Mbarriers::timeOf(shared_.mbarriers.clockOf(warp), shared_.mbarriers.productsEntry(other));
    for (std::deque<Read>& reads = warps_[other].reads; !reads.empty() && reads.front().product <= finished;
         reads.pop_front()) {
      shared_.finishProductRead(reads.front().access, reads.front().product);
    }
  }
}

}  // namespace tk::execute
