"""Programs that are split or reordered, and dots whose operands take another way, give what the source says."""

import re

import pytest
import tilekern as triton
import tilekern.language as tl
import torch

from tests.python.test_schedules import choices

pytestmark = pytest.mark.usefixtures("simulator")


@triton.jit
def product(a, b, c, m, n, k, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    rows, columns = tl.program_id(1) * M + tl.arange(0, M)[:, None], tl.program_id(0) * N + tl.arange(0, N)
    depth = tl.arange(0, K)
    total = tl.zeros((M, N), tl.float32)
    for first in range(0, k, K):
        left = tl.load(a + rows * k + first + depth, (rows < m) & (first + depth < k), 0.0)
        right = tl.load(b + (first + depth[:, None]) * n + columns, (first + depth[:, None] < k) & (columns < n), 0.0)
        total += tl.dot(left, right)
    tl.store(c + rows * n + columns, total, (rows < m) & (columns < n))


def multiply(m, n, k, tile, dtype=torch.float16, **options):
    a, b = torch.randint(-3, 4, (m, k)).float(), torch.randint(-3, 4, (k, n)).float()
    c = torch.full((m, n), torch.nan)
    kernel = product[triton.cdiv(n, tile[1]), triton.cdiv(m, tile[0])](
        a.to(dtype), b.to(dtype), c, m, n, k, *tile, **options
    )
    assert torch.equal(c, a @ b)
    return kernel


def test_few_long_programs_are_split_and_many_are_not():
    a, c = torch.zeros(1, dtype=torch.float16), torch.zeros(1)
    for tiles, is_split in ((2, True), (64, False)):
        kernel = product.warmup(a, a, c, 128 * tiles, 128 * tiles, 8192, 128, 128, 64, grid=(tiles, tiles))
        assert (choices(kernel)["split"] > 1) == is_split


@pytest.mark.parametrize("schedule", ["split=2 axis=0", "split=4 axis=1"])
def test_any_size_can_be_split(schedule):
    for m, n, k in ((1, 1, 1), (64, 64, 0), (33, 100, 70), (80, 16, 96)):
        kernel = multiply(m, n, k, (64, 64, 32), schedule=schedule)
        assert set(schedule.split()) <= set(kernel.metadata.schedule.split())


@triton.jit
def transposed(x, out, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(out + i[:, None] * N + i, tl.load(x + i[:, None] + i * N))


@pytest.mark.parametrize(("in_place", "parts"), [(False, 4), (True, 1)])
def test_a_part_never_reads_what_another_writes(in_place, parts):
    x = torch.arange(64.0 * 64).reshape(64, 64)
    expected, out = x.T.clone(), x if in_place else torch.zeros(64, 64)
    assert choices(transposed[(1,)](x, out, 64, schedule="split=4"))["split"] == parts
    assert torch.equal(out, expected)


@triton.jit
def triangle(out, AXIS: tl.constexpr, FALLS: tl.constexpr):
    place = (tl.program_id(2) * tl.num_programs(1) + tl.program_id(1)) * tl.num_programs(0) + tl.program_id(0)
    total = 1
    for _ in range(40 - tl.program_id(AXIS) if FALLS else tl.program_id(AXIS)):
        total = total * 3 % 1009
    tl.store(out + place, tl.load(out + place) + total)


@pytest.mark.parametrize(("axis", "falls"), [(0, False), (1, True), (2, False)])
def test_a_balanced_grid_runs_each_program_once(axis, falls):
    for grid in ((2, 2, 2), (7, 5, 3), (37, 3, 9)):
        out = torch.zeros(grid[::-1], dtype=torch.int32)
        assert choices(triangle[grid](out, axis, falls, schedule="balance=1 merge=1 warps=1"))["balance"] == 1
        powers = torch.tensor([pow(3, 40 - i if falls else i, 1009) for i in range(grid[axis])], dtype=torch.int32)
        assert torch.equal(out.movedim(2 - axis, 2), powers.expand_as(out.movedim(2 - axis, 2)))


@pytest.mark.parametrize(
    ("rows", "dtype", "instruction"),
    [(16, torch.float16, "f16.f16"), (64, torch.float32, "tf32.tf32"), (64, torch.float8_e4m3fn, "e4m3.e4m3")],
)
def test_few_rows_and_row_major_operands_reach_wgmma(rows, dtype, instruction):
    ptx = multiply(rows, 128, 256, (rows, 64, 64), dtype, binding_hints=True).asm["ptx"]
    assert any("wgmma.mma_async" in line and instruction in line for line in ptx.splitlines())


@pytest.mark.parametrize("stages", [1, 3])
def test_rows_of_odd_length(stages):
    for k in (1, 31, 97):
        multiply(65, 67, k, (64, 64, 32), num_stages=stages, binding_hints=True)


@pytest.mark.parametrize(("size", "width"), [(1000, 16), (100, 8), (98, 4)])
def test_operands_are_copied_as_widely_as_their_rows_allow(size, width):
    a, c = torch.zeros(1, dtype=torch.float16), torch.zeros(1)
    kernel = product.warmup(a, a, c, size, size, size, 64, 64, 32, grid=(2, 2), num_stages=3, binding_hints=True)
    assert set(re.findall(r"cp\.async\.c[ag]\S* \[.*?\], \[.*?\], (\d+)", kernel.asm["ptx"])) == {str(width)}


def test_a_later_launch_with_other_divisors_gets_its_own_code():
    for n, k in ((72, 40), (68, 40), (72, 34), (67, 33), (72, 40)):
        multiply(65, n, k, (64, 64, 32))


@triton.jit
def doubled(x, out, n, start, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, 2 * tl.load(x + i, i + start < n, 5), i < n)


@pytest.mark.parametrize("schedule", ["merge=1 warps=1", "merge=4 warps=2"])
def test_only_the_last_program_pays_for_an_odd_size(schedule):
    for n, start in ((3, 0), (255, 0), (257, 0), (2051, 0), (2051, 160), (2051, 2**31 - 304)):
        x, out = torch.arange(n + 256).half(), torch.full((n + 8,), 7).half()
        kernel = doubled[(triton.cdiv(n, 256),)](x, out, n, start, 256, schedule=schedule)
        is_loaded = (torch.arange(n) + start).int() < n
        assert out.tolist() == (2 * x[:n].where(is_loaded, 5)).tolist() + [7] * 8
        assert "st.global.v4.b32" in kernel.asm["ptx"]


@triton.jit
def grouped_product(a, b, c, bias, m, n, k, GROUP: tl.constexpr, TURNED: tl.constexpr, T: tl.constexpr):
    """With a GROUP of 1 neighbours share rows of a, and otherwise columns of b."""
    across, down, program = tl.cdiv(n, T), tl.cdiv(m, T), tl.program_id(0)
    if GROUP == 1:
        row, column = program // across, program % across
    else:
        top = program // (GROUP * across) * GROUP
        height = min(down - top, GROUP)
        row, column = top + program % (GROUP * across) % height, program % (GROUP * across) // height
    rows, columns, depth = row * T + tl.arange(0, T)[:, None], column * T + tl.arange(0, T), tl.arange(0, 32)
    total = tl.zeros((T, T), tl.float32)
    for first in range(0, k, 32):
        if TURNED:
            right = tl.load(b + columns[:, None] % n * k + first + depth).T
        else:
            right = tl.load(b + (first + depth[:, None]) * n + columns % n)
        total += tl.dot(tl.load(a + rows % m * k + first + depth) * 2, right)
    total += tl.load(bias + columns, columns < n) + tl.max(total, 1)[:, None] * 0
    tl.store(c + rows * n + columns, total, (rows < m) & (columns < n))


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(("group", "stacked"), [(1, "[16, 64]"), (4, "[64, 16]")])
def test_merged_programs_stack_their_dots_only_where_they_share_an_operand(group, turned, stacked):
    for m, n, shares in ((128, 64, True), (120, 56, True), (96, 96, False), (16, 16, False)):
        a, b, bias = (torch.randint(-3, 4, shape).half() for shape in ((m, 96), (96, n), (n,)))
        c, grid = torch.full((m, n), torch.nan), (triton.cdiv(m, 16) * triton.cdiv(n, 16),)
        given = b.T.contiguous() if turned else b
        kernel = grouped_product[grid](a, given, c, bias, m, n, 96, group, turned, 16, schedule="merge=4 warps=2")
        assert torch.equal(c, 2 * a.float() @ b.float() + bias)
        assert bool(re.search(rf"fp32{re.escape(stacked)}.* = dot", kernel.asm["ttgir"])) == shares


def test_many_small_dots_are_merged_and_large_ones_are_not():
    a, c = torch.zeros(1, dtype=torch.float16), torch.zeros(1)
    for tile, is_merged in ((16, True), (128, False)):
        grid = ((4096 // tile) ** 2,)
        kernel = grouped_product.warmup(a, a, c, a, 4096, 4096, 4096, 8, False, tile, grid=grid)
        assert (choices(kernel)["merge"] > 1) == is_merged


@triton.jit
def packed_product(a, words, c, k, M: tl.constexpr):
    rows, columns, depth = tl.arange(0, M)[:, None], tl.arange(0, 64), tl.arange(0, 64)
    total = tl.zeros((M, 64), tl.float32)
    for first in range(0, k, 64):
        weights = tl.load(words + (first + depth[:, None]) // 8 * 64 + columns) >> depth[:, None] % 8 * 4 & 15
        total += tl.dot(tl.load(a + rows * k + first + depth), (weights - 8).to(tl.float16))
    tl.store(c + rows * 64 + columns, total)


@pytest.mark.parametrize("rows", [16, 64])
def test_packed_weights_are_loaded_once(rows):
    a, words = torch.randint(-3, 4, (rows, 256)).half(), torch.randint(-(2**31), 2**31, (32, 64), dtype=torch.int32)
    c = torch.zeros(rows, 64)
    kernel = packed_product[(1,)](a, words, c, 256, rows, num_stages=3, binding_hints=True)
    weights = (words[:, None] >> torch.arange(0, 32, 4)[:, None] & 15).reshape(256, 64) - 8
    assert torch.equal(c, a.float() @ weights.float())
    assert kernel.metadata.shared < 4 * rows * 64 * 2 + 64 * 64 * 4


@triton.jit(do_not_specialize=["n"])
def quotients(x, out, n):
    i = tl.arange(0, 64)
    dividends = tl.load(x + i)
    tl.assume(dividends >= 0)
    tl.store(out + i, dividends // n)
    tl.store(out + 64 + i, dividends % n)


@pytest.mark.parametrize("n", [1, 2, 3, 7, 641, 65537, 2**30 + 1, 2**31 - 1, -1, -5, -(2**31)])
def test_the_launcher_gives_the_reciprocal_of_a_divisor(n):
    last = (2**31 - 1) // abs(n) * abs(n)
    x = torch.randint(0, 2**31, (64,), generator=torch.Generator().manual_seed(0)).int()
    x[:5] = torch.tensor([0, abs(n) - 1, last, max(last - 1, 0), 2**31 - 1])
    out = torch.zeros(2, 64, dtype=torch.int32)
    ptx = quotients[(1,)](x, out, n).asm["ptx"]
    assert torch.equal(out, torch.stack([x.div(n, rounding_mode="trunc"), x.fmod(n)]))
    assert not re.search(r"\b(div|rem)\.", ptx)


@triton.jit
def reversed_in_place(x, flags, N: tl.constexpr):
    row, i = x + tl.program_id(0) * N, tl.arange(0, N)
    tl.store(row + i, tl.load(row + i) + 1)
    tl.debug_barrier()
    tl.store(row + i, tl.load(row + N - 1 - i))
    if flags is not None:
        tl.debug_barrier()
        tl.atomic_add(flags + i, 1)


@pytest.mark.parametrize(("signals", "merged"), [(False, 4), (True, 1)])
def test_a_barrier_keeps_programs_apart_only_before_an_atomic(signals, merged):
    x = torch.arange(6.0 * 64).reshape(6, 64)
    expected, flags = x.flip(1) + 1, torch.zeros(64) if signals else None
    assert choices(reversed_in_place[(6,)](x, flags, 64, schedule="merge=4"))["merge"] == merged
    assert torch.equal(x, expected)


@pytest.mark.parametrize(("tile", "axis"), [((256, 64, 32), 0), ((32, 256, 32), 1)])
def test_num_ctas_splits_a_program_along_its_longest_side(tile, axis):
    chosen = choices(multiply(300, 300, 64, tile, num_ctas=4))
    assert (chosen["split"], chosen["axis"], chosen["warps"] <= 4) == (4, axis, True)


@triton.jit
def ragged_sums(x, lengths, out, counts, first, COUNTS: tl.constexpr):
    rows = first + tl.program_id(0) * 16 + tl.arange(0, 16)
    is_inside = rows < tl.load(lengths + tl.program_id(1))
    total = tl.zeros((16,), tl.int32)
    for step in range(4):
        total += tl.load(x + tl.program_id(0) * 4 + step)
    place = (tl.program_id(1) * 4 + tl.program_id(0)) * 16 + tl.arange(0, 16)
    tl.store(out + place, total, is_inside)
    if COUNTS:
        tl.atomic_add(counts, 1)


@pytest.mark.parametrize("first", [0, 2**31 - 24])
@pytest.mark.parametrize("counts_all", [False, True])
def test_only_programs_that_write_nothing_are_skipped(first, counts_all):
    x, lengths = torch.arange(16, dtype=torch.int32), torch.tensor([0, 1, 17, 64], dtype=torch.int32)
    out, counts = torch.full((4, 64), -1, dtype=torch.int32), torch.zeros(1, dtype=torch.int32)
    ragged_sums[4, 4](x, lengths, out, counts, first, counts_all)
    is_inside = (first + torch.arange(64)).int() < lengths[:, None]
    assert torch.equal(out, torch.where(is_inside, x.reshape(4, 4).sum(1).repeat_interleave(16), -1).int())
    assert counts.item() == 16 * counts_all


@triton.jit
def wrapping(x, out, far, first):
    i = tl.arange(0, 256)
    offsets = first + i
    tl.store(out + i, tl.load(x + far + offsets, offsets < 0, -1))


def test_an_offset_that_wraps_may_lead_back_into_its_tensor():
    x, out = torch.arange(256.0), torch.zeros(256)
    wrapping[(1,)](x, out, 2**31, 2**31 - 125)
    assert torch.equal(out, torch.cat([torch.full((125,), -1.0), x[:131]]))


def test_a_tile_is_trimmed_to_the_rows_that_a_launch_has():
    """One kernel, whose variants must each serve only the sizes that they fit."""
    lengths = {
        m: multiply(m, n, 64, (128, 64, 32), schedule="warps=4 split=1 split_k=1").asm["ptx"].count("\n")
        for m, n in ((16, 64), (17, 64), (3, 5), (32, 33), (33, 64), (65, 17), (130, 64))
    }
    assert lengths[16] < lengths[33] < lengths[130]
