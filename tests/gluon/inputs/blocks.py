"""Gluon programs that are spread over several thread blocks. Each function launches one and checks it."""

import torch
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import blackwell, hopper


@gluon.jit
def offsets_of(M: gl.constexpr, N: gl.constexpr, layout: gl.constexpr):
    return gl.arange(0, M, gl.SliceLayout(1, layout))[:, None] * N + gl.arange(0, N, gl.SliceLayout(0, layout))[None, :]


@gluon.jit
def tally_kernel(x, out, total, layout: gl.constexpr, shared: gl.constexpr):
    offsets = gl.program_id(0) * 64 * 32 + offsets_of(64, 32, layout)
    tile = gl.allocate_shared_memory(gl.int32, [64, 32], shared, gl.load(x + offsets)).load(layout)
    gl.atomic_add(out + offsets, tile * gl.num_programs(0))
    gl.atomic_add(total, 1)


def tally(blocks):
    """Blocks that hold copies must add once."""
    x = torch.randint(-99, 99, (3, 64, 32), dtype=torch.int32, device="cuda")
    out = torch.zeros_like(x)
    total = torch.zeros(1, dtype=torch.int32, device="cuda")
    layout = gl.BlockedLayout([1, 4], [8, 4], [4, 1], [1, 0], blocks)
    shared = gl.SwizzledSharedLayout(4, 1, 4, [1, 0], blocks)
    tally_kernel[(3,)](x, out, total, layout, shared, num_ctas=2 ** len(blocks))
    torch.testing.assert_close(out + total, x * 3 + 3)


@gluon.jit
def staged(source, M: gl.constexpr, N: gl.constexpr, blocks: gl.constexpr):
    tile = gl.load(source + offsets_of(M, N, gl.BlockedLayout([1, 8], [8, 4], [4, 1], [1, 0], blocks)))
    return gl.allocate_shared_memory(tile.dtype, [M, N], gl.NVMMASharedLayout(64, tile.dtype.primitive_bitwidth, cga_layout=blocks), tile)


@gluon.jit
def matmul_kernel(a, b, out):
    layout: gl.constexpr = gl.NVMMADistributedLayout([3, 0], [4, 1], [16, 32, 16], [[0, 1], [1, 0]])
    left = staged(a, 128, 32, [[0, 0], [1, 0]])
    right = staged(b, 32, 64, [[0, 1], [0, 0]])
    hopper.fence_async_shared()
    gl.store(out + offsets_of(128, 64, layout), hopper.warpgroup_mma(left, right, gl.zeros([128, 64], gl.float32, layout)))


def matmul():
    a = torch.randint(-4, 4, (128, 32), device="cuda").half()
    b = torch.randint(-4, 4, (32, 64), device="cuda").half()
    out = torch.empty(128, 64, device="cuda")
    matmul_kernel[(1,)](a, b, out, num_ctas=4)
    torch.testing.assert_close(out, a.float() @ b.float())


@gluon.jit
def in_columns(values, layout: gl.constexpr, shape: gl.constexpr):
    memory = blackwell.allocate_tensor_memory(values.dtype.element_ty, shape, layout)
    memory.store(gl.load(values + offsets_of(shape[0], shape[1], memory.get_reg_layout())))
    return memory


@gluon.jit
def tensor_kernel(a, b, scales, out, layout: gl.constexpr):
    ROWS: gl.constexpr = [[0, 0], [1, 0]]
    left = staged(a, 256, 128, ROWS)
    right = staged(b, 128, 256, [[0, 1], [0, 0]])  # the columns
    sums = in_columns(out, layout, [256, 256])
    done = gl.allocate_shared_memory(gl.int64, [4], blackwell.mbarrier.MBarrierLayout([[1], [2]]))  # the mbarrier
    blackwell.mbarrier.init(done, 1)
    if scales is None:
        blackwell.tcgen05_mma(left, right, sums, mbarriers=[done])
    else:
        of_a = in_columns(scales, blackwell.TensorMemoryScalesLayout(ROWS), [256, 4])
        of_b = in_columns(scales + 1024, blackwell.TensorMemoryScalesLayout([[1, 0], [0, 0]]), [256, 4])  # the scales
        blackwell.tcgen05_mma_scaled(left, right, sums, of_a, of_b, "e4m3", "e4m3", mbarriers=[done])
    blackwell.mbarrier.wait(done, 0)
    gl.store(out + offsets_of(256, 256, sums.get_reg_layout()), sums.load())


def tensor_matmul(is_scaled=False, **spread):
    a, b, out = (torch.randint(-4, 4, shape, device="cuda").float() for shape in ((256, 128), (128, 256), (256, 256)))
    exponents = torch.randint(-1, 2, (2, 256, 4), device="cuda") * is_scaled
    factors = torch.exp2(exponents.float()).repeat_interleave(32, 2)
    expected = out + (a * factors[0]) @ (b * factors[1].T)
    layout = blackwell.TensorMemoryLayout([128, 128], 1, **(spread or {"cga_layout": [[0, 1], [1, 0]]}))
    kind, scales = (torch.float8_e4m3fn, (exponents + 127).to(torch.uint8)) if is_scaled else (torch.float16, None)
    tensor_kernel[(1,)](a.to(kind), b.to(kind), scales, out, layout, num_ctas=4)
    torch.testing.assert_close(out, expected)
