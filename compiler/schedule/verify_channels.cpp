// A stage is held from its Acquire to its Release. Control flow may pass it on, as a loop's carried value or a branch's
// result, under a new name.

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "compiler/schedule/verify_schedule.h"

namespace tk {
namespace {

using namespace tile;

/// By stage: its channel.
using Held = std::map<ValueId, ValueId>;

class RoleVerifier {
 public:
  RoleVerifier(const Compilation& role, std::string_view pass, Releases releases)
      : role_(role), function_(role.function), pass_(pass), releases_(releases) {}

  void run() {
    Held held;
    checkRegion(function_.body, held);
    op_ = nullptr;
    require(held.empty(), "each stage that is acquired is released");
  }

 private:
  void require(bool condition, std::string_view rule) const {
    if (!condition) {
      failScheduleRule(role_, op_, pass_, rule);
    }
  }

  bool fills(ValueId channel) const { return role_.endsOf(channel)->filler == role_.role.number; }
  bool isFollowed(ValueId channel) const { return releases_ == Releases::All || fills(channel); }

  void checkRegion(RegionId region, Held& held) {
    for (const OpId id : function_[region].ops) {
      const Op& op = function_[id];
      op_ = &op;
      if (op.code == Opcode::If) {
        checkIf(op, held);
      } else if (op.code == Opcode::For || op.code == Opcode::While) {
        checkLoop(op, held);
      } else if (op.code == Opcode::SharedAlloc) {
        require(op.isChannel == (role_.endsOf(op.results[0]) != nullptr),
                "each channel names its filler and its reader");
      } else if (!op.operands.empty() && role_.endsOf(op.operands[0]) != nullptr) {
        checkChannelOp(op, held);
      } else {
        checkViews(op, held);
      }
    }
  }

  void requireHeld(const Held& held, ValueId channel, ValueId stage) const {
    const auto found = held.find(stage);
    require(!isFollowed(channel) || (found != held.end() && found->second == channel),
            "a stage is used only between its acquire and its one release");
  }

  void checkChannelOp(const Op& op, Held& held) const {
    const ValueId channel = op.operands[0];
    const ChannelEnds& ends = *role_.endsOf(channel);
    require(role_.role.number == ends.filler || role_.role.number == ends.reader, "only its two roles use a channel");
    if (op.code == Opcode::Acquire) {
      const auto count = std::ranges::count(held, channel, &Held::value_type::second);
      require(count < function_.definedBy(channel, Opcode::SharedAlloc)->stages,
              "a role does not wait for a stage while it holds them all");
      if (isFollowed(channel)) {
        held[op.results[0]] = channel;
      }
      return;
    }
    const bool writes = fillsBuffer(op) || op.code == Opcode::TmaBoxLoad;
    require(op.code == Opcode::Release || op.code == Opcode::SharedView || writes == fills(channel),
            "only its filler writes a channel, and only its reader reads it");
    requireHeld(held, channel, op.operands[1]);
    if (op.code == Opcode::Release || op.code == Opcode::TmaBoxLoad) {
      held.erase(op.operands[1]);
    }
  }

  // A view reads nothing until it is used.
  void checkViews(const Op& op, const Held& held) const {
    for (size_t i = 0; i < op.operands.size(); ++i) {
      const Op* view = function_.definedBy(op.operands[i], Opcode::SharedView);
      if (view != nullptr && role_.endsOf(view->operands[0]) != nullptr) {
        require((op.code == Opcode::TensorMma && i == 2) == fills(view->operands[0]),
                "only its filler writes a channel, and only its reader reads it");
        requireHeld(held, view->operands[0], view->operands[1]);
      }
    }
  }

  static void rename(Held& held, std::span<const ValueId> from, std::span<const ValueId> to) {
    Held renamed;
    for (size_t i = 0; i < from.size(); ++i) {
      if (const auto found = held.find(from[i]); found != held.end()) {
        renamed[to[i]] = found->second;
        held.erase(found);
      }
    }
    held.merge(renamed);
  }

  void checkIf(const Op& op, Held& held) {
    std::array sides = {held, held};
    for (size_t side = 0; side < sides.size(); ++side) {
      checkRegion(op.regions[side], sides[side]);
      rename(sides[side], function_[op.regions[side]].yields, op.results);
    }
    op_ = &op;
    require(sides[0] == sides[1], "both sides of a branch end with the same stages held");
    held = std::move(sides[0]);
  }

  // A carried stage that starts as -1 is none in the first iteration, and its Release says so.
  void noteEmptyStages(const Op& loop, std::span<const ValueId> arguments, Held& held) const {
    for (const OpId id : function_[loop.regions.back()].ops) {
      const Op& release = function_[id];
      if (release.code != Opcode::Release || !release.mayBeNone) {
        continue;
      }
      const auto argument = std::ranges::find(arguments, release.operands[1]);
      if (argument != arguments.end() &&
          constantBits(function_, loop.operands[boundCount(loop) + (argument - arguments.begin())]) == UINT32_MAX) {
        held[*argument] = release.operands[0];
      }
    }
  }

  void checkLoop(const Op& op, Held& held) {
    const auto carried = [&](RegionId region) {
      return std::span(function_[region].arguments).last(op.results.size());
    };
    const RegionId body = op.regions.back();
    rename(held, std::span(op.operands).subspan(boundCount(op)), carried(op.regions[0]));
    if (op.code == Opcode::While) {
      Held tested = held;
      checkRegion(op.regions[0], tested);
      op_ = &op;
      require(tested == held, "each iteration releases as many stages as it acquires");
      rename(held, carried(op.regions[0]), carried(body));
    }
    noteEmptyStages(op, carried(body), held);
    Held next = held;
    checkRegion(body, next);
    rename(next, function_[body].yields, carried(body));
    op_ = &op;
    require(next == held, "each iteration releases as many stages as it acquires");
    rename(held, carried(body), op.results);
  }

  const Compilation& role_;
  const Function& function_;
  std::string_view pass_;
  Releases releases_;
  const Op* op_ = nullptr;
};

bool acquires(const Compilation& role, ValueId channel) {
  return std::ranges::any_of(findOps(role.function, Opcode::Acquire),
                             [&](OpId id) { return role.function[id].operands[0] == channel; });
}

void checkEnds(const Compilation& kernel, const ChannelEnds& ends, std::string_view pass) {
  const std::vector<const Compilation*> roles = kernel.allPartitions();
  const Op* alloc = kernel.function.definedBy(ends.buffer, Opcode::SharedAlloc);
  const auto require = [&](bool condition, std::string_view rule) {
    if (!condition) {
      failScheduleRule(kernel, alloc, pass, rule);
    }
  };
  const auto isRole = [&](int32_t number) { return number >= 0 && number < std::ssize(roles); };
  require(alloc != nullptr && isRole(ends.filler) && isRole(ends.reader) && ends.filler != ends.reader &&
              std::ranges::count(kernel.channels, ends.buffer, &ChannelEnds::buffer) == 1,
          "one role fills a channel, and one other reads it");
  const Compilation& filler = *roles[ends.filler];
  const Compilation& reader = *roles[ends.reader];
  require(acquires(filler, ends.buffer) == acquires(reader, ends.buffer),
          "both its roles acquire a channel, or neither");
  for (const Compilation* role : {&filler, &reader}) {
    const Op* own = role->function.definedBy(ends.buffer, Opcode::SharedAlloc);
    require(own != nullptr && haveSameAttributes(*own, *alloc) &&
                role->function.type(ends.buffer) == kernel.function.type(ends.buffer) &&
                (!acquires(*role, ends.buffer) ||
                 role->placement.buffers[ends.buffer] == filler.placement.buffers[ends.buffer]),
            "both its roles agree on a channel's stages, type and layout");
  }
}

}  // namespace

void verifyChannels(const Compilation& kernel, std::string_view pass, Releases releases) {
  if (kernel.channels.empty()) {
    return;
  }
  std::ranges::for_each(kernel.channels, [&](const ChannelEnds& ends) { checkEnds(kernel, ends, pass); });
  for (const Compilation* role : kernel.allPartitions()) {
    RoleVerifier(*role, pass, releases).run();
  }
}

}  // namespace tk
