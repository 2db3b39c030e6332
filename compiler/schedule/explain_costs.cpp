// Leaves remarks on what makes a kernel slower than it might be, once for each line. It changes nothing.

#include <set>
#include <tuple>

#include "compiler/analysis/alignment.h"
#include "compiler/ir/tile_print.h"
#include "compiler/layout/conversion.h"
#include "compiler/support/text.h"
#include "compiler/transforms/guess_signs.h"

namespace tk {
namespace {

using namespace tile;

constexpr int64_t kSmallestConversionBytes = 4096;  // Smaller ones cost little more than their barrier.

class Explainer {
 public:
  explicit Explainer(Compilation& compilation) : compilation_(compilation), function_(compilation.function) {}

  void run() { explain(function_.body); }

 private:
  void explain(RegionId region) {
    for (const OpId id : function_[region].ops) {
      const Op& op = function_[id];
      if (op.code == Opcode::Load || op.code == Opcode::Store) {
        explainAccess(id);
      } else if (op.code == Opcode::ConvertLayout) {
        explainConversion(op);
      }
      std::ranges::for_each(usualRegions(op), [&](RegionId inner) { explain(inner); });
    }
  }

  void remark(const Op& op, std::string message, std::string help) {
    if (explained_.emplace(op.loc.file, op.loc.line, op.code).second) {
      compilation_.remark(op.loc, std::move(message), std::move(help));
    }
  }

  void explainAccess(OpId id) {
    const Op& op = function_[id];
    const Type& type = function_.type(pointerOf(op));
    const int64_t size = byteWidth(type.pointee);
    const int64_t used = size << compilation_.placement.accesses[slot(id)].vector.size();
    const int64_t possible =
        std::min(int64_t{kVectorBytes}, elementCount(type.shape) / compilation_.counts.threads() * size);
    if (used >= possible) {
      return;
    }
    if (!facts_) {
      facts_ = analyseAlignment(function_);
    }
    const AccessPattern pattern = accessPattern(function_, *facts_, op);
    if (pattern.vectorBytes() >= std::min(possible, type.shape[pattern.fastest] * size)) {
      return;  // The layout of its neighbours was thought worth more.
    }
    const AxisFacts& along = (*facts_)[pointerOf(op)].axes[pattern.fastest];
    const std::string effect =
        concat("this ", name(op.code), " moves ", pattern.vectorBytes(), " bytes at a time, not ", possible, ": ");
    if (along.contiguity * size == pattern.vectorBytes()) {
      remark(op, effect + "neighbouring elements are not known to have neighbouring addresses",
             "if they do, make the last stride a constant 1, or say so with tl.max_contiguous");
    } else if (along.divisibility <= pattern.vectorBytes()) {
      remark(op, concat(effect, "its addresses are not known to be aligned to ", possible, " bytes"),
             "pad rows to a multiple of 16 bytes; tl.multiple_of promises that of a value that the kernel loads");
    } else {
      remark(op, effect + "its mask may change within a vector",
             "a bound that is a multiple of the vector's length keeps the mask whole; tl.multiple_of promises that");
    }
  }

  void explainConversion(const Op& op) {
    const Type& type = function_.type(op.results[0]);
    const int64_t bytes = bytesOf(type);
    const ValueTable<Layout>& layouts = compilation_.placement.layouts;
    if (bytes >= kSmallestConversionBytes &&
        classifyConversion(layouts[op.operands[0]], layouts[op.results[0]]) == ConversionKind::Shared) {
      remark(op,
             concat("this ", print(type), " changes layout through shared memory, which moves ", bytes,
                    " bytes twice: other warps need it than those that compute it"),
             "that is cheap once, as between a dot and its store, but costly in a loop");
    }
  }

  Compilation& compilation_;
  const Function& function_;
  std::optional<FactTable> facts_;
  std::set<std::tuple<uint32_t, uint32_t, Opcode>> explained_;
};

}  // namespace

void explainCosts(Compilation& compilation) { Explainer(compilation).run(); }

}  // namespace tk
