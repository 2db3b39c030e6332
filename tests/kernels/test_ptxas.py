"""NVIDIA's assembler accepts every example for every target."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.kernels.harness.repro import ROOT
from tests.kernels.harness.runner import PROGRAMS

OLD_TARGETS = ("sm_60", "sm_61", "sm_70")  # ptxas 13 starts at sm_75.
TARGETS = (*OLD_TARGETS, "sm_75", "sm_80", "sm_86", "sm_89", "sm_90a", "sm_100a", "sm_120")


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem)
def test_ptxas_accepts(example: Path, target: str, tmp_path: Path) -> None:
    ptxas = os.environ.get("TILEKERN_OLD_PTXAS") if target in OLD_TARGETS else shutil.which("ptxas")
    if ptxas is None:
        pytest.skip(f"no ptxas for {target}; ./dev exec provides one")
    ptx = tmp_path / "kernel.ptx"
    commands: list[list[str | Path]] = [
        [PROGRAMS / "tkc", example, "--target", target, "-o", ptx],
        [ptxas, f"--gpu-name={target}", ptx, "-o", tmp_path / "kernel.cubin"],
    ]
    for command in commands:
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert f".target {target}\n" in ptx.read_text()
