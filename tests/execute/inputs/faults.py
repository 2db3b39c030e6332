"""Kernels that go wrong while running. The comment on a line is how the tests find it."""

import torch
import triton
import triton.language as tl


@triton.jit
def copy_kernel(x, y, shift, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + offsets + shift)  # the load
    tl.store(y + offsets, values)  # the store


def copy(x_length, y_length, shift=0):
    copy_kernel[(4,)](torch.ones(x_length), torch.empty(y_length), shift, BLOCK=256)


@triton.jit
def count_kernel(counts, row_stride):
    places = tl.arange(0, 4)[:, None] * row_stride + tl.arange(0, 8)[None, :]
    tl.atomic_add(counts + places, 1, mask=places != 5)  # the atomic


def count():
    count_kernel[(1,)](torch.zeros(29, dtype=torch.int32), 8)


@triton.jit
def follow_kernel(table, out):
    tl.store(out, tl.load(tl.load(table).to(tl.pointer_type(tl.float32))))  # the null pointer


def follow():
    follow_kernel[(1,)](torch.zeros(1, dtype=torch.int64), torch.empty(1))


@triton.jit
def reinterpret_kernel(raw, out, skip):
    tl.store(out, tl.load((raw + skip).to(tl.pointer_type(tl.int32))))  # the cast pointer


def reinterpret():
    reinterpret_kernel[(1,)](torch.zeros(16, dtype=torch.int8), torch.empty(1, dtype=torch.int32), 2)


@triton.jit
def promise_kernel(x, y, start):
    offsets = tl.arange(0, 1024)
    tl.store(y + offsets, tl.load(x + tl.multiple_of(start * 3, 16) + offsets))  # the false promise


def promise():
    promise_kernel[(1,)](torch.ones(2048), torch.empty(1024), 3)


@triton.jit(debug=True)
def check_kernel(x):
    values = tl.load(x + tl.program_id(0) * 8 + tl.arange(0, 8))
    tl.device_assert(values < 11, "too large")  # the assertion


def check():
    check_kernel[(2,)](torch.arange(16))


@triton.jit
def hoard_kernel(lock):
    while tl.atomic_cas(lock, 0, 1) == 1:  # the lock
        pass


def hoard():
    hoard_kernel[(3,)](torch.zeros(1, dtype=torch.int32))


@triton.jit
def stall_kernel(x, n):
    i = 0
    while i < n:  # the loop without an increment
        tl.store(x + i, 1.0)


def stall():
    stall_kernel[(2,)](torch.zeros(4), 4)


@triton.jit
def foreign_kernel(out):
    lane = tl.inline_asm_elementwise("activemask.b32 $0;", "=r", [], tl.int32, False, 1)  # the assembly
    tl.store(out, lane)


def foreign():
    foreign_kernel[(1,)](torch.empty(1, dtype=torch.int32))


@triton.jit
def wander_kernel(out):
    i = 1
    while i != 0:  # the endless loop
        i += 2
    tl.store(out, i)


def wander():
    wander_kernel[(4,)](torch.empty(1, dtype=torch.int32))
