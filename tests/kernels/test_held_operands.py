"""ptxas keeps the operand that a loop holds in registers for its wgmma. See held_operands.h."""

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


def loses_operand(ptx: str, folder: Path) -> bool:
    """Whether the registers of the loop's first dot are given to its second."""
    (folder / "kernel.ptx").write_text(ptx)
    subprocess.run(["ptxas", "--gpu-name=sm_90a", "kernel.ptx", "-o", "kernel.cubin"], cwd=folder, check=True)
    sass = subprocess.check_output(["nvdisasm", "-c", "kernel.cubin"], cwd=folder, text=True)
    operands = re.findall(r"HGMMA\S+ R\d+, (R\d+),", sass)
    assert len(operands) >= 8
    return not set(operands[:4]).isdisjoint(operands[4:8])


@pytest.mark.skipif(not shutil.which("nvdisasm"), reason="needs the CUDA tools: run under ./dev exec")
@pytest.mark.parametrize("between", ["if i % 2 == 0:", "for _ in range(i):"])
def test_a_branch_between_two_dots(between: str, tmp_path: Path) -> None:
    (tmp_path / "kernel.py").write_text(SOURCE.format(between=between))
    signature = "*fp16:16,*fp16:16,*fp16:16,*fp32:16,i32"
    command = [PROGRAMS / "tkc", "kernel.py", "--sig", signature, "--target", "sm_90a", "--no-overlap"]
    ptx = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert not loses_operand(ptx, tmp_path)
    assert loses_operand(re.sub(r".*st\.volatile.*", "", ptx), tmp_path), "this ptxas no longer has the fault"
