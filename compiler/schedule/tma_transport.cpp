// In a loop of several wgmma dots the warps have no instructions to spare, so the first of them starts TMA copies. A
// tile that turns out not to be a box still goes by cp.async, into the same stage.

#include <algorithm>

#include "compiler/schedule/async_copy_transport.h"
#include "compiler/schedule/loop_schedule.h"
#include "compiler/schedule/tma_loops.h"

namespace tk {
namespace {

using namespace tile;

// For each thread. Below it, a box takes as many instructions as the thread's own copies, unless those have masks.
constexpr int64_t kFewestBoxedBytes = 256;

class TmaTransport : public AsyncCopyTransport {
 public:
  using AsyncCopyTransport::AsyncCopyTransport;

  bool branches() const override { return true; }

  bool accepts(const Transfer& transfer) override {
    if (!AsyncCopyTransport::accepts(transfer) || couldStayInFlight(transfer) || !findBoxes(transfer)) {
      return false;
    }
    std::vector<const Box*> tested(boxes_.size());
    std::ranges::transform(boxes_, tested.begin(), [](const Box& box) { return &box; });
    Inserter before(function_, test_, function_[site_.loop].loc);
    always_ = areAlwaysBoxes(function_, site_.loop, tested, before);
    const auto isMasked = [&](OpId load) { return maskOf(function_[load]) != ValueId::None; };
    return (always_ != ValueId::None && std::ranges::any_of(transfer.loads, isMasked)) ||
           transfer.bytes >= kFewestBoxedBytes * compilation_.counts.threads();
  }

  Op describeBuffer(Op alloc, size_t index) const override {
    alloc.isChannel = true;
    alloc.dims = {fastest_[index]};
    return alloc;
  }

  void open(Inserter& before) override {
    if (always_ != ValueId::None) {
      Substitution values;
      std::ranges::for_each(test_, [&](OpId id) { before.clone(id, values); });
      always_ = values(always_);
      notAlways_ = before.binary(ScalarOp::Xor, always_, before.constant({DType::I1}, 1));
    }
  }

  void await(Inserter& at, int32_t pending) override {
    Op wait{.code = Opcode::CopyWait, .forAllWarps = true, .pending = pending};
    wait.operands.resize(always_ == ValueId::None ? 0 : 1, notAlways_);
    at.add(std::move(wait), {});
  }

  void acquire(Inserter& at, std::span<const ValueId> buffers) override {
    std::ranges::for_each(buffers,
                          [&](ValueId buffer) { at.make({.code = Opcode::Acquire, .operands = {buffer}}, {}); });
  }

 private:
  // That is worth more, and a branch would prevent it.
  bool couldStayInFlight(const Transfer& transfer) const {
    const auto isCopied = [&](OpId load) { return std::ranges::count(transfer.loads, load) > 0; };
    return std::ranges::any_of(function_[function_[site_.loop].regions[0]].ops,
                               [&](OpId id) { return canStayInFlight(function_, site_, function_[id], isCopied); });
  }

  bool findBoxes(const Transfer& transfer) {
    for (const OpId load : transfer.loads) {
      fastest_.push_back(accessPattern(function_, site_.facts, function_[load]).fastest);
      std::optional<Box> box = findBox(function_, site_.facts, load, fastest_.back());
      if (!box || site_.kernelEffects.mayWrite(pointerOf(function_[load]))) {
        return false;
      }
      boxes_.push_back(std::move(*box));
    }
    return !boxes_.empty();
  }

  void addCopies(Inserter& at, const std::vector<Op>& copies, RunAhead::Iteration& iteration) override {
    if (always_ == ValueId::None) {
      return startBoxes(at, copies, iteration, false);
    }
    std::array<std::vector<OpId>, 2> sides;
    for (const bool isKnown : {true, false}) {
      Inserter side(function_, sides[isKnown ? 0 : 1], function_[site_.loop].loc);
      startBoxes(side, copies, iteration, isKnown);
    }
    function_[at.branch(always_, std::move(sides[0]), std::move(sides[1]))].elseIsRare = true;
  }

  // Past the end of the loop nothing starts, since nothing would wait for it.
  void startBoxes(Inserter& at, const std::vector<Op>& copies, RunAhead::Iteration& iteration, bool isKnown) {
    std::vector<OpId> inRange;
    for (size_t i = 0; i < copies.size(); ++i) {
      const Op& copy = copies[i];
      const std::vector<ValueId> place = {copy.operands[0], copy.operands[1]};
      Box box = boxes_[i];
      std::vector<OpId> byThreads;
      if (isKnown) {
        box.holds = at.constant({DType::I1}, 1);
      } else {
        Inserter instead(function_, byThreads, copy.loc);
        instead.add(copy, {});
        instead.add({.code = Opcode::Release, .operands = place}, {});
      }
      copyBoxOrElse(compilation_, box, iteration.values,
                    {.code = Opcode::TmaBoxLoad, .loc = copy.loc, .operands = place}, std::move(byThreads), inRange);
    }
    at.branch(iteration.inRange, std::move(inRange), {});
  }

  std::vector<Box> boxes_;
  std::vector<int> fastest_;
  std::vector<OpId> test_;          // They compute the next.
  ValueId always_ = ValueId::None;  // Whether every tile is a box, if that can be told before the loop.
  ValueId notAlways_ = ValueId::None;
};

}  // namespace

// The loop must run only once, so that its mbarriers start afresh.
std::unique_ptr<Transport> offerTma(Compilation& compilation, const LoopSite& site) {
  const Function& function = compilation.function;
  const auto dots = std::ranges::count(function[function[site.loop].regions[0]].ops, DotMode::Wgmma,
                                       [&](OpId id) { return function[id].dotMode; });
  return compilation.mayUseTensorMaps && site.runsOnce && dots > 1 && !ordersMemory(function)
             ? std::make_unique<TmaTransport>(compilation, site)
             : nullptr;
}

}  // namespace tk
