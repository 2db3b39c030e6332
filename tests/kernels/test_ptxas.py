"""NVIDIA's assembler accepts what tkc writes."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.kernels.families.channels import launch_product
from tests.kernels.harness.case import DEFINITIONS, Case, Definition
from tests.kernels.harness.repro import ROOT, make_repro
from tests.kernels.harness.runner import PROGRAMS

OLD_TARGETS = ("sm_60", "sm_61", "sm_70")  # ptxas 13 starts at sm_75.
TARGETS = (*OLD_TARGETS, "sm_75", "sm_80", "sm_86", "sm_89", "sm_90a", "sm_100a", "sm_120")


def assemble(source: Path, target: str, folder: Path, launch: int = 0) -> None:
    ptxas = os.environ.get("TILEKERN_OLD_PTXAS") if target in OLD_TARGETS else shutil.which("ptxas")
    if ptxas is None:
        pytest.skip(f"no ptxas for {target}; ./dev exec provides one")
    ptx = folder / "kernel.ptx"
    commands: list[list[str | Path]] = [
        [PROGRAMS / "tkc", source, "--launch", str(launch), "--target", target, "-o", ptx],
        [ptxas, f"--gpu-name={target}", ptx, "-o", folder / "kernel.cubin"],
    ]
    for command in commands:
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, f"{target}: {done.stderr[:2000]}"
    assert f".target {target}\n" in ptx.read_text()


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem)
def test_example(example: Path, target: str, tmp_path: Path) -> None:
    assemble(example, target, tmp_path)


def assemble_case(definition: Definition, target: str, folder: Path) -> None:
    case = definition.build(max(count for count in definition.warp_counts if count <= 8))
    repro = folder / "case.tk.json"
    repro.write_text(json.dumps(make_repro([case])))
    for launch in range(len(case.launches)):
        assemble(repro, target, folder, launch)


@pytest.mark.slow
def test_case(definition: Definition, tmp_path: Path) -> None:
    """The simulator runs thread IR, so it cannot see a misspelt instruction or one that the target lacks."""
    assemble_case(definition, TARGETS[definition.seed % len(TARGETS)], tmp_path)


@pytest.mark.parametrize("channel", [d for d in DEFINITIONS if d.name.startswith("channels.")], ids=lambda d: d.name)
def test_a_case_of_producer_warps(channel: Definition, tmp_path: Path) -> None:
    assemble_case(channel, "sm_90a", tmp_path)


@pytest.mark.parametrize("warps", [4, 8])
@pytest.mark.parametrize("block", [(128, 16, 16), (64, 256, 32), (128, 128, 32), (128, 256, 32)], ids=str)
def test_each_wgmma_fits_the_registers_that_a_thread_starts_with(
    block: tuple[int, int, int], warps: int, tmp_path: Path
) -> None:
    case = Case("product", warps, np.random.default_rng(0))
    launch_product(case, (16, 16, 16), block, 2)
    repro = tmp_path / "case.tk.json"
    repro.write_text(json.dumps(make_repro([case])))
    assemble(repro, "sm_90a", tmp_path)
