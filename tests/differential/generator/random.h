// Random choices that are the same with every standard library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <utility>
#include <vector>

namespace tk::differential {

class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  /// SplitMix64.
  uint64_t word() {
    uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
    return mixed ^ (mixed >> 31);
  }
  size_t below(size_t count) { return word() % count; }
  /// Both ends included.
  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(below(high - low + 1)); }
  bool oneIn(size_t count) { return below(count) == 0; }

  template <typename Item>
  Item pick(std::initializer_list<Item> items) {
    return items.begin()[below(items.size())];
  }
  template <typename Item>
  Item pick(const std::vector<Item>& items) {
    return items[below(items.size())];
  }
  /// 0 to `count` - 1, in any order.
  std::vector<size_t> permutation(size_t count) {
    std::vector<size_t> order;
    for (size_t i = 0; i < count; ++i) {
      order.push_back(i);
      std::swap(order.back(), order[below(i + 1)]);
    }
    return order;
  }

 private:
  uint64_t state_;
};

}  // namespace tk::differential
