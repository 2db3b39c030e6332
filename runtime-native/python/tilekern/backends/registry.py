"""Triton's table of back ends, through which PyTorch finds a compiler and a driver. Ours serve every target."""

from __future__ import annotations

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple

from tilekern.backends.compiler import GPUTarget
from tilekern.runtime.driver import Driver


class Compiler:
    def __init__(self, target: GPUTarget) -> None:
        self.target = target

    def hash(self) -> str:
        return f"{self.target.backend}-{self.target.arch}"

    def parse_options(self, options: Mapping[str, Any]) -> SimpleNamespace:
        from tilekern.compiler.options import parse_options

        return parse_options(options, "the kernel", ())


class Backend(NamedTuple):
    compiler: type[Compiler]
    driver: type[Driver]


backends = dict.fromkeys(("nvidia", "amd", "cpu"), Backend(Compiler, Driver))
