"""Autotuning for many processes on one GPU: they compile at once, and take turns to time their configs."""

import contextlib
import faulthandler
import fcntl
import time
from concurrent.futures import ThreadPoolExecutor

import torch
import triton
import triton.testing
from tilekern.bench.timing import flush_buffer
from triton.runtime.autotuner import Autotuner

HANG_SECONDS = 20
COMPILE_THREADS = 4
FEWEST_RUNS, MOST_RUNS, BUDGET_SECONDS = 3, 9, 0.004
# These keep the GPU busy while the host queues the runs, so that no time includes a wait for the host.
HEAD_START_FLUSHES = 6


def settle():
    """Waits for the GPU. If a kernel hangs, the process ends with a traceback under "Timeout"."""
    faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
    try:
        torch.cuda.synchronize()
    finally:
        faulthandler.cancel_dump_traceback_later()


class SharedTuning:
    """Both sides get the same timer. Triton's own takes 125 ms for each config, and the corpus has thousands."""

    def __init__(self, watch, lock_path):
        self._watch = watch
        self._lock = open(lock_path, "a")
        self.waited = 0.0
        # For the launch under way: the text of the one config to take, and the most to try otherwise.
        self.choice, self.most_configs = None, None
        triton.testing.do_bench = self.do_bench
        prune = Autotuner.prune_configs
        Autotuner.prune_configs = lambda tuner, kwargs: self._narrowed(tuner, prune(tuner, kwargs), kwargs)

    def _narrowed(self, tuner, configs, kwargs):
        configs = [config for config in configs if str(config) == self.choice][:1] or configs[: self.most_configs]
        # Tilekern's autotuner does this itself.
        if len(configs) > 1 and not hasattr(triton, "tilekern_version") and hasattr(triton, "AsyncCompileMode"):
            self._compile_in_threads(tuner, configs, kwargs)
        return configs

    @staticmethod
    def _compile_in_threads(tuner, configs, kwargs):
        """It only fills the caches. The autotuner meets any error again."""
        with contextlib.suppress(Exception), ThreadPoolExecutor(COMPILE_THREADS) as pool:
            with triton.AsyncCompileMode(pool, ignore_errors=True):
                for config in configs:
                    # Such a hook may give a descriptor its block, and so change what is compiled.
                    if config.pre_hook is None:
                        with contextlib.suppress(Exception):
                            tuner.fn.run(*tuner.nargs.values(), **kwargs | config.all_kwargs() | {"warmup": True})

    @contextlib.contextmanager
    def _turn(self):
        asked = time.perf_counter()
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        self.waited += time.perf_counter() - asked
        try:
            yield
        finally:
            fcntl.flock(self._lock, fcntl.LOCK_UN)

    def _milliseconds(self, fn, buffer, runs):
        pairs = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(runs)]
        for _ in range(HEAD_START_FLUSHES):
            buffer.zero_()
        for start, end in pairs:
            buffer.zero_()
            start.record()
            fn()
            end.record()
        settle()
        return sorted(start.elapsed_time(end) for start, end in pairs)

    def do_bench(self, fn, warmup=None, rep=None, grad_to_none=None, quantiles=None, return_mode="mean"):
        with self._watch.paused():
            fn()
            buffer = flush_buffer()
            settle()
            with self._turn():
                times = self._milliseconds(fn, buffer, FEWEST_RUNS)
                more = min(MOST_RUNS, int(BUDGET_SECONDS * 1e3 / max(times[0], 1e-3))) - FEWEST_RUNS
                times = sorted(times + (self._milliseconds(fn, buffer, more) if more > 0 else []))
        # Other workers' kernels interrupt some runs, so the shortest stands for all.
        if quantiles is None:
            return times if return_mode == "all" else times[0]
        return [times[0]] * len(quantiles) if len(quantiles) > 1 else times[0]
