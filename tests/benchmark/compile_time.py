"""How long each compiler takes from a kernel's source to PTX. It needs no GPU."""

import os
import statistics
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import triton
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler import make_backend

from tests.benchmark.workloads import Launch, Workload, run_tkc

TARGET = GPUTarget("cuda", 90, 32)
REPEATS = 5


class AbsentGpu:
    """As much of a Triton driver as compiling needs."""

    def __init__(self, target: Any) -> None:
        self.target = target

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, device: int) -> int:
        return 0

    def get_current_target(self) -> Any:
        return self.target


def run_triton_stages(source: Any, settings: dict[str, Any], target: Any, last: str) -> float:
    """The milliseconds of triton.compile through the stage `last`, without its cache and its files."""
    backend = make_backend(target)
    options = backend.parse_options(settings)
    stages: dict[str, Any] = {}
    backend.add_stages(stages, options, source.language)
    metadata = {"target": target, **options.__dict__}

    start = time.perf_counter()
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    hooks = backend.get_codegen_implementation(options)
    module = source.make_ir(target, options, hooks, backend.get_module_map(), context)
    for stage in list(stages.values())[: list(stages).index(last) + 1]:
        module = stage(module, metadata)
    elapsed = time.perf_counter() - start
    assert source.name in module
    return elapsed * 1000


def _compare(workload: Workload, launch: Launch, config: int, tkc: Path) -> None:
    settings = launch.configs[config]
    # The first compile specialises the arguments, and warms Triton up.
    source = launch.function.warmup(grid=launch.grid, **launch.arguments, **settings).src
    theirs = statistics.median(run_triton_stages(source, settings, TARGET, "ptx") for _ in range(REPEATS))
    measured = run_tkc(tkc, workload, config, "--target", "sm_90a", "--time")["time"]
    ours, cold = measured["warm_ms"]["kernel"], measured["cold_ms"]["kernel"]
    times = f"{theirs / ours:7.0f}{theirs:11.1f}{ours:13.2f}{cold:11.2f}{measured['peak_bytes'] / 1e6:9.1f}"
    print(f"{workload.name:20}{launch.label(config):18}{times}", flush=True)


def compare_compile_times(workloads: Sequence[Workload], tkc: Path, every_config: bool) -> None:
    triton.runtime.driver.set_active(AbsentGpu(TARGET))
    print(f"Source to PTX for sm_90a, against Triton {triton.__version__}: medians within a warm process, no caches.")
    print("The last two columns are Tilekern's first compile in a process, and the peak memory of tkc.")
    if os.getloadavg()[0] > len(os.sched_getaffinity(0)):
        print("The machine is busy. That slows a long compile more than a short one, and so inflates the ratios.")
    print(f"{'':38}{'ratio':>7}{'Triton ms':>11}{'Tilekern ms':>13}{'first ms':>11}{'MB':>9}")
    for workload in workloads:
        launch = Launch(workload, "meta")
        for config in range(len(launch.configs) if every_config else 1):
            _compare(workload, launch, config, tkc)
