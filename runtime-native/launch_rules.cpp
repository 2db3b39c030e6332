#include "runtime-native/launch_rules.h"

#include <algorithm>

#include "compiler/frontend/frontend.h"
#include "compiler/support/text.h"

namespace tk {

std::vector<ParameterRule> parameterRules(const std::vector<tile::Parameter>& parameters,
                                          const Specialization& specialization) {
  using Kind = repro::Argument::Kind;
  std::vector<ParameterRule> rules;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const repro::Argument& value = specialization.parameters.at(i);
    bool isPointer = value.kind == Kind::Tensor;
    DType element = isPointer ? value.view.dtype : value.dtype;
    if (value.kind == Kind::Unknown) {
      const frontend::Argument typed = frontend::parseSignature(value.text).at(0);
      isPointer = typed.kind == frontend::Argument::Kind::Pointer;
      element = typed.type;
    }
    const bool equalsOne = !isPointer && isInteger(element) && value.text.ends_with(":1");
    const int32_t divisibility = equalsOne ? 1 : parameters[i].divisibility;
    const std::string fact = equalsOne || divisibility > 1 ? concat(':', divisibility) : "";
    rules.push_back({parameters[i].name, isPointer ? DType::Ptr : element,
                     concat(isPointer ? "*" : "", name(element), fact), divisibility, equalsOne});
  }
  return rules;
}

int32_t dynamicSharedBytes(const LaunchRecord& record, const std::optional<KernelResources>& resources) {
  const int32_t reserved = resources && resources->amd ? resources->amd->staticLdsBytes : 0;
  return std::max(record.sharedBytes - reserved, 0);
}

}  // namespace tk
