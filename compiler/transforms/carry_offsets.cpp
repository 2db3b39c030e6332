// A loop that advances a whole tile by the same amount carries one scalar in its place:
//
//   p = for (p = p0) { ...; yield p + splat(s) }    =>    d = for (d = 0) { p = p0 + splat(d); ...; yield d + s }
//                                                         p = p0 + splat(d)
//
// The tile is then index arithmetic again, which can be recomputed in any layout and some iterations ahead.

#include <algorithm>

#include "compiler/analysis/inductions.h"
#include "compiler/transforms/passes.h"

namespace tk {
namespace {

using namespace tile;

// Makes `value`, which used to be an argument or a result of the loop, the result of `initial + splat(offset)`.
void redefine(Function& function, Inserter inserter, ValueId value, ValueId initial, ValueId offset) {
  const Type type = function.type(value);
  const Opcode code = type.element == DType::Ptr ? Opcode::AddPointer : Opcode::Elementwise;
  inserter.define(value, {.code = code, .operands = {initial, inserter.splat(offset, type.shape)}});
}

void carryOffset(Function& function, OpId loop, size_t position, std::vector<OpId>& before, std::vector<OpId>& after) {
  const RegionId body = function[loop].regions[0];
  const ValueId argument = function[body].arguments[1 + position];
  const std::optional<Induction> induction = findInduction(function, function[loop], 1 + position);
  const auto isEven = [&](const Induction::Step& step) { return isUniform(function, step.amount); };
  if (function.type(argument).isScalar() || !induction || !std::ranges::all_of(induction->steps, isEven)) {
    return;
  }
  const Loc loc = function[loop].loc;
  const DType element = function.type(argument).element;
  const Type offsetType{element == DType::Ptr ? DType::I64 : element};
  if (!isInteger(offsetType.element)) {
    return;
  }
  const ValueId initial = function[loop].operands[3 + position];
  const ValueId result = function[loop].results[position];
  const ValueId zero = Inserter(function, before, loc).constant(offsetType, 0);
  const ValueId offset = function.addValue(offsetType);
  const ValueId finalOffset = function.addValue(offsetType);
  function[offset].name = function[argument].name;
  function[finalOffset].definition = loop;
  function[loop].operands[3 + position] = zero;
  function[loop].results[position] = finalOffset;
  function[body].arguments[1 + position] = offset;

  std::vector<OpId> ops;
  Inserter inBody(function, ops, loc);
  redefine(function, inBody, argument, initial, offset);
  ops.insert(ops.end(), function[body].ops.begin(), function[body].ops.end());
  ValueId next = offset;
  for (const auto [step, subtracts] : induction->steps) {
    const std::optional<Bits> bits = constantBits(function, step);
    const ValueId scalar = bits ? inBody.constant(function.type(step).withShape({}), *bits)
                                : function.definedBy(step, Opcode::Splat)->operands[0];
    next = inBody.binary(subtracts ? ScalarOp::Sub : ScalarOp::Add, next, inBody.convert(scalar, offsetType.element));
  }
  function[body].yields[position] = next;
  function[body].ops = std::move(ops);
  redefine(function, Inserter(function, after, loc), result, initial, finalOffset);
}

}  // namespace

// Inner loops go first: their results become sums, which the outer loop can then follow.
void carryOffsets(Compilation& compilation) {
  Function& function = compilation.function;
  rewrite(function, function.body, [&](OpId id, std::vector<OpId>& ops) {
    std::vector<OpId> after;
    for (size_t i = 0; function[id].code == Opcode::For && i < function[id].results.size(); ++i) {
      carryOffset(function, id, i, ops, after);
    }
    ops.push_back(id);
    ops.insert(ops.end(), after.begin(), after.end());
  });
}

}  // namespace tk
