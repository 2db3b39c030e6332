// Builtins that rearrange elements.
#include <algorithm>
#include <numeric>

#include "compiler/frontend/builtins/arguments.h"
#include "compiler/ir/tile_print.h"
#include "compiler/support/text.h"

namespace tk::frontend {
namespace {

using py::Call;
using py::Value;

Value broadcastPair(Call& call) {
  Emitter& em = emitterOf(call);
  ValueIds both = {toTile(em, call[0]), toTile(em, call[1])};
  broadcastAll(em, both);
  return wrapAll(em, both);
}

Value broadcastTo(Call& call) {
  Emitter& em = emitterOf(call);
  const ValueId value = toTile(em, call[0]);
  return em.wrap(em.broadcast(value, toShape(em, spreadItems(call, call[1]))));
}

/// Elements always keep their order, whatever `can_reorder` allows.
Value reshape(Call& call) {
  Emitter& em = emitterOf(call);
  const ValueId value = toTile(em, call[0]);
  const Shape shape = toShape(em, spreadItems(call, call[1]));
  const int64_t count = tile::elementCount(em.shape(value));
  if (tile::elementCount(shape) != count) {
    call.ev.fail(DiagnosticKind::Shape,
                 concat("cannot reshape ", tile::print(em.shape(value)), " to ", tile::print(shape), ": they have ",
                        count, " and ", tile::elementCount(shape), " elements"));
  }
  return em.wrap(em.reshape(value, shape));
}

Value ravel(Call& call) {
  Emitter& em = emitterOf(call);
  const ValueId value = toTile(em, call[0]);
  return em.wrap(em.reshape(value, {static_cast<int32_t>(tile::elementCount(em.shape(value)))}));
}

Value expandDims(Call& call) {
  Emitter& em = emitterOf(call);
  const ValueId value = toTile(em, call[0]);
  const py::Values given = itemsOf(call[1]);
  Shape shape = em.shape(value);
  std::vector<int> axes;
  for (const Value axis : given) {
    axes.push_back(toAxis(call.ev, axis, static_cast<int>(shape.size() + given.size())));
  }
  std::sort(axes.begin(), axes.end());
  if (std::adjacent_find(axes.begin(), axes.end()) != axes.end()) {
    call.ev.fail(DiagnosticKind::Shape, "expand_dims() is given the same axis twice");
  }
  for (const int axis : axes) {
    shape.insert(shape.begin() + axis, 1);
  }
  return em.wrap(em.reshape(value, shape));
}

/// Without dimensions, `trans` swaps the last two.
Value permute(Call& call) {
  Emitter& em = emitterOf(call);
  const ValueId value = toTile(em, call[0]);
  const Shape from = em.shape(value);
  std::vector<int32_t> identity(from.size());
  std::iota(identity.begin(), identity.end(), 0);
  std::vector<int32_t> dims;
  for (const Value axis : spreadItems(call, call[1])) {
    dims.push_back(toAxis(call.ev, axis, em.rank(value)));
  }
  if (dims.empty() && call.builtin.name == "trans") {
    if (from.size() < 2) {
      call.ev.fail(DiagnosticKind::Shape,
                   concat("cannot transpose ", tile::print(em.type(value)), ": it needs two dimensions"));
    }
    dims = identity;
    std::swap(dims[dims.size() - 2], dims.back());
  }
  if (!std::is_permutation(dims.begin(), dims.end(), identity.begin(), identity.end())) {
    call.ev.fail(DiagnosticKind::Shape,
                 concat(tile::print(dims), " is not an order of the dimensions of ", tile::print(from)));
  }
  Shape to;
  for (const int32_t axis : dims) {
    to.push_back(from[axis]);
  }
  return dims == identity ? em.wrap(value)
                          : em.wrap(em.emit({.code = Opcode::Permute, .operands = {value}, .dims = dims},
                                            em.type(value).withShape(to)));
}

Value joinPair(Call& call) {
  Emitter& em = emitterOf(call);
  ValueIds both = {toTile(em, call[0]), toTile(em, call[1])};
  broadcastAll(em, both);
  Type type = em.type(both[0]);
  if (type != em.type(both[1])) {
    call.ev.fail(DiagnosticKind::Type,
                 concat("cannot join ", tile::print(type), " with ", tile::print(em.type(both[1]))),
                 "cast one with .to()");
  }
  type.shape.push_back(2);
  return em.wrap(em.emit({.code = Opcode::Join, .operands = both}, type));
}

Value split(Call& call) {
  Emitter& em = emitterOf(call);
  const ValueId value = toTile(em, call[0]);
  Type half = em.type(value);
  if (half.isScalar() || half.shape.back() != 2) {
    call.ev.fail(DiagnosticKind::Shape,
                 concat("split() needs a last dimension of 2, but the shape is ", tile::print(half.shape)));
  }
  half.shape.pop_back();
  return wrapAll(em, em.emitAll({.code = Opcode::Split, .operands = {value}}, {half, half}));
}

Value gather(Call& call) {
  Emitter& em = emitterOf(call);
  const ValueId source = toTile(em, call[0]);
  const ValueId indices = toTile(em, call[1]);
  if (!isInteger(em.element(indices))) {
    call.ev.fail(DiagnosticKind::Type, concat("gather() needs integer indices, not ", tile::print(em.type(indices))));
  }
  const int axis = toAxis(call.ev, call[2], em.rank(source));
  Shape expected = em.shape(source);
  expected[axis] = em.rank(indices) == em.rank(source) ? em.shape(indices)[axis] : 0;
  if (expected != em.shape(indices)) {
    call.ev.fail(DiagnosticKind::Shape, concat("the source ", tile::print(em.shape(source)), " and the indices ",
                                               tile::print(em.shape(indices)), " may differ only along axis ", axis));
  }
  return em.wrap(em.emit({.code = Opcode::Gather, .operands = {source, cast(em, indices, {DType::I32})}, .axis = axis},
                         em.type(source).withShape(expected)));
}

Value onlyItem(Call& call) {
  return emitterOf(call).wrap(toScalar(emitterOf(call), call[0], "the argument of item()"));
}

constexpr py::Builtin kTable[] = {
    {"broadcast", "input, other", broadcastPair},
    {"broadcast_to", "input, *lengths, shape=", broadcastTo},
    {"reshape", "input, *lengths, shape=, can_reorder=", reshape},
    {"view", "input, *lengths, shape=", reshape},
    {"ravel", "x, can_reorder=", ravel},
    {"expand_dims", "input, axis", expandDims},
    {"permute", "input, *axes, dims=", permute},
    {"trans", "input, *axes, dims=", permute},
    {"join", "a, b", joinPair},
    {"split", "a", split},
    {"gather", "src, index, axis", gather},
    {"item", "input", onlyItem},
};

}  // namespace

py::BuiltinTable shapeBuiltins() { return kTable; }

}  // namespace tk::frontend
