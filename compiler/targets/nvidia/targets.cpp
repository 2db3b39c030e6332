#include "compiler/targets/nvidia/targets.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "compiler/targets/features.h"
#include "compiler/targets/nvidia/emit_ptx.h"

namespace tk::nvidia {
namespace {

using Way = ScalarSupport::Way;

struct Chip {
  std::string_view name;
  int32_t capability;
  int32_t ptxVersion;
  int32_t sharedKiB;
  int32_t multiprocessors;
};

constexpr std::array<Chip, 13> kChips = {{
    {"sm_60", 60, 50, 48, 56},
    {"sm_61", 61, 50, 48, 28},
    {"sm_70", 70, 60, 96, 80},
    {"sm_75", 75, 63, 64, 40},
    {"sm_80", 80, 70, 163, 108},
    {"sm_86", 86, 71, 99, 82},
    {"sm_89", 89, 78, 99, 128},
    {"sm_90a", 90, 80, 227, 132},
    {"sm_100a", 100, 86, 227, 148},
    {"sm_103a", 103, 88, 227, 148},
    {"sm_110a", 110, 90, 227, 20},
    {"sm_120a", 120, 87, 99, 170},
    {"sm_121a", 121, 88, 99, 48},
}};

struct MmaForm {
  std::string_view mnemonic;
  int32_t since;
  int32_t m;
  int32_t k;
  DType input;
  DType accumulator;
};

constexpr std::array<MmaForm, 13> kMmaForms = {{
    {"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", 80, 16, 16, DType::F16, DType::F32},
    {"mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16", 80, 16, 16, DType::F16, DType::F16},
    {"mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32", 80, 16, 16, DType::BF16, DType::F32},
    {"mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32", 75, 16, 8, DType::F16, DType::F32},
    {"mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16", 75, 16, 8, DType::F16, DType::F16},
    {"mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32", 80, 16, 8, DType::BF16, DType::F32},
    {"mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32", 80, 16, 8, DType::F32, DType::F32},
    {"mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32", 89, 16, 32, DType::F8E4, DType::F32},
    {"mma.sync.aligned.m16n8k32.row.col.f32.e5m2.e5m2.f32", 89, 16, 32, DType::F8E5, DType::F32},
    {"mma.sync.aligned.m16n8k32.row.col.satfinite.s32.s8.s8.s32", 80, 16, 32, DType::I8, DType::I32},
    {"mma.sync.aligned.m16n8k16.row.col.satfinite.s32.s8.s8.s32", 80, 16, 16, DType::I8, DType::I32},
    {"mma.sync.aligned.m8n8k16.row.col.satfinite.s32.s8.s8.s32", 75, 8, 16, DType::I8, DType::I32},
    {"mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64", 80, 8, 4, DType::F64, DType::F64},
}};

// Every fragment is built of blocks of eight lines, where four lanes share a line and each holds `run` neighbours in
// it. Further blocks come first across the lines and then along them.
Fragment fragment(int32_t run, int32_t lines, int32_t length, bool linesAreRows) {
  const auto step = [&](int32_t line, int32_t along) {
    return linesAreRows ? Fragment::Step{line, along} : Fragment::Step{along, line};
  };
  Fragment result{.elements = {}, .lanes = {step(0, run), step(0, 2 * run), step(1, 0), step(2, 0), step(4, 0)}};
  for (int32_t along = 1; along < run; along *= 2) {
    result.elements.push_back(step(0, along));
  }
  if (lines > 8) {
    result.elements.push_back(step(8, 0));
  }
  if (length > 4 * run) {
    result.elements.push_back(step(0, 4 * run));
  }
  return result;
}

MatrixInstruction matrixInstruction(const MmaForm& form) {
  constexpr int32_t kColumns = 8;
  const int32_t run = std::max(1, 4 / byteWidth(form.input));
  return {.mnemonic = form.mnemonic,
          .m = form.m,
          .n = kColumns,
          .k = form.k,
          .input = form.input,
          .accumulator = form.accumulator,
          .a = fragment(run, form.m, form.k, true),
          .b = fragment(run, kColumns, form.k, false),
          .c = fragment(2, form.m, kColumns, true),
          .features = isFloat8(form.input) ? setOf(Feature::Float8Matrix) : 0};
}

struct ScaledForm {
  std::string_view mnemonic;
  DType input;
  int32_t count;
  DType scale;
};

constexpr ScaledForm kScaledForms[] = {
    {"mma.sync.aligned.m16n8k32.row.col.kind::mxf8f6f4.block_scale.scale_vec::1X.f32.e4m3.e4m3.f32.ue8m0", DType::F8E4,
     1, DType::U8},
    {"mma.sync.aligned.m16n8k32.row.col.kind::mxf8f6f4.block_scale.scale_vec::1X.f32.e5m2.e5m2.f32.ue8m0", DType::F8E5,
     1, DType::U8},
    {"mma.sync.aligned.m16n8k64.row.col.kind::mxf4nvf4.block_scale.scale_vec::2X.f32.e2m1.e2m1.f32.ue8m0", DType::U8, 2,
     DType::U8},
    {"mma.sync.aligned.m16n8k64.row.col.kind::mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3", DType::U8, 4,
     DType::F8E4},
};

// Of the four lanes that share a line, the first has its scales, and the second those of the row 8 below. The others
// hold copies, which are not read.
MatrixInstruction scaledInstruction(const ScaledForm& form) {
  MatrixInstruction instruction = matrixInstruction({form.mnemonic, 0, 16, 32, form.input, DType::F32});
  instruction.features = setOf(Feature::ScaledMatrix);
  instruction.scales = {.count = form.count,
                        .type = form.scale,
                        .a = {.elements = {}, .lanes = {{8, 0}, {0, 0}, {1, 0}, {2, 0}, {4, 0}}},
                        .b = {.elements = {}, .lanes = {{0, 0}, {0, 0}, {0, 1}, {0, 2}, {0, 4}}}};
  for (int32_t block = 1; block < form.count; block *= 2) {
    instruction.scales.a.elements.push_back({0, block});
    instruction.scales.b.elements.push_back({block, 0});
  }
  return instruction;
}

struct LibraryFunction {
  ScalarOp op;
  std::string_view forF32;  // Empty where an instruction serves.
  std::string_view forF64;
};

constexpr std::array<LibraryFunction, 9> kLibraryFunctions = {{
    {ScalarOp::Rem, "__nv_fmodf", "__nv_fmod"},
    {ScalarOp::Rsqrt, "", "__nv_rsqrt"},
    {ScalarOp::Exp, "", "__nv_exp"},
    {ScalarOp::Exp2, "", "__nv_exp2"},
    {ScalarOp::Log, "__nv_logf", "__nv_log"},
    {ScalarOp::Log2, "__nv_log2f", "__nv_log2"},
    {ScalarOp::Sin, "__nv_sinf", "__nv_sin"},
    {ScalarOp::Cos, "__nv_cosf", "__nv_cos"},
    {ScalarOp::Erf, "__nv_erff", "__nv_erf"},
}};

Way halfSupport(int32_t capability, ScalarOp op, DType type) {
  const bool isBrain = type == DType::BF16;
  const auto packedSince = [&](int32_t since) { return capability >= since ? Way::Packed : Way::Widened; };
  switch (op) {
    case ScalarOp::Convert:
      return capability >= 80 ? Way::Packed : Way::Native;
    case ScalarOp::Add:
    case ScalarOp::Sub:
    case ScalarOp::Mul:
    case ScalarOp::Fma:
      // sm_61 has float16 arithmetic at a 64th of the rate of float32.
      return capability == 61 ? Way::Widened : packedSince(isBrain ? 90 : 60);
    case ScalarOp::Min:
    case ScalarOp::Max:
    case ScalarOp::MinNan:
    case ScalarOp::MaxNan:
      return packedSince(80);
    default:
      return isComparison(op) && !isBrain ? Way::Native : Way::Widened;
  }
}

ScalarSupport scalarSupport(const Target& target, ScalarOp op, DType type) {
  if (type == DType::F16 || type == DType::BF16) {
    return {halfSupport(target.capability, op, type)};
  }
  if (isFloat8(type)) {
    return {target.capability >= 89 && (type == DType::F8E4 || type == DType::F8E5) ? Way::Packed : Way::Widened};
  }
  for (const LibraryFunction& function : kLibraryFunctions) {
    const std::string_view symbol = type == DType::F32 ? function.forF32 : function.forF64;
    if (function.op == op && isFloat(type) && !symbol.empty()) {
      return {Way::Library, symbol};
    }
  }
  // A byte lives in a 16-bit register with anything above it, which only these operations can ignore.
  const bool bitwise = op == ScalarOp::And || op == ScalarOp::Or || op == ScalarOp::Xor;
  const bool carriesUpwards = op == ScalarOp::Add || op == ScalarOp::Sub || op == ScalarOp::Mul;
  return {bitWidth(type) >= 16 || bitwise || (carriesUpwards && type != DType::I1) ? Way::Native : Way::Widened};
}

Way atomicAddSupport(const Target& target, DType type) {
  if (bitWidth(type) != 16) {
    return Way::Native;
  }
  return target.capability >= (type == DType::BF16 ? 90 : 70) ? Way::Packed : Way::Widened;
}

constexpr DType kFloat8Types[] = {DType::F8E4, DType::F8E5, DType::F8E4B15};
constexpr Backend kBackend = {.name = "cuda",
                              .scalarSupport = scalarSupport,
                              .atomicAddSupport = atomicAddSupport,
                              .entryName = entryName,
                              .emit = emitPtx,
                              .float8Types = kFloat8Types,
                              .libraryFlushesDenormals = true};

}  // namespace

std::vector<Target> makeTargets() {
  std::vector<Target> targets;
  for (const Chip& chip : kChips) {
    Target& target = targets.emplace_back();
    target.name = chip.name;
    target.backend = &kBackend;
    target.capability = chip.capability;
    target.maxSharedBytes = chip.sharedKiB * 1024;
    target.multiprocessors = chip.multiprocessors;
    target.registersPerThread = 255;
    target.registersPerProgram = 65536;
    target.hasAsyncCopy = chip.capability >= 80;
    target.reservedSharedBytes = chip.capability >= 80 ? 1024 : 0;
    target.tritonHasFloat8E4 = chip.capability >= 89;
    target.hasMatrixLoad = chip.capability >= 75;
    target.hasMatrixStore = chip.capability >= 90;
    target.hasVectorAtomicAdd = chip.capability >= 90;
    if (chip.capability == 90) {
      target.wgmma = {.warps = 4,
                      .depthBytes = 32,
                      .mostColumns = 256,
                      .descriptor = matrixDescriptor,
                      .generalDescriptor = generalMatrixDescriptor};
    }
    if (chip.capability >= 100 && chip.capability < 120) {
      target.tensorMemory = {.columns = 512,
                             .takesScales = true,
                             .takesIntegers = chip.capability != 103,
                             .descriptor = tensorMatrixDescriptor,
                             .generalDescriptor = generalTensorDescriptor};
    }
    if (chip.capability >= 90) {
      target.producer = {.warps = 4, .registerStep = 8};
      target.mostClusterBlocks = 8;  // The largest size that CUDA calls portable.
      target.tma = {.exists = true,
                    .readsAhead = chip.capability >= 100,
                    .gathers = chip.capability >= 100,
                    .scatters = target.tensorMemory.columns > 0,
                    .padsFp4 = chip.capability >= 100};
    }
    // An H100 has run the code of every target up to its own. PTX promises the same of the portable instructions.
    target.unproven = chip.capability > 90
                          ? setOf(Feature::TensorMemory, Feature::ScaledMatrix, Feature::Producer, Feature::Tma,
                                  Feature::MmaWarp, Feature::Cluster, Feature::GluonForms)
                          : 0;
    target.smallestCompareExchange = chip.capability >= 70 ? 16 : 32;
    for (const MmaForm& form : kMmaForms) {
      if (chip.capability >= form.since) {
        target.matrixInstructions.push_back(matrixInstruction(form));
      }
    }
    if (chip.capability / 10 == 12) {
      std::ranges::transform(kScaledForms, std::back_inserter(target.matrixInstructions), scaledInstruction);
    }
  }
  return targets;
}

// A target whose name ends in "a" runs on that architecture alone.
bool runsOn(const Target& target, int32_t capability) {
  return target.backend == &kBackend &&
         (target.name.ends_with('a') ? capability == target.capability : capability >= target.capability);
}

int32_t firstPtxVersion(const Target& target) {
  return std::find_if(kChips.begin(), kChips.end(), [&](const Chip& chip) { return chip.name == target.name; })
      ->ptxVersion;
}

}  // namespace tk::nvidia
