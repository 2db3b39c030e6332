import torch
import triton
import triton.language as tl


@triton.jit
def double(values, BLOCK: tl.constexpr):
    index = tl.arange(0, BLOCK)
    tl.store(values + index, 2 * tl.load(values + index))


x = torch.ones(64, device="cuda")
double[(1,)](x, BLOCK=64)
torch.testing.assert_close(x, torch.full_like(x, 2))
