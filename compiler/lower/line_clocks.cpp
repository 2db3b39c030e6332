#include "compiler/lower/line_clocks.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <optional>
#include <utility>

namespace tk::thread {
namespace {

/// Programs spread their sums over this many copies of the totals, since atomics on one address take turns.
constexpr size_t kCopies = 256;
constexpr size_t kEntryBytes = sizeof(uint64_t);
/// Each costs two registers. Further lines count as the first, which is where the kernel starts.
constexpr size_t kMostTotalsInLane = 4;
/// Fewer plain instructions take less time than the stamp would, and go to the line before them.
constexpr size_t kShortestStretch = 8;

bool isSameLine(Loc a, Loc b) { return a.file == b.file && a.line == b.line; }

bool isGlobalLoad(const Instr& instr) {
  return instr.code == Opcode::Atomic || (instr.code == Opcode::Load && instr.space == Space::Global);
}

/// Whether it is quick, given its operands. Shared loads lie scattered among the instructions that use them.
bool isPlain(const Instr& instr) {
  constexpr std::array kPlain = {Opcode::Move,   Opcode::Parameter, Opcode::Special,       Opcode::SharedBase,
                                 Opcode::Scalar, Opcode::Pack,      Opcode::Unpack,        Opcode::LoadMatrix,
                                 Opcode::Label,  Opcode::Branch,    Opcode::LoadTransposed};
  return std::ranges::count(kPlain, instr.code) > 0 || (instr.code == Opcode::Load && !isGlobalLoad(instr));
}

/// For each instruction: whether a warp may stand still there. A load's wait comes where its value is first needed.
std::vector<bool> findWaits(const Program& program) {
  std::vector<bool> isOnItsWay(program.registers.size());
  std::vector<bool> waits;
  for (const Instr& instr : program.code) {
    const bool onlyRenames = instr.code == Opcode::Unpack;
    bool needsLoad = false;
    for (const Reg operand : program.operands(instr)) {
      needsLoad = needsLoad || isOnItsWay[static_cast<size_t>(operand)];
      isOnItsWay[static_cast<size_t>(operand)] = false;
    }
    for (const Reg result : program.results(instr)) {
      isOnItsWay[static_cast<size_t>(result)] = isGlobalLoad(instr) || (needsLoad && onlyRenames);
    }
    waits.push_back(!isPlain(instr) || (needsLoad && !onlyRenames));
  }
  return waits;
}

/// Appends unsigned arithmetic as it is written. The builder would fold and move it.
class Writer {
 public:
  explicit Writer(Program& program) : program_(program) {}

  Reg newRegister(int width, Register::Kind kind = Register::Kind::Value, Bits value = 0) {
    program_.registers.push_back({value, static_cast<uint8_t>(width), kind});
    return static_cast<Reg>(program_.registers.size() - 1);
  }
  Reg constant(Bits value, int width = 32) { return newRegister(width, Register::Kind::Constant, value); }

  Reg write(Instr instr, Reg result, std::initializer_list<Reg> operands) {
    instr.loc = loc;
    instr.firstReg = static_cast<uint32_t>(program_.regLists.size());
    instr.resultCount = 1;
    instr.operandCount = static_cast<uint16_t>(operands.size());
    program_.regLists.push_back(result);
    program_.regLists.insert(program_.regLists.end(), operands);
    program_.code.push_back(instr);
    return result;
  }

  void assign(Reg variable, Reg value) { write({.code = Opcode::Move}, variable, {value}); }
  Reg variable(Reg initial) {
    return write({.code = Opcode::Move}, newRegister(program_[initial].width, Register::Kind::Variable), {initial});
  }
  Reg special(Special which) {
    return write({.code = Opcode::Special, .index = static_cast<int32_t>(which)}, newRegister(32), {});
  }
  Reg binary(ScalarOp op, Reg left, Reg right) {
    const DType type = program_[left].width == 64 ? DType::U64 : DType::U32;
    return scalar(op, type, isComparison(op) ? DType::I1 : type, {left, right});
  }
  Reg binary(ScalarOp op, Reg left, Bits right) { return binary(op, left, constant(right, program_[left].width)); }
  Reg both(Reg left, Reg right) { return scalar(ScalarOp::And, DType::I1, DType::I1, {left, right}); }
  Reg valueOrZero(Reg condition, Reg value) {
    return scalar(ScalarOp::Select, DType::U32, DType::U32, {condition, value, constant(0)});
  }
  Reg widen(Reg value) { return scalar(ScalarOp::Convert, DType::U32, DType::U64, {value}); }

  Loc loc;

 private:
  Reg scalar(ScalarOp op, DType type, DType resultType, std::initializer_list<Reg> operands) {
    return write({.code = Opcode::Scalar, .op = op, .type = type, .resultType = resultType},
                 newRegister(bitWidth(resultType)), operands);
  }

  Program& program_;
};

/// The registers in which a warp keeps its time.
class Stopwatch {
 public:
  Stopwatch(Writer& out, size_t warpSize, size_t totals)
      : out_(out),
        warpSize_(warpSize),
        lane_(out.binary(ScalarOp::And, out.special(Special::ThreadId), warpSize - 1)),
        last_(out.variable(out.special(Special::Clock))),
        current_(out.variable(out.constant(0))) {
    std::generate_n(std::back_inserter(totals_), totals, [&] { return out.variable(out.constant(0, 64)); });
  }

  void start(size_t line) {
    const Reg now = out_.special(Special::Clock);
    const Reg passed = out_.binary(ScalarOp::Sub, now, last_);
    for (size_t i = 0; i < totals_.size(); ++i) {
      const Reg own = i == 0 ? lane_ : out_.binary(ScalarOp::Add, lane_, i * warpSize_);
      const Reg share = out_.valueOrZero(out_.binary(ScalarOp::Eq, current_, own), passed);
      out_.assign(totals_[i], out_.binary(ScalarOp::Add, totals_[i], out_.widen(share)));
    }
    out_.assign(last_, now);
    out_.assign(current_, out_.constant(line));
  }

  /// The table is indexed by copy, partition and line. Warps that are in no partition add nothing.
  void finish(uint64_t table, const std::vector<Partition>& partitions) {
    start(0);
    const size_t row = totals_.size() * warpSize_;
    Reg copy = out_.special(Special::ProgramX);
    for (const auto& [axis, step] : {std::pair(Special::ProgramY, Bits{17}), {Special::ProgramZ, 101}}) {
      copy = out_.binary(ScalarOp::Add, copy, out_.binary(ScalarOp::Mul, out_.special(axis), step));
    }
    Reg entry = out_.binary(ScalarOp::Mul, out_.binary(ScalarOp::And, copy, kCopies - 1), partitions.size() * row);
    const Reg thread = out_.special(Special::ThreadId);
    for (const Partition& partition : std::span(partitions).subspan(1)) {
      const Reg isPast = out_.binary(ScalarOp::Ge, thread, static_cast<Bits>(partition.firstThread));
      entry = out_.binary(ScalarOp::Add, entry, out_.valueOrZero(isPast, out_.constant(row)));
    }
    entry = out_.binary(ScalarOp::Add, entry, lane_);
    const int32_t end = partitions.back().firstThread + partitions.back().threads;
    const Reg counts = out_.binary(ScalarOp::Lt, thread, static_cast<Bits>(end));
    const Reg address = out_.binary(ScalarOp::Add, out_.widen(out_.binary(ScalarOp::Mul, entry, kEntryBytes)), table);
    for (size_t i = 0; i < totals_.size(); ++i) {
      const Reg hasAny = out_.both(counts, out_.binary(ScalarOp::Ne, totals_[i], Bits{0}));
      out_.write({.code = Opcode::Atomic,
                  .type = DType::U64,
                  .resultType = DType::U64,
                  .memory = {.order = MemoryOrder::Relaxed},
                  .guard = hasAny,
                  .offset = static_cast<int32_t>(i * warpSize_ * kEntryBytes)},
                 out_.newRegister(64), {address, totals_[i]});
    }
  }

 private:
  Writer& out_;
  size_t warpSize_;
  Reg lane_;
  Reg last_;
  Reg current_;
  std::vector<Reg> totals_;
};

}  // namespace

LineClocks::LineClocks(const Program& program, int32_t warpSize)
    : warpSize_(warpSize), partitions_(partitionsOf(program)) {
  const std::vector<Instr>& code = program.code;
  const std::vector<bool> waits = findWaits(program);
  const auto located = std::ranges::find_if(code, [](const Instr& instr) { return instr.loc.known(); });
  numberOf(located != code.end() ? located->loc : Loc());

  // A stretch is the instructions of one line, up to a label, which any line may have come before.
  std::optional<size_t> current = 0;
  for (size_t begin = 0, end = 0; begin < code.size(); begin = end) {
    if (code[begin].code == Opcode::Label) {
      current = std::nullopt;
      end = begin + 1;
      continue;
    }
    bool mayWait = false;
    bool isInGroup = false;  // Nothing may come between the matrix instructions of one.
    do {
      mayWait = mayWait || waits[end];
      isInGroup = code[end].code == Opcode::WgmmaFence || (isInGroup && code[end].code != Opcode::WgmmaCommit);
      ++end;
    } while (end < code.size() && code[end].code != Opcode::Label &&
             (isInGroup || !code[end].loc.known() || isSameLine(code[end].loc, code[begin].loc)));
    if (code[begin].loc.known() && (mayWait || end - begin >= kShortestStretch)) {
      if (const size_t line = numberOf(code[begin].loc); std::exchange(current, line) != line) {
        stamps_.push_back({begin, line});
      }
    }
  }
}

size_t LineClocks::numberOf(Loc loc) {
  const auto number = static_cast<size_t>(
      std::ranges::find_if(lines_, [&](Loc known) { return isSameLine(known, loc); }) - lines_.begin());
  if (number == kMostTotalsInLane * warpSize_) {
    return 0;
  }
  if (number == lines_.size()) {
    lines_.push_back({loc.file, loc.line});
  }
  return number;
}

size_t LineClocks::tableEntries() const { return kCopies * partitions_.size() * totalsInLane() * warpSize_; }

uint64_t LineClocks::ticks(std::span<const uint64_t> table, size_t partition, size_t line) const {
  uint64_t sum = 0;
  for (size_t copy = 0; copy < kCopies; ++copy) {
    sum += table[(((copy * partitions_.size()) + partition) * totalsInLane() * warpSize_) + line];
  }
  return sum;
}

void LineClocks::addTo(Program& program, uint64_t table) const {
  const std::vector<Instr> code = std::exchange(program.code, {});
  Writer out(program);
  out.loc = lines_[0];
  Stopwatch stopwatch(out, warpSize_, totalsInLane());
  auto stamp = stamps_.begin();
  for (size_t position = 0; position < code.size(); ++position) {
    if (stamp != stamps_.end() && stamp->position == position) {
      out.loc = code[position].loc;
      stopwatch.start((stamp++)->line);
    }
    program.code.push_back(code[position]);
  }
  stopwatch.finish(table, partitions_);
}

}  // namespace tk::thread
