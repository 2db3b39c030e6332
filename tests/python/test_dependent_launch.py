"""`launch_pdl`, `gdc_wait` and `gdc_launch_dependents`."""

import re

import pytest
import tilekern as triton
import tilekern.language as tl
import torch

HAS_HOPPER = torch.cuda.is_available() and torch.cuda.get_device_capability() >= (9, 0)
SIDE = 256


@triton.jit
def product(a, b, c, n, WAIT: tl.constexpr, B: tl.constexpr = 128, BK: tl.constexpr = 64):
    rows, columns = tl.program_id(0) * B + tl.arange(0, B), tl.program_id(1) * B + tl.arange(0, B)
    total = tl.zeros((B, B), tl.float32)
    if WAIT == "before":
        tl.extra.cuda.gdc_wait()
    for start in range(0, n, BK):
        k = start + tl.arange(0, BK)
        if WAIT == "within":
            tl.extra.cuda.gdc_wait()
        if WAIT == "first" and start == 0:
            tl.extra.cuda.gdc_wait()
        total += tl.dot(tl.load(a + rows[:, None] * n + k), tl.load(b + k[:, None] * n + columns))
    tl.extra.cuda.gdc_launch_dependents()
    tl.store(c + rows[:, None] * n + columns, total)


@triton.jit
def fill_late(out, times, B: tl.constexpr):
    tl.extra.cuda.gdc_launch_dependents()
    start = tl.extra.cuda.globaltimer()
    while tl.extra.cuda.globaltimer() < start + 2_000_000:
        pass
    tl.store(out + tl.program_id(0) * B + tl.arange(0, B), 1.0)
    tl.store(times, tl.extra.cuda.globaltimer())


@triton.jit
def note_start(times):
    now = tl.extra.cuda.globaltimer()
    tl.extra.cuda.gdc_wait()
    tl.store(times + 1, now)


@pytest.mark.parametrize("wait", ["before", "first"])
@pytest.mark.parametrize("schedule", ["merge=2", "split=2", "split_k=2"])
def test_regrouped_programs_wait_before_they_read(simulator, schedule, wait):
    a, c = torch.ones(SIDE, SIDE, dtype=torch.float16), torch.zeros(SIDE, SIDE)
    kernel = product[(4, 4)](a, a, c, SIDE, wait, B=64, schedule=schedule)
    assert c.eq(SIDE).all()
    assert (schedule in kernel.metadata.schedule.split()) == ((schedule, wait) != ("split_k=2", "first"))
    steps = re.findall(r"griddepcontrol\.\w+|ld\.global|cp\.async\.(?:c[ag]|bulk)", kernel.asm["ptx"])
    assert steps[0] == "griddepcontrol.wait" and "griddepcontrol.launch_dependents" in steps


@pytest.mark.parametrize("wait", ["before", "within", "first"])
@pytest.mark.parametrize(("stages", "warps"), [(1, 4), (3, 4), (3, 8)])
def test_every_role_waits_before_it_reads(simulator, wait, stages, warps):
    a, c = torch.ones(SIDE, SIDE, dtype=torch.float16), torch.zeros(SIDE, SIDE)
    ptx = product[(1, 1)](a, a, c, SIDE, wait, num_stages=stages, num_warps=warps).asm["ptx"]
    assert c[:128, :128].eq(SIDE).all()
    # A role begins where it takes its share of the registers.
    for role in ptx.split("setmaxnreg"):
        read = re.search(r"ld\.global|cp\.async\.c[ag]|cp\.async\.bulk\.tensor\S*\.shared::cluster", role)
        assert read is None or "griddepcontrol.wait" in role[: read.start()]
    assert not re.search(r"@\S+\s+griddepcontrol", ptx)


def test_a_wait_does_not_cost_the_producer(simulator):
    a, c = torch.ones(SIDE, SIDE, dtype=torch.float16), torch.zeros(SIDE, SIDE)
    plain, waiting = (
        product.warmup(a, a, c, SIDE, wait, grid=(2, 2), num_warps=8, schedule="split=1").asm["ptx"]
        for wait in (None, "before")
    )
    assert "cp.async.bulk.tensor" in plain and "cp.async.bulk.tensor" in waiting


@pytest.mark.skipif(not HAS_HOPPER, reason="needs sm_90 or later")
@pytest.mark.parametrize("wait", ["before", "within", "first"])
@pytest.mark.parametrize("warps", [4, 8])
def test_a_dependent_kernel_sees_what_the_last_one_wrote(wait, warps):
    a, b = (torch.ones(SIDE, SIDE, dtype=torch.float16, device="cuda") for _ in range(2))
    c, times = torch.zeros(SIDE, SIDE, device="cuda"), torch.zeros(2, dtype=torch.int64, device="cuda")
    for _ in range(3):
        a.zero_()
        fill_late[(8,)](a, times, SIDE * SIDE // 8)
        product[(2, 2)](a, b, c, SIDE, wait, launch_pdl=True, num_warps=warps)
        assert c.eq(SIDE).all()


@pytest.mark.skipif(not HAS_HOPPER, reason="needs sm_90 or later")
@pytest.mark.parametrize("dependent", [False, True])
def test_only_a_dependent_kernel_starts_early(dependent):
    out, times = torch.zeros(128, device="cuda"), torch.zeros(2, dtype=torch.int64, device="cuda")
    starts_early = []
    for _ in range(20):
        fill_late[(1,)](out, times, 128)
        note_start[(1,)](times, launch_pdl=dependent)
        starts_early.append(bool(times[1] < times[0]))
    assert any(starts_early) == dependent
