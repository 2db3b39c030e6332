#include "compiler/schedule/tma_loops.h"

#include <algorithm>
#include <array>
#include <utility>

#include "compiler/schedule/every_iteration.h"
#include "compiler/schedule/run_ahead.h"

namespace tk {
namespace {

using namespace tile;

bool choosesBox(const Op& op) { return op.code == Opcode::If && op.elseIsRare; }

// Whether every load of the loop is a box in its first iteration. None if that takes more than arithmetic to tell.
ValueId startsWithBoxes(Function& function, OpId loop, Inserter& at) {
  const Region body = function[function[loop].regions[0]];
  if (std::ranges::none_of(body.ops, [&](OpId id) { return choosesBox(function[id]); })) {
    return ValueId::None;
  }
  Substitution values = firstIteration(function, loop);
  ValueTable<uint8_t> unknown;
  ValueId all = ValueId::None;
  for (const OpId id : body.ops) {
    const Op op = function[id];
    const bool isKnown = std::ranges::none_of(op.operands, [&](ValueId value) { return unknown[value] != 0; });
    if (isKnown && choosesBox(op)) {
      all = at.narrowMask(all, values(op.operands[0]));
    } else if (isKnown && isPure(op)) {
      at.clone(id, values);
    } else {
      std::ranges::for_each(op.results, [&](ValueId value) { unknown.at(value) = 1; });
    }
  }
  return all;
}

// Turns a loop into an If, with the loop on its first side and a copy on its second.
std::array<RegionId, 2> chooseBetweenCopies(Function& function, OpId loop, ValueId condition) {
  const std::array sides = {function.addRegion(), function.addRegion()};
  std::vector<OpId> copies;
  Inserter at(function, copies, function[loop].loc);
  Op original = function[loop];
  std::vector<Type> types;
  for (const ValueId result : std::exchange(original.results, {})) {
    types.push_back(function.type(result));
  }
  at.add(std::move(original), types);
  Substitution values;
  at.clone(loop, values);
  for (size_t side = 0; side < sides.size(); ++side) {
    function[sides[side]] = {.ops = {copies[side]}, .yields = function[copies[side]].results};
  }
  function[loop] = {.code = Opcode::If,
                    .loc = function[loop].loc,
                    .operands = {condition},
                    .results = function[loop].results,
                    .regions = {sides[0], sides[1]}};
  return sides;
}

// Replaces the choices of a box that `applies` to with one of their sides.
void alwaysTake(Function& function, RegionId region, size_t side, const std::function<bool(const Op&)>& applies) {
  rewrite(function, region, [&](OpId id, std::vector<OpId>& kept) {
    const Op& op = function[id];
    const std::vector<OpId> taken = choosesBox(op) && applies(op) ? function[op.regions[side]].ops : std::vector{id};
    kept.insert(kept.end(), taken.begin(), taken.end());
  });
}

// A loop keeps no addresses for the threads' own copies, which it seldom makes. But a tile at an edge makes them in
// every iteration, and so takes a second form of the loop, without boxes.
void addEdgeLoops(Function& function) {
  rewrite(function, function.body, [&](OpId id, std::vector<OpId>& ops) {
    Inserter at(function, ops, function[id].loc);
    const auto branches = [&](OpId inner) { return !function[inner].regions.empty() && !choosesBox(function[inner]); };
    const bool isFlat =
        function[id].code == Opcode::For && std::ranges::none_of(function[function[id].regions[0]].ops, branches);
    const ValueId whole = isFlat ? startsWithBoxes(function, id, at) : ValueId::None;
    if (whole != ValueId::None) {
      alwaysTake(function, chooseBetweenCopies(function, id, whole)[1], 1, [](const Op&) { return true; });
    }
    ops.push_back(id);
  });
}

// A loop that is known to copy only boxes tests nothing.
void addBoxLoops(Function& function, const ChannelPlan& plan, int32_t role) {
  rewrite(function, function.body, [&](OpId id, std::vector<OpId>& ops) {
    const auto transfer = std::ranges::find_if(plan.transfers, [&](const ChannelPlan::Transfer& candidate) {
      return candidate.loop == id && candidate.mayNotBeBox != ValueId::None &&
             plan.buffers[candidate.buffer].filler == role;
    });
    if (transfer != plan.transfers.end()) {
      const std::array<RegionId, 2> sides = chooseBetweenCopies(function, id, transfer->mayNotBeBox);
      alwaysTake(function, sides[1], 0, [&](const Op& op) {
        const Op* select = function.definedBy(op.operands[0], Opcode::Elementwise);
        return select != nullptr && select->operands[0] == transfer->mayNotBeBox;
      });
    }
    ops.push_back(id);
  });
}

}  // namespace

ValueId areAlwaysBoxes(Function& function, OpId loop, std::span<const Box* const> boxes, Inserter& before) {
  std::vector<OpId> more;
  std::vector<ValueId> conditions;
  for (const Box* box : boxes) {
    more.insert(more.end(), box->ops.begin(), box->ops.end());
    conditions.push_back(box->holds);
  }
  return boxes.empty() ? ValueId::None : holdsInEveryIteration(function, loop, more, conditions, before);
}

void decideBoxesEarly(Function& function, ChannelPlan& plan) {
  rewrite(function, function.body, [&](OpId id, std::vector<OpId>& ops) {
    std::vector<ChannelPlan::Transfer*> own;
    std::vector<const Box*> boxes;
    for (ChannelPlan::Transfer& transfer : plan.transfers) {
      if (transfer.loop == id && transfer.box &&
          plan.buffers[transfer.buffer].kind == ChannelPlan::Buffer::Kind::Stream && function[id].code == Opcode::For &&
          std::ranges::count(function[function[id].regions[0]].ops, transfer.access) > 0) {
        own.push_back(&transfer);
        boxes.push_back(&*transfer.box);
      }
    }
    Inserter before(function, ops, function[id].loc);
    const ValueId always = areAlwaysBoxes(function, id, boxes, before);
    if (always != ValueId::None) {
      const ValueId yes = before.constant({DType::I1}, 1);
      const ValueId notAlways = before.binary(ScalarOp::Xor, always, yes);
      for (ChannelPlan::Transfer* transfer : own) {
        transfer->mayNotBeBox = notAlways;
        transfer->box->holds =
            Inserter(function, transfer->box->ops, function[id].loc).select(notAlways, transfer->box->holds, yes);
      }
    }
    ops.push_back(id);
  });
}

void addLoopForms(Function& function, const ChannelPlan& plan, int32_t role) {
  addBoxLoops(function, plan, role);
  addEdgeLoops(function);
}

}  // namespace tk
