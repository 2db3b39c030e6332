// Prints thread IR as a PTX module.
#pragma once

#include <string>
#include <string_view>

#include "compiler/ir/thread.h"
#include "compiler/targets/compile_options.h"

namespace tk::nvidia {

class PtxWriter;

std::string entryName(std::string_view kernel);
/// The MatrixDescriber of wgmma, and that of tcgen05.
Bits matrixDescriptor(int32_t swizzleBytes, int32_t panelBytes, bool spansPanels);
Bits generalTensorDescriptor(int32_t swizzleBytes, int32_t leadingBytes, int32_t strideBytes);
Bits tensorMatrixDescriptor(int32_t swizzleBytes, int32_t panelBytes, bool spansPanels);
Bits generalMatrixDescriptor(int32_t swizzleBytes, int32_t leadingBytes, int32_t strideBytes);
std::string emitPtx(const thread::Program& program, const Target& target, const CompileOptions& options,
                    const Sources& sources);
/// The module as a ptxas or a driver gets it: with inline assembly, in the newest PTX version that it reads. CUDA 12.8
/// is 128. Throws an Unavailable error if libdevice is not linked.
std::string forCudaVersion(std::string ptx, int32_t cudaVersion);

// The parts of the emitter. A sequence writes its result last, since that register may also be an operand.
void emitScalar(PtxWriter& out, const thread::Instr& instr);
void emitPack(PtxWriter& out, const thread::Instr& instr);
void emitUnpack(PtxWriter& out, const thread::Instr& instr);
void emitLoad(PtxWriter& out, const thread::Instr& instr);
void emitStore(PtxWriter& out, const thread::Instr& instr);
void emitAtomic(PtxWriter& out, const thread::Instr& instr);
void emitCopyStart(PtxWriter& out, const thread::Instr& instr);
void emitLoadMatrix(PtxWriter& out, const thread::Instr& instr);
void emitStoreMatrix(PtxWriter& out, const thread::Instr& instr);
void emitWgmma(PtxWriter& out, const thread::Instr& instr);
void emitTensorMemory(PtxWriter& out, const thread::Instr& instr);
/// By one lane of the warp, which is always the same.
void emitOnce(PtxWriter& out, std::string_view instruction);
/// The last operand of a multicast, with its comma.
std::string blockSetOperand(PtxWriter& out, thread::Reg blocks);
void emitTmaBoxWait(PtxWriter& out, const thread::Instr& instr);
void emitMbarrier(PtxWriter& out, const thread::Instr& instr);
void emitTmaBoxCopy(PtxWriter& out, const thread::Instr& instr);
std::string tensorMapName(const thread::Program& program, size_t map);

}  // namespace tk::nvidia
