#include "compiler/schedule/sum_channels.h"

#include <algorithm>

#include "compiler/ir/editing.h"

namespace tk {
namespace {

using namespace tile;

size_t carriedPosition(const Function& function, OpId loop, OpId dot) {
  const std::vector<ValueId>& yields = function[function[loop].regions[0]].yields;
  return std::ranges::find(yields, function[dot].results[0]) - yields.begin();
}

ValueId viewOfFactor(Function& function, ValueId factor, Inserter& at) {
  const Op* permute = function.definedBy(factor, Opcode::Permute);
  const Op& read = function[function[permute != nullptr ? permute->operands[0] : factor].definition];
  const int32_t fastest = function.definedBy(read.operands[0], Opcode::SharedAlloc)->dims[0];
  return at.make({.code = Opcode::SharedView,
                  .operands = read.operands,
                  .isTransposed = permute != nullptr,
                  .axis = permute != nullptr ? 1 - fastest : fastest},
                 Type(function.type(factor)));
}

void surround(Function& function, OpId loop, const std::vector<OpId>& before, const std::vector<OpId>& after) {
  rewrite(function, function.body, [&](OpId id, std::vector<OpId>& ops) {
    ops.insert(ops.end(), before.begin(), id == loop ? before.end() : before.begin());
    ops.push_back(id);
    ops.insert(ops.end(), after.begin(), id == loop ? after.end() : after.begin());
  });
}

}  // namespace

void fillSums(Function& function, OpId loop, OpId dot, ValueId channel) {
  const Op product = function[dot];
  const RegionId body = function[loop].regions[0];
  std::vector<OpId> before;
  const ValueId stage =
      Inserter(function, before, product.loc).make({.code = Opcode::Acquire, .operands = {channel}}, {});

  std::vector<OpId> inside;
  Inserter at(function, inside, product.loc);
  const ValueId adds = at.binary(ScalarOp::Ne, function[body].arguments[0], function[loop].operands[0]);
  const ValueId a = viewOfFactor(function, product.operands[0], at);
  const ValueId b = viewOfFactor(function, product.operands[1], at);
  const ValueId sums =
      at.make({.code = Opcode::SharedView, .operands = {channel, stage}}, Type(function.type(channel)));
  at.add({.code = Opcode::TensorMma, .operands = {a, b, sums, adds}}, {});
  std::vector<OpId>& ops = function[body].ops;
  ops.insert(std::ranges::find(ops, dot), inside.begin(), inside.end());

  std::vector<OpId> after;
  Inserter(function, after, product.loc).add({.code = Opcode::Release, .operands = {channel, stage}}, {});
  surround(function, loop, before, after);
}

void readSums(Function& function, OpId loop, OpId dot, ValueId channel) {
  const size_t position = carriedPosition(function, loop, dot);
  const Op original = function[loop];
  const ValueId initial = original.operands[boundCount(original) + position];
  const Type type = function.type(channel);
  const ValueId unused = function.addValue(type);
  function[unused].definition = loop;
  function[loop].results[position] = unused;

  std::vector<OpId> after;
  Inserter at(function, after, function[dot].loc);
  const ValueId trips = countTrips(function, original, at);
  const ValueId isEmpty = at.binary(ScalarOp::Eq, trips, at.constant(Type(function.type(trips)), 0));
  const ValueId stage = at.make({.code = Opcode::Acquire, .operands = {channel}}, {});
  const ValueId view = at.make({.code = Opcode::SharedView, .operands = {channel, stage}}, type);
  std::vector<OpId> clearing;
  Inserter clear(function, clearing, function[dot].loc);
  clear.add({.code = Opcode::TensorStore, .operands = {view, clear.constant(type, 0)}}, {});
  at.branch(isEmpty, std::move(clearing), {});
  const ValueId sums = at.make({.code = Opcode::TensorLoad, .operands = {view}}, type);
  const Op sum = {.code = Opcode::Elementwise, .operands = {initial, sums}, .scalarOp = ScalarOp::Add};
  at.define(original.results[position], constantBits(function, initial) == Bits{0} ? copyOf(sums) : sum);
  surround(function, loop, {}, after);
}

}  // namespace tk
