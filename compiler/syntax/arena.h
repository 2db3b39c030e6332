// Bump allocation for syntax trees, which are built once and freed all at once.
#pragma once

#include <cstddef>
#include <memory>
#include <new>
#include <string_view>
#include <type_traits>
#include <vector>

namespace tk::ast {

/// Owns objects that need no destructor. Their addresses survive a move of the arena.
class Arena {
 public:
  /// Uninitialised memory, aligned for any node.
  void* allocate(size_t bytes);
  std::string_view copy(std::string_view text);

  template <typename T>
  T* make() {
    static_assert(std::is_trivially_destructible_v<T>);
    return new (allocate(sizeof(T))) T();
  }

 private:
  std::vector<std::unique_ptr<std::byte[]>> blocks_;
  std::byte* next_ = nullptr;
  size_t left_ = 0;
};

}  // namespace tk::ast
