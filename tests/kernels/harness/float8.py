"""The 8-bit floats, as tables of their 256 values. Cases hold them as bytes."""

import numpy as np
from numpy.typing import ArrayLike

from tests.kernels.harness.dtypes import Array

# The bits of the fraction, the exponent's bias, and the patterns that are not finite numbers.
FORMATS = {
    "float8e4nv": (3, 7, {0x7F: np.nan, 0xFF: np.nan}),
    "float8e5": (2, 15, {0x7C: np.inf, 0xFC: -np.inf, **dict.fromkeys((0x7D, 0x7E, 0x7F, 0xFD, 0xFE, 0xFF), np.nan)}),
    "float8e4b8": (3, 8, {0x80: np.nan}),
    "float8e5b16": (2, 16, {0x80: np.nan}),
    "float8e4b15": (3, 15, {}),
}
# Those that every target has.
COMMON = ("float8e4nv", "float8e5")


def values(dtype: str) -> Array:
    fraction_bits, bias, specials = FORMATS[dtype]
    exponent, fraction = np.divmod(np.arange(128), 1 << fraction_bits)
    sizes = (fraction / (1 << fraction_bits) + (exponent > 0)) * 2.0 ** (np.maximum(exponent, 1) - bias)
    table = np.concatenate([sizes, -sizes])
    table[list(specials)] = list(specials.values())
    return table


def finite_sizes(dtype: str) -> Array:
    sizes = values(dtype)[:128]
    return np.asarray(sizes[np.isfinite(sizes)])


def encode(numbers: ArrayLike, dtype: str, *, toward_zero: bool = False) -> Array:
    """The nearest number, with ties to the even pattern. What is too large saturates."""
    wanted, sizes = np.asarray(numbers, np.float64), finite_sizes(dtype)
    size = np.minimum(np.abs(np.nan_to_num(wanted)), sizes[-1])
    below = np.searchsorted(sizes, size, side="right") - 1
    middle = (sizes[below] + sizes[np.minimum(below + 1, len(sizes) - 1)]) / 2
    up = (size > middle) | ((size == middle) & (size > sizes[below]) & (below % 2 == 1))
    code = below if toward_zero else below + up
    has_minus_zero = values(dtype)[0x80] == 0
    code = code | np.where(np.signbit(wanted) & ((code > 0) | has_minus_zero), 0x80, 0)
    return np.where(np.isnan(wanted), 0x7F if has_minus_zero else 0x80, code).astype(np.uint8)


def hard_to_round(dtype: str, holder: type[np.floating]) -> Array:
    """Every number and midpoint with its neighbours, and the extremes, repeated to 2048 in all."""
    sizes = finite_sizes(dtype)
    points = np.concatenate([sizes, (sizes[:-1] + sizes[1:]) / 2]).astype(holder)
    extremes = np.array([np.inf, np.nan, np.finfo(holder).max, np.finfo(holder).smallest_subnormal], holder)
    around = np.concatenate([points, np.nextafter(points, holder(0)), np.nextafter(points, holder(np.inf)), extremes])
    return np.resize(np.concatenate([around, -around]), 2048)
