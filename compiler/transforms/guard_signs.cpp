#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "compiler/analysis/alignment.h"
#include "compiler/transforms/extents.h"
#include "compiler/transforms/guess_signs.h"

namespace tk {
namespace {

using namespace tile;

// Each test within another makes one more copy.
constexpr int kMostNestedTests = 2;
constexpr int kMostStepsFromGuess = 32;

bool isGuess(const Op& op) { return op.code == Opcode::Elementwise && op.isSignGuessed; }

void withdraw(Op& op) {
  if (isGuess(op)) {
    op.isNonNegative = op.isSignGuessed = false;
  }
}

// Cuts down what was placed on more than the facts show. Returns whether a global access lost by it.
bool keepWhatIsKnown(const Function& function, const FactTable& facts, OpId id, Placement& placement) {
  const Op& op = function[id];
  const auto repeats = [&](ValueId value) { return facts[value].repeatedBits(function.type(value).shape); };
  bool loses = false;
  const auto keep = [&](Index& bits, Index known) {
    loses = (std::exchange(bits, bits & known) & ~known) != 0 || loses;
  };
  std::ranges::for_each(op.results, [&](ValueId value) { keep(placement.repeats.at(value), repeats(value)); });
  if (!accessesGlobalMemory(op)) {
    return false;
  }
  Placement::GlobalAccess& access = placement.accesses[slot(id)];
  keep(access.sameMask, maskOf(op) != ValueId::None ? repeats(maskOf(op)) : 0);
  AccessPattern pattern = accessPattern(function, facts, op);
  pattern.run.resize(pattern.vectorBits);
  const auto unknown = std::ranges::mismatch(access.vector, pattern.run).in1;
  loses = loses || unknown != access.vector.end();
  access.vector.erase(unknown, access.vector.end());
  return loses;
}

// By operation: the accesses that would be narrower without the guesses.
std::vector<bool> findGains(Function function, Placement placement) {
  std::ranges::for_each(function.ops, withdraw);
  const FactTable facts = analyseAlignment(function);
  std::vector<bool> gains(function.ops.size());
  walk(function, function.body, [&](OpId id) { gains[slot(id)] = keepWhatIsKnown(function, facts, id, placement); });
  return gains;
}

class Guard {
 public:
  explicit Guard(Compilation& compilation)
      : function_(compilation.function), placement_(compilation.placement), gains_(findGains(function_, placement_)) {}

  // A region gets one branch at most, from its first guess that can be tested to its last access that gains.
  void visit(RegionId region, int tests) {
    const auto gains = [&](OpId id) { return slot(id) < gains_.size() && gains_[slot(id)]; };
    const auto last =
        std::ranges::find_if(std::views::reverse(function_[region].ops), [&](OpId id) { return holds(id, gains); });
    const size_t end = tests < kMostNestedTests ? last.base() - function_[region].ops.begin() : 0;
    OpId choice = OpId::None;
    markAtHand(function_[region].arguments, 1);
    for (size_t position = 0; position < function_[region].ops.size(); ++position) {
      choice = choice == OpId::None && position < end ? guard(region, position, end) : choice;
      const OpId id = function_[region].ops[position];
      for (const RegionId inner : std::vector(function_[id].regions)) {
        visit(inner, tests + (id == choice ? 1 : 0));
      }
      withdraw(function_[id]);
      markAtHand(function_[id].results, 1);
    }
    markAtHand(function_[region].arguments, 0);
    std::ranges::for_each(function_[region].ops, [&](OpId id) { markAtHand(function_[id].results, 0); });
  }

 private:
  void markAtHand(const std::vector<ValueId>& values, uint8_t mark) {
    std::ranges::for_each(values, [&](ValueId value) { isAtHand_.at(value) = mark; });
  }

  // Whether it is true of the operation, or of one within it.
  bool holds(OpId id, const std::function<bool(OpId)>& test) const {
    return test(id) || std::ranges::any_of(function_[id].regions, [&](RegionId region) {
             return std::ranges::any_of(function_[region].ops, [&](OpId inner) { return holds(inner, test); });
           });
  }

  void gatherGuesses(OpId id, bool evenOnRarePaths, std::vector<OpId>& guesses) const {
    const Op& op = function_[id];
    guesses.resize(guesses.size() + (isGuess(op) ? 1 : 0), id);
    for (const RegionId region : evenOnRarePaths ? std::span<const RegionId>(op.regions) : usualRegions(op)) {
      std::ranges::for_each(function_[region].ops, [&](OpId in) { gatherGuesses(in, evenOnRarePaths, guesses); });
    }
  }

  // Where a branch over the first `least` of `ops` can end. Buffers, stages and dots in flight cannot leave it.
  size_t endOfBranch(std::span<const OpId> ops, size_t least) const {
    std::set<ValueId> held;
    const auto usesHeld = [&](OpId id) {
      return std::ranges::any_of(function_[id].operands, [&](ValueId value) { return held.contains(value); });
    };
    bool isInFlight = false;
    for (size_t position = 0; position < ops.size(); ++position) {
      const Op& op = function_[ops[position]];
      if (isInFlight || holds(ops[position], usesHeld) || (position == least && op.code == Opcode::Release)) {
        least = std::max(least, position + 1);
      }
      if (position < least) {
        isInFlight = (isInFlight && (op.code != Opcode::DotWait || op.pending > 0)) ||
                     holds(ops[position], [&](OpId id) { return function_[id].dotMode == DotMode::WgmmaInFlight; });
      }
      if (op.code == Opcode::SharedAlloc || op.code == Opcode::SharedView || op.code == Opcode::Acquire) {
        held.insert(position < least ? op.results[0] : ValueId::None);
      }
    }
    return least;
  }

  // Gives the If that it makes, where a guess of the operation at `first` can be tested before it.
  OpId guard(RegionId region, size_t first, size_t least) {
    std::vector<OpId> ops;
    Inserter at(function_, ops, function_[function_[region].ops[first]].loc);
    Extents extents(function_, at, [&](ValueId value) { return isAtHand_[value] != 0; });
    const auto signOf = [&](OpId guess) { return extents.areNotNegative(function_[guess].operands[0]); };
    const auto findTestable = [&](std::span<const OpId> holders, bool evenOnRarePaths) {
      std::vector<OpId> guesses;
      std::ranges::for_each(holders, [&](OpId id) { gatherGuesses(id, evenOnRarePaths, guesses); });
      std::erase_if(guesses, [&](OpId id) { return signOf(id) == ValueId::None; });
      return guesses;
    };
    // One on a rare path is better tested there, which costs the usual path nothing.
    if (findTestable(std::array{function_[region].ops[first]}, false).empty()) {
      return OpId::None;
    }
    const std::vector<OpId> rest(function_[region].ops.begin() + static_cast<ptrdiff_t>(first),
                                 function_[region].ops.end());
    const std::span<const OpId> inside = std::span(rest).first(endOfBranch(rest, least - first));
    // What Gluon allocates cannot be copied, and sums that stay in place through a loop cannot pass through a branch.
    if (std::ranges::any_of(inside, [&](OpId id) {
          return function_[id].dotMode > DotMode::Wgmma || holds(id, [&](OpId in) { return isGluonOp(function_[in]); });
        })) {
      return OpId::None;
    }
    const std::vector<OpId> tested = findTestable(inside, true);
    ValueId all = ValueId::None;
    std::ranges::for_each(tested, [&](OpId id) { all = at.narrowMask(all, signOf(id)); });
    Substitution after;
    const OpId choice = branch(at, all, inside, after);
    std::ranges::for_each(tested, [&](OpId id) { function_[id].isSignGuessed = false; });
    for (const OpId id : std::span(rest).subspan(inside.size())) {
      substitute(id, after);
      ops.push_back(id);
    }
    after.apply(function_[region].yields);
    function_[region].ops.resize(first);
    function_[region].ops.insert(function_[region].ops.end(), ops.begin(), ops.end());
    return choice;
  }

  // `after` gets what stands for their results behind the If. Index arithmetic is worked out again there, which takes
  // fewer registers than passing it on.
  OpId branch(Inserter& at, ValueId condition, std::span<const OpId> inside, Substitution& after) {
    std::vector<OpId> plain;
    Substitution copies;
    std::ranges::for_each(inside, [&](OpId id) { placeCopy(id, Inserter(function_, plain, {}).clone(id, copies)); });
    const OpId choice = at.branch(condition, {inside.begin(), inside.end()}, std::move(plain));
    function_[choice].elseIsRare = true;
    keepAddressesInLoops(function_[choice].regions[1], OpId::None);
    const auto isPassed = [&](ValueId value) { return function_[after(value)].definition == choice; };
    for (const OpId id : inside) {
      const Op op = function_[id];
      if (isPure(op) && op.code <= Opcode::Hint && op.code != Opcode::Gather &&
          !isFloat(function_.type(op.results[0]).element) && std::ranges::none_of(op.operands, isPassed)) {
        placeCopy(id, at.clone(id, after));
        continue;
      }
      for (const ValueId value : op.results) {
        after.set(value, function_.addValue(Type(function_.type(value))));
        function_[after(value)].definition = choice;
        function_[after(value)].name = function_[value].name;
        function_[choice].results.push_back(after(value));
        function_[function_[choice].regions[0]].yields.push_back(value);
        function_[function_[choice].regions[1]].yields.push_back(copies(value));
        placeCopy(value, after(value));
      }
    }
    return choice;
  }

  // A narrow access has an address for each element. The assembler would work them all out before its loop, and the
  // usual path would pay for those registers. So the guesses gain a term that is 0, but seems to change.
  void keepAddressesInLoops(RegionId region, OpId loop) {
    std::vector<OpId> ops;
    for (const OpId id : std::vector(function_[region].ops)) {
      const Op op = function_[id];
      for (const RegionId inner : op.regions) {
        keepAddressesInLoops(inner, op.code == Opcode::For ? id : loop);
      }
      if (op.code <= Opcode::Hint && isPure(op) && stepsFromGuess_[op.results[0]] == 0) {
        int steps = 0;
        std::ranges::for_each(op.operands, [&](ValueId value) { steps = std::max(steps, stepsFromGuess_[value]); });
        stepsFromGuess_.at(op.results[0]) = steps > 0 && steps < kMostStepsFromGuess ? steps + 1 : 0;
      }
      if (loop != OpId::None && accessesGlobalMemory(op)) {
        Inserter at(function_, ops, op.loc);
        const ValueId index = function_[function_[loop].regions[0]].arguments[0];
        std::map<ValueId, ValueId> known;
        const ValueId pointer =
            unsettle(pointerOf(op), at.binary(ScalarOp::Eq, index, function_[loop].operands[1]), at, known);
        std::ranges::replace(function_[id].operands, pointerOf(op), pointer);
      }
      ops.push_back(id);
    }
    function_[region].ops = std::move(ops);
  }

  ValueId unsettle(ValueId value, ValueId never, Inserter& at, std::map<ValueId, ValueId>& known) {
    const auto [entry, isNew] = known.try_emplace(value, value);
    if (!isNew || stepsFromGuess_[value] == 0) {
      return entry->second;
    }
    const Type type = function_.type(value);
    Op op = function_[function_[value].definition];
    op.results.clear();
    if (stepsFromGuess_[value] == 1) {
      op = {.code = Opcode::Elementwise, .operands = {value, at.splat(at.convert(never, type.element), type.shape)}};
      placeCopy(value, op.operands[1]);
    } else {
      std::ranges::for_each(op.operands, [&](ValueId& operand) { operand = unsettle(operand, never, at, known); });
    }
    entry->second = at.make(std::move(op), type);
    placeCopy(value, entry->second);
    return entry->second;
  }

  void substitute(OpId id, const Substitution& values) {
    values.apply(function_[id].operands);
    for (const RegionId region : function_[id].regions) {
      std::ranges::for_each(function_[region].ops, [&](OpId inner) { substitute(inner, values); });
      values.apply(function_[region].yields);
    }
  }

  void placeCopy(ValueId value, ValueId copy) {
    const auto follow = [&](auto& table) {
      auto entry = table[value];
      table.at(copy) = std::move(entry);
    };
    follow(placement_.layouts);
    follow(placement_.buffers);
    follow(placement_.instructions);
    follow(placement_.repeats);
    follow(placement_.viewed);
  }

  void placeCopy(OpId id, OpId copy) {
    const auto placeAll = [&](const auto& originals, const auto& copies) {
      for (size_t i = 0; i < originals.size(); ++i) {
        placeCopy(originals[i], copies[i]);
      }
    };
    placeAll(function_[id].results, function_[copy].results);
    for (size_t i = 0; i < function_[id].regions.size(); ++i) {
      const Region& original = function_[function_[id].regions[i]];
      placeAll(original.arguments, function_[function_[copy].regions[i]].arguments);
      placeAll(original.ops, function_[function_[copy].regions[i]].ops);
    }
    if (accessesGlobalMemory(function_[id])) {
      placement_.accesses.resize(function_.ops.size());
      placement_.accesses[slot(copy)] = placement_.accesses[slot(id)];
    }
    if (isGuess(function_[copy])) {
      stepsFromGuess_.at(function_[copy].results[0]) = 1;
    }
    withdraw(function_[copy]);
  }

  Function& function_;
  Placement& placement_;
  std::vector<bool> gains_;
  ValueTable<uint8_t> isAtHand_;
  ValueTable<int> stepsFromGuess_;  // From 1, for index arithmetic on the slow path.
};

}  // namespace

void guardSigns(Compilation& compilation) {
  Function& function = compilation.function;
  if (std::ranges::none_of(function.ops, isGuess)) {
    return;
  }
  Guard(compilation).visit(function.body, 0);
  removeDeadCode(compilation);
  const FactTable facts = analyseAlignment(function);
  walk(function, function.body, [&](OpId id) { keepWhatIsKnown(function, facts, id, compilation.placement); });
}

}  // namespace tk
