// Gives each further partition of a `warp_specialize` a function of its own. It works out again the scalars that it
// takes from outside, or where that would repeat a load or a loop, reads them from shared memory.
//
//   n = load(p); partition { a() } { b(n, m + 1) }   =>   n = load(p); write(n); fork; a(); rejoin
//                                                         b(read(), m + 1)

#include <algorithm>
#include <set>

#include "compiler/support/text.h"
#include "compiler/transforms/passes.h"

namespace tk {
namespace {

using namespace tile;

class Splitter {
 public:
  Splitter(Compilation& compilation, OpId partition)
      : compilation_(compilation), function_(compilation.function), id_(partition), partition_(function_[partition]) {}

  void run() {
    const std::vector<OpId> all = function_[function_.body].ops;
    const auto place = std::ranges::find(all, id_);
    if (place == all.end()) {
      fail(DiagnosticKind::Unsupported, partition_.loc,
           "Tilekern lacks warp_specialize within a run-time loop or branch");
    }
    std::vector<OpId> ops(all.begin(), place);
    findInputs(ops);
    Inserter at(function_, ops, partition_.loc);
    std::vector<OpId> prologue;
    for (const OpId id : std::vector(ops)) {
      const Op op = function_[id];
      for (const ValueId result : op.results) {
        if (needed_.contains(result) && !isRepeatable(op)) {
          handOver(result, at, prologue);
        }
      }
      if (isRepeatable(op) && isNeeded(op)) {
        prologue.push_back(id);
      }
    }
    for (size_t i = 1; i < partition_.regions.size(); ++i) {
      addWorker(i, prologue);
    }
    compilation_.role.name = "partition 0";
    const std::vector<ValueId> kept(needed_.begin(), needed_.end());
    at.add({.code = Opcode::Fork, .operands = kept}, {});
    const Region first = function_[partition_.regions[0]];
    ops.insert(ops.end(), first.ops.begin(), first.ops.end());
    at.add({.code = Opcode::Rejoin, .operands = kept}, {});
    for (size_t i = 0; i < first.yields.size(); ++i) {
      at.define(partition_.results[i], copyOf(first.yields[i]));
    }
    ops.insert(ops.end(), place + 1, all.end());
    function_[function_.body].ops = std::move(ops);
  }

 private:
  bool isRepeatable(const Op& op) const {
    const auto isScalar = [&](ValueId value) { return function_.type(value).isScalar(); };
    return op.code == Opcode::Allocate || (isPure(op) && std::ranges::all_of(op.operands, isScalar));
  }

  bool isNeeded(const Op& op) const {
    return std::ranges::any_of(op.results, [&](ValueId result) { return needed_.contains(result); });
  }

  void findInputs(const std::vector<OpId>& before) {
    for (const OpId id : before) {
      for (const ValueId result : function_[id].results) {
        outside_.insert(result);
      }
    }
    for (const RegionId region : std::span(partition_.regions).subspan(1)) {
      const ValueTable<int> uses = countUses(function_, region);
      std::ranges::copy_if(outside_, std::inserter(needed_, needed_.end()),
                           [&](ValueId value) { return uses[value] > 0; });
    }
    for (auto id = before.rbegin(); id != before.rend(); ++id) {
      if (const Op& op = function_[*id]; isRepeatable(op) && isNeeded(op)) {
        needed_.insert(op.operands.begin(), op.operands.end());
      }
    }
    for (const ValueId value : needed_) {
      if (!function_.type(value).isScalar()) {
        fail(DiagnosticKind::Type, partition_.loc, "only the first partition of warp_specialize can be given a tile",
             "pass it through shared memory");
      }
    }
  }

  void handOver(ValueId value, Inserter& writer, std::vector<OpId>& prologue) {
    const Type type = function_.type(value);
    const ValueId address =
        writer.make({.code = Opcode::Allocate, .alignment = sizeof(Bits), .bits = sizeof(Bits)}, {});
    const ValueId view = writer.make({.code = Opcode::View, .operands = {address}}, type);
    writer.add({.code = Opcode::SharedWrite, .operands = {view, writer.int32(0), value}}, {});
    prologue.insert(prologue.end(), {function_[address].definition, function_[view].definition});
    const ValueId read =
        Inserter(function_, prologue, partition_.loc).make({.code = Opcode::SharedLoad, .operands = {view}}, type);
    handed_.set(value, read);
    needed_.insert(address);
  }

  void addWorker(size_t index, std::vector<OpId> ops) {
    const ThreadCounts counts = {compilation_.counts.laneBits, log2Floor(partition_.dims[2 * (index - 1)])};
    auto worker = std::make_shared<Compilation>(Compilation{function_, compilation_.target, counts, 1});
    worker->launch = compilation_.launch;
    worker->isExplicit = true;
    worker->role = {concat("partition ", index), static_cast<int32_t>(index), partition_.dims[(2 * index) - 1]};
    Function& function = worker->function;
    const std::vector<OpId>& own = function[partition_.regions[index]].ops;
    ops.insert(ops.end(), own.begin(), own.end());
    function[function.body].ops = std::move(ops);
    walk(function, function.body, [&](OpId id) {
      handed_.apply(function[id].operands);
      std::ranges::for_each(function[id].regions, [&](RegionId region) { handed_.apply(function[region].yields); });
    });
    compilation_.partitions.push_back(std::move(worker));
  }

  Compilation& compilation_;
  Function& function_;
  OpId id_;
  Op partition_;
  std::set<ValueId> outside_;
  std::set<ValueId> needed_;
  Substitution handed_;
};

}  // namespace

void splitPartitions(Compilation& compilation) {
  const std::vector<OpId> partitions = findOps(compilation.function, Opcode::Partition);
  if (partitions.size() > 1) {
    fail(DiagnosticKind::Unsupported, compilation.function[partitions[1]].loc,
         "Tilekern lacks a second warp_specialize in one kernel");
  }
  if (!partitions.empty()) {
    Splitter(compilation, partitions[0]).run();
  }
}

}  // namespace tk
