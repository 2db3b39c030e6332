// Loads, stores, atomics and copies to LDS.

#include <algorithm>

#include "compiler/targets/amd/emit_llvm.h"
#include "compiler/targets/amd/llvm_writer.h"

namespace tk::amd {
namespace {

using thread::Instr;
using thread::Reg;

constexpr Type kGlobalPointer = {Type::Kind::GlobalPointer, 64};
constexpr Type kSharedPointer = {Type::Kind::SharedPointer, 32};
constexpr int32_t kOffsetLimit = 1 << 16;

Value address(LlvmWriter& out, const Instr& instr) {
  const Reg base = out.program.operands(instr)[0];
  int32_t rest = instr.offset;
  Value pointer;
  if (instr.space == thread::Space::Global && instr.code != thread::Opcode::CopyStart) {
    pointer = out.cast("inttoptr", out.use(base, kI64), kGlobalPointer);
  } else {
    out.declare("shared.memory", concat("@shared.memory = internal addrspace(3) global [", out.program.sharedBytes,
                                        " x i8] undef, align 16"));
    Value offset = out.use(base, kI32);
    // An instruction's offset has 16 bits. Neighbours share the sum with the others, unless LLVM can see into it.
    if (rest >= kOffsetLimit && instr.code != thread::Opcode::CopyStart) {
      offset = out.opaque(out.binary("add", offset, rest - (rest % kOffsetLimit)), 'v');
      rest %= kOffsetLimit;
    }
    pointer = out.make(kSharedPointer, "getelementptr i8, ", kSharedPointer, " @shared.memory, ", Typed{offset});
  }
  return rest == 0 ? pointer : out.make(pointer.type, "getelementptr i8, ", Typed{pointer}, ", i32 ", rest);
}

Type wordsType(const LlvmWriter& out, std::span<const Reg> words) {
  return Type::integer(out.program[words[0]].width).times(words.size());
}

bool bypassesCaches(const MemoryAttrs& memory) {
  return memory.isVolatile || memory.cache == CacheHint::Refetch || memory.cache == CacheHint::WriteThrough;
}

bool streams(const MemoryAttrs& memory) {
  return memory.cache == CacheHint::Global || memory.cache == CacheHint::Streaming ||
         memory.eviction == Eviction::First;
}

// LLVM would wait for every copy before any access to LDS, unless their scopes say that they do not meet. Waits and
// barriers already lie between those that do.
std::string scopes(LlvmWriter& out, bool ofCopy) {
  if (!out.hasCopies) {
    return "";
  }
  const std::string domain = out.metadata(R"(!{!"lds"})");
  const auto list = [&](bool copies) {
    const std::string scope = out.metadata(concat("!{!\"", copies ? "copies" : "accesses", "\", ", domain, '}'));
    return out.metadata(concat("!{", scope, '}'));
  };
  const std::string own = list(ofCopy);
  return concat(", !alias.scope ", own, ", !noalias ", list(!ofCopy));
}

std::string accessSuffix(LlvmWriter& out, Type type, const Instr& instr) {
  return concat(", align ", type.bits() / 8, streams(instr.memory) ? ", !nontemporal !{i32 1}" : "",
                instr.space == thread::Space::Shared ? scopes(out, false) : "");
}

void declareZeros(LlvmWriter& out) {
  out.declare("masked.zeros", "@masked.zeros = private addrspace(1) constant [32 x i8] zeroinitializer, align 32");
}

Type atomicType(const Instr& instr) {
  if (instr.memory.atomic != AtomicOp::Add || !isFloat(instr.type)) {
    return Type::integer(bitWidth(instr.type));
  }
  const Type element = instr.type == DType::BF16 ? kBF16 : Type::of(instr.type);
  return element.times(instr.flag ? 2 : 1);
}

std::string atomicOperation(const Instr& instr) {
  constexpr std::array<std::string_view, 7> kNames = {"add", "min", "max", "and", "or", "xor", "xchg"};
  const AtomicOp op = instr.memory.atomic;
  const bool isUnsignedOrder = (op == AtomicOp::Min || op == AtomicOp::Max) && !isSigned(instr.type);
  return concat(isUnsignedOrder ? "u" : "", op == AtomicOp::Add && isFloat(instr.type) ? "f" : "",
                kNames[static_cast<size_t>(op)]);
}

}  // namespace

// There are no predicated loads, and a branch round each would keep the scheduler from overlapping them. So a lane that
// is masked off reads a few constant zeros instead.
void emitLoad(LlvmWriter& out, const Instr& instr) {
  const std::span<const Reg> words = out.program.results(instr);
  const std::span<const Reg> fallbacks = out.program.operands(instr).subspan(1);
  const Type type = wordsType(out, words);
  const bool isGuarded = instr.guard != Reg::None;
  Value pointer = address(out, instr);
  if (isGuarded && instr.space == thread::Space::Global) {
    declareZeros(out);
    const Value guard = out.use(instr.guard);
    pointer =
        out.make(pointer.type, "select ", Typed{guard}, ", ", Typed{pointer}, ", ", pointer.type, " @masked.zeros");
  }
  Value loaded = out.make(type, bypassesCaches(instr.memory) ? "load volatile " : "load ", type, ", ", Typed{pointer},
                          accessSuffix(out, type, instr));
  if (isGuarded && !fallbacks.empty()) {
    const Value fallback = out.gather(fallbacks, type);
    if (fallback != Value::constant(type, 0) || instr.space == thread::Space::Shared) {
      loaded = out.select(out.use(instr.guard), loaded, fallback);
    }
  }
  out.define(words, loaded);
}

// The guard stays open, for the stores that follow.
void emitStore(LlvmWriter& out, const Instr& instr) {
  const std::span<const Reg> words = out.program.operands(instr).subspan(1);
  out.openGuard(instr.guard);
  const Value value = out.gather(words, wordsType(out, words));
  const Value pointer = address(out, instr);
  out.line(bypassesCaches(instr.memory) ? "store volatile " : "store ", Typed{value}, ", ", Typed{pointer},
           accessSuffix(out, value.type, instr));
}

void emitAtomic(LlvmWriter& out, const Instr& instr) {
  constexpr std::array<std::string_view, 4> kOrders = {"monotonic", "acquire", "release", "acq_rel"};
  constexpr std::array<std::string_view, 4> kOrdersOnFailure = {"monotonic", "acquire", "monotonic", "acquire"};
  constexpr std::array<std::string_view, 3> kScopes = {" syncscope(\"workgroup\") ", " syncscope(\"agent\") ", " "};
  const auto order = static_cast<size_t>(instr.memory.order);
  const std::string_view scope = kScopes[static_cast<size_t>(instr.memory.scope)];
  const std::span<const Reg> operands = out.program.operands(instr);
  const Type type = atomicType(instr);
  out.openGuard(instr.guard);
  const Value pointer = address(out, instr);
  const Value value = out.use(operands[1], type);
  Value old;
  if (instr.memory.atomic == AtomicOp::CompareExchange) {
    const Value expected = out.use(operands[2], type);
    const Value pair = out.make(type, "cmpxchg ", Typed{pointer}, ", ", Typed{expected}, ", ", Typed{value}, scope,
                                kOrders[order], ' ', kOrdersOnFailure[order]);
    old = out.make(type, "extractvalue { ", type, ", i1 } ", pair, ", 0");
  } else {
    old = out.make(type, "atomicrmw ", atomicOperation(instr), ' ', Typed{pointer}, ", ", Typed{value}, scope,
                   kOrders[order]);
  }
  old = out.bitcast(old, Type::integer(type.bits()));
  out.define(out.program.results(instr), out.closeGuard(old, Value::constant(old.type, 0)));
}

// LLVM would make the address of the zeros afresh in each iteration.
void prepareCopies(LlvmWriter& out) {
  out.hasCopies = std::ranges::count(out.program.code, thread::Opcode::CopyStart, &Instr::code) > 0;
  if (out.hasCopies) {
    declareZeros(out);
    out.zeros =
        out.opaque(out.make(kGlobalPointer, "getelementptr i8, ", kGlobalPointer, " @masked.zeros, i32 0"), 'v');
  }
}

// The instruction's own offset would move both addresses, so it stays 0.
void emitCopyStart(LlvmWriter& out, const Instr& instr) {
  constexpr int kStreamingPolicy = 2;   // nt
  constexpr int kBypassingPolicy = 17;  // sc0 and sc1
  const std::span<const Reg> operands = out.program.operands(instr);
  out.openGuard(instr.guard);
  Value source = out.cast("inttoptr", out.use(operands[1], kI64), kGlobalPointer);
  if (instr.sourceOffset != 0) {
    source = out.make(source.type, "getelementptr i8, ", Typed{source}, ", i32 ", instr.sourceOffset);
  }
  if (operands.size() > 2) {
    source = out.select(out.compare("icmp ne", out.use(operands[2], kI32), int32(0)), source, out.zeros);
  }
  const Value target = address(out, instr);
  const int policy = bypassesCaches(instr.memory) ? kBypassingPolicy : streams(instr.memory) ? kStreamingPolicy : 0;
  out.declare("llvm.amdgcn.global.load.lds", concat("declare void @llvm.amdgcn.global.load.lds(", kGlobalPointer, ", ",
                                                    kSharedPointer, ", i32, i32, i32)"));
  out.line("call void @llvm.amdgcn.global.load.lds(", Typed{source}, ", ", Typed{target}, ", i32 ", instr.index,
           ", i32 0, i32 ", policy, ')', scopes(out, true));
  out.closeGuard();
}

// CDNA's s_waitcnt has vmcnt in bits 0 to 3, 14 and 15, expcnt in 4 to 6, and lgkmcnt in 8 to 11.
void emitWait(LlvmWriter& out, int32_t global, int32_t local) {
  out.call(kVoid, "llvm.amdgcn.s.waitcnt", {int32((global & 15) | (global & 48) << 10 | 7 << 4 | (local & 15) << 8)});
}

void emitLoadTransposed(LlvmWriter& out, const Instr& instr) {
  const bool isWide = bitWidth(instr.type) == 16;
  const Type type = isWide ? Type::integer(16).times(4) : kI32.times(2);
  const std::string name = concat("llvm.amdgcn.ds.read.tr", isWide ? "16" : "8", ".b64.", type.suffix());
  const Value pointer = address(out, instr);
  out.declare(name, concat("declare ", type, " @", name, '(', kSharedPointer, ')'));
  const Value loaded = out.make(type, "call ", type, " @", name, '(', Typed{pointer}, ')', scopes(out, false));
  out.define(out.program.results(instr), loaded);
}

}  // namespace tk::amd
