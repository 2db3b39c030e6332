#include "compiler/execute/interpreter/plan.h"

#include <algorithm>
#include <map>

#include "compiler/execute/cpu_device.h"
#include "compiler/support/limits.h"
#include "compiler/support/text.h"

namespace tk::execute {
namespace {

using tile::Op;
using tile::Opcode;
using tile::OpId;
using tile::RegionId;
using tile::ValueId;

constexpr uint32_t kCombinerLanes = 256;

size_t indexOf(ValueId value) { return static_cast<size_t>(value); }

/// For each result, the last operation of its own region that uses it, however deeply. None if the region yields it.
class LastUsers {
 public:
  explicit LastUsers(const tile::Function& function)
      : function_(function), depths_(function.values.size()), users_(function.values.size(), OpId::None) {
    visit(function.body);
  }

  OpId operator[](ValueId value) const { return users_[indexOf(value)]; }

 private:
  void visit(RegionId id) {
    const size_t depth = path_.size();
    path_.push_back(OpId::None);
    for (const OpId opId : function_[id].ops) {
      const Op& op = function_[opId];
      path_[depth] = opId;
      use(op.operands);
      for (const RegionId region : op.regions) {
        visit(region);
      }
      for (const ValueId result : op.results) {
        depths_[indexOf(result)] = depth;
      }
      use(op.results);
    }
    path_[depth] = OpId::None;
    use(function_[id].yields);
    path_.pop_back();
  }

  void use(const std::vector<ValueId>& values) {
    for (const ValueId value : values) {
      users_[indexOf(value)] = path_[depths_[indexOf(value)]];
    }
  }

  const tile::Function& function_;
  std::vector<OpId> path_;
  std::vector<size_t> depths_;
  std::vector<OpId> users_;
};

class Planner {
 public:
  explicit Planner(const tile::Function& function)
      : function_(function), lastUsers_(function), slots_(function.values.size()) {}

  Plan run() {
    plan_.parameters = place(function_[function_.body].arguments, function_.loc);
    addRegion(function_.body);
    return std::move(plan_);
  }

 private:
  // ---- Storage

  uint32_t countOf(ValueId value) const {
    return static_cast<uint32_t>(std::min(tile::elementCount(function_.type(value).shape), limits::kLiveElements + 1));
  }

  Slot allocate(uint32_t size, Loc loc) {
    std::vector<Slot>& spare = spareBySize_[size];
    if (!spare.empty()) {
      const Slot slot = spare.back();
      spare.pop_back();
      return slot;
    }
    if (int64_t{plan_.elements} + size > limits::kLiveElements) {
      fail(DiagnosticKind::Limit, loc,
           concat("the tiles that are live here have more than ", limits::kLiveElements,
                  " elements, the interpreter's limit"),
           "use smaller blocks");
    }
    return std::exchange(plan_.elements, plan_.elements + size);
  }

  std::vector<Slot> place(const std::vector<ValueId>& values, Loc loc) {
    for (const ValueId value : values) {
      slots_[indexOf(value)] = allocate(countOf(value) * lanes_, loc);
    }
    return slotsOf(values);
  }

  void release(const std::vector<ValueId>& values) {
    for (const ValueId value : values) {
      spareBySize_[countOf(value) * lanes_].push_back(slotOf(value));
    }
  }

  Slot slotOf(ValueId value) const { return slots_[indexOf(value)]; }

  std::vector<Slot> slotsOf(const std::vector<ValueId>& values) const {
    std::vector<Slot> slots(values.size());
    std::transform(values.begin(), values.end(), slots.begin(), [&](ValueId value) { return slotOf(value); });
    return slots;
  }

  // ---- Steps

  uint32_t here() const { return static_cast<uint32_t>(plan_.steps.size()); }

  uint32_t add(Step step) {
    plan_.steps.push_back(std::move(step));
    return here() - 1;
  }

  /// What the region yields is released too, so the caller must read it before anything else is placed.
  void addRegion(RegionId id, const std::vector<ValueId>& destinations = {}, Step::Kind copy = Step::Kind::Copy) {
    std::map<OpId, std::vector<ValueId>> dying;
    for (const OpId opId : function_[id].ops) {
      const Op& op = function_[opId];
      place(op.results, op.loc);
      addOp(op);
      for (const ValueId result : op.results) {
        dying[lastUsers_[result]].push_back(result);
      }
      release(dying.extract(dying.try_emplace(opId).first).mapped());
    }
    assign(destinations, function_[id].yields.data(), copy);
    release(dying[OpId::None]);
  }

  /// As in `a, b = b, a`, every source is read before any destination is written.
  void assign(const std::vector<ValueId>& destinations, const ValueId* values, Step::Kind copy) {
    const std::vector<Slot> targets = slotsOf(destinations);
    std::vector<Slot> sources = slotsOf({values, values + destinations.size()});
    for (size_t i = 0; i < targets.size(); ++i) {
      if (sources[i] != targets[i] && std::find(targets.begin(), targets.end(), sources[i]) != targets.end()) {
        const uint32_t count = countOf(values[i]);
        const Slot saved = allocate(count, function_.loc);
        add({Step::Kind::Copy, nullptr, {std::exchange(sources[i], saved)}, {saved}, count});
      }
    }
    for (size_t i = 0; i < targets.size(); ++i) {
      if (sources[i] != targets[i]) {
        add({copy, nullptr, {sources[i]}, {targets[i]}, countOf(values[i])});
      }
    }
  }

  void addOp(const Op& op) {
    switch (op.code) {
      case Opcode::For:
        return addFor(op);
      case Opcode::While:
      case Opcode::If: {
        auto outside = std::exchange(openLoops_, {});
        op.code == Opcode::While ? addWhile(op) : addIf(op);
        openLoops_ = std::move(outside);
        return;
      }
      case Opcode::Barrier:
      case Opcode::ClusterBarrier:  // A Gluon program runs whole here.
        return;
      default:
        break;
    }
    const std::vector<ValueId>& sized = op.results.empty() ? op.operands : op.results;
    const uint32_t count = sized.empty() ? 1 : countOf(sized[0]);
    add({Step::Kind::Operation, &op, slotsOf(op.operands), slotsOf(op.results), count});
    if (op.code == Opcode::Reduce || op.code == Opcode::Scan) {
      addCombiner(op);
    }
  }

  /// A loop's carried values live in its results from the start.
  void carryInResults(const Op& op) {
    const size_t count = op.results.size();
    assign(op.results, op.operands.data() + (op.operands.size() - count), Step::Kind::Copy);
    for (const RegionId region : op.regions) {
      const std::vector<ValueId>& arguments = function_[region].arguments;
      for (size_t i = 0; i < count; ++i) {
        slots_[indexOf(arguments[arguments.size() - count + i])] = slotOf(op.results[i]);
      }
    }
  }

  /// See Step::repeats. A value that is numbered below a loop's index was made before that loop.
  std::vector<Slot> sureRepeats() const {
    std::vector<Slot> repeats;
    ValueId newestBound{};
    for (size_t inner = openLoops_.size() - 1; inner > 0; --inner) {
      const Op& loop = *openLoops_[inner].first;
      const auto& [outer, tripsLeft] = openLoops_[inner - 1];
      for (const ValueId bound : std::span(loop.operands).first(3)) {
        newestBound =
            function_.definedBy(bound, Opcode::Constant) != nullptr ? newestBound : std::max(newestBound, bound);
      }
      if (newestBound >= function_[outer->regions[0]].arguments[0]) {
        break;
      }
      repeats.push_back(tripsLeft);
    }
    return repeats;
  }

  void addFor(const Op& op) {
    carryInResults(op);
    const std::vector<Slot> counters = {place({function_[op.regions[0]].arguments[0]}, op.loc)[0], allocate(1, op.loc)};
    const uint32_t start = add({Step::Kind::ForStart, &op, slotsOf(op.operands), counters});
    openLoops_.push_back({&op, counters[1]});
    plan_.steps[start].repeats = sureRepeats();
    addRegion(op.regions[0], op.results);
    openLoops_.pop_back();
    add({Step::Kind::ForNext, &op, {slotOf(op.operands[2])}, counters, 1, start + 1});
    plan_.steps[start].target = here();
    plan_.steps[start].leastStepsPerTrip = kStepsPerInstruction;
    for (const OpId id : function_[op.regions[0]].ops) {
      if (const Op& inner = function_[id]; inner.regions.empty() && !inner.results.empty()) {
        plan_.steps[start].leastStepsPerTrip += kStepsPerInstruction + countOf(inner.results[0]);
      }
    }
  }

  void addWhile(const Op& op) {
    carryInResults(op);
    const Slot changes = allocate(1, op.loc);
    const uint32_t start = add({Step::Kind::WhileStart, &op, {}, {changes}});
    addRegion(op.regions[0]);
    const uint32_t exit = add({Step::Kind::JumpUnless, &op, slotsOf(function_[op.regions[0]].yields)});
    addRegion(op.regions[1], op.results, Step::Kind::Carry);
    add({Step::Kind::WhileNext, &op, {changes}, {}, 1, start});
    plan_.steps[exit].target = here();
  }

  void addIf(const Op& op) {
    const uint32_t toElse = add({Step::Kind::JumpUnless, &op, slotsOf(op.operands)});
    addRegion(op.regions[0], op.results);
    const uint32_t toEnd = add({Step::Kind::Jump, &op});
    plan_.steps[toElse].target = here();
    addRegion(op.regions[1], op.results);
    plan_.steps[toEnd].target = here();
  }

  // ---- Combiners

  bool runsInLanes(const tile::Region& region) const {
    return std::all_of(region.ops.begin(), region.ops.end(), [&](OpId id) {
      const Op& op = function_[id];
      const bool byElement = op.code == Opcode::Constant || op.code == Opcode::Elementwise ||
                             op.code == Opcode::AddPointer || op.code == Opcode::Extern || op.code == Opcode::Hint;
      return byElement && function_.type(op.results[0]).isScalar();
    });
  }

  /// What a region without inner regions uses from outside.
  std::vector<ValueId> capturedBy(const tile::Region& region) const {
    std::vector<ValueId> used = region.yields;
    std::vector<ValueId> defined = region.arguments;
    for (const OpId id : region.ops) {
      used.insert(used.end(), function_[id].operands.begin(), function_[id].operands.end());
      defined.push_back(function_[id].results[0]);
    }
    std::vector<ValueId> captured;
    for (const ValueId value : used) {
      if (std::find(defined.begin(), defined.end(), value) == defined.end()) {
        defined.push_back(value);
        captured.push_back(value);
      }
    }
    return captured;
  }

  void addCombiner(const Op& op) {
    const tile::Region& region = function_[op.regions[0]];
    Combiner combiner;
    combiner.lanes = runsInLanes(region) ? kCombinerLanes : 1;
    combiner.begin = here();
    lanes_ = combiner.lanes;
    const std::vector<ValueId> captured = lanes_ > 1 ? capturedBy(region) : std::vector<ValueId>{};
    for (const ValueId value : captured) {
      const Slot outside = slotOf(value);
      combiner.captures.emplace_back(outside, place({value}, op.loc)[0]);
    }
    combiner.arguments = place(region.arguments, op.loc);
    addRegion(op.regions[0]);
    combiner.yields = slotsOf(region.yields);
    combiner.end = here();
    release(region.arguments);
    release(captured);
    for (size_t i = 0; i < captured.size(); ++i) {
      slots_[indexOf(captured[i])] = combiner.captures[i].first;
    }
    lanes_ = 1;
    plan_.steps[combiner.begin - 1].target = static_cast<uint32_t>(plan_.combiners.size());
    plan_.combiners.push_back(std::move(combiner));
  }

  const tile::Function& function_;
  LastUsers lastUsers_;
  std::vector<Slot> slots_;
  std::map<uint32_t, std::vector<Slot>> spareBySize_;
  /// The For loops around this point, out to the nearest condition, with the slots of their trips left.
  std::vector<std::pair<const Op*, Slot>> openLoops_;
  uint32_t lanes_ = 1;
  Plan plan_;
};

}  // namespace

Plan makePlan(const tile::Function& function) { return Planner(function).run(); }

}  // namespace tk::execute
