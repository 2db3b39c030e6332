#include "compiler/targets/nvidia/libdevice.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <span>

#include "compiler/support/diagnostic.h"
#include "compiler/support/text.h"

namespace tk {
namespace {

struct Range {
  uint32_t start;
  uint32_t size;
};

struct Entry {
  Range symbol;  // in kText, like the next three
  Range ptx;
  Range parameters;
  Range result;  // empty for helpers and tables
  Range needs;   // in kNeeds, which holds indices of kEntries
};

// Defines kText, kNeeds and kEntries, the last sorted by symbol. Written by scripts/embed_libdevice.py.
#include "generated/libdevice.inc"

std::string_view textOf(Range range) { return {&kText[range.start], range.size}; }

bool isPublic(const Entry& entry) { return entry.result.size != 0; }

}  // namespace

std::optional<LibdeviceFunction> findLibdeviceFunction(std::string_view symbol) {
  if (sizeof(kText) == 1) {
    fail(DiagnosticKind::Unavailable, {},
         concat("this build of Tilekern leaves out libdevice, and the kernel needs its ", symbol),
         "configure it again where libdevice.10.bc and LLVM's opt and llc can be found");
  }
  const Entry* entry = std::partition_point(std::begin(kEntries), std::end(kEntries),
                                            [&](const Entry& other) { return textOf(other.symbol) < symbol; });
  if (entry == std::end(kEntries) || textOf(entry->symbol) != symbol || !isPublic(*entry)) {
    return std::nullopt;
  }
  LibdeviceFunction function{
      textOf(entry->symbol), textOf(entry->ptx), textOf(entry->parameters), textOf(entry->result), {}};
  for (uint16_t index : std::span(kNeeds).subspan(entry->needs.start, entry->needs.size)) {
    function.needs.push_back({textOf(kEntries[index].symbol), textOf(kEntries[index].ptx)});
  }
  return function;
}

std::vector<std::string_view> libdeviceSymbols() {
  std::vector<std::string_view> symbols;
  for (const Entry& entry : kEntries) {
    if (isPublic(entry)) {
      symbols.push_back(textOf(entry.symbol));
    }
  }
  return symbols;
}

}  // namespace tk
