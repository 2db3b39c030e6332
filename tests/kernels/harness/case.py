"""One case of the suite: its buffers, its launches, and what the buffers must hold afterwards."""

import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tests.kernels.harness import dtypes
from tests.kernels.harness.dtypes import Array

type Shape = int | tuple[int, ...]

WARP_COUNTS = (1, 2, 4, 8, 16)
OPTIONS = ("num_stages", "enable_fp_fusion", "waves_per_eu", "matrix_instr_nonkdim", "kpack")
# What an output holds until it is written. Every type can hold it, i1 as True.
UNWRITTEN = 113
# Elements after each output, which must stay unwritten. They catch an overrun on a device that checks no bounds.
GUARD = 16


@dataclass(frozen=True)
class Buffer:
    dtype: str
    initial: Array
    offset: int = 0
    check: Callable[[Array], None] | None = None


@dataclass(frozen=True)
class Type:
    """A type as a constexpr argument."""

    dtype: str


@dataclass(frozen=True)
class Scalar:
    """A run-time argument of exactly this type."""

    value: float
    dtype: str


@dataclass(frozen=True)
class Launch:
    module: str
    kernel: str
    grid: tuple[int, ...]
    positional: tuple[object, ...]
    named: Mapping[str, object]
    options: Mapping[str, object]


def assert_close(actual: Array, expected: Array, rtol: ArrayLike = 0, atol: ArrayLike = 0, label: str = "") -> None:
    """NaN equals NaN. With no tolerance the comparison is exact, even of 64-bit integers."""
    good = actual == expected
    if actual.dtype.kind == "f":
        error = np.abs(actual.astype(np.float64) - expected)
        good |= np.isnan(actual) & np.isnan(expected)
        good |= np.isfinite(expected) & (error <= np.add(atol, np.multiply(rtol, np.abs(expected, dtype=np.float64))))
    if not good.all():
        places = [tuple(place) for place in np.argwhere(~good)[:4].tolist()]
        samples = "; ".join(f"{list(place)} is {actual[place]}, not {expected[place]}" for place in places)
        raise AssertionError(f"{label}{np.count_nonzero(~good)} of {good.size} differ: {samples}")


@dataclass
class Case:
    name: str
    warps: int
    rng: np.random.Generator
    buffers: list[Buffer] = field(default_factory=list)
    launches: list[Launch] = field(default_factory=list)
    sources: dict[str, str] = field(default_factory=dict)  # The text of each module that has no file.

    def random(self, dtype: str, shape: Shape) -> Array:
        """Integers over their type's whole range, or floats from a normal distribution."""
        if dtype in dtypes.FLOATS:
            return dtypes.convert(self.rng.standard_normal(shape), dtype)
        if dtype == "i1":
            return self.rng.random(shape) < 0.5
        return dtypes.convert(self.rng.integers(0, 2**64, shape, dtype=np.uint64), dtype)

    def integers(self, low: int, high: int, shape: Shape) -> Array:
        """From `low` through `high`. Small ones make a float sum exact, whatever its order."""
        return self.rng.integers(low, high, shape, endpoint=True)

    def input(self, values: ArrayLike, dtype: str, *, offset: int = 0, start: int = 0) -> Buffer:
        """`values` lie `offset` elements past an aligned address. The kernel gets a pointer to `values[start]`."""
        flat = dtypes.convert(values, dtype).ravel()
        whole = np.concatenate([np.full(offset, UNWRITTEN, flat.dtype), flat])
        self.buffers.append(Buffer(dtype, whole, offset + start))
        return self.buffers[-1]

    def checked(self, initial: ArrayLike, dtype: str, check: Callable[[Array], None], *, offset: int = 0) -> Buffer:
        """An output that `check` judges by raising AssertionError. It gets an array of the shape of `initial`."""
        values = dtypes.convert(initial, dtype)
        guard = np.full(GUARD, UNWRITTEN, values.dtype)

        def check_with_guard(result: Array) -> None:
            check(result[: values.size].reshape(values.shape))
            assert_close(result[values.size :], guard, label="past the end, ")

        whole = np.concatenate([np.full(offset, UNWRITTEN, values.dtype), values.ravel(), guard])
        self.buffers.append(Buffer(dtype, whole, offset, check_with_guard))
        return self.buffers[-1]

    def output(
        self,
        expected: ArrayLike,
        dtype: str,
        *,
        initial: ArrayLike = UNWRITTEN,
        rtol: float = 0,
        atol: ArrayLike = 0,
        offset: int = 0,
    ) -> Buffer:
        """An output that must end as `expected`, converted to `dtype`."""
        wanted = np.atleast_1d(dtypes.convert(expected, dtype))
        start = np.broadcast_to(initial, wanted.shape)
        return self.checked(start, dtype, lambda actual: assert_close(actual, wanted, rtol, atol), offset=offset)

    def rows(self, expected: Mapping[str, ArrayLike], dtype: str, *, rtol: float = 0, atol: float = 0) -> Buffer:
        """An output that holds several results one after another. A failure names those that differ."""
        wanted = {label: np.atleast_1d(dtypes.convert(values, dtype)) for label, values in expected.items()}

        def check(actual: Array) -> None:
            problems = []
            for label, values in wanted.items():
                try:
                    assert_close(actual[: values.size].reshape(values.shape), values, rtol, atol, f"{label}: ")
                except AssertionError as problem:
                    problems.append(str(problem))
                actual = actual[values.size :]
            if problems:
                raise AssertionError("\n".join(problems))

        return self.checked(np.full(sum(values.size for values in wanted.values()), UNWRITTEN), dtype, check)

    def launch(self, kernel: str, *positional: object, grid: Shape = 1, **named: object) -> None:
        """`kernel` is "module.function", where the module is in `sources`, inputs/ or examples/."""
        module, function = kernel.split(".")
        options = {name: named.pop(name) for name in OPTIONS if name in named}
        counts = (grid,) if isinstance(grid, int) else grid
        self.launches.append(Launch(module, function, counts, positional, named, {"num_warps": self.warps, **options}))


@dataclass(frozen=True)
class Definition:
    """A function that describes a case, with one choice of its parameters."""

    name: str
    describe: Callable[..., None]
    parameters: Mapping[str, object]
    warp_counts: tuple[int, ...]
    uses_ptx: bool  # On an AMD target it must be refused.

    @property
    def seed(self) -> int:
        return zlib.crc32(self.name.encode())

    def build(self, warps: int) -> Case:
        case = Case(f"{self.name}-w{warps}", warps, np.random.default_rng(self.seed))
        with np.errstate(all="ignore"):
            self.describe(case, **self.parameters)
        assert any(buffer.check for buffer in case.buffers), f"{self.name} checks nothing"
        return case


DEFINITIONS: list[Definition] = []


def _label(value: object) -> str:
    return "x".join(map(_label, value)) if isinstance(value, tuple) else str(value)


def cases(
    *, warps: tuple[int, ...] = WARP_COUNTS, uses_ptx: bool = False, **choices: Iterable[Any]
) -> Callable[[Callable[..., None]], Any]:
    """Registers a case for each combination of `choices`. `warps` are the warp counts that suit it."""

    def register(describe: Callable[..., None]) -> Callable[..., None]:
        family = describe.__module__.rpartition(".")[2]
        for values in product(*choices.values()):
            name = "-".join([f"{family}.{describe.__name__}", *map(_label, values)])
            DEFINITIONS.append(Definition(name, describe, dict(zip(choices, values)), warps, uses_ptx))
        return describe

    return register
