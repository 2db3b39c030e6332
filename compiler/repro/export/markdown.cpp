// Whatever comes from the repro stands in a code block, where it can neither mention, link nor embed anything.
#include <algorithm>

#include "compiler/repro/export/export.h"
#include "compiler/repro/link.h"
#include "compiler/support/limits.h"
#include "compiler/support/text.h"

namespace tk::repro {
namespace {

/// GitHub takes 65,536 characters, and the reporter needs some.
constexpr size_t kMaxBody = 60'000;
constexpr size_t kMaxMessage = 2'000;

std::string fenced(std::string_view language, const std::string& text) {
  std::string fence = "```";
  while (text.find(fence) != std::string::npos) {
    fence += fence;
  }
  return concat(fence, language, "\n", text, fence, "\n\n");
}

std::string observed(const Repro& repro) {
  std::string text;
  for (const Observation& seen : repro.observations) {
    append(text, seen.compiler, " on ", seen.device, ": ", seen.outcome, "\n");
    append(text, seen.message.substr(0, kMaxMessage), seen.message.empty() ? "" : "\n");
    for (const auto& [package, version] : seen.versions) {
      append(text, "  ", package, " ", version, "\n");
    }
  }
  for (const std::string& note : repro.notes) {
    append(text, "note: ", note, "\n");
  }
  return text.empty() ? "" : "### What was seen\n\n" + fenced("text", text);
}

}  // namespace

std::string exportMarkdown(const Repro& repro, std::string_view linkBase) {
  const std::string script = fenced("python", exportScript(repro));
  const std::string link =
      printRepro(repro, false).size() < limits::kInflatedLinkBytes ? makeLink(repro, linkBase) : "";
  std::string body = "### Repro\n\n";
  if (!link.empty() && link.size() < kMaxBody / 2) {
    append(body, "[Open it in Tilekern](", link, "), or give that address to `tkrun`.\n\n");
  } else {
    body += "It is too large for a link. Attach the `.tk.json` file.\n\n";
  }
  append(body, observed(repro), "### Standalone script\n\n");
  body += body.size() + script.size() <= kMaxBody ? script : "It is too long to show. `tkrun export` writes it.\n\n";
  body.pop_back();
  return body;
}

}  // namespace tk::repro
