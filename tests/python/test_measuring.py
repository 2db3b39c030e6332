"""`testing`, `knobs` and the profiler."""

import itertools
import os
import subprocess

import pytest
import tilekern
import tilekern.language as tl
import torch
from tilekern import knobs, profiler, testing
from tilekern.profiler import viewer
from tilekern.runtime import hooks
from tilekern.runtime.driver import driver


@tilekern.jit(launch_metadata=lambda grid, kernel, named: {"name": f"fill {named['value']}", "flops16": 2e9})
def fill(x, value):
    tl.store(x, value)


@pytest.fixture(autouse=True)
def on_the_interpreter(monkeypatch):
    monkeypatch.setattr(driver, "active", driver.select("cpu"))


@pytest.fixture
def clock(monkeypatch):
    """Call it with the milliseconds that should pass."""
    passed = []
    monkeypatch.setattr("time.perf_counter", lambda: sum(passed) / 1e3)
    return passed.append


@pytest.mark.parametrize("bench", [testing.do_bench, testing.do_bench_cudagraph])
def test_the_first_run_is_not_timed(clock, bench):
    def measure(**options):
        durations = itertools.chain([500], itertools.count(1))
        return bench(lambda: clock(next(durations)), rep=14.5, **options)

    assert measure(return_mode="all") == pytest.approx([1, 2, 3, 4, 5])
    assert measure(quantiles=[0.5, 0.1, 1]) == pytest.approx([3, 1.4, 5])
    assert [measure(), measure(quantiles=[0.5])] == pytest.approx([3, 3])
    with pytest.raises(ValueError, match="return_mode"):
        measure(return_mode="mode")


@pytest.mark.filterwarnings("ignore:no plots")
def test_perf_report_prints_and_saves_its_table(capsys, tmp_path):
    @testing.perf_report(testing.Benchmark(["m", "n"], [2, (3, 4)], "p", [1, 2], ["one", "two"], "areas", {"k": 0.5}))
    def area(m, n, p, k):
        return m * n * k if p == 1 else (m * n * p, 0, 100)

    area.run(print_data=True, save_path=tmp_path / "new", save_precision=1)
    assert capsys.readouterr().out.split() == "areas: m n one two 2 2 2.000000 8 3 4 6.000000 24".split()
    assert (tmp_path / "new/areas.csv").read_text().split() == ["m,n,one,two", "2,2,2.0,8", "3,4,6.0,24"]


def test_assert_close():
    testing.assert_close(torch.tensor([1.005, torch.nan], dtype=torch.bfloat16), [1.0, torch.nan])
    with pytest.raises(AssertionError, match="^sums"):
        testing.assert_close(1.0, 1.005, atol=lambda dtype: 1e-3, err_msg="sums")


def test_a_knob_follows_the_environment_until_it_is_assigned(monkeypatch):
    monkeypatch.setitem(os.environ, "TRITON_DEFAULT_FP_FUSION", "0")
    compiled = lambda: tilekern.jit(fill.fn).warmup(torch.float32, 2, grid=None)
    with knobs.language.scope():
        knobs.language.default_fp_fusion = True
        assert compiled().metadata.enable_fp_fusion
    assert not compiled().metadata.enable_fp_fusion


def test_the_assembler_is_named():
    printed = subprocess.run([knobs.nvidia.ptxas.path, "--version"], capture_output=True, text=True).stdout
    assert f"release {knobs.nvidia.ptxas.version}," in printed


def test_a_misspelt_knob_warns():
    with knobs.nvidia.scope(), pytest.warns(UserWarning, match="did you mean 'use_meta_ws'"):
        knobs.nvidia.use_meta_partition = True
        knobs.nvidia.use_meta_w = True
    assert knobs.nvidia.use_meta_partition is None


def test_launch_hooks_surround_a_launch_and_then_cost_nothing():
    x, seen = torch.zeros(1), []
    with knobs.runtime.scope():
        hook = lambda metadata: seen.append((metadata.get()["name"], x.item()))
        knobs.runtime.launch_enter_hook = knobs.runtime.launch_exit_hook = hook
        fill[(1,)](x, 5)
    assert seen == [("fill 5", 0), ("fill 5", 5)] and not hooks.interceptors


def test_the_profiler_nests_kernels_in_scopes(clock, tmp_path, capsys):
    profiler.start(str(tmp_path / "run"), hook="triton")
    for _ in range(2):
        with profiler.scope("step"):
            fill[(1,)](torch.zeros(1), 5)
            clock(4)
    profiler.deactivate()
    fill[(1,)](torch.zeros(1), 6)
    profiler.finalize()
    viewer.print_tree(*viewer.parse(["time/ms", "tflop16/s"], str(tmp_path / "run.hatchet")))
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[2:]]
    assert rows == [["8.000", "0.500", "step"], ["0.000", "nan", "fill", "5"]]


@pytest.mark.parametrize(
    ("allow", "default", "exact"), [(False, None, True), (None, None, False), (True, None, False), (None, "ieee", True)]
)
def test_a_dot_is_cut_to_tf32_only_where_that_is_allowed(allow, default, exact):
    @tilekern.jit
    def square(x, ALLOW: tl.constexpr):
        at = x + tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)
        tl.store(at, tl.dot(tl.load(at), tl.load(at), allow_tf32=ALLOW))

    x = torch.eye(16) * (1 + 2**-15)
    with knobs.language.scope():
        knobs.language.fp32_default = default
        square[(1,)](x, allow)
    assert x[0, 0].item() == (1 + 2**-14 if exact else 1)
