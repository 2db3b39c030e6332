"""A kernel with a flattened loop nest, in a hundred lines of work that has nothing to do with it."""

import random

NEST = """\
    i = tl.arange(0, W)
    for g in tl.range(0, groups, flatten=True):
        total = tl.zeros((W,), tl.int32)
        for s in range(first, last):
            total += tl.load(x_ptr + (g * SLABS + s) * W + i)
        tl.store(out_ptr + g * W + i, total)
"""

HEAD = """\
import torch
import triton
import triton.language as tl

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@triton.jit
def soften(v, limit):
    return tl.minimum(tl.maximum(v, -limit), limit)


@triton.jit
def kernel(x_ptr, out_ptr, side_ptr, log_ptr, groups, first, last, scale,
           SLABS: tl.constexpr, W: tl.constexpr):
    lane = tl.arange(0, W)
    v0 = tl.load(side_ptr + lane)
"""

HOST = """

torch.manual_seed(0)
x = torch.randint(1, 100, (3, 8, 32), dtype=torch.int32)
side = torch.rand(32, device=DEVICE)
for first, last in ((2, 7), (4, 4), (6, 2)):
    out = torch.full((3, 32), -1, dtype=torch.int32, device=DEVICE)
    log = torch.zeros(16, 32, device=DEVICE)
    kernel[(1,)](x.to(DEVICE), out, side, log, 3, first, last, 0.5, SLABS=8, W=32)
    torch.testing.assert_close(out.cpu().long(), x[:, first:last].sum(1))
"""

# NEW is the variable that a piece sets, and A and B are earlier ones.
PIECES = [
    "NEW = soften(A * scale + B, 4.0)",
    "NEW = tl.where(A > B, A - B, B * 0.25)",
    "NEW = A - tl.max(B, axis=0) * 0.125",
    "NEW = tl.sigmoid(A) + tl.abs(B) * 0.5",
    "NEW = A\nfor step in range(groups):\n    NEW = NEW * 0.5 + B * 0.125",
    "if scale > 0.25:\n    NEW = A * 0.5 + 1.0\nelse:\n    NEW = B - 1.0",
]


def script(seed: int = 0) -> str:
    chance = random.Random(seed)
    lines: list[str] = []
    count = 0
    while len(lines) < 100:
        count += 1
        piece = chance.choice(PIECES).replace("NEW", f"v{count}").replace("A", f"v{count - 1}")
        lines += piece.replace("B", f"v{chance.randrange(count)}").splitlines()
        if count % 6 == 0:
            lines.append(f"tl.store(log_ptr + {count // 6} * W + lane, v{count})")
    middle = next(number for number in range(50, 100) if lines[number].startswith("tl.store"))
    before, after = ("".join(f"    {line}\n" for line in part) for part in (lines[:middle], lines[middle:]))
    return HEAD + before + NEST + after + HOST
