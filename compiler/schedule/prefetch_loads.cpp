// Starts the loads that stay in a loop one iteration early, and carries their tiles in registers:
//
//   for i:                             page = load(table)
//     page = load(table + i)    =>     for i:
//     copy k(page)                       next = load(table + i + 1)
//                                        copy k(page); page = next
//
// It follows the assignment of layouts, which say how many registers that takes. A load whose address needs another
// moves in a first round, and that other one iteration further in a second.

#include <algorithm>
#include <bit>
#include <map>

#include "compiler/schedule/run_ahead.h"
#include "compiler/schedule/workload.h"

namespace tk {
namespace {

using namespace tile;

constexpr int kRounds = 2;
constexpr int64_t kLineBytes = 128;
constexpr size_t kMostRegistersBesideDots = 8;
constexpr size_t kMostRegisters = 96;

class Prefetcher {
 public:
  Prefetcher(Compilation& compilation, OpId loop, bool isCrowded)
      : function_(compilation.function),
        placement_(compilation.placement),
        loop_(loop),
        body_(function_[loop].regions[0]),
        isCrowded_(isCrowded) {}

  // Returns how many of the registers the loads take. `facts` is filled in when it is first needed.
  size_t choose(size_t registers, std::optional<FactTable>& facts) {
    const Region& body = function_[body_];
    const ValueTable<int> uses = countUses(function_, body_);
    std::optional<LoopSlicer> slicer;
    size_t taken = 0;
    for (size_t position = 0; position < body.ops.size(); ++position) {
      const Op& load = function_[body.ops[position]];
      if (load.code != Opcode::Load || !isWorthIt(load.results[0]) ||
          taken + registersOf(load.results[0]) > registers ||
          uses[load.results[0]] == std::ranges::count(body.yields, load.results[0])) {
        continue;
      }
      if (!slicer) {
        slicer.emplace(function_, facts ? *facts : facts.emplace(analyseAlignment(function_)), function_[loop_]);
        slice_ = slicer->empty();
      }
      Slice slice = slice_;
      slice.ops[position] = true;
      if (slicer->mayRunEarly(load) && slicer->extend(slice, load) && isCheap(slice)) {
        slice_ = std::move(slice);
        loads_.push_back(body.ops[position]);
        taken += registersOf(load.results[0]);
      }
    }
    return taken;
  }

  // Appends the first iteration's loads to `before`.
  void run(std::vector<OpId>& before) {
    const Loc loc = function_[loop_].loc;
    const std::vector<OpId> original = function_[body_].ops;
    RunAhead ahead(function_, loop_, slice_);
    Inserter outside(function_, before, loc);
    RunAhead::State state = ahead.first(outside);
    const std::vector<ValueId> first = fetch(outside, ahead, state, original);
    for (ValueId& value : state) {
      value = addCarried(function_, loop_, value);
    }
    std::vector<OpId> ops;
    Inserter inside(function_, ops, loc);
    const std::vector<ValueId> next = fetch(inside, ahead, state, original);
    std::ranges::copy(state, std::back_inserter(function_[body_].yields));
    for (size_t i = 0; i < loads_.size(); ++i) {
      const ValueId loaded = function_[loads_[i]].results[0];
      addCarried(function_, loop_, first[i]);
      function_[body_].arguments.back() = loaded;
      function_[loaded].definition = OpId::None;
      function_[body_].yields.push_back(next[i]);
      placeLike(function_[loop_].results.back(), loaded);
    }
    std::ranges::copy_if(original, std::back_inserter(ops),
                         [&](OpId id) { return std::ranges::count(loads_, id) == 0; });
    function_[body_].ops = std::move(ops);
  }

 private:
  // As a loop carries it, with only 16-bit floats in pairs.
  size_t registersOf(ValueId value) const {
    const DType type = function_.type(value).element;
    const Layout& layout = placement_.layouts[value];
    const size_t count = layout.registerCount() >> std::popcount(layout.registerOf(placement_.repeats[value]));
    return bitWidth(type) == 64 ? 2 * count : isFloat(type) && bitWidth(type) == 16 ? (count + 1) / 2 : count;
  }

  // Where blocks with dots compete for registers, only a lone scale is, or indices that fill a cache line. Fewer
  // indices are mostly found in the line that the last iteration brought.
  bool isWorthIt(ValueId loaded) const {
    const Type& type = function_.type(loaded);
    return !isCrowded_ ||
           (isFloat(type.element)
                ? type.isScalar()
                : type.rank() == 1 && bytesOf(type) >> std::popcount(placement_.repeats[loaded]) >= kLineBytes);
  }

  // Whether running it twice costs only arithmetic.
  bool isCheap(const Slice& slice) const {
    const Region& body = function_[body_];
    for (size_t i = 0; i < body.ops.size(); ++i) {
      if (slice.ops[i] && function_[body.ops[i]].code == Opcode::ConvertLayout) {
        return false;
      }
    }
    for (size_t i = 0; i < body.yields.size(); ++i) {
      if (slice.carried[i] && !function_.type(body.yields[i]).isScalar()) {
        return false;
      }
    }
    return true;
  }

  void placeLike(ValueId value, ValueId model) {
    placement_.layouts.at(value) = Layout(placement_.layouts[model]);
    placement_.repeats.at(value) = Index{placement_.repeats[model]};
  }

  // Gives the loads' tiles in the iteration that `state` names, and advances that.
  std::vector<ValueId> fetch(Inserter& at, RunAhead& ahead, RunAhead::State& state, const std::vector<OpId>& original) {
    const RunAhead::Iteration iteration = ahead.enter(at, state);
    placement_.accesses.resize(function_.ops.size());
    for (size_t position = 0; position < original.size(); ++position) {
      const Op& op = function_[original[position]];
      for (const ValueId result : slice_.ops[position] ? op.results : std::vector<ValueId>()) {
        placeLike(iteration.values(result), result);
      }
      if (slice_.ops[position] && op.code == Opcode::Load) {
        const OpId copy = function_[iteration.values(op.results[0])].definition;
        placement_.accesses[slot(copy)] = placement_.accesses[slot(original[position])];
        function_[copy].memory.isReadOnly = false;  // Or the assembler may move it down to its use.
        placeMask(maskOf(function_[copy]), op.results[0]);
      }
    }
    state = ahead.next(at, state, iteration);
    std::vector<ValueId> tiles;
    std::ranges::for_each(loads_, [&](OpId load) { tiles.push_back(iteration.values(function_[load].results[0])); });
    return tiles;
  }

  // It is the splat of whether the iteration runs, or the load's own mask and that.
  void placeMask(ValueId mask, ValueId loaded) {
    const Layout layout = placement_.layouts[loaded];
    placement_.layouts.at(mask) = layout;
    if (const Op* both = function_.definedBy(mask, Opcode::Elementwise);
        both != nullptr && !function_.type(mask).isScalar()) {
      placement_.layouts.at(both->operands[1]) = layout;
      placement_.repeats.at(mask) = Index{placement_.repeats[both->operands[0]]};
    }
  }

  Function& function_;
  Placement& placement_;
  OpId loop_;
  RegionId body_;
  bool isCrowded_;
  Slice slice_;
  std::vector<OpId> loads_;
};

}  // namespace

void prefetchLoads(Compilation& compilation) {
  Function& function = compilation.function;
  if (compilation.schedule.prefetch <= 0) {
    return;
  }
  const bool hasDots = compilation.role.number > 0 || !findOps(function, Opcode::Dot).empty();
  const auto isLoop = [&](OpId id) { return function[id].code == Opcode::For || function[id].code == Opcode::While; };
  std::vector<size_t> taken(function.ops.size());
  for (int round = 0; round < kRounds; ++round) {
    std::map<OpId, Prefetcher> chosen;
    std::optional<FactTable> facts;
    for (const OpId id : findOps(function, Opcode::For)) {
      if (const Op& loop = function[id]; (loop.trips > 0 && loop.trips < kFewestTripsToPrefetch) ||
                                         std::ranges::any_of(function[loop.regions[0]].ops, isLoop)) {
        continue;
      }
      Prefetcher prefetcher(compilation, id,
                            hasDots && compilation.channels.empty() && compilation.schedule.resident != 1);
      if (const size_t more =
              prefetcher.choose(hasDots ? kMostRegistersBesideDots : kMostRegisters - taken[slot(id)], facts)) {
        taken[slot(id)] += more;
        chosen.emplace(id, std::move(prefetcher));
      }
    }
    if (chosen.empty()) {
      return;
    }
    rewrite(function, function.body, [&](OpId id, std::vector<OpId>& ops) {
      if (const auto found = chosen.find(id); found != chosen.end()) {
        found->second.run(ops);
      }
      ops.push_back(id);
    });
    removeDeadCode(compilation);
  }
}

}  // namespace tk
