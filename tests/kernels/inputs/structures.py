"""Values made of others: aggregates, pointers to pointers and descriptors; and functions of single elements."""

import triton
import triton.language as tl

from tiles import read, write


@tl.core._aggregate
class Window:
    start: tl.tensor
    total: tl.tensor
    LENGTH: tl.constexpr

    def __init__(self, start, total, LENGTH):
        self.start = start
        self.total = total
        self.LENGTH = tl.constexpr(LENGTH)

    @triton.jit
    def advanced(self):
        return Window(self.start + self.LENGTH, self.total + read(self.start, (self.LENGTH,)), self.LENGTH)


@triton.jit
def windows(src, out, n, LENGTH: tl.constexpr):
    window = Window(src, tl.zeros((LENGTH,), tl.int32), LENGTH)
    for i in range(n):
        if i % 3 != 2:
            window = window.advanced()
    tl.static_assert(isinstance(window, Window))
    write(out, window.total)


@triton.jit
def through_a_table(first, second, table, out):
    pointers = table.to(tl.pointer_type(first.dtype))
    at = tl.arange(0, 64)
    tl.store(pointers + at, tl.where(at % 2 == 0, first, second) + at)
    tl.debug_barrier()
    write(out, tl.load(tl.load(pointers + 63 - at)))


@triton.jit
def collatz(x, most):
    steps = 0
    while x != 1 and steps < most:
        x = x // 2 if x % 2 == 0 else 3 * x + 1
        steps += 1
    return steps, x.to(tl.float32)


@triton.jit
def differences(a0, a1, b0, b1):
    return a0 - b0, a1 - b1


@triton.jit
def mapped(src, out, most, N: tl.constexpr):
    x = read(src, (N,))
    steps, last = tl.map_elementwise(collatz, x, most)
    write(write(write(out, steps), last), tl.map_elementwise(differences, x, steps, pack=2)[0])


@triton.jit
def descriptor_reduction(src, dst, rows, OP: tl.constexpr):
    """Every program updates the same block, whose last rows lie outside."""
    target = tl.make_tensor_descriptor(dst, [rows, 32], [32, 1], [8, 32])
    getattr(target, f"atomic_{OP}")([0, 0], read(src + 256 * tl.program_id(0), (8, 32)))


@triton.jit
def descriptor_rows(src, picks, gathered, dst, rows):
    indices = read(picks, (8,))
    tile = tl.make_tensor_descriptor(src, [rows, 48], [48, 1], [1, 32]).gather(indices, 32)
    write(gathered, tile)
    tl.make_tensor_descriptor(dst, [rows, 48], [48, 1], [1, 32]).scatter(tile, indices, 0)
