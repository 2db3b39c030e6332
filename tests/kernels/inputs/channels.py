"""Loops that ask for producer warps. Other targets than Hopper must give the same results without them."""

import triton
import triton.language as tl


@triton.jit
def product(
    a_ptr, b_ptr, c_ptr, M, N, K, a_m, a_k, b_k, b_n,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, EDGES: tl.constexpr, SUM: tl.constexpr,
):  # fmt: skip
    """Persistent. EDGES is how rows and columns past the end are kept inside: by "mask", "wrap", "where" or "clamp"."""
    across = tl.cdiv(N, BN)
    for tile in range(tl.program_id(0), tl.cdiv(M, BM) * across, tl.num_programs(0)):
        m, n = tile // across * BM + tl.arange(0, BM), tile % across * BN + tl.arange(0, BN)
        rows, columns = m, n
        if EDGES == "wrap":
            rows, columns = m % M, n % N
        elif EDGES == "where":
            rows, columns = tl.where(m < M, m, 0), tl.where(n < N, n, 0)
        elif EDGES == "clamp":
            rows, columns = tl.minimum(m, M - 1), tl.minimum(N - 1, n)
        total = tl.zeros((BM, BN), SUM)
        for first in tl.range(0, K, BK, warp_specialize=True):
            k = first + tl.arange(0, BK)
            a = tl.load(a_ptr + rows[:, None] * a_m + k * a_k, mask=(rows[:, None] < M) & (k < K), other=0.0)
            b = tl.load(b_ptr + k[:, None] * b_k + columns * b_n, mask=(k[:, None] < K) & (columns < N), other=0.0)
            total = tl.dot(a, b, total, out_dtype=SUM)
        tl.store(c_ptr + m[:, None] * N + n, total, mask=(m[:, None] < M) & (n < N))


@triton.jit
def block(ptr, first, ROWS: tl.constexpr, COLS: tl.constexpr):
    return ptr + (first + tl.arange(0, ROWS))[:, None] * COLS + tl.arange(0, COLS)


@triton.jit
def chained(q_ptr, k_ptr, v_ptr, shift_ptr, out_ptr, tiles, middle, end, BM: tl.constexpr, SCALED: tl.constexpr):
    """Two loops of two dots each, like attention's, for one block of rows after another."""
    for tile in range(tiles):
        q = tl.load(block(q_ptr, tile * BM, BM, 32))
        if SCALED:
            q *= 2
        total = tl.zeros((BM, 32), tl.float32)
        for part in tl.static_range(2):
            for first in tl.range(middle if part else 0, end if part else middle, 32, warp_specialize=True):
                scores = tl.dot(q, tl.load(block(k_ptr, first, 32, 32)).T)
                scores -= tl.max(scores, 1)[:, None] + tl.load(shift_ptr + first + tl.arange(0, 32))
                total = tl.dot(scores.to(tl.float16), tl.load(block(v_ptr, first, 32, 32)), -total)
        tl.store(block(out_ptr, tile * BM, BM, 32), total)


@triton.jit
def chained_once(q_ptr, k_ptr, v_ptr, out_ptr, middle, end):
    """Too small for a producer, so the warps copy their own boxes. The last block may be ragged."""
    q = tl.load(block(q_ptr, 0, 64, 128))
    total = tl.zeros((64, 128), tl.float32)
    for part in tl.static_range(2):
        for first in range(middle if part else 0, end if part else middle, 64):
            inside = (first + tl.arange(0, 64))[:, None] < end
            scores = tl.dot(q, tl.load(block(k_ptr, first, 64, 128), mask=inside, other=0.0).T)
            v = tl.load(block(v_ptr, first, 64, 128), mask=inside, other=0.0)
            total = tl.dot(scores.to(tl.float16), v, -total)
    tl.store(block(out_ptr, 0, 64, 128), total)


@triton.jit
def in_two_parts(a_ptr, b_ptr, out_ptr, tiles, shift):
    """The second part lies `shift` columns after the first, and overwrites it where they overlap."""
    for tile in range(tiles):
        total = tl.zeros((128, 32), tl.float32)
        for step in tl.range(2, warp_specialize=True):
            a = tl.load(block(a_ptr, tile * 128, 128, 32))
            total = tl.dot(a, tl.load(block(b_ptr, step * 32, 32, 32)), total)
        corner = out_ptr + (tile * 128 + tl.arange(0, 128))[:, None] * 64 + tl.arange(0, 32)
        tl.store(corner, total)
        tl.store(corner + shift, -total)


@triton.jit
def chosen(a_ptr, b_ptr, blocks_ptr, rows_ptr, out_ptr, steps):
    """Each step takes the block of B that a table names, or none. The rows of A are gathered."""
    rows = tl.load(rows_ptr + tl.arange(0, 128))
    total = tl.zeros((128, 32), tl.float32)
    for step in tl.range(steps, warp_specialize=True):
        which = tl.load(blocks_ptr + step)
        if which >= 0:
            a = tl.load(a_ptr + rows[:, None] * 32 + tl.arange(0, 32))
            total = tl.dot(a, tl.load(block(b_ptr, which * 32, 32, 32)) + 1, total)
    tl.store(block(out_ptr, 0, 128, 32), total)


@triton.jit
def strided(a_ptr, b_ptr, out_ptr, start, stride, steps):
    total = tl.zeros((128, 32), tl.float32)
    for step in tl.range(steps, warp_specialize=True):
        a = tl.load(a_ptr + start + tl.arange(0, 128)[:, None] * stride + step * 32 + tl.arange(0, 32))
        total = tl.dot(a, tl.load(block(b_ptr, step * 32, 32, 32)), total)
    tl.store(block(out_ptr, 0, 128, 32), total)


@triton.jit
def fed_back(a_ptr, b_ptr, steps):
    """Each step reads what the last one wrote, so no producer may run ahead."""
    b = tl.load(block(b_ptr, 0, 32, 32))
    for step in tl.range(steps, warp_specialize=True):
        a = tl.load(block(a_ptr, step * 128, 128, 32))
        tl.store(block(a_ptr, step * 128 + 128, 128, 32), tl.dot(a, b).to(tl.float16))


@triton.jit
def barrier_under_dot(a_ptr, b_ptr, turned_ptr, out_ptr, steps):
    """The transposes need barriers while a dot is in flight, and then the memory of its operands."""
    total = tl.zeros((128, 32), tl.float32)
    turned = tl.arange(0, 1024).reshape(32, 32)
    for step in tl.range(steps, warp_specialize=True):
        total = tl.dot(tl.load(block(a_ptr, step * 128, 128, 32)), tl.load(block(b_ptr, step * 32, 32, 32)), total)
        turned = turned.T + 1
    tl.store(block(out_ptr, 0, 32, 128), total.T)
    tl.store(block(turned_ptr, 0, 32, 32), turned)


@triton.jit
def never_entered(a_ptr, b_ptr, out_ptr):
    total = tl.full((128, 32), 7, tl.float32)
    for step in tl.range(0, warp_specialize=True):
        scores = tl.dot(tl.full((128, 32), 1, tl.float16), tl.load(block(a_ptr, step * 32, 32, 32)))
        total = tl.dot(scores.to(tl.float16), tl.load(block(b_ptr, step * 32, 32, 32)), total)
    tl.store(block(out_ptr, 0, 128, 32), total)


@triton.jit
def one_tile_each(a_ptr, b_ptr, c_ptr, visits_ptr, M, K):
    """Large enough to be made persistent. Axis 0 counts rows of tiles, axis 1 columns, and axis 2 products."""
    N = tl.num_programs(1) * 256
    m, n = tl.program_id(0) * 128 + tl.arange(0, 128), tl.program_id(1) * 256 + tl.arange(0, 256)
    a_ptr += tl.program_id(2) * M * K
    total = tl.zeros((128, 256), tl.float32)
    for first in range(0, K, 32):
        k = first + tl.arange(0, 32)
        a = tl.load(a_ptr + (m % M)[:, None] * K + k, mask=k < K, other=0.0)
        total = tl.dot(a, tl.load(b_ptr + k[:, None] * N + n, mask=k[:, None] < K, other=0.0), total)
    tl.store(c_ptr + (tl.program_id(2) * M + m[:, None]) * N + n, total.to(tl.float16), mask=m[:, None] < M)
    program = (tl.program_id(2) * tl.num_programs(1) + tl.program_id(1)) * tl.num_programs(0) + tl.program_id(0)
    tl.store(visits_ptr + program, tl.num_programs(2))


@triton.jit
def wandering(q_ptr, k_ptr, out_ptr, row, step, steps, end, ASKED: tl.constexpr):
    """The block of K moves by `step` rows, and may start or end beyond the matrix, or step over it."""
    q = tl.load(block(q_ptr, 0, 64, 32))
    total = tl.zeros((64, 32), tl.float32)
    for _ in tl.range(steps, warp_specialize=ASKED):
        rows = (row + tl.arange(0, 32))[:, None]
        inside = (rows >= 0) & (rows < end)
        scores = tl.dot(q, tl.load(block(k_ptr, row, 32, 32), mask=inside, other=0.0).T)
        total = tl.dot(scores.to(tl.float16), tl.load(block(k_ptr, row, 32, 32), mask=inside, other=0.0), -total)
        row += step
    tl.store(block(out_ptr, 0, 64, 32), total)


@triton.jit
def creeping(a_ptr, b_ptr, out_ptr, steps):
    """The tile moves by 8 bytes, so it is a box in the first and the last of an odd number of steps, but not between."""
    total = tl.zeros((128, 32), tl.float32)
    for step in tl.range(steps, warp_specialize=True):
        a = tl.load(block(a_ptr + step * 4, 0, 128, 32))
        total = tl.dot(a, tl.load(block(b_ptr, step * 32, 32, 32)), total)
    tl.store(block(out_ptr, 0, 128, 32), total)


@triton.jit
def batched(a_ptr, b_ptr, c_ptr, M, K):
    """Each matrix is a block of a descriptor with three dimensions."""
    a = tl.make_tensor_descriptor(a_ptr, [2, M, K], [M * K, K, 1], [1, 128, 32])
    b = tl.make_tensor_descriptor(b_ptr, [32, 2, K], [2 * K, K, 1], [32, 1, 32])
    c = tl.make_tensor_descriptor(c_ptr, [2, M, 32], [M * 32, 32, 1], [1, 128, 32])
    for which in range(2):
        total = tl.zeros((128, 32), tl.float32)
        for first in tl.range(0, K, 32, warp_specialize=True):
            left, right = a.load([which, 0, first]).reshape(128, 32), b.load([0, which, first]).reshape(32, 32)
            total = tl.dot(left, right.T, total)
        c.store([which, 0, 0], total.reshape(1, 128, 32))


@triton.jit
def with_biases(a_ptr, b_ptr, bias_ptr, out_ptr, tiles, rows, TOGETHER: tl.constexpr):
    """Each tile is stored twice, with two biases that are loaded TOGETHER or in turn. Only `rows` have a bias."""
    for tile in range(tiles):
        total = tl.zeros((128, 32), tl.float32)
        for step in tl.range(2, warp_specialize=True):
            a = tl.load(block(a_ptr, tile * 128, 128, 32))
            total = tl.dot(a, tl.load(block(b_ptr, step * 32, 32, 32)), total)
        inside = (tile * 128 + tl.arange(0, 128))[:, None] < rows
        first = tl.load(block(bias_ptr, tile * 256, 128, 32), mask=inside, other=0.0)
        if TOGETHER:
            second = tl.load(block(bias_ptr, tile * 256 + 128, 128, 32), mask=inside, other=0.0)
        tl.store(block(out_ptr, tile * 256, 128, 32), total + first)
        if not TOGETHER:
            second = tl.load(block(bias_ptr, tile * 256 + 128, 128, 32), mask=inside, other=0.0)
        tl.store(block(out_ptr, tile * 256 + 128, 128, 32), 2 * second.to(tl.float32))


@triton.jit
def hashed_rows(a_ptr, b_ptr, out_ptr, stride, factor, K, WIDE: tl.constexpr):
    """Both the rows' offsets and the hash that drops some of them may wrap."""
    m, k = tl.arange(0, 128), tl.arange(0, 32)
    hashed = (m * factor).to(tl.int64) if WIDE else m * factor
    total = tl.zeros((128, 32), tl.float32)
    for first in tl.range(0, K, 32, warp_specialize=True):
        a = tl.load(a_ptr + (4 * m[:, None] * stride + first + k), mask=hashed[:, None] >= 0, other=0.0)
        total = tl.dot(a, tl.load(block(b_ptr, first, 32, 32)), total)
    tl.store(block(out_ptr, 0, 128, 32), total)


@triton.jit
def gated(a_ptr, b_ptr, bias_ptr, out_ptr, squares_ptr, tiles, first, last, step):
    """Two dots share a tile. One starts from a bias, and threads add up a vector beside them."""
    for tile in range(tiles):
        up = tl.zeros((128, 64), tl.float32)
        gate = tl.broadcast_to(tl.load(bias_ptr + tl.arange(0, 64))[None, :], (128, 64))
        squares = tl.zeros((64,), tl.float32)
        for k in tl.range(first, last, step, warp_specialize=True):
            a = tl.load(block(a_ptr, (tile * 4 + k) * 128, 128, 32))
            up = tl.dot(a, tl.load(block(b_ptr, k * 32, 32, 64)), up)
            gate = tl.dot(a, tl.load(block(b_ptr, k * 64, 64, 32)).T, gate)
            row = tl.load(bias_ptr + k * 64 + tl.arange(0, 64))
            squares += row * row
        tl.store(block(out_ptr, tile * 128, 128, 64), up - 2 * gate)
        tl.store(squares_ptr + tile * 64 + tl.arange(0, 64), squares)


@triton.jit
def one_after_another(a_ptr, b_ptr, out_ptr, turned_ptr, steps, rounds):
    """A stays in shared memory for three loops, and the last of them may not be reached. Each result is split."""
    a = tl.load(block(a_ptr, 0, 128, 128))
    for part in tl.static_range(3):
        if part < 2 or rounds > 2:
            total = tl.zeros((128, 128), tl.float32)
            for step in tl.range(steps, warp_specialize=True):
                total = tl.dot(a, tl.load(block(b_ptr, (part + step) * 128, 128, 128)), total)
            left, right = total.reshape(128, 2, 64).permute(0, 2, 1).split()
            tl.store(block(out_ptr, part * 128, 128, 64), left - right)
    tl.store(block(turned_ptr, 0, 128, 128), tl.load(block(turned_ptr, 128, 128, 128)).T)
