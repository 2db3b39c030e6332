#include "compiler/frontend/comma_list.h"

#include "compiler/frontend/python/builtins.h"

namespace tk::frontend {

std::vector<std::string_view> splitEntries(std::string_view text) {
  std::vector<std::string_view> entries;
  int depth = 0;
  char quote = 0;
  size_t start = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (quote != 0 || letter == '\'' || letter == '"') {
      quote = quote == 0 ? letter : (quote == letter ? '\0' : quote);
    } else if (letter == '(' || letter == ')' || letter == '[' || letter == ']') {
      depth += letter == '(' || letter == '[' ? 1 : -1;
    } else if (letter == ',' && depth == 0) {
      entries.push_back(py::trimmed(text.substr(start, i - start)));
      start = i + 1;
    }
  }
  if (const std::string_view last = py::trimmed(text.substr(start)); !last.empty()) {
    entries.push_back(last);
  }
  return entries;
}

}  // namespace tk::frontend
