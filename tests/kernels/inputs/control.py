"""Loops, branches, helpers and tuples."""

import triton
import triton.language as tl

from tiles import read, write

BIAS = tl.constexpr(1000)


@triton.jit
def counted_loop(out, start, stop, step, N: tl.constexpr):
    trips = 0
    digest = tl.arange(0, N)
    for i in range(start, stop, step):
        digest = digest * 3 + i
        trips += 1
    write(write(out, digest), trips)


@triton.jit
def down_to_minus(x, out, n, FORM: tl.constexpr):
    """ptxas unrolls such loops wrongly if it sees that the bound is a negation."""
    stop = -n if FORM == "negate" else (0 - n if FORM == "subtract" else -1 * n)
    counted = 0
    for i in range(0, stop, -1):
        counted = counted * 3 + tl.load(x - i)
    tested = 0
    i = 0
    while i > stop:
        tested = tested * 3 + tl.load(x - i)
        i -= 1
    write(write(out, counted), tested)


@triton.jit
def wide_loop(out, start, stop):
    total = tl.zeros((), tl.int64)
    for i in range(start, stop, 3):
        total += i
    tl.store(out, total)


@triton.jit
def sum_rows(src, out, rows, cols, STAGES: tl.constexpr, N: tl.constexpr):
    c = tl.arange(0, N)
    total = tl.zeros((N,), tl.float32)
    row = src + c
    for _ in tl.range(rows, num_stages=STAGES):
        total = total * 2 + tl.load(row, mask=c < cols, other=0)
        row += cols
    write(out, total)


@triton.jit
def rotating_values(out, steps, N: tl.constexpr):
    a = tl.arange(0, N)
    b = a * 2 + 1
    c = tl.full((N,), 5, tl.int32)
    older, newer = 0, 1
    for _ in range(steps):
        a, b, c = b, c, a
        older, newer = newer, older + newer
    write(write(write(write(write(out, a), b), c), older), newer)


@triton.jit
def triangular_loops(src, out, n, N: tl.constexpr):
    total = tl.zeros((N,), tl.int32)
    for i in range(n):
        partial = tl.zeros((N,), tl.int32)
        for j in range(i, -1, -1):
            if (i + j) % 3 != 1:
                partial += read(src + j * N, (N,))
        total += partial * i
    write(out, total)


@triton.jit
def unrolled(src, out, N: tl.constexpr):
    total = tl.zeros((N,), tl.int32)
    for i in tl.static_range(5, 0, -2):
        if i == 3:
            total *= 2
        else:
            total += read(src + i * N, (N,)) << i
    for j in tl.range(0, 5, loop_unroll_factor=2):
        total += read(src + j * N, (N,)) * j
    write(out, total + BIAS)


@triton.jit
def collatz(starts, out):
    n = tl.load(starts + tl.program_id(0))
    steps = 0
    while n != 1:
        if n % 2 == 0:
            n //= 2
        else:
            n = 3 * n + 1
        steps += 1
    tl.store(out + tl.program_id(0), steps)


@triton.jit
def euclid(a, b, out, N: tl.constexpr):
    x, y = read(a, (N,)), read(b, (N,))
    while tl.max(y) > 0:
        rest = x % tl.maximum(y, 1)
        x = tl.where(y > 0, y, x)
        y = rest
    write(out, x)


@triton.jit
def branches(first, second, out, N: tl.constexpr):
    pid = tl.program_id(0)
    x = read(first, (N,))
    extra = 0
    if pid == 0:
        y = x + 1
    elif pid == 1 or pid == 4:
        y = x - tl.sum(x)
        extra = 10
    elif pid > 2 and not pid == 5:
        if tl.load(second) > 0:
            extra = 20
        y = read(second, (N,))
    else:
        y = tl.arange(0, N)
    source = first if pid % 2 == 0 else second
    write(out + pid * N, y + extra + read(source, (N,)))


@triton.jit
def early_return(src, out, limit, N: tl.constexpr):
    pid = tl.program_id(0)
    if pid >= limit:
        return
    x = read(src + pid * N, (N,))
    rest = write(out + pid * 2 * N, x)
    if pid % 2 == 1:
        if pid != 3:
            return
        x = -x
    write(rest, x + tl.max(x))


@triton.jit
def classify(x, pid):
    if pid == 0:
        return x * 2
    if pid < 3:
        return x + pid
    return -x


@triton.jit
def divide(x, by=7, ROUND_UP: tl.constexpr = False):
    if ROUND_UP:
        x += by - 1
    return x // by, x % by


@triton.jit
def power(x, EXPONENT: tl.constexpr):
    if EXPONENT == 1:
        return x
    else:
        return x * power(x, EXPONENT - 1)


@triton.jit
def apply_twice(FUNCTION: tl.constexpr, x, argument):
    return FUNCTION(FUNCTION(x, argument), argument)


@triton.jit
def helpers(src, out, N: tl.constexpr):
    pid = tl.program_id(0)
    x = read(src, (N,))
    quotient, rest = divide(x)
    out = write(out + pid * 5 * N, classify(x, pid))
    out = write(out, quotient * 100 + rest)
    out = write(out, divide(x, ROUND_UP=True, by=pid + 1)[0])
    out = write(out, power(x, 3))
    out = write(out, apply_twice(classify, x, pid))


@triton.jit
def tuples(sources, weights, out, steps, N: tl.constexpr):
    rows = ()
    for i in tl.static_range(len(sources)):
        rows = rows + (read(sources[i], (N,)) * weights[i],)
    state = (rows[0], rows[1] + rows[2])
    for _ in range(steps):
        state = (state[1], state[0] + state[1])
    write(write(out, state[0]), state[1])


@triton.jit
def optional_argument(src, bias, out, MODE: tl.constexpr, N: tl.constexpr):
    x = read(src, (N,))
    if bias is not None:
        x += read(bias, (N,))
    if MODE == "relu":
        x = tl.maximum(x, 0)
    elif MODE == "square":
        x *= x
    write(out, x)


@triton.jit
def grid_stride(src, out, n, BLOCK: tl.constexpr):
    for start in range(tl.program_id(0) * BLOCK, n, tl.num_programs(0) * BLOCK):
        i = start + tl.arange(0, BLOCK)
        tl.store(out + i, tl.load(src + i, mask=i < n) + min(start, 300) + max(tl.program_id(0), 1), mask=i < n)


@triton.jit
def guarded_work(src, out, count, divisor, far, N: tl.constexpr):
    """With a count of 0, neither the division by 0 nor the wild load may be hoisted and run."""
    total = tl.arange(0, N)
    for _ in range(count):
        total += tl.load(src + far) + total // divisor
    write(out, total)


@triton.jit
def pipelined_over(bounds, rows, out, N: tl.constexpr):
    total = tl.zeros((N,), tl.int32)
    for i in tl.range(tl.load(bounds), tl.load(bounds + 1), tl.load(bounds + 2), num_stages=3):
        total += read(rows, (N,)) + i.to(tl.int32)
        rows += N
    write(out, total)


@triton.jit
def row_twice(x_ptr, out_ptr, start, n, BETWEEN: tl.constexpr, BLOCK: tl.constexpr):
    """Two loops over one row. BETWEEN them is "nothing", a "store" to the row, or a load with another "filling"."""
    total = tl.zeros((BLOCK,), tl.int32)
    for first in range(start, n, BLOCK):
        i = first + tl.arange(0, BLOCK)
        total += tl.load(x_ptr + i, mask=i < n, other=0)
    if BETWEEN == "store":
        tl.store(x_ptr + start, 1000)
    filled = 0
    for first in range(start, n, BLOCK):
        i = first + tl.arange(0, BLOCK)
        x = tl.load(x_ptr + i, mask=i < n, other=1 if BETWEEN == "filling" else 0)
        tl.store(out_ptr + i, tl.sum(total) - x, mask=i < n)
        filled += tl.sum(tl.where(i < n, 0, x))
    tl.store(out_ptr + 1024, filled)


@triton.jit
def peak_then_sum(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    """The second loop's load has no filling, so it gives zeros and not those of the first."""
    peaks = tl.full((BLOCK,), -float("inf"), tl.float32)
    for first in range(0, n, BLOCK):
        i = first + tl.arange(0, BLOCK)
        peaks = tl.maximum(peaks, tl.load(x_ptr + i, mask=i < n, other=-float("inf")))
    total = 0.0
    for first in range(0, n, BLOCK):
        i = first + tl.arange(0, BLOCK)
        total += tl.sum(tl.load(x_ptr + i, mask=i < n))
    tl.store(out_ptr, tl.max(peaks))
    tl.store(out_ptr + 1, total)


@triton.jit
def row_maxima(x_ptr, out_ptr, rows, cols, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    for row in tl.range(rows, num_stages=3):
        tl.store(out_ptr + row, tl.max(tl.load(x_ptr + row * cols + i, mask=i < cols, other=-float("inf"))))
