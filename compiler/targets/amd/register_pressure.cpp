#include "compiler/targets/amd/register_pressure.h"

#include <algorithm>
#include <vector>

namespace tk::amd {
namespace {

using thread::Instr;
using thread::Opcode;
using thread::Reg;

struct Life {
  size_t first = SIZE_MAX;
  size_t last = 0;
  bool varies = false;
};

}  // namespace

int32_t estimateVectorRegisters(const thread::Program& program) {
  std::vector<Life> lives(program.registers.size());
  std::vector<size_t> labels(program.labelCount, SIZE_MAX);
  for (size_t position = 0; position < program.code.size(); ++position) {
    const Instr& instr = program.code[position];
    bool varies =
        instr.code == Opcode::Special && static_cast<thread::Special>(instr.index) == thread::Special::ThreadId;
    for (const Reg reg : program.operands(instr)) {
      lives[static_cast<size_t>(reg)].last = position;
      varies = varies || lives[static_cast<size_t>(reg)].varies;
    }
    for (const Reg reg : program.results(instr)) {
      Life& life = lives[static_cast<size_t>(reg)];
      life = {std::min(life.first, position), position, life.varies || varies};
    }
    if (instr.code == Opcode::Label) {
      labels[instr.index] = position;
    } else if (instr.code == Opcode::Branch && labels[instr.index] < position) {
      // What comes into a loop lives to its end.
      for (Life& life : lives) {
        life.last = life.first < labels[instr.index] && life.last >= labels[instr.index] ? position : life.last;
      }
    }
  }
  std::vector<int32_t> changes(program.code.size());
  for (size_t reg = 0; reg < lives.size(); ++reg) {
    if (lives[reg].varies) {
      changes[lives[reg].first] += program.registers[reg].width;
      changes[lives[reg].last] -= program.registers[reg].width;
    }
  }
  int32_t bits = 0;
  int32_t most = 0;
  for (const int32_t change : changes) {
    bits += change;
    most = std::max(most, bits);
  }
  return most / 32;
}

}  // namespace tk::amd
