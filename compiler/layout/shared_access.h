// Moving a tile between registers and shared memory: which instructions to use, and which swizzle serves both sides.
#pragma once

#include "compiler/layout/layout.h"

namespace tk {

/// How each thread reads or writes its part of a tile.
struct SharedAccess {
  enum class Kind : uint8_t { Vector, Matrix, TransposedMatrix, TransposedRows };

  Kind kind = Kind::Vector;
  Basis together;      ///< The register bits that one instruction covers, in the order of its data.
  Basis addressLanes;  ///< The index whose address each lane supplies.
  int bytesPerLane = 0;
};

/// Which sides may move whole matrices, as thread::Opcode::LoadMatrix and StoreMatrix do for 32 lanes, and
/// LoadTransposed for 64.
struct MatrixMoves {
  bool load = false;
  bool store = false;
};

/// The widest access that the two layouts allow.
SharedAccess planSharedAccess(const Layout& layout, const SharedLayout& shared, int elementBytes, bool matrices);

/// How many times one instruction passes over the banks.
int bankPasses(const SharedAccess& access, const SharedLayout& shared, int elementBytes);

/// A placement that `writer` fills and `reader` drains with wide accesses and few bank conflicts. A non-empty
/// `contiguous` lists index bits that must lie together, in that order, as an asynchronous copy needs.
SharedLayout chooseSharedLayout(const Layout& writer, const Layout& reader, int elementBytes, MatrixMoves moves,
                                const Basis& contiguous = {});

}  // namespace tk
