#include "compiler/pipeline/compile.h"

#include <algorithm>
#include <array>
#include <bit>

#include "compiler/ir/tile_print.h"
#include "compiler/ir/tile_verify.h"
#include "compiler/lower/line_clocks.h"
#include "compiler/lower/lower.h"
#include "compiler/pipeline/launch_work.h"
#include "compiler/pipeline/named_passes.h"
#include "compiler/schedule/form_cluster.h"
#include "compiler/schedule/split_over_blocks.h"
#include "compiler/schedule/verify_schedule.h"
#include "compiler/support/limits.h"
#include "compiler/support/text.h"
#include "compiler/transforms/guess_signs.h"
#include "compiler/transforms/passes.h"
#include "compiler/transforms/split_addresses.h"

namespace tk {
namespace {

struct Pass {
  std::string_view name;
  void (*run)(Compilation&);
};

// These do not depend on the number of stages.
constexpr std::array kEarlyPasses = {
    Pass{"unite arguments", uniteArguments},
    Pass{"guard assembly", guardAssembly},
    Pass{"pad tiles", padTiles},  // All that follow take lengths to be powers of two.
    Pass{"expand scaled dots", expandScaledDots},
    Pass{"squeeze accesses", squeezeAccesses},
    Pass{"widen atomics", widenAtomics},
    Pass{"remove dead code", removeDeadCode},  // So that simplify sees true use counts.
    Pass{"simplify", simplify},
    Pass{"count loops", countLoops},
    Pass{"carry offsets", carryOffsets},  // After simplify, which makes uniform steps plain to see.
    Pass{"trim tiles", trimTiles},        // Before the next, which can then drop a mask that the part fills.
    Pass{"apply ranges", applyRanges},    // Before anything asks about alignment, which needs signs.
    Pass{"narrow integers", narrowIntegers},
    Pass{"widen offsets", widenOffsets},
    Pass{"refine divisibility", refineDivisibility},  // Once the masks that are always true have gone.
    Pass{"orient accesses", orientAccesses},          // Once signs show which addresses are neighbours.
    Pass{"compact loads", compactLoads},              // Once signs show which quotients repeat.
    Pass{"guess signs", guessSigns},                  // After that one, which needs proved signs.
    Pass{"swap dot operands", swapDotOperands},       // Which may spare them the next pass.
    Pass{"widen float8 dots", widenFloat8Dots},       // Before simplify, which can then fuse their accumulators.
    Pass{"remove dead code", removeDeadCode},
    Pass{"simplify", simplify},
    Pass{"forward loads", forwardLoads},       // Once equal addresses are the same values.
    Pass{"remove dead code", removeDeadCode},  // Which the cost model would count.
    Pass{"choose schedule", chooseSchedule},
    Pass{"restructure", restructure},
    Pass{"expand scaled dots", expandScaledDots},  // Those that the schedule has made too small.
    Pass{"skip idle programs", skipIdlePrograms},  // After a split, whose parts may be idle too.
    Pass{"version edges", versionEdges},           // After a merge, which would turn its condition into a mask.
    Pass{"split addresses", splitAddresses},       // Once the warps are known, and a loop's step is a term of them.
    Pass{"remove dead code", removeDeadCode},
};

constexpr std::array kLatePasses = {
    Pass{"choose wgmma", chooseWgmma},           // The pipeline's schedule depends on them.
    Pass{"hold dot operands", holdDotOperands},  // Those need no channel.
    Pass{"specialise warps", specialiseWarps},   // Which shares out the registers that the next may use.
    Pass{"schedule loops", scheduleLoops},       // Before layouts, so that copies and reads each get their own.
    Pass{"simplify", simplify},                  // Folds the first iterations' addresses and masks.
    Pass{"remove dead code", removeDeadCode},
    Pass{"assign layouts", assignLayouts},           // Passes that add values come before, since it places them all.
    Pass{"remove dead code", removeDeadCode},        // A buffer that nothing came to read has no layout.
    Pass{"prefetch loads", prefetchLoads},           // Layouts say how many registers that takes.
    Pass{"defer sums", deferSums},                   // Shares cannot change their layout.
    Pass{"release channels", releaseChannels},       // Once every read has its place.
    Pass{"accumulate in place", accumulateInPlace},  // The dots that have not been left in flight.
    Pass{"keep in tensor memory", keepInTensorMemory},
    Pass{"guard signs", guardSigns},  // Last, so that its slow path has no say in the schedule.
};

// A Gluon kernel is its own schedule, so nothing here moves an access or changes the warps.
constexpr std::array kExplicitPasses = {
    Pass{"describe tensors", describeTensors},  // While the partitions share one function, and so one list of maps.
    Pass{"place tensor memory", placeTensorMemory},  // Likewise, so that they share its columns.
    Pass{"split partitions", splitPartitions},       // No analysis looks into a Partition.
    Pass{"guard assembly", guardAssembly},
    Pass{"pad tiles", padTiles},
    Pass{"widen atomics", widenAtomics},
    Pass{"remove dead code", removeDeadCode},
    Pass{"simplify", simplify},
    Pass{"carry offsets", carryOffsets},
    Pass{"apply ranges", applyRanges},
    Pass{"widen offsets", widenOffsets},
    Pass{"guess signs", guessSigns},
    Pass{"widen float8 dots", widenFloat8Dots},
    Pass{"simplify", simplify},
    Pass{"remove dead code", removeDeadCode},
    Pass{"count blocks", countBlocks},
    Pass{"assign layouts", assignLayouts},
    Pass{"remove dead code", removeDeadCode},
    Pass{"guard signs", guardSigns},
    Pass{"split over blocks", splitOverBlocks},
};

void runPasses(std::span<const Pass> passes, Compilation& compilation, const CompileOptions& options,
               Insight& insight) {
  bool hasLayouts = false;
  Releases releases = Releases::OfFillers;
  for (const Pass& pass : passes) {
    hasLayouts = hasLayouts || pass.run == assignLayouts;
    releases = pass.run == releaseChannels ? Releases::All : releases;
    for (Compilation* partition : compilation.allPartitions()) {
      pass.run(*partition);
      if (options.verify) {
        tile::verify(partition->function, pass.name);
      }
      if (options.verify && hasLayouts) {
        verifyLayouts(*partition, pass.name);
      }
    }
    if (options.verify) {
      verifyChannels(compilation, pass.name, releases);
    }
    if (options.explain) {
      insight.stages.push_back({std::string(pass.name), tile::printWithOrigins(compilation.function)});
    }
  }
}

ThreadCounts checkOptions(const Target& target, const CompileOptions& options, Loc loc) {
  const int32_t mostWarps = target.maxThreads / target.warpSize;
  if (options.numWarps < 1 || options.numWarps > mostWarps ||
      !std::has_single_bit(static_cast<uint32_t>(options.numWarps))) {
    fail(DiagnosticKind::Value, loc,
         concat("num_warps must be a power of two from 1 to ", mostWarps, ", not ", options.numWarps));
  }
  if (options.numStages < 0) {
    fail(DiagnosticKind::Value, loc, concat("num_stages cannot be ", options.numStages));
  }
  return {log2Floor(target.warpSize), log2Floor(options.numWarps)};
}

void checkTileSizes(const Compilation& compilation) {
  std::ranges::for_each(compilation.partitions, [](const auto& partition) { checkTileSizes(*partition); });
  const tile::Function& function = compilation.function;
  walk(function, function.body, [&](tile::OpId id) {
    for (const tile::ValueId result : function[id].results) {
      const size_t count = compilation.placement.layouts[result].registerCount();
      if (count > limits::kElementsPerThread) {
        fail(DiagnosticKind::Limit, function[id].loc,
             concat("each thread would hold ", count, " elements of this ", tile::print(function.type(result)),
                    "; the limit is ", limits::kElementsPerThread),
             "use a smaller tile or more warps");
      }
    }
  });
}

std::string printLayouts(const Compilation& compilation) {
  const tile::Function& function = compilation.function;
  std::string text = tile::print(function, [&](tile::ValueId value) -> std::string {
    if (function.definedBy(value, tile::Opcode::SharedAlloc) != nullptr ||
        function.definedBy(value, tile::Opcode::View) != nullptr) {
      return describe(compilation.placement.buffers[value]);
    }
    return function.type(value).isScalar() || function.definedBy(value, tile::Opcode::SharedView) != nullptr
               ? ""
               : describe(compilation.placement.layouts[value], function.type(value).shape);
  });
  for (const auto& partition : compilation.partitions) {
    append(text, "\n# The warps of the role '", partition->role.name, "'\n", printLayouts(*partition));
  }
  return text;
}

std::vector<Insight::NamedValue> namedValues(const Compilation& compilation) {
  const tile::Function& function = compilation.function;
  std::vector<Insight::NamedValue> named;
  const auto note = [&](const std::vector<tile::ValueId>& values, Loc loc) {
    for (const tile::ValueId value : values) {
      if (!function[value].name.empty()) {
        named.push_back({function[value].name, loc, function.type(value), compilation.placement.layouts[value]});
      }
    }
  };
  note(function[function.body].arguments, function.loc);
  walk(function, function.body, [&](tile::OpId id) {
    const tile::Op& op = function[id];
    if (op.code != tile::Opcode::SharedAlloc && op.code != tile::Opcode::Allocate) {
      note(op.results, op.loc);
    }
    if (op.code == tile::Opcode::For) {
      note({function[op.regions[0]].arguments[0]}, op.loc);
    }
  });
  return named;
}

int32_t stagesAskedFor(const Compilation& compilation) {
  int32_t stages = compilation.stages;
  for (const tile::OpId loop : findOps(compilation.function, tile::Opcode::For)) {
    stages = std::max(stages, compilation.function[loop].stages);
  }
  return stages;
}

[[noreturn]] void failForSharedMemory(const Compilation& compilation, const thread::Program& program) {
  fail(DiagnosticKind::Limit, compilation.function.loc,
       concat("the kernel needs ", program.sharedBytes, " bytes of shared memory, and ", compilation.target.name,
              " has ", compilation.target.maxSharedBytes),
       "use smaller tiles");
}

CompiledKernel compileExplicit(Compilation& compilation, const CompileOptions& options, Insight insight) {
  compilation.isExplicit = true;
  compilation.stageLimit = 1;
  compilation.schedule = {};
  compilation.entryRegisters = options.maxRegisters;
  runPasses(kExplicitPasses, compilation, options, insight);
  formCluster(compilation);
  checkTileSizes(compilation);
  thread::Program program = lowerToThreads(compilation, options.explain ? &insight : nullptr);
  if (program.sharedBytes > compilation.target.maxSharedBytes) {
    failForSharedMemory(compilation, program);
  }
  if (options.explain) {
    insight.values = namedValues(compilation);
  }
  const bool hasLargeCluster = program.clusterBlocks > compilation.target.mostClusterBlocks;
  return {.launch = {.numWarps = compilation.counts.warps(), .numStages = 1, .hasLargeCluster = hasLargeCluster},
          .program = std::move(program),
          .layouts = options.printLayouts ? printLayouts(compilation) : "",
          .remarks = std::move(compilation.remarks),
          .insight = std::move(insight)};
}

// Stages are the first thing to give up when shared memory runs out, and resident dot operands the second.
CompiledKernel fitSharedMemory(const Compilation& prepared, const CompileOptions& options, const Insight& sofar) {
  constexpr int32_t kMostStages = 16;
  const Target& target = prepared.target;
  std::string_view obstacleToProducer = prepared.obstacleToProducer;
  const int32_t asked = std::max(stagesAskedFor(prepared), 1);
  const int32_t mostStages = prepared.schedule.stages >= 0 ? prepared.schedule.stages
                             : prepared.hintsBind          ? std::min(asked, kMostStages)
                                                           : kMostStages;
  for (int32_t stageLimit = mostStages;;) {
    Compilation attempt = prepared;
    attempt.obstacleToProducer = obstacleToProducer;
    attempt.stageLimit = stageLimit;
    Insight insight = sofar;
    runPasses(kLatePasses, attempt, options, insight);
    const bool hasRoles = !attempt.partitions.empty();
    const auto converts = [](const auto& role) {
      return !findOps(role->function, tile::Opcode::ConvertLayout).empty();
    };
    if (std::ranges::any_of(attempt.partitions, converts)) {
      obstacleToProducer = "its addresses would have to pass between threads";
      continue;
    }
    checkTileSizes(attempt);
    thread::Program program = lowerToThreads(attempt, options.explain ? &insight : nullptr);
    if (program.sharedBytes <= target.maxSharedBytes) {
      if (stageLimit < std::min(mostStages, asked)) {
        const std::string loss = stageLimit > 0 ? concat("using at most ", stageLimit, " stages, since more")
                                                : "keeping no operand in shared memory, since they";
        attempt.remark(attempt.function.loc, concat(loss, " would not fit the ", target.maxSharedBytes,
                                                    " bytes of shared memory on ", target.name));
      }
      if (options.remarkOnCosts) {
        explainCosts(attempt);
      }
      if (options.explain) {
        insight.values = namedValues(attempt);
      }
      Schedule used = {
          .stages = attempt.stagesUsed, .producer = hasRoles ? 1 : 0, .persistent = attempt.isPersistent ? 1 : 0};
      return {.launch = {.numWarps = attempt.counts.warps(),
                         .numStages = attempt.stagesUsed,
                         .schedule = used.orElse(attempt.schedule)},
              .program = std::move(program),
              .layouts = options.printLayouts ? printLayouts(attempt) : "",
              .remarks = std::move(attempt.remarks),
              .insight = std::move(insight)};
    }
    if (stageLimit == 0) {
      failForSharedMemory(attempt, program);
    }
    stageLimit = attempt.stagesUsed - 1;
    if (hasRoles && stageLimit == 1) {
      obstacleToProducer = "its channels do not fit in shared memory";
      stageLimit = mostStages;
    }
  }
}

CompiledKernel compileImplicit(Compilation& compilation, const CompileOptions& options, Insight insight) {
  runPasses(kEarlyPasses, compilation, options, insight);
  insight.weighed = std::move(compilation.weighed);
  return fitSharedMemory(compilation, options, insight);
}

Compilation beginCompilation(tile::Function function, const Target& target, const CompileOptions& options,
                             LaunchKnowledge& launch) {
  const ThreadCounts counts = checkOptions(target, options, function.loc);
  Compilation compilation{std::move(function), target, counts, options.numStages, options.matrixHints};
  compilation.mayUseTensorMaps = options.useTensorMaps && target.tma.exists;
  compilation.mayReorderSums = options.fuseMultiplyAdd;
  compilation.mayChangeGrid = options.mayChangeGrid;
  compilation.launch = &launch;
  compilation.schedule = Schedule::parse(options.schedule);
  if (Schedule& asked = compilation.schedule;
      options.numCtas > 1 && options.mayChangeGrid && asked.merge <= 1 && asked.splitK <= 1) {
    asked = asked.orElse(
        {.split = static_cast<int32_t>(std::bit_floor<uint32_t>(std::min(options.numCtas, Schedule::kMostParts)))});
  }
  compilation.hintsBind = options.bindingHints || options.maxRegisters > 0 || options.attributes.cooperative;
  for (size_t i = 0; i < options.facts.overlaps.size(); ++i) {
    compilation.function.parameters[i].overlapGroup = options.facts.overlaps[i];
  }
  if (target.producer.warps == 0 || options.maxRegisters > 0) {
    compilation.obstacleToProducer = options.maxRegisters > 0 ? "maxnreg is set" : "the target has no warp groups";
  }
  return compilation;
}

/// The pass, after those that it cannot do without.
std::span<const Pass> passesFor(const std::string& name) {
  std::vector<std::string> known;
  for (const std::span<const Pass> list : {std::span<const Pass>(kEarlyPasses), std::span<const Pass>(kLatePasses)}) {
    for (size_t i = 0; i < list.size(); ++i) {
      std::string spelling(list[i].name);
      std::ranges::replace(spelling, ' ', '-');
      if (spelling == name) {
        return list.data() == kEarlyPasses.data() ? list.subspan(i, 1) : list.first(i + 1);
      }
      if (std::ranges::find(known, spelling) == known.end()) {
        known.push_back(spelling);
      }
    }
  }
  fail(DiagnosticKind::Input, {}, concat("there is no pass '", name, "'"), "the passes are " + join(known, ", "));
}

void requirePadded(const tile::Function& function) {
  walk(function, function.body, [&](tile::OpId id) {
    for (const tile::ValueId result : function[id].results) {
      if (!std::has_single_bit(static_cast<uint64_t>(tile::elementCount(function.type(result).shape)))) {
        fail(DiagnosticKind::Input, function[id].loc, "passes take lengths that are powers of two",
             "put --pass pad-tiles first");
      }
    }
  });
}

}  // namespace

std::string runNamedPasses(tile::Function function, const Target& target, const CompileOptions& options,
                           const std::vector<std::string>& names, std::vector<Diagnostic>& remarks) {
  if (!names.empty() && tile::isExplicit(function)) {
    fail(DiagnosticKind::Input, function.loc, "--pass does not take a Gluon kernel, which has passes of its own");
  }
  LaunchKnowledge launch(options.facts, function.parameters.size());
  Compilation compilation = beginCompilation(std::move(function), target, options, launch);
  compilation.stageLimit = INT32_MAX;
  Insight unused;
  for (const std::string& name : names) {
    const std::span<const Pass> passes = passesFor(name);
    if (passes.back().run != guardAssembly && passes.back().run != padTiles) {
      requirePadded(compilation.function);
    }
    if (passes.data() == kLatePasses.data() && &name != &names.back()) {
      fail(DiagnosticKind::Input, {}, concat(name, " schedules the kernel, so no --pass can follow it"));
    }
    runPasses(passes, compilation, options, unused);
  }
  remarks.insert(remarks.end(), compilation.remarks.begin(), compilation.remarks.end());
  std::string text = tile::print(compilation.function);
  for (const auto& partition : compilation.partitions) {
    append(text, "// The ", partition->role.name, " warps\n", tile::print(partition->function));
  }
  return text;
}

LaunchWork measureLaunch(tile::Function function, const Target& target, const CompileOptions& options,
                         const Schedule& schedule) {
  if (const tile::Op* op = tile::firstHardwareOp(function)) {
    fail(DiagnosticKind::Unsupported, op->loc, "the cost model does not know Gluon's shared memory and queues");
  }
  LaunchKnowledge launch(options.facts, function.parameters.size());
  Compilation compilation = beginCompilation(std::move(function), target, options, launch);
  Insight unused;
  runPasses({kEarlyPasses.begin(), std::ranges::find(kEarlyPasses, &chooseSchedule, &Pass::run)}, compilation, {},
            unused);
  return measurePrepared(compilation, schedule);
}

CompiledKernel compile(tile::Function function, const Target& target, const CompileOptions& options,
                       const Sources& sources) {
  if (options.verify) {
    tile::verify(function, "the frontend");
  }
  Insight insight;
  if (options.explain) {
    insight.stages.push_back({"frontend", tile::printWithOrigins(function)});
  }
  const size_t parameterCount = function.parameters.size();
  LaunchKnowledge launch(options.facts, parameterCount);
  Compilation compilation = beginCompilation(std::move(function), target, options, launch);
  const auto finish = tile::isExplicit(compilation.function) ? compileExplicit : compileImplicit;
  CompiledKernel kernel = finish(compilation, options, std::move(insight));
  if (options.lineTotals != 0) {
    thread::LineClocks(kernel.program, target.warpSize).addTo(kernel.program, options.lineTotals);
  }
  kernel.program.name = target.backend->entryName(kernel.program.name);
  kernel.launch.entry = kernel.program.name;
  kernel.launch.parameters = kernel.program.parameters;
  kernel.launch.parameters.resize(parameterCount);
  kernel.launch.threads = kernel.program.threads;
  kernel.launch.sharedBytes = kernel.program.sharedBytes;
  kernel.launch.persistentPrograms = kernel.program.persistentPrograms;
  kernel.launch.tensorMaps = kernel.program.tensorMaps;
  kernel.launch.conditions = launch.conditions();
  kernel.launch.plan = planLaunch(kernel.program, options.attributes);
  kernel.assembly = target.backend->emit(kernel.program, target, options, sources);
  return kernel;
}

}  // namespace tk
