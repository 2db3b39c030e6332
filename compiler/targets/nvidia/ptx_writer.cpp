#include "compiler/targets/nvidia/ptx_writer.h"

#include <algorithm>

#include "compiler/targets/nvidia/targets.h"

namespace tk::nvidia {
namespace {

constexpr size_t kClasses = 4;

size_t registerClass(int width) {
  return width <= 16 ? static_cast<size_t>(width > 1) : static_cast<size_t>(width / 32) + 1;
}

bool isPlainName(std::string_view name) {
  constexpr size_t kLongest = 32;
  const auto plain = [](char c) { return c == '_' || (c >= '0' && c <= '9') || ((c | 32) >= 'a' && (c | 32) <= 'z'); };
  return name.size() <= kLongest && std::all_of(name.begin(), name.end(), plain);
}

}  // namespace

void appendPart(std::string& out, const Operand& operand) {
  out += operand.prefix;
  if (operand.hexDigits > 0) {
    appendHex(out, operand.number, operand.hexDigits);
  } else {
    appendSigned(out, static_cast<int64_t>(operand.number));
  }
}

void appendPart(std::string& out, const Vector& vector) {
  std::string_view separator = "{";
  for (const Operand& operand : vector.operands) {
    append(out, separator, operand);
    separator = ", ";
  }
  out += '}';
}

void appendPart(std::string& out, const Address& address) {
  append(out, '[', address.base);
  if (address.offset != 0) {
    append(out, '+', address.offset);
  }
  out += ']';
}

std::string_view typeSuffix(DType type, bool exact) {
  static constexpr std::array<std::string_view, 19> kSuffixes = {"pred", "s8",  "s16", "s32",  "s64", "u8",  "u16",
                                                                 "u32",  "u64", "f16", "bf16", "f32", "f64", "e4m3",
                                                                 "e5m2", "b8",  "b8",  "b8",   "u64"};
  static_assert(kSuffixes.size() == kDTypes.size());
  if (bitWidth(type) == 8 && !exact) {
    type = isSigned(type) ? DType::I16 : DType::U16;
  }
  return kSuffixes[static_cast<size_t>(type)];
}

std::string_view bitsSuffix(int width) {
  static constexpr std::array<std::string_view, kClasses> kSuffixes = {"pred", "b16", "b32", "b64"};
  return kSuffixes[registerClass(width)];
}

PtxWriter::PtxWriter(const thread::Program& program, const Target& target, const CompileOptions& options)
    : program(program),
      target(target),
      options(options),
      version(firstPtxVersion(target)),
      families_(kClasses * (program.strings.size() + 1)),
      registers_(program.registers.size()) {}

Operand PtxWriter::nextIn(int32_t name, int width) {
  static constexpr std::array<std::string_view, kClasses> kLetters = {"p", "rs", "r", "rd"};
  name = name >= 0 && isPlainName(program.strings[name]) ? name : -1;
  Family& family = families_[(kClasses * (name + 1)) + registerClass(width)];
  if (family.count == 0) {
    family.prefix = concat('%', name < 0 ? "" : program.strings[name] + '_', kLetters[registerClass(width)]);
    family.width = width;
  }
  return {family.prefix, family.count++};
}

Operand PtxWriter::temporary(int width) { return nextIn(-1, width); }

Operand PtxWriter::operand(thread::Reg reg, DType type) {
  const thread::Register& info = program[reg];
  if (info.kind != thread::Register::Kind::Constant || info.width == 1 || (isFloat(type) && bitWidth(type) == 16)) {
    return inRegister(reg);
  }
  if (isFloat(type)) {
    return {type == DType::F32 ? "0f" : "0d", info.value, bitWidth(type) / 4};
  }
  return info.value == Bits{1} << 63 ? Operand{"0x", info.value, 16}
                                     : Operand{"", static_cast<Bits>(signExtend(info.value, info.width))};
}

Operand PtxWriter::inRegister(thread::Reg reg) {
  const thread::Register& info = program[reg];
  if (info.kind == thread::Register::Kind::Constant) {
    const Operand holder = temporary(info.width);
    line("mov.", bitsSuffix(info.width), ' ', holder, ", ", info.width == 1 ? Operand{"", info.value} : operand(reg));
    return holder;
  }
  Operand& known = registers_[static_cast<size_t>(reg)];
  if (known.prefix.empty()) {
    known = nextIn(info.name, info.width);
  }
  return known;
}

std::vector<Operand> PtxWriter::inRegisters(std::span<const thread::Reg> regs) {
  std::vector<Operand> operands;
  operands.reserve(regs.size());
  for (size_t i = 0; i < regs.size(); ++i) {
    operands.push_back(i > 0 && regs[i] == regs[i - 1] ? operands.back() : inRegister(regs[i]));
  }
  return operands;
}

std::string PtxWriter::declarations() const {
  std::string out;
  for (const Family& family : families_) {
    if (family.count > 0) {
      append(out, "\t.reg .", bitsSuffix(family.width), ' ', family.prefix, '<', family.count, ">;\n");
    }
  }
  return out;
}

}  // namespace tk::nvidia
