"""A matrix product whose programs stay on their multiprocessors and take one tile after another, through descriptors.

B is stored transposed, so that both operands run along K. They may be float16 or an 8-bit float; C is float16.
"""

import torch
import triton
import triton.language as tl


def tiling(m: int, n: int, depth_bytes: int, warps: int, stages: int) -> triton.Config:
    return triton.Config({"BLOCK_M": m, "BLOCK_N": n, "DEPTH_BYTES": depth_bytes}, num_warps=warps, num_stages=stages)


@triton.autotune(
    configs=[
        tiling(128, 128, 128, warps=4, stages=2),
        tiling(128, 128, 128, warps=8, stages=4),
        tiling(128, 256, 128, warps=8, stages=3),
        tiling(256, 128, 128, warps=8, stages=3),
        tiling(128, 256, 128, warps=8, stages=4),
    ],
    key=["M", "N", "K"],
)
@triton.jit
def persistent_matmul_kernel(
    a_ptr: tl.tensor,
    b_ptr: tl.tensor,
    c_ptr: tl.tensor,
    M: tl.tensor,
    N: tl.tensor,
    K: tl.tensor,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    DEPTH_BYTES: tl.constexpr,
    BAND: tl.constexpr,
) -> None:
    BLOCK_K: tl.constexpr = DEPTH_BYTES * 8 // a_ptr.dtype.element_ty.primitive_bitwidth
    a = tl.make_tensor_descriptor(a_ptr, [M, K], [K, 1], [BLOCK_M, BLOCK_K])
    b = tl.make_tensor_descriptor(b_ptr, [N, K], [K, 1], [BLOCK_N, BLOCK_K])
    c = tl.make_tensor_descriptor(c_ptr, [M, N], [N, 1], [BLOCK_M, BLOCK_N])
    down, across = tl.cdiv(M, BLOCK_M), tl.cdiv(N, BLOCK_N)
    for tile in tl.range(tl.program_id(0), down * across, tl.num_programs(0), flatten=True):
        # Tiles are numbered down the columns of a band of BAND rows, which keeps their operands in the L2 cache.
        band_top = tile // (BAND * across) * BAND
        band_height = tl.minimum(BAND, down - band_top)
        place = tile % (BAND * across)
        top = (band_top + place % band_height) * BLOCK_M
        left = place // band_height * BLOCK_N

        total = tl.zeros((BLOCK_M, BLOCK_N), dtype=tl.float32)
        for step in range(tl.cdiv(K, BLOCK_K)):
            total = tl.dot(a.load([top, step * BLOCK_K]), b.load([left, step * BLOCK_K]).T, total)
        c.store([top, left], total.to(tl.float16))


def persistent_matmul(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """A times the transpose of B. Every row takes a multiple of 16 bytes."""
    M, K = a.shape
    N = b.shape[0]
    assert b.shape[1] == K and a.dtype == b.dtype and a.is_contiguous() and b.is_contiguous()
    c = torch.empty((M, N), device=a.device, dtype=torch.float16)
    programs = torch.cuda.get_device_properties(a.device).multi_processor_count if a.is_cuda else 3

    def grid(config: dict[str, int]) -> tuple[int]:
        return (min(programs, triton.cdiv(M, config["BLOCK_M"]) * triton.cdiv(N, config["BLOCK_N"])),)

    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, device=a.device, dtype=torch.int8))
    persistent_matmul_kernel[grid](a, b, c, M, N, K, BAND=8)
    return c


if __name__ == "__main__":
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    a = torch.randn(208, 176, device=device, dtype=torch.float16)
    b = torch.randn(240, 176, device=device, dtype=torch.float16)
    torch.testing.assert_close(persistent_matmul(a, b).float(), a.float() @ b.float().T, rtol=2e-3, atol=1e-3)
    print("ok")
