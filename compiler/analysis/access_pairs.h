// What can be proved of two global accesses that may reach the same memory.
#pragma once

#include "compiler/analysis/address_sums.h"
#include "compiler/analysis/alignment.h"
#include "compiler/analysis/ranges.h"

namespace tk {

class AccessPairs {
 public:
  AccessPairs(const tile::Function& function, LaunchKnowledge& launch);

  /// Whether either order gives the same result, as for two atomic sums whose results nothing reads.
  bool commute(const tile::Op& a, const tile::Op& b) const;
  /// Whether the tiles have one shape, and equal addresses only at equal positions. Without `sameIteration`, some loop
  /// may have gone round between the two. The proof may make a condition on a stride.
  bool meetOnlyInPlace(const tile::Op& a, const tile::Op& b, bool sameIteration);
  /// Of two accesses within a For that no other loop holds: whether no address is reached in two of its iterations.
  bool meetOnlyInOneIteration(const tile::Op& a, const tile::Op& b, tile::OpId loop);

 private:
  /// The sums are those of the two addresses, for tiles of this shape.
  bool pinsPositions(const tile::Op& a, const tile::Op& b, const Sum& first, const Sum& second,
                     const tile::Shape& shape, bool sameIteration);
  bool areComparable(const tile::Op& a, const tile::Op& b);
  bool isAtLeast(const Product& stride, int64_t least);
  bool differAsTheirSums(tile::ValueId a, tile::ValueId b, bool sameIteration);

  const tile::Function& function_;
  LaunchKnowledge& launch_;
  Ranges ranges_;
  AddressSums sums_;
  FactTable facts_;
  tile::ValueTable<int> uses_;
};

}  // namespace tk
