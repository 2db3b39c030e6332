"""Operations that move the elements of a tile."""

import triton
import triton.language as tl

from tiles import offsets, read, write


@triton.jit
def transpose(src, out, SHAPE: tl.constexpr):
    x = read(src, SHAPE)
    write(write(write(out, tl.trans(x)), x.T.T), x.trans(1, 0))


@triton.jit
def add_own_transpose(src, out, steps, N: tl.constexpr):
    x = read(src, (N, N))
    for _ in range(steps):
        x = x * 2 + tl.trans(x + offsets((N, N)))
    write(out, x)


@triton.jit
def permute(src, out, SHAPE: tl.constexpr, ORDER: tl.constexpr):
    write(out, tl.permute(read(src, SHAPE), (ORDER[0], ORDER[1], ORDER[2])))


@triton.jit
def reshape(src, out, FROM: tl.constexpr, TO: tl.constexpr):
    x = read(src, FROM)
    out = write(out, tl.reshape(x, TO) + offsets(TO))
    out = write(out, tl.sum(x.reshape(TO), 0))
    out = write(out, tl.ravel(x))


@triton.jit
def reshape_transposed(src, out, FROM: tl.constexpr, TO: tl.constexpr):
    write(out, read(src, FROM).permute(1, 0).reshape(TO))


@triton.jit
def broadcasts(a, b, c, out, A: tl.constexpr, B: tl.constexpr, C: tl.constexpr):
    x, y, z = read(a, (A,)), read(b, (B,)), read(c, (C,))
    out = write(out, x[:, None] * y[None, :])
    out = write(out, x[:, None, None] + y[None, :, None] * z)
    out = write(out, x[:, None] - x[None, :])
    out = write(out, tl.broadcast_to(tl.expand_dims(y, 1), (B, C)))
    wide, tall = tl.broadcast(z[None, :], x[:, None])
    out = write(write(out, wide), tall)


@triton.jit
def join(a, b, out, SHAPE: tl.constexpr):
    x, y = read(a, SHAPE), read(b, SHAPE)
    write(write(out, tl.join(x, y)), tl.interleave(y, x))


@triton.jit
def split(src, out, SHAPE: tl.constexpr):
    even, odd = tl.split(read(src, SHAPE))
    write(write(out, even), odd)


@triton.jit
def swap_halves(src, out, R: tl.constexpr, C: tl.constexpr):
    left, right = read(src, (R, C)).reshape(R, 2, C // 2).permute(0, 2, 1).split()
    write(out, tl.join(-right, left).permute(0, 2, 1).reshape(R, C))


@triton.jit
def gather(src, indices, out, SHAPE: tl.constexpr, INDEX_SHAPE: tl.constexpr, AXIS: tl.constexpr):
    write(out, tl.gather(read(src, SHAPE), read(indices, INDEX_SHAPE), AXIS))


@triton.jit
def flip(src, out, SHAPE: tl.constexpr, AXIS: tl.constexpr):
    write(out, tl.flip(read(src, SHAPE), AXIS))


@triton.jit
def many_views(x, out, TIMES: tl.constexpr):
    values = read(x, (256,))
    for _ in tl.static_range(TIMES):
        values = tl.reshape(tl.trans(tl.reshape(values, (2, 128))), (256,))
    write(out, values)


@triton.jit
def added_dimensions(a, b, out):
    """A product's layout is far from row-major, so any reordering would show."""
    x = tl.dot(read(a, (32, 16)), read(b, (16, 32)))
    out = write(write(write(out, x[None]), x[:, None, :]), tl.expand_dims(x, -1))
    write(write(out, x.view(32, 1, 32)), x.reshape(1, 32, 32, can_reorder=True))
