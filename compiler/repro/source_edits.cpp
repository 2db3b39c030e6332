#include "compiler/repro/source_edits.h"

#include <algorithm>

#include "compiler/frontend/kernel/definitions.h"
#include "compiler/frontend/python/syntax_queries.h"

namespace tk::repro {

EditableSource::EditableSource(std::string_view text) : tree_(ast::parseModule(text, 0)), starts_{0} {
  const std::string_view all = tree_.text;
  for (size_t at = 0; at < all.size(); ++at) {
    const bool loneReturn = all[at] == '\r' && all.substr(at, 2) != "\r\n";
    if (all[at] == '\n' || loneReturn || at + 1 == all.size()) {
      starts_.push_back(at + 1);
    }
  }
}

std::string_view EditableSource::line(uint32_t number) const {
  return text().substr(startOf(number), startOf(number + 1) - startOf(number));
}

size_t EditableSource::indentOf(uint32_t number) const {
  return std::min(line(number).find_first_not_of(" \t"), line(number).size());
}

Edit EditableSource::replaceLines(uint32_t first, uint32_t last, std::string text) const {
  return {startOf(first), startOf(last + 1), std::move(text)};
}

void EditableSource::dedent(uint32_t first, uint32_t last, size_t width, Edits& edits) const {
  for (uint32_t number = first; number <= last; ++number) {
    edits.push_back({startOf(number), startOf(number) + std::min(width, indentOf(number))});
  }
}

Edits EditableSource::dropDecorators() const {
  Edits edits;
  for (const ast::FunctionDef* definition : frontend::jitDefinitions(body())) {
    const ast::Exprs all = definition->decorators;
    for (size_t i = 0; i < all.size(); ++i) {
      const uint32_t next = i + 1 < all.size() ? all[i + 1]->loc.line : definition->loc.line;
      if (py::lastName(all[i]) != "jit") {
        edits.push_back(replaceLines(all[i]->loc.line, next - 1));
      }
    }
  }
  return edits;
}

EditedText EditableSource::apply(Edits edits) const {
  std::stable_sort(edits.begin(), edits.end(), [](const Edit& a, const Edit& b) { return a.begin < b.begin; });
  EditedText edited;
  bool hasWord = false;
  const auto emit = [&](char letter, size_t from) {
    edited.text += letter;
    if (!hasWord && letter != ' ' && letter != '\t') {
      const auto after = std::upper_bound(starts_.begin(), starts_.end(), from);
      edited.oldLines.push_back(static_cast<uint32_t>(after - starts_.begin()));
      hasWord = true;
    }
    hasWord = hasWord && letter != '\n';
  };
  size_t done = 0;
  edits.push_back({text().size(), text().size()});
  for (const Edit& edit : edits) {
    if (edit.begin < done) {
      continue;
    }
    for (; done < edit.begin; ++done) {
      emit(text()[done], done);
    }
    for (const char letter : edit.text) {
      emit(letter, edit.begin);
    }
    done = edit.end;
  }
  return edited;
}

}  // namespace tk::repro
