// What a launch or a command line asks of a compile.
#pragma once

#include <cstdint>
#include <string>

#include "compiler/ir/launch_facts.h"
#include "compiler/ir/launch_plan.h"
#include "compiler/targets/target.h"

namespace tk {

struct CompileOptions {
  int32_t numWarps = 4;
  int32_t numCtas = 1;  ///< How many thread blocks should share out a program.
  int32_t numStages = 3;
  int32_t maxRegisters = 0;  ///< For each thread; 0 leaves it to the assembler.
  int32_t wavesPerUnit = 0;  ///< Triton's `waves_per_eu`: how many warps should fit one SIMD; 0 leaves it to us.
  MatrixHints matrixHints = {};
  LaunchAttributes attributes = {};
  LaunchFacts facts = {};
  std::string schedule = {};    ///< Choices that replace the compiler's own, as `Schedule::parse` reads them.
  bool bindingHints = false;    ///< Keep to `numWarps` and `numStages`, as a cooperative launch needs.
  bool fuseMultiplyAdd = true;  ///< Triton's `enable_fp_fusion`.
  bool flushDenormals = true;   ///< Triton's `enable_reflect_ftz`: those of float32, in math functions.
  bool linkLibdevice = true;    ///< False leaves its functions declared, as in a build without it.
  bool useTensorMaps = true;    ///< False for a launcher that cannot pass them.
  bool mayChangeGrid = false;   ///< True for a launcher that can start another grid than the given one.
  bool remarkOnCosts = false;   ///< On narrow accesses and changes of layout, which most kernels have.
  bool verify = false;          ///< Check the IR after every pass.
  bool printLayouts = false;    ///< Fill in CompiledKernel::layouts.
  bool explain = false;         ///< Fill in CompiledKernel::insight.
  uint64_t lineTotals = 0;      ///< The address to which the kernel adds each line's time, or 0. See line_clocks.h.
};

}  // namespace tk
