import enum

import triton
import triton.language as tl

SHIFT = tl.constexpr(3)
unrelated = "secret"


class Mode(enum.Enum):
    PLAIN = 0
    SHIFTED = 1


@triton.constexpr_function
def doubled(n):
    return 2 * n


@triton.jit
def helper(v):
    """A secret docstring."""
    return v + SHIFT  # A secret comment.
