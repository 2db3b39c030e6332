#include "compiler/lower/tidy.h"

#include <algorithm>
#include <array>
#include <utility>

namespace tk::thread {
namespace {

constexpr int32_t kNowhere = -1;
constexpr uint8_t kLongestWaitingChain = 32;  // Bounds the recursion that places one.

size_t slot(Reg reg) { return static_cast<size_t>(reg); }

bool hasEffects(const Instr& instr) {
  return instr.resultCount == 0 || instr.code == Opcode::Atomic || instr.code == Opcode::Wgmma ||
         (instr.code == Opcode::InlineAsm && !instr.flag) || (instr.code == Opcode::Load && instr.memory.isVolatile);
}

template <typename Visit>
void forEachRead(const Program& program, const Instr& instr, Visit visit) {
  for (const Reg operand : program.operands(instr)) {
    visit(operand);
  }
  if (instr.guard != Reg::None) {
    visit(instr.guard);
  }
}

void keepOnly(Program& program, const std::vector<bool>& keep) {
  size_t kept = 0;
  for (size_t position = 0; position < keep.size(); ++position) {
    if (keep[position]) {
      program.code[kept++] = program.code[position];
    }
  }
  program.code.resize(kept);
}

bool writesVariable(const Program& program, const Instr& instr) {
  return std::ranges::any_of(program.results(instr),
                             [&](Reg reg) { return program[reg].kind == Register::Kind::Variable; });
}

// Whether work that touches no writable memory must stay before it.
bool stopsPureWork(const Program& program, const Instr& instr) {
  constexpr std::array kPassed = {Opcode::Store, Opcode::StoreMatrix, Opcode::Barrier, Opcode::KeepOrder};
  return writesVariable(program, instr) || (hasEffects(instr) && std::ranges::count(kPassed, instr.code) == 0);
}

// Moves each instruction that can wait down to its first use, or to the next one that nothing may pass.
class Sinker {
 public:
  explicit Sinker(Program& program) : program_(program), waiting_(program.registers.size(), kNowhere) {}

  bool isWaiting(Reg reg) const { return waiting_[slot(reg)] != kNowhere; }

  template <typename CanWait, typename Stops>
  void run(CanWait canWait, Stops stops) {
    code_.reserve(program_.code.size());
    for (int32_t position = 0; position < static_cast<int32_t>(program_.code.size()); ++position) {
      const Instr& instr = program_.code[position];
      if (canWait(instr)) {
        queue_.push_back(position);
        for (const Reg result : program_.results(instr)) {
          waiting_[slot(result)] = position;
        }
        continue;
      }
      if (instr.code == Opcode::Move || stops(instr)) {
        flush();
      }
      place(instr);
    }
    flush();
    program_.code = std::move(code_);
  }

 private:
  void release(Reg reg) {
    if (const int32_t position = waiting_[slot(reg)]; position != kNowhere) {
      place(program_.code[position]);
    }
  }

  void place(const Instr& instr) {
    forEachRead(program_, instr, [&](Reg reg) { release(reg); });
    for (const Reg result : program_.results(instr)) {
      waiting_[slot(result)] = kNowhere;
    }
    code_.push_back(instr);
  }

  void flush() {
    for (const int32_t position : queue_) {
      release(program_.results(program_.code[position])[0]);
    }
    queue_.clear();
  }

  Program& program_;
  std::vector<Instr> code_;
  std::vector<int32_t> waiting_;  // By register: where its postponed instruction is.
  std::vector<int32_t> queue_;
};

}  // namespace

void removeDeadInstructions(Program& program) {
  // The writers of a register form a list, since a variable has several.
  struct Writer {
    int32_t position = kNowhere;
    uint32_t entry = 0;  // Its result's place in regLists.
  };
  std::vector<Writer> lastWriter(program.registers.size());
  std::vector<Writer> earlierWriter(program.regLists.size());
  std::vector<bool> live(program.code.size());
  std::vector<int32_t> work;
  for (int32_t position = 0; position < static_cast<int32_t>(program.code.size()); ++position) {
    const Instr& instr = program.code[position];
    for (uint32_t entry = instr.firstReg; entry < instr.firstReg + instr.resultCount; ++entry) {
      earlierWriter[entry] = std::exchange(lastWriter[slot(program.regLists[entry])], {position, entry});
    }
    live[position] = hasEffects(instr);
  }
  // One sweep backwards, which is kind to the cache. Only writers that it has passed need the list.
  for (auto sweep = static_cast<int32_t>(live.size()); sweep > 0 || !work.empty();) {
    if (work.empty()) {
      --sweep;
      work.resize(live[sweep] ? 1 : 0, sweep);
      continue;
    }
    const Instr& instr = program.code[work.back()];
    work.pop_back();
    forEachRead(program, instr, [&](Reg reg) {
      for (Writer writer = std::exchange(lastWriter[slot(reg)], {}); writer.position != kNowhere;
           writer = earlierWriter[writer.entry]) {
        if (!live[writer.position] && writer.position > sweep) {
          work.push_back(writer.position);
        }
        live[writer.position] = true;
      }
    });
  }
  keepOnly(program, live);
}

void sinkSharedLoads(Program& program) {
  Sinker sinker(program);
  // The repacking and widening of what they load goes with them.
  const auto canWait = [&](const Instr& instr) {
    if (instr.code == Opcode::LoadMatrix || instr.code == Opcode::LoadTransposed ||
        (instr.code == Opcode::Load && instr.space == Space::Shared)) {
      return true;
    }
    const bool reshapes = instr.code == Opcode::Pack || instr.code == Opcode::Unpack ||
                          (instr.code == Opcode::Scalar && instr.op == ScalarOp::Convert);
    return reshapes && sinker.isWaiting(program.operands(instr)[0]);
  };
  sinker.run(canWait, hasEffects);
}

void sinkIndexArithmetic(Program& program) {
  std::vector<uint8_t> depths(program.registers.size());  // Loaded data counts as the end of a chain.
  const auto canWait = [&](const Instr& instr) {
    if (writesVariable(program, instr)) {
      return false;
    }
    const bool isSource =
        instr.code == Opcode::Parameter || instr.code == Opcode::Special || instr.code == Opcode::SharedBase;
    int depth = isSource || (instr.code == Opcode::Scalar && !isFloat(instr.type)) ? 1 : kLongestWaitingChain;
    forEachRead(program, instr, [&](Reg reg) { depth = std::max(depth, depths[slot(reg)] + 1); });
    for (const Reg result : program.results(instr)) {
      depths[slot(result)] = static_cast<uint8_t>(std::min<int>(depth, kLongestWaitingChain));
    }
    return !isSource && depth < kLongestWaitingChain;
  };
  Sinker(program).run(canWait, [&](const Instr& instr) { return stopsPureWork(program, instr); });
}

void sinkLoadsBesideSums(Program& program) {
  Sinker sinker(program);
  std::vector<uint8_t> depths(program.registers.size());
  bool holdsSums = false;
  const auto canWait = [&](const Instr& instr) {
    holdsSums = instr.code == Opcode::TensorLoad || (holdsSums && instr.code != Opcode::Branch);
    int depth = 0;
    forEachRead(program, instr,
                [&](Reg reg) { depth = std::max(depth, sinker.isWaiting(reg) ? depths[slot(reg)] + 1 : 0); });
    for (const Reg result : program.results(instr)) {
      depths[slot(result)] = static_cast<uint8_t>(depth);
    }
    const bool computes = instr.code == Opcode::Scalar || instr.code == Opcode::Pack || instr.code == Opcode::Unpack;
    const bool loads = instr.code == Opcode::Load && instr.memory.isReadOnly && !hasEffects(instr);
    return holdsSums && (loads || (computes && (depth > 0 || !isFloat(instr.type)))) && depth < kLongestWaitingChain &&
           !writesVariable(program, instr);
  };
  sinker.run(canWait, [&](const Instr& instr) { return stopsPureWork(program, instr); });
}

void updateInPlace(Program& program) {
  std::vector<int32_t> reads(program.registers.size());
  for (const Instr& instr : program.code) {
    forEachRead(program, instr, [&](Reg reg) { ++reads[slot(reg)]; });
  }
  std::vector<int32_t> lastTouch(program.registers.size(), kNowhere);
  std::vector<bool> keep(program.code.size(), true);
  int32_t straightSince = 0;
  for (int32_t position = 0; position < static_cast<int32_t>(program.code.size()); ++position) {
    const Instr& instr = program.code[position];
    if (instr.code == Opcode::Label || instr.code == Opcode::Branch || instr.code == Opcode::WgmmaCommit ||
        (program.isExplicit && instr.code == Opcode::WgmmaWait)) {
      straightSince = position;
    } else if (instr.code == Opcode::Move) {
      const Reg variable = program.results(instr)[0];
      const Reg source = program.operands(instr)[0];
      const int32_t writer = lastTouch[slot(source)];
      if (program[source].kind == Register::Kind::Value && reads[slot(source)] == 1 && writer >= straightSince &&
          lastTouch[slot(variable)] <= writer &&
          (program.code[writer].code == Opcode::Scalar || program.code[writer].code == Opcode::Matrix)) {
        const auto first = program.regLists.begin() + program.code[writer].firstReg;
        std::replace(first, first + program.code[writer].resultCount, source, variable);
        keep[position] = false;
      }
    }
    forEachRead(program, instr, [&](Reg reg) { lastTouch[slot(reg)] = position; });
    for (const Reg result : program.results(instr)) {
      lastTouch[slot(result)] = position;
    }
  }
  keepOnly(program, keep);
}

}  // namespace tk::thread
