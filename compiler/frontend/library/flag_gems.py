"""Stand-ins for FlagGems' `libentry` and `triton_lang_extension`."""

from collections.abc import Callable

import triton
import triton.language as tl
from triton.language.extra import libdevice

div_rn = libdevice.div_rn
div_rz = libdevice.div_rz
fmod = libdevice.fmod
trunc = libdevice.trunc


def libentry() -> Callable[[object], object]:
    """The real one only caches launches."""
    return lambda kernel: kernel


@triton.jit
def program_id(axis: tl.constexpr) -> tl.tensor:
    return tl.program_id(axis).to(tl.int64)


@triton.jit
def num_programs(axis: tl.constexpr) -> tl.tensor:
    return tl.num_programs(axis).to(tl.int64)


@triton.jit
def promote_to_tensor(x: tl.tensor) -> tl.tensor:
    return tl.broadcast(x, tl.arange(0, 1))[0]


@triton.jit
def is_floating(x: tl.tensor) -> tl.tensor:
    return tl.to_tensor(x).dtype.is_floating()


@triton.jit
def _keep_first(wins: tl.tensor, a: tl.tensor, i: tl.tensor, b: tl.tensor, j: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """A NaN beats every number, and of equal values the later one is kept."""
    a_is_nan, b_is_nan = a != a, b != b
    ties = (a == b) | (a_is_nan & b_is_nan)
    keep = tl.where(ties, i > j, wins | a_is_nan)
    return tl.where(keep, a, b), tl.where(keep, i, j)


@triton.jit
def minimum_with_index_tie_break_right(
    a_value: tl.tensor, a_index: tl.tensor, b_value: tl.tensor, b_index: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    return _keep_first(a_value < b_value, a_value, a_index, b_value, b_index)


@triton.jit
def maximum_with_index_tie_break_right(
    a_value: tl.tensor, a_index: tl.tensor, b_value: tl.tensor, b_index: tl.tensor
) -> tuple[tl.tensor, tl.tensor]:
    return _keep_first(a_value > b_value, a_value, a_index, b_value, b_index)
