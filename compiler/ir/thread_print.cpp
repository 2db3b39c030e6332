#include <algorithm>
#include <array>

#include "compiler/ir/printed.h"
#include "compiler/ir/thread.h"
#include "compiler/support/text.h"

namespace tk::thread {
namespace {

constexpr std::array<std::string_view, 54> kNames = {"move",
                                                     "parameter",
                                                     "special",
                                                     "shared_base",
                                                     "scalar",
                                                     "pack",
                                                     "unpack",
                                                     "load",
                                                     "store",
                                                     "atomic",
                                                     "copy_start",
                                                     "copy_commit",
                                                     "copy_wait",
                                                     "shuffle",
                                                     "load_matrix",
                                                     "store_matrix",
                                                     "load_transposed",
                                                     "matrix",
                                                     "barrier",
                                                     "barrier_all",
                                                     "cluster_barrier",
                                                     "wgmma",
                                                     "wgmma_fence",
                                                     "wgmma_commit",
                                                     "wgmma_wait",
                                                     "keep_order",
                                                     "publish_shared",
                                                     "tensor_allocate",
                                                     "tensor_free",
                                                     "tensor_load",
                                                     "tensor_store",
                                                     "tensor_matrix",
                                                     "tensor_copy",
                                                     "tensor_commit",
                                                     "tensor_fence",
                                                     "mbarrier_init",
                                                     "mbarrier_invalidate",
                                                     "mbarrier_expect",
                                                     "mbarrier_arrive",
                                                     "mbarrier_after_copies",
                                                     "mbarrier_wait",
                                                     "tma_box_load",
                                                     "tma_box_store",
                                                     "box_atomic",
                                                     "tma_box_commit",
                                                     "tma_box_wait",
                                                     "set_registers",
                                                     "call",
                                                     "inline_asm",
                                                     "trap",
                                                     "print",
                                                     "label",
                                                     "branch",
                                                     "access"};
static_assert(kNames.size() == static_cast<size_t>(Opcode::Access) + 1);

constexpr std::array<std::string_view, 8> kSpecials = {"thread_id",  "program_x",  "program_y",  "program_z",
                                                       "programs_x", "programs_y", "programs_z", "clock"};
constexpr std::array<std::string_view, 8> kAtomics = {"add", "min", "max",      "and",
                                                      "or",  "xor", "exchange", "compare_exchange"};

std::string list(const Program& program, std::span<const Reg> regs, bool withWidths) {
  std::vector<std::string> parts;
  for (const Reg reg : regs) {
    const Register& info = program[reg];
    if (info.kind == Register::Kind::Constant) {
      parts.push_back(concat(info.value));
    } else {
      parts.push_back(concat('%', info.name < 0 ? "" : program.strings[info.name] + '.', static_cast<uint32_t>(reg),
                             withWidths ? concat(':', info.width) : ""));
    }
  }
  return join(parts, ", ");
}

std::string onOneLine(std::string text) {
  std::ranges::replace(text, '\n', ' ');
  return text;
}

std::string heading(const Program& program, const Instr& instr) {
  const std::string_view opcode = kNames[static_cast<size_t>(instr.code)];
  switch (instr.code) {
    case Opcode::Scalar:
      return concat(name(instr.op), '.', name(instr.type),
                    instr.resultType != instr.type ? concat('.', name(instr.resultType)) : "", instr.flag ? "x2" : "");
    case Opcode::Parameter:
      return concat(opcode, ' ', program.parameters[instr.index].name);
    case Opcode::Special:
      return std::string(kSpecials[instr.index]);
    case Opcode::Load:
    case Opcode::Store:
      return concat(opcode, instr.space == Space::Global ? ".global" : ".shared",
                    instr.flag ? concat(".block", instr.index) : "");
    case Opcode::Atomic:
      return concat(opcode, '.', kAtomics[static_cast<size_t>(instr.memory.atomic)], '.', name(instr.type),
                    instr.flag ? "x2" : "");
    case Opcode::Shuffle:
      return concat(opcode, static_cast<ShuffleMode>(instr.index) == ShuffleMode::Xor ? ".xor" : ".index");
    case Opcode::LoadMatrix:
    case Opcode::StoreMatrix:
      return concat(opcode, instr.flag ? ".transposed" : "");
    case Opcode::LoadTransposed:
      return concat(opcode, '.', name(instr.type));
    case Opcode::CopyStart:
      return concat(opcode, instr.flag ? ".warp." : ".", instr.index);
    case Opcode::CopyWait:
    case Opcode::Matrix:
    case Opcode::Wgmma:
    case Opcode::WgmmaWait:
    case Opcode::TensorAllocate:
    case Opcode::TensorCopy:
    case Opcode::MbarrierInit:
    case Opcode::MbarrierExpect:
    case Opcode::MbarrierArrive:
    case Opcode::TmaBoxLoad:
    case Opcode::TmaBoxStore:
    case Opcode::SetRegisters:
      return concat(opcode, '.', instr.index);
    case Opcode::TensorLoad:
    case Opcode::TensorStore:
      return concat(opcode, '.', kTensorShapeNames.at(instr.index), instr.flag ? ".halves" : "");
    case Opcode::TensorMatrix: {
      const TensorProduct& product = program.tensorProducts.at(instr.index);
      return concat(opcode, '.', product.rows, 'x', product.columns, '.', name(product.a), '.', name(product.b));
    }
    case Opcode::TensorFence:
      return concat(opcode, instr.flag ? ".after" : ".before");
    case Opcode::Branch:
      return concat(opcode, " L", instr.index);
    case Opcode::Call:
    case Opcode::InlineAsm:
    case Opcode::Trap:
    case Opcode::Print:
      return concat(opcode, " \"", onOneLine(program.strings[instr.index]), '"');
    default:
      return std::string(opcode);
  }
}

}  // namespace

std::string print(const Program& program) {
  std::string out =
      concat("kernel ", program.name, ": ", program.threads, " threads, ", program.sharedBytes, " shared bytes\n");
  for (const Instr& instr : program.code) {
    if (instr.code == Opcode::Label) {
      append(out, 'L', instr.index, ":\n");
      continue;
    }
    append(out, "  ", list(program, program.results(instr), true), instr.resultCount > 0 ? " = " : "",
           heading(program, instr));
    append(out, instr.operandCount > 0 ? " " : "", list(program, program.operands(instr), false));
    append(out, instr.offset != 0 ? concat(" offset ", instr.offset) : "");
    append(out, instr.sourceOffset != 0 ? concat(" source_offset ", instr.sourceOffset) : "");
    append(out, instr.guard != Reg::None ? " if " + list(program, {&instr.guard, 1}, false) : "", '\n');
  }
  return out;
}

Printed printWithOrigins(const Program& program) {
  Printed printed = {print(program), {Loc()}};
  for (const Instr& instr : program.code) {
    printed.origins.push_back(instr.code == Opcode::Label ? Loc() : instr.loc);
  }
  return printed;
}

}  // namespace tk::thread
