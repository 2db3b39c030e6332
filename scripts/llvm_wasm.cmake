# Included into LLVM's own project when it is built for WebAssembly. Precompiled headers halve that build's time.

function(tk_precompile)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "LIBRARIES;HEADERS")
  list(TRANSFORM arg_HEADERS REPLACE "(.+)" "$<$<COMPILE_LANGUAGE:CXX>:<\\1$<ANGLE-R>>")
  foreach(library ${arg_LIBRARIES})
    target_precompile_headers(LLVM${library} PRIVATE ${arg_HEADERS})
  endforeach()
endfunction()

function(tk_precompile_llvm)
  set(support
      llvm/ADT/APFloat.h llvm/ADT/DenseMap.h llvm/ADT/SmallString.h llvm/ADT/STLExtras.h llvm/ADT/StringExtras.h
      llvm/ADT/StringMap.h llvm/ADT/Twine.h llvm/Support/CommandLine.h llvm/Support/Error.h llvm/Support/Format.h
      llvm/Support/raw_ostream.h)
  set(ir
      ${support} llvm/ADT/SetVector.h llvm/IR/Constants.h llvm/IR/DebugInfoMetadata.h llvm/IR/Dominators.h
      llvm/IR/Instructions.h llvm/IR/IntrinsicInst.h llvm/IR/IRBuilder.h llvm/IR/Module.h llvm/IR/PassManager.h
      llvm/Pass.h)
  set(analysis
      ${ir} llvm/Analysis/AliasAnalysis.h llvm/Analysis/LoopInfo.h llvm/Analysis/TargetLibraryInfo.h
      llvm/Analysis/TargetTransformInfo.h llvm/Analysis/ValueTracking.h)
  set(machine
      ${analysis} llvm/CodeGen/MachineFrameInfo.h llvm/CodeGen/MachineFunctionPass.h llvm/CodeGen/MachineInstrBuilder.h
      llvm/CodeGen/MachineRegisterInfo.h llvm/CodeGen/TargetInstrInfo.h llvm/CodeGen/TargetLowering.h
      llvm/Target/TargetMachine.h)
  # In a library that has C files too, LLVM sets these for each file, and the precompiled header would miss them.
  target_compile_options(LLVMSupport PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti>")
  tk_precompile(LIBRARIES Support MC Object DebugInfoCodeView DebugInfoDWARF HEADERS ${support})
  tk_precompile(LIBRARIES Core HEADERS ${ir})
  tk_precompile(LIBRARIES Analysis InstCombine ipo ScalarOpts TransformUtils HEADERS ${analysis})
  tk_precompile(LIBRARIES AsmPrinter CodeGen GlobalISel SelectionDAG HEADERS ${machine})
  tk_precompile(LIBRARIES AMDGPUCodeGen HEADERS ${machine} GCNSubtarget.h SIMachineFunctionInfo.h)
endfunction()

cmake_language(DEFER CALL tk_precompile_llvm)
