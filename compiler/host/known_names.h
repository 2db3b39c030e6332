// What the Python that a verdict speaks for is known to have: its standard library, PyTorch, Triton, NumPy and pytest.
// `python -m tests.host.known_names` writes the lists, which are in known_names.txt.
#pragma once

#include <string_view>

namespace tk::host {

bool isKnownModule(std::string_view dottedName);
/// Whether the public names of this module or class are listed.
bool hasKnownNames(std::string_view owner);
bool isKnownName(std::string_view owner, std::string_view name);

}  // namespace tk::host
