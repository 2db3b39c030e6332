"""Products in Gluon's operations for CDNA."""

import torch
from triton.experimental import gluon
from triton.experimental.gluon import language as gl


@gluon.jit
def offsets_of(M: gl.constexpr, N: gl.constexpr, layout: gl.constexpr):
    return gl.arange(0, M, gl.SliceLayout(1, layout))[:, None] * N + gl.arange(0, N, gl.SliceLayout(0, layout))[None, :]


@gluon.jit
def product_kernel(a, b, out, rows, layout: gl.constexpr, K_WIDTH: gl.constexpr):
    offsets = offsets_of(64, 32, gl.DotOperandLayout(0, layout, K_WIDTH))
    left = gl.amd.cdna3.buffer_load(a, offsets, offsets < rows * 32, 1.0)
    right = gl.amd.cdna3.buffer_load(b, offsets_of(32, 64, gl.DotOperandLayout(1, layout, K_WIDTH)))
    sums = gl.amd.cdna3.mfma(left, right, gl.zeros([64, 64], gl.float32, layout))
    gl.amd.cdna3.buffer_store(sums, out, offsets_of(64, 64, layout))
    gl.amd.cdna3.buffer_atomic_add(out + 64 * 64, offsets_of(64, 64, layout), sums)


def product(side, transposed, k_width):
    a = torch.randint(-4, 4, (50, 32), device="cuda").half()
    b = torch.randint(-4, 4, (32, 64), device="cuda").half()
    out = torch.zeros(2, 64, 64, device="cuda")
    product_kernel[(1,)](a, b, out, 50, gl.amd.AMDMFMALayout(3, [side, side, 256 // side], transposed, [2, 2]), k_width)
    expected = torch.cat([a.float(), torch.ones(14, 32, device="cuda")]) @ b.float()
    torch.testing.assert_close(out, torch.stack([expected, expected]))


@gluon.jit
def scaled_kernel(a, b, scales, out, rows, layout: gl.constexpr):
    blocked: gl.constexpr = gl.BlockedLayout([1, 16], [16, 4], [4, 1], [1, 0])
    memory = gl.allocate_shared_memory(gl.float8e4nv, [2, 128, 128], gl.SwizzledSharedLayout(16, 1, 8, [1, 0]))
    offsets = offsets_of(128, 128, blocked)
    gl.amd.cdna4.async_copy.buffer_load_to_shared(memory.index(0), a, offsets, offsets < rows * 128, 1.0)
    gl.amd.cdna4.async_copy.global_load_to_shared(memory.index(1), b + offsets)
    gl.amd.cdna4.async_copy.commit_group()
    gl.amd.cdna4.async_copy.wait_group(0)
    left = gl.amd.cdna4.async_copy.load_shared_relaxed(memory.index(0), gl.DotOperandLayout(0, layout, 16))
    right = memory.index(1).load(gl.DotOperandLayout(1, layout, 16))
    factors = gl.load(scales + offsets_of(128, 4, gl.amd.cdna4.get_mfma_scale_layout(left.type.layout, [128, 4])))
    sums = gl.amd.cdna4.mfma_scaled(left, factors, "e4m3", right, 128, "e4m3", gl.full([128, 128], 3, gl.float32, layout))
    gl.amd.cdna4.buffer_store(sums, out, offsets_of(128, 128, layout))


def scaled(side):
    a, b = (torch.randint(-4, 4, (rows, 128), device="cuda").float() for rows in (100, 128))
    exponents = torch.randint(-2, 3, (128, 4), device="cuda")
    out = torch.empty(128, 128, device="cuda")
    operands = a.to(torch.float8_e4m3fn), b.to(torch.float8_e4m3fn), (exponents + 127).to(torch.uint8)
    scaled_kernel[(1,)](*operands, out, 100, gl.amd.AMDMFMALayout(4, [side, side, 2048 // side], True, [2, 2]))
    left = torch.cat([a, torch.ones(28, 128, device="cuda")]).reshape(128, 4, 32) * torch.exp2(exponents.float())[:, :, None]
    torch.testing.assert_close(out, left.reshape(128, 128) @ b * 2 + 3)


@gluon.jit
def ring_kernel(source, out, rows, layout: gl.constexpr, shared: gl.constexpr):
    copy: gl.constexpr = gl.amd.cdna4.async_copy
    ring = gl.allocate_shared_memory(gl.float16, [2, 64, 64], shared)
    offsets = offsets_of(64, 64, layout)
    copy.buffer_load_to_shared(ring.index(0), source, offsets, offsets < rows * 64, 0.0)
    copy.commit_group()
    total = gl.zeros([64, 64], gl.float16, layout)
    for step in range(1, 5):
        copy.global_load_to_shared(ring.index(step % 2), source + step * 4096 + offsets, offsets < (rows - step * 64) * 64)
        copy.commit_group()
        copy.wait_group(1)  # arrived
        total += ring.index(1 - step % 2).load(layout)  # read
    copy.wait_group(0)
    gl.store(out + offsets, total)


def ring(vector, shared):
    layouts = {
        "plain": gl.SwizzledSharedLayout(1, 1, 1, [1, 0]),
        "swizzled": gl.SwizzledSharedLayout(8, 2, 8, [1, 0]),
        "padded": gl.PaddedSharedLayout.with_identity_for([[512, 16]], [64, 64], [1, 0]),
        "broken": gl.PaddedSharedLayout.with_identity_for([[64, 8]], [64, 64], [1, 0]),
        "columns": gl.SwizzledSharedLayout(1, 1, 1, [0, 1]),
    }
    source = torch.randint(-4, 4, (208, 64), device="cuda").half()
    out = torch.empty(64, 64, device="cuda", dtype=torch.float16)
    layout = gl.BlockedLayout([1, vector], [vector, 64 // vector], [4, 1], [1, 0])
    ring_kernel[(1,)](source, out, 208, layout, layouts[shared])
    padded = torch.cat([source, torch.zeros(48, 64, device="cuda", dtype=torch.float16)])
    torch.testing.assert_close(out, padded.reshape(4, 64, 64).sum(0))
