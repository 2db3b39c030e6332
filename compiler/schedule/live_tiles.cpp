#include "compiler/schedule/live_tiles.h"

#include <algorithm>
#include <span>

#include "compiler/analysis/views.h"

namespace tk {

using namespace tile;

LiveTiles::LiveTiles(const Function& function) : function_(function) {
  visitRegion(function.body, function.body);
  std::vector<Peak> changes(bodies_.size() + 1);
  for (const ValueId value : data_) {
    if (const Span span = spans_[value]; span.isInRegisters && span.last > span.first) {
      const int64_t bytes = bytesOf(function.type(value));
      changes[span.first] = {changes[span.first].bytes + bytes, changes[span.first].values + 1};
      changes[span.last] = {changes[span.last].bytes - bytes, changes[span.last].values - 1};
    }
  }
  Peak live;
  for (size_t position = 0; position < bodies_.size(); ++position) {
    live = {live.bytes + changes[position].bytes, live.values + changes[position].values};
    Peak& peak = peaks_[bodies_[position]];
    peak = {std::max(peak.bytes, live.bytes), std::max(peak.values, live.values)};
  }
}

LiveTiles::Peak LiveTiles::peakIn(RegionId region) const { return peaks_.at(region); }

void LiveTiles::define(ValueId value, bool isInRegisters) {
  const auto here = static_cast<int32_t>(bodies_.size()) - 1;
  holders_.at(value) = value;
  spans_.at(value) = {here, here, isInRegisters};
  data_.push_back(value);
}

void LiveTiles::use(ValueId value, bool byDot) {
  const ValueId holder = holders_[value];
  if (holder == ValueId::None) {
    return;
  }
  Span& span = spans_.at(holder);
  span.last = static_cast<int32_t>(bodies_.size()) - 1;
  span.isInRegisters = span.isInRegisters || !byDot;
  const auto loop = std::ranges::find_if(loops_, [&](const auto& open) { return open.first > span.first; });
  if (loop != loops_.end()) {
    loop->second.push_back(holder);
  }
}

void LiveTiles::visitRegion(RegionId region, RegionId body) {
  for (const OpId id : function_[region].ops) {
    const Op& op = function_[id];
    bodies_.push_back(body);
    if (isShapeChange(op)) {
      holders_.at(op.results[0]) = ValueId(holders_[op.operands[0]]);
      continue;
    }
    bool isData = op.code == Opcode::Load || op.code == Opcode::Dot || !op.regions.empty();
    for (size_t i = 0; i < op.operands.size(); ++i) {
      use(op.operands[i], op.code == Opcode::Dot && i < 2);
      isData = isData || holders_[op.operands[i]] != ValueId::None;
    }
    if (op.code == Opcode::For || op.code == Opcode::While) {
      visitLoop(op);
      bodies_.push_back(body);
    } else if (op.code == Opcode::If) {
      std::ranges::for_each(op.regions, [&](RegionId side) { visitRegion(side, body); });
    }
    for (const ValueId result : op.results) {
      if (isData && function_.type(result).element != DType::Ptr && function_.type(result).element != DType::I1) {
        define(result, op.code != Opcode::Load);
      }
    }
  }
  bodies_.push_back(body);
  std::ranges::for_each(function_[region].yields, [&](ValueId value) { use(value, false); });
}

// What a loop uses from outside lives until its end.
void LiveTiles::visitLoop(const Op& loop) {
  loops_.emplace_back(static_cast<int32_t>(bodies_.size()), std::vector<ValueId>());
  for (const RegionId region : loop.regions) {
    bodies_.push_back(region);
    for (const ValueId carried : std::span(function_[region].arguments).last(loop.results.size())) {
      if (isFloat(function_.type(carried).element) || function_.type(carried).rank() < 2) {
        define(carried, true);
      }
    }
    visitRegion(region, region);
  }
  const std::vector<ValueId> used = std::move(loops_.back().second);
  loops_.pop_back();
  std::ranges::for_each(used, [&](ValueId value) { use(value, true); });
}

}  // namespace tk
