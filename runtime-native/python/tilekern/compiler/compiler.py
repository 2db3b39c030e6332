"""Compiling a kernel, and the result."""

from __future__ import annotations

import hashlib
import os
import warnings
from collections import namedtuple
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from itertools import compress
from typing import Any

from tilekern import _native
from tilekern.backends.compiler import GPUTarget
from tilekern.backends.registry import Compiler as make_backend
from tilekern.compiler.eager import ProbingReader, eager_kernel
from tilekern.compiler.errors import Diagnostic
from tilekern.compiler.options import SETTINGS, native_target, parse_options
from tilekern.compiler.reader import NeedsValues, Reader
from tilekern.compiler.source import ASTSource
from tilekern.errors import Remark
from tilekern.runtime import launcher
from tilekern.runtime.cache import triton_key
from tilekern.runtime.driver import driver

__all__ = ["ASTSource", "CompiledKernel", "LazyDict", "compile", "make_backend", "triton_key"]

# Triton's keys for its first two stages give our counterparts, in our own syntax.
_STAGES = {"ir": "ir", "layouts": "layouts", "thread": "thread", "ttir": "ir", "ttgir": "layouts", "source": "ir"}
_VENDOR_STAGES = {
    "cuda": {"ptx": "assembly", "cubin": "cubin"},
    "hip": {"llir": "assembly", "amdgcn": "amdgcn", "hsaco": "hsaco"},
}
_BINARY_STAGES = ("cubin", "hsaco")


class Stages(Mapping[str, Any]):
    """A kernel's `asm`, for the variant that was launched last. Each stage is made when it is first read."""

    def __init__(self, kernel: _native.Kernel, backend: str) -> None:
        self._kernel = kernel
        self._stages = _STAGES | _VENDOR_STAGES[backend]
        self._made: dict[tuple[str, int], Any] = {}

    def __getitem__(self, key: str) -> Any:
        # As in Triton, it is not among the keys, since it needs a tool that may be missing.
        if key == "sass" and "cubin" in self:
            from tilekern.tools.disasm import get_sass

            return get_sass(self["cubin"])
        stage = self._stages[key]
        which = (stage, 0 if stage == "ir" else self._kernel.compile())
        if which not in self._made:
            made = self._kernel.stage(stage)
            self._made[which] = made if key in _BINARY_STAGES else made.decode(errors="replace")
        return self._made[which]

    def __contains__(self, key: object) -> bool:
        return key in self._stages

    def __iter__(self) -> Iterator[str]:
        return iter(self._stages)

    def __len__(self) -> int:
        return len(self._stages)


class LazyDict:
    """What launch hooks get. The functions that add to it run only if a hook calls `get`."""

    def __init__(self, data: dict[str, Any]) -> None:
        self.data = data
        self._additions: list[Callable[[], dict[str, Any]]] = []

    def add(self, function: Callable[..., dict[str, Any]], args: Sequence[Any]) -> None:
        self._additions.append(partial(function, *args))

    def get(self) -> dict[str, Any]:
        while self._additions:
            self.data = self.data | self._additions.pop(0)()
        return self.data


class CompiledKernel:
    """`kernel[grid](*arguments)` launches it, with an argument for every parameter, and checks no global."""

    # Triton's launcher takes these back, and ours needs neither.
    function = 0
    packed_metadata = ()

    def __init__(
        self,
        src: ASTSource,
        target: GPUTarget | _native.Target,
        options: Mapping[str, Any],
        quiet: bool = False,
        earlier: dict[bytes, _native.Kernel] | None = None,
        is_interpreted: bool = False,
    ) -> None:
        """It shares the code of an equal kernel among `earlier`, so an edit that is undone loads nothing anew."""
        self.src = src
        self.options = parse_options(options, src.name, src.fn.arg_names)
        self._target = native_target(target, self.options)
        reader = (ProbingReader if is_interpreted else Reader)(self._target, src.fn._constants)
        arguments, constant_count = src.arguments(reader), len(reader.kept)
        try:
            with reader.open() as session:
                self._kernel = _native.Kernel(session, src.fn, src.kernel_name(), arguments, self.options)
        except NeedsValues:
            self._kernel, earlier = eager_kernel(src, self._target, self.options), None
        self.reads = reader.reads(SETTINGS)
        if earlier is not None:
            self._kernel = earlier.setdefault(self._digest(reader.sources), self._kernel)
        # The launcher checks a call against these.
        self._launch_signature, self._kept = src.fn._launch_signature, reader.kept[:constant_count]
        self._given_options, self._is_interpreted = dict(options), is_interpreted
        self._generalized: dict[tuple[int, ...], CompiledKernel] = {}
        self.name = self._kernel.entry
        self.asm = Stages(self._kernel, self._target.properties()["backend"])
        self._metadata: dict[int, Any] = {}
        if not quiet:
            self._report()

    def _digest(self, sources: list[tuple[str, str]]) -> bytes:
        constants = _native.fingerprint(list(self.src.constants.items()), self.src.fn._constants)[0]
        parts = (self._kernel.stage("ir"), self.options, self.src.signature, self.src.attrs, constants, sources)
        return hashlib.sha256(repr(parts).encode()).digest()

    def written_parameters(self) -> set[str]:
        """Those through which the kernel may write. An address that it loads from memory belongs to none."""
        return set(compress(self.src.pointer_parameters(), _native.written_pointers(self._kernel)))

    @property
    def reads_through_loaded_addresses(self) -> bool:
        return _native.indirect_accesses(self._kernel)[0]

    @property
    def writes_through_loaded_addresses(self) -> bool:
        return _native.indirect_accesses(self._kernel)[1]

    def difference(self, element: str, actual: bytes, expected: bytes) -> str:
        """How two of its results differ beyond what its rounding explains. Empty if they do not."""
        return _native.difference(self._kernel, element, actual, expected)

    def other_schedules(self) -> list[str]:
        """The one that was written and the cost model's runners-up, for the last launch."""
        return self._kernel.weighed_schedules

    def expect(self, programs: int) -> None:
        """Until the next launch, `asm`, `metadata` and loading are for a grid of about this size, with no overlaps."""
        self._kernel.expect(programs)

    def describe_standalone(self, may_overlap: bool = True) -> None:
        """Until the next launch, `asm` and `metadata` are for any launcher, as they are before the first.

        That code takes the arguments that are not constants, and `metadata.num_warps` warps for each program.
        """
        self._kernel.describe_standalone(may_overlap)

    def _without_facts(self, parameters: Sequence[int]) -> CompiledKernel:
        """What the launcher runs when these parameters' arguments are not multiples of 16, or 1, as they were."""
        if (key := tuple(parameters)) not in self._generalized:
            source = self.src.without_facts(key)
            self._generalized[key] = CompiledKernel(
                source, self._target, self._given_options, quiet=True, is_interpreted=self._is_interpreted
            )
        return self._generalized[key]

    def _report(self) -> None:
        if os.environ.get("TILEKERN_REMARKS") == "0":
            return
        for remark in self._kernel.remarks:
            warnings.warn_explicit(remark.message, Remark, remark.file, remark.line, registry=_warned)
        messages = [f"the option {name} is accepted, and has no effect" for name in self.options.unused]
        for message in messages:
            warnings.warn_explicit(message, Remark, self.src.fn.file, self.src.fn.line, registry=_warned)

    @property
    def remarks(self) -> list[Diagnostic]:
        """Also the back end's, such as why a loop is not pipelined."""
        return self._kernel.remarks + self._kernel.backend_remarks

    @cached_property
    def hash(self) -> str:
        text = repr((self.asm["ir"], self._target.name, sorted(vars(self.options).items())))
        return hashlib.sha256(text.encode()).hexdigest()

    @property
    def metadata(self) -> Any:
        """Of the variant that was launched last."""
        variant = self._kernel.compile()
        if variant not in self._metadata:
            self._metadata[variant] = self._describe()
        return self._metadata[variant]

    def _describe(self) -> Any:
        properties = self._target.properties()
        fields = {
            **vars(self.options),
            "backend_name": properties["backend"],
            "cluster_dims": (1, 1, 1),
            "global_scratch_align": 1,
            "global_scratch_size": 0,
            "hash": self.hash,
            "name": self.name,
            "num_ctas": 1,
            "num_warps": self._kernel.threads // properties["warpSize"],
            "profile_scratch_size": 0,
            "schedule": self._kernel.schedule,
            "shared": self._kernel.shared_bytes,
            "target": GPUTarget(properties["backend"], properties["arch"], properties["warpSize"]),
            "warp_size": properties["warpSize"],
        }
        return _metadata_class(tuple(fields))(**fields)

    @property
    def kernel(self) -> bytes:
        binary: bytes = self.asm["cubin" if "cubin" in self.asm else "hsaco"]
        return binary

    def _init_handles(self) -> None:
        """Loads it on the current GPU."""
        if driver.active.on_gpu:
            self._resources()

    def _resources(self) -> tuple[int, int]:
        """A thread's registers, and the words of local memory that it has."""
        ordinal = driver.active.get_current_device()
        return self._kernel.load(driver.active.device(ordinal), ordinal)

    @property
    def n_regs(self) -> int:
        """Without a GPU it is the assembler's count, and without that too, the cost model's estimate."""
        return self._resources()[0]

    @property
    def n_spills(self) -> int:
        return self._resources()[1]

    def launch_metadata(self, grid: Sequence[int], stream: int, *args: Any) -> LazyDict:
        result = LazyDict({"name": self.name, "function": self.function, "stream": stream})
        if self.src.fn.launch_metadata is not None:
            result.add(self.src.fn.launch_metadata, (grid, self.metadata, dict(zip(self.src.fn.arg_names, args))))
        return result

    def __getitem__(self, grid: Sequence[int]) -> Callable[..., None]:
        return partial(launcher.launch_compiled, self, grid)

    @property
    def run(self) -> Callable[..., None]:
        """Triton's low-level launch: of x, y, z, the stream, five values that are not used here, and the arguments."""
        return partial(launcher.launch_low_level, self)

    def launch_unwatched(self, grid: Sequence[int], stream: int, arguments: Sequence[Any]) -> None:
        """Passes the interceptors by."""
        launcher.launch_unwatched(self, grid, *arguments, stream=stream)


_warned: dict[Any, Any] = {}


@cache
def _metadata_class(fields: tuple[str, ...]) -> Any:
    return namedtuple("KernelMetadata", fields)


def compile(
    src: ASTSource, target: GPUTarget | None = None, options: Mapping[str, Any] | None = None
) -> CompiledKernel:
    """Compiles for `target`, which needs no device, or else for the current device."""
    if not isinstance(src, ASTSource):
        raise TypeError(f"compile takes an ASTSource, not {type(src).__name__}: Tilekern does not read Triton's IR")
    # PyTorch names the target "cpu" for CPU tensors, on which only a CPU device can work.
    if target is None or target.backend == "cpu":
        target = driver.active.get_current_target()
    kernel = CompiledKernel(src, target, options or {})
    kernel._kernel.compile()
    return kernel


def max_shared_mem(device: int) -> int:
    return int(driver.active.utils.get_device_properties(device)["max_shared_mem"])
