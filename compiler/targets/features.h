// The families of instructions that a target can do without, each by taking an older path. The self-test withholds
// those that a GPU gets wrong.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "compiler/targets/target.h"

namespace tk {

/// Each comes after those that it builds on.
enum class Feature : uint8_t {
  Core,
  Matrix,
  WideMatrix,
  Wgmma,
  TensorMemory,
  Float8Matrix,
  ScaledMatrix,
  Producer,
  Tma,
  MmaWarp,
  Cluster,
  DirectLds,
  GluonForms
};

template <typename... Features>
constexpr FeatureSet setOf(Features... features) {
  return (... | (FeatureSet{1} << static_cast<int>(features)));
}
inline constexpr FeatureSet kAllFeatures = ~FeatureSet{0};

struct FeatureInfo {
  Feature feature;
  std::string_view name;      ///< As people spell it: "tma".
  std::string_view subject;   ///< "TMA copies"
  std::string_view fallback;  ///< What happens without it. Empty for Core, which nothing replaces.
  FeatureSet needs = 0;       ///< It goes when any of these does.
  bool hasOlderPath = true;   ///< Otherwise a kernel that needs it is an error.
};

std::span<const FeatureInfo> allFeatures();
FeatureSet featuresOf(const Target& target);
/// Core stays. The result's `withheld` also has the features that went with these.
Target without(Target target, FeatureSet features);

/// "wgmma,tma"
std::string featureNames(FeatureSet features);
/// The reverse. Throws an Input error that lists the names.
FeatureSet parseFeatures(std::string_view names);

}  // namespace tk
