#include "runtime-native/tkc/c_launcher.h"

#include <algorithm>
#include <map>

#include "compiler/ir/arithmetic.h"
#include "compiler/service/tuning.h"
#include "compiler/support/text.h"
#include "compiler/targets/nvidia/targets.h"
#include "runtime-native/tkc/c_text.h"

namespace tk {
namespace {

constexpr std::string_view kDeclarations = R"(/* $entry for $target, written by tkc. */
#ifndef TILEKERN_KERNEL_$name
#define TILEKERN_KERNEL_$name

#include <$header>
#include <stdint.h>

$macros#ifdef __cplusplus
extern "C" {
#endif

typedef struct $name$_handle {
  $Module module;
  $Function function;
  int multiprocessors;
} $name$_handle;

/* Loads the kernel on the current device. Load it once for each device that will run it. */
$linkage$Result $name$_load($name$_handle* kernel);
$linkage$Result $name$_unload($name$_handle* kernel);

/* Queues a launch. An empty grid does nothing. Gives $invalid for an argument that breaks
 * a promise: ":16" is a multiple of 16, and ":1" is 1.
$constants$demands */
$linkage$launch;

#ifdef __cplusplus
}
#endif
#endif
)";

constexpr std::string_view kDefinitions = R"(
#include <string.h>

$images$encoder
$Result $name$_load($name$_handle* kernel) {
  $Result result = $loadModule(&kernel->module, &$name$_$firstImage);
$fallback  if (result != $success) {
    return result;
  }
  result = $getFunction(&kernel->function, kernel->module, "$entry");
$raiseLimits$countRoom  if (result != $success) {
    (void)$unloadModule(kernel->module);
  }
  return result;
}

$Result $name$_unload($name$_handle* kernel) { return $unloadModule(kernel->module); }

$launch {
$checks  if (grid_x == 0 || grid_y == 0 || grid_z == 0) {
    return $success;
  }
$steps$mapStorage  void* parameters[] = {$addresses};
$maps$start
}
)";

constexpr std::string_view kFallback = R"(  if (result != $success) {
    result = $loadModule(&kernel->module, &$name$_ptx);
  }
)";

constexpr std::string_view kAllowShared = R"(  if (result == $success) {
    result = cuFuncSetAttribute(kernel->function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, $shared);
  }
)";

constexpr std::string_view kAllowCluster = R"(  if (result == $success) {
    result = cuFuncSetAttribute(kernel->function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
  }
)";

constexpr std::string_view kCountRoom = R"(  CUdevice device = 0;
  result = result == CUDA_SUCCESS ? cuCtxGetDevice(&device) : result;
  if (result == CUDA_SUCCESS) {
    result = cuDeviceGetAttribute(&kernel->multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
  }
)";

constexpr std::string_view kPlainStart =
    "  return $launchKernel(kernel->function, $grid, $threads, 1, 1, $shared, stream, parameters, 0);";
constexpr std::string_view kCooperativeHipStart =
    "  return hipModuleLaunchCooperativeKernel(kernel->function, $grid, $threads, 1, 1, $shared, stream, parameters);";
constexpr std::string_view kStartWithAttributes = R"(  CUlaunchAttribute attributes[2];
  memset(attributes, 0, sizeof(attributes));
$attributes  const CUlaunchConfig config = {$grid, $threads, 1, 1, $shared, stream, attributes, $attributeCount};
  return cuLaunchKernelEx(&config, kernel->function, parameters, 0);)";

constexpr std::string_view kEncoder = R"(
static CUresult $name$_encode(CUtensorMap* map, uint64_t base, cuuint32_t rank, const cuuint64_t* lengths,
    const cuuint64_t* strides, const cuuint32_t* box, int type, int swizzle, int fill) {
  const cuuint32_t every[] = {1, 1, 1, 1, 1};
  if (base == 0) {
    return CUDA_SUCCESS;
  }
  const CUresult result = cuTensorMapEncodeTiled(map, (CUtensorMapDataType)type, rank, (void*)(uintptr_t)base, lengths,
      strides, box, every, CU_TENSOR_MAP_INTERLEAVE_NONE, (CUtensorMapSwizzle)swizzle,
      CU_TENSOR_MAP_L2_PROMOTION_L2_128B, (CUtensorMapFloatOOBfill)fill);
$smallAllocation  return result;
}
)";

// Before C11, cuda.h does not align the type as the driver demands.
constexpr std::string_view kMapStorage = R"(  unsigned char storage[($mapCount + 1) * sizeof(CUtensorMap)] = {0};
  CUtensorMap* maps = (CUtensorMap*)(void*)(storage + (0 - (uintptr_t)storage) % sizeof(CUtensorMap));
  CUresult result;
)";

std::string stepText(const LaunchPlan::Step& step, const std::vector<std::string>& values) {
  using Code = LaunchPlan::Step::Code;
  static const std::map<Code, std::string_view> kOperators = {
      {Code::Add, " + "}, {Code::Multiply, " * "}, {Code::Divide, " / "}, {Code::And, " & "}, {Code::Less, " < "}};
  const auto operand = [&](size_t i) { return "(uint64_t)" + values[step.operands[i]]; };
  switch (step.code) {
    case Code::Constant:
      return concat("UINT64_C(", step.constant, ')');
    case Code::SignExtend:
      return concat("(uint64_t)(int", step.constant, "_t)", values[step.operands[0]]);
    case Code::Select:
      return concat(operand(0), " != 0 ? ", operand(1), " : ", operand(2));
    default:
      return concat(operand(0), kOperators.at(step.code), operand(1));
  }
}

/// `values` names the plan's values.
void addTensorMaps(const LaunchPlan& plan, const Target& target, const std::vector<std::string>& values, Words& words) {
  words["smallAllocation"] = target.tma.readsAhead
                                 ? concat("  map->opaque[", nvidia::kLargeAllocationBit / 64, "] &= ~(UINT64_C(1) << ",
                                          nvidia::kLargeAllocationBit % 64, "); /* The allocation may be small. */\n")
                                 : "";
  words["mapCount"] = concat(plan.tensorMaps.size());
  words["encoder"] = plan.tensorMaps.empty() ? "" : fill(kEncoder, words);
  words["mapStorage"] = plan.tensorMaps.empty() ? "" : fill(kMapStorage, words);
  std::string& text = words["maps"];
  for (size_t i = 0; i < plan.tensorMaps.size(); ++i) {
    const auto& [address, lengths, strides, format] = plan.tensorMaps[i];
    const auto declare = [&](std::string_view name, const std::vector<LaunchPlan::Value>& items) {
      append(text, "    const cuuint64_t ", name, "[] = {");
      std::ranges::for_each(items, [&](LaunchPlan::Value item) { append(text, "(uint64_t)", values[item], ", "); });
      text += "0};\n";
    };
    text += "  {\n";
    declare("tk_lengths", lengths);
    declare("tk_strides", strides);
    text += "    const cuuint32_t tk_box[] = {";
    std::ranges::for_each(std::span(format.box).first(format.rank),
                          [&](uint32_t length) { append(text, length, ", "); });
    append(text, "0};\n    result = ", words["name"], "_encode(&maps[", i, "], ", values[address], ", ", format.rank,
           ", tk_lengths, tk_strides, tk_box, ", format.driverType(), ", ", format.driverSwizzle(), ", ",
           format.padsWithNan ? 1 : 0, ");\n  }\n  if (result != CUDA_SUCCESS) {\n    return result;\n  }\n");
    append(words["addresses"], ", &maps[", i, ']');
  }
}

void addStart(LaunchAttributes wanted, const Target& target, Words& words) {
  if (needsCodeGenerator(target)) {
    words["start"] = fill(wanted.cooperative ? kCooperativeHipStart : kPlainStart, words);
    return;
  }
  int count = 0;
  const auto add = [&](std::string_view id, std::string_view member) {
    append(words["attributes"], "  attributes[", count, "].id = CU_LAUNCH_ATTRIBUTE_", id, ";\n  attributes[", count,
           "].value.", member, " = 1;\n");
    words["attributeCount"] = concat(++count);
  };
  if (wanted.cooperative) {
    add("COOPERATIVE", "cooperative");
  }
  if (wanted.dependent && nvidia::hasDependentLaunch(target)) {
    add("PROGRAMMATIC_STREAM_SERIALIZATION", "programmaticStreamSerializationAllowed");
  }
  words["start"] = fill(count > 0 ? kStartWithAttributes : kPlainStart, words);
}

/// `values` are at first the names of the kernel's own parameters.
void addPlan(const LaunchPlan& plan, const Target& target, std::vector<std::string> values, Words& words) {
  const std::string room =
      plan.persistentPrograms > 0 ? concat("(kernel->multiprocessors * ", plan.persistentPrograms, ')') : "0";
  values.insert(values.end(), {"grid_x", "grid_y", "grid_z", room});
  words["countRoom"] = plan.persistentPrograms > 0 ? kCountRoom : "";
  std::string& steps = words["steps"];
  for (const LaunchPlan::Step& step : plan.steps) {
    const std::string text = stepText(step, values);
    append(steps, "  uint64_t ", values.emplace_back(concat("value", values.size())), " = ", text, ";\n");
  }
  std::vector<std::string> addresses;
  for (const LaunchPlan::Value parameter : plan.parameters) {
    addresses.push_back('&' + values[parameter]);
  }
  words["addresses"] = addresses.empty() ? "0" : join(addresses, ", ");
  words["grid"] = concat("(unsigned)", values[plan.grid[0]], ", (unsigned)", values[plan.grid[1]], ", (unsigned)",
                         values[plan.grid[2]]);
  addTensorMaps(plan, target, values, words);
  addStart(plan.attributes, target, words);
}

/// What the code needs of a launch besides the signature's promises: as text, and as C that is true when it is broken.
void addDemands(const CompiledLaunch& compiled, const std::vector<std::string>& names, Words& words,
                std::vector<std::string>& broken) {
  std::string& demands = words["demands"];
  for (const auto& [first, second] : compiled.keptApart) {
    append(demands, " * The memory of ", names[first], " must not overlap that of ", names[second], ".\n");
    broken.push_back(concat('(', names[first], " == ", names[second], " && ", names[first], " != 0)"));
  }
  const LaunchFacts& facts = compiled.specialization.options.facts;
  const auto fix = [&](const std::string& name, auto value) {
    append(demands, " * ", name, " must be ", value, ".\n");
    broken.push_back(concat("(uint64_t)", name, " != UINT64_C(", static_cast<uint64_t>(value), ')'));
  };
  for (const int32_t axis : compiled.record->conditions.inputs(RangeStep::Code::Programs)) {
    fix(concat("grid_", "xyz"[axis]), facts.grid.at(axis));
  }
  const std::vector<int32_t> inputs = compiled.record->conditions.inputs(RangeStep::Code::Parameter);
  const auto typeOf = [&](int32_t parameter) { return compiled.record->parameters[parameter].type; };
  for (const int32_t parameter : inputs) {
    const int32_t twin = *std::ranges::find_if(inputs, [&](int32_t other) {
      return typeOf(other) == typeOf(parameter) && facts.arguments.at(other) == facts.arguments.at(parameter);
    });
    if (typeOf(parameter) != DType::Ptr) {
      fix(names[parameter], integerValue(facts.arguments.at(parameter), typeOf(parameter)));
    } else if (twin != parameter) {
      append(demands, " * ", names[parameter], " must be ", names[twin], ".\n");
      broken.push_back(concat(names[parameter], " != ", names[twin]));
    }
  }
}

void addParameters(const CompiledLaunch& compiled, Words& words) {
  std::string launch = fill("$Result $name$_launch(\n    const $name$_handle* kernel, $Stream stream, ", words) +
                       "unsigned grid_x, unsigned grid_y, unsigned grid_z";
  std::vector<std::string> names;
  std::vector<std::string> broken;
  for (const CParameter& parameter : cParameters(compiled, words)) {
    append(launch, ",\n    ", parameter.declaration());
    if (std::string test = parameter.breaksPromise(names.emplace_back(parameter.name)); !test.empty()) {
      broken.push_back(std::move(test));
    }
  }
  words["launch"] = launch + ')';
  addDemands(compiled, names, words, broken);
  addPlan(compiled.record->plan, *compiled.target, names, words);
  words["checks"] =
      broken.empty() ? ""
                     : concat("  if (", join(broken, " ||\n      "), ") {\n    return ", words["invalid"], ";\n  }\n");
}

/// What a caller needs to work out a grid, and to do what `@autotune` would.
void addForCallers(const CompiledLaunch& compiled, Words& words) {
  for (const auto& [name, value] : integerConstants(compiled)) {
    // A lower-case name could be that of one of the functions.
    if (asciiIdentifier(name) == name && std::ranges::none_of(name, [](char c) { return c >= 'a' && c <= 'z'; })) {
      append(words["macros"], "#define ", words["name"], '_', name, ' ', value, '\n');
    }
  }
  words["macros"] += words["macros"].empty() ? "" : "\n";
  const host::TuningRules tuning = tuningOf(compiled);
  for (const CParameter& parameter : cParameters(compiled, words)) {
    if (std::ranges::find(tuning.zeroed, parameter.rule.name) != tuning.zeroed.end()) {
      append(words["demands"], " * Set the memory of ", parameter.name, " to zero first: reset_to_zero names it.\n");
    }
  }
  words["demands"] += tuning.hasHooks ? " * The hooks of its autotuning are not called.\n" : "";
}

Words wordsFor(const CLauncher& launcher) {
  const CompiledLaunch& compiled = launcher.compiled;
  const LaunchRecord& record = *compiled.record;
  Words words = baseWords(compiled, launcher.name);
  words.insert({{"linkage", launcher.isPrivate ? "static " : ""},
                {"macros", ""},
                {"target", std::string(compiled.target->name)},
                {"threads", concat(record.threads)},
                {"shared", concat(dynamicSharedBytes(record, compiled.resources))},
                {"constants", ""}});
  for (const repro::Argument& argument : compiled.launch().arguments) {
    if (findArgument(compiled.specialization.parameters, argument.name) == nullptr) {
      append(words["constants"], " *   ", commentText(concat(argument.name, " = ", describe(argument))), '\n');
    }
  }
  addParameters(compiled, words);
  if (!launcher.isPrivate) {
    addForCallers(compiled, words);
  }
  return words;
}

/// Numbers rather than a string, whose length compilers limit. It ends with a zero, and is aligned for an ELF reader.
std::string imageOf(const std::string& name, std::string_view bytes) {
  constexpr size_t kPerLine = 32;
  std::string text = concat("static const union {\n  unsigned char bytes[", bytes.size() + 1,
                            "];\n  uint64_t align;\n} ", name, " = {{");
  for (size_t i = 0; i < bytes.size(); ++i) {
    append(text, i % kPerLine == 0 ? "\n" : "", static_cast<unsigned>(static_cast<uint8_t>(bytes[i])), ',');
  }
  return text + "0}};\n";
}

}  // namespace

std::string CLauncher::header() const { return fill(kDeclarations, wordsFor(*this)); }

std::string CLauncher::source(const Images& images) const {
  const auto& [binary, ptx, resources] = images;
  Words words = wordsFor(*this);
  words["images"] = concat(binary.empty() ? "" : imageOf(words["name"] + "_binary", binary),
                           ptx.empty() ? "" : imageOf(words["name"] + "_ptx", ptx));
  words["firstImage"] = binary.empty() ? "ptx" : "binary";
  words["fallback"] = binary.empty() || ptx.empty() ? "" : fill(kFallback, words);
  words["raiseLimits"] = !ptx.empty() && compiled.record->sharedBytes > 0 ? fill(kAllowShared, words) : "";
  words["raiseLimits"] += compiled.record->hasLargeCluster ? fill(kAllowCluster, words) : "";
  return fill(kDeclarations, words) + fill(kDefinitions, words);
}

}  // namespace tk
