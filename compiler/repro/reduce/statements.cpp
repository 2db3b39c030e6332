// Passes that remove whole statements, and the headers of blocks.
#include <algorithm>
#include <memory>
#include <utility>

#include "compiler/repro/reduce/outline.h"
#include "compiler/repro/reduce/search.h"
#include "compiler/repro/trim_sources.h"
#include "compiler/support/text.h"

namespace tk::repro {
namespace {

/// Leaves one blank line before each definition at the top, and no other.
Edits blankLineEdits(const EditableSource& source) {
  const auto isBlank = [&](uint32_t line) {
    return source.line(line).find_first_not_of(" \t\r\n") == std::string::npos;
  };
  Edits edits;
  bool afterText = false;
  for (uint32_t line = 1; line <= source.lineCount(); ++line) {
    const bool beforeDefinition = line < source.lineCount() && source.line(line + 1).starts_with('@');
    if (isBlank(line) && !(afterText && beforeDefinition)) {
      edits.push_back(source.replaceLines(line, line));
    }
    afterText = afterText || !isBlank(line);
  }
  return edits;
}

void trim(Draft& draft) {
  for (size_t file = 0; file < draft.repro.files.size(); ++file) {
    const EditableSource source(draft.repro.files[file].text);
    editFile(draft, file, source, source.dropDecorators());
  }
  draft.repro = trimSources(std::move(draft.repro));
  for (size_t file = 0; file < draft.repro.files.size(); ++file) {
    const EditableSource source(draft.repro.files[file].text);
    editFile(draft, file, source, blankLineEdits(source));
  }
}

using Filter = bool (*)(const Outline::Node& node);

/// Tries to remove the statements that `filter` takes: in halves, in quarters, and so on down to single ones.
void dropInChunks(Search& search, size_t file, Filter filter) {
  std::unique_ptr<Outline> outline;
  std::vector<size_t> chosen;
  const auto refresh = [&] {
    outline = std::make_unique<Outline>(search.best().repro.files[file].text);
    chosen.clear();
    for (size_t i = 0; i < outline->nodes.size(); ++i) {
      if (filter(outline->nodes[i])) {
        chosen.push_back(i);
      }
    }
  };
  refresh();
  for (size_t size = (chosen.size() + 1) / 2; size > 0; size = std::min(size / 2, (chosen.size() + 1) / 2)) {
    // From the end, since later statements depend on earlier ones.
    for (size_t end = chosen.size(); end > 0; end = std::min(end - std::min(end, size), chosen.size())) {
      Outline::Removal removal(outline->nodes.size());
      for (size_t i = end - std::min(end, size); i < end; ++i) {
        // A block goes only with all that it holds.
        removal[chosen[i]] = size == 1 || outline->nodes[chosen[i]].end <= chosen[end - 1] + 1;
      }
      outline->addDependents(removal);
      const Change change = [&](Draft& draft) { editFile(draft, file, outline->source, outline->edits(removal)); };
      if (search.attempt("removed statements", change)) {
        refresh();
      }
    }
  }
}

/// The statement gives way to one of its blocks, after `before` if that is not empty.
Edits unwrapped(const EditableSource& source, const ast::Stmt& statement, ast::Block block, const std::string& before) {
  const uint32_t first = block.front()->firstLine;
  const uint32_t last = block.back()->lastLine;
  const size_t indent = source.indentOf(statement.firstLine);
  const std::string_view margin = source.line(statement.firstLine).substr(0, indent);
  Edits edits = {
      source.replaceLines(statement.firstLine, first - 1, before.empty() ? "" : concat(margin, before, "\n")),
      source.replaceLines(last + 1, statement.lastLine)};
  source.dedent(first, last, source.indentOf(first) - std::min(indent, source.indentOf(first)), edits);
  return edits;
}

/// What sets a loop's variable to its first value.
std::string firstIteration(const EditableSource& source, const ast::For& loop) {
  const auto* call = loop.iterable->tryAs<ast::Call>();
  const bool hasStart =
      call != nullptr && call->arguments.size() >= 2 && call->arguments[1].kind == ast::Argument::Kind::Positional;
  return concat(source.textOf(*loop.target), " = ", hasStart ? source.textOf(*call->arguments[0].value) : "0");
}

Changes listUnwrappings(const Draft& draft, size_t file) {
  const auto source = std::make_shared<EditableSource>(draft.repro.files[file].text);
  Changes changes;
  forEachStatement(source->body(), [&](const ast::Stmt& statement) {
    const auto offer = [&](ast::Block block, const std::string& before) {
      if (!block.empty() && block.front()->firstLine > statement.loc.line) {
        changes.emplace_back([source, file, edits = unwrapped(*source, statement, block, before)](Draft& changed) {
          editFile(changed, file, *source, edits);
        });
      }
    };
    if (const auto* branch = statement.tryAs<ast::If>()) {
      offer(branch->body, "");
      offer(branch->orElse, "");
    } else if (const auto* loop = statement.tryAs<ast::For>()) {
      offer(loop->body, firstIteration(*source, *loop));
    } else if (statement.is<ast::While>() || statement.is<ast::With>()) {
      offer(statement.is<ast::With>() ? statement.as<ast::With>().body : statement.as<ast::While>().body, "");
    }
  });
  return changes;
}

}  // namespace

void dropDeadCode(Draft& draft, size_t file) {
  const Outline outline(draft.repro.files[file].text);
  editFile(draft, file, outline.source, outline.edits(outline.deadCode()));
}

void dropUnreachable(Search& search) {
  search.attempt("removed what the kernels do not reach", trim);
  search.attemptEach("removed a file", [](const Draft& draft) {
    Changes changes;
    for (ptrdiff_t file = 0; file < std::ssize(draft.repro.files); ++file) {
      changes.emplace_back([file](Draft& changed) {
        changed.repro.files.erase(changed.repro.files.begin() + file);
        changed.origins.erase(changed.origins.begin() + file);
      });
    }
    return changes;
  });
}

void dropStatements(Search& search) {
  const size_t files = search.best().repro.files.size();
  const auto dropAllDeadCode = [files](Draft& draft) {
    for (size_t file = 0; file < files; ++file) {
      dropDeadCode(draft, file);
    }
  };
  Draft probe = search.best();
  dropAllDeadCode(probe);
  search.dropsDeadCode = probe.origins == search.best().origins || search.attempt("removed dead code", dropAllDeadCode);

  for (size_t file = 0; file < files; ++file) {
    // Each effect takes its whole computation along, so this needs the fewest tests.
    if (search.dropsDeadCode) {
      dropInChunks(search, file, [](const Outline::Node& node) { return node.inKernel && node.hasEffect; });
    }
    dropInChunks(search, file, [](const Outline::Node& node) { return node.inKernel; });
    // An effect may only be keeping alive the code that fails.
    const bool before = std::exchange(search.dropsDeadCode, false);
    dropInChunks(search, file, [](const Outline::Node& node) { return node.inKernel && node.hasEffect; });
    search.dropsDeadCode = before;
  }
  search.attempt("removed what the kernels do not reach", trim);
  for (size_t file = 0; file < files; ++file) {
    dropInChunks(search, file, [](const Outline::Node& node) {
      // An import that is needed may still be one that Tilekern does not look at.
      return !node.inKernel && !node.statement->is<ast::Import>();
    });
  }
}

void unwrapBlocks(Search& search) {
  for (size_t file = 0; file < search.best().repro.files.size(); ++file) {
    search.attemptEach("unwrapped a block", [file](const Draft& draft) { return listUnwrappings(draft, file); });
  }
}

}  // namespace tk::repro
