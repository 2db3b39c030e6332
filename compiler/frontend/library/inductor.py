"""Stand-ins for `torch._inductor.runtime.triton_helpers`, which the kernels of `torch.compile` call.

As in PyTorch, a NaN is the greatest and the least of all values, and of equal values the first is chosen.
"""

from collections.abc import Callable

import triton
import triton.language as tl
from triton.language import math
from triton.language.extra import libdevice

Pair = tuple[tl.tensor, tl.tensor]
Moments = tuple[tl.tensor, tl.tensor, tl.tensor]
constexpr_next_power_of_2 = triton.next_power_of_2


def set_driver_to_gpu() -> None:
    """The target is already chosen."""


set_driver_to_cpu = set_driver_to_gpu


@triton.jit
def promote_to_tensor(x: tl.tensor) -> tl.tensor:
    return tl.broadcast(x, tl.arange(0, 1))[0]


@triton.jit
def is_floating(x: tl.tensor) -> bool:
    return tl.to_tensor(x).dtype.is_floating()


@triton.jit
def if_mask(mask: tl.tensor | None, value: tl.tensor) -> tl.tensor | None:
    return None if mask is None else value


@triton.jit
def device_assert_then(condition: tl.tensor, message: tl.constexpr, result: tl.tensor) -> tl.tensor:
    tl.device_assert(condition, message)
    return result


@triton.jit
def _truncation_rounds_up(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return (a % b != 0) & ((a ^ b) < 0)


@triton.jit
def div_floor_integer(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return a // b - _truncation_rounds_up(a, b).to(tl.int8)


@triton.jit
def remainder_integer(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return a % b + tl.where(_truncation_rounds_up(a, b), b, 0)


@triton.jit
def frexp(x: tl.tensor) -> Pair:
    exponent = tl.where(x != 0, libdevice.ilogb(x) + 1, 0)
    return libdevice.ldexp(x, -exponent), exponent


@triton.jit
def exp(x: tl.tensor, use_fast_math: tl.constexpr) -> tl.tensor:
    return math.exp(x) if use_fast_math else libdevice.exp(x)


@triton.jit
def randint64(seed: tl.tensor, offset: tl.tensor, low: tl.tensor, high: tl.tensor) -> tl.tensor:
    words = tl.randint4x(seed, offset)
    bits = words[1].to(tl.uint64) << 32 | words[0].to(tl.uint64)
    return low + (bits % tl.cast(high - low, tl.uint64)).to(tl.int64)


# ---- Reductions


@triton.jit
def minimum(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.where((a < b) | (a != a), a, b)


@triton.jit
def maximum(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return tl.where((a > b) | (a != a), a, b)


@triton.jit
def _choose(a_wins: tl.tensor, b_wins: tl.tensor, a: tl.tensor, i: tl.tensor, b: tl.tensor, j: tl.tensor) -> Pair:
    a_wins, b_wins = a_wins | (a != a), b_wins | (b != b)
    keep = tl.where(a_wins == b_wins, i < j, a_wins)
    return tl.where(keep, a, b), tl.where(keep, i, j)


@triton.jit
def minimum_with_index(a: tl.tensor, i: tl.tensor, b: tl.tensor, j: tl.tensor) -> Pair:
    return _choose(a < b, b < a, a, i, b, j)


@triton.jit
def maximum_with_index(a: tl.tensor, i: tl.tensor, b: tl.tensor, j: tl.tensor) -> Pair:
    return _choose(a > b, b > a, a, i, b, j)


@triton.jit
def _times(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return a * b


@triton.jit
def _either(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    return a | b


@triton.jit
def min2(a: tl.tensor, dim: tl.constexpr) -> tl.tensor:
    return tl.reduce(a, dim, minimum)


@triton.jit
def max2(a: tl.tensor, dim: tl.constexpr) -> tl.tensor:
    return tl.reduce(a, dim, maximum)


@triton.jit
def prod(input: tl.tensor, axis: tl.constexpr) -> tl.tensor:
    return tl.reduce(input, axis, _times)


@triton.jit
def any(a: tl.tensor, dim: tl.constexpr) -> tl.tensor:
    return tl.reduce(a, dim, _either)


@triton.jit
def min_with_index(value: tl.tensor, index: tl.tensor, dim: tl.constexpr) -> Pair:
    return tl.reduce((value, index), dim, minimum_with_index)


@triton.jit
def max_with_index(value: tl.tensor, index: tl.tensor, dim: tl.constexpr) -> Pair:
    return tl.reduce((value, index), dim, maximum_with_index)


@triton.jit
def select_one(x: tl.tensor, mask: tl.tensor, dim: tl.constexpr, keep_dims: tl.constexpr = False) -> tl.tensor:
    """The one element along `dim` where the mask is set, bit for bit."""
    bits = x.to(tl.core.get_int_dtype(x.dtype.primitive_bitwidth, False), bitcast=True)
    return tl.reduce(tl.where(mask, bits, 0), dim, _either, keep_dims=keep_dims).to(x.dtype, bitcast=True)


@triton.jit
def _weight_under(x: tl.tensor, peak: tl.tensor, use_fast_math: tl.constexpr) -> tl.tensor:
    """exp(x - peak), which is 1 where both are minus infinity."""
    return exp(tl.where(peak == float("-inf"), 0, x - peak), use_fast_math)


@triton.jit
def online_softmax_combine(peak: tl.tensor, total: tl.tensor, x: tl.tensor, use_fast_math: tl.constexpr) -> Pair:
    higher = maximum(peak, x)
    return higher, total * _weight_under(peak, higher, use_fast_math) + _weight_under(x, higher, use_fast_math)


@triton.jit
def online_softmax_reduce(peak: tl.tensor, total: tl.tensor, dim: tl.constexpr, use_fast_math: tl.constexpr) -> Pair:
    highest = max2(peak, dim)
    return highest, tl.sum(total * _weight_under(peak, tl.expand_dims(highest, dim), use_fast_math), dim)


@triton.jit
def welford_reduce(x: tl.tensor, mean: tl.tensor, m2: tl.tensor, count: tl.tensor, is_first: tl.tensor) -> Moments:
    """Adds one sample to a mean, a sum of squared deviations and a count."""
    count = tl.where(is_first, 0, count) + 1
    moved = tl.where(is_first, x, mean + (x - mean) / count)
    return moved, tl.where(is_first, 0, m2 + (x - mean) * (x - moved)), count


@triton.jit
def welford_combine(
    mean: tl.tensor, m2: tl.tensor, count: tl.tensor, other_mean: tl.tensor, other_m2: tl.tensor, other_count: tl.tensor
) -> Moments:
    both = count + other_count
    shift = (other_mean - mean) * tl.where(both > 0, other_count / both, 0)
    return mean + shift, m2 + other_m2 + shift * (other_mean - mean) * count, both


@triton.jit
def welford(mean: tl.tensor, m2: tl.tensor, count: tl.tensor, dim: tl.constexpr) -> Moments:
    return tl.reduce((mean, m2, count), dim, welford_combine)


# ---- Searching and sorting


@triton.jit
def bucketize_binary_search(
    values: tl.tensor,
    boundaries: tl.tensor,
    count: tl.tensor,
    extent: tl.tensor,
    stride: tl.tensor,
    starts: tl.tensor,
    index_type: tl.constexpr,
    right: tl.constexpr,
    sorter: tl.tensor | None,
    sorter_stride: tl.tensor | None,
    sorter_starts: tl.tensor | None,
) -> tl.tensor:
    """How many of the `count` boundaries lie below each value, found one bit at a time."""
    below = tl.zeros(values.shape, index_type)
    step = tl.cast(1, index_type)
    while step * 2 <= count:
        step *= 2
    while step > 0:
        last = below + step - 1
        inside = (last < count) & (starts + last * stride < extent)
        if sorter is not None and sorter_stride is not None:
            last = tl.load(sorter + sorter_starts + last * sorter_stride, inside, 0)
        boundary = tl.load(boundaries + starts + last * stride, inside)
        below += tl.where(inside & (values >= boundary if right else values > boundary), step, 0)
        step //= 2
    return below


@triton.jit
def _partner(x: tl.tensor, distance: tl.constexpr) -> tl.tensor:
    """Each element's neighbour in a sorting network: the one whose position differs by the bit `distance`."""
    return tl.flip(x.reshape(x.numel // (2 * distance), 2, distance), 1).reshape(x.shape)


@triton.jit
def sort_with_index(
    x: tl.tensor,
    index: tl.tensor,
    length: tl.tensor | None,
    dim: tl.constexpr = None,
    stable: tl.constexpr = False,
    descending: tl.constexpr = False,
) -> Pair:
    """A stable bitonic network along the last axis. Indices from `length` on are padding, and go last."""
    x, index = tl.broadcast(x, index)
    tl.static_assert(dim is None or dim == len(x.shape) - 1, "only the last axis can be sorted")
    position = tl.arange(0, x.shape[-1])
    for merged in tl.static_range(1, x.shape[-1].bit_length()):
        for level in tl.static_range(merged - 1, -1, -1):
            y, other = _partner(x, 1 << level), _partner(index, 1 << level)
            greater, less = (x > y) | (x != x), (x < y) | (y != y)
            first = tl.where(greater == less, index < other, greater if descending else less)
            if length is not None:
                first = tl.where((index < length) & (other < length), first, index < other)
            wants_first = (position >> level & 1) == (position >> merged & 1)
            x, index = tl.where(first == wants_first, x, y), tl.where(first == wants_first, index, other)
    return x, index


# ---- Programs that work together


@triton.jit
def _publish(slot: tl.tensor, value: tl.tensor, words: tl.constexpr) -> None:
    """The value is in the upper half of a slot of one word, else in the second word. Bit 0 says that it is there."""
    bits = value.to(tl.core.get_int_dtype(value.dtype.primitive_bitwidth, False), bitcast=True)
    if words == 1:
        tl.atomic_xchg(slot, bits.to(slot.dtype.element_ty) << value.dtype.primitive_bitwidth | 1)
    else:
        tl.store(slot + 1, bits)
        tl.atomic_xchg(slot, 1)


@triton.jit
def _await(slot: tl.tensor, dtype: tl.constexpr, words: tl.constexpr) -> tl.tensor:
    word = tl.atomic_or(slot, 0)
    while word == 0:
        word = tl.atomic_or(slot, 0)
    bits = word >> dtype.primitive_bitwidth if words == 1 else tl.load(slot + 1, volatile=True)
    return bits.to(tl.core.get_int_dtype(dtype.primitive_bitwidth, False)).to(dtype, bitcast=True)


@triton.jit
def _chained_prefix(
    scratch: tl.tensor, total: tl.tensor, block: tl.tensor, combine: Callable[..., tl.tensor], words: tl.constexpr
) -> tl.tensor:
    """Each program waits for the running total of the one before it, and passes its own on."""
    before = tl.zeros_like(total)
    if block > 0:
        before = _await(scratch + (block - 1) * words, total.dtype, words)
        total = combine(before, total)
    _publish(scratch + block * words, total, words)
    return before


@triton.jit
def exclusive_scan_decoupled_lookback(
    scratch: tl.tensor,
    total: tl.tensor,
    block: tl.tensor,
    combine: Callable[..., tl.tensor],
    DTYPE_VALUE_AS_UINT: tl.constexpr,
    DTYPE_PACK: tl.constexpr,
) -> tl.tensor:
    return _chained_prefix(scratch, total, block, combine, 1)


@triton.jit
def exclusive_scan_decoupled_lookback_64(
    scratch: tl.tensor, total: tl.tensor, block: tl.tensor, combine: Callable[..., tl.tensor]
) -> tl.tensor:
    return _chained_prefix(scratch, total, block, combine, 3)


@triton.jit
def x_grid_barrier(counter: tl.tensor) -> None:
    """The programs along x count themselves in the low bits. The last clears those by carrying into the top bit."""
    tl.debug_barrier()
    programs = tl.num_programs(0).to(tl.uint32)
    arrived = tl.atomic_add(counter, 1)
    if (arrived & 0x7FFFFFFF) + 1 == programs:
        tl.atomic_add(counter, 0x80000000 - programs)
    while tl.atomic_or(counter, 0) >> 31 == arrived >> 31:
        pass
    tl.debug_barrier()
