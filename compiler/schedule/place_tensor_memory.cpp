// Gives each of a Gluon kernel's allocations in tensor memory its columns, within the one that a program may make.
//
//   a = allocate 128; b = allocate 16; ...   =>   base = tensor_allocate 256; a = base; b = base + 128; ...
//                                                 tensor_free base
//
// Columns are used again only where not all would fit, since the tensor cores may run on past a tile's last use.

#include <algorithm>

#include "compiler/analysis/shared_buffers.h"
#include "compiler/layout/tensor_memory_layouts.h"
#include "compiler/support/text.h"
#include "compiler/transforms/passes.h"

namespace tk {
namespace {

using namespace tile;

constexpr Bits kColumnAlignment = 4;

bool allocatesColumns(const Op& op) { return op.code == Opcode::Allocate && op.inTensorMemory; }

class Placer {
 public:
  Placer(const Function& function, const SharedBuffers& buffers, bool reuses) : function_(function), buffers_(buffers) {
    std::ranges::for_each(buffers.lasting, [&](ValueId allocation) { place(allocation); });
    visit(function.body, reuses);
  }

  std::map<ValueId, Bits> firsts;
  Bits peak = 0;
  Loc highest;

 private:
  void place(ValueId allocation) {
    const Op& op = function_[function_[allocation].definition];
    if (!allocatesColumns(op) || firsts.contains(allocation)) {
      return;
    }
    Bits first = 0;
    for (auto taken = live_.begin(); taken != live_.end() && first + op.bits > taken->first; ++taken) {
      first = (taken->second + kColumnAlignment - 1) / kColumnAlignment * kColumnAlignment;
    }
    firsts[allocation] = first;
    live_[first] = first + op.bits;
    if (first + op.bits > peak) {
      peak = first + op.bits;
      highest = op.loc;
    }
  }

  // Partitions run at the same time, so what one has finished with is not free for another.
  void visit(RegionId region, bool releases) {
    for (const OpId id : function_[region].ops) {
      const Op& op = function_[id];
      if (op.code == Opcode::Allocate) {
        place(op.results[0]);
      }
      std::ranges::for_each(op.regions,
                            [&](RegionId inner) { visit(inner, releases && op.code != Opcode::Partition); });
      for (auto [entry, end] = buffers_.releasedAfter.equal_range(id); releases && entry != end; ++entry) {
        if (firsts.contains(entry->second)) {
          live_.erase(firsts[entry->second]);
        }
      }
    }
  }

  const Function& function_;
  const SharedBuffers& buffers_;
  std::map<Bits, Bits> live_;  // From a first column to the end.
};

void rewrite(Function& function, RegionId region, ValueId base, const std::map<ValueId, Bits>& firsts) {
  std::vector<OpId> ops;
  for (const OpId id : std::vector(function[region].ops)) {
    const Op op = function[id];
    std::ranges::for_each(op.regions, [&](RegionId inner) { rewrite(function, inner, base, firsts); });
    if (allocatesColumns(op)) {
      Inserter at(function, ops, op.loc);
      at.define(op.results[0], copyOf(at.binary(ScalarOp::Add, base, at.constant({}, firsts.at(op.results[0])))));
    } else {
      ops.push_back(id);
    }
  }
  function[region].ops = std::move(ops);
}

// A copy takes no predicate, so a pipelined kernel may end with some that it neither needs nor waits for. They must not
// land in columns that another program has been given. A partition's mbarrier is made `outside` it, where it can
// fill a gap, and where the thread blocks can meet.
void awaitCopies(Function& function, RegionId region, std::vector<OpId>* outside = nullptr) {
  std::optional<Loc> last;
  const auto look = [&](OpId id) { last = function[id].code == Opcode::TensorCopy ? function[id].loc : last; };
  std::vector<OpId> ops;
  for (const OpId id : std::vector(function[region].ops)) {
    look(id);
    for (const RegionId inner : std::vector(function[id].regions)) {
      function[id].code == Opcode::Partition ? awaitCopies(function, inner, &ops) : walk(function, inner, look);
    }
    ops.push_back(id);
  }
  function[region].ops = ops;
  if (!last) {
    return;
  }
  Inserter at(function, ops, *last);
  Inserter early(function, outside != nullptr ? *outside : ops, *last);
  const ValueId address = early.make({.code = Opcode::Allocate, .alignment = sizeof(Bits), .bits = sizeof(Bits)}, {});
  const Op view = {.code = Opcode::View, .operands = {address}};
  early.add({.code = Opcode::MbarrierInit, .operands = {early.make(view, {DType::I64})}, .bits = 1}, {});
  const ValueId mbarrier = at.make(view, {DType::I64});
  at.add({.code = Opcode::TensorCommit, .operands = {mbarrier}}, {});
  at.add({.code = Opcode::MbarrierWait, .operands = {mbarrier, at.int32(0)}}, {});
  at.add({.code = Opcode::MbarrierInvalidate, .operands = {mbarrier}}, {});
  function[region].ops = std::move(ops);
}

}  // namespace

void placeTensorMemory(Compilation& compilation) {
  Function& function = compilation.function;
  const std::vector<OpId> allocations = findOps(function, Opcode::Allocate);
  const auto first = std::ranges::find_if(allocations, [&](OpId id) { return allocatesColumns(function[id]); });
  if (first == allocations.end()) {
    return;
  }
  const auto capacity = static_cast<Bits>(compilation.target.tensorMemory.columns);
  const SharedBuffers buffers(function);
  const Placer placed(function, buffers, Placer(function, buffers, false).peak > capacity);
  if (placed.peak > capacity) {
    fail(DiagnosticKind::Limit, placed.highest,
         concat("with this, the kernel needs ", placed.peak, " columns of tensor memory, and ", compilation.target.name,
                " has ", capacity),
         "a column holds 32 bits of each of 128 rows");
  }
  const auto columns = static_cast<Bits>(allocatedColumns(static_cast<int32_t>(placed.peak)));
  std::vector<OpId> ops;
  Inserter at(function, ops, function[*first].loc);
  const ValueId base = at.make({.code = Opcode::TensorAllocate, .bits = columns}, {});
  rewrite(function, function.body, base, placed.firsts);
  awaitCopies(function, function.body);
  ops.insert(ops.end(), function[function.body].ops.begin(), function[function.body].ops.end());
  at.add({.code = Opcode::TensorFree, .operands = {base}, .bits = columns}, {});
  function[function.body].ops = std::move(ops);
}

}  // namespace tk
