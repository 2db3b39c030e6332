#include "compiler/targets/amd/llvm_writer.h"

#include <algorithm>

namespace tk::amd {
namespace {

using thread::Reg;

// LLVM spells a float as the double of the same value, and keeps a NaN's payload at the top of the fraction.
Bits floatAsDouble(Bits bits) {
  const Bits sign = (bits >> 31) << 63;
  int exponent = static_cast<int>(bits >> 23 & 0xFF);
  Bits fraction = bits & 0x7FFFFF;
  if (exponent == 0 && fraction == 0) {
    return sign;
  }
  if (exponent == 0) {
    for (exponent = 1; (fraction & 0x800000) == 0; --exponent) {
      fraction <<= 1;
    }
  }
  return sign | static_cast<Bits>(exponent == 0xFF ? 0x7FF : exponent + 896) << 52 | (fraction & 0x7FFFFF) << 29;
}

void appendConstant(std::string& out, Type type, Bits bits) {
  if (type.count > 1 && bits == 0) {
    out += "zeroinitializer";
  } else if (type.count > 1) {
    for (int i = 0; i < type.count; ++i) {
      const Bits element = i * type.width < 64 ? bits >> (i * type.width) : 0;
      append(out, i == 0 ? "<" : ", ", Typed{Value::constant(type.element(), element)});
    }
    out += '>';
  } else if (type == kI1) {
    out += bits != 0 ? "true" : "false";
  } else if (type.kind == Type::Kind::Integer) {
    appendSigned(out, signExtend(bits, type.width));
  } else if (type.width == 16) {
    out += type.kind == Type::Kind::Float ? "0xH" : "0xR";
    appendHex(out, bits, 4);
  } else {
    out += "0x";
    appendHex(out, type.width == 32 ? floatAsDouble(bits) : bits, 16);
  }
}

}  // namespace

std::string Type::suffix() const {
  return concat(count > 1 ? concat('v', count) : "", kind == Kind::Float ? 'f' : 'i', width);
}

void appendPart(std::string& out, Type type) {
  constexpr std::array<std::string_view, 7> kNames = {
      "", "", "bfloat", "ptr addrspace(1)", "ptr addrspace(3)", "ptr addrspace(4)", "void"};
  constexpr std::array<std::string_view, 3> kFloats = {"half", "float", "double"};
  if (type.count > 1) {
    append(out, '<', type.count, " x ", type.element(), '>');
  } else if (type.kind == Type::Kind::Integer) {
    append(out, 'i', type.width);
  } else {
    out += type.kind == Type::Kind::Float ? kFloats[type.width / 32] : kNames[static_cast<size_t>(type.kind)];
  }
}

void appendPart(std::string& out, const Value& value) {
  if (value.kind == Value::Kind::Local) {
    append(out, "%v", value.number);
  } else if (value.kind == Value::Kind::Constant) {
    appendConstant(out, value.type, value.number);
  } else {
    out += "poison";
  }
}

void appendPart(std::string& out, const Typed& typed) { append(out, typed.value.type, ' ', typed.value); }

// The program's labels are the first blocks.
LlvmWriter::LlvmWriter(const thread::Program& program, const Target& target, const CompileOptions& options)
    : program(program),
      target(target),
      options(options),
      extracted_(program.registers.size()),
      blockCount_(program.labelCount) {
  held_.reserve(program.registers.size());
  for (const thread::Register& reg : program.registers) {
    const Type type = Type::integer(reg.width);
    held_.push_back(reg.kind == thread::Register::Kind::Constant ? Value::constant(type, reg.value) : Value{type});
  }
}

Value LlvmWriter::binary(std::string_view operation, Value left, Value right) {
  return make(left.type, operation, ' ', Typed{left}, ", ", right);
}

Value LlvmWriter::binary(std::string_view operation, Value left, Bits right) {
  return binary(operation, left, Value::constant(left.type, right));
}

Value LlvmWriter::compare(std::string_view test, Value left, Value right) {
  return make(kI1, test, ' ', Typed{left}, ", ", right);
}

Value LlvmWriter::select(Value condition, Value ifTrue, Value ifFalse) {
  return make(ifTrue.type, "select ", Typed{condition}, ", ", Typed{ifTrue}, ", ", Typed{ifFalse});
}

Value LlvmWriter::cast(std::string_view operation, Value value, Type to) {
  return value.type == to ? value : make(to, operation, ' ', Typed{value}, " to ", to);
}

Value LlvmWriter::opaque(Value value, char file) {
  return make(value.type, "call ", value.type, R"( asm "", "=)", file, ",0\"(", Typed{value},
              ") memory(none) nounwind willreturn");
}

Value LlvmWriter::bitcast(Value value, Type to) {
  return value.kind == Value::Kind::Local ? cast("bitcast", value, to) : Value{to, value.kind, value.number};
}

Value LlvmWriter::call(Type result, std::string_view function, std::span<const Value> arguments) {
  const auto list = [&](bool withValues) {
    std::string text = concat(result, " @", function, '(');
    for (const Value& argument : arguments) {
      append(text, &argument == arguments.data() ? "" : ", ", argument.type);
      if (withValues) {
        append(text, ' ', argument);
      }
    }
    return text + ')';
  };
  if (!declarations_.contains(function)) {
    declare(function, "declare " + list(false));
  }
  if (result == kVoid) {
    line("call ", list(true));
    return {};
  }
  return make(result, "call ", list(true));
}

Value LlvmWriter::asVector(Value whole, int width) {
  whole.part = -1;
  return whole.type.width == width ? whole : bitcast(whole, Type::integer(width).times(whole.type.bits() / width));
}

// Slices are taken only when they are used alone, since most go on together: from a load to a matrix instruction, say.
Value LlvmWriter::use(Reg reg) {
  const Value value = held(reg);
  if (value.part < 0) {
    return value;
  }
  Extracted& known = extracted_[static_cast<size_t>(reg)];
  if (known.block != block_ || known.from != value) {
    const Value vector = asVector(value, program[reg].width);
    known = {value, make(vector.type.element(), "extractelement ", Typed{vector}, ", i32 ", value.part), block_};
  }
  return known.value;
}

Value LlvmWriter::gather(std::span<const Reg> regs, Type type) {
  if (regs.size() == 1) {
    return use(regs[0], type);
  }
  const int width = program[regs[0]].width;
  const Value first = held(regs[0]);
  bool inOneRun = first.part >= 0;
  bool allZero = true;
  for (size_t i = 0; i < regs.size(); ++i) {
    const Value value = held(regs[i]);
    inOneRun = inOneRun && value.number == first.number && value.part == first.part + static_cast<int32_t>(i);
    allZero = allZero && value.kind == Value::Kind::Constant && value.number == 0;
  }
  if (allZero) {
    return Value::constant(type, 0);
  }
  if (inOneRun && first.type.bits() == type.bits()) {
    return bitcast({first.type, first.kind, first.number}, type);
  }
  if (inOneRun) {
    const Value source = asVector(first, width);
    std::string mask;
    for (size_t i = 0; i < regs.size(); ++i) {
      append(mask, i == 0 ? "" : ", ", "i32 ", first.part + i);
    }
    return bitcast(make(source.type.times(regs.size()), "shufflevector ", Typed{source}, ", ", Typed{{source.type}},
                        ", ", kI32.times(regs.size()), " <", mask, '>'),
                   type);
  }
  const Type element = type.width == width ? type.element() : Type::integer(width);
  Value vector{element.times(regs.size())};
  for (size_t i = 0; i < regs.size(); ++i) {
    const Value value = use(regs[i], element);
    vector = make(vector.type, "insertelement ", Typed{vector}, ", ", Typed{value}, ", i32 ", i);
  }
  return bitcast(vector, type);
}

void LlvmWriter::define(std::span<const Reg> regs, Value whole) {
  for (size_t i = 0; i < regs.size(); ++i) {
    const int width = program[regs[i]].width;
    Value& value = held(regs[i]);
    value = whole;
    if (regs.size() > 1 && whole.kind == Value::Kind::Local) {
      value.part = static_cast<int32_t>(i);
    } else if (regs.size() > 1) {
      value = {Type::integer(width), whole.kind, i * width < 64 ? truncateBits(whole.number >> (i * width), width) : 0};
    }
  }
}

void LlvmWriter::startBlock(int32_t block) {
  block_ = block;
  append(body, 'b', block, ":\n");
}

void LlvmWriter::openGuard(Reg guard) {
  if (guard == guard_) {
    return;
  }
  closeGuard();
  if (guard != Reg::None) {
    const Value condition = use(guard);
    const int32_t inside = newBlock();
    guard_ = guard;
    beforeGuard_ = block_;
    afterGuard_ = newBlock();
    line("br ", Typed{condition}, ", label %b", inside, ", label %b", afterGuard_);
    startBlock(inside);
  }
}

void LlvmWriter::closeGuard() {
  if (guard_ != Reg::None) {
    guard_ = Reg::None;
    line("br label %b", afterGuard_);
    startBlock(afterGuard_);
  }
}

Value LlvmWriter::closeGuard(Value inside, Value outside) {
  if (guard_ == Reg::None) {
    return inside;
  }
  const int32_t last = block_;
  closeGuard();
  return make(inside.type, "phi ", inside.type, " [", inside, ", %b", last, "], [", outside, ", %b", beforeGuard_, ']');
}

std::string LlvmWriter::metadata(const std::string& node) {
  const auto [entry, added] = nodeNumbers_.try_emplace(node, nodeNumbers_.size());
  if (added) {
    append(nodes_, '!', entry->second, " = ", node, '\n');
  }
  return concat('!', entry->second);
}

void LlvmWriter::declare(std::string_view symbol, std::string text) {
  declarations_.try_emplace(std::string(symbol), std::move(text));
}

std::string LlvmWriter::trailer() const {
  std::string text;
  for (const auto& [symbol, declaration] : declarations_) {
    append(text, declaration, '\n');
  }
  return concat(text, '\n', nodes_);
}

}  // namespace tk::amd
