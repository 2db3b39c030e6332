// A program's tensor memory, with the checks of tcgen05's rules of order.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string_view>
#include <vector>

#include "compiler/execute/simulator/shared_memory.h"

namespace tk::execute {

/// A product is worked out as it starts, and the checks make sure that no program can tell. A copy counts as a product.
/// One warp's products finish in order, so an entry in a clock of Mbarriers counts those that are known to have. A warp
/// acts on what it knew at its last fence after a wait.
class TensorMemory {
 public:
  static constexpr uint32_t kLanes = 128;
  static constexpr uint32_t kColumns = 512;
  static constexpr uint32_t kQuarters = 4;
  static constexpr uint32_t kBandLanes = 16;  ///< The fewest that an instruction reaches.

  struct Access {
    uint32_t warp = 0;
    uint32_t position = 0;  ///< Of the instruction.
    bool writes = false;
    bool isProduct = false;  ///< By the warp's last product.
  };
  struct Problem {
    std::string_view text;
    std::optional<uint32_t> earlier = {};  ///< The position of the other access.
  };

  TensorMemory(SharedMemory& shared, uint32_t warps) : shared_(shared), warps_(warps) {}

  void reset();
  /// Gives the first column.
  uint32_t allocate(uint32_t columns);
  std::optional<Problem> free(uint32_t warp, uint32_t first, uint32_t columns);
  bool isAllocated() const { return allocated_ > 0; }

  uint32_t& at(uint32_t lane, uint32_t column) { return words_[(size_t{lane} * kColumns) + column]; }
  /// Of these columns, in the band that starts at `lane`.
  std::optional<Problem> note(const Access& access, uint32_t lane, uint32_t first, uint32_t columns);
  void fenceBeforeMeeting(uint32_t warp);
  void fenceAfterMeeting(uint32_t warp);

  void startProduct(uint32_t warp) { ++warps_[warp].products; }
  /// The last product of a warp of the pair's first block works here too.
  void shareProduct(uint32_t guest, const TensorMemory& first, uint32_t warp) {
    warps_[guest].products = first.warps_[warp].products;
    warps_[guest].known = first.warps_[warp].known;
  }
  /// For the warp's last product.
  const uint8_t* read(uint32_t warp, const SharedMemory::Access& access);
  void commit(uint32_t warp, uint32_t mbarrier);
  /// After a wait: frees the shared memory of the products that this warp knows to have finished.
  void finishReads(uint32_t warp);

 private:
  struct Use {
    uint32_t warp;
    uint32_t position;
    uint32_t fences;   ///< How many its warp had passed.
    uint32_t product;  ///< 0 for a load or a store.
  };
  /// One column of one band.
  struct Cell {
    std::optional<Use> write;
    std::vector<Use> reads;  ///< Since then: each warp's last load, and its last product.
  };
  struct Read {
    SharedMemory::Access access;
    uint32_t product;
  };
  struct WarpState {
    uint32_t products = 0;
    Mbarriers::Clock known;        ///< Its clock at its last fence after a wait.
    std::vector<uint32_t> fences;  ///< Its own time at each fence before a meeting.
    std::deque<Read> reads;
  };

  std::optional<Problem> check(const Access& access, const Use& earlier) const;
  std::optional<Problem> check(const Access& access, const Cell& cell) const;

  SharedMemory& shared_;
  std::vector<WarpState> warps_;
  uint32_t allocated_ = 0;  ///< The last columns, so that an address without its base shows.
  std::vector<uint32_t> words_;
  std::vector<Cell> cells_;  ///< By band and column.
};

}  // namespace tk::execute
