// Equal addresses imply equal positions if no move from one position to another covers the distance between the tiles.
#include "compiler/analysis/access_pairs.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "compiler/analysis/memory_effects.h"

namespace tk {
namespace {

using namespace tile;
using Kind = Factor::Kind;

constexpr int64_t kMostDistances = 64;

// What multiplies one stride, or none, in two addresses.
struct Coordinate {
  struct Axis {
    int64_t step;
    int64_t length;
    int32_t number;
  };

  std::vector<Axis> axes;
  int64_t distance = 0;  // Between the two tiles, give or take any multiple of `period`.
  int64_t period = 0;
};

// Whether some move covers `distance`. Each step is longer than all later axes together.
bool covers(std::span<const Coordinate::Axis> axes, int64_t distance) {
  if (axes.empty()) {
    return distance == 0;
  }
  distance = std::abs(distance);
  const int64_t steps = distance / axes[0].step;
  const auto rest = [&](int64_t taken) {
    return taken < axes[0].length && covers(axes.subspan(1), distance - (taken * axes[0].step));
  };
  return rest(steps) || rest(steps + 1);
}

// Whether the tiles agree in this coordinate only where their positions along its axes agree.
bool pinsItsAxes(Coordinate& coordinate) {
  auto& [axes, distance, period] = coordinate;
  std::sort(axes.begin(), axes.end(), [](const auto& a, const auto& b) { return a.step > b.step; });
  int64_t span = 0;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    if (axis->step <= span) {
      return false;
    }
    span += axis->step * (axis->length - 1);
  }
  if (period == 0) {
    return distance == 0 || !covers(axes, distance);
  }
  if (span / period > kMostDistances) {
    return false;
  }
  for (int64_t each = -span + ((((distance + span) % period) + period) % period); each <= span; each += period) {
    if (each != 0 && covers(axes, each)) {
      return false;
    }
  }
  return true;
}

size_t countOf(const Product& product, Kind kind) {
  return std::count_if(product.begin(), product.end(), [&](const Factor& factor) { return factor.kind == kind; });
}

// Compares two addresses, one coordinate at a time. A position that is scaled by a run-time stride lies in that
// stride's coordinate.
class Comparison {
 public:
  Comparison(const AddressSums& sums, const FactTable& facts, const Shape& shape, bool sameIteration, bool findsStrides)
      : sums_(sums), facts_(facts), shape_(shape), sameIteration_(sameIteration), findsStrides_(findsStrides) {}

  /// After `pinsEveryAxis`: the stride that keeps the coordinates apart, as in a tensor that does not overlap itself,
  /// and the least that it may be. The product is empty if there is no stride. Nothing if no such bound would do.
  std::optional<std::pair<Product, int64_t>> leastStride() {
    const Coordinate row = coordinates_[{}];
    const auto& [stride, rows] = *coordinates_.rbegin();
    if (stride.empty()) {
      return {{stride, 0}};
    }
    int64_t width = std::abs(row.distance);
    int64_t step = std::gcd(rows.distance, rows.period);
    std::ranges::for_each(row.axes, [&](const Coordinate::Axis& axis) { width += axis.step * (axis.length - 1); });
    std::ranges::for_each(rows.axes, [&](const Coordinate::Axis& axis) { step = std::gcd(step, axis.step); });
    if (coordinates_.size() > 2 || row.period != 0 || step == 0 || countOf(stride, Kind::Stride) < stride.size()) {
      return std::nullopt;
    }
    return {{stride, (width / step) + 1}};
  }

  /// After `pinsEveryAxis`: whether its answer stands when either address moves by a multiple of 2^32.
  bool survivesWrapping() {
    const Coordinate& row = coordinates_[{}];
    int64_t reach = std::abs(row.distance);
    std::ranges::for_each(row.axes, [&](const Coordinate::Axis& axis) { reach += axis.step * axis.length; });
    return coordinates_.size() == 1 && std::popcount(static_cast<uint64_t>(row.period)) <= 1 && reach <= INT32_MAX;
  }

  bool pinsEveryAxis(const Sum& first, const Sum& second) {
    std::map<Product, std::pair<int64_t, int64_t>> terms;
    for (const auto& [product, coefficient] : first) {
      terms[product].first = coefficient;
    }
    for (const auto& [product, coefficient] : second) {
      terms[product].second = coefficient;
    }
    Sum distances;
    for (const auto& [product, coefficients] : terms) {
      const auto [a, b] = coefficients;
      const size_t positions = countOf(product, Kind::Position);
      const bool differs = a != b || changes(product);
      if (positions > 1 || (positions == 1 && differs)) {
        return false;
      }
      if (positions == 1) {
        const int32_t axis = product.back().axis;
        coordinates_[{product.begin(), product.end() - 1}].axes.push_back({std::abs(a), shape_[axis], axis});
      } else if (differs) {
        distances[product] = changes(product) ? std::gcd(a, b) : a - b;
      }
    }
    for (const auto& [product, coefficient] : distances) {
      addDistance(product, coefficient);
    }
    Shape loose = shape_;
    for (auto& [stride, coordinate] : coordinates_) {
      for (size_t i = pinsItsAxes(coordinate) ? coordinate.axes.size() : 0; i-- > 0;) {
        loose[coordinate.axes[i].number] = 1;
      }
    }
    return elementCount(loose) == 1;
  }

 private:
  bool changes(const Product& product) const {
    return !sameIteration_ && std::any_of(product.begin(), product.end(), [&](const Factor& factor) {
      return factor.kind != Kind::Position && sums_.varies(factor.value);
    });
  }

  // The most factors of `product` that also scale a position, or else all its strides.
  Product strideOf(const Product& product) const {
    Product stride;
    for (const auto& [other, coordinate] : coordinates_) {
      if (!coordinate.axes.empty() && other.size() > stride.size() &&
          std::includes(product.begin(), product.end(), other.begin(), other.end())) {
        stride = other;
      }
    }
    // A parameter on its own may be any offset. It is a stride where it scales an index.
    if (stride.empty() && findsStrides_ && countOf(product, Kind::Stride) < product.size()) {
      std::copy_if(product.begin(), product.end(), std::back_inserter(stride),
                   [](const Factor& factor) { return factor.kind == Kind::Stride; });
    }
    return stride;
  }

  void addDistance(const Product& product, int64_t coefficient) {
    const Product stride = strideOf(product);
    Product unknowns;
    std::set_difference(product.begin(), product.end(), stride.begin(), stride.end(), std::back_inserter(unknowns));
    int64_t divisor = std::abs(coefficient);
    for (const Factor& factor : unknowns) {
      const bool isValue = factor.kind == Kind::Stride || factor.kind == Kind::Scalar;
      divisor *= isValue && divisor <= INT32_MAX ? facts_[factor.value].commonDivisor() : 1;
    }
    Coordinate& coordinate = coordinates_[stride];
    if (unknowns.empty() && !changes(product)) {
      coordinate.distance += coefficient;
    } else {
      coordinate.period = std::gcd(coordinate.period, divisor);
    }
  }

  const AddressSums& sums_;
  const FactTable& facts_;
  const Shape& shape_;
  bool sameIteration_;
  bool findsStrides_;                          // Also among the distances, and not only where they scale a position.
  std::map<Product, Coordinate> coordinates_;  // By stride.
};

}  // namespace

AccessPairs::AccessPairs(const Function& function, LaunchKnowledge& launch)
    : function_(function),
      launch_(launch),
      ranges_(function, launch),
      sums_(function),
      facts_(analyseAlignment(function)),
      uses_(countUses(function, function.body)) {}

bool AccessPairs::commute(const Op& a, const Op& b) const {
  const auto isBlind = [&](const Op& op) {
    return op.code == Opcode::Atomic && op.memory.atomic < AtomicOp::Exchange && uses_[op.results[0]] == 0 &&
           !synchronises(function_, op);
  };
  return isBlind(a) && isBlind(b) && a.memory.atomic == b.memory.atomic &&
         function_.type(a.results[0]).element == function_.type(b.results[0]).element;
}

// The launcher tests it.
bool AccessPairs::isAtLeast(const Product& stride, int64_t least) {
  if (stride.empty() || !launch_.isChecked()) {
    return stride.empty();
  }
  return launch_.staysAtLeast(ranges_.of(stride, 1), least);
}

// A scalar that both addresses add may wrap, since it does so in both.
bool AccessPairs::differAsTheirSums(ValueId a, ValueId b, bool sameIteration) {
  const std::set<ValueId> first = sums_.narrowParts(a);
  const std::set<ValueId> second = sums_.narrowParts(b);
  const auto isHarmless = [&](ValueId part) {
    const bool cancels = first.contains(part) && second.contains(part) && function_.type(part).isScalar() &&
                         (sameIteration || !sums_.varies(part));
    return cancels || ranges_.neverWraps(part);
  };
  return std::ranges::all_of(first, isHarmless) && std::ranges::all_of(second, isHarmless);
}

bool AccessPairs::areComparable(const Op& a, const Op& b) {
  const Type& type = function_.type(pointerOf(a));
  const Type& other = function_.type(pointerOf(b));
  return sums_.of(pointerOf(a)) && sums_.of(pointerOf(b)) && type.shape == other.shape &&
         byteWidth(type.pointee) == byteWidth(other.pointee);
}

bool AccessPairs::meetOnlyInPlace(const Op& a, const Op& b, bool sameIteration) {
  return areComparable(a, b) && pinsPositions(a, b, sums_.of(pointerOf(a)).value(), sums_.of(pointerOf(b)).value(),
                                              function_.type(pointerOf(a)).shape, sameIteration);
}

// The iterations are taken as one more axis of the tiles.
bool AccessPairs::meetOnlyInOneIteration(const Op& a, const Op& b, OpId loop) {
  Shape shape = function_.type(pointerOf(a)).shape;
  const auto overIterations = [&](const Op& access) {
    Sum sum;
    for (const auto& [factors, coefficient] : sums_.of(pointerOf(access)).value()) {
      Product product = factors;
      std::ranges::replace_if(
          product, [&](const Factor& factor) { return sums_.countsIterations(factor, loop); },
          Factor{.kind = Kind::Position, .axis = static_cast<int32_t>(shape.size()) - 1});
      std::ranges::sort(product);
      sum[product] += coefficient;
    }
    std::erase_if(sum, [](const auto& term) { return term.second == 0; });
    return sum;
  };
  shape.push_back(INT32_MAX);
  return areComparable(a, b) && pinsPositions(a, b, overIterations(a), overIterations(b), shape, false);
}

bool AccessPairs::pinsPositions(const Op& a, const Op& b, const Sum& first, const Sum& second, const Shape& shape,
                                bool sameIteration) {
  // A stride that is a multiple of the row needs no condition, so that is tried first.
  for (const bool findsStrides : {false, true}) {
    Comparison comparison(sums_, facts_, shape, sameIteration, findsStrides);
    const auto bound = comparison.pinsEveryAxis(first, second) ? comparison.leastStride() : std::nullopt;
    if (bound && isAtLeast(bound->first, bound->second) &&
        (comparison.survivesWrapping() || differAsTheirSums(pointerOf(a), pointerOf(b), sameIteration))) {
      return true;
    }
  }
  return false;
}

}  // namespace tk
