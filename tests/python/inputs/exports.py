"""Modules on "cuda" are exported, with and without Dynamo, and give their own results and gradients."""

import torch
import triton
import triton.language as tl


@triton.jit
def double(x, out, n):
    index = tl.arange(0, 64)
    tl.store(out + index, tl.load(x + index, mask=index < n) * 2, mask=index < n)


@torch.library.triton_op("exports::twice", mutates_args={})
def twice(x: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(x)
    torch.library.wrap_triton(double)[(1,)](x, out, x.numel())
    return out


class Plain(torch.nn.Linear):
    def forward(self, x):
        assert x.is_cuda
        y = super().forward(x).T.contiguous().T + torch.arange(8, device="cuda")[x[0].argsort()]
        y[1] = torch.tensor(3.0, device=x.device)
        return y * ~(x > 0)


class WithOperator(torch.nn.Linear):
    def forward(self, x):
        return twice(super().forward(x)) + 1


class WithLaunch(torch.nn.Linear):
    def forward(self, x):
        out = torch.empty_like(x)
        double[(1,)](x, out, x.numel())
        return out + 1


for kind, strict in (Plain, False), (Plain, True), (WithOperator, False), (WithOperator, True), (WithLaunch, True):
    module = kind(8, 8).cuda()
    exported = torch.export.export(module, (torch.randn(4, 8, device="cuda"),), strict=strict).module()
    x = torch.randn(4, 8, device="cuda")
    torch.testing.assert_close(exported(x), module(x))
    if kind is Plain:
        gradients = [torch.autograd.grad(each(x).sum(), each.weight) for each in (exported, module)]
        torch.testing.assert_close(*gradients)
assert torch.ones(1, device="cuda").is_cuda
print("ok")
