"""Kernels that need no ordering pay nothing for it, and what the compiler relies on is checked."""

import subprocess
from pathlib import Path

import pytest

from tests.commands.support import BIN
from tests.kernels.test_code_quality import compile_script, forms, kernel_ptx

ROWS = "tl.arange(0, 64)[:, None]"
COLUMNS = "tl.arange(0, 64)[None, :]"
FREE = {
    "blocks": ("for k in range(0, n, 4096):", "    tl.store(y + k + i, 1.0)"),
    "blocks in place": ("for k in range(0, n, 4096):", "    tl.store(x + k + i, tl.load(x + k + i) + 1)"),
    "grid stride": (
        "for k in range(tl.program_id(0) * 4096, n, tl.num_programs(0) * 4096):",
        "    tl.store(y + k + i, 1.0, mask=k + i < n)",
    ),
    "carried pointers": ("p = y + i", "for k in range(n):", "    tl.store(p, 1.0)", "    p += 4096"),
    "one place": ("for k in range(n):", "    tl.store(x + i, tl.load(x + i) + 1)"),
    "halves": (f"p = y + {ROWS} * 128 + {COLUMNS}", "tl.store(p, 1.0)", "tl.store(p + 64, 2.0)"),
    "interleaved": ("tl.store(y + 2 * i, 1.0)", "tl.store(y + 2 * i + 1, 2.0)"),
    "scalars": ("for k in range(n):", "    tl.store(y + k % 3, k)"),
    "sums": ("for k in range(n):", "    tl.atomic_add(y + (k + i) % 7, 1.0)"),
}
# These overlap themselves only where the stride `n` is short.
STRIDED = {
    "rows": ("for k in range(n):", "    tl.store(y + k * n + i, 1.0)"),
    "carried rows": ("for k in range(n):", "    tl.store(y + i, 1.0)", "    y += n"),
    "a tile in place": (f"p = x + {ROWS} * n + {COLUMNS}", "tl.store(p, tl.load(p) + 1)"),
}
# Each is one of the first, changed so that another thread comes to the same address.
ORDERED = {
    "overlapping blocks": ("for k in range(0, n, 16):", "    tl.store(y + k + i, k + 1.0)"),
    "a shift in place": ("tl.store(x + i, tl.load(x + 1 + i) + 1)",),
    "overlapping halves": (f"p = y + {ROWS} * 128 + {COLUMNS}", "tl.store(p, 1.0)", "tl.store(p + 32, 2.0)"),
}


@pytest.mark.parametrize("name", FREE)
def test_there_is_no_barrier(tmp_path: Path, name: str) -> None:
    assert "bar.sync" not in kernel_ptx(tmp_path, "*fp32:16,*fp32:16,i32:16", *FREE[name])


@pytest.mark.parametrize("name", ORDERED)
def test_there_is_a_barrier(tmp_path: Path, name: str) -> None:
    assert "bar.sync" in kernel_ptx(tmp_path, "*fp32:16,*fp32:16,i32:16", *ORDERED[name])


@pytest.mark.parametrize("name", STRIDED)
@pytest.mark.parametrize(("stride", "has_barrier"), [(4096, False), (48, True)])
def test_the_launch_shows_whether_rows_overlap(tmp_path: Path, name: str, stride: int, has_barrier: bool) -> None:
    assert "bar.sync" in kernel_ptx(tmp_path, "*fp32:16,*fp32:16,i32:16", *STRIDED[name])
    call = f"import torch; k[(1,)](torch.zeros(4), torch.zeros(4), {stride})"
    ptx = compile_script(tmp_path / "k.py", "--call", call, "--exact-launch")["compiled"]["output"]["ptx"]
    assert ("bar.sync" in ptx) == has_barrier


GROUPED = """\
import torch
import triton
import triton.language as tl

@triton.jit
def wrapped(x, out, m, n):
    i = tl.arange(0, 512)
    tl.store(out + i, tl.load(x + 1024 + ((tl.program_id(0) + 8) // {divisor} * 512 + i) % n))

def run(m):
    wrapped[(1,)](torch.arange(2048.0), torch.zeros(512), m, 256)
"""


def run_grouped(folder: Path, divisor: str, m: int) -> subprocess.CompletedProcess[str]:
    (folder / "k.py").write_text(GROUPED.format(divisor=divisor))
    command = [str(BIN / "tkrun"), "k.py", "--call", f"run({m})", "--device", "sim:sm_80", "--against", "cpu"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("divisor", ["m", "(m // 2)", "tl.minimum(m, 8)", "tl.where(m < 0, m, 8)"])
def test_divisors_may_be_negative(tmp_path: Path, divisor: str) -> None:
    done = run_grouped(tmp_path, divisor, -8)
    assert done.returncode == 0, done.stdout + done.stderr


def test_grouped_offsets_stay_vectors(tmp_path: Path) -> None:
    block = "block = tl.program_id(0) // tl.minimum(tl.cdiv(n, 64) - tl.program_id(1), 8)"
    ptx = kernel_ptx(
        tmp_path, "*fp32:16,*fp32:16,i32:16", block, "tl.store(y + i, tl.load(x + (block * 4096 + i) % n))"
    )
    # Where no launcher tests the offsets' sign, negative ones take a narrow path.
    assert forms(ptx, "ld.global") == {"ld.global.v4.b32", "ld.global.b32"} and "__assertfail" not in ptx
    call = "import torch; k[(64, 2)](torch.zeros(4), torch.zeros(4), 4096)"
    ptx = compile_script(tmp_path / "k.py", "--call", call, "--exact-launch")["compiled"]["output"]["ptx"]
    assert forms(ptx, "ld.global") == {"ld.global.v4.b32"} and "__assertfail" not in ptx


@pytest.mark.parametrize(("last", "status"), [(3, 0), (4, 1)])
def test_a_half_is_added_through_a_word_that_overhangs_its_buffer(tmp_path: Path, last: int, status: int) -> None:
    (tmp_path / "k.py").write_text(
        "import torch, triton, triton.language as tl\n@triton.jit\ndef k(x):\n"
        f"    tl.atomic_add(x + tl.arange(0, {last}), 1.0)\nk[(1,)](torch.ones(3).half())\n"
    )
    command = [str(BIN / "tkrun"), "k.py", "--device", "sim:sm_60", *(["--against", "cpu"] if status == 0 else [])]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == status


@pytest.mark.parametrize("body", ["y + k * n + i", "y + (k * 1431655760 + i)"])
def test_a_row_may_wrap_onto_an_earlier_one(tmp_path: Path, body: str) -> None:
    """Three times either stride is just short of 2^32."""
    kernel_ptx(tmp_path, "*fp32:16,*fp32:16,i32:16", "for k in range(0, 6, 3):", f"    tl.store({body}, k + 1.0)")
    call = "import torch; k[(1,)](torch.zeros(4), torch.zeros(4), 1431655760)"
    assert (
        "bar.sync" in compile_script(tmp_path / "k.py", "--call", call, "--exact-launch")["compiled"]["output"]["ptx"]
    )


def test_a_store_waits_for_hundreds_of_loops_that_read(tmp_path: Path) -> None:
    loops = [line for k in range(300) for line in ("for _ in range(n):", f"    total += tl.load(x + {k} + (i & 1))")]
    ptx = kernel_ptx(tmp_path, "*fp32:16,*fp32:16,i32", "total = i * 0.0", *loops, "tl.store(x + i, total)")
    assert ptx.count("bar.sync") == 1 and ptx.rindex("ld.global") < ptx.index("bar.sync") < ptx.index("st.global")
