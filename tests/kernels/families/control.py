"""Cases for inputs/control.py."""

import numpy as np

from tests.kernels.harness.case import UNWRITTEN, Case, cases
from tests.kernels.harness.dtypes import Array

N = 128


@cases(bounds=((0, 0, 1), (0, 1, 1), (5, 2, 1), (0, 7, 1), (-9, 10, 4), (3, 35, 16)))
def counted_loop(case: Case, bounds: tuple[int, int, int]) -> None:
    digest = np.arange(N)
    for i in range(*bounds):
        digest = digest * 3 + i
    case.launch("control.counted_loop", case.rows({"digest": digest, "trips": len(range(*bounds))}, "i32"), *bounds, N)


@cases(form=("negate", "subtract", "multiply"), n=(3, 11))
def down_to_minus(case: Case, form: str, n: int) -> None:
    x = case.integers(1, 9, n)
    case.launch("control.down_to_minus", case.input(x, "i32"), case.output([np.polyval(x, 3)] * 2, "i32"), n, form)


@cases(start=(2**31 - 10, -(2**40)))
def wide_loop(case: Case, start: int) -> None:
    case.launch("control.wide_loop", case.output(sum(range(start, start + 20, 3)), "i64"), start, start + 20)


@cases(rows=(0, 1, 2, 9), cols=(1024, 1001), stages=(1, 3))
def sum_rows(case: Case, rows: int, cols: int, stages: int) -> None:
    x = case.integers(-9, 9, (max(rows, 1), cols))
    expected = np.pad(2 ** np.arange(rows)[::-1] @ x[:rows], (0, 1024 - cols))
    case.launch("control.sum_rows", case.input(x, "fp16"), case.output(expected, "fp32"), rows, cols, stages, 1024)


@cases(steps=(0, 1, 2, 10))
def rotating_values(case: Case, steps: int) -> None:
    """Loop-carried values change places all at once."""
    i, fibonacci = np.arange(N), [0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89]
    expected = {"tiles": np.roll([i, i * 2 + 1, i * 0 + 5], -steps, axis=0), "scalars": np.array(fibonacci[steps:][:2])}
    case.launch("control.rotating_values", case.rows(expected, "i32"), steps, N)


@cases(n=(1, 6))
def triangular_loops(case: Case, n: int) -> None:
    x = case.integers(-99, 99, (n, N))
    expected = sum((x[j] * i for i in range(n) for j in range(i + 1) if (i + j) % 3 != 1), np.zeros(N))
    case.launch("control.triangular_loops", case.input(x, "i32"), case.output(expected, "i32"), n, N)


@cases()
def unrolled(case: Case) -> None:
    x = case.integers(-99, 99, (6, N))
    expected = x[5] * 64 + x[1] * 2 + np.arange(5) @ x[:5] + 1000
    case.launch("control.unrolled", case.input(x, "i32"), case.output(expected, "i32"), N)


@cases(dtype=("i32", "i64"))
def collatz(case: Case, dtype: str) -> None:
    case.launch("control.collatz", case.input([1, 2, 6, 7, 27], dtype), case.output([0, 1, 8, 16, 111], "i32"), grid=5)


@cases(n=(8, 1024))
def while_on_a_reduction(case: Case, n: int) -> None:
    x, y = case.integers(1, 5000, n), case.integers(0, 5000, n)
    case.launch("control.euclid", case.input(x, "i32"), case.input(y, "i32"), case.output(np.gcd(x, y), "i32"), n)


@cases(n=(16, 512), sign=(1, -1))
def branches(case: Case, n: int, sign: int) -> None:
    x, z, i = case.integers(-99, 99, n), sign * case.integers(1, 99, n), np.arange(n)
    centred, loaded = x - x.sum() + 10, z + (20 if sign > 0 else 0)
    expected = np.array([x + 1, centred, i, loaded, centred, i]) + [x, z] * 3
    case.launch("control.branches", case.input(x, "i32"), case.input(z, "i32"), case.output(expected, "i32"), n, grid=6)


@cases(n=(16, 512))
def early_return(case: Case, n: int) -> None:
    x = case.integers(-99, 99, (5, n))
    expected = np.full((7, 2, n), UNWRITTEN)
    expected[:5, 0] = x
    for pid, row in ((0, x[0]), (2, x[2]), (3, -x[3]), (4, x[4])):
        expected[pid, 1] = row + row.max()
    case.launch("control.early_return", case.input(x, "i32"), case.output(expected, "i32"), 5, n, grid=7)


@cases()
def helpers(case: Case) -> None:
    def classify(values: Array, pid: int) -> Array:
        return values * 2 if pid == 0 else values + pid if pid < 3 else -values

    x = case.integers(0, 999, N)
    expected = [
        [classify(x, pid), x // 7 * 100 + x % 7, -(-x // (pid + 1)), x**3, classify(classify(x, pid), pid)]
        for pid in range(4)
    ]
    case.launch("control.helpers", case.input(x, "i32"), case.output(expected, "i32"), N, grid=4)


@cases(steps=(0, 4))
def tuples(case: Case, steps: int) -> None:
    x = case.integers(-99, 99, (3, N))
    expected = np.linalg.matrix_power([[0, 1], [1, 1]], steps) @ [x[0] * 2, x[1] + x[2] * -16]
    sources = tuple(case.input(row, "i32") for row in x)
    case.launch("control.tuples", sources, (2, 1, -16), case.output(expected, "i32"), steps, N)


@cases(biased=(False, True), mode=("relu", "square", "none"))
def optional_argument(case: Case, biased: bool, mode: str) -> None:
    x, bias = case.integers(-99, 99, (2, N))
    total = x + bias * biased
    out = case.output({"relu": np.maximum(total, 0), "square": total**2, "none": total}[mode], "fp32")
    pointer = case.input(bias, "fp16") if biased else None
    case.launch("control.optional_argument", case.input(x, "fp32"), pointer, out, mode, N)


@cases(n=(100, 1500))
def grid_stride(case: Case, n: int) -> None:
    x, block = case.integers(-99, 99, n), np.arange(n) // N
    expected = x + np.minimum(block * N, 300) + np.maximum(block % 3, 1)
    case.launch("control.grid_stride", case.input(x, "i32"), case.output(expected, "i32"), n, N, grid=3)


@cases()
def work_stays_in_its_loop(case: Case) -> None:
    case.launch("control.guarded_work", case.input([1], "i32"), case.output(np.arange(N), "i32"), 0, 0, 2**30, N)


@cases(bounds=(("i8", 127, -128, -128), ("u8", 0, 255, 100), ("i32", 2**31 - 9, 2**31 - 1, 3)))
def pipelined_to_the_limits(case: Case, bounds: tuple[str, int, int, int]) -> None:
    dtype, start, stop, step = bounds
    indices = range(start, stop, step)
    rows = case.integers(0, 99, (len(indices), N))
    inputs = case.input([start, stop, step], dtype), case.input(rows, "i32")
    case.launch("control.pipelined_over", *inputs, case.output(rows.sum(0) + sum(indices), "i32"), N)


@cases(
    span=((0, 0), (16, 3), (0, 77), (0, 256), (16, 272), (0, 257), (0, 1008)), between=("nothing", "store", "filling")
)
def row_twice(case: Case, span: tuple[int, int], between: str) -> None:
    start, n = span
    x = case.integers(-9, 9, 1024)
    after = np.where((np.arange(1024) == start) & (between == "store"), 1000, x)
    expected = np.zeros(1025)
    expected[start:n] = x[start:n].sum() - after[start:n]
    expected[1024] = (start - n) % 256 if between == "filling" and start < n else 0
    buffers = case.output(after, "i32", initial=x), case.output(expected, "i32", initial=0)
    case.launch("control.row_twice", *buffers, start, n, between, 256)


@cases(n=(100, 128, 300))
def peak_then_sum(case: Case, n: int) -> None:
    x = case.integers(-99, -1, n)
    case.launch("control.peak_then_sum", case.input(x, "fp32"), case.output([x.max(), x.sum()], "fp32"), n, 128)


@cases(rows=(1, 2, 7), cols=(400, 512))
def row_maxima(case: Case, rows: int, cols: int) -> None:
    """The loop asks for stages, and its load is not filled with zeros."""
    x = case.integers(-999, -1, (rows, cols))
    case.launch("control.row_maxima", case.input(x, "fp32"), case.output(x.max(1), "fp32"), rows, cols, 512)
