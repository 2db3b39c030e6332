// Where no dimension of an access is known to have neighbouring addresses, lanes go along its last. If the launch's
// strides say that another has closer ones, they go along that:
//
//   load(weights + channel[:, None] * 9 + filter[None, :] * 576)    =>    a warp touches 5 cache lines, and not 32
#include <algorithm>

#include "compiler/analysis/address_sums.h"
#include "compiler/analysis/alignment.h"
#include "compiler/analysis/ranges.h"
#include "compiler/transforms/passes.h"

namespace tk {
namespace {

using namespace tile;
using Term = Ranges::Term;

// The bytes between neighbours along `axis`, where they differ and depend on parameters alone.
std::optional<Term> strideAlong(const Sum& address, int32_t axis, Ranges& ranges, LaunchKnowledge& launch) {
  std::optional<Term> total;
  for (const auto& [product, coefficient] : address) {
    if (product.empty() || product.back() != Factor{.kind = Factor::Kind::Position, .axis = axis}) {
      continue;
    }
    const std::span<const Factor> stride = std::span(product).first(product.size() - 1);
    if (std::ranges::any_of(stride, [](const Factor& factor) { return factor.kind != Factor::Kind::Stride; })) {
      return std::nullopt;
    }
    const Term term = ranges.of(stride, coefficient);
    total = total ? launch.apply(ScalarOp::Add, DType::I64, *total, term) : term;
  }
  return total;
}

}  // namespace

void orientAccesses(Compilation& compilation) {
  Function& function = compilation.function;
  LaunchKnowledge& launch = *compilation.launch;
  std::vector<OpId> accesses;
  walk(function, function.body, [&](OpId id) {
    const auto isLong = [](int32_t length) { return length > 1; };
    if (accessesGlobalMemory(function[id]) &&
        std::ranges::count_if(function.type(pointerOf(function[id])).shape, isLong) > 1) {
      accesses.push_back(id);
    }
  });
  const FactTable facts = accesses.empty() ? FactTable() : analyseAlignment(function);
  std::erase_if(accesses, [&](OpId id) { return !accessPattern(function, facts, function[id]).run.empty(); });
  if (accesses.empty()) {
    return;
  }
  AddressSums sums(function);
  Ranges ranges(function, launch);
  for (const OpId id : accesses) {
    const std::optional<Sum>& address = sums.of(pointerOf(function[id]));
    const int32_t last = function.type(pointerOf(function[id])).rank() - 1;
    std::optional<Term> least;
    for (int32_t axis = last; address && axis >= 0; --axis) {
      const std::optional<Term> stride = strideAlong(*address, axis, ranges, launch);
      if (stride && (!least || launch.staysAtLeast(launch.apply(ScalarOp::Lt, DType::I1, *stride, *least), 1))) {
        least = stride;
        function[id].axis = last - axis;
      }
    }
  }
}

}  // namespace tk
