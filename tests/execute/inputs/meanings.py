"""Kernels that lean on the executors' own machinery: scheduling, storage, combiners and the PTX reader."""

import torch
import triton
import triton.language as tl


@triton.jit
def relay_kernel(turn, out):
    me = tl.num_programs(0) - 1 - tl.program_id(0)
    while tl.atomic_add(turn, 0) != me:
        pass
    tl.store(out + me, tl.program_id(0))
    tl.atomic_xchg(turn, me + 1)


def relay():
    relay_kernel[(40,)](torch.zeros(1, dtype=torch.int32), torch.empty(40, dtype=torch.int32))


@triton.jit
def meet_kernel(arrived, out):
    tl.atomic_add(arrived, 1)
    seen = 0
    while seen < tl.num_programs(0):
        seen = tl.load(arrived, volatile=True)
    tl.store(out + tl.program_id(0), seen)


def meet():
    meet_kernel[(132,)](torch.zeros(1, dtype=torch.int32), torch.empty(132, dtype=torch.int32))


@triton.jit
def rotate_kernel(out, n):
    i = tl.arange(0, 4)
    a, b, c = i, i + 4, i + 8
    for _ in range(n):
        a, b, c = b, c, a
    tl.store(out + i, a)
    tl.store(out + 4 + i, b)
    tl.store(out + 8 + i, c)


def rotate():
    rotate_kernel[(1,)](torch.empty(12, dtype=torch.int32), 4)


@triton.jit
def trips_kernel(out, start, stop, step):
    count = 0
    for _ in range(start, stop, step):
        count += 1
    tl.store(out, count)


def trips(start, stop, step):
    trips_kernel[(1,)](torch.empty(1, dtype=torch.int32), start, stop, step)


@triton.jit
def common_divisor(a, b):
    while b != 0:
        a, b = b, a % b
    return a


@triton.jit
def divisors_kernel(out):
    table = (tl.arange(0, 4)[:, None] + 1) * (tl.arange(0, 16)[None, :] + 2) * 6
    tl.store(out + tl.arange(0, 4), tl.reduce(table, 1, common_divisor))


def divisors():
    divisors_kernel[(1,)](torch.empty(4, dtype=torch.int32))


@triton.jit
def widen_kernel(out):
    i = tl.arange(0, 512)
    (wide,) = tl.inline_asm_elementwise(
        """{
        .reg .b8 part<4>;
        mov.b32 {part0, part1, part2, part3}, $4;
        cvt.s32.s8 $0, part0; cvt.s32.s8 $1, part1; cvt.s32.s8 $2, part2; cvt.s32.s8 $3, part3;
        }""",
        "=r,=r,=r,=r,r",
        [i.to(tl.int8)],
        (tl.int32,),
        True,
        4,
    )
    tl.store(out + i, wide)


def widen():
    widen_kernel[(1,)](torch.empty(512, dtype=torch.int32))


@triton.jit
def cut_kernel(out, PRECISION: tl.constexpr):
    i = tl.arange(0, 16)
    a = tl.full((16, 16), 1 + 2**-10 + 2**-11, tl.float32)
    identity = (i[:, None] == i[None, :]).to(tl.float32)
    tl.store(out + i[:, None] * 16 + i[None, :], tl.dot(a, identity, input_precision=PRECISION))


def cut(precision):
    cut_kernel[(1,)](torch.empty(256), precision)


@triton.jit
def peak_kernel(out, n):
    for i in range(n):
        tl.atomic_max(out, tl.max((tl.arange(0, 1024) + i) % 1024))


def peak():
    peak_kernel[(1,)](torch.zeros(1, dtype=torch.int32), 10000)
