"""Loops whose iterations several thread blocks share give what the source says, and others are left whole."""

import pytest
import tilekern as triton
import tilekern.language as tl
import torch

from tests.python.test_restructuring import multiply, product
from tests.python.test_schedules import choices

pytestmark = pytest.mark.usefixtures("simulator")


def split_of(kernel):
    return choices(kernel)["split_k"], choices(kernel)["cluster"]


@pytest.mark.parametrize("schedule", ["split_k=2", "split_k=8", "split_k=4 split=2 axis=1"])
def test_a_product_of_any_depth(schedule):
    for m, n, k in ((16, 64, 1024), (64, 64, 0), (33, 100, 70), (80, 16, 300)):
        kernel = multiply(m, n, k, (64, 64, 32), schedule=schedule)
        assert k == 0 or set(schedule.split()) | {"cluster=1"} <= set(kernel.metadata.schedule.split())


def test_a_descriptor_of_two_panels_holds_nothing_of_the_block_s_number():
    assert split_of(multiply(128, 128, 256, (128, 128, 32), schedule="split_k=2")) == (2, 1)


def test_a_cluster_is_chosen_only_where_it_is_allowed_and_the_gpu_is_idle():
    a, c = torch.zeros(1, dtype=torch.float16), torch.zeros(1)

    def chosen(tiles, **options):
        return split_of(product.warmup(a, a, c, 16, 16 * tiles, 65536, 16, 16, 64, grid=(tiles, 1), **options))

    assert chosen(4096) == chosen(4, schedule="cluster=0") == (1, 0)
    assert chosen(4) == (8, 1)


@triton.jit
def softmax(x, out, peaks, n, BLOCK: tl.constexpr):
    x, out = x + tl.program_id(0) * n, (x if out is None else out) + tl.program_id(0) * n
    peak, total = -float("inf"), 0.0
    for first in range(0, n, BLOCK):
        i = first + tl.arange(0, BLOCK)
        scores = tl.load(x + i, i < n, -float("inf"))
        higher = tl.maximum(peak, tl.max(scores))
        total = total * tl.exp(peak - higher) + tl.sum(tl.exp(scores - higher))
        peak = higher
    tl.store(peaks + tl.program_id(0), peak)
    for first in range(0, n, BLOCK):
        i = first + tl.arange(0, BLOCK)
        tl.store(out + i, tl.exp(tl.load(x + i, i < n) - peak) / total, i < n)


@pytest.mark.parametrize("in_place", [False, True])
def test_a_softmax_keeps_its_values_where_whole_stretches_are_masked(in_place):
    x = 5 * torch.randn(5, 1000)
    x[1, 100:], x[2], x[3], x[4, 900] = -torch.inf, torch.finfo(x.dtype).min, -torch.inf, torch.nan
    expected, highest = x.softmax(1), x.nan_to_num(-torch.inf, neginf=-torch.inf).amax(1)
    out, peaks = None if in_place else torch.zeros_like(x), torch.zeros(5)
    assert split_of(softmax[(5,)](x, out, peaks, 1000, 64, schedule="split_k=4")) == (4, 1)
    torch.testing.assert_close(x if in_place else out, expected, equal_nan=True)
    assert torch.equal(peaks, highest)


@triton.jit
def decode(q, k, v, out, lengths, D: tl.constexpr):
    heads, d = tl.arange(0, 16)[:, None], tl.arange(0, D)
    query, n = tl.load(q + heads * D + d), tl.load(lengths)
    peak, total = tl.full((16,), -float("inf"), tl.float32), tl.full((16,), 1, tl.float32)
    sums = tl.zeros((16, D), tl.float32)
    for first in range(0, n, 32):
        i = first + tl.arange(0, 32)
        scores = tl.dot(query, tl.load(k + i * D + d[:, None], i < n, 0.0)) * 0.25
        scores = tl.where(i < n, scores, -float("inf"))
        higher = tl.maximum(tl.max(scores, 1), peak)
        shrink, weights = tl.exp(peak - higher), tl.exp(scores - higher[:, None])
        values = tl.load(v + i[:, None] * D + d, i[:, None] < n, 0.0)
        sums = sums * shrink[:, None] + tl.dot(weights.to(tl.float16), values)
        total, peak = total * shrink + tl.sum(weights, 1), higher
    tl.store(out + heads * D + d, sums / total[:, None])


@pytest.mark.parametrize("n", [0, 1, 70, 500])
def test_attention_over_a_length_that_is_data(n):
    q, k, v = (torch.randn(rows, 32).half() for rows in (16, 500, 500))
    out = torch.ones(16, 32)
    kernel = decode[(1,)](q, k, v, out, torch.tensor([n]), 32, schedule="split_k=8")
    assert split_of(kernel) == (8, 1)
    expected = (q.float() @ k[:n].float().T / 4).softmax(1) @ v[:n].float()
    torch.testing.assert_close(out, expected, atol=2e-3, rtol=0)
    assert "UCGABAR_WAIT" in kernel.asm["sass"]


@triton.jit
def shifted(x, n, BY: tl.constexpr):
    for first in range(0, n, 128):
        i = first + tl.arange(0, 128)
        tl.store(x + i + BY, tl.load(x + i) + 1)


@pytest.mark.parametrize(("by", "parts"), [(0, 4), (128, 1)])
def test_iterations_that_write_need_no_cluster_unless_they_meet(by, parts):
    x = torch.zeros(9 * 128)
    assert split_of(shifted[(1,)](x, 8 * 128, by, schedule="split_k=4")) == (parts, 0)
    assert x[::128].tolist() == (list(range(9)) if by else [1] * 8 + [0])


def test_a_long_loop_that_only_writes_is_split_unasked():
    parts, cluster = split_of(shifted.warmup(torch.zeros(1), 1 << 20, 0, grid=(1,)))
    assert parts > 1 and not cluster


@triton.jit
def running(x, out, start, stop, step, SEEN: tl.constexpr):
    total = 0.0
    for i in range(start, stop, step):
        total += tl.load(x + (i - start) // step)
        if SEEN:
            tl.store(out + 1 + (i - start) // step, total)
    tl.store(out, total)


@pytest.mark.parametrize("bounds", [(2**31 - 20, 2**31 - 1, 7), (20 - 2**31, 1 - 2**31, -7)])
def test_the_index_after_the_last_may_wrap(bounds):
    out = torch.zeros(1)
    assert split_of(running[(1,)](2.0 ** torch.arange(4), out, *bounds, False, schedule="split_k=8")) == (8, 1)
    assert out.item() == 7


@pytest.mark.parametrize(
    ("seen", "options"),
    [(True, {}), (False, {"enable_fp_fusion": False}), (False, {"schedule": "split_k=2 cluster=0"})],
)
def test_a_sum_stays_whole_where_its_order_shows(seen, options):
    out = torch.zeros(5)
    kernel = running[(1,)](torch.tensor([1e9, -1e9, 1, 2]), out, 0, 4, 1, seen, **{"schedule": "split_k=2", **options})
    assert split_of(kernel) == (1, 0) and out[0] == 3
