"""What the cost model chooses, and the choices that a user makes."""

import pytest
import tilekern as triton
import tilekern.language as tl
import torch

pytestmark = pytest.mark.usefixtures("simulator")


@triton.jit
def row_sums(x, out, rows, n, BLOCK: tl.constexpr, SPINS: tl.constexpr = False):
    row = tl.program_id(0)
    if row < rows:
        sums = tl.zeros((BLOCK,), tl.int32)
        for first in range(0, n, BLOCK):
            columns = first + tl.arange(0, BLOCK)
            sums += tl.load(x + row * n + columns, columns < n, 0)
        tl.store(out + row, tl.sum(sums))
    while SPINS and tl.atomic_add(out, 0) < 0:
        pass


@triton.jit
def product(a, b, c, k, M: tl.constexpr):
    rows, depth = tl.arange(0, M)[:, None], tl.arange(0, 64)
    total = tl.zeros((M, M), tl.float32)
    for first in range(0, k, 64):
        offsets = (tl.program_id(0) * M + rows) * k + first + depth
        total += tl.dot(tl.load(a + offsets), tl.load(b + offsets).T)
    tl.store(c + tl.program_id(0) * M * M + rows * M + tl.arange(0, M), total)


def choices(kernel):
    return {name: int(value) for name, value in (word.split("=") for word in kernel.metadata.schedule.split())}


def sum_rows(rows, n, block, programs=None, **options):
    x, out = torch.randint(-99, 99, (rows, n), dtype=torch.int32), torch.full((rows + 1,), 7, dtype=torch.int32)
    kernel = row_sums[(rows if programs is None else programs,)](x, out, rows, n, block, **options)
    assert out.tolist() == [*x.sum(1).tolist(), 7]
    return kernel


def planned(rows, n, block, **options):
    x = torch.zeros(1, dtype=torch.int32)
    return choices(row_sums.warmup(x, x.clone(), rows, n, block, grid=(rows,), **options))


def test_many_tiny_programs_are_merged():
    assert choices(sum_rows(20_001, 16, 16))["merge"] >= 8
    assert choices(sum_rows(50, 16, 16))["merge"] == 1


def test_a_long_narrow_loop_is_unrolled():
    assert choices(sum_rows(3, 4099, 32))["unroll"] >= 4


def test_programs_that_fill_the_gpu_stay_as_written():
    chosen = planned(65536, 4096, 4096, num_warps=8)
    assert (chosen["warps"], chosen["merge"], chosen["unroll"]) == (8, 1, 1)


@pytest.mark.parametrize("reason", [{"binding_hints": True}, {"maxnreg": 64}, {"SPINS": True}])
def test_hints_bind_where_they_could_be_seen(reason):
    assert planned(4, 1 << 16, 1 << 16, num_warps=2)["warps"] > 2
    assert planned(4, 1 << 16, 1 << 16, num_warps=2, **reason)["warps"] == 2
    assert planned(1 << 20, 16, 16, **reason)["merge"] == 1


def test_a_long_loop_of_dots_gets_a_pipeline():
    a, c = torch.zeros(1, dtype=torch.float16), torch.zeros(1)
    for binds, least in ((False, 2), (True, 1)):
        kernel = product.warmup(a, a, c, 8192, 64, grid=(64,), num_stages=1, binding_hints=binds, schedule="split_k=1")
        assert min(choices(kernel)["stages"], 2) == least


@pytest.mark.parametrize("schedule", ["merge=4", "unroll=8", "merge=8 unroll=4 warps=2"])
@pytest.mark.parametrize(("rows", "programs"), [(0, 0), (0, 3), (1, 1), (8, 8), (9, 13)])
def test_any_size_works_under_any_schedule(schedule, rows, programs):
    for n in (0, 1, 32, 75, 256):
        kernel = sum_rows(rows, n, 8, programs, schedule=schedule)
    assert programs == 0 or set(schedule.split()) <= set(kernel.metadata.schedule.split())


def test_a_size_that_always_changes_makes_few_variants():
    x = torch.zeros(1, dtype=torch.int32)
    sizes = [int(1.1**power) * 2 + 3 for power in range(150)]
    assert len({row_sums.warmup(x, x.clone(), rows, 64, 64, grid=(rows,)).asm["ptx"] for rows in sizes}) <= 8


@pytest.mark.parametrize(("schedule", "words"), [("wraps=4", "no choice 'wraps'"), ("merge=3", "a power of two")])
def test_a_bad_schedule_is_named(schedule, words):
    with pytest.raises(Exception, match=words):
        sum_rows(1, 8, 8, schedule=schedule)
