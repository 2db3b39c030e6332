#include "compiler/layout/tensor_memory_layouts.h"

#include <algorithm>

namespace tk {
namespace {

Layout scaleLayout(const Basis& lines, Basis blocks, ThreadCounts counts) {
  const auto inWord = std::min<ptrdiff_t>(std::ssize(blocks), log2Floor(kScalesPerColumn));
  blocks.insert(blocks.begin() + inWord, lines.begin() + counts.laneBits, lines.end());
  return {blocks, {lines.begin(), lines.begin() + counts.laneBits}, Basis(counts.warpBits, 0)};
}

}  // namespace

DotLayouts tensorMemoryLayouts(DotShape shape, int32_t blocks, ThreadCounts counts) {
  const Basis rows = bitsOf((shape.m - 1) * shape.n);
  const auto pastLanes = rows.begin() + log2Floor(kTensorLanes);
  const Basis columns = concatenate(bitsOf(shape.n - 1), {pastLanes, rows.end()});
  const auto shared = columns.end() - (counts.warpBits - log2Floor(kTensorWarps));
  DotLayouts layouts;
  layouts.result = {{columns.begin(), shared},
                    {rows.begin(), rows.begin() + counts.laneBits},
                    concatenate({rows.begin() + counts.laneBits, pastLanes}, {shared, columns.end()})};
  if (blocks > 0) {
    layouts.aScales = scaleLayout(bitsOf((shape.m - 1) * blocks), bitsOf(blocks - 1), counts);
    layouts.bScales = scaleLayout(bitsOf(shape.n - 1), bitsOf((blocks - 1) * shape.n), counts);
  }
  return layouts;
}

Layout sumChannelLayout(const tile::Shape& shape, ThreadCounts counts) {
  Layout layout = tensorMemoryLayouts({.m = shape[0], .n = shape[1]}, 0, counts).result;
  const auto groups = layout.warps.begin() + log2Floor(kTensorWarps);
  Basis columns = concatenate(layout.registers, {groups, layout.warps.end()});
  const auto turns = columns.begin() + std::min<ptrdiff_t>(log2Floor(kSumsInRun), std::ssize(layout.registers));
  const auto past = turns + (layout.warps.end() - groups);
  std::copy(turns, past, groups);
  columns.erase(turns, past);
  layout.registers = std::move(columns);
  return layout;
}

}  // namespace tk
