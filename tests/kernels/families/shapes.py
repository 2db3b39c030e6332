"""Cases for inputs/shapes.py."""

from itertools import permutations

import numpy as np

from tests.kernels.harness.case import Case, cases

type Shape = tuple[int, ...]


@cases(dtype=("i1", "i8", "fp16", "fp32", "i64"), shape=((2, 4), (1, 64), (32, 32), (128, 8), (64, 128)))
def transpose(case: Case, dtype: str, shape: Shape) -> None:
    x = case.random(dtype, shape)
    out = case.rows({"trans": x.T, "twice": x, "method": x.T}, dtype)
    case.launch("shapes.transpose", case.input(x, dtype), out, shape)


@cases(n=(4, 16, 64))
def add_own_transpose(case: Case, n: int) -> None:
    x = expected = case.integers(-99, 99, (n, n))
    for _ in range(3):
        expected = expected * 2 + (expected + np.arange(n * n).reshape(n, n)).T
    case.launch("shapes.add_own_transpose", case.input(x, "i32"), case.output(expected, "i32"), 3, n)


@cases(order=permutations(range(3)), shape=((2, 4, 2), (8, 16, 32)))
def permute(case: Case, order: Shape, shape: Shape) -> None:
    x = case.random("i16", shape)
    case.launch("shapes.permute", case.input(x, "i16"), case.output(x.transpose(order), "i16"), shape, order)


@cases(
    change=(
        ((8,), (2, 4)),
        ((1024,), (32, 32)),
        ((1024,), (4, 2, 128)),
        ((16, 64), (64, 16)),
        ((16, 64), (1024,)),
        ((4, 8, 16), (256, 2)),
        ((64, 1), (1, 64)),
        ((2, 2, 2), (1, 8, 1)),
    )
)
def reshape(case: Case, change: tuple[Shape, Shape]) -> None:
    x = case.integers(-999, 999, change[0])
    expected = {"plus offsets": x.ravel() + np.arange(x.size), "summed": x.reshape(change[1]).sum(0), "ravel": x}
    case.launch("shapes.reshape", case.input(x, "i32"), case.rows(expected, "i32"), *change)


@cases(change=(((4, 8), (32,)), ((16, 64), (16, 64)), ((64, 32), (4, 8, 64))))
def reshape_transposed(case: Case, change: tuple[Shape, Shape]) -> None:
    x = case.random("fp16", change[0])
    case.launch("shapes.reshape_transposed", case.input(x, "fp16"), case.output(x.T, "fp16"), *change)


@cases(sizes=((1, 1, 1), (2, 4, 2), (16, 8, 32), (64, 2, 4), (4, 256, 1)))
def broadcasts(case: Case, sizes: Shape) -> None:
    x, y, z = (case.integers(-99, 99, size) for size in sizes)
    expected = {
        "outer": np.outer(x, y),
        "three": x[:, None, None] + np.outer(y, z),
        "both ways": x[:, None] - x,
        "broadcast_to": np.repeat(y, z.size),
        "broadcast": np.array(np.broadcast_arrays(z, x[:, None])),
    }
    inputs = (case.input(values, "fp32") for values in (x, y, z))
    case.launch("shapes.broadcasts", *inputs, case.rows(expected, "fp32"), *sizes)


@cases(dtype=("i8", "fp16", "fp32"), shape=((1,), (8,), (1024,), (16, 32)))
def join(case: Case, dtype: str, shape: Shape) -> None:
    x, y = case.random(dtype, shape), case.random(dtype, shape)
    out = case.rows({"join": np.stack([x, y], -1), "interleave": np.stack([y, x], -1)}, dtype)
    case.launch("shapes.join", case.input(x, dtype), case.input(y, dtype), out, shape)


@cases(dtype=("fp16", "i64"), shape=((2,), (8, 2), (1024, 2), (16, 32, 2)))
def split(case: Case, dtype: str, shape: Shape) -> None:
    x = case.random(dtype, shape)
    case.launch("shapes.split", case.input(x, dtype), case.output(np.moveaxis(x, -1, 0), dtype), shape)


@cases(shape=((2, 4), (8, 64), (64, 128)))
def swap_halves(case: Case, shape: Shape) -> None:
    x = case.random("bf16", shape)
    left, right = np.split(x, 2, axis=1)
    case.launch("shapes.swap_halves", case.input(x, "bf16"), case.output(np.hstack([-right, left]), "bf16"), *shape)


@cases(
    dtype=("fp16", "i64"),
    form=(
        ((8,), (8,), 0),
        ((32,), (512,), 0),
        ((1024,), (16,), 0),
        ((16, 32), (64, 32), 0),
        ((16, 32), (16, 4), 1),
        ((4, 16, 8), (4, 2, 8), 1),
    ),
)
def gather(case: Case, dtype: str, form: tuple[Shape, Shape, int]) -> None:
    shape, index_shape, axis = form
    x, index = case.random(dtype, shape), case.integers(0, shape[axis] - 1, index_shape)
    out = case.output(np.take_along_axis(x, index, axis), dtype)
    case.launch("shapes.gather", case.input(x, dtype), case.input(index, "i32"), out, *form)


@cases(axis=(0, 1))
def flip(case: Case, axis: int) -> None:
    x = case.random("fp32", (16, 64))
    case.launch("shapes.flip", case.input(x, "fp32"), case.output(np.flip(x, axis), "fp32"), x.shape, axis)


@cases(times=(23, 16001))
def many_views(case: Case, times: int) -> None:
    expected = np.arange(256)
    for _ in range(times):
        expected = expected.reshape(2, 128).T.ravel()
    case.launch("shapes.many_views", case.input(np.arange(256), "i32"), case.output(expected, "i32"), times)


@cases()
def adding_a_dimension_keeps_the_order(case: Case) -> None:
    a, b = case.integers(-9, 9, (32, 16)), case.integers(-9, 9, (16, 32))
    out = case.rows(dict.fromkeys(("first", "middle", "last", "view", "reshape"), a @ b), "fp32")
    case.launch("shapes.added_dimensions", case.input(a, "fp16"), case.input(b, "fp16"), out)
