#include "compiler/schedule/channel_plan.h"

#include <algorithm>
#include <climits>

#include "compiler/analysis/memory_effects.h"
#include "compiler/layout/tensor_memory_layouts.h"
#include "compiler/support/text.h"

namespace tk {
namespace {

using namespace tile;
using Kind = ChannelPlan::Buffer::Kind;

constexpr int64_t kFewestResultsThatPay = 128 * 128;
constexpr int32_t kFewestStages = 2;
constexpr int32_t kAmpleStages = 4;
constexpr int64_t kRoomForMbarriersBytes = 1024;
constexpr int64_t kEpilogueScratchBytes = 16384;

class ChannelPlanner {
 public:
  ChannelPlanner(Compilation& compilation, std::span<const WarpRole* const> roles)
      : compilation_(compilation), function_(compilation.function), roles_(roles), outline_(compilation) {
    for (const OpId id : outline_.order()) {
      if (const KernelOutline::Place& loop = outline_[id]; loop.dots > 0) {
        isPersistent_ = isPersistent_ || loop.loop != OpId::None;
        mostDots_ = std::max(mostDots_, loop.dots);
        mostResults_ = std::max(mostResults_, loop.results);
        stagesAsked_ = std::max(stagesAsked_, function_[id].stages > 0 ? function_[id].stages : compilation_.stages);
      }
    }
  }

  // Returns the obstacle, if there is one.
  std::string_view run(ChannelPlan& plan, bool isAsked) {
    const int32_t warps = compilation_.counts.warps();
    const int32_t group = compilation_.target.producer.warps;
    if (warps != group && warps != 2 * group) {
      return "it takes one or two groups of warps";
    }
    if (mostResults_ == 0 || stagesAsked_ < kFewestStages) {
      return "it takes a loop of two or more stages with a dot that warp groups can run";
    }
    if (!isAsked && !wouldPay()) {
      return "it would not pay";
    }
    if (!budgetRegisters(compilation_, roles_.first(1), 1)) {
      return "the dots need all the registers";
    }
    // The producer runs a `gdc_wait` itself, in its place among its loads.
    if (ordersMemoryWithinLaunch(function_)) {
      return "the kernel synchronises with its own or other programs' accesses";
    }
    Claims claims(compilation_, outline_);
    assignRoles(claims, plan);
    if (const std::string_view obstacle = addChannels(claims, plan); !obstacle.empty()) {
      return obstacle;
    }
    return chooseStages(claims, plan) ? "" : "two stages do not fit in shared memory";
  }

 private:
  // With smaller dots, several programs share a multiprocessor and hide each other's waits, and a producer's registers
  // would crowd some of them out. So it is with one group of warps and one tile, unless those have arithmetic to do
  // between their dots and two programs still fit.
  bool wouldPay() const {
    const bool isOneGroup = compilation_.counts.warps() == compilation_.target.producer.warps;
    if (mostResults_ < kFewestResultsThatPay) {
      return false;
    }
    if (mostDots_ > 1 && !isPersistent_) {
      return isOneGroup ? mostDots_ == 2 && budgetRegisters(compilation_, roles_.first(1), 2)
                        : mostResults_ > kFewestResultsThatPay;
    }
    return !isOneGroup || isPersistent_;
  }

  void assignRoles(Claims& claims, ChannelPlan& plan) const {
    for (const WarpRole* role : roles_) {
      const std::vector<OpId> claimed = role->claim(claims);
      plan.roles.push_back(role);
      if (claimed.empty() || !budgetRegisters(compilation_, plan.roles, 1)) {
        plan.roles.pop_back();
        continue;
      }
      for (const OpId id : claimed) {
        claims.owners.at(function_[id].results[0]) = static_cast<int32_t>(plan.roles.size());
      }
    }
  }

  // The role of each value's users. A transposed tile is read by the role that uses the transpose.
  ValueTable<int32_t> findReaders(const Claims& claims) const {
    ValueTable<int32_t> readers;
    for (auto id = outline_.order().rbegin(); id != outline_.order().rend(); ++id) {
      if (const Op& op = function_[*id]; op.results.size() == 1) {
        const int32_t role = op.code == Opcode::Permute ? readers[op.results[0]] : claims.owners[op.results[0]];
        // A role works out its own addresses, so only a dot's factors come to it through channels.
        for (size_t i = 0; role != 0 && op.code != Opcode::Load && i < std::min<size_t>(op.operands.size(), 2); ++i) {
          readers.at(op.operands[i]) = role;
        }
      }
    }
    return readers;
  }

  // For a value that crosses from the role that has claimed it to the role that uses it.
  ChannelPlan::Buffer channelFor(const Claims& claims, Kind kind, OpId id) const {
    const Op& op = function_[id];
    const ValueId value = op.results[0];
    const int fastest = kind == Kind::Sums ? 1 : accessPattern(function_, claims.facts, op).fastest;
    return {kind, function_.type(value), fastest, id, claims.owners[value], readers_[value]};
  }

  // Those that dots wait for. An epilogue's come later, if there is room.
  std::string_view addChannels(const Claims& claims, ChannelPlan& plan) {
    readers_ = findReaders(claims);
    for (const OpId id : outline_.order()) {
      if (function_[id].code == Opcode::Dot && claims.owners[function_[id].results[0]] != 0) {
        addTransfer(claims, plan, channelFor(claims, Kind::Sums, id), outline_[outline_[id].loop].end);
      }
      if (function_[id].code != Opcode::Load) {
        continue;
      }
      const ValueId value = function_[id].results[0];
      if (claims.owners[value] == 0) {
        if (outline_.streams(id) && function_.type(value).rank() > 1 && claims.dotInputs[value] == DotInput::Direct) {
          return "a load that feeds a dot cannot be copied asynchronously";
        }
      } else if (outline_.streams(id)) {
        addTransfer(claims, plan, channelFor(claims, Kind::Stream, id), outline_[outline_[id].loop].end);
      } else if (const int last = claims.lastDirectReads[value]; last > 0) {
        addTransfer(claims, plan, channelFor(claims, Kind::Resident, id), outline_.endOfHolder(id, last));
      }
    }
    return total(plan, Kind::Stream) > 0 ? "" : "no loop with a dot loads its operands";
  }

  void addTransfer(const Claims& claims, ChannelPlan& plan, const ChannelPlan::Buffer& wanted, int busyUntil) {
    const OpId access = wanted.firstAccess;
    const auto fits = [&](const ChannelPlan::Buffer& buffer) {
      return buffer.kind == wanted.kind && buffer.type == wanted.type && buffer.fastest == wanted.fastest &&
             buffer.filler == wanted.filler && buffer.reader == wanted.reader &&
             buffer.busyUntil < outline_[access].position;
    };
    const size_t buffer = std::find_if(plan.buffers.begin(), plan.buffers.end(), fits) - plan.buffers.begin();
    plan.buffers.resize(std::max(plan.buffers.size(), buffer + 1), wanted);
    plan.buffers[buffer].busyUntil = busyUntil;
    plan.transfers.push_back({access, buffer, outline_[access].loop,
                              compilation_.mayUseTensorMaps && wanted.kind != Kind::Sums
                                  ? findBox(function_, claims.facts, access, wanted.fastest)
                                  : std::nullopt});
  }

  // Stores between one tile's dots and the next's leave by TMA. Nothing orders that with other accesses, so
  // there must be none to the same memory, and no atomic that might release it.
  bool addStores(const Claims& claims, ChannelPlan& plan) {
    const size_t loads = plan.transfers.size();
    for (const OpId id : outline_.order()) {
      if (function_[id].code == Opcode::Store && outline_[id].loop != OpId::None) {
        const Type type = function_.type(function_[id].operands[1]);
        const int fastest = accessPattern(function_, claims.facts, function_[id]).fastest;
        if (bytesOf(type) >= kSmallestEpilogueTileBytes) {
          addTransfer(claims, plan, {Kind::Outgoing, type, fastest, id}, 0);
        }
      }
    }
    const std::span<const ChannelPlan::Transfer> stores = std::span(plan.transfers).subspan(loads);
    const auto disturbs = [&](OpId id) {
      const Op& op = function_[id];
      if (!accessesGlobalMemory(op) || std::ranges::count(stores, id, &ChannelPlan::Transfer::access) > 0) {
        return false;
      }
      return op.code == Opcode::Atomic || std::ranges::any_of(stores, [&](const ChannelPlan::Transfer& store) {
               return claims.facts[pointerOf(function_[store.access])].mayAlias(claims.facts[pointerOf(op)]);
             });
    };
    return std::ranges::all_of(stores, [](const ChannelPlan::Transfer& store) { return store.box.has_value(); }) &&
           std::ranges::none_of(outline_.order(), disturbs);
  }

  // The claimed loads that no dot waits for.
  bool addEpilogueLoads(const Claims& claims, ChannelPlan& plan) {
    const size_t before = plan.transfers.size();
    for (const OpId id : outline_.order()) {
      if (function_[id].code == Opcode::Load && claims.owners[function_[id].results[0]] != 0 &&
          std::ranges::count(plan.transfers, id, &ChannelPlan::Transfer::access) == 0) {
        addTransfer(claims, plan, channelFor(claims, Kind::Resident, id),
                    outline_.lastUseByStores(id).value_or(INT_MAX));
      }
    }
    const std::span<const ChannelPlan::Transfer> added = std::span(plan.transfers).subspan(before);
    return !added.empty() &&
           std::ranges::all_of(added, [](const ChannelPlan::Transfer& load) { return load.box.has_value(); });
  }

  static int64_t total(const ChannelPlan& plan, Kind kind) {
    int64_t bytes = 0;
    for (const ChannelPlan::Buffer& buffer : plan.buffers) {
      bytes += buffer.kind == kind ? bytesOf(buffer.type) : 0;
    }
    return bytes;
  }

  // How many programs share a multiprocessor.
  int32_t programsWith(const ChannelPlan& plan, int32_t stages) {
    const auto storesInLoop = [&](OpId id) {
      return function_[id].code == Opcode::Store && outline_[id].loop != OpId::None;
    };
    const int64_t outgoing = total(plan, Kind::Outgoing);
    const int64_t scratch =
        outgoing == 0 && std::ranges::any_of(outline_.order(), storesInLoop) ? kEpilogueScratchBytes : 0;
    const int64_t bytes = (stages * total(plan, Kind::Stream)) + total(plan, Kind::Resident) + outgoing + scratch +
                          kRoomForMbarriersBytes;
    return std::min(programsThatFit(compilation_, plan.roles, bytes), programsByColumns(plan, 1));
  }

  int32_t programsByColumns(const ChannelPlan& plan, int32_t sumStages) const {
    const auto columns = static_cast<int32_t>(total(plan, Kind::Sums) / byteWidth(DType::F32) / kTensorLanes);
    return columns == 0 ? INT32_MAX : compilation_.target.tensorMemory.columns / allocatedColumns(sumStages * columns);
  }

  // With a second stage, one tile's dots overlap the last one's epilogue.
  bool refillsSums(const ChannelPlan& plan) const {
    return std::ranges::any_of(plan.transfers, [&](const ChannelPlan::Transfer& transfer) {
      const ChannelPlan::Buffer& buffer = plan.buffers[transfer.buffer];
      return buffer.kind == Kind::Sums &&
             (outline_[transfer.loop].loop != OpId::None || buffer.firstAccess != transfer.access);
    });
  }

  // The stages asked for come first, then buffers for an epilogue's stores and loads, then more stages. None may cost a
  // program its place.
  bool chooseStages(const Claims& claims, ChannelPlan& plan) {
    plan.stages = std::min(stagesAsked_, compilation_.stageLimit);
    while (plan.stages >= kFewestStages && programsWith(plan, plan.stages) == 0) {
      --plan.stages;
    }
    if (plan.stages < kFewestStages) {
      return false;
    }
    const int32_t programs = programsWith(plan, plan.stages);
    plan.registers = budgetRegisters(compilation_, plan.roles, programs).value_or(RegisterBudget{});
    plan.sumStages = refillsSums(plan) && programsByColumns(plan, 2) >= programs ? 2 : 1;
    if (ChannelPlan withStores = plan;
        addStores(claims, withStores) && programsWith(withStores, plan.stages) == programs) {
      plan = std::move(withStores);
    }
    if (ChannelPlan withLoads = plan;
        addEpilogueLoads(claims, withLoads) && programsWith(withLoads, plan.stages) == programs) {
      plan = std::move(withLoads);
    }
    if (plan.stages < std::min(kAmpleStages, compilation_.stageLimit) &&
        programsWith(plan, plan.stages + 1) == programs) {
      ++plan.stages;
    }
    if (plan.stages < std::min(stagesAsked_, compilation_.stageLimit)) {
      compilation_.remark(function_[plan.transfers[0].access].loc,
                          concat("using ", plan.stages, " of the ", stagesAsked_, " stages asked for: each takes ",
                                 total(plan, Kind::Stream), " bytes of shared memory, and ", compilation_.target.name,
                                 " has ", compilation_.target.maxSharedBytes));
    }
    return true;
  }

  Compilation& compilation_;
  Function& function_;
  std::span<const WarpRole* const> roles_;
  KernelOutline outline_;
  ValueTable<int32_t> readers_;
  int64_t mostResults_ = 0;
  int32_t mostDots_ = 0;
  int32_t stagesAsked_ = 0;
  bool isPersistent_ = false;
};

std::optional<Loc> loopThatAsks(const Function& function) {
  std::optional<Loc> loc;
  walk(function, function.body, [&](OpId id) {
    if (function[id].code == Opcode::For && function[id].wantsProducer) {
      loc = function[id].loc;
    }
  });
  return loc;
}

}  // namespace

void explainNoProducer(Compilation& compilation, std::string_view reason) {
  if (const std::optional<Loc> loc = loopThatAsks(compilation.function)) {
    compilation.remark(*loc, concat("this loop's warps are not specialised: ", reason));
  }
}

std::optional<ChannelPlan> planChannels(Compilation& compilation) {
  ChannelPlan plan;
  std::string_view obstacle = compilation.obstacleToProducer;
  const bool isAsked = compilation.schedule.producer > 0 || loopThatAsks(compilation.function).has_value();
  if (compilation.schedule.producer == 0 || (compilation.hintsBind && !isAsked)) {
    obstacle = "the schedule has no producer";
  }
  if (obstacle.empty()) {
    const std::vector<const WarpRole*> roles = warpRolesOf(compilation.target);
    obstacle = ChannelPlanner(compilation, roles).run(plan, isAsked);
  }
  if (!obstacle.empty()) {
    explainNoProducer(compilation, obstacle);
    return std::nullopt;
  }
  return plan;
}

}  // namespace tk
