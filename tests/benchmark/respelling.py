"""How far the spelling of one kernel moves its time: python -m tilekern -m tests.benchmark.respelling"""

import statistics
import sys
from collections.abc import Callable
from functools import partial

import torch
import triton
import triton.language as tl
import triton.testing

ROUNDS, ROUND_MS = 3, 100


@triton.jit
def load_tile(base, rows, columns, row, column, ROWS: tl.constexpr, COLUMNS: tl.constexpr, WAY: tl.constexpr):
    if WAY == "block pointers":
        return tl.load(tl.make_block_ptr(base, (rows, columns), (columns, 1), (row, column), (ROWS, COLUMNS), (1, 0)))
    elif WAY == "descriptors":
        return tl.make_tensor_descriptor(base, [rows, columns], [columns, 1], [ROWS, COLUMNS]).load([row, column])
    else:
        i, j = row + tl.arange(0, ROWS)[:, None], column + tl.arange(0, COLUMNS)
        if WAY == "masks":
            return tl.load(base + i * columns + j, (i < rows) & (j < columns), 0.0)
        else:
            return tl.load(base + i * columns + j)


@triton.jit
def product(a, b, c, size, WAY: tl.constexpr):
    row, column = tl.program_id(0) * 128, tl.program_id(1) * 256
    i, j, k = row + tl.arange(0, 128)[:, None], column + tl.arange(0, 256), tl.arange(0, 64)
    total = tl.zeros((128, 256), tl.float32)
    if WAY == "advancing pointers":
        left, right = a + i * size + k, b + k[:, None] * size + j
        for _ in range(tl.cdiv(size, 64)):
            total += tl.dot(tl.load(left), tl.load(right))
            left += 64
            right += 64 * size
    elif WAY == "while":
        first = 0
        while first < size:
            total += tl.dot(tl.load(a + i * size + (first + k)), tl.load(b + (first + k)[:, None] * size + j))
            first += 64
    else:
        for first in range(0, size, 64):
            left = load_tile(a, size, size, row, first, 128, 64, WAY)
            total = tl.dot(left, load_tile(b, size, size, first, column, 64, 256, WAY), total)
    tl.store(c + i * size + j, total.to(tl.float16))


@triton.jit
def absorb(state, q, k, v, length, first, scale, WAY: tl.constexpr):
    peak, weights, values = state
    scores = tl.dot(q, load_tile(k, length, 128, first, 0, 128, 128, WAY).T)
    if WAY == "exp":
        scores *= scale
        top = tl.maximum(peak, tl.max(scores, 1))
        p, shrink = tl.exp(scores - top[:, None]), tl.exp(peak - top)
    else:
        top = tl.maximum(peak, tl.max(scores, 1) * (scale * 1.44269504))
        p, shrink = tl.exp2(scores * (scale * 1.44269504) - top[:, None]), tl.exp2(peak - top)
    values = tl.dot(p.to(tl.float16), load_tile(v, length, 128, first, 0, 128, 128, WAY), values * shrink[:, None])
    return top, weights * shrink + tl.sum(p, 1), values


@triton.jit
def attention(q, k, v, out, length, scale, WAY: tl.constexpr):
    head, row = tl.program_id(1) * length * 128, tl.program_id(0) * 128
    queries = load_tile(q + head, length, 128, row, 0, 128, 128, WAY)
    state = tl.full((128,), -float("inf"), tl.float32), tl.zeros((128,), tl.float32), tl.zeros((128, 128), tl.float32)
    if WAY == "while":
        first = 0
        while first < length:
            state = absorb(state, queries, k + head, v + head, length, first, scale, WAY)
            first += 128
    else:
        for first in range(0, length, 128):
            state = absorb(state, queries, k + head, v + head, length, first, scale, WAY)
    offsets = head + (row + tl.arange(0, 128))[:, None] * 128 + tl.arange(0, 128)
    tl.store(out + offsets, (state[2] / state[1][:, None]).to(tl.float16))


def compare(name: str, launch: Callable[..., object], ways: list[str], out: torch.Tensor, right: torch.Tensor) -> bool:
    """Prints each spelling's time over the first one's, and gives whether all results are right."""
    agrees = {}
    for way in ways:
        out.fill_(torch.nan)
        launch(way)
        agrees[way] = torch.allclose(out, right, rtol=0.02, atol=0.02)
    bench = partial(triton.testing.do_bench, warmup=ROUND_MS // 4, rep=ROUND_MS, return_mode="median")
    rounds = [[bench(partial(launch, way)) for way in ways] for _ in range(ROUNDS)]
    times = [statistics.median(column) for column in zip(*rounds)]
    for way, ms in zip(ways, times):
        print(f"{name:10}{way:20}{ms:8.3f} ms{ms / times[0]:7.3f}{'' if agrees[way] else '  WRONG'}", flush=True)
    return all(agrees.values())


def main(size: int = 4096, heads: int = 64) -> int:
    ways = ["offsets", "masks", "block pointers", "descriptors", "while"]
    a, b, c = (torch.randn(size, size, device="cuda").half() / 8 for _ in range(3))
    launch = partial(product[size // 128, size // 256], a, b, c, size, num_warps=8, num_stages=3)
    sound = compare("matmul", launch, [*ways, "advancing pointers"], c, a @ b)
    q, k, v, out = (torch.randn(1, heads, size, 128, device="cuda").half() for _ in range(4))
    launch = partial(attention[size // 128, heads], q, k, v, out, size, 128**-0.5, num_warps=8, num_stages=2)
    right = torch.nn.functional.scaled_dot_product_attention(q, k, v)
    return int(not (compare("attention", launch, [*ways, "exp"], out, right) and sound))


if __name__ == "__main__":
    sys.exit(main())
