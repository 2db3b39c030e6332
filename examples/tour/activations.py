import triton
import triton.language as tl


@triton.jit
def silu(x: tl.tensor) -> tl.tensor:
    weight = 1 / (1 + tl.exp(-x))
    return x * weight
