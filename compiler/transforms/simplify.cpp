// Folds constants and identities, and merges equal operations, in one forward sweep.
//
//   t = dot(a, b, 0); acc = add(acc, t)     =>   acc = dot(a, b, acc)
//   mul(splat(x), splat(y))                 =>   splat(mul(x, y))

#include <algorithm>
#include <utility>

#include "compiler/ir/algebra.h"
#include "compiler/ir/arithmetic.h"
#include "compiler/ir/editing.h"
#include "compiler/transforms/passes.h"

namespace tk {
namespace {

using namespace tile;

class Simplifier {
 public:
  explicit Simplifier(Function& function) : function_(function), latest_((2 * function.ops.size()) + 1) {}

  void run() {
    uses_ = countUses(function_, function_.body);
    simplifyRegion(function_.body);
  }

 private:
  void simplifyRegion(RegionId region) {
    const size_t known = available_.size();
    std::vector<OpId> ops;
    std::vector<OpId>* const outer = std::exchange(ops_, &ops);
    simplifyContents(region);
    function_[region].ops = std::move(ops);
    ops_ = outer;
    for (; available_.size() > known; available_.pop_back()) {
      latest_[available_.back().hash % latest_.size()] = available_.back().earlier;
    }
  }

  void simplifyContents(RegionId region) {
    for (const OpId id : std::vector<OpId>(function_[region].ops)) {
      replacements_.apply(function_[id].operands);
      visit(id);
    }
    replacements_.apply(function_[region].yields);
  }

  void replace(ValueId from, ValueId to) {
    replacements_.set(from, to);
    uses_.at(to) += uses_[from];
    if (function_[to].name.empty()) {
      function_[to].name = function_[from].name;
    }
  }

  void visit(OpId id) {
    if (function_[id].code == Opcode::If && inlineKnownBranch(id)) {
      return;
    }
    for (const RegionId region : std::vector<RegionId>(function_[id].regions)) {
      simplifyRegion(region);
    }
    dropTrueMask(function_[id]);
    if (isPure(function_[id]) && function_[id].results.size() == 1) {
      const ValueId result = function_[id].results[0];
      ValueId simpler = fold(Op(function_[id]), Type(function_.type(result)));
      simpler = simpler != ValueId::None ? simpler : findOrRemember(id);
      if (simpler != result) {
        replace(result, simpler);
        return;
      }
    }
    ops_->push_back(id);
  }

  bool inlineKnownBranch(OpId id) {
    const std::optional<Bits> condition = constantBits(function_, function_[id].operands[0]);
    if (!condition) {
      return false;
    }
    const RegionId taken = function_[id].regions[*condition != 0 ? 0 : 1];
    simplifyContents(taken);
    for (size_t i = 0; i < function_[id].results.size(); ++i) {
      replace(function_[id].results[i], function_[taken].yields[i]);
    }
    return true;
  }

  void dropTrueMask(Op& op) const {
    if (accessesGlobalMemory(op) && maskOf(op) != ValueId::None && constantBits(function_, maskOf(op)) == Bits{1}) {
      op.operands.resize(op.code == Opcode::Load ? 1 : op.operands.size() - 1);
    }
  }

  ValueId findOrRemember(OpId id) {
    const Op& op = function_[id];
    const Type& type = function_.type(op.results[0]);
    uint64_t hash = (slot(op.code) * 64) + slot(op.scalarOp) + (op.bits * 0x9E3779B97F4A7C15);
    for (const ValueId operand : op.operands) {
      hash = (hash * 1000003) + slot(operand);
    }
    uint32_t& latest = latest_[hash % latest_.size()];
    for (uint32_t place = latest; place > 0; place = available_[place - 1].earlier) {
      const Op& other = function_[available_[place - 1].op];
      if (available_[place - 1].hash == hash && other.operands == op.operands && haveSameAttributes(other, op) &&
          op.dotMode <= DotMode::Wgmma && function_.type(other.results[0]) == type) {
        return other.results[0];
      }
    }
    available_.push_back({hash, id, latest});
    latest = static_cast<uint32_t>(available_.size());
    return op.results[0];
  }

  // Adds a new operation, itself simplified. Every rule makes only simpler ones, so this recursion is shallow.
  ValueId make(Op op, const Type& type) {
    const OpId id = function_.addOp(std::move(op), {type});
    const ValueId result = function_[id].results[0];
    visit(id);
    return replacements_(result);
  }

  ValueId constant(Loc loc, const Type& type, Bits bits) {
    return make({.code = Opcode::Constant, .loc = loc, .bits = bits}, type);
  }

  // The one element of a uniform tile.
  ValueId scalarOf(ValueId value, Loc loc) {
    const Op* splat = function_.definedBy(value, Opcode::Splat);
    return splat != nullptr
               ? splat->operands[0]
               : constant(loc, function_.type(value).withShape({}), function_[function_[value].definition].bits);
  }

  ValueId splat(Loc loc, ValueId scalar, const Type& type) {
    return type.isScalar() ? scalar : make({.code = Opcode::Splat, .loc = loc, .operands = {scalar}}, type);
  }

  ValueId fold(const Op& op, const Type& type) {
    switch (op.code) {
      case Opcode::Splat:
      case Opcode::Broadcast:
      case Opcode::Reshape:
      case Opcode::Permute:
        return foldView(op, type);
      case Opcode::Elementwise:
      case Opcode::AddPointer:
        return foldElementwise(op, type);
      case Opcode::Extern:
        return foldSquare(op, type);
      case Opcode::Join:
        return foldRepetition(op, type);
      default:
        return ValueId::None;
    }
  }

  // The library's general power is a loop or a logarithm, even for a constant exponent.
  ValueId foldSquare(const Op& op, const Type& type) {
    const bool isPower =
        op.text == "__nv_powif" || op.text == "__nv_powi" || op.text == "__nv_powf" || op.text == "__nv_pow";
    if (!isPower || constantBits(function_, op.operands[1]) != fromDouble(2, function_.type(op.operands[1]).element)) {
      return ValueId::None;
    }
    const ValueId base = op.operands[0];
    return make({.code = Opcode::Elementwise, .loc = op.loc, .operands = {base, base}, .scalarOp = ScalarOp::Mul},
                type);
  }

  // `tl.interleave(x, x)` is a broadcast, which can be read in any layout.
  ValueId foldRepetition(const Op& op, const Type& type) {
    if (op.operands[0] != op.operands[1]) {
      return ValueId::None;
    }
    Type column = type;
    column.shape.back() = 1;
    const Opcode widening = function_.type(op.operands[0]).isScalar() ? Opcode::Splat : Opcode::Reshape;
    const ValueId single = make({.code = widening, .loc = op.loc, .operands = {op.operands[0]}}, column);
    return make({.code = Opcode::Broadcast, .loc = op.loc, .operands = {single}}, type);
  }

  ValueId foldView(const Op& op, const Type& type) {
    const ValueId source = op.operands[0];
    if (const std::optional<Bits> bits = constantBits(function_, source)) {
      return constant(op.loc, type, *bits);
    }
    if (isUniform(function_, source)) {
      return splat(op.loc, scalarOf(source, op.loc), type);
    }
    if (const Op* inner = function_.definedBy(source, Opcode::Reshape);
        op.code == Opcode::Reshape && inner != nullptr && function_.type(inner->operands[0]) == type) {
      return inner->operands[0];
    }
    if (const Op* inner = function_.definedBy(source, Opcode::Permute);
        op.code == Opcode::Permute && inner != nullptr) {
      Op both = {.code = Opcode::Permute, .loc = op.loc, .operands = inner->operands, .dims = op.dims};
      std::ranges::for_each(both.dims, [&](int32_t& dimension) { dimension = inner->dims[dimension]; });
      return make(std::move(both), type);
    }
    const bool keepsOrder = op.code != Opcode::Permute || std::is_sorted(op.dims.begin(), op.dims.end());
    return keepsOrder && function_.type(source) == type ? source : ValueId::None;
  }

  ValueId foldElementwise(const Op& op, const Type& type) {
    if (op.code == Opcode::AddPointer && constantBits(function_, op.operands[1]) == Bits{0}) {
      return op.operands[0];
    }
    if (op.code == Opcode::Elementwise) {
      for (const auto rule : {&Simplifier::foldConstants, &Simplifier::foldIdentity, &Simplifier::foldOrderOfFlags,
                              &Simplifier::fuseAccumulator}) {
        if (const ValueId simpler = (this->*rule)(op, type); simpler != ValueId::None) {
          return simpler;
        }
      }
    }
    if (type.isScalar() ||
        !std::all_of(op.operands.begin(), op.operands.end(), [&](ValueId v) { return isUniform(function_, v); })) {
      return ValueId::None;
    }
    Op onScalars = op;
    for (ValueId& operand : onScalars.operands) {
      operand = scalarOf(operand, op.loc);
    }
    return splat(op.loc, make(std::move(onScalars), type.withShape({})), type);
  }

  ValueId foldConstants(const Op& op, const Type& type) {
    std::array<Bits, 3> bits{};
    for (size_t i = 0; i < op.operands.size(); ++i) {
      const std::optional<Bits> known = constantBits(function_, op.operands[i]);
      if (!known || isApproximate(op.scalarOp)) {
        return ValueId::None;
      }
      bits[i] = *known;
    }
    const DType operand = function_.type(op.operands.back()).element;
    return constant(op.loc, type, evaluate(op.scalarOp, type.element, operand, bits[0], bits[1], bits[2]));
  }

  ValueId foldIdentity(const Op& op, const Type& type) {
    const ValueId first = op.operands[0];
    if (op.scalarOp == ScalarOp::Select) {
      const std::optional<Bits> condition = constantBits(function_, first);
      return condition ? op.operands[*condition != 0 ? 1 : 2] : ValueId::None;
    }
    if (op.scalarOp == ScalarOp::Convert || op.scalarOp == ScalarOp::Bitcast) {
      return function_.type(first) == type ? first : ValueId::None;
    }
    if (op.operands.size() != 2 || !isInteger(type.element)) {
      return ValueId::None;
    }
    const std::optional<Bits> identity = rightIdentity(op.scalarOp, type.element);
    if (identity && constantBits(function_, op.operands[1]) == identity) {
      return first;
    }
    return identity && isCommutative(op.scalarOp) && constantBits(function_, first) == identity ? op.operands[1]
                                                                                                : ValueId::None;
  }

  // `a > b` on booleans, which are compared as integers, is `a & ~b`.
  ValueId foldOrderOfFlags(const Op& op, const Type& type) {
    const auto flagIn = [&](size_t side) {
      const Op* widened = function_.definedBy(op.operands[side], Opcode::Elementwise);
      const bool isFlag = widened != nullptr && widened->scalarOp == ScalarOp::Convert &&
                          function_.type(widened->operands[0]).element == DType::I1;
      return isFlag ? widened->operands[0] : ValueId::None;
    };
    if ((op.scalarOp != ScalarOp::Gt && op.scalarOp != ScalarOp::Lt) || flagIn(0) == ValueId::None ||
        flagIn(1) == ValueId::None) {
      return ValueId::None;
    }
    const auto apply = [&](ScalarOp logic, ValueId a, ValueId b) {
      return make({.code = Opcode::Elementwise, .loc = op.loc, .operands = {a, b}, .scalarOp = logic}, type);
    };
    const size_t larger = op.scalarOp == ScalarOp::Gt ? 0 : 1;
    const ValueId one = constant(op.loc, type, 1);
    const ValueId isClear = apply(ScalarOp::Xor, flagIn(1 - larger), one);
    return apply(ScalarOp::And, flagIn(larger), isClear);
  }

  ValueId fuseAccumulator(const Op& op, const Type& type) {
    for (size_t side = 0; op.scalarOp == ScalarOp::Add && side < 2; ++side) {
      const ValueId product = op.operands[side];
      const Op* dot = function_.definedBy(product, Opcode::Dot);
      // Adding an imprecise dot's result apart is how a kernel keeps the sum precise.
      if (dot != nullptr && dot->impreciseRun == 0 && uses_[product] == 1 &&
          constantBits(function_, dot->operands[2]) == Bits{0} &&
          std::find(ops_->rbegin(), ops_->rend(), function_[product].definition) != ops_->rend()) {
        Op fused = *dot;
        fused.operands[2] = op.operands[1 - side];
        return make(std::move(fused), type);
      }
    }
    return ValueId::None;
  }

  Function& function_;
  std::vector<OpId>* ops_ = nullptr;
  Substitution replacements_;
  ValueTable<int> uses_;
  // A hash table of the operations in scope, as a stack. Each entry links to the one before it in its bucket, from 1.
  struct Available {
    uint64_t hash;
    OpId op;
    uint32_t earlier;
  };
  std::vector<Available> available_;
  std::vector<uint32_t> latest_;
};

}  // namespace

void simplify(Compilation& compilation) { Simplifier(compilation.function).run(); }

}  // namespace tk
