// What is known about the values in integer and pointer tiles: enough to tell which accesses can be vectors.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "compiler/ir/editing.h"
#include "compiler/layout/layout.h"

namespace tk {

/// Facts along one dimension, all powers of two. In [8, 9, 10, 11, 20, 21, 22, 23], each aligned run of 4 counts
/// upwards from a multiple of 4: contiguity 4, divisibility 4, constancy 1.
struct AxisFacts {
  int64_t contiguity = 1;    ///< Aligned runs of this length go up by one (for pointers, by one pointee).
  int64_t divisibility = 1;  ///< Divides the first value of each such run (for pointers, in bytes).
  int64_t constancy = 1;     ///< Aligned runs of this length repeat one value.

  bool operator==(const AxisFacts&) const = default;
};

/// One for each dimension. Every value of a kernel has such a list, so those up to a matrix's take no allocation.
class AxisList {
 public:
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  const AxisFacts* begin() const { return size_ > few_.size() ? many_.data() : few_.data(); }
  const AxisFacts* end() const { return begin() + size_; }
  const AxisFacts& operator[](size_t axis) const { return begin()[axis]; }
  AxisFacts& operator[](size_t axis) { return size_ > few_.size() ? many_[axis] : few_[axis]; }
  void assign(size_t count, AxisFacts facts) {
    size_ = count;
    few_.fill(facts);
    many_.assign(count > few_.size() ? count : 0, facts);
  }
  bool operator==(const AxisList& other) const { return std::ranges::equal(*this, other); }

 private:
  size_t size_ = 0;
  std::array<AxisFacts, 2> few_;
  std::vector<AxisFacts> many_;
};

struct Facts {
  static constexpr int32_t kAnyParameter = -1;

  AxisList axes;                      ///< A scalar has one. Empty for a value that has not been reached.
  int64_t unit = 1;                   ///< The size of a pointee, or 1.
  int32_t parameter = kAnyParameter;  ///< The parameter that a pointer derives from.
  int32_t memory = kAnyParameter;     ///< The first parameter whose memory that one's may overlap.

  /// What divides the first value of each aligned run of `length` along `axis`.
  int64_t divisibilityOfRuns(size_t axis, int64_t length) const;
  /// What divides every value.
  int64_t commonDivisor() const;
  /// The bits of an element's index that do not change its value.
  Index repeatedBits(const tile::Shape& shape) const;
  bool mayAlias(const Facts& other) const {
    return memory == kAnyParameter || other.memory == kAnyParameter || memory == other.memory;
  }
  bool operator==(const Facts&) const = default;
};

using FactTable = tile::ValueTable<Facts>;

FactTable analyseAlignment(const tile::Function& function);

/// How the addresses of one global access lie.
struct AccessPattern {
  int fastest = 0;     ///< The dimension along which addresses are closest.
  Basis run;           ///< The index bits, lowest first, that step through consecutive addresses.
  int vectorBits = 0;  ///< How many of them one instruction can cover, given alignment and the mask.
  int elementBytes = 1;

  int vectorBytes() const { return elementBytes << vectorBits; }
  /// How many bits an instruction covers when the tile is in `layout`.
  int vectorBitsIn(const Layout& layout) const;
};

AccessPattern accessPattern(const tile::Function& function, const FactTable& facts, const tile::Op& access);

/// The sum of every access's `vectorBits`, which tells whether a change widens any.
int totalVectorBits(const tile::Function& function);

}  // namespace tk
