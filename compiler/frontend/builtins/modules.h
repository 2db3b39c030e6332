// The modules that kernels import: `triton`, `triton.language` and those under it, and stand-ins for FlagGems' helpers.
#pragma once

#include <string_view>

#include "compiler/frontend/python/evaluator.h"

namespace tk::frontend {

/// Absent when `name` is none of them.
py::Value makeLanguageModule(py::Evaluator& ev, std::string_view name);

/// `tl.NAME`, or Absent.
py::Value findLanguageName(py::Evaluator& ev, std::string_view name);

/// What `from module import name` gives when it is one of FlagGems' helpers, whose own source would need a device to
/// follow. Else Absent.
py::Value findStandIn(py::Evaluator& ev, std::string_view module, bool isRelative, std::string_view name);

}  // namespace tk::frontend
