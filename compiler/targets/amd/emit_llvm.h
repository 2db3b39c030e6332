// Thread IR as the text of an LLVM 19 module for AMDGPU.
#pragma once

#include <string>
#include <string_view>

#include "compiler/targets/target.h"

namespace tk::thread {
struct Instr;
}

namespace tk::amd {

class LlvmWriter;

std::string entryName(std::string_view kernel);
/// The module is in SSA form and ready for code generation, once the `__ocml_` functions that it declares are linked.
std::string emitLlvm(const thread::Program& program, const Target& target, const CompileOptions& options,
                     const Sources& sources);

// emit_scalar.cpp
void emitScalar(LlvmWriter& out, const thread::Instr& instr);
/// Emits both as one instruction, if they multiply neighbouring sums of a dot and the chip gains by it.
bool emitPairOfProducts(LlvmWriter& out, const thread::Instr& low, const thread::Instr& high);
void emitPack(LlvmWriter& out, const thread::Instr& instr);
void emitUnpack(LlvmWriter& out, const thread::Instr& instr);

// emit_memory.cpp
void emitLoad(LlvmWriter& out, const thread::Instr& instr);
void emitStore(LlvmWriter& out, const thread::Instr& instr);
void emitAtomic(LlvmWriter& out, const thread::Instr& instr);
/// At the kernel's entry.
void prepareCopies(LlvmWriter& out);
void emitCopyStart(LlvmWriter& out, const thread::Instr& instr);
/// Until at most this many accesses are unfinished, of global memory and of LDS. A negative count waits for none.
void emitWait(LlvmWriter& out, int32_t global, int32_t local);
void emitLoadTransposed(LlvmWriter& out, const thread::Instr& instr);

// emit_collectives.cpp
void emitShuffle(LlvmWriter& out, const thread::Instr& instr);
void emitMatrix(LlvmWriter& out, const thread::Instr& instr);
void emitBarrier(LlvmWriter& out, const thread::Instr& instr);

// emit_library.cpp
void emitCall(LlvmWriter& out, const thread::Instr& instr);

}  // namespace tk::amd
