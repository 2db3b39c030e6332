// Errors that would end the script under Python, in code that no check depends on: a call that is not followed, an
// import, and a tensor operation whose result no run computes.
#include <algorithm>
#include <array>
#include <ranges>

#include "compiler/frontend/python/execution.h"
#include "compiler/frontend/python/imports.h"
#include "compiler/frontend/python/syntax_queries.h"
#include "compiler/host/intent.h"
#include "compiler/host/session.h"
#include "compiler/ir/arithmetic.h"
#include "compiler/support/text.h"

namespace tk::host {
namespace {

/// Functions that read out, summarise, format or set up, whatever module has them.
constexpr std::string_view kHarmlessCalls =
    " abs absolute all any argmax argmin array asarray astype copy count_nonzero cpu detach flatten float isfinite"
    " isinf isnan item max mean median min nonzero numel numpy percentile round std sum tolist unique var"
    " abspath basename dirname dumps flush format join lower print_exc replace save startswith strip upper write"
    " manual_seed manual_seed_all seed set_printoptions set_num_threads use_deterministic_algorithms"
    " empty_cache max_memory_allocated mem_get_info memory_allocated memory_reserved range_pop range_push"
    " reset_peak_memory_stats set_float32_matmul_precision synchronize _init_handles ";
constexpr auto kReportingModules =
    std::to_array<std::string_view>({"datetime", "matplotlib", "pandas", "platform", "pprint", "tabulate", "textwrap"});

bool isHarmless(std::string_view function, const Diagnostic& cause) {
  const auto isFrom = [&](std::string_view module) {
    return cause.message.starts_with(concat("the module '", module));
  };
  return kHarmlessCalls.find(concat(" ", function, " ")) != std::string_view::npos ||
         std::ranges::any_of(kReportingModules, isFrom);
}

bool isGuard(const ast::Stmt* statement) {
  const auto* branch = statement->tryAs<ast::If>();
  return branch != nullptr ? std::ranges::any_of(branch->body, isGuard) || std::ranges::any_of(branch->orElse, isGuard)
                           : fails(statement) || statement->is<ast::Assert>();
}

/// Whether running the statement again changes nothing.
bool isPlainAssignment(const ast::Stmt* statement) {
  const auto* assignment = statement->tryAs<ast::Assign>();
  if (assignment == nullptr) {
    return false;
  }
  bool isPlain = std::ranges::all_of(assignment->targets, [](const ast::Expr* it) { return it->is<ast::Name>(); });
  py::forEachExpression({assignment->value},
                        [&](const ast::Expr& part) { isPlain = isPlain && !part.is<ast::Call>(); });
  return isPlain;
}

/// An import runs only the statements that bind the names which are read. This tries those that can only fail, in an
/// evaluator of their own, so that they launch nothing and bring no further file into the repro.
void findFailingModules(const py::Evaluator& followed, Session& session) {
  Sources sources;
  SourceSet files(sources, {.files = session.files->files(), .triton = followed.triton});
  Session quiet(nullptr, nullptr, {});
  py::Evaluator ev(sources, followed.target, quiet, followed.triton, files.loader());
  for (const SourceFile& file : session.files->files() | std::views::drop(1)) {
    try {
      py::SourceModule& module = py::moduleOfFile(ev, files.indexOf(file.name), file.name);
      py::Frame frame = {.module = &module, .scope = ev.make<py::Scope>()};
      const py::FrameGuard guard(ev, frame);
      for (const ast::Stmt* statement : module.tree.body) {
        if (isGuard(statement) || isPlainAssignment(statement)) {
          py::execute(ev, *statement);
        }
      }
    } catch (const Error& error) {
      return session.script.repro.unchecked.push_back(
          {files.placeOf(error.diagnostic.loc), concat("importing this file fails: ", error.diagnostic.message)});
    }
  }
}

void findMissingNames(py::Evaluator& ev, const py::SourceModule& script) {
  for (const ast::Stmt* statement : script.tree.body) {
    const auto* from = statement->tryAs<ast::ImportFrom>();
    auto* module = from != nullptr ? ev.modules.get(from->module.text).as<py::SourceModule>() : nullptr;
    if (module == nullptr || module->isLibrary() || !module->starred.empty()) {
      continue;
    }
    const std::vector<std::string> names = module->attributeNames();
    for (const ast::Alias& alias : from->names) {
      const py::Value bound = script.globals.get(alias.asName.text.empty() ? alias.name.text : alias.asName.text);
      if (bound.isUnknown() && std::ranges::find(names, alias.name.text) == names.end()) {
        Session::of(ev).unchecked(statement->loc, bound.as<py::Unknown>()->cause.message);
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

void noteUnfollowedCall(py::Evaluator& ev, std::string_view function, const Diagnostic& cause) {
  Session& session = Session::of(ev);
  if (!session.firstUnfollowed && !session.exited && !session.isTiming && !isHarmless(function, cause)) {
    session.firstUnfollowed = {.loc = ev.loc,
                               .message = concat("this call may fail: ", session.explain(cause, ev.loc))};
  }
}

void findHiddenErrors(py::Evaluator& ev) {
  Session& session = Session::of(ev);
  const repro::Repro& repro = session.script.repro;
  const auto isCheck = [](const repro::Step& step) { return std::holds_alternative<repro::Check>(step); };
  if (!repro.unchecked.empty() || std::ranges::none_of(repro.steps, isCheck)) {
    return;
  }
  if (session.firstUnfollowed) {
    return session.unchecked(session.firstUnfollowed->loc, session.firstUnfollowed->message);
  }
  findFailingModules(ev, session);
  findMissingNames(ev, py::moduleOfFile(ev, session.files->script()));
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
