#pragma once

#include <utility>

namespace tk::py {

/// Gives a variable another value for as long as it lives.
template <typename T>
class Swapped {
 public:
  Swapped(T& variable, T value) : variable_(variable), saved_(std::exchange(variable, value)) {}
  Swapped(const Swapped&) = delete;
  ~Swapped() { variable_ = saved_; }

 private:
  T& variable_;
  T saved_;
};

}  // namespace tk::py
