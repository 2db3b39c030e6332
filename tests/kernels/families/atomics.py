"""Cases for inputs/atomics.py."""

import numpy as np

from tests.kernels.harness.case import UNWRITTEN, Case, assert_close, cases
from tests.kernels.harness.dtypes import FLOATS, Array, convert

COMBINE: dict[str, np.ufunc] = {
    "add": np.add,
    "max": np.maximum,
    "min": np.minimum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
TYPES = {
    "add": ("i32", "u32", "i64", *FLOATS),
    "max": ("i32", "u32", "i64", "u64", "fp32", "fp64"),
    "min": ("i32", "u32", "i64", "u64", "fp32", "fp64"),
    "and": ("i32", "u64"),
    "or": ("i32", "u64"),
    "xor": ("u32", "i64"),
    "xchg": ("i32", "i64", "fp32"),
}
OPERATIONS = [(op, dtype) for op, dtypes in TYPES.items() for dtype in dtypes]


def values(case: Case, dtype: str, size: int) -> Array:
    return convert(case.integers(-6, 6, size) / 2, dtype) if dtype in FLOATS else case.random(dtype, size)


@cases(operation=OPERATIONS)
def distinct_cells(case: Case, operation: tuple[str, str]) -> None:
    """With fewer elements than threads, each must still be updated once."""
    op, dtype = operation
    for shape, n in (((2, 4), 7), ((1024,), 1008)):
        size = int(np.prod(shape))
        old, value, active = values(case, dtype, size), values(case, dtype, size), np.arange(size) < n
        new = value if op == "xchg" else COMBINE[op](old, value)
        cells = case.output(np.where(active, new, old), dtype, initial=old)
        olds = case.output(np.where(active, old, UNWRITTEN), dtype)
        case.launch("atomics.distinct", cells, case.input(value, dtype), olds, n, op, shape)


@cases(operation=[(op, dtype) for op, dtype in OPERATIONS if op != "xchg"])
def contended_cells(case: Case, operation: tuple[str, str]) -> None:
    op, dtype = operation
    old, value, bins = values(case, dtype, 61), values(case, dtype, 3 * 64), case.integers(0, 60, 3 * 64)
    new = old.copy()
    COMBINE[op].at(new, bins, value)
    buffers = case.output(new, dtype, initial=old), case.input(bins, "i32"), case.input(value, dtype)
    case.launch("atomics.contended", *buffers, op, 64, grid=3)


@cases(sem=("relaxed", "acquire", "release", "acq_rel"), scope=("gpu", "sys"))
def scalar_total(case: Case, sem: str, scope: str) -> None:
    x = case.integers(-99, 99, (5, 256))
    case.launch(
        "atomics.total", case.input(x, "fp32"), case.output(x.sum(), "fp32", initial=0), 256, sem, scope, grid=5
    )


@cases(shape=((4, 2), (64, 16), (8, 512)))
def column_totals(case: Case, shape: tuple[int, int]) -> None:
    x = case.integers(-99, 99, (3, *shape))
    out = case.output(x.sum((0, 1)), "i32", initial=0)
    case.launch("atomics.column_totals", case.input(x, "i32"), out, shape, grid=3)


@cases(n=(1, 8, 1024))
def tickets(case: Case, n: int) -> None:
    """Whatever the order, each old value is handed out once."""
    taken = case.checked(np.full(3 * n, -1), "i32", lambda result: assert_close(np.sort(result), np.arange(3 * n)))
    case.launch("atomics.tickets", case.output(3 * n, "i32", initial=0), taken, n, grid=3)


@cases(n=(4, 512))
def work_queue(case: Case, n: int) -> None:
    out = case.output(np.arange(10)[:, None] * 1000 + np.arange(n), "i32")
    case.launch("atomics.work_queue", case.output(10 + 3, "i32", initial=0), out, 10, n, grid=3)


@cases(dtype=("i32", "u64", "fp32"), n=(4, 512))
def compare_and_swap(case: Case, dtype: str, n: int) -> None:
    old, guess, value = case.integers(1, 2, n), case.integers(1, 2, n), case.integers(10, 99, n)
    cells = case.output(np.where(old == guess, value, old), dtype, initial=old)
    inputs = case.input(guess, dtype), case.input(value, dtype)
    case.launch("atomics.compare_and_swap", cells, *inputs, case.output(old, dtype), n)


@cases()
def spin_lock(case: Case) -> None:
    data = case.output(sum(range(6)) * np.arange(512), "i32", initial=0)
    case.launch("atomics.locked_update", case.output(0, "i32", initial=0), data, 512, grid=6)


@cases(n=(128, 512))
def clear_then_count(case: Case, n: int) -> None:
    bins = case.integers(0, n - 1, n)
    counts = case.output(np.bincount(bins, minlength=n), "i32")
    case.launch("atomics.clear_then_count", case.input(bins, "i32"), counts, n)


@cases(dtype=("fp32", "fp16", "bf16"), size=((256, 256), (1008, 1024), (4001, 4096)))
def add_row(case: Case, dtype: str, size: tuple[int, int]) -> None:
    n, block = size
    cells, added = case.integers(-50, 50, block), case.integers(-50, 50, block)
    after = case.output(np.where(np.arange(block) < n, cells + added, cells), dtype, initial=cells)
    case.launch("atomics.add_row", after, case.input(added, dtype), case.output(cells[:n], dtype), n, block)
