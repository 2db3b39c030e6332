// A kernel that works in place often gets one tensor as two arguments. Where the launch shows that they are equal, the
// second gives way to the first, and so do their equal strides. Each thread then provably stores where it loaded, and
// no barrier is needed between the two:
//
//   x = load(source + row * a + i)         x = load(source + row * a + i)
//   store(target + row * b + i, f(x))  =>  store(source + row * a + i, f(x))
#include <algorithm>
#include <map>
#include <set>

#include "compiler/analysis/address_sums.h"
#include "compiler/analysis/alignment.h"
#include "compiler/transforms/passes.h"

namespace tk {
namespace {

using namespace tile;

class Uniter {
 public:
  explicit Uniter(Compilation& compilation)
      : function_(compilation.function),
        launch_(*compilation.launch),
        arguments_(function_[function_.body].arguments) {}

  void run() {
    for (size_t second = 0; second < arguments_.size(); ++second) {
      const int32_t group = function_.parameters[second].overlapGroup;
      for (size_t first = 0; first < second && group >= 0; ++first) {
        if (function_.parameters[first].overlapGroup == group && unite(first, second)) {
          uniteStrides(first, second);
        }
      }
    }
    if (!replaced_.empty()) {
      walk(function_, function_.body, [&](OpId id) {
        values_.apply(function_[id].operands);
        std::ranges::for_each(function_[id].regions, [&](RegionId region) { values_.apply(function_[region].yields); });
      });
    }
  }

 private:
  bool unite(size_t first, size_t second) {
    const Type& type = function_.type(arguments_[first]);
    const auto valueOf = [&](size_t parameter) {
      return launch_.add({.code = RangeStep::Code::Parameter,
                          .type = type.element == DType::Ptr ? DType::I64 : type.element,
                          .index = static_cast<int32_t>(parameter)});
    };
    if (replaced_.contains(first) || replaced_.contains(second) || kept_.contains(second) ||
        type != function_.type(arguments_[second]) ||
        function_.parameters[first].divisibility != function_.parameters[second].divisibility) {
      return false;
    }
    const LaunchKnowledge::Term left = valueOf(first);
    if (!launch_.staysAtLeast(launch_.apply(ScalarOp::Eq, DType::I1, left, valueOf(second)), 1)) {
      return false;
    }
    values_.set(arguments_[second], arguments_[first]);
    kept_.insert(first);
    replaced_.insert(second);
    return true;
  }

  void uniteStrides(size_t first, size_t second) {
    const FactTable facts = analyseAlignment(function_);
    AddressSums sums(function_);
    std::map<int32_t, std::set<size_t>> strides;
    walk(function_, function_.body, [&](OpId id) {
      const ValueId pointer = accessesGlobalMemory(function_[id]) ? pointerOf(function_[id]) : ValueId::None;
      for (const auto& term : pointer != ValueId::None ? sums.of(pointer).value_or(Sum()) : Sum()) {
        for (const Factor& factor : term.first) {
          if (factor.kind == Factor::Kind::Stride) {
            strides[facts[pointer].parameter].insert(std::ranges::find(arguments_, factor.value) - arguments_.begin());
          }
        }
      }
    });
    const std::set<size_t>& old = strides[static_cast<int32_t>(first)];
    for (const size_t stride : strides[static_cast<int32_t>(second)]) {
      for (auto other = old.begin(); other != old.end() && !old.contains(stride); ++other) {
        unite(*other, stride);
      }
    }
  }

  Function& function_;
  LaunchKnowledge& launch_;
  const std::vector<ValueId> arguments_;
  Substitution values_;
  std::set<size_t> kept_;
  std::set<size_t> replaced_;
};

}  // namespace

void uniteArguments(Compilation& compilation) {
  if (compilation.launch->isChecked()) {
    Uniter(compilation).run();
  }
}

}  // namespace tk
