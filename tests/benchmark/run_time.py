"""How fast each compiler's kernels run, each in its best config."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
import triton
import triton.testing

from tests.benchmark.cuda_launch import LOCAL_SIZE_BYTES, NUM_REGS, CudaLaunch
from tests.benchmark.workloads import Launch, Workload, run_tkc

ROUNDS = 5


@dataclass(frozen=True)
class Candidate:
    label: str
    run: Callable[[], object]
    registers: int
    spilled_bytes: int


def _median_ms(candidate: Candidate, total_ms: int) -> float:
    """do_bench times each run with device events, after overwriting the L2 cache."""
    return float(triton.testing.do_bench(candidate.run, warmup=total_ms // 4, rep=total_ms, return_mode="median"))


def _triton_candidate(launch: Launch, config: int) -> Candidate:
    run = partial(launch.function[launch.grid], **launch.arguments, **launch.configs[config])
    kernel = run()
    return Candidate(launch.label(config), run, kernel.n_regs, kernel.n_spills * 4)


def _tilekern_candidate(tkc: Path, workload: Workload, launch: Launch, config: int) -> Candidate:
    major, minor = torch.cuda.get_device_capability()
    target = f"sm_{major}{minor}{'a' if major in (9, 10) else ''}"
    run = CudaLaunch(run_tkc(tkc, workload, config, "--target", target)["compiled"], launch.arguments)
    return Candidate(launch.label(config), run, run.attribute(NUM_REGS), run.attribute(LOCAL_SIZE_BYTES))


class Comparison:
    def __init__(self, workload: Workload, verbose: bool) -> None:
        self.workload, self.verbose = workload, verbose
        self.launch = Launch(workload, "cuda")
        self.expected = workload.reference(*self.launch.inputs).float()
        self.sound = True

    def _check(self, candidate: Candidate) -> None:
        self.launch.output.fill_(float("nan"))
        candidate.run()
        rtol, atol = self.workload.tolerance
        wrong = ~torch.isclose(self.launch.output.float(), self.expected, rtol=rtol, atol=atol)
        if wrong.any():
            raise RuntimeError(f"{int(wrong.sum())} of {wrong.numel()} values differ from PyTorch's")

    def best(self, side: str, make: Callable[[int], Candidate]) -> Candidate | None:
        """Checks every config, and returns the fastest of those that are right."""
        timed = []
        for config in range(len(self.launch.configs)):
            title = f"  {self.workload.name} {side:8} {self.launch.label(config):18}"
            try:
                candidate = make(config)
                self._check(candidate)
            except triton.OutOfResources as error:
                print(f"{title} skipped: {error}")
                continue
            except RuntimeError as error:
                print(f"{title} FAILED: {error}")
                self.sound = False
                continue
            timed.append((ms := _median_ms(candidate, 30), candidate))
            if self.verbose:
                resources = f"{candidate.registers} registers, {candidate.spilled_bytes} bytes spilled"
                print(f"{title} {ms:8.4f} ms {self.rate(ms):>13}  {resources}")
        return min(timed, key=lambda entry: entry[0])[1] if timed else None

    def rate(self, ms: float) -> str:
        return f"{self.workload.work / ms * 1000:.0f} {self.workload.unit}"


def _compare(workload: Workload, tkc: Path, verbose: bool) -> bool:
    comparison = Comparison(workload, verbose)
    theirs = comparison.best("Triton", partial(_triton_candidate, comparison.launch))
    ours = comparison.best("Tilekern", partial(_tilekern_candidate, tkc, workload, comparison.launch))
    if theirs is None or ours is None:
        return False
    # Taking turns shares out any drift of the clock and the temperature.
    rounds = [(_median_ms(theirs, 60), _median_ms(ours, 60)) for _ in range(ROUNDS)]
    their_ms, our_ms = (statistics.median(times) for times in zip(*rounds))
    sides = (
        f"{ms:8.4f} ms {comparison.rate(ms):>12}  {best.label:18}" for best, ms in ((theirs, their_ms), (ours, our_ms))
    )
    print(f"{workload.name:17}{their_ms / our_ms:6.3f} {' '.join(sides)}", flush=True)
    return comparison.sound


def compare_run_times(workloads: Sequence[Workload], tkc: Path, verbose: bool) -> bool:
    """Returns whether every config of both sides gave the right result."""
    print(f"{torch.cuda.get_device_name()}, Triton {triton.__version__}, PyTorch {torch.__version__}")
    print("The ratio is Triton's time over Tilekern's.")
    print(f"{'':17}{'ratio':>6}   {'Triton':44} Tilekern")
    return all([_compare(workload, tkc, verbose) for workload in workloads])
