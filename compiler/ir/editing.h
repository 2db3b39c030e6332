// What passes share for reading and rewriting tile IR.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <optional>
#include <type_traits>
#include <vector>

#include "compiler/ir/tile.h"

namespace tk::tile {

template <typename Id>
constexpr size_t slot(Id id) {
  return static_cast<size_t>(id);
}

/// A table by value that grows on demand. It has pages only where it is written, so that one for a small region of a
/// long kernel is small too.
template <typename Entry>
class ValueTable {
 public:
  ValueTable() = default;
  explicit ValueTable(Entry absent) : absent_(std::move(absent)) {}

  const Entry& operator[](ValueId value) const {
    const size_t page = slot(value) / kPageLength;
    return page < ends_.size() && ends_[page] > 0 ? entries_[placeOf(value)] : absent_;
  }
  Entry& at(ValueId value) {
    const size_t page = slot(value) / kPageLength;
    if (page >= ends_.size() || ends_[page] == 0) {
      addPage(page);
    }
    return entries_[placeOf(value)];
  }

 private:
  static constexpr size_t kPageLength = 512;

  size_t placeOf(ValueId value) const {
    return ends_[slot(value) / kPageLength] - kPageLength + (slot(value) % kPageLength);
  }
  void addPage(size_t page) {
    entries_.resize(entries_.size() + kPageLength, absent_);
    ends_.resize(std::max(ends_.size(), page + 1));
    ends_[page] = static_cast<uint32_t>(entries_.size());
  }

  Entry absent_{};
  std::vector<uint32_t> ends_;  // Of each page among the entries, or 0.
  std::vector<Entry> entries_;
};

/// The same, for entries that own memory. Only those that have been written are made, and references to them last.
template <typename Entry>
  requires(!std::is_trivially_copyable_v<Entry>)
class ValueTable<Entry> {
 public:
  ValueTable() = default;
  explicit ValueTable(Entry absent) : absent_(std::move(absent)) {}

  const Entry& operator[](ValueId value) const { return places_[value] > 0 ? entries_[places_[value] - 1] : absent_; }
  Entry& at(ValueId value) {
    uint32_t& place = places_.at(value);
    if (place == 0) {
      entries_.push_back(absent_);
      place = static_cast<uint32_t>(entries_.size());
    }
    return entries_[place - 1];
  }

 private:
  Entry absent_{};
  ValueTable<uint32_t> places_;  // From 1.
  std::deque<Entry> entries_;
};

/// Replacements for values; a value without one stands for itself.
class Substitution {
 public:
  ValueId operator()(ValueId value) const { return table_[value] == ValueId::None ? value : table_[value]; }
  void set(ValueId from, ValueId to) { table_.at(from) = to; }
  void apply(std::vector<ValueId>& values) const;

 private:
  ValueTable<ValueId> table_{ValueId::None};
};

/// Visits each operation of a region in order, and after it those of its own regions. `visit` may not add any.
void walk(const Function& function, RegionId region, const std::function<void(OpId)>& visit);

/// Those of the whole function that have this opcode, in the order of `walk`.
std::vector<OpId> findOps(const Function& function, Opcode code);

/// Rebuilds each list of operations in a region, inner ones first: `replace` appends what takes an operation's place.
void rewrite(Function& function, RegionId region, const std::function<void(OpId, std::vector<OpId>&)>& replace);

/// How often each value is an operand or a yield within a region, at any depth.
ValueTable<int> countUses(const Function& function, RegionId region);

/// Whether the operation must run even when nothing uses its results. Its regions are not considered.
bool hasEffects(const Op& op);
/// Whether it is `gdc_wait` or `gdc_launch_dependents`. Every warp of every role runs those in their place, and no
/// access moves up past a wait.
inline bool isGridDependency(const Op& op) {
  return op.code == Opcode::InlineAsm && op.text.starts_with("griddepcontrol.") && op.operands.empty();
}
/// Whether the results depend on the operands alone, and there are no regions.
bool isPure(const Op& op);
bool isElementwise(const Op& op);
bool accessesGlobalMemory(const Op& op);
inline bool writesGlobalMemory(const Op& op) { return op.code == Opcode::Store || op.code == Opcode::Atomic; }
/// Whether its first two operands are a buffer and the stage that it writes.
inline bool fillsBuffer(const Op& op) { return op.code == Opcode::CopyStart || op.code == Opcode::SharedWrite; }
inline bool hasScales(const Op& op) { return op.code == Opcode::Dot && op.operands.size() > 3; }
inline bool isInTensorMemory(const Op& op) { return op.dotMode >= DotMode::Tensor; }
inline bool isChannelOp(const Op& op) { return op.code >= Opcode::Acquire && op.code <= Opcode::TmaBoxFence; }
inline bool isGluonOp(const Op& op) { return op.code >= Opcode::Allocate; }
inline bool isTmaCopy(const Op& op) { return op.code >= Opcode::TmaLoad && op.code <= Opcode::TmaAtomic; }
inline bool isTcgen05(const Op& op) { return op.code >= Opcode::TensorAllocate && op.code <= Opcode::TensorCommit; }
/// Whether it is a TMA gather or scatter.
inline bool picksRows(const Function& function, const Op& op) {
  return isTmaCopy(op) && !function.type(op.operands[2]).isScalar();
}
/// Whether the kernel states layouts or has Gluon's operations, and so is its own schedule.
bool isExplicit(const Function& function);
/// The first operation on shared memory, queues or warps, which only the simulator and a GPU can run. Null without one.
const Op* firstHardwareOp(const Function& function);
/// The pointer and the mask of a global access. The mask may be None.
ValueId pointerOf(const Op& op);
ValueId maskOf(const Op& op);
/// How many leading operands of a For or a While are not carried values.
inline size_t boundCount(const Op& loop) { return loop.code == Opcode::For ? 3 : 0; }

std::optional<Bits> constantBits(const Function& function, ValueId value);
/// What a Load gives where it is masked off. None stands for zeros.
ValueId fillingOf(const Function& function, const Op& load);
/// Whether the value is a constant or a splat.
bool isUniform(const Function& function, ValueId value);

/// Gives the value again. `simplify` removes it.
inline Op copyOf(ValueId value) { return {.code = Opcode::Reshape, .operands = {value}}; }

/// Makes operations, and appends them to a list that the caller later gives to a region.
class Inserter {
 public:
  Inserter(Function& function, std::vector<OpId>& ops, Loc loc) : function_(function), ops_(ops), loc_(loc) {}

  OpId add(Op op, const std::vector<Type>& resultTypes);
  ValueId make(Op op, const Type& type) { return function_[add(std::move(op), {type})].results[0]; }
  /// Makes an existing value, whose old definition is being dropped, the result of `op`.
  void define(ValueId value, Op op);
  /// Copies an operation, reading its operands through `values` and recording its results there.
  OpId clone(OpId original, Substitution& values);

  ValueId constant(const Type& type, Bits bits);
  ValueId int32(int32_t value) { return constant({DType::I32}, static_cast<uint32_t>(value)); }
  ValueId splat(ValueId scalar, const Shape& shape);
  ValueId binary(ScalarOp op, ValueId left, ValueId right);
  ValueId select(ValueId condition, ValueId ifTrue, ValueId ifFalse);
  ValueId convert(ValueId value, DType to);
  /// An If without results.
  OpId branch(ValueId condition, std::vector<OpId> ifTrue, std::vector<OpId> ifFalse);
  /// `mask` and `condition`, where the mask may be None.
  ValueId narrowMask(ValueId mask, ValueId condition);

 private:
  Function& function_;
  std::vector<OpId>& ops_;
  Loc loc_;
};

/// How often a For whose index has 32 or 64 bits runs, as an unsigned scalar of that width.
ValueId countTrips(const Function& function, const Op& loop, Inserter& at);

/// Adds a carried value to a For, and returns the body's argument for it. The caller appends the yield.
ValueId addCarried(Function& function, OpId loop, ValueId initial);

}  // namespace tk::tile
