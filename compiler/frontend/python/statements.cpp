// Running statements by Python's rules.
#include <algorithm>
#include <optional>
#include <utility>

#include "compiler/frontend/python/classes.h"
#include "compiler/frontend/python/execution.h"
#include "compiler/frontend/python/imports.h"
#include "compiler/frontend/python/operations.h"
#include "compiler/frontend/python/syntax_queries.h"
#include "compiler/support/text.h"

namespace tk::py {
namespace {

using ast::StmtKind;

/// Gives up on a statement whose course depends on `unknown`.
Flow abandon(Evaluator& ev, const ast::Stmt& statement, Value unknown) {
  ev.host.skipped(ev, statement, unknown.as<Unknown>()->cause);
  std::vector<Write> writes;
  collectWrites(statement, writes);
  for (const Write& write : writes) {
    const Value current = write.binds ? Value() : ev.frame->scope->get(write.name);
    if (write.binds || current.is(Kind::List) || current.is(Kind::Dict) || current.is(Kind::Set)) {
      bindName(ev, write.name, unknown);
    }
  }
  if (!mayLeave(statement)) {
    return Flow::Normal;
  }
  ev.frame->result = unknown;
  return Flow::Return;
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
      if (auto* instance = evaluate(ev, *member->object).as<Instance>()) {
        instance->attributes.erase(member->name.text);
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
  Value exception = statement.exception != nullptr ? evaluate(ev, *statement.exception) : Value::none();
  ev.locate(statement.loc);
  if (exception.is(Kind::Class)) {
    exception = call(ev, exception, {});
  }
  const Class* type = classOf(exception);
  if (type == nullptr) {
    ev.raise("RuntimeError", "the program raises an exception here");
  }
  const std::string text = str(ev, exception);
  const auto kind = type->name == "AssertionError" ? DiagnosticKind::Assertion : DiagnosticKind::Value;
  throw Raised(ev.diagnose(kind, concat(type->name, text.empty() ? "" : ": ", text)), type->name, exception);
}

[[gnu::noinline]] void executeAssert(Evaluator& ev, const ast::Assert& statement) {
  const Value holds = truth(ev, evaluate(ev, *statement.condition));
  if (holds.isUnknown()) {
    ev.host.skipped(ev, statement, holds.as<Unknown>()->cause);
  } else if (holds.asInteger() == 0) {
    const Value message = statement.message != nullptr ? evaluate(ev, *statement.message) : Value();
    ev.locate(statement.condition->loc);
    ev.raise("AssertionError", message.present() ? concat("assertion failed: ", str(ev, message)) : "assertion failed");
  }
}

Flow executeIf(Evaluator& ev, const ast::If& statement) {
  const Value holds = truth(ev, evaluate(ev, *statement.condition));
  const std::optional<bool> choice = holds.isUnknown() ? ev.host.decide(ev, statement, holds) : holds.asInteger() != 0;
  return choice ? execute(ev, *choice ? statement.body : statement.orElse) : abandon(ev, statement, holds);
}

[[gnu::noinline]] Flow executeWhile(Evaluator& ev, const ast::While& statement) {
  for (;;) {
    const Value holds = truth(ev, evaluate(ev, *statement.condition));
    if (holds.isUnknown()) {
      return abandon(ev, statement, holds);
    }
    if (holds.asInteger() == 0) {
      return execute(ev, statement.orElse);
    }
    if (const Flow flow = execute(ev, statement.body); flow >= Flow::Break) {
      return flow == Flow::Break ? Flow::Normal : flow;
    }
  }
}

[[gnu::noinline]] Flow executeFor(Evaluator& ev, const ast::For& statement) {
  const Value iterable = evaluate(ev, *statement.iterable);
  const auto* range = iterable.as<Range>();
  const Value all = range != nullptr ? Value() : elements(ev, iterable);
  if (all.isUnknown()) {
    return abandon(ev, statement, all);
  }
  for (Integer i = 0; i < (range != nullptr ? range->size() : static_cast<Integer>(all.items().size())); ++i) {
    assign(ev, *statement.target,
           range != nullptr ? Value::integer(range->start + (i * range->step)) : all.items()[static_cast<size_t>(i)]);
    if (const Flow flow = execute(ev, statement.body); flow >= Flow::Break) {
      return flow == Flow::Break ? Flow::Normal : flow;
    }
  }
  return execute(ev, statement.orElse);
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

[[gnu::noinline]] Flow executeWith(Evaluator& ev, const ast::With& statement, size_t level) {
  const DepthGuard guard(ev);
  if (level == statement.items.size()) {
    return executeAttempted(ev, statement, statement.body);
  }
  const ast::WithItem& entry = statement.items[level];
  const Value manager = evaluate(ev, *entry.context);
  // A generator made by `contextmanager` has already run to its end.
  const bool isManaged = !manager.isUnknown() && !manager.is(Kind::Iterator);
  Value entered = isManaged ? call(ev, attribute(ev, manager, "__enter__"), {}) : manager;
  if (manager.is(Kind::Iterator)) {
    entered = manager.items().empty() ? Value::none() : manager.items().front();
  }
  if (entry.target != nullptr) {
    assign(ev, *entry.target, entered);
  }
  Flow flow = Flow::Normal;
  const std::optional<Raised> raised = attempt(flow, [&] { return executeWith(ev, statement, level + 1); });
  const Value exception = raised ? exceptionObject(ev, *raised) : Value();
  Arguments arguments{Values(3, Value::none())};
  if (exception.present()) {
    arguments.positional = {classOf(exception), exception, Value::none()};
  }
  const Value swallow = isManaged ? call(ev, attribute(ev, manager, "__exit__"), arguments) : Value();
  if (raised && !(exception.present() && swallow.identical(Value::boolean(true)))) {
    throw Raised(*raised);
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
    if (!handler.name.text.empty()) {
      bindName(ev, handler.name.text, exception);
    }
    const Raised* const outer = std::exchange(ev.frame->handling, &raised);
    Flow flow = Flow::Normal;
    const std::optional<Raised> again = attempt(flow, [&] { return execute(ev, handler.body); });
    ev.frame->handling = outer;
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
  ev.frame->importGuards += guardsImports ? 1 : 0;
  const std::optional<Raised> raised = attempt(flow, [&] { return executeAttempted(ev, statement, statement.body); });
  ev.frame->importGuards -= guardsImports ? 1 : 0;
  const std::optional<Raised> pending = attempt(flow, [&] {
    if (raised) {
      return executeHandler(ev, statement, *raised);
    }
    return flow == Flow::Normal ? execute(ev, statement.orElse) : flow;
  });
  if (const Flow last = execute(ev, statement.finalBody); last != Flow::Normal) {
    return last;
  }
  if (pending) {
    throw Raised(*pending);
  }
  return flow;
}

[[gnu::noinline]] Flow executeMatch(Evaluator& ev, const ast::Match& statement) {
  const Value subject = evaluate(ev, *statement.subject);
  if (const Value unknown = findUnknown(subject); unknown.present()) {
    return abandon(ev, statement, unknown);
  }
  for (const ast::MatchCase& option : statement.cases) {
    if (matchPattern(ev, *option.pattern, subject) &&
        (option.guard == nullptr || toBool(ev, evaluate(ev, *option.guard)))) {
      return execute(ev, option.body);
    }
  }
  return Flow::Normal;
}

/// A decorator that cannot be followed leaves what it decorates as it is.
[[gnu::noinline]] void bindDecorated(Evaluator& ev, const ast::Stmt& statement, std::string_view name,
                                     ast::Exprs decorators, Value value) {
  for (auto decorator = decorators.rbegin(); decorator != decorators.rend(); ++decorator) {
    Value result = evaluate(ev, **decorator);
    ev.locate((*decorator)->loc);
    result = result.isUnknown() ? result : call(ev, result, {{value}});
    if (result.isUnknown()) {
      ev.host.skipped(ev, statement, result.as<Unknown>()->cause);
    } else {
      value = result;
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
      return;
    case StmtKind::AugAssign:
      return executeAugmented(ev, statement.as<ast::AugAssign>());
    case StmtKind::Delete:
      return executeDelete(ev, statement.as<ast::Delete>().targets);
    case StmtKind::Raise:
      executeRaise(ev, statement.as<ast::Raise>());
    case StmtKind::Assert:
      return executeAssert(ev, statement.as<ast::Assert>());
    case StmtKind::Import:
      return executeImport(ev, statement.as<ast::Import>());
    case StmtKind::ImportFrom:
      return executeImportFrom(ev, statement.as<ast::ImportFrom>());
    case StmtKind::Global:
      return declare(statement.as<ast::Global>().names, ev.frame->globalNames);
    case StmtKind::Nonlocal:
      return declare(statement.as<ast::Nonlocal>().names, ev.frame->nonlocalNames);
    case StmtKind::FunctionDef: {
      const auto& definition = statement.as<ast::FunctionDef>();
      return bindDecorated(ev, statement, definition.name.text, definition.decorators, makeFunction(ev, definition));
    }
    case StmtKind::ClassDef: {
      const auto& definition = statement.as<ast::ClassDef>();
      return bindDecorated(ev, statement, definition.name.text, definition.decorators, defineClass(ev, definition));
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
      executeSimple(ev, statement);
      return Flow::Normal;
  }
}

Flow execute(Evaluator& ev, ast::Block block) {
  for (const ast::Stmt* statement : block) {
    if (const Flow flow = execute(ev, *statement); flow != Flow::Normal) {
      return flow;
    }
  }
  return Flow::Normal;
}

}  // namespace tk::py
