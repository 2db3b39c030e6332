#include "compiler/schedule/kernel_outline.h"

#include <algorithm>

#include "compiler/schedule/dot_instructions.h"

namespace tk {

using namespace tile;

KernelOutline::KernelOutline(const Compilation& compilation)
    : function_(compilation.function), target_(compilation.target), places_(function_.ops.size()) {
  locate(function_.body, OpId::None);
}

bool KernelOutline::isFastDot(const Op& op) const {
  if (op.code != Opcode::Dot || target_.wgmma.warps > 0) {
    return op.dotMode == DotMode::Wgmma;
  }
  const Type& a = function_.type(op.operands[0]);
  return a.rank() == 2 && a.element != DType::F64 && instructionFor(function_, target_, op) != nullptr;
}

void KernelOutline::locate(RegionId region, OpId loop) {
  for (const OpId id : function_[region].ops) {
    const Op& op = function_[id];
    const bool isLoop = op.code == Opcode::For || op.code == Opcode::While;
    places_[slot(id)] = {.position = static_cast<int>(order_.size()), .loop = loop};
    order_.push_back(id);
    for (const RegionId inner : op.regions) {
      locate(inner, isLoop ? id : loop);
    }
    places_[slot(id)].end = static_cast<int>(order_.size()) - 1;
    if (loop != OpId::None && isLoop) {
      places_[slot(loop)].holdsLoop = true;
    } else if (loop != OpId::None && isFastDot(op)) {
      places_[slot(loop)].results += elementCount(function_.type(op.results[0]).shape);
      ++places_[slot(loop)].dots;
    }
  }
}

bool KernelOutline::streams(OpId id) const {
  const OpId loop = places_[slot(id)].loop;
  return loop != OpId::None && !places_[slot(loop)].holdsLoop && places_[slot(loop)].results > 0;
}

ValueTable<int> KernelOutline::lastDirectReads() const {
  constexpr int kOtherUse = -1;
  ValueTable<int> last;
  const auto note = [&](ValueId value, int position) {
    last.at(value) = last[value] == kOtherUse || position == kOtherUse ? kOtherUse : std::max(last[value], position);
  };
  for (auto id = order_.rbegin(); id != order_.rend(); ++id) {
    const Op& op = function_[*id];
    for (size_t i = 0; i < op.operands.size(); ++i) {
      const int asOperand = op.dotMode != DotMode::Warp && i < 2 ? places_[slot(*id)].position : kOtherUse;
      note(op.operands[i], op.code == Opcode::Permute ? last[op.results[0]] : asOperand);
    }
    for (const RegionId region : op.regions) {
      for (const ValueId yielded : function_[region].yields) {
        note(yielded, kOtherUse);
      }
    }
  }
  return last;
}

int KernelOutline::endOfHolder(OpId load, int position) const {
  int next = places_[slot(load)].position;
  while (places_[slot(order_[next])].end < position) {
    next = places_[slot(order_[next])].end + 1;
  }
  return places_[slot(order_[next])].end;
}

std::optional<int> KernelOutline::lastUseByStores(OpId load) const {
  ValueTable<uint8_t> derived;
  derived.at(function_[load].results[0]) = 1;
  const auto anyDerived = [&](const std::vector<ValueId>& values) {
    return std::ranges::any_of(values, [&](ValueId value) { return derived[value] != 0; });
  };
  const std::vector<OpId>& beside = function_[function_[places_[slot(load)].loop].regions.back()].ops;
  std::optional<int> last;
  for (const OpId id : order_) {
    const Op& op = function_[id];
    if (std::ranges::any_of(op.regions, [&](RegionId region) { return anyDerived(function_[region].yields); })) {
      return std::nullopt;
    }
    if (anyDerived(op.operands)) {
      if (std::ranges::count(beside, id) == 0 || (op.code != Opcode::Store && !isElementwise(op))) {
        return std::nullopt;
      }
      std::ranges::for_each(op.results, [&](ValueId value) { derived.at(value) = 1; });
      last = places_[slot(id)].position;
    }
  }
  return anyDerived(function_[function_[places_[slot(load)].loop].regions.back()].yields) ? std::nullopt : last;
}

}  // namespace tk
