#include "runtime-native/cuda/sass.h"

#include <algorithm>

#include "compiler/support/text.h"
#include "runtime-native/cuda/ptxas.h"
#include "runtime-native/system/files.h"
#include "runtime-native/system/process.h"

namespace tk {

std::string sassOf(const std::string& ptx, const Target& target) {
  const Ptxas& ptxas = Ptxas::require(target);
  const std::vector<std::string> paths = cudaToolPaths("nvdisasm", "TILEKERN_NVDISASM");
  const auto tool = std::ranges::find_if(paths, isRegularFile);
  if (tool == paths.end()) {
    fail(DiagnosticKind::Unavailable, {}, "nvdisasm was not found",
         "put the CUDA Toolkit's nvdisasm on PATH, or name it in TILEKERN_NVDISASM");
  }
  const Assembled assembled = ptxas.assemble(ptx, target);
  if (assembled.cubin.empty()) {
    fail(DiagnosticKind::Value, {}, concat(ptxas.name(), " refused the kernel's PTX:\n", assembled.log));
  }
  ProcessResult result = runProcess({*tool, "--print-code", "--print-line-info", kChildInputPath}, assembled.cubin);
  if (!result.succeeded()) {
    fail(DiagnosticKind::Unavailable, {}, concat("nvdisasm cannot read code for ", target.name, ": ", result.errors));
  }
  return std::move(result.output);
}

}  // namespace tk
