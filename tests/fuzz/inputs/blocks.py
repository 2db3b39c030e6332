import torch
import triton
import triton.language as tl


@triton.jit
def k(p, n):
    b = tl.make_block_ptr(p, (n, 8), (8, 1), (0, 0), (4, 8), (1, 0))
    d = tl.make_tensor_descriptor(p, [n, 8], [8, 1], [4, 8])
    d.store([0, 0], tl.load(tl.advance(b, (4, 0)), boundary_check=(0,)) + d.load([2, 0]))
    tl.store(p, tl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,r", [n], tl.int32, True, 1))


k[(1, 2)](torch.ones(6, 8), 6)
