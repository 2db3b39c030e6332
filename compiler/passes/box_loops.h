// Takes the tests for boxes out of a producer's loops.
#pragma once

#include "compiler/passes/channel_plan.h"

namespace tk {

/// Before the kernel is split: tells before each loop, where it can, whether all the tiles that it streams are boxes.
void decideBoxesEarly(tile::Function& function, ChannelPlan& plan);

/// Gives each loop of the producer a form for boxes alone and one for tiles at an edge, beside the one that tests.
void addLoopForms(tile::Function& producer, const ChannelPlan& plan);

}  // namespace tk
