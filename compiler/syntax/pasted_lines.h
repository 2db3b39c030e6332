// The steps of recovering pasted Python. Each only shortens or empties lines, so line numbers stay.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace tk::ast {

using Lines = std::span<std::string_view>;

std::string_view trimmed(std::string_view line);
std::string_view indentationOf(std::string_view line);

// ---- pasted_margins.cpp

/// Whether code starts right after each line number, or in one column after the longest.
enum class Gutter : uint8_t { Ragged, Aligned };

/// Removes line numbers, quotation marks, an added file's `+` and the interpreter's prompts. Says whether it found any.
bool removeMargins(Lines lines, Gutter gutter);
/// Removes the first line of code's indentation from every line that has it.
void dedent(Lines lines);

// ---- pasted_prose.cpp

/// Whether the line defines or imports something, as no sentence does.
bool isDefinition(std::string_view line);
/// Keeps the code in Markdown fences or, without those, empties the lines that are plainly prose.
void removeProse(Lines lines, Gutter gutter);

}  // namespace tk::ast
