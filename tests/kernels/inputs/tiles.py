"""Helpers of the suite's kernels."""

import triton
import triton.language as tl


@triton.jit
def offsets(SHAPE: tl.constexpr):
    """Row-major offsets for a tile of one to three dimensions, built from a range along each."""
    if len(SHAPE) == 1:
        result = tl.arange(0, SHAPE[0])
    elif len(SHAPE) == 2:
        result = tl.arange(0, SHAPE[0])[:, None] * SHAPE[1] + tl.arange(0, SHAPE[1])[None, :]
    else:
        rows = tl.arange(0, SHAPE[0])[:, None, None] * SHAPE[1] + tl.arange(0, SHAPE[1])[None, :, None]
        result = rows * SHAPE[2] + tl.arange(0, SHAPE[2])[None, None, :]
    return result


@triton.jit
def read(ptr, SHAPE: tl.constexpr):
    return tl.load(ptr + offsets(SHAPE))


@triton.jit
def write(ptr, value):
    """Stores a scalar or a tile, row-major, and returns the pointer that follows it."""
    if len(value.shape) == 0:
        tl.store(ptr, value)
    else:
        tl.store(ptr + offsets(value.shape), value)
    return ptr + value.numel
