// What becomes of host code that cannot be followed. A test of a kernel's output turns into a check, whatever else the
// code could change becomes unknown, and whatever might hide a launch or a check keeps the verdict from "matches".
#include <algorithm>

#include "compiler/frontend/python/source_module.h"
#include "compiler/frontend/python/syntax_queries.h"
#include "compiler/frontend/python/unknowns.h"
#include "compiler/host/effects.h"
#include "compiler/host/intent.h"
#include "compiler/host/session.h"
#include "compiler/support/text.h"

namespace tk::host {
namespace {

using py::Value;

const Diagnostic& causeOf(Value unknown) { return unknown.as<py::Unknown>()->cause; }

/// The step of the check that this is the outcome of.
std::optional<size_t> comparisonBehind(const Session& session, Value unknown) {
  const auto found = session.outcomes.find(unknown.object()->serial);
  return found != session.outcomes.end() ? std::optional(found->second) : std::nullopt;
}

/// A statement tests an Unknown. If that comes from comparisons, as `any([a.equal(b), a.equal(c)])` does, it may not
/// need them all to hold.
void judgeComparisons(Session& session, Value unknown, Loc loc) {
  if (const std::optional<size_t> step = comparisonBehind(session, unknown)) {
    session.unjudged.erase(*step);
  } else if (causeOf(unknown).message == kOutcomeIsNotKnown) {
    for (const size_t each : std::exchange(session.unjudged, {})) {
      session.misuses.push_back({each, loc});
    }
  }
}

const ast::Expr& withoutNots(const ast::Expr& condition, int& count) {
  const auto* unary = condition.tryAs<ast::Unary>();
  return unary != nullptr && unary->op == ast::UnaryOp::Not ? withoutNots(*unary->operand, ++count) : condition;
}

/// The `not`s of this condition have been understood, so they are no misuse of the comparison under them.
void acceptNots(Session& session, const ast::Expr& condition) {
  int count = 0;
  withoutNots(condition, count);
  session.misuses.resize(session.misuses.size() - std::min(session.misuses.size(), static_cast<size_t>(count)));
}

/// Whether the statement's condition itself asked for the truth of a tensor, under any `not`. A test that a function
/// such as `all` or `max` made lies deeper in the evaluator, and is only a part of the condition.
bool isOwnTest(py::Evaluator& ev, Value unknown, const ast::Stmt& statement, const ast::Expr& condition) {
  const std::optional<Session::Test>& test = Session::of(ev).lastTest;
  int depth = ev.depth;
  withoutNots(condition, depth);
  const Loc tested = causeOf(unknown).loc;
  return test && test->unknown.identical(unknown) && test->depth == depth && tested.file == statement.loc.file &&
         tested.line >= statement.firstLine && tested.line <= statement.lastLine;
}

void skippedAssert(py::Evaluator& ev, const ast::Assert& statement, Value unknown) {
  Session& session = Session::of(ev);
  const std::optional<bool> polarity = polarityOf(*statement.condition);
  if (comparisonBehind(session, unknown)) {
    if (polarity == true) {
      acceptNots(session, *statement.condition);
    }
  } else if (polarity && isOwnTest(ev, unknown, statement, *statement.condition)) {
    checkCondition(ev, session.lastTest->condition, *polarity);
  } else {
    session.unchecked(statement.loc, session.explain(causeOf(unknown), statement.loc));
  }
}

/// The rest of the statement is lost, and with a `return` or the like in it, so is the rest of its function.
Value giveUp(py::Evaluator& ev, const ast::Stmt& statement, Value unknown, bool hasFailed) {
  Session& session = Session::of(ev);
  Diagnostic report = causeOf(unknown);
  report.loc = report.loc.known() ? report.loc : statement.loc;
  report.message = concat("the statement on line ", statement.loc.line,
                          hasFailed ? " stops early: " : " is skipped: ", report.message);
  session.remark(report);
  ev.locate(report.loc);
  session.mayFail(ev, report.message);
  Effects effects(ev);
  const ast::Stmt* const alone = &statement;
  const py::Function* function = ev.frame->function;
  const bool leaves = function != nullptr && (py::mayLeave(statement) || py::mayYield(statement));
  effects.add(leaves && function->definition != nullptr ? function->definition->body : ast::Block(&alone, 1));
  if (effects.mayDecide() || (hasFailed && statement.loc.file == session.files->script())) {
    session.unchecked(report.loc, report.message);
  }
  return effects.apply(py::holding(ev, ev.unknown(std::move(report)), {unknown}));
}

/// Whether the condition asks if Triton is there, as in `if HAS_TRITON:` or `if not is_triton_available():`.
bool asksForTriton(const ast::Expr& condition) {
  int nots = 0;
  std::string name(py::lastName(&withoutNots(condition, nots)));
  std::ranges::transform(name, name.begin(), [](char letter) { return static_cast<char>(letter | 0x20); });
  return (name.find("has") != std::string::npos && name.ends_with("triton")) ||
         (name.find("triton") != std::string::npos && name.ends_with("available"));
}

/// A call that follows the conventions of torch and NumPy.
Value callTame(py::Evaluator& ev, Value callee, std::string_view name, const py::Arguments& arguments) {
  const py::Values all = py::valuesOf(arguments);
  forgetOutputs(ev, name, arguments, callee);
  // A method that was stored earlier, as in `f = x.numpy().fill`, may be any.
  const bool isStored = arguments.site != nullptr && !arguments.site->callee->is<ast::Attribute>();
  const std::string word = concat(" ", name, " ");
  if (isStored || name.ends_with("_") ||
      std::string_view(" byteswap fill itemset partition put resize setfield sort ").find(word) != std::string::npos) {
    writeThrough(ev, callee);
  }
  if (arguments.site == nullptr || py::isMutator(name)) {
    py::Values& held = callee.as<py::Unknown>()->held;
    held.insert(held.end(), all.begin(), all.end());
  }
  const Value result = mayGiveView(name) ? py::holding(ev, callee, all) : callee;
  // A layer such as `nn.ReLU(inplace=True)` writes to what it is given later.
  const bool isLayer = !name.empty() && name[0] >= 'A' && name[0] <= 'Z';
  const auto isTrue = [](Value value) { return value.identical(Value::boolean(true)); };
  const bool mayWorkInPlace = isTrue(arguments.keyword("inplace")) || std::ranges::any_of(arguments.positional, isTrue);
  return isLayer && mayWorkInPlace ? ev.unknown(causeOf(callee)) : result;
}

}  // namespace

std::optional<bool> Session::decide(py::Evaluator& ev, const ast::If& statement, Value unknown) {
  const std::optional<bool> polarity = polarityOf(*statement.condition);
  if (asksForTriton(*statement.condition)) {
    return polarity;
  }
  if (files == nullptr || statement.loc.file == py::SourceModule::kLibraryFile) {
    return std::nullopt;
  }
  judgeComparisons(*this, unknown, statement.loc);
  const bool bodyFails = std::ranges::any_of(statement.body, fails);
  const bool elseFails = std::ranges::any_of(statement.orElse, fails);
  if (const std::optional<size_t> step = comparisonBehind(*this, unknown)) {
    // The branch for a match may only say so. The other may do anything, such as look for the differences.
    if (polarity && !(*polarity ? bodyFails : elseFails) &&
        onlyReports(*polarity ? statement.body : statement.orElse)) {
      acceptNots(*this, *statement.condition);
      return polarity;
    }
    misuses.push_back({*step, statement.loc});
  } else if (polarity && bodyFails != elseFails && isOwnTest(ev, unknown, statement, *statement.condition)) {
    checkCondition(ev, lastTest->condition, elseFails == *polarity);
    return elseFails;
  }
  // A guard that only raises is like an assertion: the script means to get past it.
  if (bodyFails != elseFails && onlyReports(bodyFails ? statement.body : statement.orElse)) {
    if (std::ranges::any_of(ev.attempts, [](const ast::Stmt* around) { return around->is<ast::Try>(); })) {
      guesses(ev, concat("a guard within a 'try' is taken to pass: ", causeOf(unknown).message));
    }
    unchecked(statement.loc, explain(causeOf(unknown), statement.loc));
    return elseFails;
  }
  return std::nullopt;
}

Value Session::skipped(py::Evaluator& ev, const ast::Stmt& statement, Value unknown) {
  if (files == nullptr || exited) {
    return unknown;
  }
  if (statement.loc.file == py::SourceModule::kLibraryFile) {
    // A function of the torch model then gives an Unknown. Any other may have been about to call the script's code.
    if (torchDepth == 0) {
      guesses(ev, causeOf(unknown).message);
    }
    return unknown;
  }
  if (const auto* assertion = statement.tryAs<ast::Assert>()) {
    skippedAssert(ev, *assertion, unknown);
    judgeComparisons(*this, unknown, statement.loc);
    return unknown;
  }
  if (const std::optional<size_t> step = comparisonBehind(*this, unknown)) {
    misuses.push_back({*step, statement.loc});
  }
  const auto* branch = statement.tryAs<ast::If>();
  if (branch != nullptr && onlyReports(branch->body) && onlyReports(branch->orElse)) {
    Effects effects(ev);
    effects.add(branch->body);
    effects.add(branch->orElse);
    if (!effects.mayDecide()) {
      return effects.apply(unknown);
    }
  }
  return giveUp(ev, statement, unknown, false);
}

Value Session::skippedParts(py::Evaluator& ev, const std::vector<const ast::Expr*>& parts, Value unknown) {
  if (files == nullptr || exited || ev.frame->module->isLibrary()) {
    return unknown;
  }
  const auto isText = [](const ast::Expr* part) { return part->is<ast::String>() || part->is<ast::FString>(); };
  if (const std::optional<size_t> step = comparisonBehind(*this, unknown);
      step && !std::ranges::all_of(parts, isText)) {
    misuses.push_back({*step, parts[0]->loc});
  }
  const auto isPlain = [&](const ast::Expr* part) {
    return isText(part) || part->is<ast::Int>() || part->is<ast::Float>() || part->is<ast::Bool>();
  };
  if (!std::ranges::all_of(parts, isPlain)) {
    mayFail(ev, concat("a part of this expression is skipped: ", explain(causeOf(unknown), ev.loc)));
  }
  Effects effects(ev);
  effects.add(parts);
  if (effects.mayDecide()) {
    unchecked(parts[0]->loc,
              concat("a part of this expression is skipped: ", explain(causeOf(unknown), parts[0]->loc)));
  }
  return effects.apply(unknown);
}

Value Session::failed(py::Evaluator& ev, const ast::Stmt& statement, Value unknown) {
  if (files == nullptr || exited || statement.loc.file == py::SourceModule::kLibraryFile) {
    return unknown;
  }
  // A definition or a constant that fails matters only to whatever reads it, and that reports it.
  const Diagnostic& error = causeOf(unknown);
  const bool defines = statement.is<ast::FunctionDef>() || statement.is<ast::ClassDef>() ||
                       ((statement.is<ast::Assign>() || statement.is<ast::AnnAssign>()) && error.notes.empty());
  if (!script.failure && !defines && statement.loc.file == files->script()) {
    script.failure = error;
  }
  return py::holding(ev, unknown, {giveUp(ev, statement, unknown, true)});
}

void Session::gaveUnknown(py::Evaluator& ev, const ast::Expr& expression, Value unknown) {
  const std::optional<size_t> step = comparisonBehind(*this, unknown);
  const std::string_view callee = calleeName(expression.tryAs<ast::Call>());
  if (step && expression.is<ast::Call>() && !ev.frame->module->isLibrary()) {
    unjudged.insert(*step);
  }
  const bool converts = callee == "int" || callee == "float" || callee == "sum" || callee == "max" || callee == "min";
  if (step && (converts || expression.is<ast::Unary>() || expression.is<ast::Binary>() ||
               expression.is<ast::Compare>() || expression.is<ast::Subscript>())) {
    misuses.push_back({*step, expression.loc});
  }
}

/// Before any launch, leaving stays an error, which says where the script left.
void Session::exits(py::Evaluator& ev, Value status) {
  if (script.launches.empty() || exited) {
    return;
  }
  const Value code = py::plainNumber(ev, status);
  if (code.isUnknown()) {
    judgeComparisons(*this, code, ev.loc);
    if (const std::optional<size_t> step = comparisonBehind(*this, code)) {
      misuses.push_back({*step, ev.loc});
    }
    unchecked(causeOf(code).loc, concat("the script's exit status is not known: ", causeOf(code).message));
  } else if (code.given() && !(code.isInteger() && code.asInteger() == 0)) {
    unchecked({}, concat("the script exits with the status ", py::repr(ev, code)));
  }
  exited = true;
}

void Session::guesses(py::Evaluator& ev, const std::string& reason) {
  if (files != nullptr && !exited && firstGuess.empty()) {
    firstGuess = explain({.loc = ev.loc, .message = reason}, {});
    unchecked(ev.loc, concat("from here on, host code may differ from Python's: ", reason));
  }
}

Value Session::unknownCall(py::Evaluator& ev, Value callee, const py::Arguments& arguments) {
  if (files == nullptr || exited) {
    return callee;
  }
  auto& unknown = *callee.as<py::Unknown>();
  const std::string_view name = calleeName(arguments.site);
  ++unfollowedCalls;
  if ((soundsLikeCheck(name) && name != "close") || name == "main" || name == "abort" || name.starts_with("_check")) {
    unchecked(ev.loc, explain(unknown.cause, ev.loc));
  }
  if (name.starts_with("register_") && name.ends_with("hook")) {
    guesses(ev, concat("a hook is left out: ", unknown.cause.message));
  }
  mayRaise(ev, callee);
  if (arguments.site != nullptr) {
    noteUnfollowedCall(ev, callee, arguments);
  }
  py::Values given = py::valuesOf(arguments);
  given.push_back(callee);
  const Reach reach(ev, given);
  const bool runsCode = arguments.site != nullptr && (!reach.functions.empty() || reach.hasObjects);
  if ((unknown.isTame || arguments.site == nullptr) && !runsCode) {
    return callTame(ev, callee, name, arguments);
  }
  // Code that is not at hand may change, keep and check whatever it is given, and call the functions among that.
  const Value result = py::holding(ev, callee, given);
  Effects effects(ev);
  for (const py::Function* function : reach.functions) {
    effects.addCall(*function, given);
  }
  effects.apply(callee);
  if (reach.hasObjects) {
    guesses(ev, concat("an object is given to a call that is not followed: ", unknown.cause.message));
  }
  if (unknown.isTame) {
    callTame(ev, callee, name, arguments);
  } else {
    reach.forget(ev, callee, true);
    unknown.held.insert(unknown.held.end(), given.begin(), given.end() - 1);
  }
  if (effects.mayDecide() || (!unknown.isTame && !reach.tensors.empty())) {
    const std::string reason = concat("this call is not followed: ", explain(unknown.cause, ev.loc));
    remark({.loc = ev.loc, .message = reason});
    unchecked(ev.loc, reason);
  }
  return result;
}

}  // namespace tk::host
