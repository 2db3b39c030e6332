"""Errors in a kernel's source, and the exception for each of the compiler's diagnostics."""

from __future__ import annotations

import re
from types import SimpleNamespace
from typing import Any, NamedTuple

from tilekern.errors import InternalError, TritonError
from tilekern.runtime.errors import DeviceError, KernelFault, OutOfResources, PTXASError


class CompilationError(TritonError):
    """`node` has the `filename`, `lineno` and `col_offset` of the fault; `src` is its line."""

    def __init__(self, src: str | None, node: Any, error_message: str | None = None, message: str = "") -> None:
        super().__init__(src, node, error_message, message)
        self.src = src
        self.node = node
        self.error_message = error_message
        self.message = message or "\n".join(filter(None, (src, error_message)))

    def __str__(self) -> str:
        return self.message


class CompileTimeAssertionFailure(CompilationError):
    """A `tl.static_assert` failed."""


class UnsupportedLanguageConstruct(CompilationError):
    pass


class Diagnostic(NamedTuple):
    kind: str
    message: str
    rendered: str  # With the location, the source line, the help and the chain of calls.
    file: str
    line: int
    column: int
    source_line: str


_COMPILATION_ERRORS = {"assertion": CompileTimeAssertionFailure, "unsupported": UnsupportedLanguageConstruct}
_CAUSES = {"name": NameError, "type": TypeError, "assertion": AssertionError, "syntax": SyntaxError}


def _out_of_resources(diagnostic: Diagnostic) -> OutOfResources:
    if figures := re.search(r"needs (\d+) bytes of shared memory, and .* has (\d+)", diagnostic.message):
        return OutOfResources(int(figures[1]), int(figures[2]), "shared memory", diagnostic.rendered)
    return OutOfResources(None, None, "threads or registers", diagnostic.rendered)


def exception_for(step: str, diagnostic: Diagnostic, cause: BaseException | None) -> BaseException:
    """`step` is "translate", "compile", "load", "launch" or "" for anything else."""
    kind = diagnostic.kind
    # Python puts the class's name before the first line, where it would hide the location.
    text = ("\n" if diagnostic.line else "") + diagnostic.rendered.removeprefix("error: ")
    if kind == "internal":
        return InternalError(text)
    if kind == "unavailable":
        return DeviceError(text)
    if kind == "limit" and (step in ("compile", "load") or "bytes of shared memory" in diagnostic.message):
        return _out_of_resources(diagnostic)
    if step == "launch" and kind != "input" and not diagnostic.message.startswith("the grid"):
        fault = KernelFault(text)
        fault.__cause__ = cause or (AssertionError(diagnostic.message) if kind == "assertion" else None)
        return fault
    if step in ("launch", ""):
        return ValueError(text)
    if "refused the kernel's PTX" in diagnostic.message:
        return PTXASError(text)
    node = SimpleNamespace(filename=diagnostic.file, lineno=diagnostic.line, col_offset=diagnostic.column)
    error = _COMPILATION_ERRORS.get(kind, CompilationError)(diagnostic.source_line, node, diagnostic.message, text)
    error.__cause__ = cause or _CAUSES.get(kind, ValueError)(diagnostic.message)
    return error
