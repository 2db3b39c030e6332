// Gluon's tensor memory descriptors: an address that is known at run time, and places that are known now.

#include <algorithm>

#include "compiler/frontend/builtins/modules.h"
#include "compiler/frontend/gluon/builtins.h"
#include "compiler/frontend/kernel/type_object.h"
#include "compiler/ir/tile_print.h"
#include "compiler/layout/stated_layout.h"
#include "compiler/support/text.h"

namespace tk::frontend::gluon {
namespace {

using py::Call;
using py::Value;

/// A matrix, or a row of stages of one.
struct Columns {
  Type tile;
  TensorLayout memory;
  Shape stages;  ///< Their number, if there is such a dimension.
  int32_t stride;
  int blockBits;

  Shape shape() const { return stages.empty() ? tile.shape : Shape{stages[0], tile.shape[0], tile.shape[1]}; }
  int64_t count() const { return ((tile::elementCount(stages) - 1) * stride) + memory.columns(); }
  bool operator==(const Columns&) const = default;
};

class ColumnsType final : public py::Object {
 public:
  ColumnsType(Columns where, Value stated, Shape allocated)
      : columns(std::move(where)), layout(stated), allocShape(std::move(allocated)) {}

  std::string typeName() const override { return "tensor_memory_descriptor_type"; }
  std::string repr(py::Evaluator& ev) override {
    return concat("tensor memory of ", print(columns.tile.withShape(columns.shape())), " in ", py::repr(ev, layout));
  }
  Value attribute(py::Evaluator& ev, std::string_view name) override;
  Value compare(py::Evaluator& /*ev*/, ast::CompareOp op, Value other) override {
    const bool isSame = other.as<ColumnsType>() != nullptr && other.as<ColumnsType>()->columns == columns;
    return op > ast::CompareOp::Ne ? Value() : Value::boolean(isSame == (op == ast::CompareOp::Eq));
  }

  const Columns columns;
  const Value layout;
  const Shape allocShape;
};

class TensorMemory final : public Record {
 public:
  using Record::Record;

  std::string typeName() const override { return "tensor_memory_descriptor"; }
  std::string repr(py::Evaluator& ev) override { return type().repr(ev); }
  std::string_view partName(size_t index) const override { return index == 0 ? "address" : "type"; }
  Record* with(py::Evaluator& ev, py::Values values) const override { return ev.make<TensorMemory>(std::move(values)); }
  Value attribute(py::Evaluator& ev, std::string_view name) override;
  std::vector<std::string> attributeNames() override;

  ColumnsType& type() const { return *parts[1].as<ColumnsType>(); }
};

Columns lay(py::Evaluator& ev, const Type& element, const Shape& shape, Value layout) {
  const auto matrix = shape.begin() + (shape.size() == 3 ? 1 : 0);
  const Type tile = element.withShape({matrix, shape.end()});
  const TensorLayout memory = placeInColumns(ev, layout, tile);
  return {tile,
          memory,
          {shape.begin(), matrix},
          memory.columns(),
          static_cast<int>(LayoutReader(ev, layout).bases("cga_layout", 2).size())};
}

Value describe(Emitter& em, ValueId address, Columns columns, Value layout, Shape allocShape) {
  return em.ev.make<TensorMemory>(
      py::Values{em.wrap(address), em.ev.make<ColumnsType>(std::move(columns), layout, std::move(allocShape))});
}

/// Keeps the first `length` along an axis of the matrix, and gives how far `start` lies from the first.
Index cut(py::Evaluator& ev, Columns& columns, int axis, int32_t start, int32_t length) {
  Basis& places = columns.memory.places;
  const Index bits = dimensionBits(columns.tile.shape, axis);
  const auto placeOf = [&](int32_t at) { return applyBasis(places, at * (bits & -bits)); };
  bool isEven = std::has_single_bit(static_cast<uint32_t>(length));
  for (int32_t i = 0; isEven && i < length; ++i) {
    isEven = placeOf(start + i) == placeOf(start) + placeOf(i);
  }
  if (!isEven || (placeOf(start) | placeOf(columns.tile.shape[axis] - length)) % kColumnBytes != 0) {
    ev.fail(DiagnosticKind::Value,
            "a slice of tensor memory needs a length that is a power of two, and whole 32-bit columns",
            "where it crosses the layout's blocks, its start must be a multiple of its length");
  }
  if (placeOf(columns.tile.shape[axis] - length) >= kInOtherBlock) {
    ev.fail(DiagnosticKind::Value, "a slice cannot cut a dimension that is spread over thread blocks");
  }
  const Index first = placeOf(start);
  places = SharedLayout{places}.offsetsOf(
      bitsOf(allBits(columns.tile.shape) & ~((columns.tile.shape[axis] - length) * (bits & -bits))));
  columns.tile.shape[axis] = length;
  return tensorAddress(first);
}

const Columns& matrixOf(py::Evaluator& ev, const ColumnsType& type) {
  if (!type.columns.stages.empty()) {
    ev.fail(DiagnosticKind::Shape, "tensor memory is used one stage at a time", "choose one with .index()");
  }
  return type.columns;
}

Value layoutFor(Call& call, const Columns& columns, Value warps, Value variant) {
  return registerLayout(call.ev, columns.memory, columns.tile, columns.blockBits,
                        warps.given() ? toCount(call, warps, "num_warps", 1, 32) : emitterOf(call).warps,
                        variant.given() ? py::toText(call.ev, variant, "instr_variant") : "32x32b");
}

Value getRegLayout(Call& call) {
  const auto* descriptor = call[0].as<TensorMemory>();
  return layoutFor(call, matrixOf(call.ev, descriptor != nullptr ? descriptor->type() : *call[0].as<ColumnsType>()),
                   call[1], call[2]);
}

/// The layout that is given, or else the usual one.
Value layoutOfAccess(Call& call, Value descriptor, Value given) {
  const ColumnsType& type = descriptor.as<TensorMemory>()->type();
  if (const Value padded = py::findAttribute(call.ev, type.layout, "fp4_padded");
      padded.present() && py::toBool(call.ev, padded)) {
    call.ev.fail(DiagnosticKind::Unsupported, "tensor memory that is fp4_padded cannot be loaded or stored",
                 "reinterpret it as twice as many bytes, each with an e2m1 in bits 2 to 5");
  }
  return given.present() ? given : layoutFor(call, type.columns, {}, {});
}

Value load(Call& call) {
  Emitter& em = emitterOf(call);
  const ValueId view = toTensorView(em, call[0], "self");
  const Value layout = layoutOfAccess(call, call[0], toDistributed(call.ev, call[1]));
  tile::Op op = {.code = Opcode::TensorLoad, .operands = {view}};
  stateLayout(em, op, layout, em.shape(view));
  const ValueId tile = em.emit(std::move(op), em.type(view));
  em.setLayout(tile, layout);
  return em.wrap(tile);
}

/// The variant is 1 for the greatest of each row. The threads reduce what they have loaded.
Value loadAndReduce(Call& call) {
  const auto apply = [&](std::string_view name, py::Values arguments) {
    return py::call(call.ev, findLanguageName(call.ev, name), {std::move(arguments)});
  };
  const Value tile = load(call);
  const Value axis = Value::integer(1);
  const Value values = toFlag(call.ev, call[2]) ? apply("abs", {tile}) : tile;
  Value best = apply(call.builtin.variant == 1 ? "max" : "min", {values, axis});
  if (toFlag(call.ev, call[3])) {
    Emitter& em = emitterOf(call);
    const Value nans = apply(
        "where", {em.wrap(em.elementwise(ScalarOp::Ne, {idOf(values), idOf(values)})), values, Value::integer(0)});
    const Value any = apply("sum", {nans, axis});
    best = apply("where", {em.wrap(em.elementwise(ScalarOp::Ne, {idOf(any), idOf(any)})), any, best});
  }
  return call.ev.tuple({tile, best});
}

Value storeTile(Call& call, Value descriptor, Value value, Value pred) {
  Emitter& em = emitterOf(call);
  ValueId tile = toTile(em, value, "the value to store");
  if (const DType from = em.element(tile), to = descriptor.as<TensorMemory>()->type().columns.tile.element;
      from != to && isInteger(from) && isInteger(to) && bitWidth(from) == bitWidth(to)) {
    em.beyondTriton(concat("a store of ", longName(from), " to tensor memory of ", longName(to)));  // 3.6 takes it.
    tile = cast(em, tile, {to});
  }
  underPredicate(em, pred, [&] {
    tile::Op op = {.code = Opcode::TensorStore, .operands = {toTensorView(em, descriptor, "self"), tile}};
    if (const Type& room = em.type(op.operands[0]); em.type(tile) != room) {
      em.ev.fail(em.shape(tile) != room.shape ? DiagnosticKind::Shape : DiagnosticKind::Type,
                 concat("cannot store ", print(em.type(tile)), " to tensor memory of ", print(room)));
    }
    stateLayout(em, op, layoutOfAccess(call, descriptor, em.layout(tile)), em.shape(tile));
    em.emitAll(std::move(op), {});
  });
  return Value::none();
}

Value index(Call& call) {
  const TensorMemory& self = *call[0].as<TensorMemory>();
  Columns columns = self.type().columns;
  if (columns.stages.empty()) {
    call.ev.fail(DiagnosticKind::Shape, "index() needs tensor memory of three dimensions", "use slice()");
  }
  const ValueId address = addressOfStage(call, idOf(self.parts[0]), call[1], columns.stages[0], columns.stride);
  columns.stages.clear();
  return describe(emitterOf(call), address, columns, self.type().layout, columns.tile.shape);
}

Value slice(Call& call) {
  Emitter& em = emitterOf(call);
  const TensorMemory& self = *call[0].as<TensorMemory>();
  Columns columns = self.type().columns;
  const Shape shape = columns.shape();
  const int dim = call[3].given() ? toAxis(call.ev, call[3], static_cast<int>(shape.size())) : 1;
  const int32_t length = toCount(call, call[2], "the length", 1, shape[dim]);
  const int32_t start = toCount(call, call[1], "the start", 0, shape[dim] - length);
  const int axis = dim - static_cast<int>(columns.stages.size());
  const int64_t skipped = axis < 0 ? int64_t{start} * columns.stride : cut(call.ev, columns, axis, start, length);
  columns.stages = axis < 0 ? Shape{length} : columns.stages;
  const ValueId address = em.elementwise(ScalarOp::Add, {idOf(self.parts[0]), em.integer(DType::I32, skipped)});
  return describe(em, address, std::move(columns), self.type().layout, self.type().allocShape);
}

Value reinterpret(Call& call) {
  const TensorMemory& self = *call[0].as<TensorMemory>();
  const Columns& old = self.type().columns;
  const Shape shape = call[2].given() ? toLengths(call, call[2]) : old.shape();
  const Value layout = call[3].given() ? call[3] : self.type().layout;
  const Columns columns = lay(call.ev, call[1].given() ? toType(call.ev, call[1]) : old.tile, shape, layout);
  if (columns.count() > std::max<int64_t>(old.count(), old.stride)) {
    call.ev.fail(DiagnosticKind::Value,
                 concat("cannot reinterpret ", old.count(), " columns of tensor memory as ", columns.count()));
  }
  return describe(emitterOf(call), idOf(self.parts[0]), columns, layout, shape);
}

Value allocate(Call& call) {
  Emitter& em = hardwareEmitter(call, call.ev.target.tensorMemory.generalDescriptor != nullptr);
  const Shape shape = toLengths(call, call[1]);
  const Columns columns = lay(call.ev, toType(call.ev, call[0]), shape, call[2]);
  const ValueId address =
      em.emit({.code = Opcode::Allocate, .inTensorMemory = true, .bits = static_cast<Bits>(columns.count())}, {});
  const Value descriptor = describe(em, address, columns, call[2], shape);
  if (call[3].given()) {
    storeTile(call, descriptor, call[3], {});
  }
  return descriptor;
}

/// A type whose shape is less than its allocation's is that of a slice.
Value makeType(Call& call) {
  const Shape shape = toLengths(call, call[1]);
  const Shape allocated = toLengths(call, call[3]);
  Columns columns = lay(call.ev, toType(call.ev, call[0]), shape, call[2]);
  if (allocated.size() >= 2) {
    Columns whole = lay(call.ev, columns.tile, {allocated.end() - 2, allocated.end()}, call[2]);
    for (const int axis : {0, 1}) {
      cut(call.ev, whole, axis, 0,
          toCount(call, Value::integer(columns.tile.shape[axis]), "a length", 1, whole.tile.shape[axis]));
    }
    columns.memory = whole.memory;
  }
  return call.ev.make<ColumnsType>(std::move(columns), call[2], allocated);
}

/// The layout of the memory already says what `cga_layout` does.
Value getTmemRegLayout(Call& call) {
  const ColumnsType type(lay(call.ev, toType(call.ev, call[0]), toLengths(call, call[1]), call[2]), call[2], {});
  return layoutFor(call, matrixOf(call.ev, type), call[3], call[4]);
}

constexpr py::Builtin kTypeMethods[] = {{"get_reg_layout", "self, num_warps=, instr_variant=", getRegLayout}};

constexpr py::Builtin kMethods[] = {
    kTypeMethods[0],
    {"load", "self, layout=", load},
    {"load_min", "self, layout=, abs=, propagate_nan=", loadAndReduce, 0},
    {"load_max", "self, layout=, abs=, propagate_nan=", loadAndReduce, 1},
    {"store", "self, value, pred=", [](Call& call) { return storeTile(call, call[0], call[1], call[2]); }},
    {"index", "self, index", index},
    {"slice", "self, start, length, dim=", slice},
    {"reinterpret", "self, dtype=, shape=, layout=", reinterpret},
    {"_reinterpret", "self, dtype=, shape=, layout=", reinterpret},
};

constexpr py::Builtin kTable[] = {
    {"allocate_tensor_memory", "element_ty, shape, layout, value=", allocate},
    {"tensor_memory_descriptor_type", "element_ty, shape, layout, alloc_shape", makeType},
    {"get_tmem_reg_layout", "element_ty, shape, layout, num_warps, instr_variant=, cga_layout=", getTmemRegLayout},
};

Value ColumnsType::attribute(py::Evaluator& ev, std::string_view name) {
  if (name == "shape" || name == "alloc_shape") {
    return listOf(ev, name == "shape" ? columns.shape() : allocShape);
  }
  if (name == "dtype" || name == "element_ty") {
    return typeValue(ev, columns.tile.withShape({}));
  }
  if (name == "layout" || name == "rank") {
    return name == "layout" ? layout : Value::integer(columns.shape().size());
  }
  return ev.method(kTypeMethods, name, this);
}

Value TensorMemory::attribute(py::Evaluator& ev, std::string_view name) {
  const Value method = ev.method(kMethods, name, this);
  return method.present() ? method : (name == "type" ? parts[1] : type().attribute(ev, name));
}

std::vector<std::string> TensorMemory::attributeNames() {
  std::vector<std::string> names = {"type", "dtype", "shape", "rank", "layout"};
  appendNames(kMethods, names);
  return names;
}

}  // namespace

bool isTensorMemory(Value value) { return value.as<TensorMemory>() != nullptr; }

ValueId toTensorView(Emitter& em, Value descriptor, std::string_view what) {
  const auto* given = descriptor.as<TensorMemory>();
  if (given == nullptr) {
    em.ev.fail(DiagnosticKind::Type,
               concat(what, " must be a tensor memory descriptor, not a ", py::typeName(descriptor)));
  }
  const Columns& columns = matrixOf(em.ev, given->type());
  tile::Op view = {.code = Opcode::View, .operands = {idOf(given->parts[0])}, .inTensorMemory = true};
  tk::stateLayout(view, SharedLayout{columns.memory.places, columns.memory.copies});
  return em.emit(std::move(view), columns.tile);
}

py::BuiltinTable tensorMemoryBuiltins() { return kTable; }

}  // namespace tk::frontend::gluon
