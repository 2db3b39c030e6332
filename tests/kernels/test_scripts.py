"""Whole scripts, unchanged: tkrun must find the launches in their host code."""

import ast
from pathlib import Path

import numpy as np
import pytest

from tests.kernels.harness.repro import ROOT
from tests.kernels.harness.runner import Device, Runner

EXAMPLES = sorted((ROOT / "examples").glob("*.py"))
SEEDS = next((path for path in (ROOT.parent / "shared/seeds", ROOT / "shared/seeds") if path.is_dir()), None)

# Each of repeat.py's kernels: its number of autotune configs, and a shape and repeats that reach it. The results span
# several of the largest blocks and fill none.
REPEATS = {
    "repeat_kernel_1d": (4, (701,), (7,)),
    "repeat_kernel_2d": (8, (45, 27), (3, 5)),
    "repeat_kernel_3d": (6, (1, 45, 19), (2, 3, 7)),
    "repeat_kernel_4d": (8, (2, 1, 13, 47), (1, 2, 10, 3)),
    "repeat_kernel_nd_flat": (5, (2, 3, 1, 5, 7), (2, 1, 3, 2, 3)),
}


def seed(name: str) -> Path:
    if SEEDS is None:
        pytest.skip(f"{name} is not in ../shared/seeds")
    return SEEDS / name


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_example_passes_its_own_check(example: Path, device: Device, runner: Runner) -> None:
    assert runner.run(device, example)["verdict"]["outcome"] == "matches"


def test_repeat_table_lists_every_config() -> None:
    functions = [node for node in ast.parse(seed("repeat.py").read_text()).body if isinstance(node, ast.FunctionDef)]
    counts = {node.name: ast.unparse(node).count("triton.Config(") for node in functions if node.decorator_list}
    assert counts == {kernel: count for kernel, (count, _, _) in REPEATS.items()}


@pytest.mark.parametrize(
    ("kernel", "config"), [(kernel, config) for kernel, (count, _, _) in REPEATS.items() for config in range(count)]
)
def test_repeat(kernel: str, config: int, device: Device, runner: Runner, tmp_path: Path) -> None:
    _, shape, repeats = REPEATS[kernel]
    choice = ["--call", f"repeat(torch.randn{shape}, {repeats})", "--kernel", kernel, "--config", str(config)]
    runner.run(device, seed("repeat.py"), *choice, "--save", tmp_path)
    source = np.load(tmp_path / "inp_ptr.npy")
    assert source.shape == shape and np.unique(source).size > source.size // 2
    np.testing.assert_array_equal(np.load(tmp_path / "out_ptr.npy"), np.tile(source, repeats))


def test_dot_under_if(device: Device, runner: Runner, tmp_path: Path) -> None:
    runner.run(device, seed("dot_under_if.py"), "--save", tmp_path)
    features, weights, out = (np.load(tmp_path / f"{name}_ptr.npy") for name in ("input", "kernel", "output"))
    features = features.astype(np.float64)
    assert features.any() and weights.any()
    np.testing.assert_allclose(out, features @ weights[1] + features @ weights[2], rtol=1e-3, atol=1e-4)
