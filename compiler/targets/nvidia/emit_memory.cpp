// Loads, stores, atomics and copies.

#include <utility>

#include "compiler/targets/nvidia/emit_ptx.h"
#include "compiler/targets/nvidia/ptx_writer.h"

namespace tk::nvidia {
namespace {

using thread::Instr;
using thread::Reg;

// ".global.cg.v4.b32". PTX allows one of volatile, a cache operator and an eviction priority. The grammar has
// ".nc" before the vector, but ptxas (12.4 to 13.4) takes it last too, and programs search PTX for "ld.global.v4".
std::string qualifiers(PtxWriter& out, const Instr& instr, std::span<const Reg> words) {
  constexpr std::array<std::string_view, 7> kForLoads = {"", ".ca", ".cg", ".cs", ".cv", "", ""};
  constexpr std::array<std::string_view, 7> kForStores = {"", "", ".cg", ".cs", "", ".wb", ".wt"};
  const MemoryAttrs& memory = instr.memory;
  std::string_view policy =
      (instr.code == thread::Opcode::Load ? kForLoads : kForStores)[static_cast<size_t>(memory.cache)];
  if (policy.empty() && memory.eviction != Eviction::Normal && out.target.capability >= 70) {
    policy = memory.eviction == Eviction::First ? ".L1::evict_first" : ".L1::evict_last";
    out.requireVersion(74);
  }
  const std::string_view shared = instr.flag || instr.isRemote ? ".shared::cluster" : ".shared";
  return concat(memory.isVolatile ? ".volatile" : "", instr.space == thread::Space::Global ? ".global" : shared,
                memory.isVolatile ? "" : policy, words.size() > 1 ? concat(".v", words.size()) : "", ".b",
                out.program[words[0]].width, memory.isReadOnly && out.target.capability >= 70 ? ".nc " : " ");
}

std::string_view atomicMnemonic(AtomicOp op) {
  constexpr std::array<std::string_view, 8> kMnemonics = {"add", "min", "max", "and", "or", "xor", "exch", "cas"};
  return kMnemonics[static_cast<size_t>(op)];
}

std::string atomicType(const Instr& instr) {
  const AtomicOp op = instr.memory.atomic;
  const std::string vector = instr.resultCount > 1 ? concat('v', instr.resultCount, '.') : "";
  if (op == AtomicOp::Add && bitWidth(instr.type) == 16) {
    return concat("noftz.", vector, typeSuffix(instr.type), instr.flag ? "x2" : "");
  }
  if (op == AtomicOp::Min || op == AtomicOp::Max || (op == AtomicOp::Add && isFloat(instr.type))) {
    return concat(vector, typeSuffix(instr.type));
  }
  return concat(op == AtomicOp::Add ? 'u' : 'b', bitWidth(instr.type));
}

}  // namespace

void emitLoad(PtxWriter& out, const Instr& instr) {
  const std::span<const Reg> operands = out.program.operands(instr);
  const std::span<const Reg> words = out.program.results(instr);
  Operand base = out.inRegister(operands[0]);
  if (instr.flag) {
    const Operand own = std::exchange(base, out.temporary(32));
    out.line("mapa.shared::cluster.u32 ", base, ", ", own, ", ", instr.index);
  }
  const Address address{base, instr.offset};
  const std::vector<Operand> results = out.inRegisters(words);
  for (size_t i = 1; i < operands.size(); ++i) {
    const Operand fallback = out.operand(operands[i]);
    out.line("mov.", bitsSuffix(out.program[operands[i]].width), ' ', results[i - 1], ", ", fallback);
  }
  out.guarded(instr, "ld", qualifiers(out, instr, words), Vector{results}, ", ", address);
}

void emitStore(PtxWriter& out, const Instr& instr) {
  const std::span<const Reg> operands = out.program.operands(instr);
  const Address address{out.inRegister(operands[0]), instr.offset};
  const std::vector<Operand> words = out.inRegisters(operands.subspan(1));
  out.guarded(instr, "st", qualifiers(out, instr, operands.subspan(1)), address, ", ", Vector{words});
}

// Before sm_70 an atomic has no order of its own, so fences give it one.
void emitAtomic(PtxWriter& out, const Instr& instr) {
  constexpr std::array<std::string_view, 4> kOrders = {".relaxed", ".acquire", ".release", ".acq_rel"};
  constexpr std::array<std::string_view, 3> kScopes = {".cta", ".gpu", ".sys"};
  constexpr std::array<std::string_view, 3> kFences = {"membar.cta", "membar.gl", "membar.sys"};
  const MemoryOrder order = instr.memory.order;
  const auto scope = static_cast<size_t>(instr.memory.scope);
  const bool hasOrders = out.target.capability >= 70;
  const std::vector<Operand> in = out.inRegisters(out.program.operands(instr));
  const std::vector<Operand> results = out.inRegisters(out.program.results(instr));
  const auto list = [](std::span<const Operand> words) {
    return words.size() > 1 ? concat(Vector{words}) : concat(words[0]);
  };
  if (results.size() > 1) {
    out.requireVersion(81);
  } else if (bitWidth(instr.type) == 16) {
    out.requireVersion(63);
  }
  if (!hasOrders && (order == MemoryOrder::Release || order == MemoryOrder::AcquireRelease)) {
    out.guarded(instr, kFences[scope]);
  }
  // PTX takes the two in either order. Programs that search a kernel's PTX expect Triton's, which depends on the kind.
  const std::string_view ordering = hasOrders ? kOrders[static_cast<size_t>(order)] : "";
  const bool compares = instr.memory.atomic == AtomicOp::CompareExchange;
  out.guarded(instr, "atom.global", compares ? concat(ordering, kScopes[scope]) : concat(kScopes[scope], ordering), '.',
              atomicMnemonic(instr.memory.atomic), '.', atomicType(instr), ' ', list(results), ", ",
              Address{in[0], instr.offset}, ", ", compares ? concat(in[2], ", ") : "",
              list(std::span(in).subspan(1, results.size())));
  if (!hasOrders && (order == MemoryOrder::Acquire || order == MemoryOrder::AcquireRelease)) {
    out.guarded(instr, kFences[scope]);
  }
}

// Only whole 16-byte copies can bypass the first-level cache.
void emitCopyStart(PtxWriter& out, const Instr& instr) {
  const std::vector<Operand> in = out.inRegisters(out.program.operands(instr));
  const bool bypasses = instr.index == 16 && instr.memory.cache != CacheHint::All;
  out.guarded(instr, bypasses ? "cp.async.cg" : "cp.async.ca", ".shared.global ", Address{in[0], instr.offset}, ", ",
              Address{in[1], instr.sourceOffset}, ", ", instr.index, in.size() == 3 ? concat(", ", in[2]) : "");
}

void emitLoadMatrix(PtxWriter& out, const Instr& instr) {
  const Address address{out.inRegister(out.program.operands(instr)[0]), instr.offset};
  const std::vector<Operand> results = out.inRegisters(out.program.results(instr));
  out.requireVersion(65);
  out.line("ldmatrix.sync.aligned.m8n8.x", results.size(), instr.flag ? ".trans" : "", ".shared.b16 ", Vector{results},
           ", ", address);
}

void emitStoreMatrix(PtxWriter& out, const Instr& instr) {
  const std::vector<Operand> in = out.inRegisters(out.program.operands(instr));
  out.line("stmatrix.sync.aligned.m8n8.x", in.size() - 1, instr.flag ? ".trans" : "", ".shared.b16 ",
           Address{in[0], instr.offset}, ", ", Vector{std::span(in).subspan(1)});
}

}  // namespace tk::nvidia
