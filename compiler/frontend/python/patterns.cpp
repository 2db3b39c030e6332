// The patterns of `match`.
#include <algorithm>

#include "compiler/frontend/python/execution.h"
#include "compiler/frontend/python/operations.h"

namespace tk::py {
namespace {

bool capture(Evaluator& ev, const ast::Identifier& name, Value value) {
  if (!name.text.empty()) {
    bindName(ev, name.text, value);
  }
  return true;
}

bool matchSequence(Evaluator& ev, ast::Patterns patterns, const Values& items) {
  const bool starred =
      std::any_of(patterns.begin(), patterns.end(), [](const ast::Pattern* p) { return p->is<ast::StarPattern>(); });
  if (starred ? items.size() + 1 < patterns.size() : items.size() != patterns.size()) {
    return false;
  }
  auto next = items.begin();
  return std::all_of(patterns.begin(), patterns.end(), [&](const ast::Pattern* pattern) {
    const auto* star = pattern->tryAs<ast::StarPattern>();
    if (star == nullptr) {
      return matchPattern(ev, *pattern, *next++);
    }
    const auto first = next;
    next += static_cast<std::ptrdiff_t>(items.size() + 1 - patterns.size());
    return capture(ev, star->name, ev.list(Values(first, next)));
  });
}

bool matchMapping(Evaluator& ev, const ast::MappingPattern& pattern, const Dict& subject) {
  Dict* rest = ev.make<Dict>();
  rest->entries = subject.entries;
  for (const ast::MappingPatternItem& entry : pattern.items) {
    const Value value = rest->erase(ev, evaluate(ev, *entry.key));
    if (!value.present() || !matchPattern(ev, *entry.pattern, value)) {
      return false;
    }
  }
  return capture(ev, pattern.rest, rest);
}

bool matchClass(Evaluator& ev, const ast::ClassPattern& pattern, Value subject) {
  const Value type = evaluate(ev, *pattern.type);
  if (!toBool(ev, isInstance(ev, subject, type))) {
    return false;
  }
  for (size_t i = 0; i < pattern.items.size(); ++i) {
    std::string_view field = pattern.items[i].keyword.text;
    if (const auto* own = type.as<Class>(); field.empty() && own != nullptr && i < own->fields.size()) {
      field = own->fields[i];
    }
    const Value part = field.empty() ? subject : findAttribute(ev, subject, field);
    if (!part.present() || !matchPattern(ev, *pattern.items[i].pattern, part)) {
      return false;
    }
  }
  return true;
}

}  // namespace

bool matchPattern(Evaluator& ev, const ast::Pattern& pattern, Value subject) {
  const DepthGuard guard(ev);
  if (const auto* literal = pattern.tryAs<ast::ValuePattern>()) {
    const Value wanted = evaluate(ev, *literal->value);
    return toBool(ev,
                  compare(ev, wanted.kind() <= Kind::Bool ? ast::CompareOp::Is : ast::CompareOp::Eq, subject, wanted));
  }
  if (const auto* sequence = pattern.tryAs<ast::SequencePattern>()) {
    return subject.isSequence() && matchSequence(ev, sequence->items, Values(subject.items()));
  }
  if (const auto* mapping = pattern.tryAs<ast::MappingPattern>()) {
    return subject.is(Kind::Dict) && matchMapping(ev, *mapping, *subject.as<Dict>());
  }
  if (const auto* named = pattern.tryAs<ast::AsPattern>()) {
    return (named->pattern == nullptr || matchPattern(ev, *named->pattern, subject)) &&
           capture(ev, named->name, subject);
  }
  if (const auto* choice = pattern.tryAs<ast::OrPattern>()) {
    return std::any_of(choice->alternatives.begin(), choice->alternatives.end(),
                       [&](const ast::Pattern* option) { return matchPattern(ev, *option, subject); });
  }
  return matchClass(ev, pattern.as<ast::ClassPattern>(), subject);
}

}  // namespace tk::py
