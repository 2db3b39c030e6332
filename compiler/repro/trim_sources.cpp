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

struct Reads {
  Names variables;
  /// Attributes and the words of strings. They may name a global of an imported file, but not one of the script.
  Names members;

  size_t size() const { return variables.size() + members.size(); }
};

/// Where the string that starts at `open` ends.
size_t endOfString(std::string_view text, size_t open) {
  const std::string_view quote = text.substr(open, text.substr(open, 3) == std::string(3, text[open]) ? 3 : 1);
  size_t at = open + quote.size();
  while (at < text.size() && !text.substr(at).starts_with(quote)) {
    at += text[at] == '\\' ? 2 : 1;
  }
  return std::min(at + quote.size(), text.size());
}

void addReads(const File& file, uint32_t firstLine, uint32_t lastLine, Reads& reads) {
  if (firstLine > lastLine) {
    return;
  }
  const std::string_view last = file.lines[lastLine - 1];
  const std::string_view text(file.lines[firstLine - 1].data(), last.data() + last.size());
  for (size_t at = 0, end = 0; at < text.size(); at = end) {
    const std::string_view before = text.substr(0, at);
    if (text[at] == '#') {
      end = std::min(text.find('\n', at), text.size());
    } else if (text[at] == '"' || text[at] == '\'') {
      end = endOfString(text, at);
      const bool isFormatted = before.substr(at - std::min<size_t>(at, 2)).find_first_of("fF") != std::string::npos;
      addWords(text.substr(at, end - at), isFormatted ? reads.variables : reads.members);
    } else if (isWordCharacter(text[at])) {
      end = static_cast<size_t>(std::find_if_not(text.begin() + at, text.end(), isWordCharacter) - text.begin());
      const bool isKeyword = text.substr(end).starts_with('=') && !text.substr(end).starts_with("==") &&
                             !before.ends_with(':') && !before.ends_with(": ");
      (before.ends_with('.') || isKeyword ? reads.members : reads.variables).insert(text.substr(at, end - at));
    } else {
      end = at + 1;
    }
  }
}

/// What a statement reads from outside itself.
Reads readsOf(const ast::Stmt& statement, const File& file) {
  const auto* function = statement.tryAs<ast::FunctionDef>();
  const auto* type = statement.tryAs<ast::ClassDef>();
  const ast::Block body = function != nullptr ? function->body : type != nullptr ? type->body : ast::Block();
  Reads reads;
  Names locals;
  uint32_t next = statement.firstLine;
  for (const ast::Stmt* inner : body) {
    addWritten(*inner, false, locals);
    if (inner->is<ast::FunctionDef>() && inner->firstLine > next) {
      addReads(file, std::exchange(next, inner->lastLine + 1), inner->firstLine - 1, reads);
      Reads more = readsOf(*inner, file);
      reads.variables.merge(more.variables);
      reads.members.merge(more.members);
    }
  }
  addReads(file, next, statement.lastLine, reads);
  if (function == nullptr || reads.variables.contains("global")) {
    return reads;
  }
  for (const ast::Parameter& parameter : function->parameters) {
    locals.insert(parameter.name.text);
  }
  std::erase_if(reads.variables, [&](std::string_view word) { return locals.contains(word); });
  for (const ast::Parameter& parameter : function->parameters) {
    if (const ast::Expr* value = parameter.defaultValue) {
      addWords(file.tree.text.substr(value->offset, value->loc.length), reads.variables);
    }
  }
  return reads;
}

void addExpressions(const std::vector<Argument>& arguments, Names& names) {
  for (const Argument& argument : arguments) {
    if (argument.kind == Argument::Kind::Expression || argument.kind == Argument::Kind::Tuple) {
      addWords(argument.text, names);
    }
    addExpressions(argument.items, names);
  }
}

void markReached(std::vector<File>& files, const std::vector<const KernelRef*>& roots, Reads needed) {
  for (size_t known = 0; std::exchange(known, needed.size()) != needed.size();) {
    for (File& file : files) {
      for (size_t i = file.kept.size(); i-- > 0;) {
        const ast::Stmt& statement = *file.tree.body[i];
        Names written;
        addWritten(statement, true, written);
        const auto holds = [&](const KernelRef* root) {
          return root->file == file.name && root->line >= statement.firstLine && root->line <= statement.lastLine;
        };
        const auto isNeeded = [&](std::string_view name) {
          return needed.variables.contains(name) || (&file != files.data() && needed.members.contains(name));
        };
        if (!file.kept[i] &&
            (std::any_of(written.begin(), written.end(), isNeeded) || std::any_of(roots.begin(), roots.end(), holds))) {
          file.kept[i] = true;
          Reads reads = readsOf(statement, file);
          needed.variables.merge(reads.variables);
          needed.members.merge(reads.members);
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
  markReached(files, roots, {std::move(needed), {}});
  for (size_t i = 0; i < files.size(); ++i) {
    repro.files[i].text = keptText(files[i]);
  }
  repro.call.clear();
  return repro;
}

}  // namespace tk::repro
