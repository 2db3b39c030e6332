// The ways in which a loop's warps can move a later iteration's tiles into shared memory.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "compiler/analysis/dot_inputs.h"
#include "compiler/schedule/run_ahead.h"
#include "compiler/transforms/passes.h"

namespace tk {

/// A loop that is to be scheduled.
struct LoopSite {
  tile::OpId loop;
  const FactTable& facts;
  const MemoryEffects& kernelEffects;
  tile::ValueTable<DotInput> inputs;
  tile::ValueTable<int> uses;  ///< Within the loop.
  bool mayLoadEarly;           ///< Copies are awaited by count, so no pipeline can hold another.
  bool runsOnce;               ///< Whether no loop surrounds it.
};

/// The loads of a loop that start early.
struct Transfer {
  std::vector<tile::OpId> loads = {};
  Slice slice = {};                      ///< What their operands depend on.
  int64_t bytes = 0;                     ///< In one iteration.
  std::vector<Diagnostic> remarks = {};  ///< On the loads that are left out.
};

class Transport {
 public:
  /// One stage of each load's buffer, and the iteration whose tiles go there.
  struct Destination {
    std::span<const tile::OpId> loads;
    std::span<const tile::ValueId> buffers;
    tile::ValueId stage;
  };

  virtual ~Transport() = default;

  /// Whether tiles land by themselves, in a ring of stages. Otherwise they wait in registers for a buffer of one.
  virtual bool isAsynchronous() const { return true; }
  /// Whether starting them takes a branch, which no dot may run past.
  virtual bool branches() const { return false; }
  /// Why this load cannot travel beside `otherBytes` of others. Empty if it can.
  virtual std::string_view obstacle(const tile::Op& load, int64_t otherBytes) const = 0;
  /// Whether it is the best way for these loads. If not, the next of `kTransports` is asked.
  virtual bool accepts(const Transfer& transfer) = 0;

  /// Gives the buffer of the transfer's load number `index`.
  virtual tile::Op describeBuffer(tile::Op alloc, size_t /*index*/) const { return alloc; }
  virtual void open(tile::Inserter& /*before*/) {}
  /// Starts the loads of the iteration that `state` names, and advances that.
  virtual void start(tile::Inserter& at, RunAhead& ahead, RunAhead::State& state, const Destination& to,
                     bool isInLoop) = 0;
  /// Follows each `start`, once nothing reads the stage.
  virtual void land(tile::Inserter& /*at*/, const Destination& /*to*/) {}
  /// Begins an iteration, while `pending` later ones' tiles are under way.
  virtual void await(tile::Inserter& /*at*/, int32_t /*pending*/) {}
  /// Comes between the iteration's `start` and its first read of a buffer, if it `branches`.
  virtual void acquire(tile::Inserter& /*at*/, std::span<const tile::ValueId> /*buffers*/) {}
  virtual void close(tile::Inserter& /*after*/) {}
};

/// Each gives null where the target or the loop has no use for it.
std::unique_ptr<Transport> offerTma(Compilation& compilation, const LoopSite& site);
std::unique_ptr<Transport> offerAsyncCopy(Compilation& compilation, const LoopSite& site);
std::unique_ptr<Transport> offerRegisters(Compilation& compilation, const LoopSite& site);

/// The best first.
inline constexpr std::array kTransports = {offerTma, offerAsyncCopy, offerRegisters};

/// Why a load cannot be an asynchronous copy. Empty if it can.
std::string_view copyObstacle(const tile::Function& function, const FactTable& facts, const tile::Op& load);

}  // namespace tk
