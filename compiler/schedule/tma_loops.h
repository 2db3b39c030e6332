// Takes the tests for boxes out of loops.
#pragma once

#include <span>

#include "compiler/schedule/channel_plan.h"

namespace tk {

/// An I1 scalar: whether these boxes of a For's own accesses hold in all its iterations. None if it cannot be told.
tile::ValueId areAlwaysBoxes(tile::Function& function, tile::OpId loop, std::span<const Box* const> boxes,
                             tile::Inserter& before);

/// Before the kernel is split: tells before each loop, where it can, whether all the tiles that it streams are boxes.
void decideBoxesEarly(tile::Function& function, ChannelPlan& plan);

/// Gives each loop in which this role copies boxes a form for boxes alone and one for tiles at an edge, beside the one
/// that tests.
void addLoopForms(tile::Function& function, const ChannelPlan& plan, int32_t role);

}  // namespace tk
