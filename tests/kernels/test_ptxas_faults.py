"""The faults of ptxas that ptxas_faults.h describes stay out of its code."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.kernels.harness.runner import PROGRAMS

SOURCE = """
import triton
import triton.language as tl

@triton.jit
def kernel(q, k, v, out, n):
    tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)
    held = tl.load(q + tile)
    total = tl.zeros((64, 64), tl.float32)
    for i in range(n):
        scores = tl.dot(held, tl.load(k + i * 4096 + tile))
        values = tl.load(v + i * 4096 + tile)
        {between}
            total = tl.dot(scores.to(tl.float16), values, total)
    tl.store(out + tile, total)
"""


EMPTY_LOOP = """
import triton
import triton.language as tl

@triton.jit
def kernel(q, k, v, out, n):
    tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)
    total = tl.broadcast_to(tl.load(v + tl.arange(0, 64))[:, None].to(tl.float32), (64, 64))
    for i in range(n, tl.minimum(n, n)):
        total = tl.dot(tl.load(q + i * 4096 + tile), tl.load(k + i * 4096 + tile), total)
    tl.store(out + tile, total)
"""

pytestmark = pytest.mark.skipif(not shutil.which("nvdisasm"), reason="needs the CUDA tools: run under ./dev exec")


def compile_to_ptx(source: str, folder: Path) -> str:
    (folder / "kernel.py").write_text(source)
    signature = "*fp16:16,*fp16:16,*fp16:16,*fp32:16,i32"
    command = [PROGRAMS / "tkc", "kernel.py", "--sig", signature, "--target", "sm_90a", "--no-overlap"]
    return subprocess.check_output(command, cwd=folder, text=True)


def assemble(ptx: str, folder: Path) -> str:
    (folder / "kernel.ptx").write_text(ptx)
    subprocess.run(["ptxas", "--gpu-name=sm_90a", "kernel.ptx", "-o", "kernel.cubin"], cwd=folder, check=True)
    return subprocess.check_output(["nvdisasm", "-c", "kernel.cubin"], cwd=folder, text=True)


def test_a_loop_that_never_runs_keeps_its_wgmma(tmp_path: Path) -> None:
    ptx = compile_to_ptx(EMPTY_LOOP, tmp_path)
    assert "HGMMA" in assemble(ptx, tmp_path)
    assert "HGMMA" not in assemble(ptx.replace("%dynamic_smem_size", "1"), tmp_path), "ptxas cannot tell of this loop"


def loses_operand(ptx: str, folder: Path) -> bool:
    """Whether the registers of the loop's first dot are given to its second."""
    operands = re.findall(r"HGMMA\S+ R\d+, (R\d+),", assemble(ptx, folder))
    assert len(operands) >= 8
    return not set(operands[:4]).isdisjoint(operands[4:8])


@pytest.mark.parametrize("between", ["if i % 2 == 0:", "for _ in range(i):"])
def test_a_branch_between_two_dots(between: str, tmp_path: Path) -> None:
    ptx = compile_to_ptx(SOURCE.format(between=between), tmp_path)
    assert not loses_operand(ptx, tmp_path)
    assert loses_operand(re.sub(r".*st\.volatile.*", "", ptx), tmp_path), "this ptxas no longer has the fault"
