#include "compiler/lower/shared_allocator.h"

#include <algorithm>

namespace tk {
namespace {

constexpr int64_t kAlignment = 128;  // One row of banks.
constexpr int64_t kSmallScratch = 2048;
constexpr int64_t kUsualScratch = 32768;  // More would cost occupancy.
constexpr int64_t kBeyondAnyTarget = 1 << 30;

}  // namespace

SharedAllocator::Range SharedAllocator::firstFit(int64_t bytes, int64_t alignment, Range avoid) {
  std::vector<Range> taken = live_;
  taken.push_back(avoid);
  std::sort(taken.begin(), taken.end(), [](Range a, Range b) { return a.begin < b.begin; });
  int64_t begin = 0;
  for (const Range range : taken) {
    if (begin + bytes > range.begin) {
      begin = std::max(begin, (range.end + alignment - 1) / alignment * alignment);
    }
  }
  const Range found{std::min(begin, kBeyondAnyTarget), std::min(begin + bytes, kBeyondAnyTarget), blocks.size()};
  const auto step = static_cast<int32_t>(steps.size()) - 1;
  blocks.push_back({.loc = steps.back(),
                    .offset = static_cast<int32_t>(found.begin),
                    .bytes = static_cast<int32_t>(found.end - found.begin),
                    .firstStep = step,
                    .lastStep = step});
  peak_ = std::max(peak_, found.end);
  return found;
}

int32_t SharedAllocator::allocate(int64_t bytes, bool wholePatterns) {
  live_.push_back(firstFit(bytes, wholePatterns ? 8 * kAlignment : kAlignment, {}));
  return static_cast<int32_t>(live_.back().begin);
}

void SharedAllocator::release(int32_t offset) {
  const auto found = std::find_if(live_.begin(), live_.end(), [offset](Range range) { return range.begin == offset; });
  blocks[found->block].lastStep = static_cast<int32_t>(steps.size()) - 1;
  live_.erase(found);
}

int32_t SharedAllocator::scratch(int64_t bytes) {
  const bool bothSmall = bytes <= kSmallScratch && lastScratch_.end - lastScratch_.begin <= kSmallScratch;
  lastScratch_ = firstFit(bytes, kAlignment, bothSmall ? lastScratch_ : Range{});
  return static_cast<int32_t>(lastScratch_.begin);
}

int64_t SharedAllocator::scratchBudget() const {
  std::vector<Range> taken = live_;
  std::ranges::sort(taken, {}, &Range::begin);
  int64_t top = 0;
  int64_t widestGap = kSmallScratch;
  for (const Range range : taken) {
    widestGap = std::max(widestGap, range.begin - top);
    top = (range.end + kAlignment - 1) / kAlignment * kAlignment;
  }
  return std::max(widestGap, std::min(capacity_ - top, std::max(kUsualScratch, peak_ - top)));
}

}  // namespace tk
