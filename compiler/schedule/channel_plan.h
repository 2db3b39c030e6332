// Which further roles a kernel gets, and which of its tiles pass through which buffers.
#pragma once

#include <optional>
#include <vector>

#include "compiler/schedule/register_budget.h"
#include "compiler/schedule/tma_boxes.h"

namespace tk {

struct ChannelPlan {
  /// Transfers between the same roles that are never under way together share one.
  struct Buffer {
    enum class Kind : uint8_t {
      Stream,    ///< A channel for loads of an innermost loop.
      Resident,  ///< A channel of one stage, for other loads.
      Sums,      ///< A channel in tensor memory, for what a loop's dot has added up.
      Outgoing,  ///< For stores.
    };

    Kind kind;
    tile::Type type;
    int fastest;
    tile::OpId firstAccess;
    int32_t filler = 0;  ///< Both are numbers of roles.
    int32_t reader = 0;
    int busyUntil = 0;  ///< A position in the order of `walk`.
  };

  struct Transfer {
    tile::OpId access;  ///< A Load, a Store or a Dot.
    size_t buffer;
    tile::OpId loop;  ///< The innermost around it.
    std::optional<Box> box;
    /// An I1 scalar from before that loop, if it can be told there: whether some of its tiles are no boxes.
    tile::ValueId mayNotBeBox = tile::ValueId::None;
  };

  std::vector<const WarpRole*> roles;  ///< From number 1 on.
  std::vector<Buffer> buffers;
  std::vector<Transfer> transfers;
  int32_t stages = 0;     ///< Of each stream.
  int32_t sumStages = 1;  ///< Of each channel of sums.
  RegisterBudget registers;
};

/// Gives nothing where producer warps cannot be used or would not pay, with a remark if a loop asked for them.
std::optional<ChannelPlan> planChannels(Compilation& compilation);

/// A remark, if a loop asked for producer warps.
void explainNoProducer(Compilation& compilation, std::string_view reason);

}  // namespace tk
