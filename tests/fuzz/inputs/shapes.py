import torch
import triton
import triton.language as tl


@triton.jit
def f(a, b):
    return a * b


@triton.jit
def k(p):
    i = tl.multiple_of(tl.arange(0, 16), 16)
    x = tl.load(p + i[:, None] * 16 + i[None, :])
    a, b = tl.split(tl.join(x, x.T).reshape(8, 32, 2).permute(1, 0, 2))
    y = tl.dot(x.to(tl.float16), tl.reshape(a + b, 16, 16).to(tl.float16))
    z = tl.associative_scan(y, 1, f)[2:5, 0].sum() + tl.argmax(tl.sort(y), 0) + tl.reduce(x, 0, f)
    tl.store(p + i, tl.gather(tl.where(z > 0, tl.exp(z), tl.rand(1, i)), i // 2, 0))


k[(1,)](torch.ones(256))
