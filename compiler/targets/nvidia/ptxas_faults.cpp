#include "compiler/targets/nvidia/ptxas_faults.h"

#include <algorithm>

namespace tk::nvidia {
namespace {

using thread::Instr;
using thread::Opcode;
using thread::Reg;

constexpr size_t kOperandWords = 4;

struct Loop {
  size_t first;
  size_t last;
};

// Outer loops come before those within them.
std::vector<Loop> findLoops(const thread::Program& program) {
  std::vector<size_t> labels(program.labelCount, SIZE_MAX);
  std::vector<Loop> loops;
  for (size_t position = 0; position < program.code.size(); ++position) {
    if (const Instr& instr = program.code[position]; instr.code == Opcode::Label) {
      labels[instr.index] = position;
    } else if (instr.code == Opcode::Branch && labels[instr.index] < position) {
      loops.push_back({labels[instr.index], position});
    }
  }
  std::ranges::reverse(loops);
  return loops;
}

bool readsRegisters(const Instr& instr) {
  return instr.code == Opcode::Wgmma && instr.operandCount > instr.resultCount + kOperandWords;
}

}  // namespace

std::map<size_t, std::vector<Reg>> findHeldOperands(const thread::Program& program) {
  std::map<size_t, std::vector<Reg>> held;
  if (std::ranges::none_of(program.code, readsRegisters)) {
    return held;
  }
  const std::vector<Loop> loops = findLoops(program);
  std::vector<std::vector<size_t>> writes(program.registers.size());
  for (size_t position = 0; position < program.code.size(); ++position) {
    for (const Reg result : program.results(program.code[position])) {
      writes[static_cast<size_t>(result)].push_back(position);
    }
  }
  for (size_t position = 0; position < program.code.size(); ++position) {
    const Instr& instr = program.code[position];
    if (!readsRegisters(instr)) {
      continue;
    }
    const std::span<const Reg> words = program.operands(instr).subspan(instr.resultCount, kOperandWords);
    const auto holds = [&](const Loop& loop) {
      const auto isInside = [&](size_t other) { return loop.first < other && other < loop.last; };
      return isInside(position) && std::ranges::any_of(words, [&](Reg word) {
               return std::ranges::none_of(writes[static_cast<size_t>(word)], isInside);
             });
    };
    if (const auto loop = std::ranges::find_if(loops, holds); loop != loops.end()) {
      // A loop that always branches back is left through the label behind it.
      const size_t exit = loop->last + (program.code[loop->last].guard == Reg::None ? 1 : 0);
      held[exit].insert(held[exit].end(), words.begin(), words.end());
    }
  }
  return held;
}

std::vector<size_t> findSkipsOfWgmma(const thread::Program& program) {
  const std::span<const Instr> code = program.code;
  std::vector<size_t> skips;
  const bool hasWgmma = std::ranges::count(code, Opcode::Wgmma, &Instr::code) > 0;
  for (const Loop& loop : hasWgmma ? findLoops(program) : std::vector<Loop>()) {
    const size_t first = loop.first;
    const size_t last = loop.last;
    // A For is skipped from just before its top. A While is left from within, for the label behind it.
    const auto skipsRest = [&](size_t position) {
      return code[position].code == Opcode::Branch &&
             (code[last].guard != Reg::None ? position + 1 == first : code[position].index == code[last + 1].index) &&
             std::ranges::count(code.subspan(position, last - position), Opcode::Wgmma, &Instr::code) > 0;
    };
    for (size_t position = std::max<size_t>(first, 1) - 1; position < last; ++position) {
      skips.resize(skips.size() + (skipsRest(position) ? 1 : 0), position);
    }
  }
  return skips;
}

// A kernel with wgmma has shared memory.
void emitOpaqueBranch(PtxWriter& out, const Instr& branch) {
  const Operand bytes = out.temporary(32);
  const Operand taken = out.temporary(1);
  out.line("mov.u32 ", bytes, ", %dynamic_smem_size");
  out.line("setp.ne.u32 ", taken, ", ", bytes, ", 0");
  if (branch.guard != Reg::None) {
    const Operand guard = out.inRegister(branch.guard);
    out.line("and.pred ", taken, ", ", taken, ", ", guard);
  }
  out.line('@', taken, " bra $L", branch.index);
}

// No assembler can tell that the clock will not reach its last value.
void mentionHeldOperands(PtxWriter& out, std::span<const Reg> words) {
  const Operand clock = out.temporary(64);
  const Operand never = out.temporary(1);
  out.line("mov.u64 ", clock, ", %clock64");
  out.line("setp.eq.s64 ", never, ", ", clock, ", -1");
  for (size_t first = 0; first < words.size(); first += kOperandWords) {
    const std::vector<Operand> operand = out.inRegisters(words.subspan(first, kOperandWords));
    out.line('@', never, " st.volatile.global.v4.b32 ", Address{clock, 1}, ", ", Vector{operand});
  }
}

}  // namespace tk::nvidia
