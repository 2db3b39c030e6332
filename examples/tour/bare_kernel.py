"""A kernel with no host code, for which the launch panel guesses the arguments."""

import triton
import triton.language as tl


@triton.jit
def rms_norm_kernel(
    x_ptr: tl.tensor, out_ptr: tl.tensor, row_stride: tl.tensor, columns: tl.tensor, eps: tl.tensor, BLOCK: tl.constexpr
) -> None:
    column = tl.arange(0, BLOCK)
    place = tl.program_id(0) * row_stride + column
    x = tl.load(x_ptr + place, mask=column < columns, other=0.0)
    mean_square = tl.sum(x * x) / columns
    tl.store(out_ptr + place, x * tl.rsqrt(mean_square + eps), mask=column < columns)
