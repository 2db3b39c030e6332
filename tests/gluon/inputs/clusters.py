"""Gluon programs that move tiles between thread blocks, or have partitions too. Each function launches and checks one."""

import torch
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import blackwell, hopper
from triton.experimental.gluon.language.nvidia.hopper import mbarrier, tma
from triton.experimental.gluon.nvidia.hopper import TensorDescriptor

DEVICE = "cuda"


@gluon.jit
def offsets_of(M: gl.constexpr, N: gl.constexpr, layout: gl.constexpr):
    rows = gl.program_id(0) * M + gl.arange(0, M, gl.SliceLayout(1, layout))
    return rows[:, None] * N + gl.arange(0, N, gl.SliceLayout(0, layout))[None, :]


@gluon.jit
def move_kernel(x, out, before: gl.constexpr, shared: gl.constexpr, after: gl.constexpr):
    tile = gl.load(x + offsets_of(64, 64, before))
    signs = gl.convert_layout(tile < 0, after)
    if shared is None:
        moved = gl.convert_layout(tile, after)
    else:
        moved = gl.allocate_shared_memory(tile.dtype, [64, 64], shared, tile).load(after)
    gl.store(out + offsets_of(64, 64, after), gl.where(signs, -moved, moved + 1))


def move(dtype="float32", staged=False, start=((0, 1), (0, 2)), to=((1, 0), (0, 1))):
    x = torch.randint(-99, 99, (3, 64, 64), device=DEVICE).to(getattr(torch, dtype))
    out = torch.empty_like(x)
    before = gl.BlockedLayout([1, 4], [8, 4], [4, 1], [1, 0], start)
    after = gl.BlockedLayout([2, 1], [4, 8], [2, 2], [0, 1], to)
    shared = gl.SwizzledSharedLayout(4, 1, 4, [1, 0], [[0, 0], [1, 0]]) if staged else None
    move_kernel[(3,)](x, out, before, shared, after, num_ctas=4)
    torch.testing.assert_close(out, torch.where(x < 0, -x, x + 1))


@gluon.jit
def softmax_kernel(x, out, layout: gl.constexpr):
    offsets = gl.program_id(0) * 4096 + gl.arange(0, 4096, layout)
    row = gl.load(x + offsets)
    weights = gl.exp(row - gl.max(row, 0))
    gl.store(out + offsets, weights / gl.sum(weights, 0))


def softmax(blocks=2):
    x = torch.randn(3, 4096, device=DEVICE)
    out = torch.empty_like(x)
    layout = gl.BlockedLayout([4], [32], [4], [0], [[step] for step in (1, 2, 4, 8) if step < blocks])
    softmax_kernel[(3,)](x, out, layout, num_ctas=blocks)
    torch.testing.assert_close(out, torch.softmax(x, 1))


@gluon.jit
def least_and_total(least, total, other_least, other_total):
    return gl.minimum(least, other_least), total + other_total


@gluon.jit
def extremes_kernel(x, out, layout: gl.constexpr):
    tile = gl.load(x + offsets_of(64, 64, layout))
    least, total = gl.reduce((tile, tile.to(gl.int64)), 1, least_and_total)
    gl.store(out + gl.program_id(0) * 64 + gl.arange(0, 64, gl.SliceLayout(1, layout)), total * 1000 + least)


def extremes():
    x = torch.randint(-99, 99, (2, 64, 64), dtype=torch.int8, device=DEVICE)
    out = torch.empty(2, 64, dtype=torch.int64, device=DEVICE)
    layout = gl.BlockedLayout([2, 2], [4, 8], [2, 2], [1, 0], [[0, 2], [1, 0], [0, 0], [0, 1]])
    extremes_kernel[(2,)](x, out, layout, num_ctas=16)
    torch.testing.assert_close(out, x.long().sum(2) * 1000 + x.long().amin(2))


@gluon.jit
def add_up(out, memory, full, read):
    layout: gl.constexpr = gl.BlockedLayout([1, 4], [8, 4], [4, 1], [1, 0], memory.layout.cga_layout)
    sums = gl.zeros([64, 32], gl.float32, layout)
    for step in range(4):
        mbarrier.wait(full, step % 2)
        sums += memory.load(layout)  # read
        hopper.fence_async_shared()
        mbarrier.arrive(read)  # tell the loader
    gl.store(out + offsets_of(64, 32, layout), sums)


@gluon.jit
def bring(source, memory, full, free, read):
    for step in range(4):
        mbarrier.wait(read, (step + 1) % 2)
        mbarrier.expect(full, source.nbytes_per_cta)
        mbarrier.arrive(free)  # release
        mbarrier.wait(free, step % 2)  # wait for both readers
        tma.async_load(source, [0, step * 32], full, memory, multicast=True)  # bring to both


@gluon.jit
def ring_kernel(source, out):
    memory = gl.allocate_shared_memory(source.dtype, [64, 32], source.layout)
    full, read = mbarrier.allocate_mbarrier(), mbarrier.allocate_mbarrier()
    free = mbarrier.allocate_mbarrier(two_ctas=True)
    mbarrier.init(full, 1)
    mbarrier.init(read, 1)
    mbarrier.init(free, 1)
    gl.warp_specialize([(add_up, (out, memory, full, read)), (bring, (source, memory, full, free, read))], [1], [24])


def ring():
    x = torch.randint(-9, 9, (64, 128), device=DEVICE).float()
    out = torch.empty(64, 32, device=DEVICE)
    source = TensorDescriptor.from_tensor(x, [64, 32], gl.NVMMASharedLayout(128, 32, cga_layout=[[0, 0], [1, 0]]))
    ring_kernel[(1,)](source, out, num_ctas=4)
    torch.testing.assert_close(out, x.reshape(64, 4, 32).sum(1))


@gluon.jit
def feed(a, b, left, right, full, free):
    for step in range(3):
        mbarrier.wait(free, (step + 1) % 2)
        mbarrier.expect(full, a.nbytes_per_cta + b.nbytes_per_cta)
        tma.async_load(a, [0, step * 32], full, left)
        tma.async_load(b, [step * 32, 0], full, right)


@gluon.jit
def multiply(left, right, sums, full, free, done):
    for step in range(3):
        mbarrier.wait(full, step % 2)
        blackwell.tcgen05_mma(left, right, sums, use_acc=step > 0, mbarriers=[free])
    blackwell.tcgen05_commit(done)


@gluon.jit
def write_out(out, sums, done):
    mbarrier.wait(done, 0)
    gl.store(out + offsets_of(sums.shape[0], sums.shape[1], sums.get_reg_layout()), sums.load())


@gluon.jit
def roles_kernel(a, b, out):
    left = gl.allocate_shared_memory(a.dtype, [256, 32], a.layout)
    right = gl.allocate_shared_memory(b.dtype, [32, 64], b.layout)
    layout: gl.constexpr = blackwell.TensorMemoryLayout([128, 64], 1, cga_layout=[[1, 0]], two_ctas=True)
    sums = blackwell.allocate_tensor_memory(gl.float32, [256, 64], layout)
    full, free, done = mbarrier.allocate_mbarrier(two_ctas=True), mbarrier.allocate_mbarrier(), mbarrier.allocate_mbarrier()
    mbarrier.init(full, 1)
    mbarrier.init(free, 1)
    mbarrier.init(done, 1)
    gl.warp_specialize(
        [
            (write_out, (out, sums, done)),
            (feed, (a, b, left, right, full, free)),
            (multiply, (left, right, sums, full, free, done)),
        ],
        [1, 1],
        [24, 24],
    )


def roles():
    x, y = (torch.randint(-3, 4, shape, device=DEVICE).half() for shape in ((256, 96), (96, 64)))
    out = torch.empty(256, 64, device=DEVICE)
    a = TensorDescriptor.from_tensor(x, [256, 32], gl.NVMMASharedLayout(64, 16, cga_layout=[[1, 0]]))
    b = TensorDescriptor.from_tensor(y, [32, 64], gl.NVMMASharedLayout(64, 16, cga_layout=[[0, 1]]))
    roles_kernel[(1,)](a, b, out, num_ctas=2)
    torch.testing.assert_close(out, x.float() @ y.float())


@gluon.jit
def staged(source, M: gl.constexpr, N: gl.constexpr, cuts: gl.constexpr):
    tile = gl.load(source + offsets_of(M, N, gl.BlockedLayout([1, 8], [8, 4], [4, 1], [1, 0], cuts)))
    layout: gl.constexpr = gl.NVMMASharedLayout(128, tile.dtype.primitive_bitwidth, cga_layout=cuts)
    return gl.allocate_shared_memory(tile.dtype, [M, N], layout, tile)


@gluon.jit
def scales_of(source, LINES: gl.constexpr, cuts: gl.constexpr):
    memory = blackwell.allocate_tensor_memory(gl.uint8, [LINES, 4], blackwell.TensorMemoryScalesLayout(cuts))
    memory.store(gl.load(source + offsets_of(LINES, 4, memory.get_reg_layout())))
    return memory


@gluon.jit
def pair_kernel(a, b, scales, out):
    ROWS: gl.constexpr = [[1, 0]]
    layout: gl.constexpr = blackwell.TensorMemoryLayout([128, 128], 1, cga_layout=ROWS, two_ctas=True)
    left, right = staged(a, 256, 128, ROWS), staged(b, 128, 128, ROWS).permute((1, 0))
    sums = blackwell.allocate_tensor_memory(gl.float32, [256, 128], layout)
    done = mbarrier.allocate_mbarrier()
    mbarrier.init(done, 1)
    hopper.fence_async_shared(cluster=True)
    if scales is None:
        copied = blackwell.allocate_tensor_memory(left.dtype, [256, 128], layout)
        blackwell.tcgen05_copy(left, copied)
        blackwell.tcgen05_mma(copied, right, sums, use_acc=False, mbarriers=[done])
    else:
        of_a, of_b = scales_of(scales, 256, ROWS), scales_of(scales + 1024, 128, [[0, 0]])
        blackwell.tcgen05_mma_scaled(left, right, sums, of_a, of_b, "e4m3", "e4m3", use_acc=False, mbarriers=[done])
    write_out(out, sums, done)


def pair(is_scaled):
    """With block scales, or else with a copied to tensor memory."""
    a, b = torch.randint(-4, 4, (256, 128), device=DEVICE).float(), torch.randint(-4, 4, (128, 128), device=DEVICE).float()
    exponents = torch.randint(-1, 2, (384, 4), device=DEVICE) * is_scaled
    factors = torch.exp2(exponents.float()).repeat_interleave(32, 1)
    kind, scales = (torch.float8_e4m3fn, (exponents + 127).to(torch.uint8)) if is_scaled else (torch.float32, None)
    out = torch.empty(256, 128, device=DEVICE)
    pair_kernel[(1,)](a.to(kind), b.to(kind), scales, out, num_ctas=2)
    torch.testing.assert_close(out, (a * factors[:256]) @ (b * factors[256:]).T)


@gluon.jit
def mirror_kernel(first, again, out):
    offsets = gl.arange(0, 256, gl.BlockedLayout([1], [32], [4], [0], [[1]]))
    gl.store(first + offsets, offsets)
    hopper.cluster.barrier()
    gl.store(out + offsets, gl.load(again + 255 - offsets))


def mirror():
    x, out = torch.zeros(256, dtype=torch.int32, device=DEVICE), torch.zeros(256, dtype=torch.int32, device=DEVICE)
    mirror_kernel[(1,)](x, x, out, num_ctas=2)
    torch.testing.assert_close(out, 255 - torch.arange(256, dtype=torch.int32, device=DEVICE))


@gluon.jit
def in_order_kernel(counter, x, out, layout: gl.constexpr):
    index = gl.arange(0, 256, layout)
    count = gl.load(counter)
    gl.store(counter, count + 1)
    gl.store(x + index, index + count)
    for _ in range(3):
        gl.store(x + index, gl.load(x + 255 - index) + 1)
    gl.atomic_add(x + 255 - index, 1)
    gl.store(out + index, gl.load(x + index))


def in_order():
    counter, x, out = (torch.zeros(length, dtype=torch.int32, device=DEVICE) for length in (1, 256, 256))
    in_order_kernel[(1,)](counter, x, out, gl.BlockedLayout([1], [32], [4], [0], [[1]]), num_ctas=2)
    torch.testing.assert_close(out, 259 - torch.arange(256, dtype=torch.int32, device=DEVICE))
