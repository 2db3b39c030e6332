"""How the cost of a compile grows when a kernel is ten times as long.

Usage: python -m tests.benchmark.scaling [--instructions] [SHAPE...]
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.commands.support import BIN

MOST_GROWTH = 15
SIGNATURE = ["--sig", "*fp16:16,*fp32:16,i32"]
# The last fits the code to a launch, and so searches for a schedule.
WAYS = {
    "sm_80": [*SIGNATURE, "--target", "sm_80", "--emit", "ptx"],
    "sm_90a": [*SIGNATURE, "--target", "sm_90a", "--emit", "ptx"],
    "gfx942": [*SIGNATURE, "--target", "gfx942", "--emit", "llvm"],
    "as run": ["--as-run", "--target", "sm_90a", "--emit", "ptx"],
}
HEAD = """\
import torch
import triton
import triton.language as tl


@triton.jit
def k(p, q, n):
    i = tl.arange(0, 64)
    ij = i[:, None] * 64 + i[None, :]
    x = tl.load(p + i).to(tl.float32)
    acc = tl.zeros((64, 64), tl.float32)
"""
TAIL = """\
    tl.store(q + tl.program_id(0) * 4096 + ij, acc + x[:, None])


k[(1024,)](torch.empty(1 << 22, dtype=torch.float16, device="cuda"), torch.empty(1 << 22, device="cuda"), 48)
"""

ONE_LOOP = "for j in range(n):  # once"
# The lines that are repeated, with {0} for their number, and how often in the shorter kernel.
SHAPES = {
    "one long loop": ([ONE_LOOP, "    x += tl.load(p + i + j * {0})"], 300),
    "dots in one loop": (
        [ONE_LOOP, "    acc += tl.dot(tl.load(p + ij + j * {0} * 64), tl.load(p + ij + j * {0} * 16))"],
        20,
    ),
    "carried variables": (["v{0} = x + {0}", ONE_LOOP, "    v{0} *= x", "x += v{0}"], 100),
    "conversions": (["acc += tl.trans(acc) * tl.load(q + ij + {0} * 4096)"], 30),
    "atomics": (["tl.atomic_add(q + i + {0}, x)"], 500),
    "library calls": (["x = tl.sin(x) + tl.sigmoid(x * {0})"], 300),
    "straight line": (["x = x * 1.5 + {0}"], 2000),
    "new variables": (["v{0} = x * {0}", "x = v{0} + x"], 2000),
    "loads and stores": (["x += tl.load(p + i + {0} * 64)", "tl.store(q + i + {0} * 64, x)"], 500),
    "in place": (["tl.store(q + i + {0}, tl.load(q + i + {0} * 3) + x)"], 500),
    "reductions": (["x -= tl.sum(x * {0})"], 500),
    "branches": (["if n > {0}:", "    v{0} = x * {0}", "    x += v{0}"], 500),
    "loops": (["for j{0} in range(n):", "    x += tl.load(p + i + j{0} * {0})"], 30),
    "while loops": (["while n > {0}:", "    n -= 1", "    x *= 2"], 500),
    "single trips": (["for j in range(0, n, 64):", "    x += tl.load(p + i + j + {0}, i + j < n)"], 30),
    "pointer loops": (["r = p + i + {0}", "for j in range(n):", "    x += tl.load(r)", "    r += 64"], 30),
    "remainders": (["x += tl.sum(tl.load(p + (tl.program_id(0) * {0} * 16 + ij) % 4096), 1)"], 50),
    "assumptions": (["v{0} = n * {0}", "tl.assume(v{0} >= 0)", "x += tl.load(p + (i + v{0}) // 4, i < v{0})"], 300),
    "dots": (["acc += tl.dot(tl.load(p + ij + {0} * 4096), tl.load(p + ij + {0} * 64))"], 50),
    "chained dots": (["acc = tl.dot(acc.to(tl.float16), tl.load(p + ij + {0} * 4096))"], 50),
    "loops of dots": (
        ["for j in range(n):", "    acc += tl.dot(tl.load(p + ij + j * {0} * 64), tl.load(p + ij + j * 4096))"],
        30,
    ),
    "static range": (["for j in tl.static_range(10):", "    x += tl.load(p + i + (j + {0} * 10) * 64, i < n - j)"], 50),
}


def source(lines: list[str], count: int) -> str:
    """Around ONE_LOOP, each line is repeated where it stands."""
    groups = [[line] for line in lines] if ONE_LOOP in lines else [lines]
    body = "".join(
        f"    {line.format(number)}\n"
        for group in groups
        for number in range(1, 2 if group == [ONE_LOOP] else count + 1)
        for line in group
    )
    return HEAD + body + TAIL


def time_and_memory(command: list[str]) -> dict[str, float]:
    """The least of three compiles."""
    usages = []
    for _ in range(3):
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            raise subprocess.CalledProcessError(status, command)
        usages.append(usage)
    return {
        "s": min(usage.ru_utime + usage.ru_stime for usage in usages),
        "MiB": min(usage.ru_maxrss for usage in usages) / 1024,
    }


def instructions(command: list[str]) -> dict[str, float]:
    """Unlike time, these do not depend on the caches or on what else the machine does."""
    counter = ["valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={os.devnull}"]
    done = subprocess.run([*counter, *command], capture_output=True, text=True, check=True)
    return {"million instructions": int(re.findall(r"I +refs: +([\d,]+)", done.stderr)[-1].replace(",", "")) / 1e6}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.benchmark.scaling", description=__doc__)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=", ".join(SHAPES))
    parser.add_argument("--instructions", action="store_true", help="count instructions, with valgrind")
    options = parser.parse_args()
    if unknown := set(options.shapes) - SHAPES.keys():
        parser.error(f"there is no shape {unknown.pop()!r}")
    if options.instructions and shutil.which("valgrind") is None:
        parser.exit(3, "--instructions needs valgrind\n")
    measure = instructions if options.instructions else time_and_memory

    def cost(shape: str, times: int, way: str) -> dict[str, float]:
        lines, count = SHAPES[shape]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "kernel.py"
            path.write_text(source(lines, times * count))
            try:
                return measure([str(BIN / "tkc"), str(path), *WAYS[way], "-o", os.devnull])
            except subprocess.CalledProcessError:
                sys.exit(f"tkc failed on {times * count} times {lines}")

    growths: dict[str, list[float]] = {}
    for shape in options.shapes or SHAPES:
        for way in WAYS:
            short, long = cost(shape, 1, way), cost(shape, 10, way)
            for unit in long:
                growths.setdefault(unit, []).append(long[unit] / short[unit])
            cells = (f"{growths[unit][-1]:5.1f} x to {long[unit]:7.2f} {unit}" for unit in long)
            print(f"{shape:<18}{way:<8}", *cells, flush=True)
    for unit, ratios in growths.items():
        over = f"{sum(ratio > MOST_GROWTH for ratio in ratios)} of {len(ratios)} over {MOST_GROWTH} x"
        print(f"{unit}: median {statistics.median(ratios):.1f} x, most {max(ratios):.1f} x, {over}")


if __name__ == "__main__":
    main()
