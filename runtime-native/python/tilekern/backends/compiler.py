"""A target, as Triton's callers name it."""

from __future__ import annotations

from typing import NamedTuple


class GPUTarget(NamedTuple):
    backend: str  # "cuda" or "hip"
    arch: int | str  # 90, or "gfx942"
    warp_size: int
