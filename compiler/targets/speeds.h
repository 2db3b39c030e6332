// How fast a target is, for the cost model. docs/scheduling.md says where the figures come from.
#pragma once

#include "compiler/targets/target.h"

namespace tk {

/// Times are in cycles, and rates are for one multiprocessor in one cycle, unless a name says otherwise.
struct Speeds {
  // Of a typical chip, from its data sheet.
  std::string_view chip;
  double cyclesPerMicrosecond = 0;
  double memoryBytesPerMicrosecond = 0;  ///< What a copy reaches, for the whole chip.
  double matrixProducts = 0;             ///< Multiply-adds of 16-bit floats.
  int32_t residentWarps = 0;
  int32_t residentBlocks = 0;
  int32_t registers = 0;  ///< Of 32 bits, in one multiprocessor.
  int32_t registersPerThread = 0;
  int32_t schedulers = 4;  ///< Each issues one warp's instruction in a cycle.

  // Fitted to timings on an H100, and taken to hold elsewhere.
  double launch = 2230;              ///< Of a kernel that does nothing.
  double blockStart = 83.3;          ///< Between two thread blocks that start on one multiprocessor.
  double warpStart = 36.8;           ///< The same, for each of a block's warps.
  double memoryLatency = 412;        ///< With memory busy.
  double loopLatency = 600;          ///< The same, for what a loop streams.
  double streamLatency = 1670;       ///< Of a pipeline's copies, from their start until every warp may read them.
  double stagesIdle = 0.638;         ///< Of a pipeline's stages, those that are being read and not filled.
  double memoryBytes = 64.2;         ///< The most that one multiprocessor draws.
  double sharedBytes = 505;          ///< From shared memory.
  double clusterBytes = 12.0;        ///< From the shared memory of other blocks.
  double dependentIssue = 5.17;      ///< Between two instructions of one warp.
  double slotsPerOperation = 0.539;  ///< Of tile IR, once the scalar optimiser and the assembler have worked on it.
  double unhiddenByDots = 0.159;     ///< Of a block's arithmetic or its dots, whichever is less.
  double barrier = 19.9;             ///< With the trip through shared memory.
  double shuffle = 10.9;
  double matrixLatency = 34;      ///< From a dot's last instruction to its result.
  double warpMatrixShare = 0.35;  ///< Of the rate of warpgroup MMA, where there is that.
  double spillSlots = 22.5;       ///< Instructions for each register that does not fit.
  double baseRegisters = 25.4;    ///< For addresses and the like.
  double baseRegistersWithDots = 70;
  double liveShare = 0.478;  ///< Of live tiles, which the assembler need not hold all at once.
  double liveShareWithDots = 1;
  double prefetchedCopies = 2.4;  ///< Of a prefetched tile in registers, with its addresses.
  double prefetchHides = 0.9;     ///< Of a loop's work or its loading, whichever is less.
  double contention = 0.75;       ///< How far the lesser demands add to the largest: 1 takes the root of their squares.
  double exposedShare = 0.121;    ///< Of a lone block's work, which its transfers do not hide.
  double tail = 0.188;            ///< The share of one block's time for which the last blocks run alone.
};

Speeds speedsOf(const Target& target);

}  // namespace tk
