// A loop whose accumulators alone overflow a thread's registers spills on every iteration, which costs several times
// more than its dots. Such a kernel runs on more warps than it asked for; its results do not depend on their number.

#include <algorithm>

#include "compiler/passes/passes.h"
#include "compiler/support/text.h"

namespace tk {
namespace {

using namespace tile;

constexpr int64_t kRegisterBytes = 4;
constexpr int64_t kRegistersForAddresses = 16;

int64_t bytesOf(const Type& type) { return elementCount(type.shape) * byteWidth(type.element); }

// The results of the dots that a loop carries, and the largest of its other dots.
int64_t accumulatorBytes(const Function& function, const Op& loop) {
  const Region& body = function[loop.regions.back()];
  int64_t carried = 0;
  int64_t passing = 0;
  for (const OpId id : body.ops) {
    if (const Op& op = function[id]; op.code == Opcode::Dot) {
      const int64_t bytes = bytesOf(function.type(op.results[0]));
      const bool isCarried = std::find(body.yields.begin(), body.yields.end(), op.results[0]) != body.yields.end();
      carried += isCarried ? bytes : 0;
      passing = std::max(passing, isCarried ? 0 : bytes);
    }
  }
  return carried + passing;
}

}  // namespace

void addWarps(Compilation& compilation) {
  const Function& function = compilation.function;
  const Target& target = compilation.target;
  int64_t bytes = 0;
  Loc loc;
  bool mayCountThreads = false;
  walk(function, function.body, [&](OpId id) {
    const Op& op = function[id];
    mayCountThreads = mayCountThreads || op.code == Opcode::InlineAsm;
    if (const int64_t held = op.code == Opcode::For ? accumulatorBytes(function, op) : 0; held > bytes) {
      bytes = held;
      loc = op.loc;
    }
  });
  ThreadCounts counts = compilation.counts;
  const auto registersEach = [&] { return bytes / kRegisterBytes / counts.threads(); };
  const int64_t before = registersEach();
  while (!mayCountThreads && registersEach() + kRegistersForAddresses > target.registersPerThread &&
         2 * counts.threads() * target.registersPerThread <= target.registersPerProgram) {
    ++counts.warpBits;
  }
  if (counts.warpBits != compilation.counts.warpBits) {
    compilation.remark(loc, concat("using ", 1 << counts.warpBits, " warps: with the ",
                                   1 << compilation.counts.warpBits, " asked for, this loop's dots would need ", before,
                                   " registers in each thread, and ", target.name, " has ", target.registersPerThread));
    compilation.counts = counts;
  }
}

}  // namespace tk
