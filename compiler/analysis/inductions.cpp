#include "compiler/analysis/inductions.h"

#include <algorithm>

namespace tk {

using namespace tile;

std::optional<Induction> findInduction(const Function& function, const Op& loop, size_t position) {
  const Region& body = function[loop.regions.back()];
  if (loop.code == Opcode::For && position == 0) {
    return Induction{loop.operands[0], {{loop.operands[2]}}};
  }
  const ValueId argument = body.arguments[position];
  const size_t carried = position - (body.arguments.size() - body.yields.size());
  const DType type = function.type(argument).element;
  Induction induction = {loop.operands[boundCount(loop) + carried], {}};
  for (ValueId next = body.yields[carried]; next != argument;) {
    const Op* op = function.definedBy(next, type == DType::Ptr ? Opcode::AddPointer : Opcode::Elementwise);
    if (op == nullptr || (op->scalarOp != ScalarOp::Add && op->scalarOp != ScalarOp::Sub) || isFloat(type) ||
        type == DType::I1) {
      return std::nullopt;
    }
    const size_t side = op->scalarOp == ScalarOp::Add && op->operands[1] == argument ? 1 : 0;
    induction.steps.push_back({op->operands[1 - side], op->scalarOp == ScalarOp::Sub});
    next = op->operands[side];
  }
  return induction;
}

LoopNest::LoopNest(const Function& function) : function_(function) {
  std::ranges::for_each(function[function.body].ops, [&](OpId id) { note(id, false); });
}

LoopNest::LoopNest(const Function& function, OpId loop) : function_(function) { note(loop, false); }

// The region of a Reduce or a Scan counts as a loop.
void LoopNest::note(OpId id, bool isInLoop) {
  const Op& op = function_[id];
  for (const RegionId region : op.regions) {
    const std::vector<ValueId>& arguments = function_[region].arguments;
    for (uint32_t position = 0; position < arguments.size(); ++position) {
      varies_.at(arguments[position]) = 1;
      arguments_.at(arguments[position]) = {op.code == Opcode::For ? id : OpId::None, position};
    }
    std::ranges::for_each(function_[region].ops, [&](OpId inner) { note(inner, isInLoop || op.code != Opcode::If); });
  }
  if (isInLoop && (!isPure(op) || std::ranges::any_of(op.operands, [&](ValueId value) { return varies(value); }))) {
    std::ranges::for_each(op.results, [&](ValueId value) { varies_.at(value) = 1; });
  }
}

std::optional<Induction> LoopNest::findLinear(const Op& loop, size_t position) const {
  std::optional<Induction> induction = findInduction(function_, loop, position);
  const auto isFixed = [&](const Induction::Step& step) { return !varies(step.amount); };
  return induction && std::ranges::all_of(induction->steps, isFixed) ? induction : std::nullopt;
}

}  // namespace tk
