// The operators of operations.h.
#include <algorithm>
#include <cmath>

#include "compiler/frontend/python/container_subclass.h"
#include "compiler/frontend/python/iterators.h"
#include "compiler/frontend/python/numbers.h"
#include "compiler/frontend/python/operations.h"
#include "compiler/frontend/python/source_module.h"
#include "compiler/frontend/python/unknowns.h"
#include "compiler/support/text.h"

namespace tk::py {
namespace {

using ast::BinaryOp;
using ast::CompareOp;

/// In a kernel, lists are tuples.
bool sameSequenceKind(const Evaluator& ev, Value left, Value right) {
  return left.isSequence() && right.isSequence() && (left.kind() == right.kind() || ev.inKernel());
}

Value sequenceLike(Evaluator& ev, Value model, Values items) {
  return model.is(Kind::List) ? ev.list(std::move(items)) : withSubclassOf(model, ev.tuple(std::move(items)));
}

Value repeat(Evaluator& ev, Value sequence, Value times) {
  const size_t size = sequence.is(Kind::Str) ? sequence.text().size() : sequence.items().size();
  const auto count = static_cast<int64_t>(std::clamp<Integer>(size == 0 ? 0 : times.asInteger(), 0, INT32_MAX));
  ev.spend(count * static_cast<int64_t>(size));
  std::string text;
  Values items;
  for (int64_t i = 0; i < count; ++i) {
    if (sequence.is(Kind::Str)) {
      text += sequence.text();
    } else {
      items.insert(items.end(), sequence.items().begin(), sequence.items().end());
    }
  }
  return sequence.is(Kind::Str) ? ev.string(std::move(text)) : sequenceLike(ev, sequence, std::move(items));
}

Value combineDicts(Evaluator& ev, BinaryOp op, const Dict& left, const Dict& right) {
  const bool isSetOp = op == BinaryOp::BitAnd || op == BinaryOp::Sub || op == BinaryOp::BitXor;
  if (op != BinaryOp::BitOr && !(isSetOp && left.kind == Kind::Set)) {
    return {};
  }
  ev.spend(static_cast<int64_t>(left.entries.size() + right.entries.size()));
  Dict* result = ev.make<Dict>(left.kind);
  for (const Dict::Entry& entry : left.entries) {
    if (op == BinaryOp::BitOr || right.get(ev, entry.key).present() == (op == BinaryOp::BitAnd)) {
      result->entries.push_back(entry);
    }
  }
  for (const Dict::Entry& entry : right.entries) {
    if (op == BinaryOp::BitOr || (op == BinaryOp::BitXor && !left.get(ev, entry.key).present())) {
      result->set(ev, entry.key, entry.value);
    }
  }
  return result;
}

Value containerBinary(Evaluator& ev, BinaryOp op, Value left, Value right) {
  const auto repeats = [](Value value) { return value.isSequence() || value.is(Kind::Str); };
  const auto isClass = [](Value value) {
    return value.is(Kind::Builtin) || value.is(Kind::Class) || value.as<ContainerSubclass>() != nullptr;
  };
  if (op == BinaryOp::Add && sameSequenceKind(ev, left, right)) {
    Values items = left.items();
    items.insert(items.end(), right.items().begin(), right.items().end());
    return withSubclassOf(right, sequenceLike(ev, left, std::move(items)));
  }
  if (op == BinaryOp::Add && left.is(Kind::Str) && right.is(Kind::Str)) {
    return ev.string(left.text() + right.text());
  }
  if (op == BinaryOp::Mul && (repeats(left) || repeats(right))) {
    const Value times = plainNumber(ev, repeats(left) ? right : left);
    return times.isInteger() ? repeat(ev, repeats(left) ? left : right, times) : Value();
  }
  if (op == BinaryOp::Mod && left.is(Kind::Str)) {
    const Value unknown = findUnknown(right);
    return unknown.present() ? unknown : ev.string(formatPercent(ev, left.text(), right));
  }
  if (left.kind() == right.kind() && (left.is(Kind::Dict) || left.is(Kind::Set))) {
    return withSubclassOf(left, withSubclassOf(right, combineDicts(ev, op, *left.as<Dict>(), *right.as<Dict>())));
  }
  // A union of types, which `isinstance` takes as a tuple.
  return op == BinaryOp::BitOr && (isClass(left) || isClass(right)) ? ev.tuple({left, right}) : Value();
}

[[noreturn]] void badOperands(Evaluator& ev, std::string_view spelling, Value left, Value right) {
  ev.raise("TypeError", concat("'", spelling, "' does not apply to ", typeName(left), " and ", typeName(right)));
}

CompareOp mirrored(CompareOp op) {
  switch (op) {
    case CompareOp::Lt:
      return CompareOp::Gt;
    case CompareOp::Le:
      return CompareOp::Ge;
    case CompareOp::Gt:
      return CompareOp::Lt;
    case CompareOp::Ge:
      return CompareOp::Le;
    default:
      return op;
  }
}

/// In a container, a NaN equals itself and no other NaN. Numbers here have no identity to tell which.
void doubtNaNs(Evaluator& ev, Value left, Value right) {
  if (left.is(Kind::Float) && right.is(Kind::Float) && std::isnan(left.asReal()) && std::isnan(right.asReal())) {
    ev.host.guesses(ev, "whether two NaNs are one object is not followed");
  }
}

/// Whether `is` depends on how CPython shares equal values, which it does for sure only with small integers.
bool mayBeShared(Evaluator& ev, Value left, Value right) {
  if (left.kind() != right.kind() || ev.inKernel() || ev.frame->module->isLibrary()) {
    return false;
  }
  if (left.is(Kind::Int) || left.is(Kind::Float)) {
    return left.identical(right) && (left.is(Kind::Float) || left.asInteger() < -5 || left.asInteger() > 256);
  }
  return (left.is(Kind::Str) || left.is(Kind::Tuple)) && !left.identical(right) && !findUnknown(left).present() &&
         !findUnknown(right).present() && equal(ev, left, right);
}

/// A Bool or an Unknown.
Value sameElement(Evaluator& ev, Value left, Value right) {
  doubtNaNs(ev, left, right);
  if (left.identical(right) && !left.isUnknown()) {
    return Value::boolean(true);
  }
  return truth(ev, compare(ev, CompareOp::Eq, left, right));
}

Value compareSequences(Evaluator& ev, CompareOp op, const Values& left, const Values& right) {
  const DepthGuard guard(ev);
  for (size_t i = 0; i < left.size() && i < right.size(); ++i) {
    ev.spend();
    const Value same = sameElement(ev, left[i], right[i]);
    if (same.isUnknown()) {
      return same;
    }
    if (same.asInteger() == 0) {
      return op <= CompareOp::Ne ? Value::boolean(op == CompareOp::Ne) : compare(ev, op, left[i], right[i]);
    }
  }
  return Value::boolean(orderSatisfies(op, left.size() < right.size() ? -1 : (left.size() > right.size() ? 1 : 0)));
}

Value compareDicts(Evaluator& ev, CompareOp op, const Dict& left, const Dict& right) {
  const DepthGuard guard(ev);
  if (op >= CompareOp::Gt) {
    return compareDicts(ev, mirrored(op), right, left);
  }
  for (const Dict* side : {&left, &right}) {
    for (const Dict::Entry& entry : side->entries) {
      if (const Value unknown = findUnknown(entry.value); unknown.present()) {
        return unknown;
      }
    }
  }
  const bool within = std::all_of(left.entries.begin(), left.entries.end(), [&](const Dict::Entry& entry) {
    return equal(ev, right.get(ev, entry.key), entry.value);
  });
  const auto sameKey = [&](const Dict::Entry& a, const Dict::Entry& b) { return equal(ev, a.key, b.key); };
  if (left.subclass != nullptr && right.subclass != nullptr &&
      !std::ranges::equal(left.entries, right.entries, sameKey)) {
    return Value::boolean(op == CompareOp::Ne);  // Two OrderedDicts compare their order too.
  }
  const int order = left.entries.size() == right.entries.size() ? 0 : -1;
  return Value::boolean(within ? orderSatisfies(op, order) : op == CompareOp::Ne);
}

Value contains(Evaluator& ev, Value container, Value element) {
  if (container.is(Kind::Str)) {
    return Value::boolean(container.text().find(toText(ev, element, "what is sought in a string")) !=
                          std::string::npos);
  }
  if (container.is(Kind::Dict) || container.is(Kind::Set)) {
    const Value unknown = findUnknown(element);
    return unknown.present() ? unknown : Value::boolean(container.as<Dict>()->get(ev, element).present());
  }
  if (const auto* range = container.as<Range>(); range != nullptr && element.isInteger()) {
    const Integer distance = element.asInteger() - range->start;
    return Value::boolean(distance % range->step == 0 && distance / range->step >= 0 &&
                          distance / range->step < range->size());
  }
  if (container.kind() >= Kind::Instance) {
    if (const Value method = container.object()->attribute(ev, "__contains__"); method.present()) {
      return truth(ev, call(ev, method, {{element}}));
    }
  }
  const Value all = iterate(ev, container);
  Value result = Value::boolean(false);
  for (Value candidate; !all.isUnknown() && (candidate = all.as<Iterator>()->next(ev)).present();) {
    doubtNaNs(ev, element, candidate);
    const bool isSame = candidate.identical(element) && candidate.is(Kind::Opaque);
    Value same = isSame ? Value::boolean(true) : compare(ev, CompareOp::Eq, element, candidate);
    same = same.is(Kind::Opaque) ? truth(ev, same) : same;
    const bool undecided = same.is(Kind::Tile) && !plainNumber(ev, same).isNumber();
    if (undecided || same.isUnknown()) {
      result = binary(ev, BinaryOp::BitOr, result, same);
    } else if (toBool(ev, same)) {
      return Value::boolean(true);
    }
  }
  return all.current().isUnknown() ? all.current() : result;
}

Value comparePlain(Evaluator& ev, CompareOp op, Value left, Value right) {
  if (left.is(Kind::Str) && right.is(Kind::Str)) {
    return Value::boolean(orderSatisfies(op, left.text().compare(right.text())));
  }
  if (sameSequenceKind(ev, left, right)) {
    return compareSequences(ev, op, Values(left.items()), Values(right.items()));
  }
  if (left.kind() == right.kind() && (left.is(Kind::Set) || (left.is(Kind::Dict) && op <= CompareOp::Ne))) {
    return compareDicts(ev, op, *left.as<Dict>(), *right.as<Dict>());
  }
  return {};
}

}  // namespace

Value unary(Evaluator& ev, ast::UnaryOp op, Value operand) {
  if (operand.isUnknown()) {
    ev.host.leftOut(ev, spelling(op), {operand});
    return operand;
  }
  if (op == ast::UnaryOp::Not && !operand.is(Kind::Tile)) {
    const Value holds = truth(ev, operand);
    return holds.isUnknown() ? holds : Value::boolean(holds.asInteger() == 0);
  }
  if (operand.isInteger()) {
    const Integer value = operand.asInteger();
    return Value::integer(op == ast::UnaryOp::Plus ? value : (op == ast::UnaryOp::Minus ? -value : ~value));
  }
  if (operand.is(Kind::Float) && op != ast::UnaryOp::Invert) {
    return Value::real(op == ast::UnaryOp::Plus ? operand.asReal() : -operand.asReal());
  }
  const Value result = operand.object() != nullptr ? operand.object()->unary(ev, op) : Value();
  if (!result.present()) {
    ev.raise("TypeError", concat("unary '", spelling(op), "' does not apply to ", typeName(operand)));
  }
  return result;
}

Value binary(Evaluator& ev, BinaryOp op, Value left, Value right) {
  left = left.current();
  right = right.current();
  if (left.isUnknown() || right.isUnknown()) {
    ev.host.leftOut(ev, spelling(op), {left, right});
    // The result may hold a container's items, but arithmetic on a tensor makes a new one.
    const Value other = left.isUnknown() ? right : left;
    return holding(ev, left.isUnknown() ? left : right, {other.is(Kind::Opaque) ? Value() : other});
  }
  Value result = left.isNumber() && right.isNumber() ? numberBinary(ev, op, left, right)  //
                                                     : containerBinary(ev, op, left, right);
  if (!result.present() && left.object() != nullptr) {
    result = left.object()->binary(ev, op, right, false);
  }
  if (!result.present() && right.object() != nullptr) {
    result = right.object()->binary(ev, op, left, true);
  }
  if (!result.present()) {
    badOperands(ev, spelling(op), left, right);
  }
  return result;
}

Value inPlace(Evaluator& ev, BinaryOp op, Value left, Value right) {
  if (left.isUnknown() && !ev.inKernel()) {
    setItem(ev, left, Value::none(), right);  // For an array, `a += b` is a write.
  }
  if (left.object() == nullptr || left.isUnknown() || ev.inKernel()) {
    return binary(ev, op, left, right);
  }
  if (left.is(Kind::List) && op == BinaryOp::Add) {
    right = elements(ev, right);
  }
  if (isMutableContainer(left) && right.isUnknown()) {
    lose(ev, left, right);
    return left.current();
  }
  if (left.is(Kind::List) && (op == BinaryOp::Add || right.isInteger())) {
    const Values more = op == BinaryOp::Add ? toValues(ev, right) : binary(ev, op, left, right).items();
    ev.checkMutable(*left.object());
    left.items().resize(op == BinaryOp::Add ? left.items().size() : 0);
    left.items().insert(left.items().end(), more.begin(), more.end());
    return left;
  }
  // The object hears of an Unknown too, because whatever else refers to it changes as well.
  Value result = left.object()->inPlace(ev, op, right);
  if (!result.present()) {
    result = binary(ev, op, left, right);
    if (auto* dict = left.as<Dict>(); dict != nullptr && result.kind() == left.kind()) {
      ev.checkMutable(*dict);
      dict->outdateViews(ev);
      dict->entries = result.as<Dict>()->entries;
      return left;
    }
  }
  return result;
}

Value compare(Evaluator& ev, CompareOp op, Value left, Value right) {
  left = left.current();
  right = right.current();
  if (left.isUnknown() || right.isUnknown()) {
    return left.isUnknown() ? left : right;
  }
  if (op == CompareOp::Is || op == CompareOp::IsNot) {
    if (left.is(Kind::Opaque) && right.is(Kind::Bool) && typeName(left) == "bool") {
      return compare(ev, op == CompareOp::Is ? CompareOp::Eq : CompareOp::Ne, left, right);
    }
    if (mayBeShared(ev, left, right)) {
      ev.host.guesses(ev,
                      concat("whether two equal values of type ", typeName(left), " are one object is not followed"));
    }
    // Strings and dtypes are made afresh where Python would share one object.
    const bool byValue = left.kind() == right.kind() && (left.is(Kind::Str) || left.is(Kind::Type));
    return Value::boolean((byValue ? equal(ev, left, right) : left.identical(right)) == (op == CompareOp::Is));
  }
  if (op == CompareOp::In || op == CompareOp::NotIn) {
    const Value found = contains(ev, right, left);
    return op == CompareOp::In ? found : unary(ev, ast::UnaryOp::Not, found);
  }
  if (left.isNumber() && right.isNumber()) {
    return Value::boolean(numberCompare(op, left, right));
  }
  Value result = comparePlain(ev, op, left, right);
  if (!result.present() && left.object() != nullptr) {
    result = left.object()->compare(ev, op, right);
  }
  if (!result.present() && right.object() != nullptr) {
    result = right.object()->compare(ev, mirrored(op), left);
  }
  if (!result.present() && op > CompareOp::Ne) {
    badOperands(ev, spelling(op), left, right);
  }
  return result.present() ? result : Value::boolean(left.identical(right) == (op == CompareOp::Eq));
}

bool equal(Evaluator& ev, Value left, Value right) {
  doubtNaNs(ev, left, right);
  if (left.identical(right) && !left.isUnknown()) {
    return true;
  }
  if (left.is(Kind::Tile) || right.is(Kind::Tile)) {
    left = plainNumber(ev, left);
    right = plainNumber(ev, right);
    return left.isNumber() && right.isNumber() && numberCompare(CompareOp::Eq, left, right);
  }
  const Value same = compare(ev, CompareOp::Eq, left, right);
  if (same.isUnknown()) {
    ev.failUnknown(same, "this comparison");
  }
  return same.is(Kind::Bool) && same.asInteger() != 0;
}

Value truth(Evaluator& ev, Value value) {
  value = value.current();
  switch (value.kind()) {
    case Kind::Absent:
    case Kind::None:
      return Value::boolean(false);
    case Kind::Bool:
    case Kind::Int:
    case Kind::Float:
      return Value::boolean(value.asReal() != 0);
    case Kind::Str:
      return Value::boolean(!value.text().empty());
    case Kind::Tuple:
    case Kind::List:
    case Kind::Dict:
    case Kind::Set:
    case Kind::Range:
      return Value::boolean(length(ev, value).asInteger() != 0);
    case Kind::Unknown:
      return value;
    default: {
      const Value holds = value.object()->truth(ev);
      if (!holds.present()) {
        ev.raise("TypeError", concat("a ", typeName(value), " is neither true nor false"));
      }
      return holds;
    }
  }
}

}  // namespace tk::py
