#include "runtime-native/selftest/scripts.h"

#include <algorithm>
#include <array>

#include "compiler/support/diagnostic.h"
#include "compiler/support/text.h"

namespace tk::selftest {
namespace {

using EmbeddedFile = Script;

// Defines kFiles. Written by scripts/embed_files.py.
#include "generated/selftest_scripts.inc"

std::string_view stemFor(Feature feature) {
  switch (feature) {
    case Feature::Core:
      return "core";
    case Feature::Matrix:
    case Feature::WideMatrix:
    case Feature::Wgmma:
      return "products";
    case Feature::Float8Matrix:
      return "float8";
    case Feature::TensorMemory:
      return "tensor_memory";
    case Feature::ScaledMatrix:
      return "scaled";
    case Feature::Producer:
    case Feature::Tma:
      return "pipelines";
    case Feature::MmaWarp:
      return "mma_warp";
    case Feature::Cluster:
      return "clusters";
    case Feature::DirectLds:
      return "lds";
    case Feature::GluonForms:
      return "gluon_forms";
  }
  internalError("a feature has no script");
}

}  // namespace

std::span<const Script> allScripts() { return kFiles; }

const Script& findScript(std::string_view path) {
  const auto found = std::ranges::find(allScripts(), path, &Script::path);
  if (found == allScripts().end()) {
    fail(DiagnosticKind::Input, {}, concat("the self-test has no script ", path));
  }
  return *found;
}

const Script& scriptFor(Feature feature) {
  return findScript(concat("runtime-native/selftest/kernels/", stemFor(feature), ".py"));
}

}  // namespace tk::selftest
