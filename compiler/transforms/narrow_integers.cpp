// Does 64-bit index arithmetic in 32 bits, where this launch keeps it within those:
//
//   row = program_id(0).to(int64)             row = program_id(0)
//   load(p + row * stride + offsets)    =>    load(p + (row * stride + offsets))      where that stays below 2^31
//
// Authors widen indices to be safe with huge tensors, and every other launch pays twice the instructions and registers.
#include <algorithm>

#include "compiler/analysis/ranges.h"
#include "compiler/analysis/views.h"
#include "compiler/ir/arithmetic.h"
#include "compiler/transforms/passes.h"

namespace tk {
namespace {

using namespace tile;

class Narrower {
 public:
  explicit Narrower(Compilation& compilation)
      : function_(compilation.function), launch_(*compilation.launch), ranges_(function_, launch_) {}

  // All questions come before the first change.
  void run() {
    judgeRegion(function_.body);
    if (gains_) {
      narrowRegion(function_.body);
    }
  }

 private:
  bool isWide(ValueId value) const { return function_.type(value).element == DType::I64; }
  bool allFit(std::span<const ValueId> values) const {
    return std::ranges::all_of(values, [&](ValueId value) { return !isWide(value) || fits_[value] != 0; });
  }

  bool staysNarrow(ValueId value) { return launch_.staysWithin(ranges_.of(value), Range::of(DType::I32)); }

  void judgeRegion(RegionId region) {
    for (const ValueId parameter : function_[region].arguments) {
      fits_.at(parameter) |= region == function_.body && isWide(parameter) && staysNarrow(parameter) ? 1 : 0;
    }
    for (const OpId id : function_[region].ops) {
      const Op& op = function_[id];
      if (op.code == Opcode::For && isWide(op.operands[0]) && allFit(std::span(op.operands).first(2))) {
        fits_.at(function_[op.regions[0]].arguments[0]) = 1;
      }
      std::ranges::for_each(op.regions, [&](RegionId inner) { judgeRegion(inner); });
      if (op.results.size() == 1 && isWide(op.results[0]) && allFit(op.operands) && resultFits(op)) {
        fits_.at(op.results[0]) = 1;
      }
      gains_ = gains_ || (op.code == Opcode::Elementwise && op.scalarOp != ScalarOp::Convert && readsNarrow(op));
    }
  }

  bool resultFits(const Op& op) {
    if (op.code != Opcode::Elementwise) {
      return isShapeChange(op) || (op.code == Opcode::Constant && staysNarrow(op.results[0]));
    }
    const DType from = function_.type(op.operands.back()).element;
    switch (op.scalarOp) {
      case ScalarOp::Convert:
        return from == DType::I32 || (isInteger(from) && bitWidth(from) < 32);
      case ScalarOp::Min:
      case ScalarOp::Max:
      case ScalarOp::And:
      case ScalarOp::Or:
      case ScalarOp::Xor:
      case ScalarOp::Select:
        return true;
      case ScalarOp::Shl:
      case ScalarOp::Shr:
        return constantBits(function_, op.operands[1]).value_or(32) < 32 && staysNarrow(op.results[0]);
      default:
        return op.scalarOp != ScalarOp::Bitcast && op.scalarOp != ScalarOp::MulHigh && staysNarrow(op.results[0]);
    }
  }

  // Whether the operation can take the narrow forms of its operands.
  bool readsNarrow(const Op& op) const {
    if (op.operands.empty() || !isWide(op.operands.back()) || !allFit(op.operands)) {
      return false;
    }
    const bool isByValue =
        op.code == Opcode::Elementwise && (isComparison(op.scalarOp) || op.scalarOp == ScalarOp::Convert);
    return isByValue || op.code == Opcode::AddPointer || (op.results.size() == 1 && fits_[op.results[0]] != 0);
  }

  void narrowRegion(RegionId region) {
    std::vector<OpId> ops;
    for (const ValueId argument : std::vector(function_[region].arguments)) {
      if (fits_[argument] != 0) {
        narrow_.set(argument, Inserter(function_, ops, function_.loc).convert(argument, DType::I32));
      }
    }
    for (const OpId id : std::vector(function_[region].ops)) {
      Op op = function_[id];
      std::ranges::for_each(op.regions, [&](RegionId inner) { narrowRegion(inner); });
      if (op.results.size() != 1 || fits_[op.results[0]] == 0) {
        if (readsNarrow(op)) {
          narrow_.apply(function_[id].operands);
        }
        ops.push_back(id);
        continue;
      }
      const ValueId wide = op.results[0];
      Inserter at(function_, ops, op.loc);
      narrow_.apply(op.operands);
      op.results.clear();
      op.bits = truncateBits(op.bits, 32);
      const ValueId narrow = at.make(std::move(op), {DType::I32, function_.type(wide).shape});
      function_[narrow].name = function_[wide].name;
      narrow_.set(wide, narrow);
      if (function_[id].code == Opcode::Elementwise) {
        at.define(wide, {.code = Opcode::Elementwise, .operands = {narrow}, .scalarOp = ScalarOp::Convert});
      } else {
        ops.push_back(id);
      }
    }
    function_[region].ops = std::move(ops);
  }

  Function& function_;
  LaunchKnowledge& launch_;
  Ranges ranges_;
  ValueTable<uint8_t> fits_;
  Substitution narrow_;
  bool gains_ = false;
};

}  // namespace

void narrowIntegers(Compilation& compilation) { Narrower(compilation).run(); }

}  // namespace tk
