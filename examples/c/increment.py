"""Adds one to each element. main.c launches it."""

import triton
import triton.language as tl


@triton.jit
def increment(values: tl.tensor, count: tl.tensor, BLOCK: tl.constexpr) -> None:
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = index < count
    tl.store(values + index, tl.load(values + index, mask=inside) + 1, mask=inside)
