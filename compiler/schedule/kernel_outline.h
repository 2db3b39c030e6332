// Where a kernel's operations lie among its loops, and what reads its loads. The rules of warp roles and the plan of
// their channels both ask this.
#pragma once

#include <optional>
#include <vector>

#include "compiler/transforms/passes.h"

namespace tk {

class KernelOutline {
 public:
  /// A position counts operations in the order of `walk`.
  struct Place {
    int position = 0;
    int end = 0;                         ///< The position of the last operation within it.
    tile::OpId loop = tile::OpId::None;  ///< The innermost around it.
    bool holdsLoop = false;
    int32_t dots = 0;     ///< A loop's own that run on the best matrix instructions that the target has.
    int64_t results = 0;  ///< Of those.
  };

  explicit KernelOutline(const Compilation& compilation);

  const std::vector<tile::OpId>& order() const { return order_; }
  const Place& operator[](tile::OpId id) const { return places_[tile::slot(id)]; }
  /// Whether it lies in an innermost loop with such dots.
  bool streams(tile::OpId id) const;
  /// For each value that only asynchronous dots read, perhaps transposed, the position of the last. Else 0 or less.
  tile::ValueTable<int> lastDirectReads() const;
  /// The end of the operation, beside `load` or outside it, that holds this position.
  int endOfHolder(tile::OpId load, int position) const;
  /// Where the last read of a tile that a loop loads lies at the latest, since what is computed from it may be put off
  /// until it is stored. Nothing if it goes anywhere else than into stores beside it.
  std::optional<int> lastUseByStores(tile::OpId load) const;

 private:
  bool isFastDot(const tile::Op& op) const;
  void locate(tile::RegionId region, tile::OpId loop);

  const tile::Function& function_;
  const Target& target_;
  std::vector<tile::OpId> order_;
  std::vector<Place> places_;
};

}  // namespace tk
