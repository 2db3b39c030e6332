// Copies in which a warp gives one shared address, and its lanes land side by side from there.
#pragma once

#include "compiler/lower/lowering.h"

namespace tk::lower {

class WarpCopy {
 public:
  /// Whether the vectors of `bytes` that a warp's lanes hold in `layout` fill one unbroken run, in any order.
  static bool fits(const Layout& layout, const SharedLayout& shared, DType type, int32_t bytes);

  WarpCopy(Lowering& lowering, const Layout& layout, const SharedLayout& shared, DType type, int32_t bytes);
  /// Turns each thread's copy of its vector at `index`, to the buffer at `base`, into the warp's.
  void adapt(thread::Instr& copy, Regs& operands, Reg base, Index index) const;

 private:
  Lowering& lowering_;
  const Layout& layout_;
  DType type_;
  SharedLayout runs_;   // Where the run of each element starts.
  SharedLayout slots_;  // And which of its vectors holds the element.
};

}  // namespace tk::lower
