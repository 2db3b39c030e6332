"""Products whose tcgen05 instructions come from a warp of their own, which hands the sums over in tensor memory."""

import torch
import triton
import triton.language as tl


@triton.jit
def product(
    a_ptr: tl.tensor,
    b_ptr: tl.tensor,
    c_ptr: tl.tensor,
    tiles: tl.tensor,
    K: tl.tensor,
    M: tl.constexpr,
    N: tl.constexpr,
) -> None:
    """Tile t takes the first t % 5 blocks along K, so that some have no product at all."""
    for tile in range(tl.program_id(0), tiles, tl.num_programs(0)):
        m, n = tile * M + tl.arange(0, M)[:, None], tl.arange(0, N)
        total = tl.full((M, N), 3, tl.float32)
        for block in tl.range(tile % 5, warp_specialize=True):
            k = block * 32 + tl.arange(0, 32)
            total = tl.dot(tl.load(a_ptr + m * K + k), tl.load(b_ptr + k[:, None] * N + n), total)
        tl.store(c_ptr + m * N + n, total)


torch.manual_seed(0)
TILES, K = 7, 128
# One group of warps reads the sums, or two take turns. The last tile has twice as many rows as there are lanes.
for m, n, warps in ((128, 128, 4), (128, 256, 8), (256, 64, 8)):
    a = torch.randint(-2, 3, (TILES, m, K), device="cuda").float()
    b = torch.randint(-2, 3, (K, n), device="cuda").float()
    c = torch.empty(TILES, m, n, device="cuda")
    product[(2,)](a.half(), b.half(), c, TILES, K, m, n, num_warps=warps, num_stages=3, binding_hints=True)
    for tile in range(TILES):
        used = (torch.arange(K, device="cuda") < tile % 5 * 32).float()
        torch.testing.assert_close(c[tile], (a[tile] * used) @ b + 3, rtol=0, atol=0)
