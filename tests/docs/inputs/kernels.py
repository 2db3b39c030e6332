import triton
import triton.language as tl


@triton.jit
def add(x, y, count, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = index < count
    tl.store(y + index, tl.load(x + index, mask=inside) + tl.load(y + index, mask=inside), mask=inside)
