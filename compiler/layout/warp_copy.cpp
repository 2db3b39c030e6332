#include "compiler/layout/warp_copy.h"

#include <algorithm>

#include "compiler/layout/shared_access.h"
#include "compiler/layout/standard_layouts.h"

namespace tk {
namespace {

constexpr int kAllBanksBytes = 256;
constexpr int kBankBytes = 4;

}  // namespace

WarpCopyLayouts chooseWarpCopyLayouts(const tile::Type& type, int fastest, int vectorBits, const Layout* reader,
                                      ThreadCounts counts) {
  const int elementBytes = byteWidth(type.element);
  const auto bitsFor = [&](int bytes) { return log2Floor(std::max(bytes / elementBytes, 1)); };
  const Basis inMemory = memoryOrder(type.shape, fastest);
  const bool isWide = vectorBits >= bitsFor(kVectorBytes) && std::ssize(inMemory) >= vectorBits + counts.laneBits;
  const int heldBits = std::min(vectorBits, bitsFor(isWide ? kVectorBytes : kNarrowWarpCopyBytes));
  const int chunkBits = heldBits + counts.laneBits;

  Basis order = bitsOf(dimensionBits(type.shape, fastest));
  order.resize(std::min<size_t>(order.size(), chunkBits));
  Basis rows;  // Those that the lanes which are served together step across.
  int gapBytes = 0;
  if (reader != nullptr) {
    const SharedAccess read = planSharedAccess(*reader, {inverse(inMemory)}, elementBytes, true);
    const int laneBytes = std::max(read.bytesPerLane, kBankBytes);
    Basis served = read.addressLanes;
    served.resize(std::min<size_t>(served.size(), log2Floor(kAllBanksBytes / laneBytes)));
    rows = without(served, unionOf(order));
    gapBytes = std::max(laneBytes << (without(served, 0).size() - rows.size()), kVectorBytes);
  }
  // Where rows are short, the first of those lie within a chunk, and cross the banks that one row leaves.
  while (!rows.empty() && std::ssize(order) < std::min(bitsFor(kAllBanksBytes), chunkBits)) {
    order.push_back(rows.front());
    rows.erase(rows.begin());
  }
  order = concatenate(order, without(inMemory, unionOf(order) | unionOf(rows)));
  order.insert(order.begin() + std::min<ptrdiff_t>(chunkBits, std::ssize(order)), rows.begin(), rows.end());

  WarpCopyLayouts layouts = {blockedLayout(order, heldBits, counts), {inverse(order)}};
  if (!rows.empty() && std::ssize(order) > chunkBits && gapBytes < kAllBanksBytes) {
    layouts.shared.paddings = {{Index{1} << chunkBits, static_cast<Index>(gapBytes / elementBytes)}};
  }
  return layouts;
}

}  // namespace tk
