"""A product of 8-bit floats that have a scale for each row of A and of B, as quantised linear layers do."""

import torch
import triton
import triton.language as tl


@triton.autotune(
    configs=[
        triton.Config({"BLOCK_M": 128, "BLOCK_N": 128, "BLOCK_K": 128}, num_warps=4, num_stages=3),
        triton.Config({"BLOCK_M": 128, "BLOCK_N": 256, "BLOCK_K": 128}, num_warps=8, num_stages=3),
        triton.Config({"BLOCK_M": 256, "BLOCK_N": 128, "BLOCK_K": 128}, num_warps=8, num_stages=4),
    ],
    key=["M", "N", "K"],
)
@triton.jit
def float8_matmul_kernel(
    a_ptr: tl.tensor,
    b_ptr: tl.tensor,
    a_scale_ptr: tl.tensor,
    b_scale_ptr: tl.tensor,
    c_ptr: tl.tensor,
    M: tl.tensor,
    N: tl.tensor,
    K: tl.tensor,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
) -> None:
    m = tl.program_id(1) * BLOCK_M + tl.arange(0, BLOCK_M)[:, None]
    n = tl.program_id(0) * BLOCK_N + tl.arange(0, BLOCK_N)[None, :]
    total = tl.zeros((BLOCK_M, BLOCK_N), dtype=tl.float32)
    for first in range(0, K, BLOCK_K):
        # Tensor cores read 8-bit operands only along K, so B is stored transposed.
        k = first + tl.arange(0, BLOCK_K)
        a = tl.load(a_ptr + m * K + k[None, :], mask=(m < M) & (k[None, :] < K), other=0.0)
        b = tl.load(b_ptr + n * K + k[:, None], mask=(n < N) & (k[:, None] < K), other=0.0)
        total = tl.dot(a, b, total)
    total = total * tl.load(a_scale_ptr + m, mask=m < M) * tl.load(b_scale_ptr + n, mask=n < N)
    tl.store(c_ptr + m * N + n, total.to(tl.float16), mask=(m < M) & (n < N))


def float8_matmul(a: torch.Tensor, b: torch.Tensor, a_scale: torch.Tensor, b_scale: torch.Tensor) -> torch.Tensor:
    """A times the transpose of B, in float16. All are contiguous."""
    M, K = a.shape
    N = b.shape[0]
    assert b.shape[1] == K and a_scale.shape == (M,) and b_scale.shape == (N,)
    c = torch.empty((M, N), device=a.device, dtype=torch.float16)

    def grid(config: dict[str, int]) -> tuple[int, int]:
        return (triton.cdiv(N, config["BLOCK_N"]), triton.cdiv(M, config["BLOCK_M"]))

    float8_matmul_kernel[grid](a, b, a_scale, b_scale, c, M, N, K)
    return c


if __name__ == "__main__":
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    a = torch.randn(208, 272, device=device).to(torch.float8_e5m2)
    b = torch.randn(144, 272, device=device).to(torch.float8_e5m2)
    a_scale = torch.rand(208, device=device)
    b_scale = torch.rand(144, device=device)
    expected = (a.float() * a_scale[:, None]) @ (b.float() * b_scale[:, None]).T
    torch.testing.assert_close(float8_matmul(a, b, a_scale, b_scale).float(), expected, rtol=5e-3, atol=5e-2)
    print("ok")
