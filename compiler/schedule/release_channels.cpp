// Gives each stage that the consumers acquire back after its last reader. That is known only once layouts are assigned,
// which places each read next to its user. A dot that can run on into the next iteration does, and its stages are
// released there.

#include <algorithm>

#include "compiler/schedule/pipeline_plan.h"

namespace tk {
namespace {

using namespace tile;

constexpr int32_t kFewestStagesInFlight = 3;

class Releaser {
 public:
  explicit Releaser(Function& function) : function_(function) {}

  void run() {
    rewrite(function_, function_.body, [&](OpId id, std::vector<OpId>& ops) {
      const std::vector<RegionId> regions = function_[id].regions;
      if (function_[id].code == Opcode::For) {
        return releaseInLoop(id, ops);
      }
      for (const RegionId region : regions) {
        releaseIn(region, {});
      }
      ops.push_back(id);
    });
    releaseIn(function_.body, {});
  }

 private:
  // The stage that a dot's operand lies in, if it is read in place.
  ValueId stageViewed(ValueId operand) const {
    const Op* view = function_.definedBy(operand, Opcode::SharedView);
    return view != nullptr ? view->operands[1] : ValueId::None;
  }

  bool reads(OpId id, ValueId stage) const {
    const Op& op = function_[id];
    return (op.code == Opcode::SharedRead && op.operands[1] == stage) ||
           (op.code == Opcode::Dot && (stageViewed(op.operands[0]) == stage || stageViewed(op.operands[1]) == stage)) ||
           std::ranges::any_of(op.regions, [&](RegionId region) {
             return std::ranges::any_of(function_[region].ops, [&](OpId inner) { return reads(inner, stage); });
           });
  }

  void releaseIn(RegionId region, const std::vector<ValueId>& except) {
    for (const OpId id : std::vector<OpId>(function_[region].ops)) {
      const Op acquire = function_[id].code == Opcode::Acquire ? function_[id] : Op{};
      if (acquire.results.empty() || std::ranges::count(except, acquire.results[0]) > 0) {
        continue;
      }
      const ValueId stage = acquire.results[0];
      const OpId release =
          function_.addOp({.code = Opcode::Release, .loc = acquire.loc, .operands = {acquire.operands[0], stage}}, {});
      std::vector<OpId>& ops = function_[region].ops;
      auto after = std::find_if(ops.rbegin(), ops.rend(), [&](OpId op) { return op == id || reads(op, stage); }).base();
      while (after != ops.end() && function_[*after].code == Opcode::DotWait) {
        ++after;
      }
      ops.insert(after, release);
    }
  }

  bool isStreamedIn(RegionId body, ValueId stage) const {
    const Op* acquire = stage != ValueId::None ? function_.definedBy(stage, Opcode::Acquire) : nullptr;
    return acquire != nullptr && std::ranges::count(function_[body].ops, function_[stage].definition) > 0 &&
           function_.definedBy(acquire->operands[0], Opcode::SharedAlloc)->stages >= kFewestStagesInFlight;
  }

  void releaseInLoop(OpId loop, std::vector<OpId>& ops) {
    const RegionId body = function_[loop].regions[0];
    std::vector<ValueId> held;
    int32_t inFlight = 0;
    for (const OpId id : function_[body].ops) {
      Op& dot = function_[id];
      if (dot.dotMode == DotMode::Wgmma && isStreamedIn(body, stageViewed(dot.operands[0])) &&
          isStreamedIn(body, stageViewed(dot.operands[1])) && onlyAccumulates(function_, body, dot)) {
        dot.dotMode = DotMode::WgmmaInFlight;
        ++inFlight;
        for (const ValueId stage : {stageViewed(dot.operands[0]), stageViewed(dot.operands[1])}) {
          held.resize(held.size() + (std::ranges::count(held, stage) == 0 ? 1 : 0), stage);
        }
      }
    }
    releaseIn(body, held);

    const Loc loc = function_[loop].loc;
    std::vector<OpId> following;
    Inserter inside(function_, function_[body].ops, loc);
    Inserter after(function_, following, loc);
    if (inFlight > 0) {
      inside.add({.code = Opcode::DotWait, .pending = inFlight}, {});
      after.add({.code = Opcode::DotWait}, {});
    }
    for (const ValueId stage : held) {
      const ValueId channel = function_.definedBy(stage, Opcode::Acquire)->operands[0];
      const ValueId previous = addCarried(function_, loop, Inserter(function_, ops, loc).int32(-1));
      function_[body].yields.push_back(stage);
      inside.add({.code = Opcode::Release, .operands = {channel, previous}, .mayBeNone = true}, {});
      after.add({.code = Opcode::Release, .operands = {channel, function_[loop].results.back()}, .mayBeNone = true},
                {});
    }
    ops.push_back(loop);
    ops.insert(ops.end(), following.begin(), following.end());
  }

  Function& function_;
};

}  // namespace

void releaseChannels(Compilation& compilation) {
  if (compilation.role.number == 0 && !compilation.channels.empty()) {
    Releaser(compilation.function).run();
  }
}

}  // namespace tk
