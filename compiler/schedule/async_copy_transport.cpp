#include "compiler/schedule/async_copy_transport.h"

#include <algorithm>
#include <iterator>

#include "compiler/layout/warp_copy.h"
#include "compiler/schedule/register_budget.h"

namespace tk {
namespace {

using namespace tile;

constexpr int kSmallestCopyBytes = 4;
constexpr int64_t kRegisterBytes = 4;
constexpr int64_t kMostPrefetchingRegisters = 192;  // With the accumulators.

}  // namespace

std::string_view copyObstacle(const Function& function, const FactTable& facts, const Op& load) {
  if (fillingOf(function, load) != ValueId::None) {
    return "an asynchronous copy can fill masked elements only with zero";
  }
  if (accessPattern(function, facts, load).vectorBytes() < kSmallestCopyBytes) {
    return "its elements are not known to lie in aligned runs of 4 bytes or more with one mask value";
  }
  return "";
}

std::string_view AsyncCopyTransport::obstacle(const Op& load, int64_t /*otherBytes*/) const {
  const Target& target = compilation_.target;
  const Type& type = function_.type(load.results[0]);
  const std::string_view found = copyObstacle(function_, site_.facts, load);
  if (!found.empty() || !target.hasWarpCopy()) {
    return found;
  }
  const bool isWide = accessPattern(function_, site_.facts, load).vectorBytes() == kVectorBytes &&
                      bytesOf(type) >= int64_t{kVectorBytes} * target.warpSize;
  const bool isNarrow = byteWidth(type.element) <= kNarrowWarpCopyBytes &&
                        bytesOf(type) >= int64_t{kNarrowWarpCopyBytes} * target.warpSize;
  return isWide || isNarrow ? "" : "it does not give each lane of a wave 4 or 16 bytes to copy";
}

bool AsyncCopyTransport::accepts(const Transfer& /*transfer*/) {
  return compilation_.target.hasWarpCopy() ? suitsWarpCopies() : !prefersRegisters();
}

std::vector<OpId> AsyncCopyTransport::operandLoads() const {
  std::vector<OpId> loads;
  std::ranges::copy_if(function_[function_[site_.loop].regions[0]].ops, std::back_inserter(loads), [&](OpId id) {
    return function_[id].code == Opcode::Load && site_.inputs[function_[id].results[0]] == DotInput::Direct;
  });
  return loads;
}

// Narrow copies would take four times the instructions of loads to registers.
bool AsyncCopyTransport::suitsWarpCopies() const {
  const std::vector<OpId> loads = operandLoads();
  return !loads.empty() && std::ranges::all_of(loads, [&](OpId id) {
    return obstacle(function_[id], 0).empty() &&
           accessPattern(function_, site_.facts, function_[id]).vectorBytes() >= kVectorBytes;
  });
}

// Where some operand cannot be copied, as when its rows are not aligned, and there is room for the next of each.
bool AsyncCopyTransport::prefersRegisters() const {
  int64_t bytes = accumulatorBytes(function_, function_[site_.loop]);
  bool isHindered = false;
  for (const OpId id : operandLoads()) {
    const Op& load = function_[id];
    const Type& type = function_.type(load.results[0]);
    const int64_t accesses = elementCount(type.shape) >> accessPattern(function_, site_.facts, load).vectorBits;
    bytes += std::max(bytesOf(type), accesses * kRegisterBytes);
    isHindered = isHindered || (elementCount(type.shape) >= compilation_.counts.threads() &&
                                !copyObstacle(function_, site_.facts, load).empty());
  }
  const int64_t room = std::min<int64_t>(kMostPrefetchingRegisters * compilation_.counts.threads(),
                                         compilation_.target.registersPerProgram * 3 / 4);
  return isHindered && bytes <= room * kRegisterBytes;
}

void AsyncCopyTransport::start(Inserter& at, RunAhead& ahead, RunAhead::State& state, const Destination& to,
                               bool /*isInLoop*/) {
  RunAhead::Iteration iteration = ahead.enter(at, state);
  std::vector<Op> copies;
  for (size_t i = 0; i < to.loads.size(); ++i) {
    const Op load = function_[to.loads[i]];
    const ValueId mask = ahead.mask(at, to.loads[i], iteration);
    copies.push_back({.code = Opcode::CopyStart,
                      .loc = load.loc,
                      .operands = {to.buffers[i], to.stage, iteration.values(pointerOf(load)), mask},
                      .memory = load.memory});
  }
  addCopies(at, copies, iteration);
  at.add({.code = Opcode::CopyCommit}, {});
  state = ahead.next(at, state, iteration);
}

void AsyncCopyTransport::addCopies(Inserter& at, const std::vector<Op>& copies, RunAhead::Iteration& /*iteration*/) {
  std::ranges::for_each(copies, [&](const Op& copy) { at.add(copy, {}); });
}

void AsyncCopyTransport::await(Inserter& at, int32_t pending) {
  at.add({.code = Opcode::CopyWait, .forAllWarps = true, .pending = pending}, {});
}

void AsyncCopyTransport::close(Inserter& after) { AsyncCopyTransport::await(after, 0); }

std::unique_ptr<Transport> offerAsyncCopy(Compilation& compilation, const LoopSite& site) {
  return compilation.target.hasAsyncCopy || compilation.target.hasWarpCopy()
             ? std::make_unique<AsyncCopyTransport>(compilation, site)
             : nullptr;
}

}  // namespace tk
