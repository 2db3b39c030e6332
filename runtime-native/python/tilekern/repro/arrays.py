"""The repro format's element types in NumPy, and comparing arrays."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# How each type is stored. NumPy lacks bfloat16 and the 8-bit floats, so those are their bits.
STORAGE = {
    "i1": "u1",
    **{f"{sign}{8 * width}": f"<{sign}{width}" for sign in "iu" for width in (1, 2, 4, 8)},
    **{f"fp{8 * width}": f"<f{width}" for width in (2, 4, 8)},
    "bf16": "<u2",
}
# Bits of mantissa and exponent bias.
FLOAT8 = {"fp8e4nv": (3, 7), "fp8e5": (2, 15), "fp8e4b8": (3, 8), "fp8e5b16": (2, 16), "fp8e4b15": (3, 15)}


def is_float(dtype: str) -> bool:
    return dtype.startswith(("fp", "bf"))


def elements(data: bytes, dtype: str) -> Array:
    """As they are stored. A last part of an element is left out."""
    stored = np.dtype(STORAGE.get(dtype, "u1"))
    return np.frombuffer(data, stored, len(data) // stored.itemsize)


def _float8_values(dtype: str) -> Array:
    mantissa_bits, bias = FLOAT8[dtype]
    codes = np.arange(128)
    exponent, mantissa = codes >> mantissa_bits, codes % 2**mantissa_bits / 2**mantissa_bits
    values = np.where(exponent == 0, mantissa * 2.0 ** (1 - bias), (1 + mantissa) * 2.0 ** (exponent - bias))
    if dtype == "fp8e4nv":
        values[127] = np.nan
    elif dtype == "fp8e5":
        values[124:] = [np.inf, np.nan, np.nan, np.nan]
    both = np.concatenate([values, -values]).astype(np.float32)
    if dtype in ("fp8e4b8", "fp8e5b16"):
        both[128] = np.nan
    return both


def numbers(stored: Array, dtype: str) -> Array:
    """The values of stored elements, in a type that holds them exactly."""
    if dtype == "bf16":
        return (stored.astype(np.uint32) << 16).view(np.float32)
    return _float8_values(dtype)[stored] if dtype in FLOAT8 else stored


def viewed(data: bytes, view: dict[str, Any]) -> Array:
    """The values in a view, which must lie within the data."""
    stored = elements(data, view["dtype"])
    strides = [stride * stored.itemsize for stride in view["strides"]]
    picked = np.lib.stride_tricks.as_strided(stored[view["offset"] :], view["shape"], strides)
    return numbers(picked.copy(), view["dtype"])


@dataclass(frozen=True)
class Difference:
    count: int
    total: int
    largest: float
    # Of the first element that differs.
    index: tuple[int, ...]
    values: tuple[Any, Any]


def difference(left: Array, right: Array, rtol: float = 0, atol: float = 0) -> Difference | None:
    """Nothing when each pair is equal, both NaN, or within `atol + rtol * |right|`."""
    left, right = np.atleast_1d(left, right)
    with np.errstate(all="ignore"):
        error = np.abs(left.astype(np.float64) - right.astype(np.float64))
        wrong = (left != right) & ((left == left) | (right == right))
        if rtol or atol:
            wrong &= ~(np.isfinite(error) & (error <= atol + rtol * np.abs(right.astype(np.float64))))
    if not wrong.any():
        return None
    index = tuple(int(part) for part in np.unravel_index(wrong.argmax(), wrong.shape))
    largest = float(np.nan_to_num(error[wrong], nan=np.inf, posinf=np.inf).max())
    return Difference(int(wrong.sum()), wrong.size, largest, index, (left[index].item(), right[index].item()))
