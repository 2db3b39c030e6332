// String building without iostreams or <format>, which are slow to compile and large in WebAssembly.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tk {

void appendSigned(std::string& out, int64_t value);
void appendUnsigned(std::string& out, uint64_t value);
/// Appends exactly `digits` upper-case hexadecimal digits.
void appendHex(std::string& out, uint64_t value, int digits);

// Not inline: there are thousands of calls, and std::string's growth in each one slows the build.
void appendPart(std::string& out, std::string_view text);
void appendPart(std::string& out, char letter);
template <std::integral Integer>
void appendPart(std::string& out, Integer value) {
  if constexpr (std::signed_integral<Integer>) {
    appendSigned(out, value);
  } else {
    appendUnsigned(out, value);
  }
}

/// Appends strings, characters and integers.
template <typename... Parts>
void append(std::string& out, const Parts&... parts) {
  (appendPart(out, parts), ...);
}

/// concat("axis ", 2, " is out of range")
template <typename... Parts>
std::string concat(const Parts&... parts) {
  std::string out;
  append(out, parts...);
  return out;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// The candidate that `name` is most likely a misspelling of, or "" when none is close.
std::string nearestName(std::string_view name, const std::vector<std::string>& candidates);

}  // namespace tk
