// Works out a loop's values outside it, without running it: after n iterations, `p += step` is `first + n * step`.
#pragma once

#include <map>
#include <span>

#include "compiler/analysis/inductions.h"

namespace tk {

class ClosedForms {
 public:
  /// `ops` are the loop's own, in order. New ones go to `at`.
  ClosedForms(tile::Function& function, std::span<const tile::OpId> ops, tile::Inserter at);

  /// Copies what the value is made of. `known` stands for the arguments that it needs, and learns the copies.
  tile::ValueId recompute(tile::ValueId value, tile::Substitution& known);
  /// Of a value that does not vary.
  tile::ValueId hoist(tile::ValueId value) { return recompute(value, fixed_); }
  /// Of an induction whose steps do not vary. `iterations` is an unsigned scalar.
  tile::ValueId after(const Induction& induction, tile::ValueId iterations);

 private:
  tile::Function& function_;
  tile::Inserter at_;
  std::map<tile::OpId, size_t> places_;
  tile::Substitution fixed_;
};

}  // namespace tk
