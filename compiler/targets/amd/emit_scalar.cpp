// Arithmetic, conversions and packing. Where LLVM leaves a case undefined and ScalarOp does not, the code spells it
// out.

#include <algorithm>

#include "compiler/targets/amd/emit_llvm.h"
#include "compiler/targets/amd/llvm_writer.h"
#include "compiler/targets/amd/targets.h"

namespace tk::amd {
namespace {

using thread::Instr;
using thread::Reg;
using Values = std::span<const Value>;

constexpr Type kF16 = Type::of(DType::F16);
constexpr Type kI16 = Type::integer(16);

Value intrinsic(LlvmWriter& out, std::string_view name, Values in) {
  return out.call(in[0].type, concat("llvm.", name, '.', in[0].type.suffix()), in);
}

Value magnitude(LlvmWriter& out, Value value) { return intrinsic(out, "fabs", {&value, 1}); }

// The bits of an F64 rounded to F32 toward zero. With `toOdd` the last is set if anything was lost, after which
// rounding again is rounding once.
Value narrowDouble(LlvmWriter& out, Value source, bool toOdd) {
  const Value near = out.cast("fptrunc", source, kF32);
  const Value back = out.cast("fpext", near, kF64);
  const Value size = magnitude(out, source);
  const Value grew = out.cast("zext", out.compare("fcmp ogt", magnitude(out, back), size), kI32);
  const Value bits = out.binary("sub", out.bitcast(near, kI32), grew);
  return toOdd ? out.binary("or", bits, out.cast("zext", out.compare("fcmp one", back, source), kI32)) : bits;
}

// Exact up to 2^53. Beyond that it rounds to odd.
Value integerAsDouble(LlvmWriter& out, Value source, DType from) {
  if (bitWidth(from) == 64) {
    constexpr Bits kLow = 0x7FF;
    const Value sticky = out.binary("add", out.binary("and", source, kLow), kLow);
    const Value odd = out.binary("and", out.binary("or", source, sticky), ~kLow);
    const Value biased = out.binary("add", source, isSigned(from) ? Bits{1} << 52 : 0);
    source = out.select(out.compare("icmp ult", biased, Value::constant(kI64, Bits{1} << 53)), source, odd);
  }
  return out.cast(isSigned(from) ? "sitofp" : "uitofp", source, kF64);
}

Value toBrainFloat(LlvmWriter& out, Value source, DType from, bool towardZero) {
  if (from != DType::F32) {
    source = narrowDouble(out, isFloat(from) ? out.cast("fpext", source, kF64) : integerAsDouble(out, source, from),
                          !towardZero);
  }
  Value bits = out.bitcast(source, kI32);
  source = out.bitcast(source, kF32);
  if (!towardZero && familyOf(out.target) == Family::Cdna4) {
    return out.bitcast(out.cast("fptrunc", source, kBF16), kI16);
  }
  if (!towardZero) {
    const Value isOdd = out.binary("and", out.binary("lshr", bits, 16), 1);
    bits = out.binary("add", out.binary("add", bits, isOdd), 0x7FFF);
  }
  bits = out.select(out.compare("fcmp uno", source, source), int32(0x7FFF0000), bits);
  return out.cast("trunc", out.binary("lshr", bits, 16), kI16);
}

Value convert(LlvmWriter& out, const Instr& instr, Value source) {
  const DType from = instr.type;
  const Type to = Type::of(instr.resultType);
  const bool towardZero = instr.op == ScalarOp::ConvertTowardZero;
  const bool narrows = to.width < source.type.width;
  if (instr.resultType == DType::BF16) {
    return toBrainFloat(out, source, from, towardZero);
  }
  if (from == DType::BF16) {
    return out.binary("shl", out.cast("zext", source, kI32), 16);
  }
  if (towardZero) {
    source = from == DType::F64 ? out.bitcast(narrowDouble(out, source, false), kF32) : source;
    if (to != kF16) {
      return source;
    }
    const Value pair = out.call(kF16.times(2), "llvm.amdgcn.cvt.pkrtz", {source, source});
    return out.make(kF16, "extractelement ", Typed{pair}, ", i32 0");
  }
  if (isFloat(from) && isFloat(instr.resultType)) {
    return out.cast(narrows ? "fptrunc" : "fpext", source, to);
  }
  if (isFloat(from)) {
    const char sign = isSigned(instr.resultType) ? 's' : 'u';
    return out.call(to, concat("llvm.fpto", sign, "i.sat.", to.suffix(), '.', source.type.suffix()), {source});
  }
  if (isFloat(instr.resultType)) {
    return out.cast(isSigned(from) ? "sitofp" : "uitofp", source, to);
  }
  const std::string_view extension = isSigned(from) ? "sext" : "zext";
  return out.cast(narrows ? "trunc" : extension, source, to);
}

Value shift(LlvmWriter& out, const Instr& instr, Value value, Value amount) {
  const Bits last = value.type.width - 1;
  const bool isConstant = amount.kind == Value::Kind::Constant;
  if (instr.op == ScalarOp::Shr && isSigned(instr.type)) {
    return isConstant ? out.binary("ashr", value, std::min(amount.number, last))
                      : out.binary("ashr", value,
                                   intrinsic(out, "umin", std::array{amount, Value::constant(value.type, last)}));
  }
  const Value zero = Value::constant(value.type, 0);
  const Value shifted = out.binary(instr.op == ScalarOp::Shl ? "shl" : "lshr", value, amount);
  if (isConstant) {
    return amount.number > last ? zero : shifted;
  }
  return out.select(out.compare("icmp ugt", amount, Value::constant(value.type, last)), zero, shifted);
}

Value integerOperation(LlvmWriter& out, const Instr& instr, Values in) {
  const Type type = in[0].type;
  const char sign = isSigned(instr.type) ? 's' : 'u';
  switch (instr.op) {
    case ScalarOp::MulHigh: {
      const Type wide = Type::integer(2 * type.width);
      const Value left = out.cast(sign == 's' ? "sext" : "zext", in[0], wide);
      const Value product = out.binary("mul", left, out.cast(sign == 's' ? "sext" : "zext", in[1], wide));
      return out.cast("trunc", out.make(wide, "lshr ", Typed{product}, ", ", type.width), type);
    }
    case ScalarOp::Div:
    case ScalarOp::Rem: {
      const Value divisor = in[1].kind == Value::Kind::Constant
                                ? Value::constant(type, std::max<Bits>(in[1].number, 1))
                                : intrinsic(out, "umax", std::array{in[1], Value::constant(type, 1)});
      return out.binary(concat(sign, name(instr.op)), in[0], divisor);
    }
    case ScalarOp::Neg:
      return out.binary("sub", Value::constant(type, 0), in[0]);
    case ScalarOp::Abs:
      return intrinsic(out, "abs", std::array{in[0], Value::constant(kI1, 0)});
    case ScalarOp::Min:
    case ScalarOp::Max:
      // A pipeline counts down by max(n, step) - step. LLVM would make that a saturating subtraction, which only the
      // vector unit has.
      if (out.hasCopies && instr.op == ScalarOp::Max && instr.type == DType::U32 &&
          in[1].kind == Value::Kind::Constant) {
        return intrinsic(out, "umax", std::array{in[0], out.opaque(in[1], 's')});
      }
      return intrinsic(out, concat(sign, name(instr.op)), in);
    case ScalarOp::Shl:
    case ScalarOp::Shr:
      return shift(out, instr, in[0], in[1]);
    case ScalarOp::Eq:
    case ScalarOp::Ne:
      return out.compare(concat("icmp ", name(instr.op)), in[0], in[1]);
    default:
      return isComparison(instr.op) ? out.compare(concat("icmp ", sign, name(instr.op)), in[0], in[1])
                                    : out.binary(name(instr.op), in[0], in[1]);
  }
}

// As in Triton, the float32 instructions for exp2, sqrt and rsqrt flush denormals, and exp does not.
Value approximate(LlvmWriter& out, ScalarOp op, Value value) {
  constexpr Bits kLog2E = 0x3FB8AA3B;
  if (value.type == kF32 && op == ScalarOp::Exp) {
    return intrinsic(out, "exp2", std::array{out.binary("fmul", value, kLog2E)});
  }
  if (value.type == kF32 && (op == ScalarOp::Exp2 || op == ScalarOp::Sqrt || op == ScalarOp::Rsqrt)) {
    return intrinsic(out, concat("amdgcn.", op == ScalarOp::Rsqrt ? "rsq" : name(op)), {&value, 1});
  }
  if (op == ScalarOp::Sqrt || (value.type == kF32 && (op == ScalarOp::Log || op == ScalarOp::Log2))) {
    return intrinsic(out, name(op), {&value, 1});
  }
  return out.call(value.type, concat("__ocml_", name(op), '_', value.type.suffix()), {value});
}

Value floatOperation(LlvmWriter& out, const Instr& instr, Values in) {
  const Type type = in[0].type;
  switch (instr.op) {
    case ScalarOp::Add:
    case ScalarOp::Sub:
    case ScalarOp::Mul:
      return out.binary(concat('f', name(instr.op), out.options.fuseMultiplyAdd ? " contract" : ""), in[0], in[1]);
    case ScalarOp::Div:
    case ScalarOp::DivExact:
      return out.binary("fdiv", in[0], in[1]);
    case ScalarOp::Rem:
      return out.call(type, concat("__ocml_fmod_", type.suffix()), in);
    case ScalarOp::Neg:
      return out.make(type, "fneg ", Typed{in[0]});
    case ScalarOp::Abs:
      return magnitude(out, in[0]);
    case ScalarOp::Min:
    case ScalarOp::Max:
      return intrinsic(out, concat(name(instr.op), "num"), in);
    case ScalarOp::MinNan:
    case ScalarOp::MaxNan: {
      const Value plain = intrinsic(out, instr.op == ScalarOp::MinNan ? "minnum" : "maxnum", in);
      const Value nan = Value::constant(type, truncateBits(~Bits{0}, type.width - 1));
      return out.select(out.compare("fcmp uno", in[0], in[1]), nan, plain);
    }
    case ScalarOp::Fma:
    case ScalarOp::Floor:
    case ScalarOp::Ceil:
      return intrinsic(out, name(instr.op), in);
    case ScalarOp::SqrtExact:
      return intrinsic(out, "sqrt", in);
    default:
      return isComparison(instr.op)
                 ? out.compare(concat(instr.op == ScalarOp::Ne ? "fcmp u" : "fcmp o", name(instr.op)), in[0], in[1])
                 : approximate(out, instr.op, in[0]);
  }
}

// In the type that either side already has.
Value select(LlvmWriter& out, std::span<const Reg> regs) {
  const Value condition = out.use(regs[0]);
  const Value ifTrue = out.use(regs[1]);
  const Value ifFalse = out.use(regs[2]);
  const Type type = ifTrue.kind == Value::Kind::Local ? ifTrue.type : ifFalse.type;
  const Value first = out.bitcast(ifTrue, type);
  return out.select(condition, first, out.bitcast(ifFalse, type));
}

Value compute(LlvmWriter& out, const Instr& instr) {
  const std::span<const Reg> regs = out.program.operands(instr);
  if (instr.op == ScalarOp::Select) {
    return select(out, regs);
  }
  std::array<Value, 3> in;
  for (size_t i = 0; i < regs.size(); ++i) {
    in[i] = out.use(regs[i], Type::of(instr.type).times(instr.flag ? 2 : 1));
  }
  if (instr.op == ScalarOp::Convert || instr.op == ScalarOp::ConvertTowardZero) {
    return convert(out, instr, in[0]);
  }
  const Values operands = std::span(in).first(regs.size());
  return isFloat(instr.type) ? floatOperation(out, instr, operands) : integerOperation(out, instr, operands);
}

}  // namespace

void emitScalar(LlvmWriter& out, const Instr& instr) { out.define(out.program.results(instr), compute(out, instr)); }

// A packed instruction cannot run beside a matrix instruction. Only the newer LLVM splits those that would have to.
bool emitPairOfProducts(LlvmWriter& out, const Instr& low, const Instr& high) {
  const auto multiplies = [](const Instr& instr) {
    return instr.code == thread::Opcode::Scalar && instr.op == ScalarOp::Mul && instr.type == DType::F32;
  };
  if (!multiplies(low) || !multiplies(high) || llvmVersion(out.target) != kNewerLlvm) {
    return false;
  }
  const std::array results = {out.program.results(low)[0], out.program.results(high)[0]};
  const std::span<const Reg> first = out.program.operands(low);
  const std::span<const Reg> second = out.program.operands(high);
  for (const size_t side : {0, 1}) {
    const Value even = out.held(first[side]);
    Value odd = even;
    ++odd.part;
    if (even.part % 2 == 0 && even.type.element() == kF32 && out.held(second[side]) == odd &&
        first[1 - side] == second[1 - side] && std::ranges::count(second, results[0]) == 0) {
      const Value sums = out.gather(std::array{first[side], second[side]}, kF32.times(2));
      const Value factors = out.gather(std::array{first[1 - side], first[1 - side]}, kF32.times(2));
      out.define(results, out.binary(out.options.fuseMultiplyAdd ? "fmul contract" : "fmul", sums, factors));
      return true;
    }
  }
  return false;
}

void emitPack(LlvmWriter& out, const Instr& instr) {
  const std::span<const Reg> pieces = out.program.operands(instr);
  const Type element = out.held(pieces[0]).type == kF16 ? kF16 : Type::integer(out.program[pieces[0]].width);
  out.define(out.program.results(instr), out.gather(pieces, element.times(pieces.size())));
}

void emitUnpack(LlvmWriter& out, const Instr& instr) {
  out.define(out.program.results(instr), out.use(out.program.operands(instr)[0]));
}

}  // namespace tk::amd
