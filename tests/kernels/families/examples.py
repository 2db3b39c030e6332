"""Cases for the kernels of examples/, at shapes and in configs that their own checks leave out."""

import math

import numpy as np

from tests.kernels.harness.case import Case, cases
from tests.kernels.harness.dtypes import Array


def row_softmax(x: Array) -> Array:
    weights: Array = np.exp(x - x.max(-1, keepdims=True))
    weights /= weights.sum(-1, keepdims=True)
    return weights


@cases(size=(1, 3000, 4096))
def add(case: Case, size: int) -> None:
    x, y = case.random("fp32", (2, size))
    buffers = case.input(x, "fp32"), case.input(y, "fp32"), case.output(x + y, "fp32")
    case.launch("add.add_kernel", *buffers, size, BLOCK=1024, grid=math.ceil(size / 1024))


@cases(columns=(1, 781, 4096))
def softmax(case: Case, columns: int) -> None:
    x = case.random("fp32", (3, columns)) * 4
    buffers = case.input(x, "fp32"), case.output(row_softmax(x.astype(np.float64)), "fp32", rtol=2e-5)
    case.launch("softmax.softmax_kernel", *buffers, columns, columns, columns, 1 << (columns - 1).bit_length(), grid=3)


@cases(columns=(5, 1000, 8192))
def layer_norm(case: Case, columns: int) -> None:
    x, weight, bias = (case.random("fp16", shape).astype(np.float64) for shape in ((3, columns), columns, columns))
    expected = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) * weight + bias
    inputs = (case.input(values, "fp16") for values in (x, weight, bias))
    out, block = case.output(expected, "fp16", rtol=1e-3, atol=1e-5), 1 << (columns - 1).bit_length()
    case.launch("layer_norm.layer_norm_kernel", *inputs, out, columns, columns, columns, 1e-5, block, grid=3)


def launch_matmul(case: Case, size: tuple[int, int, int], block: tuple[int, int, int], stages: int) -> None:
    m, n, k = size
    a, b = case.random("fp16", (m, k)).astype(np.float64), case.random("fp16", (k, n)).astype(np.float64)
    buffers = case.input(a, "fp16"), case.input(b, "fp16"), case.output(a @ b, "fp16", rtol=1e-3, atol=1e-3)
    grid = math.ceil(m / block[0]) * math.ceil(n / block[1])
    case.launch("matmul.matmul_kernel", *buffers, *size, k, 1, n, 1, n, *block, BAND=2, grid=grid, num_stages=stages)


@cases(size=((144, 80, 112), (131, 67, 45)), block=((64, 64, 32), (128, 128, 32), (128, 128, 64)), warps=(4,))
def matmul(case: Case, size: tuple[int, int, int], block: tuple[int, int, int]) -> None:
    launch_matmul(case, size, block, stages=4 if block[2] == 32 else 3)


@cases(block=((128, 256, 64), (256, 128, 64)), stages=(3, 4), warps=(8,))
def matmul_largest_blocks(case: Case, block: tuple[int, int, int], stages: int) -> None:
    launch_matmul(case, (block[0], block[1], 272), block, stages)


def launch_attention(
    case: Case, shape: tuple[int, int, int], block: tuple[int, int], causal: bool, stages: int
) -> None:
    heads, length, head_dim = shape
    q, k, v = case.random("fp16", (3, *shape)).astype(np.float64)
    scores = q @ k.swapaxes(1, 2) / math.sqrt(head_dim)
    expected = row_softmax(np.where(np.tri(length), scores, -np.inf) if causal else scores) @ v
    buffers = [*(case.input(x, "fp16") for x in (q, k, v)), case.output(expected, "fp16", rtol=2e-3, atol=2e-3)]
    scale, grid = math.log2(math.e) / math.sqrt(head_dim), (math.ceil(length / block[0]), heads)
    case.launch(
        "attention.attention_kernel", *buffers, length, scale, head_dim, causal, *block, grid=grid, num_stages=stages
    )


@cases(causal=(False, True), shape=((2, 75, 32), (1, 1, 16)), block=((32, 16), (16, 32)))
def attention(case: Case, causal: bool, shape: tuple[int, int, int], block: tuple[int, int]) -> None:
    launch_attention(case, shape, block, causal, stages=2)


@cases(causal=(False, True), warps=(8,))
def attention_largest_blocks(case: Case, causal: bool) -> None:
    launch_attention(case, (1, 208, 128), (128, 64), causal, stages=3)
