// Calling functions, builtins and classes.
#include <algorithm>

#include "compiler/frontend/python/builtins.h"
#include "compiler/frontend/python/classes.h"
#include "compiler/frontend/python/execution.h"
#include "compiler/frontend/python/iterators.h"
#include "compiler/frontend/python/operations.h"
#include "compiler/frontend/python/swapped.h"
#include "compiler/frontend/python/syntax_queries.h"
#include "compiler/frontend/python/unknowns.h"
#include "compiler/support/text.h"

namespace tk::py {
namespace {

using ParameterKind = ast::Parameter::Kind;

void locateKeyword(Evaluator& ev, const Arguments& arguments, std::string_view keyword) {
  if (arguments.site == nullptr) {
    return;
  }
  for (const ast::Argument& argument : arguments.site->arguments) {
    if (argument.name.text == keyword) {
      ev.locate(argument.name.loc);
    }
  }
}

[[noreturn]] void unknownKeyword(Evaluator& ev, std::string_view callee, const Arguments& arguments,
                                 std::string_view keyword, const std::vector<std::string>& names) {
  locateKeyword(ev, arguments, keyword);
  std::string help = suggest(keyword, names);
  if (help.empty() && !names.empty()) {
    help = concat("its parameters are ", join(names, ", "));
  }
  ev.raise("TypeError", concat(callee, "() has no parameter '", keyword, "'"), std::move(help));
}

[[noreturn]] void givenTwice(Evaluator& ev, std::string_view callee, const Arguments& arguments,
                             std::string_view keyword) {
  locateKeyword(ev, arguments, keyword);
  ev.raise("TypeError", concat(callee, "() is given '", keyword, "' twice"));
}

[[noreturn]] void tooManyArguments(Evaluator& ev, std::string_view callee, size_t most, size_t given) {
  ev.raise("TypeError", concat(callee, "() takes at most ", most, " positional argument", most == 1 ? "" : "s",
                               ", but is given ", given));
}

[[noreturn]] void missingArgument(Evaluator& ev, std::string_view callee, std::string_view name) {
  ev.raise("TypeError", concat(callee, "() needs the argument '", name, "'"));
}

/// Builtin::parameters, taken apart.
struct Signature {
  explicit Signature(std::string_view text) {
    text.remove_prefix(text.starts_with('?') ? 1 : 0);
    while (!text.empty()) {
      std::string_view name = text.substr(0, text.find(','));
      text.remove_prefix(std::min(text.size(), name.size() + 2));
      if (name.starts_with("**")) {
        takesKeywords = true;
      } else if (name.starts_with('*')) {
        takesRest = true;
      } else {
        ensure(count < Call::kMaxParameters, "a builtin's parameters fit its slots");
        optional[count] = name.ends_with('=');
        name.remove_suffix(optional[count] ? 1 : 0);
        names[count++] = name;
        positional += takesRest ? 0 : 1;
      }
    }
  }

  std::string_view names[Call::kMaxParameters];
  bool optional[Call::kMaxParameters] = {};
  size_t count = 0;
  size_t positional = 0;
  bool takesRest = false;
  bool takesKeywords = false;
};

[[gnu::noinline]] void fillSlots(Call& call) {
  const Signature signature(call.builtin.parameters);
  const Values& positional = call.arguments.positional;
  const std::string_view callee = call.builtin.name;
  if (positional.size() > signature.positional && !signature.takesRest) {
    tooManyArguments(call.ev, callee, signature.positional, positional.size());
  }
  const auto filled = static_cast<std::ptrdiff_t>(std::min(positional.size(), signature.positional));
  std::copy_n(positional.begin(), filled, call.slots);
  call.rest.assign(positional.begin() + filled, positional.end());
  const std::string_view* const end = signature.names + signature.count;
  for (const Binding& keyword : call.arguments.keywords) {
    const std::string_view* const name = std::find(signature.names, end, keyword.name);
    if (name != end) {
      Value& slot = call.slots[name - signature.names];
      if (slot.present()) {
        givenTwice(call.ev, callee, call.arguments, keyword.name);
      }
      slot = keyword.value;
    } else if (signature.takesKeywords) {
      call.keywords.push_back(keyword);
    } else {
      unknownKeyword(call.ev, callee, call.arguments, keyword.name, std::vector<std::string>(signature.names, end));
    }
  }
  for (size_t i = 0; i < signature.count; ++i) {
    if (!call.slots[i].present() && !signature.optional[i]) {
      missingArgument(call.ev, callee, signature.names[i]);
    }
  }
}

/// The result of a builtin that is given an Unknown. Absent if it is given none.
Value passUnknown(Evaluator& ev, const Builtin& builtin, const Arguments& arguments) {
  const auto isUnknown = [](Value value) { return value.current().isUnknown(); };
  if (std::ranges::none_of(arguments.positional, isUnknown) &&
      std::ranges::none_of(arguments.keywords, isUnknown, &Binding::value)) {
    return {};
  }
  const Values all = valuesOf(arguments);
  ev.host.leftOut(ev, builtin.name, all);
  const Value unknown = holding(ev, std::ranges::find_if(all, isUnknown)->current(), all);
  if (isMutableContainer(all[0]) && isMutator(builtin.name)) {
    lose(ev, all[0], unknown);
  }
  return unknown;
}

[[gnu::noinline]] Value callBuiltin(Evaluator& ev, const Builtin& builtin, const Arguments& arguments) {
  if (const Value unknown = builtin.parameters.starts_with('?') ? Value() : passUnknown(ev, builtin, arguments);
      unknown.present()) {
    return unknown;
  }
  Call call{ev, builtin, arguments};
  fillSlots(call);
  try {
    return builtin.run(call);
  } catch (const Raised& raised) {
    // An iterator shows only as it is used that the rest of it is not known.
    const Value unknown =
        raised.type == "UnknownValue" && !ev.inKernel() ? passUnknown(ev, builtin, arguments) : Value();
    if (!unknown.present()) {
      throw;
    }
    return unknown;
  }
}

/// Neither a run-time value, nor an object that the region being traced must leave alone.
bool isConstantArgument(const Evaluator& ev, Value value) {
  const bool canChange = isMutableContainer(value) || value.is(Kind::Instance);
  return !value.is(Kind::Tile) && !(canChange && value.object()->serial < ev.frozenBelow);
}

[[gnu::noinline]] Value callFunction(Evaluator& ev, Function& function, const Arguments& arguments) {
  const bool isJit = function.mode == Function::Mode::Jit;
  if (isJit && ev.tracer == nullptr) {
    ev.raise("RuntimeError", concat("'", function.name, "' is a jit function, which only a kernel can call"),
             concat("launch it with a grid: ", function.name, "[grid](...)"));
  }
  if (const Value answer = isJit ? Value() : ev.host.interceptCall(ev, function, arguments); answer.present()) {
    return answer;
  }
  if (const auto* skipped = function.skippedDecorator.as<Unknown>(); skipped != nullptr && !skipped->isTame) {
    ev.host.guesses(ev, concat("a decorator of '", function.name, "' is left out: ", skipped->cause.message));
  }
  Frame frame{.module = function.module, .scope = ev.make<Scope>(function.closure), .function = &function};
  frame.isKernel = isJit;
  frame.scope->bindings = bindArguments(ev, function, arguments);
  bool takesConstants = !isJit;
  for (Binding& binding : frame.scope->bindings) {
    // Python's rules know no typed scalars.
    binding.value = !isJit && binding.value.is(Kind::Tile) ? plainNumber(ev, binding.value) : binding.value;
    takesConstants = takesConstants && isConstantArgument(ev, binding.value);
  }
  if (!isJit && function.definition != nullptr && function.definition->isAsync) {
    return holding(ev, ev.unknown("an 'async' function is not followed"), {&function, frame.scope});
  }
  if (!isJit && function.definition != nullptr && function.definition->isGenerator) {
    return makeGenerator(ev, frame);
  }
  // A Python function of constants runs at compile time wherever it is called, and may keep a cache.
  const Swapped<uint32_t> frozen(ev.frozenBelow, takesConstants ? 0 : ev.frozenBelow);
  const FrameGuard guard(ev, frame);
  if (function.definition == nullptr) {
    return evaluate(ev, *function.lambdaBody);
  }
  if (isJit) {
    return ev.tracer->runBody(*function.definition);
  }
  execute(ev, function.definition->body);
  return frame.result.present() ? frame.result : Value::none();
}

void bindKeyword(Evaluator& ev, const Function& function, const Arguments& arguments, const Binding& keyword,
                 std::vector<Binding>& bound) {
  std::vector<std::string> names;
  for (size_t i = 0; i < bound.size(); ++i) {
    const ParameterKind kind = function.parameters[i].kind;
    if (kind == ParameterKind::VarKeyword) {
      bound[i].value.as<Dict>()->set(ev, ev.string(std::string(keyword.name)), keyword.value);
      return;
    }
    if (bound[i].name == keyword.name && (kind == ParameterKind::Normal || kind == ParameterKind::KeywordOnly)) {
      if (bound[i].value.present()) {
        givenTwice(ev, function.name, arguments, keyword.name);
      }
      bound[i].value = keyword.value;
      return;
    }
  }
  for (const Binding& binding : bound) {
    names.emplace_back(binding.name);
  }
  unknownKeyword(ev, function.name, arguments, keyword.name, names);
}

}  // namespace

std::vector<Binding> bindArguments(Evaluator& ev, const Function& function, const Arguments& arguments) {
  const Values& positional = arguments.positional;
  std::vector<Binding> bound;
  bound.reserve(function.parameters.size());
  size_t used = 0;
  for (const ast::Parameter& parameter : function.parameters) {
    Value value;
    if (parameter.kind == ParameterKind::VarPositional) {
      value = ev.tuple(Values(positional.begin() + static_cast<std::ptrdiff_t>(used), positional.end()));
      used = positional.size();
    } else if (parameter.kind == ParameterKind::VarKeyword) {
      value = ev.make<Dict>();
    } else if (parameter.kind != ParameterKind::KeywordOnly && used < positional.size()) {
      value = positional[used++];
    }
    bound.push_back({parameter.name.text, value});
  }
  if (used < positional.size()) {
    tooManyArguments(ev, function.name, used, positional.size());
  }
  for (const Binding& keyword : arguments.keywords) {
    bindKeyword(ev, function, arguments, keyword, bound);
  }
  for (size_t i = 0; i < bound.size(); ++i) {
    if (!bound[i].value.present()) {
      bound[i].value = function.defaults[i];
    }
    if (!bound[i].value.present()) {
      missingArgument(ev, function.name, bound[i].name);
    }
  }
  return bound;
}

Value call(Evaluator& ev, Value callee, const Arguments& arguments) {
  const DepthGuard guard(ev);
  switch (callee.kind()) {
    case Kind::Builtin:
      return callBuiltin(ev, static_cast<BuiltinFunction*>(callee.object())->builtin, arguments);
    case Kind::Function:
      return callFunction(ev, *static_cast<Function*>(callee.object()), arguments);
    case Kind::Method: {
      const auto* method = static_cast<Method*>(callee.object());
      Arguments withSelf = arguments;
      withSelf.positional.insert(withSelf.positional.begin(), method->self);
      return call(ev, method->function, withSelf);
    }
    case Kind::Class:
      return instantiate(ev, *callee.as<Class>(), arguments);
    case Kind::Unknown:
      return ev.host.unknownCall(ev, callee, arguments);
    default:
      break;
  }
  const Value result = callee.object() != nullptr ? callee.object()->call(ev, arguments) : Value();
  if (!result.present()) {
    ev.raise("TypeError", concat("this ", typeName(callee), " cannot be called"));
  }
  return result;
}

}  // namespace tk::py
