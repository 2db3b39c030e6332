// Values as text: the last part of operations.h.
#include <algorithm>
#include <cmath>
#include <cstdio>

#include "compiler/frontend/python/builtins.h"
#include "compiler/frontend/python/classes.h"
#include "compiler/frontend/python/container_subclass.h"
#include "compiler/frontend/python/imports.h"
#include "compiler/frontend/python/numbers.h"
#include "compiler/frontend/python/operations.h"
#include "compiler/frontend/python/source_module.h"
#include "compiler/support/text.h"

namespace tk::py {
namespace {

constexpr int kMaxFieldWidth = 10'000;

std::string quoted(std::string_view text) {
  const char quote = text.find('\'') != std::string_view::npos && text.find('"') == std::string_view::npos ? '"' : '\'';
  std::string out(1, quote);
  for (const char letter : text) {
    if (letter == '\n' || letter == '\t' || letter == '\r') {
      out += letter == '\n' ? "\\n" : (letter == '\t' ? "\\t" : "\\r");
    } else if (static_cast<unsigned char>(letter) < ' ') {
      out += "\\x";
      appendHex(out, static_cast<unsigned char>(letter), 2);
    } else {
      append(out, letter == quote || letter == '\\' ? "\\" : "", letter);
    }
  }
  return out + quote;
}

/// A tuple, list, set or dict, with `show` giving the text of each part.
std::string containerText(Evaluator& ev, Value value, const std::function<std::string(Value)>& show) {
  const DepthGuard guard(ev);
  std::vector<std::string> parts;
  if (const auto* dict = value.as<Dict>()) {
    for (const Dict::Entry& entry : std::vector<Dict::Entry>(dict->entries)) {
      parts.push_back(show(entry.key));
      parts.back() += value.is(Kind::Dict) ? concat(": ", show(entry.value)) : "";
    }
  } else {
    for (const Value part : Values(value.items())) {
      parts.push_back(show(part));
    }
  }
  const std::string inside = join(parts, ", ");
  ev.spend(static_cast<int64_t>(inside.size() / 16));
  if (value.isSequence()) {
    return value.is(Kind::List) ? concat('[', inside, ']') : concat('(', inside, parts.size() == 1 ? ",)" : ")");
  }
  return value.is(Kind::Set) && parts.empty() ? "set()" : concat('{', inside, '}');
}

/// [[fill]align][sign][#][0][width][,][.precision][type]
struct FormatSpec {
  char fill = ' ';
  char align = 0;
  char sign = '-';
  bool alternate = false;
  int width = 0;
  char grouping = 0;
  int precision = -1;
  char type = 0;
};

char take(std::string_view& text, std::string_view choices) {
  if (text.empty() || choices.find(text.front()) == std::string_view::npos) {
    return 0;
  }
  const char letter = text.front();
  text.remove_prefix(1);
  return letter;
}

int takeNumber(std::string_view& text) {
  int number = 0;
  while (const char digit = take(text, "0123456789")) {
    number = std::min((number * 10) + (digit - '0'), kMaxFieldWidth);
  }
  return number;
}

FormatSpec parseSpec(Evaluator& ev, std::string_view whole) {
  FormatSpec spec;
  std::string_view text = whole;
  if (text.size() >= 2 && std::string_view("<>^=").find(text[1]) != std::string_view::npos) {
    spec.fill = text[0];
    text.remove_prefix(1);
  }
  spec.align = take(text, "<>^=");
  spec.sign = take(text, "+- ");
  spec.alternate = take(text, "#") != 0;
  if (take(text, "0") != 0) {
    spec.fill = '0';
    spec.align = spec.align != 0 ? spec.align : '=';
  }
  spec.width = takeNumber(text);
  spec.grouping = take(text, ",_");
  spec.precision = take(text, ".") != 0 ? takeNumber(text) : -1;
  spec.type = take(text, "bdeEfFgGosxX%");
  if (!text.empty()) {
    ev.raise("ValueError", concat("'", whole, "' is not a format"));
  }
  return spec;
}

/// Without the sign.
std::string digitsOf(Value number, const FormatSpec& spec) {
  const size_t radix = spec.type == 0 ? 0 : std::string_view("dbxXo").find(spec.type);
  if (number.isInteger() && radix != std::string_view::npos) {
    static constexpr int kBases[] = {10, 2, 16, 16, 8};
    std::string text = integerText(number.asInteger() < 0 ? -number.asInteger() : number.asInteger(), kBases[radix]);
    for (char& letter : text) {
      letter = spec.type == 'X' && letter >= 'a' ? static_cast<char>(letter - 'a' + 'A') : letter;
    }
    return text;
  }
  const double size = std::fabs(number.asReal()) * (spec.type == '%' ? 100 : 1);
  if (!std::isfinite(size) || (spec.type == 0 && spec.precision < 0)) {
    return realText(size);
  }
  const bool named = spec.type != 0 && std::string_view("eEfFgG").find(spec.type) != std::string_view::npos;
  const char pattern[] = {'%', '.', '*', named ? spec.type : (spec.type == '%' ? 'f' : 'g'), 0};
  std::string text(static_cast<size_t>(std::max(spec.precision, 6)) + 320, 0);
  text.resize(std::snprintf(text.data(), text.size(), pattern, spec.precision < 0 ? 6 : spec.precision, size));
  return spec.type == '%' ? text + '%' : text;
}

std::string formatted(Evaluator& ev, Value value, const FormatSpec& spec) {
  const std::string_view types = value.is(Kind::Str) ? "s" : value.is(Kind::Float) ? "eEfFgGn%" : "";
  if (spec.type != 0 && !types.empty() && types.find(spec.type) == std::string_view::npos) {
    ev.raise("ValueError", concat("a ", typeName(value), " has no format '", spec.type, "'"));
  }
  if (value.is(Kind::None) || value.isSequence() || value.is(Kind::Dict)) {
    ev.raise("TypeError", concat("a ", typeName(value), " takes no format"));
  }
  std::string prefix;
  std::string body;
  const bool isNumber = value.isNumber() && spec.type != 's';
  if (isNumber) {
    if (std::signbit(value.asReal()) && !std::isnan(value.asReal())) {
      prefix = "-";
    } else if (spec.sign == '+' || spec.sign == ' ') {
      prefix = spec.sign;
    }
    prefix += spec.alternate && value.isInteger() && spec.type != 0 && spec.type != 'd' ? concat('0', spec.type) : "";
    body = digitsOf(value, spec);
    for (size_t at = std::min(body.find_first_not_of("0123456789"), body.size()); spec.grouping != 0 && at > 3;) {
      at -= 3;
      body.insert(at, 1, spec.grouping);
    }
  } else {
    body = str(ev, value);
    body = spec.precision >= 0 && value.is(Kind::Str) ? body.substr(0, spec.precision) : body;
  }
  const auto missing = static_cast<size_t>(std::max(0, spec.width - static_cast<int>(prefix.size() + body.size())));
  const char align = spec.align != 0 ? spec.align : (isNumber ? '>' : '<');
  const size_t before = align == '<' ? 0 : (align == '^' ? missing / 2 : missing);
  const std::string padding(before, spec.fill);
  return concat(align == '=' ? prefix + padding : padding + prefix, body, std::string(missing - before, spec.fill));
}

/// Reads what follows a `%`, up to and with its type.
FormatSpec takePercentSpec(std::string_view& text) {
  FormatSpec spec{.align = '>'};
  while (const char flag = take(text, "-+ #0")) {
    spec.align = flag == '-' ? '<' : (flag == '0' ? '=' : spec.align);
    spec.fill = flag == '0' ? '0' : spec.fill;
    spec.sign = flag == '+' || flag == ' ' ? flag : spec.sign;
    spec.alternate = spec.alternate || flag == '#';
  }
  spec.width = takeNumber(text);
  spec.precision = take(text, ".") != 0 ? takeNumber(text) : -1;
  spec.type = take(text, "dieEfFgGosrxX%");
  return spec;
}

/// How a kernel of `file` names something defined at the top of `home`.
std::string definitionText(Evaluator& ev, std::string_view name, const SourceModule& home, uint32_t file) {
  if (home.file == file) {
    return std::string(name);
  }
  const std::string where = home.isLibrary() ? home.name : portableName(ev.sources, home.file);
  return concat("__import__('_tilekern').", home.isLibrary() ? "library(" : "source(", quoted(where), ").", name);
}

std::string classText(Evaluator& ev, const Class& type, uint32_t file) {
  for (const Binding& entry : ev.modules.bindings) {
    const auto* module = entry.value.as<SourceModule>();
    if (module != nullptr && module->file != SourceModule::kLibraryFile &&
        module->tree.text.find(concat("class ", type.name)) != std::string_view::npos) {
      return definitionText(ev, type.name, *module, file);
    }
  }
  return std::string(type.name);
}

}  // namespace

std::string typeName(Value value) {
  static constexpr std::string_view kNames[] = {"nothing", "None",     "bool",     "int",    "float", "str",
                                                "tuple",   "list",     "iterator", "dict",   "set",   "range",
                                                "slice",   "function", "builtin",  "method", "class"};
  if (value.kind() <= Kind::Class) {
    return std::string(kNames[static_cast<size_t>(value.kind())]);
  }
  return value.isUnknown() ? "unknown value" : value.object()->typeName();
}

std::string repr(Evaluator& ev, Value value) {
  const DepthGuard guard(ev);
  switch (value.kind()) {
    case Kind::None:
      return "None";
    case Kind::Bool:
      return value.asInteger() != 0 ? "True" : "False";
    case Kind::Int:
      return integerText(value.asInteger());
    case Kind::Float:
      return realText(value.asReal());
    case Kind::Str:
      return quoted(value.text());
    case Kind::Tuple:
    case Kind::List:
    case Kind::Dict:
    case Kind::Set: {
      const ContainerSubclass* subclass = ContainerSubclass::of(value);
      if (subclass != nullptr && subclass->name == kTorchSize) {
        return concat(kTorchSize, '(', repr(ev, ev.list(value.items())), ')');
      }
      const std::string text = containerText(ev, value, [&](Value part) { return repr(ev, part); });
      return subclass != nullptr ? concat("OrderedDict(", text == "{}" ? "" : text, ')') : text;
    }
    case Kind::Range: {
      const auto* range = value.as<Range>();
      return concat("range(", integerText(range->start), ", ", integerText(range->stop),
                    range->step == 1 ? "" : ", " + integerText(range->step), ')');
    }
    case Kind::Function:
    case Kind::Builtin:
    case Kind::Class:
    case Kind::Module:
      return concat('<', typeName(value), ' ', str(ev, attribute(ev, value, "__name__")), '>');
    default:
      return value.kind() >= Kind::Instance && !value.isUnknown() ? value.object()->repr(ev)
                                                                  : concat('<', typeName(value), '>');
  }
}

std::string str(Evaluator& ev, Value value) {
  const DepthGuard guard(ev);
  if (value.is(Kind::Str)) {
    return value.text();
  }
  return value.is(Kind::Instance) || value.kind() > Kind::Unknown ? value.object()->str(ev) : repr(ev, value);
}

std::string format(Evaluator& ev, Value value, std::string_view spec) {
  return spec.empty() ? str(ev, value) : formatted(ev, plainNumber(ev, value), parseSpec(ev, spec));
}

std::string formatPercent(Evaluator& ev, std::string_view pattern, Value arguments) {
  const Values values = arguments.is(Kind::Tuple) ? arguments.items() : Values{arguments};
  size_t used = 0;
  std::string out;
  for (size_t at = 0; (at = pattern.find('%')) != std::string_view::npos;) {
    out += pattern.substr(0, at);
    pattern.remove_prefix(at + 1);
    Value value = used < values.size() ? values[used] : Value();
    if (const size_t close = pattern.find(')'); pattern.starts_with('(') && close != std::string_view::npos) {
      value = item(ev, arguments, ev.string(std::string(pattern.substr(1, close - 1))));
      pattern.remove_prefix(close + 1);
    }
    FormatSpec spec = takePercentSpec(pattern);
    if (spec.type == '%') {
      out += '%';
      continue;
    }
    if (spec.type == 0 || !value.present()) {
      ev.raise("TypeError", "this format string does not match its arguments");
    }
    ++used;
    if (spec.type == 's' || spec.type == 'r') {
      value = ev.string(spec.type == 's' ? str(ev, value) : repr(ev, value));
      spec.type = 's';
    } else if (value = plainNumber(ev, value); spec.type == 'd' || spec.type == 'i') {
      value = value.is(Kind::Float) ? truncateToInteger(ev, value.asReal()) : value;
      spec.type = 'd';
    }
    out += formatted(ev, value, spec);
  }
  return out += pattern;
}

std::string sourceText(Evaluator& ev, Value value, uint32_t file) {
  const Class* type = classOf(value);
  switch (value.kind()) {
    case Kind::Float:
      return std::isfinite(value.asReal()) ? repr(ev, value) : concat("float('", repr(ev, value), "')");
    case Kind::None:
    case Kind::Bool:
    case Kind::Int:
    case Kind::Str:
    case Kind::Range:
    case Kind::Type:
      return repr(ev, value);
    case Kind::Tuple:
    case Kind::List:
    case Kind::Dict:
    case Kind::Set:
      return (type != nullptr ? classText(ev, *type, file) : "") +
             containerText(ev, value, [&](Value part) { return sourceText(ev, part, file); });
    case Kind::Function: {
      const auto* function = value.as<Function>();
      if (function->definition != nullptr && function->closure == nullptr && function->owner == nullptr) {
        return definitionText(ev, function->name, *function->module, file);
      }
      if (function->mode == Function::Mode::Jit && function->definition != nullptr && !function->module->isLibrary()) {
        return concat("__import__('_tilekern').jit_function(", quoted(portableName(ev.sources, function->module->file)),
                      ", ", function->loc.line, ')');
      }
      break;
    }
    case Kind::Builtin: {
      const std::string_view name = value.as<BuiltinFunction>()->builtin.name;
      return concat(findBuiltinName(ev, name).identical(value) ? "" : "tl.", name);
    }
    case Kind::Instance:
      if (type != nullptr && type->form >= Class::Form::Enum) {
        return concat(classText(ev, *type, file), '.', str(ev, attribute(ev, value, "name")));
      }
      [[fallthrough]];
    case Kind::Opaque:  // Gluon's layouts spell themselves.
      if (const Value text = findAttribute(ev, value, "_expression"); text.is(Kind::Str)) {
        return text.text();
      }
      break;
    case Kind::Unknown:
      ev.failUnknown(value, "this constant");
    default:
      break;
  }
  ev.raise("TypeError", concat("this ", typeName(value), " cannot be a constant argument of a kernel"));
}

}  // namespace tk::py
