// Builds thread IR, optimising as it goes. A pure instruction is folded, reused if it already exists, and placed
// outside every loop that it does not depend on. Constants float to the outside of integer sums, so the registers of an
// index tile come out as one register plus immediates.
#pragma once

#include <array>
#include <bit>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "compiler/ir/thread.h"

namespace tk::thread {

using Regs = std::vector<Reg>;

constexpr DType unsignedOfWidth(int width) {
  constexpr std::array<DType, 5> kByBytes = {DType::I1, DType::U8, DType::U16, DType::U32, DType::U64};
  return kByBytes[std::bit_width(static_cast<unsigned>(width / 8))];
}

class Builder {
 public:
  explicit Builder(Program& program);

  void setLoc(Loc loc) { loc_ = loc; }
  const Program& program() const { return program_; }
  int width(Reg reg) const { return program_[reg].width; }

  int32_t intern(std::string_view text);
  int32_t intern(const TensorProduct& product);
  /// Gives the register a name, unless it has one.
  void suggestName(Reg reg, int32_t name);

  Reg constant(Bits value, int width = 32);
  std::optional<Bits> constantValue(Reg reg) const;
  /// Whether its top bit is known to be 0.
  bool hasClearSign(Reg reg) const { return origin(reg).bound >> (width(reg) - 1) == 0; }
  /// `reg` as another register plus a constant.
  std::pair<Reg, int64_t> splitOffset(Reg reg) const;

  Reg special(Special which);
  /// A pure instruction that has no rules of its own.
  Reg pure(Instr instr, int resultWidth, std::span<const Reg> operands = {});
  /// An operation that the target has. `packed` is the Scalar instruction's flag.
  Reg scalar(ScalarOp op, DType resultType, DType type, std::array<Reg, 3> operands, bool packed = false);
  Reg binary(ScalarOp op, DType type, Reg left, Reg right);
  /// On unsigned integers as wide as `left`.
  Reg binary(ScalarOp op, Reg left, Reg right) { return binary(op, unsignedOfWidth(width(left)), left, right); }
  Reg binary(ScalarOp op, Reg left, Bits right) { return binary(op, left, constant(right, width(left))); }
  Reg convert(Reg value, DType from, DType to);
  Reg select(Reg condition, Reg ifTrue, Reg ifFalse);
  Reg negate(Reg predicate) { return binary(ScalarOp::Xor, predicate, Bits{1}); }
  /// The same predicates, with the conditions that all of them have combined first, and so only once.
  Regs shareConditions(const Regs& predicates);
  Reg pack(std::span<const Reg> pieces);
  Regs unpack(Reg whole, int pieceWidth);

  /// Appends an instruction where it stands, with new results. A constant guard is resolved.
  Regs emit(Instr instr, std::span<const Reg> operands = {}, size_t resultCount = 0, int resultWidth = 32);
  void emitInto(Instr instr, std::span<const Reg> results, std::span<const Reg> operands);
  Reg fresh(int width, Register::Kind kind = Register::Kind::Value);
  /// Assigns all at once, as if every source were read first.
  void assign(std::span<const Reg> variables, Regs sources);

  int32_t newLabel() { return program_.labelCount++; }
  void label(int32_t index) { emit({.code = Opcode::Label, .index = index}); }
  void branch(int32_t target, Reg condition = Reg::None) {
    emit({.code = Opcode::Branch, .guard = condition, .index = target});
  }

  /// A block is code that may be skipped or repeated, including the branches that do so. Nothing defined inside it is
  /// reused after it.
  void openBlock(bool isLoop);
  /// The current block seldom runs, so its work stays in it rather than taking time and registers outside.
  void markRare() { rareDepth_ = blocks_.size() - 1; }
  void closeBlock();
  /// Declares that these variables take their values in the current block.
  void adopt(std::span<const Reg> variables);
  void finish();

 private:
  // A pure instruction, as a key.
  struct Expression {
    Opcode code = Opcode::Move;
    ScalarOp op = ScalarOp::Add;
    DType type = DType::U32;
    DType resultType = DType::U32;
    int32_t index = 0;  // Also holds the flag, or the width of an Unpack's pieces.
    std::array<Reg, 4> operands = {Reg::None, Reg::None, Reg::None, Reg::None};

    bool operator==(const Expression&) const = default;
  };
  // An entry of an open hash table, whose key is the register's Origin. Millions of map nodes would miss every cache.
  struct Known {
    uint32_t hash = 0;
    Reg reg = Reg::None;
  };

  struct Origin {
    Expression expression;
    uint32_t block = 0;
    uint32_t piece = 0;     // Which result of its instruction.
    Bits bound = ~Bits{0};  // No value, read as unsigned, is greater.
  };

  struct Block {
    uint32_t id;
    bool isLoop;
    std::vector<Instr> code = {};
  };

  const Origin& origin(Reg reg) const { return origins_[static_cast<size_t>(reg)]; }
  Origin& origin(Reg reg) { return origins_[static_cast<size_t>(reg)]; }
  bool isResultOf(Reg reg, ScalarOp op) const;
  /// The place for the register that last computed this; the caller fills it if it holds None.
  Reg& lookUp(const Expression& expression);
  Reg findOrPlace(Instr instr, int resultWidth, size_t resultCount, std::span<const Reg> operands);
  void append(Block& block, Instr instr, std::span<const Reg> results, std::span<const Reg> operands);

  // In folding.cpp. Each gives None where no rule applies.
  Reg fold(ScalarOp op, DType resultType, DType type, const std::array<Reg, 3>& operands);
  Reg foldWithConstant(ScalarOp op, DType type, Reg left, Bits right);
  Reg foldSum(ScalarOp op, Reg left, Reg right);
  Reg foldExtension(Reg value, DType from, DType to);
  Bits boundOf(ScalarOp op, DType type, Reg left, Reg right) const;

  // In float_order.cpp.
  struct FloatOrder;
  std::optional<uint8_t> waysOfPredicate(Reg predicate, FloatOrder& order) const;
  Reg foldFloatOrder(ScalarOp logic, Reg left, Reg right);

  Program& program_;
  Loc loc_;
  size_t rareDepth_ = 0;
  std::vector<Origin> origins_;
  std::vector<Block> blocks_;    // The open ones, outermost first.
  std::vector<int32_t> depths_;  // By block id: its place in blocks_, or -1 once closed.
  std::vector<Known> known_ = std::vector<Known>(1024);
  size_t knownCount_ = 0;
  std::array<std::unordered_map<Bits, Reg>, 5> constants_;  // By width.
  std::unordered_map<std::string, int32_t> strings_;
};

}  // namespace tk::thread
