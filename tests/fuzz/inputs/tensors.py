import torch
import triton
import triton.language as tl


@triton.jit
def k(p, q, n):
    tl.store(q, tl.load(p) + n)


x = torch.arange(12.0).reshape(3, 4).t()[1:, ::2].contiguous()
y = torch.cat([x, torch.randn(3, 2).half().float()]).cumsum(0) @ torch.eye(2)
y[0, 1] = torch.randint(0, 5, (2,)).sum().item()
z = torch.where(y > 0, y.exp(), y.sort(1)[0]).gather(0, torch.zeros(2, 2, dtype=torch.int64))
k[(1,)](z, y, x.stride(0))
torch.testing.assert_close(y.max(), z.softmax(-1).mean())
