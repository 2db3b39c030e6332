#include "compiler/execute/simulator/thread_kernel.h"

#include <algorithm>
#include <bit>

#include "compiler/execute/simulator/cluster.h"
#include "compiler/execute/simulator/thread_block.h"
#include "compiler/ir/launch_plan.h"
#include "compiler/support/text.h"
#include "compiler/targets/amd/matrix_reference.h"
#include "compiler/targets/amd/targets.h"

namespace tk::execute {
namespace {

using thread::Instr;
using thread::Opcode;
using thread::Reg;

constexpr uint32_t kNowhere = UINT32_MAX;

/// The first and the last instruction at which a register matters.
struct LiveRange {
  uint32_t first = kNowhere;
  uint32_t last = 0;
  bool isTemporary = false;  ///< A Value that is written before it is read.
};

std::vector<LiveRange> liveRanges(const thread::Program& program, const std::vector<uint32_t>& labelPositions) {
  std::vector<LiveRange> ranges(program.registers.size());
  std::vector<std::pair<uint32_t, uint32_t>> loops;
  for (uint32_t position = 0; position < program.code.size(); ++position) {
    const Instr& instr = program.code[position];
    const auto touch = [&](Reg reg, bool writes) {
      LiveRange& range = ranges[static_cast<size_t>(reg)];
      if (range.first == kNowhere) {
        range = {position, position, writes && program[reg].kind == thread::Register::Kind::Value};
      }
      range.last = position;
    };
    if (instr.guard != Reg::None) {
      touch(instr.guard, false);
    }
    for (const Reg reg : program.operands(instr)) {
      touch(reg, false);
    }
    for (const Reg reg : program.results(instr)) {
      touch(reg, true);
    }
    if (instr.code == Opcode::Branch && labelPositions[instr.index] <= position) {
      loops.emplace_back(labelPositions[instr.index], position);
    }
  }
  // What comes into a loop from before it lives to the loop's end.
  for (const auto& [head, tail] : loops) {
    for (LiveRange& range : ranges) {
      if (range.first < head && range.last >= head) {
        range.last = std::max(range.last, tail);
      }
    }
  }
  return ranges;
}

bool hasRightWidths(const thread::Program& program, const Instr& instr) {
  const std::span<const Reg> results = program.results(instr);
  const std::span<const Reg> operands = program.operands(instr);
  const auto total = [&](std::span<const Reg> regs) {
    int bits = 0;
    for (const Reg reg : regs) {
      bits += program[reg].width;
    }
    return bits;
  };
  switch (instr.code) {
    case Opcode::Move:
    case Opcode::Pack:
    case Opcode::Unpack:
      return !results.empty() && total(results) == total(operands);
    case Opcode::Scalar: {
      const int elements = instr.flag ? 2 : 1;
      const int inputs = instr.op == ScalarOp::Select ? 1 + 2 * elements * bitWidth(instr.type)
                                                      : arity(instr.op) * elements * bitWidth(instr.type);
      return total(operands) == inputs && total(results) == elements * bitWidth(instr.resultType);
    }
    case Opcode::Load:
    case Opcode::Store: {
      const AccessSize size(program, instr);
      return program[operands[0]].width == (instr.space == thread::Space::Global ? 64 : 32) &&
             std::has_single_bit(static_cast<unsigned>(size.whole)) && size.words <= 4;
    }
    case Opcode::Shuffle:
      return total(results) == 32 && total(operands) == 64;
    default:
      return true;
  }
}

/// A warp's registers are as for mma.sync with 16 rows, and the accumulator's repeat for every 8 columns.
GroupPlacement groupPlacement(const thread::Program& program, const Instr& instr) {
  constexpr int kColumns = 8;
  const int n = instr.index;
  const std::optional<MatrixPlacement> narrow =
      mmaPlacement({"", 16, kColumns, 32 / byteWidth(instr.type), instr.type, instr.resultType, {}, {}, {}});
  ensure(narrow && instr.type != DType::F64 && n >= kColumns && n <= 256 && n % kColumns == 0 &&
             (isFloat(instr.type) || n <= 24 || n % 16 == 0),
         "a group matrix instruction has types and a width that wgmma has");
  ensure(instr.offset == 0 || bitWidth(instr.type) == 16, "only 16-bit operands of wgmma can be transposed");
  ensure(program.threads % 128 == 0, "wgmma needs whole groups of four warps");
  const std::span<const Reg> sums = program.results(instr);
  const std::span<const Reg> operands = program.operands(instr);
  const bool describesA = operands.size() == sums.size() + 2 && program[operands[sums.size()]].width == 64;
  ensure(static_cast<int>(sums.size()) * 32 == n / 2 * bitWidth(instr.resultType) &&
             (describesA || operands.size() == sums.size() + 5) && program[operands.back()].width == 64 &&
             std::equal(sums.begin(), sums.end(), operands.begin()),
         "a group matrix instruction has the registers that its shape needs, and accumulates in place");
  GroupPlacement placement = {narrow->a, {}};
  for (int first = 0; first < n; first += kColumns) {
    for (const uint16_t position : narrow->c) {
      placement.sums.push_back(static_cast<uint16_t>(position / kColumns * n + first + position % kColumns));
    }
  }
  return placement;
}

}  // namespace

AccessSize::AccessSize(const thread::Program& program, const Instr& instr) {
  const std::span<const Reg> regs =
      instr.code == Opcode::Load ? program.results(instr) : program.operands(instr).subspan(1);
  words = static_cast<int>(regs.size());
  word = regs.empty() ? 0 : program[regs[0]].width / 8;
  whole = words * word;
}

ThreadKernel::ThreadKernel(CpuDevice& owner, thread::Program code, SourceFacts source)
    : device(owner),
      program(std::move(code)),
      facts(std::move(source)),
      lanes(owner.target().warpSize),
      labelPositions(program.labelCount, kNowhere) {
  ensure(lanes <= kMostLanes && program.threads > 0 && program.threads % lanes == 0, "a program has whole warps");
  for (uint32_t position = 0; position < program.code.size(); ++position) {
    prepare(program.code[position], position);
  }
  for (const Instr& instr : program.code) {
    check(instr);
  }
  assignRows();
}

void ThreadKernel::prepare(const Instr& instr, uint32_t position) {
  if (instr.code == Opcode::Label) {
    labelPositions.at(instr.index) = position;
  } else if (instr.code == Opcode::CopyStart) {
    sharedGranule = std::min<uint32_t>(sharedGranule, instr.index);
  } else if ((instr.code == Opcode::Load || instr.code == Opcode::Store) && instr.space == thread::Space::Shared) {
    sharedGranule = std::min<uint32_t>(sharedGranule, AccessSize(program, instr).whole);
  } else if (instr.code == Opcode::LoadTransposed) {
    sharedGranule = std::min<uint32_t>(sharedGranule, sizeof(uint64_t));
  } else if (instr.code == Opcode::TensorAllocate) {
    sharedGranule = std::min<uint32_t>(sharedGranule, sizeof(uint32_t));
  } else if (instr.code == Opcode::Wgmma) {
    groupPlacements.emplace(&instr, groupPlacement(program, instr));
  } else if (instr.code == Opcode::Matrix && !placements.contains(instr.index)) {
    const Target& target = device.target();
    const MatrixInstruction& form = target.matrixInstructions.at(instr.index);
    std::optional<MatrixPlacement> placement =
        amd::isAmd(target) ? amd::matrixPlacement(target, form) : mmaPlacement(form);
    ensure(placement.has_value(), "the simulator knows every matrix instruction of the target");
    placements.emplace(instr.index, std::move(*placement));
  }
}

void ThreadKernel::check(const Instr& instr) const {
  const auto require = [&](bool condition, std::string_view problem) {
    if (!condition) {
      fail(DiagnosticKind::Internal, instr.loc,
           concat("thread IR instruction ", &instr - program.code.data(), " ", problem));
    }
  };
  for (const Reg reg : program.results(instr)) {
    require(reg != Reg::None && program[reg].kind != thread::Register::Kind::Constant, "writes no proper register");
  }
  for (const Reg reg : program.operands(instr)) {
    require(reg != Reg::None, "lacks an operand");
  }
  require(hasRightWidths(program, instr), "has registers of the wrong widths");
  require(instr.code != Opcode::Branch || labelPositions.at(instr.index) != kNowhere, "branches to a missing label");
  require(instr.code != Opcode::Access, "announces an access, so barriers were not placed");
  const Target& target = device.target();
  require(target.hasMatrixLoad || instr.code != Opcode::LoadMatrix, "is a matrix load, which the target lacks");
  require(target.tensorMemory.columns > 0 || instr.code != Opcode::TensorAllocate,
          "needs tensor memory, which the target lacks");
  require(target.tma.exists || (instr.code != Opcode::TmaBoxLoad && instr.code != Opcode::TmaBoxStore),
          "needs TMA, which the target lacks");
  require(instr.code != Opcode::CopyStart || (instr.flag ? target.hasWarpCopy() : target.hasAsyncCopy),
          "is an asynchronous copy, which the target lacks");
  require(instr.code != Opcode::CopyWait || !target.hasWarpCopy() || instr.index <= target.mostWarpCopies,
          "counts more copies than the target can");
  require(target.hasTransposingLoad || instr.code != Opcode::LoadTransposed,
          "is a transposing load, which the target lacks");
}

/// Unrolled kernels have tens of thousands of registers. Sharing rows keeps a warp's file within the cache.
void ThreadKernel::assignRows() {
  const std::vector<LiveRange> ranges = liveRanges(program, labelPositions);
  rows.assign(ranges.size(), kNowhere);
  std::vector<std::vector<uint32_t>> freedAfter(program.code.size());
  std::vector<uint32_t> spare;
  for (uint32_t position = 0; position < program.code.size(); ++position) {
    for (const Reg reg : program.results(program.code[position])) {
      const auto index = static_cast<size_t>(reg);
      if (ranges[index].isTemporary && rows[index] == kNowhere) {
        if (spare.empty()) {
          spare.push_back(rowCount++);
        }
        rows[index] = spare.back();
        spare.pop_back();
        freedAfter[ranges[index].last].push_back(rows[index]);
      }
    }
    spare.insert(spare.end(), freedAfter[position].begin(), freedAfter[position].end());
  }
  for (size_t index = 0; index < ranges.size(); ++index) {
    if (ranges[index].first != kNowhere && !ranges[index].isTemporary) {
      lasting.push_back(static_cast<Reg>(index));
      rows[index] = rowCount++;
    }
  }
}

std::vector<Bits> ThreadKernel::prepare(Grid& grid, std::span<const Bits> arguments) {
  constexpr Bits kRoom = 2;  // So that small persistent grids take several turns.
  const LaunchPlan plan = planLaunch(program);
  std::vector<Bits> values(plan.valueCount());
  grid = plan.evaluate(arguments, grid, kRoom, values);
  tensorMaps.clear();
  for (const LaunchPlan::Map& map : plan.tensorMaps) {
    tensorMaps.push_back(map.fields(values));
  }
  std::vector<Bits> parameters;
  for (const LaunchPlan::Value parameter : plan.parameters) {
    parameters.push_back(values[parameter]);
  }
  return parameters;
}

void ThreadKernel::launch(Grid grid, std::span<const Bits> arguments) {
  const std::vector<Bits> parameters = prepare(grid, arguments);
  grid[0] /= program.clusterBlocks;
  Launch launch = {device, grid, parameters, facts.hasWhileLoop};
  const uint64_t bytes =
      uint64_t{rowCount} * program.threads * sizeof(Bits) +
      (SharedMemory::footprint(program.sharedBytes, sharedGranule) * SharedMemory::partitionsOf(program));
  runGrid(launch, bytes * program.clusterBlocks, [&]() -> std::unique_ptr<RunningProgram> {
    if (program.clusterBlocks > 1) {
      return std::make_unique<Cluster>(launch, *this);
    }
    return std::make_unique<ThreadBlock>(launch, *this);
  });
}

}  // namespace tk::execute
