"""Loops whose operands go straight to LDS, wide and narrow and with masks, and are read from it transposed."""

import torch
import triton
import triton.language as tl


@triton.jit
def product(
    a_ptr: tl.tensor,
    b_ptr: tl.tensor,
    scale_ptr: tl.tensor,
    out_ptr: tl.tensor,
    K: tl.tensor,
    SIDE: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    line = tl.arange(0, SIDE)
    total = tl.zeros((SIDE, SIDE), tl.float32)
    for first in range(0, K, DEPTH):
        k = first + tl.arange(0, DEPTH)
        a = tl.load(a_ptr + line[:, None] * K + k, mask=k < K, other=0)
        b = tl.load(b_ptr + k[:, None] * SIDE + line, mask=k[:, None] < K, other=0)
        total += tl.dot(a, b) * tl.load(scale_ptr + first // DEPTH * SIDE + line)
    tl.store(out_ptr + line[:, None] * SIDE + line, total)


torch.manual_seed(0)
K = 464
# The first ring reaches past 64 KiB, which is all that earlier chips have.
for dtype, side, depth, stages in ((torch.float16, 128, 64, 4), (torch.bfloat16, 16, 32, 3), (torch.int8, 64, 64, 2)):
    steps = triton.cdiv(K, depth)
    a, b, scales = (
        torch.randint(-2, 3, shape, device="cuda").float() for shape in ((side, K), (K, side), (steps, side))
    )
    out = torch.empty(side, side, device="cuda")
    product[(1,)](a.to(dtype), b.to(dtype), scales, out, K, side, depth, num_stages=stages)
    torch.testing.assert_close(out, a @ (b * scales.repeat_interleave(depth, 0)[:K]), rtol=0, atol=0)
