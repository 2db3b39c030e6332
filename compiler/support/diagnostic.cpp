#include "compiler/support/diagnostic.h"

#include <algorithm>
#include <array>

#include "compiler/support/text.h"

namespace tk {
namespace {

// A long kernel may have a remark for every line.
struct IndexedFile : SourceFile {
  explicit IndexedFile(SourceFile file) : SourceFile(std::move(file)) {
    const bool hasReturns = text.find('\r') != std::string::npos;
    for (size_t next = 0; next != std::string::npos;) {
      lineStarts.push_back(next);
      next = hasReturns ? text.find_first_of("\r\n", next) : text.find('\n', next);
      next += next == std::string::npos ? 0 : (text.compare(next, 2, "\r\n") == 0 ? 2 : 1);
    }
  }

  std::vector<size_t> lineStarts;
};

bool startsCharacter(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) != 0x80; }

uint32_t countCharacters(std::string_view text) {
  return static_cast<uint32_t>(std::count_if(text.begin(), text.end(), startsCharacter));
}

// Source text may come from a stranger's link, so control characters never reach the terminal.
void appendPrintable(std::string& out, std::string_view text) {
  for (const char byte : text) {
    const bool control = (static_cast<unsigned char>(byte) < 0x20 && byte != '\n') || byte == 0x7F;
    out += control ? ' ' : byte;
  }
}

void renderExcerpt(std::string& out, Loc loc, std::string_view line) {
  constexpr size_t kContext = 160;
  const size_t column = std::min<size_t>(loc.column, line.size());
  size_t begin = std::min(line.find_first_not_of(" \t"), column);
  begin = std::max(begin, column - std::min(column, kContext));
  size_t end = std::min(line.size(), column + kContext);
  while (begin < column && !startsCharacter(line[begin])) {
    ++begin;
  }
  while (end < line.size() && !startsCharacter(line[end])) {
    ++end;
  }
  const uint32_t marked = countCharacters(line.substr(column, std::min<size_t>(loc.length, end - column)));
  out += "    ";
  appendPrintable(out, line.substr(begin, end - begin));
  out += '\n';
  out.append(4 + countCharacters(line.substr(begin, column - begin)), ' ');
  out += '^';
  out.append(std::max(marked, 1U) - 1, '~');
  out += '\n';
}

void renderEntry(std::string& out, Loc loc, std::string_view label, std::string_view message, const Sources& sources) {
  const bool located = loc.known() && loc.file < sources.size();
  if (located) {
    appendPrintable(out, sources[loc.file].name);
    append(out, ':', loc.line, ':', sources.displayColumn(loc), ": ");
  }
  append(out, label, ": ");
  appendPrintable(out, message);
  out += '\n';
  if (const std::string_view line = sources.line(loc); !line.empty()) {
    renderExcerpt(out, loc, line);
  }
}

}  // namespace

uint32_t Sources::add(SourceFile file) {
  files_.push_back(std::make_shared<const IndexedFile>(std::move(file)));
  return size() - 1;
}

std::string_view Sources::line(Loc loc) const {
  if (!loc.known() || loc.file >= size()) {
    return {};
  }
  const auto& file = static_cast<const IndexedFile&>(*files_[loc.file]);
  if (loc.line > file.lineStarts.size()) {
    return {};
  }
  const std::string_view rest = std::string_view(file.text).substr(file.lineStarts[loc.line - 1]);
  return rest.substr(0, rest.find_first_of("\r\n"));
}

uint32_t Sources::displayColumn(Loc loc) const { return countCharacters(line(loc).substr(0, loc.column)) + 1; }

void fail(DiagnosticKind kind, Loc loc, std::string message, std::string help) {
  throw Error({kind, loc, std::move(message), std::move(help)});
}

void internalError(std::string_view message) {
  fail(DiagnosticKind::Internal, {}, concat("internal error: ", message),
       "this is a bug in Tilekern; please report it with a link to the kernel");
}

std::string_view name(DiagnosticKind kind) {
  static constexpr std::array<std::string_view, 13> kNames = {"syntax",      "name",        "type",  "shape", "value",
                                                              "assertion",   "unsupported", "limit", "fault", "input",
                                                              "unavailable", "internal",    "remark"};
  return kNames[static_cast<size_t>(kind)];
}

int exitStatus(DiagnosticKind kind) {
  switch (kind) {
    case DiagnosticKind::Remark:
      return 0;
    case DiagnosticKind::Input:
      return 2;
    case DiagnosticKind::Unavailable:
      return 3;
    case DiagnosticKind::Internal:
      return 70;
    default:
      return 1;
  }
}

std::string render(const Diagnostic& diagnostic, const Sources& sources) {
  std::string out;
  const bool remark = diagnostic.kind == DiagnosticKind::Remark;
  renderEntry(out, diagnostic.loc, remark ? "remark" : "error", diagnostic.message, sources);
  if (!diagnostic.help.empty()) {
    renderEntry(out, {}, "  help", diagnostic.help, sources);
  }
  for (const Note& note : diagnostic.notes) {
    renderEntry(out, note.loc, "note", note.message, sources);
  }
  return out;
}

}  // namespace tk
