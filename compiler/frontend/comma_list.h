// Lists of Python values as people type them in options: "64, (1, 2), 'a,b'".
#pragma once

#include <string_view>
#include <vector>

namespace tk::frontend {

/// Cuts at the commas that are outside brackets and quotes, and trims each entry. An empty last one is dropped.
std::vector<std::string_view> splitEntries(std::string_view text);

}  // namespace tk::frontend
