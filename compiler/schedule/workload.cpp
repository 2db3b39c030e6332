#include "compiler/schedule/workload.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "compiler/analysis/memory_effects.h"
#include "compiler/schedule/choose_wgmma.h"
#include "compiler/schedule/dot_instructions.h"
#include "compiler/schedule/live_tiles.h"
#include "compiler/schedule/transport.h"
#include "compiler/transforms/unroll_loops.h"

namespace tk {
namespace {

using namespace tile;
using Kind = Workload::Step::Kind;

constexpr int kSectorBytes = 32;
constexpr int32_t kLongestGroup = 8;
constexpr int64_t kBytesKeptByAccess = 8;
constexpr double kLibrarySlots = 24;
constexpr double kAccessSlots = 2;
constexpr double kLoopSlots = 3;
constexpr int32_t kWaitsOfClusterBarrier = 3;  // It begins with a fence on all memory.

}  // namespace

double slotsOf(const Function& function, const Op& op) {
  const DType type = function.type(op.operands.back()).element;
  const double width = bitWidth(type) == 64 ? 2 : 1;
  switch (op.code == Opcode::Elementwise ? op.scalarOp : ScalarOp::Add) {
    case ScalarOp::Bitcast:
      return 0;
    case ScalarOp::Div:
    case ScalarOp::Rem:
      return width * (isFloat(type) || constantBits(function, op.operands[1]) ? 3 : kLibrarySlots);
    case ScalarOp::Sqrt:
    case ScalarOp::Rsqrt:
    case ScalarOp::Exp:
    case ScalarOp::Exp2:
      return width > 1 ? 2 * kLibrarySlots : 3;
    case ScalarOp::DivExact:
    case ScalarOp::SqrtExact:
      return width * kLibrarySlots / 2;
    default:
      return op.code == Opcode::Extern || isApproximate(op.scalarOp) ? width * kLibrarySlots : width;
  }
}

namespace {

class Measurer {
 public:
  Measurer(const Compilation& compilation, bool byLine)
      : compilation_(compilation),
        byLine_(byLine),
        function_(compilation.function),
        facts_(analyseAlignment(function_)),
        live_(function_) {}

  Workload run() {
    addPhase(function_.body, 1);
    return std::move(workload_);
  }

 private:
  // Where a walk has got to within one phase.
  struct Cursor {
    size_t phase;
    double share = 1;   // Of the phase's runs.
    int32_t floor = 0;  // Loads from here on cannot start before this many waits have passed.
    int32_t written = 0;
  };

  Workload::Phase& phaseAt(const Cursor& at) { return workload_.phases[at.phase]; }

  size_t addPhase(RegionId region, double runs) {
    Cursor at{workload_.phases.size()};
    const LiveTiles::Peak peak = live_.peakIn(region);
    workload_.phases.push_back({.runs = runs, .liveBytes = peak.bytes, .liveValues = peak.values});
    addStep(at, {.loc = function_.loc, .slots = kLoopSlots});
    visitRegion(region, at);
    return at.phase;
  }

  void visitRegion(RegionId region, Cursor& at) {
    for (const OpId id : function_[region].ops) {
      const Op& op = function_[id];
      uint8_t axes = op.code == Opcode::ProgramId ? 1 << op.axis : 0;
      int32_t ready = 0;
      for (const ValueId operand : op.operands) {
        axes |= axes_[operand];
        ready = std::max(ready, arrivals_[operand].phase == at.phase ? arrivals_[operand].waits : 0);
      }
      if (op.code == Opcode::Load) {
        ready = 1 + std::max({ready, at.floor, op.memory.isReadOnly ? 0 : at.written});
      } else if (op.code == Opcode::ClusterReduce || op.code == Opcode::ClusterBarrier) {
        at.floor = ready = kWaitsOfClusterBarrier + std::max(ready, at.floor);
      } else if (writesGlobalMemory(op)) {
        at.written = std::max(at.written, ready);
      } else if (!op.regions.empty() || op.code == Opcode::Dot) {
        at.floor = std::max(at.floor, ready);
      }
      phaseAt(at).waits = std::max(phaseAt(at).waits, ready);
      axes |= visit(op, axes, at);
      workload_.axes |= axes;
      for (const ValueId result : op.results) {
        axes_.at(result) = axes;
        arrivals_.at(result) = {at.phase, ready};
      }
    }
  }

  // Returns further axes along which the results differ.
  uint8_t visit(const Op& op, uint8_t axes, Cursor& at) {
    if (op.code == Opcode::For || op.code == Opcode::While) {
      visitLoop(op, at);
      return workload_.axes;
    }
    if (op.code == Opcode::If) {
      const auto isEmpty = [&](RegionId side) { return function_[side].ops.empty(); };
      const double sides = at.phase == 0 && std::ranges::any_of(op.regions, isEmpty) ? 1 : 2;
      at.share /= sides;
      std::ranges::for_each(op.regions, [&](RegionId side) { visitRegion(side, at); });
      at.share *= sides;
      return workload_.axes;
    }
    if (op.operands.empty()) {
      return 0;
    }
    Workload::Step step{.loc = op.loc, .axes = axes};
    step.elements = static_cast<int32_t>(elementCount(function_.type(op.operands[0]).shape));
    if (accessesGlobalMemory(op)) {
      addStep(at, describeAccess(op, step));
    } else if (op.code == Opcode::Dot) {
      addStep(at, describeDot(op, step, phaseAt(at)));
    } else if (op.code == Opcode::Reduce || op.code == Opcode::Scan || op.code == Opcode::Gather) {
      addStep(at, describeFold(op, step));
    } else if (op.code == Opcode::ClusterReduce) {
      step.kind = Kind::Exchange;
      step.slots = static_cast<double>(op.bits);
      step.bytes = step.slots * static_cast<double>(bytesOf(function_.type(op.results[0])));
      step.readers = op.isForFirst ? 1 / step.slots : 1;
      addStep(at, step);
    } else if (isElementwise(op) && !op.results.empty() && op.code != Opcode::Hint) {
      step.slots = slotsOf(function_, op);
      step.group = groupOf((*facts_)[op.results[0]]);
      addStep(at, step);
    }
    return 0;
  }

  void visitLoop(const Op& loop, Cursor& at) {
    const double runs = phaseAt(at).runs * at.share * (loop.trips > 0 ? loop.trips : kTypicalTrips);
    at.floor = phaseAt(at).waits;
    size_t body = 0;
    for (const RegionId region : loop.regions) {
      const std::vector<ValueId>& arguments = function_[region].arguments;
      std::ranges::for_each(std::span(arguments).last(loop.results.size()),
                            [&](ValueId value) { axes_.at(value) = workload_.axes; });
      body = addPhase(region, runs);
    }
    if (loop.code == Opcode::For) {
      noteEarlyLoads(loop, workload_.phases[body]);
    }
  }

  // Unrolling starts every load early that it can. A pipeline takes those that feed dots.
  void noteEarlyLoads(const Op& loop, Workload::Phase& phase) {
    const std::vector<OpId>& ops = function_[loop.regions[0]].ops;
    phase.stages = loop.stages;
    phase.trips = loop.trips > 0 ? loop.trips : kTypicalTrips;
    phase.mostUnrolling = mostUnrolling(function_, loop);
    const Slice slice = LoopSlicer(function_, *facts_, loop).allLoads();
    const ValueTable<DotInput> inputs =
        phase.hasDots ? findDotInputs(function_, loop.regions[0]) : ValueTable<DotInput>();
    bool leavesAny = false;
    for (size_t position = 0; position < ops.size(); ++position) {
      const Op& op = function_[ops[position]];
      if (op.code != Opcode::Load) {
        continue;
      }
      const bool isCopied = inputs[op.results[0]] != DotInput::No && copyObstacle(function_, *facts_, op).empty();
      const bool isEarly = slice.ops[position] && (isCopied || !phase.hasDots);
      phase.bytesAhead += isEarly ? bytesOf(function_.type(op.results[0])) : 0;
      phase.loadsAhead += isEarly ? 1 : 0;
      leavesAny = leavesAny || !isEarly;
      // Each narrow access keeps its address, and its value until the dot.
      if (!isCopied && inputs[op.results[0]] == DotInput::Direct) {
        const int64_t accesses =
            elementCount(function_.type(op.results[0]).shape) >> accessPattern(function_, *facts_, op).vectorBits;
        phase.liveBytes += accesses * kBytesKeptByAccess;
      }
    }
    phase.waitsAhead = phase.bytesAhead == 0 ? 0 : phase.waits - (leavesAny ? 1 : 0);
  }

  // Index arithmetic is done once for a run of neighbours.
  static int32_t groupOf(const Facts& facts) {
    int64_t group = 1;
    for (const AxisFacts& axis : facts.axes) {
      group = std::max({group, axis.contiguity, axis.constancy});
    }
    return static_cast<int32_t>(std::min<int64_t>(group, kLongestGroup));
  }

  Workload::Step describeAccess(const Op& op, Workload::Step step) const {
    const AccessPattern pattern = accessPattern(function_, *facts_, op);
    step.kind = Kind::Access;
    step.group = 1 << pattern.vectorBits;
    step.slots = kAccessSlots;
    step.stream = streamOf(*facts_, op);
    int64_t distinct = step.elements;
    std::ranges::for_each((*facts_)[pointerOf(op)].axes, [&](const AxisFacts& axis) { distinct /= axis.constancy; });
    step.bytes =
        static_cast<double>(std::max<int64_t>(distinct > 1 ? kSectorBytes : 0, distinct * pattern.elementBytes));
    return step;
  }

  Workload::Step describeFold(const Op& op, Workload::Step step) const {
    step.kind = Kind::Fold;
    step.row = function_.type(op.operands[0]).shape[op.axis];
    step.slots = op.regions.empty() ? 1 : static_cast<double>(function_[op.regions[0]].ops.size());
    step.slots *= op.code == Opcode::Reduce ? 1 : 3;
    step.bytes = static_cast<double>(op.operands.size());
    return step;
  }

  Workload::Step describeDot(const Op& op, Workload::Step step, Workload::Phase& phase) {
    const Type& a = function_.type(op.operands[0]);
    const Type& b = function_.type(op.operands[1]);
    const Type& result = function_.type(op.results[0]);
    step.kind = Kind::Dot;
    step.elements = static_cast<int32_t>(elementCount(result.shape));
    step.dot = DotShape::of(a.shape, b.shape);
    step.bytes = byteWidth(a.element);
    if (hasScales(op) || instructionFor(function_, compilation_.target, op) != nullptr) {
      step.rate = a.element == DType::F64 ? 1.0 / 16 : 2 / step.bytes;
    }
    for (int bits = 0; (compilation_.target.warpSize << bits) <= compilation_.target.maxThreads; ++bits) {
      step.wgmmaWarps |= canRunAsWgmma(function_, compilation_.target, 1 << bits, op, facts_) ? 1 << bits : 0;
    }
    phase.stagedBytes = std::max(phase.stagedBytes, bytesOf(a) + bytesOf(b));
    phase.hasDots = workload_.hasDots = true;
    return step;
  }

  // All arithmetic on like tiles is one step.
  void addStep(const Cursor& at, Workload::Step step) {
    workload_.largestTile = std::max(workload_.largestTile, step.elements);
    step.slots *= at.share;
    step.bytes *= step.kind == Kind::Access ? at.share : 1;
    std::vector<Workload::Step>& steps = phaseAt(at).steps;
    if (step.kind == Kind::Arithmetic) {
      const Loc line = byLine_ ? step.loc : Loc{};
      const auto [like, isNew] =
          arithmetic_.try_emplace({at.phase, step.axes, step.elements, step.group, line.file, line.line}, steps.size());
      if (!isNew) {
        steps[like->second].slots += step.slots;
        return;
      }
    }
    steps.push_back(step);
  }

  struct Arrival {
    size_t phase = SIZE_MAX;
    int32_t waits = 0;
  };

  const Compilation& compilation_;
  bool byLine_;
  const Function& function_;
  std::optional<FactTable> facts_;
  LiveTiles live_;
  ValueTable<uint8_t> axes_;
  ValueTable<Arrival> arrivals_;
  std::map<std::tuple<size_t, uint8_t, int32_t, int32_t, uint32_t, uint32_t>, size_t> arithmetic_;  // Steps' places.
  Workload workload_;
};

}  // namespace

Workload measureWorkload(const Compilation& compilation, bool byLine) { return Measurer(compilation, byLine).run(); }

}  // namespace tk
