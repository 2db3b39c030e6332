"""Scales each row of a matrix to a root mean square of 1, and then by a weight for each column."""

import torch
import triton
import triton.language as tl


@triton.autotune(configs=[triton.Config({}, num_warps=warps) for warps in (4, 8, 16)], key=["columns"])
@triton.jit
def rms_norm_kernel(
    x_ptr: tl.tensor,
    weight_ptr: tl.tensor,
    out_ptr: tl.tensor,
    columns: tl.tensor,
    epsilon: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    column = tl.arange(0, BLOCK)
    inside = column < columns
    offsets = tl.program_id(0).to(tl.int64) * columns + column
    x = tl.load(x_ptr + offsets, mask=inside, other=0.0).to(tl.float32)
    scale = tl.rsqrt(tl.sum(x * x, axis=0) / columns + epsilon)
    tl.store(out_ptr + offsets, x * scale * tl.load(weight_ptr + column, mask=inside), mask=inside)


def rms_norm(x: torch.Tensor, weight: torch.Tensor, epsilon: float = 1e-6) -> torch.Tensor:
    rows, columns = x.shape
    assert x.is_contiguous() and weight.shape == (columns,)
    out = torch.empty_like(x)
    rms_norm_kernel[(rows,)](x, weight, out, columns, epsilon, BLOCK=triton.next_power_of_2(columns))
    return out


if __name__ == "__main__":
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    x = torch.randn(48, 2000, device=device, dtype=torch.float16)
    weight = torch.randn(2000, device=device, dtype=torch.float16)
    expected = x.float() * torch.rsqrt((x.float() * x.float()).mean(1, keepdim=True) + 1e-6) * weight.float()
    torch.testing.assert_close(rms_norm(x, weight).float(), expected, rtol=2e-3, atol=1e-3)
    print("ok")
