// Gluon's layouts as Python objects. Their classes are in the package's experimental/gluon/layouts.py.
#pragma once

#include "compiler/frontend/kernel/emitter.h"
#include "compiler/layout/tensor_views.h"

namespace tk::frontend::gluon {

using Integers = std::vector<int32_t>;

py::Module& layoutsModule(py::Evaluator& ev);
py::Value makeLayout(py::Evaluator& ev, std::string_view type, py::Values fields);
/// Whether it is of this class or a derived one.
bool isLayout(py::Evaluator& ev, py::Value value, std::string_view type = "Layout");
py::Value listOf(py::Evaluator& ev, const Integers& numbers);
/// For each index, the list of its coordinates.
py::Value coordinatesOf(py::Evaluator& ev, const Basis& indices, const Shape& shape);

/// How a tile is cut among the thread blocks of a program.
struct Spread {
  Shape part;
  Basis blocks;  ///< The index that each bit of a block's number adds.
  Basis moves;   ///< From the bits of an index in the part to those of the whole.

  /// The offsets of the whole's bits, from those of the part's. A bit that picks a block gets a kInOtherBlock.
  Basis ofWhole(const Basis& offsets) const;
};

/// Reads one layout's fields. Every problem is an error that names the layout.
class LayoutReader {
 public:
  LayoutReader(py::Evaluator& evaluator, py::Value object);

  bool is(std::string_view type) const { return type_ == type; }
  py::Value field(std::string_view name) const;
  int32_t integer(std::string_view name) const;
  Integers integers(std::string_view name) const;
  /// A power of two for each of `rank` dimensions.
  Integers lengths(std::string_view name, size_t rank) const;
  Integers order(size_t rank) const;
  /// Lists of `rank` numbers, none negative.
  std::vector<Integers> bases(std::string_view name, size_t rank) const;
  /// From its `cga_layout` or `block_bases`. Along `unsplit`, the thread blocks hold copies.
  Spread spread(const Shape& shape, int unsplit = -1) const;
  void require(bool holds, std::string_view problem) const;

  py::Evaluator& ev;

 private:
  Integers integersOf(py::Value list, std::string_view name) const;

  py::Value object_;
  std::string type_;
};

/// Fails unless every length is a power of two.
void requirePowersOfTwo(py::Evaluator& ev, const Shape& shape);

// distributed_layouts.cpp
/// An argument that is a DistributedLayout or None. Absent for the layouts that leave the choice to the compiler.
py::Value toDistributed(py::Evaluator& ev, py::Value given);
/// Where it puts a tile of this shape. Fails unless it suits the shape and the warps.
Layout placeTile(Emitter& em, py::Value layout, const Shape& shape);
/// Those of `placeTile`'s warps that number thread blocks.
inline int blockBitsOf(const Emitter& em, const Layout& layout) {
  return static_cast<int>(layout.warps.size()) - log2Floor(em.warps);
}
py::Value linearLayout(Emitter& em, const Layout& layout, const Shape& shape);

// tensor_layouts.cpp
/// Of one matrix.
TensorLayout placeInColumns(py::Evaluator& ev, py::Value layout, const Type& tile);
/// What `get_reg_layout` gives for one of its `instr_variant`s.
py::Value registerLayout(py::Evaluator& ev, const TensorLayout& memory, const Type& tile, int blockBits, int32_t warps,
                         std::string_view variant);

// shared_layouts.cpp
/// Fails unless it is a SharedLayout.
int sharedRank(py::Evaluator& ev, py::Value layout);
SharedLayout placeInShared(py::Evaluator& ev, py::Value layout, const Shape& shape);
/// Absent unless the offsets leave no gaps.
py::Value linearLayout(py::Evaluator& ev, const SharedLayout& layout, const Shape& shape);

}  // namespace tk::frontend::gluon
