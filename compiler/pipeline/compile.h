// From tile IR to a target's assembly.
#pragma once

#include <string>
#include <vector>

#include "compiler/ir/schedule.h"
#include "compiler/ir/thread.h"
#include "compiler/ir/tile.h"
#include "compiler/support/diagnostic.h"
#include "compiler/targets/compile_options.h"
#include "compiler/transforms/insight.h"

namespace tk {

/// Everything that a launcher needs besides the grid and the arguments.
struct LaunchRecord {
  std::string entry;
  std::vector<thread::Parameter> parameters;
  int32_t threads = 0;
  int32_t sharedBytes = 0;                 ///< Dynamic shared memory.
  int32_t numWarps = 0;                    ///< Those that hold the tiles, which may be more than were asked for.
  int32_t numStages = 0;                   ///< Of the deepest pipeline; 1 without any.
  int32_t persistentPrograms = 0;          ///< On each multiprocessor, if the kernel takes a persistent grid.
  std::vector<TensorMap> tensorMaps = {};  ///< Each is one more parameter, of 128 bytes, after the others.
  Schedule schedule = {};
  LaunchConditions conditions = {};
  LaunchPlan plan = {};
  bool hasLargeCluster = false;  ///< Of more blocks than CUDA calls portable, which a launcher must allow.
};

struct CompiledKernel {
  LaunchRecord launch;
  thread::Program program;
  std::string assembly;
  std::string layouts;  ///< The optimised tile IR with the layout of each value.
  std::vector<Diagnostic> remarks;
  Insight insight;
};

/// Throws Error when the options are bad or the kernel does not fit the target.
CompiledKernel compile(tile::Function function, const Target& target, const CompileOptions& options,
                       const Sources& sources);

}  // namespace tk
