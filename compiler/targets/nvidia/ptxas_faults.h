// What keeps ptxas, up to 13.0, from giving wrong values around a loop of wgmma.
//
// It takes a wgmma's first operand to be dead after its last mention in the text, even in a loop that reads it again. A
// later wgmma of the same shape then gets those registers, if a branch lies between the two. ptxas adds branches of its
// own, as for `sqrt.rn`. So each such operand is mentioned once more, behind the loop, by a store that never happens.
//
// And where it finds that the loop never runs, it leaves undefined all but one of the accumulators that start with the
// same value. So the branch round the loop also tests something that it cannot know.
#pragma once

#include <map>
#include <vector>

#include "compiler/targets/nvidia/ptx_writer.h"

namespace tk::nvidia {

/// The operands' words, by the position of the instruction that they must be mentioned after.
std::map<size_t, std::vector<thread::Reg>> findHeldOperands(const thread::Program& program);

void mentionHeldOperands(PtxWriter& out, std::span<const thread::Reg> words);

/// The positions of the branches that skip a loop of wgmma.
std::vector<size_t> findSkipsOfWgmma(const thread::Program& program);

void emitOpaqueBranch(PtxWriter& out, const thread::Instr& branch);

}  // namespace tk::nvidia
