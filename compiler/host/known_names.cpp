#include "compiler/host/known_names.h"

#include <map>

#include "compiler/support/embedded.h"
#include "compiler/support/text.h"

namespace tk::host {
namespace {

/// Each line of the file is an owner, a colon, and its names. Each name follows a space.
const std::map<std::string_view, std::string_view>& namesByOwner() {
  static const auto table = [] {
    std::map<std::string_view, std::string_view> lines;
    for (std::string_view text = embeddedFile("compiler/host/known_names.txt"); !text.empty();) {
      const std::string_view line = text.substr(0, text.find('\n'));
      lines[line.substr(0, line.find(':'))] = line.substr(line.find(':') + 1);
      text.remove_prefix(line.size() + 1);
    }
    return lines;
  }();
  return table;
}

}  // namespace

bool isKnownModule(std::string_view dottedName) { return isKnownName("import", dottedName); }

bool hasKnownNames(std::string_view owner) { return namesByOwner().contains(owner); }

bool isKnownName(std::string_view owner, std::string_view name) {
  const auto found = namesByOwner().find(owner);
  return found != namesByOwner().end() && (found->second.find(concat(' ', name, ' ')) != std::string_view::npos ||
                                           found->second.ends_with(concat(' ', name)));
}

}  // namespace tk::host
