"""Cases for inputs/dots.py. Most operands are small integers, so that every precision and order of sums is exact."""

import numpy as np

from tests.kernels.harness.case import Case, Type, cases
from tests.kernels.harness.dtypes import Array

type Size = tuple[int, int, int]  # M, N, K

# Each kind of product: its operands' type, its result's type, and its input_precision.
KINDS = {
    "fp16": ("fp16", "fp32", None),
    "bf16": ("bf16", "fp32", None),
    "tf32": ("fp32", "fp32", "tf32"),
    "ieee": ("fp32", "fp32", "ieee"),
    "fp64": ("fp64", "fp64", "ieee"),
    "int8": ("i8", "i32", None),
}
# With fewer warps a large product does not fit in registers, and only takes long to assemble.
MANY_WARPS = (4, 8, 16)
# Hopper's wgmma needs 64 rows, so the two sides take different instructions there.
SIDES = (32, 64)


def small(case: Case, *shape: int) -> Array:
    return case.integers(-3, 3, shape).astype(np.float64)


def launch_single(case: Case, kind: str, size: Size, forms: str = "nn") -> None:
    dtype, result, precision = KINDS[kind]
    m, n, k = size
    a, b = small(case, m, k), small(case, k, n)
    if kind == "int8":
        a, b = case.integers(-128, 127, (m, k)), case.integers(-128, 127, (k, n))
    inputs = (case.input(x if form == "n" else x.T, dtype) for x, form in zip((a, b), forms))
    case.launch("dots.single", *inputs, case.output(a @ b, result), *size, *forms, precision)


@cases(kind=[kind for kind in KINDS if kind != "int8"], size=((16, 16, 16), (32, 64, 16)))
def shallow(case: Case, kind: str, size: Size) -> None:
    launch_single(case, kind, size)


@cases(kind=KINDS, size=((16, 16, 32), (64, 16, 32), (16, 128, 32), (32, 32, 128)))
def sizes(case: Case, kind: str, size: Size) -> None:
    launch_single(case, kind, size)


@cases(kind=("fp16", "bf16", "tf32", "int8"), size=((64, 64, 64), (128, 128, 64)), warps=MANY_WARPS)
def large(case: Case, kind: str, size: Size) -> None:
    launch_single(case, kind, size)


@cases(size=((1, 16, 16), (8, 8, 16), (32, 2, 32)))
def thinner_than_an_instruction(case: Case, size: Size) -> None:
    launch_single(case, "fp16", size)


@cases(kind=KINDS, forms=("nt", "tn", "tt", "ss"), side=SIDES)
def transposed(case: Case, kind: str, forms: str, side: int) -> None:
    launch_single(case, kind, (side, 16, 64), forms)


@cases(kind=("fp16", "bf16", "tf32", "ieee", "fp64"))
def precision(case: Case, kind: str) -> None:
    dtype, result, name = KINDS[kind]
    a, b = (case.random(dtype, (32, 32)).astype(np.float64) for _ in range(2))
    unit = {"tf32": 2.0**-9, "fp64": 2.0**-49}.get(kind, 2.0**-20)
    out = case.output(a @ b, result, atol=unit * (abs(a) @ abs(b)))
    case.launch("dots.single", case.input(a, dtype), case.input(b, dtype), out, 32, 32, 32, PRECISION=name)


@cases()
def half_result(case: Case) -> None:
    a, b = small(case, 32, 32), small(case, 32, 32)
    case.launch("dots.single", case.input(a, "fp16"), case.input(b, "fp16"), case.output(a @ b, "fp16"), 32, 32, 32)


@cases(dtype=("fp16", "fp32"), batch=(1, 4))
def batched(case: Case, dtype: str, batch: int) -> None:
    a, b = small(case, batch, 16, 32), small(case, batch, 32, 32)
    case.launch(
        "dots.batched", case.input(a, dtype), case.input(b, dtype), case.output(a @ b, "fp32"), batch, 16, 32, 32
    )


@cases(size=((16, 16, 16), (64, 32, 32), (32, 64, 16)), result=("fp32", "fp16"))
def epilogues(case: Case, size: Size, result: str) -> None:
    m, n, k = size
    a, b, c, per_row, per_column = (small(case, *shape) for shape in ((m, k), (k, n), (m, n), (m, 1), (n,)))
    expected = {
        "accumulator": a @ b + c,
        "subtracted": c - a @ b,
        "bias and scale": np.maximum(a @ b + per_column, 0) * per_row,
        "triangle": np.where(np.tri(m, n), a @ b, -1),
        "transposed": (a @ b).T,
    }
    inputs = (case.input(x, dtype) for x, dtype in zip((a, b, c, per_row, per_column), ("fp16", "fp16", "fp32") * 2))
    case.launch("dots.epilogues", *inputs, case.rows(expected, result), *size)


@cases(size=((16, 16, 16), (64, 32, 32), (32, 64, 16)))
def reduced(case: Case, size: Size) -> None:
    m, n, k = size
    a, b = small(case, m, k), small(case, k, n)
    c = a @ b
    expected = {
        "column sums": c.sum(0),
        "row maxima": c.max(1),
        "sum": c.sum(),
        "argmax": c.argmax(1),
        "less row minima": c - c.min(1, keepdims=True),
        "scan down": c.cumsum(0),
        "scan across": c.cumsum(1),
        "halves": c[:, : n // 2] - c[:, n // 2 :],
    }
    case.launch("dots.reduced", case.input(a, "fp16"), case.input(b, "fp16"), case.rows(expected, "fp32"), *size)


@cases(
    dtype=("fp16", "bf16", "fp32"),
    size=((16, 16, 16), (64, 32, 16), (64, 64, 64)),
    side=("left", "right", "transposed"),
)
def chained(case: Case, dtype: str, size: Size, side: str) -> None:
    m, n, k = size
    a, b = small(case, m, k), np.sign(small(case, k, n))  # The first product must be exact in bfloat16.
    c = small(case, *{"left": (n, k), "right": (k, m), "transposed": (m, k)}[side])
    expected = a @ b @ c if side == "left" else c @ (a @ b) if side == "right" else (a @ b).T @ c
    inputs = (case.input(x, dtype) for x in (a, b, c))
    case.launch("dots.chained", *inputs, case.output(expected, "fp32"), *size, side)


@cases(dtype=("fp16", "fp32"), side=SIDES)
def one_tile_in_every_role(case: Case, dtype: str, side: int) -> None:
    a = small(case, side, 16)
    case.launch(
        "dots.gram", case.input(a, dtype), case.rows({"a a'": a @ a.T, "a' a": a.T @ a, "a": a}, "fp32"), side, 16
    )


@cases(n=(16, 64))
def computed_operands(case: Case, n: int) -> None:
    packed, scales = case.random("u8", (n, n)), small(case, n)
    weights = ((packed >> 4) - 8.0) * scales
    out = case.rows({"triangle": weights.cumsum(0), "constant": weights @ np.full((n, n), 2)}, "fp32")
    case.launch("dots.computed_operands", case.input(packed, "u8"), case.input(scales, "fp16"), out, n)


def launch_loop(
    case: Case,
    kind: str,
    size: Size,
    block: Size,
    stages: int,
    forms: str = "nn",
    offset: int = 0,
    bias: bool = False,
    **options: int,
) -> None:
    dtype, total, _ = KINDS[kind]
    m, n, k = size
    a, b, extra = small(case, m, k), small(case, k, n), small(case, n)
    inputs, strides = [], []
    for x, form in zip((a, b), forms):
        stored = x if form == "n" else x.T
        inputs.append(case.input(stored if k else [0], dtype, offset=offset))
        strides += [x.shape[1], 1] if form == "n" else [1, x.shape[0]]
    pointer = case.input(extra, total) if bias else None
    out = case.output(a @ b + extra * bias, "fp16" if bias else total)
    grid = (-(-m // block[0]), -(-n // block[1]))
    case.launch(
        "dots.k_loop",
        *inputs,
        pointer,
        out,
        *size,
        *strides,
        *block,
        Type(total),
        grid=grid,
        num_stages=stages,
        **options,
    )


@cases(k=(0, 16, 32, 64, 96, 240), stages=(1, 2, 3, 4), side=SIDES)
def pipelined(case: Case, k: int, stages: int, side: int) -> None:
    """No iteration, fewer than the stages, and many; two of them with a masked tail."""
    launch_loop(case, "fp16", (side + 16, 32, k), (side, 32, 32), stages)


@cases(kind=("fp16", "bf16", "tf32", "fp64", "int8"), forms=("nn", "nt", "tn", "tt"), side=SIDES)
def pipelined_forms(case: Case, kind: str, forms: str, side: int) -> None:
    launch_loop(case, kind, (side, 48, 144), (side, 64, 32), 3, forms)


@cases(kind=("fp16", "tf32", "int8"), size=((37, 19, 75), (32, 32, 72), (1, 1, 1)), offset=(0, 1))
def pipelined_unaligned(case: Case, kind: str, size: Size, offset: int) -> None:
    launch_loop(case, kind, size, (32, 32, 32), 3, offset=offset)


@cases(block=((64, 64, 16), (128, 64, 32), (64, 128, 64), (128, 128, 64)), stages=(2, 4), warps=MANY_WARPS)
def pipelined_large_with_bias(case: Case, block: Size, stages: int) -> None:
    launch_loop(case, "fp16", (112, 128, 208), block, stages, bias=True)


@cases(kind=("fp16", "int8", "ieee"), side=(16, 32), kpack=(1, 2))
def pipelined_with_amd_options(case: Case, kind: str, side: int, kpack: int) -> None:
    launch_loop(case, kind, (64, 64, 144), (64, 64, 64), 2, matrix_instr_nonkdim=side, kpack=kpack, waves_per_eu=2)


@cases(warps=(8,))
def pipeline_deeper_than_shared_memory(case: Case) -> None:
    launch_loop(case, "fp16", (128, 128, 256), (128, 128, 64), 9)


@cases(stages=(1, 3), side=SIDES)
def padded_with_ones(case: Case, stages: int, side: int) -> None:
    """An asynchronous copy can fill only with zeros."""
    a, b = small(case, side, 80), small(case, 80, side)
    buffers = case.input(a, "fp16"), case.input(b, "fp16"), case.output(a @ b + -80 % side, "fp32")
    case.launch("dots.padded_with_ones", *buffers, 80, side, num_stages=stages)


@cases(flags=((0, 0), (0, 1, 1), (1, 0, 1, 1, 0, 1)), stages=(1, 3), side=SIDES)
def under_if(case: Case, flags: tuple[int, ...], stages: int, side: int) -> None:
    a, b = small(case, side, side), small(case, len(flags), side, side)
    out = case.output(sum(a @ b[step] if flag else -np.ones((side, side)) for step, flag in enumerate(flags)), "fp32")
    inputs = case.input(a, "fp16"), case.input(b, "fp16"), case.input(flags, "i32")
    case.launch("dots.under_if", *inputs, out, len(flags), side, num_stages=stages)


@cases(steps=(1, 5), stages=(2, 4), side=SIDES)
def block_sparse(case: Case, steps: int, stages: int, side: int) -> None:
    """The address of one load comes from another, which must not run past its end."""
    a, b, blocks = small(case, steps, side, side), small(case, 4, side, side), case.integers(0, 3, steps)
    inputs = case.input(a, "fp16"), case.input(b, "fp16"), case.input(blocks, "i32")
    case.launch(
        "dots.block_sparse", *inputs, case.output((a @ b[blocks]).sum(0), "fp32"), steps, side, num_stages=stages
    )


@cases(stages=(1, 3), side=SIDES)
def gated(case: Case, stages: int, side: int) -> None:
    a, b, c = small(case, 3, 4, side, side)
    out = case.output((a @ b).sum(0) * (a @ c).sum(0) + a.sum((0, 2))[:, None], "fp32")
    case.launch("dots.gated", *(case.input(x, "bf16") for x in (a, b, c)), out, 4, side, num_stages=stages)


@cases(steps=(1, 4), flatten=(False, True), side=SIDES)
def persistent(case: Case, steps: int, flatten: bool, side: int) -> None:
    a, b = small(case, 5, steps, side, side), small(case, steps, side, side)
    buffers = case.input(a, "fp16"), case.input(b, "fp16"), case.output((a @ b).sum(1), "fp32")
    case.launch("dots.persistent", *buffers, 5, steps, side, flatten, grid=2, num_stages=3)


@cases(stages=(1, 3), side=SIDES)
def feedback(case: Case, stages: int, side: int) -> None:
    weights = [np.eye(side)[case.rng.permutation(side)] + np.eye(side) for _ in range(4)]
    states = [small(case, side, side)]
    for weight in weights:
        states.append(states[-1] @ weight)
    buffers = case.output(states, "fp16", initial=states[0]), case.input(weights, "fp16")
    case.launch("dots.feedback", *buffers, 4, side, num_stages=stages)


@cases(size=(16, 64))
def split_k(case: Case, size: int) -> None:
    a, b = small(case, 2, 3, size, size)
    out = case.output((a @ b).sum(0), "fp32", initial=0)
    case.launch("dots.split_k", case.input(a, "fp16"), case.input(b, "fp16"), out, size, grid=3)


@cases(access=("block_pointers", "descriptors"), size=((64, 64, 128), (41, 48, 72)))
def structured_access(case: Case, access: str, size: Size) -> None:
    m, n, k = size
    a, b = small(case, m, k), small(case, n, k)
    buffers = case.input(a, "fp16"), case.input(b, "fp16"), case.output(a @ b.T, "fp32")
    case.launch(f"dots.with_{access}", *buffers, *size, 32, grid=(2, 2))


@cases(trips=(0, 1, 2, 5), stages=(2, 4), form=("n", "t"), warps=(4, 8))
def chained_in_loop(case: Case, trips: int, stages: int, form: str) -> None:
    m, n = 16 * case.warps, 32
    a, b, c = small(case, m, n), np.sign(small(case, 5, n, n)), small(case, 5, n, n)
    totals = np.ones((2, m, n))
    for trip in range(trips):
        totals = np.maximum(np.stack([a, -a]) @ b[trip], 0) @ c[trip] - totals
    inputs = (case.input(x, "fp16") for x in (a, b, c if form == "n" else c.swapaxes(1, 2)))
    case.launch("dots.chained_in_loop", *inputs, case.output(totals, "fp32"), 2, trips, m, n, form, num_stages=stages)


@cases()
def batched_twice(case: Case) -> None:
    a, b = small(case, 4, 16, 16), small(case, 4, 16, 16)
    out = case.output(a @ b.transpose(0, 2, 1), "fp32")
    case.launch("dots.batched_twice", case.input(a, "bf16"), case.input(b, "bf16"), out)


@cases(precision=(("tf32x3", 2e-5), ("bf16x3", 5e-4), ("bf16x6", 2e-5)), side=SIDES)
def in_pieces(case: Case, precision: tuple[str, float], side: int) -> None:
    """One product in TF32 would be off by about 1e-2."""
    a, b = case.random("fp32", (side, 32)), case.random("fp32", (32, side))
    a[0, 0], a[1, 1] = np.inf, np.nan
    out = case.output(a.astype(np.float64) @ b, "fp32", atol=precision[1])
    case.launch(
        "dots.single", case.input(a, "fp32"), case.input(b, "fp32"), out, side, side, 32, "n", "n", precision[0]
    )
