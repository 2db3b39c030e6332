"""Where kernels get global scratch memory."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

# Takes the size, the alignment and the stream, and gives an object with `data_ptr()`.
Allocator = Callable[[int, int, int | None], Any]


class NullAllocator:
    def __call__(self, size: int, alignment: int, stream: int | None) -> Any:
        raise RuntimeError(f"the kernel needs {size} bytes of scratch memory: call triton.set_allocator first")


_NO_ALLOCATOR = NullAllocator()
_allocator: ContextVar[Allocator] = ContextVar("allocator", default=_NO_ALLOCATOR)


def set_allocator(allocator: Allocator) -> None:
    """Names the function that a launch calls when its kernel needs scratch memory."""
    _allocator.set(allocator)
