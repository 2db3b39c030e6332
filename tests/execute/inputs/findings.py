"""Kernels with one planted fault each, beside sound kernels that resemble them. A comment names each faulty line."""

import torch
import triton
import triton.language as tl


def floats(*shape):
    return torch.rand(shape, device="cuda") + 1


def integers(*shape):
    return torch.zeros(shape, dtype=torch.int32, device="cuda")


@triton.jit
def copy_kernel(x, y, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + i)  # unmasked load
    tl.store(y + i, value)  # unmasked store


def copy(n, m):
    x, y = floats(n), floats(m)
    copy_kernel[(4,)](x, y, BLOCK=32)


@triton.jit
def larger(a, b):
    if a > b:
        result = a
    else:
        result = b
    return result


@triton.jit
def masked_kernel(x, y, n, USE: tl.constexpr):
    i = tl.arange(0, 16)
    inside = i < n
    value = tl.load(x + i, mask=inside)  # no other
    square = tl.broadcast_to(value[:, None], (16, 16))
    if USE == "sum":
        tl.store(y, tl.sum(value))
    elif USE == "times mask":
        tl.store(y + i, value * inside)
    elif USE == "where":
        tl.store(y, tl.sum(tl.where(inside & (value > 0), value, 0)))
    elif USE == "scan":
        tl.store(y + i, tl.cumsum(value), mask=inside)
    elif USE == "reverse scan":
        tl.store(y + i, tl.cumsum(value, reverse=True), mask=inside)
    elif USE == "dot rows":
        tl.store(y + i, tl.sum(tl.dot(square, tl.full((16, 16), 1, tl.float32)), 1), mask=inside)
    elif USE == "dot inner":
        tl.store(y + i, tl.sum(tl.dot(tl.full((16, 16), 1, tl.float32), square), 1), mask=inside)
    elif USE == "branching rows":
        tl.store(y + i, tl.reduce(square, 1, larger), mask=inside)
    elif USE == "branching columns":
        tl.store(y + i, tl.reduce(square, 0, larger), mask=inside)
    elif USE == "address":
        tl.store(y + i, tl.load(x + value.to(tl.int32)), mask=inside)
    elif USE == "branch":
        if tl.max(value) > 0:
            tl.store(y, 1)
    elif USE == "loop":
        total = tl.zeros((16,), tl.float32)
        for _ in range(n):
            total += value
        tl.store(y + i, total)


def masked(use):
    x, y = floats(10), floats(16)
    masked_kernel[(1,)](x, y, 10, USE=use)


@triton.jit
def shared_kernel(x, total, lock, HOW: tl.constexpr):
    pid = tl.program_id(0)
    if HOW == "overwrite":
        tl.store(total, pid)  # overwrite
    elif HOW == "same value":
        tl.store(total, 7)
    elif HOW == "shift":
        tl.store(x + pid, tl.load(x + (pid + 1) % 8) + 1)  # shift
    elif HOW == "own bytes":
        tl.store(x.to(tl.pointer_type(tl.int8)) + pid, 1)
    elif HOW == "mixed widths":
        tl.store(x + 2 * pid + 1, pid + 1)
        tl.store(x.to(tl.pointer_type(tl.int8)) + 7, 9, mask=pid == 3)  # one byte
    elif HOW == "clear then add":
        if pid == 0:
            tl.store(total, 0)
        tl.atomic_add(total, 1)  # add before the clearing
    elif HOW == "atomic":
        tl.atomic_add(total, pid, sem="relaxed")
    elif HOW == "flag":
        if pid == 0:
            while tl.load(lock, volatile=True) == 0:
                pass
            tl.store(total, tl.load(x))
        elif pid == 7:
            tl.store(x, 5)
            tl.atomic_xchg(lock, 1)


@triton.jit
def locked_kernel(total, lock, SEM: tl.constexpr):
    while tl.atomic_cas(lock, 0, 1, sem=SEM) == 1:
        pass
    seen = tl.load(total)  # under the lock
    tl.store(total, seen + 1)
    tl.atomic_xchg(lock, 0, sem=SEM)


@triton.jit
def last_kernel(x, total, count, EARLY: tl.constexpr):
    if EARLY:
        ticket = tl.atomic_add(count, 1)
    tl.store(x + tl.program_id(0), 1)
    if not EARLY:
        ticket = tl.atomic_add(count, 1)
    if ticket == 7:
        tl.store(total, tl.sum(tl.load(x + tl.arange(0, 8))))  # the parts
        tl.store(count, 0)


def shared(how):
    x, total, lock = integers(16), integers(1), integers(1)
    shared_kernel[(8,)](x, total, lock, HOW=how)


def locked(sem):
    total, lock = integers(1), integers(1)
    locked_kernel[(100,)](total, lock, SEM=sem)


def last(early):
    x, total, count = integers(8), integers(1), integers(1)
    last_kernel[(8,)](x, total, count, EARLY=early)


def twice():
    total = integers(1)
    for _ in range(2):
        shared_kernel[(1,)](total, total, total, HOW="overwrite")


@triton.jit
def row_kernel(x, y, row, stride, HOW: tl.constexpr):
    i = tl.arange(0, 8)
    if HOW == "wide":
        row = row.to(tl.int64)
    start = row * stride  # the product
    if HOW == "wide":
        start -= 1 << 32
    elif HOW == "hash":
        start = (start + 12345) & 7
    elif HOW == "stored":
        tl.store(y, start)
        start = 0
    tl.store(y + i, tl.load(x + start + i))


def rows(how, row=65536):
    x, y = integers(16), integers(8)
    row_kernel[(1,)](x, y, row, 65536, HOW=how)


@triton.jit
def hinted_kernel(x, y, start, n, HOW: tl.constexpr):
    i = tl.arange(0, 16)
    offsets = start + i
    if HOW == "scalar":
        offsets = tl.multiple_of(start, 8) + i  # scalar hint
    elif HOW == "tile":
        offsets = tl.multiple_of(offsets, 8)  # tile hint
    elif HOW == "pointer":
        x = tl.multiple_of(x + start, 16)  # pointer hint
    elif HOW == "assume":
        tl.assume(start > 4)  # assumption
    elif HOW == "run":
        offsets = tl.max_contiguous(i % start, 16)  # run hint
    tl.store(y + i, tl.load(x + offsets), mask=i < n)


def hinted(how, start, n=16):
    x, y = floats(64), floats(16)
    hinted_kernel[(1,)](x, y, start, n, HOW=how)


@triton.jit
def root_kernel(x, y, n):
    i = tl.arange(0, 8)
    value = tl.load(x + i)  # the input
    root = tl.sqrt(value)  # the root
    tl.store(y + i, root * 2 + 1, mask=i < n)


def root(odd, n=8):
    x, y = floats(8), floats(8)
    x[5] = odd
    root_kernel[(1,)](x, y, n)
