// Arithmetic, conversions and packing.

#include <algorithm>
#include <bit>
#include <optional>

#include "compiler/targets/nvidia/emit_ptx.h"
#include "compiler/targets/nvidia/ptx_writer.h"

namespace tk::nvidia {
namespace {

using thread::Instr;
using thread::Reg;

bool isConstant(const PtxWriter& out, Reg reg) { return out.program[reg].kind == thread::Register::Kind::Constant; }

// Rounds to F32 toward zero and sets the last bit if anything was lost, after which rounding to BF16 is rounding once.
Operand roundToOdd(PtxWriter& out, Operand source, DType from) {
  const Operand near = out.temporary(32);
  const Operand back = out.temporary(bitWidth(from));
  const Operand inexact = out.temporary(1);
  out.line("cvt.rz.f32.", typeSuffix(from), ' ', near, ", ", source);
  out.line(isFloat(from) ? "cvt." : "cvt.rzi.", typeSuffix(from), ".f32 ", back, ", ", near);
  out.line("setp.ne.", typeSuffix(from), ' ', inexact, ", ", back, ", ", source);
  out.line('@', inexact, " or.b32 ", near, ", ", near, ", 1");
  return near;
}

void emitToBrainFloat(PtxWriter& out, Operand result, Operand source, DType from, bool towardZero) {
  if (from != DType::F32 && towardZero) {
    const Operand narrowed = out.temporary(32);
    out.line("cvt.rz.f32.", typeSuffix(from), ' ', narrowed, ", ", source);
    source = narrowed;
  } else if (from != DType::F32) {
    source = roundToOdd(out, source, from);
  }
  if (out.target.capability >= 80) {
    out.line(towardZero ? "cvt.rz" : "cvt.rn", ".bf16.f32 ", result, ", ", source);
    return;
  }
  const Operand bits = out.temporary(32);
  const Operand isNan = out.temporary(1);
  if (towardZero) {
    out.line("shr.u32 ", bits, ", ", source, ", 16");
  } else {
    out.line("bfe.u32 ", bits, ", ", source, ", 16, 1");
    out.line("add.u32 ", bits, ", ", bits, ", ", source);
    out.line("add.u32 ", bits, ", ", bits, ", 32767");
    out.line("shr.u32 ", bits, ", ", bits, ", 16");
  }
  out.line("setp.nan.f32 ", isNan, ", ", source, ", ", source);
  out.line("selp.b32 ", bits, ", 32767, ", bits, ", ", isNan);
  out.line("cvt.u16.u32 ", result, ", ", bits);
}

void emitConvert(PtxWriter& out, const Instr& instr, Operand result) {
  const std::vector<Operand> sources = out.inRegisters(out.program.operands(instr));
  const DType from = instr.type;
  const DType to = instr.resultType;
  const bool towardZero = instr.op == ScalarOp::ConvertTowardZero;
  if (isFloat8(from) || isFloat8(to)) {
    out.requireVersion(out.target.capability == 89 ? 81 : 78);
    out.line(isFloat8(to) ? concat("cvt.rn.satfinite.", typeSuffix(to, true), "x2.f32 ", result, ", ", sources[1])
                          : concat("cvt.rn.f16x2.", typeSuffix(from, true), "x2 ", result),
             ", ", sources[0]);
  } else if (instr.flag) {
    out.line("cvt.rn.", typeSuffix(to), "x2.f32 ", result, ", ", sources[1], ", ", sources[0]);
  } else if (to == DType::BF16) {
    emitToBrainFloat(out, result, sources[0], from, towardZero);
  } else if (from == DType::BF16) {
    out.line("mov.b32 ", result, ", {0, ", sources[0], '}');
  } else if (isFloat(to)) {
    const bool exact = isFloat(from) && bitWidth(from) < bitWidth(to);
    const std::string_view rounding = towardZero ? "rz." : "rn.";
    out.line("cvt.", exact ? "" : rounding, typeSuffix(to), '.', typeSuffix(from), ' ', result, ", ", sources[0]);
  } else if (!isFloat(from)) {
    out.line("cvt.", typeSuffix(to), '.', typeSuffix(from, true), ' ', result, ", ", sources[0]);
  } else if (bitWidth(from) < 64 && bitWidth(to) < 64) {
    out.line("cvt.rzi.", typeSuffix(to), '.', typeSuffix(from), ' ', result, ", ", sources[0]);
  } else {
    // With 64 bits on either side, the instruction turns a NaN into the top bit rather than zero.
    const Operand whole = out.temporary(bitWidth(to));
    const Operand isNan = out.temporary(1);
    out.line("cvt.rzi.", typeSuffix(to), '.', typeSuffix(from), ' ', whole, ", ", sources[0]);
    out.line("setp.nan.", typeSuffix(from), ' ', isNan, ", ", sources[0], ", ", sources[0]);
    out.line("selp.", bitsSuffix(bitWidth(to)), ' ', result, ", 0, ", whole, ", ", isNan);
  }
}

void emitSelect(PtxWriter& out, const Instr& instr, Operand result) {
  const std::span<const Reg> regs = out.program.operands(instr);
  const Operand condition = out.inRegister(regs[0]);
  const Operand ifTrue = out.operand(regs[1]);
  const Operand ifFalse = out.operand(regs[2]);
  if (instr.type != DType::I1) {
    out.line("selp.", bitsSuffix(bitWidth(instr.type)), ' ', result, ", ", ifTrue, ", ", ifFalse, ", ", condition);
    return;
  }
  const Operand change = out.temporary(1);
  out.line("xor.pred ", change, ", ", ifTrue, ", ", ifFalse);
  out.line("and.pred ", change, ", ", change, ", ", condition);
  out.line("xor.pred ", result, ", ", change, ", ", ifFalse);
}

// PTX takes the amount in 32 bits, and clamps it to the width.
void emitShift(PtxWriter& out, const Instr& instr, Operand result) {
  const std::span<const Reg> regs = out.program.operands(instr);
  const int width = bitWidth(instr.type);
  const Operand value = out.operand(regs[0]);
  Operand amount =
      isConstant(out, regs[1]) ? Operand{"", std::min<Bits>(out.program[regs[1]].value, 64)} : out.inRegister(regs[1]);
  if (width != 32 && !isConstant(out, regs[1])) {
    const Operand narrowed = out.temporary(32);
    out.line(width == 64 ? "cvt.sat.u32.u64 " : "cvt.u32.u16 ", narrowed, ", ", amount);
    amount = narrowed;
  }
  const bool left = instr.op == ScalarOp::Shl;
  out.line(left ? "shl." : "shr.", left ? bitsSuffix(width) : typeSuffix(instr.type), ' ', result, ", ", value, ", ",
           amount);
}

void emitNanWinning(PtxWriter& out, const Instr& instr, Operand result) {
  const std::vector<Operand> in = out.inRegisters(out.program.operands(instr));
  const std::string_view type = typeSuffix(instr.type);
  const Operand plain = out.temporary(bitWidth(instr.type));
  const Operand isNan = out.temporary(1);
  out.line(instr.op == ScalarOp::MinNan ? "min." : "max.", type, ' ', plain, ", ", in[0], ", ", in[1]);
  out.line("setp.nan.", type, ' ', isNan, ", ", in[0], ", ", in[1]);
  out.line("selp.", type, ' ', result, instr.type == DType::F32 ? ", 0f7FFFFFFF, " : ", 0d7FFFFFFFFFFFFFFF, ", plain,
           ", ", isNan);
}

// What comes before the type. Without a rounding mode, the assembler may fuse a multiply with an add.
std::string_view floatMnemonic(const Instr& instr, const CompileOptions& options) {
  const bool mayFuse = options.fuseMultiplyAdd;
  const bool flushes = options.flushDenormals;
  const bool single = instr.type == DType::F32;
  switch (instr.op) {
    case ScalarOp::Add:
      return mayFuse ? "add." : "add.rn.";
    case ScalarOp::Sub:
      return mayFuse ? "sub." : "sub.rn.";
    case ScalarOp::Mul:
      return mayFuse ? "mul." : "mul.rn.";
    case ScalarOp::Div:
      return single ? "div.full." : "div.rn.";
    case ScalarOp::DivExact:
      return "div.rn.";
    case ScalarOp::Fma:
      return "fma.rn.";
    case ScalarOp::MinNan:
      return "min.NaN.";
    case ScalarOp::MaxNan:
      return "max.NaN.";
    case ScalarOp::Ne:
      return "setp.neu.";
    case ScalarOp::Floor:
      return single ? "cvt.rmi.f32." : "cvt.rmi.f64.";
    case ScalarOp::Ceil:
      return single ? "cvt.rpi.f32." : "cvt.rpi.f64.";
    case ScalarOp::SqrtExact:
      return "sqrt.rn.";
    case ScalarOp::Sqrt:
      return !single ? "sqrt.rn." : flushes ? "sqrt.approx.ftz." : "sqrt.approx.";
    case ScalarOp::Rsqrt:
      return flushes ? "rsqrt.approx.ftz." : "rsqrt.approx.";
    case ScalarOp::Exp2:
      return flushes ? "ex2.approx.ftz." : "ex2.approx.";
    default:
      return "";
  }
}

void appendMnemonic(std::string& text, const Instr& instr, const CompileOptions& options) {
  const ScalarOp op = instr.op;
  const std::string_view special = isFloat(instr.type) ? floatMnemonic(instr, options) : "";
  if (!special.empty()) {
    text += special;
  } else if (op == ScalarOp::Mul || op == ScalarOp::MulHigh) {
    text += op == ScalarOp::Mul ? "mul.lo." : "mul.hi.";
  } else {
    append(text, isComparison(op) ? "setp." : "", name(op), '.');
  }
  const bool signless = op == ScalarOp::Add || op == ScalarOp::Sub || op == ScalarOp::Mul || op == ScalarOp::Neg;
  if (op == ScalarOp::And || op == ScalarOp::Or || op == ScalarOp::Xor) {
    text += bitsSuffix(bitWidth(instr.type));
  } else if (signless && !isFloat(instr.type)) {
    append(text, 's', typeSuffix(instr.type).substr(1));
  } else {
    append(text, typeSuffix(instr.type), instr.flag ? "x2" : "");
  }
}

// The integer that the instruction negates, however it spells that, or None.
Reg negatedInteger(const PtxWriter& out, const Instr& instr) {
  const std::span<const Reg> regs = out.program.operands(instr);
  const auto is = [&](size_t position, Bits value) {
    return isConstant(out, regs[position]) &&
           out.program[regs[position]].value == truncateBits(value, bitWidth(instr.type));
  };
  if (!isInteger(instr.type) || bitWidth(instr.type) < 32) {
    return Reg::None;
  }
  if (instr.op == ScalarOp::Neg || (instr.op == ScalarOp::Mul && is(1, ~Bits{0}))) {
    return regs[0];
  }
  return instr.op == ScalarOp::Sub && is(0, 0) ? regs[1] : Reg::None;
}

// When ptxas (12.4 and 13.0) unrolls a loop that counts down to -n, it loses the sign and runs too few iterations. It
// does not recognise this spelling as a negation.
void emitNegation(PtxWriter& out, Operand result, Reg value, int width) {
  const Operand source = out.inRegister(value);
  const Operand inverted = out.temporary(width);
  out.line("not.b", width, ' ', inverted, ", ", source);
  out.line("add.s", width, ' ', result, ", ", inverted, ", 1");
}

// A division of 64 bits is a call of about 100 instructions, and most indices have only 32.
void emitWideDivision(PtxWriter& out, const Instr& instr, Operand result) {
  const std::vector<Operand> in = out.inRegisters(out.program.operands(instr));
  out.body += "\t{\n";
  out.line(".reg .b32 a, b, aHigh, bHigh");
  out.line(".reg .pred isWide");
  out.line("mov.b64 {a, aHigh}, ", in[0]);
  out.line("mov.b64 {b, bHigh}, ", in[1]);
  out.line("or.b32 aHigh, aHigh, bHigh");
  out.line("setp.ne.u32 isWide, aHigh, 0");
  out.line("@isWide bra wide");
  out.line("div.u32 a, a, b");
  out.line("cvt.u64.u32 ", result, ", a");
  out.line("bra done");
  out.body += "wide:\n";
  out.line("div.", typeSuffix(instr.type), ' ', result, ", ", in[0], ", ", in[1]);
  out.body += "done:\n\t}\n";
}

void emitPlain(PtxWriter& out, const Instr& instr, Operand result) {
  const std::span<const Reg> regs = out.program.operands(instr);
  std::array<Operand, 3> in;
  for (size_t i = 0; i < regs.size(); ++i) {
    in[i] = out.operand(regs[i], instr.type);
  }
  out.body += '\t';
  appendMnemonic(out.body, instr, out.options);
  append(out.body, ' ', result);
  for (size_t i = 0; i < regs.size(); ++i) {
    append(out.body, ", ", in[i]);
  }
  out.body += ";\n";
}

// ptxas fuses a multiply only into its sole use. Triton fuses it into every sum, and in 16 bits the rounding that this
// saves is large enough to decide a library's test: `p = d * x; store(p); store(d - p)`.
void noteFusibleProduct(PtxWriter& out, const Instr& instr) {
  const auto varies = [&](Reg reg) { return out.program[reg].kind == thread::Register::Kind::Variable; };
  if (instr.op == ScalarOp::Mul && isFloat(instr.type) && bitWidth(instr.type) == 16 && out.options.fuseMultiplyAdd &&
      !varies(out.program.results(instr)[0]) && std::ranges::none_of(out.program.operands(instr), varies)) {
    out.fusibleProducts[out.program.results(instr)[0]] = &instr;
  }
}

// Which operand of a sum or difference is such a product.
std::optional<size_t> fusibleSide(const PtxWriter& out, const Instr& instr) {
  const std::span<const Reg> regs = out.program.operands(instr);
  if ((instr.op != ScalarOp::Add && instr.op != ScalarOp::Sub) || regs[0] == regs[1]) {
    return std::nullopt;
  }
  for (const size_t side : {0, 1}) {
    const auto found = out.fusibleProducts.find(regs[side]);
    if (found != out.fusibleProducts.end() && found->second->type == instr.type) {
      return side;
    }
  }
  return std::nullopt;
}

void emitFusedSum(PtxWriter& out, const Instr& instr, Operand result, size_t side) {
  const std::span<const Reg> regs = out.program.operands(instr);
  const std::string type = concat(typeSuffix(instr.type), instr.flag ? "x2" : "");
  std::vector<Operand> in = out.inRegisters(out.program.operands(*out.fusibleProducts.at(regs[side])));
  in.push_back(out.inRegister(regs[1 - side]));
  if (instr.op == ScalarOp::Sub) {
    Operand& subtracted = in[side == 0 ? 2 : 0];
    const Operand negated = out.temporary(out.program[regs[0]].width);
    out.line("neg.", type, ' ', negated, ", ", subtracted);
    subtracted = negated;
  }
  out.line("fma.rn.", type, ' ', result, ", ", in[0], ", ", in[1], ", ", in[2]);
}

}  // namespace

void emitScalar(PtxWriter& out, const Instr& instr) {
  const std::span<const Reg> regs = out.program.operands(instr);
  const Operand result = out.inRegister(out.program.results(instr)[0]);
  const bool nanWins = instr.op == ScalarOp::MinNan || instr.op == ScalarOp::MaxNan;
  if (instr.op == ScalarOp::Convert || instr.op == ScalarOp::ConvertTowardZero) {
    emitConvert(out, instr, result);
  } else if (instr.op == ScalarOp::Select) {
    emitSelect(out, instr, result);
  } else if (bitWidth(instr.type) == 8 &&
             out.target.backend->scalarSupport(out.target, instr.op, instr.type).way == ScalarSupport::Way::Widened) {
    // The simulator's bytes have nothing above them, so it would not show this.
    internalError("a byte was not widened for an operation that reads its whole register");
  } else if (const Reg negated = negatedInteger(out, instr); negated != Reg::None) {
    emitNegation(out, result, negated, bitWidth(instr.type));
  } else if (instr.op == ScalarOp::Shl || instr.op == ScalarOp::Shr) {
    emitShift(out, instr, result);
  } else if (instr.op == ScalarOp::Mul && instr.type == DType::U64 && isConstant(out, regs[1]) &&
             std::has_single_bit(out.program[regs[1]].value)) {
    // ptxas would fold a multiply into every address that it is added to, at three instructions each.
    const Operand source = out.inRegister(regs[0]);
    out.line("shl.b64 ", result, ", ", source, ", ", std::countr_zero(out.program[regs[1]].value));
  } else if (instr.op == ScalarOp::Div && isInteger(instr.type) && bitWidth(instr.type) == 64) {
    emitWideDivision(out, instr, result);
  } else if (nanWins && (out.target.capability < 80 || instr.type == DType::F64)) {
    emitNanWinning(out, instr, result);
  } else if (instr.op == ScalarOp::Xor && instr.type == DType::I1 && isConstant(out, regs[1])) {
    const Operand source = out.inRegister(regs[0]);
    out.line("not.pred ", result, ", ", source);
  } else if (instr.op == ScalarOp::Exp) {
    const Operand source = out.operand(regs[0], instr.type);
    const Operand scaled = out.temporary(32);
    out.line("mul.f32 ", scaled, ", ", source, ", 0f3FB8AA3B");  // log2(e)
    out.line("ex2.approx.f32 ", result, ", ", scaled);
  } else if (const std::optional<size_t> side = fusibleSide(out, instr)) {
    emitFusedSum(out, instr, result, *side);
  } else {
    noteFusibleProduct(out, instr);
    emitPlain(out, instr, result);
  }
}

void emitPack(PtxWriter& out, const Instr& instr) {
  const Reg whole = out.program.results(instr)[0];
  const Operand result = out.inRegister(whole);
  const std::vector<Operand> pieces = out.inRegisters(out.program.operands(instr));
  if (out.program[out.program.operands(instr)[0]].width != 8) {
    out.line("mov.", bitsSuffix(out.program[whole].width), ' ', result, ", ", Vector{pieces});
    return;
  }
  // Two bytes to a word, at its bytes 0 and 2; one permute then gathers them.
  const std::array<Operand, 2> words = {out.temporary(32), out.temporary(32)};
  for (size_t word = 0; word < pieces.size() / 2; ++word) {
    out.line("mov.b32 ", words[word], ", ", Vector{std::span(pieces).subspan(2 * word, 2)});
  }
  if (pieces.size() == 4) {
    out.line("prmt.b32 ", result, ", ", words[0], ", ", words[1], ", 0x6420");
  } else {
    out.line("prmt.b32 ", words[1], ", ", words[0], ", 0, 0x6420");
    out.line("cvt.u16.u32 ", result, ", ", words[1]);
  }
}

void emitUnpack(PtxWriter& out, const Instr& instr) {
  const Reg whole = out.program.operands(instr)[0];
  const Operand source = out.inRegister(whole);
  const std::vector<Operand> pieces = out.inRegisters(out.program.results(instr));
  const std::string_view type = bitsSuffix(out.program[whole].width);
  if (out.program[out.program.results(instr)[0]].width != 8) {
    out.line("mov.", type, ' ', Vector{pieces}, ", ", source);
    return;
  }
  if (pieces.size() == 4) {
    out.line("mov.b32 {", pieces[0], ", ", pieces[2], "}, ", source);
  } else {
    out.line("mov.b16 ", pieces[0], ", ", source);
  }
  for (size_t low = 0; low < pieces.size(); low += 2) {
    out.line("shr.u16 ", pieces[low + 1], ", ", pieces[low], ", 8");
  }
}

}  // namespace tk::nvidia
