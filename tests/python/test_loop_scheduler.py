"""The stages and the order that loops get, and that they still give what the source says."""

import pytest
import tilekern as triton
import tilekern.language as tl
import torch

from tests.python.test_schedules import choices

pytestmark = pytest.mark.usefixtures("simulator")


@triton.jit
def query_gradient(q, do, k, v, out, n, M: tl.constexpr, D: tl.constexpr, DOTS: tl.constexpr, FIXED: tl.constexpr):
    """The first dot and the last read the same tile."""
    rows = tl.arange(0, M)[:, None] * D + tl.arange(0, D)
    queries, pulls = tl.load(q + rows), tl.load(do + rows)
    total = tl.zeros((M, D), tl.float32)
    for i in range(FIXED or n):
        offsets = (i * 64 + tl.arange(0, 64)[:, None]) * D + tl.arange(0, D)
        keys = tl.load(k + offsets)
        weights = tl.exp2(tl.minimum(tl.maximum(tl.dot(queries, keys.T), 0.0), 2.0))
        if DOTS == 3:
            weights *= tl.dot(pulls, tl.load(v + offsets).T)
        total = tl.dot(weights.to(tl.float16), keys, total)
    tl.store(out + rows, total)


def count_dots(trips, rows, dots, schedule, is_fixed=False):
    """In the code, once its result is right."""
    torch.manual_seed(trips)
    q, do, k, v = (torch.randint(-1, 2, (count, rows // 2)).float() for count in (rows, rows, 64 * trips, 64 * trips))
    out, halves = torch.full_like(q, torch.nan), [each.half() for each in (q, do, k, v)]
    schedule += " stages=3 split=1 split_k=1"
    kernel = query_gradient[(1,)](*halves, out, trips, *q.shape, dots, trips * is_fixed, schedule=schedule)
    weights = torch.exp2((q @ k.T).clamp(0, 2)) * (do @ v.T if dots == 3 else 1)
    torch.testing.assert_close(out, weights @ k, rtol=0, atol=0.01)
    return kernel.asm["ptx"].count("wgmma.commit_group")


@pytest.mark.parametrize(("producer", "rows", "dots"), [(0, 64, 3), (0, 64, 2), (1, 128, 2)])
def test_the_last_dot_moves_into_the_next_iteration(producer, rows, dots):
    schedule = f"warps={rows // 16} producer={producer}"
    for trips in (0, 2, 3):
        count_dots(trips, rows, dots, schedule)
    # The peeled iteration and the last late dot are a second copy of the body.
    assert count_dots(7, rows, dots, schedule) == 2 * dots
    assert count_dots(7, rows, dots, f"{schedule} overlap=0") == dots


def test_the_last_late_dot_takes_no_memory_that_copies_still_fill():
    assert count_dots(4, 64, 2, "warps=8 producer=0", is_fixed=True) == 4


@triton.jit
def paged_sums(x, pages, out, n, WRITES: tl.constexpr):
    i = tl.arange(0, 128)
    total = tl.zeros((128,), tl.int32)
    for page in range(n):
        total = total * 3 + tl.load(x + tl.load(pages + page) * 128 + i)
        tl.debug_barrier()
        if WRITES:
            tl.store(x + i, total)
    tl.store(out + i, total)


@pytest.mark.parametrize(("writes", "loads"), [(False, 5), (True, 3)])
def test_loads_start_early_unless_the_loop_writes_their_memory(writes, loads):
    """A page's number is loaded two iterations early and its tile one. Nothing is read beyond the table."""
    for n in (0, 2, 9):
        x, pages = torch.randint(9, (4, 128), dtype=torch.int32), torch.randint(4, (n,), dtype=torch.int32)
        out, expected, rows = torch.ones(128, dtype=torch.int32), torch.zeros(128, dtype=torch.int32), x.clone()
        for page in pages:
            expected = expected * 3 + rows[page]
            rows[0] = expected if writes else rows[0]
        kernel = paged_sums[(1,)](x, pages, out, n, writes, schedule="warps=4 split=1 unroll=1 prefetch=1")
        assert torch.equal(out, expected)
    assert kernel.asm["ptx"].count("ld.global") == loads


def test_a_few_long_walks_prefetch_and_a_full_grid_does_not():
    @triton.jit
    def decayed(x, gates, out, n):
        i = tl.program_id(0) * 128 + tl.arange(0, 128)
        state = tl.zeros((128,), tl.float32)
        for step in range(n):
            state = state * tl.exp(tl.load(gates + step * 4096 + i)) + tl.load(x + step * 4096 + i)
            tl.store(out + step * 4096 + tl.program_id(0), tl.sum(state))

    x, gates, out = torch.zeros(1), torch.zeros(1), torch.zeros(1)
    assert choices(decayed.warmup(x, gates, out, 4096, grid=(32,)))["prefetch"] == 1
    assert choices(decayed.warmup(x, gates, out, 2, grid=(1 << 16,)))["prefetch"] == 0
