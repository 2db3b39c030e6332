#include "compiler/targets/amd/control_flow.h"

#include <algorithm>

namespace tk::amd {

using thread::Instr;
using thread::Opcode;
using thread::Reg;

ControlFlow::ControlFlow(LlvmWriter& out) : out_(out), joins_(out.program.labelCount) {
  findBundles();
  findJoins();
  out_.startBlock(out_.newBlock());
}

void ControlFlow::findBundles() {
  const thread::Program& program = out_.program;
  std::vector<int32_t> bundleOf(program.registers.size(), -1);
  const auto isLoose = [&](Reg reg) {
    return program[reg].kind == thread::Register::Kind::Variable && bundleOf[static_cast<size_t>(reg)] < 0;
  };
  const auto bundle = [&](std::span<const Reg> regs, Type element) {
    if (std::all_of(regs.begin(), regs.end(), isLoose)) {
      for (const Reg reg : regs) {
        bundleOf[static_cast<size_t>(reg)] = static_cast<int32_t>(bundles_.size());
      }
      bundles_.push_back({{regs.begin(), regs.end()}, element.times(regs.size())});
    }
  };
  for (const Instr& instr : program.code) {
    if (instr.code == Opcode::Matrix) {
      const Type element = Type::of(out_.target.matrixInstructions[instr.index].accumulator);
      bundle(program.results(instr), element);
      bundle(program.operands(instr).last(instr.resultCount), element);
    }
  }
  for (uint32_t position = 0; position < program.code.size(); ++position) {
    for (const Reg& reg : program.results(program.code[position])) {
      bundle({&reg, 1}, Type::integer(program[reg].width));
      if (const int32_t index = bundleOf[static_cast<size_t>(reg)]; index >= 0) {
        bundles_[index].firstWrite = std::min(bundles_[index].firstWrite, position);
        writes_.push_back({position, static_cast<size_t>(index)});
      }
    }
    const auto read = [&](Reg reg) {
      if (reg != Reg::None && bundleOf[static_cast<size_t>(reg)] >= 0) {
        bundles_[bundleOf[static_cast<size_t>(reg)]].lastRead = position;
      }
    };
    std::ranges::for_each(program.operands(program.code[position]), read);
    read(program.code[position].guard);
  }
}

// Control flow is structured, and a variable belongs to one construct, which writes it before anything reads it.
// So values differ at a label only if they are written within the stretch that its branches span.
void ControlFlow::findJoins() {
  const std::vector<Instr>& code = out_.program.code;
  for (uint32_t position = 0; position < code.size(); ++position) {
    if (code[position].code == Opcode::Label || code[position].code == Opcode::Branch) {
      Join& join = joins_[code[position].index];
      join.position = code[position].code == Opcode::Label ? position : join.position;
      join.begin = std::min(join.begin, position);
      join.end = position;
    }
  }
  for (Join& join : joins_) {
    std::vector<size_t> written;
    for (auto write = std::ranges::lower_bound(writes_, join.begin, {}, &Write::position);
         write != writes_.end() && write->position < join.end; ++write) {
      written.push_back(write->bundle);
    }
    std::ranges::sort(written);
    written.erase(std::unique(written.begin(), written.end()), written.end());
    for (const size_t index : written) {
      const Bundle& bundle = bundles_[index];
      const bool isLoopHead = join.end > join.position;
      if (bundle.lastRead > join.position && (!isLoopHead || bundle.firstWrite < join.begin)) {
        join.phis.push_back({index, out_.fresh(bundle.type)});
      }
    }
  }
}

void ControlFlow::arrive(Join& join) {
  for (Phi& phi : join.phis) {
    const Bundle& bundle = bundles_[phi.bundle];
    const Value value = out_.gather(bundle.regs, bundle.type);
    append(phi.incoming, join.isReached ? ", [" : " [", value, ", %b", out_.block(), ']');
  }
  join.isReached = true;
}

void ControlFlow::branch(const Instr& instr) {
  arrive(joins_[instr.index]);
  if (instr.guard == Reg::None) {
    out_.line("br label %b", instr.index);
    reachable_ = false;
    return;
  }
  const Value condition = out_.use(instr.guard);
  const int32_t next = out_.newBlock();
  out_.line("br ", Typed{condition}, ", label %b", instr.index, ", label %b", next);
  out_.startBlock(next);
}

void ControlFlow::label(const Instr& instr) {
  Join& join = joins_[instr.index];
  if (reachable_) {
    arrive(join);
    out_.line("br label %b", instr.index);
  }
  reachable_ = join.isReached;
  if (reachable_) {
    out_.startBlock(instr.index);
    join.offset = out_.body.size();
    placed_.push_back(instr.index);
    for (const Phi& phi : join.phis) {
      out_.define(bundles_[phi.bundle].regs, phi.value);
    }
  }
}

std::string ControlFlow::finish() {
  if (reachable_) {
    out_.line("ret void");
  }
  std::string text;
  size_t copied = 0;
  for (const int32_t label : placed_) {
    const Join& join = joins_[label];
    text.append(out_.body, copied, join.offset - copied);
    copied = join.offset;
    for (const Phi& phi : join.phis) {
      append(text, "  ", phi.value, " = phi ", phi.value.type, phi.incoming, '\n');
    }
  }
  return text.append(out_.body, copied);
}

}  // namespace tk::amd
