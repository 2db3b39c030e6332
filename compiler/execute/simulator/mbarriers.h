// A program's mbarriers, and what they order: the copies that fill channels, against the accesses of each warp.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace tk::execute {

/// Each warp has a vector clock, with an entry for each mbarrier and three for each warp: its time, up to when its
/// writes have been published, and how many of its products in tensor memory have finished. A copy's bytes land at
/// once; the checks make sure that no program can tell. Addresses are offsets in shared memory. A check returns the
/// problem, or nothing.
///
/// The blocks of a Gluon cluster have their mbarriers and clocks in common. An mbarrier's address then holds its
/// block's number, and each block numbers its own warps first, and after them all those of the cluster as guests.
class Mbarriers {
 public:
  using Clock = std::vector<uint32_t>;

  Mbarriers(uint32_t warps, uint32_t sharedBytes) : warps_(warps), allWarps_(warps), sharedBytes_(sharedBytes) {}
  void enterCluster(const Mbarriers& first, uint32_t block, uint32_t blocks);

  void reset();
  /// Starts the clocks, unless they run. The first mbarrier does so too.
  void start();
  bool inUse() const { return inUse_; }

  /// The number of a warp within the cluster, which is its entry in a clock.
  uint32_t timeEntry(uint32_t warp) const { return warp < warps_ ? firstWarp_ + warp : warp - warps_; }
  uint32_t now(uint32_t warp) const { return clockOf(warp)[timeEntry(warp)]; }
  /// Whether what `other` did at that time of its own comes before what `warp` does now; and was published between.
  bool follows(uint32_t warp, uint32_t other, uint32_t time) const { return clockOf(warp)[timeEntry(other)] >= time; }
  bool followsPublished(uint32_t warp, uint32_t other, uint32_t time) const {
    return clockOf(warp)[allWarps_ + timeEntry(other)] >= time;
  }

  /// How many arrivals and bytes the current phase lacks. Nothing where there is no mbarrier.
  std::optional<std::pair<int32_t, int64_t>> lacks(uint32_t address);
  void invalidate(uint32_t address);
  void addArrival(uint32_t address) { ++at(address).pending; }
  /// The instruction that last copied to this byte.
  uint32_t lastCopy(uint32_t address) const { return fills_[address / kChunkBytes].position; }

  void initialise(uint32_t address, int32_t count);
  void expect(uint32_t address, int64_t bytes);
  void arrive(uint32_t warp, uint32_t address, int32_t count);
  /// The current phase also tells that this many of the warp's products have finished.
  void coverProducts(uint32_t warp, uint32_t address, uint32_t products);
  /// Whether the phase of this parity has completed. If so, the warp learns all that its arrivals knew.
  bool tryWait(uint32_t warp, uint32_t address, uint32_t parity);
  /// These warps have met at a barrier.
  void join(uint32_t first, uint32_t count);
  void joinCluster() { join(warps_, allWarps_); }
  void publish(uint32_t warp);

  const Clock& clockOf(uint32_t warp) const { return common_->clocks[timeEntry(warp)]; }
  uint32_t productsEntry(uint32_t warp) const { return (2 * allWarps_) + timeEntry(warp); }
  static uint32_t timeOf(const Clock& clock, uint32_t entry) { return entry < clock.size() ? clock[entry] : 0; }

  /// A copy that the mbarrier's current phase covers.
  std::string_view noteCopy(uint32_t warp, uint32_t mbarrier, uint32_t address, uint32_t size, bool byThread,
                            uint32_t position);
  std::string_view noteAccess(uint32_t warp, uint32_t address, uint32_t size, bool byGroup);

 private:
  static constexpr uint32_t kChunkBytes = 16;

  struct Mbarrier {
    uint32_t address;
    int32_t count;
    int32_t pending;
    int64_t bytes = 0;
    uint32_t phase = 0;  ///< How many have completed.
    Clock gathering = {};
    Clock completed = {};
  };
  struct Fill {
    uint32_t entry = 0;  ///< The mbarrier's, in a clock.
    uint32_t phases = 0;
    bool byThread = false;
    uint32_t position = 0;
  };

  struct Common {
    std::vector<Mbarrier> mbarriers;
    std::vector<Clock> clocks;
    std::vector<Clock> published;  ///< Each warp's clock when it last published.
  };

  Clock& clock(uint32_t warp) { return common_->clocks[timeEntry(warp)]; }
  void tick(uint32_t warp) { ++clock(warp)[timeEntry(warp)]; }
  Mbarrier& at(uint32_t address);
  uint32_t entryOf(const Mbarrier& mbarrier) const {
    return (3 * allWarps_) + static_cast<uint32_t>(&mbarrier - common_->mbarriers.data());
  }
  void settle(Mbarrier& mbarrier);

  uint32_t warps_;
  uint32_t allWarps_;
  uint32_t firstWarp_ = 0;
  uint32_t sharedBytes_;
  bool inUse_ = false;
  std::shared_ptr<Common> common_ = std::make_shared<Common>();
  std::vector<Fill> fills_;         ///< By chunk: the last copy.
  std::vector<uint32_t> accesses_;  ///< By chunk and warp: that warp's own time at its last access.
};

}  // namespace tk::execute
