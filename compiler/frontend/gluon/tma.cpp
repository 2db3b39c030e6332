// Gluon's tensor descriptors, and TMA's copies through them.
#include <algorithm>

#include "compiler/frontend/builtins/blocks.h"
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

constexpr int32_t kFewestRows = 8;  // Of a gather or a scatter.

/// A descriptor of triton.language, with a layout for its blocks. It stands for one tensor map, so unlike that it is no
/// Record: a loop or a branch cannot change it.
class TmaDescriptor final : public py::Object {
 public:
  TmaDescriptor(Emitter& em, Value descriptor, Value blockLayout)
      : plain(*descriptor.as<Record>()), layout(blockLayout) {
    const Type block = blockType(em, plain.parts);
    const LayoutReader reader(em.ev, layout);
    sharedRank(em.ev, layout);
    reader.require(reader.is("NVMMASharedLayout") && !py::toBool(em.ev, reader.field("transposed")),
                   "cannot be a descriptor's, which needs an NVMMASharedLayout that is not transposed");
    reader.require(reader.integer("element_bitwidth") == 8 * byteWidth(block.element),
                   concat("is not for ", longName(block.element)));
    // The layout of one row is that of the rows that a gather brings together.
    placeInShared(
        em.ev, layout,
        block.rank() == 2 && block.shape[0] == 1 ? Shape{kFewestRows << kMostBlockBits, block.shape[1]} : block.shape);
    swizzle = reader.integer("swizzle_byte_width");
    isFp4Padded = py::toBool(em.ev, reader.field("fp4_padded"));
    reader.require(!isFp4Padded || swizzle == 128, "needs a swizzle of 128 bytes for TMA, since it is fp4_padded");
  }

  std::string typeName() const override { return "tensor descriptor"; }
  std::vector<std::string> attributeNames() override {
    return {"dtype", "block_type", "block_shape", "shape", "strides", "layout", "nbytes_per_cta"};
  }

  Value attribute(py::Evaluator& ev, std::string_view name) override {
    if (name == "type" || name == "layout") {
      return name == "type" ? Value(this) : layout;
    }
    if (name == "nbytes_per_cta") {
      const Type block = blockType(emitterOf(ev), plain.parts);
      return Value::integer(bytesOf(block.withShape(LayoutReader(ev, layout).spread(block.shape).part)));
    }
    return std::ranges::count(attributeNames(), name) > 0 ? plain.attribute(ev, name) : Value();
  }

  Record& plain;
  const Value layout;
  int32_t swizzle = 0;
  bool isFp4Padded = false;
};

Value makeDescriptor(Call& call) {
  Emitter& em = hardwareEmitter(call, call.ev.target.tma.exists);
  const Value plain =
      py::call(call.ev, findLanguageName(call.ev, "make_tensor_descriptor"),
               {{call[0], call[1], call[2], call[3], call[5].given() ? call[5] : call.ev.string("zero")}});
  return call.ev.make<TmaDescriptor>(em, plain, call[4]);
}

/// Triton 3.6 lets the memory differ from the blocks as long as it is cut into the same boxes.
void checkBlock(Emitter& em, const Type& block, const Type& memory, int32_t swizzle) {
  if (memory == block) {
    return;
  }
  const std::string problem =
      concat("the descriptor's blocks are ", print(block), ", but the shared memory is ", print(memory));
  const int size = byteWidth(block.element);
  if (memory.element != block.element ||
      boxOfBlock(memory.shape, size, swizzle) != boxOfBlock(block.shape, size, swizzle) ||
      memory.shape.back() * size < swizzle) {
    em.ev.fail(DiagnosticKind::Type, problem);
  }
  em.beyondTriton(concat("a TMA copy where ", problem));
}

/// With `rows`, the corner is their numbers and one column.
void emitCopy(Call& call, tile::Op op, Value memory, Value mbarrier = {}, ValueId rows = ValueId::None) {
  Emitter& em = emitterOf(call);
  const auto* descriptor = call[0].as<TmaDescriptor>();
  if (descriptor == nullptr) {
    call.ev.fail(DiagnosticKind::Type,
                 concat(call.builtin.name, "() needs Gluon's tensor descriptor, which has a layout, not a ",
                        py::typeName(call[0])));
  }
  const py::Values& parts = descriptor->plain.parts;
  Type block = blockType(em, parts);
  if (rows != ValueId::None) {
    if (block.rank() != 2 || block.shape[0] != 1) {
      call.ev.fail(
          DiagnosticKind::Shape,
          concat(call.builtin.name, "() needs a descriptor whose blocks are [1, N], not ", tile::print(block.shape)));
    }
    block.shape[0] = em.shape(rows)[0];
  }
  if (isSharedMemory(memory) &&
      py::toInt(call.ev, py::attribute(call.ev, memory, "numel"), "numel") == tile::elementCount(block.shape) &&
      py::toInt(call.ev, py::attribute(call.ev, memory, "rank"), "rank") < block.rank()) {
    memory = py::call(call.ev, py::attribute(call.ev, memory, "reshape"), {{listOf(call.ev, block.shape)}});
  }
  const ValueId view = toView(em, memory, "the shared memory");
  checkBlock(em, block, em.type(view), descriptor->swizzle);
  op.operands = {idOf(parts[Base]), view};
  for (const Value coordinate : rows != ValueId::None
                                    ? py::Values{em.wrap(rows), em.wrap(toIntegerScalar(em, call[2], "y_offset"))}
                                    : scalarsPerDimension(em, call[1], block.shape.size(), "coord")) {
    op.operands.push_back(cast(em, idOf(coordinate), {DType::I32}));
  }
  std::ranges::transform(parts[Lengths].items(), std::back_inserter(op.operands), idOf);
  std::ranges::transform(parts[Strides].items(), std::back_inserter(op.operands), idOf);
  if (mbarrier.present()) {
    addMbarrier(em, op, mbarrier);
    if (op.sharers > 1 || (op.sharers == 1 && call.ev.target.tensorMemory.columns == 0)) {
      call.ev.fail(DiagnosticKind::Value, "TMA needs each thread block's own mbarrier, or with tcgen05 that of a pair");
    }
    op.padsWithNan = parts[Padding].text() == "nan";
  } else {
    checkWritable(em, op.operands[0]);
  }
  if (const std::vector<DType> types = reducibleTypes(op.memory.atomic);
      op.code == Opcode::TmaAtomic && std::ranges::count(types, block.element) == 0) {
    call.ev.fail(DiagnosticKind::Type, concat(call.builtin.name, "() does not apply to ", longName(block.element)));
  }
  op.blocks = launchedBlocks(em) > 1 ? launchedBlocks(em) : 0;
  op.multicasts = op.multicasts && copyBitsOf(em, memory) != 0;
  op.swizzle = descriptor->swizzle;
  op.isFp4Padded = descriptor->isFp4Padded;
  if (op.isFp4Padded && (op.code != Opcode::TmaLoad || !call.ev.target.tma.padsFp4)) {
    call.ev.fail(DiagnosticKind::Unsupported,
                 concat(call.builtin.name, "() of an fp4_padded layout is not supported on ", call.ev.target.name));
  }
  em.emitAll(std::move(op), {});
}

Value load(Call& call) {
  refuseOption(call, call[6], "cache_policy");
  underPredicate(hardwareEmitter(call, call.ev.target.tma.exists), call[4], [&] {
    emitCopy(call, {.code = Opcode::TmaLoad, .multicasts = toFlag(call.ev, call[5])}, call[3], call[2]);
  });
  return Value::none();
}

/// The variant is the AtomicOp, or -1.
Value store(Call& call) {
  hardwareEmitter(call, call.ev.target.tma.exists);
  refuseOption(call, call[3], "cache_policy");
  const int variant = call.builtin.variant;
  emitCopy(call,
           variant < 0 ? tile::Op{.code = Opcode::TmaStore}
                       : tile::Op{.code = Opcode::TmaAtomic, .memory = {static_cast<AtomicOp>(variant)}},
           call[2]);
  return Value::none();
}

/// The variant is the opcode.
Value moveRows(Call& call) {
  const auto code = static_cast<Opcode>(call.builtin.variant);
  const bool loads = code == Opcode::TmaLoad;
  Emitter& em = hardwareEmitter(call, loads ? call.ev.target.tma.gathers : call.ev.target.tma.scatters);
  refuseOption(call, call[loads ? 7 : 4], "cache_policy");
  const ValueId rows = toTile(em, call[1], "x_offsets");
  if (em.rank(rows) != 1 || em.shape(rows)[0] < kFewestRows || !isInteger(em.element(rows)) ||
      bitWidth(em.element(rows)) > 32) {
    call.ev.fail(DiagnosticKind::Type, concat("x_offsets must be a vector of ", kFewestRows,
                                              " or more 32-bit integers, not ", print(em.type(rows))));
  }
  const auto pair = [&](int32_t a, int32_t b) { return listOf(call.ev, {a, b}); };
  const Value inEveryThread = makeLayout(
      call.ev, "SliceLayout",
      {Value::integer(0), makeLayout(call.ev, "BlockedLayout",
                                     {pair(1, 4), pair(call.ev.target.warpSize, 1), pair(1, em.warps), pair(1, 0)})});
  tile::Op op = {.code = code, .multicasts = loads && toFlag(call.ev, call[6])};
  stateLayout(em, op, em.layout(rows).present() ? em.layout(rows) : inEveryThread, em.shape(rows));
  underPredicate(em, loads ? call[5] : Value(),
                 [&] { emitCopy(call, op, call[loads ? 4 : 3], loads ? call[3] : Value(), rows); });
  return Value::none();
}

Value wait(Call& call) {
  const int32_t pending = toCount(call, call[0], "pendings", 0, INT16_MAX);
  hardwareEmitter(call, call.ev.target.tma.exists)
      .emitAll({.code = Opcode::TmaWait, .untilFinished = !toFlag(call.ev, call[1], true), .pending = pending}, {});
  return Value::none();
}

constexpr std::string_view kLoad = "tensor_desc, coord, barrier, result, pred=, multicast=, cache_policy=";
constexpr std::string_view kStore = "tensor_desc, coord, src, cache_policy=";

constexpr py::Builtin kTable[] = {
    {"make_tensor_descriptor", "base, shape, strides, block_shape, layout, padding_option=", makeDescriptor},
    {"async_load", kLoad, load},
    {"async_copy_global_to_shared", kLoad, load},
    {"async_store", kStore, store, -1},
    {"async_copy_shared_to_global", kStore, store, -1},
    {"async_atomic_add", kStore, store, static_cast<int>(AtomicOp::Add)},
    {"async_atomic_min", kStore, store, static_cast<int>(AtomicOp::Min)},
    {"async_atomic_max", kStore, store, static_cast<int>(AtomicOp::Max)},
    {"async_atomic_and", kStore, store, static_cast<int>(AtomicOp::And)},
    {"async_atomic_or", kStore, store, static_cast<int>(AtomicOp::Or)},
    {"async_atomic_xor", kStore, store, static_cast<int>(AtomicOp::Xor)},
    {"store_wait", "pendings, read_only=", wait},
};

constexpr py::Builtin kRows[] = {
    {"async_gather", "tensor_desc, x_offsets, y_offset, barrier, result, pred=, multicast=, cache_policy=", moveRows,
     static_cast<int>(Opcode::TmaLoad)},
    {"async_scatter", "tensor_desc, x_offsets, y_offset, src, cache_policy=", moveRows,
     static_cast<int>(Opcode::TmaStore)},
};

}  // namespace

bool isTmaDescriptor(Value value) { return value.as<TmaDescriptor>() != nullptr; }

Value hostDescriptor(Emitter& em, const py::Values& parts, const Argument& argument) {
  if (argument.roundsToTf32) {
    em.ev.fail(DiagnosticKind::Unsupported, "Tilekern lacks round_f32_to_tf32 in Gluon's descriptors");
  }
  const Value plain = frontend::hostDescriptor(em, parts, argument.blockShape, {.padsWithNan = argument.padsWithNan});
  py::Values steps;
  for (auto first = argument.cgaLayout.begin(); first != argument.cgaLayout.end();) {
    const auto last = first + std::min(std::ssize(argument.blockShape), argument.cgaLayout.end() - first);
    steps.push_back(listOf(em.ev, Integers(first, last)));
    first = last;
  }
  const py::Values fields = {
      Value::integer(argument.swizzle.value_or(0)), Value::integer(py::Integer{8} * byteWidth(argument.type)),
      Value::integer(argument.blockShape.size()),   Value::boolean(false),
      Value::boolean(argument.isFp4Padded),         em.ev.list(steps)};
  return em.ev.make<TmaDescriptor>(em, plain, makeLayout(em.ev, "NVMMASharedLayout", fields));
}

py::BuiltinTable tmaBuiltins() { return kTable; }
py::BuiltinTable tmaRowBuiltins() { return kRows; }

}  // namespace tk::frontend::gluon
