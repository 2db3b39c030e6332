#include "compiler/frontend/gluon/modules.h"

#include <algorithm>

#include "compiler/frontend/builtins/modules.h"
#include "compiler/frontend/gluon/builtins.h"
#include "compiler/frontend/python/imports.h"
#include "compiler/support/text.h"

namespace tk::frontend::gluon {
namespace {

using py::Value;
using Family = py::BuiltinTable (*)();

class Lacking final : public py::Object {
 public:
  explicit Lacking(std::string_view dottedName) : name_(dottedName) {}

  std::string typeName() const override { return name_.substr(name_.rfind('.') + 1); }
  std::string repr(py::Evaluator& /*ev*/) override { return name_; }
  Value attribute(py::Evaluator& ev, std::string_view name) override {
    if (name == "value" || name == "_expression") {
      return name == "value" ? Value(this) : ev.string(name_);
    }
    return name.starts_with("__") ? Value() : py::findModule(ev, concat(name_, '.', name));
  }
  /// Host code makes layouts long before a launch, and perhaps for another GPU.
  Value call(py::Evaluator& ev, const py::Arguments& /*arguments*/) override {
    if (ev.tracer != nullptr) {
      refuse(ev);
    }
    return this;
  }
  Value hasInstance(py::Evaluator& /*ev*/, Value value) override { return Value::boolean(value.identical(this)); }

  [[noreturn]] void refuse(py::Evaluator& ev) const {
    ev.fail(DiagnosticKind::Unsupported, concat("Tilekern lacks gluon", name_.substr(kPackage.size())));
  }

 private:
  std::string name_;
};

/// For annotations and `isinstance`.
class ValueClass final : public py::Object {
 public:
  explicit ValueClass(bool (*test)(Value)) : test_(test) {}

  std::string typeName() const override { return "class"; }
  Value hasInstance(py::Evaluator& /*ev*/, Value value) override { return Value::boolean(test_(value)); }

 private:
  bool (*test_)(Value);
};

struct ClassRow {
  std::string_view name;
  bool (*hasInstance)(Value);
};

constexpr ClassRow kClasses[] = {
    {"shared_memory_descriptor", isSharedMemory},
    {"tensor_memory_descriptor", isTensorMemory},
    {"tensor_descriptor", isTmaDescriptor},
    {"warpgroup_mma_accumulator", [](Value value) { return value.is(py::Kind::Tile); }},
};

struct ModuleRow {
  std::string_view paths;  ///< After kPackage. Each has a space on both sides.
  std::array<Family, 5> families;
  std::string_view names;  ///< Its submodules, classes and layouts, likewise.
  bool hasLanguage = false;
};

constexpr std::string_view kLayouts =
    " AutoLayout BlockedLayout CoalescedLayout DistributedLayout DistributedLinearLayout DotOperandLayout "
    "NVMMADistributedLayout NVMMASharedLayout PaddedSharedLayout SharedLayout SharedLinearLayout SliceLayout "
    "SwizzledSharedLayout AMDMFMALayout warps_per_cta shared_memory_descriptor nvidia amd extra _core _layouts ";

constexpr std::string_view kLackingInLanguage =
    " fpsan bank_conflicts fp4_to_fp inline_asm CachePolicy base_value base_type tuple_type "
    "shared_memory_descriptor_type _semantic ";

constexpr ModuleRow kModules[] = {
    {" .language .language._core .language._math .language._standard .language._layouts .layouts ",
     {tileBuiltins, sharedMemoryBuiltins, partitionBuiltins, mmaBuiltins},
     kLayouts,
     true},
    {" .language.nvidia ", {}, " ampere hopper blackwell "},
    {" .language.nvidia.ampere ", {mmaBuiltins}, " async_copy mbarrier "},
    {" .language.nvidia.hopper ",
     {mmaBuiltins, fenceBuiltins, wgmmaBuiltins},
     " async_copy cluster mbarrier tma warpgroup_mma_accumulator "},
    {" .language.nvidia.blackwell ",
     {mmaBuiltins, fenceBuiltins, tensorMemoryBuiltins, tcgen05Builtins, pairedBuiltins},
     " async_copy mbarrier tma tensor_memory_descriptor TensorMemoryLayout TensorMemoryScalesLayout "},
    {" .language.nvidia.ampere.async_copy .language.nvidia.hopper.async_copy .language.nvidia.blackwell.async_copy ",
     {asyncCopyBuiltins},
     " "},
    {" .language.nvidia.ampere.mbarrier .language.nvidia.hopper.mbarrier .language.nvidia.blackwell.mbarrier ",
     {mbarrierBuiltins},
     " MBarrierLayout "},
    {" .language.nvidia.hopper.cluster ", {clusterBuiltins}, " "},
    {" .language.nvidia.hopper.tma ", {tmaBuiltins}, " tensor_descriptor "},
    {" .language.nvidia.blackwell.tma ", {tmaBuiltins, tmaRowBuiltins}, " tensor_descriptor "},
    {" .language.amd .language.amd._layouts ", {}, " cdna3 cdna4 AMDMFMALayout "},
    {" .language.amd.cdna3 ", {bufferBuiltins, mfmaBuiltins}, " "},
    {" .language.amd.cdna4 ", {bufferBuiltins, mfmaBuiltins, scaledMfmaBuiltins}, " async_copy get_mfma_scale_layout "},
    {" .language.amd.cdna4.async_copy ", {loadToSharedBuiltins}, " "},
    {" .nvidia ", {}, " hopper blackwell "},
    {" .nvidia.hopper .nvidia.blackwell ", {}, " "},  // Their TensorDescriptor is the host's.
};

bool lists(std::string_view names, std::string_view name) {
  return names.find(concat(' ', name, ' ')) != std::string_view::npos;
}

class GluonModule final : public py::Module {
 public:
  GluonModule(std::string_view dottedName, const ModuleRow& row) : Module(std::string(dottedName)), row_(row) {}

  Value find(py::Evaluator& ev, std::string_view attributeName) override {
    for (const Family family : row_.families) {
      if (const py::Builtin* row = family != nullptr ? findBuiltin(family(), attributeName) : nullptr) {
        return ev.builtin(*row);
      }
    }
    if (!lists(row_.names, attributeName)) {
      return row_.hasLanguage ? findLanguageName(ev, attributeName) : Value();
    }
    const auto* const type = std::ranges::find(kClasses, attributeName, &ClassRow::name);
    return type != std::end(kClasses) ? ev.make<ValueClass>(type->hasInstance)
                                      : layoutsModule(ev).find(ev, attributeName);
  }

  /// Without those of triton.language.
  std::vector<std::string> attributeNames() override {
    std::vector<std::string> names;
    for (const Family family : row_.families) {
      appendNames(family != nullptr ? family() : py::BuiltinTable(), names);
    }
    for (size_t at = 1, end = 0; (end = row_.names.find(' ', at)) != std::string_view::npos; at = end + 1) {
      names.emplace_back(row_.names.substr(at, end - at));
    }
    return names;
  }

  Diagnostic explainMissing(py::Evaluator& ev, std::string_view attributeName) override {
    std::vector<std::string> names = py::findModule(ev, "triton.language").object()->attributeNames();
    std::ranges::copy(attributeNames(), std::back_inserter(names));
    return ev.diagnose(DiagnosticKind::Name, concat(name, " has no '", attributeName, "'"),
                       py::suggest(attributeName, names));
  }

 private:
  const ModuleRow& row_;
};

}  // namespace

Value makeModule(py::Evaluator& ev, std::string_view name) {
  constexpr std::string_view kLanguage = ".language.";
  const std::string_view path = name.substr(kPackage.size());
  for (const ModuleRow& row : kModules) {
    if (lists(row.paths, path)) {
      return ev.make<GluonModule>(name, row);
    }
  }
  const std::string_view inLanguage = path.starts_with(kLanguage) ? path.substr(kLanguage.size()) : "";
  if (inLanguage.starts_with("extra")) {
    return py::findModule(ev, concat("triton", path));
  }
  const bool isMisspelt =
      !inLanguage.empty() && inLanguage.find('.') == std::string_view::npos && !lists(kLackingInLanguage, inLanguage);
  return isMisspelt ? Value() : ev.make<Lacking>(name);
}

void refuseIfLacking(py::Evaluator& ev, Value value) {
  if (const auto* lacking = value.as<Lacking>()) {
    lacking->refuse(ev);
  }
}

}  // namespace tk::frontend::gluon
