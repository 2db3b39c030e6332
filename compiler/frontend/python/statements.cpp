// Running statements by Python's rules.
#include <algorithm>
#include <optional>
#include <utility>

#include "compiler/frontend/python/classes.h"
#include "compiler/frontend/python/execution.h"
#include "compiler/frontend/python/imports.h"
#include "compiler/frontend/python/iterators.h"
#include "compiler/frontend/python/operations.h"
#include "compiler/frontend/python/source_module.h"
#include "compiler/frontend/python/syntax_queries.h"
#include "compiler/frontend/python/unknowns.h"
#include "compiler/support/text.h"

namespace tk::py {
namespace {

using ast::StmtKind;

/// Gives up on a statement whose course depends on `unknown`.
[[gnu::noinline]] Flow abandon(Evaluator& ev, const ast::Stmt& statement, Value unknown) {
  unknown = ev.host.skipped(ev, statement, unknown);
  std::vector<Write> writes;
  collectWrites(statement, writes);
  for (const Write& write : writes) {
    if (const Value changed = write.binds ? Value() : findName(ev, write.name); isMutableContainer(changed)) {
      lose(ev, changed, unknown);
    }
  }
  for (const std::string_view name : boundNames(statement)) {
    bindName(ev, name, holding(ev, unknown, {ev.frame->scope->get(name)}));
  }
  if (!mayLeave(statement) && !mayYield(statement)) {
    return Flow::Normal;
  }
  ev.frame->result = unknown;
  return Flow::Return;
}

/// Where the current statement left off, if a generator is on its way back to its `yield`.
std::optional<Suspension> resumed(Evaluator& ev) {
  std::vector<Suspension>& suspended = ev.frame->suspended;
  if (suspended.empty()) {
    return std::nullopt;
  }
  const Suspension last = suspended.back();
  suspended.pop_back();
  return last;
}

/// Passes `flow` on, and remembers the place if it is a `yield`.
Flow suspending(Evaluator& ev, Flow flow, Suspension place) {
  if (flow == Flow::Yield) {
    ev.frame->suspended.push_back(place);
  }
  return flow;
}

[[gnu::noinline]] Flow executeYield(Evaluator& ev, const ast::Stmt& statement, const ast::Yield& yield) {
  const std::optional<Suspension> back = resumed(ev);
  if (back && ev.frame->thrown != nullptr) {
    throw Raised(*std::exchange(ev.frame->thrown, nullptr));
  }
  const Value value = back ? Value() : yield.value != nullptr ? evaluate(ev, *yield.value) : Value::none();
  const Value source = !yield.isFrom ? Value() : back ? back->object : iterate(ev, value);
  const Value item = !yield.isFrom ? value : source.isUnknown() ? Value() : source.as<Iterator>()->next(ev);
  if (source.current().isUnknown()) {
    return abandon(ev, statement, source.current());
  }
  if (item.present()) {
    ev.frame->result = item;
    return suspending(ev, Flow::Yield, {.object = source});
  }
  for (const ast::Expr* target : statement.is<ast::Assign>() ? statement.as<ast::Assign>().targets : ast::Exprs()) {
    assign(ev, *target, yield.isFrom ? ev.unknown("what a generator returns is not followed") : Value::none());
  }
  return Flow::Normal;
}

[[gnu::noinline]] void executeAugmented(Evaluator& ev, const ast::AugAssign& statement) {
  const auto updated = [&](Value current) {
    const Value operand = evaluate(ev, *statement.value);
    ev.locate(statement.loc);
    return inPlace(ev, statement.op, current, operand);
  };
  if (const auto* member = statement.target->tryAs<ast::Attribute>()) {
    const Value object = evaluate(ev, *member->object);
    setAttribute(ev, object, member->name.text, updated(attribute(ev, object, member->name.text)));
  } else if (const auto* subscript = statement.target->tryAs<ast::Subscript>()) {
    const Value object = evaluate(ev, *subscript->object);
    const Value index = evaluate(ev, *subscript->index);
    setItem(ev, object, index, updated(item(ev, object, index)));
  } else {
    assign(ev, *statement.target, updated(evaluate(ev, *statement.target)));
  }
}

void executeDelete(Evaluator& ev, ast::Exprs targets) {
  for (const ast::Expr* target : targets) {
    if (const auto* subscript = target->tryAs<ast::Subscript>()) {
      const Value object = evaluate(ev, *subscript->object);
      deleteItem(ev, object, evaluate(ev, *subscript->index));
    } else if (target->is<ast::Tuple>() || target->is<ast::List>()) {
      executeDelete(ev, target->is<ast::Tuple>() ? target->as<ast::Tuple>().items : target->as<ast::List>().items);
    } else if (const auto* member = target->tryAs<ast::Attribute>()) {
      const Value object = evaluate(ev, *member->object);
      if (auto* instance = object.as<Instance>()) {
        instance->attributes.erase(member->name.text);
      } else if (!object.isUnknown()) {
        ev.raise("NotImplementedError", concat("deleting an attribute of a ", typeName(object), " is not followed"));
      }
    } else {
      assign(ev, *target, {});
    }
  }
}

[[noreturn, gnu::noinline]] void executeRaise(Evaluator& ev, const ast::Raise& statement) {
  if (statement.exception == nullptr && ev.frame->handling != nullptr) {
    throw Raised(*ev.frame->handling);
  }
  const Value exception = statement.exception != nullptr ? evaluate(ev, *statement.exception) : Value::none();
  ev.locate(statement.loc);
  throw raising(ev, exception);
}

/// `assert a and b` is taken as two assertions, so that an unknown part does not hide the others.
[[gnu::noinline]] void executeAssert(Evaluator& ev, const ast::Assert& statement) {
  if (const auto* both = statement.condition->tryAs<ast::Logical>();
      both != nullptr && both->op == ast::LogicalOp::And) {
    ast::Assert part = statement;
    for (const ast::Expr* operand : both->operands) {
      part.condition = operand;
      executeAssert(ev, part);
    }
    return;
  }
  const Value holds = truth(ev, evaluate(ev, *statement.condition));
  if (holds.isUnknown()) {
    ev.host.skipped(ev, statement, holds);
  } else if (holds.asInteger() == 0) {
    const Value message = statement.message != nullptr ? evaluate(ev, *statement.message) : Value();
    ev.locate(statement.condition->loc);
    ev.raise("AssertionError", message.present() ? concat("assertion failed: ", str(ev, message)) : "assertion failed");
  }
}

Flow executeIf(Evaluator& ev, const ast::If& statement) {
  const std::optional<Suspension> back = resumed(ev);
  const Value holds = back ? Value::integer(back->position) : truth(ev, evaluate(ev, *statement.condition));
  const std::optional<bool> choice = holds.isUnknown() ? ev.host.decide(ev, statement, holds) : holds.asInteger() != 0;
  return choice ? suspending(ev, execute(ev, *choice ? statement.body : statement.orElse), {*choice ? 1U : 0U})
                : abandon(ev, statement, holds);
}

/// A `while` or a `for`. `goesOn` starts a trip and gives a Bool, or an Unknown.
template <typename Loop, typename Test>
Flow executeLoop(Evaluator& ev, const Loop& statement, std::optional<Suspension> back, Value iterator,
                 const Test& goesOn) {
  for (;; back.reset()) {
    const Value holds = back ? Value::integer(back->position) : goesOn();
    if (holds.isUnknown()) {
      return abandon(ev, statement, holds);
    }
    if (holds.asInteger() == 0) {
      return suspending(ev, execute(ev, statement.orElse), {0, iterator});
    }
    if (const Flow flow = execute(ev, statement.body); flow >= Flow::Break) {
      return flow == Flow::Break ? Flow::Normal : suspending(ev, flow, {1, iterator});
    }
  }
}

[[gnu::noinline]] Flow executeWhile(Evaluator& ev, const ast::While& statement) {
  return executeLoop(ev, statement, resumed(ev), {}, [&] { return truth(ev, evaluate(ev, *statement.condition)); });
}

[[gnu::noinline]] Flow executeFor(Evaluator& ev, const ast::For& statement) {
  const std::optional<Suspension> back = resumed(ev);
  const Value iterator = back ? back->object : iterate(ev, evaluate(ev, *statement.iterable));
  return executeLoop(ev, statement, back, iterator, [&] {
    const Value item = iterator.isUnknown() ? Value() : static_cast<Iterator*>(iterator.object())->next(ev);
    if (!item.present()) {
      return iterator.current().isUnknown() ? iterator.current() : Value::boolean(false);
    }
    assign(ev, *statement.target, item);
    return Value::boolean(true);
  });
}

/// Runs `body`, and gives back the exception that ended it. Handlers then run outside any C++ catch block.
template <typename Body>
std::optional<Raised> attempt(Flow& flow, const Body& body) {
  try {
    flow = body();
    return std::nullopt;
  } catch (const Raised& raised) {
    return raised;
  }
}

/// Runs the body of a `try` or a `with`, which is among `ev.attempts` meanwhile.
Flow executeAttempted(Evaluator& ev, const ast::Stmt& statement, ast::Block body) {
  struct Leave {
    Evaluator& ev;
    ~Leave() { ev.attempts.pop_back(); }
  };
  ev.attempts.push_back(&statement);
  const Leave leave{ev};
  return execute(ev, body);
}

/// These errors also arise where the evaluator lacks something that Python or a library has.
void noteCaught(Evaluator& ev, const Raised& raised) {
  const bool isDoubtful = raised.type == "AttributeError" || raised.type == "TypeError" || raised.type == "NameError" ||
                          raised.type == "NotImplementedError" || raised.type == "OverflowError";
  if (isDoubtful && !raised.object.present() && !ev.frame->module->isLibrary()) {
    ev.host.guesses(ev, concat("the script handles an error that Python may not raise: ", raised.diagnostic.message));
  }
}

/// The state of a handler or a `finally` cannot be kept while a generator waits.
Flow executeWithoutYield(Evaluator& ev, ast::Block block) {
  const Flow flow = execute(ev, block);
  if (flow == Flow::Yield) {
    ev.frame->suspended.clear();
    ev.raise("NotImplementedError", "a 'yield' under 'except' or 'finally' is not followed");
  }
  return flow;
}

/// Gives the context manager.
Value enter(Evaluator& ev, const ast::WithItem& entry) {
  const Value manager = evaluate(ev, *entry.context);
  if (const auto* unknown = manager.as<Unknown>(); unknown != nullptr && !unknown->isTame) {
    ev.host.guesses(ev, concat("a context manager is left out: ", unknown->cause.message));
  }
  if (manager.isUnknown()) {
    ev.host.leftOut(ev, "with", {manager});
  }
  const Value entered = manager.isUnknown() ? manager : call(ev, attribute(ev, manager, "__enter__"), {});
  if (entry.target != nullptr) {
    assign(ev, *entry.target, entered);
  }
  return manager;
}

[[gnu::noinline]] Flow executeWith(Evaluator& ev, const ast::With& statement, size_t level) {
  const DepthGuard guard(ev);
  if (level == statement.items.size()) {
    return executeAttempted(ev, statement, statement.body);
  }
  const std::optional<Suspension> back = resumed(ev);
  const Value manager = back ? back->object : enter(ev, statement.items[level]);
  Flow flow = Flow::Normal;
  const std::optional<Raised> raised = attempt(flow, [&] { return executeWith(ev, statement, level + 1); });
  if (flow == Flow::Yield) {
    return suspending(ev, flow, {.object = manager});
  }
  const Value exception = raised ? exceptionObject(ev, *raised) : Value();
  Arguments arguments{Values(3, Value::none())};
  if (exception.present()) {
    arguments.positional = {classOf(exception), exception, Value::none()};
  }
  const Value swallow = manager.isUnknown() ? Value() : call(ev, attribute(ev, manager, "__exit__"), arguments);
  if (raised && !(exception.present() && truth(ev, swallow).identical(Value::boolean(true)))) {
    throw Raised(*raised);
  }
  if (raised) {
    noteCaught(ev, *raised);
  }
  return flow;
}

bool catchesImportError(const ast::Expr* type) {
  if (type != nullptr && type->is<ast::Tuple>()) {
    const ast::Exprs options = type->as<ast::Tuple>().items;
    return std::any_of(options.begin(), options.end(), catchesImportError);
  }
  const std::string_view name = lastName(type);
  return type == nullptr || name == "ImportError" || name == "ModuleNotFoundError" || name == "Exception";
}

Flow executeHandler(Evaluator& ev, const ast::Try& statement, const Raised& raised) {
  const Value exception = exceptionObject(ev, raised);
  for (const ast::Handler& handler : exception.present() ? statement.handlers : ast::Seq<ast::Handler>()) {
    if (handler.type != nullptr &&
        !isInstance(ev, exception, evaluate(ev, *handler.type)).identical(Value::boolean(true))) {
      continue;
    }
    noteCaught(ev, raised);
    if (!handler.name.text.empty()) {
      bindName(ev, handler.name.text, exception);
    }
    const Raised* const outer = std::exchange(ev.frame->handling, &raised);
    Flow flow = Flow::Normal;
    const std::optional<Raised> again = attempt(flow, [&] { return executeWithoutYield(ev, handler.body); });
    ev.frame->handling = outer;
    if (!handler.name.text.empty()) {
      bindName(ev, handler.name.text, {});
    }
    if (again) {
      throw Raised(*again);
    }
    return flow;
  }
  throw Raised(raised);
}

[[gnu::noinline]] Flow executeTry(Evaluator& ev, const ast::Try& statement) {
  const bool guardsImports = std::any_of(statement.handlers.begin(), statement.handlers.end(),
                                         [](const ast::Handler& handler) { return catchesImportError(handler.type); });
  Flow flow = Flow::Normal;
  const std::optional<Suspension> back = resumed(ev);
  std::optional<Raised> raised;
  if (!back || back->position == 0) {
    ev.frame->importGuards += guardsImports ? 1 : 0;
    raised = attempt(flow, [&] { return suspending(ev, executeAttempted(ev, statement, statement.body), {0}); });
    ev.frame->importGuards -= guardsImports ? 1 : 0;
  }
  const std::optional<Raised> pending = attempt(flow, [&] {
    if (raised) {
      return executeHandler(ev, statement, *raised);
    }
    return flow == Flow::Normal ? suspending(ev, execute(ev, statement.orElse), {1}) : flow;
  });
  if (const Flow last = flow == Flow::Yield ? flow : executeWithoutYield(ev, statement.finalBody);
      last != Flow::Normal) {
    return last;
  }
  if (pending) {
    throw Raised(*pending);
  }
  return flow;
}

[[gnu::noinline]] Flow executeMatch(Evaluator& ev, const ast::Match& statement) {
  const auto executeCase = [&](size_t index) {
    return suspending(ev, execute(ev, statement.cases[index].body), {index});
  };
  if (const std::optional<Suspension> back = resumed(ev)) {
    return executeCase(back->position);
  }
  const Value subject = evaluate(ev, *statement.subject);
  if (const Value unknown = findUnknown(subject); unknown.present()) {
    return abandon(ev, statement, unknown);
  }
  for (const ast::MatchCase& option : statement.cases) {
    if (matchPattern(ev, *option.pattern, subject) &&
        (option.guard == nullptr || toBool(ev, evaluate(ev, *option.guard)))) {
      return executeCase(static_cast<size_t>(&option - statement.cases.data()));
    }
  }
  return Flow::Normal;
}

/// A decorator that cannot be followed leaves what it decorates as it is, so that a kernel under it still compiles.
[[gnu::noinline]] void bindDecorated(Evaluator& ev, std::string_view name, ast::Exprs decorators, Value plain) {
  Value value = plain;
  for (auto decorator = decorators.rbegin(); decorator != decorators.rend(); ++decorator) {
    Value result = evaluate(ev, **decorator);
    ev.locate((*decorator)->loc);
    result = result.isUnknown() ? result : call(ev, result, {{value}});
    if (!result.isUnknown()) {
      value = result;
      continue;
    }
    ev.host.leftOut(ev, "@", {result, value});
    if (auto* function = plain.as<Function>()) {
      function->skippedDecorator = result;
    } else {
      ev.host.guesses(ev, concat("a decorator of '", name, "' is left out: ", result.as<Unknown>()->cause.message));
    }
  }
  bindName(ev, name, value);
}

void declare(ast::Seq<ast::Identifier> names, std::vector<std::string_view>& declared) {
  for (const ast::Identifier& name : names) {
    declared.push_back(name.text);
  }
}

void executeSimple(Evaluator& ev, const ast::Stmt& statement) {
  switch (statement.kind) {
    case StmtKind::Expression:
      if (const ast::Expr* value = statement.as<ast::ExpressionStmt>().value; !value->is<ast::String>()) {
        evaluate(ev, *value);
      }
      return;
    case StmtKind::Assign: {
      const Value value = evaluate(ev, *statement.as<ast::Assign>().value);
      for (const ast::Expr* target : statement.as<ast::Assign>().targets) {
        assign(ev, *target, value);
      }
      return;
    }
    case StmtKind::AnnAssign:
      if (const auto& annotated = statement.as<ast::AnnAssign>(); annotated.value != nullptr) {
        assign(ev, *annotated.target, evaluate(ev, *annotated.value));
      }
      return ev.host.executed(ev, statement);
    case StmtKind::AugAssign:
      return executeAugmented(ev, statement.as<ast::AugAssign>());
    case StmtKind::Delete:
      return executeDelete(ev, statement.as<ast::Delete>().targets);
    case StmtKind::Raise:
      executeRaise(ev, statement.as<ast::Raise>());
    case StmtKind::Assert:
      return executeAssert(ev, statement.as<ast::Assert>());
    case StmtKind::Import:
      executeImport(ev, statement.as<ast::Import>());
      return ev.host.executed(ev, statement);
    case StmtKind::ImportFrom:
      executeImportFrom(ev, statement.as<ast::ImportFrom>());
      return ev.host.executed(ev, statement);
    case StmtKind::Global:
      return declare(statement.as<ast::Global>().names, ev.frame->globalNames);
    case StmtKind::Nonlocal:
      return declare(statement.as<ast::Nonlocal>().names, ev.frame->nonlocalNames);
    case StmtKind::FunctionDef: {
      const auto& definition = statement.as<ast::FunctionDef>();
      bindDecorated(ev, definition.name.text, definition.decorators, makeFunction(ev, definition));
      return ev.host.executed(ev, statement);
    }
    case StmtKind::ClassDef: {
      const auto& definition = statement.as<ast::ClassDef>();
      return bindDecorated(ev, definition.name.text, definition.decorators, defineClass(ev, definition));
    }
    default:
      return;
  }
}

}  // namespace

Flow execute(Evaluator& ev, const ast::Stmt& statement) {
  ev.locate(statement.loc);
  const DepthGuard guard(ev);
  switch (statement.kind) {
    case StmtKind::Break:
      return Flow::Break;
    case StmtKind::Continue:
      return Flow::Continue;
    case StmtKind::Return: {
      const ast::Expr* value = statement.as<ast::Return>().value;
      const Value result = value != nullptr ? evaluate(ev, *value) : Value::none();
      ev.frame->result = result;
      return Flow::Return;
    }
    case StmtKind::If:
      return executeIf(ev, statement.as<ast::If>());
    case StmtKind::While:
      return executeWhile(ev, statement.as<ast::While>());
    case StmtKind::For:
      return executeFor(ev, statement.as<ast::For>());
    case StmtKind::With:
      return executeWith(ev, statement.as<ast::With>(), 0);
    case StmtKind::Try:
      return executeTry(ev, statement.as<ast::Try>());
    case StmtKind::Match:
      return executeMatch(ev, statement.as<ast::Match>());
    default:
      if (const ast::Yield* yield = yieldOf(statement); yield != nullptr && ev.frame->function != nullptr) {
        return executeYield(ev, statement, *yield);
      }
      executeSimple(ev, statement);
      return Flow::Normal;
  }
}

Flow execute(Evaluator& ev, ast::Block block) {
  for (size_t i = resumed(ev).value_or(Suspension()).position; i < block.size(); ++i) {
    if (const Flow flow = execute(ev, *block[i]); flow != Flow::Normal) {
      return suspending(ev, flow, {i});
    }
  }
  return Flow::Normal;
}

}  // namespace tk::py
