"""Cases for inputs/pitfalls.py."""

import numpy as np

from tests.kernels.harness.case import UNWRITTEN, Case, cases


@cases(sizes=((7, 8), (200, 256)))
def argmax_as_mask(case: Case, sizes: tuple[int, int]) -> None:
    """Every thread must agree on which of several equal values won."""
    cols, width = sizes
    x = case.integers(-3, -1, (4, cols)).astype(np.float32)
    x[0], x[1], x[2, [cols // 2, -1]] = -2, -np.inf, 5
    out = case.output(np.eye(cols)[x.argmax(1)], "i32")
    case.launch("pitfalls.argmax_as_mask", case.input(x, "fp32"), out, cols, 4, width)


@cases(width=(16, 256))
def broadcast_ticket(case: Case, width: int) -> None:
    expected = np.arange(9)[:, None] * 1000 + np.arange(width)
    expected[:3] = UNWRITTEN
    case.launch(
        "pitfalls.broadcast_ticket", case.output(9, "i32", initial=3), case.output(expected, "i32"), width, grid=6
    )


@cases(n=(8, 64))
def scratch_readback(case: Case, n: int) -> None:
    x = expected = case.integers(-50, 50, (n, n))
    for step in range(5):
        expected = expected + 2 * expected.T + step
    buffers = case.input(x, "i32"), case.input(x * 0, "i32"), case.output(expected, "i32")
    case.launch("pitfalls.scratch_readback", *buffers, 5, n)


@cases(stages=(1, 2, 4))
def store_then_reload(case: Case, stages: int) -> None:
    x = case.integers(1, 9, (12, 512))
    case.launch("pitfalls.store_then_reload", case.output(x.cumsum(0), "fp32", initial=x), 12, 512, stages)


@cases(stages=(1, 3), side=(32, 64))
def conditional_reload(case: Case, stages: int, side: int) -> None:
    a, weights = case.integers(-3, 3, (7, side, side)), case.integers(-3, 3, (3, side, side))
    out = case.output((a @ weights[np.arange(7) // 3]).sum(0), "fp32")
    inputs = case.input(a, "fp16"), case.input(weights, "fp16")
    case.launch("pitfalls.conditional_reload", *inputs, out, 7, side, num_stages=stages)


@cases(bounds=((2, 7), (4, 4), (6, 2)))
def flattened_empty_loop(case: Case, bounds: tuple[int, int]) -> None:
    x = case.integers(1, 99, (3, 8, 32))
    out = case.output(x[:, slice(*bounds)].sum(1), "i32")
    case.launch("pitfalls.flattened_empty_loop", case.input(x, "i32"), out, 3, *bounds, 8, 32)


@cases(boundary=(2**31, 2**32))
def offsets_past_int32(case: Case, boundary: int) -> None:
    x, first_row = case.random("fp32", 6 * 64), boundary // 64 - 3
    buffers = case.input(x, "fp32"), case.output(x, "fp32"), case.output(first_row * 64 + np.arange(x.size), "i64")
    case.launch("pitfalls.offsets_past_int32", *buffers, first_row, 64, first_row * 64, 64, grid=6)


@cases(warps=(4, 8, 16))
def sum_of_products(case: Case) -> None:
    """The first operand has 14 significant bits, so turning this into a TF32 product would show."""
    a, b = case.integers(4096, 8191, (32, 32)) * 2 + 1, case.integers(-3, 3, (32, 32))
    case.launch(
        "pitfalls.sum_of_products", case.input(a, "fp32"), case.input(b, "fp32"), case.output(a @ b, "fp32"), 32
    )


@cases(shape=((2, 1, 1), (2, 1, 4), (4, 2, 8)))
def nested_reductions(case: Case, shape: tuple[int, ...]) -> None:
    x = case.rng.permutation(int(np.prod(shape))).reshape(shape)
    pick = x.argmin(2).max(1) + np.arange(shape[0])
    case.launch("pitfalls.nested_reductions", case.input(x, "fp32"), case.output(pick - pick.sum(), "i32"), shape)


@cases(gap=(1, 3))
def reassigned_argument(case: Case, gap: int) -> None:
    """That an argument equals 1 is known only until it is reassigned."""
    x = case.random("fp32", 256)
    out = case.output([x[np.arange(16) * gap << level] for level in range(3)], "fp32")
    case.launch("pitfalls.reassigned_argument", case.input(x, "fp32"), out, gap, 3, 16)


@cases(warps=(4, 8))
def long_rows(case: Case) -> None:
    x = case.integers(-4, 4, (2, 15001))
    out = case.output(x - x.sum(1, keepdims=True), "fp32")
    case.launch("pitfalls.long_rows", case.input(x, "fp32"), out, 15001, 2, 16384)


@cases()
def break_and_continue(case: Case) -> None:
    x = case.integers(1, 99, (5, 64))
    picks = [[0, 1, 2, 3, 4], [4, -1, 2, -2, 1], [-2, 0, 1, 2, 3], [-1, -1, -1, -1, 3]]
    out = case.output([x.sum(0) + 5000, x[4] + x[2] + 3000, x[0] * 0 + 1000, x[3] + 1000], "i32")
    case.launch("pitfalls.break_and_continue", case.input(x, "i32"), case.input(picks, "i32"), out, 5, 64, grid=4)


@cases(rows=(0, 5))
def accumulator_changes_type(case: Case, rows: int) -> None:
    x = case.integers(-40, 40, (5, 32)) / 4
    case.launch(
        "pitfalls.accumulator_changes_type", case.input(x, "fp32"), case.output(x[:rows].sum(0), "fp32"), rows, 32
    )


@cases(divisor=(-1, 2))
def remainder_of_quotient(case: Case, divisor: int) -> None:
    """A negative multiple of the period leaves 0, which its neighbours' remainders do not follow."""
    x = case.random("fp32", 64)
    index = np.fmod(np.trunc(np.arange(3) / divisor).astype(int)[:, None] * 2048 + np.arange(2048), 32)
    src, out = case.input(x, "fp32", start=32), case.output(x[32 + index], "fp32")
    case.launch("pitfalls.remainder_of_quotient", src, out, divisor, 32, 2048, grid=3)


@cases()
def promised_remainder(case: Case) -> None:
    """The promise is about the first row only, so the others are not aligned."""
    x = case.random("fp32", (64, 33))
    out = case.output(x[32:, :32], "fp32")
    case.launch("pitfalls.promised_remainder", case.input(x, "fp32"), out, -1, 64, 33, 32)


@cases(shape=((1, 6), (3, 8), (5, 37)))
def combiner_that_hangs_on_zero(case: Case, shape: tuple[int, ...]) -> None:
    x = case.integers(1, 5, shape) * 6
    outputs = case.output(np.gcd.reduce(x, 1), "i32"), case.output(np.gcd.accumulate(x, 1), "i32")
    case.launch("pitfalls.combiner_that_hangs_on_zero", case.input(x, "i32"), *outputs, shape)


@cases(shape=((3,), (5, 6), (4, 100)))
def swap_padded_tile(case: Case, shape: tuple[int, ...]) -> None:
    i = np.arange(np.prod(shape)).reshape(shape)
    cells = case.output(np.where(i % 2 == 0, i + 100, 0), "i32", initial=i * 0)
    case.launch("pitfalls.swap_padded_tile", cells, case.output(i * 0, "i32"), shape)


@cases(steps=(1, 5))
def pipelined_gather(case: Case, steps: int) -> None:
    """The loaded indices serve only the addresses of a load that runs ahead too."""
    table, picks = case.integers(-9, 9, (50, 16)), case.integers(0, 49, (steps, 64))
    buffers = case.input(table, "fp32"), case.input(picks, "i32"), case.output(table[picks].sum(0), "fp32")
    case.launch("pitfalls.pipelined_gather", *buffers, steps, 64, 16)


@cases(n=(32, 64))
def operands_used_again(case: Case, n: int) -> None:
    a, b = case.integers(-3, 3, (n, n)), case.integers(-3, 3, (n, n))
    buffers = case.input(a, "fp16"), case.input(b, "fp16"), case.output(7 * (a @ b), "fp32")
    case.launch("pitfalls.operands_used_again", *buffers, 3, n)


@cases(strides=((1, 16), (16, 1)))
def known_first_offsets(case: Case, strides: tuple[int, int]) -> None:
    x, total = case.integers(-9, 9, 256), np.zeros((32, 32))
    for step in range(4):
        wrapped = (np.arange(32) + step) % 16
        total = total.T + x[wrapped[:, None] * strides[0] + wrapped * strides[1]]
    case.launch("pitfalls.known_first_offsets", case.input(x, "fp32"), case.output(total, "fp32"), 4, *strides)
