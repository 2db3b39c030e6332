"""A linear layer, A times the transpose of B plus a matrix of biases, in float16.

The programs are persistent, and finish each tile in two halves. That halves the shared memory that the epilogue
needs, which leaves room for one more stage of operands.
"""

import torch
import triton
import triton.language as tl


@triton.autotune(
    configs=[
        triton.Config({"BLOCK_M": 128, "BLOCK_N": columns, "BLOCK_K": 64}, num_warps=8, num_stages=stages)
        for columns, stages in ((128, 4), (256, 3), (256, 4))
    ],
    key=["M", "N", "K"],
)
@triton.jit
def addmm_kernel(
    bias_ptr: tl.tensor,
    a_ptr: tl.tensor,
    b_ptr: tl.tensor,
    c_ptr: tl.tensor,
    M: tl.tensor,
    N: tl.tensor,
    K: tl.tensor,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
) -> None:
    HALF: tl.constexpr = BLOCK_N // 2
    a = tl.make_tensor_descriptor(a_ptr, [M, K], [K, 1], [BLOCK_M, BLOCK_K])
    b = tl.make_tensor_descriptor(b_ptr, [N, K], [K, 1], [BLOCK_N, BLOCK_K])
    bias = tl.make_tensor_descriptor(bias_ptr, [M, N], [N, 1], [BLOCK_M, HALF])
    c = tl.make_tensor_descriptor(c_ptr, [M, N], [N, 1], [BLOCK_M, HALF])
    across = tl.cdiv(N, BLOCK_N)
    for tile in tl.range(tl.program_id(0), tl.cdiv(M, BLOCK_M) * across, tl.num_programs(0), flatten=True):
        top, left = tile // across * BLOCK_M, tile % across * BLOCK_N
        total = tl.zeros((BLOCK_M, BLOCK_N), dtype=tl.float32)
        for step in range(tl.cdiv(K, BLOCK_K)):
            total = tl.dot(a.load([top, step * BLOCK_K]), b.load([left, step * BLOCK_K]).T, total)
        halves = total.reshape(BLOCK_M, 2, HALF).permute(0, 2, 1).split()
        for side in tl.static_range(2):
            corner = [top, left + side * HALF]
            c.store(corner, (halves[side] + bias.load(corner)).to(tl.float16))


def addmm(bias: torch.Tensor, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """All are contiguous, with rows of a multiple of 8 elements."""
    M, K = a.shape
    N = b.shape[0]
    assert b.shape[1] == K and bias.shape == (M, N)
    c = torch.empty_like(bias)
    programs = torch.cuda.get_device_properties(a.device).multi_processor_count if a.is_cuda else 3

    def grid(config: dict[str, int]) -> tuple[int]:
        return (min(programs, triton.cdiv(M, config["BLOCK_M"]) * triton.cdiv(N, config["BLOCK_N"])),)

    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, device=a.device, dtype=torch.int8))
    addmm_kernel[grid](bias, a, b, c, M, N, K)
    return c


if __name__ == "__main__":
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    bias = torch.randn(208, 240, device=device, dtype=torch.float16)
    a = torch.randn(208, 176, device=device, dtype=torch.float16)
    b = torch.randn(240, 176, device=device, dtype=torch.float16)
    expected = bias.float() + a.float() @ b.float().T
    torch.testing.assert_close(addmm(bias, a, b).float(), expected, rtol=2e-3, atol=1e-3)
    print("ok")
