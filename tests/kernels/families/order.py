"""Cases for inputs/order.py."""

from collections.abc import Iterable

import numpy as np

from tests.kernels.harness.case import Case, cases
from tests.kernels.harness.dtypes import Array

N = 512
ROW = np.arange(N)


def windows(starts: Iterable[int]) -> Array:
    """What is left when window k holds `ROW + 1000 * k`."""
    result = np.zeros(0, np.int64)
    for step, start in enumerate(starts):
        result = np.concatenate([result[:start], ROW + 1000 * step])
    return result


@cases(shift=(1, 48, 131))
def shifted_stores(case: Case, shift: int) -> None:
    case.launch("order.shifted_stores", case.output(np.concatenate([ROW[:shift], -ROW]), "i32"), shift, N)


@cases()
def shifted_rows(case: Case) -> None:
    i = np.arange(32 * 32)
    case.launch("order.shifted_rows", case.output(np.concatenate([i[:32], -i]), "i32"), 32, 32)


@cases(hop=(3, 128))
def sliding_window(case: Case, hop: int) -> None:
    case.launch("order.sliding_window", case.output(windows(range(0, 5 * hop, hop)), "i32"), 5, hop, N)


@cases()
def append(case: Case) -> None:
    counts = case.integers(1, N, 6)
    case.launch("order.append", case.input(counts, "i32"), case.output(windows(counts.cumsum() - counts), "i32"), 6, N)


@cases(hop=(3, 128))
def window_read_back(case: Case, hop: int) -> None:
    data = windows(range(0, 5 * hop, hop))
    case.launch("order.window_read_back", case.output(data, "i32"), case.output(data[:N], "i32"), 5, hop, N)


@cases()
def scatter_twice(case: Case) -> None:
    indices = case.input([case.rng.permutation(N), case.rng.permutation(N)], "i32")
    case.launch("order.scatter_twice", indices, case.output(np.ones(N), "i32"), N)


@cases()
def repeated_indices(case: Case) -> None:
    data = case.integers(0, 99, 8)
    case.launch("order.repeated_indices", case.input(ROW % 8, "i32"), case.output(data + 1, "i32", initial=data), N)


@cases()
def add_then_clamp(case: Case) -> None:
    data = case.integers(0, 5, N)
    case.launch("order.add_then_clamp", case.output(np.minimum(data + 10, 12), "i32", initial=data), N)
