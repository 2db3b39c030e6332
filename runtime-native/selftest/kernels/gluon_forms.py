"""The forms of tcgen05 and TMA that only Gluon uses. Tests plant faults on the lines that end in a comment."""

from typing import Any

import torch
import triton
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import blackwell as bw
from triton.experimental.gluon.language.nvidia.blackwell import mbarrier, tma
from triton.experimental.gluon.nvidia.hopper import TensorDescriptor

DEVICE = "cuda"
FLOATS = ("float32", "float32", "float32")
E2M1 = [0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6]


def integers(*shape: int, dtype: torch.dtype = torch.float32, low: int = -3, high: int = 4) -> torch.Tensor:
    return torch.randint(low, high, shape, device=DEVICE).to(dtype)


def described(
    tensor: torch.Tensor, block: Any, swizzle: int, padded: bool = False, cuts: Any = None
) -> TensorDescriptor:
    layout = gl.NVMMASharedLayout(swizzle, 8 * tensor.element_size(), len(block), fp4_padded=padded, cga_layout=cuts)
    return TensorDescriptor.from_tensor(tensor, block, layout)


@gluon.jit
def tile(base: gl.tensor, shape: gl.constexpr, layout: gl.constexpr) -> gl.tensor:
    rows = gl.arange(0, shape[0], gl.SliceLayout(1, layout))
    return base + rows[:, None] * shape[1] + gl.arange(0, shape[1], gl.SliceLayout(0, layout))[None, :]


@gluon.jit
def new_mbarrier() -> gl.shared_memory_descriptor:
    made = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(made, count=1)
    return made


@gluon.jit
def fetch(tensor: tma.tensor_descriptor) -> gl.shared_memory_descriptor:
    memory = gl.allocate_shared_memory(tensor.dtype, tensor.block_type.shape, tensor.layout)
    landed = new_mbarrier()
    mbarrier.expect(landed, tensor.block_type.nbytes)
    tma.async_load(tensor, [0] * len(tensor.block_type.shape), landed, memory)
    mbarrier.wait(landed, 0)
    mbarrier.invalidate(landed)
    return memory


@gluon.jit
def write_out(out: gl.tensor, memory: bw.tensor_memory_descriptor) -> None:
    gl.store(tile(out, memory.shape, memory.get_reg_layout()), memory.load())  # the read of the result


@gluon.jit
def swap_kernel(
    x: gl.tensor, out: gl.tensor, stage: gl.tensor, shape: gl.constexpr, layout: gl.constexpr, variant: gl.constexpr
) -> None:
    """Stores with one shape of instruction, and swaps the halves of each row with another."""
    stages = bw.allocate_tensor_memory(x.dtype.element_ty, [2, shape[0], shape[1]], layout)
    first, second = stages.index(stage), stages.index(1 - stage)  # the stages
    first.store(gl.load(tile(x, shape, first.get_reg_layout(instr_variant=variant))))  # the first store
    half: gl.constexpr = shape[1] // 2
    second.slice(half, half).store(first.slice(0, half).load())
    second.slice(0, half).store(first.slice(half, half).load())
    own: gl.constexpr = second.get_reg_layout(instr_variant=variant)
    gl.store(tile(out, shape, own), second.load(own))


def swap(
    variant: str = "32x32b",
    shape: tuple[int, ...] = (128, 64),
    block: Any = (128, 32),
    dtype: str = "float32",
    stride: int = 1,
    warps: int = 4,
) -> None:
    x = integers(*shape, dtype=getattr(torch, dtype), low=-100, high=100)
    out = torch.empty_like(x)
    swap_kernel[(1,)](x, out, 0, shape, bw.TensorMemoryLayout(block, stride), variant, num_warps=warps)
    torch.testing.assert_close(out, torch.cat([x[:, shape[1] // 2 :], x[:, : shape[1] // 2]], 1))


@gluon.jit
def product_kernel(
    a: tma.tensor_descriptor,
    b: tma.tensor_descriptor,
    out: gl.tensor,
    block: gl.constexpr,
    turned: gl.constexpr,
    place_of_a: gl.constexpr,
) -> None:
    left, right = fetch(a), fetch(b)
    if turned[0]:
        left = left.permute((1, 0))
    if turned[1]:
        right = right.permute((1, 0))  # the turn of b
    if place_of_a != "shared":
        columns = bw.allocate_tensor_memory(a.dtype, left.shape, bw.TensorMemoryLayout([block[0], left.shape[1]], 1))
        if place_of_a == "copied":
            bw.tcgen05_copy(left, columns)  # the copy of a
        else:
            columns.store(left.load(columns.get_reg_layout()))
        left = columns
    kind: gl.constexpr = out.dtype.element_ty
    layout: gl.constexpr = bw.TensorMemoryLayout(block, 32 // kind.primitive_bitwidth)
    sums = bw.allocate_tensor_memory(kind, [left.shape[0], right.shape[1]], layout)  # the sums
    sums.store(gl.full(sums.shape, 5, kind, sums.get_reg_layout()))
    done = new_mbarrier()
    bw.tcgen05_mma(left, right, sums)  # the product
    bw.tcgen05_commit(done)  # the commit
    mbarrier.wait(done, 0)  # the wait for the product
    write_out(out, sums)  # the output


def product(
    types: tuple[str, ...] = ("float16", "float16", "float32"),
    shape: tuple[int, ...] = (128, 64, 64),
    block: Any = None,
    swizzle: int = 128,
    turned: tuple[bool, bool] = (False, False),
    place_of_a: str = "shared",
    warps: int = 4,
) -> None:
    m, n, k = shape
    a, b = integers(m, k), integers(k, n, low=0 if types[1] == "uint8" else -3)
    out = torch.empty(m, n, dtype=getattr(torch, types[2]), device=DEVICE)
    stored = [(x.T if turn else x).contiguous().to(getattr(torch, t)) for x, turn, t in zip((a, b), turned, types)]
    operands = [described(x, list(x.shape), swizzle) for x in stored]
    product_kernel[(1,)](*operands, out, block or (min(m, 128), n), turned, place_of_a, num_warps=warps)
    torch.testing.assert_close(out.float(), a @ b + 5)


@gluon.jit
def scales_in_columns(scales: gl.base_value, shape: gl.constexpr, copies: gl.constexpr) -> bw.tensor_memory_descriptor:
    if copies:
        memory = fetch(scales).reshape((shape[0] // 128, shape[1] // 4, 32, 4, 4))
        memory = memory.permute((0, 3, 2, 1, 4)).reshape(shape)
        columns = bw.allocate_tensor_memory(scales.dtype, shape, bw.TensorMemoryScalesLayout())
        bw.tcgen05_copy(memory, columns)
    else:
        columns = bw.allocate_tensor_memory(scales.dtype.element_ty, shape, bw.TensorMemoryScalesLayout())
        columns.store(gl.load(tile(scales, shape, columns.get_reg_layout())))
    return columns


@gluon.jit
def scaled_kernel(
    a: tma.tensor_descriptor,
    b: tma.tensor_descriptor,
    a_scales: gl.base_value,
    b_scales: gl.base_value,
    out: gl.tensor,
    formats: gl.constexpr,
    blocks: gl.constexpr,
    copies: gl.constexpr,
) -> None:
    left, right = fetch(a), fetch(b).permute((1, 0))
    m: gl.constexpr = left.shape[0]
    n: gl.constexpr = right.shape[1]
    sums = bw.allocate_tensor_memory(gl.float32, [m, n], bw.TensorMemoryLayout([128, n], 1))
    of_a, of_b = scales_in_columns(a_scales, [m, blocks], copies), scales_in_columns(b_scales, [n, blocks], copies)
    done = new_mbarrier()
    bw.tcgen05_mma_scaled(left, right, sums, of_a, of_b, formats[0], formats[1], use_acc=False, mbarriers=[done])
    mbarrier.wait(done, 0)
    write_out(out, sums)


def scaled_operand(
    lines: int, k: int, format: str, block: Any, padded: bool, copies: bool
) -> tuple[TensorDescriptor, Any, torch.Tensor]:
    """Its descriptor, its scales as the kernel takes them, and its values."""
    if format == "e2m1":
        codes = integers(lines, k, dtype=torch.int64, low=0, high=16)
        values = torch.tensor(E2M1, device=DEVICE)[codes]
        stored = (codes[:, 0::2] + 16 * codes[:, 1::2]).to(torch.uint8)
    else:
        values = integers(lines, k)
        stored = values.to(torch.float8_e4m3fn if format == "e4m3" else torch.float8_e5m2)
    exponents = integers(lines, k // block, low=-1, high=3)
    factors = torch.exp2(exponents)
    scales = (exponents + 127).to(torch.uint8) if block == 32 else factors.to(torch.float8_e4m3fn)
    if copies:
        scales = scales.reshape(lines // 128, 4, 32, -1, 4).permute(0, 3, 2, 1, 4).contiguous().reshape(-1, 256)
        scales = described(scales, list(scales.shape), 0)
    operand = described(stored, list(stored.shape), 128, padded and format == "e2m1")
    return operand, scales, (values.reshape(lines, -1, block) * factors[:, :, None]).reshape(lines, k)


def scaled(
    formats: tuple[str, str] = ("e4m3", "e4m3"),
    block: Any = 32,
    shape: tuple[int, ...] = (128, 128, 256),
    copies: bool = False,
    warps: int = 4,
) -> None:
    m, n, k = shape
    a, a_scales, left = scaled_operand(m, k, formats[0], block, formats[0] != formats[1], copies)
    b, b_scales, right = scaled_operand(n, k, formats[1], block, formats[0] != formats[1], copies)
    out = torch.empty(m, n, device=DEVICE)
    scaled_kernel[(1,)](a, b, a_scales, b_scales, out, formats, k // block, copies, num_warps=warps)
    torch.testing.assert_close(out, left @ right.T)


@gluon.jit
def load_operands(
    a: tma.tensor_descriptor, b: tma.tensor_descriptor, ring: gl.tuple, tiles: gl.tensor, steps: gl.tensor
) -> None:
    left, right, filled, free = ring
    for turn in range(tiles * steps):
        stage = turn % 2
        mbarrier.wait(free.index(stage), turn // 2 & 1 ^ 1)  # the wait for room
        mbarrier.expect(filled.index(stage), a.block_type.nbytes + b.block_type.nbytes)
        corner = [turn // steps * 128, turn % steps * 32]
        tma.async_load(a, corner, filled.index(stage), left.index(stage))  # the load of a
        tma.async_load(b, [corner[1], 0], filled.index(stage), right.index(stage))


@gluon.jit
def multiply(
    ring: gl.tuple,
    sums: bw.tensor_memory_descriptor,
    summed: gl.shared_memory_descriptor,
    drained: gl.shared_memory_descriptor,
    tiles: gl.tensor,
    steps: gl.tensor,
) -> None:
    left, right, filled, free = ring
    for number in range(tiles):
        mbarrier.wait(drained, number & 1 ^ 1)  # the wait for the last tile's reader
        for step in range(steps):
            turn = number * steps + step
            stage = turn % 2
            mbarrier.wait(filled.index(stage), turn // 2 & 1)
            bw.tcgen05_mma(left.index(stage), right.index(stage), sums, use_acc=step > 0)  # the step
            bw.tcgen05_commit(free.index(stage))  # the release of the operands
        bw.tcgen05_commit(summed)  # the commit of the tile


@gluon.jit
def drain(
    out: gl.tensor,
    sums: bw.tensor_memory_descriptor,
    summed: gl.shared_memory_descriptor,
    drained: gl.shared_memory_descriptor,
    tiles: gl.tensor,
) -> None:
    for number in range(tiles):
        mbarrier.wait(summed, number & 1)  # the wait for the tile
        write_out(out + number * 128 * 64, sums)
        mbarrier.arrive(drained)


@gluon.jit
def roles_kernel(
    a: tma.tensor_descriptor, b: tma.tensor_descriptor, out: gl.tensor, tiles: gl.tensor, steps: gl.tensor
) -> None:
    filled = gl.allocate_shared_memory(gl.int64, [2, 1], mbarrier.MBarrierLayout())
    free = gl.allocate_shared_memory(gl.int64, [2, 1], mbarrier.MBarrierLayout())
    for stage in gl.static_range(2):
        mbarrier.init(filled.index(stage), count=1)
        mbarrier.init(free.index(stage), count=1)
    left = gl.allocate_shared_memory(a.dtype, [2, 128, 32], a.layout)
    ring = (left, gl.allocate_shared_memory(b.dtype, [2, 32, 64], b.layout), filled, free)
    sums = bw.allocate_tensor_memory(gl.float32, [128, 64], bw.TensorMemoryLayout([128, 64], 1))
    summed, drained = new_mbarrier(), new_mbarrier()
    gl.warp_specialize(
        [
            (drain, (out, sums, summed, drained, tiles)),
            (load_operands, (a, b, ring, tiles, steps)),
            (multiply, (ring, sums, summed, drained, tiles, steps)),
        ],
        [1, 1],
        [24, 24],
    )


def roles(warps: int = 4) -> None:
    a, b = integers(384, 96, dtype=torch.bfloat16), integers(96, 64, dtype=torch.bfloat16)
    out = torch.empty(384, 64, device=DEVICE)
    roles_kernel[(1,)](described(a, [128, 32], 64), described(b, [32, 64], 128), out, 3, 3, num_warps=warps)
    torch.testing.assert_close(out, a.float() @ b.float())


@gluon.jit
def move_rows_kernel(
    source: tma.tensor_descriptor,
    target: tma.tensor_descriptor,
    picked: gl.tensor,
    places: gl.tensor,
    rows: gl.constexpr,
) -> None:
    layout: gl.constexpr = gl.SliceLayout(0, gl.BlockedLayout([1, 4], [32, 1], [1, gl.num_warps()], [1, 0]))
    numbers = gl.arange(0, rows, layout)  # the numbers
    memory = gl.allocate_shared_memory(source.dtype, [rows, source.block_type.shape[1]], source.layout)
    landed = new_mbarrier()
    mbarrier.expect(landed, rows * source.block_type.nbytes)
    tma.async_gather(source, gl.load(picked + numbers), 8, landed, memory)  # the gather
    mbarrier.wait(landed, 0)  # the wait for the rows
    tma.async_scatter(target, gl.load(places + numbers), 0, memory)  # the scatter
    tma.store_wait(0)


def move_rows(rows: int = 32, swizzle: int = 64) -> None:
    """The first row that it picks lies outside the tensor, and so does the end of each."""
    source, target = integers(50, 56, low=1, high=99), torch.ones(rows, 64, device=DEVICE)
    picked = torch.tensor([-1] + [7 * i % 50 for i in range(1, rows)], dtype=torch.int32, device=DEVICE)
    places = torch.tensor([3 * i % rows for i in range(rows)], dtype=torch.int32, device=DEVICE)
    move_rows_kernel[(1,)](
        described(source, [1, 64], swizzle), described(target, [1, 64], swizzle), picked, places, rows
    )
    wanted = torch.zeros(rows, 64, device=DEVICE)
    wanted[1:, :48] = source[picked[1:].long()][:, 8:]
    torch.testing.assert_close(target[places.long()], wanted)


@gluon.jit
def gather_kernel(source: tma.tensor_descriptor, out: gl.tensor) -> None:
    layout: gl.constexpr = gl.BlockedLayout([1, 4], [32, 1], [1, 4], [1, 0])
    memory = gl.allocate_shared_memory(source.dtype, [32, 32], source.layout)
    landed = new_mbarrier()
    mbarrier.expect(landed, 32 * source.block_type.nbytes)
    tma.async_gather(source, 31 - gl.arange(0, 32, gl.SliceLayout(0, layout)), 0, landed, memory)
    mbarrier.wait(landed, 0)
    gl.store(tile(out, [32, 32], layout), memory.load(layout))


def gather() -> None:
    """For the chips that cannot scatter."""
    source, out = integers(32, 32, low=1, high=99), torch.empty(32, 32, device=DEVICE)
    gather_kernel[(1,)](described(source, [1, 32], 128), out)
    torch.testing.assert_close(out, source[torch.arange(31, -1, -1, device=DEVICE)])


@gluon.jit
def extremes_kernel(x: gl.tensor, out: gl.tensor) -> None:
    memory = bw.allocate_tensor_memory(gl.float32, [128, 16], bw.TensorMemoryLayout([128, 16], 1))
    memory.store(gl.load(tile(x, memory.shape, memory.get_reg_layout())))
    values, most = memory.load_max(abs=True)
    _, least = memory.load_min()
    result = bw.fma2(values, most[:, None], bw.sub2(bw.mul2(values, values), least[:, None]))
    gl.store(tile(out, memory.shape, memory.get_reg_layout()), result)


def extremes() -> None:
    x = integers(128, 16, low=-20, high=20)
    out = torch.empty_like(x)
    extremes_kernel[(1,)](x, out)
    torch.testing.assert_close(out, x * x.abs().amax(1, keepdim=True) + x * x - x.amin(1, keepdim=True))


@gluon.jit
def multicast_kernel(source: tma.tensor_descriptor, total: tma.tensor_descriptor, STEPS: gl.constexpr) -> None:
    shape: gl.constexpr = source.block_type.shape
    layout: gl.constexpr = gl.BlockedLayout([1, 4], [8, 4], [4, 1], [1, 0], source.layout.cga_layout)
    memory = gl.allocate_shared_memory(source.dtype, shape, source.layout)
    landed = mbarrier.allocate_mbarrier()
    mbarrier.init(landed, count=1)
    row = gl.program_id(0) * shape[0]
    sums = gl.zeros(shape, source.dtype, layout)
    for step in range(STEPS):
        mbarrier.expect(landed, source.nbytes_per_cta)
        tma.async_load(source, [row, step * shape[1]], landed, memory, multicast=True)  # load for all
        mbarrier.wait(landed, step % 2)  # wait for the part
        sums += memory.load(layout)  # read the part
        gl.barrier(cluster=True)  # all have read
    mbarrier.invalidate(landed)
    memory.store(sums)
    bw.fence_async_shared()
    tma.async_atomic_add(total, [row, 0], memory)
    tma.store_wait(0)


def multicast(cuts: Any = ((0, 0), (1, 0))) -> None:
    x, total = integers(128, 192), integers(128, 64)
    wanted = total + x[:, :64] + x[:, 64:128] + x[:, 128:]
    source, target = described(x, [64, 64], 64, cuts=cuts), described(total, [64, 64], 64, cuts=cuts)
    multicast_kernel[(2,)](source, target, 3, num_ctas=2 ** len(cuts))
    torch.testing.assert_close(total, wanted)


@gluon.jit
def cluster_product_kernel(
    a: tma.tensor_descriptor, b: tma.tensor_descriptor, out: gl.tensor, LAYOUT: gl.constexpr, STEPS: gl.constexpr
) -> None:
    left = gl.allocate_shared_memory(a.dtype, a.block_type.shape, a.layout)
    right = gl.allocate_shared_memory(b.dtype, b.block_type.shape, b.layout)
    sums = bw.allocate_tensor_memory(gl.float32, [left.shape[0], right.shape[1]], LAYOUT)
    landed = mbarrier.allocate_mbarrier(two_ctas=LAYOUT.two_ctas)
    used = mbarrier.allocate_mbarrier()
    mbarrier.init(landed, count=1)
    mbarrier.init(used, count=bw.tcgen05_mma_barrier_count([left, right], True, LAYOUT.two_ctas))  # count the users
    for step in range(STEPS):
        mbarrier.expect(landed, a.nbytes_per_cta + b.nbytes_per_cta)
        tma.async_load(a, [0, step * left.shape[1]], landed, left, multicast=True)  # bring a
        tma.async_load(b, [step * left.shape[1], 0], landed, right, multicast=True)  # bring b
        mbarrier.wait(landed, step % 2)  # wait for both halves
        bw.tcgen05_mma(left, right, sums, use_acc=step > 0, multicast=True, mbarriers=[used])  # multiply together
        mbarrier.wait(used, step % 2, deps=[left, right])  # wait for all users
    gl.store(tile(out, sums.shape, sums.get_reg_layout()), sums.load())


def cluster_product(rows: int = 128, pairs: bool = True, across: int = 1) -> None:
    """Two blocks of `rows` lie one above the other, and `across` of those side by side."""
    beside = [[0, 1]] if across > 1 else []
    halves = [[0, 1]] + [[0, 2]] * len(beside) if pairs else [[0, 0], *beside]
    x, y = integers(2 * rows, 96, dtype=torch.float16), integers(96, 64 * across, dtype=torch.float16)
    a = described(x, [2 * rows, 32], 64, cuts=[[1, 0]] + [[0, 0]] * len(beside))
    b = described(y, [32, 64 * across], 64, cuts=halves)
    out = torch.empty((2 * rows, 64 * across), device=DEVICE)
    layout = bw.TensorMemoryLayout([rows, 64], 1, cga_layout=[[1, 0], *beside], two_ctas=pairs)
    cluster_product_kernel[(1,)](a, b, out, layout, 3, num_ctas=2 * across)
    torch.testing.assert_close(out, x.float() @ y.float())


if __name__ == "__main__":
    torch.manual_seed(0)
    chip = triton.runtime.driver.active.get_current_target().arch
    gather()
    multicast()
    if chip < 120:
        swap("32x32b_splitn", warps=8)
        swap("16x64b", dtype="float16", stride=2)
        swap("16x128b", (256, 64), dtype="int8", warps=8)
        swap("16x256b", (64, 64), (64, 64), "bfloat16")
        product(("float16", "float16", "float16"), (128, 8, 64), turned=(False, True))
        product(FLOATS, (64, 32, 32), turned=(False, True), place_of_a="stored")
        product(FLOATS, (128, 64, 16), swizzle=32, turned=(False, True), place_of_a="copied")
        scaled(("e5m2", "e2m1"), copies=True)
        roles()
        move_rows()
        cluster_product(64)
        cluster_product(across=2)
        cluster_product(pairs=False)
    if chip < 120 and chip != 103:
        product(("int8", "int8", "int32"), (128, 32, 128), turned=(False, True))
