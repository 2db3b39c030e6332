#include "compiler/analysis/alignment.h"

#include <algorithm>

#include "compiler/analysis/alignment_rules.h"

namespace tk {
namespace {

using namespace tile;

// Carried values start from their initial facts and weaken with each sweep. One sweep carries a loss once round every
// loop, so real kernels settle in three; past the limit, nothing is assumed about carried values.
constexpr int kMostSweeps = 8;

class Analysis {
 public:
  explicit Analysis(const Function& function) : function_(function) {}

  FactTable run() {
    const std::vector<ValueId>& parameters = function_[function_.body].arguments;
    for (size_t i = 0; i < parameters.size(); ++i) {
      Facts facts = unknownFacts(function_.type(parameters[i]));
      facts.axes[0].divisibility = std::max<int64_t>(facts.unit, function_.parameters[i].divisibility);
      facts.parameter = static_cast<int32_t>(i);
      facts.memory = function_.parameters[i].overlapGroup < 0 ? facts.parameter : function_.parameters[i].overlapGroup;
      set(parameters[i], std::move(facts));
    }
    for (int sweep = 1; changed_ && sweep <= kMostSweeps; ++sweep) {
      changed_ = false;
      givenUp_ = sweep == kMostSweeps;
      visitRegion(function_.body);
    }
    return std::move(facts_);
  }

 private:
  void set(ValueId value, Facts facts) { facts_.at(value) = std::move(facts); }

  void weaken(ValueId carried, ValueId source, bool overBackEdge) {
    const Facts& old = facts_[carried];
    Facts facts = old.axes.empty() ? facts_[source] : meet(old, facts_[source]);
    if (givenUp_) {
      facts = unknownFacts(function_.type(carried));
    }
    changed_ = changed_ || (overBackEdge && facts != old);
    facts_.at(carried) = std::move(facts);
  }

  void visitRegion(RegionId region) {
    for (const OpId id : function_[region].ops) {
      const Op& op = function_[id];
      if (op.code == Opcode::For || op.code == Opcode::While) {
        visitLoop(op);
      } else if (op.code == Opcode::If) {
        visitIf(op);
      } else {
        for (const ValueId result : op.results) {
          set(result, deriveFacts(function_, facts_, op, function_.type(result)));
        }
      }
    }
  }

  void visitIf(const Op& op) {
    visitRegion(op.regions[0]);
    visitRegion(op.regions[1]);
    for (size_t i = 0; i < op.results.size(); ++i) {
      set(op.results[i], meet(facts_[function_[op.regions[0]].yields[i]], facts_[function_[op.regions[1]].yields[i]]));
    }
  }

  // The facts of a carried value are kept under the loop's result.
  void visitLoop(const Op& op) {
    for (size_t i = 0; i < op.results.size(); ++i) {
      weaken(op.results[i], op.operands[boundCount(op) + i], false);
    }
    if (op.code == Opcode::For) {
      set(function_[op.regions[0]].arguments[0], meet(facts_[op.operands[0]], facts_[op.operands[2]]));
    }
    for (const RegionId region : op.regions) {
      const std::vector<ValueId>& arguments = function_[region].arguments;
      for (size_t i = 0; i < op.results.size(); ++i) {
        set(arguments[arguments.size() - op.results.size() + i], facts_[op.results[i]]);
      }
      visitRegion(region);
    }
    for (size_t i = 0; i < op.results.size(); ++i) {
      weaken(op.results[i], function_[op.regions.back()].yields[i], true);
    }
  }

  const Function& function_;
  FactTable facts_;
  bool changed_ = true;
  bool givenUp_ = false;
};

}  // namespace

int64_t Facts::divisibilityOfRuns(size_t axis, int64_t length) const {
  const AxisFacts& along = axes[axis];
  return length >= along.contiguity ? along.divisibility : std::min(along.divisibility, length * unit);
}

int64_t Facts::commonDivisor() const {
  int64_t divisor = 1;
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    divisor = std::max(divisor, divisibilityOfRuns(axis, 1));
  }
  return divisor;
}

Index Facts::repeatedBits(const Shape& shape) const {
  Index bits = 0;
  for (size_t axis = 0; axis < std::min(shape.size(), axes.size()); ++axis) {
    const Index along = dimensionBits(shape, static_cast<int>(axis));
    bits |= along & (((along & -along) * static_cast<Index>(axes[axis].constancy)) - 1);
  }
  return bits;
}

FactTable analyseAlignment(const Function& function) { return Analysis(function).run(); }

int AccessPattern::vectorBitsIn(const Layout& layout) const {
  const Index registers = unionOf(layout.registers);
  int bits = 0;
  while (bits < vectorBits && (run[bits] & registers) != 0) {
    ++bits;
  }
  return bits;
}

AccessPattern accessPattern(const Function& function, const FactTable& facts, const Op& access) {
  const Type& type = function.type(pointerOf(access));
  AccessPattern pattern{.elementBytes = byteWidth(type.pointee)};
  const Facts& pointer = facts[pointerOf(access)];
  if (type.isScalar() || pointer.axes.empty()) {
    return pattern;
  }
  pattern.fastest = std::max(0, type.rank() - 1 - access.axis);
  for (int axis = type.rank() - 1; axis >= 0; --axis) {
    if (pointer.axes[axis].contiguity > pointer.axes[pattern.fastest].contiguity) {
      pattern.fastest = axis;
    }
  }
  const AxisFacts& along = pointer.axes[pattern.fastest];
  pattern.run = bitsOf(dimensionBits(type.shape, pattern.fastest));
  pattern.run.resize(std::min<size_t>(pattern.run.size(), log2Floor(along.contiguity)));

  // Most atomics are at most a pair of 16-bit floats.
  const int64_t widest = access.code == Opcode::Atomic && !access.isVector ? 4 : kVectorBytes;
  int64_t length =
      std::min(int64_t{1} << pattern.run.size(), std::min(along.divisibility, widest) / pattern.elementBytes);
  if (const ValueId mask = maskOf(access); mask != ValueId::None) {
    length = std::min(length, facts[mask].axes[pattern.fastest].constancy);
  }
  pattern.vectorBits = log2Floor(std::max<int64_t>(length, 1));
  return pattern;
}

int totalVectorBits(const Function& function) {
  const FactTable facts = analyseAlignment(function);
  int bits = 0;
  walk(function, function.body, [&](OpId id) {
    bits += accessesGlobalMemory(function[id]) ? accessPattern(function, facts, function[id]).vectorBits : 0;
  });
  return bits;
}

}  // namespace tk
