#include "compiler/frontend/gluon/layout_objects.h"

#include <algorithm>
#include <numeric>

#include "compiler/frontend/python/classes.h"
#include "compiler/frontend/python/imports.h"
#include "compiler/frontend/python/operations.h"
#include "compiler/ir/tile_print.h"
#include "compiler/layout/stated_layout.h"
#include "compiler/support/limits.h"
#include "compiler/support/text.h"

namespace tk::frontend::gluon {

using py::Value;

namespace {

bool isPowerOfTwo(int32_t number) { return number > 0 && std::has_single_bit(static_cast<uint32_t>(number)); }

}  // namespace

py::Module& layoutsModule(py::Evaluator& ev) {
  return py::embeddedModule(ev, "runtime-native/python/tilekern/experimental/gluon/layouts.py", "layouts");
}

Value makeLayout(py::Evaluator& ev, std::string_view type, py::Values fields) {
  return py::call(ev, layoutsModule(ev).find(ev, type), {std::move(fields)});
}

bool isLayout(py::Evaluator& ev, Value value, std::string_view type) {
  py::Class* own = py::classOf(value);
  return own != nullptr && own->member(ev, "spells_itself").present() &&
         own->derivesFrom(layoutsModule(ev).find(ev, type));
}

Value listOf(py::Evaluator& ev, const Integers& numbers) {
  py::Values items;
  std::ranges::transform(numbers, std::back_inserter(items), Value::integer);
  return ev.list(std::move(items));
}

Value coordinatesOf(py::Evaluator& ev, const Basis& indices, const Shape& shape) {
  py::Values lists;
  for (Index index : indices) {
    Integers coordinates(shape.size());
    for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
      coordinates[axis] = static_cast<int32_t>(index % shape[axis]);
    }
    lists.push_back(listOf(ev, coordinates));
  }
  return ev.list(std::move(lists));
}

void requirePowersOfTwo(py::Evaluator& ev, const Shape& shape) {
  if (!std::ranges::all_of(shape, isPowerOfTwo)) {
    ev.fail(DiagnosticKind::Shape, concat("a layout needs lengths that are powers of two, not ", tile::print(shape)));
  }
}

LayoutReader::LayoutReader(py::Evaluator& evaluator, Value object)
    : ev(evaluator), object_(object), type_(py::typeName(object)) {}

Basis Spread::ofWhole(const Basis& offsets) const {
  Basis whole = SharedLayout{offsets}.offsetsOf(preimage(moves, bitsOf(unionOf(moves) | unionOf(blocks))));
  for (size_t bit = 0; bit < blocks.size(); ++bit) {
    if (blocks[bit] != 0) {
      whole[log2Floor(blocks[bit])] = kInOtherBlock << bit;
    }
  }
  return whole;
}

Spread LayoutReader::spread(const Shape& shape, int unsplit) const {
  const bool inParts = py::findAttribute(ev, object_, "cga_layout").present();
  const std::vector<Integers> steps = bases(inParts ? "cga_layout" : "block_bases", shape.size());
  require(steps.size() <= kMostBlockBits, "is for more than 16 thread blocks");
  Spread result = {shape, Basis(steps.size())};
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    const auto cuts =
        std::ranges::count_if(steps, [&](const Integers& step) { return step[axis] != 0 && axis != unsplit; });
    result.part[axis] = std::max(shape[axis] >> cuts, 1);
    const Index bits = dimensionBits(shape, axis);
    for (size_t i = 0; i < steps.size() && axis != unsplit; ++i) {
      const int64_t step = int64_t{steps[i][axis]} * (inParts ? result.part[axis] : 1);
      result.blocks[i] |= step < shape[axis] ? static_cast<Index>(step) * (bits & -bits) : 0;
    }
    result.moves = concatenate(bitsOf((result.part[axis] - 1) * (bits & -bits)), result.moves);
  }
  Basis reached = concatenate(result.moves, without(result.blocks, 0));
  std::ranges::sort(reached);
  require(reached == bitsOf(allBits(shape)), "must cut its tile into equal, whole parts for the thread blocks");
  return result;
}

void LayoutReader::require(bool holds, std::string_view problem) const {
  if (!holds) {
    ev.fail(DiagnosticKind::Value, concat("this ", type_, ' ', problem), concat("it is ", py::repr(ev, object_)));
  }
}

Value LayoutReader::field(std::string_view name) const { return py::attribute(ev, object_, name); }

int32_t LayoutReader::integer(std::string_view name) const { return integersOf(ev.list({field(name)}), name)[0]; }

Integers LayoutReader::integersOf(Value list, std::string_view name) const {
  if (!list.isSequence()) {
    require(false, concat("needs a list for its ", name));
  }
  Integers numbers;
  for (const Value item : list.items()) {
    const int64_t number = py::toInt(ev, item, name);
    if (number < 0 || number > limits::kTileElements) {
      require(false, concat("cannot have ", number, " in its ", name));
    }
    numbers.push_back(static_cast<int32_t>(number));
  }
  return numbers;
}

Integers LayoutReader::integers(std::string_view name) const { return integersOf(field(name), name); }

Integers LayoutReader::lengths(std::string_view name, size_t rank) const {
  Integers numbers = integers(name);
  if (numbers.size() != rank) {
    require(false, concat("has ", numbers.size(), " dimensions in its ", name, ", but the tile has ", rank));
  }
  if (!std::ranges::all_of(numbers, isPowerOfTwo)) {
    require(false, concat("needs powers of two in its ", name));
  }
  return numbers;
}

Integers LayoutReader::order(size_t rank) const {
  Integers given = integers("order");
  Integers axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::ranges::is_permutation(given, axes)) {
    require(false, concat("needs each of the tile's ", rank, " dimensions once in its order"));
  }
  return given;
}

std::vector<Integers> LayoutReader::bases(std::string_view name, size_t rank) const {
  std::vector<Integers> all;
  for (const Value basis : py::toValues(ev, field(name))) {
    if (all.emplace_back(integersOf(basis, name)).size() != rank) {
      require(false, concat("needs ", rank, " numbers in each of its ", name));
    }
  }
  return all;
}

}  // namespace tk::frontend::gluon
