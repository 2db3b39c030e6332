// Evaluating expressions, and reading and binding names.
#include <algorithm>

#include "compiler/frontend/python/builtins.h"
#include "compiler/frontend/python/execution.h"
#include "compiler/frontend/python/iterators.h"
#include "compiler/frontend/python/numbers.h"
#include "compiler/frontend/python/operations.h"
#include "compiler/frontend/python/source_module.h"
#include "compiler/frontend/python/swapped.h"
#include "compiler/frontend/python/syntax_queries.h"
#include "compiler/frontend/python/unknowns.h"
#include "compiler/support/text.h"

namespace tk::py {
namespace {

using ast::ExprKind;

bool listed(const std::vector<std::string_view>& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

void noteIfUnknown(Evaluator& ev, std::string_view operation, Value left, Value right) {
  if (left.isUnknown() || right.isUnknown()) {
    ev.host.leftOut(ev, operation, {left, right});
  }
}

Value evaluateOptional(Evaluator& ev, const ast::Expr* expression) {
  return expression != nullptr ? evaluate(ev, *expression) : Value::none();
}

[[gnu::noinline]] Value noted(Evaluator& ev, const ast::Name& name, Value value) {
  if (ev.frame->isKernel) {
    ev.tracer->noteVariable(name.id, name.loc, value);
  }
  return value;
}

/// Takes the names that are declared `global` or `nonlocal` out of `locals`.
void forgetDeclared(ast::Block block, Scope& locals) {
  for (const ast::Stmt* statement : block) {
    const auto* global = statement->tryAs<ast::Global>();
    const auto* outer = statement->tryAs<ast::Nonlocal>();
    for (const ast::Identifier& name : global != nullptr  ? global->names
                                       : outer != nullptr ? outer->names
                                                          : ast::Seq<ast::Identifier>()) {
      locals.erase(name.text);
    }
    forEachBlock(*statement, [&](ast::Block inner) { forgetDeclared(inner, locals); });
  }
}

/// Whether the running function of the script assigns this name somewhere, and has not done so yet.
bool isUnboundLocal(Evaluator& ev, std::string_view name) {
  const Frame& frame = *ev.frame;
  Function* function = frame.function;
  if (function == nullptr || function->definition == nullptr || frame.isKernel || frame.module->isLibrary()) {
    return false;
  }
  for (const Scope* scope = frame.scope; scope != nullptr && scope != function->closure; scope = scope->parent) {
    if (scope->get(name).present()) {
      return false;
    }
  }
  constexpr std::string_view kLocals = "<locals>";
  if (!function->attributes.has(kLocals)) {
    auto* locals = ev.make<Scope>();
    for (const ast::Stmt* statement : function->definition->body) {
      std::ranges::for_each(boundNames(*statement), [&](std::string_view bound) { locals->set(bound, Value::none()); });
    }
    forgetDeclared(function->definition->body, *locals);
    function->attributes.set(kLocals, locals);
  }
  return function->attributes.get(kLocals).as<Scope>()->has(name);
}

Value evaluateName(Evaluator& ev, const ast::Name& name) {
  ev.locate(name.loc);
  if (isUnboundLocal(ev, name.id)) {
    ev.raise("NameError", concat("the local variable '", name.id, "' is read before it is assigned"));
  }
  if (const Value found = findName(ev, name.id); found.present()) {
    return found;
  }
  if (const Value assumed = ev.host.missingName(ev, name.id); assumed.present()) {
    return assumed;
  }
  for (const Value star : ev.frame->module->starred) {
    if (star.isUnknown()) {
      return star;
    }
  }
  std::vector<std::string> names = ev.frame->module->attributeNames();
  for (const Scope* scope = ev.frame->scope; scope != nullptr; scope = scope->parent) {
    scope->appendNames(names);
  }
  appendBuiltinNames(names);
  ev.raise("NameError", concat("'", name.id, "' is not defined"),
           name.id == "tl" ? "add 'import triton.language as tl'" : suggest(name.id, names));
}

/// Appends the items of a display, and gives the Unknown that a star could not expand, if any.
Value evaluateItems(Evaluator& ev, ast::Exprs items, Values& out) {
  Value unknown;
  for (const ast::Expr* entry : items) {
    const auto* starred = entry->tryAs<ast::Starred>();
    if (starred == nullptr) {
      out.push_back(evaluate(ev, *entry));
      continue;
    }
    const Value all = elements(ev, evaluate(ev, *starred->value));
    if (all.isUnknown()) {
      unknown = out.emplace_back(all);
      continue;
    }
    ev.spend(static_cast<int64_t>(all.items().size()));
    out.insert(out.end(), all.items().begin(), all.items().end());
  }
  return unknown;
}

Value collect(Evaluator& ev, Kind kind, Values items) {
  if (kind != Kind::Set) {
    return ev.make<Sequence>(kind, std::move(items));
  }
  Dict* set = ev.make<Dict>(Kind::Set);
  for (const Value entry : items) {
    set->set(ev, entry, Value::none());
  }
  return set;
}

[[gnu::noinline]] Value evaluateDisplay(Evaluator& ev, Kind kind, ast::Exprs items) {
  Values values;
  const Value unknown = evaluateItems(ev, items, values);
  return unknown.present() ? holding(ev, unknown, values) : collect(ev, kind, std::move(values));
}

[[gnu::noinline]] Value evaluateDict(Evaluator& ev, const ast::Dict& display) {
  Dict* dict = ev.make<Dict>();
  for (const ast::DictItem& entry : display.items) {
    const Value key = evaluateOptional(ev, entry.key);
    const Value value = evaluate(ev, *entry.value);
    if (entry.key != nullptr) {
      dict->set(ev, key, value);
    } else {
      updateDict(ev, *dict, value, {});
    }
  }
  return dict;
}

/// Appends the elements, or keys and values in turn. Gives the Unknown that stopped it, if any.
Value runClauses(Evaluator& ev, const ast::Comprehension& node, size_t level, Values& out) {
  const DepthGuard guard(ev);
  if (level == node.clauses.size()) {
    if (node.key != nullptr) {
      out.push_back(evaluate(ev, *node.key));
    }
    out.push_back(evaluate(ev, *node.element));
    return {};
  }
  const ast::ForClause& clause = node.clauses[level];
  const Value iterator = iterate(ev, evaluate(ev, *clause.iterable));
  for (Value item; !iterator.isUnknown() && (item = static_cast<Iterator*>(iterator.object())->next(ev)).present();) {
    assign(ev, *clause.target, item);
    Value outcome = meetsConditions(ev, clause);
    outcome = outcome.identical(Value::boolean(true)) ? runClauses(ev, node, level + 1, out) : outcome;
    if (outcome.isUnknown()) {
      return outcome;
    }
  }
  return iterator.current().isUnknown() ? iterator.current() : Value();
}

[[gnu::noinline]] Value evaluateComprehension(Evaluator& ev, const ast::Comprehension& node) {
  using Form = ast::Comprehension::Form;
  if (const ast::Expr* walrus = ev.inKernel() ? nullptr : findWalrus(node)) {
    ev.host.guesses(
        ev, concat("a comprehension's '", walrus->as<ast::Walrus>().target->id, " :=' binds no name outside it"));
  }
  if (node.form == Form::Generator && !ev.inKernel()) {
    return makeGenerator(ev, node);
  }
  const Swapped<Scope*> scope(ev.frame->scope, ev.make<Scope>(ev.frame->scope));
  const Swapped<Class*> definingClass(ev.frame->definingClass, nullptr);
  Values out;
  if (const Value unknown = runClauses(ev, node, 0, out); unknown.present()) {
    return ev.host.skippedParts(ev, {&node}, unknown);
  }
  if (node.form != Form::Dict) {
    const Value all = collect(ev, node.form == Form::Set ? Kind::Set : Kind::List, std::move(out));
    return node.form == Form::Generator ? iterate(ev, all) : all;
  }
  Dict* dict = ev.make<Dict>();
  for (size_t i = 0; i < out.size(); i += 2) {
    dict->set(ev, out[i], out[i + 1]);
  }
  return dict;
}

[[gnu::noinline]] Value evaluateFString(Evaluator& ev, const ast::FString& node) {
  std::string text;
  Value lost;
  for (const ast::Expr* part : node.parts) {
    const auto* field = part->tryAs<ast::Formatted>();
    if (field == nullptr) {
      text += part->as<ast::String>().value;
      continue;
    }
    Value value = evaluate(ev, *field->value);
    const Value spec = field->spec != nullptr ? evaluate(ev, *field->spec) : Value();
    if (const Value unknown = spec.isUnknown() ? spec : findUnknown(value); unknown.present()) {
      if (spec.is(Kind::Str) && !spec.text().empty()) {
        ev.host.leftOut(ev, "format", {ev.string(concat("{:", spec.text(), "}")), value});
      }
      lost = unknown;
      continue;
    }
    ev.locate(field->loc);
    if (field->conversion != 0) {
      value = ev.string(field->conversion == 's' ? str(ev, value) : repr(ev, value));
    }
    text += format(ev, value, spec.present() ? spec.text() : "");
  }
  return lost.present() ? lost : ev.string(std::move(text));
}

Value evaluateLogical(Evaluator& ev, const ast::Logical& node) {
  if (ev.inKernel()) {
    return ev.tracer->logical(node);
  }
  for (auto operand = node.operands.begin(); operand + 1 != node.operands.end(); ++operand) {
    const Value value = evaluate(ev, **operand);
    const Value holds = truth(ev, value);
    if (holds.isUnknown()) {
      return ev.host.skippedParts(ev, {operand + 1, node.operands.end()}, holding(ev, holds, {value}));
    }
    if ((holds.asInteger() != 0) == (node.op == ast::LogicalOp::Or)) {
      return value;
    }
  }
  return evaluate(ev, *node.operands.back());
}

[[gnu::noinline]] Value evaluateCompare(Evaluator& ev, const ast::Compare& node) {
  Value left = evaluate(ev, *node.left);
  Value result;
  for (const ast::Comparison& step : node.comparisons) {
    if (result.present() && !result.is(Kind::Tile) && !truth(ev, result).identical(Value::boolean(true))) {
      break;
    }
    const Value right = evaluate(ev, *step.right);
    ev.locate(node.loc);
    noteIfUnknown(ev, spelling(step.op), left, right);
    const Value holds = compare(ev, step.op, left, right);
    result = result.is(Kind::Tile) ? binary(ev, ast::BinaryOp::BitAnd, result, holds) : holds;
    left = right;
  }
  return result;
}

Value evaluateConditional(Evaluator& ev, const ast::Conditional& node) {
  const Value condition = evaluate(ev, *node.condition);
  if (condition.is(Kind::Tile) && ev.tracer != nullptr) {
    return ev.tracer->conditional(node, condition);
  }
  const Value holds = truth(ev, condition);
  return holds.isUnknown() ? ev.host.skippedParts(ev, {node.then, node.otherwise}, holds)
                           : evaluate(ev, holds.asInteger() != 0 ? *node.then : *node.otherwise);
}

Function* makeCallable(Evaluator& ev, std::string_view name, Loc loc, ast::Seq<ast::Parameter> parameters) {
  auto* function = ev.make<Function>();
  function->name = name;
  function->loc = loc;
  function->parameters = parameters;
  function->module = ev.frame->module;
  function->closure = closureScope(ev);
  function->owner = ev.frame->definingClass;
  function->mode = ev.inKernel() ? Function::Mode::Jit : Function::Mode::Python;
  function->defaults.reserve(parameters.size());
  for (const ast::Parameter& parameter : parameters) {
    function->defaults.push_back(parameter.defaultValue != nullptr ? evaluate(ev, *parameter.defaultValue) : Value());
  }
  return function;
}

/// Gives the Unknown that a star could not expand, if any.
Value appendArgument(Evaluator& ev, const ast::Argument& argument, Arguments& out) {
  Value value = evaluate(ev, *argument.value);
  switch (argument.kind) {
    case ast::Argument::Kind::Positional:
      out.positional.push_back(value);
      return {};
    case ast::Argument::Kind::Keyword:
      out.keywords.push_back({argument.name.text, value});
      return {};
    case ast::Argument::Kind::Star:
      value = elements(ev, value);
      if (!value.isUnknown()) {
        ev.spend(static_cast<int64_t>(value.items().size()));
        out.positional.insert(out.positional.end(), value.items().begin(), value.items().end());
      }
      break;
    case ast::Argument::Kind::DoubleStar:
      for (const Value key : value.isUnknown() ? Values() : toValues(ev, value)) {
        out.keywords.push_back({toText(ev, key, "a keyword"), item(ev, value, key)});
      }
      break;
  }
  return value.isUnknown() ? value : Value();
}

[[gnu::noinline]] Value evaluateCall(Evaluator& ev, const ast::Call& node) {
  const Value callee = evaluate(ev, *node.callee);
  Value unexpanded;
  Arguments arguments{.site = &node};
  arguments.positional.reserve(node.arguments.size());
  for (const ast::Argument& argument : node.arguments) {
    if (const Value unknown = appendArgument(ev, argument, arguments); unknown.present()) {
      unexpanded = arguments.positional.emplace_back(unknown);
    }
  }
  ev.locate(node.loc);
  if (unexpanded.present() && !callee.isUnknown()) {
    return ev.host.unknownCall(ev, holding(ev, unexpanded, {callee}), arguments);
  }
  return call(ev, callee, arguments);
}

[[gnu::noinline]] Value evaluateRare(Evaluator& ev, const ast::Expr& node) {
  ev.locate(node.loc);
  if (const auto* slice = node.tryAs<ast::Slice>()) {
    const Value start = evaluateOptional(ev, slice->start);
    const Value stop = evaluateOptional(ev, slice->stop);
    const Value step = evaluateOptional(ev, slice->step);
    return ev.make<Slice>(start, stop, step);
  }
  if (const auto* lambda = node.tryAs<ast::Lambda>()) {
    Function* function = makeCallable(ev, "lambda", node.loc, lambda->parameters);
    function->lambdaBody = lambda->body;
    return function;
  }
  if (const auto* walrus = node.tryAs<ast::Walrus>()) {
    const Value value = evaluate(ev, *walrus->value);
    bindName(ev, walrus->target->id, value);
    return value;
  }
  if (node.is<ast::Yield>()) {
    ev.raise("NotImplementedError", "a 'yield' within an expression is not followed");
  }
  if (node.is<ast::Ellipsis>()) {
    return findBuiltinName(ev, "Ellipsis");
  }
  return ev.unknown(concat(describe(node.kind), " is not supported"));
}

Value evaluateNode(Evaluator& ev, const ast::Expr& node) {
  switch (node.kind) {
    case ExprKind::Name:
      return noted(ev, node.as<ast::Name>(), evaluateName(ev, node.as<ast::Name>()));
    case ExprKind::None:
      return Value::none();
    case ExprKind::Bool:
      return Value::boolean(node.as<ast::Bool>().value);
    case ExprKind::Int:
      ev.locate(node.loc);
      return node.as<ast::Int>().tooLarge ? parseInteger(ev, node.as<ast::Int>().text, 0)
                                          : Value::integer(node.as<ast::Int>().value);
    case ExprKind::Float:
      return Value::real(node.as<ast::Float>().value);
    case ExprKind::String:
      return ev.string(std::string(node.as<ast::String>().value));
    case ExprKind::FString:
      return evaluateFString(ev, node.as<ast::FString>());
    case ExprKind::Tuple:
      return evaluateDisplay(ev, Kind::Tuple, node.as<ast::Tuple>().items);
    case ExprKind::List:
      return evaluateDisplay(ev, Kind::List, node.as<ast::List>().items);
    case ExprKind::Set:
      return evaluateDisplay(ev, Kind::Set, node.as<ast::Set>().items);
    case ExprKind::Dict:
      return evaluateDict(ev, node.as<ast::Dict>());
    case ExprKind::Comprehension:
      return evaluateComprehension(ev, node.as<ast::Comprehension>());
    case ExprKind::Unary: {
      const Value operand = evaluate(ev, *node.as<ast::Unary>().operand);
      ev.locate(node.loc);
      return unary(ev, node.as<ast::Unary>().op, operand);
    }
    case ExprKind::Binary: {
      const Value left = evaluate(ev, *node.as<ast::Binary>().left);
      const Value right = evaluate(ev, *node.as<ast::Binary>().right);
      ev.locate(node.loc);
      return binary(ev, node.as<ast::Binary>().op, left, right);
    }
    case ExprKind::Logical:
      return evaluateLogical(ev, node.as<ast::Logical>());
    case ExprKind::Compare:
      return evaluateCompare(ev, node.as<ast::Compare>());
    case ExprKind::Conditional:
      return evaluateConditional(ev, node.as<ast::Conditional>());
    case ExprKind::Attribute: {
      const Value object = evaluate(ev, *node.as<ast::Attribute>().object);
      ev.locate(node.as<ast::Attribute>().name.loc);
      const std::string_view name = node.as<ast::Attribute>().name.text;
      return ev.host.readAttribute(ev, object, name, attribute(ev, object, name));
    }
    case ExprKind::Subscript: {
      const Value object = evaluate(ev, *node.as<ast::Subscript>().object);
      const Value index = evaluate(ev, *node.as<ast::Subscript>().index);
      ev.locate(node.loc);
      noteIfUnknown(ev, "[]", object, index);
      return item(ev, object, index);
    }
    case ExprKind::Call:
      return evaluateCall(ev, node.as<ast::Call>());
    default:
      return evaluateRare(ev, node);
  }
}

/// A kernel cannot go on with an unknown value.
[[gnu::noinline]] Value replaceOrFail(Evaluator& ev, const ast::Expr& node, Value unknown) {
  if (const Value other = node.is<ast::Name>() ? ev.tracer->standIn(lastName(&node), unknown) : Value();
      other.present()) {
    return other;
  }
  const bool isNamed = node.is<ast::Name>() || node.is<ast::Attribute>();
  ev.failUnknown(unknown, isNamed ? concat("'", lastName(&node), "'") : "this expression");
}

void unpack(Evaluator& ev, const ast::Expr& target, ast::Exprs parts, Value value) {
  ev.locate(target.loc);
  const Value all = elements(ev, value);
  noteIfUnknown(ev, "unpacking", all, Value::integer(std::ssize(parts)));
  const bool starred =
      std::any_of(parts.begin(), parts.end(), [](const ast::Expr* e) { return e->is<ast::Starred>(); });
  const Values items = all.isUnknown() ? Values(parts.size(), all) : all.items();
  if (starred ? items.size() + 1 < parts.size() : items.size() != parts.size()) {
    ev.raise("ValueError", concat("cannot unpack ", items.size(), " values into ", parts.size(), " names"));
  }
  auto next = items.begin();
  for (const ast::Expr* part : parts) {
    if (const auto* star = part->tryAs<ast::Starred>()) {
      const auto end = next + static_cast<std::ptrdiff_t>(items.size() + 1 - parts.size());
      assign(ev, *star->value, all.isUnknown() ? all : ev.list(Values(next, end)));
      next = end;
    } else {
      assign(ev, *part, *next++);
    }
  }
}

}  // namespace

Value evaluate(Evaluator& ev, const ast::Expr& expression) {
  const DepthGuard guard(ev);
  Value value = evaluateNode(ev, expression).current();
  if (ev.frame->isKernel) {
    if (value.isUnknown()) {
      value = replaceOrFail(ev, expression, value);
    }
    ev.tracer->evaluated(expression, value);
  } else if (value.isUnknown()) {
    ev.host.gaveUnknown(ev, expression, value);
  }
  return value;
}

Value meetsConditions(Evaluator& ev, const ast::ForClause& clause) {
  Value outcome = Value::boolean(true);
  for (const ast::Expr* condition : clause.conditions) {
    outcome = outcome.identical(Value::boolean(true)) ? truth(ev, evaluate(ev, *condition)) : outcome;
  }
  return outcome;
}

Arguments evaluateArguments(Evaluator& ev, ast::Seq<ast::Argument> arguments) {
  Arguments result;
  for (const ast::Argument& argument : arguments) {
    if (const Value unknown = appendArgument(ev, argument, result); unknown.present()) {
      ev.failUnknown(unknown, "this list of arguments");
    }
  }
  return result;
}

Value findName(Evaluator& ev, std::string_view name) {
  const Frame& frame = *ev.frame;
  const Scope* first = listed(frame.globalNames, name) ? nullptr : frame.scope;
  for (const Scope* scope = first; scope != nullptr; scope = scope->parent) {
    if (const Value found = scope->get(name); found.present()) {
      return found;
    }
  }
  Value found = frame.module->globals.get(name);
  if (!found.present()) {
    found = frame.module->find(ev, name);
  }
  if (!found.present() && frame.isKernel) {
    found = ev.tracer->builtinName(name);
  }
  return found.present() ? found : findBuiltinName(ev, name);
}

void bindName(Evaluator& ev, std::string_view name, Value value) {
  Scope* scope = ev.frame->scope;
  if (listed(ev.frame->globalNames, name)) {
    scope = &ev.frame->module->globals;
  } else if (listed(ev.frame->nonlocalNames, name)) {
    while (scope->parent != nullptr && !scope->get(name).present()) {
      scope = scope->parent;
    }
    ev.checkMutable(*scope);
  }
  scope->set(name, value);
}

void assign(Evaluator& ev, const ast::Expr& target, Value value) {
  if (const auto* name = target.tryAs<ast::Name>()) {
    bindName(ev, name->id, noted(ev, *name, value));
  } else if (const auto* member = target.tryAs<ast::Attribute>()) {
    const Value object = evaluate(ev, *member->object);
    ev.locate(target.loc);
    if (object.isUnknown()) {
      ev.host.readAttribute(ev, object, member->name.text, object);
    }
    setAttribute(ev, object, member->name.text, value);
  } else if (const auto* subscript = target.tryAs<ast::Subscript>()) {
    const Value object = evaluate(ev, *subscript->object);
    const Value index = evaluate(ev, *subscript->index);
    ev.locate(target.loc);
    noteIfUnknown(ev, "[]", object, index);
    setItem(ev, object, index, value);
  } else {
    unpack(ev, target, target.is<ast::Tuple>() ? target.as<ast::Tuple>().items : target.as<ast::List>().items, value);
  }
}

Function* makeFunction(Evaluator& ev, const ast::FunctionDef& definition) {
  Function* function = makeCallable(ev, definition.name.text, definition.loc, definition.parameters);
  function->definition = &definition;
  return function;
}

Scope* closureScope(const Evaluator& ev) {
  const Frame& frame = *ev.frame;
  const bool holdsLocals =
      frame.function != nullptr || (frame.definingClass == nullptr && frame.scope->parent != nullptr);
  return holdsLocals ? frame.scope : frame.scope->parent;
}

}  // namespace tk::py
