// Passes that work within statements.
#include <algorithm>
#include <memory>

#include "compiler/frontend/python/syntax_queries.h"
#include "compiler/repro/reduce/outline.h"
#include "compiler/repro/reduce/search.h"
#include "compiler/support/text.h"

namespace tk::repro {
namespace {

/// No line is made longer than this.
constexpr size_t kLongestLine = 120;

using Offer = std::function<void(Edits edits)>;

/// Makes a pass of a function that offers edits of one file.
void attemptEdits(Search& search, std::string_view what, void (*list)(const Outline& outline, const Offer& offer)) {
  for (size_t file = 0; file < search.best().repro.files.size(); ++file) {
    search.attemptEach(what, [&](const Draft& draft) {
      const auto outline = std::make_shared<Outline>(draft.repro.files[file].text);
      Changes changes;
      list(*outline, [&](Edits edits) {
        changes.emplace_back(
            [outline, file, all = std::move(edits)](Draft& changed) { editFile(changed, file, outline->source, all); });
      });
      return changes;
    });
  }
}

std::string onOneLine(std::string_view text) {
  std::string line;
  for (size_t at = 0; at < text.size();) {
    if (text[at] != '\n' && text[at] != '\r') {
      line += text[at++];
      continue;
    }
    at = std::min(text.find_first_not_of(" \t\r\n", at), text.size());
    const bool closes = at < text.size() && (text[at] == ')' || text[at] == ']');
    line.erase(line.find_last_not_of(" \\") + 1);
    line += closes || line.ends_with('(') || line.ends_with('[') ? "" : " ";
  }
  return line;
}

void listJoins(const Outline& outline, const Offer& offer) {
  Edits edits;
  for (const Outline::Node& node : outline.nodes) {
    const std::string_view text = outline.source.textOf(*node.statement);
    if (text.find('\n') != std::string_view::npos && text.find('#') == std::string_view::npos &&
        onOneLine(text).size() + node.statement->loc.column <= kLongestLine) {
      edits.push_back(EditableSource::replace(*node.statement, onOneLine(text)));
    }
  }
  offer(edits);
}

/// The expression's text, in parentheses unless it binds tightly or stands alone in its new place.
std::string movedText(const EditableSource& source, const ast::Expr& moved, const ast::Expr& place) {
  const bool isTight = moved.is<ast::Name>() || moved.is<ast::Call>() || moved.is<ast::Attribute>() ||
                       moved.is<ast::Subscript>() || moved.is<ast::Int>() || moved.is<ast::Float>() ||
                       moved.is<ast::String>() || moved.is<ast::Bool>() || moved.is<ast::None>();
  const std::string_view before = source.text().substr(0, place.offset);
  const std::string_view after = source.text().substr(place.offset + place.loc.length);
  const bool isAlone = (before.ends_with('(') || before.ends_with(", ") || before.ends_with(" = ") ||
                        before.ends_with("+= ") || before.ends_with("return ")) &&
                       (after.empty() || after.find_first_of("),\n") == 0) && !moved.is<ast::Tuple>();
  const std::string text = onOneLine(source.textOf(moved));
  return isTight || isAlone ? text : concat("(", text, ")");
}

void listKeywordRemovals(const EditableSource& source, const ast::Call& call, const Offer& offer) {
  for (size_t i = 1; i < call.arguments.size(); ++i) {
    if (call.arguments[i].kind == ast::Argument::Kind::Keyword) {
      const Loc name = call.arguments[i].name.loc;
      const ast::Expr& value = *call.arguments[i].value;
      offer({{source.text().rfind(',', source.startOf(name.line) + name.column), value.offset + value.loc.length}});
    }
  }
}

/// Parentheses that an earlier change has left around a name or a number.
void listBracketRemoval(const EditableSource& source, const ast::Expr& atom, const Offer& offer) {
  const std::string_view before = source.text().substr(0, atom.offset);
  const size_t end = atom.offset + atom.loc.length;
  if (atom.height == 1 && (before.ends_with(" (") || before.ends_with("((")) &&
      source.text().substr(end).starts_with(')')) {
    offer({{atom.offset - 1, end + 1, std::string(source.textOf(atom))}});
  }
}

void listSimplifications(const Outline& outline, const Offer& offer) {
  const EditableSource& source = outline.source;
  const auto visit = [&](const ast::Expr& whole) {
    std::vector<const ast::Expr*> parts;
    py::appendChildren(whole, parts);
    if (const auto* call = whole.tryAs<ast::Call>()) {
      listKeywordRemovals(source, *call, offer);
      // Of `x.to(t)`, try `x`.
      parts.back() = call->callee->is<ast::Attribute>() ? call->callee->as<ast::Attribute>().object : nullptr;
    }
    for (const ast::Expr* part : whole.is<ast::Attribute>() ? std::vector<const ast::Expr*>() : parts) {
      if (part != nullptr && source.textOf(*part) != "tl") {
        offer({EditableSource::replace(whole, movedText(source, *part, whole))});
      }
    }
    listBracketRemoval(source, whole, offer);
    if (whole.is<ast::Call>() || whole.is<ast::Binary>()) {
      offer({EditableSource::replace(whole, "0")});
      offer({EditableSource::replace(whole, "1")});
    }
  };
  for (const Outline::Node& node : outline.nodes) {
    if (node.inKernel) {
      py::forEachExpression(py::ownExpressions(*node.statement), visit);
    }
  }
}

/// Where the function's statements read the name.
std::vector<const ast::Expr*> usesOf(const Outline& outline, size_t function, std::string_view name) {
  std::vector<const ast::Expr*> uses;
  for (size_t i = function + 1; i < outline.nodes[function].end; ++i) {
    py::forEachExpression(py::ownExpressions(*outline.nodes[i].statement), [&](const ast::Expr& part) {
      if (part.is<ast::Name>() && part.as<ast::Name>().id == name) {
        uses.push_back(&part);
      }
    });
  }
  return uses;
}

void listInlinings(const Outline& outline, const Offer& offer) {
  const EditableSource& source = outline.source;
  for (const Outline::Node& node : outline.nodes) {
    const auto* assign = node.statement->tryAs<ast::Assign>();
    if (!node.inKernel || assign == nullptr || assign->targets.size() != 1 || !assign->targets[0]->is<ast::Name>()) {
      continue;
    }
    const std::string_view name = assign->targets[0]->as<ast::Name>().id;
    const auto binds = [&](const Outline::Node& other) {
      return other.function == node.function && other.binds.contains(name);
    };
    const std::vector<const ast::Expr*> uses = usesOf(outline, node.function, name);
    bool fits = std::count_if(outline.nodes.begin(), outline.nodes.end(), binds) == 1 &&
                (uses.size() == 1 || assign->value->height == 1);
    Edits edits = {source.replaceLines(assign->firstLine, assign->lastLine)};
    for (const ast::Expr* use : uses) {
      edits.push_back(EditableSource::replace(*use, movedText(source, *assign->value, *use)));
      fits = fits && source.line(use->loc.line).size() + edits.back().text.size() <= kLongestLine;
    }
    if (fits) {
      offer(edits);
    }
  }
}

std::string parameterText(const EditableSource& source, const ast::Parameter& parameter) {
  const bool isAnnotated = parameter.annotation != nullptr;
  return concat(parameter.name.text, isAnnotated ? concat(": ", source.textOf(*parameter.annotation)) : "",
                parameter.defaultValue != nullptr ? concat(" = ", source.textOf(*parameter.defaultValue)) : "");
}

/// Takes the parameters out of the function's header and out of its launches.
void removeParameters(Draft& draft, size_t file, const EditableSource& source, const ast::FunctionDef& function,
                      const std::set<std::string_view>& names) {
  std::vector<std::string> kept;
  for (const ast::Parameter& parameter : function.parameters) {
    if (!names.contains(parameter.name.text)) {
      kept.push_back(parameterText(source, parameter));
    }
  }
  for (Step& step : draft.repro.steps) {
    auto* launch = std::get_if<Launch>(&step);
    if (launch != nullptr && launch->kernel.name == function.name.text) {
      std::erase_if(launch->arguments, [&](const Argument& argument) { return names.contains(argument.name); });
    }
  }
  editFile(draft, file, source,
           {EditableSource::replace(function, concat("def ", function.name.text, "(", join(kept, ", "), ")"))});
}

Changes listParameterRemovals(const Draft& draft, size_t file) {
  const auto outline = std::make_shared<Outline>(draft.repro.files[file].text);
  const std::vector<const Launch*> launches = launchesOf(draft.repro);
  Changes changes;
  for (size_t i = 0; i < outline->nodes.size(); ++i) {
    const auto* function = outline->nodes[i].statement->tryAs<ast::FunctionDef>();
    const auto launchesIt = [&](const Launch* launch) { return launch->kernel.name == function->name.text; };
    if (function == nullptr || std::none_of(launches.begin(), launches.end(), launchesIt)) {
      continue;
    }
    std::set<std::string_view> unused;
    for (const ast::Parameter& parameter : function->parameters) {
      if (usesOf(*outline, i, parameter.name.text).empty()) {
        unused.insert(parameter.name.text);
      }
    }
    const auto offer = [&](const std::set<std::string_view>& names) {
      changes.emplace_back([=](Draft& changed) { removeParameters(changed, file, outline->source, *function, names); });
    };
    offer(unused);
    for (const std::string_view name : unused) {
      offer({name});
    }
  }
  return changes;
}

}  // namespace

void joinLines(Search& search) { attemptEdits(search, "joined lines", listJoins); }

void simplifyExpressions(Search& search) { attemptEdits(search, "simplified an expression", listSimplifications); }

void inlineVariables(Search& search) { attemptEdits(search, "inlined a variable", listInlinings); }

void dropParameters(Search& search) {
  for (size_t file = 0; file < search.best().repro.files.size(); ++file) {
    search.attemptEach("removed parameters", [file](const Draft& draft) { return listParameterRemovals(draft, file); });
  }
}

}  // namespace tk::repro
