"""Layer normalisation of the rows of a matrix, computed in float32. A program holds one whole row."""

import torch
import triton
import triton.language as tl


@triton.autotune(configs=[triton.Config({}, num_warps=warps) for warps in (4, 8, 16)], key=["columns"])
@triton.jit
def layer_norm_kernel(
    x_ptr: tl.tensor,
    weight_ptr: tl.tensor,
    bias_ptr: tl.tensor,
    out_ptr: tl.tensor,
    x_stride: tl.tensor,
    out_stride: tl.tensor,
    columns: tl.tensor,
    epsilon: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64)
    column = tl.arange(0, BLOCK)
    inside = column < columns
    x = tl.load(x_ptr + row * x_stride + column, mask=inside, other=0.0).to(tl.float32)

    # Centring first avoids the cancellation in mean(x * x) - mean(x) ** 2.
    centred = tl.where(inside, x - tl.sum(x, axis=0) / columns, 0.0)
    variance = tl.sum(centred * centred, axis=0) / columns
    normalised = centred * tl.rsqrt(variance + epsilon)

    weight = tl.load(weight_ptr + column, mask=inside)
    bias = tl.load(bias_ptr + column, mask=inside)
    tl.store(out_ptr + row * out_stride + column, normalised * weight + bias, mask=inside)


def layer_norm(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, epsilon: float = 1e-5) -> torch.Tensor:
    rows, columns = x.shape
    assert x.stride(1) == 1 and weight.is_contiguous() and bias.is_contiguous()
    out = torch.empty_like(x)
    block = triton.next_power_of_2(columns)
    layer_norm_kernel[(rows,)](x, weight, bias, out, x.stride(0), out.stride(0), columns, epsilon, BLOCK=block)
    return out


if __name__ == "__main__":
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    x = torch.randn(48, 2000, device=device, dtype=torch.float16)
    weight = torch.randn(2000, device=device, dtype=torch.float16)
    bias = torch.randn(2000, device=device, dtype=torch.float16)
    expected = torch.nn.functional.layer_norm(x.float(), (2000,), weight.float(), bias.float())
    torch.testing.assert_close(layer_norm(x, weight, bias).float(), expected, rtol=2e-3, atol=1e-3)
    print("ok")
