// Errors that would end the script under Python, in code that no check depends on: a call, a name or an operation
// that is not followed, and a tensor operation whose result no run computes.
#include <algorithm>
#include <array>

#include "compiler/frontend/kernel/definitions.h"
#include "compiler/frontend/python/imports.h"
#include "compiler/frontend/python/syntax_queries.h"
#include "compiler/frontend/python/unknowns.h"
#include "compiler/host/known_names.h"
#include "compiler/host/session.h"
#include "compiler/ir/arithmetic.h"
#include "compiler/support/text.h"

namespace tk::host {
namespace {

using py::Value;
using Sort = Session::Sort;

/// A function that is not followed, and that cannot fail with such arguments.
struct SafeCall {
  std::string_view function;
  /// A letter each: 't' for a text, and 's' for an integer that fits 32 bits without a sign. A last '*' repeats.
  std::string_view arguments;
  std::optional<Sort> result = {};
};

constexpr auto kSafeCalls = std::to_array<SafeCall>({
    {"numpy.random.seed", "s"},
    {"os.getcwd", "", Sort::Text},
    {"os.path.abspath", "t", Sort::Text},
    {"os.path.basename", "t", Sort::Text},
    {"os.path.dirname", "t", Sort::Text},
    {"os.path.join", "t*", Sort::Text},
    {"os.path.realpath", "t", Sort::Text},
    {"torch.Tensor.numpy", ""},
    {"torch.cuda.max_memory_allocated", "", Sort::Number},
    {"torch.cuda.memory_allocated", "", Sort::Number},
    {"torch.cuda.memory_reserved", "", Sort::Number},
    {"torch.cuda.nvtx.range_pop", ""},
    {"torch.cuda.nvtx.range_push", "t"},
});

constexpr std::string_view kOperationsOnNumbers = " + - * / // % < <= > >= == != not abs bool float int max min round ";
constexpr std::string_view kOperationsOnAnything = " is is not repr str isinstance append ";

bool lists(std::string_view words, std::string_view word) { return words.find(concat(' ', word, ' ')) != words.npos; }

std::optional<Sort> sortOf(const Session& session, Value value) {
  if (value.isUnknown()) {
    const auto found = session.sorts.find(value.object()->serial);
    return found != session.sorts.end() ? std::optional(found->second) : std::nullopt;
  }
  return value.isNumber() ? Sort::Number : value.is(py::Kind::Str) ? std::optional(Sort::Text) : std::nullopt;
}

bool accepts(const Session& session, const SafeCall& call, const py::Arguments& given) {
  const bool repeats = call.arguments.ends_with('*');
  const size_t least = call.arguments.size() - (repeats ? 1 : 0);
  bool fits = given.keywords.empty() && (repeats ? given.positional.size() >= least : given.positional.size() == least);
  for (size_t i = 0; fits && i < given.positional.size(); ++i) {
    const Value value = given.positional[i];
    fits = call.arguments[std::min(i, least - 1)] == 't'
               ? sortOf(session, value) == Sort::Text
               : value.isInteger() && value.asInteger() >= 0 && value.asInteger() <= UINT32_MAX;
  }
  return fits;
}

/// Whether `text % number` or `text.format(numbers)` succeeds, which it does for all floats or for none.
bool formats(py::Evaluator& ev, std::string_view operation, py::Values operands) {
  if ((operation != "%" && operation != "format") || !operands[0].is(py::Kind::Str)) {
    return false;
  }
  for (Value& operand : operands) {
    operand = operand.isUnknown() && sortOf(Session::of(ev), operand) == Sort::Number ? Value::real(1.5) : operand;
  }
  if (py::findUnknown(ev.tuple(operands)).present()) {
    return false;
  }
  try {
    return (operation == "%" ? py::binary(ev, ast::BinaryOp::Mod, operands[0], operands[1])
                             : py::call(ev, py::attribute(ev, operands[0], "format"),
                                        {py::Values(operands.begin() + 1, operands.end())}))
        .present();
  } catch (const py::Raised&) {
    return false;
  }
}

/// "torch.Tensor" for a tensor, and "torch.nn" for that module. Empty for what is no part of an installed module.
std::string dottedNameOf(const Session& session, Value value) {
  if (value.isUnknown()) {
    const auto found = session.dottedNames.find(value.object()->serial);
    return found != session.dottedNames.end() ? found->second : "";
  }
  const auto* source = value.as<py::SourceModule>();
  const auto* module = source == nullptr || source->isLibrary() ? value.as<py::Module>() : nullptr;
  return module != nullptr ? module->name : value.as<Tensor>() != nullptr ? "torch.Tensor" : "";
}

/// The kernels are compiled apart from the script, where the usual imports are supplied.
void findKernelsWithoutImports(py::Evaluator& ev, const py::SourceModule& script) {
  for (const ast::FunctionDef* kernel : frontend::jitDefinitions(script.tree.body)) {
    const std::vector<std::string_view> names = py::NameReads(kernel->body).freeNames();
    for (const std::string_view name : {"tl", "triton", "math"}) {
      const auto binds = [&](const ast::Stmt* statement) {
        const std::vector<std::string_view> bound = py::boundNames(*statement);
        return std::ranges::count(bound, name) > 0;
      };
      if (std::ranges::count(names, name) > 0 && std::ranges::none_of(script.tree.body, binds) &&
          script.starred.empty()) {
        Session::of(ev).unchecked(kernel->loc, concat("'", name, "' is never imported"));
      }
    }
  }
}

/// Those that a run computes, and so finds the errors of.
std::vector<bool> recipesInUse(const repro::Repro& repro) {
  std::vector<bool> isUsed(repro.recipes.size());
  for (const repro::Step& step : repro.steps) {
    std::ranges::for_each(recipesOf(step), [&](RecipeId id) { isUsed[id] = true; });
  }
  for (const repro::Buffer& buffer : repro.buffers) {
    if (buffer.data) {
      isUsed[*buffer.data] = true;
    }
  }
  for (size_t id = isUsed.size(); id-- > 0;) {
    for (const RecipeId input : repro.recipes[id].inputs) {
      isUsed[input] = isUsed[input] || isUsed[id];
    }
  }
  return isUsed;
}

/// Why PyTorch may refuse the operation, judged by its indices or divisors alone. Empty if it does not.
std::string objectionTo(py::Evaluator& ev, RecipeId id) {
  const std::vector<repro::Recipe>& recipes = Session::of(ev).script.repro.recipes;
  const bool indexes = recipes[id].op == RecipeOp::Take || recipes[id].op == RecipeOp::Put;
  const int64_t count = repro::elementCount(recipes[recipes[id].inputs[0]].shape);
  Data operand = {recipes[id].inputs[1]};
  const std::optional<repro::Array> values = Session::memory(ev).fetch(operand, Memory::kLargeWork);
  if (!values) {
    return concat(indexes ? "an index may be out of range: " : "an integer may be divided by 0: ",
                  operand.unknown.as<py::Unknown>()->cause.message);
  }
  for (int64_t i = 0; i < values->size(); ++i) {
    const int64_t value = integerValue(values->at(i), values->dtype);
    if (indexes ? value < 0 || value >= count : value == 0) {
      return indexes ? "an index is out of range" : "an integer is divided by 0";
    }
  }
  return "";
}

}  // namespace

bool mayBeRefused(const repro::Recipe& recipe) {
  const RecipeOp op = recipe.op;
  const bool divides = op == RecipeOp::Div || op == RecipeOp::FloorDiv || op == RecipeOp::Mod || op == RecipeOp::Rem;
  return op == RecipeOp::Take || op == RecipeOp::Put || (divides && !isFloat(recipe.dtype));
}

void Session::mayFail(py::Evaluator& ev, const std::string& reason) {
  if (files != nullptr && !firstRisk && !exited && !isTiming) {
    firstRisk = {.loc = ev.loc, .message = reason};
  }
}

Value Session::readAttribute(py::Evaluator& ev, Value object, std::string_view name, Value value) {
  if (files == nullptr || ev.frame->module->isLibrary() || ev.inKernel()) {
    return value;
  }
  const std::string owner = dottedNameOf(*this, object);
  const bool isListed = isKnownName(owner, name);
  const auto* unknown = value.as<py::Unknown>();
  if (unknown == nullptr) {
    // The model has helpers of its own, and shares functions between torch and its tensors.
    const bool isModelled = value.is(py::Kind::Method) || object.is(py::Kind::Module);
    if (isModelled && hasKnownNames(owner) && !isListed && !name.starts_with('_')) {
      mayFail(ev, concat("'", owner, "' is not known to have '", name, "'"));
    }
    return value;
  }
  if (isListed) {
    // Every attribute of an Unknown is that Unknown, and this one needs a name of its own.
    if (object.isUnknown() && !unknown->isTame) {
      return value;
    }
    if (object.isUnknown()) {
      value = ev.unknown(unknown->cause);
      value.as<py::Unknown>()->isTame = true;
      value.as<py::Unknown>()->held = unknown->held;
    }
    dottedNames[value.object()->serial] = concat(owner, '.', name);
    return value;
  }
  // What the script has stored somewhere is there, whatever its value.
  auto* holder = object.object();
  const std::vector<std::string> stored = holder != nullptr ? holder->attributeNames() : std::vector<std::string>();
  if (!owner.empty() && std::ranges::count(stored, name) == 0) {
    mayFail(ev, concat("'", owner, "' is not known to have '", name, "'"));
  } else if (std::ranges::count(stored, name) == 0 && sortOf(*this, value) != Sort::Number) {
    mayFail(ev, concat("the attribute '", name, "' may be missing: ", explain(unknown->cause, ev.loc)));
  } else if (object.isUnknown()) {
    mayFail(ev, concat("a number may lack the attribute '", name, "'"));
  }
  return value;
}

void Session::leftOut(py::Evaluator& ev, std::string_view operation, const py::Values& operands) {
  // The library sees to its own unknown values, but `importlib` imports for the script.
  const bool isLibrarys = ev.frame->module->isLibrary() && operation != "__import__";
  if (files == nullptr || isLibrarys || lists(kOperationsOnAnything, operation)) {
    return;
  }
  const auto allAre = [&](Sort sort) {
    return std::ranges::all_of(operands, [&](Value operand) { return sortOf(*this, operand) == sort; });
  };
  const Value last = operands.back();
  const bool dividesByZero = lists(" / // % ", operation) && last.isNumber() && py::toReal(ev, last, "") == 0;
  if (!(lists(kOperationsOnNumbers, operation) && allAre(Sort::Number) && !dividesByZero) &&
      !(operation == "+" && allAre(Sort::Text)) && !formats(ev, operation, operands)) {
    const Diagnostic& cause = py::findUnknown(ev.tuple(operands)).as<py::Unknown>()->cause;
    mayFail(ev, concat("'", operation, "' may fail: ", explain(cause, ev.loc)));
  }
}

void noteUnfollowedCall(py::Evaluator& ev, Value callee, const py::Arguments& arguments) {
  Session& session = Session::of(ev);
  const auto call = std::ranges::find(kSafeCalls, dottedNameOf(session, callee), &SafeCall::function);
  if (call == kSafeCalls.end() || !accepts(session, *call, arguments)) {
    session.mayFail(ev, concat("this call may fail: ", session.explain(callee.as<py::Unknown>()->cause, ev.loc)));
  } else if (call->result) {
    // The Unknown that is called also stands for the result.
    session.sorts[callee.object()->serial] = *call->result;
  }
}

Value unknownNumber(py::Evaluator& ev, std::string reason) {
  const Value number = py::tameUnknown(ev, std::move(reason));
  Session::of(ev).sorts[number.object()->serial] = Sort::Number;
  return number;
}

void findHiddenErrors(py::Evaluator& ev) {
  Session& session = Session::of(ev);
  const repro::Repro& repro = session.script.repro;
  const auto isCheck = [](const repro::Step& step) { return std::holds_alternative<repro::Check>(step); };
  if (!repro.unchecked.empty() || std::ranges::none_of(repro.steps, isCheck)) {
    return;
  }
  // A missing module explains more than the first use of it does.
  const std::optional<Diagnostic> inImports = findFailingImports(ev);
  if (const std::optional<Diagnostic>& risk = inImports ? inImports : session.firstRisk) {
    return session.unchecked(risk->loc, risk->message);
  }
  findKernelsWithoutImports(ev, py::moduleOfFile(ev, session.files->script()));
  const std::vector<bool> isUsed = recipesInUse(repro);
  for (const auto& [id, loc] : std::exchange(session.refusable, {})) {
    std::string objection;
    try {
      objection = isUsed[id] ? "" : objectionTo(ev, id);
    } catch (const Error& error) {
      objection = error.diagnostic.message;
    }
    if (!objection.empty()) {
      return session.unchecked(loc, objection);
    }
  }
}

}  // namespace tk::host
