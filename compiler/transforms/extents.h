// Scalars that bound an integer tile at run time, so that one test can speak for all its elements:
//
//   pid * 128 + tl.arange(0, 64) * 2    lies from    pid * 128    to 126 above that
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "compiler/ir/editing.h"

namespace tk {

/// Adds those scalars at one place, and works out again any that the kernel makes only later.
class Extents {
 public:
  /// The elements lie from `first` to `span` above it, in wrapping arithmetic.
  struct Extent {
    tile::ValueId first;
    int64_t span = 0;
    bool followsProgram = false;  ///< Whether a program's number was read for it.
  };

  /// `isAtHand` says which of the kernel's scalars may be used at that place.
  Extents(tile::Function& function, tile::Inserter at, std::function<bool(tile::ValueId)> isAtHand)
      : function_(function), at_(at), isAtHand_(std::move(isAtHand)) {}

  std::optional<Extent> of(tile::ValueId value);
  /// An I1 scalar: if it is true, the elements are less than the scalar `bound`.
  tile::ValueId areBelow(const Extent& extent, tile::ValueId bound);
  /// An I1 scalar: if it is true, no element is negative. None if that cannot be told.
  tile::ValueId areNotNegative(tile::ValueId value);

 private:
  std::optional<Extent> derive(tile::ValueId value);
  std::optional<Extent> deriveArithmetic(tile::Op op, const tile::Type& scalar);
  tile::ValueId deriveSign(tile::ValueId value);
  tile::ValueId lastOf(const Extent& extent);

  tile::Function& function_;
  tile::Inserter at_;
  std::function<bool(tile::ValueId)> isAtHand_;
  std::map<tile::ValueId, std::optional<Extent>> known_;
  std::map<tile::ValueId, tile::ValueId> signs_;
  int depth_ = 0;
};

}  // namespace tk
