// Runs a kernel on more warps than it asked for where those could not hold its tiles. Its results do not depend on
// their number.
//
// A loop whose accumulators alone overflow a thread's registers spills on every iteration, which costs several times
// more than its dots. And since every register is unrolled, the assembler takes minutes over a thread that holds
// a thousand elements of each tile.

#include <algorithm>

#include "compiler/passes/register_budget.h"
#include "compiler/support/text.h"

namespace tk {
namespace {

using namespace tile;

constexpr int64_t kRegisterBytes = 4;
constexpr int64_t kRegistersForAddresses = 16;
constexpr int64_t kMostStepsPerThread = 8192;  // About what the instruction cache holds.

// The most that some loop or tile needs, of all threads together.
struct Need {
  void raise(int64_t wanted, Loc where) {
    loc = wanted > amount ? where : loc;
    amount = std::max(amount, wanted);
  }

  int64_t amount = 0;
  Loc loc;
};

void useWarps(Compilation& compilation, ThreadCounts counts, Loc loc, std::string_view reason) {
  if (counts.warpBits != compilation.counts.warpBits) {
    compilation.remark(
        loc, concat("using ", counts.warps(), " warps: with the ", compilation.counts.warps(), " asked for, ", reason));
    compilation.counts = counts;
  }
}

void fitAccumulators(Compilation& compilation, Need bytes) {
  const Target& target = compilation.target;
  ThreadCounts counts = compilation.counts;
  const auto registersEach = [&] { return bytes.amount / kRegisterBytes / counts.threads(); };
  const int64_t before = registersEach();
  while (registersEach() + kRegistersForAddresses > target.registersPerThread &&
         2 * counts.threads() * target.registersPerThread <= target.registersPerProgram) {
    ++counts.warpBits;
  }
  useWarps(compilation, counts, bytes.loc,
           concat("this loop's dots would need ", before, " registers in each thread, and ", target.name, " has ",
                  target.registersPerThread));
}

// A kernel that is too long gets warps until it is half as long as that.
void shortenThreads(Compilation& compilation, Need elements, int64_t steps) {
  const Target& target = compilation.target;
  ThreadCounts counts = compilation.counts;
  const int64_t held = elements.amount / counts.threads();
  const int64_t length = steps / counts.threads();
  const bool overflows = held > target.registersPerThread + 1;
  if (target.registersPerProgram == 0 || (!overflows && length <= kMostStepsPerThread)) {
    return;
  }
  while (counts.threads() < std::min<int64_t>(target.maxThreads, elements.amount) &&
         (overflows || 2 * steps / counts.threads() > kMostStepsPerThread)) {
    ++counts.warpBits;
  }
  useWarps(compilation, counts, elements.loc,
           overflows ? concat("each thread would hold ", held, " elements of this tile")
                     : concat("each thread's code would have about ", length, " instructions"));
}

}  // namespace

void addWarps(Compilation& compilation) {
  const Function& function = compilation.function;
  Need accumulators;
  Need elements;
  int64_t steps = 0;
  bool hasDots = false;
  bool mayCountThreads = false;
  walk(function, function.body, [&](OpId id) {
    const Op& op = function[id];
    hasDots = hasDots || op.code == Opcode::Dot;
    mayCountThreads = mayCountThreads || op.code == Opcode::InlineAsm;
    accumulators.raise(op.code == Opcode::For ? accumulatorBytes(function, op) : 0, op.loc);
    if (isElementwise(op) || accessesGlobalMemory(op) || op.code == Opcode::Reduce || op.code == Opcode::Scan) {
      const int64_t count = op.operands.empty() ? 1 : elementCount(function.type(op.operands[0]).shape);
      elements.raise(count, op.loc);
      steps += count;
    }
  });
  if (mayCountThreads) {
    return;
  }
  if (hasDots) {
    fitAccumulators(compilation, accumulators);
  } else {
    shortenThreads(compilation, elements, steps);
  }
}

}  // namespace tk
