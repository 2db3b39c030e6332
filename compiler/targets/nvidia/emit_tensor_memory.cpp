// Blackwell's tcgen05.

#include "compiler/targets/nvidia/emit_ptx.h"
#include "compiler/targets/nvidia/ptx_writer.h"
#include "compiler/targets/nvidia/targets.h"

namespace tk::nvidia {
namespace {

using thread::Instr;
using thread::Opcode;

using thread::TensorProduct;

int32_t groupOf(const PtxWriter& out) { return out.program.pairsBlocks ? 2 : 1; }

uint32_t formatOf(DType input, const TensorProduct& product) {
  constexpr uint32_t kTf32 = 2;
  constexpr uint32_t kPaddedE2m1 = 5;
  if (input == DType::U8) {
    return product.scales == 1 ? kPaddedE2m1 : std::min(product.scales, 1);
  }
  return input == DType::F32 ? kTf32 : input == DType::F16 || input == DType::F8E4 ? 0 : 1;
}

// The PTX ISA's "Instruction descriptor".
uint32_t instructionDescriptor(const Instr& instr, const TensorProduct& product, int32_t blocks) {
  const auto majors = static_cast<uint32_t>(instr.offset);
  const auto byte = static_cast<uint32_t>(instr.sourceOffset);
  const uint32_t common = formatOf(product.a, product) << 7 | formatOf(product.b, product) << 10 | majors << 15 |
                          static_cast<uint32_t>(product.columns) / 8 << 17 |
                          static_cast<uint32_t>(product.rows * blocks) / 16 << 24;
  if (product.scales > 0) {
    return common | byte << 4 | (product.scale == DType::U8 ? 1U : 0U) << 23 | byte << 29;
  }
  return common | (product.sums == DType::F16 ? 0U : product.sums == DType::F32 ? 1U : 2U) << 4;
}

std::string_view kindOf(const TensorProduct& product) {
  switch (product.scales) {
    case 0:
      return product.a == DType::F32 ? "tf32" : isFloat8(product.a) ? "f8f6f4" : isFloat(product.a) ? "f16" : "i8";
    case 1:
      return "mxf8f6f4.block_scale.scale_vec::1X";
    case 2:
      return "mxf4.block_scale.scale_vec::2X";
    default:
      return "mxf4nvf4.block_scale.scale_vec::4X";
  }
}

// Only sm_100a and sm_110a have the spelling that counts the scales. PTX 8.8 names the length of their blocks.
std::string spelledFor(const Target& target, std::string_view kind) {
  const size_t vector = kind.find("scale_vec");
  if (vector == std::string_view::npos || firstPtxVersion(target) < 88) {
    return std::string(kind);
  }
  return concat(kind.substr(0, vector), kind.ends_with("4X") ? "block16" : "block32");
}

void emitProduct(PtxWriter& out, const Instr& instr, std::span<const Operand> in) {
  const TensorProduct& product = out.program.tensorProducts.at(instr.index);
  const bool describesA = out.program[out.program.operands(instr)[1]].width == 64;
  out.requireVersion(product.scales == 4 ? 87 : 86);
  emitOnce(out, concat("tcgen05.mma.cta_group::", groupOf(out), ".kind::", spelledFor(out.target, kindOf(product)), ' ',
                       Address{in[0], 0}, ", ", describesA ? concat(in[1]) : concat(Address{in[1], 0}), ", ", in[2],
                       ", ", instructionDescriptor(instr, product, groupOf(out)),
                       product.scales > 0 ? concat(", ", Address{in[3], 0}, ", ", Address{in[4], 0}) : "", ", ",
                       instr.guard != thread::Reg::None ? concat(out.inRegister(instr.guard))
                       : instr.flag                     ? "1"
                                                        : "0"));
}

void emitAccess(PtxWriter& out, const Instr& instr, std::span<const Operand> in) {
  const bool loads = instr.code == Opcode::TensorLoad;
  const std::vector<Operand> results = out.inRegisters(out.program.results(instr));
  const Vector words = {loads ? std::span(results) : in.subspan(1)};
  const size_t repeats = (loads ? results.size() : in.size() - 1) / thread::kTensorShapeWords.at(instr.index);
  const std::string shape = concat(".sync.aligned.", thread::kTensorShapeNames.at(instr.index), ".x", repeats);
  const bool hasHalves = static_cast<thread::TensorShape>(instr.index) == thread::TensorShape::Lanes16x32Twice;
  const std::string place = concat(Address{in[0], instr.offset}, hasHalves ? concat(", ", instr.sourceOffset) : "");
  if (loads) {
    out.line("tcgen05.ld", shape, instr.flag ? ".pack::16b" : "", ".b32 ", words, ", ", place);
  } else {
    out.line("tcgen05.st", shape, instr.flag ? ".unpack::16b" : "", ".b32 ", place, ", ", words);
  }
  out.line("tcgen05.wait::", loads ? "ld" : "st", ".sync.aligned");
}

}  // namespace

// Hopper's fields, and a version. Its three bits of swizzle hold twice Hopper's two.
Bits generalTensorDescriptor(int32_t swizzleBytes, int32_t leadingBytes, int32_t strideBytes) {
  return generalMatrixDescriptor(swizzleBytes, leadingBytes, strideBytes) | Bits{1} << 46;
}

Bits tensorMatrixDescriptor(int32_t swizzleBytes, int32_t panelBytes, bool spansPanels) {
  return generalTensorDescriptor(swizzleBytes, spansPanels ? panelBytes : 0, 8 * swizzleBytes);
}

void emitTensorMemory(PtxWriter& out, const Instr& instr) {
  const std::vector<Operand> in = out.inRegisters(out.program.operands(instr));
  switch (instr.code) {
    case Opcode::TensorAllocate:
      out.line("tcgen05.alloc.cta_group::", groupOf(out), ".sync.aligned.shared::cta.b32 ", Address{in[0], 0}, ", ",
               instr.index);
      return out.line("tcgen05.relinquish_alloc_permit.cta_group::", groupOf(out), ".sync.aligned");
    case Opcode::TensorFree:
      return out.line("tcgen05.dealloc.cta_group::", groupOf(out), ".sync.aligned.b32 ", in[0], ", ", instr.index);
    case Opcode::TensorLoad:
    case Opcode::TensorStore:
      return emitAccess(out, instr, in);
    case Opcode::TensorMatrix:
      return emitProduct(out, instr, in);
    case Opcode::TensorCopy:
      return emitOnce(out, concat("tcgen05.cp.cta_group::", groupOf(out), ".", instr.flag ? 32 : 128, 'x',
                                  8 * instr.index, instr.flag ? "b.warpx4 " : "b ", Address{in[0], 0}, ", ", in[1]));
    case Opcode::TensorCommit:
      return emitOnce(out, concat("tcgen05.commit.cta_group::", groupOf(out), ".mbarrier::arrive::one.shared::cluster",
                                  in.size() > 1 ? ".multicast::cluster.b64 " : ".b64 ", Address{in[0], instr.offset},
                                  in.size() > 1 ? blockSetOperand(out, out.program.operands(instr)[1]) : ""));
    default:
      return out.line(instr.flag ? "tcgen05.fence::after_thread_sync" : "tcgen05.fence::before_thread_sync");
  }
}

}  // namespace tk::nvidia
