"""Programs that were written for Triton and a GPU, unchanged."""

import subprocess
from pathlib import Path

import pytest

from tests.commands.support import ROOT
from tests.host.scripts import shared
from tests.python.running import tilekern

INPUTS = Path(__file__).parent / "inputs"


def test_the_cpu_stands_in_for_cuda(tmp_path):
    assert tilekern(tmp_path, "--device", "cpu", INPUTS / "for_cuda.py").stdout == "ok\n"


def test_modules_are_exported_on_the_stand_in(tmp_path):
    assert tilekern(tmp_path, "--device", "cpu", INPUTS / "exports.py").stdout == "ok\n"


def test_a_child_gets_the_stand_in_before_it_imports_triton(tmp_path):
    child = "import torch; print(torch.ones(1, device='cuda').device, torch.cuda.get_device_capability())"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    assert tilekern(tmp_path, "--device", "sim:sm_80", "-c", parent).stdout == "cuda:0 (8, 0)\n"


@pytest.mark.parametrize("device", ["cpu", pytest.param("sim:sm_90a", marks=pytest.mark.slow)])
def test_every_case_prints_ok(tmp_path, device):
    cases = [str(path) for path in sorted(ROOT.glob("tests/cases/*.py"))]
    run_all = f"import runpy\nfor case in {cases}: runpy.run_path(case)"
    assert tilekern(tmp_path, "--device", device, "-c", run_all).stdout.splitlines().count("ok") == len(cases)


def test_torch_compile_matches_eager_and_its_output_runs_in_tkrun(tmp_path):
    arguments = ("--device", "cpu", "--no-stand-in", INPUTS / "transformer_block.py", "cpu")
    assert tilekern(tmp_path, *arguments, TORCHINDUCTOR_CACHE_DIR=str(tmp_path)).stdout.startswith("ok")
    written = [path for path in tmp_path.rglob("*.py") if "@triton.jit" in path.read_text()]
    modules = [path for path in written if "async_compile.triton(" in path.read_text()]
    assert len(modules) == 2 and len(written) > 10
    for path in written:
        command = ["tkrun", path, "--device", "cpu"] if path in modules else ["tkc", path]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == 0 and "not followed" not in result.stderr, result.stderr


def test_the_seeds(tmp_path):
    assert tilekern(tmp_path, "--device", "cpu", INPUTS / "seed_driver.py", shared("seeds")).stdout == "ok\n"
