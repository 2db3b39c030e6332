import torch
import triton
import triton.language as tl


@triton.jit
def scores(q, out, LENGTH: tl.constexpr, WIDTH: tl.constexpr, CAUSAL: tl.constexpr):
    row = tl.program_id(0) * LENGTH + tl.arange(0, LENGTH)[:, None]
    column = tl.arange(0, LENGTH)[None, :]
    tile = tl.load(q + row * WIDTH + tl.arange(0, WIDTH)[None, :])
    product = tl.dot(tile, tile.T)
    tl.store(out + row * LENGTH + column, tl.where(column <= row % LENGTH, product, 0) if CAUSAL else product)


def test_op(batch, heads, length, width, causal):
    q = torch.randn(batch, heads, length, width, dtype=torch.float16)
    scores[(batch * heads,)](q, torch.empty(batch, heads, length, length), length, width, causal)
