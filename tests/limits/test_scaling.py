"""A kernel ten times as long takes at most fifteen times the work and memory to compile.

`pytest -s` shows the ratios.
"""

import os
import subprocess

import pytest

from tests.commands.support import BIN

HEAD = """\
import triton
import triton.language as tl


@triton.jit
def k(p, q, n):
    i = tl.arange(0, 64)
    ij = i[:, None] * 64 + i[None, :]
    x = tl.load(p + i).to(tl.float32)
    acc = tl.zeros((64, 64), tl.float32)
"""
TAIL = "    tl.store(q + ij, acc + x[:, None])\n"

# The lines that are repeated, with {0} for their number, and how often in the shorter kernel.
SHAPES = {
    "straight line": (["x = x * 1.5 + {0}"], 2000),
    "new variables": (["v{0} = x * {0}", "x = v{0} + x"], 2000),
    "loads and stores": (["x += tl.load(p + i + {0} * 64)", "tl.store(q + i + {0} * 64, x)"], 500),
    "in place": (["tl.store(q + i + {0}, tl.load(q + i + {0} * 3) + x)"], 500),
    "reductions": (["x -= tl.sum(x * {0})"], 500),
    "branches": (["if n > {0}:", "    v{0} = x * {0}", "    x += v{0}"], 500),
    "loops": (["for j{0} in range(n):", "    x += tl.load(p + i + j{0} * {0})"], 500),
    "while loops": (["while n > {0}:", "    n -= 1", "    x *= 2"], 500),
    "dots": (["acc += tl.dot(tl.load(p + ij + {0} * 4096), tl.load(p + ij + {0} * 64))"], 50),
    "chained dots": (["acc = tl.dot(acc.to(tl.float16), tl.load(p + ij + {0} * 4096))"], 50),
    "loops of dots": (
        ["for j in range(n):", "    acc += tl.dot(tl.load(p + ij + j * {0} * 64), tl.load(p + ij + j * 4096))"],
        30,
    ),
}


def cost(tmp_path, lines, count, target):
    """The least CPU seconds and peak KiB of a few compiles."""
    path = tmp_path / f"kernel{count}.py"
    path.write_text(
        HEAD + "".join(f"    {line.format(number)}\n" for number in range(1, count + 1) for line in lines) + TAIL
    )
    stage = "llvm" if target.startswith("gfx") else "ptx"
    command = [
        BIN / "tkc",
        path,
        "--sig",
        "*fp16:16,*fp32:16,i32",
        "--target",
        target,
        "--emit",
        stage,
        "-o",
        os.devnull,
    ]
    costs = []
    for _ in range(3):
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        costs.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss))
    return map(min, zip(*costs, strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("target", ["sm_80", "sm_90a", "gfx942"])
@pytest.mark.parametrize("shape", SHAPES)
def test_cost_grows_in_proportion(shape, target, tmp_path):
    lines, count = SHAPES[shape]
    (short_time, short_memory), (time, memory) = (cost(tmp_path, lines, n, target) for n in (count, 10 * count))
    print(
        f"{shape}, {target}: {time / short_time:.1f} x to {time:.2f} s, {memory / short_memory:.1f} x to {memory >> 10} MiB"
    )
    assert time <= 15 * short_time and memory <= 15 * short_memory
