// Reaching is by spelling alone, across all files, so it keeps too much rather than too little.
#include "compiler/repro/trim_sources.h"

#include <algorithm>
#include <set>
#include <utility>

#include "compiler/frontend/python/syntax_queries.h"
#include "compiler/syntax/parser.h"

namespace tk::repro {
namespace {

using Names = std::set<std::string_view>;

bool isWordCharacter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         static_cast<uint8_t>(c) >= 0x80;
}

/// The lines of a text, each without its comment.
std::vector<std::string_view> codeLines(std::string_view text) {
  std::vector<std::string_view> lines;
  std::string_view quote;  // Of the string that is open.
  size_t start = 0;
  size_t comment = std::string_view::npos;
  for (size_t at = 0; at <= text.size(); ++at) {
    if (at == text.size() || text[at] == '\n') {
      const std::string_view line = text.substr(start, std::min(at, comment) - start);
      lines.push_back(comment > at ? line : line.substr(0, line.find_last_not_of(" \t") + 1));
      start = at + 1;
      comment = std::string_view::npos;
    } else if (!quote.empty()) {
      if (text[at] == '\\' && at + 1 < text.size() && text[at + 1] != '\n') {
        ++at;
      } else if (text.substr(at).starts_with(quote)) {
        at += std::exchange(quote, {}).size() - 1;
      }
    } else if (comment == std::string_view::npos && text[at] == '#') {
      comment = at;
    } else if (comment == std::string_view::npos && (text[at] == '"' || text[at] == '\'')) {
      quote = text.substr(at, text.substr(at, 3) == std::string(3, text[at]) ? 3 : 1);
      at += quote.size() - 1;
    }
  }
  return lines;
}

void addWords(std::string_view text, Names& words) {
  for (auto at = text.begin(); (at = std::find_if(at, text.end(), isWordCharacter)) != text.end();) {
    const auto start = std::exchange(at, std::find_if_not(at, text.end(), isWordCharacter));
    words.emplace(start, at);
  }
}

/// The names that a statement binds and, with `changed`, those whose objects it may change.
void addWritten(const ast::Stmt& statement, bool changed, Names& names) {
  std::vector<py::Write> writes;
  py::collectWrites(statement, writes);
  for (const py::Write& write : writes) {
    if (write.binds || changed) {
      names.insert(write.name);
    }
  }
}

struct File {
  std::string_view name;
  ast::Module tree;
  std::vector<std::string_view> lines;
  std::vector<bool> kept;  ///< By statement.
};

/// The words of a statement, without a function's own variables.
Names namesReadBy(const ast::Stmt& statement, const File& file) {
  Names words;
  for (uint32_t line = statement.firstLine; line <= statement.lastLine; ++line) {
    addWords(file.lines[line - 1], words);
  }
  const auto* function = statement.tryAs<ast::FunctionDef>();
  if (function == nullptr || words.contains("global")) {
    return words;
  }
  Names locals;
  for (const ast::Stmt* inner : function->body) {
    addWritten(*inner, false, locals);
  }
  for (const ast::Parameter& parameter : function->parameters) {
    locals.insert(parameter.name.text);
  }
  std::erase_if(words, [&](std::string_view word) { return locals.contains(word); });
  for (const ast::Parameter& parameter : function->parameters) {
    if (const ast::Expr* value = parameter.defaultValue) {
      addWords(file.tree.text.substr(value->offset, value->loc.length), words);
    }
  }
  return words;
}

void addExpressions(const std::vector<Argument>& arguments, Names& names) {
  for (const Argument& argument : arguments) {
    if (argument.kind == Argument::Kind::Expression) {
      addWords(argument.text, names);
    }
    addExpressions(argument.items, names);
  }
}

void markReached(std::vector<File>& files, const std::vector<const KernelRef*>& roots, Names needed) {
  for (size_t known = 0; std::exchange(known, needed.size()) != needed.size();) {
    for (File& file : files) {
      for (size_t i = file.kept.size(); i-- > 0;) {
        const ast::Stmt& statement = *file.tree.body[i];
        Names written;
        addWritten(statement, true, written);
        const auto holds = [&](const KernelRef* root) {
          return root->file == file.name && root->line >= statement.firstLine && root->line <= statement.lastLine;
        };
        const auto isNeeded = [&](std::string_view name) { return needed.contains(name); };
        if (!file.kept[i] &&
            (std::any_of(written.begin(), written.end(), isNeeded) || std::any_of(roots.begin(), roots.end(), holds))) {
          file.kept[i] = true;
          needed.merge(namesReadBy(statement, file));
        }
      }
    }
  }
}

std::string keptText(const File& file) {
  std::string text;
  uint32_t written = 0;
  for (size_t i = 0; i < file.kept.size(); ++i) {
    const ast::Stmt& statement = *file.tree.body[i];
    for (; file.kept[i] && written < statement.lastLine; ++written) {
      text.append(written + 1 >= statement.firstLine ? file.lines[written] : "").append("\n");
    }
  }
  return text;
}

}  // namespace

Repro trimSources(Repro repro) {
  Names needed = {"*", "__all__"};
  std::vector<const KernelRef*> roots;
  for (const Launch* launch : launchesOf(repro)) {
    roots.push_back(&launch->kernel);
    needed.insert(launch->kernel.name);
    addExpressions(launch->kernel.captures, needed);
    addExpressions(launch->arguments, needed);
  }
  std::vector<File> files;
  for (const SourceFile& source : repro.files) {
    try {
      files.push_back({source.name, ast::parseModule(source.text, 0), codeLines(source.text), {}});
    } catch (const Error&) {
      return repro;
    }
    const ast::Block body = files.back().tree.body;
    if (roots.empty() || (!body.empty() && body.back()->lastLine > files.back().lines.size())) {
      return repro;  // Nothing to go by, or lines that end in a lone carriage return.
    }
    files.back().kept.resize(body.size());
  }
  markReached(files, roots, std::move(needed));
  for (size_t i = 0; i < files.size(); ++i) {
    repro.files[i].text = keptText(files[i]);
  }
  repro.call.clear();
  return repro;
}

}  // namespace tk::repro
