// Numbers as the inspector words them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/support/json.h"
#include "compiler/support/text.h"

namespace tk::ui {

using Numbers = std::vector<int64_t>;

Numbers numbersOf(const Json& array);
int64_t productOf(const Numbers& numbers);

std::string significant(double value, int digits = 3);
/// "1 warp", "4 warps"
std::string countOf(int64_t count, std::string_view noun);
/// "96 B", "1.5 KiB"
std::string byteSize(int64_t bytes);
/// "[128, 32]"
std::string bracketed(const Numbers& numbers);
/// The index of the element at a row-major `position`: "[3, 17]".
std::string indexIn(const Numbers& shape, int64_t position);
/// The line of a location in the service's JSON, or 0.
int64_t lineOf(const Json& location);

}  // namespace tk::ui
