"""Reductions, scans and their relatives."""

import triton
import triton.language as tl

from tiles import offsets, read, write


@triton.jit
def basic(src, out, SHAPE: tl.constexpr, AXIS: tl.constexpr):
    x = read(src, SHAPE)
    write(write(write(out, tl.sum(x, axis=AXIS)), tl.max(x, axis=AXIS)), x.min(AXIS))


@triton.jit
def broadcast_back(src, out, SHAPE: tl.constexpr, AXIS: tl.constexpr):
    x = read(src, SHAPE)
    shifted = x - tl.max(x, axis=AXIS, keep_dims=True)
    write(out, shifted * tl.sum(shifted, axis=AXIS, keep_dims=True))


@triton.jit
def both_axes_in_a_loop(src, out, steps, SHAPE: tl.constexpr):
    x = read(src, SHAPE)
    for _ in range(steps):
        x = (x + tl.sum(x, 0)[None, :] + tl.max(x, 1)[:, None] + tl.sum(x)) & 1023
    write(out, x)


@triton.jit
def arg_extrema(src, indices, values, SHAPE: tl.constexpr, AXIS: tl.constexpr):
    x = read(src, SHAPE)
    largest, where = tl.max(x, axis=AXIS, return_indices=True)
    write(write(write(indices, tl.argmax(x, AXIS)), tl.argmin(x, AXIS)), where)
    write(values, largest)


@triton.jit
def extrema(src, out, N: tl.constexpr):
    x = read(src, (N,))
    write(write(out, tl.max(x)), tl.min(x))


@triton.jit
def either(a, b):
    return a | b


@triton.jit
def bitwise(src, out, SHAPE: tl.constexpr, AXIS: tl.constexpr):
    x = read(src, SHAPE)
    out = write(write(out, tl.xor_sum(x, AXIS)), tl.reduce(x, AXIS, either))
    out = write(write(out, tl.sum(x > 0, AXIS)), tl.reduce(x > 0, AXIS, either))


@triton.jit
def merge_moments(count_a, mean_a, spread_a, count_b, mean_b, spread_b):
    count = count_a + count_b
    gap = mean_b - mean_a
    return count, mean_a + gap * count_b / count, spread_a + spread_b + gap * gap * count_a * count_b / count


@triton.jit
def moments(src, out, SHAPE: tl.constexpr, AXIS: tl.constexpr):
    x = read(src, SHAPE)
    count, mean, spread = tl.reduce((tl.full(SHAPE, 1, tl.float32), x, tl.zeros_like(x)), AXIS, merge_moments)
    write(write(out, mean), spread / count)


@triton.jit
def keep_smaller_key(key_a, half_a, wide_a, key_b, half_b, wide_b):
    if key_b < key_a:
        key_a, half_a, wide_a = key_b, half_b, wide_b
    return key_a, half_a, wide_a


@triton.jit
def mixed_operands(keys, halves, wides, out, SHAPE: tl.constexpr, AXIS: tl.constexpr):
    key, half, wide = tl.reduce((read(keys, SHAPE), read(halves, SHAPE), read(wides, SHAPE)), AXIS, keep_smaller_key)
    write(write(write(out, key), half), wide)


@triton.jit
def index_sums(out, SHAPE: tl.constexpr):
    """Operands that are the same along an axis, or never loaded, may have layouts with copies."""
    column = tl.arange(0, SHAPE[0])[:, None]
    out = write(out, tl.sum(tl.broadcast_to(column, SHAPE), 1))
    out = write(out, tl.sum(tl.broadcast_to(column, SHAPE), 0))
    out = write(out, tl.sum(tl.full(SHAPE, 1, tl.int32)))
    out = write(out, tl.cumsum(tl.broadcast_to(column, SHAPE), 1))
    out = write(out, tl.sum(offsets(SHAPE), 0))


@triton.jit
def running_sum(src, out, SHAPE: tl.constexpr, AXIS: tl.constexpr, REVERSE: tl.constexpr):
    write(out, tl.cumsum(read(src, SHAPE), AXIS, reverse=REVERSE))


@triton.jit
def running_product(src, out, SHAPE: tl.constexpr, AXIS: tl.constexpr):
    write(out, tl.cumprod(read(src, SHAPE), AXIS))


@triton.jit
def compose(scale_a, shift_a, scale_b, shift_b):
    return scale_a * scale_b, shift_a * scale_b + shift_b


@triton.jit
def recurrence(scales, shifts, out, SHAPE: tl.constexpr, AXIS: tl.constexpr, REVERSE: tl.constexpr):
    scale, shift = tl.associative_scan((read(scales, SHAPE), read(shifts, SHAPE)), AXIS, compose, reverse=REVERSE)
    write(write(out, scale), shift)


@triton.jit
def restart_at_flag(flag_a, total_a, flag_b, total_b):
    return flag_a | flag_b, tl.where(flag_b, total_b, total_a + total_b)


@triton.jit
def segmented_sum(flags, src, out, N: tl.constexpr):
    _, total = tl.associative_scan((read(flags, (N,)), read(src, (N,))), 0, restart_at_flag)
    write(out, total)


@triton.jit
def compact(src, out, N: tl.constexpr):
    x = read(src, (N,))
    tl.store(out + tl.cumsum((x > 0).to(tl.int32), 0) - 1, x, mask=x > 0)


@triton.jit
def sort(src, out, SHAPE: tl.constexpr, DESCENDING: tl.constexpr):
    write(out, tl.sort(read(src, SHAPE), descending=DESCENDING))


@triton.jit
def histogram(src, out, N: tl.constexpr, BINS: tl.constexpr):
    write(out, tl.histogram(read(src, (N,)), BINS))


@triton.jit
def summed_in_a_loop(x_ptr, out_ptr, steps, ROWS: tl.constexpr, COLS: tl.constexpr, AXIS: tl.constexpr):
    """Three running sums: a plain one, one that shrinks as its peak rises, and one that each iteration reads."""
    tile = x_ptr + tl.arange(0, ROWS)[:, None] * COLS + tl.arange(0, COLS)
    LENGTH: tl.constexpr = ROWS if AXIS == 1 else COLS
    plain, read = tl.arange(0, LENGTH).to(tl.float32), tl.zeros((LENGTH,), tl.float32)
    shrinking, peak = plain + 1, tl.zeros((LENGTH,), tl.float32)
    whole = 7
    for step in range(steps):
        x = tl.load(tile + step * ROWS * COLS)
        plain += tl.sum(x, AXIS)
        higher = tl.maximum(peak, step)
        shrinking = shrinking * tl.exp2(peak - higher) + tl.sum(2 * x, AXIS)
        peak = higher
        read += tl.sum(tl.where(tl.expand_dims(read, AXIS) > 0, -x, x), AXIS)
        whole = tl.sum(x.to(tl.int32)) + whole
    out = out_ptr + tl.arange(0, LENGTH)
    tl.store(out, plain)
    tl.store(out + LENGTH, shrinking)
    tl.store(out + 2 * LENGTH, read)
    tl.store(out + 3 * LENGTH, whole)
