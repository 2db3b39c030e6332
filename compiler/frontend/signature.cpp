// Reading `--sig`, and matching it with a kernel's parameters.
#include <algorithm>
#include <charconv>

#include "compiler/frontend/comma_list.h"
#include "compiler/frontend/frontend.h"
#include "compiler/frontend/python/builtins.h"
#include "compiler/support/text.h"

namespace tk::frontend {
namespace {

constexpr int kMaxTupleDepth = 16;

[[noreturn]] void badEntry(std::string_view entry, std::string_view why, std::string help = {}) {
  fail(DiagnosticKind::Input, {}, concat("bad signature entry '", entry, "': ", why),
       help.empty() ? "a signature looks like '*fp16:16, i32:16, i32:1, fp32'" : std::move(help));
}

DType readType(std::string_view entry, std::string_view text) {
  const std::optional<DType> type = parseDType(text == "u1" ? "i1" : text);
  if (type && *type != DType::Ptr) {
    return *type;
  }
  std::vector<std::string> names;
  for (const DTypeInfo& known : kDTypes) {
    if (known.kind != DTypeInfo::Kind::Pointer) {
      names.emplace_back(known.name);
    }
  }
  badEntry(entry, concat("'", text, "' is not a type"), concat("the types are ", join(names, ", ")));
}

/// Of "[64, 32]". What is no number gives -1.
std::vector<int32_t> readNumbers(std::string_view list) {
  std::vector<int32_t> numbers;
  for (const std::string_view text : splitEntries(list.substr(1, list.size() - 2))) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), numbers.emplace_back());
    numbers.back() = error == std::errc() && end == text.data() + text.size() ? numbers.back() : -1;
  }
  return numbers;
}

/// `inside` is "fp16[64, 32]", and for Gluon "fp16[64, 32] swizzle=64", perhaps with " fp4_padded" and " cga=[1, 0]".
Argument readDescriptor(std::string_view entry, std::string_view inside) {
  std::vector<int32_t> cgaLayout;
  if (const size_t at = inside.find(" cga=[");
      at != std::string_view::npos && inside.ends_with(']') && inside.find(" swizzle=") < at) {
    cgaLayout = readNumbers(inside.substr(inside.find('[', at)));
    inside = inside.substr(0, at);
  }
  constexpr std::string_view kPadded = " fp4_padded";
  const bool isFp4Padded = inside.ends_with(concat(" swizzle=128", kPadded));
  inside.remove_suffix(isFp4Padded ? kPadded.size() : 0);
  std::optional<int32_t> swizzle;
  for (const int32_t width : {0, 32, 64, 128}) {
    if (const std::string ending = concat(" swizzle=", width); inside.ends_with(ending)) {
      inside.remove_suffix(ending.size());
      swizzle = width;
    }
  }
  const size_t open = inside.find('[');
  tile::Shape block =
      open != std::string_view::npos && inside.ends_with(']') ? readNumbers(inside.substr(open)) : tile::Shape();
  if (block.empty() || *std::min_element(block.begin(), block.end()) <= 0) {
    badEntry(entry, "a descriptor needs its block's lengths",
             "write tensordesc<fp16[64, 32]>, or for Gluon tensordesc<fp16[64, 32] swizzle=64>");
  }
  Argument descriptor = Argument::descriptor(readType(entry, inside.substr(0, open)), std::move(block));
  descriptor.swizzle = swizzle;
  descriptor.isFp4Padded = isFp4Padded;
  descriptor.cgaLayout = std::move(cgaLayout);
  return descriptor;
}

Argument readEntry(std::string_view entry, int depth) {
  if (entry.empty() || depth > kMaxTupleDepth) {
    badEntry(entry, entry.empty() ? "it is empty" : "its tuples nest too deeply");
  }
  if (entry.starts_with('(') && entry.ends_with(')')) {
    Argument tuple{.kind = Argument::Kind::Tuple};
    for (const std::string_view item : splitEntries(entry.substr(1, entry.size() - 2))) {
      tuple.items.push_back(readEntry(item, depth + 1));
    }
    return tuple;
  }
  if (entry == "None" || entry == "True" || entry == "False" || entry.find_first_of("0123456789-.'\"") == 0) {
    return Argument::constant(std::string(entry));
  }
  if (constexpr std::string_view kOpen = "tensordesc<"; entry.starts_with(kOpen) && entry.ends_with('>')) {
    return readDescriptor(entry, entry.substr(kOpen.size(), entry.size() - kOpen.size() - 1));
  }
  const bool isPointer = entry.starts_with('*');
  const bool isConst = entry.starts_with("*k");
  const size_t colon = std::min(entry.find(':'), entry.size());
  const std::string_view fact = entry.substr(colon);
  const DType type = readType(entry, entry.substr(0, colon).substr(isConst ? 2 : (isPointer ? 1 : 0)));
  if (!fact.empty() && fact != ":16" && fact != ":1") {
    badEntry(entry, "only ':16' (divisible by 16) and ':1' (equal to 1) may follow a type");
  }
  if (!fact.empty() && (isPointer ? fact == ":1" : isFloat(type))) {
    badEntry(entry, isPointer ? "a pointer cannot equal 1" : "only integers and pointers take ':16' or ':1'");
  }
  return {.kind = isPointer ? Argument::Kind::Pointer : Argument::Kind::Scalar,
          .type = type,
          .divisibleBy16 = fact == ":16",
          .equalsOne = fact == ":1",
          .isConst = isConst};
}

}  // namespace

std::vector<Argument> parseSignature(std::string_view text) {
  std::vector<Argument> arguments;
  for (const std::string_view entry : splitEntries(text)) {
    arguments.push_back(readEntry(entry, 0));
  }
  return arguments;
}

std::vector<NamedArgument> bindSignature(const KernelInfo& kernel, const std::vector<Argument>& signature,
                                         const std::vector<NamedArgument>& defines) {
  std::vector<std::string> names;
  for (const KernelParameter& parameter : kernel.parameters) {
    names.push_back(parameter.name);
  }
  for (const NamedArgument& define : defines) {
    if (std::find(names.begin(), names.end(), define.name) == names.end()) {
      fail(DiagnosticKind::Input, kernel.loc, concat("'", kernel.name, "' has no parameter '", define.name, "'"),
           py::suggest(define.name, names));
    }
  }
  std::vector<NamedArgument> bound;
  std::vector<std::string> expected;
  size_t needed = 0;
  for (const KernelParameter& parameter : kernel.parameters) {
    const auto define = std::find_if(defines.rbegin(), defines.rend(),
                                     [&](const NamedArgument& d) { return d.name == parameter.name; });
    if (define != defines.rend()) {
      bound.push_back(*define);
    } else if (!parameter.isConstexpr) {
      if (expected.size() < signature.size()) {
        bound.push_back({parameter.name, signature[expected.size()]});
      }
      expected.push_back(parameter.name);
      needed = parameter.defaultText.empty() ? expected.size() : needed;
    } else if (parameter.defaultText.empty()) {
      fail(DiagnosticKind::Input, parameter.loc, concat("the constexpr '", parameter.name, "' has no value"),
           concat("give it one with -D ", parameter.name, "=VALUE"));
    }
  }
  if (signature.size() < needed || signature.size() > expected.size()) {
    fail(DiagnosticKind::Input, kernel.loc,
         concat("the signature has ", signature.size(), " entries, but '", kernel.name, "' has ", expected.size(),
                " run-time parameters"),
         concat("they are ", expected.empty() ? "all constexpr" : join(expected, ", ")));
  }
  return bound;
}

}  // namespace tk::frontend
