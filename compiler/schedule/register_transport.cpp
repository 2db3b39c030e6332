// Loads run one iteration ahead into registers, and reach shared memory once the dots have finished with it:
//
//   for i:                        write(buffer, load(p(0)))
//     a = load(p(i))       =>     for i:
//     acc = dot(a, ...)             next = load(p(i + 1))
//                                   acc = dot(read(buffer), ...)
//                                   write(buffer, next)
//
// The last iteration loads its own tiles again, which is always allowed and spares every load a mask.

#include <algorithm>

#include "compiler/schedule/transport.h"

namespace tk {
namespace {

using namespace tile;

constexpr int64_t kMostBytesInThread = 256;

class RegisterTransport : public Transport {
 public:
  RegisterTransport(Compilation& compilation, OpId loop)
      : function_(compilation.function), loop_(loop), mostBytes_(kMostBytesInThread * compilation.counts.threads()) {}

  bool isAsynchronous() const override { return false; }

  std::string_view obstacle(const Op& load, int64_t otherBytes) const override {
    if (otherBytes + bytesOf(function_.type(load.results[0])) > mostBytes_) {
      return "the next iteration's tiles would take too many registers";
    }
    return reachesYield(load.results[0]) ? "its value is carried into the next iteration" : "";
  }

  bool accepts(const Transfer& /*transfer*/) override { return true; }

  void start(Inserter& at, RunAhead& ahead, RunAhead::State& state, const Destination& to, bool isInLoop) override {
    RunAhead::Iteration iteration = ahead.enter(at, state, isInLoop);
    started_.clear();
    for (const OpId load : to.loads) {
      started_.push_back(ahead.clone(at, load, iteration));
    }
    state = ahead.nextInRange(at, state, iteration);
  }

  void land(Inserter& at, const Destination& to) override {
    for (size_t i = 0; i < started_.size(); ++i) {
      const Op& load = function_[started_[i]];
      at.add({.code = Opcode::SharedWrite, .loc = load.loc, .operands = {to.buffers[i], to.stage, load.results[0]}},
             {});
    }
  }

 private:
  // What is yielded may be read from the buffer as late as the end of the body, when that holds the next tile.
  bool reachesYield(ValueId loaded) const {
    const Region& body = function_[function_[loop_].regions[0]];
    ValueTable<uint8_t> derived;
    derived.at(loaded) = 1;
    const auto anyDerived = [&](const std::vector<ValueId>& values) {
      return std::ranges::any_of(values, [&](ValueId value) { return derived[value] != 0; });
    };
    for (const OpId id : body.ops) {
      const Op& op = function_[id];
      if (isPure(op) && op.code != Opcode::Dot && op.results.size() == 1 && anyDerived(op.operands)) {
        derived.at(op.results[0]) = 1;
      }
    }
    return anyDerived(body.yields);
  }

  const Function& function_;
  OpId loop_;
  int64_t mostBytes_;
  std::vector<OpId> started_;
};

}  // namespace

std::unique_ptr<Transport> offerRegisters(Compilation& compilation, const LoopSite& site) {
  return std::make_unique<RegisterTransport>(compilation, site.loop);
}

}  // namespace tk
