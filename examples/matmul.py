"""The product of two float16 matrices of any shape and strides, summed in float32."""

import torch
import triton
import triton.language as tl


def tiling(m: int, n: int, k: int, warps: int, stages: int) -> triton.Config:
    return triton.Config({"BLOCK_M": m, "BLOCK_N": n, "BLOCK_K": k}, num_warps=warps, num_stages=stages)


@triton.autotune(
    configs=[
        tiling(128, 128, 32, warps=4, stages=4),
        tiling(128, 128, 64, warps=4, stages=3),
        tiling(128, 256, 64, warps=8, stages=3),
        tiling(256, 128, 64, warps=8, stages=3),
        tiling(128, 256, 64, warps=8, stages=4),
        tiling(64, 64, 32, warps=4, stages=3),
    ],
    key=["M", "N", "K"],
)
@triton.jit
def matmul_kernel(
    a_ptr: tl.tensor,
    b_ptr: tl.tensor,
    c_ptr: tl.tensor,
    M: tl.tensor,
    N: tl.tensor,
    K: tl.tensor,
    a_stride_m: tl.tensor,
    a_stride_k: tl.tensor,
    b_stride_k: tl.tensor,
    b_stride_n: tl.tensor,
    c_stride_m: tl.tensor,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
    BAND: tl.constexpr,
) -> None:
    # Programs walk down the columns of a band of BAND rows of tiles, and then move to the next band. Those that run
    # together thus cover a squarish patch of C, and find each other's A and B in the L2 cache.
    tiles_in_band = BAND * tl.cdiv(N, BLOCK_N)
    band_top = tl.program_id(0) // tiles_in_band * BAND
    band_height = tl.minimum(BAND, tl.cdiv(M, BLOCK_M) - band_top)
    place = tl.program_id(0) % tiles_in_band
    m = (band_top + place % band_height) * BLOCK_M + tl.arange(0, BLOCK_M)[:, None]
    n = place // band_height * BLOCK_N + tl.arange(0, BLOCK_N)[None, :]

    k = tl.arange(0, BLOCK_K)
    a_tile = a_ptr + m * a_stride_m + k[None, :] * a_stride_k
    b_tile = b_ptr + k[:, None] * b_stride_k + n * b_stride_n
    total = tl.zeros((BLOCK_M, BLOCK_N), dtype=tl.float32)
    for done in range(0, K, BLOCK_K):
        a = tl.load(a_tile, mask=(m < M) & (k[None, :] < K - done), other=0.0)
        b = tl.load(b_tile, mask=(k[:, None] < K - done) & (n < N), other=0.0)
        total = tl.dot(a, b, total)
        a_tile += BLOCK_K * a_stride_k
        b_tile += BLOCK_K * b_stride_k

    tl.store(c_ptr + m * c_stride_m + n, total.to(tl.float16), mask=(m < M) & (n < N))


def matmul(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    M, K = a.shape
    N = b.shape[1]
    assert b.shape[0] == K and a.dtype == b.dtype == torch.float16
    c = torch.empty((M, N), device=a.device, dtype=torch.float16)

    def grid(config: dict[str, int]) -> tuple[int]:
        return (triton.cdiv(M, config["BLOCK_M"]) * triton.cdiv(N, config["BLOCK_N"]),)

    matmul_kernel[grid](a, b, c, M, N, K, a.stride(0), a.stride(1), b.stride(0), b.stride(1), c.stride(0), BAND=8)
    return c


if __name__ == "__main__":
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    a = torch.randn(208, 176, device=device, dtype=torch.float16)
    b = torch.randn(176, 240, device=device, dtype=torch.float16)
    torch.testing.assert_close(matmul(a, b).float(), a.float() @ b.float(), rtol=2e-3, atol=1e-3)
    print("ok")
