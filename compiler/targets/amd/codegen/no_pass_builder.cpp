// For WebAssembly only. The AMDGPU target's entry for the new pass manager, which compile.cpp does not use, constructs
// a PassBuilder, and the real one names every pass in LLVM. With these definitions, those are neither built nor linked.
#include <llvm/Passes/PassBuilder.h>

namespace llvm {

PipelineTuningOptions::PipelineTuningOptions() { report_fatal_error("the module has no PassBuilder"); }

PassBuilder::PassBuilder(TargetMachine* /*machine*/, PipelineTuningOptions /*tuning*/,
                         std::optional<PGOOptions> /*profile*/, PassInstrumentationCallbacks* /*callbacks*/) {}

void PassBuilder::registerModuleAnalyses(ModuleAnalysisManager& /*manager*/) {}

void PassBuilder::registerFunctionAnalyses(FunctionAnalysisManager& /*manager*/) {}

void PassBuilder::crossRegisterProxies(LoopAnalysisManager& /*loops*/, FunctionAnalysisManager& /*functions*/,
                                       CGSCCAnalysisManager& /*components*/, ModuleAnalysisManager& /*modules*/,
                                       MachineFunctionAnalysisManager* /*machineFunctions*/) {}

}  // namespace llvm
