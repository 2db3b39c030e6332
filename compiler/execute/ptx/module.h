// Scalar PTX that has been read: functions and their tables, or one piece of inline assembly.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/execute/ptx/instruction.h"
#include "compiler/support/diagnostic.h"

namespace tk::execute::ptx {

/// An index into Module::registers. The first holds zero.
using Reg = uint32_t;
inline constexpr Reg kOne = 1;
inline constexpr Reg kDiscard = 2;
/// Inline assembly's $n is this plus n.
inline constexpr Reg kFirstOperand = 3;

struct Instruction {
  enum class Kind : uint8_t {
    Compute,  ///< result = compute(inputs)
    Load,     ///< (base, offset) -> result
    Store,    ///< (base, offset, value)
    Copy,     ///< (destination, source, size) within Module::memory
    Jump,
    Call,
    Return,
  };

  Kind kind = Kind::Compute;
  Form form = {};
  Compute compute = nullptr;
  Reg guard = kOne;
  Reg result = kDiscard;
  std::array<Reg, 4> inputs = {};
  std::array<Bits, 4> masks = {~Bits{0}, ~Bits{0}, ~Bits{0}, ~Bits{0}};
  /// A signed result is extended from this width, since it may go to a wider register. Other results may keep stray
  /// upper bits, so inputs are masked.
  int resultWidth = 64;
  uint32_t target = 0;
};

/// Bytes of Module::memory.
struct Variable {
  uint32_t address = 0;
  uint32_t size = 0;
};

struct Function {
  uint32_t entry = 0;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
};

/// Nothing recurses, so every register, parameter and local array has one fixed place. Literals are registers too.
struct Module {
  /// Where `memory` starts, so that a null pointer is not in it.
  static constexpr uint32_t kMemoryBase = 1U << 24;

  std::vector<Instruction> code;
  std::vector<Bits> registers = {0, 1, 0};
  std::vector<uint8_t> memory;
  std::map<std::string, Variable, std::less<>> tables;
  std::map<std::string, Function, std::less<>> functions;
};

/// Adds a `.global` table or a `.func`. Whatever it uses must have been added. Errors point at `loc`.
void readDefinition(Module& module, std::string_view text, Loc loc);
/// Fills an empty module with statements that start at instruction 0.
void readStatements(Module& module, std::string_view text, size_t operandCount, Loc loc);

}  // namespace tk::execute::ptx
