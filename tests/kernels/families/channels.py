"""Cases for inputs/channels.py. Operands are small integers, so that every order of sums is exact."""

import numpy as np

from tests.kernels.families.dots import Size, small
from tests.kernels.harness.case import Case, Type, cases

GROUPS = (4, 8)


def launch_product(
    case: Case, size: Size, block: Size, stages: int, *, dtype: str = "fp16", forms: str = "nt", edges: str = "mask"
) -> None:
    m, n, k = size
    a, b = small(case, m, k), small(case, k, n)
    inputs, strides = [], []
    for x, form in zip((a, b), forms):
        inputs.append(case.input((x if form == "n" else x.T) if k else [0], dtype))
        strides += [x.shape[1], 1] if form == "n" else [1, x.shape[0]]
    total = "i32" if dtype == "i8" else "fp32"
    out = case.output(a @ b, total)
    case.launch(
        "channels.product", *inputs, out, *size, *strides, *block, edges, Type(total), grid=2, num_stages=stages
    )


@cases(k=(0, 32, 64, 80, 208), stages=(2, 4), warps=GROUPS)
def iterations(case: Case, k: int, stages: int) -> None:
    """Whole boxes and ragged edges, with none, one, two and more iterations for each tile."""
    launch_product(case, (272, 48, k), (128, 32, 32), stages)


@cases(edges=("wrap", "where", "clamp"), warps=GROUPS)
def edges(case: Case, edges: str) -> None:
    launch_product(case, (144, 80, 64), (128, 32, 32), 3, edges=edges)


@cases(forms=("nn", "tn", "tt"), block=((128, 16, 16), (128, 128, 64)), warps=GROUPS)
def forms(case: Case, forms: str, block: Size) -> None:
    launch_product(case, (256, 128, 128), block, 3, forms=forms)


@cases(dtype=("bf16", "fp32", "i8"), warps=GROUPS)
def types(case: Case, dtype: str) -> None:
    launch_product(case, (128, 96, 144), (128, 32, 64), 3, dtype=dtype)


@cases(warps=(8,))
def taller_than_a_box(case: Case) -> None:
    launch_product(case, (512, 32, 64), (512, 16, 32), 2)


@cases(bounds=((0, 0), (0, 32), (64, 64), (96, 224)), scaled=(False, True), warps=GROUPS)
def chained(case: Case, bounds: tuple[int, int], scaled: bool) -> None:
    q, k, v, shift = small(case, 256, 32), small(case, 224, 32), small(case, 224, 32), small(case, 224)
    total = np.zeros((256, 32))
    for first in range(0, bounds[1], 32):
        scores = q * (1 + scaled) @ k[first : first + 32].T
        total = (scores - scores.max(1, keepdims=True) - shift[first : first + 32]) @ v[first : first + 32] - total
    inputs = *(case.input(x, "fp16") for x in (q, k, v)), case.input(shift, "fp32")
    case.launch("channels.chained", *inputs, case.output(total, "fp32"), 2, *bounds, 128, scaled, num_stages=2)


@cases(bounds=((0, 0), (64, 72), (128, 128), (320, 409)), stages=(2, 4), warps=(4,))
def chained_once(case: Case, bounds: tuple[int, int], stages: int) -> None:
    q, k, v = small(case, 64, 128), small(case, 409, 128), small(case, 409, 128)
    total = np.zeros((64, 128))
    for first in range(0, bounds[1], 64):
        rows = slice(first, min(first + 64, bounds[1]))
        total = q @ k[rows].T @ v[rows] - total
    inputs = (case.input(x, "fp16") for x in (q, k, v))
    case.launch("channels.chained_once", *inputs, case.output(total, "fp32"), *bounds, num_stages=stages)


@cases(shift=(0, 3, 16, 32), warps=GROUPS)
def in_two_parts(case: Case, shift: int) -> None:
    a, b = small(case, 256, 32), small(case, 2, 32, 32)
    expected = np.zeros((256, 64))
    expected[:, :32] = a @ b.sum(0)
    expected[:, shift : shift + 32] = -a @ b.sum(0)
    out = case.output(expected, "fp32", initial=0)
    case.launch("channels.in_two_parts", case.input(a, "fp16"), case.input(b, "fp16"), out, 2, shift)


@cases(blocks=((-1, -1), (2, -1, 0, 0, -1, 1, 2)), warps=GROUPS)
def chosen(case: Case, blocks: tuple[int, ...]) -> None:
    a, b, rows = small(case, 40, 32), small(case, 3, 32, 32), case.integers(0, 39, 128)
    total = sum((a[rows] @ (b[which] + 1) for which in blocks if which >= 0), np.zeros((128, 32)))
    inputs = case.input(a, "fp16"), case.input(b, "fp16"), case.input(blocks, "i32"), case.input(rows, "i32")
    case.launch("channels.chosen", *inputs, case.output(total, "fp32"), len(blocks))


@cases(view=((0, 0, 0), (0, 0, 16), (0, 127 * 96, -96), (64, -64, 96)), warps=GROUPS)
def strided(case: Case, view: tuple[int, int, int]) -> None:
    """Rows that repeat, overlap, run backwards, or start before the pointer."""
    pointer, start, stride = view
    memory, b = small(case, 128 * 96), small(case, 96, 32)
    a = memory[pointer + start + np.arange(128)[:, None] * stride + np.arange(96)]
    inputs = case.input(memory, "fp16", start=pointer), case.input(b, "fp16")
    case.launch("channels.strided", *inputs, case.output(a @ b, "fp32"), start, stride, 3)


@cases(warps=GROUPS)
def fed_back(case: Case) -> None:
    first, shuffle = small(case, 128, 32), np.eye(32)[case.rng.permutation(32)]
    expected = np.stack([first @ np.linalg.matrix_power(shuffle, step) for step in range(4)])
    initial = np.concatenate([first[None], np.zeros((3, 128, 32))])
    case.launch("channels.fed_back", case.output(expected, "fp16", initial=initial), case.input(shuffle, "fp16"), 3)


@cases(steps=(1, 2, 4), warps=GROUPS)
def barrier_under_dot(case: Case, steps: int) -> None:
    a, b, turned = small(case, steps, 128, 32), small(case, steps, 32, 32), np.arange(1024).reshape(32, 32)
    outputs = case.output((turned.T if steps % 2 else turned) + steps, "i32"), case.output((a @ b).sum(0).T, "fp32")
    case.launch("channels.barrier_under_dot", case.input(a, "fp16"), case.input(b, "fp16"), *outputs, steps)


@cases(warps=GROUPS)
def never_entered(case: Case) -> None:
    inputs = (case.input(small(case, 32, 32), "fp16") for _ in range(2))
    case.launch("channels.never_entered", *inputs, case.output(np.full((128, 32), 7), "fp32"))


@cases(size=((1, 128, 1, 0), (1, 400, 1, 96), (2, 256, 2, 32), (3, 16, 1, 48)), warps=(8,))
def one_tile_each(case: Case, size: tuple[int, int, int, int]) -> None:
    products, m, across, k = size
    grid = (-(-m // 128), across, products)
    a, b = small(case, products, m, k), small(case, k, 256 * across)
    inputs = (case.input(x if k else [0], "fp16") for x in (a, b))
    outputs = case.output(a @ b, "fp16"), case.output(np.full(grid, products), "i32")
    case.launch("channels.one_tile_each", *inputs, *outputs, m, k, grid=grid)


@cases(
    walk=((0, 32, 0), (0, 32, 1), (0, 32, 4), (96, -32, 4), (0, 32, 5), (-8, 24, 4), (64, -32, 4), (-64, 112, 3)),
    asked=(False, True),
    warps=(4,),
)
def wandering(case: Case, walk: tuple[int, int, int], asked: bool) -> None:
    row, step, steps = walk
    q, k = small(case, 64, 32), small(case, 128, 32)
    total = np.zeros((64, 32))
    for first in range(row, row + step * steps, step):
        seen = k[max(first, 0) : max(first + 32, 0)]
        total = q @ seen.T @ seen - total
    inputs = case.input(q, "fp16"), case.input(k, "fp16")
    case.launch("channels.wandering", *inputs, case.output(total, "fp32"), *walk, 128, asked)


@cases(steps=(2, 3, 9), warps=GROUPS)
def creeping(case: Case, steps: int) -> None:
    a, b = small(case, 130 * 32), small(case, steps, 32, 32)
    total = sum(a[4 * step :][: 128 * 32].reshape(128, 32) @ b[step] for step in range(steps))
    case.launch("channels.creeping", case.input(a, "fp16"), case.input(b, "fp16"), case.output(total, "fp32"), steps)


@cases(size=((128, 96), (100, 80)), warps=GROUPS)
def batched(case: Case, size: tuple[int, int]) -> None:
    a, b = small(case, 2, *size), small(case, 32, 2, size[1])
    out = case.output(a @ b.transpose(1, 2, 0), "fp32")
    case.launch("channels.batched", case.input(a, "fp16"), case.input(b, "fp16"), out, *size)


@cases(rows=(384, 200), together=(False, True), warps=GROUPS)
def with_biases(case: Case, rows: int, together: bool) -> None:
    a, b, bias = small(case, 3, 128, 32), small(case, 2, 32, 32), small(case, 3, 2, 128, 32)
    kept = bias * (np.arange(384) < rows).reshape(3, 1, 128, 1)
    out = case.output(np.stack([a @ b.sum(0) + kept[:, 0], 2 * kept[:, 1]], 1), "fp32")
    case.launch("channels.with_biases", *(case.input(x, "fp16") for x in (a, b, bias)), out, 3, rows, together)


@cases(factor=(1, 214013 * 999, (214013 * 999) << 32), wide=(False, True), warps=(4,))
def hashed_rows(case: Case, factor: int, wide: bool) -> None:
    """The first and the last row are kept, and some between are not. With no hash, the stride wraps to 64."""
    a, b = small(case, 128, 64), small(case, 64, 32)
    kept = (np.arange(128) * factor).astype(np.int32 if factor < 2**31 else np.int64) >= 0
    inputs = case.input(a, "fp16"), case.input(b, "fp16"), case.output(a * kept[:, None] @ b, "fp32")
    case.launch("channels.hashed_rows", *inputs, 2**30 + 16 if factor == 1 else 16, factor, 64, wide)


@cases(bounds=((0, 4, 1), (3, -1, -2), (2, 2, 1), (1, 0, 1)), tiles=(0, 3), warps=GROUPS)
def gated(case: Case, bounds: tuple[int, int, int], tiles: int) -> None:
    a, b, bias = small(case, 3, 4, 128, 32), small(case, 4, 2048), small(case, 4, 64)
    out, squares = np.zeros((3, 128, 64)), np.zeros((3, 64))
    out[:tiles] = -2 * bias[0]
    for k in range(*bounds):
        out[:tiles] += a[:tiles, k] @ (b[k].reshape(32, 64) - 2 * b[k].reshape(64, 32).T)
        squares[:tiles] += bias[k] ** 2
    inputs = case.input(a, "fp16"), case.input(b, "fp16"), case.input(bias, "fp32")
    outputs = (case.output(x, "fp32", initial=0) for x in (out, squares))
    case.launch("channels.gated", *inputs, *outputs, tiles, *bounds)


@cases(steps=(0, 3), rounds=(2, 3), warps=GROUPS)
def one_after_another(case: Case, steps: int, rounds: int) -> None:
    a, b, square = small(case, 128, 128), small(case, 5, 128, 128), small(case, 128, 128)
    out = np.zeros((3, 128, 64))
    for part in range(rounds):
        total = a @ b[part : part + steps].sum(0)
        out[part] = total[:, :64] - total[:, 64:]
    turned = case.output(np.stack([square.T, square]), "fp32", initial=np.stack([0 * square, square]))
    outputs = case.output(out, "fp32", initial=0), turned
    case.launch("channels.one_after_another", case.input(a, "fp16"), case.input(b, "fp16"), *outputs, steps, rounds)
