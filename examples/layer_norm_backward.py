"""The gradients of layer normalisation, from the mean and the reciprocal deviation of each row.

A program takes every so-many-th row. It sums its rows' shares of the weight's and the bias's gradients in registers,
and adds them to the totals once.
"""

import torch
import triton
import triton.language as tl

PROGRAMS = 528


@triton.jit
def layer_norm_backward_kernel(
    dy_ptr: tl.tensor,
    x_ptr: tl.tensor,
    weight_ptr: tl.tensor,
    mean_ptr: tl.tensor,
    scale_ptr: tl.tensor,
    dx_ptr: tl.tensor,
    totals_ptr: tl.tensor,
    rows: tl.tensor,
    columns: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    column = tl.arange(0, BLOCK)
    inside = column < columns
    weight = tl.load(weight_ptr + column, mask=inside, other=0.0)
    d_weight, d_bias = tl.zeros((BLOCK,), dtype=tl.float32), tl.zeros((BLOCK,), dtype=tl.float32)
    for row in tl.range(tl.program_id(0), rows, tl.num_programs(0), num_stages=3):
        place = row.to(tl.int64) * columns + column
        dy = tl.load(dy_ptr + place, mask=inside, other=0.0).to(tl.float32)
        scale = tl.load(scale_ptr + row)
        normalised = (tl.load(x_ptr + place, mask=inside, other=0.0) - tl.load(mean_ptr + row)) * scale
        pull = dy * weight
        along, level = tl.sum(pull * normalised) / columns, tl.sum(pull) / columns
        tl.store(dx_ptr + place, (pull - normalised * along - level) * scale, mask=inside)
        d_weight += dy * normalised
        d_bias += dy
    tl.atomic_add(totals_ptr + column, d_weight, mask=inside, sem="relaxed")
    tl.atomic_add(totals_ptr + columns + column, d_bias, mask=inside, sem="relaxed")


def layer_norm_backward(
    dy: torch.Tensor, x: torch.Tensor, weight: torch.Tensor, mean: torch.Tensor, scale: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """The gradient of `x`, and those of the weight and the bias, stacked. All tensors are contiguous."""
    rows, columns = x.shape
    dx = torch.empty_like(x)
    totals = torch.zeros((2, columns), device=x.device, dtype=torch.float32)
    block = triton.next_power_of_2(columns)
    layer_norm_backward_kernel[(min(rows, PROGRAMS),)](
        dy, x, weight, mean, scale, dx, totals, rows, columns, BLOCK=block, num_warps=min(max(block // 512, 1), 16)
    )
    return dx, totals


if __name__ == "__main__":
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    dy, x = (torch.randn(48, 2000, device=device, dtype=torch.float16) for _ in range(2))
    weight = torch.randn(2000, device=device, dtype=torch.float16)
    mean = x.float().mean(1)
    centred = x.float() - mean[:, None]
    scale = ((centred * centred).mean(1) + 1e-5) ** -0.5
    normalised, pull = centred * scale[:, None], dy.float() * weight.float()
    expected = pull - normalised * (pull * normalised).mean(1, keepdim=True) - pull.mean(1, keepdim=True)
    dx, totals = layer_norm_backward(dy, x, weight, mean, scale)
    torch.testing.assert_close(dx.float(), expected * scale[:, None], rtol=2e-3, atol=2e-3)
    shares = torch.stack([dy.float() * normalised, dy.float()])
    torch.testing.assert_close(totals, shares.sum(1), rtol=1e-4, atol=1e-4)
    print("ok")
