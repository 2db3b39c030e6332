"""A gated activation whose helper is in a second file."""

import torch
import triton
import triton.language as tl
from activations import silu


@triton.jit
def gate_kernel(x_ptr: tl.tensor, gate_ptr: tl.tensor, out_ptr: tl.tensor, BLOCK: tl.constexpr) -> None:
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    gate = silu(tl.load(gate_ptr + index))
    tl.store(out_ptr + index, tl.load(x_ptr + index) * gate)


x, gate = torch.randn(4096, device="cuda"), torch.randn(4096, device="cuda")
out = torch.empty_like(x)
gate_kernel[lambda meta: (4096 // meta["BLOCK"],)](x, gate, out, BLOCK=512)
torch.testing.assert_close(out, x * torch.nn.functional.silu(gate))
