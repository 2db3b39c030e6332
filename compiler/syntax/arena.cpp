#include "compiler/syntax/arena.h"

#include <algorithm>

namespace tk::ast {

void* Arena::allocate(size_t bytes) {
  constexpr size_t kAlignment = 8;
  constexpr size_t kSmallestBlock = 4096;
  constexpr size_t kMostDoublings = 4;
  bytes = (bytes + kAlignment - 1) & ~(kAlignment - 1);
  if (bytes > left_) {
    left_ = std::max(bytes, kSmallestBlock << std::min(blocks_.size(), kMostDoublings));
    blocks_.push_back(std::make_unique_for_overwrite<std::byte[]>(left_));
    next_ = blocks_.back().get();
  }
  void* result = next_;
  next_ += bytes;
  left_ -= bytes;
  return result;
}

std::string_view Arena::copy(std::string_view text) {
  // The terminator lets the lexer look one byte past the end.
  auto* bytes = static_cast<char*>(allocate(text.size() + 1));
  std::copy(text.begin(), text.end(), bytes);
  bytes[text.size()] = '\0';
  return {bytes, text.size()};
}

}  // namespace tk::ast
