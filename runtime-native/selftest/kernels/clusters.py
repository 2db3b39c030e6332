"""Thread blocks share out a loop, and add up their sums through each other's shared memory."""

import torch
import triton
import triton.language as tl


@triton.jit
def product(a_ptr: tl.tensor, b_ptr: tl.tensor, c_ptr: tl.tensor, K: tl.tensor, N: tl.constexpr) -> None:
    m, n = tl.program_id(0) * N + tl.arange(0, N)[:, None], tl.arange(0, N)
    total = tl.zeros((N, N), tl.float32)
    for first in range(0, K, 32):
        k = first + tl.arange(0, 32)
        total = tl.dot(tl.load(a_ptr + m * K + k), tl.load(b_ptr + k[:, None] * N + n), total)
    tl.store(c_ptr + m * N + n, total)


torch.manual_seed(0)
K = 288
# The wider tile lies in two panels, which takes every field of a matrix descriptor.
for side, schedule in ((16, "split_k=8"), (128, "split_k=2")):
    a, b = torch.randint(-2, 3, (2 * side, K), device="cuda"), torch.randint(-2, 3, (K, side), device="cuda")
    c = torch.empty(2 * side, side, device="cuda")
    product[(2,)](a.half(), b.half(), c, K, side, schedule=schedule)
    torch.testing.assert_close(c, a.float() @ b.float(), rtol=0, atol=0)
