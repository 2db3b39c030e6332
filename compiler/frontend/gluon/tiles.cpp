// Gluon's builtins that make tiles in a layout, or change it.
#include "compiler/frontend/builtins/modules.h"
#include "compiler/frontend/gluon/builtins.h"
#include "compiler/frontend/kernel/type_object.h"
#include "compiler/ir/editing.h"
#include "compiler/layout/conversion.h"
#include "compiler/layout/stated_layout.h"
#include "compiler/support/text.h"

namespace tk::frontend::gluon {
namespace {

using py::Call;
using py::Value;

/// What the builtin of triton.language gives, in the layout.
Value made(Call& call, std::string_view builtin, py::Values arguments, Value layout) {
  Emitter& em = emitterOf(call);
  const ValueId tile = idOf(py::call(call.ev, findLanguageName(call.ev, builtin), {std::move(arguments)}));
  return em.wrap(inLayout(em, tile, toDistributed(call.ev, layout)));
}

/// `first` is the slot of the optional shape, which the type and the layout follow.
Value filledLike(Call& call, Value value, size_t first) {
  Emitter& em = emitterOf(call);
  const ValueId model = toTile(em, call[0], "input");
  const auto either = [&](size_t slot, Value otherwise) {
    return call[first + slot].given() ? call[first + slot] : otherwise;
  };
  return made(
      call, "full",
      {either(0, listOf(call.ev, em.shape(model))), value, either(1, typeValue(call.ev, em.type(model).withShape({})))},
      either(2, em.layout(model)));
}

Value convertLayout(Call& call) {
  Emitter& em = emitterOf(call);
  const ValueId tile = toTile(em, call[0], "value");
  const Value layout = toDistributed(call.ev, call[1]);
  if (em.rank(tile) == 0) {
    call.ev.fail(DiagnosticKind::Type, concat(call.builtin.name, "() needs a tile, not a scalar"));
  }
  if (toFlag(call.ev, call[2]) && layout.present() && em.layout(tile).present()) {
    const Layout from = placeTile(em, em.layout(tile), em.shape(tile));
    const Layout to = placeTile(em, layout, em.shape(tile));
    if (from.warps.size() != to.warps.size() || classifyConversion(from, to) != ConversionKind::Rename) {
      call.ev.fail(DiagnosticKind::Type, "this conversion is not trivial: elements would move between threads",
                   concat("it is from ", describe(from, em.shape(tile)), " to ", describe(to, em.shape(tile))));
    }
  }
  return em.wrap(inLayout(em, tile, layout));
}

Value histogram(Call& call) {
  Emitter& em = emitterOf(call);
  const auto open = [&](Value tile) {
    return tile.given() ? em.wrap(inLayout(em, toTile(em, tile), {})) : Value::none();
  };
  return made(call, "histogram", {open(call[0]), call[1], open(call[2])}, call[3]);
}

Value toLinearLayout(Call& call) {
  Emitter& em = emitterOf(call);
  const Shape shape = toShape(em, itemsOf(call[1]));
  if (isLayout(call.ev, call[0], "SharedLayout")) {
    const Value linear = linearLayout(call.ev, placeInShared(call.ev, call[0], shape), shape);
    return linear.present() ? linear : call[0];
  }
  const Value layout = toDistributed(call.ev, call[0]);
  return layout.present() ? linearLayout(em, placeTile(em, layout, shape), shape) : call[0];
}

Value distributedType(Call& call) {
  const Type type = toType(call.ev, call[0]).withShape(toShape(emitterOf(call), itemsOf(call[1])));
  auto* object = call.ev.make<TypeObject>(type);
  object->layout = toDistributed(call.ev, call[2]);
  return object;
}

Value barrier(Call& call) {
  return toFlag(call.ev, call[0]) ? clusterBarrier(call)
                                  : py::call(call.ev, findLanguageName(call.ev, "debug_barrier"), {});
}

constexpr py::Builtin kTable[] = {
    {"arange", "start, end, layout=", [](Call& call) { return made(call, "arange", {call[0], call[1]}, call[2]); }},
    {"full", "shape, value, dtype, layout=",
     [](Call& call) { return made(call, "full", {call[0], call[1], call[2]}, call[3]); }},
    {"zeros", "shape, dtype, layout=", [](Call& call) { return made(call, "zeros", {call[0], call[1]}, call[2]); }},
    {"full_like", "input, value, shape=, dtype=, layout=", [](Call& call) { return filledLike(call, call[1], 2); }},
    {"zeros_like", "input, shape=, dtype=, layout=", [](Call& call) { return filledLike(call, Value::integer(0), 1); }},
    {"convert_layout", "value, layout, assert_trivial=", convertLayout},
    {"set_auto_layout", "value, layout", convertLayout},
    {"histogram", "input, num_bins, mask=, layout=", histogram},
    {"to_linear_layout", "layout, shape", toLinearLayout},
    {"distributed_type", "element_ty, shape, layout", distributedType},
    {"barrier", "cluster=", barrier},
    {"thread_barrier", "", barrier},
    {"num_warps", "", [](Call& call) { return Value::integer(emitterOf(call).warps); }},
    {"num_ctas", "", [](Call& call) { return Value::integer(launchedBlocks(emitterOf(call))); }},
};

}  // namespace

ValueId inLayout(Emitter& em, ValueId tile, Value layout) {
  if (em.rank(tile) == 0) {
    return tile;
  }
  if (layout.present()) {
    placeTile(em, layout, em.shape(tile));
  }
  const ValueId copy = em.emit(tile::copyOf(tile), em.type(tile));
  em.setLayout(copy, layout);
  return copy;
}

void stateLayout(Emitter& em, tile::Op& op, Value layout, const Shape& shape) {
  if (layout.present()) {
    const Layout placed = placeTile(em, layout, shape);
    tk::stateLayout(op, placed, blockBitsOf(em, placed));
  }
}

py::BuiltinTable tileBuiltins() { return kTable; }

}  // namespace tk::frontend::gluon
