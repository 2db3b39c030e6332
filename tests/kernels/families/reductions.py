"""Cases for inputs/reductions.py."""

import numpy as np

from tests.kernels.harness.case import UNWRITTEN, Case, cases
from tests.kernels.harness.dtypes import FLOATS, INTEGERS, NUMBERS, bits, convert

type Along = tuple[tuple[int, ...], int]  # A shape and an axis.


def each_axis(*shapes: tuple[int, ...]) -> list[Along]:
    return [(shape, axis) for shape in shapes for axis in range(len(shape))]


# An axis may lie within a thread, within a warp, across warps, or all three.
FEW = each_axis((8,), (2048,), (16, 64), (4, 8, 16))
MANY = FEW + each_axis(
    (1,), (2,), (32,), (256,), (1, 128), (2, 4), (128, 4), (4, 512), (64, 64), (2, 1, 2), (32, 2, 32)
)


@cases(along=[*MANY, ((16, 64), None), ((4, 8, 16), None), ((16, 64), -1)])
def shapes(case: Case, along: Along) -> None:
    shape, axis = along
    x = case.integers(-999, 999, shape)
    out = case.rows({"sum": x.sum(axis), "max": x.max(axis), "min": x.min(axis)}, "fp32")
    case.launch("reductions.basic", case.input(x, "fp32"), out, shape, axis)


@cases(dtype=NUMBERS, axis=(0, 1))
def types(case: Case, dtype: str, axis: int) -> None:
    """Integers narrower than 32 bits are summed in 32."""
    x = case.random(dtype, (32, 64)) if dtype in INTEGERS else case.integers(-3, 3, (32, 64))
    result = f"{dtype[0]}{max(bits(dtype), 32)}" if dtype in INTEGERS else dtype
    out = case.rows({"sum": x.sum(axis), "max": x.max(axis), "min": x.min(axis)}, result)
    case.launch("reductions.basic", case.input(x, dtype), out, x.shape, axis)


@cases(along=FEW + each_axis((2, 4), (128, 4)))
def broadcast_back(case: Case, along: Along) -> None:
    shape, axis = along
    x = case.integers(-99, 99, shape)
    shifted = x - x.max(axis, keepdims=True)
    out = case.output(shifted * shifted.sum(axis, keepdims=True), "i32")
    case.launch("reductions.broadcast_back", case.input(x, "i32"), out, shape, axis)


@cases(shape=((4, 8), (32, 32), (8, 256), (256, 8)))
def both_axes_in_a_loop(case: Case, shape: tuple[int, int]) -> None:
    """Scratch memory is reused from one reduction to the next, and from one iteration to the next."""
    x = expected = case.integers(0, 1023, shape)
    for _ in range(3):
        expected = (expected + expected.sum(0) + expected.max(1, keepdims=True) + expected.sum()) & 1023
    case.launch("reductions.both_axes_in_a_loop", case.input(x, "i32"), case.output(expected, "i32"), 3, shape)


@cases(along=FEW, dtype=("fp32", "fp16", "i64"))
def ties_go_left(case: Case, along: Along, dtype: str) -> None:
    shape, axis = along
    x = case.integers(-3, 3, shape) * (case.rng.random(shape) < max(0.02, 4 / shape[axis]))
    indices = case.rows({"argmax": x.argmax(axis), "argmin": x.argmin(axis), "max": x.argmax(axis)}, "i32")
    case.launch("reductions.arg_extrema", case.input(x, dtype), indices, case.output(x.max(axis), dtype), shape, axis)


@cases(dtype=FLOATS)
def extrema_ignore_nan(case: Case, dtype: str) -> None:
    x = case.random(dtype, 512)
    x[::3] = np.nan
    case.launch("reductions.extrema", case.input(x, dtype), case.output([np.nanmax(x), np.nanmin(x)], dtype), 512)


@cases(along=FEW)
def bitwise(case: Case, along: Along) -> None:
    shape, axis = along
    x = (1 << case.integers(0, 30, shape)) * (case.rng.random(shape) < 2 / shape[axis])
    expected = {
        "xor": np.bitwise_xor.reduce(x, axis),
        "or": np.bitwise_or.reduce(x, axis),
        "count": (x > 0).sum(axis),
        "any": (x > 0).any(axis),
    }
    case.launch("reductions.bitwise", case.input(x, "i32"), case.rows(expected, "i32"), shape, axis)


@cases(along=FEW)
def moments(case: Case, along: Along) -> None:
    shape, axis = along
    x = case.random("fp32", shape).astype(np.float64)
    out = case.rows({"mean": x.mean(axis), "variance": x.var(axis)}, "fp32", rtol=1e-4, atol=1e-5)
    case.launch("reductions.moments", case.input(x, "fp32"), out, shape, axis)


@cases(along=FEW)
def mixed_operands(case: Case, along: Along) -> None:
    """Three operands of three widths, and a combiner with a branch."""
    shape, axis = along
    keys = case.rng.permutation(int(np.prod(shape))).reshape(shape)
    halves, wides = case.integers(-999, 999, shape), case.random("i64", shape)
    winners = keys.argmin(axis, keepdims=True)
    out = case.output([np.take_along_axis(values, winners, axis) for values in (keys, halves, wides)], "i64")
    inputs = case.input(keys, "i32"), case.input(halves, "fp16"), case.input(wides, "i64")
    case.launch("reductions.mixed_operands", *inputs, out, shape, axis)


@cases(shape=((2, 4), (16, 16), (128, 8), (4, 256)))
def index_sums(case: Case, shape: tuple[int, int]) -> None:
    row, column = np.indices(shape)
    expected = {
        "along copies": row.sum(1),
        "across copies": row.sum(0),
        "ones": np.array(row.size),
        "scan": row.cumsum(1),
        "offsets": (row * shape[1] + column).sum(0),
    }
    case.launch("reductions.index_sums", case.rows(expected, "i32"), shape)


@cases(dtype=("i8", "u16", "i32", "i64", *FLOATS), reverse=(False, True))
def running_sum(case: Case, dtype: str, reverse: bool) -> None:
    x = convert(case.integers(0 if dtype[0] == "u" else -2, 2, (8, 64)), dtype)
    expected = x[:, ::-1].cumsum(1)[:, ::-1] if reverse else x.cumsum(1)
    case.launch("reductions.running_sum", case.input(x, dtype), case.output(expected, dtype), x.shape, 1, reverse)


@cases(axis=(0, 1))
def running_product(case: Case, axis: int) -> None:
    x = case.rng.choice([-2, -1, -0.5, 0.5, 1, 2], (32, 32))
    out = case.output(x.cumprod(axis), "fp32")
    case.launch("reductions.running_product", case.input(x, "fp32"), out, x.shape, axis)


@cases(along=MANY, reverse=(False, True))
def recurrence(case: Case, along: Along, reverse: bool) -> None:
    """y[i] = scale[i] * y[i - 1] + shift[i], whose combiner does not commute. Odd scales never lose information."""
    shape, axis = along
    scales, shifts = case.random("u32", shape) | 1, case.random("u32", shape)
    expected = np.stack([scales, shifts])
    scale, shift = (np.moveaxis(part, axis, 0)[:: -1 if reverse else 1] for part in expected)
    for i in range(1, shape[axis]):
        shift[i] += shift[i - 1] * scale[i]
        scale[i] *= scale[i - 1]
    buffers = case.input(scales, "u32"), case.input(shifts, "u32"), case.output(expected, "u32")
    case.launch("reductions.recurrence", *buffers, shape, axis, reverse)


@cases(n=(16, 1024))
def segmented_sum(case: Case, n: int) -> None:
    x, flags = case.integers(-99, 99, n), case.rng.random(n) < 0.1
    expected = np.concatenate([segment.cumsum() for segment in np.split(x, np.flatnonzero(flags))])
    case.launch(
        "reductions.segmented_sum", case.input(flags, "i1"), case.input(x, "fp64"), case.output(expected, "fp64"), n
    )


@cases(n=(16, 1024))
def compact(case: Case, n: int) -> None:
    x = case.random("fp32", n)
    expected = np.concatenate([x[x > 0], np.full((x <= 0).sum(), UNWRITTEN)])
    case.launch("reductions.compact", case.input(x, "fp32"), case.output(expected, "fp32"), n)


@cases(shape=((8,), (256,), (8, 32)), dtype=("i32", "fp16"), descending=(False, True))
def sort(case: Case, shape: tuple[int, ...], dtype: str, descending: bool) -> None:
    x = case.random(dtype, shape)
    out = case.output(np.sort(x)[..., :: -1 if descending else 1], dtype)
    case.launch("reductions.sort", case.input(x, dtype), out, shape, descending)


@cases(n=(16, 1024), bins=(4, 64))
def histogram(case: Case, n: int, bins: int) -> None:
    x = case.integers(0, bins - 1, n)
    case.launch(
        "reductions.histogram", case.input(x, "i32"), case.output(np.bincount(x, minlength=bins), "i32"), n, bins
    )


@cases(along=each_axis((2, 8), (64, 32), (4, 1024), (5, 24)), steps=(0, 1, 4))
def summed_in_a_loop(case: Case, along: Along, steps: int) -> None:
    shape, axis = along
    x = case.integers(-9, 9, (4, *shape))
    start = np.arange(shape[1 - axis])
    shrinking, read = start + 1.0, np.zeros(len(start))
    for step, sums in enumerate(x[:steps].sum(1 + axis)):
        shrinking = shrinking / (2 if step else 1) + 2 * sums
        read += np.where(read > 0, -sums, sums)
    plain, whole = start + x[:steps].sum((0, 1 + axis)), np.full(len(start), 7 + x[:steps].sum())
    out = case.output(np.stack([plain, shrinking, read, whole]), "fp32")
    case.launch("reductions.summed_in_a_loop", case.input(x, "fp32"), out, steps, *shape, axis)
