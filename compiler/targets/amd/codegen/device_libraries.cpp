// ROCm's device libraries, embedded from the installed package when the module is built.
#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>
#include <llvm/TargetParser/TargetParser.h>

#include <array>

#include "compiler/targets/amd/codegen/steps.h"

namespace tk::codegen {
namespace {

// NOLINTBEGIN(modernize-avoid-c-arrays): the files set the sizes.
alignas(4) constexpr unsigned char kMathBitcode[] = {
#embed "ocml.bc"
};
alignas(4) constexpr unsigned char kKernelBitcode[] = {
#embed "ockl.bc"
};
// NOLINTEND(modernize-avoid-c-arrays)

struct Library {
  llvm::StringRef prefix;
  llvm::ArrayRef<uint8_t> bitcode;
};

// The first calls the second.
constexpr std::array<Library, 2> kLibraries = {{{"__ocml_", kMathBitcode}, {"__ockl_", kKernelBitcode}}};

bool isMissing(const llvm::Function& function) {
  return function.isDeclaration() && !function.isIntrinsic() && !function.use_empty();
}

llvm::Error link(llvm::Module& module, const Library& library) {
  const llvm::MemoryBufferRef buffer(llvm::toStringRef(library.bitcode), library.prefix);
  llvm::Expected<std::unique_ptr<llvm::Module>> source = llvm::getLazyBitcodeModule(buffer, module.getContext());
  if (!source) {
    return source.takeError();
  }
  if (llvm::Error error = (*source)->materializeMetadata()) {
    return error;
  }
  // Its language version and its compiler's name would be reported as the kernel's.
  while (!(*source)->named_metadata_empty()) {
    (*source)->eraseNamedMetadata(&*(*source)->named_metadata_begin());
  }
  if (llvm::Linker::linkModules(module, std::move(*source), llvm::Linker::LinkOnlyNeeded)) {
    return llvm::createStringError("cannot link the functions " + library.prefix + "*");
  }
  return llvm::Error::success();
}

/// The libraries read their options from constants. These keep denormals, infinities and exact square roots.
void defineOptions(llvm::Module& module, llvm::StringRef chip) {
  const llvm::AMDGPU::IsaVersion isa = llvm::AMDGPU::getIsaVersion(chip);
  const bool wave64 = isa.Major < 10;
  const std::initializer_list<std::pair<const char*, unsigned>> options = {
      {"__oclc_ABI_version", 500},
      {"__oclc_ISA_version", isa.Major * 1000 + isa.Minor * 100 + isa.Stepping},
      {"__oclc_correctly_rounded_sqrt32", 1},
      {"__oclc_daz_opt", 0},
      {"__oclc_finite_only_opt", 0},
      {"__oclc_unsafe_math_opt", 0},
      {"__oclc_wavefrontsize64", wave64 ? 1 : 0},
      {"__oclc_wavefrontsize_log2", wave64 ? 6 : 5},
  };
  for (const auto& [name, value] : options) {
    if (llvm::GlobalVariable* option = module.getNamedGlobal(name)) {
      option->setInitializer(llvm::ConstantInt::get(option->getValueType(), value));
      option->setConstant(true);
    }
  }
}

void internalise(llvm::Module& module) {
  for (llvm::GlobalObject& object : module.global_objects()) {
    auto* function = llvm::dyn_cast<llvm::Function>(&object);
    if (object.isDeclaration() ||
        (function != nullptr && function->getCallingConv() == llvm::CallingConv::AMDGPU_KERNEL)) {
      continue;
    }
    object.setLinkage(llvm::GlobalValue::InternalLinkage);
    if (function != nullptr) {
      function->removeFnAttr(llvm::Attribute::OptimizeNone);
      function->removeFnAttr(llvm::Attribute::NoInline);
      function->addFnAttr(llvm::Attribute::AlwaysInline);
    }
  }
}

}  // namespace

llvm::Error linkDeviceLibraries(llvm::Module& module, llvm::StringRef chip) {
  for (const Library& library : kLibraries) {
    const auto isWanted = [&](const llvm::Function& function) {
      return isMissing(function) && function.getName().starts_with(library.prefix);
    };
    if (llvm::any_of(module, isWanted)) {
      if (llvm::Error error = link(module, library)) {
        return error;
      }
    }
  }
  if (const auto missing = llvm::find_if(module, isMissing); missing != module.end()) {
    return llvm::createStringError("ROCm's device libraries have no function '" + missing->getName() + "'");
  }
  defineOptions(module, chip);
  internalise(module);
  return llvm::Error::success();
}

}  // namespace tk::codegen
