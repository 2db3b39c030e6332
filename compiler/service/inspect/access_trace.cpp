#include "compiler/service/inspect/access_trace.h"

#include <algorithm>
#include <bit>

namespace tk::inspect {
namespace {

using thread::Opcode;
using thread::Space;

// These bound a trace's time and the size of its JSON.
constexpr int64_t kMostAddresses = int64_t{1} << 22;
constexpr int64_t kMostRanges = int64_t{1} << 16;
constexpr size_t kMostSteps = 4096;
constexpr size_t kMostSites = 256;
constexpr size_t kSamples = 16;

constexpr int32_t kNoArea = -1;

std::string_view kindOf(Opcode code) {
  switch (code) {
    case Opcode::Load:
      return "load";
    case Opcode::Store:
      return "store";
    case Opcode::Atomic:
      return "atomic";
    case Opcode::CopyStart:
      return "async copy";
    case Opcode::LoadMatrix:
    case Opcode::LoadTransposed:
      return "matrix load";
    case Opcode::StoreMatrix:
      return "matrix store";
    case Opcode::Wgmma:
    case Opcode::TensorMatrix:
      return "dot operand";
    default:
      return "bulk copy";
  }
}

void add(Cost& total, const Cost& part) {
  total.actual += part.actual;
  total.ideal += part.ideal;
}

void keepSample(std::vector<Request>& samples, Request request) {
  const auto isMilder = [&](const Request& kept) { return request.cost.isWorseThan(kept.cost); };
  if (samples.size() < kSamples) {
    samples.push_back(std::move(request));
  } else if (std::all_of(samples.begin(), samples.end(), isMilder)) {
    samples.back() = std::move(request);
  }
}

bool holds(const Insight::SharedBlock& block, Bits offset) {
  return offset - block.offset < static_cast<Bits>(block.bytes);
}

bool overlap(const Insight::SharedBlock& a, const Insight::SharedBlock& b) {
  return a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
}

}  // namespace

std::vector<Tenancy> tenanciesOf(const Accesses& shared, const std::vector<Insight::SharedBlock>& blocks) {
  std::vector<Tenancy> tenancies;
  std::vector<size_t> open;
  for (int32_t step = 0; step < std::ssize(shared.steps); ++step) {
    const int32_t block = shared.sites[shared.steps[step].site].area;
    const auto held = std::find_if(open.begin(), open.end(), [&](size_t i) { return tenancies[i].block == block; });
    if (held != open.end()) {
      tenancies[*held].last = step;
      continue;
    }
    std::erase_if(open, [&](size_t i) { return overlap(blocks[tenancies[i].block], blocks[block]); });
    open.push_back(tenancies.size());
    tenancies.push_back({block, step, step});
  }
  return tenancies;
}

AccessRecorder::AccessRecorder(const CompiledKernel& kernel, std::vector<MemoryRange> buffers)
    : kernel_(kernel), buffers_(std::move(buffers)), blocks_(kernel.program.code.size(), kNoArea) {
  int32_t stretch = 0;
  for (const thread::Instr& instr : kernel.program.code) {
    stretch += instr.code == Opcode::Barrier || instr.code == Opcode::CopyCommit ? 1 : 0;
    stretches_.push_back(stretch);
  }
}

/// Several blocks may hold the offset in turn. The one meant is alive at an operation from the instruction's source.
int32_t AccessRecorder::sharedBlockAt(uint32_t position, Bits offset) {
  const Insight& insight = kernel_.insight;
  int32_t& found = blocks_[position];
  if (found != kNoArea && holds(insight.sharedBlocks[found], offset)) {
    return found;
  }
  found = kNoArea;
  for (int32_t i = 0; i < std::ssize(insight.sharedBlocks); ++i) {
    const Insight::SharedBlock& block = insight.sharedBlocks[i];
    if (!holds(block, offset)) {
      continue;
    }
    const auto end = insight.steps.begin() + block.lastStep + 1;
    if (std::find(insight.steps.begin() + block.firstStep, end, kernel_.program.code[position].loc) != end) {
      return found = i;
    }
    found = found == kNoArea ? i : found;
  }
  return found;
}

int32_t AccessRecorder::bufferAt(Bits address) const {
  const auto contains = [&](const MemoryRange& buffer) { return address - buffer.address < buffer.bytes; };
  const auto found = std::find_if(buffers_.begin(), buffers_.end(), contains);
  return found != buffers_.end() ? static_cast<int32_t>(found - buffers_.begin()) : kNoArea;
}

void AccessRecorder::record(const execute::ObservedAccess& access) {
  addresses_ += std::ssize(access.addresses);
  if (addresses_ > kMostAddresses || ranges_ > kMostRanges) {
    throw Full();
  }
  warps_.resize(std::max<size_t>(warps_.size(), access.warp + 1));
  WarpProgress& warp = warps_[access.warp];
  warp.turns += access.position < warp.position ? 1 : 0;
  warp.position = access.position;

  // The lanes of one request may follow pointers into different buffers.
  for (uint64_t left = access.lanes; left != 0;) {
    const Bits first = access.addresses[std::countr_zero(left)];
    const bool isShared = access.space == Space::Shared;
    const int32_t area = isShared ? sharedBlockAt(access.position, first) : bufferAt(first);
    if (area == kNoArea) {
      return;  // The simulator is about to report it.
    }
    LaneOffsets offsets(access.addresses.size(), kIdleLane);
    for (size_t lane = 0; lane < offsets.size(); ++lane) {
      const Bits offset = access.addresses[lane] - (isShared ? 0 : buffers_[area].address);
      if ((left >> lane & 1) != 0 && (isShared || offset < buffers_[area].bytes)) {
        offsets[lane] = static_cast<int64_t>(offset);
        left ^= uint64_t{1} << lane;
      }
    }
    recordInArea(access, area, offsets);
  }
}

Step& AccessRecorder::stepFor(const execute::ObservedAccess& access, int32_t area) {
  if (sites_.size() >= kMostSites || steps_.size() >= kMostSteps) {
    throw Full();
  }
  Accesses& accesses = accessesOf(access.space);
  const thread::Instr& instr = kernel_.program.code[access.position];
  const auto laneBytes = static_cast<int32_t>(access.described ? 0 : access.bytes);
  const SiteKey siteKey = {access.space, instr.loc.file, instr.loc.line, instr.loc.column, instr.code, area, laneBytes};
  const auto [site, isNewSite] = sites_.try_emplace(siteKey, std::ssize(accesses.sites));
  if (isNewSite) {
    accesses.sites.push_back({instr.loc, kindOf(instr.code), access.writes, area, laneBytes});
  }
  // Where channels join roles, groups of four warps take turns rather than keep in step.
  const int32_t group = !kernel_.program.isExplicit && !kernel_.program.partitions.empty() ? access.warp / 4 : 0;
  const StepKey stepKey = {access.space, site->second, group, warps_[access.warp].turns, stretches_[access.position]};
  const auto [step, isNewStep] = steps_.try_emplace(stepKey, std::ssize(accesses.steps));
  if (isNewStep) {
    accesses.steps.push_back({site->second});
  }
  return accesses.steps[step->second];
}

void AccessRecorder::recordInArea(const execute::ObservedAccess& access, int32_t area, const LaneOffsets& offsets) {
  Step& step = stepFor(access, area);
  Site& site = accessesOf(access.space).sites[step.site];
  for (const int64_t offset : offsets) {
    if (offset != kIdleLane) {
      site.askedBytes += access.bytes;
      addRange(step, offset, offset + access.bytes);
    }
  }
  if (access.described) {
    return;
  }
  const Cost cost =
      access.space == Space::Shared ? BankSchedule(offsets, access.bytes).passes : sectorCost(offsets, access.bytes);
  ++site.requests;
  add(site.cost, cost);
  add(step.cost, cost);
  keepSample(site.samples, {access.warp, offsets, cost});
}

void AccessRecorder::addRange(Step& step, int64_t begin, int64_t end) {
  auto range = step.ranges.upper_bound(begin);
  if (range == step.ranges.begin() || std::prev(range)->second < begin) {
    range = step.ranges.emplace_hint(range, begin, end);
    ++ranges_;
  } else {
    --range;
    range->second = std::max(range->second, end);
  }
  for (auto next = std::next(range); next != step.ranges.end() && next->first <= range->second; --ranges_) {
    range->second = std::max(range->second, next->second);
    next = step.ranges.erase(next);
  }
}

}  // namespace tk::inspect
