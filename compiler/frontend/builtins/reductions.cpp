// Reductions and scans.
#include <algorithm>
#include <functional>
#include <set>

#include "compiler/frontend/builtins/arguments.h"
#include "compiler/frontend/kernel/versions.h"
#include "compiler/frontend/python/swapped.h"
#include "compiler/ir/tile_print.h"
#include "compiler/support/text.h"

namespace tk::frontend {
namespace {

using py::Call;
using py::Value;

/// Emits the combination of (left..., right...).
using Combiner = std::function<ValueIds(const ValueIds&)>;

Combiner combinerOf(Emitter& em, ScalarOp op) {
  return [&em, op](const ValueIds& pair) { return ValueIds{combine(em, op, pair[0], pair[1])}; };
}

ValueIds emitCombination(Emitter& em, tile::Op op, const Combiner& combiner) {
  const RegionId region = em.function.addRegion();
  std::vector<Type> results;
  for (size_t i = 0; i < 2 * op.operands.size(); ++i) {
    em.function.addArgument(region, em.type(op.operands[i % op.operands.size()]).withShape({}));
  }
  for (const ValueId operand : op.operands) {
    Shape& shape = results.emplace_back(em.type(operand)).shape;
    if (op.code == Opcode::Reduce) {
      shape.erase(shape.begin() + op.axis);
    }
  }
  {
    const RegionGuard guard(em, region);
    const py::Swapped<bool> combining(em.inCombiner, true);
    ValueIds yields = combiner(ValueIds(em.function[region].arguments));
    em.function[region].yields = std::move(yields);
  }
  op.regions = {region};
  return em.emitAll(std::move(op), results);
}

/// Without an axis, reduces them all, from the last.
ValueIds reduce(Emitter& em, ValueIds tiles, Value axis, Value keepDims, const Combiner& combiner) {
  Shape kept = em.shape(tiles[0]);
  const int first = axis.given() ? toAxis(em.ev, axis, em.rank(tiles[0])) : 0;
  for (int at = axis.given() ? first : em.rank(tiles[0]) - 1; at >= first; --at) {
    tiles = emitCombination(em, {.code = Opcode::Reduce, .operands = tiles, .axis = at}, combiner);
    kept[at] = 1;
  }
  for (ValueId& tile : tiles) {
    tile = toFlag(em.ev, keepDims) ? em.reshape(tile, kept) : tile;
  }
  return tiles;
}

ValueIds scan(Emitter& em, const ValueIds& tiles, Value axis, Value reverse, const Combiner& combiner) {
  const int along = toAxis(em.ev, axis.present() ? axis : Value::integer(0), em.rank(tiles[0]));
  return emitCombination(
      em, {.code = Opcode::Scan, .operands = tiles, .isReversed = toFlag(em.ev, reverse), .axis = along}, combiner);
}

// ---- With the program's own combiner

/// A combiner may make a tile only to ask for its type, as PyTorch's do.
void dropUnusedValues(Emitter& em, RegionId region, std::set<ValueId>& used) {
  used.insert(em.function[region].yields.begin(), em.function[region].yields.end());
  std::vector<tile::OpId> kept;
  const std::vector<tile::OpId>& ops = em.function[region].ops;
  for (auto id = ops.rbegin(); id != ops.rend(); ++id) {
    const tile::Op& op = em.function[*id];
    const auto isUsed = [&](ValueId value) { return used.contains(value); };
    if (op.code > Opcode::Extern || std::any_of(op.results.begin(), op.results.end(), isUsed)) {
      kept.push_back(*id);
      used.insert(op.operands.begin(), op.operands.end());
      std::for_each(op.regions.begin(), op.regions.end(), [&](RegionId inner) { dropUnusedValues(em, inner, used); });
    }
  }
  em.function[region].ops.assign(kept.rbegin(), kept.rend());
}

void checkScalarCode(Emitter& em, RegionId region) {
  for (const tile::OpId id : em.function[region].ops) {
    const tile::Op& op = em.function[id];
    const auto isTile = [&](ValueId value) { return em.rank(value) != 0; };
    const bool hasEffect = (op.code >= Opcode::Load && op.code <= Opcode::Atomic) || op.code == Opcode::Barrier ||
                           op.code == Opcode::ClusterBarrier;
    if (hasEffect || std::any_of(op.operands.begin(), op.operands.end(), isTile) ||
        std::any_of(op.results.begin(), op.results.end(), isTile)) {
      em.ev.loc = op.loc;
      em.ev.fail(DiagnosticKind::Unsupported,
                 "a function of single elements may only compute with scalars: it cannot use tiles or memory");
    }
    for (const RegionId inner : op.regions) {
      checkScalarCode(em, inner);
    }
  }
}

ValueIds callCombiner(Emitter& em, Value function, const ValueIds& arguments) {
  const py::Values results = itemsOf(py::call(em.ev, function, {wrapAll(em, arguments).items()}));
  if (results.size() != arguments.size() / 2) {
    em.ev.fail(DiagnosticKind::Type,
               concat("the combine_fn must return ", arguments.size() / 2, " values, but it returns ", results.size()));
  }
  ValueIds yields;
  for (const Value result : results) {
    yields.push_back(cast(em, toScalar(em, result, "what the combine_fn returns"), em.type(arguments[yields.size()])));
  }
  std::set<ValueId> used(yields.begin(), yields.end());
  dropUnusedValues(em, em.region, used);
  checkScalarCode(em, em.region);
  return yields;
}

/// The variant is the opcode.
Value generic(Call& call) {
  Emitter& em = emitterOf(call);
  ValueIds tiles;
  for (const Value input : itemsOf(call[0])) {
    tiles.push_back(toTile(em, input, "the input"));
  }
  if (tiles.empty()) {
    call.ev.fail(DiagnosticKind::Value, concat(call.builtin.name, "() needs at least one tile"));
  }
  broadcastAll(em, tiles);
  const Combiner combiner = [&](const ValueIds& arguments) { return callCombiner(em, call[2], arguments); };
  const bool reduces = static_cast<Opcode>(call.builtin.variant) == Opcode::Reduce;
  tiles = reduces ? reduce(em, tiles, call[1], call[3], combiner) : scan(em, tiles, call[1], call[3], combiner);
  return call[0].isSequence() ? wrapAll(em, tiles) : em.wrap(tiles[0]);
}

/// Traces `function` on the left side's inputs, each given `pack` times, and keeps the first of each `pack` results.
ValueIds callOnElements(Emitter& em, Value function, const ValueIds& elements, size_t pack, bool& givesTuple) {
  py::Values arguments;
  for (const ValueId element : elements) {
    arguments.insert(arguments.end(), pack, em.wrap(element));
  }
  const Value returned = py::call(em.ev, function, {arguments});
  const py::Values all = itemsOf(returned);
  if (all.empty() || all.size() % pack != 0) {
    em.ev.fail(DiagnosticKind::Type,
               concat("the function must return a multiple of ", pack, " values, not ", all.size()));
  }
  ValueIds results;
  for (size_t i = 0; i < all.size(); i += pack) {
    results.push_back(toScalar(em, all[i], "what the function returns"));
  }
  checkScalarCode(em, em.region);
  givesTuple = returned.isSequence();
  return results;
}

/// A reduction over two copies of each element, whose combiner passes the inputs on and computes the results.
Value mapElementwise(Call& call) {
  Emitter& em = emitterOf(call);
  const int64_t pack = call[1].given() ? py::toInt(call.ev, call[1], "pack") : 1;
  if (call.rest.empty() || pack < 1 || pack > 256) {
    call.ev.fail(DiagnosticKind::Value, "map_elementwise() needs at least one tile, and a pack from 1 to 256");
  }
  ValueIds tiles;
  for (const Value input : call.rest) {
    tiles.push_back(toTile(em, input, "the input"));
  }
  broadcastAll(em, tiles);
  const Shape shape = em.shape(tiles[0]);
  const Value layout = em.layout(tiles[0]);
  const RegionId region = em.function.addRegion();
  ValueIds yields;
  for (const ValueId tile : tiles) {
    yields.push_back(em.function.addArgument(region, em.type(tile).withShape({})));
  }
  bool givesTuple = false;
  const ValueIds results = [&] {
    const RegionGuard guard(em, region);
    const py::Swapped<bool> combining(em.inCombiner, true);
    return callOnElements(em, call[0], yields, pack, givesTuple);
  }();
  for (const ValueId result : results) {
    em.function.addArgument(region, em.type(result));
    tiles.push_back(em.constant(em.type(result).withShape(shape), 0));
    yields.push_back(result);
  }
  std::vector<Type> types;
  for (ValueId& tile : tiles) {
    Type paired = types.emplace_back(em.type(tile));
    em.function.addArgument(region, paired.withShape({}));
    paired.shape.push_back(2);
    tile = em.emit({.code = Opcode::Join, .operands = {tile, tile}}, paired);
  }
  em.function[region].yields = yields;
  ValueIds mapped = em.emitAll(
      {.code = Opcode::Reduce, .operands = tiles, .regions = {region}, .axis = static_cast<int32_t>(shape.size())},
      types);
  mapped.erase(mapped.begin(), mapped.begin() + static_cast<std::ptrdiff_t>(call.rest.size()));
  for (size_t i = 0; layout.present() && i < mapped.size(); ++i) {
    em.setLayout(mapped[i], layout);  // Gluon's, which the reduction would spell as a slice.
  }
  return givesTuple ? wrapAll(em, mapped) : em.wrap(mapped[0]);
}

// ---- With a fixed one. A row's variant is its ScalarOp.

ScalarOp operation(const Call& call) { return static_cast<ScalarOp>(call.builtin.variant); }

/// Integers add up in at least 32 bits, and floats in their own type.
ValueId summand(Emitter& em, ValueId input, Value dtype) {
  if (dtype.given()) {
    return cast(em, input, toType(em.ev, dtype));
  }
  const DType type = em.element(input);
  return isInteger(type) && bitWidth(type) < 32 ? cast(em, input, {withSign(DType::I32, isSigned(type))}) : input;
}

ValueId withoutBfloat(Call& call) {
  Emitter& em = emitterOf(call);
  const ValueId input = toNumbers(em, call[0], call);
  return em.element(input) == DType::BF16 ? cast(em, input, {DType::F32}) : input;
}

/// Undoes `withoutBfloat` where the language's version keeps the type. A scan then rounds once, and not at each step.
ValueId withBfloat(Call& call, ValueId result) {
  Emitter& em = emitterOf(call);
  const bool keeps = has(call.ev, kKeepsBfloat) && em.element(toTile(em, call[0])) == DType::BF16;
  return keeps ? cast(em, result, {DType::BF16}) : result;
}

Value sum(Call& call) {
  Emitter& em = emitterOf(call);
  const ValueId input = summand(em, toNumbers(em, call[0], call), call[3]);
  return em.wrap(reduce(em, {input}, call[1], call[2], combinerOf(em, ScalarOp::Add))[0]);
}

Value bitwise(Call& call) {
  Emitter& em = emitterOf(call);
  const ValueId input = toNumbers(em, call[0], call);
  if (isFloat(em.element(input))) {
    call.ev.fail(DiagnosticKind::Type, concat(call.builtin.name, "() needs integers, not ", print(em.type(input))));
  }
  return em.wrap(reduce(em, {input}, call[1], call[2], combinerOf(em, operation(call)))[0]);
}

ValueId widened(Emitter& em, ValueId input) {
  const DType type = em.element(input);
  return bitWidth(type) < 32 ? cast(em, input, {isFloat(type) ? DType::F32 : DType::I32}) : input;
}

/// The extreme values and their indices, by two plain reductions, which cost less than one of pairs. Ties go to the
/// lowest index, and as in `tl.max` a NaN loses.
ValueIds findExtreme(Call& call, Value keepDims) {
  Emitter& em = emitterOf(call);
  ValueId input = withoutBfloat(call);
  const size_t rank = em.shape(input).size();
  if (!call[1].given()) {
    input = em.reshape(input, {static_cast<int32_t>(tile::elementCount(em.shape(input)))});
  }
  const Value along = call[1].given() ? call[1] : Value::integer(0);
  const int axis = toAxis(call.ev, along, em.rank(input));
  const Shape shape = em.shape(input);
  const DType element = em.element(input);
  input = widened(em, input);
  const Value keeps = Value::boolean(true);
  const ValueId best = reduce(em, {input}, along, keeps, combinerOf(em, operation(call)))[0];
  const ValueId hits = combine(em, ScalarOp::Eq, input, em.broadcast(best, shape));
  // Where all are NaN, the mask makes this 0.
  const ValueId none = em.constant({DType::I32, shape}, Bits{1} << 30);
  const ValueId places =
      em.elementwise(ScalarOp::Select, {hits, em.spread(em.arange(0, shape[axis]), axis, shape), none});
  const ValueId first = reduce(em, {places}, along, keepDims, combinerOf(em, ScalarOp::Min))[0];
  ValueIds found = {cast(em, em.reshape(best, Shape(em.shape(first))), {element}),
                    em.elementwise(ScalarOp::And, {first, em.constant(Type(em.type(first)), (Bits{1} << 30) - 1)})};
  for (ValueId& part : found) {
    part = !call[1].given() && toFlag(call.ev, keepDims) ? em.reshape(part, Shape(rank, 1)) : part;
  }
  return found;
}

/// Without indices, a narrow type gives fp32 or i32.
Value extreme(Call& call) {
  Emitter& em = emitterOf(call);
  if (toFlag(call.ev, call[2])) {
    const ValueIds found = findExtreme(call, call[4]);
    return wrapAll(em, {withBfloat(call, found[0]), found[1]});
  }
  const ValueId input = widened(em, toNumbers(em, call[0], call));
  return em.wrap(reduce(em, {input}, call[1], call[4], combinerOf(em, operation(call)))[0]);
}

Value indexOfExtreme(Call& call) { return emitterOf(call).wrap(findExtreme(call, call[3])[1]); }

Value cumulative(Call& call) {
  Emitter& em = emitterOf(call);
  const bool widens = operation(call) == ScalarOp::Add || has(call.ev, kWideProducts) || call[3].given();
  const ValueId input = widens ? summand(em, withoutBfloat(call), call[3]) : withoutBfloat(call);
  const ValueId result = scan(em, {input}, call[1], call[2], combinerOf(em, operation(call)))[0];
  return em.wrap(call[3].given() ? result : withBfloat(call, result));
}

constexpr int of(ScalarOp op) { return static_cast<int>(op); }
constexpr std::string_view kExtremeParameters =
    "input, axis=, return_indices=, return_indices_tie_break_left=, keep_dims=";

constexpr py::Builtin kTable[] = {
    {"sum", "input, axis=, keep_dims=, dtype=", sum, of(ScalarOp::Add)},
    {"max", kExtremeParameters, extreme, of(ScalarOp::Max)},
    {"min", kExtremeParameters, extreme, of(ScalarOp::Min)},
    {"argmax", "input, axis, tie_break_left=, keep_dims=", indexOfExtreme, of(ScalarOp::Max)},
    {"argmin", "input, axis, tie_break_left=, keep_dims=", indexOfExtreme, of(ScalarOp::Min)},
    {"xor_sum", "input, axis=, keep_dims=", bitwise, of(ScalarOp::Xor)},
    {"reduce_or", "input, axis, keep_dims=", bitwise, of(ScalarOp::Or)},
    {"cumsum", "input, axis=, reverse=, dtype=", cumulative, of(ScalarOp::Add)},
    {"cumprod", "input, axis=, reverse=, dtype=", cumulative, of(ScalarOp::Mul)},
    {"reduce", "input, axis, combine_fn, keep_dims=", generic, static_cast<int>(Opcode::Reduce)},
    {"associative_scan", "input, axis, combine_fn, reverse=", generic, static_cast<int>(Opcode::Scan)},
    {"map_elementwise", "scalar_fn, *args, pack=", mapElementwise},
};

}  // namespace

py::BuiltinTable reductionBuiltins() { return kTable; }

}  // namespace tk::frontend
