"""Accesses of one program that reach the same addresses from different threads."""

import triton
import triton.language as tl


@triton.jit
def shifted_stores(out, shift, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(out + i, i)
    tl.store(out + shift + i, -i)


@triton.jit
def shifted_rows(out, stride, N: tl.constexpr):
    i = tl.arange(0, N)[:, None] * stride + tl.arange(0, N)[None, :]
    tl.store(out + i, i)
    tl.store(out + stride + i, -i)


@triton.jit
def sliding_window(out, steps, HOP: tl.constexpr, N: tl.constexpr):
    i = tl.arange(0, N)
    for step in range(steps):
        tl.store(out + step * HOP + i, i + 1000 * step)


@triton.jit
def append(counts, out, steps, N: tl.constexpr):
    """Each store overwrites the unwanted tail of the last."""
    i = tl.arange(0, N)
    for step in range(steps):
        tl.store(out + i, i + 1000 * step)
        out += tl.load(counts + step)


@triton.jit
def window_read_back(data, out, steps, hop, N: tl.constexpr):
    i = tl.arange(0, N)
    for step in range(steps):
        tl.store(data + step * hop + i, i + 1000 * step)
    tl.store(out + i, tl.load(data + i))


@triton.jit
def scatter_twice(indices, out, N: tl.constexpr):
    for step in range(2):
        tl.store(out + tl.load(indices + step * N + tl.arange(0, N)), step)


@triton.jit
def repeated_indices(indices, data, N: tl.constexpr):
    """Every element is loaded before any is stored, so a repeated index still adds one."""
    where = data + tl.load(indices + tl.arange(0, N))
    tl.store(where, tl.load(where) + 1)


@triton.jit
def add_then_clamp(data, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.atomic_add(data + i, 10, sem="relaxed")
    tl.atomic_min(data + N - 1 - i, 12, sem="relaxed")
