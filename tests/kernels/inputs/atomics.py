"""Atomic operations."""

import triton
import triton.language as tl

from tiles import offsets, read, write


@triton.jit
def update(where, value, mask, OP: tl.constexpr):
    if OP == "add":
        old = tl.atomic_add(where, value, mask=mask)
    elif OP == "max":
        old = tl.atomic_max(where, value, mask=mask)
    elif OP == "min":
        old = tl.atomic_min(where, value, mask=mask)
    elif OP == "and":
        old = tl.atomic_and(where, value, mask=mask)
    elif OP == "or":
        old = tl.atomic_or(where, value, mask=mask)
    elif OP == "xor":
        old = tl.atomic_xor(where, value, mask=mask)
    else:
        old = tl.atomic_xchg(where, value, mask=mask)
    return old


@triton.jit
def distinct(cells, values, olds, n, OP: tl.constexpr, SHAPE: tl.constexpr):
    i = offsets(SHAPE)
    tl.store(olds + i, update(cells + i, read(values, SHAPE), i < n, OP), mask=i < n)


@triton.jit
def contended(cells, bins, values, OP: tl.constexpr, N: tl.constexpr):
    start = tl.program_id(0) * N
    update(cells + read(bins + start, (N,)), read(values + start, (N,)), None, OP)


@triton.jit
def total(src, out, N: tl.constexpr, SEM: tl.constexpr, SCOPE: tl.constexpr):
    tl.atomic_add(out, tl.sum(read(src + tl.program_id(0) * N, (N,))), sem=SEM, scope=SCOPE)


@triton.jit
def column_totals(src, out, SHAPE: tl.constexpr):
    x = read(src + tl.program_id(0) * SHAPE[0] * SHAPE[1], SHAPE)
    tl.atomic_add(out + tl.arange(0, SHAPE[1]), tl.sum(x, 0))


@triton.jit
def tickets(counter, taken, N: tl.constexpr):
    write(taken + tl.program_id(0) * N, tl.atomic_add(counter + tl.zeros((N,), tl.int32), 1))


@triton.jit
def work_queue(counter, out, items, N: tl.constexpr):
    item = tl.atomic_add(counter, 1)
    while item < items:
        write(out + item * N, item * 1000 + tl.arange(0, N))
        item = tl.atomic_add(counter, 1)


@triton.jit
def compare_and_swap(cells, guesses, values, olds, N: tl.constexpr):
    write(olds, tl.atomic_cas(cells + tl.arange(0, N), read(guesses, (N,)), read(values, (N,))))


@triton.jit
def locked_update(lock, data, N: tl.constexpr):
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    write(data, read(data, (N,)) + tl.program_id(0) * tl.arange(0, N))
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@triton.jit
def clear_then_count(bins, counts, N: tl.constexpr):
    write(counts, tl.zeros((N,), tl.int32))
    tl.atomic_add(counts + read(bins, (N,)), 1)


@triton.jit
def add_row(cells, values, olds, n, N: tl.constexpr):
    """The mask is constant over whole vectors if `n` is a multiple of 16."""
    i = tl.arange(0, N)
    tl.store(olds + i, tl.atomic_add(cells + i, tl.load(values + i), mask=i < n), mask=i < n)
