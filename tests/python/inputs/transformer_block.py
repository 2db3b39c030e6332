"""A transformer block under `torch.compile` against eager PyTorch, forward and backward. The argument is the device."""

import copy
import sys

import torch
import torch.nn.functional as F
from torch import nn

from tilekern.runtime import hooks

WIDTH, HEADS = 64, 4


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.before_attention, self.before_mlp = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x):
        q, k, v = self.qkv(self.before_attention(x)).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        future = torch.ones(x.shape[1], x.shape[1], dtype=torch.bool, device=x.device).triu(1)
        scores = (q @ k.mT / q.shape[-1] ** 0.5).masked_fill(future, float("-inf"))
        x = x + self.out((scores.softmax(-1) @ v).transpose(1, 2).flatten(2))
        return x + self.down(F.gelu(self.up(self.before_mlp(x))))


def step(model, x, slope):
    x = x.clone().requires_grad_()
    y = model(x)
    y.backward(slope)
    return [y, x.grad, *(parameter.grad for parameter in model.parameters())]


device = sys.argv[1]
if device == "cpu":
    torch._inductor.config.cpu_backend = "triton"
torch.manual_seed(0)
launched = set()
hooks.interceptors.append(lambda launch, proceed: (launched.add(launch.kernel.name), proceed()))
block = Block().to(device)
x, slope = torch.randn(2, 2, 24, WIDTH, device=device)
got, want = step(torch.compile(copy.deepcopy(block)), x, slope), step(block, x, slope)
hooks.interceptors.pop()
torch.testing.assert_close(got, want, rtol=1e-4, atol=1e-4)
assert any("softmax_backward" in name for name in launched), launched
error = max((a - b).abs().max().item() for a, b in zip(got, want))
print(f"ok: {len(launched)} kernels; the output and {len(got) - 1} gradients differ by at most {error:.1e}")
