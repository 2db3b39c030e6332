// A product that is tiled for many rows is often launched with few, as in decoding. Where the launch shows that the
// masks drop all but the first half or quarter of every stored tile, the kernel works out only that part:
//
//   rows = pid * 128 + arange(0, 128); ...; store(c + ..., acc, rows < m)    with m <= 16    =>    arange(0, 16)

#include <algorithm>
#include <iterator>
#include <utility>

#include "compiler/analysis/alignment.h"
#include "compiler/analysis/ranges.h"
#include "compiler/analysis/views.h"
#include "compiler/transforms/passes.h"
#include "compiler/transforms/split_programs.h"

namespace tk {
namespace {

using namespace tile;

constexpr int32_t kShortest = 16;  // Of a matrix instruction.
constexpr int kDeepestMask = 8;

class Trimmer {
 public:
  explicit Trimmer(Compilation& compilation)
      : function_(compilation.function),
        launch_(*compilation.launch),
        facts_(analyseAlignment(function_)),
        ranges_(function_, launch_) {}

  // Into how many parts the write can be cut along `axis`, of which only the first writes anything.
  int32_t idleParts(OpId write, int axis) {
    const ValueId mask = maskOf(function_[write]);
    return mask != ValueId::None ? partsBeyond(mask, axis, 0) : 1;
  }

 private:
  int32_t partsBeyond(ValueId mask, int axis, int depth) {
    const int32_t length = function_.type(mask).shape[axis];
    if (function_[mask].definition == OpId::None || length <= kShortest || depth > kDeepestMask) {
      return 1;
    }
    const Op& op = function_[function_[mask].definition];
    if (rearranges(op)) {
      const std::optional<int> source = op.code != Opcode::Splat ? sourceAxis(function_, op, axis) : std::nullopt;
      const bool isWhole = source && function_.type(op.operands[0]).shape[*source] == length;
      return isWhole ? partsBeyond(op.operands[0], *source, depth + 1) : 1;
    }
    if (op.code == Opcode::Elementwise && op.scalarOp == ScalarOp::And) {
      return std::max(partsBeyond(op.operands[0], axis, depth + 1), partsBeyond(op.operands[1], axis, depth + 1));
    }
    if (op.code != Opcode::Elementwise || op.scalarOp != ScalarOp::Lt ||
        !isSigned(function_.type(op.operands[0]).element) || !isInteger(function_.type(op.operands[0]).element) ||
        facts_[op.operands[0]].axes[axis].contiguity < length || facts_[op.operands[1]].axes[axis].constancy < length) {
      return 1;
    }
    const Ranges::Term excess =
        launch_.apply(ScalarOp::Sub, DType::I64, ranges_.of(op.operands[0]), ranges_.of(op.operands[1]));
    int32_t kept = length;
    while (kept > kShortest && launch_.staysAtLeast(excess, -kept / 2)) {
      kept /= 2;
    }
    return length / kept;
  }

  const Function& function_;
  LaunchKnowledge& launch_;
  FactTable facts_;
  Ranges ranges_;
};

}  // namespace

void trimTiles(Compilation& compilation) {
  Function& function = compilation.function;
  std::vector<OpId> writes = findOps(function, Opcode::Store);
  std::ranges::copy(findOps(function, Opcode::Atomic), std::back_inserter(writes));
  const auto shapeOf = [&](OpId write) { return function.type(pointerOf(function[write])).shape; };
  const auto largest = std::ranges::max_element(writes, {}, [&](OpId write) { return elementCount(shapeOf(write)); });
  if (!compilation.launch->isChecked() || largest == writes.end() || maskOf(function[*largest]) == ValueId::None ||
      findOps(function, Opcode::Dot).empty()) {
    return;
  }
  Trimmer trimmer(compilation);
  for (int axis = 0; std::cmp_less(axis, shapeOf(*largest).size()); ++axis) {
    const std::optional<SplitPlan> plan =
        trimmer.idleParts(*largest, axis) > 1 ? planSplit(function, *compilation.launch, axis) : std::nullopt;
    int32_t parts = plan ? plan->mostUsefulParts : 1;
    for (const OpId write : parts > 1 ? writes : std::vector<OpId>()) {
      const std::optional<int> cut = plan->cutOf(write);
      parts = cut ? std::min(parts, trimmer.idleParts(write, *cut)) : parts;
    }
    if (plan && parts > 1) {
      keepFirstPart(function, *plan, parts);
      removeDeadCode(compilation);
      simplify(compilation);
      return trimTiles(compilation);
    }
  }
}

}  // namespace tk
