"""Cheaper forms of divisions, comparisons, addresses and loops give the values of the plain ones."""

import itertools

import pytest
import tilekern as triton
import tilekern.language as tl
import torch

pytestmark = pytest.mark.usefixtures("simulator")


@triton.jit
def divide(x, by, quotients, remainders):
    i = tl.arange(0, 256)
    dividends, divisor = tl.load(x + i), tl.load(by + tl.program_id(0))
    tl.store(quotients + tl.program_id(0) * 256 + i, dividends // divisor)
    tl.store(remainders + tl.program_id(0) * 256 + i, dividends % divisor)


@pytest.mark.parametrize("dtype", [torch.int32, torch.uint32, torch.int64])
def test_a_tile_divided_by_a_loaded_scalar(dtype):
    least, most = (0, 2**32 - 1) if dtype == torch.uint32 else (-(2**31), 2**31 - 1)
    edges = {1, 2, 3, 7, 641, 65535, 65537, 2**30, 2**31 - 1, 2**31 + 1, most - 1, most}
    by = torch.tensor([n for n in sorted(edges | {-n for n in edges - {1}} | {least}) if n and least <= n <= most])
    x = torch.randint(least, most, (256,), generator=torch.Generator().manual_seed(0))
    x[: len(by) + 1] = torch.cat([by, torch.zeros(1, dtype=torch.int64)])
    quotients, remainders = (torch.zeros(len(by), 256, dtype=dtype) for _ in range(2))
    kernel = divide[(len(by),)](x.to(dtype), by.to(dtype), quotients, remainders, num_warps=1, binding_hints=True)
    assert torch.equal(quotients.long(), torch.div(x, by[:, None], rounding_mode="trunc"))
    assert torch.equal(remainders.long(), torch.fmod(x, by[:, None]))
    assert kernel.asm["ptx"].count("div.u32") == (8 if dtype == torch.int64 else 1)


@triton.jit
def relations(x, y, out):
    i = tl.arange(0, 32)
    a, b = tl.load(x + i), tl.load(y + i)
    tl.store(out + i, (a > b) | (a != a) & (b == b) | ((a == b) | (a != a) & (b != b)))
    tl.store(out + 32 + i, (b > a) & (a == a) | (a == b) | (b != b))
    tl.store(out + 64 + i, ~(a < b) & (b == b) & ~(b == a))
    tl.store(out + 96 + i, ((a < b) | (b < a)) & (a != b))


def test_logic_on_the_comparisons_of_two_floats():
    pairs = list(itertools.product([-1.0, -0.0, 0.0, torch.inf, torch.nan], repeat=2))
    a, b = torch.tensor(pairs + pairs[:7]).T.contiguous()
    out = torch.zeros(4, 32, dtype=torch.bool)
    relations[(1,)](a, b, out)
    assert torch.equal(out[0], (a >= b) | a.isnan())
    assert torch.equal(out[1], (a <= b) | b.isnan())
    assert torch.equal(out[2], (a > b) | a.isnan() & ~b.isnan())
    assert torch.equal(out[3], (a < b) | (a > b))


@triton.jit
def doubled(source, target, source_stride, target_stride, N: tl.constexpr):
    i = tl.arange(0, N)
    for row in range(4):
        tl.store(target + row * target_stride + i, 2 * tl.load(source + row * source_stride + i))


def test_one_tensor_in_two_arguments_needs_no_barrier_and_others_keep_theirs():
    for shift, stride, barriers in ((0, 512, False), (16, 512, True), (0, 528, True), (0, 512, False)):
        x = torch.arange(4096.0)
        expected = x.clone()
        for row in range(4):
            expected[shift + row * stride :][:512] = 2 * expected[row * 512 :][:512].clone()
        kernel = doubled[(1,)](x, x[shift:], 512, stride, 512, binding_hints=True)
        assert torch.equal(x, expected)
        assert ("bar.sync" in kernel.asm["ptx"]) == barriers


@triton.jit
def columns(x, out):
    i = (tl.program_id(0) * 512 + tl.arange(0, 512)) + tl.program_id(1)
    tl.store(out + tl.program_id(1) * 4096 + i, tl.load(x + i))


def test_an_axis_of_one_program_leaves_accesses_aligned():
    for programs in (1, 2, 1):
        x, out = torch.arange(2048.0), torch.zeros(8192)
        kernel = columns[(2, programs)](x, out, binding_hints=True)
        assert ("ld.global.v4" in kernel.asm["ptx"]) == (programs == 1)
        assert torch.equal(out[:1024], x[:1024]) and out[4097 + 1023] == (1024 if programs == 2 else 0)


@triton.jit
def walk(out, first, bound, step, WAY: tl.constexpr):
    i, total = first, 0
    if WAY == "<":
        while i < bound:
            total, i = total * 3 + i, i + step
    elif WAY == "<=":
        while bound >= i:
            total, i = total * 3 + i, i + step
    elif WAY == ">=":
        while i >= bound - 1:
            total, i = total * 3 + i, i - step
    tl.store(out + tl.arange(0, 2), tl.join(total, i))


@pytest.mark.parametrize(
    ("way", "first", "bound", "step", "indices", "last"),
    [
        ("<", 2, 9, 3, [2, 5, 8], 11),
        ("<", 9, 9, 3, [], 9),
        ("<=", 3, 9, 3, [3, 6, 9], 12),
        (">=", 9, 4, 3, [9, 6, 3], 0),
        # These wrap, and go on.
        ("<", 2**30 + 9, 2**31 - 2**29, 2**30 + 2**29, [2**30 + 9, 9 - 2**30 - 2**29, 9], 2**30 + 2**29 + 9),
        ("<", 5 - 2**31, 7, -4, [5 - 2**31, 1 - 2**31], 2**31 - 3),
    ],
)
def test_a_while_loop_that_counts(way, first, bound, step, indices, last):
    out = torch.zeros(2, dtype=torch.int32)
    walk[(1,)](out, first, bound, step, way)
    total = torch.tensor(sum(index * 3**age for age, index in enumerate(reversed(indices)))).int()
    assert out.tolist() == [total, last]
