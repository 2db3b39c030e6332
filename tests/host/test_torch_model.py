"""Each expression gives the shape, strides, type and values that PyTorch gives."""

import json
from typing import Any

import numpy as np
import pytest

from tests.commands.support import Shell
from tests.host.scripts import launches, repro_of

torch = pytest.importorskip("torch")

SETUP = """\
import torch
import torch.nn.functional as F

a = (torch.arange(24) * 7 % 11 - 4.5).reshape(2, 3, 4) / 3
m = (torch.arange(12) * 5 % 7 - 3.0).reshape(3, 4)
v = torch.tensor([0.5, -1.5, 2.0, 0.25])
i = (torch.arange(12, dtype=torch.int32) * 5 % 7 - 3).reshape(3, 4)
k = torch.tensor([2, 0, -1])
h = m.half()


def changed(tensor, change):
    tensor = tensor.clone()
    change(tensor)
    return tensor


def stored(tensor, index, value):
    tensor = tensor.clone()
    tensor[index] = value
    return tensor


def accumulated(tensor):
    tensor = tensor.clone()
    row = tensor[1]
    row += 2
    tensor[:, ::2] *= 3
    for n in range(20):
        tensor[0, n % 4] += n
    return tensor
"""

EXPRESSIONS = {
    "constructors": """
        torch.zeros(2, 3); torch.ones((2,), dtype=torch.int8); torch.full((2, 2), 3); torch.full([2], 1.5)
        torch.full((2,), True); torch.arange(5); torch.arange(2, 11, 3); torch.arange(5, 0, -2); torch.arange(0, 1, 0.3)
        torch.arange(4, dtype=torch.float16); torch.linspace(-1, 2, 7); torch.eye(2, 3); torch.tensor(3.5)
        torch.tensor([[1, 2], [3, 4.5]]); torch.tensor([2**62 + 1]); torch.tensor([True, False]); torch.zeros(0, 3)
        torch.zeros_like(m.T); torch.ones_like(a[:, 1]); torch.full_like(i, 7); m.new_ones(2); m.new_full((2,), 4)
        torch.zeros_like(m.T, memory_format=torch.contiguous_format); torch.tensor(range(3)); torch.zeros(size=(2,))
        torch.tensor([torch.finfo(torch.float16).max, torch.finfo(torch.float32).eps, torch.iinfo(torch.int8).min])
    """,
    "views": """
        a[1]; a[:, 1]; a[..., 1::2]; a[None, :, -1]; a[0, 1:, :-1]; a[:, :, None]; a.permute(2, 0, 1); m.T; m.t(); a.mT
        a.transpose(0, -1); a.view(6, 4); a.view(-1); a.reshape(4, -1); a.transpose(1, 2).reshape(2, 12); a.flatten(1)
        a[:, :, :2].reshape(6, 2); a[:, :2].reshape(2, 2, 2, 2); a.unsqueeze(1); a[:1].squeeze(); a[:1, :1].squeeze(1)
        v.expand(3, 4); m[:, :1].expand(-1, 5); a.narrow(2, 1, 2); a.select(1, 2); a.chunk(2, -1)[1]; a.split(2, 1)[1]
        a.unbind(1)[2]; m.diagonal(1); a.movedim(0, 2); a.unflatten(2, (2, 2)); v.unfold(0, 2, 1); m.T.contiguous()
        m.as_strided((2, 2), (1, 3), 2); m.view(torch.int32); m.view(torch.int16); i.view(torch.uint8)[:, 4:]
        m.T.clone()
        torch.broadcast_tensors(v, m)[0]; torch.meshgrid(v, v[:2], indexing="ij")[1]; m.T.half(); a[:, 1].clone()
    """,
    "moves": """
        m.repeat(2, 3); v.repeat(2, 1, 2); m.tile(2); m.repeat_interleave(2, 1); v.repeat_interleave(k[[0, 1, 0, 0]])
        torch.cat([m, i]); torch.cat((m, m), dim=1); torch.stack([v, v * 2], 1); m.flip(1); torch.flip(a, [0, 2])
        m.roll(1, 1); m.tril(); m.triu(1); torch.diag(v); m[k]; m[:, k]; a[:, k, k]; a[[0, 1], :, [1, 2]]; m[m > 0]
        a[1, k]; m.index_select(1, k[:2]); m.gather(1, i.long().abs()); m.scatter(0, k[None, :2].abs(), 9.0)
        torch.masked_select(m, v > 0); (m > 0).nonzero().contiguous(); F.pad(m, (1, 2, 0, 1), value=5)
        m.T.sort(dim=0, descending=True, stable=True)[1]
        F.one_hot(k.abs()); m.T.flip(0); m.T.masked_fill(m.T < 0, 1); m.T.sort(0)[0]; a.permute(2, 0, 1).flip(1)
        F.pad(m, (2, -1), value=3); F.pad(m, (-1, 1, 0, -2)); m.T.tril(); m[:, ::2].flip(1); m.T.argsort(stable=True)
        F.embedding(k.abs(), m); torch.where(m > 0, m, 0); m.masked_fill(v < 0, float("-inf")); torch.vstack([v, v])
    """,
    "assignments": """
        stored(m, 0, 9); stored(m, (1, 2), -1.5); stored(m, (slice(None), 1), v[:3]); stored(i, ..., 2.7)
        stored(a, (slice(None), m > 0), 7); stored(a, (..., v < 0), 7); stored(a, (slice(None), k > 0), 7)
        stored(m, m < 0, 0); stored(m, k[:2], v); stored(m, (k, k), v[:3]); stored(m.T, slice(1, 3), 4); accumulated(m)
        changed(m, lambda t: t.zero_()); changed(m, lambda t: t[1:].fill_(2)); changed(m, lambda t: t.T.copy_(i.T))
        changed(m, lambda t: t.mul_(2).add_(v, alpha=3)); changed(m, lambda t: t.clamp_(0, 1)); v.clone().unsqueeze_(0)
        changed(m, lambda t: torch.add(m, 1, out=t)); changed(m, lambda t: t.view(torch.int32).bitwise_and_(1 << 30))
    """,
    "arithmetic": """
        m + v; 1 - m; m * i; i / 2; i // 2; i % 3; -7 // (i + 10); m // 0.75; m % -2; torch.fmod(i, 2); i**2; 2**m
        i + 0.5; h * 0.1; h + m; h + torch.tensor(1.0); i + torch.tensor(1); i.to(torch.int8) * 100; m.T * 2; m.T + i.T
        i.to(torch.uint8) + i.to(torch.int8); h + m.bfloat16(); ~i; i & 5; i << 2; i >> 1; ~(m > 0); (m > 0) | (i < 0)
        (m > 0) * 2; m >= v; 1 < i; m == i; abs(m); -i; a.floor(); a.ceil(); a.round(); a.trunc(); a.sign(); a.int()
        a.bool(); a.double() / 3; a.bfloat16(); torch.maximum(m, v); m.clamp(min=0)
        torch.div(i, 2, rounding_mode="trunc")
        torch.isclose(m, m + 1e-7); (m / 0).nan_to_num(); (m / 0).isfinite(); torch.logical_xor(m, i + 1); m.max(v)
    """,
    "functions": """
        a.exp(); (a * 50).double().exp(); a.abs().log(); a.abs().sqrt(); a.abs().rsqrt(); (a * 100).sin(); a.cos()
        a.tan(); torch.hypot(m, v); (-m).signbit(); i.signbit(); v.copysign(-m); i.copysign(-1); h.nextafter(v)
        torch.nextafter(m, v).view(torch.int32); h.nextafter(h.flip(0)).view(torch.int16); (m / 0).nextafter(v)
        a.tanh(); (a * 3).erf(); a.sigmoid(); a.exp2(); a.abs().log2(); a.abs().log1p(); a.expm1(); a.abs() ** 1.7
        i.exp()
        (a / 2).asin(); (a / 2).acos(); (a * 9).atan(); torch.atan2(m, v); a.asinh(); (a / 2).atanh(); a.cosh()
        a.sinh(); h.sigmoid(); F.relu(a); F.gelu(a); F.gelu(a, approximate="tanh"); F.silu(a); F.leaky_relu(a, 0.2)
        F.softplus(a); F.elu(a); a.softmax(1); F.softmax(h, dim=-1); a.log_softmax(-1); a.logsumexp(1); F.normalize(m)
        F.layer_norm(a, (4,), v, v); F.layer_norm(a, (3, 4)); F.rms_norm(a, [4], v, 1e-6); F.mse_loss(m, m * 2)
        F.cross_entropy(m, torch.tensor([1, -100, 3])); F.scaled_dot_product_attention(a, a * 2, a + 1, is_causal=True)
    """,
    "reductions": """
        a.sum(); a.sum(1); a.sum((0, 2), keepdim=True); i.sum(0); (m > 0).sum(); m[:0].sum(0); h.sum(dim=-1); a.mean(-1)
        a.prod(2); a.amax(1); a.max(); a.max(2).values; a.min(dim=0)[1]; a.argmax(); i.argmin(1); a.var(1); a.std()
        a.var(-1, unbiased=False); a.norm(dim=1); torch.linalg.norm(m); (m > 2).any(1); (m > -9).all(); a.cumsum(1)
        i.cumsum(0); v.cumprod(0); i.sort(dim=1, stable=True).indices; i.sort(dim=0, descending=True, stable=True)[1]
        a.topk(2).values; torch.bincount(i.abs().flatten()); i.count_nonzero(); torch.sum(m, axis=0)
    """,
    "products": """
        m @ m.T; a @ m.T; m @ v; v @ m.T; v @ v; a @ a.mT; m @ a.mT; i @ i.T; h @ h.T; torch.outer(v, v)
        torch.addmm(v[:3], m, m.T, beta=2); F.linear(a, m, v[:3]); torch.einsum("bij,bkj->bik", a, a).contiguous()
        torch.einsum("ij,j", m, v); torch.einsum("...j,kj->...k", a, m).contiguous(); torch.einsum("bij->j", a)
        torch.tensor([m.sum().item(), a[1, 2, 3].item(), len(a), a.stride(1), int(i[0, 1]), sum(m.tolist()[1])])
    """,
}

TYPES = {"bool": "i1", "uint8": "u8", "int8": "i8", "int16": "i16", "int32": "i32", "int64": "i64"}
TYPES |= {"float16": "fp16", "bfloat16": "bf16", "float32": "fp32", "float64": "fp64"}
TOLERANCES = {"fp16": 2e-3, "bf16": 1e-2, "fp32": 1e-5, "fp64": 1e-13}


def strides_that_matter(shape: list[int], strides: list[int]) -> list[int]:
    return [stride for length, stride in zip(shape, strides) if length > 1 and 0 not in shape]


@pytest.mark.parametrize("family", EXPRESSIONS)
def test_matches_pytorch(shell: Shell, family: str) -> None:
    expressions = [part.strip() for line in EXPRESSIONS[family].strip().splitlines() for part in line.split(";")]
    names = [f"t{number}" for number in range(len(expressions))]
    kernel = f"import triton\n@triton.jit\ndef keep({', '.join(names)}):\n    pass\n"
    shell.write("script.py", SETUP + kernel + "keep[(1,)](\n" + ",\n".join(expressions) + ")\n")
    views = launches(repro_of(shell, "script.py"))[0]["args"]
    shell.tkrun("saved.tk.json", "--save", "out").expect(0)

    scope: dict[str, Any] = {}
    exec(SETUP, scope)
    wrong = []
    for name, expression in zip(names, expressions):
        expected, view = eval(expression, scope), views[name]
        shape = list(expected.shape)
        strides = view.get("strides", torch.empty(view["shape"]).stride())
        layout = (view["dtype"], view["shape"], strides_that_matter(view["shape"], strides))
        if layout != (TYPES[str(expected.dtype)[6:]], shape, strides_that_matter(shape, expected.stride())):
            wrong.append(f"{expression}: {json.dumps(view)}, not {expected.dtype} {shape} {expected.stride()}")
            continue
        actual = np.load(shell.folder / f"out/{name}.npy")
        wanted = (expected.float() if expected.dtype == torch.bfloat16 else expected).numpy()
        tolerance = TOLERANCES.get(view["dtype"])
        is_close = tolerance and np.allclose(actual, wanted, tolerance, tolerance / 10, equal_nan=True)
        if not (is_close or (actual == wanted).all()):
            wrong.append(f"{expression}: {actual}, not {wanted}")
    assert not wrong, "\n".join(wrong)
