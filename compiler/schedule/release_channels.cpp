// Gives each stage that a role acquires for reading back after its last reader. That is known only once layouts are
// assigned, which places each read next to its user. A stage that a late read or a dot in flight needs is released in
// the next iteration.

#include <algorithm>

#include "compiler/transforms/passes.h"

namespace tk {
namespace {

using namespace tile;

class Releaser {
 public:
  explicit Releaser(Compilation& role) : role_(role), function_(role.function) {}

  // `stages` are those that the region is given.
  void releaseIn(RegionId region, std::vector<ValueId> stages) {
    for (const OpId id : std::vector<OpId>(function_[region].ops)) {
      const Op op = function_[id];
      if (op.code == Opcode::Acquire && role_.endsOf(op.operands[0])->reader == role_.role.number) {
        channels_.at(op.results[0]) = op.operands[0];
        stages.push_back(op.results[0]);
      }
      std::vector<ValueId> carried;
      for (size_t i = 0; op.code == Opcode::For && i < op.results.size(); ++i) {
        if (std::erase(stages, op.operands[3 + i]) > 0) {
          carried.push_back(function_[op.regions[0]].arguments[1 + i]);
          channels_.at(carried.back()) = channels_.at(op.results[i]) = ValueId(channels_[op.operands[3 + i]]);
          stages.push_back(op.results[i]);
        }
      }
      std::ranges::for_each(op.regions, [&](RegionId inner) { releaseIn(inner, carried); });
      if (op.code == Opcode::For) {
        releaseBehindDots(region, id);
      }
    }
    for (const ValueId stage : stages) {
      if (std::ranges::count(function_[region].yields, stage) == 0 && !isReadInFlight(region, stage)) {
        releaseAfterReads(region, stage);
      }
    }
  }

 private:
  // The stage that an operand lies in, if it is read in place.
  ValueId stageViewed(ValueId operand) const {
    const Op* view = function_.definedBy(operand, Opcode::SharedView);
    return view != nullptr ? view->operands[1] : ValueId::None;
  }

  bool reads(OpId id, ValueId stage) const {
    const Op& op = function_[id];
    return (op.code == Opcode::SharedRead && op.operands[1] == stage) ||
           std::ranges::any_of(op.operands, [&](ValueId operand) { return stageViewed(operand) == stage; }) ||
           std::ranges::any_of(op.regions, [&](RegionId region) {
             return std::ranges::any_of(function_[region].ops, [&](OpId inner) { return reads(inner, stage); });
           });
  }

  bool isReadInFlight(RegionId region, ValueId stage) const {
    return std::ranges::any_of(function_[region].ops, [&](OpId id) {
      return function_[id].dotMode == DotMode::WgmmaInFlight && reads(id, stage);
    });
  }

  OpId release(ValueId channel, ValueId stage, Loc loc, bool mayBeNone) {
    return function_.addOp({.code = Opcode::Release, .loc = loc, .operands = {channel, stage}, .mayBeNone = mayBeNone},
                           {});
  }

  void releaseAfterReads(RegionId region, ValueId stage) {
    const OpId definition = function_[stage].definition;
    const ValueId channel = channels_[stage];
    const OpId made = release(
        channel, stage, function_[definition != OpId::None ? definition : function_[channel].definition].loc, false);
    std::vector<OpId>& ops = function_[region].ops;
    auto after =
        std::find_if(ops.rbegin(), ops.rend(), [&](OpId op) { return op == definition || reads(op, stage); }).base();
    while (after != ops.end() && function_[*after].code == Opcode::DotWait) {
      ++after;
    }
    ops.insert(after, made);
  }

  // The body ends by waiting for the last iteration's dots, and a wait for all follows the loop.
  void releaseBehindDots(RegionId region, OpId loop) {
    const RegionId body = function_[loop].regions[0];
    const Loc loc = function_[loop].loc;
    std::vector<OpId> before;
    std::vector<OpId> after;
    for (const OpId id : std::vector<OpId>(function_[body].ops)) {
      if (function_[id].code != Opcode::Acquire || !isReadInFlight(body, function_[id].results[0])) {
        continue;
      }
      const ValueId channel = function_[id].operands[0];
      const ValueId previous = addCarried(function_, loop, Inserter(function_, before, loc).int32(-1));
      function_[body].yields.push_back(function_[id].results[0]);
      const OpId inside = release(channel, previous, loc, true);
      function_[body].ops.push_back(inside);
      after.push_back(release(channel, function_[loop].results.back(), loc, true));
    }
    if (!after.empty()) {
      std::vector<OpId>& ops = function_[region].ops;
      const auto from = ops.insert(std::ranges::find(ops, loop), before.begin(), before.end());
      const auto wait = std::find_if(from, ops.end(), [&](OpId id) { return function_[id].code == Opcode::DotWait; });
      ops.insert(wait + 1, after.begin(), after.end());
    }
  }

  const Compilation& role_;
  Function& function_;
  ValueTable<ValueId> channels_{ValueId::None};  // By stage.
};

}  // namespace

void releaseChannels(Compilation& compilation) {
  if (!compilation.channels.empty()) {
    Releaser(compilation).releaseIn(compilation.function.body, {});
  }
}

}  // namespace tk
