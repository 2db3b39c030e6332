"""A kernel that reads past the end of its input, which a run on the CPU shows on its line."""

import torch
import triton
import triton.language as tl


@triton.jit
def difference_kernel(x_ptr: tl.tensor, out_ptr: tl.tensor, size: tl.tensor, BLOCK: tl.constexpr) -> None:
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = index < size
    here = tl.load(x_ptr + index, mask=inside)
    after = tl.load(x_ptr + index + 1, mask=inside)
    tl.store(out_ptr + index, after - here, mask=index < size - 1)


x = torch.randn(1024, device="cuda")
out = torch.empty(1023, device="cuda")
difference_kernel[(4,)](x, out, 1024, BLOCK=256)
torch.testing.assert_close(out, x[1:] - x[:-1])
