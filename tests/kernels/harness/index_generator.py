"""Random addresses and masks, which try what the compiler believes about contiguity, alignment and constancy."""

import random
from dataclasses import dataclass

import numpy as np

from tests.kernels.harness.dtypes import Array

SCALARS = {"one": 1, "odd": 7, "even": 48, "minus": -32}
REACH = 4096  # The kernel's pointer has this many elements on each side.
TRIPS = 3
LOADS = 6

# Each operator in Triton and in NumPy. Triton's division rounds towards zero.
SUMS = [(text, text) for text in ("{0} + {1}", "{0} + {1}", "{0} - {1}")]
OTHERS = [
    *(
        (text, text)
        for text in ("{0} * {2}", "{0} * {2}", "{0} & -{2}", "{0} | {2}", "{0} ^ {1}", "{0} >> 2", "{0} << 1")
    ),
    ("{0} // {2}", "({0} - np.fmod({0}, {2})) // {2}"),
    ("{0} % {2}", "np.fmod({0}, {2})"),
    ("{0} % {2}", "np.fmod({0}, {2})"),
    ("tl.minimum({0}, {1})", "np.minimum({0}, {1})"),
    ("tl.where({0} < {2}, {0}, {1})", "np.where({0} < {2}, {0}, {1})"),
    ("{0}.to(tl.int64)", "{0}"),
    ("{0}.to(tl.uint8).to(tl.int32)", "{0} % 256"),
]


@dataclass(frozen=True)
class Term:
    triton: str
    values: Array


class IndexGenerator:
    """Each load sits in a loop that moves its pointer. `loads` holds the offsets and the mask of each, in order."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._pick = self._random.choice
        self.shape = self._pick([(1, 1024), (4, 256), (32, 32), (64, 16), (256, 4), (2, 16)])
        self.loads: list[tuple[Array, Array]] = []
        self._lines = [f"r = tl.arange(0, {self.shape[0]})[:, None]", f"c = tl.arange(0, {self.shape[1]})[None, :]"]
        while len(self.loads) < LOADS * TRIPS:
            self._try_load()

    @property
    def triton_source(self) -> str:
        header = "import triton\nimport triton.language as tl\n\nfrom tiles import write\n\n\n@triton.jit\n"
        return f"{header}def kernel(src, out, {', '.join(SCALARS)}):\n" + "".join(
            f"    {line}\n" for line in self._lines
        )

    def _scalar(self) -> Term:
        name = self._pick([*SCALARS, "1", "2", "3", "4", "8", "12", "16", "64"])
        return Term(name, np.array(SCALARS[name] if name in SCALARS else int(name)))

    def _tile(self, axis: int, depth: int) -> Term:
        if depth == 0:
            return Term("rc"[axis], np.indices(self.shape)[axis])
        other = self._scalar() if self._random.random() < 0.7 else self._tile(self._pick([0, 1]), depth - 1)
        operands = self._tile(axis, depth - 1), other, self._scalar()
        triton, numpy = self._pick(self._pick([SUMS, OTHERS]))
        values = eval(numpy.format("x[0]", "x[1]", "x[2]"), {"np": np, "x": [term.values for term in operands]})
        return Term(f"({triton.format(*(term.triton for term in operands))})", values)

    def _mask(self) -> Term:
        """It may change with `step`, the trip of the loop, which is the first axis of its values."""
        tile, bound = self._tile(self._pick([0, 1, 1]), self._pick([0, 1, 2])), self._scalar()
        slope = self._pick([0, 1, 4, 16])
        sides = [tile, Term(f"{bound.triton} - step * {slope}", bound.values - np.arange(TRIPS)[:, None, None] * slope)]
        left, right = self._random.sample(sides, 2)
        op = self._pick(["<", "<", "<=", ">", ">=", "==", "!="])
        values = eval(f"left {op} right", {"left": left.values, "right": right.values})
        return Term(f"({left.triton} {op} {right.triton})", values)

    def _try_load(self) -> None:
        row, pitch = self._tile(0, self._pick([0, 0, 1])), self._pick([16, 48, 20, 1])
        column, advance = self._tile(1, self._pick([0, 1, 2, 3])), self._scalar()
        offsets = row.values * pitch + column.values + np.arange(TRIPS)[:, None, None] * advance.values
        if abs(offsets).max() >= REACH:
            return
        mask, second = self._mask(), self._mask()
        if self._random.random() < 0.3:
            mask = Term(f"{mask.triton} | {second.triton}", mask.values | second.values)
        masked = self._random.random() < 0.6
        self._lines += [
            f"pointers = src + {row.triton} * {pitch} + {column.triton}",
            f"for step in tl.range({TRIPS}, num_stages={self._pick([1, 1, 3])}):",
            f"    out = write(out, tl.load(pointers{f', {mask.triton}, 0' if masked else ''}))",
            f"    pointers += {advance.triton}",
        ]
        self.loads += zip(offsets, mask.values | (not masked))
