// The text of one LLVM function body: its blocks, and the typed value that each untyped register holds.
#pragma once

#include <initializer_list>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "compiler/ir/thread.h"
#include "compiler/support/text.h"
#include "compiler/targets/compile_options.h"

namespace tk::amd {

struct Type {
  enum class Kind : uint8_t { Integer, Float, BrainFloat, GlobalPointer, SharedPointer, ConstantPointer, Void };

  Kind kind = Kind::Integer;
  uint8_t width = 32;  ///< Of one element.
  uint8_t count = 1;   ///< Above 1 for a vector.

  static constexpr Type integer(int width) { return {Kind::Integer, static_cast<uint8_t>(width)}; }
  /// BF16 and the 8-bit floats are integers here: the chips have next to no arithmetic on them.
  static constexpr Type of(DType type) {
    return {isFloat(type) && type != DType::BF16 && !isFloat8(type) ? Kind::Float : Kind::Integer,
            static_cast<uint8_t>(bitWidth(type))};
  }
  constexpr Type times(size_t length) const { return {kind, width, static_cast<uint8_t>(length)}; }
  constexpr Type element() const { return times(1); }
  constexpr int bits() const { return width * count; }
  /// As in an intrinsic's name: "v2f16".
  std::string suffix() const;
  bool operator==(const Type&) const = default;
};

inline constexpr Type kI1 = Type::integer(1);
inline constexpr Type kI32 = Type::integer(32);
inline constexpr Type kI64 = Type::integer(64);
inline constexpr Type kF32 = Type::of(DType::F32);
inline constexpr Type kF64 = Type::of(DType::F64);
inline constexpr Type kBF16 = {Type::Kind::BrainFloat, 16};
inline constexpr Type kVoid = {Type::Kind::Void};

/// It prints without its type.
struct Value {
  enum class Kind : uint8_t { Poison, Constant, Local };

  Type type;
  Kind kind = Kind::Poison;
  Bits number = 0;    ///< A constant's bits, lowest element first and zero past 64; or a local's number.
  int32_t part = -1;  ///< If not negative, the register holds only this slice, of its own width. See LlvmWriter::use.

  static Value constant(Type type, Bits bits) { return {type, Kind::Constant, truncateBits(bits, type.bits())}; }
  bool operator==(const Value&) const = default;
};

/// Prints as "i32 %v7".
struct Typed {
  Value value;
};

inline Value int32(Bits bits) { return Value::constant(kI32, bits); }

void appendPart(std::string& out, Type type);
void appendPart(std::string& out, const Value& value);
void appendPart(std::string& out, const Typed& typed);

class LlvmWriter {
 public:
  LlvmWriter(const thread::Program& program, const Target& target, const CompileOptions& options);

  /// An instruction without a result.
  template <typename... Parts>
  void line(const Parts&... parts) {
    append(body, "  ", parts..., location, '\n');
  }
  template <typename... Parts>
  Value make(Type type, const Parts&... parts) {
    const Value result = fresh(type);
    line(result, " = ", parts...);
    return result;
  }
  Value fresh(Type type) { return {type, Value::Kind::Local, valueCount_++}; }

  Value binary(std::string_view operation, Value left, Value right);
  Value binary(std::string_view operation, Value left, Bits right);
  /// `test` is as in "icmp slt".
  Value compare(std::string_view test, Value left, Value right);
  Value select(Value condition, Value ifTrue, Value ifFalse);
  Value cast(std::string_view operation, Value value, Type to);
  Value bitcast(Value value, Type to);
  /// The same value with its origin hidden from LLVM, in the `file` 'v' of vector or 's' of scalar registers.
  Value opaque(Value value, char file);
  /// Declares the function too.
  Value call(Type result, std::string_view function, std::span<const Value> arguments);
  Value call(Type result, std::string_view function, std::initializer_list<Value> arguments = {}) {
    return call(result, function, std::span(arguments.begin(), arguments.size()));
  }

  /// What the register holds, in whichever type it was made.
  Value use(thread::Reg reg);
  Value use(thread::Reg reg, Type type) { return bitcast(use(reg), type); }
  /// The concatenation of registers of one width. It costs nothing where `define` split the same value.
  Value gather(std::span<const thread::Reg> regs, Type type);
  /// Gives each register its slice of `whole`.
  void define(std::span<const thread::Reg> regs, Value whole);
  Value& held(thread::Reg reg) { return held_[static_cast<size_t>(reg)]; }

  int32_t newBlock() { return blockCount_++; }
  void startBlock(int32_t block);
  int32_t block() const { return block_; }

  /// Code up to `closeGuard` runs only where the guard, which may be None, is true. An equal open guard stays open.
  void openGuard(thread::Reg guard);
  void closeGuard();
  /// Closes it, and gives `inside` where it was true and `outside` elsewhere.
  Value closeGuard(Value inside, Value outside);

  /// "!7", for a node with this text.
  std::string metadata(const std::string& node);
  /// Adds a line to the module, once.
  void declare(std::string_view symbol, std::string text);
  /// The declarations, then the metadata.
  std::string trailer() const;

  const thread::Program& program;
  const Target& target;
  const CompileOptions& options;
  std::string body;
  std::string location;  ///< ", !dbg !7", which ends each instruction.
  bool hasCopies = false;
  Value zeros;  ///< If it has: what the lanes that are masked off copy.

 private:
  struct Extracted {
    Value from;
    Value value;
    int32_t block = -1;
  };

  Value asVector(Value whole, int width);

  std::vector<Value> held_;
  std::vector<Extracted> extracted_;  // By register.
  Bits valueCount_ = 0;
  int32_t blockCount_;
  int32_t block_ = 0;
  thread::Reg guard_ = thread::Reg::None;
  int32_t beforeGuard_ = 0;
  int32_t afterGuard_ = 0;
  std::map<std::string, std::string, std::less<>> declarations_;
  std::map<std::string, size_t> nodeNumbers_;
  std::string nodes_;
};

}  // namespace tk::amd
