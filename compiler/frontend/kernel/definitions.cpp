#include "compiler/frontend/kernel/definitions.h"

#include <algorithm>
#include <set>

#include "compiler/frontend/python/execution.h"
#include "compiler/frontend/python/source_module.h"
#include "compiler/frontend/python/syntax_queries.h"

namespace tk::frontend {
namespace {

const ast::Expr* jitDecorator(const ast::FunctionDef& definition) {
  const auto found = std::find_if(definition.decorators.begin(), definition.decorators.end(),
                                  [](const ast::Expr* decorator) { return py::lastName(decorator) == "jit"; });
  return found != definition.decorators.end() ? *found : nullptr;
}

void collect(ast::Block block, std::vector<const ast::FunctionDef*>& found) {
  for (const ast::Stmt* statement : block) {
    if (const auto* definition = statement->tryAs<ast::FunctionDef>()) {
      if (jitDecorator(*definition) != nullptr) {
        found.push_back(definition);
      } else {
        collect(definition->body, found);
      }
    } else if (const auto* type = statement->tryAs<ast::ClassDef>()) {
      collect(type->body, found);
    } else {
      py::forEachBlock(*statement, [&](ast::Block inner) { collect(inner, found); });
    }
  }
}

/// Whether a literal list of names and positions has this parameter.
bool lists(const ast::Expr* list, std::string_view name, size_t position) {
  if (list == nullptr || !(list->is<ast::List>() || list->is<ast::Tuple>())) {
    return false;
  }
  const ast::Exprs items = list->is<ast::List>() ? list->as<ast::List>().items : list->as<ast::Tuple>().items;
  return std::any_of(items.begin(), items.end(), [&](const ast::Expr* item) {
    return item->is<ast::Int>() ? item->as<ast::Int>().value == position : py::lastName(item) == name;
  });
}

}  // namespace

std::vector<const ast::FunctionDef*> jitDefinitions(ast::Block body) {
  std::vector<const ast::FunctionDef*> found;
  collect(body, found);
  return found;
}

const ast::Expr* jitOption(const ast::FunctionDef& definition, std::string_view name) {
  const ast::Expr* decorator = jitDecorator(definition);
  if (decorator != nullptr && decorator->is<ast::Call>()) {
    for (const ast::Argument& argument : decorator->as<ast::Call>().arguments) {
      if (argument.name.text == name) {
        return argument.value;
      }
    }
  }
  return nullptr;
}

std::vector<KernelParameter> describeParameters(const ast::FunctionDef& definition, std::string_view text) {
  std::vector<KernelParameter> parameters;
  for (const ast::Parameter& source : definition.parameters) {
    const std::string_view annotation = py::lastName(source.annotation);
    const auto listedIn = [&](std::string_view option) {
      return lists(jitOption(definition, option), source.name.text, parameters.size());
    };
    KernelParameter parameter{std::string(source.name.text), source.name.loc, annotation == "constexpr"};
    parameter.specializeValue = !listedIn("do_not_specialize");
    parameter.specializeAlignment = parameter.specializeValue && !listedIn("do_not_specialize_on_alignment");
    if (const std::optional<DType> type = parseDType(annotation); type != DType::Ptr) {
      parameter.annotatedType = type;
    }
    if (source.defaultValue != nullptr) {
      parameter.defaultText = text.substr(source.defaultValue->offset, source.defaultValue->loc.length);
    }
    parameters.push_back(std::move(parameter));
  }
  return parameters;
}

py::Function* makeJitFunction(py::Evaluator& ev, py::SourceModule& module, const ast::FunctionDef& definition,
                              py::Scope* closure) {
  py::Frame frame{.module = &module, .scope = ev.make<py::Scope>(closure)};
  const py::FrameGuard guard(ev, frame);
  py::Function* function = py::makeFunction(ev, definition);
  function->mode = py::Function::Mode::Jit;
  return function;
}

std::vector<KernelInfo> listKernels(const Sources& sources, uint32_t file) {
  const ast::Module tree = ast::parseModule(sources[file].text, file);
  const std::vector<const ast::FunctionDef*> definitions = jitDefinitions(tree.body);
  std::set<std::string_view> named;
  for (const ast::FunctionDef* definition : definitions) {
    for (const std::string_view name : py::NameReads(definition->body).freeNames()) {
      if (name != definition->name.text) {
        named.insert(name);
      }
    }
  }
  std::vector<KernelInfo> kernels;
  for (const ast::FunctionDef* definition : definitions) {
    const std::string_view name = definition->name.text;
    kernels.push_back({std::string(name), definition->loc, describeParameters(*definition, tree.text),
                       py::returnsValue(definition->body) || named.contains(name)});
  }
  return kernels;
}

}  // namespace tk::frontend
