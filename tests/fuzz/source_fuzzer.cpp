// Python text, through the recovery of pastes, the parser and the evaluator, to verified tile IR.
#include <algorithm>

#include "compiler/ir/tile_verify.h"
#include "tests/fuzz/fuzzing.h"

void tk::fuzz::feed(std::string_view input, Job& job) {
  constexpr size_t kMostKernels = 3;
  const Selection selection = select({"input.py", std::string(input)}, {}, defaultTarget(), job.sources);
  KernelBuilder builder(selection.repro, defaultTarget(), job.sources);
  for (const uint32_t step : std::span(selection.chosen).first(std::min(selection.chosen.size(), kMostKernels))) {
    tile::verify(builder.build(std::get<repro::Launch>(selection.repro.steps[step])), "the frontend");
  }
}
