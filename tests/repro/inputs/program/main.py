import collections

import torch
import triton
import triton.language as tl
from library import settings
from triton.language import where
from triton.tools.tensor_descriptor import TensorDescriptor

SHIFT = tl.constexpr(100)
HOME = tl.constexpr(__file__)
Rows = collections.namedtuple("Rows", "table length")


@triton.jit
def helper(v):
    return v + SHIFT


@triton.jit
def unrelated(v):
    return v


def make(sign):
    @triton.autotune([triton.Config({"BLOCK": 16}, num_warps=2)], key=["n"])
    @triton.jit(do_not_specialize=[2])
    def first(source, out, n, scale, big, F: tl.constexpr, MODE: tl.constexpr, BLOCK: tl.constexpr):
        tl.static_assert(HOME != "")
        i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        v = F(tl.load(source + 3 * i, mask=i < n)) * scale * sign
        if MODE == settings.Mode.SHIFTED:
            v = settings.helper(v) + settings.doubled(4)
        tl.store(out + 3 * i, where(big % 2 == 1, v, 0), mask=i < n)

    return first


@triton.jit
def second(rows, blocks):
    row = tl.load(rows.table + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    tl.store(row + tl.arange(0, 4), blocks.load([4 * tl.program_id(0)]), mask=tl.arange(0, 4) < rows.length)


x = torch.arange(60.0, device="cuda").reshape(20, 3)
grid = lambda meta: (triton.cdiv(20, meta["BLOCK"]),)
make(tl.constexpr(-1))[grid](x[:, 1], x[:, 2], 20, 0.1, 2**63 + 1, helper, settings.Mode.SHIFTED)
torch.testing.assert_close(x[:, 2].cpu(), (x[:, 1].cpu() + 100) * -0.1 + 11)

rows = [torch.empty(4, device="cuda") for _ in range(2)]
table = torch.tensor([row.data_ptr() for row in rows], device="cuda")
second[(2,)](Rows(table, 4), TensorDescriptor.from_tensor(x.view(-1), [4]))
assert torch.equal(rows[0], x.view(-1)[:4]) and torch.allclose(x.view(-1)[4:8], rows[1])
