"""Kinds of kernel that compilers are known to get wrong."""

import triton
import triton.language as tl

from tiles import offsets, read, write


@triton.jit
def argmax_as_mask(src, out, cols, ROWS: tl.constexpr, W: tl.constexpr):
    c = tl.arange(0, W)[None, :]
    i = tl.arange(0, ROWS)[:, None] * cols + c
    best = tl.argmax(tl.load(src + i, mask=c < cols, other=float("-inf")), axis=1, tie_break_left=True)
    tl.store(out + i, c == best[:, None], mask=c < cols)


@triton.jit
def broadcast_ticket(counter, table, W: tl.constexpr):
    ticket = tl.atomic_add(counter + tl.zeros((1,), tl.int32), 1)[:, None]
    c = tl.arange(0, W)[None, :]
    tl.store(table + ticket * W + c, ticket * 1000 + c)


@triton.jit
def scratch_readback(src, scratch, out, steps, N: tl.constexpr):
    i = tl.arange(0, N)
    state = read(src, (N, N))
    for step in tl.range(0, steps, num_stages=3):
        write(scratch, state)
        tl.debug_barrier()
        state += 2 * tl.load(scratch + i[None, :] * N + i[:, None]) + step
        tl.debug_barrier()
    write(out, state)


@triton.jit
def store_then_reload(data, rows, W: tl.constexpr, STAGES: tl.constexpr):
    for r in tl.range(1, rows, num_stages=STAGES):
        write(data + r * W, read(data + (r - 1) * W, (W,)) + read(data + r * W, (W,)))


@triton.jit
def conditional_reload(a, weights, out, steps, B: tl.constexpr):
    w = tl.zeros((B, B), tl.float16)
    total = tl.zeros((B, B), tl.float32)
    for step in range(steps):
        x = read(a + step * B * B, (B, B))
        if step % 3 == 0:
            w = read(weights, (B, B))
            weights += B * B
        total += tl.dot(x, w)
    write(out, total)


@triton.jit
def flattened_empty_loop(src, out, groups, first, last, SLABS: tl.constexpr, W: tl.constexpr):
    for group in tl.range(0, groups, flatten=True):
        total = tl.zeros((W,), tl.int32)
        for slab in range(first, last):
            total += read(src + (group * SLABS + slab) * W, (W,))
        write(out + group * W, total)


@triton.jit
def offsets_past_int32(src, copy, wide, first_row, stride, origin, W: tl.constexpr):
    pid = tl.program_id(0)
    i = (pid.to(tl.int64) + first_row) * stride + tl.arange(0, W)
    write(wide + pid * W, i)
    write(copy + pid * W, tl.load(src + (i - origin)))


@triton.jit
def sum_of_products(a, b, out, N: tl.constexpr):
    write(out, tl.sum(read(a, (N, N))[:, :, None] * read(b, (N, N))[None, :, :], axis=1))


@triton.jit
def nested_reductions(src, out, SHAPE: tl.constexpr):
    pick = tl.max(tl.argmin(read(src, SHAPE), axis=2), axis=1) + tl.arange(0, SHAPE[0])
    write(out, pick - tl.sum(pick, axis=0))


@triton.jit
def reassigned_argument(src, out, gap, levels, W: tl.constexpr):
    for level in range(levels):
        write(out + level * W, tl.load(src + tl.arange(0, W) * gap))
        gap = gap * 2


@triton.jit
def long_rows(src, out, cols, ROWS: tl.constexpr, W: tl.constexpr):
    c = tl.arange(0, W)[None, :]
    i = tl.arange(0, ROWS)[:, None] * cols + c
    x = tl.load(src + i, mask=c < cols, other=0.0)
    tl.store(out + i, x - tl.sum(x, axis=1)[:, None], mask=c < cols)


@triton.jit
def break_and_continue(src, picks, out, slots, W: tl.constexpr):
    total = tl.zeros((W,), tl.int32)
    for slot in range(slots):
        pick = tl.load(picks + tl.program_id(0) * slots + slot)
        if pick == -1:
            continue
        total += 1000
        if pick == -2:
            break
        total += read(src + pick * W, (W,))
    write(out + tl.program_id(0) * W, total)


@triton.jit
def accumulator_changes_type(src, out, rows, W: tl.constexpr):
    total = 0
    for r in range(rows):
        total = total + read(src + r * W, (W,))
    tl.store(out + offsets((W,)), total)


@triton.jit
def remainder_of_quotient(src, out, divisor, period, W: tl.constexpr):
    pid = tl.program_id(0)
    write(out + pid * W, tl.load(src + (pid // divisor * W + tl.arange(0, W)) % period))


@triton.jit
def promised_remainder(src, out, first, rows, stride, W: tl.constexpr):
    row = tl.multiple_of(((tl.program_id(0) - first) * W + tl.arange(0, W)) % rows, W)
    write(out, tl.load(src + row[:, None] * stride + tl.arange(0, W)[None, :]))


@triton.jit
def subtractive_gcd(a, b):
    while a != b:
        if a > b:
            a -= b
        else:
            b -= a
    return a


@triton.jit
def combiner_that_hangs_on_zero(src, totals, prefixes, SHAPE: tl.constexpr):
    x = read(src, SHAPE)
    write(totals, tl.reduce(x, 1, subtractive_gcd))
    write(prefixes, tl.associative_scan(x, 1, subtractive_gcd))


@triton.jit
def swap_padded_tile(cells, seen, SHAPE: tl.constexpr):
    i = offsets(SHAPE)
    write(seen, tl.atomic_cas(cells + i, i % 2, i + 100))


@triton.jit
def pipelined_gather(table, picks, out, steps, ROWS: tl.constexpr, W: tl.constexpr):
    total = tl.zeros((ROWS, W), tl.float32)
    for step in tl.range(steps, num_stages=3):
        rows = read(picks + step * ROWS, (ROWS,))
        total += tl.load(table + rows[:, None] * W + tl.arange(0, W)[None, :])
    write(out, total)


@triton.jit
def operands_used_again(a, b, out, steps, N: tl.constexpr):
    x = read(a, (N, N))
    y = read(b, (N, N))
    total = tl.zeros((N, N), tl.float32)
    for _ in range(steps):
        total = tl.dot(x, y, total)
    write(out, total * 2 + tl.dot(x, y))


@triton.jit
def known_first_offsets(x, out, steps, ROW: tl.constexpr, COLUMN: tl.constexpr):
    """The first iteration's offsets are constants, and lie in longer runs than the others."""
    rows, columns = tl.arange(0, 32)[:, None], tl.arange(0, 32)[None, :]
    total = tl.zeros((32, 32), tl.float32)
    for step in tl.range(steps, num_stages=3):
        total = total.T + tl.load(x + (rows + step) % 16 * ROW + (columns + step) % 16 * COLUMN)
    write(out, total)
