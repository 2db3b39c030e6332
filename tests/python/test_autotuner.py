"""Autotuning. Time is never measured here: each config says what it costs, through the timer."""

import copy
import os
import pickle
import subprocess
import sys
import threading

import pytest
import tilekern
import tilekern.language as tl
import torch
from tilekern import Config
from tilekern.runtime.driver import driver
from tilekern.runtime.errors import AutotunerError
from tilekern.runtime.racing import ROUNDS, race


@tilekern.jit
def accumulate(x, total, block_used, n, BLOCK: tl.constexpr):
    """Adds 1 to x in place, and its sum to the total."""
    tl.static_assert(BLOCK != 64, "no 64")
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + at, at < n, 0)
    tl.store(x + at, values + 1, at < n)
    tl.atomic_add(total, tl.sum(values))
    tl.store(block_used, BLOCK)


CONFIGS = [Config({"BLOCK": block}) for block in (64, 4, 16, 8)]
COSTS = {4: 3.0, 16: 1.0, 8: 2.0}


class Bench:
    """Launches a tuned `accumulate` on new tensors, and is its timer."""

    def __init__(self, configs=CONFIGS, kernel=accumulate, **options):
        self.timed = []
        self.block = torch.zeros(1, dtype=torch.int32)
        options = {"reset_to_zero": ["total"], "restore_value": ["x"], "do_bench": self.time, **options}
        self.kernel = tilekern.autotune(configs, ["n"], **options)(kernel)

    def time(self, launch, quantiles, **budget):
        launch()
        self.timed.append(self.block.item())
        return [COSTS[self.block.item()]] * len(quantiles)

    def run(self, n=20, dtype=torch.int32, **kwargs):
        x, total = torch.ones(n, dtype=dtype), torch.zeros(1, dtype=dtype)
        self.kernel[lambda meta: (tilekern.cdiv(n, meta["BLOCK"]),)](x, total, self.block, n, **kwargs)
        assert x.tolist() == [2] * n and total.item() == n
        return self.block.item()


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TILEKERN_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(driver, "active", driver.select("cpu"))


def test_the_fastest_config_wins_once_for_each_key_and_type():
    bench = Bench()
    assert bench.run() == 16 and bench.kernel.best_config is CONFIGS[2]
    assert bench.kernel.configs_timings[CONFIGS[0]][0] == float("inf")
    bench.run()
    assert bench.timed == [4, 16, 8]
    bench.run(n=21)
    bench.run(dtype=torch.float32)
    assert len(bench.timed) == 9


def test_without_a_gpu_the_first_config_that_fits_is_taken():
    assert Bench(do_bench=None).run() == 4


def test_when_no_config_fits_the_error_says_why():
    for options in ({}, {"do_bench": None}):
        with pytest.raises(tilekern.CompilationError, match="no 64"):
            Bench([Config({"BLOCK": 64}, warps) for warps in (1, 2)], **options).run()


def test_a_compiler_bug_costs_only_its_config(monkeypatch):
    def refuse_16(compile, **others):
        if 16 in compile["constants"].values():
            raise tilekern.errors.InternalError("a bug")

    monkeypatch.setattr(tilekern.knobs.runtime, "jit_cache_hook", refuse_16)
    with pytest.warns(RuntimeWarning, match="leaves out Config.*16.*a bug"):
        assert Bench(kernel=copy.deepcopy(accumulate)).run() == 8


def test_hooks_surround_each_trial():
    calls = []
    configs = [Config({"BLOCK": b}, pre_hook=lambda named: calls.append(named["BLOCK"])) for b in (4, 16)]

    def before(named, reset_only=False):
        calls.append("reset" if reset_only else "before")
        named["x"].fill_(1), named["total"].zero_()

    Bench(configs, pre_hook=before, post_hook=lambda named, exception: calls.append(exception)).run()
    assert calls == [4, "before", None, 16, "before", None, "reset", 16]


def test_an_interrupted_trial_restores_the_tensors():
    x = torch.ones(4, requires_grad=True)

    def interrupt(launch, proceed):
        proceed()
        raise KeyboardInterrupt

    tilekern.runtime.hooks.interceptors.append(interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            (bench := Bench()).kernel[(1,)](x, torch.zeros(1), bench.block, 4)
    finally:
        tilekern.runtime.hooks.interceptors.remove(interrupt)
    assert x.tolist() == [1] * 4 and x._version == 0
    assert bench.run() == 16


def test_pruning():
    small = lambda configs, named, **kwargs: [c for c in configs if c.kwargs["BLOCK"] * 2 < named["n"]]
    assert Bench(prune_configs_by={"early_config_prune": small}).run() == 8
    bench = Bench(prune_configs_by={"perf_model": lambda BLOCK, **others: BLOCK, "top_k": 0.5})
    assert bench.run() == 8 and bench.timed == [4, 8]
    with pytest.raises(AutotunerError, match="at least one config"):
        Bench(prune_configs_by={"early_config_prune": small}).run(n=2)


def test_a_choice_is_remembered_until_the_kernel_changes():
    Bench(cache_results=True).run()
    again = Bench(cache_results=True)
    assert again.run() == 16 and again.timed == []
    edited = copy.deepcopy(accumulate)
    edited.src = edited.src.replace("values + 1", "1 + values")
    for changed in (Bench(kernel=edited, cache_results=True), Bench(CONFIGS[1:], cache_results=True), Bench()):
        assert changed.run() == 16 and changed.timed


def test_eight_processes_tune_at_once(tmp_path):
    script = tmp_path / "tune.py"
    script.write_text("""
import numpy as np, tilekern, tilekern.language as tl

def timer(launch, quantiles):
    launch()
    print("timed")
    return abs(int(x[0]) - 3)

@tilekern.autotune([tilekern.Config({"K": k}) for k in range(6)], [], do_bench=timer, cache_results=True)
@tilekern.jit
def kernel(x, K: tl.constexpr):
    tl.store(x, K)

kernel[(1,)](x := np.zeros(1, np.int32))
print(x[0])
""")
    start = lambda: subprocess.Popen([sys.executable, script], stdout=-1, text=True, env=environment)
    environment = {**os.environ, "TILEKERN_DEVICE": "cpu"}
    assert [process.communicate()[0].split()[-1] for process in [start() for _ in range(8)]] == ["3"] * 8
    assert start().communicate()[0] == "3\n"


def test_a_warmup_chooses_nothing():
    bench = Bench(cache_results=True)
    outer = tilekern.heuristics({"n": lambda named: 20})(bench.kernel)
    assert outer.warmup(torch.int32, torch.int32, torch.int32, grid=(1,)).name == "accumulate"
    assert bench.timed == [] and bench.run() == 16


def test_threads_tune_a_key_once():
    bench = Bench()
    threads = [threading.Thread(target=bench.run) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert bench.timed == [4, 16, 8]


def test_progress_shows_only_on_a_terminal(capsys, monkeypatch):
    monkeypatch.setattr("tilekern.runtime.tuning.Progress.DELAY_SECONDS", 0)
    Bench().run()
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    Bench().run()
    shown = capsys.readouterr().err
    assert "tuning accumulate: compiling 4 of 4" in shown and shown.endswith("\r\033[K")


def test_a_race_drops_clear_losers_and_looks_again_at_close_ones():
    budgets = {candidate: [] for candidate in range(4)}

    def measure(candidate, milliseconds):
        budgets[candidate].append(milliseconds)
        unlucky = candidate == 2 and milliseconds == ROUNDS[0].milliseconds
        median = [5.0, 1.02, 1.0, 1.15][candidate] * (1.2 if unlucky else 1)
        return [median, median * 0.99, median * 1.01]

    assert race(range(4), measure)[0] == 2
    assert [len(budgets[candidate]) for candidate in range(4)] == [1, 3, 3, 2]


def test_heuristics_see_the_config_and_each_other():
    @tilekern.autotune([Config({"A": 3})], [])
    @tilekern.heuristics({"B": lambda named: named["A"] + named["n"], "C": lambda named: named["B"] * 2})
    @tilekern.jit
    def kernel(out, n, A: tl.constexpr, B: tl.constexpr, C: tl.constexpr):
        tl.store(out, C)

    kernel[(1,)](out := torch.zeros(1), n=4)
    assert out.item() == 14


def test_config():
    config = Config({"SHAPE": [1, 2]}, num_warps=2, num_consumer_groups=1)
    assert {config: 1}[pickle.loads(pickle.dumps(config))] and config != Config({"SHAPE": [1, 2]}, num_warps=2)
    with pytest.warns(UserWarning, match="reg_dec_producer is accepted, and has no effect"):
        Bench([Config({"BLOCK": 4}, reg_dec_producer=40)]).run()


def test_mistakes_are_named():
    with pytest.raises(TypeError, match="no option 'num_warp'; did you mean 'num_warps'"):
        Config({}, num_warp=4)
    with pytest.raises(TypeError, match="did you mean 'BLOCK'"):
        Bench([Config({"BLOCK": 4, "BLOK": 4})]).run()
    with pytest.raises(ValueError, match="Conflicting meta-parameters: BLOCK"):
        Bench().run(BLOCK=4)
    with pytest.raises(ValueError, match="cannot reset or restore 'y'"):
        Bench(restore_value=["y"]).run()
    with pytest.raises(TypeError, match="goes above @jit"):
        tilekern.autotune(CONFIGS, [])(lambda: None)
