#include "compiler/lower/lower.h"

#include <algorithm>

#include "compiler/lower/count_copies.h"
#include "compiler/lower/gluon/gluon.h"
#include "compiler/lower/lowering.h"
#include "compiler/lower/program_order.h"
#include "compiler/lower/tidy.h"
#include "compiler/schedule/choose_layouts.h"
#include "compiler/schedule/register_budget.h"

namespace tk {
namespace lower {
namespace {

using tile::Op;
using tile::Opcode;
using tile::OpId;
using tile::ValueId;

Regs sourceRegisters(Lowering& lowering, const Op& op) {
  thread::Builder& builder = lowering.builder;
  const Layout& layout = lowering.layout(op.results[0]);
  if (op.code == Opcode::Arange) {
    const Reg first = lowering.threadPart(layout.threads());
    Regs regs;
    for (const Index index : enumerate(layout.registers)) {
      regs.push_back(builder.binary(ScalarOp::Add, first, op.bits + index));
    }
    return regs;
  }
  Reg element = Reg::None;
  if (op.code == Opcode::Constant) {
    element = builder.constant(op.bits, bitWidth(lowering.element(op.results[0])));
  } else if (op.code == Opcode::Splat) {
    element = lowering[op.operands[0]][0];
  } else {
    const thread::Special x = op.code == Opcode::ProgramId ? thread::Special::ProgramX : thread::Special::ProgramsX;
    element = builder.special(static_cast<thread::Special>(static_cast<int>(x) + op.axis));
  }
  Regs regs(layout.registerCount(), element);
  return regs;
}

// Layout assignment has put each thread's elements in that thread already.
void lowerShapeChange(Lowering& lowering, const Op& op) {
  const Layout& from = lowering.layout(op.operands[0]);
  const Layout& to = lowering.layout(op.results[0]);
  if (op.code == Opcode::Split) {
    const RegisterGroups pairs(from, {1});
    for (size_t half = 0; half < 2; ++half) {
      Regs regs;
      for (const Index first : pairs.firsts) {
        regs.push_back(lowering[op.operands[0]][first + pairs.members[half]]);
      }
      lowering[op.results[half]] = std::move(regs);
    }
  } else if (op.code == Opcode::Join) {
    Regs regs;
    for (size_t i = 0; i < from.registerCount(); ++i) {
      regs.insert(regs.end(), {lowering[op.operands[0]][i], lowering[op.operands[1]][i]});
    }
    lowering[op.results[0]] = std::move(regs);
  } else {
    lowering[op.results[0]] = renameRegisters(lowering[op.operands[0]], from, to, backwardMoves(lowering.function, op));
  }
}

void lowerAssert(Lowering& lowering, const Op& op) {
  thread::Builder& builder = lowering.builder;
  Reg holds = builder.constant(1, 1);
  for (const Reg condition : lowering[op.operands[0]]) {
    holds = builder.binary(ScalarOp::And, holds, condition);
  }
  const Reg owns = lowering.threadBitsAre(lowering.layout(op.operands[0]).copyBits(), 0);
  const Reg fails = builder.binary(ScalarOp::And, builder.negate(holds), owns);
  builder.emit({.code = thread::Opcode::Trap, .guard = fails, .index = builder.intern(op.text)});
}

void lowerPrint(Lowering& lowering, const Op& op) {
  thread::Builder& builder = lowering.builder;
  const Layout& layout = lowering.layout(op.operands[0]);
  const Reg owns = lowering.threadBitsAre(layout.copyBits(), 0);
  for (size_t number = 0; number < layout.registerCount(); ++number) {
    Regs values;
    for (const ValueId operand : std::span(op.operands).subspan(1)) {
      values.push_back(lowering[operand][number]);
    }
    const Reg prints = builder.binary(ScalarOp::And, lowering[op.operands[0]][number], owns);
    builder.emit({.code = thread::Opcode::Print, .guard = prints, .index = builder.intern(op.text)}, values);
  }
}

void lowerBufferOp(Lowering& lowering, const Op& op) {
  if (op.code == Opcode::SharedAlloc) {
    return op.isChannel ? enterChannel(lowering, op) : allocateBuffer(lowering, op);
  }
  if (op.code == Opcode::SharedView &&
      lowering.function.definedBy(op.operands[0], Opcode::SharedAlloc)->inTensorMemory) {
    return;
  }
  const SharedLayout& shared = lowering.placement.buffers[op.operands[0]];
  const Reg base = stageAddress(lowering, op, op.code == Opcode::SharedWrite);
  if (op.code == Opcode::SharedWrite) {
    const Layout& layout = lowering.layout(op.operands[2]);
    writeShared(lowering, lowering.tileOf(op.operands[2]), layout, shared, base,
                lowering.threadBitsAre(layout.copyBits(), 0));
    if (op.isForTma || lowering.placement.viewed[op.operands[0]] != 0) {
      lowering.builder.emit({.code = thread::Opcode::PublishShared});
    }
  } else if (op.code == Opcode::SharedRead) {
    lowering[op.results[0]] =
        readShared(lowering, lowering.element(op.results[0]), lowering.layout(op.results[0]), shared, base);
  }
}

bool threadsReadBoxes(const tile::Function& function) {
  bool reads = false;
  walk(function, function.body, [&](OpId id) {
    const Op& op = function[id];
    reads =
        reads || (op.code == Opcode::SharedRead && function.definedBy(op.operands[0], Opcode::SharedAlloc)->isChannel);
  });
  return reads;
}

// The fence shows the threads' copies to dots, and keeps the next boxes from overtaking the threads' reads.
void lowerCopyWait(Lowering& lowering, const Op& op) {
  thread::Builder& builder = lowering.builder;
  builder.emit({.code = thread::Opcode::CopyWait, .index = op.pending});
  if (lowering.hasViewedRing) {
    const bool always = op.operands.empty() || threadsReadBoxes(lowering.function);
    builder.emit({.code = thread::Opcode::PublishShared, .guard = always ? Reg::None : lowering[op.operands[0]][0]});
  }
  if (op.forAllWarps) {
    builder.emit({.code = thread::Opcode::Barrier});
  }
}

// Whether its sums take half of a thread's registers, on a target whose dots need their operands there too.
bool leavesNoRegisters(const Lowering& lowering, const Op& loop) {
  const Target& target = lowering.target;
  return multipliesFromRegisters(target) &&
         accumulatorBytes(lowering.function, loop) / 4 / lowering.threads > target.registersPerThread / 2;
}

void lowerOp(Lowering& lowering, OpId id) {
  const Op& op = lowering.function[id];
  thread::Builder& builder = lowering.builder;
  switch (op.code) {
    case Opcode::Constant:
    case Opcode::ProgramId:
    case Opcode::NumPrograms:
    case Opcode::Arange:
    case Opcode::Splat:
      lowering[op.results[0]] = sourceRegisters(lowering, op);
      return;
    case Opcode::Broadcast:
    case Opcode::Permute:
    case Opcode::Join:
    case Opcode::Split:
      return lowerShapeChange(lowering, op);
    case Opcode::Reshape:
    case Opcode::Hint:
      lowering[op.results[0]] = lowering[op.operands[0]];
      return;
    case Opcode::Gather:
      return lowerGather(lowering, op);
    case Opcode::Elementwise:
      return lowerElementwise(lowering, op);
    case Opcode::AddPointer:
      return lowerAddPointer(lowering, op);
    case Opcode::Extern:
      return lowerExtern(lowering, op);
    case Opcode::InlineAsm:
      return lowerInlineAsm(lowering, op);
    case Opcode::Load:
      return lowerLoad(lowering, id);
    case Opcode::Store:
      return lowerStore(lowering, id);
    case Opcode::Atomic:
      return lowerAtomic(lowering, id);
    case Opcode::Dot:
      return lowerDot(lowering, op);
    case Opcode::Reduce:
      return lowerReduce(lowering, op);
    case Opcode::Disperse:
      return lowerDisperse(lowering, op);
    case Opcode::Collect:
      return lowerCollect(lowering, op);
    case Opcode::ClusterReduce:
      return lowerClusterReduce(lowering, op);
    case Opcode::ClusterBarrier:
      return meetCluster(lowering);
    case Opcode::Scan:
      return lowerScan(lowering, op);
    case Opcode::For:
      writeSumsBefore(lowering, op);
      lowerFor(lowering, op);
      if (leavesNoRegisters(lowering, op)) {
        builder.markRare();  // What follows is not moved up out of an outer loop, to be held through this one.
      }
      return readSumsAfter(lowering, op);
    case Opcode::While:
      return lowerWhile(lowering, op);
    case Opcode::If:
      return lowerIf(lowering, op);
    case Opcode::Barrier:
      builder.emit({.code = thread::Opcode::Barrier});
      return;
    case Opcode::Assume:
      return;
    case Opcode::Assert:
      return lowerAssert(lowering, op);
    case Opcode::Print:
      return lowerPrint(lowering, op);
    case Opcode::Stop:
      internalError("only the interpreter takes a kernel that is built for the debugger");
    case Opcode::ConvertLayout:
      if (!op.dims.empty()) {
        return lowerConversionAcrossBlocks(lowering, op);
      }
      lowering[op.results[0]] = convertLayout(lowering, {lowering.tileOf(op.operands[0])},
                                              lowering.layout(op.operands[0]), lowering.layout(op.results[0]))[0]
                                    .regs;
      return;
    case Opcode::SharedAlloc:
    case Opcode::SharedWrite:
    case Opcode::SharedRead:
    case Opcode::SharedView:
      return lowerBufferOp(lowering, op);
    case Opcode::CopyStart:
      return lowerCopyStart(lowering, id);
    case Opcode::CopyCommit:
      builder.emit({.code = thread::Opcode::CopyCommit});
      return;
    case Opcode::CopyWait:
      return lowerCopyWait(lowering, op);
    case Opcode::DotWait:
      builder.emit({.code = thread::Opcode::WgmmaWait, .index = op.pending});
      return lowering.gluon != nullptr ? announceFinishedReads(lowering, op) : void();
    case Opcode::Acquire:
    case Opcode::Release:
    case Opcode::TmaBoxLoad:
    case Opcode::TmaBoxStore:
    case Opcode::TmaBoxWait:
      return lowerChannelOp(lowering, op);
    case Opcode::TmaBoxFence:
      builder.emit({.code = thread::Opcode::PublishShared, .flag = true});
      return;
    default:
      return lowering.gluon != nullptr ? lowerGluonOp(lowering, op) : lowerOnSumChannel(lowering, op);
  }
}

// For each buffer that a region allocates, the position of the last operation that uses it, at any depth.
std::vector<std::pair<ValueId, size_t>> bufferLifetimes(const tile::Function& function, const std::vector<OpId>& ops) {
  std::vector<std::pair<ValueId, size_t>> lifetimes;
  for (size_t position = 0; position < ops.size(); ++position) {
    const Op& op = function[ops[position]];
    if (op.code == Opcode::SharedAlloc) {
      lifetimes.emplace_back(op.results[0], position);
    }
    const auto extend = [&](OpId user) {
      if (function[user].operands.empty() ||
          function.definedBy(function[user].operands[0], Opcode::SharedAlloc) == nullptr) {
        return;
      }
      for (auto& [buffer, last] : lifetimes) {
        last = buffer == function[user].operands[0] ? position : last;
      }
    };
    extend(ops[position]);
    for (size_t i = 0; !lifetimes.empty() && i < op.regions.size(); ++i) {
      walk(function, op.regions[i], extend);
    }
  }
  std::stable_sort(lifetimes.begin(), lifetimes.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  return lifetimes;
}

void nameResults(Lowering& lowering, const Op& op) {
  for (const ValueId result : op.results) {
    if (const std::string& name = lowering.function[result].name; !name.empty()) {
      const int32_t index = lowering.builder.intern(name);
      for (const Reg reg : lowering[result]) {
        lowering.builder.suggestName(reg, index);
      }
    }
  }
}

void readParameters(Lowering& lowering) {
  const tile::Function& function = lowering.function;
  for (size_t i = 0; i < function.parameters.size(); ++i) {
    const ValueId argument = function[function.body].arguments[i];
    const DType type = lowering.element(argument);
    const Reg reg = lowering.builder.pure({.code = thread::Opcode::Parameter, .index = static_cast<int32_t>(i)},
                                          8 * byteWidth(type));
    lowering.builder.suggestName(reg, lowering.builder.intern(function.parameters[i].name));
    lowering[argument] = {type == DType::I1 ? convertScalar(lowering, reg, DType::U8, type) : reg};
  }
}

Lowering startLowering(const Compilation& partition, thread::Program& program, thread::Builder& builder) {
  Lowering lowering{partition.function,
                    partition.placement,
                    partition.target,
                    program.tensorMaps,
                    builder,
                    SharedAllocator(partition.target.maxSharedBytes),
                    static_cast<int32_t>(partition.counts.threads()),
                    partition.role};
  lowering.values.resize(partition.function.values.size());
  lowering.uses = countUses(partition.function, partition.function.body);
  lowering.planned = partition.mayChangeGrid && !partition.isExplicit ? &program : nullptr;
  return lowering;
}

}  // namespace

void lowerKernel(Lowering& lowering) {
  lowering.builder.setLoc(lowering.function.loc);
  readParameters(lowering);
  allocateTensorMemory(lowering);
  lowerRegion(lowering, lowering.function.body);
  freeTensorMemory(lowering);
}

void lowerRegion(Lowering& lowering, tile::RegionId region) {
  const std::vector<OpId>& ops = lowering.function[region].ops;
  auto lifetimes = bufferLifetimes(lowering.function, lowering.onlyUsesChannels() ? std::vector<OpId>() : ops);
  for (size_t position = 0; position < ops.size(); ++position) {
    const Op& op = lowering.function[ops[position]];
    lowering.builder.setLoc(op.loc);
    lowering.shared.beginStep(op.loc);
    lowerOp(lowering, ops[position]);
    nameResults(lowering, op);
    if (lowering.gluon != nullptr) {
      finishOperation(lowering, ops[position]);
    }
    for (; !lifetimes.empty() && lifetimes.back().second == position; lifetimes.pop_back()) {
      releaseBuffer(lowering, lifetimes.back().first);
    }
  }
}

}  // namespace lower

namespace {

// The assembler cannot see dynamic shared memory, and would spill a little to fit more blocks than that allows. It is
// told their number only where that leaves each thread all its registers.
int32_t residentBySharedMemory(const Compilation& compilation, const thread::Program& program) {
  const Target& target = compilation.target;
  if (!multipliesFromRegisters(target) || compilation.isExplicit || program.sharedBytes == 0 ||
      findOps(compilation.function, tile::Opcode::Dot).empty()) {
    return 0;
  }
  const int32_t blocks =
      (target.maxSharedBytes + target.reservedSharedBytes) / (program.sharedBytes + target.reservedSharedBytes);
  return blocks * program.threads * target.registersPerThread <= target.registersPerProgram ? blocks : 0;
}

}  // namespace

thread::Program lowerToThreads(const Compilation& compilation, Insight* insight) {
  const tile::Function& function = compilation.function;
  thread::Program program;
  program.name = function.name;
  program.tensorMaps = compilation.tensorMaps;
  program.threads = static_cast<int32_t>(compilation.counts.threads());
  program.isExplicit = compilation.isExplicit;
  program.entryRegisters = compilation.entryRegisters;
  program.persistentPrograms = compilation.isPersistent ? compilation.programsThatFit : 0;
  program.mergedPrograms = std::max(compilation.schedule.merge, 1);
  program.mergedAxis = program.mergedPrograms > 1 ? compilation.schedule.axis : -1;
  program.programParts = compilation.schedule.parts();
  program.clusterBlocks = compilation.schedule.cluster > 0 ? compilation.schedule.splitK : 1;
  program.residentPrograms = std::max(compilation.schedule.resident, 0);
  for (size_t i = 0; i < function.parameters.size(); ++i) {
    program.parameters.push_back(
        {function.parameters[i].name, function.type(function[function.body].arguments[i]).element});
  }
  thread::Builder builder(program);
  builder.setLoc(function.loc);
  std::vector<lower::Lowering> partitions;
  partitions.reserve(1 + compilation.partitions.size());
  for (const Compilation* partition : compilation.allPartitions()) {
    partitions.push_back(lower::startLowering(*partition, program, builder));
  }
  lower::Lowering& lowering = partitions[0];
  if (compilation.isExplicit) {
    lower::lowerGluonKernel(partitions, compilation, program);
  } else if (partitions.size() > 1) {
    lower::lowerRoles(partitions, compilation, program);
  } else {
    lower::lowerKernel(lowering);
  }
  builder.finish();
  program.sharedBytes = std::max(program.sharedBytes, lowering.shared.peak());
  if (program.residentPrograms == 0) {
    program.residentPrograms = residentBySharedMemory(compilation, program);
  }
  if (insight != nullptr) {
    insight->steps = std::move(lowering.shared.steps);
    insight->sharedBlocks = std::move(lowering.shared.blocks);
  }

  thread::removeDeadInstructions(program);
  ProgramOrder order(function, compilation.placement, *compilation.launch);
  placeBarriers(program, lowering.memoryUses, order);
  thread::sinkSharedLoads(program);  // After barriers, which loads must not cross.
  if (program.isExplicit) {
    thread::sinkIndexArithmetic(program);  // No schedule has given its large tiles more warps.
  } else {
    thread::overlapWgmmaOperands(program);
  }
  if (lowering.tensor.allocated > 0) {
    thread::sinkLoadsBesideSums(program);
  }
  thread::updateInPlace(program);  // Late: it makes variables of values.
  if (!program.isExplicit) {
    thread::placeWgmmaWaits(program);
  }
  if (compilation.target.hasWarpCopy()) {
    thread::countCopiesInWaits(program, compilation.target.mostWarpCopies);
  }

  return program;
}

}  // namespace tk
