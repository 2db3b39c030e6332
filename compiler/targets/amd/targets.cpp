#include "compiler/targets/amd/targets.h"

#include <algorithm>
#include <array>

#include "compiler/targets/amd/emit_llvm.h"
#include "compiler/targets/features.h"

namespace tk::amd {
namespace {

using Way = ScalarSupport::Way;
using Steps = std::vector<int32_t>;

struct Chip {
  std::string_view name;
  Family family;
  int32_t warpSize;
  int32_t multiprocessors;
  int32_t sharedKiB;
};

constexpr std::array<Chip, 5> kChips = {{
    {"gfx90a", Family::Cdna2, 64, 104, 64},
    {"gfx942", Family::Cdna3, 64, 304, 64},
    {"gfx950", Family::Cdna4, 64, 256, 160},
    {"gfx1100", Family::Rdna3, 32, 48, 64},
    {"gfx1201", Family::Rdna4, 32, 32, 64},
}};

/// A square instruction. The mnemonic is LLVM's name for it, after "llvm.amdgcn.".
struct Form {
  std::string_view mnemonic;
  Family first;
  Family last;
  int32_t side;
  int32_t k;
  DType input;
  int32_t scales = 0;  ///< Along k.
};

// These two take any 8-bit or 4-bit floats, whose formats are operands.
constexpr std::string_view kNarrow32 = "mfma.scale.f32.32x32x64.f8f6f4";
constexpr std::string_view kNarrow16 = "mfma.scale.f32.16x16x128.f8f6f4";

constexpr Form kForms[] = {
    {"mfma.f32.32x32x16.f16", Family::Cdna4, Family::Cdna4, 32, 16, DType::F16},
    {"mfma.f32.32x32x8f16", Family::Cdna2, Family::Cdna4, 32, 8, DType::F16},
    {"mfma.f32.16x16x32.f16", Family::Cdna4, Family::Cdna4, 16, 32, DType::F16},
    {"mfma.f32.16x16x16f16", Family::Cdna2, Family::Cdna4, 16, 16, DType::F16},
    {"mfma.f32.32x32x16.bf16", Family::Cdna4, Family::Cdna4, 32, 16, DType::BF16},
    {"mfma.f32.32x32x8bf16.1k", Family::Cdna2, Family::Cdna4, 32, 8, DType::BF16},
    {"mfma.f32.16x16x32.bf16", Family::Cdna4, Family::Cdna4, 16, 32, DType::BF16},
    {"mfma.f32.16x16x16bf16.1k", Family::Cdna2, Family::Cdna4, 16, 16, DType::BF16},
    {"mfma.f32.32x32x2f32", Family::Cdna2, Family::Cdna4, 32, 2, DType::F32},
    {"mfma.f32.16x16x4f32", Family::Cdna2, Family::Cdna4, 16, 4, DType::F32},
    {"mfma.f64.16x16x4f64", Family::Cdna2, Family::Cdna4, 16, 4, DType::F64},
    {"mfma.i32.32x32x8i8", Family::Cdna2, Family::Cdna2, 32, 8, DType::I8},
    {"mfma.i32.16x16x16i8", Family::Cdna2, Family::Cdna2, 16, 16, DType::I8},
    {"mfma.i32.32x32x32.i8", Family::Cdna4, Family::Cdna4, 32, 32, DType::I8},
    {"mfma.i32.32x32x16.i8", Family::Cdna3, Family::Cdna4, 32, 16, DType::I8},
    {"mfma.i32.16x16x64.i8", Family::Cdna4, Family::Cdna4, 16, 64, DType::I8},
    {"mfma.i32.16x16x32.i8", Family::Cdna3, Family::Cdna4, 16, 32, DType::I8},
    // The same instructions read AMD's own 8-bit floats on CDNA 3, and OCP's on CDNA 4.
    {"mfma.f32.32x32x16.fp8.fp8", Family::Cdna3, Family::Cdna3, 32, 16, DType::F8E4B8},
    {"mfma.f32.16x16x32.fp8.fp8", Family::Cdna3, Family::Cdna3, 16, 32, DType::F8E4B8},
    {"mfma.f32.32x32x16.bf8.bf8", Family::Cdna3, Family::Cdna3, 32, 16, DType::F8E5B16},
    {"mfma.f32.16x16x32.bf8.bf8", Family::Cdna3, Family::Cdna3, 16, 32, DType::F8E5B16},
    {kNarrow32, Family::Cdna4, Family::Cdna4, 32, 64, DType::F8E4},
    {"mfma.f32.32x32x16.fp8.fp8", Family::Cdna4, Family::Cdna4, 32, 16, DType::F8E4},
    {kNarrow16, Family::Cdna4, Family::Cdna4, 16, 128, DType::F8E4},
    {"mfma.f32.16x16x32.fp8.fp8", Family::Cdna4, Family::Cdna4, 16, 32, DType::F8E4},
    {kNarrow32, Family::Cdna4, Family::Cdna4, 32, 64, DType::F8E5},
    {"mfma.f32.32x32x16.bf8.bf8", Family::Cdna4, Family::Cdna4, 32, 16, DType::F8E5},
    {kNarrow16, Family::Cdna4, Family::Cdna4, 16, 128, DType::F8E5},
    {"mfma.f32.16x16x32.bf8.bf8", Family::Cdna4, Family::Cdna4, 16, 32, DType::F8E5},
    {kNarrow32, Family::Cdna4, Family::Cdna4, 32, 64, DType::F8E4, 2},
    {kNarrow16, Family::Cdna4, Family::Cdna4, 16, 128, DType::F8E4, 4},
    {kNarrow32, Family::Cdna4, Family::Cdna4, 32, 64, DType::F8E5, 2},
    {kNarrow16, Family::Cdna4, Family::Cdna4, 16, 128, DType::F8E5, 4},
    {kNarrow32, Family::Cdna4, Family::Cdna4, 32, 32, DType::U8, 2},
    {kNarrow16, Family::Cdna4, Family::Cdna4, 16, 64, DType::U8, 4},
    {"wmma.f32.16x16x16.f16.v8f32.v16f16", Family::Rdna3, Family::Rdna3, 16, 16, DType::F16},
    {"wmma.f32.16x16x16.bf16.v8f32.v16i16", Family::Rdna3, Family::Rdna3, 16, 16, DType::BF16},
    {"wmma.i32.16x16x16.iu8.v8i32.v4i32", Family::Rdna3, Family::Rdna3, 16, 16, DType::I8},
    {"wmma.f32.16x16x16.f16.v8f32.v8f16", Family::Rdna4, Family::Rdna4, 16, 16, DType::F16},
    {"wmma.f32.16x16x16.bf16.v8f32.v8i16", Family::Rdna4, Family::Rdna4, 16, 16, DType::BF16},
    {"wmma.i32.16x16x16.iu8.v8i32.v2i32", Family::Rdna4, Family::Rdna4, 16, 16, DType::I8},
};

/// from, 2 * from, ... below `end`.
Steps doubling(int32_t from, int32_t end) {
  Steps steps;
  for (; from < end; from *= 2) {
    steps.push_back(from);
  }
  return steps;
}

/// The low lanes step across the lines of a matrix; the high lanes and a thread's elements step along them.
Fragment fragment(const Steps& lowLanes, const Steps& highLanes, const Steps& elements, bool linesAreRows) {
  Fragment result;
  const auto add = [](std::vector<Fragment::Step>& to, const Steps& steps, bool toRow) {
    for (const int32_t step : steps) {
      to.push_back(toRow ? Fragment::Step{step, 0} : Fragment::Step{0, step});
    }
  };
  add(result.lanes, lowLanes, linesAreRows);
  add(result.lanes, highLanes, !linesAreRows);
  add(result.elements, elements, !linesAreRows);
  return result;
}

FeatureSet featureOf(const Form& form) {
  if (form.scales > 0) {
    return setOf(Feature::ScaledMatrix);
  }
  if (isFloat8(form.input)) {
    return setOf(Feature::Float8Matrix);
  }
  return form.first == Family::Cdna4 ? setOf(Feature::WideMatrix) : 0;
}

// The hardware gives a lane part of a column of the result, where stores and a following dot want part of a row. So an
// instruction computes the transposed product, with b as its first operand. Two more liberties change no product:
// K is numbered so that a lane holds neighbours, and so are the columns, alike in b and the result.
MatrixInstruction matrixInstruction(const Form& form, const Chip& chip) {
  const bool halvesRepeat = chip.family == Family::Rdna3;  // Both halves of the wave hold all of each operand.
  const int32_t groups = chip.warpSize / form.side;
  const int32_t held = halvesRepeat ? form.k : form.k / groups;
  // A lane's 32 bytes are two runs of 16, half of K apart.
  const int32_t inRun = halvesRepeat ? held : std::min(held, 16);
  const Steps kLanes = halvesRepeat ? Steps{0} : doubling(inRun, inRun * groups);
  Steps kElements = doubling(1, inRun);
  kElements.resize(kElements.size() + (held > inRun ? 1 : 0), form.k / 2);
  const Steps lines = doubling(1, form.side);
  Steps columns = lines;
  if (halvesRepeat) {
    columns = {8, 1, 2, 4};
  } else if (form.input == DType::F64) {
    columns = {4, 8, 1, 2};
  }
  const int32_t run = form.side == 32 ? 4 : form.side / groups;
  const Steps resultElements = form.side == 32 ? Steps{1, 2, 8, 16} : doubling(1, run);
  const DType wide = form.input == DType::F64 ? DType::F64 : DType::F32;
  return {.mnemonic = form.mnemonic,
          .m = form.side,
          .n = form.side,
          .k = form.k,
          .input = form.input,
          .accumulator = form.input == DType::I8 ? DType::I32 : wide,
          .a = fragment(lines, kLanes, kElements, true),
          .b = fragment(columns, kLanes, kElements, false),
          .c = fragment(lines, doubling(run, run * groups), resultElements, true),
          .cutsToTf32 = false,
          .features = featureOf(form),
          .scales = {.count = form.scales,
                     .a = fragment(lines, doubling(1, form.scales), {}, true),
                     .b = fragment(columns, doubling(1, form.scales), {}, false)}};
}

Way halfSupport(ScalarOp op, DType type) {
  switch (op) {
    case ScalarOp::Convert:
      return Way::Native;
    case ScalarOp::Add:
    case ScalarOp::Sub:
    case ScalarOp::Mul:
    case ScalarOp::Fma:
    case ScalarOp::Min:
    case ScalarOp::Max:
      return type == DType::F16 ? Way::Packed : Way::Widened;
    default:
      return type == DType::F16 && isComparison(op) ? Way::Native : Way::Widened;
  }
}

// LLVM legalises narrow integers, and the emitter knows the device library's functions.
ScalarSupport scalarSupport(const Target& /*target*/, ScalarOp op, DType type) {
  if (type == DType::F16 || type == DType::BF16) {
    return {halfSupport(op, type)};
  }
  const bool bitwise = op == ScalarOp::And || op == ScalarOp::Or || op == ScalarOp::Xor;
  return {type != DType::I1 || bitwise ? Way::Native : Way::Widened};
}

// Only CDNA 3's and 4's float atomics work on any memory: the others' may fail on fine-grained or host memory. There
// LLVM writes a compare-and-swap loop, unless it is given a pair of 16-bit floats.
Way atomicAddSupport(const Target& target, DType type) {
  return bitWidth(type) == 16 && familyOf(target) >= Family::Cdna3 && !isRdna(target) ? Way::Packed : Way::Native;
}

constexpr DType kFloat8Types[] = {DType::F8E4, DType::F8E5, DType::F8E4B8, DType::F8E5B16};
constexpr Backend kBackend = {"hip", scalarSupport, atomicAddSupport, entryName, emitLlvm, kFloat8Types, true};

}  // namespace

std::vector<Target> makeTargets() {
  std::vector<Target> targets;
  for (const Chip& chip : kChips) {
    Target& target = targets.emplace_back();
    target.name = chip.name;
    target.backend = &kBackend;
    target.capability = static_cast<int32_t>(chip.family);
    target.warpSize = chip.warpSize;
    target.maxSharedBytes = chip.sharedKiB * 1024;
    target.multiprocessors = chip.multiprocessors;
    target.smallestCompareExchange = 16;
    target.mostWarpCopies = chip.family == Family::Cdna4 ? 63 : 0;  // vmcnt has six bits.
    target.hasTransposingLoad = chip.family == Family::Cdna4;
    target.unproven = kAllFeatures;
    for (const Form& form : kForms) {
      if (chip.family >= form.first && chip.family <= form.last) {
        target.matrixInstructions.push_back(matrixInstruction(form, chip));
      }
    }
  }
  return targets;
}

bool isAmd(const Target& target) { return target.backend == &kBackend; }

}  // namespace tk::amd
