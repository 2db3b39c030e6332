// A repro in the forms that a bug report takes. Nothing is run or evaluated.
#pragma once

#include <string>
#include <string_view>

#include "compiler/repro/repro.h"

namespace tk::repro {

/// One Python script that needs only Triton and PyTorch. Its function `reproduce(check)` carries out the steps and
/// gives the buffers by name. Throws an Input error for a repro that launches nothing, or that cannot run.
std::string exportScript(const Repro& repro);

/// The body of an issue: the link, what was observed, and the script, as far as they fit.
std::string exportMarkdown(const Repro& repro, std::string_view linkBase);

}  // namespace tk::repro
