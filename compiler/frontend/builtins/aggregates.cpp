// Aggregates: classes whose annotated fields hold tiles and constants, and which branches and loops carry.
#include <algorithm>

#include "compiler/frontend/builtins/arguments.h"
#include "compiler/frontend/builtins/classes.h"
#include "compiler/frontend/python/classes.h"
#include "compiler/frontend/python/execution.h"
#include "compiler/support/text.h"

namespace tk::frontend {
namespace {

using py::Value;

/// Its parts are its class's fields, in order.
class Aggregate final : public Record {
 public:
  Aggregate(py::Class& definition, py::Values fields) : Record(std::move(fields)), type(definition) {}

  std::string typeName() const override { return std::string(type.name); }
  Record* with(py::Evaluator& ev, py::Values values) const override {
    return ev.make<Aggregate>(type, std::move(values));
  }

  Value attribute(py::Evaluator& ev, std::string_view name) override {
    const auto field = std::find(type.fields.begin(), type.fields.end(), name);
    return field != type.fields.end() ? parts[field - type.fields.begin()]
                                      : py::bindMember(ev, type.member(ev, name), &type, this);
  }

  std::vector<std::string> attributeNames() override {
    std::vector<std::string> names(type.fields.begin(), type.fields.end());
    type.members.appendNames(names);
    return names;
  }

  Value item(py::Evaluator& ev, Value index) override {
    const Value method = attribute(ev, "__getitem__");
    return method.present() ? py::call(ev, method, {{index}}) : method;
  }

  py::Class& type;
};

/// A plain call of a Python function would turn typed scalars of known value into numbers.
void initialize(py::Evaluator& ev, Value constructor, const py::Arguments& arguments) {
  auto* function = constructor.as<py::Function>();
  if (function == nullptr || function->definition == nullptr || function->mode != py::Function::Mode::Python) {
    py::call(ev, constructor, arguments);
    return;
  }
  py::Frame frame{.module = function->module, .scope = ev.make<py::Scope>(function->closure), .function = function};
  frame.scope->bindings = py::bindArguments(ev, *function, arguments);
  const py::FrameGuard guard(ev, frame);
  py::execute(ev, function->definition->body);
}

class AggregateClass final : public py::Object {
 public:
  explicit AggregateClass(py::Class& definition) : type_(definition) {}

  std::string typeName() const override { return "class"; }
  std::string repr(py::Evaluator& /*ev*/) override { return std::string(type_.name); }
  Value attribute(py::Evaluator& ev, std::string_view name) override { return py::findAttribute(ev, &type_, name); }

  Value hasInstance(py::Evaluator& /*ev*/, Value value) override {
    const auto* aggregate = value.as<Aggregate>();
    return Value::boolean(aggregate != nullptr && aggregate->type.derivesFrom(&type_));
  }

  Value call(py::Evaluator& ev, const py::Arguments& arguments) override {
    const Value constructor = type_.member(ev, "__init__");
    if (!constructor.present()) {
      ev.raise("TypeError", concat("the aggregate ", type_.name, " needs an __init__ that sets its fields"));
    }
    auto* draft = ev.make<py::Instance>(&type_);
    py::Arguments withSelf = arguments;
    withSelf.positional.insert(withSelf.positional.begin(), draft);
    initialize(ev, constructor, withSelf);
    return ev.make<Aggregate>(type_, fieldsOf(ev, *draft));
  }

 private:
  py::Values fieldsOf(py::Evaluator& ev, const py::Instance& draft) const {
    for (const py::Binding& given : draft.attributes.bindings) {
      if (std::find(type_.fields.begin(), type_.fields.end(), given.name) == type_.fields.end()) {
        ev.raise("AttributeError", concat(type_.name, " has no field '", given.name, "'"), "annotate it in the class");
      }
    }
    py::Values fields;
    for (const std::string_view field : type_.fields) {
      fields.push_back(draft.attributes.get(field));
      if (!fields.back().present()) {
        ev.raise("AttributeError", concat(type_.name, ".__init__ does not set the field '", field, "'"));
      }
    }
    return fields;
  }

  py::Class& type_;
};

}  // namespace

Value makeAggregate(py::Call& call) {
  auto* type = call[0].as<py::Class>();
  if (type == nullptr) {
    call.ev.raise("TypeError", concat("only a class can be an aggregate, not a ", py::typeName(call[0])));
  }
  return call.ev.make<AggregateClass>(*type);
}

}  // namespace tk::frontend
