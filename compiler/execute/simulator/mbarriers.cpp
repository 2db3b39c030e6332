#include "compiler/execute/simulator/mbarriers.h"

#include <algorithm>
#include <utility>

#include "compiler/ir/thread.h"
#include "compiler/support/diagnostic.h"

namespace tk::execute {
namespace {

void learn(std::vector<uint32_t>& clock, const std::vector<uint32_t>& other) {
  clock.resize(std::max(clock.size(), other.size()));
  std::transform(other.begin(), other.end(), clock.begin(), clock.begin(),
                 [](uint32_t a, uint32_t b) { return std::max(a, b); });
}

}  // namespace

void Mbarriers::enterCluster(const Mbarriers& first, uint32_t block, uint32_t blocks) {
  common_ = first.common_;
  firstWarp_ = block * warps_;
  allWarps_ = blocks * warps_;
}

void Mbarriers::reset() {
  common_->mbarriers.clear();
  inUse_ = false;
}

void Mbarriers::start() {
  if (std::exchange(inUse_, true)) {
    return;
  }
  const size_t chunks = (sharedBytes_ + kChunkBytes - 1) / kChunkBytes;
  fills_.assign(chunks, {});
  accesses_.assign(chunks * warps_, 0);
  common_->clocks.assign(allWarps_, Clock(size_t{2} * allWarps_));
  common_->published = common_->clocks;
  for (uint32_t warp = 0; warp < allWarps_; ++warp) {
    common_->clocks[warp][warp] = 1;
  }
}

void Mbarriers::initialise(uint32_t address, int32_t count) {
  start();
  ensure(address % 8 == 0 && (address % (1U << thread::kBlockShift)) + 8 <= sharedBytes_,
         "an mbarrier has 8 aligned bytes of shared memory");
  invalidate(address);
  common_->mbarriers.push_back({address, count, count});
}

// It keeps its place, which is its entry in the clocks.
void Mbarriers::invalidate(uint32_t address) {
  if (lacks(address)) {
    at(address).address = UINT32_MAX;
  }
}

std::optional<std::pair<int32_t, int64_t>> Mbarriers::lacks(uint32_t address) {
  const auto found = std::ranges::find(common_->mbarriers, address, &Mbarrier::address);
  return found != common_->mbarriers.end() ? std::optional(std::pair(found->pending, found->bytes)) : std::nullopt;
}

Mbarriers::Mbarrier& Mbarriers::at(uint32_t address) {
  const auto found = std::ranges::find(common_->mbarriers, address, &Mbarrier::address);
  ensure(found != common_->mbarriers.end(), "an mbarrier is initialised before it is used");
  return *found;
}

void Mbarriers::settle(Mbarrier& mbarrier) {
  ensure(mbarrier.pending >= 0, "a phase of an mbarrier has no more arrivals than it counts");
  if (mbarrier.pending == 0 && mbarrier.bytes == 0) {
    mbarrier.pending = mbarrier.count;
    mbarrier.gathering.resize((size_t{3} * allWarps_) + common_->mbarriers.size());
    mbarrier.gathering[entryOf(mbarrier)] = ++mbarrier.phase;
    mbarrier.completed = mbarrier.gathering;
  }
}

void Mbarriers::expect(uint32_t address, int64_t bytes) {
  Mbarrier& mbarrier = at(address);
  mbarrier.bytes += bytes;
  settle(mbarrier);
}

void Mbarriers::arrive(uint32_t warp, uint32_t address, int32_t count) {
  Mbarrier& mbarrier = at(address);
  learn(mbarrier.gathering, clock(warp));
  tick(warp);
  mbarrier.pending -= count;
  settle(mbarrier);
}

void Mbarriers::coverProducts(uint32_t warp, uint32_t address, uint32_t products) {
  Clock finished(productsEntry(warp) + 1);
  finished.back() = products;
  learn(at(address).gathering, finished);
}

bool Mbarriers::tryWait(uint32_t warp, uint32_t address, uint32_t parity) {
  const Mbarrier& mbarrier = at(address);
  if (mbarrier.phase % 2 == parity) {
    return false;
  }
  learn(clock(warp), mbarrier.completed);
  return true;
}

void Mbarriers::join(uint32_t first, uint32_t count) {
  Clock all;
  for (uint32_t warp = first; inUse() && warp < first + count; ++warp) {
    learn(all, clock(warp));
  }
  for (uint32_t warp = first; inUse() && warp < first + count; ++warp) {
    clock(warp) = all;
    tick(warp);
  }
}

void Mbarriers::publish(uint32_t warp) {
  if (inUse()) {
    std::copy_n(clock(warp).begin(), allWarps_, clock(warp).begin() + allWarps_);
    common_->published[timeEntry(warp)] = clock(warp);
    tick(warp);
  }
}

std::string_view Mbarriers::noteCopy(uint32_t warp, uint32_t mbarrier, uint32_t address, uint32_t size, bool byThread,
                                     uint32_t position) {
  const Mbarrier& covering = at(mbarrier);
  const Fill fill = {entryOf(covering), covering.phase + 1, byThread, position};
  for (uint32_t chunk = address / kChunkBytes; chunk * kChunkBytes < address + size; ++chunk) {
    const Fill& last = fills_[chunk];
    if ((last.entry != fill.entry || last.phases != fill.phases) && timeOf(clock(warp), last.entry) < last.phases) {
      return "overtakes another copy";
    }
    for (uint32_t other = 0; other < warps_; ++other) {
      if (accesses_[(size_t{chunk} * warps_) + other] > clock(warp)[timeEntry(other)]) {
        return "overwrites what a warp has not released";
      }
    }
    fills_[chunk] = fill;
  }
  return {};
}

std::string_view Mbarriers::noteAccess(uint32_t warp, uint32_t address, uint32_t size, bool byGroup) {
  for (uint32_t chunk = address / kChunkBytes; chunk * kChunkBytes < address + size; ++chunk) {
    const Fill& fill = fills_[chunk];
    if (timeOf(clock(warp), fill.entry) < fill.phases) {
      return "follows a copy whose mbarrier has not been waited for";
    }
    if (byGroup && fill.byThread && timeOf(common_->published[timeEntry(warp)], fill.entry) < fill.phases) {
      return "follows a copy that was not published";
    }
    if (warp < warps_) {  // The shadow keeps track of a guest's reads.
      accesses_[(size_t{chunk} * warps_) + warp] = now(warp);
    }
  }
  return {};
}

}  // namespace tk::execute
