// Gluon's shared memory descriptors: an address that is known at run time, and a geometry that is known now.

#include <algorithm>
#include <numeric>
#include <utility>

#include "compiler/frontend/gluon/builtins.h"
#include "compiler/frontend/kernel/type_object.h"
#include "compiler/ir/tile_print.h"
#include "compiler/layout/stated_layout.h"
#include "compiler/support/text.h"

namespace tk::frontend::gluon {
namespace {

using py::Call;
using py::Value;

constexpr int32_t kPatternBytes = 1024;  // Of the widest swizzle.

/// A tile, or a row of stages of one.
struct Geometry {
  Type tile;
  SharedLayout placement;
  int32_t stages = 0;  ///< 0 where there is no such dimension.
  int32_t stageElements = 0;

  Shape shape() const {
    Shape lengths = tile.shape;
    lengths.insert(lengths.begin(), stages > 0 ? 1 : 0, stages);
    return lengths;
  }
  /// What one thread block keeps of a stage, without padding.
  Index ownElements() const {
    return Index{1} << std::ranges::count_if(placement.offsets, [](Index offset) { return offset < kInOtherBlock; });
  }
  /// The elements that a whole stage takes up, with its padding.
  Index room() const { return placement.padded(std::bit_ceil((unionOf(placement.offsets) % kInOtherBlock) + 1)); }
  bool operator==(const Geometry&) const = default;
};

class DescriptorType final : public py::Object {
 public:
  DescriptorType(Geometry where, Value stated, Shape allocated)
      : geometry(std::move(where)), layout(stated), allocShape(std::move(allocated)) {}

  std::string typeName() const override { return "shared_memory_descriptor_type"; }
  std::string repr(py::Evaluator& ev) override {
    return concat("shared memory of ", print(geometry.tile.withShape(geometry.shape())), " in ", py::repr(ev, layout));
  }

  Value attribute(py::Evaluator& ev, std::string_view name) override {
    const Shape shape = geometry.shape();
    if (name == "shape" || name == "alloc_shape") {
      return listOf(ev, name == "shape" ? shape : allocShape);
    }
    if (name == "numel" || name == "nbytes_per_cta") {
      return Value::integer(name == "numel" ? tile::elementCount(shape)
                                            : int64_t{std::max(geometry.stages, 1)} * geometry.ownElements() *
                                                  byteWidth(geometry.tile.element));
    }
    if (name == "dtype" || name == "element_ty") {
      return typeValue(ev, geometry.tile.withShape({}));
    }
    return name == "layout" ? layout : (name == "rank" ? Value::integer(shape.size()) : Value());
  }

  Value compare(py::Evaluator& /*ev*/, ast::CompareOp op, Value other) override {
    const auto* that = other.as<DescriptorType>();
    return op > ast::CompareOp::Ne
               ? Value()
               : Value::boolean((that != nullptr && that->geometry == geometry) == (op == ast::CompareOp::Eq));
  }

  const Geometry geometry;
  const Value layout;
  const Shape allocShape;
};

class Descriptor final : public Record {
 public:
  using Record::Record;

  std::string typeName() const override { return "shared_memory_descriptor"; }
  std::string repr(py::Evaluator& ev) override { return type().repr(ev); }
  std::string_view partName(size_t index) const override { return index == 0 ? "address" : "type"; }
  Record* with(py::Evaluator& ev, py::Values values) const override { return ev.make<Descriptor>(std::move(values)); }
  Value attribute(py::Evaluator& ev, std::string_view name) override;
  std::vector<std::string> attributeNames() override;

  ValueId address() const { return idOf(parts[0]); }
  DescriptorType& type() const { return *parts[1].as<DescriptorType>(); }
};

const Descriptor& toDescriptor(py::Evaluator& ev, Value value, std::string_view what) {
  if (!isSharedMemory(value)) {
    ev.fail(DiagnosticKind::Type, concat(what, " must be a shared memory descriptor, not a ", py::typeName(value)));
  }
  return *value.as<Descriptor>();
}

Value describe(Emitter& em, ValueId address, Geometry geometry, Value layout, Shape allocShape) {
  return em.ev.make<Descriptor>(
      py::Values{em.wrap(address), em.ev.make<DescriptorType>(std::move(geometry), layout, std::move(allocShape))});
}

/// A layout with one dimension fewer than the shape is that of each stage.
Geometry lay(Emitter& em, const Type& element, Shape shape, Value layout) {
  Geometry geometry;
  if (std::ssize(shape) == sharedRank(em.ev, layout) + 1) {
    geometry.stages = shape[0];
    shape.erase(shape.begin());
  }
  em.checkShape(shape);
  geometry.placement = placeInShared(em.ev, layout, shape);
  geometry.stageElements = geometry.stages > 0 ? static_cast<int32_t>(geometry.room()) : 0;
  geometry.tile = element.withShape(std::move(shape));
  return geometry;
}

/// With its stages as one more dimension of the tile.
Geometry whole(Emitter& em, Geometry geometry) {
  if (geometry.stages > 0) {
    requirePowersOfTwo(em.ev, geometry.shape());
    em.checkShape(geometry.shape());
    if (!geometry.placement.paddings.empty()) {
      em.ev.fail(DiagnosticKind::Unsupported, "Tilekern takes padded shared memory one stage at a time",
                 "choose one with .index()");
    }
    geometry.placement.offsets =
        concatenate(geometry.placement.offsets, bitsOf((geometry.stages - 1) * geometry.stageElements));
    geometry.tile.shape = geometry.shape();
  }
  return {geometry.tile, geometry.placement};
}

Value index(Call& call) {
  Emitter& em = emitterOf(call);
  const Descriptor& self = *call[0].as<Descriptor>();
  Geometry geometry = self.type().geometry;
  if (geometry.stages == 0) {
    call.ev.fail(DiagnosticKind::Shape, "index() needs shared memory with one dimension more than its layout has",
                 "use slice()");
  }
  const ValueId address = addressOfStage(call, self.address(), call[1], geometry.stages,
                                         int64_t{geometry.stageElements} * byteWidth(geometry.tile.element));
  const Shape& allocated = self.type().allocShape;
  return describe(em, address, {geometry.tile, geometry.placement}, self.type().layout,
                  {allocated.begin() + 1, allocated.end()});
}

Value slice(Call& call) {
  Emitter& em = emitterOf(call);
  const Descriptor& self = *call[0].as<Descriptor>();
  Geometry geometry = self.type().geometry;
  const Shape shape = geometry.shape();
  const int dim = call[3].given() ? toAxis(call.ev, call[3], static_cast<int>(shape.size())) : 0;
  const int32_t length = toCount(call, call[2], "the length", 1, shape[dim]);
  const int32_t start = toCount(call, call[1], "the start", 0, shape[dim] - length);
  const int axis = geometry.stages > 0 ? dim - 1 : dim;
  int64_t skipped = int64_t{start} * geometry.stageElements;
  if (axis < 0) {
    geometry.stages = length;
  } else if (!std::has_single_bit(static_cast<uint32_t>(length)) || start % length != 0) {
    call.ev.fail(DiagnosticKind::Value,
                 "a slice needs a length that is a power of two, and a start that is a multiple of it");
  } else {
    SharedLayout& placement = geometry.placement;
    const Index bits = dimensionBits(geometry.tile.shape, axis);
    const Index step = bits & -bits;
    if (applyBasis(placement.offsets, (shape[dim] - length) * step) >= kInOtherBlock) {
      call.ev.fail(DiagnosticKind::Value, "a slice cannot cut a dimension that is spread over thread blocks");
    }
    const Index first = applyBasis(placement.offsets, start * step) ^ placement.origin;
    placement.offsets = placement.offsetsOf(bitsOf(allBits(geometry.tile.shape) & ~((shape[dim] - length) * step)));
    placement.origin = first & unionOf(placement.offsets);
    skipped = placement.padded(first ^ placement.origin);
    geometry.tile.shape[axis] = length;
  }
  const ValueId bytes = em.integer(DType::I32, skipped * byteWidth(geometry.tile.element));
  return describe(em, em.elementwise(ScalarOp::Add, {self.address(), bytes}), std::move(geometry), self.type().layout,
                  self.type().allocShape);
}

Value rearranged(Emitter& em, const Descriptor& self, Geometry geometry, Value layout) {
  layout = layout.present() ? layout : linearLayout(em.ev, geometry.placement, geometry.tile.shape);
  Shape shape = geometry.tile.shape;
  return describe(em, self.address(), std::move(geometry), layout.present() ? layout : Value::none(), std::move(shape));
}

Value permute(Call& call) {
  Emitter& em = emitterOf(call);
  const Descriptor& self = *call[0].as<Descriptor>();
  Geometry geometry = whole(em, self.type().geometry);
  const Shape from = geometry.tile.shape;
  Integers order;
  for (const Value axis : itemsOf(call[1])) {
    order.push_back(toAxis(call.ev, axis, geometry.tile.rank()));
  }
  Integers axes(from.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (!std::ranges::is_permutation(order, axes)) {
    call.ev.fail(DiagnosticKind::Value, concat("the order must list each of the ", from.size(), " dimensions once"));
  }
  geometry.placement.offsets = geometry.placement.offsetsOf(inverse(permutingBits(from, order)));
  std::ranges::transform(order, geometry.tile.shape.begin(), [&](int32_t axis) { return from[axis]; });
  Value layout;
  if (const LayoutReader old(call.ev, self.type().layout); old.is("NVMMASharedLayout") && order == Integers{1, 0}) {
    py::Values turned;
    for (const Integers& steps : old.bases("cga_layout", 2)) {
      turned.push_back(listOf(call.ev, {steps[1], steps[0]}));
    }
    layout = makeLayout(
        call.ev, "NVMMASharedLayout",
        {old.field("swizzle_byte_width"), old.field("element_bitwidth"), old.field("rank"),
         Value::boolean(!py::toBool(call.ev, old.field("transposed"))), old.field("fp4_padded"), call.ev.list(turned)});
  }
  return rearranged(em, self, std::move(geometry), layout);
}

Value reshape(Call& call) {
  Emitter& em = emitterOf(call);
  const Descriptor& self = *call[0].as<Descriptor>();
  Geometry geometry = whole(em, self.type().geometry);
  const Shape shape = toShape(em, itemsOf(call[1]));
  if (shape.empty() || tile::elementCount(shape) != tile::elementCount(geometry.tile.shape)) {
    call.ev.fail(DiagnosticKind::Shape,
                 concat("cannot reshape ", tile::print(geometry.tile.shape), " to ", tile::print(shape)));
  }
  geometry.tile.shape = shape;
  return rearranged(em, self, std::move(geometry), {});
}

Value reinterpret(Call& call) {
  Emitter& em = emitterOf(call);
  const Descriptor& self = *call[0].as<Descriptor>();
  const Geometry& old = self.type().geometry;
  const Shape shape = call[2].given() ? toLengths(call, call[2]) : old.shape();
  const Value layout = call[3].given() ? call[3] : self.type().layout;
  if (unionOf(old.placement.offsets) != allBits(old.tile.shape) || old.placement.origin != 0) {
    call.ev.fail(DiagnosticKind::Value, "a slice whose elements do not lie together cannot be reinterpreted");
  }
  return describe(em, self.address(), lay(em, call[1].given() ? toType(call.ev, call[1]) : old.tile, shape, layout),
                  layout, shape);
}

Value load(Call& call) {
  Emitter& em = emitterOf(call);
  const ValueId view = toView(em, call[0], "self");
  const Value layout = toDistributed(call.ev, call[1]);
  tile::Op op = {.code = Opcode::SharedLoad, .operands = {view}};
  stateLayout(em, op, layout, em.shape(view));
  const ValueId tile = em.emit(std::move(op), em.type(view));
  em.setLayout(tile, layout);
  return em.wrap(tile);
}

Value storeTile(Emitter& em, Value descriptor, Value value) {
  const ValueId tile = toTile(em, value, "the value to store");
  const ValueId view = toView(em, descriptor, "self");
  if (em.type(tile) != em.type(view)) {
    em.ev.fail(em.shape(tile) != em.shape(view) ? DiagnosticKind::Shape : DiagnosticKind::Type,
               concat("cannot store ", print(em.type(tile)), " to shared memory of ", print(em.type(view))));
  }
  em.emitAll({.code = Opcode::SharedWrite, .operands = {view, em.integer(DType::I32, 0), tile}}, {});
  return Value::none();
}

/// A use that makes no code: a promise that always holds.
Value keepAlive(Call& call) {
  Emitter& em = emitterOf(call);
  const ValueId isNotNegative =
      em.elementwise(ScalarOp::Ge, {call[0].as<Descriptor>()->address(), em.integer(DType::I32, 0)});
  em.emitAll({.code = Opcode::Assume, .operands = {isNotNegative}}, {});
  return Value::none();
}

Value allocate(Call& call) {
  Emitter& em = hardwareEmitter(call);
  const Value descriptor = allocateShared(call, toType(call.ev, call[0]), toLengths(call, call[1]), call[2]);
  if (call[3].given()) {
    storeTile(em, descriptor, call[3]);
    if (call.ev.target.tma.exists && py::typeName(call[2]) == "NVMMASharedLayout") {
      em.emitAll({.code = Opcode::ProxyFence}, {});
    }
  }
  return descriptor;
}

constexpr py::Builtin kMethods[] = {
    {"load", "self, layout", load},
    {"store", "self, value", [](Call& call) { return storeTile(emitterOf(call), call[0], call[1]); }},
    {"index", "self, index", index},
    {"slice", "self, start, length, dim=", slice},
    {"permute", "self, order", permute},
    {"reshape", "self, shape", reshape},
    {"reinterpret", "self, dtype=, shape=, layout=", reinterpret},
    {"_reinterpret", "self, dtype=, shape=, layout=", reinterpret},
    {"_keep_alive", "self", keepAlive},
};

constexpr py::Builtin kTable[] = {{"allocate_shared_memory", "element_ty, shape, layout, value=", allocate}};

Value Descriptor::attribute(py::Evaluator& ev, std::string_view name) {
  if (name == "gather" || name == "scatter" || name.starts_with("atomic_scatter_")) {
    ev.fail(DiagnosticKind::Unsupported, concat("Tilekern lacks ", name, "() on shared memory"));
  }
  const Value method = ev.method(kMethods, name, this);
  return method.present() ? method : (name == "type" ? parts[1] : type().attribute(ev, name));
}

std::vector<std::string> Descriptor::attributeNames() {
  std::vector<std::string> names = {"type", "dtype", "shape", "rank", "numel", "layout", "nbytes_per_cta"};
  appendNames(kMethods, names);
  return names;
}

}  // namespace

bool isSharedMemory(Value value) { return value.as<Descriptor>() != nullptr; }

ValueId toView(Emitter& em, Value descriptor, std::string_view what) {
  const Descriptor& given = toDescriptor(em.ev, descriptor, what);
  const Geometry geometry = whole(em, given.type().geometry);
  tile::Op view = {.code = Opcode::View, .operands = {given.address()}};
  tk::stateLayout(view, geometry.placement);
  return em.emit(std::move(view), geometry.tile);
}

void addMbarrier(Emitter& em, tile::Op& op, Value descriptor) {
  const Geometry& geometry = toDescriptor(em.ev, descriptor, "an mbarrier").type().geometry;
  if (const Type type = geometry.tile.withShape(geometry.shape());
      geometry.stages > 1 || geometry.ownElements() != 1 || byteWidth(type.element) != 8) {
    em.ev.fail(DiagnosticKind::Type, concat("an mbarrier is one int64 of shared memory, not ", print(type)),
               geometry.stages > 1 ? "choose one with .index()" : "");
  }
  const LayoutReader layout(em.ev, toDescriptor(em.ev, descriptor, "an mbarrier").type().layout);
  if (layout.is("SwizzledSharedLayout")) {
    const std::vector<Integers> steps = layout.bases("cga_layout", layout.integer("rank"));
    for (size_t bit = 0; bit < steps.size() && std::cmp_less(bit, kMostBlockBits); ++bit) {
      op.sharers |= steps[bit] == Integers{0} ? 1 << bit : 0;
    }
    // Triton 3.6 ignores the layout, so one for another number of blocks shares nothing.
    if (op.sharers != 0 && std::ssize(steps) != log2Floor(clusterBlocks(em, "an mbarrier that thread blocks share"))) {
      op.sharers = 0;
    }
  }
  op.blocks = launchedBlocks(em) > 1 ? launchedBlocks(em) : 0;
  op.operands.push_back(toView(em, descriptor, "an mbarrier"));
}

void addUnsharedMbarrier(Emitter& em, tile::Op& op, Value descriptor) {
  addMbarrier(em, op, descriptor);
  if (op.sharers != 0) {
    em.ev.fail(DiagnosticKind::Value, "this needs an mbarrier of each thread block's own, not one that they share");
  }
}

int32_t copyBitsOf(Emitter& em, Value descriptor) {
  const Basis& offsets = toDescriptor(em.ev, descriptor, "each of these").type().geometry.placement.offsets;
  return (launchedBlocks(em) - 1) & ~static_cast<int32_t>(unionOf(offsets) / kInOtherBlock);
}

Value allocateShared(Call& call, const Type& element, const Shape& shape, Value layout) {
  Emitter& em = emitterOf(call);
  Geometry geometry = lay(em, element, shape, layout);
  const int64_t bytes = int64_t{std::max(geometry.stages, 1)} * geometry.room() * byteWidth(element.element);
  if (bytes > call.ev.target.maxSharedBytes) {
    call.ev.fail(DiagnosticKind::Limit, concat("this needs ", bytes, " bytes of shared memory, and ",
                                               call.ev.target.name, " has ", call.ev.target.maxSharedBytes));
  }
  // Any swizzle that fits may be laid over it later.
  const auto alignment =
      static_cast<int32_t>(std::min<uint64_t>(kPatternBytes, std::bit_floor(static_cast<uint64_t>(bytes))));
  const ValueId address =
      em.emit({.code = Opcode::Allocate, .alignment = alignment, .bits = static_cast<Bits>(bytes)}, {});
  return describe(em, address, std::move(geometry), layout, shape);
}

py::BuiltinTable sharedMemoryBuiltins() { return kTable; }

}  // namespace tk::frontend::gluon
