"""Matrix products."""

import triton
import triton.language as tl

from tiles import offsets, read, write


@triton.jit
def operand(ptr, ROWS: tl.constexpr, COLS: tl.constexpr, FORM: tl.constexpr):
    """Memory is row-major for "n". Otherwise it is column-major: read through strides ("s"), or transposed ("t")."""
    if FORM == "n":
        tile = read(ptr, (ROWS, COLS))
    elif FORM == "s":
        tile = tl.load(ptr + tl.arange(0, ROWS)[:, None] + tl.arange(0, COLS)[None, :] * ROWS)
    else:
        tile = tl.trans(read(ptr, (COLS, ROWS)))
    return tile


@triton.jit
def single(a, b, out, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, A_FORM: tl.constexpr = "n",
           B_FORM: tl.constexpr = "n", PRECISION: tl.constexpr = None):
    x, y = operand(a, M, K, A_FORM), operand(b, K, N, B_FORM)
    write(out, tl.dot(x, y, input_precision=PRECISION, out_dtype=out.dtype.element_ty))


@triton.jit
def batched(a, b, out, B: tl.constexpr, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    write(out, tl.dot(read(a, (B, M, K)), read(b, (B, K, N))))


@triton.jit
def epilogues(a, b, c, row_bias, column_bias, out, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    x, y, start = read(a, (M, K)), read(b, (K, N)), read(c, (M, N))
    product = tl.dot(x, y)
    out = write(write(out, tl.dot(x, y, start)), start - product)
    out = write(out, tl.maximum(product + read(column_bias, (N,))[None, :], 0) * read(row_bias, (M,))[:, None])
    out = write(out, tl.where(tl.arange(0, M)[:, None] >= tl.arange(0, N)[None, :], product, -1))
    out = write(out, tl.trans(product))


@triton.jit
def reduced(a, b, out, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    product = tl.dot(read(a, (M, K)), read(b, (K, N)))
    out = write(write(write(out, tl.sum(product, 0)), tl.max(product, 1)), tl.sum(product))
    out = write(write(out, tl.argmax(product, 1)), product - tl.min(product, 1)[:, None])
    out = write(write(out, tl.cumsum(product, 0)), tl.cumsum(product, 1))
    left, right = product.reshape(M, 2, N // 2).permute(0, 2, 1).split()
    out = write(out, left - right)


@triton.jit
def chained(a, b, c, out, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, SIDE: tl.constexpr):
    hidden = tl.dot(read(a, (M, K)), read(b, (K, N))).to(a.dtype.element_ty)
    if SIDE == "left":
        write(out, tl.dot(hidden, read(c, (N, K))))
    elif SIDE == "right":
        write(out, tl.dot(read(c, (K, M)), hidden))
    else:
        write(out, tl.dot(tl.trans(hidden), read(c, (M, K))))


@triton.jit
def gram(a, out, M: tl.constexpr, K: tl.constexpr):
    x = read(a, (M, K))
    write(write(write(out, tl.dot(x, x.T)), tl.dot(x.T, x)), x)


@triton.jit
def computed_operands(packed, scales, out, N: tl.constexpr):
    weights = ((read(packed, (N, N)) >> 4).to(tl.float16) - 8) * read(scales, (N,))[None, :]
    lower = (tl.arange(0, N)[:, None] >= tl.arange(0, N)[None, :]).to(tl.float16)
    write(write(out, tl.dot(lower, weights)), tl.dot(weights, tl.full((N, N), 2, tl.float16)))


@triton.jit
def k_loop(a, b, bias, out, m, n, k, a_row, a_col, b_row, b_col, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr,
           SUM: tl.constexpr):
    rows = tl.program_id(0) * M + tl.arange(0, M)[:, None]
    cols = tl.program_id(1) * N + tl.arange(0, N)[None, :]
    depth = tl.arange(0, K)
    a += rows * a_row + depth[None, :] * a_col
    b += depth[:, None] * b_row + cols * b_col
    total = tl.zeros((M, N), SUM)
    for step in range(tl.cdiv(k, K)):
        x = tl.load(a, mask=(rows < m) & (depth[None, :] < k - step * K), other=0)
        y = tl.load(b, mask=(depth[:, None] < k - step * K) & (cols < n), other=0)
        total += tl.dot(x, y, out_dtype=SUM)
        a += K * a_col
        b += K * b_row
    if bias is not None:
        total += tl.load(bias + cols, mask=cols < n)
    tl.store(out + rows * n + cols, total, mask=(rows < m) & (cols < n))


@triton.jit
def padded_with_ones(a, b, out, k, B: tl.constexpr):
    i = tl.arange(0, B)
    total = tl.zeros((B, B), tl.float32)
    for start in range(0, k, B):
        x = tl.load(a + i[:, None] * k + start + i[None, :], mask=start + i[None, :] < k, other=1)
        y = tl.load(b + start * B + offsets((B, B)), mask=start + i[:, None] < k, other=1)
        total = tl.dot(x, y, total)
    write(out, total)


@triton.jit
def under_if(a, b, flags, out, steps, B: tl.constexpr):
    x = read(a, (B, B))
    total = tl.zeros((B, B), tl.float32)
    for step in range(steps):
        if tl.load(flags + step) > 0:
            total += tl.dot(x, read(b + step * B * B, (B, B)))
        else:
            total -= 1
    write(out, total)


@triton.jit
def block_sparse(a, b, blocks, out, steps, B: tl.constexpr):
    total = tl.zeros((B, B), tl.float32)
    for step in range(steps - 1, -1, -1):
        total = tl.dot(read(a + step * B * B, (B, B)), read(b + tl.load(blocks + step) * B * B, (B, B)), total)
    write(out, total)


@triton.jit
def gated(a, b, c, out, steps, B: tl.constexpr):
    """One loaded tile feeds two products and a sum."""
    first, second = tl.zeros((B, B), tl.float32), tl.zeros((B, B), tl.float32)
    row_sums = tl.zeros((B,), tl.float32)
    for step in range(steps):
        x = read(a + step * B * B, (B, B))
        first = tl.dot(x, read(b + step * B * B, (B, B)), first)
        second = tl.dot(x, read(c + step * B * B, (B, B)), second)
        row_sums += tl.sum(x.to(tl.float32), 1)
    write(out, first * second + row_sums[:, None])


@triton.jit
def persistent(a, b, out, tiles, steps, B: tl.constexpr, FLATTEN: tl.constexpr):
    for tile in tl.range(tl.program_id(0), tiles, tl.num_programs(0), flatten=FLATTEN):
        total = tl.zeros((B, B), tl.float32)
        for step in range(steps):
            total = tl.dot(read(a + (tile * steps + step) * B * B, (B, B)), read(b + step * B * B, (B, B)), total)
        write(out + tile * B * B, total)


@triton.jit
def feedback(states, weights, steps, B: tl.constexpr):
    """Each step loads what the last one stored, so the load cannot be fetched early."""
    for step in range(steps):
        state = tl.dot(read(states + step * B * B, (B, B)), read(weights + step * B * B, (B, B)))
        write(states + (step + 1) * B * B, state)
        tl.debug_barrier()


@triton.jit
def split_k(a, b, out, B: tl.constexpr):
    start = tl.program_id(0) * B * B
    tl.atomic_add(out + offsets((B, B)), tl.dot(read(a + start, (B, B)), read(b + start, (B, B))))


@triton.jit
def with_block_pointers(a, b, out, m, n, k, B: tl.constexpr):
    top, left = tl.program_id(0) * B, tl.program_id(1) * B
    x = tl.make_block_ptr(a, (m, k), (k, 1), (top, 0), (B, B), (1, 0))
    y = tl.make_block_ptr(b, (k, n), (1, k), (0, left), (B, B), (0, 1))
    total = tl.zeros((B, B), tl.float32)
    for _ in range(0, k, B):
        total += tl.dot(tl.load(x, boundary_check=(0, 1), padding_option="zero"),
                        tl.load(y, boundary_check=(0, 1), padding_option="zero"))
        x = tl.advance(x, (0, B))
        y = tl.advance(y, (B, 0))
    tl.store(tl.make_block_ptr(out, (m, n), (n, 1), (top, left), (B, B), (1, 0)), total, boundary_check=(0, 1))


@triton.jit
def with_descriptors(a, b, out, m, n, k, B: tl.constexpr):
    top, left = tl.program_id(0) * B, tl.program_id(1) * B
    x = tl.make_tensor_descriptor(a, [m, k], [k, 1], [B, B])
    y = tl.make_tensor_descriptor(b, [n, k], [k, 1], [B, B])
    total = tl.zeros((B, B), tl.float32)
    for start in range(0, k, B):
        total = tl.dot(x.load([top, start]), y.load([left, start]).T, total)
    tl.make_tensor_descriptor(out, [m, n], [n, 1], [B, B]).store([top, left], total)


@triton.jit
def chained_in_loop(a, b, c, out, rounds, trips, M: tl.constexpr, N: tl.constexpr, FORM: tl.constexpr):
    left = read(a, (M, N))
    for _ in range(rounds):
        total = tl.full((M, N), 1.0, tl.float32)
        for trip in range(trips):
            hidden = tl.dot(left, read(b + trip * N * N, (N, N)))
            total = tl.dot(tl.maximum(hidden, 0).to(tl.float16), operand(c + trip * N * N, N, N, FORM), -total)
        out = write(out, total)
        left = -left


@triton.jit
def batched_twice(a, b, out):
    x, y = read(a, (4, 16, 16)).reshape(2, 2, 16, 16), read(b, (4, 16, 16)).reshape(2, 2, 16, 16)
    write(out, tl.dot(x, y.trans()).reshape(4, 16, 16))
