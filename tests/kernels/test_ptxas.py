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
TARGETS = (
    *OLD_TARGETS,
    "sm_75",
    "sm_80",
    "sm_86",
    "sm_89",
    "sm_90a",
    "sm_100a",
    "sm_103a",
    "sm_110a",
    "sm_120a",
    "sm_121a",
)


def assemble(source: Path, target: str, folder: Path, launch: int = 0, *options: str) -> None:
    ptxas = os.environ.get("TILEKERN_OLD_PTXAS") if target in OLD_TARGETS else shutil.which("ptxas")
    if ptxas is None:
        pytest.skip(f"no ptxas for {target}; ./dev exec provides one")
    ptx = folder / "kernel.ptx"
    commands: list[list[str | Path]] = [
        [PROGRAMS / "tkc", source, "--launch", str(launch), "--target", target, "-o", ptx, *options],
        [ptxas, f"--gpu-name={target}", ptx, "-o", folder / "kernel.cubin"],
    ]
    for command in commands:
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, f"{target}: {done.stderr[:2000]}"
    assert f"\n.target {target}\n" in ptx.read_text()


def example_cases() -> list:
    """Before sm_75 the fp8 product is 30,000 lines of PTX, which take ptxas half a minute."""
    return [
        pytest.param(
            example,
            target,
            id=f"{example.stem}-{target}",
            marks=[pytest.mark.slow] if example.stem == "float8_matmul" and target in OLD_TARGETS else [],
        )
        for example in sorted((ROOT / "examples").glob("*.py"))
        for target in TARGETS
    ]


@pytest.mark.parametrize(("example", "target"), example_cases())
def test_example(example: Path, target: str, tmp_path: Path) -> None:
    assemble(example, target, tmp_path)


def test_ptx_that_only_declares_libdevice_is_valid_but_for_linking(tmp_path: Path) -> None:
    ptx = tmp_path / "kernel.ptx"
    subprocess.run([PROGRAMS / "tkc", ROOT / "examples/cross_entropy.py", "--no-libdevice", "-o", ptx], check=True)
    assert ".extern .func" in ptx.read_text() and "_param_0" not in ptx.read_text().partition(".entry")[0]
    subprocess.run(["ptxas", "--gpu-name=sm_90a", "--compile-only", ptx, "-o", tmp_path / "kernel.o"], check=True)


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


@pytest.mark.parametrize("target", ["sm_100a", "sm_103a", "sm_110a", "sm_120a", "sm_121a"])
@pytest.mark.parametrize("launch", [0, 2, 4], ids=["mxfp8", "mxfp4", "nvfp4"])
def test_each_format_of_block_scales(launch: int, target: str, tmp_path: Path) -> None:
    assemble(ROOT / "runtime-native/selftest/kernels/scaled.py", target, tmp_path, launch)


@pytest.mark.parametrize(("launch", "target"), enumerate(["sm_100a", "sm_103a", "sm_110a"]))
def test_an_mma_warp(launch: int, target: str, tmp_path: Path) -> None:
    assemble(ROOT / "runtime-native/selftest/kernels/mma_warp.py", target, tmp_path, launch)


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


ASSEMBLY = """\
import triton, triton.language as tl
@triton.jit
def kernel(x):
    i = tl.arange(0, 128)
    tl.store(x + i, tl.inline_asm_elementwise("{}", "=r,r,r", [tl.load(x + i), i], tl.int32, True, 1))
"""
FLOAT4 = "{.reg .b8 b; cvt.rn.satfinite.e2m1x2.f32 b, $1, $1; mov.b32 $0, {b, b, b, b};}"


@pytest.mark.parametrize(
    ("target", "assembly"),
    [
        *[(target, FLOAT4) for target in ("sm_100", "sm_103", "sm_110", "sm_120", "sm_121")],
        ("sm_100a", "cvt.rs.bf16x2.f32 $0, $1, $1, $2;"),
        ("sm_100a", "max.f32 $0, $1, $1, $2;"),
        ("sm_90a", "fence.proxy.async::generic.acquire.sync_restrict::shared::cluster.cluster; mov.b32 $0, $1;"),
        ("sm_60", "mov.b32 $0, $1;"),
    ],
)
def test_inline_assembly_has_all_that_the_chip_and_the_assembler_have(target, assembly, tmp_path):
    source = tmp_path / "kernel.py"
    source.write_text(ASSEMBLY.format(assembly))
    command = [PROGRAMS / "tkc", source, "--sig", "*i32", "--target", target, "--emit", "cubin", "-o", tmp_path / "k"]
    ptxas = {"TILEKERN_PTXAS": os.environ["TILEKERN_OLD_PTXAS"]} if target in OLD_TARGETS else {}
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | ptxas)
    assert done.returncode == 0, done.stderr
