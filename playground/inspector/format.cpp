#include "playground/inspector/format.h"

#include <imgui_internal.h>

#include <array>
#include <cmath>
#include <functional>
#include <numeric>

namespace tk::ui {

Numbers numbersOf(const Json& array) {
  Numbers numbers;
  for (const Json& item : array.items()) {
    numbers.push_back(item.asInteger());
  }
  return numbers;
}

int64_t productOf(const Numbers& numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), int64_t{1}, std::multiplies());
}

std::string significant(double value, int digits) {
  const char* text = nullptr;
  const char* end = nullptr;
  const bool isWhole = std::fabs(value) < 1e7 && std::fabs(value) >= std::pow(10, digits - 1);
  ImFormatStringToTempBuffer(&text, &end, isWhole ? "%.*f" : "%.*g", isWhole ? 0 : digits, value);
  return std::isnan(value) ? "nan" : std::string(text, end);
}

std::string countOf(int64_t count, std::string_view noun) {
  return concat(count, ' ', noun, count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

std::string byteSize(int64_t bytes) {
  constexpr std::array<std::string_view, 4> kUnits = {" B", " KiB", " MiB", " GiB"};
  auto size = static_cast<double>(bytes);
  size_t unit = 0;
  for (; size >= 1024 && unit + 1 < kUnits.size(); ++unit) {
    size /= 1024;
  }
  return concat(significant(size), kUnits[unit]);
}

std::string bracketed(const Numbers& numbers) {
  std::vector<std::string> parts;
  for (const int64_t number : numbers) {
    parts.push_back(concat(number));
  }
  return concat('[', join(parts, ", "), ']');
}

std::string indexIn(const Numbers& shape, int64_t position) {
  Numbers index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) {
    index[axis] = position % shape[axis];
  }
  return bracketed(index);
}

int64_t lineOf(const Json& location) { return location.isNull() ? 0 : location.at("line").asInteger(); }

}  // namespace tk::ui
