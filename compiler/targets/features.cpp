#include "compiler/targets/features.h"

#include <algorithm>

#include "compiler/support/diagnostic.h"
#include "compiler/support/text.h"

namespace tk {
namespace {

constexpr FeatureInfo kFeatures[] = {
    {Feature::Core, "core", "arithmetic, memory, shuffles and barriers", ""},
    {Feature::Matrix, "matrix", "matrix instructions", "dots use FMA"},
    {Feature::WideMatrix, "wide", "CDNA 4's matrix instructions", "dots use those of CDNA 3", setOf(Feature::Matrix)},
    {Feature::Wgmma, "wgmma", "wgmma instructions", "dots use mma.sync", setOf(Feature::Matrix)},
    {Feature::TensorMemory, "tcgen05", "tcgen05 instructions", "dots use mma.sync", setOf(Feature::Matrix)},
    {Feature::Float8Matrix, "float8", "float8 matrix instructions", "their dots are done in float16",
     setOf(Feature::Matrix)},
    {Feature::ScaledMatrix, "scaled", "block-scaled matrix instructions", "operands are scaled in bfloat16",
     setOf(Feature::Matrix)},
    {Feature::Producer, "producer", "producer warps", "the warps that compute also load", setOf(Feature::Matrix)},
    {Feature::Tma, "tma", "TMA copies", "tiles are copied by cp.async", setOf(Feature::Producer)},
    {Feature::MmaWarp, "mma_warp", "MMA warps", "the warps of the epilogue start tcgen05 themselves",
     setOf(Feature::TensorMemory, Feature::Producer)},
    {Feature::Cluster, "cluster", "clusters", "thread blocks do not share out sums"},
    {Feature::DirectLds, "lds", "direct loads to LDS and its transposing reads", "tiles pass through registers"},
    {Feature::GluonForms, "gluon", "the forms of tcgen05 and TMA that only Gluon uses",
     "a Gluon kernel with tensor memory, gathers or scatters is an error",
     setOf(Feature::TensorMemory, Feature::ScaledMatrix, Feature::Tma, Feature::Cluster), false},
};

}  // namespace

std::span<const FeatureInfo> allFeatures() { return kFeatures; }

FeatureSet featuresOf(const Target& target) {
  FeatureSet features = setOf(Feature::Core);
  for (const MatrixInstruction& instruction : target.matrixInstructions) {
    features |= setOf(Feature::Matrix) | instruction.features;
  }
  features |= target.wgmma.warps > 0 ? setOf(Feature::Wgmma) : 0;
  features |= target.tensorMemory.columns > 0 ? setOf(Feature::TensorMemory) : 0;
  features |= target.tensorMemory.takesScales ? setOf(Feature::ScaledMatrix) : 0;
  features |= target.producer.warps > 0 ? setOf(Feature::Producer) : 0;
  features |=
      target.tensorMemory.columns > 0 && target.producer.warps > 0 ? setOf(Feature::MmaWarp) & ~target.withheld : 0;
  features |= target.mostClusterBlocks > 1 ? setOf(Feature::Cluster) : 0;
  features |= target.hasWarpCopy() ? setOf(Feature::DirectLds) : 0;
  features |= target.tma.gathers ? setOf(Feature::GluonForms) : 0;
  return features | (target.tma.exists ? setOf(Feature::Tma) : 0);
}

Target without(Target target, FeatureSet features) {
  for (const FeatureInfo& info : kFeatures) {
    features |= (info.needs & features) != 0 ? setOf(info.feature) : 0;
  }
  target.withheld |= features & featuresOf(target) & ~setOf(Feature::Core);
  const auto goes = [&](Feature feature) { return (features & setOf(feature)) != 0; };
  std::erase_if(target.matrixInstructions, [&](const MatrixInstruction& instruction) {
    return goes(Feature::Matrix) || (instruction.features & features) != 0;
  });
  target.wgmma = goes(Feature::Wgmma) ? WgmmaSupport() : target.wgmma;
  target.tensorMemory = goes(Feature::TensorMemory) ? TensorMemorySupport() : target.tensorMemory;
  target.tensorMemory.takesScales = target.tensorMemory.takesScales && !goes(Feature::ScaledMatrix);
  target.producer = goes(Feature::Producer) ? ProducerSupport() : target.producer;
  target.tma = goes(Feature::Tma) ? TmaSupport() : target.tma;
  target.mostClusterBlocks = goes(Feature::Cluster) ? 1 : target.mostClusterBlocks;
  target.mostWarpCopies = goes(Feature::DirectLds) ? 0 : target.mostWarpCopies;
  target.hasTransposingLoad = target.hasTransposingLoad && !goes(Feature::DirectLds);
  if (goes(Feature::GluonForms)) {
    target.tensorMemory.generalDescriptor = nullptr;
    target.tma.gathers = target.tma.scatters = target.tma.padsFp4 = false;
  }
  return target;
}

std::string featureNames(FeatureSet features) {
  std::vector<std::string> names;
  for (const FeatureInfo& info : kFeatures) {
    if ((features & setOf(info.feature)) != 0) {
      names.emplace_back(info.name);
    }
  }
  return join(names, ",");
}

FeatureSet parseFeatures(std::string_view names) {
  FeatureSet features = 0;
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find(','));
    const auto found = std::ranges::find(allFeatures(), name, &FeatureInfo::name);
    if (found == allFeatures().end() || found->fallback.empty()) {
      fail(DiagnosticKind::Input, {}, concat("'", name, "' is no feature that a target can do without"),
           "those are " + featureNames(~setOf(Feature::Core)));
    }
    features |= setOf(found->feature);
    names.remove_prefix(std::min(names.size(), name.size() + 1));
  }
  return features;
}

}  // namespace tk
