// A grid is often sized for the longest sequence, and a mask keeps the programs beyond a shorter one's end from
// storing. They leave at once, and not after their dots and loops:
//
//   n = load(lengths + b); ...                n = load(lengths + b)
//   store(p + i, x, i < n)            =>      if first(i) < n: ...; store(p + i, x, i < n)

#include <algorithm>

#include "compiler/analysis/views.h"
#include "compiler/transforms/extents.h"
#include "compiler/transforms/passes.h"

namespace tk {
namespace {

using namespace tile;

constexpr int kDeepestMask = 8;

class Skipper {
 public:
  explicit Skipper(Function& function) : function_(function) {}

  void run() {
    separateHead();
    Inserter at(function_, head_, function_.loc);
    Extents extents(function_, at, [&](ValueId value) { return isAtHand_[value] != 0; });
    ValueId writes = ValueId::None;
    for (const OpId id : findWrites()) {
      const ValueId mask = maskOf(function_[id]);
      const ValueId mayWrite = mask != ValueId::None ? mayHold(mask, extents, at, 0) : ValueId::None;
      if (mayWrite == ValueId::None) {
        return;
      }
      writes = writes == ValueId::None ? mayWrite : at.binary(ScalarOp::Or, writes, mayWrite);
    }
    if (writes != ValueId::None) {
      at.branch(writes, std::move(rest_), {});
      function_[function_.body].ops = std::move(head_);
    }
  }

 private:
  enum Source : uint8_t { Program = 1, Memory = 2 };

  // The head is the scalars that can be had before any work.
  void separateHead() {
    std::ranges::for_each(function_[function_.body].arguments, [&](ValueId value) { isAtHand_.at(value) = 1; });
    bool mayLoad = true;
    for (const OpId id : function_[function_.body].ops) {
      const Op& op = function_[id];
      mayLoad = mayLoad && op.regions.empty() && (!hasEffects(op) || op.code == Opcode::Assume);
      const bool isHead = (isPure(op) || (mayLoad && op.code == Opcode::Load)) && op.results.size() == 1 &&
                          function_.type(op.results[0]).isScalar() &&
                          std::ranges::all_of(op.operands, [&](ValueId value) { return isAtHand_[value] != 0; });
      (isHead ? head_ : rest_).push_back(id);
      std::ranges::for_each(op.results, [&](ValueId value) { isAtHand_.at(value) = isHead ? 1 : 0; });
    }
  }

  // Nothing if the kernel has any other effect.
  std::vector<OpId> findWrites() {
    std::vector<OpId> writes;
    bool isPlain = true;
    walk(function_, function_.body, [&](OpId id) {
      const Op& op = function_[id];
      uint8_t sources = op.code == Opcode::ProgramId ? Program : 0;
      std::ranges::for_each(op.operands, [&](ValueId value) { sources |= sources_[value]; });
      std::ranges::for_each(
          op.results, [&](ValueId value) { sources_.at(value) = op.code == Opcode::Load ? uint8_t{Memory} : sources; });
      writes.resize(writes.size() + (writesGlobalMemory(op) ? 1 : 0), id);
      isPlain = isPlain &&
                (!hasEffects(op) || writesGlobalMemory(op) || op.code == Opcode::Assume || op.code == Opcode::Barrier);
    });
    return isPlain ? writes : std::vector<OpId>();
  }

  // A scalar that is true if any element of the mask is. None if that would say nothing.
  ValueId mayHold(ValueId mask, Extents& extents, Inserter& at, int depth) {
    if (function_[mask].definition == OpId::None || sources_[mask] != (Program | Memory) || depth > kDeepestMask) {
      return ValueId::None;
    }
    const Op op = function_[function_[mask].definition];
    if (rearranges(op)) {
      return mayHold(op.operands[0], extents, at, depth + 1);
    }
    if (op.code == Opcode::Elementwise && op.scalarOp == ScalarOp::And) {
      const ValueId left = mayHold(op.operands[0], extents, at, depth + 1);
      const ValueId right = mayHold(op.operands[1], extents, at, depth + 1);
      return right == ValueId::None ? left : at.narrowMask(left, right);
    }
    const DType type = function_.type(op.operands.empty() ? mask : op.operands[0]).element;
    if (op.code != Opcode::Elementwise || op.scalarOp != ScalarOp::Lt || (type != DType::I32 && type != DType::I64)) {
      return ValueId::None;
    }
    const std::optional<Extents::Extent> index = extents.of(op.operands[0]);
    const std::optional<Extents::Extent> bound = extents.of(op.operands[1]);
    if (!index || !bound || bound->span > 0) {
      return ValueId::None;
    }
    const ValueId last = at.binary(ScalarOp::Add, index->first, at.constant({type}, index->span));
    const ValueId wraps = at.binary(ScalarOp::Lt, last, index->first);
    return at.binary(ScalarOp::Or, at.binary(ScalarOp::Lt, index->first, bound->first), wraps);
  }

  Function& function_;
  std::vector<OpId> head_;
  std::vector<OpId> rest_;
  ValueTable<uint8_t> isAtHand_;
  ValueTable<uint8_t> sources_;
};

}  // namespace

void skipIdlePrograms(Compilation& compilation) {
  Function& function = compilation.function;
  const auto isHeavy = [](const Op& op) { return op.code == Opcode::Dot || op.code == Opcode::For; };
  if (std::ranges::any_of(function[function.body].ops, [&](OpId id) { return isHeavy(function[id]); })) {
    Skipper(function).run();
  }
}

}  // namespace tk
