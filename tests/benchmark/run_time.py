"""How fast each compiler's kernels run, each in its best config."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import torch
import triton
import triton.testing

from tests.benchmark.workloads import Launch, Workload

ROUNDS = 3
# With no rest between them, so that large dots reach the power limit as they do in training.
ROUND_MS = 200
FINALISTS = 2
CLOSE_BEHIND = 1.06


@dataclass(frozen=True)
class Candidate:
    label: str
    run: Callable[[], object]


def _median_ms(candidate: Candidate, total_ms: int) -> float:
    """do_bench times each run with device events, after overwriting the L2 cache."""
    return float(triton.testing.do_bench(candidate.run, warmup=total_ms // 4, rep=total_ms, return_mode="median"))


class Comparison:
    def __init__(self, workload: Workload, verbose: bool) -> None:
        self.workload, self.verbose = workload, verbose
        self.theirs = Launch(workload, "cuda")
        self.ours = Launch(workload, "cuda", "tilekern", self.theirs.inputs)
        self.expected = workload.reference(*self.theirs.inputs).float()
        self.sound = True

    def _best(self, side: str, launch: Launch) -> list[Candidate]:
        """Checks every config, and returns the fastest few of those that are right."""
        timed = []
        for config, settings in enumerate(launch.configs):
            title = f"  {self.workload.name} {side:8} {launch.label(config):18}"
            run = partial(launch.function[launch.grid], **launch.arguments, **settings)
            launch.output.fill_(float("nan"))
            try:
                kernel = run()
            except triton.OutOfResources as error:
                print(f"{title} skipped: {error}")
                continue
            rtol, atol = self.workload.tolerance
            if wrong := int((~torch.isclose(launch.output.float(), self.expected, rtol=rtol, atol=atol)).sum()):
                print(f"{title} FAILED: {wrong} of {self.expected.numel()} values differ from PyTorch's")
                self.sound = False
                continue
            candidate = Candidate(launch.label(config), run)
            timed.append((ms := _median_ms(candidate, 12), candidate))
            if self.verbose:
                print(f"{title} {ms:8.4f} ms {self._rate(ms):>13}  {kernel.n_regs} registers, {kernel.n_spills} spills")
        timed.sort(key=lambda entry: entry[0])
        return [candidate for ms, candidate in timed[:FINALISTS] if ms <= CLOSE_BEHIND * timed[0][0]]

    def _rate(self, ms: float) -> str:
        return f"{self.workload.work / ms * 1000:.0f} {self.workload.unit}"

    def report(self) -> bool:
        theirs, ours = self._best("Triton", self.theirs), self._best("Tilekern", self.ours)
        if not theirs or not ours:
            return False
        groups = [theirs, ours]
        if self.workload.vendor:
            groups.append([Candidate("", partial(self.workload.vendor, *self.theirs.inputs))])
        # Taking turns shares out any drift of the clock and the temperature.
        rounds = [{each: _median_ms(each, ROUND_MS) for group in groups for each in group} for _ in range(ROUNDS)]
        medians = {each: statistics.median(one[each] for one in rounds) for each in rounds[0]}
        sides = [min(group, key=medians.__getitem__) for group in groups]
        times = [medians[side] for side in sides]
        ratios = "".join(f"{ms / times[1]:8.3f}" for ms in times[::2])
        rates = "".join(f"{self._rate(ms):>14}  {side.label:18}" for side, ms in zip(sides, times))
        print(f"{self.workload.name:20}{ratios:16}{rates}".rstrip(), flush=True)
        return self.sound


def compare_run_times(workloads: Sequence[Workload], verbose: bool) -> bool:
    """Returns whether every config of both sides gave the right result."""
    print(f"{torch.cuda.get_device_name()}, Triton {triton.__version__}, PyTorch {torch.__version__}")
    print("The ratios are Triton's time and the vendor's library's, over Tilekern's.")
    print(f"{'':20}{'Triton':>8}{'vendor':>8}{'Triton':>14}{'Tilekern':>34}{'vendor':>34}")
    return all([Comparison(workload, verbose).report() for workload in workloads])
