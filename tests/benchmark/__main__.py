"""Compares Tilekern with Triton on the kernels of examples/. Needs Triton 3.6, PyTorch and a build."""

import argparse
import os
import re
import sys
from pathlib import Path


def main() -> int:
    programs = Path(os.environ.get("TILEKERN_BIN", Path(__file__).resolve().parents[2] / "build/bin"))
    parser = argparse.ArgumentParser(prog="python -m tests.benchmark", description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="a regular expression for the workloads' names")
    parser.add_argument("--compile", action="store_true", help="time source to PTX, which needs no GPU")
    parser.add_argument(
        "--amd", metavar="CHIPS", help="compare the code for these AMD chips, with commas; needs no GPU"
    )
    parser.add_argument("--configs", action="store_true", help="print the figures of every autotune config")
    parser.add_argument("--tkc", type=Path, default=programs / "tkc")
    options = parser.parse_args()

    try:
        import torch

        from tests.benchmark.amd_code import CHIPS, compare_amd_code
        from tests.benchmark.compile_time import compare_compile_times
        from tests.benchmark.run_time import compare_run_times
        from tests.benchmark.workloads import WORKLOADS
    except ModuleNotFoundError as error:
        parser.exit(3, f"the benchmark needs Triton 3.6 and PyTorch: {error}\n")

    chosen = [workload for workload in WORKLOADS if re.search(options.filter, workload.name)]
    if not chosen:
        parser.error(f"the filter matches none of {', '.join(workload.name for workload in WORKLOADS)}")
    if not options.tkc.is_file():
        parser.exit(3, f"there is no {options.tkc}; run ./dev build, or give --tkc\n")
    if options.amd is not None:
        if not set(options.amd.split(",")) <= CHIPS.keys():
            parser.error(f"the chips are {', '.join(CHIPS)}")
        compare_amd_code(chosen, options.amd.split(","), options.tkc, options.configs)
        return 0
    if options.compile:
        compare_compile_times(chosen, options.tkc, options.configs)
        return 0
    if not torch.cuda.is_available():
        parser.exit(3, "PyTorch finds no GPU; --compile runs without one\n")
    return 0 if compare_run_times(chosen, options.configs) else 1


if __name__ == "__main__":
    sys.exit(main())
