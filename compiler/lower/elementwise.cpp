// Element-wise operations, in terms of the scalar operations that the target has.

#include <algorithm>

#include "compiler/analysis/inline_assembly.h"
#include "compiler/ir/arithmetic.h"
#include "compiler/lower/division.h"
#include "compiler/lower/lowering.h"
#include "compiler/support/text.h"

namespace tk::lower {
namespace {

using Way = ScalarSupport::Way;
using Operands = std::array<Reg, 3>;

bool isNarrowInteger(DType type) { return isInteger(type) && bitWidth(type) < 32; }

// Bytes and booleans have no arithmetic of their own.
DType widerType(DType type) {
  if (isFloat(type)) {
    return DType::F32;
  }
  return isSigned(type) ? DType::I32 : DType::U32;
}

Reg applyWidened(Lowering& lowering, ScalarOp op, DType type, Operands operands) {
  const DType wide = widerType(type);
  for (int i = 0; i < arity(op); ++i) {
    operands[i] = convertScalar(lowering, operands[i], type, wide);
  }
  Reg result = applyScalar(lowering, op, isComparison(op) ? DType::I1 : wide, wide, operands);
  if (isComparison(op)) {
    return result;
  }
  if (type == DType::I1) {
    result = lowering.builder.binary(ScalarOp::And, result, Bits{1});
  }
  return convertScalar(lowering, result, wide, type);
}

// The instruction that means the same on booleans, where there is one.
ScalarOp onBooleans(ScalarOp op) {
  switch (op) {
    case ScalarOp::Mul:
    case ScalarOp::Min:
      return ScalarOp::And;
    case ScalarOp::Max:
      return ScalarOp::Or;
    case ScalarOp::Add:
    case ScalarOp::Sub:
    case ScalarOp::Ne:
      return ScalarOp::Xor;
    default:
      return op;
  }
}

Reg compareBooleans(thread::Builder& builder, ScalarOp op, Reg left, Reg right) {
  if (op == ScalarOp::Eq) {
    return builder.negate(builder.binary(ScalarOp::Xor, left, right));
  }
  if (op == ScalarOp::Lt || op == ScalarOp::Le) {
    std::swap(left, right);
  }
  return builder.binary(op == ScalarOp::Lt || op == ScalarOp::Gt ? ScalarOp::And : ScalarOp::Or, left,
                        builder.negate(right));
}

// The launcher's, if the divisor is one of the kernel's parameters. Otherwise None.
Reg reciprocalOf(Lowering& lowering, Reg divisor) {
  const std::vector<tile::ValueId>& arguments = lowering.function[lowering.function.body].arguments;
  const auto found = std::ranges::find(arguments, divisor, [&](tile::ValueId value) { return lowering[value][0]; });
  if (lowering.planned == nullptr || found == arguments.end()) {
    return Reg::None;
  }
  thread::Program& program = *lowering.planned;
  const auto parameter = static_cast<int32_t>(found - arguments.begin());
  if (std::ranges::count(program.reciprocals, parameter) == 0) {
    program.reciprocals.push_back(parameter);
    program.parameters.push_back({program.parameters[parameter].name + "_reciprocal", DType::U64});
  }
  const auto later = program.reciprocals.end() - std::ranges::find(program.reciprocals, parameter);
  return lowering.builder.pure(
      {.code = thread::Opcode::Parameter, .index = static_cast<int32_t>(std::ssize(program.parameters) - later)}, 64);
}

struct DivisionFacts {
  bool isNonNegative = false;
  bool sharesDivisor = false;  // With others of this thread's elements.
};

// None for any other operation, and for a quotient that takes the target's own instruction.
Reg divideIntegers(Lowering& lowering, ScalarOp op, DType type, const Operands& operands, DivisionFacts facts) {
  thread::Builder& builder = lowering.builder;
  const bool isNonNegative = facts.isNonNegative;
  if ((op != ScalarOp::Div && op != ScalarOp::Rem) || !isInteger(type) || isNarrowInteger(type)) {
    return Reg::None;
  }
  if (const Reg reciprocal = type == DType::I32 && (isNonNegative || lowering.builder.hasClearSign(operands[0]))
                                 ? reciprocalOf(lowering, operands[1])
                                 : Reg::None;
      reciprocal != Reg::None) {
    return divideByReciprocal(lowering.builder, op, operands[0], operands[1], reciprocal);
  }
  if (const std::optional<Bits> divisor = builder.constantValue(operands[1])) {
    return *divisor > 1 && builder.hasClearSign(operands[1])
               ? divideByConstant(builder, op, type, operands[0], *divisor, isNonNegative)
               : Reg::None;
  }
  if (facts.sharesDivisor && bitWidth(type) == 32) {
    return divideByShared(builder, op, type, operands[0], operands[1], isNonNegative);
  }
  if (op == ScalarOp::Div) {
    return Reg::None;
  }
  // The quotient is often wanted too.
  const Reg quotient = builder.binary(ScalarOp::Div, type, operands[0], operands[1]);
  return builder.binary(ScalarOp::Sub, operands[0], builder.binary(ScalarOp::Mul, quotient, operands[1]));
}

// The type to pass through where a conversion has no instruction. The step there is exact, or the definition.
std::optional<DType> stepBetween(DType from, DType to) {
  if (isFloat(from) && bitWidth(from) == 16 && to != DType::F32) {
    return DType::F32;
  }
  if (isNarrowInteger(from) && isFloat(to)) {
    return DType::I32;
  }
  return isFloat(from) && isNarrowInteger(to) ? std::optional(DType::I32) : std::nullopt;
}

Reg call(thread::Builder& builder, std::string_view symbol, DType result, std::span<const Reg> arguments) {
  return builder.pure({.code = thread::Opcode::Call, .index = builder.intern(symbol)}, bitWidth(result), arguments);
}

bool worksOnPairs(const Lowering& lowering, ScalarOp op, DType result, DType type) {
  return (op != ScalarOp::Convert || type == DType::F32) && !isComparison(op) && bitWidth(result) == 16 &&
         lowering.target.backend->scalarSupport(lowering.target, op, result).way == Way::Packed;
}

Operands operandsAt(Lowering& lowering, const tile::Op& op, size_t number) {
  Operands operands = {Reg::None, Reg::None, Reg::None};
  for (size_t i = 0; i < op.operands.size(); ++i) {
    operands[i] = lowering[op.operands[i]][number];
  }
  return operands;
}

Regs applyToPair(thread::Builder& builder, ScalarOp op, DType result, DType type, const Operands& low,
                 const Operands& high) {
  Operands packed = {low[0], high[0], Reg::None};
  for (int i = 0; op != ScalarOp::Convert && i < arity(op); ++i) {
    packed[i] = builder.pack(std::array{low[i], high[i]});
  }
  return builder.unpack(builder.scalar(op, result, type, packed, true), 16);
}

// Integers reach 16-bit floats several times sooner through F32. An integer that F32 would round overflows F16 anyway.
bool convertsInPairs(Lowering& lowering, tile::ValueId value, DType to) {
  const DType from = lowering.element(value);
  const int mostBits = to == DType::F16 ? 32 : to == DType::BF16 ? 16 : 0;
  return isInteger(from) && from != DType::I1 && bitWidth(from) <= mostBits && lowering[value].size() > 1 &&
         worksOnPairs(lowering, ScalarOp::Convert, to, DType::F32);
}

Regs convertInPairs(Lowering& lowering, Regs regs, DType from, DType to) {
  for (size_t i = 0; i < regs.size(); i += 2) {
    const Operands low = {convertScalar(lowering, regs[i], from, DType::F32)};
    const Operands high = {convertScalar(lowering, regs[i + 1], from, DType::F32)};
    std::ranges::copy(applyToPair(lowering.builder, ScalarOp::Convert, to, DType::F32, low, high), &regs[i]);
  }
  return regs;
}

// The widths of an inline assembly's outputs and then its inputs, from "=r,=r,h".
std::vector<int> constraintWidths(const tile::Op& op) {
  std::vector<int> widths;
  std::string_view rest = op.constraints;
  while (!rest.empty()) {
    const std::string_view constraint = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(rest.size(), constraint.size() + 1));
    const size_t letter = constraint.find_first_not_of(" =&");
    if (letter == std::string_view::npos || constraint[letter] == '~') {
      continue;
    }
    constexpr std::array<int, 7> kWidths = {1, 16, 16, 32, 32, 64, 64};
    const size_t kind = std::string_view("bchrfld").find(constraint[letter]);
    if (kind == std::string_view::npos) {
      fail(DiagnosticKind::Unsupported, op.loc, concat("unknown inline assembly constraint '", constraint, "'"),
           "use b, c, h, r, f, l or d");
    }
    widths.push_back(kWidths[kind]);
  }
  return widths;
}

// Gives the outputs, which are zero where the assembly is skipped.
Regs runWhere(thread::Builder& builder, Reg condition, const thread::Instr& assembly, Regs outputs,
              const Regs& inputs) {
  if (builder.constantValue(condition) == Bits{1}) {
    builder.emitInto(assembly, outputs, inputs);
    return outputs;
  }
  Regs variables;
  Regs zeros;
  for (const Reg output : outputs) {
    variables.push_back(builder.fresh(builder.width(output), thread::Register::Kind::Variable));
    zeros.push_back(builder.constant(0, builder.width(output)));
  }
  builder.assign(variables, zeros);
  const int32_t done = builder.newLabel();
  const Reg skips = builder.negate(condition);
  builder.openBlock(false);
  builder.branch(done, skips);
  builder.emitInto(assembly, outputs, inputs);
  builder.assign(variables, std::move(outputs));
  builder.label(done);
  builder.closeBlock();
  builder.adopt(variables);
  return variables;
}

Reg resize(Lowering& lowering, Reg value, int width) {
  return convertScalar(lowering, value, thread::unsignedOfWidth(lowering.builder.width(value)),
                       thread::unsignedOfWidth(width));
}

}  // namespace

Reg convertScalar(Lowering& lowering, Reg value, DType from, DType to) {
  thread::Builder& builder = lowering.builder;
  if (from == to) {
    return value;
  }
  if (to == DType::I1) {
    return applyScalar(lowering, ScalarOp::Ne, to, from, {value, builder.constant(0, bitWidth(from)), Reg::None});
  }
  if (from == DType::I1) {
    const Reg one = builder.constant(fromDouble(1, to), bitWidth(to));
    return builder.select(value, one, builder.constant(0, bitWidth(to)));
  }
  if (const std::optional<DType> step = stepBetween(from, to)) {
    return convertScalar(lowering, convertScalar(lowering, value, from, *step), *step, to);
  }
  return builder.convert(value, from, to);
}

Reg applyScalar(Lowering& lowering, ScalarOp op, DType result, DType type, Operands operands) {
  thread::Builder& builder = lowering.builder;
  if (op == ScalarOp::Bitcast || (op == ScalarOp::Abs && isInteger(type) && !isSigned(type))) {
    return operands[0];
  }
  if (op == ScalarOp::Convert) {
    return convertScalar(lowering, operands[0], type, result);
  }
  if (op == ScalarOp::Select || op == ScalarOp::ConvertTowardZero) {
    return builder.scalar(op, result, type, operands);
  }
  if (isFloat(type) && bitWidth(type) == 16 && (op == ScalarOp::Neg || op == ScalarOp::Abs)) {
    return op == ScalarOp::Neg ? builder.binary(ScalarOp::Xor, operands[0], Bits{0x8000})
                               : builder.binary(ScalarOp::And, operands[0], Bits{0x7FFF});
  }
  if (const Reg divided = divideIntegers(lowering, op, type, operands, {}); divided != Reg::None) {
    return divided;
  }
  if (type == DType::I1 && isComparison(op) && op != ScalarOp::Ne) {
    return compareBooleans(builder, op, operands[0], operands[1]);
  }
  op = type == DType::I1 ? onBooleans(op) : op;
  const ScalarSupport support = lowering.target.backend->scalarSupport(lowering.target, op, type);
  if (support.way == Way::Library) {
    return call(builder, support.symbol, result, std::span(operands).first(arity(op)));
  }
  return support.way == Way::Widened ? applyWidened(lowering, op, type, operands)
                                     : builder.scalar(op, result, type, operands);
}

void lowerElementwise(Lowering& lowering, const tile::Op& op) {
  const DType result = lowering.element(op.results[0]);
  const DType type = lowering.element(op.operands.back());
  if (op.scalarOp == ScalarOp::Convert && convertsInPairs(lowering, op.operands[0], result)) {
    lowering[op.results[0]] = convertInPairs(lowering, lowering[op.operands[0]], type, result);
    return;
  }
  const bool converts = op.scalarOp == ScalarOp::Convert || op.scalarOp == ScalarOp::ConvertTowardZero;
  if (converts && (isFloat8(result) || isFloat8(type))) {
    lowering[op.results[0]] = convertFloat8(lowering, op.scalarOp, lowering[op.operands[0]], type, result);
    return;
  }
  const size_t count = lowering[op.operands[0]].size();
  const bool pairs = count > 1 && worksOnPairs(lowering, op.scalarOp, result, type);
  Regs regs;
  regs.reserve(count);
  const Index repeats = lowering.placement.repeats[op.results[0]];
  const size_t same = repeats == 0 ? 0 : lowering.layout(op.results[0]).registerOf(repeats);
  const DivisionFacts division = {op.isNonNegative,
                                  count > same + 1 && isUniform(lowering.function, op.operands.back())};
  Operands previous{};
  while (regs.size() < count) {
    const Operands operands = operandsAt(lowering, op, regs.size() & ~same);
    if (pairs && regs.size() % 2 == 0 && operands != operandsAt(lowering, op, regs.size() + 1)) {
      const Regs pair =
          applyToPair(lowering.builder, op.scalarOp, result, type, operands, operandsAt(lowering, op, regs.size() + 1));
      regs.insert(regs.end(), pair.begin(), pair.end());
    } else if (!pairs && !regs.empty() && operands == previous) {
      regs.push_back(regs.back());
    } else {
      const Reg divided = divideIntegers(lowering, op.scalarOp, type, operands, division);
      regs.push_back(divided != Reg::None ? divided : applyScalar(lowering, op.scalarOp, result, type, operands));
    }
    previous = operands;
  }
  lowering[op.results[0]] = std::move(regs);
}

// An offset x + c with c >= 0 is extended as x, and c joins the instruction's immediate. That differs from extending
// the sum only if the sum has overflowed, which no address may rely on.
void lowerExtern(Lowering& lowering, const tile::Op& op) {
  Regs regs(lowering.layout(op.results[0]).registerCount());
  Regs arguments(op.operands.size());
  for (size_t number = 0; number < regs.size(); ++number) {
    std::transform(op.operands.begin(), op.operands.end(), arguments.begin(),
                   [&](tile::ValueId operand) { return lowering[operand][number]; });
    regs[number] = call(lowering.builder, op.text, lowering.element(op.results[0]), arguments);
  }
  lowering[op.results[0]] = std::move(regs);
}

// Each use takes `count` elements of every operand, packed into words. A thread with fewer repeats its own.
void lowerInlineAsm(Lowering& lowering, const tile::Op& op) {
  thread::Builder& builder = lowering.builder;
  const std::vector<int> widths = constraintWidths(op);
  const auto widthAt = [&](size_t position) {
    if (position >= widths.size()) {
      fail(DiagnosticKind::Value, op.loc, "the inline assembly has too few constraints for its outputs and inputs");
    }
    return widths[position];
  };
  const Layout& layout = lowering.layout(op.results.empty() ? op.operands[0] : op.results[0]);
  const size_t count = layout.registerCount();
  const size_t each = std::max(op.pack, 1);
  const auto isPointer = [&](tile::ValueId value) { return lowering.element(value) == DType::Ptr; };
  if (op.isMasked && count < each) {
    fail(DiagnosticKind::Unsupported, op.loc,
         concat("this assembly writes memory for ", each, " elements at a time, and a thread holds only ", count),
         "use a larger tile, fewer warps or a smaller pack");
  }
  if (!op.isPure && (writesMemory(op) || std::ranges::any_of(op.operands, isPointer))) {
    lowering.announce({.space = thread::Space::Global, .begin = 0, .end = INT32_MAX, .writes = writesMemory(op)});
  }
  const Reg owns = lowering.threadBitsAre(op.isMasked ? layout.copyBits() : 0, 0);
  const auto wordOf = [&](tile::ValueId value) {
    return lowering.element(value) == DType::I1 ? 1 : wordWidth(each, bitWidth(lowering.element(value)));
  };
  std::vector<Regs> results(op.results.size());
  for (size_t first = 0; first < count; first += each) {
    Regs outputs;
    std::vector<size_t> owners;
    for (size_t i = 0; i < op.results.size(); ++i) {
      for (size_t bits = 0; bits < each * bitWidth(lowering.element(op.results[i])); bits += wordOf(op.results[i])) {
        outputs.push_back(builder.fresh(widthAt(outputs.size())));
        owners.push_back(i);
      }
    }
    Regs inputs;
    for (const tile::ValueId operand : std::span(op.operands).first(op.operands.size() - (op.isMasked ? 1 : 0))) {
      Regs elements(each);
      for (size_t i = 0; i < each; ++i) {
        elements[i] = lowering[operand][(first + i) % count];
      }
      for (const Reg word : wordOf(operand) == 1 ? elements : packWords(builder, elements)) {
        inputs.push_back(resize(lowering, word, widthAt(outputs.size() + inputs.size())));
      }
    }
    const Reg runs = op.isMasked ? builder.binary(ScalarOp::And, owns, lowering[op.operands.back()][first]) : owns;
    outputs = runWhere(builder, runs,
                       {.code = thread::Opcode::InlineAsm, .flag = op.isPure, .index = builder.intern(op.text)},
                       std::move(outputs), inputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      const tile::ValueId result = op.results[owners[i]];
      const Regs elements =
          builder.unpack(resize(lowering, outputs[i], wordOf(result)), bitWidth(lowering.element(result)));
      results[owners[i]].insert(results[owners[i]].end(), elements.begin(), elements.end());
    }
  }
  for (size_t i = 0; i < results.size(); ++i) {
    results[i].resize(count);
    if (op.isMasked && layout.copyBits() != 0 && lowering.uses[op.results[i]] > 0) {
      results[i] =
          convertThroughShared(lowering, {{results[i], lowering.element(op.results[i])}}, layout, layout)[0].regs;
    }
    lowering[op.results[i]] = std::move(results[i]);
  }
}

}  // namespace tk::lower
