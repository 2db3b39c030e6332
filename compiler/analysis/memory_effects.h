// Which loads may move or be repeated without seeing other values.
#pragma once

#include <vector>

#include "compiler/analysis/alignment.h"

namespace tk {

/// Whether the region has `gdc_wait` or `gdc_launch_dependents`, at any depth.
bool hasGridDependency(const tile::Function& function, tile::RegionId region);

/// Whether the kernel may order a load after something other than its own stores.
bool ordersMemory(const tile::Function& function);
/// The same, apart from `gdc_wait`, which waits for an earlier launch, and counting every barrier.
bool ordersMemoryWithinLaunch(const tile::Function& function);

/// A scalar atomic that acquires or releases speaks for the whole program, so it orders all memory.
bool synchronises(const tile::Function& function, const tile::Op& access);
/// Whether a program may spin until another has done something, so that both must be on the GPU at once.
bool mayWaitForOthers(const tile::Function& function);

/// Whether nothing in the kernel can tell which thread block runs which of its work, or when.
bool mayRegroupPrograms(const tile::Function& function);

/// The writes and the other effects of a region, at any depth.
class MemoryEffects {
 public:
  MemoryEffects(const tile::Function& function, const FactTable& facts, tile::RegionId region);

  /// Whether a store or an atomic may write where the pointer leads.
  bool mayWrite(tile::ValueId pointer) const;
  /// Whether a load through the pointer must stay behind something in the region.
  bool holdsBack(tile::ValueId pointer) const { return synchronises_ || mayWrite(pointer); }

 private:
  const FactTable& facts_;
  std::vector<tile::ValueId> written_;  ///< One pointer for each part of memory.
  bool synchronises_ = false;
};

/// The part of a loop's body that computes some addresses.
struct Slice {
  std::vector<bool> ops;      ///< By position in the body.
  std::vector<bool> carried;  ///< By position among the carried values.
};

/// Finds what a For must compute to start its loads in an earlier iteration.
class LoopSlicer {
 public:
  LoopSlicer(const tile::Function& function, const FactTable& facts, const tile::Op& loop);

  Slice empty() const { return {std::vector<bool>(body_.ops.size()), std::vector<bool>(body_.yields.size())}; }
  bool mayRunEarly(const tile::Op& load) const { return !effects_.holdsBack(pointerOf(load)); }
  /// Adds what the operands of `load` depend on, if all of that can run ahead. Returns whether it can.
  bool extend(Slice& slice, const tile::Op& load) const;
  /// Every load of the body itself that can run ahead, with what those depend on.
  Slice allLoads() const;

 private:
  const tile::Function& function_;
  const tile::Region& body_;
  MemoryEffects effects_;
  tile::ValueTable<int> positions_{-1};
  tile::ValueTable<int> carried_{-1};
};

}  // namespace tk
