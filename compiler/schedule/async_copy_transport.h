// cp.async, and gfx950's loads to LDS: every thread starts copies of its own, which are awaited in groups, by count.
#pragma once

#include "compiler/schedule/transport.h"

namespace tk {

class AsyncCopyTransport : public Transport {
 public:
  AsyncCopyTransport(Compilation& compilation, const LoopSite& site)
      : compilation_(compilation), function_(compilation.function), site_(site) {}

  std::string_view obstacle(const tile::Op& load, int64_t otherBytes) const override;
  bool accepts(const Transfer& transfer) override;
  void start(tile::Inserter& at, RunAhead& ahead, RunAhead::State& state, const Destination& to,
             bool isInLoop) override;
  void await(tile::Inserter& at, int32_t pending) override;
  void close(tile::Inserter& after) override;

 protected:
  /// Adds one iteration's CopyStarts, or what takes their place.
  virtual void addCopies(tile::Inserter& at, const std::vector<tile::Op>& copies, RunAhead::Iteration& iteration);

  Compilation& compilation_;
  tile::Function& function_;
  const LoopSite& site_;

 private:
  std::vector<tile::OpId> operandLoads() const;
  bool suitsWarpCopies() const;
  bool prefersRegisters() const;
};

}  // namespace tk
