"""Cases for inputs/structures.py."""

import numpy as np

from tests.kernels.harness.case import UNWRITTEN, Case, cases

REDUCTIONS = {"add": np.add, "min": np.minimum, "max": np.maximum, "xor": np.bitwise_xor}


@cases()
def aggregate_in_a_loop(case: Case) -> None:
    x = case.integers(-100, 100, (5, 64))
    case.launch("structures.windows", case.input(x, "i32"), case.output(x.sum(0), "i32"), 7, 64)


@cases()
def pointers_to_pointers(case: Case) -> None:
    x, y = case.random("fp32", 64), case.random("fp32", 64)
    out = case.output(np.where(np.arange(64) % 2 == 0, x, y)[::-1], "fp32")
    table = case.input(np.zeros(64), "u64")
    case.launch("structures.through_a_table", case.input(x, "fp32"), case.input(y, "fp32"), table, out)


@cases(n=(1, 100, 512))
def mapped(case: Case, n: int) -> None:
    x = case.integers(1, 200, n)
    last, steps = x.copy(), np.zeros(n, int)
    for _ in range(20):
        steps += last != 1
        last = np.where(last == 1, 1, np.where(last % 2 == 0, last // 2, 3 * last + 1))
    out = case.rows({"steps": steps, "last": last, "pairs": x - steps}, "i32")
    case.launch("structures.mapped", case.input(x, "i32"), out, 20, n)


@cases(kind=(*((op, dtype) for op in ("add", "min", "max") for dtype in ("fp16", "bf16", "i32")), ("xor", "u64")))
def descriptor_reduction(case: Case, kind: tuple[str, str]) -> None:
    op, dtype = kind
    x = case.integers(0 if dtype == "u64" else -20, 20, (4, 8, 32))
    expected = np.concatenate([REDUCTIONS[op].reduce(x)[:6], x[0, 6:]])
    out = case.output(expected, dtype, initial=x[0])
    case.launch("structures.descriptor_reduction", case.input(x[1:], dtype), out, 6, op, grid=3)


@cases()
def descriptor_rows(case: Case) -> None:
    x, picks = case.random("fp32", (10, 48)), np.array([7, 0, 12, 3, -1, 9, 4, 1])
    inside = (picks >= 0) & (picks < 10)
    gathered, scattered = np.zeros((8, 32)), np.full((10, 48), float(UNWRITTEN))
    gathered[inside, :16] = x[picks[inside], 32:]
    scattered[picks[inside], :32] = gathered[inside]
    outputs = case.output(gathered, "fp32"), case.output(scattered, "fp32")
    case.launch("structures.descriptor_rows", case.input(x, "fp32"), case.input(picks, "i32"), *outputs, 10)
