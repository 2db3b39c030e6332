// What the lanes of a wave do together: shuffles, matrix instructions and barriers.

#include "compiler/targets/amd/emit_llvm.h"
#include "compiler/targets/amd/llvm_writer.h"
#include "compiler/targets/amd/targets.h"

namespace tk::amd {
namespace {

using thread::Instr;
using thread::Reg;

// DPP controls. A row is 16 lanes.
constexpr Bits kQuadIdentity = 0xE4;  // Two bits for each of four lanes, naming the one that it reads.
constexpr Bits kRotateRowBy8 = 0x128;
constexpr Bits kMirrorHalfRow = 0x141;
constexpr Bits kXorWithinRow = 0x160;  // RDNA only.

const Value kFalse = Value::constant(kI1, 0);
const Value kTrue = Value::constant(kI1, 1);

Value dpp(LlvmWriter& out, Value value, Bits control) {
  return out.call(kI32, "llvm.amdgcn.update.dpp.i32", {int32(0), value, int32(control), int32(15), int32(15), kTrue});
}

// For distances below 32.
Value swapLanes(LlvmWriter& out, Value value, Bits distance) {
  if (distance < 4) {
    return distance == 0 ? value : dpp(out, value, kQuadIdentity ^ (distance * 0x55));
  }
  if (distance < 16 && isRdna(out.target)) {
    return dpp(out, value, kXorWithinRow + distance);
  }
  if (distance < 16) {
    return distance < 8 ? swapLanes(out, dpp(out, value, kMirrorHalfRow), distance ^ 7)
                        : swapLanes(out, dpp(out, value, kRotateRowBy8), distance ^ 8);
  }
  if (isRdna(out.target)) {
    const Bits flip = (distance & 15) * 0x11111111;
    return out.call(kI32, "llvm.amdgcn.permlanex16.i32",
                    {value, value, int32(0x76543210 ^ flip), int32(0xFEDCBA98 ^ flip), kFalse, kFalse});
  }
  // The pattern holds three masks of five bits, which are and-ed, or-ed and xor-ed into the lane's number.
  return out.call(kI32, "llvm.amdgcn.ds.swizzle", {value, int32(distance << 10 | 31)});
}

Value readLane(LlvmWriter& out, Value value, Value lane, bool isXor) {
  const Bits lastLane = out.target.warpSize - 1;
  if (lane.kind == Value::Kind::Constant && !isXor) {
    return out.call(kI32, "llvm.amdgcn.readlane.i32", {value, int32(lane.number & lastLane)});
  }
  if (lane.kind == Value::Kind::Constant && (lane.number & lastLane) < 32) {
    return swapLanes(out, value, lane.number & lastLane);
  }
  if (isXor) {
    lane = out.binary("xor", out.call(kI32, "llvm.amdgcn.workitem.id.x"), lane);
  }
  const Value byte = out.binary("shl", out.binary("and", lane, lastLane), 2);
  return out.call(kI32, "llvm.amdgcn.ds.bpermute", {byte, value});
}

// As LLVM's intrinsics take them.
Type operandType(const Target& target, const MatrixInstruction& form) {
  const size_t count = size_t{1} << form.a.elements.size();
  if (form.input == DType::BF16 && !isRdna(target) && count == 8) {
    return kBF16.times(count);
  }
  if (bitWidth(form.input) != 8) {
    return Type::of(form.input).times(count);
  }
  return isRdna(target) || count > 8 ? kI32.times(count / 4) : Type::integer(8 * static_cast<int>(count));
}

}  // namespace

void emitShuffle(LlvmWriter& out, const Instr& instr) {
  const Value value = out.use(out.program.operands(instr)[0], kI32);
  const Value lane = out.use(out.program.operands(instr)[1], kI32);
  const bool isXor = static_cast<thread::ShuffleMode>(instr.index) == thread::ShuffleMode::Xor;
  out.define(out.program.results(instr), readLane(out, value, lane, isXor));
}

// b comes first, because the fragments describe the transposed product.
void emitMatrix(LlvmWriter& out, const Instr& instr) {
  const MatrixInstruction& form = out.target.matrixInstructions[instr.index];
  const std::span<const Reg> regs = out.program.operands(instr);
  const size_t scales = form.scales.count > 0 ? 2 : 0;
  const size_t words = (regs.size() - instr.resultCount - scales) / 2;
  const Value a = out.gather(regs.first(words), operandType(out.target, form));
  const Value b = out.gather(regs.subspan(words, words), a.type);
  const Value sums = out.gather(regs.last(instr.resultCount), Type::of(form.accumulator).times(instr.resultCount));
  std::vector<Value> arguments = {b, a, sums};
  std::string name = concat("llvm.amdgcn.", form.mnemonic);
  if (form.mnemonic.ends_with("f8f6f4")) {
    // With constant zeros for scales, LLVM takes the instruction that has none.
    const auto scale = [&](size_t side) { return scales > 0 ? out.use(regs[(2 * words) + side], kI32) : int32(0); };
    const Value format = int32(form.input == DType::U8 ? 4 : form.input == DType::F8E5 ? 1 : 0);
    arguments.insert(arguments.end(), {format, format, int32(0), scale(1), int32(0), scale(0)});
    append(name, '.', a.type.suffix(), '.', a.type.suffix());
  } else if (!isRdna(out.target)) {
    arguments.resize(6, int32(0));  // No broadcasts among blocks or lanes.
  } else if (form.input == DType::I8) {
    arguments = {kTrue, b, kTrue, a, sums, kFalse};  // Signed, and without saturation.
  }
  out.define(out.program.results(instr), out.call(sums.type, name, arguments));
}

// A fence on shared memory alone does not wait for the global loads that are in flight, but does for copies to LDS.
// Beside those, LDS gets a wait of its own, and a fence that only keeps the compiler's order.
void emitBarrier(LlvmWriter& out, const Instr& instr) {
  const std::string_view tag = llvmVersion(out.target) == kUsualLlvm ? "amdgpu-as" : "amdgpu-synchronize-as";
  const std::string_view scope = out.hasCopies && instr.flag ? "wavefront" : "workgroup";
  const std::string only =
      instr.flag != out.hasCopies
          ? ", !mmra " + out.metadata(concat("!{!\"", tag, "\", !\"", instr.flag ? "local" : "global", "\"}"))
          : "";
  out.line("fence syncscope(\"", scope, "\") release", only);
  if (out.hasCopies) {
    emitWait(out, -1, 0);
  }
  out.call(kVoid, "llvm.amdgcn.s.barrier");
  out.line("fence syncscope(\"", scope, "\") acquire", only);
}

}  // namespace tk::amd
