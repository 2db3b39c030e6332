// Mbarriers are mbarriers, and boxes are copied by the tensor memory accelerator.

#include "compiler/targets/nvidia/emit_ptx.h"
#include "compiler/targets/nvidia/ptx_writer.h"
#include "compiler/targets/nvidia/targets.h"

namespace tk::nvidia {
namespace {

using thread::Opcode;

template <typename... Parts>
void once(PtxWriter& out, const Parts&... parts) {
  emitOnce(out, concat(parts...));
}

}  // namespace

// Any other way to choose a lane makes ptxas loop over the lanes.
void emitOnce(PtxWriter& out, std::string_view instruction) {
  append(out.body, "\t{\n\t.reg .pred elected;\n\telect.sync _|elected, -1;\n\t@elected ", instruction, ";\n\t}\n");
}

std::string blockSetOperand(PtxWriter& out, thread::Reg blocks) {
  const Operand wide = out.inRegister(blocks);
  const Operand narrow = out.temporary(16);
  out.line("cvt.u16.u32 ", narrow, ", ", wide);
  return concat(", ", narrow);
}

std::string tensorMapName(const thread::Program& program, size_t map) {
  return concat(program.name, "_param_", program.parameters.size() + map);
}

void emitMbarrier(PtxWriter& out, const thread::Instr& instr) {
  const std::vector<Operand> in = out.inRegisters(out.program.operands(instr));
  const Address mbarrier{in[0], instr.offset};
  const std::string_view space = instr.isRemote ? ".shared::cluster.b64 _, " : ".shared::cta.b64 _, ";
  switch (instr.code) {
    case Opcode::MbarrierInit:
      return out.guarded(instr, "mbarrier.init.shared::cta.b64 ", mbarrier, ", ", instr.index);
    case Opcode::MbarrierInvalidate:
      return out.guarded(instr, "mbarrier.inval.shared::cta.b64 ", mbarrier);
    case Opcode::MbarrierExpect:
      return once(out, "mbarrier.arrive.expect_tx", space, mbarrier, ", ", instr.index);
    case Opcode::MbarrierArrive:
      if (instr.flag) {
        return once(out, "mbarrier.arrive", space, mbarrier, ", ", instr.index);
      }
      out.line("bar.warp.sync -1");
      return out.guarded(instr, "mbarrier.arrive.shared::cta.b64 _, ", mbarrier);
    case Opcode::MbarrierAfterCopies:
      return out.line("cp.async.mbarrier.arrive", instr.flag ? "" : ".noinc", ".shared::cta.b64 ", mbarrier);
    default:
      return append(out.body,
                    "\t{\n\t.reg .pred complete;\nwait:\n\tmbarrier.try_wait.parity.shared::cta.b64 complete, ",
                    mbarrier, ", ", in[1], ";\n\t@!complete bra.uni wait;\n\t}\n");
  }
}

void emitTmaBoxCopy(PtxWriter& out, const thread::Instr& instr) {
  const std::vector<Operand> in = out.inRegisters(out.program.operands(instr));
  const Operand map = out.temporary(64);
  out.line("mov.b64 ", map, ", ", tensorMapName(out.program, instr.index));
  out.line("cvta.param.u64 ", map, ", ", map);
  const bool multicasts = instr.code == Opcode::TmaBoxLoad && instr.flag;
  const size_t coordinates = in.size() - (instr.code == Opcode::TmaBoxLoad ? 2 : 1) - (multicasts ? 1 : 0);
  const std::optional<TensorMap::Tensor>& tensor = out.program.tensorMaps.at(instr.index).tensor;
  const size_t rank = tensor ? tensor->format.rank : coordinates;
  const std::string box = concat('[', map, ", ", Vector{std::span(in).subspan(1, coordinates)}, ']');
  const Address place{in[0], instr.offset};
  if (instr.code == Opcode::TmaBoxLoad) {
    // For shared::cluster, sm_120 calls a slow routine, and ptxas then ignores setmaxnreg. shared::cta needs PTX 8.6.
    const bool isLocal = firstPtxVersion(out.target) >= 86 && !multicasts && !instr.isRemote;
    const std::string blocks = multicasts ? blockSetOperand(out, out.program.operands(instr).back()) : "";
    return once(out, "cp.async.bulk.tensor.", rank, "d.shared::", isLocal ? "cta" : "cluster", ".global",
                coordinates > rank ? ".tile::gather4" : "", ".mbarrier::complete_tx::bytes",
                multicasts ? ".multicast::cluster" : "", instr.isRemote ? ".cta_group::2 " : " ", place, ", ", box,
                ", ", Address{in[1 + coordinates], 0}, blocks);
  }
  if (instr.code == Opcode::TmaBoxStore) {
    once(out, "cp.async.bulk.tensor.", rank, "d.global.shared::cta", coordinates > rank ? ".tile::scatter4" : "",
         ".bulk_group ", box, ", ", place);
  } else {
    constexpr std::array<std::string_view, 6> kOperations = {"add", "min", "max", "and", "or", "xor"};
    once(out, "cp.reduce.async.bulk.tensor.", rank, "d.global.shared::cta.",
         kOperations.at(static_cast<size_t>(instr.memory.atomic)), ".bulk_group ", box, ", ", place);
  }
  if (!instr.flag) {
    out.line("cp.async.bulk.commit_group");
  }
}

// The lanes that were not elected have nothing to wait for.
void emitTmaBoxWait(PtxWriter& out, const thread::Instr& instr) {
  out.line(instr.flag ? "cp.async.bulk.wait_group " : "cp.async.bulk.wait_group.read ", instr.index);
}

}  // namespace tk::nvidia
