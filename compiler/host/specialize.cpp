#include "compiler/host/specialize.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "compiler/execute/footprint.h"
#include "compiler/frontend/specialization.h"
#include "compiler/ir/arithmetic.h"
#include "compiler/ir/tile_print.h"
#include "compiler/support/text.h"

namespace tk::host {
namespace {

using Kind = repro::Argument::Kind;
using Typed = frontend::Argument;

bool isRunTimeOnly(const repro::Argument& argument) {
  return argument.kind == Kind::Tensor || argument.kind == Kind::Descriptor || argument.kind == Kind::Unknown ||
         std::any_of(argument.items.begin(), argument.items.end(), isRunTimeOnly);
}

frontend::IntegerArgument integerOf(const repro::Argument& argument) {
  return {argument.bits, argument.dtype == DType::U64};
}

void appendKey(std::string& key, const Typed& typed) {
  append(key, static_cast<int>(typed.kind), name(typed.type), typed.divisibleBy16, typed.equalsOne,
         typed.expression.size(), ":", typed.expression, join(typed.fields, ","), typed.padsWithNan, typed.roundsToTf32,
         typed.swizzle.value_or(-1), typed.isFp4Padded, tile::print(typed.cgaLayout), "(");
  for (const auto length : typed.blockShape) {
    append(key, length, "x");
  }
  for (const Typed& item : typed.items) {
    appendKey(key, item);
  }
  key += ')';
}

/// Types the argument of one parameter, and collects its run-time parts.
class ArgumentTyper {
 public:
  ArgumentTyper(const frontend::KernelParameter& parameter, std::vector<repro::Argument>& flattened)
      : parameter_(parameter),
        specializes_{parameter.specializeValue, parameter.specializeAlignment},
        flattened_(flattened) {}

  Typed type(const repro::Argument& argument) {
    if (parameter_.isConstexpr || argument.kind == Kind::Constexpr) {
      if (isRunTimeOnly(argument)) {
        refuse(DiagnosticKind::Type, concat("is a constexpr, so it cannot take ", describe(argument)));
      }
      return Typed::constant(expressionOf(argument));
    }
    switch (argument.kind) {
      case Kind::Bool:
        return scalar(argument, DType::I1);
      case Kind::Int:
        return scalar(argument, parameter_.annotatedType.value_or(integerOf(argument).type()));
      case Kind::Float:
        return scalar(argument, parameter_.annotatedType.value_or(DType::F32));
      case Kind::Scalar:
        return scalar(argument, argument.dtype);
      case Kind::Tensor:
        return pointer(argument);
      case Kind::Tuple:
        return tuple(argument);
      case Kind::Unknown:
        return unknown(argument);
      case Kind::Descriptor:
        return descriptor(argument);
      default:
        return Typed::constant(expressionOf(argument));
    }
  }

 private:
  [[noreturn]] void refuse(DiagnosticKind kind, std::string_view problem) const {
    fail(kind, parameter_.loc, concat("the parameter '", parameter_.name, "' ", problem));
  }

  void flatten(repro::Argument argument) {
    argument.name = parameter_.name;
    flattened_.push_back(std::move(argument));
  }

  Typed scalar(const repro::Argument& argument, DType type) {
    if (isFloat(argument.dtype) && !isFloat(type)) {
      refuse(DiagnosticKind::Type,
             concat("is declared as ", longName(type), ", so it cannot take ", describe(argument)));
    }
    if (argument.kind == Kind::Int && isInteger(type) && !integerOf(argument).as(type)) {
      refuse(DiagnosticKind::Value,
             concat("is declared as ", longName(type), ", so it cannot hold ", describe(argument)));
    }
    const Bits bits =
        type == argument.dtype ? argument.bits : evaluate(ScalarOp::Convert, type, argument.dtype, argument.bits);
    const auto [divisibleBy16, equalsOne] = frontend::scalarFacts(type, bits, specializes_);
    flatten(repro::Argument::of(Kind::Scalar, type, bits));
    // As in a signature, so that a launcher that takes other values knows to refuse them.
    flattened_.back().text = equalsOne ? ":1" : "";
    return {.kind = Typed::Kind::Scalar, .type = type, .divisibleBy16 = divisibleBy16, .equalsOne = equalsOne};
  }

  Typed pointer(const repro::Argument& argument) {
    flatten(argument);
    const repro::View& view = argument.view;
    const frontend::ValueFacts facts =
        frontend::alignmentFacts(view.window.offset * byteWidth(view.dtype), specializes_);
    return {.kind = argument.isAddress ? Typed::Kind::Scalar : Typed::Kind::Pointer,
            .type = argument.isAddress ? parameter_.annotatedType.value_or(DType::I64) : view.dtype,
            .divisibleBy16 = facts.divisibleBy16};
  }

  Typed tuple(const repro::Argument& argument) {
    Typed typed = {.kind = Typed::Kind::Tuple};
    for (const repro::Argument& item : argument.items) {
      typed.items.push_back(type(item));
      if (!item.name.empty()) {
        typed.fields.push_back(item.name);
        typed.expression = argument.text.empty() ? "Fields" : argument.text;
      }
    }
    return typed;
  }

  Typed descriptor(const repro::Argument& argument) {
    const repro::View& view = argument.view;
    const repro::Window& window = view.window;
    const auto isAligned = [&](int64_t elements) { return elements % 16 * byteWidth(view.dtype) % 16 == 0; };
    const auto isLength = [](int64_t length) { return length > 0 && length <= INT32_MAX; };
    if (window.shape.empty() || !std::ranges::all_of(window.shape, isLength) ||
        !std::ranges::all_of(argument.block, isLength)) {
      refuse(DiagnosticKind::Value, "takes a descriptor, whose lengths must be from 1 to 2^31 - 1");
    }
    if (window.strides.back() != 1 || !isAligned(window.offset) ||
        !std::all_of(window.strides.begin(), window.strides.end() - 1, isAligned)) {
      refuse(DiagnosticKind::Value,
             "takes a descriptor, whose last stride must be 1, and its base and other strides multiples of 16 bytes");
    }
    repro::Argument base = repro::Argument::of(Kind::Tensor);
    base.view = view;
    flatten(base);
    for (const int64_t length : window.shape) {
      flatten(repro::Argument::of(Kind::Scalar, DType::I32, static_cast<Bits>(length)));
    }
    for (const int64_t stride : window.strides) {
      flatten(repro::Argument::of(Kind::Scalar, DType::I64, static_cast<Bits>(stride)));
    }
    tile::Shape block;
    for (const int64_t length : argument.block) {
      block.push_back(static_cast<int32_t>(length));
    }
    Typed typed = Typed::descriptor(view.dtype, std::move(block), argument.text == "nan");
    typed.roundsToTf32 = argument.roundsToTf32;
    typed.swizzle = argument.swizzle;
    typed.isFp4Padded = argument.isFp4Padded;
    for (const int64_t step : argument.cgaLayout) {
      typed.cgaLayout.push_back(static_cast<int32_t>(std::clamp<int64_t>(step, -1, INT32_MAX)));
    }
    typed.divisibleBy16 = frontend::alignmentFacts(window.shape.back(), specializes_).divisibleBy16;
    return typed;
  }

  Typed unknown(const repro::Argument& argument) {
    const std::vector<Typed> types = frontend::parseSignature(argument.text);
    if (types.size() != 1 || types[0].kind == Typed::Kind::Constant || types[0].kind == Typed::Kind::Tuple) {
      refuse(DiagnosticKind::Input, concat("has the unknown argument '", argument.text, "', which is not one type"));
    }
    if (types[0].kind != Typed::Kind::Descriptor) {
      flatten(argument);
      return types[0];
    }
    flatten(repro::Argument::ofText(Kind::Unknown, concat('*', name(types[0].type), ":16")));
    for (size_t i = 0; i < 2 * types[0].blockShape.size(); ++i) {
      flatten(repro::Argument::ofText(Kind::Unknown, i < types[0].blockShape.size() ? "i32" : "i64"));
    }
    return types[0];
  }

  const frontend::KernelParameter& parameter_;
  frontend::Specializes specializes_;
  std::vector<repro::Argument>& flattened_;
};

void checkNames(const frontend::KernelInfo& kernel, const repro::Launch& launch) {
  std::vector<std::string> names;
  for (const frontend::KernelParameter& parameter : kernel.parameters) {
    names.push_back(parameter.name);
  }
  for (const repro::Argument& argument : launch.arguments) {
    if (std::find(names.begin(), names.end(), argument.name) == names.end()) {
      const std::string near = nearestName(argument.name, names);
      fail(DiagnosticKind::Input, kernel.loc, concat("'", kernel.name, "' has no parameter '", argument.name, "'"),
           near.empty() ? "" : concat("did you mean '", near, "'?"));
    }
  }
}

/// Which parameters stores and atomics may reach. Nothing if a pointer may come from somewhere else.
std::optional<std::vector<bool>> writtenParameters(const tile::Function& function) {
  using tile::Opcode;
  // Pointers that meet in an operation or a region are put in one group, which is cheap and errs on the safe side.
  std::vector<uint32_t> parent(function.values.size());
  for (uint32_t i = 0; i < parent.size(); ++i) {
    parent[i] = i;
  }
  const auto groupOf = [&](tile::ValueId id) {
    auto index = static_cast<uint32_t>(id);
    while (parent[index] != index) {
      index = parent[index] = parent[parent[index]];
    }
    return index;
  };
  const auto isPointer = [&](tile::ValueId id) { return function.type(id).element == DType::Ptr; };
  std::vector<tile::ValueId> stored;
  for (const tile::Op& op : function.ops) {
    std::vector<std::vector<tile::ValueId>> lists = {op.results};
    for (const tile::RegionId region : op.regions) {
      lists.push_back(function[region].arguments);
      lists.push_back(function[region].yields);
    }
    const bool takesPointer = std::any_of(op.operands.begin(), op.operands.end(), isPointer);
    const bool givesPointer = std::any_of(op.results.begin(), op.results.end(), isPointer);
    if ((givesPointer && op.regions.empty() && (!takesPointer || op.code == Opcode::Load)) ||
        (op.code == Opcode::InlineAsm && (takesPointer || !op.isPure))) {
      return std::nullopt;
    }
    if (op.code == Opcode::Store || op.code == Opcode::Atomic || op.code == Opcode::TmaStore ||
        op.code == Opcode::TmaAtomic) {
      stored.push_back(op.operands[0]);
    }
    // A loop's carried values line up from the end of each list; any other operation is one group.
    lists.push_back(op.operands);
    std::map<size_t, tile::ValueId> first;
    for (const std::vector<tile::ValueId>& list : lists) {
      for (size_t i = 0; i < list.size(); ++i) {
        if (isPointer(list[i])) {
          const tile::ValueId other = first.emplace(op.regions.empty() ? 0 : list.size() - i, list[i]).first->second;
          parent[groupOf(list[i])] = groupOf(other);
        }
      }
    }
  }
  std::vector<bool> written;
  for (const tile::ValueId parameter : function[function.body].arguments) {
    written.push_back(
        std::any_of(stored.begin(), stored.end(), [&](auto id) { return groupOf(id) == groupOf(parameter); }));
  }
  return written;
}

}  // namespace

const frontend::KernelInfo& findKernel(SourceSet& files, const repro::KernelRef& kernel) {
  const frontend::KernelInfo* found = nullptr;
  std::vector<std::string> names;
  for (const frontend::KernelInfo& info : files.kernelsOf(files.indexOf(kernel.file))) {
    names.push_back(info.name);
    found = info.name == kernel.name && (kernel.line == 0 || kernel.line == info.loc.line) ? &info : found;
  }
  if (found == nullptr) {
    const std::string near = nearestName(kernel.name, names);
    fail(DiagnosticKind::Input, {},
         concat(kernel.file, " has no @triton.jit function '", kernel.name, "'",
                kernel.line == 0 ? "" : concat(" on line ", kernel.line)),
         near.empty() || near == kernel.name ? "" : concat("did you mean '", near, "'?"));
  }
  return *found;
}

Specialized specialize(SourceSet& files, const repro::Launch& launch) {
  const frontend::KernelInfo& kernel = findKernel(files, launch.kernel);
  checkNames(kernel, launch);
  Specialized result;
  frontend::KernelRequest& request = result.request;
  request.file = kernel.loc.file;
  request.name = kernel.name;
  request.line = kernel.loc.line;
  request.numWarps = integerOption(launch, "num_warps", request.numWarps);
  request.numCtas = integerOption(launch, "num_ctas", request.numCtas);
  request.debug = integerOption(launch, "debug", 0) != 0;
  request.checksOverflow = integerOption(launch, "sanitize_overflow", 1) != 0;
  if (const repro::Argument* precision = findArgument(launch.options, "default_dot_input_precision")) {
    request.dotPrecision = precision->text;
  }
  request.triton = files.triton;
  request.loadFile = files.loader();
  for (const frontend::KernelParameter& parameter : kernel.parameters) {
    if (const repro::Argument* argument = findArgument(launch.arguments, parameter.name)) {
      request.arguments.push_back({parameter.name, ArgumentTyper(parameter, result.parameters).type(*argument)});
    } else if (parameter.defaultText.empty()) {
      fail(DiagnosticKind::Input, parameter.loc,
           concat("the launch of '", kernel.name, "' has no argument '", parameter.name, "'"));
    }
  }
  for (const repro::Argument& capture : launch.kernel.captures) {
    request.captures.push_back({capture.name, Typed::constant(expressionOf(capture))});
  }
  result.key = concat(request.file, ":", request.line, ":", request.numWarps, ":", request.numCtas, ":", request.debug,
                      request.checksOverflow, request.dotPrecision);
  for (const auto* list : {&request.arguments, &request.captures}) {
    for (const frontend::NamedArgument& argument : *list) {
      append(result.key, ";", argument.name, "=");
      appendKey(result.key, argument.value);
    }
  }
  return result;
}

int32_t integerOption(const repro::Launch& launch, std::string_view name, int32_t otherwise) {
  const repro::Argument* option = findArgument(launch.options, name);
  if (option == nullptr || option->kind == Kind::None) {
    return otherwise;
  }
  if ((option->kind != Kind::Int && option->kind != Kind::Bool) || integerOf(*option).type() != DType::I32) {
    fail(DiagnosticKind::Input, {},
         concat("the launch option ", name, " must be a small integer, not ", describe(*option)));
  }
  return static_cast<int32_t>(option->bits);
}

std::string textOption(const repro::Launch& launch, std::string_view name) {
  const repro::Argument* option = findArgument(launch.options, name);
  if (option != nullptr && option->kind != Kind::None && option->kind != Kind::String) {
    fail(DiagnosticKind::Input, {}, concat("the launch option ", name, " must be a string, not ", describe(*option)));
  }
  return option != nullptr ? option->text : "";
}

std::vector<std::string> launchOptionNames() {
  return {"num_warps", "num_stages", "num_ctas", "maxnreg", "debug", "enable_fp_fusion", "enable_reflect_ftz",
          "sanitize_overflow", "launch_cooperative_grid", "launch_pdl", "default_dot_input_precision",
          "max_num_imprecise_acc_default", "ptx_version", "ptx_options", "extern_libs", "cluster_dims", "stream",
          "waves_per_eu", "matrix_instr_nonkdim", "kpack", "binding_hints", "schedule",
          // Hints for other targets and for forks of Triton. None changes a result.
          "clc", "sched4reg", "min_shared_mem", "fpsan_homomorphic_casts", "llvm_fn_attrs", "wgp_cu_mode",
          "allow_flush_denorm", "schedule_hint", "grf_mode", "num_consumer_groups", "num_buffers_warp_spec",
          "reg_dec_producer", "reg_inc_consumer", "early_tma_store_lowering", "generate_subtiled_region"};
}

const WriteAnalysis::Uses& WriteAnalysis::usesOf(const Specialized& specialized) {
  const auto [entry, isNew] = uses_.try_emplace(specialized.key);
  if (isNew) {
    const tile::Function function = frontend::translate(files_.sources, specialized.request, target_).function;
    entry->second = {writtenParameters(function), footprintOf(function).reads};
  }
  return entry->second;
}

bool WriteAnalysis::mayRead(const repro::Launch& launch, uint32_t buffer) {
  try {
    const Specialized specialized = specialize(files_, launch);
    const Uses& uses = usesOf(specialized);
    for (size_t i = 0; uses.written && i < specialized.parameters.size(); ++i) {
      const repro::Argument& parameter = specialized.parameters[i];
      if (uses.read[i] && parameter.kind == Kind::Tensor && parameter.view.buffer == buffer) {
        return true;
      }
    }
    return !uses.written || !mayWrite(launch, buffer);
  } catch (const Error&) {
    return true;
  }
}

bool WriteAnalysis::mayWrite(const repro::Launch& launch, uint32_t buffer) {
  try {
    const Specialized specialized = specialize(files_, launch);
    const std::optional<std::vector<bool>>& written = usesOf(specialized).written;
    for (size_t i = 0; written && i < specialized.parameters.size(); ++i) {
      const repro::Argument& parameter = specialized.parameters[i];
      if ((*written)[i] && parameter.kind == Kind::Tensor && parameter.view.buffer == buffer) {
        return true;
      }
    }
    return !written;
  } catch (const Error&) {
    return true;
  }
}

}  // namespace tk::host
