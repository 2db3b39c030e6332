import torch
import triton
import triton.language as tl


@triton.jit
def repeat_kernel(x, out, rows, columns, width, BLOCK: tl.constexpr):
    row = tl.program_id(0)
    column = tl.arange(0, BLOCK)
    tl.store(out + row * width + column, tl.load(x + row % rows * columns + column % columns), mask=column < width)


def repeat(x, times):
    height, width = x.shape[0] * times[0], x.shape[1] * times[1]
    out = torch.empty(height, width)
    repeat_kernel[(height,)](x, out, x.shape[0], x.shape[1], width, BLOCK=triton.next_power_of_2(width))
    return out
