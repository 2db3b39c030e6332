// Addresses as sums of products, so that two accesses can be subtracted. In a loop over rows of float32,
//
//   out + row * stride + tl.arange(0, 64)    is    out + 4 * row * stride + 4 * (the position along axis 0)
//
// A sum is right modulo 2^32. It is exact where none of its narrow parts wraps.
#pragma once

#include <compare>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "compiler/analysis/inductions.h"

namespace tk {

struct Factor {
  enum class Kind : uint8_t {
    Stride,    ///< The integer parameter `value`.
    Scalar,    ///< Any other scalar.
    Count,     ///< How often the term numbered `axis` of its step has been added to the loop's argument `value`.
    Position,  ///< The element's index along `axis`.
  };

  /// The `axis` of a Count that goes up by one in each iteration.
  static constexpr int32_t kIterations = -1;

  Kind kind;
  tile::ValueId value = tile::ValueId::None;
  int32_t axis = 0;

  auto operator<=>(const Factor&) const = default;
};

using Product = std::vector<Factor>;  ///< Sorted.
/// Coefficients, none of them zero. A pointer counts bytes.
using Sum = std::map<Product, int64_t>;
/// Nothing stands for a value that is no such sum, or too large a one.
using MaybeSum = std::optional<Sum>;

inline Sum single(Factor factor) { return {{{factor}, 1}}; }
MaybeSum constantSum(int64_t value);
MaybeSum plus(MaybeSum a, const MaybeSum& b);
MaybeSum times(const MaybeSum& a, const MaybeSum& b);

class AddressSums {
 public:
  explicit AddressSums(const tile::Function& function);

  /// Nothing for a tile that is not such a sum, as one that was loaded is not.
  const MaybeSum& of(tile::ValueId value);
  /// After `of`: the results of 32-bit arithmetic that it widened.
  std::set<tile::ValueId> narrowParts(tile::ValueId value) const;
  /// Whether the factor is the number of this loop's iterations so far.
  bool countsIterations(const Factor& factor, tile::OpId loop) const {
    return factor.kind == Factor::Kind::Count && factor.axis == Factor::kIterations &&
           nest_.argument(factor.value).loop == loop;
  }
  /// Whether the value may differ between two iterations of some loop.
  bool varies(tile::ValueId value) const { return nest_.varies(value); }

 private:
  MaybeSum derive(tile::ValueId value);
  MaybeSum deriveElementwise(const tile::Op& op);
  MaybeSum deriveView(const tile::Op& op);
  MaybeSum deriveCarried(tile::ValueId argument);

  const tile::Function& function_;
  LoopNest nest_;
  std::map<tile::ValueId, MaybeSum> known_;
  std::map<tile::ValueId, std::vector<tile::ValueId>> parts_;  ///< What each sum was derived from.
  std::vector<std::vector<tile::ValueId>> asked_;              ///< By each derivation that is under way.
};

}  // namespace tk
