import torch
import triton
import triton.language as tl


@triton.autotune([triton.Config({"B": 8}, num_warps=2)], key=["n"])
@triton.jit
def k(p, n, B: tl.constexpr):
    a = tl.zeros((B,), tl.float32)
    t = (n, 1)
    for i in range(0, n, 2):
        if i > 4:
            break
        while tl.atomic_add(p, 1) < 3:
            t = (t[1], i)
            continue
        a += tl.load(p + tl.arange(0, B), mask=i < n, other=0) if t[0] else a
    for j in tl.static_range(2):
        if n == j:
            return
    tl.store(p + tl.arange(0, B), a)


k[lambda m: (m["B"],)](torch.ones(8), 8)
