"""Triton's element types in NumPy. NumPy has no bfloat16, so those values are held in float32."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[Any]

INTEGERS = ("i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64")
FLOATS = ("fp16", "bf16", "fp32", "fp64")
NUMBERS = INTEGERS + FLOATS
ALL = ("i1", *NUMBERS)

# The gap between 1 and the next number.
EPSILON = {"fp16": 2.0**-10, "bf16": 2.0**-7, "fp32": 2.0**-23, "fp64": 2.0**-52}


def bits(dtype: str) -> int:
    return int(dtype.lstrip("iufpb"))


def holder(dtype: str) -> np.dtype[Any]:
    """The NumPy type of the values."""
    if dtype in ("i1", "bf16"):
        return np.dtype(np.bool_ if dtype == "i1" else np.float32)
    return np.dtype(f"{dtype[0]}{bits(dtype) // 8}")


def convert(values: ArrayLike, dtype: str) -> Array:
    """Rounds to nearest even, truncates a float to an integer, and wraps an integer."""
    result = np.asarray(values).astype(holder(dtype))
    if dtype != "bf16":
        return result
    word = result.view(np.uint32)
    rounded = (word + np.uint32(0x7FFF) + ((word >> 16) & 1)) & np.uint32(0xFFFF0000)
    return np.where(np.isnan(result), result, rounded.view(np.float32))


def encode(values: ArrayLike, dtype: str) -> bytes:
    array = convert(values, dtype)
    return ((array.view(np.uint32) >> 16).astype(np.uint16) if dtype == "bf16" else array).tobytes()
