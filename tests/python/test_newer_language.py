"""What came after Triton 3.6, and conversions at their edges, by their values on each kind of device."""

import pytest
import tilekern as triton
import tilekern.language as tl
import torch
from tilekern.runtime import driver
from tilekern.tools.mxfp import MXFP4Tensor, MXScaleTensor
from tilekern.tools.ragged_tma import atomic_add_ragged, create_ragged_descriptor, load_ragged, store_ragged

pytestmark = pytest.mark.filterwarnings("ignore:Triton refuses")


@pytest.fixture(params=["cpu", "sim:sm_90a", "sim:sm_80", "sim:gfx942", "cuda"])
def device(request):
    """Selects the device, and gives PyTorch's name for its memory."""
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs an NVIDIA GPU")
    before = driver.active
    driver.select(request.param)
    torch.manual_seed(0)
    yield "cuda" if request.param == "cuda" else "cpu"
    driver.set_active(before)


@triton.jit
def to_bools(source, flags, HOW: tl.constexpr):
    i = tl.arange(0, 8)
    x = tl.load(source + i)
    if HOW == "store":
        tl.store(flags + i, x)
    elif HOW == "block":
        tl.store(tl.make_block_ptr(flags, [8], [1], [0], [8], [0]), x)
    elif HOW == "atomic":
        tl.atomic_store(flags + i, x)
    else:
        tl.store(flags + i, tl.load(flags + i, i < 0, other=x))


@pytest.mark.parametrize("how", ["store", "block", "atomic", "other"])
@pytest.mark.parametrize(
    "values",
    [
        torch.tensor([0, 1, 2, 255, 256, -256, 1 << 32, 1 << 40]),
        torch.tensor([0, 1, 2, -1, -128, 0, 64, 3], dtype=torch.int8),
        torch.tensor([0.0, -0.0, 0.25, -0.5, 256.0, float("nan"), float("inf"), 1e-20]),
    ],
    ids=lambda values: str(values.dtype),
)
def test_a_bool_in_memory_says_whether_the_value_is_not_zero(device, values, how):
    flags = torch.zeros(8, dtype=torch.bool, device=device)
    to_bools[(1,)](values.to(device), flags, how)
    assert flags.view(torch.uint8).tolist() == (values != 0).int().tolist()


@triton.jit
def scaled_product(a, a_scale, b, b_scale, out, A: tl.constexpr, GROUP: tl.constexpr):
    i, k, g = tl.arange(0, 32), tl.arange(0, 64), tl.arange(0, 64 // GROUP)
    scales = i[:, None] * (64 // GROUP) + g
    left = tl.load(a + i[:, None] * 64 + k)
    right = tl.load(b + tl.arange(0, 32)[:, None] * 32 + i)
    left_scale = tl.load(a_scale + scales) if a_scale is not None else None
    tl.store(out + i[:, None] * 32 + i, tl.dot_scaled(left, left_scale, A, right, tl.load(b_scale + scales), "e2m1"))


@pytest.mark.parametrize(
    ("format", "size", "a_code", "b_code", "group"),
    [
        ("bf16", 2.0**100, None, 0, 32),
        ("bf16", 1, 240, 0, 32),
        ("bf16", 1, None, 125, 16),
        ("fp16", 1, None, 20, 32),
        ("fp16", 1, None, 127 + 20, 32),
        ("fp16", 1, 127 + 40, 127 - 40, 32),
    ],
)
def test_scales_keep_their_whole_range(device, format, size, a_code, b_code, group):
    a = (torch.randint(-3, 4, (32, 64)) * size).to(torch.bfloat16 if format == "bf16" else torch.float16)
    b = MXFP4Tensor(size=(64, 32)).random()
    codes = lambda code: (torch.randint(0, 2, (32, 64 // group)) + code).to(torch.uint8)
    factors = lambda scale: torch.exp2(scale.double() - 127).repeat_interleave(group, 1)
    a_scale, b_scale = None if a_code is None else codes(a_code), codes(b_code)
    expected = (a.double() * (1 if a_scale is None else factors(a_scale))) @ (b.to(torch.float64) * factors(b_scale).T)
    out = torch.empty(32, 32, device=device)
    inputs = [x if x is None else x.to(device) for x in (a, a_scale, b.to_packed_tensor(0), b_scale)]
    scaled_product[(1,)](*inputs, out, format, group)
    assert torch.equal(out.cpu().double(), expected)


def test_microscaling_tensors_round_to_even_and_pack():
    values = torch.tensor([[0.25, 0.75, 1.25, 2.5, 5.0, -0.3, -1.75, 100.0, float("-inf")]])
    coded = MXFP4Tensor(values)
    assert coded.to(torch.float32).tolist() == [[0, 1, 1, 2, 4, -0.5, -2, 6, -6]]
    assert coded.to_packed_tensor(1).tolist() == [[0x20, 0x42, 0x96, 0x7C, 0x0F]]
    assert torch.equal(coded.unpack_packed_tensor(coded.to_packed_tensor(1), 1, values.shape), coded.data)
    scales = MXScaleTensor(torch.tensor([2.0**-127, 0.99, 1.0, 3.9, 0.0]))
    assert scales.data.tolist() == [0, 126, 127, 128, 255]
    assert scales.to(torch.float32)[:4].tolist() == [2.0**-127, 0.5, 1, 2]


@triton.jit
def copy_atomically(source, target, n, LOAD: tl.constexpr, STORE: tl.constexpr):
    i = tl.arange(0, 64)
    (target + i).atomic_store((source + i).atomic_load(i < n, LOAD), i < n, STORE, "sys")


@pytest.mark.parametrize(("load", "store"), [(None, None), ("relaxed", "relaxed")])
@pytest.mark.parametrize("dtype", [torch.int8, torch.bfloat16, torch.float32, torch.int64, torch.float64], ids=str)
def test_atomic_loads_and_stores_move_each_width(device, dtype, load, store):
    source, target = (torch.randn(52, device=device) * 50).to(dtype), torch.ones(52, dtype=dtype, device=device)
    expected = torch.cat([source[:49], target[49:]])
    copy_atomically[(1,)](source, target, 49, load, store)
    assert torch.equal(target, expected)


@triton.jit
def relay(flags, rows):
    me, i = tl.program_id(0), tl.arange(0, 256)
    if me < tl.num_programs(0) - 1:
        tl.atomic_poll(flags + me + 1, 1)
    tl.store(rows + me * 256 + i, tl.load(rows + (me + 1) * 256 + 255 - i) + 1)
    tl.atomic_store(flags + me, 1)


@pytest.mark.parametrize("dtype", [torch.int16, torch.int32], ids=str)
def test_a_poll_waits_for_a_later_program(device, dtype):
    rows = torch.arange(256, device=device).repeat(5, 1)
    relay[(4,)](torch.zeros(4, dtype=dtype, device=device), rows)
    assert rows[0].tolist() == list(range(4, 260))


@triton.jit
def poll_briefly(flags, out, TIMEOUT: tl.constexpr):
    i = tl.arange(0, 4)
    tl.store(out + i, tl.atomic_poll(flags + i, 7, timeout_ns=TIMEOUT))


def test_a_poll_gives_false_on_time_out(device):
    out = torch.zeros(4, dtype=torch.bool, device=device)
    poll_briefly[(1,)](torch.tensor([7, 0, 7, 1], device=device), out, 100_000 if device == "cuda" else 0)
    assert out.tolist() == [True, False, True, False]


@triton.jit
def shift_rows(source, target, first, count, DIM: tl.constexpr, ADDS: tl.constexpr):
    block = load_ragged(source, first, count, [1, 2, 0] if DIM else [2, 1, 0], DIM) + 1
    (atomic_add_ragged if ADDS else store_ragged)(target, first, count, [0, 0, 0], block, DIM)


@pytest.mark.parametrize(("dim", "adds", "count"), [(0, False, 5), (1, True, 5), (1, False, 0)])
def test_ragged_blocks_stay_within_their_rows(device, dim, adds, count):
    source, target = torch.randn(16, 16, 8, device=device), torch.ones(16, 16, 8, device=device)
    rows = torch.nn.functional.pad(source.movedim(dim, 0)[3 : 3 + count], (0, 0, 0, 0, 0, 16))
    expected = target.clone()
    expected.movedim(dim, 0)[3 : 3 + count, :8] = rows[2 : 2 + count, 1:9] + 1 + adds
    shift_rows[(1,)](*(create_ragged_descriptor(x, [8, 8, 8], dim) for x in (source, target)), 3, count, dim, adds)
    assert torch.equal(target, expected)


@triton.aggregate
class Point:
    x: tl.tensor
    GAIN: tl.constexpr = 2

    @triton.jit
    def __add__(self, other):
        return tl.aggregate_replace(self, x=self.x + other * self.GAIN)

    @triton.jit
    def __lt__(self, other):
        return self.x < other


@triton.aggregate
class Weighted(Point):
    weight: tl.tensor

    @triton.jit
    def __neg__(self):
        return Point(-self.x * self.weight, self.GAIN)


@triton.jit
def first_of(x, *rest, otherwise: tl.constexpr):
    for position in range(x):
        if position * position > 20:
            return 7
    return otherwise + len(rest)


@triton.jit
def newer_syntax(out, n):
    i = tl.arange(0, 4)
    point = Weighted(i, weight=n)
    for step in range(n):
        point += step
    tl.store(out + i, (-point).x + (point < 22) + isinstance(point, Point) * 1000)
    LENGTH: tl.constexpr
    if n.dtype == tl.int32:
        LENGTH, typed = -7, -7
    odd = [a * b for a, b in ((1, 2), (3, 4), (5, 6)) if a != 3]
    tl.store(out + 4 + i, tl.where(0 < i <= (last := n - 3), LENGTH // 2, typed // 2) + last * 100 + odd[1])
    tl.store(out + 8, first_of(n, 0, 0, otherwise=1))
    tl.store(out + 9, first_of(n + 9, otherwise=1))


def test_aggregates_and_the_newer_syntax(device):
    out = torch.zeros(10, dtype=torch.int32, device=device)
    newer_syntax[(1,)](out, 5)
    assert out.tolist() == [901, 896, 890, 885, 227, 226, 226, 227, 3, 7]


def test_the_host_makes_an_aggregate_from_its_fields():
    assert vars(Weighted(1, weight=3)) == {"x": 1, "GAIN": 2, "weight": 3}


@triton.jit
def narrow_extremes(source, out):
    i = tl.arange(0, 64)
    x = tl.load(source + i)
    tl.store(out + i, tl.clamp(tl.maximum(x, tl.flip(x), tl.PropagateNan.ALL), -1, 0.5, tl.PropagateNan.ALL))
    tl.store(out + 64 + i, tl.minimum(x, 0.25))
    tl.store(out + 128 + i, tl.where(x < 0.5, tl.fma(x, 2.0, 1.0), 0))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
def test_extremes_of_narrow_floats(device, dtype):
    x = torch.randn(64).to(dtype).index_fill(0, torch.tensor(5), float("nan"))
    out = torch.zeros(3, 64, dtype=dtype, device=device)
    narrow_extremes[(1,)](x.to(device), out)
    rows = [x.maximum(x.flip(0)).clamp(-1, 0.5), x.fmin(x.new_tensor(0.25)), torch.where(x < 0.5, x * 2 + 1, 0)]
    torch.testing.assert_close(out.cpu(), torch.stack(rows), rtol=0, atol=0, equal_nan=True)


@triton.jit
def copy_block(source, out, RAGGED: tl.constexpr):
    block = load_ragged(source, 0, 1, [0, 0]) if RAGGED else source.load([0, 0])
    tl.store(out + tl.arange(0, 16)[None, :], block)


@pytest.mark.parametrize(("padding", "ragged"), [("zero", False), ("nan", False), ("zero", True)])
def test_a_descriptor_rounds_to_tf32_once_it_is_told_to(device, padding, ragged):
    rounded = {
        **{0x3F800FFF: 0x3F800000, 0x3F801001: 0x3F802000, 0xBF801001: 0xBF802000, 0x00001FFF: 0x00002000},
        **{0x3F801000: 0x3F800000, 0x3F803000: 0x3F804000},  # Ties.
        **{0x7F7FFFFF: 0x7F800000, 0xFF800000: 0xFF800000, 0x7FC00001: 0x7FC00001, 0xFFFFFFFF: 0xFFFFFFFF},
    }
    x = torch.tensor([[*rounded, 0, 0]], dtype=torch.uint32).view(torch.float32).to(device)
    source, out = triton.TensorDescriptor.from_tensor(x, [1, 16], padding), torch.zeros(16, device=device)
    for source.round_f32_to_tf32, expected in ((False, rounded.keys()), (True, rounded.values())):
        copy_block[(1,)](source, out, ragged)
        assert out.view(torch.uint32).tolist()[:10] == list(expected)
        assert out[12:].isnan().all() == (padding == "nan")


def test_only_float32_is_rounded_to_tf32():
    source = triton.TensorDescriptor.from_tensor(torch.zeros(1, 16, dtype=torch.int32), [1, 16])
    source.round_f32_to_tf32 = True
    with pytest.raises(triton.CompilationError, match="needs float32, not int32"):
        copy_block.warmup(source, torch.int32, False, grid=(1,))


def test_a_float16_operand_beside_scales_keeps_its_bits_and_its_infinities(device):
    @triton.jit
    def product(a, b, scale, out):
        i = tl.arange(0, 32)
        square = i[:, None] * 32 + i
        left, right = tl.load(a + square), tl.load(b + square)
        tl.store(out + square, tl.dot_scaled(left, None, "fp16", right, tl.load(scale + i[:, None]), "e5m2"))

    values = torch.cat([torch.tensor([0, 1, -1.5, 2**-24, 65504, float("inf"), float("nan")]), torch.randn(25)])
    a, b = torch.diag(values).half(), torch.zeros(32, 32)
    b[:, :4] = torch.tensor([1, -0.75, 0, 0])
    b[range(1, 7), range(4, 10)] = float("inf")
    inputs = a, b.to(torch.float8_e5m2).view(torch.uint8), torch.full((32,), 127 + 40, dtype=torch.uint8)
    out = torch.empty(32, 32, device=device)
    product[(1,)](*(x.to(device) for x in inputs), out)
    expected = (a.double()[:, :, None] * b.double() * 2**40).sum(1)
    torch.testing.assert_close(out.cpu().double(), expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("device", ["sim:sm_100a", "sim:sm_120a"])
def test_a_scale_never_loses_its_sign_unseen(device):
    @triton.jit
    def scaled(a, a_scales, b_scales, out):
        i = tl.arange(0, 128)[:, None]
        pairs, blocks = tl.load(a + i * 64 + tl.arange(0, 64)), i * 8 + tl.arange(0, 8)
        product = tl.dot_scaled(pairs, tl.load(a_scales + blocks), "e2m1", pairs.T, tl.load(b_scales + blocks), "e2m1")
        tl.store(out + i * 128 + tl.arange(0, 128), product)

    ones, scales, out = torch.full((128, 64), 0x22, dtype=torch.uint8), torch.ones(2, 128, 8), torch.zeros(128, 128)
    scales[0, 0, 5], scales[0, 1, 2] = -1, -0.0
    before = driver.active
    driver.select(device)
    try:
        scaled[(1,)](ones, *scales.to(torch.float8_e4m3fn), out, num_warps=8)
    finally:
        driver.set_active(before)
    assert out[0].isnan().all()
    assert out[1:, 0].tolist() == [112] + [128] * 126
