#include "compiler/support/text.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace tk {
namespace {

template <typename Integer>
void appendDecimal(std::string& out, Integer value) {
  std::array<char, 24> digits;
  const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr;
  out.append(digits.data(), static_cast<size_t>(end - digits.data()));
}

char lowerCase(char letter) { return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter; }

// Edit distance that ignores case and counts swapping two neighbours as one edit.
size_t editDistance(std::string_view from, std::string_view to) {
  std::vector<size_t> beforeLast(to.size() + 1);
  std::vector<size_t> last(to.size() + 1);
  std::vector<size_t> row(to.size() + 1);
  for (size_t j = 0; j <= to.size(); ++j) {
    last[j] = j;
  }
  for (size_t i = 1; i <= from.size(); ++i) {
    row[0] = i;
    for (size_t j = 1; j <= to.size(); ++j) {
      const size_t change = lowerCase(from[i - 1]) == lowerCase(to[j - 1]) ? 0 : 1;
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + change});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        row[j] = std::min(row[j], beforeLast[j - 2] + 1);
      }
    }
    beforeLast.swap(last);
    last.swap(row);
  }
  return last[to.size()];
}

}  // namespace

void appendPart(std::string& out, std::string_view text) { out += text; }

void appendPart(std::string& out, char letter) { out += letter; }

void appendSigned(std::string& out, int64_t value) { appendDecimal(out, value); }

void appendUnsigned(std::string& out, uint64_t value) { appendDecimal(out, value); }

void appendHex(std::string& out, uint64_t value, int digits) {
  for (int digit = digits - 1; digit >= 0; --digit) {
    out += "0123456789ABCDEF"[(value >> (4 * digit)) & 15];
  }
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string out;
  for (size_t i = 0; i < parts.size(); ++i) {
    append(out, i == 0 ? "" : separator, parts[i]);
  }
  return out;
}

std::string nearestName(std::string_view name, const std::vector<std::string>& candidates) {
  constexpr size_t kLongestName = 128;
  std::string best;
  size_t bestDistance = name.size() < 3 ? 1 : (name.size() / 3) + 1;
  for (const std::string& candidate : candidates) {
    if (candidate == name || std::max(name.size(), candidate.size()) > kLongestName) {
      continue;
    }
    const size_t distance = editDistance(name, candidate);
    if (distance < bestDistance) {
      best = candidate;
      bestDistance = distance;
    }
  }
  return best;
}

}  // namespace tk
