#include "compiler/syntax/characters.h"

#include <algorithm>
#include <iterator>

namespace tk::ast {
namespace {

struct Range {
  uint32_t first;
  uint32_t last;
};

constexpr Range kSymbols[] = {{0x80, 0xA9},     {0xAB, 0xB4},     {0xB6, 0xB6},      {0xB8, 0xB9},     {0xBB, 0xBF},
                              {0xD7, 0xD7},     {0xF7, 0xF7},     {0x2000, 0x203E},  {0x2041, 0x2053}, {0x2055, 0x2070},
                              {0x2072, 0x207E}, {0x2080, 0x208F}, {0x20A0, 0x20CF},  {0x2190, 0x2BFF}, {0x3000, 0x3004},
                              {0x3008, 0x3020}, {0xE000, 0xF8FF}, {0xFEFF, 0xFF0F},  {0xFF1A, 0xFF20}, {0xFF3B, 0xFF3E},
                              {0xFF5B, 0xFF64}, {0xFFE0, 0xFFFF}, {0x1F000, 0x1FAFF}};

bool isSurrogate(uint32_t codePoint) { return codePoint >= 0xD800 && codePoint <= 0xDFFF; }

uint32_t encodedLength(uint32_t codePoint) {
  return 1 + (codePoint >= 0x80 ? 1 : 0) + (codePoint >= 0x800 ? 1 : 0) + (codePoint >= 0x10000 ? 1 : 0);
}

}  // namespace

CodePoint decodeUtf8(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) {
    return {lead, 1};
  }
  const uint32_t length = 2 + (lead >= 0xE0 ? 1 : 0) + (lead >= 0xF0 ? 1 : 0);
  if (lead < 0xC0 || lead >= 0xF8 || length > text.size()) {
    return {};
  }
  uint32_t value = lead & (0x7FU >> length);
  for (uint32_t i = 1; i < length; ++i) {
    const auto byte = static_cast<uint8_t>(text[i]);
    if ((byte & 0xC0) != 0x80) {
      return {};
    }
    value = (value << 6) | (byte & 0x3FU);
  }
  const bool valid = encodedLength(value) == length && value <= 0x10FFFF && !isSurrogate(value);
  return valid ? CodePoint{value, length} : CodePoint{};
}

void appendUtf8(std::string& out, uint32_t codePoint) {
  static constexpr uint32_t kLeads[] = {0, 0xC0, 0xE0, 0xF0};
  const uint32_t value = isSurrogate(codePoint) ? 0xFFFD : codePoint;
  uint32_t following = encodedLength(value) - 1;
  out += static_cast<char>(kLeads[following] | (value >> (6 * following)));
  while (following-- > 0) {
    out += static_cast<char>(0x80 | ((value >> (6 * following)) & 0x3F));
  }
}

bool isIdentifierCharacter(uint32_t codePoint) {
  return std::none_of(std::begin(kSymbols), std::end(kSymbols),
                      [&](Range range) { return codePoint >= range.first && codePoint <= range.last; });
}

char asciiLookalike(uint32_t codePoint) {
  constexpr uint32_t kFullWidthShift = 0xFEE0;
  if (codePoint >= '!' + kFullWidthShift && codePoint <= '~' + kFullWidthShift) {
    return static_cast<char>(codePoint - kFullWidthShift);
  }
  if ((codePoint >= 0x2010 && codePoint <= 0x2015) || codePoint == 0x2212) {
    return '-';
  }
  if ((codePoint >= 0x2000 && codePoint <= 0x200A) || codePoint == 0x3000) {
    return ' ';
  }
  switch (codePoint) {
    case 0x2018:
    case 0x2019:
      return '\'';
    case 0x201C:
    case 0x201D:
      return '"';
    case 0xD7:
    case 0x2217:
      return '*';
    default:
      return 0;
  }
}

}  // namespace tk::ast
