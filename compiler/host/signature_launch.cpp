#include "compiler/host/signature_launch.h"

#include <algorithm>
#include <utility>

#include "compiler/ir/tile_print.h"
#include "compiler/support/text.h"

namespace tk::host {
namespace {

using repro::Argument;
using Typed = frontend::Argument;

const frontend::KernelInfo& onlyKernel(SourceSet& files, const std::string& name) {
  if (!name.empty()) {
    return findKernel(files, {files.files()[0].name, name});
  }
  const std::vector<frontend::KernelInfo>& all = files.kernelsOf(files.script());
  std::vector<std::string> names;
  for (const frontend::KernelInfo& kernel : all) {
    if ((!kernel.isHelper || all.size() == 1) && std::find(names.begin(), names.end(), kernel.name) == names.end()) {
      names.push_back(kernel.name);
    }
  }
  if (names.size() != 1) {
    fail(DiagnosticKind::Input, {},
         names.empty() ? "there is no @triton.jit kernel" : "--sig needs --kernel to say which kernel it describes",
         names.empty() ? "" : concat("the kernels are ", join(names, ", ")));
  }
  return onlyKernel(files, names[0]);
}

Argument argumentOf(Follower& follower, const std::string& name, const Typed& typed) {
  if (typed.kind == Typed::Kind::Descriptor) {
    Argument descriptor = Argument::ofText(
        Argument::Kind::Unknown,
        concat("tensordesc<", tk::name(typed.type), tile::print(typed.blockShape),
               typed.swizzle ? concat(" swizzle=", *typed.swizzle) : "", typed.isFp4Padded ? " fp4_padded" : "",
               typed.cgaLayout.empty() ? "" : " cga=" + tile::print(typed.cgaLayout), '>'));
    descriptor.name = name;
    return descriptor;
  }
  Argument argument = Argument::of(Argument::Kind::Tuple);
  if (typed.kind == Typed::Kind::Constant) {
    argument.kind = Argument::Kind::Constexpr;
    argument.items = {follower.constant(name, typed.expression)};
  } else if (typed.kind != Typed::Kind::Tuple) {
    argument.kind = Argument::Kind::Unknown;
    argument.text =
        concat(typed.kind == Typed::Kind::Pointer ? "*" : "", typed.isConst ? "k" : "", tk::name(typed.type),
               typed.divisibleBy16 ? ":16"
               : typed.equalsOne   ? ":1"
                                   : "");
  }
  for (const Typed& item : typed.items) {
    argument.items.push_back(argumentOf(follower, "", item));
  }
  argument.name = name;
  return argument;
}

}  // namespace

Script launchFromSignature(SourceSet& files, Follower& follower, const Overrides& overrides,
                           const std::string& signature) {
  const frontend::KernelInfo& kernel = onlyKernel(files, overrides.kernel);
  repro::Launch launch;
  launch.kernel = {files.files()[0].name, kernel.name};
  launch.obstacle = "--sig gives only the types of the arguments; give host code with --call to run the kernel";
  FoundLaunch found = {kernel.name, kernel.loc, overrides.launch.value_or(0) == 0,
                       {},          0,          Diagnostic{DiagnosticKind::Input, {}, launch.obstacle}};

  std::vector<Argument> values;
  for (const auto& [name, expression] : overrides.values) {
    values.push_back(follower.constant(name, expression));
  }
  const size_t defined = values.size();
  const std::vector<TunedConfig> configs = follower.configsOf(kernel);
  for (const TunedConfig& config : configs) {
    found.configs.push_back(config.description);
  }
  if (!configs.empty()) {
    const size_t index = std::min(static_cast<size_t>(overrides.config.value_or(0)), configs.size() - 1);
    launch.config = concat(index, " of ", configs.size(), ": ", configs[index].description);
    std::copy_if(configs[index].values.begin(), configs[index].values.end(), std::back_inserter(values),
                 [&](const Argument& value) { return findArgument(values, value.name) == nullptr; });
  }

  std::vector<frontend::NamedArgument> defines;
  const std::vector<std::string> options = launchOptionNames();
  for (size_t i = 0; i < values.size(); ++i) {
    const std::string& name = values[i].name;
    const bool isOption = std::find(options.begin(), options.end(), name) != options.end();
    const bool isParameter =
        std::any_of(kernel.parameters.begin(), kernel.parameters.end(), [&](const auto& p) { return p.name == name; });
    if (isOption) {
      launch.options.push_back(values[i]);
    }
    if (isParameter || (i < defined && !isOption)) {
      defines.push_back({name, Typed::constant(expressionOf(values[i]))});
    }
  }
  for (const frontend::NamedArgument& bound :
       frontend::bindSignature(kernel, frontend::parseSignature(signature), defines)) {
    launch.arguments.push_back(argumentOf(follower, bound.name, bound.value));
  }
  Script script;
  script.repro.steps.emplace_back(std::move(launch));
  script.launches.push_back(std::move(found));
  return script;
}

}  // namespace tk::host
