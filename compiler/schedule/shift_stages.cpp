// Moves the late operations of a loop into its next iteration. What they take from their own is carried there:
//
//                                   if the loop runs:
//   for i:                            x = early(0)
//     x = early(i)          =>        for i from 1:
//     y = late(x, y)                    y = late(x, y); x = early(i)
//                                     y = late(x, y)

#include <algorithm>
#include <utility>

#include "compiler/schedule/order_loop.h"
#include "compiler/schedule/run_ahead.h"

namespace tk {
namespace {

using namespace tile;

class Shifter {
 public:
  Shifter(Function& function, OpId loop, std::vector<Slot> slots)
      : function_(function), loop_(loop), original_(function[loop]), body_(original_.regions[0]) {
    for (const ValueId argument : function_[body_].arguments) {
      kinds_.at(argument) = Kind::Early;
    }
    for (const Slot& slot : slots) {
      for (const ValueId result : function_[slot.op].results) {
        kinds_.at(result) = slot.isLate ? Kind::Late : Kind::Early;
      }
    }
    for (size_t i = 0; i < original_.results.size(); ++i) {
      if (const ValueId yielded = function_[body_].yields[i]; kinds_[yielded] == Kind::Late) {
        kinds_.at(function_[body_].arguments[1 + i]) = Kind::Late;
        caughtUp_.set(function_[body_].arguments[1 + i], yielded);
      }
    }
    for (const Slot& slot : slots) {
      for (size_t i = 0; slot.isLate && i < function_[slot.op].operands.size(); ++i) {
        const ValueId read = readAgain(function_[slot.op].operands[i]);
        function_[slot.op].operands[i] = read;
      }
      slots_.push_back(slot);
    }
  }

  void run(const std::function<void(Inserter&)>& drain, std::vector<OpId>& ops) {
    std::vector<OpId> taken;
    Inserter at(function_, taken, original_.loc);
    const Substitution first = peel(at);
    for (ValueId& result : function_[loop_].results) {
      const std::string name = function_[result].name;
      result = function_.addValue(Type(function_.type(result)));
      function_[result].definition = loop_;
      function_[result].name = name;
    }
    rewriteBody(first);
    taken.push_back(loop_);
    drain(at);
    std::vector<ValueId> results = finish(at);

    const std::vector<RegionId> sides = {function_.addRegion(), function_.addRegion()};
    function_[sides[0]] = {.ops = std::move(taken), .yields = std::move(results)};
    function_[sides[1]].yields.assign(original_.operands.begin() + 3, original_.operands.end());
    Inserter outside(function_, ops, original_.loc);
    const ValueId runs = outside.binary(ScalarOp::Lt, original_.operands[0], original_.operands[1]);
    const OpId condition = outside.add({.code = Opcode::If, .operands = {runs}, .regions = sides}, {});
    function_[condition].results = original_.results;
    for (const ValueId result : original_.results) {
      function_[result].definition = condition;
    }
  }

 private:
  enum class Kind : uint8_t { Outside, Early, Late };

  // A tile in a buffer is read again there, so that only its stage is carried.
  ValueId readAgain(ValueId value) {
    if (kinds_[value] != Kind::Early) {
      return value;
    }
    const OpId source = sourceOfOperand(function_, value);
    if (source == OpId::None || function_[source].code != Opcode::SharedRead ||
        kinds_[function_[source].results[0]] != Kind::Early) {
      return value;
    }
    std::vector<OpId> reads;
    Substitution values;
    Inserter at(function_, reads, original_.loc);
    at.clone(source, values);
    if (function_[value].definition != source) {
      at.clone(function_[value].definition, values);
    }
    for (const OpId read : reads) {
      kinds_.at(function_[read].results[0]) = Kind::Late;
      slots_.push_back({read, true});
    }
    return values(value);
  }

  // Copies the early operations for the first iteration, and lets the loop start at the second.
  Substitution peel(Inserter& at) {
    Substitution values = firstIteration(function_, loop_);
    for (const Slot& slot : slots_) {
      if (!slot.isLate) {
        at.clone(slot.op, values);
      }
    }
    const std::vector<ValueId>& range = original_.operands;
    const ValueId goesOn = hasSecondTrip(function_, original_, at);
    const ValueId second = at.select(goesOn, at.binary(ScalarOp::Add, range[0], range[2]), range[1]);
    function_[loop_].operands[0] = second;
    for (size_t i = 0; i < original_.results.size(); ++i) {
      if (kinds_[function_[body_].arguments[1 + i]] != Kind::Late) {
        function_[loop_].operands[3 + i] = values(function_[body_].yields[i]);
      }
    }
    return values;
  }

  void catchUp(OpId id) {
    caughtUp_.apply(function_[id].operands);
    for (const RegionId region : function_[id].regions) {
      std::ranges::for_each(function_[region].ops, [&](OpId inner) { catchUp(inner); });
      caughtUp_.apply(function_[region].yields);
    }
  }

  void rewriteBody(const Substitution& first) {
    for (size_t i = 0; i < original_.results.size(); ++i) {
      function_[body_].yields[i] = caughtUp_(function_[body_].yields[i]);
    }
    Substitution carried;
    function_[body_].ops.clear();
    for (const Slot& slot : slots_) {
      function_[body_].ops.push_back(slot.op);
      if (!slot.isLate) {
        catchUp(slot.op);
        continue;
      }
      for (const ValueId operand : std::vector(function_[slot.op].operands)) {
        if (kinds_[operand] == Kind::Early && carried(operand) == operand) {
          carried.set(operand, addCarried(function_, loop_, first(operand)));
          function_[body_].yields.push_back(operand);
        }
      }
      carried.apply(function_[slot.op].operands);
    }
  }

  // Copies the late operations for the last iteration. Returns what the loop used to give.
  std::vector<ValueId> finish(Inserter& at) {
    const ValueTable<int> uses = countUses(function_, body_);
    const Region body = function_[body_];
    std::vector<ValueId> results = function_[loop_].results;
    Substitution values;
    for (size_t i = 0; i < results.size(); ++i) {
      values.set(body.arguments[1 + i], results[i]);
    }
    results.resize(original_.results.size());
    for (const Slot& slot : slots_) {
      if (!slot.isLate) {
        continue;
      }
      at.clone(slot.op, values);
      Op& op = function_[slot.op];
      if (op.dotMode == DotMode::Wgmma && std::ranges::count(body.arguments, op.operands[2]) > 0 &&
          uses[op.operands[2]] == 1) {
        op.dotMode = DotMode::WgmmaInPlace;
      }
    }
    for (size_t i = 0; i < results.size(); ++i) {
      results[i] = kinds_[body.arguments[1 + i]] == Kind::Late ? values(body.yields[i]) : results[i];
    }
    return results;
  }

  Function& function_;
  OpId loop_;
  Op original_;
  RegionId body_;
  std::vector<Slot> slots_;
  ValueTable<Kind> kinds_;  // An argument is late if what the body yields for it is.
  Substitution caughtUp_;   // From such an argument to that value, which early operations now find in their own pass.
};

}  // namespace

void shiftStages(Function& function, OpId loop, std::vector<Slot> slots, const std::function<void(Inserter&)>& drain,
                 std::vector<OpId>& ops) {
  if (std::ranges::any_of(slots, &Slot::isLate)) {
    Shifter(function, loop, std::move(slots)).run(drain, ops);
  } else {
    std::vector<OpId>& body = function[function[loop].regions[0]].ops;
    body.resize(slots.size());
    std::ranges::transform(slots, body.begin(), &Slot::op);
    ops.push_back(loop);
  }
  Inserter after(function, ops, function[loop].loc);
  drain(after);
}

}  // namespace tk
