"""Arithmetic for grids and block sizes, on the host and in kernels."""

from __future__ import annotations

from typing import Any

from tilekern.language.names import known_as


@known_as("triton.cdiv")
def cdiv(x: Any, y: Any) -> Any:
    """`x / y`, rounded up."""
    result = (x + y - 1) // y
    return result if type(result) is int else getattr(result, "value", result)


@known_as("triton.next_power_of_2")
def next_power_of_2(n: Any) -> Any:
    """The least power of two that is at least `n`, and 0 for 0."""
    return 1 << (int(n) - 1).bit_length() if n > 0 else 0
