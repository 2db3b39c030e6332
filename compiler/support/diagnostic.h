// Source locations, and the errors and remarks that point at them.
#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace tk {

/// A range within one line of a file in a `Sources`.
struct Loc {
  uint32_t file = 0;
  uint32_t line = 0;    ///< From 1; 0 means that there is no location.
  uint32_t column = 0;  ///< Bytes from the start of the line, from 0.
  uint32_t length = 0;  ///< In bytes. Whatever lies past the end of the line is ignored.

  bool known() const { return line != 0; }
  bool operator==(const Loc&) const = default;
};

struct SourceFile {
  std::string name;
  std::string text;
};

/// The files that locations refer to. A file keeps its index and its address.
class Sources {
 public:
  uint32_t add(SourceFile file);
  const SourceFile& operator[](uint32_t index) const { return *files_[index]; }
  uint32_t size() const { return static_cast<uint32_t>(files_.size()); }
  /// The text of the line, without its ending; empty when there is no such line.
  std::string_view line(Loc loc) const;
  /// The column as people count it: in characters, from 1.
  uint32_t displayColumn(Loc loc) const;

 private:
  std::vector<std::shared_ptr<const SourceFile>> files_;
};

enum class DiagnosticKind : uint8_t {
  Syntax,
  Name,
  Type,
  Shape,
  Value,
  Assertion,    ///< A static or device assertion failed.
  Unsupported,  ///< Valid, but not available here or on this target.
  Limit,        ///< Past a stated limit, of Tilekern or of the hardware.
  Fault,        ///< The kernel misbehaved while running: out of bounds, a race, a deadlock.
  Input,        ///< Bad usage, or a bad file or link.
  Unavailable,  ///< No such device or tool.
  Internal,     ///< A bug in Tilekern.
  Remark,       ///< Not an error.
};

struct Note {
  Loc loc;
  std::string message;
};

struct Diagnostic {
  DiagnosticKind kind = DiagnosticKind::Internal;
  Loc loc;
  std::string message;
  std::string help = {};
  std::vector<Note> notes = {};  ///< The chain of calls, innermost first, and other related places.
};

/// The one exception that the core throws.
class Error : public std::exception {
 public:
  explicit Error(Diagnostic cause) : diagnostic(std::move(cause)) {}
  const char* what() const noexcept override { return diagnostic.message.c_str(); }

  Diagnostic diagnostic;
};

[[noreturn]] void fail(DiagnosticKind kind, Loc loc, std::string message, std::string help = {});
[[noreturn]] void internalError(std::string_view message);

/// Checks an invariant of the compiler itself.
inline void ensure(bool condition, const char* invariant) {
  if (!condition) {
    internalError(invariant);
  }
}

std::string_view name(DiagnosticKind kind);
/// The process exit status for an error of this kind.
int exitStatus(DiagnosticKind kind);
/// "file:line:column: error: message", the source line with a marker, the help and the notes. Ends with a newline.
std::string render(const Diagnostic& diagnostic, const Sources& sources);

}  // namespace tk
