#include "compiler/analysis/signs.h"

#include <algorithm>

#include "compiler/analysis/views.h"

namespace tk {
namespace {

using namespace tile;

constexpr int kMostSweeps = 8;

// A carried value is first taken to be as its initial value is, until a sweep finds that a yield may be negative.
class SignFinder {
 public:
  explicit SignFinder(const Function& function) : function_(function) {}

  ValueTable<uint8_t> run() {
    for (int sweep = 0; sweep < kMostSweeps && changed_; ++sweep) {
      changed_ = false;
      visit(function_.body);
    }
    return changed_ ? ValueTable<uint8_t>() : std::move(known_);
  }

 private:
  bool holds(ValueId value) const { return known_[value] != 0; }
  void set(ValueId value, bool isKnown) {
    known_.at(value) = isKnown && isFloat(function_.type(value).element) ? 1 : 0;
  }

  void visit(RegionId region) {
    for (const OpId id : function_[region].ops) {
      const Op& op = function_[id];
      if (op.code == Opcode::For) {
        visitLoop(op);
      } else if (op.code == Opcode::If) {
        std::ranges::for_each(op.regions, [&](RegionId side) { visit(side); });
        for (size_t i = 0; i < op.results.size(); ++i) {
          set(op.results[i], holds(function_[op.regions[0]].yields[i]) && holds(function_[op.regions[1]].yields[i]));
        }
      } else if (op.code == Opcode::Reduce && op.results.size() == 1) {
        const Region& combiner = function_[op.regions[0]];
        std::ranges::for_each(combiner.arguments, [&](ValueId value) { set(value, holds(op.operands[0])); });
        visit(op.regions[0]);
        set(op.results[0], holds(op.operands[0]) && holds(combiner.yields[0]));
      } else if (op.results.size() == 1) {
        set(op.results[0], derive(op));
      }
    }
  }

  void visitLoop(const Op& loop) {
    const Region& body = function_[loop.regions[0]];
    for (size_t i = 0; i < loop.results.size(); ++i) {
      set(body.arguments[1 + i], holds(loop.operands[3 + i]) && refuted_[loop.results[i]] == 0);
    }
    visit(loop.regions[0]);
    for (size_t i = 0; i < loop.results.size(); ++i) {
      if (holds(body.arguments[1 + i]) && !holds(body.yields[i])) {
        refuted_.at(loop.results[i]) = 1;
        changed_ = true;
      }
      set(loop.results[i], holds(body.arguments[1 + i]));
    }
  }

  bool derive(const Op& op) const {
    if (op.code == Opcode::Constant) {
      return op.bits >> (bitWidth(function_.type(op.results[0]).element) - 1) == 0;
    }
    if (op.code != Opcode::Elementwise) {
      return rearranges(op) && holds(op.operands[0]);
    }
    const bool all = std::ranges::all_of(op.operands, [&](ValueId value) { return holds(value); });
    switch (op.scalarOp) {
      case ScalarOp::Abs:
      case ScalarOp::Exp:
      case ScalarOp::Exp2:
      case ScalarOp::Sqrt:
      case ScalarOp::SqrtExact:
        return true;
      case ScalarOp::Mul:
        return all || op.operands[0] == op.operands[1];
      case ScalarOp::Add:
      case ScalarOp::Max:
      case ScalarOp::Min:
      case ScalarOp::Convert:
        return all;
      case ScalarOp::Select:
        return holds(op.operands[1]) && holds(op.operands[2]);
      default:
        return false;
    }
  }

  const Function& function_;
  ValueTable<uint8_t> known_;
  ValueTable<uint8_t> refuted_;  // By a loop's result.
  bool changed_ = true;
};

}  // namespace

ValueTable<uint8_t> findNonNegativeFloats(const Function& function) { return SignFinder(function).run(); }

}  // namespace tk
